"""Prints pip constraints that pin each library that a user installs to the lowest version in pyproject.toml."""

import re
import tomllib
from pathlib import Path

USERS_EXTRAS = ("polars", "duckdb", "pandas", "spark", "excel")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [each for name in USERS_EXTRAS for each in project["optional-dependencies"][name]]
for requirement in sorted({*project["dependencies"], *extras}):
    name, lowest = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    print(f"{name}=={lowest}")
