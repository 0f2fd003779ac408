import pickle
import subprocess
import sys
from datetime import date, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stampmill
from integration_records import AT_TS, AT_WALL, IN_OWN_ZONE, IN_SESSION_ZONE, RECORDS, SESSION_ZONE, TEXT, ZONE
from stampmill import integrations
from stampmill.integrations.sources import Sources

DAY = '@{dateformat("yyyy-MM-dd")}@'


def by_expand(template, records, at, **settings):
    return template.expand(records, at, **settings).to_pylist()


def by_polars(template, records, at, **settings):
    frame, expression = pl.from_arrow(records), integrations.polars.expand(template, at, **settings)
    eager = frame.select(expression)
    for engine in ("in-memory", "streaming"):
        assert frame.lazy().select(expression).collect(engine=engine).equals(eager)
    return eager["text"].to_list()


def by_duckdb(template, records, at, tz_column=None, **settings):
    with duckdb.connect() as connection:
        connection.execute(f"set TimeZone = '{SESSION_ZONE}'")
        integrations.duckdb.register(connection, "f", template, tz_column=tz_column is not None, **settings)
        arguments = ", ".join(f'"{name}"' for name in (at, *template.variables, tz_column) if name)
        return [text for (text,) in connection.from_arrow(records).select(f"f({arguments})").fetchall()]


def by_pandas(template, records, at, **settings):
    frame = records.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return pa.array(integrations.pandas.expand(template, frame, at, **settings)).to_pylist()


@pytest.fixture(params=[by_expand, by_polars, by_duckdb, by_pandas])
def expand(request):
    return request.param


def test_instants_and_wall_times_across_clock_changes(compile, expand):
    assert expand(compile(TEXT, tz=ZONE), RECORDS, "ts") == AT_TS
    assert expand(compile(TEXT, tz=ZONE), RECORDS, "wall") == AT_WALL
    assert expand(compile(TEXT), RECORDS, "ts", tz_column="zone") == IN_OWN_ZONE
    assert expand(compile(TEXT, tz=ZONE), RECORDS[:0], "ts") == []


