PYTHON ?= python3
BIN := .venv/bin
# tflite-runtime 2.14 needs NumPy 1, so the tests keep it in an environment of its own.
OLD := .venv/tflite-2.14
OLD_KERAS := .venv/keras-3.13

.PHONY: install install-cpp demo results test test-install test-oldest-keras test-wild

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(PYTHON) -m venv $(OLD)
	$(OLD)/bin/python -m pip install --quiet --editable ".[tflite-runtime]" \
		|| echo "tflite-runtime 2.14 did not install (it needs Linux and Python 3.11 at most): its tests will be skipped."
	touch $@

# The libraries of the example in devices/cpp. Without them, its tests are skipped.
install-cpp: install
	test -d .venv/cpp || micromamba create --quiet --yes --prefix "$(CURDIR)/.venv/cpp" --channel conda-forge \
		"onnxruntime-cpp=*=*cpu*" icu nlohmann_json

demo: install
	$(BIN)/edgeclf demo

# Renders the results pages and the README's figures from benchmarks/measurements.
results: install
	$(BIN)/python -m benchmarks.pages

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# Builds the wheel, and installs it into clean environments.
test-install: install
	$(BIN)/pytest tests/install

# The tests of loading and exporting again, on the oldest Keras and TensorFlow that the export extra allows.
test-oldest-keras: $(OLD_KERAS)/installed
	$(OLD_KERAS)/bin/pytest -p no:cacheprovider tests/export/test_meaning.py tests/export/test_text_to_answer.py \
		tests/importers/test_keras_model.py

$(OLD_KERAS)/installed: pyproject.toml | install
	$(PYTHON) -m venv $(OLD_KERAS)
	$(OLD_KERAS)/bin/python -m pip install --quiet --editable ".[demo]" pytest hypothesis \
		"keras==3.13.*" "tensorflow==2.20.*" "tf-keras==2.20.*"
	touch $@

# Other people's model files, which are not part of this repository.
test-wild: install
	$(BIN)/pytest tests/wild
