import subprocess
import sys

import pytest

import stampmill
from stampmill.compiler import dates
from stampmill.time.patterns import STRFTIME
from stampmill.time.zones import zone_named
from twins import from_tree


def placeholders(text):
    """`<yyyy>` is short for a Loader macro with that pattern."""
    return text.replace("<", '@{dateformat("').replace(">", '")}@')


def marked(findings):
    return [(finding.rule, finding.span.text) for finding in findings]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<YYYY-MM-dd>", [("week-year", "YYYY")]),
        ("<dd.MM.YY>", [("week-year", "YY")]),
        ("<YYYYDDD>", [("week-year", "YYYY")]),
        ("/y=<YYYY>/m=<MM>", [("week-year", "YYYY")]),
        ("<YYYY-ww> <YYYY-MM-dd>", [("week-year", "YYYY")]),
        ("<yyyy-ww>", [("year-with-week", "yyyy")]),
        ("/<yyyy>/week=<w>", [("year-with-week", "yyyy")]),
        ("<yyyy-ww> <yyyy-MM-dd>", [("year-with-week", "yyyy")]),
        ("<yyyyMMddhh>", [("twelve-hour", "hh")]),
        ("<KK:mm>", [("twelve-hour", "KK")]),
        ("<yyyy-MM-DD>", [("day-of-year", "DD")]),
        ("<DD/MM/yyyy>", [("day-of-year", "DD")]),
        ("<yyyy-mm-dd>", [("minute-for-month", "mm")]),
        ("<MM>/<yyyy-mm-dd>", [("minute-for-month", "mm")]),
        ("<yyyymm>_<MMM>", [("minute-for-month", "mm")]),
        ("<yyyy-MM-DDD>", [("day-of-year", "DDD")]),
        ("<yyyymm>", [("minute-for-month", "mm")]),
        ("/<yyyy>/<mm>/<dd>", [("minute-for-month", "mm")]),
        ("y='<yyyy>' and m='<mm>'", [("minute-for-month", "mm")]),
        ("<yyyy-mm-dd HH:mm>", [("minute-for-month", "mm")]),
        ("<yyyy-MM-dd> to <yyyy-mm-dd>", [("minute-for-month", "mm")]),
        ("<yyyy-MM-dd HH:MM>", [("month-for-minute", "MM")]),
        ("<yyyyMMddHHMMss>", [("month-for-minute", "MM")]),
        ("<yyyy>/<MM>/<dd>/<HH>/<MM>", [("month-for-minute", "MM")]),
        ("<yyyy-mm-dd HH:MM>", [("minute-for-month", "mm"), ("month-for-minute", "MM")]),
        ("<HH:mm:SS>", [("millisecond-for-second", "SS")]),
        (
            "<YYYY-mm-DD hh:MM:SS>",
            [
                *(("week-year", "YYYY"), ("minute-for-month", "mm"), ("day-of-year", "DD")),
                *(("twelve-hour", "hh"), ("month-for-minute", "MM"), ("millisecond-for-second", "SS")),
            ],
        ),
        ("/d/<yyyy-MM-dd HH:mm>", [("colon-in-path", ":")]),
        ("hdfs://nn:8020/d/<HH:mm>", [("colon-in-path", ":")]),
        ("load 'obs://b/@{r}@/<HH:mm>' now", [("colon-in-path", ":")]),
        ("@{root}@/<HH:mm>", [("colon-in-path", ":")]),
        ("/d/<yyyyMMddHHXXX>", [("colon-in-path", "XXX")]),
    ],
)
def test_mistakes(compile, text, expected):
    findings = compile(placeholders(text)).check()
    assert marked(findings) == expected
    assert all(finding.mend for finding in findings)


