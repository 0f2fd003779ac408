import calendar
import pickle
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from command_line import command
from stampmill import DataError, TemplateError, integrations
from twins import agreed

__all__ = ["command"]

NAME = "dolphinscheduler"
AT = "2024-03-05T07:08:09.045+08:00"


@pytest.fixture
def dolphin(compile):
    return lambda text, **options: compile(text, NAME, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${system.biz.date} ${system.biz.curdate} ${system.datetime}", "20240304 20240305 20240305070809"),
        ("${path} ${host_${env}} ${half}dd]", "/prod/20240304 db1 05"),
        ("$[${format}-${n}] $[HH-1${n}/24]", "2024/03/03 19"),
        (
            "$x ${1:-${env}} ${} !{env} $[] $[0] $[$i] ${x:-$[yy]} ${ ",
            "$x ${1:-${env}} ${} !{env} $[] $[0] $[$i] ${x:-24} ${ ",
        ),
        ("$[dd-$[d]]", "$[dd-5]"),
        ("$[y uu YYY Q QQ MMM MMMM E EEEE D DDD w W]", "2024 24 2024 1 01 Mar March Tue Tuesday 65 065 10 2"),
        ("$[h K k a ss.SSS S]", "7 7 7 AM 09.000 0"),
        ("$['' '''' 'o''clock' '#{[' 年]", "' ' o'clock #{[ 年"),
        ("$[MMdd+7*2] $[HHmm-15/24/60] $[HHmmss-30/24/60/60] $[HH-2*(3/24)]", "0319 0653 070809 07"),
        ("$[add_months(yyyyMM, 2*-3+1 )] $[add_months(MM,-7/2)] $[add_months(MM,1--1)]", "202307 12 05"),
        ("$[this_day(MMM d, yyyy)] $[last_day(dd HH)]", "Mar 5, 2024 04 07"),
        ("$[month_begin(MMdd,-1)] $[month_end(MMdd,1)] $[month_first_day(MMdd,1)]", "0229 0401 0401"),
        ("$[week_begin(dd,1)] $[week_end(dd,1)] $[week_first_day(dd,1)] $[week_last_day(dd)]", "05 11 11 10"),
        ("$[year_week(x)] $[year_week(-,3)] $[year_week(-,9)]", "202410 2024-09 2024-10"),
        ("$[timestamp(yyyyMMddHHmmss)] $[timestamp(month_begin(yyyyMMdd000000,0))]", "1709593689 1709222400"),
        ("$[timestamp(${system.biz.date}000000)] $['on '${system.biz.date} HH]", "1709481600 on 20240304 07"),
    ],
)
def test_texts(dolphin, text, expected):
    variables = {"path": "/${env}/$[yyyyMMdd-1]", "env": "prod", "host_prod": "db1", "half": "$[", "n": 2}
    template = dolphin(text, vars={**variables, "format": "yyyy/MM/dd"})
    assert template.render(at=AT) == pickle.loads(pickle.dumps(template)).render(at=AT) == expected
    assert "call" not in template.explain(AT)


@pytest.mark.parametrize(
    ("text", "at", "expected"),
    [
        ("$[MM-dd HH:mm-1] ${system.biz.date}", "2024-03-11T00:30-04:00", "03-09 23:30 20240310"),
        ("$[HH:mm+1/24] $[timestamp(yyyyMMddHHmmss)]", "2024-11-03T01:30-05:00", "01:30 1730611800"),
        (
            "$[week_last_day(MM-dd HH:mm)] $[add_months(MM-dd HH:mm,0)]",
            "2024-03-05T02:30-05:00",
            "03-10 03:30 03-05 02:30",
        ),
        ("$[week_begin(MM-dd HH:mm,6)]", "2024-03-05T02:30-05:00", "03-10 01:30"),
    ],
)
def test_clock_changes(dolphin, text, at, expected):
    assert dolphin(text, tz="America/New_York").render(at=at) == expected


