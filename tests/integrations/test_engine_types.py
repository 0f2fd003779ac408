"""The types and settings that only Polars or DuckDB has."""

import duckdb
import polars as pl
import pytest

import stampmill
from stampmill import integrations
from stampmill.cli import run
from versions import needs

DAY = '@{dateformat("yyyy-MM-dd")}@'
NEEDS_VARIANT = needs("duckdb", "1.5", "a form of VARIANT in Arrow")


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        (pl.Categorical, "a", "a"),
        (pl.Enum(["b", "a"]), "a", "a"),
        (pl.List(pl.Categorical), ["a"], '["a"]'),
        (pl.Int128, -(2**127), str(-(2**127))),
        (pl.UInt128, 2**128 - 1, str(2**128 - 1)),
        (pl.List(pl.Int128), [1], "[1]"),
        (pl.Object, range(1), None),
        (pl.Duration, 5, None),
    ],
    ids=str,
)
def test_polars_types(compile, dtype, value, text):
    frame = pl.DataFrame([pl.Series("k", ["a", "b"]), pl.Series("v", [value, None], dtype)])

    def in_a_query(template):
        return frame.select(integrations.polars.expand(template))["text"].to_list()

    for expand in (in_a_query, lambda template: template.expand(frame).to_pylist()):
        assert expand(compile("@{k}@")) == ["a", "b"]
        assert expand(compile("@k", "tpt")) == ["'a'", "'b'"]
        if text is None:
            with pytest.raises(stampmill.DataError, match=r"column 'v'.*no form as text"):
                expand(compile("@{v}@"))
        else:
            assert expand(compile("@{v}@", escape="none")) == [text, None]


@pytest.mark.parametrize(("dialect", "text", "column"), [("loader", "@{x}@", "x"), ("tpt", "@x", "X")])
def test_a_polars_column_that_clashes_with_a_variable(compile, dialect, text, column):
    expression = integrations.polars.expand(compile(text, dialect, vars={"x": 1}))
    for engine in ("in-memory", "streaming"):
        assert pl.LazyFrame({"y": [2, 3]}).select(expression).collect(engine=engine)["text"].to_list() == ["1", "1"]
        with pytest.raises(stampmill.TemplateError, match="has a value already"):
            pl.LazyFrame({column: [2, 3]}).select(expression).collect(engine=engine)


def test_a_polars_expression_with_variables_works_in_any_context(compile):
    template = compile("@{x}@@{y}@", vars={"x": 1})
    frame, expression = pl.DataFrame({"y": [2, 3], "X": [0, 0]}), integrations.polars.expand(template)
    assert frame.group_by("X").agg(expression)["text"].to_list() == [["12", "13"]]
    assert frame.filter(expression == "13")["y"].to_list() == [3]
    assert frame.clear().with_columns(expression)["text"].to_list() == []
    assert pl.select(integrations.polars.expand(template, columns={"y": pl.lit(5)})).item() == "15"
    assert frame.clear().select(integrations.polars.expand(compile("@{x}@", vars={"x": 1})))["text"].to_list() == []


def test_polars_gives_a_tpt_script_the_columns_that_its_operators_read(compile):
    script = "DEFINE JOB j (APPLY $INSERT TO OPERATOR ($LOAD) SELECT * FROM OPERATOR ($FILE_READER););"
    frame = pl.DataFrame({"TargetTable": ["orders"]})
    assert "SET TargetTable = 'orders'" in frame.select(integrations.polars.expand(compile(script, "tpt"))).item()


