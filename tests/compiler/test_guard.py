import itertools
import shlex
import sqlite3
import subprocess
from urllib.parse import unquote

import pytest

import stampmill
from stampmill.compiler import build
from stampmill.compiler.parsed import Parsed
from stampmill.errors import DataError

AWKWARD = [
    "plain",
    "O'Hara",
    "''",
    'say "hi"',
    "a b  c",
    "back\\slash",
    "ends\\",
    "\\'",
    "$HOME `echo x` $(echo y)",
    "'; drop table t; --",
    "*/ /* #",
    "line\nbreak\tand tab",
    "100% ~ {a,b} [c] ? *",
    "Zoë 東京",
]


@pytest.fixture
def expand(compile):
    """`<x>` stands for the column x. The row goes through `render` and through `expand`, which must agree."""

    def run(text, x, escape="guard", **others):
        for name in ("x", *others):
            text = text.replace(f"<{name}>", f"@{{{name}}}@")
        template = compile(text, "loader", escape=escape)
        record = {"x": x, **others}
        try:
            rendered = template.render(record, at="2024-03-01T09:30")
        except DataError:
            rendered = DataError
        [expanded] = template.expand([record], at="2024-03-01T09:30").to_pylist()
        assert expanded == rendered
        return expanded

    return run


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("/data/<x>/part", "New York"),
        ("/data/<x>/part", "a/b"),
        ("/data/<x>/part", "O'Hara & Sons; 100%"),
        ("/data/<x>/part", "a..b"),
        ("/data/<x>/part", "東京"),
        ("/data/part<x>.csv", ""),
        ("/data/<x>\n", "New York"),
        ("<x>", "./in/"),
        ("<x>.csv", "./out/Acme Inc."),
        ("../up/<x>", "a"),
        ("/t/dt=<x>/f", "2024-03-01 09:30"),
        ("where a = '<x>'", 'New York; "5" -- $1 `b`'),
        ("where a = '<x>'", ""),
        ("where a = '<x>'", "../a"),
        ('where a = "<x>"', "O'Hara; b"),
        ("where a = 'it''s <x>'", "a b"),
        ('{"city": "<x>"}', "L'Aquila"),
        ("echo \"Ann's <x> and Bob's\"", "O'Hara"),
        ("select * from <x>", "db.t_1"),
        ("select * from <x>", "Zoë東京"),
        ("select <x> from t", "a,b"),
        ("curl <x>", "https://u@h.example.com:80/a=b+c%20-d"),
        ("select 1 - <x>", "-1"),
        ("tool --glob '<x>'", "logs/*/a b"),
        ("ls /a/*/b '<x>'", "a b"),
        ("-- don't\nselect '<x>'", "New York"),
        ("-- don't\nselect '<x>' -- and won't", "New York"),
        ("/* the users' */ select '<x>' /* isn't */", "New York"),
        ("# don't\necho '<x>' # and won't", "New York"),
        ('cd "$(dirname "$0")"; echo "<x>"', "a b"),
        ("select 'C:\\', '<x>'", "a b"),
        ("select 'it\\'s', '<x>'", "a b"),
    ],
)
def test_ordinary_values_pass(expand, text, value):
    assert expand(text, value) == text.replace("<x>", value)


@pytest.mark.parametrize(
    ("text", "value", "objection"),
    [
        ("/data/<x>/part", "a\nb", r"holds '\n'"),
        ("/data/<x>/part", "a\x85", r"holds '\x85'"),
        ("/data/<x>/part", "..", "has the segment '..'"),
        ("/data/<x>/part", "a/../b", "has the segment '..'"),
        ("C:\\data\\<x>", "..\\b", "has the segment '..'"),
        ("/data/<x>/part", "", "is empty"),
        ("/data/<x>\n", "", "is empty"),
        ("/t/dt=<x>/f", "a/b", "holds '/'"),
        ("/t/dt=<x>.csv", "", "is empty"),
        ("/a/.<x>/b", ".", "has the segment '..'"),
        ("/a/<x>./b", "c/.", "has the segment '..'"),
        ("/a/..<x>", "/etc", "has the segment '..'"),
        ("/a/.<x>./b", "", "has the segment '..'"),
        ("rm <x>./b", ".", "has the segment '..'"),
        ("where a = '<x>'", "O'Hara", 'holds "\'"'),
        ("where a = '<x>'", "a\\", r"holds '\\'"),
        ("where a = '<x>'", "a\tb", r"holds '\t'"),
        ('echo "<x>"', 'a"b', "holds '\"'"),
        ('echo "<x>"', "$HOME", "holds '$'"),
        ('echo "<x>"', "`id`", "holds '`'"),
        ('echo "$<x>"', "(id)", "starts with '('"),
        ('echo "\\<x>"', "", "is empty"),
        ("hive -e \"select '<x>'\"", "O'Hara", 'holds "\'"'),
        ("hive -e \"select DATE'<x>'\"", "O'Hara", 'holds "\'"'),
        ('echo "$(ls <x>)"', "a;b", "holds ';'"),
        ('echo "$(ls "a" <x>)"', "a;b", "holds ';'"),
        ("cat <<END\n'<x>'\nEND\n", "$HOME", "holds '$'"),
        ("select * from <x>", "a b", "holds ' '"),
        ("select * from <x>", "a;b", "holds ';'"),
        ("select * from <x>", "a\u00a0b", r"holds '\xa0'"),
        ("select * from <x>", "a--b", "holds '--'"),
        ("select * from <x>", "", "is empty"),
        ("cat <x>", "../a", "has the segment '..'"),
        ("select 1 -<x>", "-1", "starts with '-'"),
        ("select 1 -<x>", -1, "starts with '-'"),
        ("select 1 -<x>", -1.5, "starts with '-'"),
        ("select <x>- 1", "a-", "ends with '-'"),
        ("select <x>* 1", "a/", "ends with '/'"),
        ("select `<x>` from t", "a`b", "holds '`'"),
        ("-- don't\nselect <x> -- won't", "1 or 1", "holds ' '"),
        ("# don't\necho <x> # won't", "a;b", "holds ';'"),
        ("select 1 -- '<x>'", "a\nb", r"holds '\n'"),
        ("select /* '<x>' */ 1", "*/ 2 /*", "holds '*/'"),
        ("it's <x>", "a b", "holds ' '"),
    ],
)
def test_values_that_could_change_the_structure_are_refused(expand, text, value, objection):
    with pytest.raises(DataError) as caught:
        expand(text, value)
    assert objection in caught.value.cause
    assert (caught.value.row, caught.value.column) == (1, "x")
    assert expand(text, value, "none") == text.replace("<x>", str(value))


