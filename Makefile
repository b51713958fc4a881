# Needs only make and Python 3.11 or later. Each target creates what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo explore test lint bench

demo: $(VENV)/.installed
	$(BIN)/underlearn simulate src/underlearn/examples/scenarios/hiring.toml --out results/demo --force

explore: $(VENV)/.installed-explore
	$(BIN)/underlearn explore

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About two hours, on an otherwise idle machine. docs/performance.md holds the results.
# benchmarks/release.py is left out, since it needs a checkout of an earlier release.
bench: $(VENV)/.installed-dev
	$(INSTALL) '.[bench]'
	for name in market cohorts resources results rules studies auditing calibration real_histories blind_spots rejected verdicts bad_cells stand_in backtest causes claims automata automata_classes results replicate explore; do \
	  $(BIN)/python benchmarks/$$name.py || exit; \
	done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-explore: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[explore]'
	@touch $(VENV)/.installed $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev,dask]'
	@touch $(VENV)/.installed $(VENV)/.installed-explore $@
