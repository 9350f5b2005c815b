PYTHON ?= python3
BIN := .venv/bin
FOLDERS := boards golden hdl sim

.PHONY: demo test lint long clean

demo: .venv/demo.stamp
	$(BIN)/gatelearn setup
	$(BIN)/gatelearn demo

test: lint
	$(BIN)/gatelearn setup
	$(BIN)/pytest -n auto --dist worksteal

# mypy cannot follow package-dir, so it reads the installed layout from a tree of links.
lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/typed && mkdir -p build/typed/gatelearn
	@cd build/typed/gatelearn && ln -s ../../../gatelearn/* $(addprefix ../../../,$(FOLDERS)) .
	$(BIN)/mypy

faults: .venv/test.stamp
	$(BIN)/gatelearn setup
	$(BIN)/pytest -m long -n auto -v tests/faults

netlists: .venv/test.stamp
	$(BIN)/gatelearn setup
	$(BIN)/pytest -m long -n auto -v tests/boards --ignore tests/boards/export

boards: .venv/demo.stamp
	$(BIN)/python benchmarks/boards.py

clean:
	rm -rf .venv build *.egg-info .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt

.venv/demo.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/test.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[test]'
	@touch $@
