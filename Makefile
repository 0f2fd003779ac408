PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard native/*/*.pyx native/*/*.pxd native/*/*.h)

.PHONY: build demo test test-spark test-install lint bench sanitize fuzz clean

build: .venv/built

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	STAMPMILL_REQUIRE_NATIVE=1 $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/built

.venv/built: .venv/installed setup.py $(KERNELS)
	STAMPMILL_REQUIRE_NATIVE=1 $(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

demo: build
	$(BIN)/python examples/demo.py

test: build
	$(BIN)/python -m pytest

test-spark: build
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "$$($(BIN)/python scripts/requirements.py spark)"
	$(BIN)/python -m pytest tests/spark

test-install: build
	$(BIN)/python -m pytest tests/install

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint native/*/*.pyx native/*/*.pxd
	$(BIN)/mypy

bench: build
	$(BIN)/python -m pytest benchmarks

sanitize: build
	scripts/sanitized.sh -m pytest tests/engine

clean:
	rm -rf .venv build dist native/*/*.so *.egg-info src/*.egg-info
