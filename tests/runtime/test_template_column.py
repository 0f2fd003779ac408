from datetime import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stampmill
from stampmill import dialects
from stampmill.records.inputs import Inputs
from stampmill.runtime.options import Options
from stampmill.runtime.template_column import ColumnRunner, grouping, shapes

DAY = '@{dateformat("MM-dd")}@'
TEMPLATES = [
    None,
    "",
    "plain",
    "/a/@{x}@",
    "/b/@{x}@",
    "k=@{x}@",
    "say '@{x}@'",
    "@{x}@/a/",
    f"/é/{DAY}",
    f"{DAY}@{{n}}@",
]
ROWS = st.lists(
    st.tuples(st.sampled_from([*TEMPLATES * 10, "@{open", "@{y}@"]), st.sampled_from([*"vw" * 6, None, "p/q", "o'k"])),
    min_size=1,
    max_size=12,
)


@pytest.fixture
def expand(engine):
    return lambda *args, **settings: stampmill.expand_column(*args, engine=engine, **settings).to_pylist()


def test_each_row_is_as_its_own_template_gives_it(engine):
    outcomes = []

    @given(rows=ROWS, batch_rows=st.integers(1, 12), block_rows=st.sampled_from([3, 100]))
    def compare(rows, batch_rows, block_rows):
        outcomes.append(compared_with_render(engine, rows, batch_rows, block_rows))

    compare()
    assert sum(isinstance(each, list) and any(each) for each in outcomes) > len(outcomes) / 2
    assert any(isinstance(each, tuple) for each in outcomes)


def compared_with_render(engine, rows, batch_rows, block_rows):
    records = [{"t": t, "x": x, "n": n, "ts": datetime(2024, 1, n + 1)} for n, (t, x) in enumerate(rows)]
    schema = pa.schema({"t": pa.string(), "x": pa.string(), "n": pa.int64(), "ts": pa.timestamp("s")})
    table = pa.Table.from_batches(pa.Table.from_pylist(records, schema).to_batches(batch_rows), schema)
    expected = []
    try:
        for record in records:
            expected.append(record["t"] and stampmill.compile(record["t"]).render(record, record["ts"]))
    except stampmill.Error as error:
        expected = (len(expected) + 1, error.cause, error.span)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grouping, "_BLOCK_ROWS", block_rows)
        try:
            found = stampmill.expand_column(table, "t", at="ts", engine=engine).to_pylist()
        except stampmill.Error as error:
            found = (error.row, error.cause, error.span)
    assert found == expected
    return found


def test_each_distinct_template_is_compiled_once_and_like_ones_share_a_program(monkeypatch, engine):
    parsed, programs = [], []
    parse, runner = dialects.parse, shapes.TemplateRunner
    monkeypatch.setattr(dialects, "parse", lambda *args: parsed.append(args) or parse(*args))
    monkeypatch.setattr(shapes, "TemplateRunner", lambda *args: programs.append(args) or runner(*args))
    monkeypatch.setattr(grouping, "_BLOCK_ROWS", 70)
    records = {"t": [f"/job{n % 50}/{DAY}/@{{n}}@" for n in range(200)], "n": list(map(str, range(200)))}
    chunks = list(stampmill.stream_column(records, "t", at="2024-05-06", engine=engine))
    assert pa.chunked_array(chunks).to_pylist() == [f"/job{n % 50}/05-06/{n}" for n in range(200)]
    assert (len(parsed), len(programs)) == (50, 1)


def test_templates_that_differ_only_inside_a_macro_stay_apart(expand):
    texts = ["#{Job.getParam('a') == '1' ? 1 : 2}", "#{Job.getParam('a') == '1' ? true : 2}", "${a}${b}", "${b}${a}"]
    assert expand({"t": texts, "a": ["1"] * 4, "b": ["z"] * 4}, "t", "dataarts") == ["1", "true", "1z", "z1"]


@pytest.mark.parametrize("convert", [pa.Array.dictionary_encode, lambda array: array.cast(pa.string_view())])
def test_other_layouts_of_text(expand, convert):
    halves = [{"t": ["a@{x}@", None], "x": ["1", "2"]}, {"t": ["b@{x}@", "a@{x}@"], "x": ["3", "4"]}]
    batches = [pa.record_batch({name: convert(pa.array(cells)) for name, cells in half.items()}) for half in halves]
    assert expand(batches, "t") == ["a1", None, "b3", "a4"]


def test_settings_reach_every_template(expand):
    records = {"t": ["${root}/${dateformat(HH)}", "'${x}'"], "x": ["", "o'k"], "z": ["Asia/Tokyo", "UTC"]}
    found = expand(records, "t", "cdm", [0, 0], at_unit="s", tz_column="z", vars={"root": "/r"}, escape="sql")
    assert found == ["/r/09", "'o''k'"]


@pytest.mark.parametrize("count", [2, 33_000])
def test_a_schedule_gives_every_record_at_every_instant(count):
    records = pa.table({"t": [f"a{DAY}", f"b{DAY}"] * (count // 2), "id": range(count)})
    schedule = stampmill.schedule("2024-01-01", "2024-01-03", every="1d")
    table = ColumnRunner("t", Options()).table(Inputs(records, schedule), keep=["id"])
    assert table.column_names == ["at", "id", "text"]
    assert table["text"].to_pylist() == ["a01-01", "b01-01"] * (count // 2) + ["a01-02", "b01-02"] * (count // 2)
    assert table.slice(count + 1, 1).to_pylist() == [{"at": datetime(2024, 1, 2), "id": 1, "text": "b01-02"}]


def test_a_result_too_large_for_one_array_is_split(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_STRING_BYTES", 100)
    texts = stampmill.expand_column({"t": ["x" * 30, "y" * 30] * 4}, "t")
    assert (texts.num_chunks, texts.to_pylist()) == (4, ["x" * 30, "y" * 30] * 4)


def test_long_templates_in_a_dictionary_stream_in_small_blocks(monkeypatch):
    monkeypatch.setattr(grouping, "_BLOCK_BYTES", 10_000)
    column = pa.array(["x" * 1000] * 100).dictionary_encode()
    assert max(map(len, stampmill.stream_column({"t": column}, "t"))) < 10


def test_errors(expand):
    with pytest.raises(stampmill.TemplateError, match=r"row 3, column 't': the macro is never closed\n.*\n +/c/@\{x"):
        expand({"t": ["a", "a", "/c/@{x"]}, "t")
    with pytest.raises(stampmill.DataError, match=r"row 2, column 'x', value '\.\.': .*\n.*\n +/second/@\{x"):
        expand({"t": ["/first/@{x}@", "/second/@{x}@"], "x": ["a", ".."]}, "t")
    with pytest.raises(stampmill.DataError, match="did you mean 'path'"):
        expand({"path": ["a"]}, "paths")
    with pytest.raises(stampmill.DataError, match="must hold templates"):
        expand({"t": [1]}, "t")
    with pytest.raises(stampmill.UsageError, match="records are needed"):
        expand(None, "t")
    with pytest.raises(stampmill.UsageError, match="needs an instant"):
        expand({"t": [DAY]}, "t")
