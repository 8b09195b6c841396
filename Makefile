PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
export PATH := $(BIN):$(PATH)

BUILD := .venv/bin/jupyter-book build . --all -W -n --keep-going -q
SHOW := @echo "Open _build/html/index.html"

.PHONY: book check test reproduce bench

book: $(READY)
	$(BUILD)
	$(SHOW)

check: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest -q -m "not slow and not browser"

test: check
	$(BUILD)
	.venv/bin/pytest -q -rs -m "slow or browser"
	.venv/bin/pytest -q --nbval --nbval-current-env --durations=5 chapters/*.ipynb

reproduce: $(READY)
	.venv/bin/python chapters/_tools/reproduce.py $(CHAPTER)
	$(BUILD)
	$(SHOW)

bench: $(READY)
	.venv/bin/python -m tests.benchmarks

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install -q -r requirements.txt -e .
	touch $@