@pytest.mark.parametrize(
    ("value", "text", "refusal"),
    [
        ("'24:00:00'::time", "24:00:00", None),
        (f"{2**127 - 1}::hugeint", str(2**127 - 1), None),
        ("'BIT'::enum('a', 'BIT')", "BIT", None),
        ("{'BIT': 1}", '{"BIT":1}', None),
        ("timestamp_ns '2024-03-01 00:00:00.000000001'", "2024-03-01T00:00:00.000000001", None),
        ("timestamptz '2024-03-01 02:00:00Z'", "2024-03-01T02:00:00Z", None),
        ("[timestamptz '2024-03-01 02:00:00Z']", '["2024-03-01T02:00:00Z"]', None),
        pytest.param("'east'::variant", None, "VARIANT", marks=NEEDS_VARIANT),
        pytest.param("['east'::variant]", None, "VARIANT", marks=NEEDS_VARIANT),
        ("'10:00:00+05'::timetz", None, "cast it to VARCHAR"),
        ("{'a': '10:00:00+05'::timetz}", None, "cast it to VARCHAR"),
        ("'01000001'::bit", None, "cast it to VARCHAR"),
        (f"{2**128 - 1}::uhugeint", None, "cast it to VARCHAR"),
        ("interval 1 day", None, "no form as text"),
        ("1::bignum", None, "no form as text"),
        *(
            (f"'{sign}infinity'::{type}", None, "outside the years")
            for sign in ("", "-")
            for type in ("date", "timestamp", "timestamptz", "timestamp_s", "timestamp_ms", "timestamp_ns")
        ),
    ],
)
def test_duckdb_types_in_a_session_zone_that_iana_lacks(compile, value, text, refusal):
    used = compile("@{v}@", tz="UTC", escape="none")
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'PST'")
        integrations.duckdb.register(connection, "cell", used)
        query = f"select 'a' as k, {value} as v"
        assert compile("@{k}@").expand(connection.sql(query)).to_pylist() == ["a"]
        for work in (
            lambda: connection.sql(f"select cell(v, v) from ({query})").fetchall()[0][0],
            lambda: used.expand(connection.sql(query))[0].as_py(),
        ):
            if refusal:
                with pytest.raises((stampmill.DataError, duckdb.Error), match=refusal):
                    work()
            else:
                assert work() == text


def test_duckdbs_session_zone_matters_only_without_tz(compile):
    with duckdb.connect() as connection:
        connection.execute("set TimeZone = 'PST'")
        integrations.duckdb.register(connection, "zoned", compile(DAY, tz="UTC"))
        integrations.duckdb.register(connection, "plain", compile(DAY))
        assert connection.sql("select zoned(timestamptz '2024-03-01 02:00:00Z')").fetchall() == [("2024-03-01",)]
        with pytest.raises(duckdb.Error, match="zone 'PST' is unknown"):
            connection.sql("select plain(now())").fetchall()


def test_a_duckdb_function_works_wherever_sql_takes_one(compile, tmp_path):
    path = tmp_path / "data.db"
    with duckdb.connect(path) as connection:
        connection.execute("create table t as select range as x from range(2); create sequence s")
        integrations.duckdb.register(connection, "f", compile("n@{x}@"))
        for argument in ("max(x)", "(select 1)", "nextval('s')"):
            assert connection.sql(f"select f(null, {argument}) from t limit 1").fetchall() == [("n1",)]
        assert connection.execute("select f(?, ?)", [None, "a"]).fetchall() == [("na",)]
        assert connection.sql("select f(null, x) from t group by f(null, x) order by 1").fetchall() == [
            ("n0",),
            ("n1",),
        ]
        assert connection.sql("select list_transform([1], lambda x: f(null, x))").fetchall() == [(["n1"],)]
        assert connection.cursor().sql("select f(null, 1)").fetchall() == [("n1",)]
        connection.remove_function("f")
        integrations.duckdb.register(connection, "f", compile("@{x}@@{y}@"))
        assert connection.sql("select f(null, 1, 2)").fetchall() == [("12",)]
    with duckdb.connect(path, read_only=True) as connection:
        integrations.duckdb.register(connection, "f", compile("m@{x}@"))
        assert connection.sql("select f(null, 1)").fetchall() == [("m1",)]


@needs("duckdb", "2.0", "window functions as the arguments of a macro with CASE")
def test_a_duckdb_function_takes_a_window_function(compile):
    with duckdb.connect() as connection:
        integrations.duckdb.register(connection, "f", compile("n@{x}@"))
        assert connection.sql("select f(null, max(range) over ()) from range(2)").fetchall() == [("n1",)] * 2


def test_a_duckdb_function_may_share_the_name_of_a_built_in_one(compile):
    with duckdb.connect() as connection:
        integrations.duckdb.register(connection, "upper", compile("n@{x}@"))
        assert connection.sql("select upper(null, 1), upper('a')").fetchall() == [("n1", "A")]


def test_infinity_in_a_parquet_file_that_duckdb_wrote(tmp_path, capfd):
    path = str(tmp_path / "r.parquet")
    duckdb.sql("select 'a' as k, 'infinity'::timestamp_ns as v").to_parquet(path)
    assert [run(["expand", text, "-d", "loader", "--records", path]) for text in ("@{k}@", "x", "@{v}@")] == [0, 0, 1]
    printed = capfd.readouterr()
    assert printed.out == "a\nx\n"
    assert "column 'v': a timestamp is infinite" in printed.err
