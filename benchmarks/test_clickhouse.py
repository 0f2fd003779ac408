"""Templates beside ClickHouse, our fastest peer. To add a workload, add a row to `WORKLOADS`.

ClickHouse runs on one thread, reads a Memory table of its own types, and drops its output with `FORMAT Null`.
"""

from collections.abc import Callable
from functools import cache
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import peers
import stampmill
from report import BESIDE_CLICKHOUSE
from workloads import ROWS, TEMPLATES, ZONE, city_keys, records, texts

REGIONS = {first + second: f"region-{first.lower()}" for first in "ABCDEFGHIJKL" for second in "ABCDEFGHIJ"}
COLUMN_TYPES = {pa.string(): "String", pa.int64(): "Int64", pa.float64(): "Float64"}


class Workload(NamedTuple):
    group: str  # one of `report.CLICKHOUSE_BARS`
    template: str
    clickhouse: str  # an expression that gives the same text
    table: Callable[[], pa.Table] = records  # its column `ts`, if it has one, holds the instants
    options: dict[str, Any] | None = None  # for `stampmill.compile`


def dates(name, table=records):
    return Workload("dates", TEMPLATES[name], peers.CLICKHOUSE[name], table, {"dialect": "loader"})


def placeholder(group, text, clickhouse, table=records, **options):
    """The workload `/d/TEXT/p`. `clickhouse` may be several expressions, with commas between them."""
    return Workload(group, f"/d/{text}/p", f"concat('/d/', {clickhouse}, '/p')", table, options)


def one_day():
    """A day's events, each up to two seconds out of order."""
    seconds = 1_718_000_000 + np.arange(ROWS) * 86_400 // ROWS + np.random.default_rng(1).integers(-2, 3, ROWS)
    return records().set_column(0, "ts", pa.array(seconds * 1_000_000, pa.timestamp("us", "UTC")))


def names(before="", after=""):
    """Such as `User_4071_eu-west-1`."""
    ids, regions = records()["id"].cast(pa.string()), records()["region"]
    return pa.table({"name": pc.binary_join_element_wise(f"{before}User_", ids, "_", regions, after, "")})


def prices():
    return pa.table({"price": np.random.default_rng(1).integers(1, 10_000_000, ROWS) / 100})


def countries():
    return pa.table({"country": pa.array(list(REGIONS)).take(np.random.default_rng(1).integers(0, len(REGIONS), ROWS))})


def users():
    return pa.table({"user": records().select(["region", "id"]).to_struct_array()})


WORKLOADS = {
    "`path`": dates("path"),
    "`sql`": dates("sql"),
    "`record`": dates("record"),
    "`record`, one day nearly in order": dates("record", one_day),
    "text that is not ASCII": placeholder("templates", "{name}", "name", lambda: pa.table({"name": city_keys()})),
    "`upper()`": placeholder("templates", "{name.upper()}", "upperUTF8(name)", names),
    "`replace()`": placeholder("templates", "{name.replace('User', 'u')}", "replaceAll(name, 'User', 'u')", names),
    "`strip().lower()`": placeholder(
        "templates", "{name.strip().lower()}", "lowerUTF8(trimBoth(name))", lambda: names("  ", " ")
    ),
    "`{id:09d}`": placeholder("templates", "{id:09d}", "leftPad(toString(id), 9, '0')"),
    "`{price:.2f}`": placeholder("templates", "{price:.2f}", "toDecimalString(price, 2)", prices),
    "`{id % 256:02x}`": placeholder("templates", "{id % 256:02x}", "lower(hex(toUInt8(id % 256)))"),
    "an ISO week": placeholder("templates", "{at:%G-W%V}", "formatDateTime(ts, '%G-W%V')"),
    "a quarter of an hour": placeholder(
        "templates",
        "{at:%Y%m%d%H}{at.minute // 15 * 15:02d}",
        "formatDateTime(toStartOfFifteenMinutes(ts), '%Y%m%d%H%i')",
    ),
    "the first of last month": placeholder(
        "templates",
        "{at + relativedelta(months=-1, day=1):%Y%m%d}",
        "toString(toYYYYMMDD(toStartOfMonth(ts) - INTERVAL 1 MONTH))",
    ),
    "`md5(name)[:2]`": placeholder("routing", "{md5(name)[:2]}", "lower(hex(substring(MD5(name), 1, 1)))", names),
    "`crc32(name) % 16`": placeholder("routing", "{crc32(name) % 16}", "toString(CRC32(name) % 16)", names),
    "a lookup among 120 codes": placeholder(
        "routing",
        "{regions.get(country, 'other')}",
        f"transform(country, {list(REGIONS)}, {list(REGIONS.values())}, 'other')",
        countries,
        vars={"regions": REGIONS},
    ),
    "two fields of a struct": placeholder(
        "routing", "{user.region}/{user.id}", "user.region, '/', toString(user.id)", users
    ),
    "`split()`": placeholder("routing", "{name.split('_')[1]}", "splitByChar('_', name)[2]", names),
    "`re.sub()`": placeholder(
        "routing",
        "{re.sub('[^a-z0-9]+', '-', name.lower())}",
        "replaceRegexpAll(lower(name), '[^a-z0-9]+', '-')",
        names,
    ),
}


def column_type(arrow_type):
    if pa.types.is_timestamp(arrow_type):
        return f"DateTime('{ZONE}')"
    if pa.types.is_struct(arrow_type):
        return f"Tuple({', '.join(f'{field.name} {column_type(field.type)}' for field in arrow_type)})"
    return COLUMN_TYPES[arrow_type]


session = cache(peers.clickhouse_session)


def store(table):
    """Makes it ClickHouse's table `records`."""
    columns = ", ".join(f"{field.name} {column_type(field.type)}" for field in table.schema)
    session().query(f"create or replace table records ({columns}) engine = Memory")
    with NamedTemporaryFile(suffix=".arrow") as file:
        with pa.ipc.new_file(file.name, table.schema) as writer:
            writer.write_table(table, max_chunksize=65_409)  # ClickHouse's own size of block
        session().query(f"insert into records select * from file('{file.name}', Arrow)")


def contenders(workload):
    """The two ways to do the work, once their outputs are known to be equal."""
    table, query = workload.table(), f"select {workload.clickhouse} from records"
    template = stampmill.compile(workload.template, tz=ZONE, **(workload.options or {}))
    at = "ts" if "ts" in table.column_names else None
    store(table)
    assert texts(template.expand(table, at=at)).equals(texts(session().query(query, "ArrowTable")))
    return {
        "stampmill": lambda: template.expand(table, at=at, threads=1),
        "ClickHouse": lambda: session().query(query, "Null"),
    }


@pytest.mark.parametrize("name", WORKLOADS)
def test_beside_clickhouse(timed_in_turns, name):
    timed_in_turns((BESIDE_CLICKHOUSE, WORKLOADS[name].group, name), contenders(WORKLOADS[name]))
