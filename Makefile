PYTHON ?= python3
BENCH ?= .
SCALE ?= $(or $(PELTON_BENCH_SCALE),1)
BIN := .venv/bin
READY := .venv/.synced

.PHONY: demo test test-slow test-windows test-arm lint types bench race setup lock

demo: $(READY)
	$(BIN)/python examples/tpch_demo.py

test: lint types
	$(BIN)/pytest -n 2 --dist worksteal -q

test-slow: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal -q -m slow

test-windows: $(READY)
	tests/platforms/windows.sh

test-arm: $(READY)
	tests/platforms/arm.sh

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy and import-linter need the three folders in their installed shape.
types: $(READY)
	rm -rf build/types && mkdir -p build/types
	cp -rs "$(CURDIR)/engine" build/types/pelton
	cp -rs "$(CURDIR)/planner" "$(CURDIR)/kernels" build/types/pelton/
	MYPYPATH=build/types $(BIN)/mypy --strict -p pelton
	PYTHONPATH=build/types $(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/asv machine --yes > /dev/null
	PELTON_BENCH_SCALE=$(SCALE) $(BIN)/asv run --quick --python=same --show-stderr -b '$(BENCH)'

race: $(READY)
	$(BIN)/python -m asv_benchmarks.race $(ARGS)

setup: $(READY)

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --custom-compile-command "make lock" \
		pyproject.toml --group dev -o requirements-dev.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(READY): pyproject.toml requirements-dev.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements-dev.lock -e .
	$(BIN)/python -m compileall -q -j 0 engine kernels planner
	touch $@
