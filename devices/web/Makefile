# make MODEL=path/to/bundle/c OUT=site, and then serve that folder: python -m http.server -d site
# The compiler comes from pip install "edgeclf[c]".
MODEL ?= bundle/c
OUT ?= site
PYTHON ?= python3
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
FLAGS := -target wasm32-wasi -mexec-model=reactor -msimd128 -O3 -s -Wall -Wextra -Werror

$(OUT)/model.wasm: $(HERE)exports.c $(MODEL)/model.c
	mkdir -p $(OUT)
	cp $(HERE)index.html $(HERE)classifier.js $(OUT)
	$(PYTHON) -m ziglang cc $(FLAGS) -I $(MODEL) $^ -o $@
