"""Every Arrow type as a placeholder, an instant, a kept column and an unused one: the right text or a clear error."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill
from stampmill.arrow_compat import JSON
from versions import is_before

NAN, INF = float("nan"), float("inf")
NO_TEXT, FAR = "has no form as text", "outside the years"
AS_STRING, AS_IS = "the text, quoted", "the text"
MARCH = 1_709_285_400  # 2024-03-01T09:30:00Z
DAY = '@{dateformat("yyyy-MM-dd")}@'


class Refused(str):
    """Words that the error must hold."""


class Case(NamedTuple):
    array: pa.Array  # of one value
    text: str | None
    json: str = AS_STRING
    is_march: bool = False  # it is an instant on 2024-03-01


class Celsius(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "tests.celsius")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


@pytest.fixture(autouse=True, scope="module")
def known_extension():
    pa.register_extension_type(Celsius())
    yield
    pa.unregister_extension_type("tests.celsius")


def one(value, type=None):
    return pa.array([value], type)


def as_json(texts):
    """pyarrow 18 has no `json_`, but knows the type when it reads a schema."""
    field = pa.field("", texts.type, metadata={"ARROW:extension:name": "arrow.json"})
    return pa.ipc.read_schema(pa.schema([field]).serialize()).types[0].wrap_array(texts)


def dictionary(values):
    return pa.DictionaryArray.from_arrays(one(0, pa.uint32()), values)


def runs(values):
    return pa.RunEndEncodedArray.from_arrays(one(1, pa.int16()), values)


def listed(values):
    return pa.ListArray.from_arrays([0, 1], values)


VIEW = one("é a text of more than 12 bytes", pa.string_view())
WORDS = VIEW[0].as_py()
VARIANT = one({"metadata": b"\1\0\0", "value": b"\x11east"})
CASES = {
    "null": Case(pa.nulls(1), None),
    "bool": Case(one(True), "true", AS_IS),
    "bool8": Case(pa.bool8().wrap_array(one(2, pa.int8())), "true", AS_IS),
    "int8": Case(one(-128, pa.int8()), "-128", AS_IS),
    "uint64": Case(one(2**64 - 1, pa.uint64()), "18446744073709551615", AS_IS),
    "float16": Case(one(0.1).cast(pa.float16()), "0.1", AS_IS),
    "float32": Case(one(0.1, pa.float32()), "0.1", AS_IS),
    "nan": Case(one(NAN), None),
    "infinity": Case(one(INF), "inf"),
    **{
        f"decimal{bits}": Case(one(Decimal("1e-8"), getattr(pa, f"decimal{bits}")(9, 8)), "0.00000001", AS_IS)
        for bits in (32, 64, 128, 256)
        if hasattr(pa, f"decimal{bits}")  # pyarrow 18 lacks the two narrow ones
    },
    "wide decimal": Case(one(10**70, pa.decimal256(76, 2)), f"{10**70}.00", AS_IS),
    "large string": Case(one("2024-03-01", pa.large_string()), "2024-03-01", is_march=True),
    "string view": Case(VIEW, WORDS),
    "binary view": Case(VIEW.cast(pa.binary_view()), WORDS),
    "large binary": Case(one(b"ab", pa.large_binary()), "ab"),
    "raw bytes": Case(one(b"\xff"), Refused("not UTF-8")),
    "fixed-size binary": Case(one(b"ab", pa.binary(2)), Refused(NO_TEXT)),
    "date32": Case(one(date(2024, 3, 1)), "2024-03-01", is_march=True),
    "date64": Case(one(date(2024, 3, 1), pa.date64()), "2024-03-01", is_march=True),
    "far date": Case(one(2**31 - 1, pa.date32()), Refused(FAR)),
    "time32": Case(one(34_200, pa.time32("s")), "09:30:00"),
    "time64": Case(one(1, pa.time64("ns")), "00:00:00.000000001"),
    "no time of day": Case(one(-1, pa.time64("us")), Refused("outside 00:00:00|acceptable range")),
    "seconds": Case(one(MARCH, pa.timestamp("s", "UTC")), "2024-03-01T09:30:00Z", is_march=True),
    "milliseconds": Case(one(MARCH * 1000 + 50, pa.timestamp("ms")), "2024-03-01T09:30:00.050", is_march=True),
    "microseconds": Case(one(-999_000 + 10, pa.timestamp("us")), "1969-12-31T23:59:59.001010"),
    "nanoseconds": Case(one(MARCH * 10**9 + 1, pa.timestamp("ns")), "2024-03-01T09:30:00.000000001", is_march=True),
    "unknown zone": Case(one(MARCH, pa.timestamp("s", "PST")), "2024-03-01T09:30:00Z", is_march=True),
    "far microseconds": Case(one(9 * 10**18, pa.timestamp("us")), Refused(FAR)),
    "far seconds": Case(one(-9 * 10**18, pa.timestamp("s", "UTC")), Refused(FAR)),
    "duration": Case(one(5, pa.duration("s")), Refused(NO_TEXT)),
    "interval": Case(one((1, 2, 3), pa.month_day_nano_interval()), Refused(NO_TEXT)),
    "dictionary of views": Case(dictionary(VIEW), WORDS),
    "dictionary of binary views": Case(dictionary(VIEW.cast(pa.binary_view())), WORDS),
    "dictionary of a null": Case(dictionary(one(None, pa.string())), None),
    "dictionary of decimals": Case(dictionary(one(Decimal("1.50"))), "1.50", AS_IS),
    "dictionary of floats": Case(dictionary(one(1.5)), "1.5", AS_IS),
    "dictionary of times": Case(dictionary(one(MARCH, pa.timestamp("s"))), "2024-03-01T09:30:00", is_march=True),
    "dictionary of lists": Case(dictionary(one([1])), "[1]", AS_IS),
    "runs of views": Case(runs(VIEW), WORDS),
    "runs of dates": Case(runs(one(date(2024, 3, 1))), "2024-03-01", is_march=True),
    "sparse union": Case(pa.UnionArray.from_sparse(one(0, pa.int8()), [one(1), one("a")]), Refused(NO_TEXT)),
    "dense union": Case(pa.UnionArray.from_dense(one(0, pa.int8()), one(0, pa.int32()), [one(1)]), Refused(NO_TEXT)),
    **{
        make.__name__: Case(one([1, None], make(pa.uint64())), "[1,null]", AS_IS)
        for make in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    },
    "fixed-size list": Case(one([0.1, 2], pa.list_(pa.float32(), 2)), "[0.1,2.0]", AS_IS),
    "nested nan": Case(one({"a": [NAN, INF, -INF]}), '{"a":[null,"inf","-inf"]}', AS_IS),
    "nested values": Case(
        one({"b": b"ab", "d": date(2024, 3, 1), "n": Decimal("1e-8"), "s": {"z": None}, "t": datetime(2024, 3, 1)}),
        '{"b":"ab","d":"2024-03-01","n":"0.00000001","s":{"z":null},"t":"2024-03-01T00:00:00"}',
        AS_IS,
    ),
    "nested nanoseconds": Case(listed(one(1, pa.timestamp("ns", "PST"))), '["1970-01-01T00:00:00.000000001Z"]', AS_IS),
    "nested far time": Case(listed(one(9 * 10**18, pa.timestamp("us"))), Refused(FAR)),
    "nested raw bytes": Case(one([b"\xff"]), Refused("not UTF-8")),
    "nested duration": Case(listed(one(5, pa.duration("ns"))), Refused(NO_TEXT)),
    "nested categories": Case(listed(dictionary(VIEW)), f'["{WORDS}"]', AS_IS),
    "struct of categories": Case(pa.StructArray.from_arrays([dictionary(VIEW)], ["k"]), f'{{"k":"{WORDS}"}}', AS_IS),
    "map": Case(one([(date(2024, 3, 1), NAN)], pa.map_(pa.date32(), pa.float64())), '{"2024-03-01":null}', AS_IS),
    "map of categories": Case(pa.MapArray.from_arrays([0, 1], one(1), dictionary(VIEW)), f'{{"1":"{WORDS}"}}', AS_IS),
    "repeated key": Case(one([("a", 1), ("a", 2)], pa.map_(pa.string(), pa.int8())), Refused("same key twice")),
    "uuid": Case(one(UUID(int=1).bytes, pa.uuid()), str(UUID(int=1))),
    "json": Case(one('{"a":1}', JSON), '{"a":1}', AS_IS),
    "json in views": Case(as_json(one("[1]", pa.string_view())), "[1]", AS_IS),
    "variant": Case(VARIANT, Refused("VARIANT")),
    "nested variant": Case(listed(VARIANT), Refused("VARIANT")),
    "tensor": Case(
        pa.fixed_shape_tensor(pa.int8(), [1]).wrap_array(one([1], pa.list_(pa.int8(), 1))), Refused(NO_TEXT)
    ),
    "opaque": Case(pa.opaque(pa.binary(), "bignum", "DuckDB").wrap_array(one(b"1")), Refused("bignum")),
    "extension": Case(Celsius().wrap_array(one(20)), Refused(NO_TEXT)),
    "nested extension": Case(listed(Celsius().wrap_array(one(20))), Refused(NO_TEXT)),
}
NOT_IN_PARQUET = ("interval", "sparse union", "dense union", "far seconds")
if is_before("pyarrow", "19"):
    NOT_IN_PARQUET += ("string view", "binary view", "list_view", "large_list_view", "json in views")


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def table_of(case):
    """Two batches, of which the second is a slice."""
    twice = pa.concat_arrays([case.array] * 2)
    return pa.table({"k": ["a", "a"], "v": pa.chunked_array([case.array, twice[1:]])})


def saved(case):
    table = table_of(case)
    with pa.ipc.new_stream("r.arrows", table.schema) as writer:
        writer.write_table(table)
    return "--records", "r.arrows"


def assert_refused(message, words):
    assert "column 'v'" in message
    assert any(each in message for each in words.split("|")), message


def test_as_a_placeholder(compile, case):
    template = compile("@{v}@", tz="UTC", escape="none")
    if isinstance(case.text, Refused):
        with pytest.raises(stampmill.DataError) as caught:
            template.expand(table_of(case))
        assert_refused(str(caught.value), case.text)
    else:
        assert template.expand(table_of(case)).to_pylist() == [case.text] * 2
        jobs = table_of(case).append_column("job", [["@{v}@"] * 2])
        assert stampmill.expand_column(jobs, "job", tz="UTC", escape="none").to_pylist() == [case.text] * 2


def test_as_an_instant(compile, case):
    template, table = compile(DAY, tz="UTC"), table_of(case)
    for given in ({"records": table, "at": "v"}, {"at": table["v"]}, {"records": {"k": [1, 2]}, "at": table["v"]}):
        if case.is_march or case is CASES["microseconds"]:
            assert template.expand(**given).to_pylist() == [case.text[:10]] * 2
        elif case.text is None and case is not CASES["nan"]:
            assert template.expand(**given).to_pylist() == [None] * 2
        else:
            with pytest.raises(stampmill.DataError):
                template.expand(**given)


def test_as_an_unused_column(case, command):
    table, template = table_of(case), stampmill.compile("@{k}@")
    schedule = stampmill.schedule("2024-01-01", "2024-02-01", every="1m")
    assert template.expand(table).to_pylist() == ["a"] * 2
    assert template.expand(table[:0]).to_pylist() == []
    assert template.expand(table, at=schedule).value_counts().to_pylist() == [{"values": "a", "counts": 2 * 31 * 1440}]
    assert stampmill.expand_column(table.append_column("job", [["@{k}@"] * 2]), "job").to_pylist() == ["a"] * 2
    assert command("expand", "@{k}@", *saved(case)).lines == ["a"] * 2
    assert command("expand", "-d", "tpt", "A = @k", *saved(case)).lines == ["A = 'a'"] * 2
    assert "'v'" not in command("check", "@{k}@", *saved(case)).err


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "table"])
def test_kept_as_text(case, expand, format):
    outcome = expand("t", "-d", "loader", *saved(case), "--keep", "v", "--format", format)
    if isinstance(case.text, Refused):
        assert_refused(outcome.error, case.text)
    elif format == "jsonl":
        value = case.text if case.json is AS_IS else json.dumps(case.text, ensure_ascii=False)
        assert outcome.lines == [f'{{"v":{value},"text":"t"}}'] * 2
    elif format == "table":
        assert [line.removesuffix("t").rstrip() for line in outcome.lines[2:]] == [case.text or "null"] * 2
    else:
        rows = csv.reader(io.StringIO(outcome.out), delimiter="," if format == "csv" else "\t")
        assert list(rows)[1:] == [[case.text or "", "t"]] * 2


@pytest.mark.parametrize("format", ["parquet", "arrow", "arrows"])
def test_kept_with_its_type(case, command, format):
    path = Path(f"out.{format}")
    if format == "parquet" and case is CASES["far seconds"] and is_before("pyarrow", "26"):
        pytest.skip("this pyarrow's Parquet writer has no check for seconds that overflow milliseconds")
    outcome = command("expand", "@{k}@", *saved(case), "--keep", "v", "-o", path)
    if case is CASES["no time of day"] or (format == "parquet" and any(case is CASES[name] for name in NOT_IN_PARQUET)):
        assert "column" in outcome.error
        assert not path.exists()
        return
    assert outcome.status == 0, outcome.err
    read = {"parquet": parquet.ParquetFile, "arrow": pa.ipc.open_file, "arrows": pa.ipc.open_stream}[format](path)
    kept = (read.read() if format == "parquet" else read.read_all())["v"]
    if isinstance(case.text, Refused):
        assert (
            kept.cast(case.array.type).equals(table_of(case)["v"])
            if format == "parquet"
            else kept.equals(table_of(case)["v"])
        )
    else:
        assert stampmill.compile("@{v}@", tz="UTC", escape="none").expand({"v": kept}).to_pylist() == [case.text] * 2
