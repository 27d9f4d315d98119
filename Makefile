PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint experiments benchmarks install

demo: install
	$(BIN)/jaxbandits run --out results/demo --overwrite

test: install
	$(BIN)/python -m pytest -n auto --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

experiments: install
	$(BIN)/python -m experiments --quick --out results/quick

benchmarks: install
	$(BIN)/python -m benchmarks

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
