"""A small list of dicts, or dict of lists, takes a direct way too, which must give what the general way gives."""

import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from types import MappingProxyType
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
from dateutil import tz

import stampmill
from stampmill.runtime.template_runner import TemplateRunner
from twins import agreed, listed, outcome

WINTER, SUMMER = datetime(2024, 1, 31, 23, 30, 1, 2), datetime(2024, 7, 1)
ZONES = [None, UTC, timezone(timedelta(hours=2)), timezone(timedelta(seconds=61)), ZoneInfo("Europe/Paris"), tz.UTC]
TIMES = [[each.replace(tzinfo=zone) for each in (WINTER, SUMMER)] for zone in ZONES]
TIMES += [TIMES[1] + TIMES[4], ["2024-03-01T10:00Z", "2024-03-01 10:00"], [date(2024, 3, 1)], [None]]
VALUES = [
    ["a", "Zürich", "7", "x" * 40],
    ["a", "", "..", "\ud800"],
    [7, -1, 2**63 - 1],
    [7, 2**63],
    [2.5, 1.0, float("inf")],
    [2.5, float("nan")],
    [True, False],
    [1, 2.5, True],
    [Decimal("1.50")],
    [{"k": 1}, [2]],
    [None],
]


def batches(seed):
    """Few kinds of column come up again and again, so that a route which is kept meets other values."""
    generator = random.Random(seed)
    for _ in range(150):
        kinds = {"ts": generator.choice(TIMES), "x": generator.choice(VALUES), "unused": generator.choice(VALUES)}
        for _ in range(3):
            gap = [None] * (generator.random() < 0.3)
            rows = range(generator.randint(1, 3))
            columns = {name: [generator.choice(kind + gap) for _ in rows] for name, kind in kinds.items()}
            records = [{name: column[row] for name, column in columns.items()} for row in rows]
            yield columns
            yield records
            yield [{name: value for name, value in each.items() if value is not None} for each in records]
            yield [*records, MappingProxyType(dict(reversed(records[0].items())))]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("/{x}/{at:%F %T.%f}", {"tz": "Asia/Tokyo"}),
        ("{x or 'none'}/{at}", {}),
        ("{x + x} {ts}", {"escape": "none"}),
        ("{{ x | default('none') }} {{ x is none }} {{ ds }}", {}),
        ('@{x}@/@{dateformat("HH")}@', {}),
    ],
)
def test_one_template_follows_each_change_of_the_records(text, options):
    def work(engine):
        template = stampmill.compile(text, engine=engine, **options)
        return [outcome(lambda each=each: listed(template.expand(each, at="ts"))) for each in batches(text)]

    assert sum(isinstance(each, list) for each in agreed(work)) > 300


@pytest.mark.parametrize(
    "records",
    [
        [{"ts": TIMES[4][0], "x": "é", "n": 1, "more": [1]}, {"x": None, "ts": TIMES[4][1], "n": 2}],
        {"ts": TIMES[4], "x": ["é", None], "n": [1, 2], "more": [[1], {}]},
    ],
    ids=["dicts", "lists"],
)
def test_plain_values_skip_the_general_way(records):
    with mock.patch.object(TemplateRunner, "texts", side_effect=AssertionError):
        texts = stampmill.compile("{x or '-'}{n:02d}/{at:%F%z}", engine="native").expand(records, at="ts")
    assert listed(texts) == ["é01/2024-01-31+0100", "-02/2024-07-01+0200"]


@pytest.mark.parametrize("records", [[{"x": 1}, 5], {"x": [1], "y": [1, 2]}, {"x": [1], "y": 5}, [{1: "a"}], [{}], {}])
def test_records_of_a_wrong_form_are_refused_alike(records):
    error, _ = agreed(lambda engine: stampmill.compile("{x}", engine=engine).expand(records))
    assert issubclass(error, stampmill.Error)