@pytest.mark.parametrize(
    ("column", "settings"),
    [
        *((pa.array([datetime(1969, 12, 31, 23, 59)], pa.timestamp(unit)), {}) for unit in ("s", "ms", "us", "ns")),
        (pa.array([date(1969, 12, 31)]), {}),
        (pa.array(["1969-12-31T23:00"]), {}),
        (pa.array(["1969-12-31T23:00"]).dictionary_encode(), {}),
        (pa.array(["31/12/1969"]), {"at_format": "dd/MM/yyyy"}),
        (pa.array([-1]), {"at_unit": "s"}),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_each_type_of_instant(compile, expand, column, settings):
    assert expand(compile(DAY, tz="UTC"), pa.table({"t": column}), "t", **settings) == ["1969-12-31"]


def test_cells_are_written_as_expand_writes_them(compile, expand):
    records = pa.table({"t": [date(2024, 5, 6)], "x": [2.0], "b": [True], "^.*$": ["star"]})
    assert expand(compile("@{t}@_@{x}@_@{b}@_@{^.*$}@"), records, "t") == ["2024-05-06_2.0_true_star"]


def test_nested_fields(compile, expand):
    user = [{"id": 7, "geo": {"country": "NO"}, "tags": ["a", "b"]}, {"id": 8, "geo": None, "tags": []}]
    template = compile("{at:%H}/{user.id}/{user.geo.country or '-'}/{user.tags[-1] if user.tags else len(user.tags)}")
    records = pa.table({"t": [datetime(2024, 1, 1, 5)] * 2, "user": user})
    assert expand(template, records, "t") == ["05/7/NO/b", "05/8/-/0"]


@pytest.mark.parametrize("expand", [by_expand, by_polars, by_pandas])
@pytest.mark.parametrize("is_nested", [True, False])
def test_the_instant_and_the_zone_may_be_fields_or_have_dots(compile, expand, is_nested):
    records = pa.table({"meta": [{"ts": "2024-01-01T05:00Z", "zone": "Asia/Tokyo"}]})
    records = records if is_nested else records.flatten()
    assert expand(compile("{at:%H}"), records, "meta.ts", tz_column="meta.zone") == ["14"]


def test_a_field_that_a_struct_lacks_is_refused(compile, expand):
    records = pa.table({"t": [datetime(2024, 1, 1)], "user": [{"id": 7}]})
    with pytest.raises((stampmill.Error, duckdb.Error), match="no record has the field"):
        expand(compile("{user.idd}"), records, "t")
    assert expand(compile("{user.idd or 0}"), records, "t") == ["0"]


def test_many_batches(expand):
    records = pa.concat_tables([RECORDS] * 50).combine_chunks()
    records = pa.concat_tables([records] * 500)
    assert expand(stampmill.compile(TEXT, tz=ZONE), records, "ts") == AT_TS * 25_000


@pytest.mark.parametrize("expand", [by_polars, by_duckdb])
def test_a_bad_cell_is_named_without_its_number_in_the_batch(compile, expand):
    with pytest.raises((stampmill.DataError, duckdb.Error), match=r"(?<!, )column 'x', value '\.\./etc'"):
        expand(compile("/a/@{x}@"), pa.table({"t": [date.min] * 2, "x": ["fine", "../etc"]}), "t")


def test_an_instant_with_no_tz_is_in_duckdbs_session_zone(compile):
    assert by_duckdb(compile(TEXT), RECORDS, "ts") == IN_SESSION_ZONE


def test_duckdb_takes_constants_nulls_and_changing_types(compile):
    connection = duckdb.connect()
    integrations.duckdb.register(connection, "f", compile(DAY + "/@{x}@"))
    query = "select f(date '2024-01-02', 1.50), f('2024-01-03', 7), f(null, 'x'), f(now(), null)"
    assert connection.sql(query).fetchall() == [("2024-01-02/1.50", "2024-01-03/7", None, None)]
    with pytest.raises(duckdb.Error, match="outside the years"):
        connection.sql("select f('infinity'::timestamp, 1)").fetchall()
    with pytest.raises(duckdb.BinderException):
        connection.sql("select f(now())")
    with pytest.raises(duckdb.BinderException):
        connection.sql("select f(now(), 1, 2)")
    with pytest.raises(stampmill.UsageError, match="DuckDB refuses the function 'f'"):
        integrations.duckdb.register(connection, "f", compile(DAY))


def test_polars_takes_expressions_literals_and_one_instant(compile):
    frame, expand = pl.DataFrame({"t": [date(2024, 1, 1), date(2024, 1, 2)], "x": [1, 2]}), integrations.polars.expand
    found = frame.select(
        a=expand(compile(DAY + "@{y}@"), pl.col("t").dt.offset_by("1d"), columns={"y": pl.lit("!")}),
        b=expand(compile(DAY + "/@{t}@"), "t", columns={"t": "x"}),
        c=expand(compile(DAY + "/@{x}@"), date(2020, 2, 2)),
        d=expand(compile(DAY), date(2020, 2, 2)),
    )
    assert found.row(1) == ("2024-01-03!", "2024-01-02/2", "2020-02-02/2", "2020-02-02")
    with pytest.raises(stampmill.UsageError, match="needs an instant"):
        expand(compile(DAY))


def test_a_column_that_a_template_can_do_without(compile):
    template = compile('#{DateUtil.format(Job.startTime, "HH")}', dialect="dataarts")
    records = pa.table({"t": [datetime(2024, 1, 1, 5)], "Job.startTime": ["2024-01-01T07:00"]})
    for expand in (by_polars, by_pandas):
        assert expand(template, records, "t") == ["07"]
        assert expand(template, records.select(["t"]), "t") == ["05"]
    connection = duckdb.connect()
    integrations.duckdb.register(connection, "f", template, columns=["Job.startTime"])
    assert connection.sql("select f('2024-01-01T05:00', '2024-01-01T07:00')").fetchall() == [("07",)]


def test_pandas_keeps_the_index_and_ignores_other_columns(compile):
    index = pd.DatetimeIndex(["2024-01-02", "2024-01-02", None], name="day")
    frame = pd.DataFrame({"x": ["a", 5, "c"], 0: [object()] * 3}, index=index)
    for at in ("day", frame.index, frame.index.to_series()):
        texts = integrations.pandas.expand(compile(DAY + "/@{x}@"), frame, at)
        assert (texts.dtype, texts.index.equals(index)) == (pd.ArrowDtype(pa.string()), True)
        assert texts.tolist() == ["2024-01-02/a", "2024-01-02/5", pd.NA]
    with pytest.raises(stampmill.DataError, match="differ in their index"):
        integrations.pandas.expand(compile(DAY), frame, pd.Series(index))
    with pytest.raises(stampmill.TemplateError, match="did you mean 'day'"):
        integrations.pandas.expand(compile("@{days}@"), frame)


def test_a_used_function_pickles(compile):
    function = Sources(compile(DAY), "t", None, None, None, None, "raise").function
    columns = [pa.array([date(2024, 1, 1)])]
    assert function(columns).to_pylist() == pickle.loads(pickle.dumps(function))(columns).to_pylist() == ["2024-01-01"]


def test_an_engine_is_imported_only_when_it_is_used():
    script = "import sys, stampmill.integrations as i; i.duckdb; assert not {'polars', 'pyspark'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
