# Needs only Python 3.11 or later. uv goes into .tools/, and all that uv.lock names into .venv/.
PYTHON ?= python3
UV := .tools/uv/bin/uv
RUN := $(UV) run --locked

.PHONY: demo test test-slow lint install

demo: $(UV)
	$(RUN) --no-dev pinxit demo

test: $(UV)
	$(RUN) pytest

# Two files at a time, since these mostly wait for servers. The tests of one file keep their order.
test-slow: $(UV)
	$(RUN) pytest -m "slow or paintings" -n 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

install: $(UV)
	$(UV) sync --locked

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet "uv>=0.14,<1"

infra/.env:
	$(PYTHON) infra/passwords.py $@
