"""The dialect works with each feature that the others work with."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import stampmill
from command_line import command, expand, in_a_scratch_folder
from stampmill import integrations
from stampmill.compiler.segments import DateSegment, TextSegment, VariableSegment, split
from stampmill.runtime.options import Options

__all__ = ["command", "expand", "in_a_scratch_folder"]

NEW_YORK = "America/New_York"
TIME = datetime(2024, 3, 5, 12, 8, 9, tzinfo=UTC)
RECORD = {"name": "ab", "n": 42, "ts": TIME, "minus": -5, "dash": "a-"}


def test_names_and_the_time_are_known_without_records():
    template = stampmill.compile("/{db}/{region.upper() or 'x'}/{a + b:d}/{ts:%F}/{region}", vars={"db": "ods"})
    assert (template.variables, template.uses_time) == (("region", "a", "b", "ts"), False)
    assert template.columns == stampmill.ColumnUse(template.variables, (), ("db",), False, True)
    assert stampmill.compile("{at - timedelta(a + b):%F}").uses_time
    assert stampmill.compile("{(at if a else b):%F}", "python").uses_time


def test_segments():
    segments = split(Options().parse("/{region}/{at - timedelta(back):%Y}").tree)
    assert list(map(type, segments)) == [TextSegment, VariableSegment, TextSegment, DateSegment]


@pytest.mark.parametrize(
    "template", ["/{region.lower()}/{at:%G-W%V}/{id:09d}", "{at + relativedelta(months=-1, day=1)} {id * 1.5:,.2f}"]
)
def test_usual_work_takes_no_call_to_python(template):
    assert "Slower steps" not in stampmill.compile(template).explain()


@pytest.mark.parametrize(
    ("template", "escape", "expected"),
    [
        ("rm -r /data/{at:%F}/{n:05d}/{ts:%H}", "guard", "rm -r /data/2024-03-05/00042/12"),
        (
            "select '{ts}', '{at:%c}', {minus}",
            "guard",
            "select '2024-03-05 12:08:09+00:00', 'Tue Mar  5 12:08:09 2024', -5",
        ),
        ("started at {at}", "guard", "started at 2024-03-05 12:08:09+00:00"),
        ("{name:<4} | {name:>4} | {name:<3}, n={n:>4}", "guard", "ab   |   ab | ab , n=  42"),
        (
            "ls /data/{at:%e} {at} {ts} {n:>3}",
            "shell",
            "ls /data/' 5' '2024-03-05 12:08:09+00:00' '2024-03-05 12:08:09+00:00' ' 42'",
        ),
        ("/t/ts={ts}/{name:>3}", "path", "/t/ts=2024-03-05 12%3A08%3A09+00%3A00/ ab"),
        ("""select '{name.replace("a", "'")}'""", "sql", "select '''b'"),
        ("""select '{name + "'" if n else ts}'""", "none", "select 'ab''"),
    ],
)
def test_what_the_guard_lets_through(compile, template, escape, expected):
    assert compile(template, "python", escape=escape).render(RECORD, TIME) == expected


@pytest.mark.parametrize(
    "template",
    [
        *(f"rm -r /data/{{{value}}}" for value in ("at:%e", "at:%c", "at", "ts", "ts:%e", "n:>4", "n: d", "name:>4")),
        "rm -r {name:<4}/x",
        "ls x{name:>4}",
        "touch {ts}",
        "select 1-{minus}",
        "select 1-{minus / 2:.1f}",
        "select 1-{at:%z}",
        "select 1-{ts:%z}",
        "select {dash}{at:%z}",
        "/data/{name.replace('ab', '..')}/x",
        "/data/{name[5:]}/x",
        "/data/{name.strip('ab') if n else 'x'}/x",
    ],
)
def test_what_the_guard_refuses(compile, template):
    with pytest.raises(stampmill.DataError, match="could change the"):
        compile(template, "python", NEW_YORK).render(RECORD, TIME)


def test_trusted_columns_of_any_type(compile):
    template = compile("rm {name.replace('a', ' *')} 1-{minus} /{ts}", trusted=["name", "minus", "ts"])
    assert template.render(RECORD) == "rm  *b 1--5 /2024-03-05 12:08:09+00:00"


@pytest.mark.parametrize("per_record", [(), ["db"]])
def test_a_blank_variable_may_not_empty_a_segment(compile, per_record):
    def text_of(template):
        return compile(template, vars={"db": ""}, per_record=per_record).render(at=TIME)

    with pytest.raises(stampmill.TemplateError, match="'db' is blank"):
        text_of("/data/{db}/{at:%F}")
    assert text_of("/data/{db or 'all'}/{at:%Y}{db}") == "/data/all/2024"


