import pickle
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

import stampmill
from stampmill.compiler import build, dates
from stampmill.time.patterns import JAVA, STRFTIME
from stampmill.time.patterns.strftime import DIRECTIVES, find_directives
from twins import from_tree


def strftime(pattern, engine):
    return from_tree(dates.format(dates.at(), STRFTIME.parse(pattern)), engine)


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("America/New_York"), timezone(-timedelta(minutes=44, seconds=30))])
def test_strftime_gives_what_python_gives(engine, zone):
    # Python has %:z only from 3.12, and takes the machine's zone for %s.
    pattern = " ".join(f"%{name}" for name in DIRECTIVES if name not in (":z", "s")) + " 100%%"
    new_years = [datetime(year, 1, 1, tzinfo=zone) for year in range(2000, 2029)]
    times = [day + timedelta(hours=23 * count, seconds=61 * count) for day in new_years for count in range(-8, 9)]
    times += [datetime(2024, month, 9, tzinfo=zone) for month in range(1, 13)]
    template = strftime(pattern, engine)
    assert [template.render(at=time) for time in times] == [time.strftime(pattern) for time in times]


@pytest.mark.parametrize(
    ("pattern", "at", "expected"),
    [
        ("%s %:z %Z", "1969-12-31T23:59:59.5Z", "-1 +00:00 UTC"),
        ("%s %:z %Z", "2024-03-05T07:08:09+05:30", "1709602689 +05:30 UTC+05:30"),
        ("%z %:z", "2024-03-05T07:08:09-00:00:30", "-000030 -00:00:30"),
        ("%Y %G %F %c", "0987-06-05", "0987 0987 0987-06-05 Tue Jun  5 00:00:00 0987"),
        ("%G-%V", "0001-01-01", "0001-01"),
        ("%G-%V", "9999-12-31", "9999-52"),
    ],
)
def test_strftime_where_machines_differ(engine, pattern, at, expected):
    assert strftime(pattern, engine).expand(at=[at]).to_pylist() == [expected]


@pytest.mark.parametrize("pattern", ["%z", "%Z", "%s"])
def test_a_naive_time_has_no_offset_or_epoch(engine, pattern):
    with pytest.raises(stampmill.DataError, match="no zone"):
        strftime(pattern, engine).expand(at=["2024-03-05"])


@pytest.mark.parametrize("pattern", ["%Q", "%Y%", "%-Y", "%f"])
def test_an_unknown_directive_is_refused(pattern):
    with pytest.raises(stampmill.TemplateError, match="not a supported strftime directive"):
        STRFTIME.parse(pattern)


def test_a_pattern_may_vary_by_row_and_go_to_a_worker(engine):
    template = from_tree(dates.format(dates.at(), build.column("p")), engine)
    for each in template, pickle.loads(pickle.dumps(template)):
        assert each.expand({"p": ["yyyy-MM-dd", "DDD"]}, at="2024-02-01").to_pylist() == ["2024-02-01", "032"]


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (JAVA, "G y yy yyyy YY M MM MMM MMMM d DDD EEE EEEE u w W F a H kk K hh m ss S SSS Z X XX XXX z"),
        (JAVA, "yyyy'T'HH 'o''clock' ''"),
        (STRFTIME, " ".join(f"%{name}" for name, field in DIRECTIVES.items() if not isinstance(field, str)) + "%%"),
    ],
)
def test_a_syntax_prints_what_it_parsed(syntax, text):
    assert syntax.spell(syntax.parse(text).items) == text


def test_one_syntax_prints_the_fields_of_another():
    assert STRFTIME.spell(JAVA.parse("EEE d MMMM yy'T'HH:mmXXX%").items) == "%a %-d %B %yT%H:%M%:z%%"
    assert STRFTIME.spell(JAVA.parse("ww").items) is JAVA.spell(STRFTIME.parse("%V").items) is None


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("loader", '@{dateformat("PATTERN")}@'),
        ("cdm", "${dateformat(PATTERN)}"),
        ("dataarts", '#{DateUtil.format(Job.planTime, "PATTERN")}'),
        ("dataarts", '#{DateUtil.parseDate("2024", "PATTERN")}'),
        ("oozie", '${coord:formatTime(coord:nominalTime(), "PATTERN")}'),
    ],
)
@pytest.mark.parametrize(
    ("pattern", "java"),
    [
        ("%Y-%m-%d", "yyyy-MM-dd"),
        ("%y", "yy"),
        ("%d %b %Y %I%p", "dd MMM yyyy hha"),
        ("%Y%m%dT%H%M%S.%f", "yyyyMMdd'T'HHmmss.SSS"),
        ("%F'T'%H", "yyyy-MM-dd'T'HH"),
        ("dt=%Y/%-m", "'dt'=yyyy/M"),
    ],
)
def test_strftime_is_refused_where_java_is_needed(compile, dialect, text, pattern, java):
    with pytest.raises(stampmill.TemplateError, match="strftime") as caught:
        compile(text.replace("PATTERN", pattern), dialect).render(at="2024-03-05T07:08Z")
    assert caught.value.hint == f"write {java}"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("%yyyy%MM%", "%2024%03%"), ("'%'d", "%5"), ("%d-M", "%5-3"), ("100%", "100%"), ("%y/%-d", "%2024/%-5")],
)
def test_any_other_pattern_with_a_percent_sign_keeps_javas_answer(compile, pattern, expected):
    assert compile(f'@{{dateformat("{pattern}")}}@').render(at="2024-03-05") == expected


@pytest.mark.parametrize(
    ("text", "found", "java"),
    [
        ("s3://b/dt=%Y-%m-%d/", "%Y-%m-%d", "yyyy-MM-dd"),
        ("/y=%Y/month=%m/day=%d/x", "%Y/month=%m/day=%d", "yyyy/'month'=MM/'day'=dd"),
        ("log_%Y%m%dT%H%M%SZ.gz", "%Y%m%dT%H%M%S", "yyyyMMdd'T'HHmmss"),
        ("a%2Fb/%d.%m.%y", "%d.%m.%y", "dd.MM.yy"),
        ("dt=%F", "%F", "yyyy-MM-dd"),
        ("%Y/all", "%Y", "yyyy"),
        ("/%G-W%V", "%G-W%V", None),
    ],
)
def test_directives_in_literal_text(text, found, java):
    run = find_directives(text)
    assert (text[run.start : run.end], JAVA.spell(run.items)) == (found, java)


@pytest.mark.parametrize(
    "text",
    [
        *("100%", "like '%a%'", "like '%Y%'", "like '%m%d%'", "like '%march%day'", "like '%Y'", "a%2Fb", "/%d0%b0"),
        *("/%F0%9F%98%80", "/%c3%a9%e4%b8%ad", "%HOME%/%TEMP%", "printf('%s=%d')", "id=%d", "50%Margin", "x %m"),
    ],
)
def test_other_percent_signs_are_no_directives(text):
    assert find_directives(text) is None
