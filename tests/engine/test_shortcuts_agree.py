"""A call's shortcut gives what its Python function gives, and leaves it only the rare rows."""

import json
import random
from functools import partial

import pytest

import stampmill
from stampmill.compiler import build
from stampmill.dialects.common.java_regex import replacing
from stampmill.dialects.dataarts import json_values
from stampmill.engine import assembly
from stampmill.errors import Source
from twins import agreed, from_tree, listed

A = build.column("a")
SPAN = Source("x").span()


@pytest.fixture
def asked(monkeypatch):
    """The names of the functions that the native engine asks Python for, once for each time."""
    names, answer = [], assembly.answer
    monkeypatch.setattr(
        assembly, "answer", lambda function, *rest: names.append(function.name) or answer(function, *rest)
    )
    return names


def expanded(tree, values):
    caught = build.select(build.succeeds(tree), tree, build.const("fails"))
    return agreed(lambda engine: listed(from_tree(caught, engine).expand({"a": values})))


def random_regex(chosen, depth):
    def atom():
        if depth and chosen.random() < 0.35:
            opener = chosen.choice(["(", "(", "(?:", "(?i:"])
            return opener + "|".join(random_regex(chosen, depth - 1) for _ in range(chosen.randint(1, 2))) + ")"
        return chosen.choice(["a", "a", "b", "é", ".", "[ab]", "[^a]", r"\d", r"\s", r"\W", "[à-ÿ数]"])

    def piece():
        if chosen.random() < 0.15:
            return chosen.choice(["^", "$", r"\b", r"\B", r"\z", "(?=a)", "(?!b)", "(?<=é)", "(?<![ab])"])
        count = chosen.choice(["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}"])
        return atom() + count + chosen.choice(["", "", "?", "+"] if count else [""])

    return "".join(piece() for _ in range(chosen.randint(0 if depth < 2 else 1, 3)))


@pytest.mark.parametrize("change", [replacing.replace_all, partial(replacing.replace_all, only_first=True)])
def test_random_regexes(change):
    chosen, native = random.Random(1), 0
    for _ in range(500):
        regex = f"({random_regex(chosen, 2)})"
        groups = regex.count("(") - regex.count("(?")
        replacement = "<" + "|".join(f"${group}" for group in range(min(groups, 9) + 1)) + ">"
        alphabet = chosen.choice(["ab", "aabA1 ", "abé数\U0001f600", "ab\r\n\x85\u2028"])
        values = ["".join(chosen.choices(alphabet, k=chosen.randrange(8))) for _ in range(30)]
        tree = change(A, build.const(regex), build.const(replacement), SPAN)
        native += tree.attribute.shortcut is not None
        found = listed(from_tree(tree, "native").expand({"a": [*values, None]}))
        assert found == [*(tree.attribute.run(value, regex, replacement) for value in values), None], regex
    assert native > 300


@pytest.mark.parametrize(
    ("regex", "replacement", "text"),
    [
        ("(a|aa)+b", "-", "a" * 22),
        ("(?:a|bc)+", "-", "abc" * 2000),
        ("a+", "-", "a" * 70_000),
        ("a()", "x" * 99, "a" * 99),
    ],
    ids=["work", "choices", "length", "growth"],
)
def test_a_costly_row_is_left_to_python(asked, regex, replacement, text):
    tree = replacing.replace_all(A, build.const(regex), build.const(replacement), SPAN)
    assert "fails" not in expanded(tree, ["ab", text, None, "c"])
    assert asked == ["replaceAll"] * 2  # once on the vector path, and once on the portable one


def random_json(chosen, depth):
    def space():
        return chosen.choice(["", "", "", " ", "\r\n\t"])

    if not depth or chosen.random() < 0.2:
        texts = ["", "x", "é\U0001f600", 'a"\\/\b\f\n\r\t', "\ud800", "\udc00\ud800"]
        numbers = [
            "0",
            "-0",
            "-12",
            "1.50",
            "-0.0",
            "1E+2",
            "2e-400",
            "1e999",
            str(2**63 - 1),
            str(2**63),
            "12345678.9",
        ]
        return chosen.choice([*map(json.dumps, texts), '"é\\/\\u00E9\\u6570"', *numbers, "true", "false", "null"])
    items = [space() + random_json(chosen, depth - 1) + space() for _ in range(chosen.randrange(4))]
    if chosen.random() < 0.3:
        return f"[{','.join(items) or space()}]"
    names = ['"a"', '"a"', '"\\u0061"', '"é"', '"\\u00e9"', '"ab"']
    return "{" + (",".join(f"{space()}{chosen.choice(names)}{space()}:{item}" for item in items) or space()) + "}"


def damaged(chosen, text):
    place = chosen.randrange(len(text))
    return text[:place] + chosen.choice(["", *'"\\,:]}0.e-u\n\x0b ?']) + text[place + chosen.choice([0, 1, 1000]) :]


@pytest.mark.parametrize("path", ["$", "a", "a.a", "é", "[1]", "a[0]", "[0].a", "[-1]"])
def test_json_paths(path):
    chosen = random.Random(2)
    values = [random_json(chosen, chosen.randrange(4)) for _ in range(2000)]
    values += [damaged(chosen, value) for value in values]
    values += [None, "", "NaN", "\ufeff1", "[" + "1" * 5000 + "]", *("[" * depth + "]" * depth for depth in (64, 65))]
    value = json_values.at_path(A, build.const(path), SPAN, SPAN)
    shown = build.concat([build.call(json_values.TO_TEXT, value), "=", build.call(json_values.TO_JSON, value)])
    assert len(set(expanded(build.or_else(shown, build.const("nothing"), cells_too=False), values))) > 15


