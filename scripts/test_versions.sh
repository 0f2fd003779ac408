#!/bin/sh
# Runs the tests on an installed copy, under the given Python: test_versions.sh PYTHON
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m venv "$scratch/env"
python="$scratch/env/bin/python"
mkdir "$scratch/source"
git ls-files -z | xargs -0 tar cf - | tar xf - -C "$scratch/source"
STAMPMILL_REQUIRE_NATIVE=1 "$python" -m pip install --quiet "$scratch/source[dev,spark]"
"$python" -m pytest --quiet -p no:cacheprovider tests
"$python" -m pytest --quiet -p no:cacheprovider tests/integrations/spark
