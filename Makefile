PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := build/demo

ARM := build/arm
NEWEST_PYTHON ?= python3.15
NEWEST := build/$(notdir $(NEWEST_PYTHON))
ENGINE_TESTS := tests/engine/test_*.py tests/model/test_prediction.py

.PHONY: demo test test-floors test-newest test-arm benchmark

demo: .venv/has-sklearn
	$(BIN)/python examples/digits.py $(DEMO)
	$(BIN)/deltarule train $(DEMO)/train.csv --model $(DEMO)/weights.dat --output $(DEMO)/output.dat
	$(BIN)/deltarule test $(DEMO)/test.csv --model $(DEMO)/weights.dat --output $(DEMO)/answers.csv

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q $(ENGINE_TESTS)
	NUMBA_CPU_NAME=generic $(BIN)/pytest -q $(ENGINE_TESTS)
	$(BIN)/python tests/check_wheel.py
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4

# The tests, with the oldest release of each dependency that pyproject.toml allows. TESTS=tests/engine picks some.
test-floors:
	$(PYTHON) tests/check_floors.py build/floors $(TESTS)

# The tests on the newest Python, with the newest release of each dependency.
test-newest: $(NEWEST)/ready
	$(NEWEST)/bin/python -m pytest -q $(TESTS)

$(NEWEST)/ready: pyproject.toml
	rm -rf $(NEWEST)
	$(NEWEST_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@

# The engine's tests on an emulated Arm processor. It needs Linux, qemu-user-static and micromamba.
test-arm: $(ARM)/ready
	PYTHONPATH=src:$(ARM)/packages qemu-aarch64-static -cpu neoverse-n1 -L $(ARM)/env/aarch64-conda-linux-gnu/sysroot \
		$(ARM)/env/bin/python -m pytest -q $(or $(TESTS),$(ENGINE_TESTS))

$(ARM)/ready: pyproject.toml
	rm -rf $(ARM)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(ARM)/env --channel conda-forge --platform linux-aarch64 \
		python=$(PYTHON_VERSION) sysroot_linux-aarch64=2.28 libstdcxx libgcc
	$(PYTHON) -m pip install --quiet --target $(ARM)/packages --python-version $(PYTHON_VERSION) --only-binary :all: \
		$(foreach tag,_2_28 _2_27 2014,--platform manylinux$(tag)_aarch64) . pytest
	touch $@

# make benchmark [DATA=folder] [ONLY="patterns batches"] [SEED=7]; see docs/performance.md
benchmark: .venv/has-benchmark
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)") $(ONLY)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
