"""`sql` inside Polars and DuckDB beside their own expressions, and with a zone for each record."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import peers
import stampmill
from stampmill.integrations import duckdb as in_duckdb
from stampmill.integrations import polars as in_polars
from stampmill.time.zones import zone_names
from workloads import ROWS, TEMPLATES, ZONE, records, texts

SQL = stampmill.compile(TEMPLATES["sql"], tz=ZONE)


def expected():
    return texts(peers.in_pyarrow("sql", records()))


@pytest.mark.parametrize("contender", ["stampmill", "own"])
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_polars(timed, engine, contender):
    expression = in_polars.expand(SQL, at="ts") if contender == "stampmill" else peers.polars_expression("sql")
    query = pl.from_arrow(records()).lazy().select(expression)
    assert texts(query.collect(engine=engine).to_series()).equals(expected())
    timed(f"Polars {engine}", contender, lambda: query.collect(engine=engine), 15 if contender == "stampmill" else 5)


@pytest.mark.parametrize("contender", ["stampmill", "own"])
@pytest.mark.parametrize("use", ["summed", "fetched"])
def test_duckdb(timed, use, contender):
    connection = peers.duckdb_connection()
    connection.from_arrow(records()).to_table("records")
    in_duckdb.register(connection, "window_sql", SQL)
    query = "select window_sql(ts) from records" if contender == "stampmill" else peers.duckdb_query("sql", "records")
    assert texts(connection.sql(query).to_arrow_table()).equals(expected())
    if use == "summed":
        query = f"select sum(strlen(text)) from ({query}) as texts(text)"
    rounds = 15 if contender == "stampmill" else 5
    timed(f"DuckDB {use}", contender, lambda: connection.sql(query).to_arrow_table(), rounds)


@pytest.mark.parametrize("contender", ["one zone", "300 zones"])
def test_zone_column(timed, contender):
    if contender == "one zone":
        timed("zones", contender, lambda: SQL.expand(records(), at="ts", threads=1), 31)
        return
    random = np.random.default_rng(300)
    zones = random.choice(
        sorted(name for name in zone_names() if name.count("/") == 1 and "Etc" not in name), 300, False
    )
    table = records().append_column("zone", pa.array(zones.tolist()).take(random.integers(0, 300, ROWS)))
    template = stampmill.compile(TEMPLATES["sql"])

    def work():
        return template.expand(table, at="ts", tz_column="zone", threads=1)

    for row, text in zip(table[:2000].to_pylist(), work()[:2000].to_pylist(), strict=True):
        assert text == stampmill.compile(TEMPLATES["sql"], tz=row["zone"], engine="python").render(at=row["ts"])
    timed("zones", contender, work, 31)
