# Needs only Python 3.11+ and make. Every target sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile --timeout 420

.PHONY: demo demo-changes ui test test-servers test-system test-slow test-lowest lint schema bench

demo: .venv/ready
	$(BIN)/graph-assets load -f mappings/teashop/pipeline.yaml
	$(BIN)/graph-assets query "SELECT * FROM Customer"
	$(BIN)/graph-assets query --param id=1 --cypher \
	  'MATCH (:Customer {id: $$id})-[:REFERRED*]->()-[b:BOUGHT]->(t) RETURN t.name AS tea, sum(b.grams) AS grams ORDER BY tea'
	$(BIN)/graph-assets show

demo-changes: .venv/ready
	$(BIN)/python -m tests.changes.demo

ui: .venv/ready
	$(BIN)/graph-assets ui

test: .venv/ready
	$(PYTEST)

test-servers: .venv/ready
	$(PYTEST) -m "servers and not slow"

test-system: .venv/ready
	$(PYTEST) -m "system and not servers and not slow"

test-slow: .venv/ready
	$(BIN)/pytest -m slow

# With the oldest version of each dependency that pyproject.toml allows. The test tools are today's.
# Ultipa's driver is not installed, and an older pydantic words the JSON Schema differently.
LOWEST := build/lowest
test-lowest: .venv/ready
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST) --resolution lowest-direct --editable ".[all]"
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST) --group dev
	$(LOWEST)/bin/pytest -q --timeout 420 -m "not system and not slow" -k "not ultipa and not published_json_schema" $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/ready
	$(BIN)/python -c 'from graph_assets.pipeline.settings import json_schema; print(json_schema(), end="")' >docs/pipeline.schema.json

bench: .venv/ready
	$(BIN)/python -m compileall -q graph_assets
	$(BIN)/python -m benchmarks $(ARGS)

# Without compiled bytecode, every start takes three times as long.
.venv/ready: pyproject.toml
	test -x $(BIN)/uv || ($(PYTHON) -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable ".[all,ultipa]" --group dev
	touch $@