@given(st.dates(date(1900, 1, 1), date(2200, 1, 1)), st.integers(-40, 40), st.integers(1, 7))
def test_functions_agree_with_pythons_calendar(day, n, first_weekday):
    year, month = divmod(day.year * 12 + day.month - 1 + n, 12)
    first = date(year, month + 1, 1)
    length = calendar.monthrange(first.year, first.month)[1]
    monday = day - timedelta(day.weekday())
    expected = {
        "add_months": first.replace(day=min(day.day, length)),
        "month_first_day": first,
        "month_last_day": first.replace(day=length),
        "month_begin": day.replace(day=1) + timedelta(n),
        "month_end": day.replace(day=calendar.monthrange(day.year, day.month)[1]) + timedelta(n),
        "week_begin": monday + timedelta(n),
        "week_end": monday + timedelta(6 + n),
        "week_first_day": monday + timedelta(7 * n),
        "week_last_day": monday + timedelta(6 + 7 * n),
    }
    week = next(
        row for row in calendar.Calendar(first_weekday - 1).monthdatescalendar(day.year, day.month) if day in row
    )
    number = (week[3].timetuple().tm_yday + 6) // 7
    text = " ".join(f"$[{name}(yyyy-MM-dd,${{n}})]" for name in expected) + " $[year_week(-,${w})]"
    values, at = {"n": n, "w": first_weekday}, datetime(day.year, day.month, day.day, 12)

    def work(engine):
        as_constants = stampmill.compile(text, NAME, "Europe/Berlin", values, engine=engine).render(at=at)
        return [as_constants, stampmill.compile(text, NAME, "Europe/Berlin", engine=engine).render(values, at)]

    assert agreed(work) == [" ".join([*map(str, expected.values()), f"{day.year}-{number:02}"])] * 2


@pytest.mark.parametrize(
    ("text", "words", "underlined"),
    [
        ("${HOME}", r"write \$HOME", "${HOME}"),
        ("${lnog}", "did you mean 'long'", "${lnog}"),
        ("${a}", "cycle: a -> b -> a", "${a}"),
        ("x ${day and ${long}", "never closed", "${day"),
        ("[] $[yyyy", "never closed", "$["),
        ("${x_${column}}", "cannot vary", "${x_${column}}"),
        ("$[yyyy${column}]", "only for a number", "yyyy${column}"),
        ("${long} ${bad}", "'T' is not supported", "T"),
        ("$[yyyyMMddhh24miss]", "Oracle's letters", "i"),
        ("$[%Y-%m-%d]", "write yyyy-MM-dd", "%Y-%m-%d"),
        ("$[HH z]", "has none", "z"),
        ("$[yyyyMMddd]", "at most 2 times", "ddd"),
        ("$[yyyy#]", "not supported", "#"),
        ("$['\\']", "backslash", "\\"),
        ("$[yyyy 'x]", "never closed", "'x"),
        ("$[yyyy-]", "no number after it", "-"),
        ("${long}$[dd-1.5]", "36/24", "."),
        ("$[dd-7 * 2]", "no spaces", " "),
        ("$[yyyy-MM-01 00:00]", "read as a step", " "),
        ("$[dd-1/0]", "division by zero", "1/0"),
        ("$[dd-1491309]", "32 bits", "1491309"),
        ("$[dd-1*(2]", "brackets do not match", "1*(2"),
        ("$[add_months(MM,--1)]", "two signs", "-"),
        ("$[add_months(MM,-1)-1]", "must be one call", "-1"),
        ("$[this_day(MM)-(1)]", "must be one call", "-(1)"),
        ("$[add_month(MM,-1)]", "did you mean 'add_months'", "add_month"),
        ("$[ add_months(MM,-1)]", "very start", "add_months"),
        ("$[week_end(dd)]", "takes 2 arguments", "week_end(dd)"),
        ("$[month_last_day(dd,1,2)]", "no comma in the pattern", "month_last_day(dd,1,2)"),
        ("$[timestamp(yyyyMMdd)]", "yyyyMMdd000000", "yyyyMMdd"),
        ("$[timestamp(year_week(x))]", "cannot hold year_week", "year_week"),
    ],
)
def test_errors_underline_the_fault(dolphin, text, words, underlined):
    with pytest.raises(TemplateError, match=words) as caught:
        dolphin(text, vars={"a": "${b}", "b": "${a}", "long": "1" * 20, "bad": "$[ddTHH]"}).render(at=AT)
    assert caught.value.span.text == underlined


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *(("$[dd-${n}]", cell) for cell in ("-1", "+1", "", "1/24", "1]", "٣", "1491309")),
        *(("$[add_months(MM,${n})]", cell) for cell in ("1+1", " 1", "2147483648")),
        ("$[add_months(MM,2*${n})]", "-1"),
        ("$[timestamp(yyyyMM31000000+${n})]", "30"),
        ("$[timestamp(yyyyMMddkk0000-${n}/24)]", "7"),
        ("$[timestamp(yyyyMMdHHmmss+${n}*10)]", "0"),
    ],
)
def test_a_row_that_fails(dolphin, text, cell):
    with pytest.raises(DataError) as caught:
        dolphin(text).expand({"n": ["1", cell]}, AT)
    assert caught.value.row == 2


