PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PARALLEL := --numprocesses 2 --dist loadfile

.PHONY: install demo test drills full-size soak bench check format constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python -m orchestrator.sweep epic --demo

test: install
	$(BIN)/pytest --ignore tests/drills $(PARALLEL) --no-loadscope-reorder

drills: install
	$(BIN)/pytest tests/drills $(PARALLEL)

full-size: install
	$(BIN)/pytest -m full_size $(PARALLEL)

soak: install
	$(BIN)/python -m tests.drills.soak

# For example: make bench ARGS='race busy --data ~/cyclesweep/data/breakfast'
bench: install
	$(BIN)/python -m benchmarks $(ARGS)

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: install
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Pins what .venv holds. The suffix of a local build, such as torch's +cpu, is dropped.
constraints:
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip | sed 's/+.*//' > constraints.txt
