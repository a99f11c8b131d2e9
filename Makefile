# TensorFlow, LiteRT and onnxruntime have no builds for a later Python than that of .python-version.
PYTHON ?= python$(shell cat .python-version)
# The oldest Python that edgeclf supports, which is that of Raspberry Pi OS Bookworm. uv finds or downloads it.
OLD_PYTHON := 3.11
BIN := .venv/bin
# Each worker of the tests loads TensorFlow, which takes about 2 GB.
WORKERS ?= auto --maxprocesses 4
# tflite-runtime 2.14 needs that Python and NumPy 1, so the tests keep it in an environment of its own.
OLD := .venv/tflite-2.14
LOWEST := .venv/lowest
JAX := .venv/jax
QEMU_10 := .venv/qemu-10
# The tests start hundreds of processes. Python compiles only the modules that they use, and must keep the result.
INSTALL := install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo results lint check test test-install test-lowest test-environments test-c-thoroughly test-wild

install: .venv/installed

.venv/installed: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip $(INSTALL) uv
	$(BIN)/uv pip $(INSTALL) --python .venv --editable ".[dev]"
	$(BIN)/uv venv --quiet --python $(OLD_PYTHON) $(OLD) \
		&& $(BIN)/uv pip $(INSTALL) --python $(OLD) --editable ".[tflite-runtime]" \
		|| echo "tflite-runtime 2.14 did not install (it needs Linux and Python $(OLD_PYTHON)): its tests will be skipped."
	touch $@

demo: install
	$(BIN)/edgeclf demo

# Renders the results pages and the README's figures from benchmarks/measurements.
results: install
	$(BIN)/python -m benchmarks.pages

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# The quick loop: everything but the tests that are marked as slow.
check: lint
	$(BIN)/pytest --numprocesses $(WORKERS) -m "not slow"

test: lint
	$(BIN)/pytest --numprocesses $(WORKERS)

# Builds the wheel, and installs it into clean environments.
test-install: install
	$(BIN)/pytest tests/install

# Loading, exporting and predicting again, on the oldest Python and the lowest versions that pyproject.toml allows.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -p no:cacheprovider tests/export/check tests/export/test_preprocess.py tests/cli/test_predict_stream.py \
		tests/importers/models/test_keras_model.py tests/importers/models/test_user_models.py

$(LOWEST)/installed: pyproject.toml | install
	$(BIN)/uv venv --quiet --clear --python $(OLD_PYTHON) $(LOWEST)
	$(BIN)/uv pip $(INSTALL) --python $(LOWEST) --resolution lowest-direct --editable ".[demo]"
	$(BIN)/uv pip $(INSTALL) --python $(LOWEST) pytest pytest-xdist hypothesis nltk
	touch $@

# What a few tests of bench need, and skip without: Keras on JAX with no TensorFlow, and QEMU 10 with plugins.
test-environments: install
	$(BIN)/uv venv --quiet --clear --python .venv $(JAX)
	$(BIN)/uv pip $(INSTALL) --python $(JAX) --editable ".[onnx]" keras h5py jax scipy
	! command -v micromamba >/dev/null || micromamba create --quiet --yes -p "$(CURDIR)/$(QEMU_10)" -c conda-forge "qemu-execve-aarch64=10"

# Every pattern with every compiler and CPU, more random tokenizers, and 200 s for each of four fuzzers.
test-c-thoroughly: install
	EDGECLF_C_BUILDS=all EDGECLF_C_SEEDS=100 EDGECLF_FUZZ_SECONDS=200 \
		$(BIN)/pytest --numprocesses $(WORKERS) tests/writers/c

# Other people's model files, which are not part of this repository.
test-wild: install
	$(BIN)/pytest tests/wild
