# Needs only Python 3.11 or later. uv goes into .tools/, and all that uv.lock names into .venv/.
PYTHON ?= python3
UV := .tools/uv/bin/uv
RUN := $(UV) run --locked
# As pip does. Without it, torch and Prefect can take three times as long to import.
COMPILED := --compile-bytecode

.PHONY: demo test test-slow lint install

demo: $(UV)
	$(RUN) $(COMPILED) --no-dev pinxit demo

# Two files at a time, with a core each. The tests of one file keep their order.
PYTEST := OMP_NUM_THREADS=1 $(RUN) $(COMPILED) pytest -n 2 --dist loadfile --no-loadscope-reorder

test: $(UV)
	$(PYTEST)

test-slow: $(UV)
	$(PYTEST) -m "slow or paintings" --durations 10

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	@# These two read folders, so they are shown the package as it is installed.
	@rm -rf .tools/tree && mkdir -p .tools/tree && cp -R pinxit .tools/tree && cp -R deployments flows tasks .tools/tree/pinxit
	$(RUN) --directory .tools/tree mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache
	$(RUN) --directory .tools/tree lint-imports ../../pyproject.toml --no-cache

install: $(UV)
	$(UV) sync --locked $(COMPILED)

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet "uv>=0.14,<1"

infra/.env:
	$(PYTHON) infra/passwords.py $@
