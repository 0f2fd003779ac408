"""The engines agree on random trees, and on the ops that the guard uses."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from random_trees import SEEDS, UPPER, random_case
from stampmill.compiler import build
from stampmill.ops.text import Constraint, Escapes
from stampmill.ops.values import Function, Type
from twins import agreed, from_tree, listed, mostly_values


@pytest.mark.parametrize("part", range(4))
def test_random_trees(part):
    cases = {seed: random_case(seed) for seed in SEEDS[part::4]}
    with mostly_values():
        for seed, (_, caught, records) in cases.items():
            rows = expanded(caught, records)
            assert len(rows) == len(records), seed
            assert from_tree(caught, "native").render(records.slice(3, 1).to_pylist()[0]) == rows[3], seed
    for tree, _, records in cases.values():  # the first error has the same words
        expanded(tree, records)


def expanded(tree, records):
    return agreed(lambda engine: listed(from_tree(tree, engine).expand(records)))


ALPHABET = "ab./\\-*' \t\x85é\u0301数\u2019\U0001f600"
ascii_sets = st.frozensets(st.sampled_from("ab./-*' \t"), max_size=2)
rules = st.builds(
    Constraint,
    st.frozensets(st.sampled_from("b/\\' \t\x85"), max_size=2),
    st.frozensets(st.sampled_from(["--", "*/", "aa", "bb", "a-"]), max_size=3),
    ascii_sets,
    ascii_sets,
    st.frozensets(st.sampled_from([".", ".."])),
    st.booleans(),
    st.booleans(),
)
texts = st.lists(st.text(ALPHABET, max_size=4) | st.text("ax.-", max_size=40), min_size=1, max_size=30)


@settings(max_examples=300)
@given(rules, texts, st.sampled_from([1, 20]))
def test_rules(rule, values, repeats):
    tree = build.printed(build.passes(build.column("a"), rule))
    agreed(lambda engine: listed(from_tree(tree, engine).expand({"a": values * repeats})))


@pytest.mark.parametrize("place", [0, 1, 15, 16, 255, 256, 300])
@pytest.mark.parametrize("bad", ["..", "a/..", "a--", "'", "é\u2019", "", "x" * 15 + "--", "x" * 31 + "'"])
def test_one_bad_value_among_plain_ones(place, bad):
    rule = Constraint(frozenset("'"), frozenset(["--"]), segments=frozenset([".."]), empty=True, symbols=True)
    values = ["eu-west.1"] * 600
    values[place] = bad
    tree = build.printed(build.passes(build.column("a"), rule))
    passed = agreed(lambda engine: listed(from_tree(tree, engine).expand({"a": values})))
    assert [row for row, answer in enumerate(passed) if answer == "false"] == [place]


@given(st.dictionaries(st.sampled_from("a'\\\t/"), st.text("%2'", max_size=4)), texts, st.booleans())
def test_escapes(replacements, values, covers_high_bytes):
    high = {chr(byte): f"%{byte:02X}" for byte in range(128, 256) if covers_high_bytes}
    tree = build.escape(build.column("a"), Escapes.of("test", replacements | high))
    agreed(lambda engine: listed(from_tree(tree, engine).expand({"a": values * 20})))


def test_a_branch_that_is_not_chosen_neither_fails_nor_calls(engine):
    seen = []
    noted = Function("noted", lambda text: seen.append(text) or text, Type.TEXT)
    a = build.column("a")
    halved = build.number(build.arith("div", build.const(10), build.parse_int(a)))
    tree = build.select(build.compare("eq", a, build.const("0")), build.const("zero"), build.call(noted, halved))
    assert from_tree(tree, engine).expand({"a": ["5", "0", "5", "2"]}).to_pylist() == ["2", "zero", "2", "5"]
    assert seen == ["2", "5"]


def test_more_distinct_arguments_than_a_memo_keeps():
    values = [f"{'long key ' * (number % 7)}{number % 70_000}" for number in range(150_000)]
    result = from_tree(build.call(UPPER, build.column("a")), "native").expand({"a": values}, threads=1)
    assert result.to_pylist() == [value.upper() for value in values]