def test_a_cell_is_text_and_a_null_is_null(dolphin):
    records = {"a": ["$[yyyy]${b}", "x"], "n": ["01", None]}
    assert dolphin("${a} $[dd-${n}]", escape="none").expand(records, AT).to_pylist() == ["$[yyyy]${b} 04", None]


def test_who_may_set_a_system_parameter(dolphin):
    text, given = "${system.biz.date} ${system.datetime}", {"system.biz.date": "1", "system.datetime": "2"}
    with pytest.warns(UserWarning, match="system.datetime is always the run's time"):
        template = dolphin(text, vars=given)
    assert template.render(at=AT) == "1 20240305070809"
    assert [finding.rule for finding in template.check()] == ["unused-name"]
    with pytest.raises(TemplateError, match="per_record"):
        dolphin(text).render({"system.biz.date": "1"}, AT)
    assert dolphin(text, per_record=["system.biz.date"]).render({"system.biz.date": "1"}, AT) == "1 20240305070809"


def test_per_record_falls_back_on_the_value(dolphin):
    template = dolphin("/${dt}", vars={"dt": "$[MMdd-1]"}, per_record=["dt"])
    assert (template.render(at=AT), template.render({"dt": "x"}, AT)) == ("/0304", "/x")


def test_the_guard_and_the_escape_modes(dolphin):
    with pytest.raises(DataError):
        dolphin("/data/${a}/$[yyyy]").render({"a": ".."}, AT)
    assert dolphin("/data/${a}/$[yyyy]", trusted=["a"]).render({"a": "x/y"}, AT) == "/data/x/y/2024"
    assert dolphin("x = '${v}'", vars={"v": "${a}"}, escape="sql").render({"a": "it's"}) == "x = 'it''s'"
    with pytest.raises(stampmill.Error, match="'db'") as caught:
        dolphin("/data/${db}/$[yyyy]", vars={"db": ""}).render(at=AT)
    assert caught.value.span.text == "${db}"


@pytest.mark.parametrize(
    "text", ["${password}", "${copy}", "$[dd'${password}'-01]", "$[${password}]", "${x${password}}"]
)
@pytest.mark.parametrize("secret", ["hush7", "$[hush7()]", "$['hush7'yyyy-01]"])
def test_no_report_quotes_a_secret(dolphin, text, secret):
    try:
        template = dolphin(text, vars={"password": secret, "copy": "${password}"})
        report = f"{template.explain(AT, ops=False)} {template.check()}"
    except TemplateError as error:
        report = str(error)
    assert "hush" not in report


def test_explain(dolphin):
    report = dolphin("${dt}/$[HH-${n}/24]/${a}", vars={"dt": "$[yyyyMMdd-1]", "n": 2}).explain(AT, ops=False)
    assert "means: exactly 24 hours before the run's time" in report
    assert "$[HH-${n}/24]  (line 1, column 7)\n    means: 2 hours before the run's time" in report
    assert re.findall("gives: (.*)", report) == ["20240304", "05", "(depends on 'a')"]


def documented_surprises():
    page = (Path(__file__).parents[2] / "docs/dialects/dolphinscheduler.md").read_text()
    rows = re.findall(r"^\| `(.+?)` \| `(.+?)` \| .+ \| `([a-z-]+)` \| `(.+?)` \|$", page, re.MULTILINE)
    assert len(rows) == 10
    return rows


@pytest.mark.parametrize(("text", "result", "rule", "fix"), documented_surprises())
def test_each_surprise_is_kept_and_reported(dolphin, command, text, result, rule, fix):
    [finding] = dolphin(text).check()
    assert finding.rule == rule
    assert fix.replace("10", "...") in finding.mend
    done = command("render", "-d", NAME, text, "--at", AT)
    assert (done.out, done.err.count(f"warning: {rule}")) == (f"{result}\n", 1)


