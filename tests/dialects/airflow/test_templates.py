"""What is ours in the dialect: its refusals, its settings, and its fit with the rest of stampmill."""

import pickle
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stampmill
from stampmill.integrations import duckdb as in_duckdb
from stampmill.integrations import pandas as in_pandas
from stampmill.integrations import polars as in_polars

AT = datetime(2024, 3, 10, 5, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "underlined", "message"),
    [
        ("{{ dss }}", "dss", "did you mean 'ds'"),
        ("a\r\n\r\n{{ (ds + 1).x }}", "ds + 1", "macros.ds_add"),
        ("a \r\n {{- ds | nodash }}", "nodash", "ds_nodash"),
        ("{{ ds is not iterable }}", "iterable", "divisibleby"),
        ("{{ logical_date - macros.timedelta(1) | ds }}", "macros.timedelta(1) | ds", "binds before"),
        ("{{ logical_date.next(1) if logical_date.day == 1 }}", "next", "start_of"),
        ("{{ (logical_date).add(day=1) }}", "day", "it takes years, months"),
        ("{{ logical_date.add(days=1, hour=(2)) }}", "hour", "did you mean 'hours'"),
        ("{{ range(start=2) | first }}", "range(start=2)", "no arguments by keyword"),
        ("{{ logical_date.date }}", "logical_date.date", "write date()"),
        ("{{ dag_run.logical_date.add(days=1) }}", "add", "without pendulum's methods"),
        ("{{ logical_date.format('YYYY-MM-dd') }}", "dd", "the day of the month is DD"),
        ("{{ logical_date.format('%Y') }}", "%Y", "call strftime"),
        ("{{ logical_date.format('%H:%M') }}", "%H:%M", "call strftime"),
        ("{{ ds.strftime('%Y') }}", "strftime", "start from logical_date"),
        ("{{ ds - macros.timedelta(1) }}", "ds - macros.timedelta(1)", "macros.ds_add"),
        ("{{ logical_date.format('DD %Y') }}", "Y", "call strftime"),
        ("{{ logical_date.strftime('%Y %c') }}", "%c", "the nearest is %a %b %e %H:%M:%S %Y"),
        ("{{ logical_date.in_tz('+01:00') }}", "logical_date.in_tz('+01:00')", "an IANA name"),
        ("{{ ds.__class__ }}", "ds.__class__", "not supported"),
        ("{{ '{0.__class__}'.format(ds) }}", "'{0.__class__}'.format(ds)", "no value for the field"),
        ("{{ macros.ds_add.__globals__ }}", "macros.ds_add.__globals__", "not supported"),
        ("{{ open('x') }}", "open", "macros.ds_add"),
        ("{{ ti.xcom_pull('a') }}", "ti", "only a live run"),
        ("{{ dag_run.start_date }}", "dag_run.start_date", "only a live run"),
        ("{{ macros.datetime.now() }}", "macros.datetime.now", "only a live run"),
        ("{{ macros.uuid.uuid4() }}", "macros.uuid", "only a live run"),
        ("{{ data_interval_start }}", "data_interval_start", "give interval"),
        ("{{ run_id }}", "run_id", "give interval"),
        ("{% extends 'x' %}", "extends", "the statements are"),
        ("{% set x %}a{% endset %}", "endset", "the statements are"),
        ("{% for c in ds %}{% endfor %}", "ds", "a list must stand here"),
        ("{{ 2 ** 3 }}", "2 ** 3", "the operators are"),
        ("x {{ ds", "{{ ds", "never closed"),
        ("{% if ds %}a", "{% if ds %}", "endif"),
        ("{{ ds ts }}", "ts", "expected token"),
        ("{{ ds ? }}", "?", "unexpected char"),
        ("{{ " + "9" * 5000 + " }}", "9" * 5000, "cannot be read"),
        (
            "{% for i in range(logical_date.day) %}{% for j in range(i) %}x{% endfor %}{% endfor %}",
            "range(i)",
            "cannot nest",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_a_refusal_underlines_its_cause_and_says_what_is_offered(text, underlined, message):
    with pytest.raises(stampmill.TemplateError) as caught:
        stampmill.compile(text, "airflow").render(at=AT)
    assert caught.value.span.text == underlined
    assert message in str(caught.value)


def test_the_deepest_nesting_and_long_chains_compile(compile):
    assert compile("{{ " + "(" * 60 + "ds" + ")" * 60 + " }}").render(at=AT) == "2024-03-10"
    assert compile("{{ n" + " + 1" * 1500 + " }}").render({"n": 1}) == "1501"
    choices = "{% set t = logical_date %}" + "{% set t = t.add(days=1) if t.day < 20 else t %}" * 40
    assert compile(choices + "{{ t | ds }}").render(at=AT) == "2024-03-20"


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        ("trigger", "2024-03-10T05:00:00+00:00"),
        ("@daily", "2024-03-11T04:00:00+00:00"),
        ("0 0 1 JAN,APR MON", "2024-04-01T04:00:00+00:00"),
        ("1d", "2024-03-11T05:00:00+00:00"),
        ("1 h 30 m", "2024-03-10T06:30:00+00:00"),
        ("1y", "2025-03-10T05:00:00+00:00"),
        (timedelta(minutes=5), "2024-03-10T05:05:00+00:00"),
    ],
)
def test_the_timetables(compile, interval, expected):
    assert compile("{{ run_id }}", tz="America/New_York", interval=interval).render(at=AT) == f"scheduled__{expected}"


