"""The four workloads, beside the peers, the baselines and a plain copy. Outputs are compared before any timing."""

import shutil
import subprocess
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import peers
import stampmill
from stampmill.arrow_compat import arange
from workloads import ROWS, SCHEDULE_END, SCHEDULE_START, TEMPLATES, ZONE, records, text_records, texts

PEERS = ["pyarrow", "Polars", "DuckDB"]
PYTHON_ROWS = 20_000


@cache
def template(name, engine="native"):
    return stampmill.compile(TEMPLATES[name], tz=ZONE, engine=engine)


@cache
def expected(name):
    return texts(peers.in_pyarrow(name, records()))


def contender_for(contender, name, table, ts=None):
    """Each peer starts from the table in its own memory format."""
    if contender == "stampmill":
        return lambda: template(name).expand(table, at="ts", threads=1)
    if contender == "pyarrow":
        return lambda: peers.in_pyarrow(name, table)
    if contender == "Polars":
        frame, expression = pl.from_arrow(table).lazy(), peers.polars_expression(name)
        frame = frame if ts is None else frame.with_columns(ts)
        return lambda: frame.select(expression).collect(engine="in-memory").to_series()
    connection = peers.duckdb_connection()
    connection.from_arrow(table).to_table("records")
    source = "records" if ts is None else "(select ts::timestamptz as ts from records)"
    return lambda: connection.sql(peers.duckdb_query(name, source)).to_arrow_table()


def rounds_for(contender):
    return 31 if contender == "stampmill" else 5


@pytest.mark.parametrize("contender", ["stampmill", *PEERS])
@pytest.mark.parametrize("name", TEMPLATES)
def test_workload(timed, name, contender):
    work = contender_for(contender, name, records())
    assert texts(work()).equals(expected(name))
    timed(name, contender, work, rounds_for(contender))


@pytest.mark.parametrize("name", TEMPLATES)
def test_python_engine(timed, name):
    def work():
        return template(name, "python").expand(records()[:PYTHON_ROWS], at="ts")

    assert texts(work()).equals(expected(name)[:PYTHON_ROWS])
    timed(name, "Python engine", work, 3, scale=ROWS / PYTHON_ROWS)


@pytest.mark.parametrize("name", TEMPLATES)
def test_copy(timed, name):
    chunks = template(name).expand(records(), at="ts").chunks
    timed(name, "copy", lambda: [pa.concat_arrays([chunk]) for chunk in chunks], 31)


@pytest.mark.skipif(not shutil.which("javac"), reason="there is no JDK")
@pytest.mark.parametrize("name", ["path", "sql"])
def test_jdk(figures, name, tmp_path):
    (tmp_path / "in").write_text("\n".join(map(str, records()["ts"].cast(pa.int64()).to_pylist())))
    program = Path(__file__).with_name("Reference.java")
    done = subprocess.run(["java", program, name, tmp_path / "in", tmp_path / "out"], capture_output=True, check=True)
    assert (tmp_path / "out").read_text().splitlines() == expected(name).to_pylist()
    figures.setdefault(name, {})["JDK"] = float(done.stdout)


@pytest.mark.parametrize("contender", ["stampmill", *PEERS, "Python engine"])
def test_schedule(timed, contender):
    first, minute = int(SCHEDULE_START.timestamp()), 60
    minutes = stampmill.schedule(SCHEDULE_START, SCHEDULE_END, every="1m")
    start, end = SCHEDULE_START.astimezone(UTC), SCHEDULE_END.astimezone(UTC)
    connection = peers.duckdb_connection()
    source = f"(select make_timestamptz(range * 1000000) as ts from range({first}, {first + ROWS * minute}, {minute}))"

    def in_pyarrow():
        instants = arange(first, first + ROWS * minute, minute).view(pa.timestamp("s", "UTC"))
        return peers.in_pyarrow("sql", {"ts": instants})

    def in_polars():
        instants = pl.datetime_range(start, end, "1m", closed="left", eager=True).alias("ts")
        return instants.to_frame().select(peers.polars_expression("sql")).to_series()

    few = minutes.window(end=datetime.fromtimestamp(first + PYTHON_ROWS * minute, UTC))
    work, rows = {
        "stampmill": (lambda: template("sql").expand(at=minutes, threads=1), ROWS),
        "pyarrow": (in_pyarrow, ROWS),
        "Polars": (in_polars, ROWS),
        "DuckDB": (lambda: connection.sql(peers.duckdb_query("sql", source)).to_arrow_table(), ROWS),
        "Python engine": (lambda: template("sql", "python").expand(at=few), PYTHON_ROWS),
    }[contender]
    assert texts(work()).equals(texts(in_pyarrow())[:rows])
    timed("schedule", contender, work, rounds_for(contender), scale=ROWS / rows)


