"""A nested field gives the same text from every form of records."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill
from command_line import command
from stampmill.arrow_compat import JSON
from twins import agreed, outcome, with_and_without_kernels

__all__ = ["command"]
EVENTS = [
    {
        "user": {"id": 7, "tenant": "acme", "year": 1999, "geo": {"city": "Köln", "lat": 50.5}, "plan": "pro"},
        "tags": ["red", 'b"g', "new"],
        "items": [{"sku": "a1", "qty": 2}, {"sku": "b2", "qty": 5}],
        "meta": {"ts": "2024-03-01T23:30:00Z", "zone": "Asia/Tokyo"},
        "n": 1,
    },
    {
        "user": {"id": 8, "tenant": "zeta", "year": 2001, "geo": None},
        "tags": ["old"],
        "items": [{"sku": "c3", "qty": 1}],
        "meta": {"ts": "2024-03-02T03:30:00Z", "zone": "America/New_York"},
        "n": 0,
    },
    {"user": None, "tags": None, "items": None, "meta": {"ts": "2024-03-03T00:00:00Z", "zone": "UTC"}, "n": 0},
]
TABLE = pa.Table.from_pylist(EVENTS)


def as_json(name):
    return pa.array([None if each[name] is None else json.dumps(each[name], indent=1) for each in EVENTS], JSON)


FORMS = {
    "dicts": lambda: EVENTS,
    "an iterator": lambda: iter(EVENTS),
    "lists": lambda: {name: [each[name] for each in EVENTS] for name in EVENTS[0]},
    "arrow": lambda: TABLE,
    "a slice": lambda: pa.concat_tables([TABLE, TABLE]).combine_chunks().slice(3),
    "one row a batch": lambda: iter(TABLE.to_batches(1)),
    "json": lambda: {name: as_json(name) for name in ("user", "tags", "items", "meta")} | {"n": TABLE["n"]},
    "polars": lambda: pl.from_arrow(TABLE),
    "pandas": lambda: pd.DataFrame(EVENTS),
    "pandas from arrow": TABLE.to_pandas,
}
CASES = {
    "{user.tenant}/{user['geo']['city'] or '-'}/{user.year}": ["acme/Köln/1999", "zeta/-/2001", None],
    "{user.geo.lat * 2}": ["101.0", None, None],
    "{user.plan or 'free'}|{user.get('plan', 'none')}|{user.get('age', 0)}": ["pro|pro|0", *["free|none|0"] * 2],
    "{user.tenant[0].upper()}{user.geo is None}": ["AFalse", "ZTrue", None],
    "{'known' if user else 'anonymous'}": ["known", "known", "anonymous"],
    "{tags[0]}-{tags[-1]}-{len(tags)}": ["red-new-3", "old-old-1", None],
    "{tags[1] if len(tags) > 1 else '-'}": ['b"g', "-", None],
    "{'+'.join(tags[::-1])}|{'new' in tags}": ['new+b"g+red|True', "old|False", None],
    "{items[-1].sku}:{items[n].qty + 1:02d}": ["b2:06", "c3:02", None],
    "{user['tenant' if n else 'id']}": ["acme", "8", None],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_texts(form):
    for text, expected in CASES.items():

        def work(engine, text=text):
            return stampmill.compile(text, escape="none", engine=engine).expand(FORMS[form]()).to_pylist()

        assert agreed(work) == expected, text
        assert with_and_without_kernels(lambda work=work: work("python")) == expected, text


@pytest.mark.parametrize("text", CASES)
def test_one_record_gives_the_same_text(compile, text):
    assert [compile(text, escape="none").render(event) for event in EVENTS] == CASES[text]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_files_give_the_same_texts(command, tmp_path, suffix):
    path = tmp_path / f"events.{suffix}"
    if suffix == "jsonl":
        path.write_text("".join(json.dumps(event) + "\n" for event in EVENTS[:2]))
    else:
        parquet.write_table(TABLE[:2], path)
    for text, expected in ((text, each[:2]) for text, each in CASES.items() if None not in each[:2]):
        options = ["--records", path, "--at-column", "meta.ts", "--tz-column", "meta.zone", "--escape", "none"]
        result = command("expand", text + " {at:%dT%H}", *options)
        assert result.lines == [f"{expected[0]} 02T08", f"{expected[1]} 01T22"]


@pytest.mark.parametrize("form", FORMS)
def test_the_time_and_the_zone_may_be_fields(compile, form):
    texts = compile("{at:%dT%H%z}", escape="none").expand(FORMS[form](), "meta.ts", tz_column="meta.zone")
    assert texts.to_pylist() == ["02T08+0900", "01T22-0500", "03T00+0000"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{user.tenatn}", "no record has the field 'user.tenatn'(?s:.*)'tenant'"),
        ("{tags[1]}", "row 2(?s:.*)no item 1"),
        ("{user.tenant.name}", "'name' is not supported as a member of text"),
        ("{user}", "cannot be written as a whole"),
        ("select {user.tenant}, {tags[n]}", "could change the statement"),
    ],
)
def test_a_fault_is_named(compile, form, text, words):
    with pytest.raises(stampmill.Error, match=words):
        compile(text).expand(FORMS[form]())


@pytest.mark.parametrize("form", FORMS)
def test_fields_are_not_kept_and_where_reads_them(form):
    job = stampmill.Job({"path": stampmill.compile("{user.tenant}")})
    assert job.expand(FORMS[form](), keep="all").column_names == [
        *sorted(EVENTS[0], key=list(FORMS["lists"]()).index),
        "path",
    ]
    [row] = job.expand(FORMS[form](), keep="tags", where="user.get('id', 0) == 8").to_pylist()
    assert (row["path"], "old" in row["tags"]) == ("zeta", True)


def test_a_key_may_first_appear_in_a_later_batch(compile):
    batches = [pa.record_batch({"user": pa.array([text], JSON)}) for text in ('{"id": 1}', '{"plan": "pro"}')]
    assert compile("{user.plan}").expand(iter(batches)).to_pylist() == [None, "pro"]


@pytest.mark.parametrize("form", [list, iter, pa.Table.from_pylist])
def test_a_field_keeps_its_type_and_the_others_are_not_read(compile, form):
    when = datetime(2024, 3, 9, 12, tzinfo=ZoneInfo("America/New_York"))
    unusable = object() if form in (list, iter) else when - when
    records = form([{"order": {"at": when, "sum": Decimal("1.50"), "other": unusable}, "log": [when.astimezone(UTC)]}])
    template = compile("{order.at + timedelta(days=1):%H%z} {order.sum * 2} {log[0].hour}", escape="none")
    assert template.expand(records).to_pylist() == ["12-0400 3.00 17"]


@pytest.mark.parametrize("form", [list, lambda values: pa.array(map(json.dumps, values), JSON)])
def test_a_field_may_change_its_type_from_row_to_row(form):
    values = [{"v": 1}, {"v": "x"}, {"v": 2.5}, {"v": True}, {"v": 10**30}, {}]

    def work(engine):
        return stampmill.compile("{a.v + a.v}", engine=engine).expand({"a": form(values[:4])})

    assert agreed(lambda engine: work(engine).to_pylist()) == ["2", "xx", "5.0", "2"]
    texts = with_and_without_kernels(
        lambda: stampmill.compile("{a.v}", engine="python").expand({"a": form(values)}).to_pylist()
    )
    assert texts == ["1", "x", "2.5", "True", str(10**30), None]


def test_a_step_into_what_is_no_map_fails_only_its_row(compile):
    records = [{"user": {"id": 1}}, {"user": "anonymous"}]
    assert compile("{user.id}").expand(records, on_error="null").to_pylist() == ["1", None]
    assert "row 2" in outcome(lambda: compile("{user.id}").expand(records))[1]


def test_arrow_maps_and_the_other_kinds_of_list(compile):
    labels = pa.array([[("a.b/c", "x"), ("env", "prod")], [("env", "dev")], None], pa.map_(pa.string(), pa.string()))
    records = {"labels": labels, "key": ["env", "other", "env"]}
    template = compile("{labels.env}|{labels['a.b/c'] or '-'}|{labels.get(key, '?')}|{len(labels)}", escape="none")
    assert template.expand(records).to_pylist() == ["prod|x|prod|2", "dev|-|?|1", None]
    for type in pa.list_(pa.int8(), 2), pa.large_list(pa.int8()), pa.list_view(pa.int8()):
        pairs = pa.array([[0, 0], [1, 2], None, [3, 4]], type)[1:]
        assert compile("{p[0]}{p[-1]}{p[p[0] % 2]}").expand({"p": pairs}).to_pylist() == ["122", None, "344"]


def test_a_field_can_be_trusted_and_a_secret_one_is_masked(compile):
    record = {"pod": {"path": "a/../b", "password": "a/../hunter2"}}
    assert compile("/d/{pod.path}", trusted=["pod.path"]).render(record) == "/d/a/../b"
    assert compile("/d/{pod.path}", trusted=["pod"]).render(record) == "/d/a/../b"
    assert "hunter2" not in outcome(lambda: compile("/d/{pod.password}").render(record))[1]


def test_jinja_reads_the_same_fields(compile):
    text = "{{ user.tenant }}/{{ params.user.plan | default('free') }}/{% for i in items %}{{ i.sku }},{% endfor %}"
    for form in FORMS.values():
        assert compile(text, "airflow").expand(form()).to_pylist() == ["acme/pro/a1,b2,", "zeta/free/c3,", None]


def test_match_reads_a_field_back(compile):
    template = compile("a/{user.geo.city}/{user.id:03d}/{at + relativedelta(months=1):%F}/{at:%Y}")
    [row] = template.match(["a/Köln/007/2024-02-01/2024"]).to_pylist()
    assert row == {"at": datetime(2024, 1, 1), "user.geo.city": "Köln", "user.id": "7"}


def test_utc_is_a_column_where_no_zone_can_stand(compile):
    assert compile("{UTC}/{at.astimezone(UTC):%H}").render({"UTC": "x"}, at="2024-01-01T05:00+01:00") == "x/04"
