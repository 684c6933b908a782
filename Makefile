VENV ?= $(CURDIR)/.venv
export VENV

.PHONY: install quick test lint

install:
	bash install.sh dev

quick: install
	"$(VENV)/bin/python" -m pytest -m quick

test: install
	"$(VENV)/bin/python" -m pytest

lint: install
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
