PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/ready
export PATH := $(BIN):$(PATH)
# Lets glibc reuse the memory of one forest for the next, which saves page faults.
test reproduce: export MALLOC_MMAP_THRESHOLD_ := 1000000000
test reproduce: export MALLOC_TRIM_THRESHOLD_ := 2000000000

BUILD := .venv/bin/jupyter-book build . --all -W -n --keep-going -q
SHOW := @echo "Open _build/html/index.html"

.PHONY: book pdf check test reproduce bench

book: $(READY)
	$(BUILD)
	$(SHOW)

pdf: book
	.venv/bin/python chapters/_tools/pdf.py _build/book.pdf
	@echo "Open _build/book.pdf"

check: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest -q -m "not slow and not browser"

test: check
	$(BUILD)
	.venv/bin/pytest -q -rs -m "slow or browser"
	@# Two chapters at a time, so that one computes while the other plots.
	ls chapters/*.ipynb | xargs -n 1 -P 2 .venv/bin/pytest -q --nbval --nbval-current-env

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