def test_a_refusal_names_the_lowest_row_and_the_modes(compile):
    values = ["a"] * 700 + ["b'", "c'"]
    with pytest.raises(DataError) as caught:
        compile("where a = '@{x}@'").expand({"x": values})
    assert str(caught.value).startswith("""row 701, column 'x', value "b'": the value holds "'", which could change""")
    assert "sql, hive, shell, json or path" in caught.value.hint


def test_vars_dates_and_nulls_are_not_judged(compile, expand):
    assert compile("select @{x}@", vars={"x": "a; b"}).render() == "select a; b"
    assert expand('/d/@{dateformat("yyyy MM")}@/<x>', "a b") == "/d/2024 03/a b"
    assert expand("/d/<x>.<y>", None, y="a") is None


@pytest.mark.parametrize("text", ["/r/<x><y>/f", "/r/<x>.<y>/f", "/r/.<x><y>", "/r/<x><y>./f"])
def test_neighbours_are_refused_just_when_they_make_a_bad_segment(compile, text):
    template = compile(text.replace("<", "@{").replace(">", "}@"))
    for x, y in itertools.product(["", ".", "a", "a.", "a/", "./a", "/a", ".a"], repeat=2):
        path = text.replace("<x>", x).replace("<y>", y)
        if {"", ".", ".."} & set(path[1:].removesuffix("/").split("/")):
            with pytest.raises(DataError, match="could change the path"):
                template.expand([{"x": x, "y": y}])
        else:
            assert template.expand([{"x": x, "y": y}]).to_pylist() == [path]


def test_two_values_cannot_make_a_comment(expand):
    with pytest.raises(DataError, match="ends with '-'"):
        expand("select <x><y>", "1-", y="-2")


@pytest.mark.parametrize("value", [*AWKWARD, ""])
def test_sql_gives_the_value_back_from_a_database(expand, value):
    query = expand("-- it's a test\nselect '<x>', 'a<x>b' as \"c<x>\"", value, "sql")
    database = sqlite3.connect(":memory:")
    cursor = database.execute(query)
    assert (cursor.fetchall(), cursor.description[1][0]) == ([(value, f"a{value}b")], f"c{value}")
    database.close()


@pytest.mark.parametrize("value", [*AWKWARD, ""])
def test_shell_gives_the_value_back_from_sh(expand, value, tmp_path):
    command = expand("printf '%s|' <x> '<x>' \"<x>\" a<x>b", value, "shell")
    printed = subprocess.run(["sh", "-c", command], capture_output=True, check=True, cwd=tmp_path).stdout.decode()
    assert printed == f"{value}|{value}|{value}|a{value}b|"
    assert shlex.split(expand("echo <x> '<x>'", value, "shell")) == ["echo", value, value]


@pytest.mark.parametrize("value", [*AWKWARD, "../a", "a=b/c:d"])
def test_path_gives_the_value_back_as_one_segment(expand, value):
    _, table, partition, file = expand("/t/k=<x>/f", value, "path").split("/")
    assert (table, unquote(partition), file) == ("t", f"k={value}", "f")


