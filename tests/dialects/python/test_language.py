"""The rules that real f-strings cannot check: our departures, the errors, and the limits."""

import pickle
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

import stampmill

NEW_YORK = "America/New_York"
AT = "2024-03-05T07:08:09.045-05:00"


@pytest.fixture
def text_of(compile):
    """Gives a template's text, which must be the same from variables, from one record and from columns."""

    def text_of(template, at=AT, tz=NEW_YORK, **values):
        compiled = pickle.loads(pickle.dumps(compile(template, "python", tz, escape="none")))
        text = compiled.render(values, at)
        assert compiled.expand([values] * 2, at).to_pylist() == [text] * 2
        if None not in values.values():
            assert compile(template, "python", tz, values, escape="none").render(at=at) == text
        return text

    return text_of


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{{"day": "{at:%F}"}} C:\\new', '{"day": "2024-03-05"} C:\\new'),
        ("""{a.replace("'", '"')} {'}' + ":"} {'''a'b'''} {a[0:1]:>2}""", "o\"k }: a'b  o"),
        ("{ a\n  .upper() }|{'é' + µ}|{'\\d'}", "O'K|é1|\\d"),
        ("{a != 'b'}|{µ:=3d}|{-9223372036854775808}", "True|  1|-9223372036854775808"),
        ("{int}{str(int(int))}", "077"),
    ],
)
def test_syntax(text_of, template, expected):
    assert text_of(template, **{"a": "o'k", "µ": "1", "int": "07"}) == expected


@pytest.mark.parametrize(
    ("template", "values", "expected"),
    [
        ("{id:05d}|{id}|{id + 1}|{id / 8}|{-id}|{id + id}", {"id": "042"}, "00042|042|43|5.25|-42|042042"),
        ("{x:.1f}|{x * 2.0}|{x > 0.5}|{x > '1'}", {"x": ".75"}, "0.8|1.5|True|False"),
        ("{qty or 1:03d}|{qty or 1}|{(qty or 5) + 1}", {"qty": "0"}, "001|0|6"),
        ("{qty or 1:03d}", {"qty": ""}, "001"),
        ("{a if a > 1 else b:02d}|{s[a]}|{at - timedelta(days=b):%d}", {"a": "1", "b": "3", "s": "xy"}, "03|y|02"),
        (
            "{day:%d/%m}|{day + timedelta(1)}|{day.replace('-', '')}",
            {"day": "2024-02-29"},
            "29/02|2024-03-01 00:00:00-05:00|20240229",
        ),
        ("{ts:%T.%f}", {"ts": "2024.03.05 12:08:09,123456789Z"}, "07:08:09.123456"),
        ("{a * b}|{a > b}", {"a": Decimal("1.10"), "b": "0.5"}, "0.550|True"),
    ],
)
def test_text_is_read_as_its_use_wants(text_of, template, values, expected):
    assert text_of(template, **values) == expected


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{x:d}", " 7"),
        ("{x * 2}", "1,5"),
        ("{x:f}", "nan"),
        ("{x:%Y}", "03/04/2024"),
        ("{x + x:d}", "1"),
        ("{x and x:d}", "1"),
        ("{x.strip():d}", "1"),
        ("{x + 1}", 2**63 - 1),
    ],
)
def test_what_cannot_be_read_fails(compile, template, value):
    with pytest.raises(stampmill.Error):
        compile(template, "python").render({"x": value})


def test_the_members_and_numbers_that_airflow_has_too(text_of):
    template = "{s.split('.')[-1]} {s.startswith('a')} {x // 2} {x % 2} {at - n * timedelta(days=2):%d}"
    assert text_of(template, s="a.b", x=-7.5, n="2") == "b True -4.0 0.5 01"


def test_typed_values(text_of):
    values = {"ok": True, "x": 7.0, "amount": Decimal("1002.675"), "wide": 2**64, "day": date(2024, 12, 30)}
    assert text_of("{ok} {x} {amount:.2f} {wide} {day} {day:%G %H}", **values) == (
        "True 7.0 1002.68 18446744073709551616 2024-12-30 2025 00"
    )


def test_unsigned_integers_add_and_do_not_join(compile):
    records = {"a": pa.array([1], pa.uint64())}
    assert compile("{a + a}/{a:03}", "python").expand(records).to_pylist() == ["2/001"]


def test_a_list_is_refused(compile):
    with pytest.raises(stampmill.DataError, match="a list cannot be written as a whole"):
        compile("{tags}").expand({"tags": [["a"]]})


