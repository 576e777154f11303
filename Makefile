# Each target sets up all that it needs, given Python 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n 2 --dist loadfile
# These run again with bounds checks, and a short form of them as plain Python.
EXACTNESS := tests/methods/test_*exactness.py $(addprefix tests/state/test_,interactions.py threads.py time_rule.py)

.PHONY: demo test test-slow lint bench clean

demo: $(VENV)/.has-product
	$(BIN)/trustream demo

test: $(VENV)/.has-test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.has-test
	$(PYTEST) -m slow $(ARGS)
	NUMBA_BOUNDSCHECK=1 $(PYTEST) -m "not slow" $(EXACTNESS)
	NUMBA_DISABLE_JIT=1 $(PYTEST) -m "not slow" -k all_along $(EXACTNESS)

# mypy cannot follow an editable install's folder mapping, so it checks a plain one.
lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --target build/typed .
	cd build/typed && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml -p trustream

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "trustream needs Python 3.11 or newer: try make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@
