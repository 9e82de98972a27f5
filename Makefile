PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NODE_MODULES := contracts/node_modules/.package-lock.json

.PHONY: lab site test lint contracts notebooks bench

lab: .venv/lab.stamp  ## Open the course. ARGS go to JupyterLab: make lab ARGS="--port 9000"
	$(BIN)/vorq-lab $(ARGS)

test: .venv/test.stamp  ## Run every test, and every notebook
	@if command -v npm >/dev/null; then $(MAKE) --no-print-directory $(NODE_MODULES); fi
	$(BIN)/python -m pytest
	$(BIN)/python -m pytest --nbval notebooks

site: .venv/lab.stamp  ## Build the course as a static site, in site/
	$(BIN)/vorq-lab site site

lint: .venv/test.stamp $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd contracts && npm run --silent lint

contracts: $(NODE_MODULES)  ## Compile contracts/src into contracts/artifacts
	cd contracts && npm run --silent build

notebooks: .venv/test.stamp  ## Run the notebooks, and save their text outputs
	$(BIN)/python -m tests.regenerate_notebooks

bench: .venv/test.stamp
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("VORQ Lab needs Python 3.11 or newer. Name one: make lab PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/lab.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the lab into .venv. This takes a minute or two, once."
	$(INSTALL) -e '.[rehearse,site]'
	@touch $@

.venv/test.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test]'
	@touch $@ .venv/lab.stamp

$(NODE_MODULES): contracts/package-lock.json
	cd contracts && npm ci --silent --no-audit --no-fund
