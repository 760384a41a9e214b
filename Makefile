# The targets set up .venv themselves. PYTHON names the interpreter to build it from.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard forestcli/kernels/*.py forestcli/kernels/*.pxd)

.PHONY: demo test lint package docs bench clean

demo: .venv/built
	$(BIN)/forestcli fit sample_data/airquality.csv --target Ozone --name ozone
	$(BIN)/forestcli show ozone --plot
	$(BIN)/forestcli importance ozone
	$(BIN)/forestcli pdp ozone Temp
	$(BIN)/forestcli predict ozone sample_data/airquality.csv --interval 0.9 | head -5

test: .venv/dev
	$(BIN)/pytest -q -n 2

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

package: .venv/dev
	.ci/check-package $(BIN)/python

docs: .venv/dev
	$(BIN)/python tests/manual.py

bench: .venv/dev
	tests/benchmarks/install-peers .bench
	$(BIN)/python tests/benchmarks/run.py --folder .bench $(ONLY)

.venv/built: pyproject.toml $(KERNELS)
	@command -v $(firstword $(CC)) >/dev/null || { \
	  echo "forestcli needs a C compiler to build. Install one (Debian: apt install build-essential; macOS: xcode-select --install), then run make again." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "forestcli needs Python 3.11 or later. Run: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	rm -f forestcli/kernels/*.c
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q forestcli
	touch $@

# Reads the extras itself, because installing them through the project would compile it again.
.venv/dev: .venv/built
	$(BIN)/python -c 'import tomllib; extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; print(*sum(extras.values(), []), sep="\n")' >.venv/extras.txt
	$(BIN)/pip install --quiet --requirement .venv/extras.txt
	touch $@

clean:
	rm -rf .venv .bench build dist *.egg-info forestcli/kernels/*.c forestcli/kernels/*.so
