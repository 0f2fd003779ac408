PYTHON ?= python3
BIN := .venv/bin
INSTALL := STAMPMILL_REQUIRE_NATIVE=1 $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
KERNELS := $(wildcard native/*/*.pyx native/*/*.pxd native/*/*.h)

.PHONY: build demo test test-spark test-install lint bench sanitize fuzz clean

build: .venv/built

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) '.[dev]'
	touch $@ && touch .venv/built

.venv/built: .venv/installed setup.py $(KERNELS)
	STAMPMILL_REQUIRE_NATIVE=1 $(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

demo: build
	$(BIN)/python examples/demo.py

test: build
	$(BIN)/python -m pytest

.venv/spark: .venv/installed
	$(INSTALL) '.[dev,spark]'
	touch $@

test-spark: build .venv/spark
	$(BIN)/python -m pytest tests/spark

test-install: build
	$(BIN)/python -m pytest tests/install

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint native/*/*.pyx native/*/*.pxd
	$(BIN)/mypy

bench: build
	$(BIN)/python -m pytest benchmarks --quiet --benchmark-columns=median,min,max,rounds --benchmark-time-unit=ms

sanitize: build
	scripts/sanitized.sh -m pytest --capture=sys tests/engine tests/test_template.py tests/test_guard.py

clean:
	rm -rf .venv build dist native/*/*.so *.egg-info src/*.egg-info