@pytest.mark.parametrize(
    "text",
    [
        *("<YYYY-ww>", "<YYYY-'W'ww-u>", "<ww/YYYY>", "<YYYY>/<ww>", "/<YYYY>/<ww>/<yyyy-MM-dd>", "<YYYY>"),
        *("<yyyy-MM-dd>/week=<ww>", "<yyyy-MM-W>", "<yyyy-MM-dd> <YYYY-ww>", "<ww>"),
        *("<hh:mm a>", "<hh:mm> <a>", "<a>/<KK>", "<yyyyDDD>", "<yyyy-D>", "<yyyy/MM/DDD>", "<yyyy-MM-dd D>"),
        *("<mm>", "<HH>", "<MM>", "<mm:ss>", "<yyyyMMddHHmmssSSS>", "<HH:mm:ss.SSS>", "<SSS>", "<yyyyMMdd>_<mm>"),
        *("<HH:mm MM/dd/yyyy>", "<HH:mm dd/MM/yyyy>", "<HH MM/dd>", "<EEE MMM dd HH:mm:ss z yyyy>"),
        *(
            "<mm> <HH> <dd> <MM> *",
            "hour=<HH> month=<MM>",
            "<yyyyMMddHH> m=<MM>",
            "<yyyy'mm'MM>",
            "<yyyy>/<MM>/<dd>/<HH>/<mm>",
        ),
        *("<dd/MM/yyyy HH:mm> - <dd/MM/yyyy HH:mm>", "<yyyy-MM-dd> <HH>:<mm>", "<HH:mm yyyy-MM-dd>"),
        *("hdfs://nn:8020/d/<yyyyMMdd>", "t > '<yyyy-MM-dd HH:mm:ss>'", "https://h/at/<HH:mm>", "<yyyy/MM/dd HH:mm>"),
        *("/opt/a:/opt/<yyyy>", "/in/<yyyyMMdd>:/mnt", "cp /a/<yyyy> at <HH:mm>", "/api?since=<HH:mm>"),
    ],
)
def test_sound_patterns_are_left_alone(compile, text):
    assert compile(placeholders(text.replace(" > ", " = "))).check() == []


def test_a_colon_between_placeholders_or_in_the_literal_path(compile):
    for text in ("/d/<HH>:<mm>", "/d/<HH>:00", "hdfs://nn:8020/a:b/<yyyy>"):
        assert [finding.rule for finding in compile(placeholders(text)).check()] == ["colon-in-path"]


def test_a_finding_shows_the_source_an_instant_and_the_fix(compile):
    [finding] = compile(placeholders("/d/@{region}@/<YYYY-MM-dd>")).check()
    assert str(finding).splitlines() == [
        "week-year: YYYY is the year of the week, which late in December is next year",
        "  at line 1, column 29",
        '    /d/@{region}@/@{dateformat("YYYY-MM-dd")}@',
        "                                ^^^^",
        "  2024-12-29T15:47:09.123Z gives /d/<region>/2025-12-29",
        "                    likely meant /d/<region>/2024-12-29",
        "  fix: write yyyy-MM-dd",
    ]


def test_the_example_is_the_first_run_that_goes_wrong(compile):
    runs = stampmill.schedule("2021-06-01", "2022-06-01", every="1d")
    [finding] = compile('@{dateformat("YYYYMMdd",-1,DAYS)}@').check(at=runs)
    assert finding.count == 6
    assert finding.examples[0] == "2021-12-27T00:00:00 gives 20221226"


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("cdm", "/d/${dateformat(YYYY-MM-dd, -1, MONTH)}"),
        ("dataarts", '#{DateUtil.format(DateUtil.addDays(Job.planTime,-1),"YYYY-MM-dd")}'),
        ("dataarts", '#{StringUtil.substring(Job.getYesterday("YYYYMMdd"), 0, 6)}'),
        ("oozie", "${coord:formatTime(coord:dateOffset(coord:nominalTime(), -1, 'DAY'), 'YYYY')}/${MONTH}"),
    ],
)
def test_other_dialects(compile, dialect, text):
    [finding] = compile(text, dialect).check()
    assert (finding.rule, finding.span.text, len(finding.examples)) == ("week-year", "YYYY", 2)


def test_a_colon_that_a_function_removes_is_no_fault(compile):
    assert compile("/d/${replaceAll(coord:nominalTime(), ':', '')}", "oozie").check() == []
    assert [each.rule for each in compile("/d/${coord:nominalTime()}", "oozie").check()] == ["colon-in-path"]


def test_named_constants_are_no_slip_of_the_shift_key(compile):
    assert compile("${YEAR}${MONTH}${DAY}${HOUR}/${MONTH}", "oozie").check() == []


