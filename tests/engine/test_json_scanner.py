"""The scanner of JSON Lines against the standard parser."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stampmill.io.read.json_objects import Decoded, parse_block
from stampmill.io.read.reader import RecordSource
from twins import outcome

SOURCE = RecordSource("a.jsonl", None)
WANTED = {"a": False, "é": True, "absent": False}
NUMBERS = ["0", "-0", "-7", "1.50", "-0.0", "1E+5", "2e-3", "9" * 18, "-" + "9" * 18, "NaN", "null", "true", "false"]
SLIPS = [*'",:{}[]\\ \t\r\n\f\0-.e0', "", "\\ud800", "\\u00", "Infinity", '"a":1,', ",}"]

blanks = st.sampled_from(["", "", " ", "\t "])
strings = st.builds(
    json.dumps, st.text('ab/"\\\n\x01\x7fé数\U0001f600', max_size=20), ensure_ascii=st.booleans()
) | st.just('"\\/\\u0022\\u000A\\u00E9\\b"')


def listed(opener, items, closer):
    return st.builds(lambda items, blank: opener + blank + f"{blank},{blank}".join(items) + closer, items, blanks)


def objects(values):
    keys = st.sampled_from(['"a"', '"b"', '"é"', '"\\u00e9"', '""', '"long name"'])
    fields = st.lists(st.tuples(keys, blanks, values), max_size=4, unique_by=lambda field: json.loads(field[0]))
    return listed("{", fields.map(lambda fields: [f"{key}{gap}:{gap}{value}" for key, gap, value in fields]), "}")


values = st.recursive(
    strings | st.sampled_from(NUMBERS),
    lambda inner: listed("[", st.lists(inner, max_size=3), "]") | objects(inner),
    max_leaves=5,
)
blocks = st.builds(str.join, st.sampled_from(["\n", "\r\n", "\r", " \n\n"]), st.lists(objects(values), max_size=4))


def read(parse, text):
    def work():
        parsed = parse(text, SOURCE, 10, WANTED)
        types = list(parsed.types().items())
        columns = [parsed.column(name) for name in WANTED]
        for column in columns:
            column.validate(full=True)
        return parsed.rows, parsed.last_line, list(parsed.lines()), types, [column.to_pylist() for column in columns]

    return outcome(work)


@settings(max_examples=300)
@given(blocks, st.randoms(use_true_random=True))
def test_sound_blocks_and_slips_in_them(block, random):
    assert not isinstance(parse_block(block.encode(), SOURCE, 0, WANTED), Decoded)
    texts = [block.encode()]
    for _ in range(30):
        start = random.randrange(len(texts[0]) + 1)
        slip = texts[0][:start] + random.choice(SLIPS).encode()
        texts += [slip, slip + texts[0][start + random.randrange(2) :]]
    for text in texts:
        assert read(parse_block, text) == read(Decoded, text)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1, "a": 2}', "given twice"),
        ('{"b": 1, " b": 2}', "given twice"),
        ('{"b": 1, "\\u0062": 2}', "given twice"),
        ('{"b": [{"é": 1, "\\u00e9": 2}]}', "given twice"),
        ('{"a": "\\ud800"}', "not valid Unicode"),
        ('{"\\ud800": 1}', "not valid Unicode"),
        ('{"a": ' + "[" * 66 + "]" * 66 + "}", "nests deeper"),
        ('{"b": ' + "[" * 100_000, "nests deeper"),
    ],
    ids=range(8),
)
def test_faults(line, cause):
    assert cause in read(parse_block, f'{{"a": 1}}\n{line}'.encode())[1]


def test_more_fields_than_the_scanner_remembers():
    lines = [json.dumps({f"k{number}": 1 for number in range(count)} | {"a": count}) for count in (300, 600, 0)]
    assert read(parse_block, "\n".join(lines).encode())[-1][0] == ["300", "600", "0"]
