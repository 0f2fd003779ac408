import json
import pickle
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import stampmill
from stampmill.integrations import polars as in_polars
from twins import agreed

TEMPLATES = [
    ("python", "s3://lake/{region}/dt={at:%F}/hr={at:%H}/part-{id}.parquet"),
    ("python", "{at.year}/{region}/{at:%-m/%-d}/{id:06d}{at:%H%M%S}-{region}"),
    ("python", "{at - timedelta(days=1):%Y%j}"),
    ("python", "{at:%G-W%V}"),
    ("python", "{at:%G-W%V-%u %I%p}"),
    ("python", "{at:%Y-%U}"),
    ("python", "{at:%Y-%W-%a}"),
    ("python", "{at:%e %B %Y, %y}"),
    ("python", "{at:%FT%T.%f%z}"),
    ("python", "{at:%F %H %Z}"),
    ("python", "{region}-{at:%s}"),
    ("python", "{at.replace(day=1) - timedelta(days=1):%F}"),
    ("python", "{at:%F}_{at + timedelta(hours=7):%F}/{region}.{region.upper()}"),
    ("loader", '@{region}@/@{dateformat("yyyy-MM-dd HH",-1,DAYS)}@'),
    ("loader", '@{dateformat("YYYY-ww")}@'),
    ("cdm", "${dateformat(yyyyMMdd, -1, DAY)}"),
    ("cdm", "${dateformat(yyyy/MM, -1, MONTH)}"),
    ("cdm", "${timestamp()}"),
    ("dataarts", "#{DateUtil.format(DateUtil.addMonths(Job.planTime,-1),'yyyyMMddHH')}/${region}"),
    ("dolphinscheduler", "$[yyyyMMdd-1]/$[HH]/${region}"),
    ("dolphinscheduler", "${system.biz.date}"),
    ("oozie", "/${region}/${YEAR}${MONTH}${DAY}/${HOUR}"),
    ("airflow", "{{ macros.ds_add(ds, -7) }}/{{ params.region }}"),
    ("airflow", "{{ ds[:4] }}/{{ ds[5:7] }}/{{ ds[-2:] }}"),
    ("airflow", "{{ ds.replace('-', '/') }}"),
    ("airflow", "run__{{ ts }}"),
    ("airflow", "{{ data_interval_end | ds_nodash }}"),
]
NEAR_CHANGES = ["2018-11-03", "2018-02-16", "2024-03-09", "2024-11-02", "2020-12-29", "2024-02-28"]


@pytest.mark.parametrize("tz", ["UTC", "America/New_York", "America/Sao_Paulo"])
@pytest.mark.parametrize(("dialect", "text"), TEMPLATES)
def test_expanding_what_was_found_gives_the_text_again(dialect, text, tz):
    draw = random.Random(text)
    starts = [datetime.fromisoformat(day).replace(tzinfo=UTC) for day in NEAR_CHANGES]
    instants = [start + timedelta(days=draw.uniform(0, days)) for start in starts for days in (3, 3, 3, 3, 3, 3, 999)]
    records = {"region": [draw.choice(["east", "eu-west-1", "é_x"]) for _ in instants]}
    records["id"] = [str(draw.randrange(10**6)) for _ in instants]
    options = {"interval": "@daily"} if "interval" in text else {}
    tz = "UTC" if dialect == "oozie" else tz

    def work(engine):
        template = stampmill.compile(text, dialect, tz, engine=engine, **options)
        texts = template.expand(records, at=instants)
        found = template.match(texts)
        assert template.expand(found, at="at").to_pylist() == texts.to_pylist()
        assert found.column_names == ["at", *template.variables]
        assert all(found[name].to_pylist() == records[name] for name in template.variables)
        firsts = found["at"].to_pylist()
        assert all(first <= instant for first, instant in zip(firsts, instants, strict=True))
        earlier = template.expand(records, at=[first - timedelta(milliseconds=1) for first in firsts]).to_pylist()
        assert not any(map(str.__eq__, earlier, texts.to_pylist()))
        return firsts

    assert isinstance(agreed(work), list), agreed(work)


def test_a_text_that_does_not_match_gives_nulls(compile):
    template = compile("{r}/{at:%F/%H}", tz="America/New_York")
    others = [
        "e/2024-02-30/00",
        "e/2024-03-10/02",
        "../2024-03-01/00",
        "e/2024-03-01/00/",
        "",
        None,
    ]
    assert template.match(["e/2024-03-01/00", *others]).to_pylist() == [
        {"at": datetime(2024, 3, 1, 5, tzinfo=UTC), "r": "e"},
        *[{"at": None, "r": None}] * len(others),
    ]


