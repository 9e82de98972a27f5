PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
NODE_MODULES := contracts/node_modules/.package-lock.json
JS_TOOLS := node_modules/.package-lock.json
PYTEST := $(BIN)/python -m pytest -n auto --dist loadgroup
QUICK := -n auto -q -m "not slow and not browser"
# The tests start the lab hundreds of times. With no bytecode kept, each start would compile it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab author site setup compiler test test-python test-browser test-scripts test-notebooks quick lint lowest contracts notebooks bench fidelity real-server

lab: .venv/lab.stamp  ## Open your copy of the course. ARGS go to JupyterLab: make lab ARGS="--port 9000"
	$(BIN)/vorq-lab $(ARGS)

author: .venv/lab.stamp  ## Open the tracked notebooks, to change the course
	$(BIN)/vorq-lab --author $(ARGS)

setup: .venv/test.stamp $(NODE_MODULES) $(JS_TOOLS)  ## Install what lint and the tests need from pip and npm

test: .venv/test.stamp compiler test-scripts  ## Run the tests, and every notebook
	$(PYTEST)
	@$(MAKE) --no-print-directory test-notebooks

compiler:
	@if command -v npm >/dev/null; then $(MAKE) --no-print-directory $(NODE_MODULES); fi

test-python: .venv/test.stamp compiler
	$(PYTEST) -m "not browser"

test-browser: .venv/test.stamp
	$(PYTEST) -m browser

test-scripts:
	node --test tests/scripts/*.test.js

test-notebooks: .venv/test.stamp
	$(BIN)/python -m pytest -n auto --dist loadscope --nbval notebooks

quick: .venv/test.stamp test-scripts  ## Run the tests that are marked neither slow nor browser
	$(BIN)/python -m pytest $(QUICK)

lowest: | $(BIN)/python  ## Try the lowest versions that pyproject.toml allows
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e '.[rehearse]'
	$(BIN)/uv pip install --quiet --python .venv/lowest hypothesis pytest pytest-xdist
	.venv/lowest/bin/python -m pytest $(QUICK) --ignore tests/site --ignore tests/browser
	.venv/lowest/bin/python -m pytest -q -m slow tests/released

site: .venv/lab.stamp  ## Build the course as a static site, in site/
	$(BIN)/vorq-lab site site

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint
	cd contracts && npm run --silent lint

contracts: $(NODE_MODULES)  ## Compile contracts/src into contracts/artifacts
	cd contracts && npm run --silent build

notebooks: .venv/test.stamp  ## Run the notebooks, and save their text outputs
	$(BIN)/python -m tests.regenerate_notebooks

bench: .venv/test.stamp
	$(BIN)/python benchmarks/run.py $(ARGS)

fidelity: .venv/test.stamp  ## Play random configs, and the advice, on the model and the real vorqd
	$(BIN)/python -m benchmarks.compare $(ARGS)
	$(BIN)/python -m benchmarks.rates
	$(BIN)/python -m benchmarks.advice
	$(BIN)/python -m benchmarks.challenger
	$(BIN)/python -m benchmarks.alerts
	$(BIN)/python -m benchmarks.logs
	$(BIN)/python -m benchmarks.measuring
	$(BIN)/python -m benchmarks.explain

real-server: .venv/test.stamp .venv/server/bin/transformers  ## Measure and rehearse on a small model
	$(BIN)/python -m benchmarks.real_server .venv/server/bin/transformers

.venv/server/bin/transformers:
	$(PYTHON) -m venv .venv/server
	.venv/server/bin/pip install --quiet torch==2.13.0 'transformers[serving]'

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

$(JS_TOOLS): package-lock.json
	npm ci --silent --no-audit --no-fund
