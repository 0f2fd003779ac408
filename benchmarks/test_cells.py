"""Column types, dates that are read from text, and rows given as dicts, beside the peers.

Each kind fills one placeholder of `/d/PLACEHOLDER/p`, over values that are nearly all distinct.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import peers
import stampmill
from one_placeholder import placeholder_work
from report import PLACEHOLDER
from workloads import ROWS, TEMPLATES, ZONE, city_keys, records, texts

DICT_ROWS = 200_000
X = pl.col("x")


def counts(limit):
    return np.random.default_rng(1).integers(0, limit, ROWS)


def uuids():
    data = pa.py_buffer(np.random.default_rng(1).bytes(16 * ROWS))
    return pa.Array.from_buffers(pa.uuid(), ROWS, [None, data])


def hyphenated(digits):
    """Polars has no type for UUIDs, and holds their bytes."""
    cuts = ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))
    return pl.concat_str([digits.str.slice(*cut) for cut in cuts], separator="-")


def decimals():
    return pa.array(counts(10**16)).cast(pa.decimal128(38, 0)).view(pa.decimal128(38, 10))


def naive_times():
    return records()["ts"].cast(pa.timestamp("us"))


class Kind(NamedTuple):
    """Each peer's code gives the placeholder's text from the column `x`."""

    column: Callable[[], pa.Array]
    polars: pl.Expr
    duckdb: str = "x"
    placeholder: str = "@{x}@"
    dialect: str = "loader"
    at: dict[str, str] | None = None


KINDS = {
    "a UUID column": Kind(uuids, hyphenated(X.bin.encode("hex"))),
    "text that is not ASCII": Kind(city_keys, X),
    "a decimal(38,10) column": Kind(decimals, X.cast(pl.String)),
    "a float32 column": Kind(lambda: pa.array((counts(10**7) / 100).astype("float32")), X.cast(pl.String)),
    "a uint64 column": Kind(lambda: pa.array(counts(2**63).astype("uint64") * 2), X.cast(pl.String)),
    "a column of times of day": Kind(lambda: pa.array(counts(86_400) * 10**6, pa.time64("us")), X.cast(pl.String)),
    "a timestamp column": Kind(naive_times, X.dt.to_string("%FT%T"), "strftime(x, '%Y-%m-%dT%H:%M:%S')"),
    "`parseDate`, then `format`": Kind(
        lambda: naive_times().cast(pa.timestamp("s")).cast(pa.string()),
        X.str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False).dt.date().cast(pl.String),
        "x::timestamp::date",
        '#{DateUtil.format(DateUtil.parseDate(x,"yyyy-MM-dd HH:mm:ss"),"yyyy-MM-dd")}',
        "dataarts",
    ),
    "float epoch seconds as `at`": Kind(
        lambda: pa.array(counts(1_900_000_000_000) / 1000),
        (X / 86_400).cast(pl.Int32).cast(pl.Date).cast(pl.String),
        "make_timestamp((x * 1e6)::bigint)::date",
        '@{dateformat("yyyy-MM-dd")}@',
        at={"at": "x", "at_unit": "s"},
    ),
    "`{at:%G-W%V}`": Kind(
        naive_times, X.dt.date().dt.to_string("%G-W%V"), "strftime(x, '%G-W%V')", "{at:%G-W%V}", "python", {"at": "x"}
    ),
    "`{{ macros.ds_add(ds, -7) }}`": Kind(
        naive_times,
        (X.dt.date() - peers.WEEK).cast(pl.String),
        "x::date - 7",
        "{{ macros.ds_add(ds, -7) }}",
        "airflow",
        {"at": "x"},
    ),
}


@cache
def table_of(name):
    return pa.table({"x": KINDS[name].column()})


def column_work(name, contender):
    return placeholder_work(KINDS[name], table_of(name), contender, **(KINDS[name].at or {}))


@pytest.mark.parametrize("contender", ["stampmill", "Polars", "DuckDB"])
@pytest.mark.parametrize("name", KINDS)
def test_column(timed, name, contender):
    work = column_work(name, contender)
    assert texts(work()).equals(texts(column_work(name, "Polars" if contender == "stampmill" else "stampmill")()))
    timed(PLACEHOLDER + name, contender, work, 15 if contender == "stampmill" else 5)


DICTS = {"a list of dicts with datetimes": 0, "the same with 20 unused floats": 20}


@cache
def dicts(name):
    unused = [f"f{number}" for number in range(DICTS[name])]
    return [
        row | {key: row["id"] / step for step, key in enumerate(unused, 2)} for row in records()[:DICT_ROWS].to_pylist()
    ]


def dict_work(name, contender):
    """The template is `record`. Each peer too reads only the keys in use. DuckDB takes dicts only through Arrow."""
    rows = dicts(name)
    if contender == "stampmill":
        template = stampmill.compile(TEMPLATES["record"], tz=ZONE)
        return lambda: template.expand(rows, at="ts", threads=1)
    if contender == "Polars":
        schema = {"ts": pl.Datetime("us", "UTC"), "region": pl.String, "id": pl.Int64}
        return lambda: pl.from_dicts(rows, schema).select(peers.polars_expression("record")).to_series()
    connection, query = peers.duckdb_connection(), peers.duckdb_query("record", "records")
    return lambda: (
        connection.from_arrow(pa.Table.from_pylist(rows, records().schema)).query("records", query).to_arrow_table()
    )


@pytest.mark.parametrize("contender", ["stampmill", "Polars", "DuckDB"])
@pytest.mark.parametrize("name", DICTS)
def test_dicts(timed, name, contender):
    work = dict_work(name, contender)
    assert texts(work()).equals(texts(peers.in_pyarrow("record", records()[:DICT_ROWS])))
    timed(PLACEHOLDER + name, contender, work, 7, scale=ROWS / DICT_ROWS)
