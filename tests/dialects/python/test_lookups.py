"""Lookups in dicts and lists, regexes and business days."""

import pickle
import random
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pytest

import stampmill
from twins import agreed

VARIABLES = {
    "regions": {"DE": "emea", "US": "amer"},
    "mixed": {"a": 1, "b": "x", "c": 2.5, "d": None, "e": date(2024, 3, 1), "f": Decimal("1.50"), "g": True},
    "tenants": {"acme": {"bucket": "b1", "since": date(2020, 1, 2), "zones": ["eu"]}, "zeta": {"bucket": "b2"}},
    "codes": {200: "ok", 404: "gone"},
    "vip": {"acme", "zeta"},
    "closed": ["2024-03-01", date(2024, 3, 4)],
}


def expanded(text, values, **variables):
    def work(engine):
        template = stampmill.compile(text, "python", vars=variables or VARIABLES, escape="none", engine=engine)
        return pickle.loads(pickle.dumps(template)).expand({"x": values}).to_pylist()

    return agreed(work)


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("{regions.get(x, x)}", ["DE", "JP", None], ["emea", "JP", None]),
        ("{regions.get(x) or 'other'}", ["US", "JP"], ["amer", "other"]),
        ("{mixed[x]}", list("abcdefg"), ["1", "x", "2.5", None, "2024-03-01", "1.50", "True"]),
        ("{tenants[x].bucket}", ["zeta", "acme"], ["b2", "b1"]),
        ("{tenants[x].get('since', date(2000, 1, 1)):%Y}", ["zeta", "acme"], ["2000", "2020"]),
        ("{'eu' in tenants[x].get('zones', [])}", ["zeta", "acme"], ["False", "True"]),
        ("{tenants['acme'][x]}", ["bucket"], ["b1"]),
        ("{codes.get(x, '-')}", ["404", "0200", "7"], ["gone", "ok", "-"]),
        ("{codes.get(x, '-')}", [404.0, 404.5], ["gone", "-"]),
        ("{x in vip}", ["acme", "other"], ["True", "False"]),
        ("{x in closed}", [date(2024, 3, day) for day in (1, 2, 4)], ["True", "False", "True"]),
        ("{ {'a': x, 'b': x + x}[x] }", ["a", "b"], ["a", "bb"]),
    ],
)
def test_a_lookup(text, values, expected):
    assert expanded(text, values) == expected


@pytest.mark.parametrize(
    "text", ["{regions[x]}", "{regions[x] is None}", "{regions[x].upper()}", "{regions[x] or 'a'}"]
)
def test_a_key_that_is_absent_is_named(text):
    kind, message = expanded(text, ["DE", "JP"])
    assert kind is stampmill.DataError
    assert all(words in message for words in ("row 2", "there is no key 'JP'", ".get("))


def test_a_large_table_with_keys_of_every_length():
    keys = [f"{'k' * (number % 40)}{number}é" for number in range(100_000)]
    table = {key: f"v{number}" for number, key in enumerate(keys)}
    sought = [key[: -(number % 2) or None] for number, key in enumerate(random.Random(1).sample(keys, 2000))]
    assert expanded("{table.get(x, '-')}", sought, table=table) == [table.get(key, "-") for key in sought]


def test_a_blank_value_cannot_empty_a_segment(compile):
    with pytest.raises(stampmill.TemplateError, match=r"'regions\.JP' is blank"):
        compile("/d/{regions[x]}/p", vars={"regions": {"DE": "emea", "JP": ""}}).render({"x": "JP"})


def test_the_guard_checks_a_default_that_comes_from_the_record(compile):
    with pytest.raises(stampmill.DataError, match="has the segment"):
        compile("/d/{regions.get(x, x)}/p", vars=VARIABLES).render({"x": ".."})


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        (r"{re.sub(r'(?P<user>\w+)@(\w+)', r'\2\n\g<user>\g<0>', x)}", "é@b", "b\néé@b"),
        (r"{re.sub(r'\w+', '_', x)}", "नमस्ते", "_्_े"),
        (r"{re.sub(r'\b(.)\1?', '_', x)}", "नमस्ते", "_मस___"),
        (r"{re.sub('(?i)k', '_', x)}", "kK\u212a", "___"),
        (r"{re.sub('k', '_', x, flags=re.I)}", "kK\u212a", "___"),
        (r"{re.sub('a$', '_', x)}", "a\r\na\n", "a\r\n_\n"),
        (r"{re.match(r'(?P<major>\d+)(\.\d+)?', x).group('major')}", "12x", "12"),
        (r"{re.match(r'(\d+)(\.\d+)?', x).group(2) or 'none'}", "12x", "none"),
        (r"{'yes' if re.fullmatch('a|ab', x) else 'no'}", "ab", "yes"),
    ],
)
def test_a_regex_is_pythons(text, value, expected):
    assert expanded(text, [value, None]) == [expected, None]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{re.sub('(', '', x)}", "is wrong"),
        (r"{re.sub('a', r'\1', x)}", "replacement is wrong"),
        ("{re.sub(x, '', x)}", "same in every row"),
        ("{re.search('a', x).group(1)}", "no such group"),
        ("{re.search('b', x).group()}", "does not match"),
        ("{re.search('a', x)}", "as a whole"),
        ("{len(re.search('a', x))}", "not a match"),
        (r"{re.sub(r'(a|aa)+\1$', '', x)}", "takes longer"),
    ],
)
def test_a_regex_that_cannot_be_used_says_why(compile, text, words):
    with pytest.raises(stampmill.Error, match=words):
        compile(text).render({"x": "a" * 60 + "!"})


@pytest.mark.parametrize("seed", range(4))
def test_business_days_are_numpys(seed):
    generator, first = random.Random(seed), date(1969, 11, 1)
    days = [first + timedelta(count) for count in range(120)]
    holidays = generator.sample(days, seed * 25)
    counts = [generator.randint(-15, 15) * generator.randrange(2) for _ in days]
    expected = [
        str(np.busday_offset(day, count, "forward" if count < 0 else "backward", holidays=holidays))
        for day, count in zip(days, counts, strict=True)
    ]

    def work(engine):
        template = stampmill.compile("{business_day(day, n, holidays)}", vars={"holidays": holidays}, engine=engine)
        return template.expand({"day": days, "n": counts}).to_pylist()

    assert agreed(work) == expected


def test_holidays_may_be_written_out(compile):
    assert compile("{business_day(at, 1, [date(2024, 3, 4), '2024-03-05'])}").render(at="2024-03-01") == "2024-03-06"
    with pytest.raises(stampmill.TemplateError, match="is not a date"):
        compile("{business_day(at, 1, ['soon'])}")


def test_bool_is_a_values_truth(compile):
    assert compile("{bool(tags)} {bool(n)}").expand([{"tags": [], "n": 2}]).to_pylist() == ["False True"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("re.split('x', s)[0]", "re.sub("),
        ("divmod(n, 2)", "a // b"),
        ("s.decode()", "UTF-8"),
        ("math.sqrt(n)", "** 0.5"),
    ],
)
def test_what_is_refused_says_what_to_write(text, advice):
    with pytest.raises(stampmill.TemplateError) as caught:
        stampmill.compile(f"{{{text}}}")
    assert advice in caught.value.hint
