import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stampmill
from stampmill.compiler import build
from stampmill.ops.text import CONTROLS, Constraint, Nameless
from twins import agreed, from_tree, listed


def verdicts(rule, values):
    tree = build.printed(build.passes(build.column("a"), rule))
    answers = agreed(lambda engine: listed(from_tree(tree, engine).expand({"a": values})))
    assert len(answers) == len(values)
    return [answer == "true" for answer in answers]


@pytest.mark.parametrize("position", Nameless)
def test_every_short_path(position):
    values = ["".join(letters) for size in range(6) for letters in itertools.product("a./\\ :", repeat=size)]
    values += [root + value for root in ("s3://", "a/b://", ". ://") for value in values[:300]]
    assert set(verdicts(Constraint(nameless=position), values)) == {True, False}


@pytest.mark.parametrize(
    ("value", "positions"),
    [
        ("a/b c/...", 0),
        ("\u3000", Nameless.WHOLE),
        ("\t.", Nameless.WHOLE),
        ("/", Nameless.WHOLE | Nameless.FIRST | Nameless.LAST),
        ("./a", Nameless.FIRST),
        ("s3://b/a/", Nameless.ROOT | Nameless.LAST),
        ("\\\\host\\a", Nameless.FIRST | Nameless.ROOT),
        ("s3://b//a", Nameless.ROOT | Nameless.INNER),
        ("a/\n/b", Nameless.INNER),
        ("x" * 15 + "/./b", Nameless.INNER),
    ],
)
def test_one_value_among_plain_ones(value, positions):
    for position in Nameless:
        passed = verdicts(Constraint(nameless=position), ["eu-west"] * 300 + [value] + ["a.b/c"] * 300)
        assert [row for row, is_passed in enumerate(passed) if not is_passed] == [300] * bool(position & positions)


def test_options():
    values = ["-r", "--force", "-Z", "-", "--", "-1", "-.5", "a-b", "---a", "-é", "-[", "", "r"]
    assert verdicts(Constraint(options=True), values) == [False] * 3 + [True] * 10


rules = st.builds(
    Constraint,
    characters=st.frozensets(st.sampled_from("*/ "), max_size=1),
    pairs=st.frozensets(st.sampled_from(["--", "*/", "a-"])),
    last=st.frozensets(st.sampled_from("-/")),
    segments=st.frozensets(st.sampled_from([".", ".."])),
    empty=st.booleans(),
    nameless=st.integers(0, 31),
    options=st.booleans(),
)
texts = st.text("a./\\ :-*\t\x1c\xa0数", max_size=6) | st.text("abc./-", max_size=40)


@settings(max_examples=200)
@given(rules, st.lists(texts, min_size=1, max_size=30))
def test_rules_together(rule, values):
    assert verdicts(rule, values) == [rule.objection(value) is None for value in values]


BEYOND_ASCII = [chr(code) for code in range(128, 0x3100)] + list("数\ufeff\U0001f600\U00020000\U0010ffff")


@pytest.mark.parametrize(
    "rule",
    [Constraint(CONTROLS, nameless=31), Constraint(symbols=True), Constraint(frozenset("é"))],
    ids=["blanks", "symbols", "é"],
)
def test_each_character_beyond_ascii(rule):
    values = [f"é/{character}" if ord(character) % 2 else character for character in BEYOND_ASCII]
    assert verdicts(rule, values) == [rule.objection(value) is None for value in values]


@pytest.mark.parametrize("blank", ["\x85", "\x9f", "\xa0", "\u1680", "\u2003", "\u205f", "\u3000"], ids=ascii)
def test_one_blank_at_each_place_in_a_block(blank):
    for shift in range(0, 70, 3):
        values = ["x" * (shift + 1), blank, *["東京はé"] * 300]
        assert verdicts(Constraint(CONTROLS, nameless=Nameless.WHOLE), values) == [True, False] + [True] * 300


@pytest.mark.parametrize("value", ["*", "a//b", ""])
def test_one_refused_value_at_each_place_in_a_long_block(value):
    rule = Constraint(frozenset("*"), empty=True, nameless=Nameless.INNER)
    for shift in range(1, 140):
        assert verdicts(rule, ["x" * shift, value, *["eu-west"] * 300]) == [True, False] + [True] * 300


@pytest.mark.parametrize("text", ["/d/{x}/p", "cp {x} /d", "where a = '{x}'", "/* {x} */", "/d/k={x}"])
def test_each_ascii_character_in_a_long_block(text):
    """The quickest screen takes bytes in fours, and must pass none that a value alone is refused for."""
    template = stampmill.compile(text, engine="native")
    for character in map(chr, range(128)):
        for value in (character, f"a{character}b", f"a{character * 2}b", f"a/{character * 2}", f"{character}a"):
            [alone] = template.expand({"x": [value]}, on_error="null").to_pylist()
            among = template.expand({"x": ["plain_text"] * 40 + [value] + ["plain_text"] * 40}, on_error="null")
            assert among[40].as_py() == alone