def test_a_bad_interval_is_refused_even_if_unused():
    with pytest.raises(stampmill.UsageError, match="write trigger, a cron expression"):
        stampmill.compile("{{ ds }}", interval="daily")
    with pytest.raises(stampmill.UsageError, match="is for the dialect airflow, not loader"):
        stampmill.compile("@{a}@", "loader", interval="1d")
    with pytest.raises(stampmill.TemplateError, match="trigger, a run has no next_ds"):
        stampmill.compile("{{ next_ds }}", interval="trigger")


def test_each_record_may_have_its_own_dag_zone(compile):
    template = compile("{{ data_interval_end | ts_nodash }} {{ dag.timezone.name }}", interval="@daily", escape="none")
    texts = template.expand({"zone": ["Asia/Tokyo", "UTC"]}, AT, tz_column="zone").to_pylist()
    assert texts == ["20240310T150000 Asia/Tokyo", "20240311T000000 UTC"]


def test_variables_keep_their_types_and_the_whole_name_wins(compile):
    given = {"x": "short", "params.x": "whole", "dag_id": "d", "tables": ["a", {"n": 2}], "nothing": None}
    text = "{{ params.x }} {{ var.value.x }} {{ dag.dag_id }} {{ params.tables[1].n + 1 }} {{ params.nothing }}"
    assert compile(text, vars=given).render() == "whole short d 3 None"
    assert compile("{{ d.add(days=1) }} {{ t | ts_nodash }}", vars={"d": date(2024, 2, 28), "t": AT}).render() == (
        "2024-02-29 20240310T050000"
    )


def test_cells_keep_their_types_and_a_null_is_none_only_to_a_test(compile):
    records = pa.table({"t": [AT, None], "n": [2, None]})
    tested = compile("{{ t.add(days=n) | ds if t else 'never' }} {{ n or 0 }} {{ n is none }} {{ n != none }}")
    assert tested.expand(records).to_pylist() == ["2024-03-12 2 False True", "never 0 True False"]
    assert compile("{{ n + 1 }}").expand(records).to_pylist() == ["3", None]


def test_a_name_with_a_default_needs_no_column(compile):
    template = compile("{{ params.a }}{% if params.b is defined %}-{{ params.b }}{% endif %}")
    assert template.variables == ("a",)
    assert [template.render({"a": "x"}), template.render({"a": "x", "b": "y"})] == ["x", "x-y"]
    assert compile("{{ v }}", vars={"v": "d"}, per_record=["v"]).render({"v": "own"}) == "own"


def test_a_variable_that_airflow_overrules_is_pointed_out():
    with pytest.warns(UserWarning, match="the variable ds is not used"):
        assert stampmill.compile("{{ ds }}", vars={"ds": "x"}).render(at=AT) == "2024-03-10"


@pytest.mark.parametrize(
    "text",
    [
        "where a = '{{ a }}'",
        "where a = '{{ a | lower }}'",
        "{% if a %}where a = '{{ a }}'{% endif %}",
        'where a = {{ "\'" ~ a ~ "\'" }}',
        "where a = {{ \"'%s'\" % a }}",
        "where a = {% for x in a.split(',') %}'{{ x }}'{% endfor %}",
        "where a = '{{ [a] | join(',') }}'",
    ],
)
def test_the_guard_and_the_escapes_see_a_cell_wherever_it_stands(compile, text):
    record = {"a": "o'x"}
    with pytest.raises(stampmill.DataError):
        compile(text).render(record)
    assert compile(text, escape="sql").render(record) == "where a = 'o''x'"
    assert compile(text, trusted=["a"]).render(record) == "where a = 'o'x'"


def test_the_guard_sees_into_json_and_refuses_a_blank_variable(compile):
    with pytest.raises(stampmill.DataError):
        compile("/data/{{ var.json.a.b }}/x").render({"a": '{"b": ".."}'})
    with pytest.raises(stampmill.TemplateError, match="'db' is blank"):
        compile("/data/{{ params.db }}/{{ ds }}", vars={"db": ""}).render(at=AT)
    assert compile("/data{% if db %}/{{ db }}{% endif %}/x", vars={"db": ""}).render() == "/data/x"


