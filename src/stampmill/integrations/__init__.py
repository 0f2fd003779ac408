"""A template as one expression in Polars, DuckDB, pandas or Spark; a DAG as a job. Each is imported on first use."""

from importlib import import_module
from types import ModuleType

_ENGINES = ("airflow", "duckdb", "pandas", "polars", "spark")


def __getattr__(name: str) -> ModuleType:
    if name not in _ENGINES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