def test_a_typed_default_stands_in_without_records(compile):
    template = compile("{n + n}", "python", vars={"n": 2}, per_record=["n"])
    assert (template.render(), template.render({"n": 3}), template.render({"n": "3"})) == ("4", "6", "33")


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{s or 'x'}/{n or 0:03d}/{s or n or 'y'}/{s or 0:02d}", "x/000/y/00"),
        ("{s is None} {not n} {'a' if s and n else 'b'} {(s and n) is None}", "True True b True"),
        ("{'open' if s is None else s.strftime('%F')}", "open"),
        *((used, None) for used in ("/{s}/", "{str(n)}", "{'a' if n > 1 else 'b'}", "{s.upper() or 'x'}")),
        *((used, None) for used in ("{(n + 1) is None}", "{at + timedelta(n):%Y}", "{s or None}", "{s == 1}")),
    ],
)
def test_only_a_truth_test_takes_a_null_cell_for_none(compile, template, expected):
    records = {"s": pa.nulls(1, pa.string()), "n": pa.nulls(1, pa.int64())}
    assert compile(template, "python").expand(records, AT).to_pylist() == [expected]


@pytest.mark.parametrize("template", ["{at + timedelta(None if n else at)}", "{(None if n else at - at) or None}"])
def test_a_choice_between_none_and_a_failure(compile, template):
    assert compile(template, "python").render({"n": 1}, AT) is None


def test_a_branch_that_is_not_taken_cannot_fail(compile):
    template = compile("{10 // n if n else 'none'}|{n.upper() if n > 5 else n}", "python")
    assert template.expand({"n": [0, 5]}).to_pylist() == ["none|0", "2|5"]
    with pytest.raises(stampmill.DataError, match=r"row 2.*text must stand here"):
        template.expand({"n": [0, 6]})


@pytest.mark.parametrize(
    ("at", "settings"),
    [
        (datetime(1969, 12, 31, 23, 59, 59, 123456, UTC), {}),
        ("1969-12-31T23:59:59.123456789Z", {}),
        (["1969-12-31T23:59:59.123456Z"], {}),
        (pa.array([-876_543_001], pa.timestamp("ns", "UTC")), {}),
        ([-876_544], {"at_unit": "us"}),
        (["-0.876544"], {"at_unit": "s"}),
        ([-0.876544], {"at_unit": "s"}),
        (["59.123456 31/12/1969 23:59"], {"at_format": "ss.SSSSSS dd/MM/yyyy HH:mm"}),
    ],
)
def test_microseconds_are_kept_from_every_kind_of_instant(compile, at, settings):
    template = compile("{at:%S.%f %s} {(at + timedelta(milliseconds=1)).microsecond}", tz="UTC")
    assert template.expand(at=at, **settings).to_pylist() == ["59.123456 -1 124456"]


def test_a_loop_of_render_keeps_microseconds(compile):
    template = compile("{at:%f}")
    assert [template.render(at=datetime(2024, 1, 1, 0, 0, 0, n)) for n in (1, 2, 3)] == ["000001", "000002", "000003"]


@pytest.mark.parametrize(
    ("template", "at", "expected"),
    [
        ("{at + timedelta(1):%H:%M %:z %Z %s}", "2024-03-09T02:30", "02:30 -05:00 EST 1710055800"),
        ("{at.replace(month=3, day=10, hour=2):%H:%M %:z %s}", "2024-11-03T06:30Z", "02:30 -04:00 1710052200"),
        ("{at:%Y|%F|%G|%c}", "0987-03-05T12:00", "0987|0987-03-05|0987|Mon Mar  5 12:00:00 0987"),
    ],
)
def test_directives_that_the_running_python_cannot_check(text_of, template, at, expected):
    assert text_of(template, at, x=1) == expected


def test_a_time_follows_the_rule_for_zones(compile, text_of):
    tokyo, naive = datetime(2024, 7, 1, 9, tzinfo=ZoneInfo("Asia/Tokyo")), datetime(2024, 3, 10, 2, 30)
    assert text_of("{a:%H %Z}|{b}", tz=None, a=tokyo, b=naive) == "09 JST|2024-03-10 02:30:00"
    assert text_of("{a:%H %Z}|{b}", a=tokyo, b=naive) == "20 EDT|2024-03-10 03:30:00-04:00"
    by_row = compile("{a:%H}/{b:%H}/{day}", vars={"a": tokyo}, tz=NEW_YORK)
    records = {"b": ["2024-07-01T00:00Z"], "day": [date(2024, 7, 1)], "zone": ["America/Lima"]}
    assert by_row.expand(records, tz_column="zone").to_pylist() == ["19/19/2024-07-01"]


@pytest.mark.parametrize("template", ["{at:%z}", "{at:%s}", "{at.timestamp()}", "{at.astimezone(timezone.utc):%H}"])
def test_a_naive_time_never_takes_the_machines_zone(compile, template):
    with pytest.raises(stampmill.Error, match="has no zone"):
        compile(template).render(at="2024-03-01")


