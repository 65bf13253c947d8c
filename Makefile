PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/demo
	$(BIN)/kernelreg list
	$(BIN)/kernelreg validate rbf polynomial sech parabola
	@echo "The example plugin's third kernel is faulty on purpose:"
	! $(BIN)/kernelreg validate dome
	$(BIN)/kernelreg train examples/penguins.csv --target species --kernel sech --cv 5

# The tests install the example plugin for themselves, so they get an environment without it.
test: .venv/test/ready
	.venv/test/bin/ruff check .
	.venv/test/bin/ruff format --check .
	.venv/test/bin/mypy
	.venv/test/bin/pytest -q -n 2 --dist loadgroup

bench: .venv/bench
	$(BIN)/python -m benchmarks $(SUITES) $(if $(DATA),--data $(DATA))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e . -e ./plugins_example
	touch $@

.venv/bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[bench]"
	touch $@

.venv/test/ready: pyproject.toml
	$(PYTHON) -m venv .venv/test
	.venv/test/bin/pip install -q -e ".[test]"
	touch $@