@pytest.mark.parametrize(
    ("dialect", "placeholder", "cell", "text"),
    [
        ("dataarts", "#{StringUtil.upperCase(a)}", "Straße é", "STRASSE É"),
        ("dataarts", "#{StringUtil.capitalize(a.toLowerCase())}", "ÉCOLE", "École"),
        ("dataarts", "#{StringUtil.strip(a)}", "\u3000 é ", "é"),
        ("dataarts", '#{StringUtil.replace(a,"east","é")}', "us-east-1", "us-é-1"),
        ("dataarts", '#{StringUtil.split(a,"-_")[1]}', "-us__east-1", "east"),
        ("dataarts", '#{StringUtil.splitByWholeSeparator(a,"::")[1]}', "a::::b::", "b"),
        ("dataarts", '#{StringUtil.split(JSONUtil.path(a,"k"),",")[1]}', '{"k":"a,b"}', "b"),
        ("dataarts", '#{StringUtil.splitPreserveAllTokens(a,",")[2]}', "a,,b", "b"),
        ("dataarts", '#{StringUtil.splitByWholeSeparatorPreserveAllTokens(a,"::")[2]}', "a::::b", "b"),
        ("dataarts", '#{StringUtil.replaceFirst(a,"[0-9]+","N")}', "a12b3", "aNb3"),
        ("dataarts", '#{StringUtil.replaceIgnoreCase(a,"Été","x")}', "éTÉ/ÉtÉ", "x/x"),
        ("airflow", "{{ a | int }}", "-7.9", "-7"),
        ("dataarts", '#{StringUtil.leftPad(a,4,"0")}', "é7", "00é7"),
        ("dataarts", "#{StringUtil.isBlank(a)}", " é", "false"),
        ("dataarts", '#{StringUtil.equalsIgnoreCase(a,"Été")}', "éTÉ", "true"),
        ("dataarts", '#{StringUtil.countMatches(a,"aa")}', "aaaaa", "2"),
        ("dataarts", "#{StringUtil.getDigits(a)}", "é1-٣", "1٣"),
        ("dataarts", "#{StringUtil.deleteWhitespace(a)}", "a \u2003b", "ab"),
        ("dataarts", '#{JSONUtil.path(a,"u.ids[1]")}', '{"u": {"ids": [1, 2.5e7]}}', "2.5E7"),
        ("dataarts", "#{JSONUtil.parse(a).u.ids[0] + 1}", '{"u": {"ids": [1, 2.5e7]}}', "2"),
        ("oozie", "${a / 2}", "19.99", "9.995"),
        ("oozie", r"${replaceAll(a, '^(\\w+)-(\\d+)$', '$2/$1')}", "us-12", "12/us"),
    ],
)
def test_usual_rows_need_no_python(asked, dialect, placeholder, cell, text):
    def render(engine):
        return stampmill.compile(placeholder, dialect, escape="none", engine=engine).render({"a": cell})

    assert agreed(render) == text
    assert not asked


@pytest.mark.parametrize(
    ("steps", "cell", "words"),
    [
        (".u.v", '{"u": 1}', "must be a list or map, not an integer"),
        (".u.v", '{"w": 1}', "the value before '.v' is null"),
        (".u[1]", '{"u": [1]}', "the index 1 is out of range for a list of 1"),
        (".u", '{"u": 1', "not valid JSON"),
    ],
)
def test_steps_into_json_fail_as_steps_and_not_as_a_path(compile, steps, cell, words):
    with pytest.raises(stampmill.DataError, match=words):
        compile(f"#{{JSONUtil.parse(a){steps}}}", "dataarts").render({"a": cell})


@pytest.mark.parametrize("index", [-1, 2])
def test_an_index_outside_a_split_text(compile, index):
    with pytest.raises(stampmill.DataError, match=f"the index {index} is out of range for a list of 2"):
        compile(f'#{{StringUtil.split(a,",")[{index}]}}', "dataarts").render({"a": "a,,b"})


@pytest.mark.parametrize("method", ["splitPreserveAllTokens", "splitByWholeSeparatorPreserveAllTokens"])
@pytest.mark.parametrize(("cell", "index", "count"), [("", 0, 0), ("a,,b", 3, 3), ("a,", -1, 2)])
def test_an_index_outside_a_text_that_keeps_its_empty_parts(compile, method, cell, index, count):
    with pytest.raises(stampmill.DataError, match=f"the index {index} is out of range for a list of {count}"):
        compile(f'#{{StringUtil.{method}(a,",")[{index}]}}', "dataarts").render({"a": cell})


@pytest.mark.parametrize(
    "call", ['replaceIgnoreCase(a,"{}","<é>")', 'replaceOnceIgnoreCase(a,"{}","")', 'removeIgnoreCase(a,"{}")']
)
def test_replacing_in_any_case(call):
    chosen, letters = random.Random(2), "iI\u0130\u0131kK\u212aß\u1e9e\u03c3\u03c2\u03a3\u01c4\u01c5\u01c6-"
    changed = 0
    for _ in range(60):
        text = f"#{{StringUtil.{call.format(''.join(chosen.choices(letters, k=chosen.randint(1, 2))))}}}"
        cells = [None, *("".join(chosen.choices(letters, k=chosen.randrange(12))) for _ in range(40))]
        found = agreed(
            lambda engine, text=text, cells=cells: listed(
                stampmill.compile(text, "dataarts", escape="none", engine=engine).expand({"a": cells})
            )
        )
        changed += sum(one != cell for one, cell in zip(found, cells, strict=True))
    assert changed > 300


def test_the_filter_int_does_not_round_a_long_integer_into_range(compile):
    with pytest.raises(stampmill.DataError, match="64 bits"):
        compile("{{ a | int }}", "airflow").render({"a": str(-(2**63) - 1)})