def test_two_threads(timed):
    def work():
        return template("sql").expand(records(), at="ts", threads=2)

    assert texts(work()).equals(expected("sql"))
    timed("sql", "two threads", work, 31)


@pytest.mark.parametrize("contender", ["stampmill", *PEERS])
def test_small_batches(timed, contender):
    batches = records().to_batches(2048)
    sql, expression, connection = template("sql"), peers.polars_expression("sql"), peers.duckdb_connection()
    query = peers.duckdb_query("sql", "batch")
    one = {
        "stampmill": lambda batch: sql.expand(batch, at="ts"),
        "pyarrow": lambda batch: peers.in_pyarrow("sql", batch),
        "Polars": lambda batch: pl.from_arrow(batch).select(expression).to_series(),
        "DuckDB": lambda batch: connection.from_arrow(batch).query("batch", query).to_arrow_table(),
    }[contender]
    assert texts(list(map(one, batches))).equals(expected("sql"))
    timed("batches", contender, lambda: sum(len(one(batch)) for batch in batches), rounds_for(contender))


@pytest.mark.parametrize("name", TEMPLATES)
def test_fixed_cost(timed_in_turns, name):
    batches, expand = records().to_batches(1000), partial(template(name).expand, at="ts", threads=1)
    assert texts(list(map(expand, batches))).equals(expected(name))
    ways = {"1,000": lambda: sum(map(len, map(expand, batches))), "a million": lambda: expand(records())}
    timed_in_turns(f"fixed cost, {name}", ways)


def test_fixed_cost_of_dicts(timed_in_turns):
    batches, expand = records()[:10_000].to_batches(10), partial(template("record").expand, at="ts")
    lists = [batch.to_pylist() for batch in batches]
    assert texts(list(map(expand, lists))).equals(texts(list(map(expand, batches))))
    ways = {"dicts": lambda: sum(map(len, map(expand, lists))), "Arrow": lambda: sum(map(len, map(expand, batches)))}
    timed_in_turns("fixed cost of dicts", ways)


def test_nulls(timed_in_turns):
    is_null, expand = pc.equal(pc.bit_wise_and(records()["id"], 15), 0), partial(template("record").expand, at="ts")
    gapped = records().set_column(2, "id", pc.if_else(is_null, None, records()["id"]))
    assert texts(expand(gapped)).equals(pc.if_else(is_null, None, expected("record")))
    timed_in_turns("nulls", {"some": partial(expand, gapped, threads=1), "none": partial(expand, records(), threads=1)})


@pytest.mark.parametrize("contender", ["stampmill", *PEERS])
def test_iso_text(timed, contender):
    work = contender_for(contender, "sql", text_records(), peers.polars_instants())
    assert texts(work()).equals(expected("sql"))
    timed("iso", contender, work, rounds_for(contender))


@pytest.mark.parametrize("contender", ["stampmill", "f-string"])
def test_one_render(timed, contender):
    zone, week, sql = ZoneInfo(ZONE), peers.WEEK, template("sql")
    instants = [instant.astimezone(UTC) for instant in records()["ts"][:20_000].to_pylist()]

    def by_hand():
        return [
            f"select * from t where time between '{(at - week).astimezone(zone).strftime('%Y-%m-%d %H:%M:%S')}'"
            f" and '{at.astimezone(zone).strftime('%Y-%m-%d %H:%M:%S')}'"
            for at in instants
        ]

    work = by_hand if contender == "f-string" else lambda: [sql.render(at=at) for at in instants]
    assert work() == expected("sql")[: len(instants)].to_pylist()
    timed("render", contender, work, scale=ROWS / len(instants))