@pytest.mark.parametrize(
    ("text", "rule", "fix"),
    [
        ("$[yyyy-1]", "step-in-days", "add_months(yyyy,-12)"),
        ("$[yyyy-MM-15]", "text-as-step", "$[yyyy-MM]-15"),
        ("$[yyyyMMddHH-1+1/24]", "step-as-text", "$[yyyyMMddHH-23/24]"),
        ("$[yyyyMMdd-(1)]", "step-as-text", "$[yyyyMMdd-1]"),
        ("$[yyyyMMdd+-1]", "step-as-text", "$[yyyyMMdd-1]"),
        ("$[add_months(yyyyMMdd-1,-1)]", "step-as-text", "remove it"),
        ("$[last_day(yyyyMMdd,-1)]", "step-as-text", "remove it"),
        ("$[add_months(MM,12/-2*3)]", "leading-sign", "12/(-2)*3"),
        ("'$[*]'", "no-date-field", "concat"),
        ("'$[days]'", "no-date-field", "concat"),
        ("$[HH:mm:SS]", "millisecond-for-second", "HH:mm:ss"),
        ("$[YYYYMMdd]", "week-year", "yyyyMMdd"),
    ],
)
def test_more_findings(dolphin, text, rule, fix):
    [finding] = dolphin(text).check()
    assert (finding.rule, fix in finding.mend) == (rule, True), finding


@pytest.mark.parametrize(
    "text",
    [
        "$[yyyy-1]/$[MM-1]/$[dd-1]",
        "$[yyyy-MM-dd-30] $[yyyy-MM-dd 00:00:00-1] $[uuuuMM-1/24] $[0]",
        "$[add_months(yyyy-MM-01,-12*2)] $[add_months(yyyy-12-31,(-12)+1)]",
    ],
)
def test_sound_templates_have_no_finding(dolphin, text):
    assert dolphin(text).check() == []


def test_check_follows_the_runs(dolphin):
    runs = stampmill.schedule("2024-03-01", "2024-04-01", every="1d")
    findings = dolphin("/$[yyyyMMdd-1]", tz="America/New_York").check(at=runs)
    assert [finding.rule for finding in findings] == ["collision", "skipped-date"]
    assert dolphin("/$[last_day(yyyyMMdd)]/$[month_first_day(yyyyMMdd)]", tz="America/New_York").check(at=runs) == []


@pytest.mark.parametrize(("dialect", "text"), [(NAME, "${a}/$[yyyyMMdd-1]"), ("dataarts", "${a}/${yyyymmdd}")])
def test_jobs_template_columns_and_integrations(compile, engine, dialect, text):
    template, expected = compile(text, dialect, "UTC"), ["x/20240229", "y/20240301"]
    times = [datetime(2024, 3, day, tzinfo=UTC) for day in (1, 2)]
    records = {"a": ["x", "y"], "t": times, "own": [text, text]}
    assert stampmill.Job({"p": template}).expand(records, "t")["p"].to_pylist() == expected
    assert stampmill.expand_column(records, "own", dialect, "t", engine=engine).to_pylist() == expected
    assert pl.DataFrame(records).select(integrations.polars.expand(template, "t"))["text"].to_list() == expected
    assert list(integrations.pandas.expand(template, pd.DataFrame(records), "t")) == expected
    with duckdb.connect() as connection:
        integrations.duckdb.register(connection, "f", template)
        assert connection.execute("select f(timestamptz '2024-03-01 00:00:00Z', 'x')").fetchall() == [(expected[0],)]


@pytest.mark.parametrize(
    "assignment",
    [
        "day=1",
        "  export day=$(date)",
        "cd /x && day=1",
        "if a; then day=1; fi",
        "declare -r day=1",
        "export a=$1 day=2",
        "day=1 a=2",
        "day+=1",
        "let day=1",
        "if day=$(date); then",
        "case $1 in a) day=1;; esac",
        "for day in a b; do",
        "for ((day=0; day<3; day++)); do",
        "ls | while IFS=, read -r first day; do",
        "# it's here\nday=1",
    ],
)
def test_a_name_that_the_script_assigns_stays_unless_it_has_a_value(dolphin, assignment):
    text = assignment + '\necho "${day}" /d/${day}/x'
    assert dolphin(text).render() == dolphin(text).render({"other": "x"}) == text
    assert (
        dolphin(text).render({"day": "7"}) == dolphin(text, vars={"day": "7"}).render() == text.replace("${day}", "7")
    )


@pytest.mark.parametrize(
    "text",
    [
        "day=${day}",
        "day=${day} a=1",
        "partition (day=1) ${day}",
        "where\n day='${day}'",
        "where day=1 or ${day}",
        "# day=1\n${day}",
        'hive -e "\nday=1" ${day}',
    ],
)
def test_what_only_resembles_an_assignment_excuses_no_name(dolphin, text):
    with pytest.raises(TemplateError, match="'day' is not defined"):
        dolphin(text).render()


@pytest.mark.parametrize("key", ["key", '"a b"', "?(@.id)"])
def test_a_json_path_gets_its_hint(dolphin, key):
    with pytest.raises(TemplateError, match="for a JSON path"):
        dolphin(f"get_json_object(a, '$[{key}]')")
