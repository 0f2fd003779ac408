import pytest


def rules(template):
    return [finding.rule for finding in template.check()]


def test_this_year_with_yesterdays_month(compile):
    [finding] = compile('/d/@{dateformat("yyyy")}@/@{dateformat("MM/dd",-1,DAYS)}@').check()
    assert finding.rule == "mixed-date"
    assert finding.examples[0].endswith("gives the date 2025-12, where 2024-12 is likely meant")


def test_this_month_with_yesterdays_day(compile):
    [finding] = compile("m=${dateformat(yyyyMM)}/day=${dateformat(dd, -1, DAY)}", "cdm").check()
    assert finding.examples[0].endswith("gives the date 2024-04-31, where 2024-03-31 is likely meant")


@pytest.mark.parametrize(
    "text",
    [
        "${dateformat(yyyy, -1, DAY)}/${dateformat(MM, -1, DAY)}/${dateformat(dd, -1, DAY)}",
        "${dateformat(yyyy, -1, YEAR)}/${dateformat(MM)}",
        "${dateformat(yyyy-MM, -1, MONTH)}-${dateformat(dd)}",
        "${dateformat(yyyy)}/${dateformat(yyyy-MM-dd, -1, DAY)}",
        "${dateformat(yyyyMMdd, -7, DAY)}_${dateformat(MMdd)}",
    ],
)
def test_dates_that_are_meant(compile, text):
    assert rules(compile(text, "cdm")) == []


def test_the_year_of_java_time(compile):
    assert [(f.rule, f.mend) for f in compile('@{dateformat("uuuu-MM-dd")}@').check()] == [
        ("weekday-for-year", "write yyyy-MM-dd")
    ]
    assert rules(compile('@{dateformat("YYYY-ww-u")}@')) == []


@pytest.mark.parametrize(
    ("dialect", "text"),
    [("loader", '/d/{dateformat("yyyy")}@'), ("cdm", '/d/@{dateformat("yyyy")}@'), ("loader", "@{a}@/${timestamp()}")],
)
def test_a_macro_that_stays_in_the_text(compile, dialect, text):
    assert rules(compile(text, dialect)) == ["unexpanded-macro"]
