VENV ?= $(CURDIR)/.venv
export VENV

.PHONY: install quick test lint lock

install:
	bash install.sh dev

lock: install
	"$(VENV)/bin/uv" pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--quiet --no-annotate --custom-compile-command "make lock" --output-file requirements.lock

quick: install
	"$(VENV)/bin/python" -m pytest -m quick

test: install
	"$(VENV)/bin/python" -m pytest

lint: install
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