@pytest.mark.parametrize(
    ("template", "underlined", "words"),
    [
        ("/a/{name", "{name", "never closed"),
        ("/a/name}", "}", "write it twice"),
        ("{}", "{}", "is empty"),
        ('{"a": 1}', '{"a": 1}', "looks like JSON"),
        ("{first name}", "first name", "Python identifier"),
        ("{a) + (b}", ")", "closes no bracket"),
        ("{a # b}", "a # b", "comment"),
        ("{s!r}", "!r", "conversion"),
        ("{s=}", "{s=}", "id={id}"),
        ("{s:>{n}}", "{", "cannot hold a placeholder"),
        ("é{'é' +\n n @ 2}", "n @ 2", "the operators are"),
        ("{[x for x in s]}", "[x for x in s]", "a comprehension"),
        ("{s.__class__}", "__class__", "not supported as a member"),
        ("{__import__('os')}", "__import__", "the supported ones are str"),
        ("{s.uper()}", "uper", "did you mean 'upper'"),
        ("{s.upper(1)}", "s.upper(1)", "takes 0 arguments, not 1"),
        ("{s.zfill(width=1)}", "s.zfill(width=1)", "no arguments by keyword"),
        ("{at - timedelta(1, days=1)}", "days", "given twice"),
        ("{at.date}", "date", "call it"),
        ("{at.yer}", "yer", "did you mean 'year'"),
        ("{timdelta(1)}", "timdelta", "did you mean 'timedelta'"),
        ("{datetime.now():%Y}", "datetime.now", "the name at"),
        ("{at - timedelta(day=1)}", "day", "did you mean 'days'"),
        ("{at - timedelta(months=1)}", "months", "relativedelta(months="),
        ("{at - timedelta(1, 2)}", "timedelta(1, 2)", "with a keyword"),
        ("{at - timedelta(0.5)}", "0.5", "an integer must stand here"),
        ("{at + 1}", "at + 1", "timedelta(days=1)"),
        ("{at.date() - timedelta(hours=1)}", "at.date() - timedelta(hours=1)", "no time of day"),
        ("{at.date().hour}", "hour", "a member of a date"),
        ("{at.date():%F%z}", "%z", "a date has no zone"),
        ("{at.replace(day=32)}", "at.replace(day=32)", "has no day 32"),
        ("{at.astimezone()}", "at.astimezone()", "needs a zone"),
        ("{at.astimezone(ZoneInfo('Europe/Berln'))}", "ZoneInfo('Europe/Berln')", "did you mean 'Europe/Berlin'"),
        ("{at.strftime(f)}", "at.strftime(f)", "the same in every row"),
        ("{at.isoformat(timespec='second')}", "at.isoformat(timespec='second')", "did you mean 'seconds'"),
        ("{at:%Y-%q}", "%q", "the directives are"),
        ("{at:YYYY-MM-DD}", "YYYY-MM-DD", "%Y-%m-%d"),
        ("{at:>30}", ">30", "strftime() first"),
        ("{'7':05}", "05", "0>5"),
        ("{n:n}", "n", "not supported"),
        ("{'abc'[::0]}", "'abc'[::0]", "step"),
        ("{at.floor}", "floor", "at.replace"),
        ("{hash(s) % 4}", "hash", "crc32"),
        ("{date.today()}", "date.today", "the name at"),
        ("{datetime.fromtimestamp(1)}", "datetime.fromtimestamp(1)", "ZoneInfo"),
        ("{sub('a', 'b', s)}", "sub", "re.sub"),
        ("{hashlib.md5('a')}", "hashlib.md5('a')", "encode"),
        ("{s == None}", "s == None", "is None"),
        ("{9223372036854775808}", "9223372036854775808", "64 bits"),
        ("{'\\ud800'}", "'\\ud800'", "Unicode"),
    ],
)
def test_an_error_underlines_its_cause_and_says_what_to_write(template, underlined, words):
    with pytest.raises(stampmill.TemplateError) as caught:
        stampmill.compile(template, "python")
    assert caught.value.span.text == underlined
    assert words in f"{caught.value.cause} {caught.value.hint}"


def test_a_misspelt_name_gets_the_nearest(compile):
    with pytest.raises(stampmill.TemplateError, match="did you mean 'region'"):
        compile("/{regoin.upper()}/").expand({"region": ["east"]})


def test_at_cannot_be_a_variable():
    with pytest.raises(stampmill.TemplateError, match="cannot be a variable"):
        stampmill.compile("{at:%F}", vars={"at": "2024-01-01"})


@pytest.mark.parametrize(
    "grown",
    [
        lambda n: "{" + "(" * n + "a" + ")" * n + "}",
        lambda n: "{a" + " + a" * n + "}",
        lambda n: "{a" + " or a" * (n - 1) + ":d}",
        lambda n: "{" + "-" * n + "a}",
        lambda n: "{" + "1 if a else " * n + "a}",
        lambda n: "{(at" + " + timedelta(a)" * (n - 2) + ").day}",
    ],
)
def test_nesting_works_up_to_the_limit(compile, grown):
    template = pickle.loads(pickle.dumps(compile(grown(64), "python")))
    assert template.render({"a": 1}, AT).isdigit()
    assert "means:" in template.explain()
    for size in 66, 5000:
        with pytest.raises(stampmill.LimitError, match="limit of 64"):
            compile(grown(size), "python")


def test_a_spec_has_a_greatest_width(compile):
    assert len(compile("{1:10000}", "python").render()) == 10_000
    with pytest.raises(stampmill.LimitError):
        compile("{a:10001}", "python")
