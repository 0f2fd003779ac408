#!/bin/sh
# Runs .venv's Python with these arguments, on kernels built under AddressSanitizer and UndefinedBehaviorSanitizer.
set -eu
cd "$(dirname "$0")/.."
built="$PWD/build/sanitized"

# Python's own flags define signed overflow, which other compilers do not: undo that, so that it is found.
CC=gcc STAMPMILL_REQUIRE_NATIVE=1 LDFLAGS="-fsanitize=address,undefined" \
    CFLAGS="-O1 -g -fno-wrapv -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all" \
    .venv/bin/python setup.py --quiet build_ext --build-lib "$built" --build-temp build/sanitized-objects
cp native/stampmill_native/__init__.py "$built/stampmill_native/"

# Python and Arrow must take their memory from malloc, where the sanitizer watches it. The C++ library is loaded
# early so that the sanitizer can follow pyarrow's exceptions. Python never frees all, so leaks are not looked for.
export PYTHONPATH="$built" PYTHONMALLOC=malloc ARROW_DEFAULT_MEMORY_POOL=system
export ASAN_OPTIONS=detect_leaks=0:alloc_dealloc_mismatch=0 UBSAN_OPTIONS=print_stacktrace=1
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
export LD_PRELOAD
.venv/bin/python -c "import stampmill_native.machine as kernels; assert kernels.__file__.startswith('$built')"
exec .venv/bin/python "$@"
