PYTHON ?= python3
BIN := .venv/bin
# tflite-runtime 2.14 needs NumPy 1, so the tests keep it in an environment of its own.
OLD := .venv/tflite-2.14

.PHONY: install install-cpp demo results test test-install test-wild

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

# Other people's model files, which are not part of this repository.
test-wild: install
	$(BIN)/pytest tests/wild
