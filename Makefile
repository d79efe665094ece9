PYTHON ?= python3
VENV ?= .venv
export VIRTUAL_ENV := $(abspath $(VENV))
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)

.PHONY: demo test lint docs build

demo: build
	"$(VIRTUAL_ENV)/bin/milift" demo $(if $(HILLSTROM),--hillstrom "$(HILLSTROM)")

test: build
	cargo test -p milift-core
	OMP_NUM_THREADS=1 "$(VIRTUAL_ENV)/bin/pytest" --numprocesses 2 --dist loadfile

lint: build
	"$(VIRTUAL_ENV)/bin/ruff" check .
	"$(VIRTUAL_ENV)/bin/ruff" format --check .
	"$(VIRTUAL_ENV)/bin/mypy"
	"$(VIRTUAL_ENV)/bin/lint-imports"
	cargo fmt --check
	cargo clippy --workspace --all-targets -- -D warnings

docs: build
	"$(VIRTUAL_ENV)/bin/mkdocs" build --quiet

build: $(VENV)/.installed
	"$(VIRTUAL_ENV)/bin/maturin" develop --skip-install --quiet

$(VENV)/.installed: pyproject.toml
	test -x "$(VIRTUAL_ENV)/bin/python" || $(PYTHON) -m venv "$(VIRTUAL_ENV)"
	"$(VIRTUAL_ENV)/bin/python" -m pip install --quiet maturin
	"$(VIRTUAL_ENV)/bin/maturin" develop --extras dev,bench,spark
	touch "$@"
