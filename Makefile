PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run test lint slim models servers cluster surface pins

run: .venv/installed  ## Plan for an exam with the local model, and ask before writing
	@$(BIN)/handrail study "I need to prepare for my math exam next week."

test: models  ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev  ## Check style, types and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

slim: .venv/installed-dev  ## Build both wheels, and check the size of handrail-slim and that it works
	$(BIN)/python packaging/slim/check.py

# Without a network this fails, and the tests that need a model then skip with the reason.
models: .venv/installed-dev  ## Download the small models that the tests use
	-$(BIN)/python tests/download_models.py

servers: .venv/installed-dev  ## Install PostgreSQL and Temporal into .venv, unless they are on this machine
	scripts/install_servers.sh

cluster: servers  ## Start both on loopback; with APP=MODULE:ATTRIBUTE, three workers too
	$(BIN)/python scripts/local_cluster.py $(if $(APP),--app $(APP))

surface: .venv/installed-dev  ## Pin the public API and flags again, after adding to them
	$(BIN)/python tests/public_surface.py > tests/public_surface.txt

pins:  ## Pin the development versions again (needs uv)
	uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements-dev.txt

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "Handrail needs Python 3.11 or later: make PYTHON=/path/to/python" >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/pip
	@echo "Installing Handrail into .venv" >&2
	@$(INSTALL) --constraint requirements-dev.txt --editable .
	@touch $@

# Most of what these packages hold is never imported, so compiling it all would waste a minute.
.venv/installed-dev: pyproject.toml requirements-dev.txt | $(BIN)/pip
	@echo "Installing Handrail and its development tools into .venv" >&2
	@$(INSTALL) --no-compile --requirement requirements-dev.txt --editable .
	@touch $@ .venv/installed
