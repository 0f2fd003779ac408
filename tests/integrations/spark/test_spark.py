import os
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyspark.errors import PythonException
from pyspark.sql import SparkSession, functions

import stampmill
from integration_records import AT_TS, AT_WALL, IN_OWN_ZONE, IN_SESSION_ZONE, RECORDS, SESSION_ZONE, TEXT, ZONE
from stampmill.cli import run
from stampmill.integrations import spark
from stampmill.schedules import schedule as runs

STAMP = '@{dateformat("yyyy-MM-dd HH:mm")}@'


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "PYSPARK_PYTHON", sys.executable)
        patch.setitem(os.environ, "SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.sql.session.timeZone": SESSION_ZONE,
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as started:
            yield started


@pytest.fixture
def frame(session):
    rows = [tuple(row.values()) for row in RECORDS.to_pylist()]
    return session.createDataFrame(rows, "ts timestamp, wall timestamp_ntz, `site.name` string, n long, zone string")


def columns(frame, *expressions):
    return [list(column) for column in zip(*frame.select(*expressions).collect(), strict=True)]


def as_planned(frame):
    """Spark 3.5 has no `toArrow`, and labels the instants with the session's zone."""
    table = pa.Table.from_batches(frame._collect_as_arrow())
    table = pa.table(table.columns, names=table.column_names)
    return table.set_column(0, "at", table["at"].cast(pa.timestamp("ms", table["at"].type.tz and "UTC")))


def test_the_same_texts_as_expand(compile, frame):
    zoned, plain = compile(TEXT, tz=ZONE), compile(TEXT)
    expressions = [spark.expand(zoned, "ts"), spark.expand(zoned, "wall"), spark.expand(plain, "ts", tz_column="zone")]
    assert columns(frame, *expressions, spark.expand(plain, "ts")) == [AT_TS, AT_WALL, IN_OWN_ZONE, IN_SESSION_ZONE]


@pytest.mark.skipif(not hasattr(functions, "arrow_udf"), reason="Spark passes structs from 4.1")
def test_nested_fields(compile, session):
    rows = [(("2024-01-01T05:00Z", "Asia/Tokyo"), (7, ["a", "b"], {"plan": "pro"}))]
    types = (
        "meta struct<ts: string, zone: string>, user struct<id: long, tags: array<string>, more: map<string, string>>"
    )
    template = compile("{at:%H}/{user.id}/{user.tags[-1]}/{user.more.plan}")
    texts = spark.expand(template, "meta.ts", tz_column="meta.zone")
    assert columns(session.createDataFrame(rows, types), texts) == [["14/7/b/pro"]]


def test_a_session_zone_that_only_java_knows(compile, session, frame):
    session.conf.set("spark.sql.session.timeZone", "PST")
    try:
        assert columns(frame, spark.expand(compile(TEXT, tz=ZONE), "ts")) == [AT_TS]
    finally:
        session.conf.set("spark.sql.session.timeZone", SESSION_ZONE)


def test_expressions_epochs_and_one_instant(compile, session):
    expressions = [
        spark.expand(
            compile(STAMP + "@{x}@"), functions.col("id") * 60, at_unit="s", columns={"x": functions.lit("Z")}
        ),
        spark.expand(compile(STAMP + "/@{id}@"), date(2024, 1, 1)),
        spark.expand(compile(STAMP), date(2024, 1, 1)),
    ]
    found = columns(session.range(1, 2), *expressions)
    assert found == [["1970-01-01 00:01Z"], ["2024-01-01 00:00/1"], ["2024-01-01 00:00"]]


def test_an_f_string_over_typed_columns(compile, session):
    frame = session.sql(
        "select timestamp '2024-03-10 07:00:00.000123Z' ts, 42 id, 1002.675BD amount,"
        " date '2024-12-30' due, 'EU' region"
    )
    text = "{region.lower()}/{at - timedelta(days=1):%F/%H.%f}/{id % 16:03d}/{amount:.2f}/{due:%G-W%V}"
    expression = spark.expand(compile(text, tz="America/New_York"), "ts")
    assert columns(frame, expression) == [["eu/2024-03-09/03.000123/010/1002.68/2025-W01"]]


@pytest.mark.parametrize(
    ("value", "placeholder", "text"),
    [
        ("9007199254740993L", "{v + 2}", "9007199254740995"),
        ("-7Y", "{v}", "-7"),
        ("0.1F", "{v}", "0.1"),
        ("1.2345678901234567E21D", "{v}", "1.2345678901234568e+21"),
        ("cast(0 as decimal(20,10))", "{v}", "0.0000000000"),
        ("true", "{v}", "True"),
        ("cast('é' as binary)", "{v}", "é"),
        ("cast('007' as varchar(5))", "{v}", "007"),
        ("date'0001-01-02'", "{v:%F}", "0001-01-02"),
        ("timestamp_ntz'9999-12-30 02:30:00.000001'", "{v:%F %H:%M:%S.%f}", "9999-12-30 02:30:00.000001"),
        ("timestamp'1500-01-01 00:00:00.000001Z'", "{v:%F %H:%M:%S.%f}", "1499-12-31 19:03:58.000001"),
        ("timestamp'2024-11-03 05:30:00Z'", "{v:%H:%M%z}", "01:30-0400"),
        ("timestamp'2024-11-03 06:30:00Z'", "{v:%H:%M%z}", "01:30-0500"),
        ("null", "{v}", None),
    ],
)
def test_a_value_beside_a_null_arrives_exactly(session, value, placeholder, text):
    session.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        frame = session.range(0, 2, 1, 1).selectExpr(f"if(id = 0, {value}, null) v")
        assert columns(frame, spark.expand(stampmill.compile(placeholder, escape="none"))) == [[text, None]]
    finally:
        session.conf.set("spark.sql.session.timeZone", SESSION_ZONE)


def test_a_nested_column_is_read_or_refused_by_the_version_of_spark(session):
    frame, template = session.sql("select named_struct('id', 7) v"), stampmill.compile("@{v}@", escape="none")
    if hasattr(functions, "arrow_udf"):
        assert columns(frame, spark.expand(template)) == [['{"id":7}']]
    else:
        with pytest.raises(PythonException, match=r"the type struct<id:int> needs Spark 4\.1"):
            columns(frame, spark.expand(template))
    assert columns(frame, spark.expand(template, columns={"v": functions.col("v.id")})) == [["7"]]


def test_a_bad_cell_is_named(compile, session):
    with pytest.raises(PythonException, match=r"column 'x', value '\.\.'"):
        session.range(1).select(spark.expand(compile("/@{x}@/"), columns={"x": functions.lit("..")})).collect()


@pytest.mark.parametrize("tz", [ZONE, None])
def test_a_plan_is_made_on_the_executors(compile, session, monkeypatch, tz):
    job = stampmill.Job({"out.path": compile(STAMP, tz=tz)})
    schedule = stampmill.schedule("2024-11-01", "2024-11-05", cron="*/20 0-3 * * *")
    expected = job.expand(at=schedule)
    monkeypatch.setattr(runs, "arrays", lambda *_: pytest.fail("the driver made instants"))
    frame = spark.plan(session, job, schedule, partitions=3)
    assert as_planned(frame).equals(expected)
    assert [row[0] for row in frame.groupBy(functions.spark_partition_id()).count().select("count").collect()] == [
        len(expected) // 3
    ] * 3


def test_a_window_of_a_job_files_own_schedule(session):
    job = stampmill.load_job(Path(__file__).parents[3] / "examples/loader_jobs/payments.json", tz="Asia/Shanghai")
    assert as_planned(spark.plan(session, job, start="2024-03-01")).equals(job.plan("2024-03-01"))
    assert spark.plan(session, job, start="2030-01-01").count() == 0


def test_spark_reads_a_lake_that_both_have_written_to(session, tmp_path):
    root, at = str(tmp_path / "lake"), "2024-03-01T09:30:00.000007Z"
    columns = f"timestamp'{at}' ts, cast(1.50 as decimal(6,2)) amount, named_struct('id', 7, 'tags', array('x')) user"
    session.sql(f"SELECT 1 id, {columns}, 'a:b' k").write.partitionBy("k").parquet(root)
    template, event = stampmill.compile(root + "/k={k}"), {"ts": at, "amount": 1.5, "user": {"id": 7, "tags": ["x"]}}
    for _ in range(2):
        events = [event | {"id": 2, "k": "a:b"}, event | {"id": 3, "k": None}]
        template.write(events, if_exists="append", batch_id="1")
    session.sql(f"SELECT 4 id, {columns}, 'c' k").write.mode("append").partitionBy("k").parquet(root)

    def read():
        lake = session.read.option("mergeSchema", True).parquet(root).orderBy("id")
        return list(map(tuple, lake.selectExpr("id", "k", f"ts = timestamp'{at}'", "amount", "user.tags[0]").collect()))

    expected = [(id, k, True, Decimal("1.5"), "x") for id, k in enumerate(["a:b", "a:b", None, "c"], 1)]
    assert read() == expected
    assert run(["write", root + "/k={k}", "--records", root, "--if-exists", "replace"]) == 0
    assert (read(), len(list(Path(root).rglob("*.parquet")))) == (expected, 3)