def test_with_no_zone_a_time_is_naive_unless_the_text_has_an_offset(compile):
    assert compile("{at:%F}").match(["2024-03-01"])["at"].to_pylist() == [datetime(2024, 3, 1)]
    assert compile("{at:%F}").match(["1900-03-01"])["at"].to_pylist() == [datetime(1900, 3, 1)]
    found = compile("{at:%FT%H:%M%:z}").match(["2024-03-01T09:30+05:30"])
    assert found["at"].to_pylist() == [datetime(2024, 3, 1, 4, tzinfo=UTC)]


def test_two_readings_are_an_error_for_that_row(compile):
    template = pickle.loads(pickle.dumps(compile("{a}_{b}")))
    with pytest.raises(stampmill.DataError, match="two ways: a='x', b='y_z', or a='x_y', b='z'") as caught:
        template.match(["x_y", "x_y_z"])
    assert caught.value.row == 2
    assert template.match(["x_y", "x_y_z"], on_error="null").to_pydict() == {"a": ["x", None], "b": ["y", None]}
    assert compile("{a}_{b}/{a}").match(["x_y_z/x_y"]).to_pylist() == [{"a": "x_y", "b": "z"}]


def test_a_text_with_too_many_cuts_is_refused(compile):
    with pytest.raises(stampmill.LimitError, match="10,000 ways"):
        compile("{a}_{b}_{c}_{d}_{e}.csv").match(["_" * 200])


def test_a_variable_holds_a_slash_only_where_expand_would_pass_one(compile):
    found = compile("t/{a}/b={b}").match(["t/x/b=z", "t/x/y/b=z", "t/x/b=y/z"])
    assert found["a"].to_pylist() == ["x", "x/y", None]
    with pytest.raises(stampmill.DataError, match="two ways"):
        compile("t/{a}/{b}").match(["t/x/y/z"])


def test_a_tpt_script(compile):
    assert compile("A = 'p/' || @x || '.csv'", "tpt").match(["A = 'p/q.csv'"]).to_pylist() == [{"x": "q"}]


def test_the_escape_mode_path_is_undone(compile):
    assert compile("t/{a}/x", escape="path").match(["t/a%2Fb%253A/x"])["a"].to_pylist() == ["a/b%3A"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('@{dateformat("yyyyMd")}@', "run together"),
        ("{a}{b}", "nothing separates"),
        ("{a.upper()}/{at:%F}", "'a' appears only as the result"),
        ("{at:%y%m%d}", "century"),
        ("{at:%m-%d}", "no year"),
        ("{at:%Y-%d}", r"\(day\)"),
        ("{at:%F %I}", r"\(hour 1 12\)"),
        ("{at:%F}/{at.hour // 6}", "do not lead to the first instant"),
    ],
)
def test_a_template_that_cannot_be_read_back_is_refused(compile, text, reason):
    with pytest.raises(stampmill.TemplateError, match=reason):
        compile(text).match([])


@pytest.mark.parametrize("seed", range(12))
def test_the_engines_agree_on_damaged_texts(seed):
    draw = random.Random(seed)
    text = draw.choice(["{a}_{at:%Y-%-m-%e}{b}", "{at:%b%Y}{n:02d}/{a}.{b}", "{a}{at:%Y%m%d}_{a}"])
    records = {name: [draw.choice(["1", "x_1", "é", "a.b"]) for _ in range(300)] for name in "ab"} | {"n": [7] * 300}
    texts = stampmill.compile(text).expand(records, at=datetime(2024, 1, 9)).to_pylist()
    cuts = [draw.randrange(40) for _ in texts]
    texts = [
        each[:cut] + draw.choice(["", "1", "_", "é", " ", "/"]) + each[cut + 1 :]
        for each, cut in zip(texts, cuts, strict=True)
    ]
    rows = agreed(lambda engine: stampmill.compile(text, engine=engine).match(texts, on_error="null").to_pylist())
    assert 0 < sum(row["at"] is None for row in rows) < len(rows)


def test_in_polars(compile):
    frame = pl.LazyFrame({"path": ["e/2024-03-01", "other"]})
    found = frame.select(in_polars.match(compile("{r}/{at:%F}"), "path")).unnest("match").collect()
    assert found.rows() == [(datetime(2024, 3, 1), "e"), (None, None)]


