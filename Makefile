PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs fixtures

demo: .venv/installed
	exec $(BIN)/intershot demo $(ARGS)

test: .venv/installed
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m intershot.facility.reference > .venv/facility-file.md
	mv .venv/facility-file.md docs/

# At each release: what later releases must still open. See docs/deployment.md.
fixtures: .venv/installed
	$(BIN)/python -m tests.upgrade.save

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q dags webapp intershot codes connectors
	touch $@