@pytest.mark.parametrize(
    "text",
    [
        "{{ var.value.db_password }}",
        "{{ var.value.get('db_password').lower() }}",
        "{% set p = params['db_password'] %}\n{% set q = p ~ ds %}\n{{ q.lower() }}",
        "{% for p in [var.value.db_password] %}\n{{ p }}{% endfor %}",
        "{{ var.json.login.password }}",
        "{% set c = var.json.login %}\n{{ c['pass' ~ 'word'] }}",
    ],
)
def test_a_secret_is_expanded_but_not_explained(text):
    template = stampmill.compile(text, vars={"db_password": "hunter2", "login": '{"password": "hunter2"}'})
    assert "hunter2" in template.render(at=AT)
    assert "hunter2" not in template.explain(at=AT, ops=True) + str(template.check(at=[AT, AT]))


@pytest.mark.parametrize("text", ["{{ logical_date.in_tz(db_password) }}", "{{ dag_run.conf[db_password] }}"])
def test_an_error_quotes_no_secret(text):
    with pytest.raises(stampmill.Error) as caught:
        stampmill.compile(text, vars={"db_password": "hunter2"}).render(at=AT)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "rule", "fix"),
    [
        ("{{ execution_date | ds }}", "removed-name", "write logical_date"),
        ("{{ yesterday_ds_nodash }}", "removed-name", "write logical_date.subtract(days=1) | ds_nodash"),
        ("{{ logical_date.format('YYYY-mm-DD') }}", "minute-for-month", "write YYYY-MM-DD"),
        ("{{ logical_date.format('yyyy-MM-DD') }}", "literal-year", "write YYYY for the year"),
        ("{{ logical_date.strftime('%Y-%M-%d') }}", "minute-for-month", "write %Y-%m-%d"),
        ("{{ macros.ds_format(ds, '%Y-%m-%d', '%Y%M%d') }}", "minute-for-month", "write %Y%m%d"),
    ],
)
def test_check_speaks_the_templates_syntax(text, rule, fix):
    assert [(finding.rule, finding.mend) for finding in stampmill.compile(text).check()] == [(rule, fix)]


@pytest.mark.parametrize(
    "text",
    [
        "{{ macros.ds_add(ds, -7) }} {{ macros.ds_format(ds_nodash, '%Y%m%d', '%d/%m') }} {{ ts_nodash_with_tz }}",
        "{{ logical_date.in_tz(dag.timezone).subtract(months=1).end_of('week').format('YYYY') }} {{ prev_ds }}",
        "{{ data_interval_end }} {{ '%02d' % logical_date.day }} {{ ds.split('-') | join('/') }}",
    ],
)
@pytest.mark.parametrize("interval", ["@daily", "@quarterly", "*/5 9-17 * * 1-5", "0 0 1,L * 1", "1mo"])
def test_date_work_calls_no_python(text, interval):
    assert "call to Python" not in stampmill.compile(text, tz="Europe/Berlin", interval=interval).explain(at=AT)


def test_it_works_in_jobs_template_columns_pickles_and_data_frames(compile, engine):
    text = (
        "{{ region | upper }}/{{ macros.ds_add(next_ds, n) }}{% for i in range(n) %}/{{ var.json.n + i }}{% endfor %}"
    )
    template = pickle.loads(pickle.dumps(compile(text, interval="0 0 15W * *")))
    records, expected = pa.table({"region": ["east"], "n": [2], "t": [AT]}), ["EAST/2024-03-17/2/3"]
    assert template.expand(records, "t").to_pylist() == expected
    assert stampmill.Job({"path": template}).expand(records, "t")["path"].to_pylist() == expected
    with_text = records.append_column("text", pa.array([text]))
    assert (
        stampmill.expand_column(with_text, "text", at="t", interval="0 0 15W * *", engine=engine).to_pylist()
        == expected
    )
    assert pl.from_arrow(records).select(in_polars.expand(template, at="t")).to_series().to_list() == expected
    assert in_pandas.expand(template, pd.DataFrame(records.to_pydict()), at="t").tolist() == expected
    with duckdb.connect() as connection:
        in_duckdb.register(connection, "path", template)
        assert connection.sql("select path(t, region, n) from records").fetchall() == [tuple(expected)]


def test_jinja_is_imported_only_for_this_dialect():
    program = "import stampmill, sys; stampmill.compile('{a}'); print('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize(
    ("text", "expected", "bad"),
    [
        ("where c in ('{{ x.split(',') | join(\"', '\") }}')", "where c in ('a', 'b')", "a,b') or ('1"),
        ("select {{ x.split(',') | join(', ') }} from t", "select a, b from t", "a,b from u"),
    ],
)
def test_the_guard_checks_the_parts_of_a_join_and_not_its_separator(compile, text, expected, bad):
    template = compile(text, "airflow")
    assert template.render({"x": "a,b"}) == expected
    with pytest.raises(stampmill.DataError):
        template.render({"x": bad})
