PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench docs

demo: .venv/has-report
	@$(BIN)/python examples/demo.py

test: .venv/has-dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/has-dev
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy

bench: .venv/has-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/has-dev
	$(BIN)/python tests/support/options_table.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "acrawl needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
