import pytest

import stampmill
from stampmill import limits

AT = "2021-11-08T00:15:07.045-06:00"  # a Monday, the day after Chicago's clocks went back


@pytest.fixture
def shown(compile):
    def shown(text, dialect="loader", at=AT, **settings):
        template = compile(text, dialect, tz="America/Chicago", **settings)
        assert template.expand(at=[at]).to_pylist() == [template.render(at=at)]
        return template.render(at=at)

    return shown


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("", ""),
        ("G y yy yyy yyyy yyyyyy Y YY", "AD 2021 21 2021 2021 002021 2021 21"),
        ("M MM MMM MMMM L LLL", "11 11 Nov November 11 Nov"),
        ("d dd ddd D DDDD F W w ww", "8 08 008 312 0312 2 2 46 46"),
        ("E EEE EEEE u uu", "Mon Mon Monday 1 01"),
        ("H HH k K h hh a m s ss", "0 00 24 0 12 12 AM 15 7 07"),
        ("S SS SSS SSSSS", "45 45 045 00045"),
        ("Z X XX XXX z", "-0600 -06 -0600 -06:00 CST"),
        ("'at' H 'o''clock' '' '''' y''y 月", "at 0 o'clock ' '' 2021'2021 月"),
    ],
)
def test_pattern_letters(shown, pattern, text):
    assert shown(f'@{{dateformat("{pattern}")}}@') == text


@pytest.mark.parametrize(
    ("day", "week"),
    [("2023-12-31", "2024-01"), ("2022-12-31", "2022-53"), ("2021-01-01", "2021-01"), ("9999-12-31", "10000-01")],
)
def test_weeks_start_on_sunday(shown, day, week):
    assert shown('@{dateformat("YYYY-ww")}@', at=day) == week


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ('@{dateformat("dd HH:mm",-1,DAYS)}@', "07 01:15"),
        ('@{ dateformat ( "HH:mm:ss.SSS" , +955 , MILLISECONDS ) } @!', "00:15:08.000!"),
        ('@{dateformat("}@,) dd",-16,MINUTES)}@', "}@,) 07"),
        ("@{timestamp()}@", "1636352107045"),
        ("a@b }@ {c} ${d} @{ e }@", "a@b }@ {c} ${d} 'x y'"),
    ],
)
def test_loader(shown, text, expanded):
    assert shown(text, vars={"e": "'x y'"}) == expanded


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${dateformat(dd HH:mm, -1, DAY)}", "07 00:15"),
        ("${dateformat( MMM d','yyyy ,-9,MONTH)}", "Feb 8,2021"),
        ("${timestamp(-7, SECOND)}", "1636352100045"),
        ("${timestamp(dateformat(yyyy-MM-dd, -1, DAY))}", "1636261200000"),
        ("${timestamp(dateformat(yyyyMM))}", "1635742800000"),
        ("${timestamp(dateformat(yyyyMMddHH, -24, HOUR))}", "1636268400000"),
        ("${timestamp(dateformat(yy-M-d))}", "1636351200000"),
        ("${timestamp(dateformat(HH:mm))}", "22500000"),
        ("{$gt: ${custom(host)}}", "{$gt: db1}"),
    ],
)
def test_cdm(shown, text, expanded):
    assert shown(text, "cdm", vars={"custom.host": "db1"}) == expanded


@pytest.mark.parametrize(
    ("dialect", "text", "words", "underlined"),
    [
        ("loader", '@{dateformat("yyyy-MM-ddTHH")}@', "'T' is not a letter", "T"),
        ("loader", '@{dateformat("yyyy \'x")}@', "never closed", "'x"),
        ("loader", '@{dateformat("XXXX")}@', "at most three", "XXXX"),
        ("loader", '@{dateformat("zzzz")}@', "use z", "zzzz"),
        ("loader", '@{dateformat("d",1,day)}@', "did you mean 'DAYS'", "day"),
        ("loader", '@{dateformat("d",1.5,DAYS)}@', "whole number", "1.5"),
        ("loader", '@{dateformat("d",' + "9" * 5000 + ",DAYS)}@", "longer than the years", "9" * 5000),
        ("loader", '@{dateFormat("d")}@', "did you mean 'dateformat'", "dateFormat"),
        ("loader", "@{dateformat(yyyy)}@", "in double quotes", "yyyy"),
        ("loader", "@{timestamp(1)}@", "no arguments", "1"),
        ("loader", "x @{a} @{b}@", "never closed", "@{a} @{b}@"),
        ("loader", "@{}@", "neither", "@{}@"),
        ("cdm", '${dateformat("yyyy")}', "Loader's habit", '"yyyy"'),
        ("cdm", "${dateformat(MMM d, yyyy)}", "needs single quotes", "MMM d, yyyy"),
        ("cdm", "${timestamp(1, DAYS)}", "did you mean 'DAY'", "DAYS"),
        ("cdm", "${timestamp(dateformat(YYYY-ww))}", "cannot be read back", "YYYY"),
        ("cdm", "${a", "never closed", "${a"),
        (None, "/x/${day}", "dialect must be named", "${"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_underline_the_fault(compile, dialect, text, words, underlined):
    with pytest.raises(stampmill.TemplateError, match=words) as caught:
        compile(text, dialect)
    assert caught.value.span.text == underlined


def test_an_error_as_users_read_it(engine, tmp_path):
    path = tmp_path / "query.sql"
    path.write_bytes('\ufeff-- 日报\r\nselect 年 from t_@{dateformat("yyyy",-1,DAY)}@\r\n'.encode())
    with pytest.raises(stampmill.TemplateError) as caught:
        stampmill.compile_file(path, engine=engine)
    assert str(caught.value).splitlines() == [
        "unknown unit 'DAY'",
        f"  at {path}, line 2, column 40",
        '    select 年 from t_@{dateformat("yyyy",-1,DAY)}@',
        " " * 44 + "^^^",
        "  hint: did you mean 'DAYS'? If not, the units are DAYS, HOURS, MINUTES, SECONDS, MILLISECONDS",
    ]


@pytest.mark.parametrize(
    "text",
    ["x" * (limits.SOURCE_BYTES + 1), '@{dateformat("' + "y" * 1_000_000 + '")}@', "@{a}@" * (limits.PIECES + 1)],
    ids=["size", "pattern", "pieces"],
)
def test_limits(text):
    with pytest.raises(stampmill.LimitError, match="limit"):
        stampmill.compile(text)


@pytest.mark.parametrize("unit", ["MONTHS", "YEARS", "month"])
def test_loader_points_to_cdm_for_months_and_years(compile, unit):
    with pytest.raises(stampmill.TemplateError, match="the dialect cdm") as raised:
        compile(f'@{{dateformat("yyyy",-1,{unit})}}@')
    assert "did you mean" not in str(raised.value)
