# `make` sets everything up in .venv and runs the four examples.

# Without a working uv on the PATH, one is installed in .tools.
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .tools/bin/uv)
TOOLS := $(filter .tools/%,$(UV))

.PHONY: compare test test-long lint figures benchmarks

compare: $(TOOLS)
	$(UV) run bayesbook compare

test: $(TOOLS)
	$(UV) run pytest -n auto --dist loadfile

test-long: $(TOOLS)
	$(UV) run pytest -n auto -m long

lint: $(TOOLS)
	$(UV) run ruff check
	$(UV) run ruff format --check
	$(UV) run mypy
	$(UV) run lint-imports --no-cache

figures: $(TOOLS)
	$(UV) run python figures/redraw.py

benchmarks: $(TOOLS)
	$(UV) run --group peers python benchmarks/speed.py $(ARGS)

# From /, so that pyenv does not ask for the version in .python-version: any Python will do here.
.tools/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.tools"
	.tools/bin/python -m pip install --quiet uv