@pytest.mark.parametrize(
    "template",
    [
        "{password:d}",
        "{password + n}",
        "{int(password.strip()) if n else 0}",
        "{at.strftime(password)}",
        "password={word:d}",
        "{token:d}",
    ],
)
def test_no_error_quotes_a_secret(compile, template):
    with pytest.raises(stampmill.Error) as caught:
        compile(template, "python", vars={"password": "hunter2", "word": "hunter2"}).render(
            {"n": 1, "token": "hunter2"}, TIME
        )
    assert "hunter2" not in str(caught.value)


def test_reports_mask_a_secret_that_the_text_shows(compile):
    template = compile(
        "load --password {word.upper()} {token.lower()} {at:%Y-%M-%d}", vars={"word": "hunter2", "token": "hunter3"}
    )
    assert template.render(at=TIME) == "load --password HUNTER2 hunter3 2024-08-05"
    assert "hunter" not in f"{template.explain()}{template.check()}".lower()


def test_a_job_over_a_schedule(compile):
    job = stampmill.Job({"day": compile("{at - timedelta(1):%F %T%z}", tz=NEW_YORK), "part": compile("{n:02d}")})
    table = job.expand({"n": [7]}, stampmill.schedule("2024-03-11T02:30", "2024-03-13", every="1d", tz=NEW_YORK))
    assert table["day"].to_pylist() == ["2024-03-10 02:30:00-0500", "2024-03-11 02:30:00-0400"]
    assert table["part"].to_pylist() == ["07", "07"]


def test_a_template_column(engine):
    records = {"t": ["/a/{n:03d}", "/b/{n:03d}", "{n + n}/{at:%f}", None], "n": [1, 2, 3, 4]}
    texts = stampmill.expand_column(records, "t", at=TIME.replace(microsecond=7), engine=engine)
    assert texts.to_pylist() == ["/a/001", "/b/002", "6/000007", None]


def test_polars_duckdb_and_pandas(compile):
    template = compile("{region.lower()}/{at:%F/%H.%f}/{n % 16:03d}/{amount:.2f}/{due:%G-W%V}/{ok}/{x}", tz=NEW_YORK)
    cells = {"region": "EU", "n": 42, "amount": Decimal("1002.675"), "due": date(2024, 12, 30), "ok": True, "x": 7.5}
    records = pa.Table.from_pylist([{"ts": TIME.replace(microsecond=123), **cells}])
    expected = ["eu/2024-03-05/07.000123/010/1002.68/2025-W01/True/7.5"]
    assert pl.from_arrow(records).select(integrations.polars.expand(template, "ts"))["text"].to_list() == expected
    assert list(integrations.pandas.expand(template, records.to_pandas(), "ts")) == expected
    with duckdb.connect() as connection:
        integrations.duckdb.register(connection, "f", template)
        assert connection.from_arrow(records).select(f"f(ts, {', '.join(cells)})").fetchall() == [tuple(expected)]


def test_the_command_line_reads_csv_as_text_and_json_with_its_types(expand):
    template = "{a + a}/{a:03d}/{ok}/{x}"
    assert expand(template, content="a,ok,x\n7,true,1.50\n").lines == ["77/007/true/1.50"]
    assert expand(template, content='{"a": 7, "ok": true, "x": 1.50}\n', name="r.jsonl").lines == ["14/007/True/1.5"]
    mixed = '{"a": 7}\n{"a": null}\n{"a": "7"}\n{"a": 0.5}\n{"a": true}\n'
    assert expand("{a + a if a else 0}", content=mixed, name="r.jsonl").lines == ["14", "0", "77", "1.0", "2"]
    wide = f'{{"a": {2**64}}}\n{{"a": 1e2}}\n{{"a": null}}\n'
    assert expand("{a or 'none'}", content=wide, name="r.jsonl").lines == [str(2**64), "100.0", "none"]


@pytest.mark.parametrize("time", ["at", "ts", "at - timedelta(days=1)"])
@pytest.mark.parametrize(
    ("pattern", "fixed"),
    [
        ("%Y-%M-%d", "%Y-%m-%d"),
        ("%G-%m", "%Y-%m"),
        ("%Y-W%V", "%G-W%V"),
        ("%F %I:%M", "%F %H:%M"),
        ("%F %H:%m:%S.%f%z", "%F %H:%M:%S.%f%z"),
        ("%F %H:%M:%s", "%F %H:%M:%S"),
    ],
)
def test_check_gives_its_fix_in_strftime(time, pattern, fixed):
    assert [finding.mend for finding in stampmill.compile(f"{{{time}:{pattern}}}").check()] == [f"write {fixed}"]
    assert stampmill.compile(f"{{{time}:{fixed}}}").check() == []


def test_check_compares_runs_though_a_number_has_no_value():
    hourly = stampmill.schedule("2024-01-01", "2024-01-03", every="1h", tz="UTC")
    findings = stampmill.compile("/{id:05d}/{at - timedelta(back):%F}/{at:%M}").check(at=hourly)
    assert "collision" in [finding.rule for finding in findings]
