PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := build/demo

.PHONY: demo test benchmark

demo: .venv/has-sklearn
	$(BIN)/python examples/digits.py $(DEMO)
	$(BIN)/deltarule train $(DEMO)/train.csv --model $(DEMO)/weights.dat --output $(DEMO)/output.dat
	$(BIN)/deltarule test $(DEMO)/test.csv --model $(DEMO)/weights.dat --output $(DEMO)/answers.csv

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/engine
	NUMBA_CPU_NAME=generic $(BIN)/pytest -q tests/engine
	$(BIN)/python tests/check_wheel.py
	$(BIN)/pytest -q

# make benchmark [DATA=folder] [ONLY="patterns batches"]; see docs/performance.md
benchmark: .venv/has-benchmark
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)") $(ONLY)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
