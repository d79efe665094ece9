PYTHON ?= python3
VENV ?= .venv
DATABASES ?= $(VENV)/databases
export VIRTUAL_ENV := $(abspath $(VENV))
export PATH := $(VIRTUAL_ENV)/bin:$(PATH)

COMPILE = "$(VIRTUAL_ENV)/bin/maturin" develop --skip-install --quiet
PIP_INSTALL = "$(VIRTUAL_ENV)/bin/python" -m pip install --quiet
PRINT_DEPENDENCIES = import tomllib; \
	print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")

.PHONY: demo test test-sql lint docs build

demo: $(VENV)/.installed-for-demo
	$(COMPILE)
	"$(VIRTUAL_ENV)/bin/milift" demo $(if $(HILLSTROM),--hillstrom "$(HILLSTROM)")

test: build
	cargo test -p milift-core
	OMP_NUM_THREADS=1 "$(VIRTUAL_ENV)/bin/pytest" --numprocesses 2 --dist loadfile

# The rules' SQL in Spark, PostgreSQL and MySQL too. The last two need micromamba.
test-sql: build $(DATABASES)/bin/mysqld
	.ci/with-databases "$(DATABASES)" "$(VIRTUAL_ENV)/bin/pytest" tests/policy/test_sql.py

$(DATABASES)/bin/mysqld:
	micromamba create --yes --quiet --prefix "$(abspath $(DATABASES))" --override-channels \
		--channel conda-forge postgresql mysql-server mysql-client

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
	$(COMPILE)

$(VENV)/bin/maturin:
	test -x "$(VIRTUAL_ENV)/bin/python" || $(PYTHON) -m venv "$(VIRTUAL_ENV)"
	$(PIP_INSTALL) maturin

# The package and its dependencies, less torch: the largest download, which the demo never imports.
# The profile is that of `maturin develop`, so that the core is compiled once.
$(VENV)/.installed-for-demo: pyproject.toml | $(VENV)/bin/maturin
	"$(VIRTUAL_ENV)/bin/python" -c '$(PRINT_DEPENDENCIES)' | grep -v '^torch' > "$(VENV)/demo.txt"
	$(PIP_INSTALL) --requirement "$(VENV)/demo.txt"
	MATURIN_PEP517_ARGS="--profile dev" $(PIP_INSTALL) --no-deps --no-build-isolation --editable .
	touch "$@"

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/maturin
	"$(VIRTUAL_ENV)/bin/maturin" develop --extras dev,bench,spark
	touch "$@" "$(VENV)/.installed-for-demo"
