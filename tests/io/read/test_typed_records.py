"""JSON Lines, Parquet and Arrow."""

import gzip
import io
from datetime import datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from stampmill.arrow_compat import JSON

HOUR = '@{dateformat("yyyy-MM-dd HH:mm XXX")}@'


def test_json_values_stay_as_typed(expand):
    values = ["1.50", "1e3", "-0", "9" * 5000, "true", '[1.0,{"é":null}]']
    content = "".join(f'{{"a": {value}}}\n' for value in values)
    assert expand("@{a}@", "--escape", "none", content=content, name="r.jsonl").lines == values


def test_json_times_keep_their_offset(expand):
    content = '\ufeff{" ts ": "2024-03-01T09:30+05:30"}\r\n\r\n{"ts": "2024-03-01T01:00Z"}'
    lines = expand(HOUR, "--at-column", "ts", content=content, name="r.ndjson").lines
    assert lines == ["2024-03-01 09:30 +05:30", "2024-03-01 01:00 Z"]


@pytest.mark.parametrize("source", ["r.jsonl", "r.jsonl.gz", "-"])
def test_a_json_field_may_appear_or_change_type_late(expand, small_blocks, source):
    small_blocks(20)
    content = b'{"a":1}\n\n' * 9 + b'{"a":"x","late":2}\n' + b'{"a":3}\n' * 9

    def run(*arguments):
        if source == "-":
            return expand(*arguments, "--records", "-", "--format", "jsonl", stdin=content)
        return expand(*arguments, content=gzip.compress(content) if "gz" in source else content, name=source)

    assert run("@{a}@").lines == [*"1" * 9, "x", *"3" * 9]
    assert run("@{a}@-@{late}@", "--on-null", "skip").lines == ["x-2"]
    assert run("t", "--keep", "all").lines[8:10] == [
        '{"a":1,"late":null,"text":"t"}',
        '{"a":"x","late":2,"text":"t"}',
    ]
    assert "did you mean 'late'?" in run("@{lat}@").error
    assert "has a value already" in run("@{a}@@{late}@", "-D", "late=1").error


def test_kept_json_values_keep_their_types(expand):
    line = '{"i":7,"f":1.50,"b":false,"o":{"k":[1]},"s":"7","n":null'
    assert expand("@{i}@", "--keep", "all", content=line + "}", name="r.jsonl").lines == [line + ',"text":"7"}']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a":1}\n\n{"a":\n', "r.jsonl, line 3: the line is not JSON"),
        ('{"a":1}\n[{"a":1}]', "line 2: the line is not a JSON object"),
        ('{"a":1,"a":2}', "line 1: the field 'a' is given twice"),
        ('{"a":1}\n{"a":"\\ud800"}', "line 2, column 'a': the text is not valid Unicode"),
        ('{"a":' + "[" * 100 + "]" * 100 + "}", "nests deeper than the limit"),
        ('{"a":' + "[" * 100_000, "nests deeper than the limit"),
        ('{"a":"é"}'.encode("cp1252"), "--encoding"),
        ('{"a":1}\n\n{"a":".."}', "r.jsonl, line 3, row 2, column 'a'"),
    ],
    ids=range(8),
)
def test_bad_json_names_its_line(expand, content, message):
    assert message in expand("@{a}@", content=content, name="r.jsonl").error


@pytest.mark.parametrize("block", [5, 1 << 20])
@pytest.mark.parametrize("between", ["", "\r\n  "])
def test_a_json_array_of_objects(expand, small_blocks, block, between):
    small_blocks(block)
    parts = "[", "{", '"a":', "1.50", "}", ",", r'{"a":"}\",{]\\"}', ",", '{"a":[{"b":{}}]}', ",", "{}", "]", ""
    content, lines = between.join(parts).encode(), ["1.50", '}",{]\\', '[{"b":{}}]', ""]
    arguments = "@{a}@", "--escape", "none", "--on-null", "empty"
    assert expand(*arguments, content=content, name="r.json").lines == lines
    assert expand(*arguments, content=gzip.compress(content), name="r.json.gz").lines == lines
    assert expand(*arguments, "--records", "-", "--format", "jsonl", stdin=content).lines == lines
    assert expand(*arguments, content=f"[{between}]\n", name="r.json").lines == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a":1},{"a":2}', "after 1 of its objects"),
        ('[{"a":1},', "after 1 of its objects"),
        ('[{"a":1} {"a":2}]', "after 0 of its objects"),
        ('[{"a":1}, 7]', "value '7]'"),
        ('[{"a":1}]\n[{"a":2}]', "after 1 of its objects"),
        ('[{"a":"x\ny"}]', "after 0 of its objects"),
        ('[{"a":1},\n\n{"a":}]', "r.json, item 2: the item is not JSON"),
        ('[{"a":1},\n\n{"a":".."}]', "r.json, item 2, row 2, column 'a'"),
        ("[" + '{"a":' * 99 + "1" + "}" * 99 + "]", "64 levels"),
    ],
    ids=range(9),
)
def test_a_broken_json_array_is_refused(expand, content, message):
    assert message in expand("@{a}@", content=content, name="r.json").error