def test_texts_must_be_texts(compile):
    with pytest.raises(stampmill.UsageError, match="must hold texts"):
        compile("{at:%Y}").match(pa.array([2024]))


@pytest.mark.parametrize("text", ["s3://lake/t/{r}/{at:%F}", "t/{r}/{at:%F}/", "/t/{r}/{at:%F}/a"])
@pytest.mark.parametrize("where", [("--listing", "-"), ("--root", "copy")])
def test_the_command_leaves_out_and_counts_other_paths(command, engine, text, where):
    paths = ["t/e/2024-03-01/a", "t/README"]
    for path in paths:
        Path("copy", path).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", path).touch()
    listing = "".join(f"2024-03-01 02:44:34        782 {path}\n" for path in paths).encode()
    outcome = command("match", text, *where, "--engine", engine, stdin=listing)
    assert list(map(json.loads, outcome.lines)) == [{"at": "2024-03-01T00:00:00", "r": "e", "text": paths[0]}]
    assert outcome.err == "left out 1 path that did not match, of 2\n"


@pytest.mark.parametrize("tz", [None, "America/New_York"])
@pytest.mark.parametrize("text", ["{r}/{ts:%F}", "{r}/{ts.year}/{ts:%m/%d %H}", "{ts - timedelta(days=1):%Y%j}/{r}"])
def test_a_date_may_come_from_a_column(compile, text, tz):
    template = compile(text, tz=tz)
    texts = template.expand({"r": ["e"], "ts": ["2024-03-11T00:20:00"]})
    found = template.match(texts)
    first = datetime(2024, 3, 11, 4, tzinfo=UTC) if tz else datetime(2024, 3, 11)
    assert found.to_pylist() == [{"ts": first, "r": "e"}]
    assert template.expand(found) == texts


@pytest.mark.parametrize("text", ["{a:%F}/{b:%F}", "{a:%F}/{at:%F}"])
def test_dates_from_two_sources_are_refused(compile, text):
    with pytest.raises(stampmill.TemplateError, match="cannot be read back"):
        compile(text).match([])


def test_the_command_leaves_out_what_missing_passes_over(command):
    names = ["a.csv", "_temporary/0/b.csv", "c.csv.tmp", ".keep"]
    listing = "".join(f"t/2024-03-01/{name}\n" for name in names).encode()
    for text, name in [("t/{at:%F}", "a.csv"), ("t/{at:%F}/{name}.tmp", "c.csv.tmp")]:
        outcome = command("match", text, "--listing", "-", stdin=listing)
        assert [json.loads(line)["text"] for line in outcome.lines] == [f"t/2024-03-01/{name}"]


@pytest.mark.parametrize("tz", ["America/New_York", "Asia/Tokyo"])
@pytest.mark.parametrize(
    "placeholder",
    [
        "{at - timedelta(days=1):%FT%H%M%z}",
        "{at + timedelta(hours=30):%FT%H%z}",
        "{at + relativedelta(years=-1):%FT%H%M%z}",
        "{(at - timedelta(days=1)).isoformat()}",
        "{at.replace(second=0):%FT%H%M%z}",
        "{at:%FT%H%M}_{at:%z}",
    ],
)
def test_a_step_is_undone_before_an_offset(compile, placeholder, tz):
    template = compile(f"lake/{placeholder}", dialect="python", tz=tz)
    starts = datetime(2025, 3, 7, tzinfo=UTC), datetime(2025, 10, 31, tzinfo=UTC)
    instants = [start + timedelta(hours=hours) for start in starts for hours in range(100)]
    texts = template.expand(at=instants).to_pylist()
    assert template.match(texts)["at"].to_pylist() == [instants[texts.index(text)] for text in texts]


@pytest.mark.parametrize("placeholder", ["{at.isoformat()}", "{at}", "{(at - timedelta(days=1)).isoformat()}"])
def test_an_offset_that_the_template_need_not_show_asks_for_a_zone(compile, placeholder):
    template = compile(f"t/{placeholder}", dialect="python")
    naive, zoned = template.render(at="2024-03-01T10:00"), template.render(at="2024-03-01T10:00Z")
    with pytest.raises(stampmill.DataError, match=r"(?s)the text has an offset.*give tz"):
        template.match([naive, zoned])
    assert template.match([naive, zoned], on_error="null")["at"].to_pylist() == [datetime(2024, 3, 1, 10), None]
    assert compile("t/{at:%F}", dialect="python").match([zoned])["at"].to_pylist() == [None]