def test_a_job_may_hand_on_a_time_in_pieces(compile):
    def rules(*patterns):
        job = stampmill.Job({pattern: compile(placeholders(f"<{pattern}>")) for pattern in patterns})
        return [(finding.rule, finding.name) for finding in job.check()]

    assert rules("yyyy", "MM", "dd", "HH", "mm") == rules("YYYY", "ww") == rules("hh", "a") == []
    assert rules("YYYY", "MM", "hh") == [("week-year", "YYYY"), ("twelve-hour", "hh")]


def test_very_many_mistakes_are_cut_short(compile):
    findings = compile(placeholders("<YYYY-MM> " * 2000)).check()
    assert len(findings) == 20
    assert "first 20 of a template's 2,000" in str(findings)


@pytest.mark.parametrize(
    ("pattern", "rule", "fixed"),
    [
        ("HH:mm:ss.SSSSSS", "millisecond-for-fraction", "HH:mm:ss.SSS"),
        ("HH:mm:ss,S", "millisecond-for-fraction", "HH:mm:ss,SSS"),
        ("dd-mmm-yy", "minute-for-month", "dd-MMM-yy"),
        ("%Y/%-m/%-d", "strftime-in-java", "yyyy/M/d"),
    ],
)
def test_fixes(compile, pattern, rule, fixed):
    finding = compile(placeholders(f"<{pattern}>")).check()[-1]
    assert (finding.rule, finding.mend) == (rule, f"write {fixed}")


def in_strftime(pattern, engine):
    return from_tree(dates.format(dates.at(), STRFTIME.parse(pattern)), engine, zone_named("America/New_York"))


@pytest.mark.parametrize(
    ("pattern", "spelling", "fixed"),
    [
        ("%Y-%M-%d", "%M", "%Y-%m-%d"),
        ("%F %H:%-m", "%-m", "%F %H:%-M"),
        ("%G-%m-%d", "%G", "%Y-%m-%d"),
        ("%G-%W", "%G", "%Y-%W"),
        ("%Y-W%V", "%Y", "%G-W%V"),
        ("%F_%I", "%I", "%F_%H"),
    ],
)
def test_a_fix_is_in_the_syntax_of_its_pattern(engine, pattern, spelling, fixed):
    [finding] = in_strftime(pattern, engine).check()
    assert (finding.message.split()[0], finding.mend, len(finding.examples)) == (spelling, f"write {fixed}", 2)
    assert in_strftime(fixed, engine).check() == []


def test_the_rules_on_runs_speak_that_syntax_too(engine):
    [finding] = in_strftime("%F/%H", engine).check(at=stampmill.schedule("2024-11-03", "2024-11-04", every="1h"))
    assert "add the offset (%z)" in finding.mend
    weekly = stampmill.schedule("2020-01-05", "2026-01-01", every="1w")
    assert in_strftime("%G-W%V", engine).check(at=weekly) == []


def test_pattern_mistakes_are_those_of_check_and_need_no_pyarrow():
    program = """
import sys
from stampmill.checks.rules import pattern_mistakes
from stampmill.compiler import build, dates
from stampmill.compiler.parsed import Parsed

def parsed(*parts):
    return Parsed(build.concat(parts), "loader", None)

def date(pattern, days=0):
    return dates.format(dates.step(dates.at(), build.const(days), "day"), build.const(pattern))

found = pattern_mistakes({
    "year": parsed(date("YYYY")),
    "month": parsed(date("MM")),
    "path": parsed("/", date("yyyy"), date("MMdd", -1), date("/HH:mm")),
    "login": parsed(date("'password=Hunter2 'yyyy-mm")),
})
print([(each.name, each.rule) for each in found], found[0].mend, "Hunter" in repr(found), "pyarrow" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    names = [("year", "week-year"), ("path", "mixed-date"), ("path", "colon-in-path"), ("login", "minute-for-month")]
    assert printed == f"{names} write yyyy False False\n"


@pytest.mark.parametrize(
    ("pattern", "fixes"),
    [("%H:%M:%s", ["write %H:%M:%S"]), ("%H%M%s", ["write %H%M%S"]), ("%H%M_%s", []), ("%Y-%M-%d", ["write %Y-%m-%d"])],
)
def test_a_fix_is_in_strftimes_syntax(compile, pattern, fixes):
    assert [finding.mend for finding in compile(f"{{at:{pattern}}}", tz="UTC").check()] == fixes