@pytest.mark.parametrize(
    ("mode", "text", "value", "expected"),
    [
        ("hive", "select '<x>'", "O'Hara\\\n\"", "select 'O\\'Hara\\\\\\n\"'"),
        ("hive", 'select "<x>"', "a\"'", 'select "a\\"\'"'),
        ("hive", "select 'it\\'s <x>'", "'", "select 'it\\'s \\''"),
        ("sql", "select <x>", "db.t", "select db.t"),
        ("sql", "select 'Ann''s <x> and Bob''s'", "'", "select 'Ann''s '' and Bob''s'"),
        ("shell", "echo <x>", "a/b.c", "echo a/b.c"),
        ("path", "/t/k=<x>", "09:30 a/b", "/t/k=09%3A30 a%2Fb"),
        ("path", "/t/part<x>", "", "/t/part"),
    ],
)
def test_escapes(expand, mode, text, value, expected):
    assert expand(text, value, mode) == expected


@pytest.mark.parametrize(
    ("mode", "text", "value"),
    [
        ("sql", "select <x>", "1 or 1"),
        ("sql", "<x>", "1 or 1"),
        ("sql", "select '<x>'", "a\0"),
        ("sql", "select 1 -- '<x>'", "a\nb"),
        ("sql", "execute 'select ''<x>'''", "O'Hara"),
        ("hive", "select '<x>'", "${env:HOME}"),
        ("hive", "select '$<x>'", "{env:HOME}"),
        ("hive", "select '\\<x>'", "'"),
        ("hive", "hive -e \"select '<x>'\"", "O'Hara"),
        ("hive", "hive -e \"select '<x>'\"", "`id`"),
        ("shell", "hive -e \"select '<x>'\"", "O'Hara"),
        ("shell", "echo `ls <x>`", "a b"),
        ("shell", 'echo "$(ls "<x>")"', "a b"),
        ("shell", 'echo "$(a $(b $(c $(d))) "<x>")"', "a b"),
        ("shell", "echo $((<x> + 1))", "a[$(id)]"),
        ("shell", "echo ${a:-<x>}", "a}b"),
        ("shell", "echo $'<x>'", "\\'"),
        ("shell", "echo \\<x>", "a b"),
        ("shell", "echo # <x>", "a\nb"),
        ("shell", "cat <<END\n<x>\nEND\n", "a\nEND"),
        ("shell", "cat <x>", "../a"),
        ("path", "/t/<x>/f", ".."),
        ("path", "/t/<x>/f", "."),
        ("path", "/t/<x>/f", ""),
        ("path", "location '/t/<x>'", ""),
        ("path", "/t/<x>/f", "a\0"),
    ],
)
def test_modes_refuse_what_they_cannot_make_safe(expand, mode, text, value):
    with pytest.raises(DataError, match="could change"):
        expand(text, value, mode)


def template_of(engine, *parts, escape="guard"):
    return stampmill.Template(Parsed(build.concat(parts), "loader", None), escape, engine)


def test_a_choice_is_judged_branch_by_branch(engine):
    x = build.column("x")
    choice = build.select(
        build.compare("eq", x, build.const("a b")), build.const("1 = 1"), build.concat(["c = '", x, "'"])
    )
    template = template_of(engine, "where ", choice)
    assert template.expand({"x": ["a b", "New York"]}).to_pylist() == ["where 1 = 1", "where c = 'New York'"]
    with pytest.raises(DataError, match="row 2"):
        template.expand({"x": ["a b", "O'Hara"]})
    assert template_of(engine, "where ", choice, escape="sql").render({"x": "'"}) == "where c = ''''"


def test_a_choice_inside_quotes_stays_inside_them(engine):
    x = build.column("x")
    choice = build.select(build.compare("eq", x, build.EMPTY), build.const("none"), build.concat(["in ", x]))
    template = template_of(engine, "say '", choice, "'")
    assert template.expand({"x": ["", "a b"]}).to_pylist() == ["say 'none'", "say 'in a b'"]
    with pytest.raises(DataError, match="quoted text"):
        template.expand({"x": ["'"]})


def test_a_range_is_judged_by_its_body(engine):
    def body(index):
        return build.concat(["/d/", build.column("x"), "/", build.number(index)])

    template = template_of(engine, build.join_range(build.const(1), build.const(2), body, ","))
    assert template.expand({"x": ["a b"]}).to_pylist() == ["/d/a b/1,/d/a b/2"]
    with pytest.raises(DataError, match="segment"):
        template.expand({"x": [".."]})


@pytest.mark.parametrize(("start", "separator", "bad"), [("rm ", " ", "a,-rf"), ("rm /d", "/", "a,.")])
def test_a_separator_that_a_loop_leaves_out_once_still_starts_a_word(compile, start, separator, bad):
    loop = "{% for p in x.split(',') %}{{ 'SEPARATOR' if not loop.first }}{{ p }}{% endfor %}"
    template = compile(start + loop.replace("SEPARATOR", separator))
    assert template.render({"x": "a,b"}) == f"{start}a{separator}b"
    with pytest.raises(stampmill.DataError):
        template.render({"x": bad})
