# Needs Python 3.11 or newer, and nothing else. Pass arguments with ARGS: make test ARGS="-k pica".
PYTHON ?= python3
VENV ?= .venv
# More than the cores of a small machine, since most tests wait for a clock or a server.
JOBS ?= 4
BIN := $(VENV)/bin
RUNTIME := $(VENV)/.runtime-installed
DEV := $(VENV)/.dev-installed
JS_CLIENT := tests/support/node_modules/.package-lock.json
UV := $(VENV)/uv/bin/uv
PYTEST = $(BIN)/pytest --numprocesses=$(JOBS) --dist=loadfile --no-loadscope-reorder
COMPILE := $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
# `make run` keeps its data in .salas, unless it is told of another folder, or of servers.
DATA_DIR := $(if $(SALAS_DATA_DIR)$(SALAS_REDIS_URL)$(findstring --redis-url,$(ARGS)),,--data-dir .salas)

export PATH := $(abspath $(VENV))/bin:$(PATH)
# Tests start hundreds of processes, and each would compile Salas anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run quick test long lint bench chaos planted alerts kube pins

run: $(RUNTIME)
	@$(BIN)/salas up $(DATA_DIR) --log-format text --log-level warning $(ARGS)

# The rules, the engine and the manual, and the services in a few short simulations. It starts no server.
quick: JOBS = 2
quick: $(DEV)
	$(BIN)/pytest --numprocesses=$(JOBS) --quiet --ignore=tests/games/test_check.py tests/games tests/test_docs.py \
		tests/simulation/test_sick_servers.py tests/simulation/test_mass_disconnect.py $(ARGS)

test: $(DEV) $(JS_CLIENT)
	$(PYTEST) -m "not long" $(ARGS)

long: $(DEV) $(JS_CLIENT)
	$(PYTEST) -m long $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(DEV)
	$(BIN)/python -m bench $(ARGS)

chaos: $(DEV) $(JS_CLIENT)
	$(BIN)/python -m tests.chaos $(ARGS)

# Shows that the chaos checker finds a planted bug for each promise. Half a minute or more for each.
planted: $(DEV) $(JS_CLIENT)
	$(BIN)/pytest tests/chaos/check_planted_bugs.py --capture=no $(ARGS)

# A minute or more for each fault.
alerts: $(DEV) $(JS_CLIENT)
	$(BIN)/pytest tests/deploy/check_alerts.py --capture=no $(ARGS)

# Needs root on Debian, cgroup v1, micromamba and 8 GB of disk.
kube: $(DEV)
	$(BIN)/python -m tests.kube $(ARGS)

# Keeps the versions already pinned, unless ARGS=--upgrade.
pins: $(UV)
	$(COMPILE) $(ARGS) --output-file requirements.txt
	$(COMPILE) $(ARGS) --extra dev --constraint requirements.txt --output-file requirements-dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Salas needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(BIN)/salas: pyproject.toml hatch_build.py services/gateway/vendor/package-lock.json | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

$(RUNTIME): requirements.txt | $(BIN)/salas
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

$(DEV): requirements-dev.txt | $(BIN)/salas
	$(BIN)/pip install --quiet --requirement $<
	@touch $@

$(JS_CLIENT): tests/support/package-lock.json | $(DEV)
	$(BIN)/npm --prefix tests/support ci --no-audit --no-fund

$(UV): | $(BIN)/pip
	$(BIN)/pip install --quiet --target $(VENV)/uv uv
