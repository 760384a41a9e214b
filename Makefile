# The targets set up .venv themselves. PYTHON names the interpreter to build it from.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo kernels test sanitize lint package docs bench bench-quick clean

demo: kernels
	$(BIN)/forestcli fit sample_data/airquality.csv --target Ozone --name ozone
	$(BIN)/forestcli show ozone --plot
	$(BIN)/forestcli importance ozone
	$(BIN)/forestcli pdp ozone Temp
	$(BIN)/forestcli predict ozone sample_data/airquality.csv --interval 0.9 | head -5

kernels: .venv/built
	$(BIN)/python setup.py -q build_ext --inplace

test: .venv/dev kernels
	$(BIN)/pytest -q -n 2

sanitize: .venv/dev
	.ci/sanitize $(BIN)/python $(ONLY)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

package: .venv/dev
	.ci/check-package $(BIN)/python

docs: .venv/dev kernels
	$(BIN)/python docs/generate.py

bench: .venv/dev kernels
	benchmarks/install-peers .bench
	$(BIN)/python benchmarks/run.py --folder .bench $(ONLY)

bench-quick:
	$(MAKE) bench ONLY="forests satellite diamonds categorical shapes 100-classes 2000-columns"

.venv/built: pyproject.toml
	@command -v $(firstword $(CC)) >/dev/null || { \
	  echo "forestcli needs a C compiler to build. Install one (Debian: apt install build-essential; macOS: xcode-select --install), then run make again." >&2; exit 1; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "forestcli needs Python 3.11 or later. Run: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python .ci/requirements.py build | $(BIN)/pip install --quiet --requirement /dev/stdin
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	$(BIN)/python -m compileall -q forestcli
	touch $@

.venv/dev: .venv/built
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[plot,cluster,dev]'
	touch $@

clean:
	rm -rf .venv .bench build dist *.egg-info forestcli/kernels/*.so
