PYTHON ?= python3
BIN := .venv/bin
HAS_UV := $(shell command -v uv)
CREATE := $(if $(HAS_UV),uv venv --quiet --python $(PYTHON),$(PYTHON) -m venv)
INSTALL := $(if $(HAS_UV),uv pip install --compile-bytecode --python $(BIN)/python,$(BIN)/python -m pip install)
# With ARGS="-k ...", pytest exits with 5 in the file that has no such test.
NONE_SELECTED = [ $$? = 5 ]

# These take a minute or more together, so they wait for `make test SLOW=`, which CI runs.
SLOW := acceptance/test_crashes acceptance/test_cluster acceptance/test_upgrade \
	acceptance/test_backup_and_moving scheduler/test_year web/test_fuzz

.PHONY: run test test-real test-live bench lint format migration constraints

run: .venv/.run
	@$(BIN)/wakeful $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -rs -n 3 --dist worksteal $(SLOW:%=--ignore=tests/%.py) $(ARGS)

test-real: .venv/.dev
	$(BIN)/pytest -q -rs -m real --timeout 600 tests/real $(ARGS)

test-live: .venv/.dev
	$(BIN)/pytest -q -rs -m live tests/live/test_real_provider.py $(ARGS) || $(NONE_SELECTED)
	$(BIN)/python -m tests.live.ollama $(BIN)/pytest -q -rs -m live tests/live/test_small_model.py $(ARGS) || $(NONE_SELECTED)

bench: .venv/.dev
	$(BIN)/python -m benchmarks.peers $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/ruff format .

migration: .venv/.dev
	$(BIN)/python -m tests.support.write_migration $(NAME)
	$(BIN)/ruff check --fix --quiet gateway/migrations
	$(BIN)/ruff format --quiet gateway/migrations

constraints:
	uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 --output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(CREATE) .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@
