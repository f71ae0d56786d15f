PYTHON ?= python$(shell cat .python-version)
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: bench demo install test test-long lint

demo: install
	$(BIN)/ferrosight demo --port $(PORT)

install: .venv/with-service

test: .venv/with-dev
	$(BIN)/pytest -m "not long"

test-long: .venv/with-train
	$(BIN)/pytest -m long

bench: .venv/with-train .venv-peers/ready
	cd benchmarks && "$(CURDIR)/$(BIN)/python" -m suite $(PARTS)

lint: .venv/with-train
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-service: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/with-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[dev]"
	touch $@ .venv/with-service

.venv/with-train: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[dev,train]"
	touch $@ .venv/with-dev .venv/with-service

.venv-peers/ready: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