def test_json_in_another_encoding(expand):
    content = '{"a":"é"}\n{"b":1}'.encode("utf-16")
    assert expand("@{a}@", "--encoding", "utf-16", "--on-null", "skip", content=content, name="r.jsonl").lines == ["é"]


def test_no_json_records_give_no_rows(expand):
    assert expand("@{a}@", "--format", "csv", content="\n", name="r.jsonl").out == "text\n"


def saved(table, format, **options):
    file = io.BytesIO()
    if format == "parquet":
        parquet.write_table(table, file, row_group_size=1, **options)
    else:
        with (pa.ipc.new_file if format == "arrow" else pa.ipc.new_stream)(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=1)
    return file.getvalue()


@pytest.mark.parametrize("format", ["parquet", "arrow", "arrows"])
def test_columnar_files_from_a_path_a_pipe_or_gzip(expand, format):
    table = pa.table({" k ": pa.array(["x", "y"]).dictionary_encode(), "n": [1, 2], "other": [[1], [2]]})
    data, text, expected = saved(table, format), "@{k}@@{n}@", ["x1", "y2"]
    assert expand(text, content=data, name=f"r.{format}").lines == expected
    assert expand("-", "-d", "loader", content=data, name=f"r.{format}").lines == ["-", "-"]
    assert expand(text, content=gzip.compress(data), name=f"r.{format}.gz").lines == expected
    assert expand(text, "--records", "-", "--format", format, stdin=data).lines == expected
    assert expand(text, content=saved(table[:0], format), name=f"r.{format}").lines == []
    assert f"r.{format}: the file cannot be read as" in expand(text, content=data[:-30], name=f"r.{format}").error


def test_int96_keeps_the_year_9999(expand):
    data = saved(pa.table({"ts": [datetime(9999, 12, 31)]}), "parquet", use_deprecated_int96_timestamps=True)
    assert expand('@{dateformat("yyyy")}@', "--at-column", "ts", content=data, name="r.parquet").lines == ["9999"]


def test_an_arrow_file_with_broken_text_is_refused(expand):
    data = saved(pa.table({"a": pa.array([b"\xff"]).view(pa.string())}), "arrow")
    assert "r.arrow, column 'a': the column cannot be read" in expand("@{a}@", content=data, name="r.arrow").error


@pytest.mark.parametrize("name", ["r.jsonl.gz", "r.csv.gz", "r.arrows.gz", "r.parquet.gz"])
def test_an_empty_or_truncated_gzip_file_is_refused(expand, name):
    format = name.split(".")[1]
    texts = {"jsonl": b'{"a":"x"}\n', "csv": b"a\nx\n"}
    whole = gzip.compress(texts.get(format) or saved(pa.table({"a": ["x"]}), format))
    assert expand("@{a}@", content=whole, name=name).lines == ["x"]
    for size in (0, 1, 10, len(whole) // 2, len(whole) - 8, len(whole) - 1):
        assert f"{name}: the file cannot be unpacked as gzip" in expand("@{a}@", content=whole[:size], name=name).error


def test_a_second_arrow_stream_in_one_file_is_not_dropped(expand):
    data = saved(pa.table({"a": ["x"]}), "arrows")
    assert "more data follows the end" in expand("@{a}@", content=data * 2, name="r.arrows").error


def test_tpt_writes_each_json_value_by_its_own_type(expand):
    values = {
        '["3807", 3]': "['3807', 3]",
        "8": "8",
        '"8"': "'8'",
        '"[1]"': "'[1]'",
        "1.50": "'1.50'",
        "true": "'true'",
    }

    def written(*cells):
        content = "".join(f'{{"v": {cell}, "day": 20240301}}\n' for cell in cells)
        return expand("-d", "tpt", "A = @V", "--at-column", "day", content=content, name="r.jsonl").lines

    assert written(*values) == [f"A = {text}" for text in values.values()]
    assert [written(cell) for cell in values] == [[f"A = {text}"] for text in values.values()]


def test_a_kept_json_field_of_several_types_keeps_each(expand):
    cells = ["1", '"1"', '"a\\"b"', "[1]", "null"]
    given = {"content": "".join(f'{{"v":{cell}}}\n' for cell in cells), "name": "r.jsonl"}
    assert expand("t", "--keep", "v", **given).lines == [f'{{"v":{cell},"text":"t"}}' for cell in cells]
    assert expand("t", "--keep", "v", "--format", "csv", **given).lines[1:] == ["1,t", "1,t", '"a""b",t', "[1],t", ",t"]
    assert expand("t", "--keep", "v", "-o", "o.parquet", **given).status == 0
    kept = parquet.read_table("o.parquet")["v"]
    assert (kept.type, kept.to_pylist()) == (JSON, [*cells[:-1], None])
