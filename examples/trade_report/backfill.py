"""Backfills February 2024: plans a DataArts job offline, and runs each run's SQL in DuckDB."""

from pathlib import Path

import duckdb

import stampmill

HERE = Path(__file__).parent


def new_database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect().execute((HERE / "setup.sql").read_text(encoding="utf-8"))


def backfill(database: duckdb.DuckDBPyConnection, engine: str = "auto") -> int:
    """Returns the number of runs."""
    runs = stampmill.load_job(HERE / "export", engine=engine).plan().to_pylist()
    for run in runs:
        database.execute(run["sum_day.script"])
        if run["close_month.if.sum_day"] == "true":
            database.execute(run["close_month.script"])
    return len(runs)


if __name__ == "__main__":
    database = new_database()
    print(f"{backfill(database)} runs")
    database.sql("FROM daily_trades ORDER BY ALL").show(max_rows=6)
    database.sql("FROM monthly_trades ORDER BY ALL").show()
