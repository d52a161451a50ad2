PYTHON ?= python3
NOTEBOOK ?= explorer
BIN := .venv/bin
LOWEST := .venv/lowest
LOWEST_TESTS := tests/files tests/cli/test_model_commands.py tests/export tests/figures tests/test_compiled.py

.PHONY: lab test test-lowest lint bench bytecode

# Pass more options in ARGS, as in: make lab ARGS=--no-browser
lab: .venv/.has-vkbench bytecode
	$(BIN)/vkbench lab $(NOTEBOOK) $(ARGS)

test: .venv/.has-test bytecode
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# The tests that lean most on libraries, and one report, on the lowest versions that pyproject.toml allows.
test-lowest: $(LOWEST)/.has-test
	$(LOWEST)/bin/pytest -n 2 --dist loadfile -W ignore::DeprecationWarning $(LOWEST_TESTS) $(ARGS)
	$(LOWEST)/bin/vkbench report identify -p structure linear --out $(LOWEST)/reports

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Name sections or options in ARGS, as in: make bench ARGS="grid --full"
bench: .venv/.has-test bytecode
	$(BIN)/python benchmarks/speed.py $(ARGS)

# An editable install comes with none. Under PYTHONDONTWRITEBYTECODE every process would compile the source again.
bytecode: | $(BIN)/pip
	$(BIN)/python -m compileall -q vkbench

$(LOWEST)/.has-test: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --no-compile --constraint $(LOWEST)/constraints.txt --editable ".[test]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-vkbench: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/.has-test .venv/.has-lint: .venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable ".[$*]"
	touch $@ .venv/.has-vkbench
