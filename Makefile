PYTHON ?= python3
BIN := .venv/bin
INSTALL := STAMPMILL_REQUIRE_NATIVE=1 $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
# Installs what an extra needs. Asking pip for the extra itself would compile the kernels again.
install_extra = $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']['$(1)'], sep='\n')" \
	> .venv/$(1).txt && $(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement .venv/$(1).txt
KERNELS := $(wildcard native/*/*.pyx native/*/*.pxd native/*/*.h)

.PHONY: build demo test test-airflow test-s3 test-spark test-install test-lowest test-x86 lint bench sanitize fuzz clean

build: .venv/built
	@$(BIN)/python -m compileall -q src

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
	$(call install_extra,spark)
	touch $@

test-spark: build .venv/spark
	$(BIN)/python -m pytest tests/integrations/spark

.venv/s3: .venv/installed
	$(call install_extra,test-s3)
	touch $@

test-s3: build .venv/s3
	$(BIN)/python -m pytest tests/s3

# Airflow pins many libraries, so it gets an environment of its own. That also shows that a DAG needs no stampmill.
.venv/airflow/installed:
	$(PYTHON) -m venv .venv/airflow
	.venv/airflow/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
		'apache-airflow~=3.3.2' apache-airflow-providers-standard
	touch $@

test-airflow: build .venv/airflow/installed
	$(BIN)/python -m pytest tests/airflow

test-install: build
	$(BIN)/python -m pytest tests/install

# With no compiler, the install builds nothing, and uses the kernels that `build` has left in native/.
.venv/lowest/installed: pyproject.toml scripts/lowest_versions.py
	$(BIN)/python -m venv --clear .venv/lowest
	$(BIN)/python scripts/lowest_versions.py > .venv/lowest/pins.txt
	CC=false STAMPMILL_REQUIRE_NATIVE=0 .venv/lowest/bin/python -m pip install --quiet --disable-pip-version-check \
		--constraint .venv/lowest/pins.txt --editable '.[test,spark]'
	touch $@

test-lowest: build .venv/lowest/installed
	.venv/lowest/bin/python -m pytest -rfEs
	.venv/lowest/bin/python -m pytest tests/integrations/spark

ROUTING_KERNEL_TESTS = tests/dialects/python/test_hashes.py tests/dialects/python/test_lookups.py

test-x86: build
	scripts/test_x86.sh tests/engine $(ROUTING_KERNEL_TESTS)

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint native/*/*.pyx native/*/*.pxd
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/bench: .venv/installed
	$(call install_extra,bench)
	touch $@

bench: build .venv/bench
	$(BIN)/python -m pytest benchmarks --quiet --benchmark-columns=median,min,max,rounds --benchmark-time-unit=ms

sanitize: build
	scripts/sanitized.sh -m pytest --capture=sys tests/engine tests/match tests/missing tests/runtime/test_groups.py tests/test_template.py tests/compiler/test_guard.py $(ROUTING_KERNEL_TESTS) tests/records/test_nested_fields.py

FUZZ_SECONDS ?= 600
FUZZ_JOBS ?= $(shell nproc)
LIBFUZZER_LIB ?= $(firstword $(wildcard /usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer_no_main-$(shell uname -m).a))

# atheris has wheels for x86-64 alone. Elsewhere pip builds it, which takes a few minutes and needs libFuzzer.
.venv/fuzz: .venv/installed
	@test "$$(uname -m)" = x86_64 || test -f "$(LIBFUZZER_LIB)" || \
		{ echo "atheris needs libFuzzer: apt-get install libclang-rt-14-dev, or set LIBFUZZER_LIB"; exit 1; }
	LIBFUZZER_LIB="$(LIBFUZZER_LIB)" $(INSTALL) '.[dev,fuzz]'
	touch $@

fuzz: build .venv/fuzz
	scripts/sanitized.sh -m fuzz $(FUZZ_SECONDS) $(FUZZ_JOBS) $(FUZZ_TARGETS)

clean:
	rm -rf .venv build dist native/*/*.so *.egg-info src/*.egg-info
