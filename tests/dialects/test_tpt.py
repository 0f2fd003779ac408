import functools
import pickle
import re
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest

import stampmill
from script_helpers import compiler_in, diagnostics, parsed
from stampmill.compiler.guard import MODES
from stampmill.compiler.parsed import Origin
from stampmill.errors import DataError, LimitError, TemplateError, UsageError

SETS = "SET s = 'it''s'; SET n = -1; SET w = db.tab; SET q = \"a'b\"; SET l = [1,  @s || '!'];\n"
JOB = "DEFINE JOB j\n(\n    APPLY TO OPERATOR ($LOAD);\n);"


@pytest.fixture
def script(compile):
    return functools.partial(compile, dialect="tpt")


@pytest.fixture
def files(tmp_path, engine):
    return compiler_in(tmp_path, "tpt", engine)


@pytest.mark.parametrize(
    "text",
    [
        "'@a /* \n SET a = 1; \\' \"@a '\" /* @a ' /* */",
        "USING CHARACTER SET UTF8 a VARCHAR(1) CHARACTER SET LATIN, include INTEGER",
        "$LOAD $$JOBID :a ${DB} $(DB) {{ db }} -- x",
        "a || 'b' || 'c', 'a' || 'b' || $JOBID, ('a') || 'b', 'a' || 1",
        "a \r\n\r\n\r\n\tb",
        "",
    ],
)
def test_text_passes_through(script, text):
    assert script(text).render() == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@S @n @w @q @l", "'it''s' -1 db.tab \"a'b\" [1,  'it''s!']"),
        ("@s || @n || @w || @q", "'it''s-1db.taba''b'"),
        ("'a' /* 1 */ ||\n /* 2 */ 'b',", "'ab' /* 1 */ /* 2 */,"),
        ("c || /* 1 */ @s  || @n", "c || /* 1 */ 'it''s'  || -1"),
        ("-- it's @n\n@n", "-- it's @n\n-1"),
        ("-- SET n = 2;\n@n", "-- SET n = 2;\n-1"),
        ("'a' -- c\n|| 'b', x", "'ab' -- c\n, x"),
        ("@later\nset later = 'a@n'", "'a@n'\n"),
        ("SET log = @s || $JOBID; @log || 'x'", "'it''s' || $JOBID || 'x'"),
        ("SET unused = @gone; SET loop = @loop; SET e = []; @e", "[]"),
        (
            "SET t = '08'; INTEGER a = @t, $A[@t] $B() [ @t ], C = [@t]",
            "INTEGER a = 08, $A[08] $B() [ 08 ], C = ['08']",
        ),
        ("(\n  SET a = 1; SET b = 2;\n\n  SET c = 3\n\n  x SET d = 4; y /* z */\n)", "(\n\n  x y /* z */\n)"),
    ],
)
def test_values_and_chains(script, text, expected):
    assert script(SETS + text).render() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@ss", "'ss' is not defined(.|\n)*did you mean 's'"),
        ("SET S = 'it''s';", "'S' is set twice"),
        ("SET a = @b; SET b = 'x' || @A; @a", "itself in a cycle: a -> b -> a"),
        ("'a", "string is never closed"),
        ("/* a", "comment is never closed"),
        ("SET a = [1, 2;", "array is never closed"),
        ("SET a = [@l]; @a", "cannot hold an array"),
        ("SET a = ;", "expected a value"),
        ("SET a = SET b = 1", "expected a value"),
        ("SET a = 'x' || ;", "expected a value"),
        ("SET = 1;", "no name"),
        ("SET a = 1, b = 2;", "expected ;"),
        ("@'a'", "followed by a variable's name"),
        ("@@s", "followed by a variable's name"),
        ("'a' || @l", "is an array"),
        ("c || @l", "is an array"),
        ("integer a = @s", "must be an integer(.|\n)*SET at line 1"),
        ("reader[@s]", "must be an integer"),
        ("INCLUDE 'a';", "compile_file"),
    ],
)
def test_errors(script, text, message):
    with pytest.raises(TemplateError, match=message) as caught:
        script(SETS + text).render()
    assert caught.value.span.line == 2


def test_the_strongest_source_wins_and_origins_say_so(files, tmp_path):
    tree = {"a": "SET a=1 SET b=1 SET c=1 SET d=1 SET e=@gone\n@a@b@c@d@e", "g": "B=2 c=2 d=2 e=2", "l": "c=3 d=3"}
    template = files(tree, global_vars="g", local_vars="l", command_line="D=4, e=4", vars={"E": 5})
    assert template.render() == "12345"
    assert parsed(template).origins[-1] == Origin(
        "E",
        "5",
        "vars (-D)",
        (
            "the command line (-u)",
            f"the global file at {tmp_path / 'g'}, line 1, column 13",
            f"SET at {tmp_path / 'a'}, line 1, column 37",
        ),
    )
    assert parsed(template).files == tuple(str(tmp_path / name) for name in "agl")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_variable_files(files, encoding):
    text = "/* it's */ a = 'é'\r\n\r\n,b = td-1.example.com c = 3;\r\nSET d = 'x\r\ny',"
    template = files({"a": "@a @b @c @d", "v": text.encode(encoding), "g": ""}, local_vars="v", global_vars="g")
    assert template.render() == "'é' td-1.example.com 3 'x\ny'"


@pytest.mark.parametrize(
    "line", ["a = <hunter2>", "a = my hunter2", "a = 'hunter2", "hunter2", "= hunter2", "a =\nb=1"]
)
def test_a_bad_variable_file_gives_the_line_and_no_text(files, line):
    with pytest.raises(TemplateError, match="v, line 2") as caught:
        files({"a": "", "v": f"x = 1\n{line}"}, local_vars="v")
    assert "hunter2" not in str(caught.value)


def test_includes(files, tmp_path):
    tree = {
        "a": "SET d = 'sub';\n(\n  include @d || '/i'\n  INCLUDE 'empty';\n  @x\n)",
        "sub/i": "  SET x = 1;\r\n  INCLUDE 'j';\r\n  INCLUDE 'k'; @x\r\n",
        "j": "  near",
        "sub/j": "far",
        "sub/k": "  k\n",
        "empty": "",
    }
    template = files(tree)
    assert template.render() == "(\n  near\n  k 1\n  1\n)"
    assert parsed(template).trace[0] == f"include {tmp_path / 'sub/i'} at {tmp_path / 'a'}, line 3, column 3"


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        ("INCLUDE 'a'", "includes itself"),
        ("INCLUDE 'gone'", "cannot find"),
        ("INCLUDE @p; SET p = 'x';", "not known at this point"),
        ("SET X = 2;", "set twice"),
        ("@gone", "not defined"),
        ("'a", "never closed"),
    ],
)
def test_an_error_in_an_include_gives_the_chain(files, tmp_path, inner, message):
    with pytest.raises(TemplateError, match=message) as caught:
        files({"a": "SET x = 1;\nINCLUDE 'b';", "b": inner}).render()
    assert caught.value.file == str(tmp_path / "b")
    assert caught.value.trail == (f"included at {tmp_path / 'a'}, line 2, column 1",)


def test_an_error_in_a_value_gives_its_use(script):
    with pytest.raises(TemplateError) as caught:
        script("SET a = @gone;\n @a").render()
    assert (caught.value.span.line, caught.value.trail) == (1, ("in the value of a, used at line 2, column 2",))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("O'Hara @x", "'O''Hara @x'"),
        ("007", "'007'"),
        (-7, "-7"),
        (1.5, "'1.5'"),
        (True, "'true'"),
        (["a'", "b"], "['a''', 'b']"),
        ([1, 2], "[1, 2]"),
        ([], "[]"),
        ({"a": 1}, "'{\"a\":1}'"),
    ],
)
@pytest.mark.parametrize("escape", ["guard", "sql", "none"])
def test_vars_and_columns_agree(script, value, expected, escape):
    assert script("@v", vars={"V": value}).render() == expected
    template = pickle.loads(pickle.dumps(script("@v", escape=escape)))
    assert template.render({"V": value}) == expected
    assert template.expand({"V": [value, None]}).to_pylist() == [expected, None]


def test_placeholders_fold_into_literals_with_no_call(script):
    template = script("SET Log = @Tab || '_''' || @N; SET l = [@n, @tab]; @Log, 'x' || @log, @l", escape="none")
    assert template.variables == ("Tab", "N")
    records = pa.table({"tab": ["a'"], "n": pa.array([3], pa.int8())})
    assert template.expand(records).to_pylist() == ["'a''_''3', 'xa''_''3', [3, 'a''']"]
    assert "= call" not in template.explain()


def test_list_columns_are_checked(script):
    for text, value, message in [
        ("'a' || @v", [1], "part of a"),
        ("@v", ["a", None], "null"),
        ("@v", [".."], "segment"),
    ]:
        with pytest.raises(DataError, match=message):
            script(text).expand({"v": [value]})


@pytest.mark.parametrize("escape", MODES)
def test_integer_places_are_checked_under_every_mode(script, escape):
    template = script("INTEGER a = @n, $LOAD[@n]", escape=escape)
    assert template.expand({"n": ["04"]}).to_pylist() == ["INTEGER a = 04, $LOAD[04]"]
    for bad in ("1]", "", " 1", "1.0", [1]):
        with pytest.raises(DataError, match=r"row 1, column 'n'.*@n must be an integer"):
            template.expand({"n": [bad]})


@pytest.mark.parametrize(
    ("text", "good", "expected", "bad"),
    [
        ("'DROP TABLE ' || @v", "db.t", "'DROP TABLE db.t'", "t; DROP"),
        ("'d = ''' || @v || ''''", "a; b", "'d = ''a; b'''", "O'Hara"),
        ("@v || '_lg'", "O'Hara b", "'O''Hara b_lg'", "a\nb"),
        ("SET l = @v || '_lg'; @l, 'DROP ' || @l", "t", "'t_lg', 'DROP t_lg'", "a b"),
    ],
)
def test_the_guard_judges_a_placeholder_in_its_literal(script, text, good, expected, bad):
    assert script(text).expand({"v": [good]}).to_pylist() == [expected]
    with pytest.raises(DataError, match="row 2, column 'v'"):
        script(text).expand({"v": [good, bad]})


def test_sql_escapes_come_before_doubling(script):
    assert script("'d = ''' || @v || ''''", escape="sql").render({"v": "O'H"}) == "'d = ''O''''H'''"


def test_names_that_clash(script):
    with pytest.raises(TemplateError, match="per_record"):
        script("SET a = 1; @a").render({"A": 2})
    with pytest.raises(DataError, match="two columns"):
        script("@a").render({"a": 1, "A": 2})
    with pytest.raises(UsageError, match="both 'a' and 'A'"):
        script("@a", vars={"a": 1, "A": 2})
    assert script("@b", vars={"a": 1, "A": 2}).render({"b": 3, "c": 1, "C": 2}) == "3"
    template = script("SET a = [1]; @a", per_record=["A"])
    assert (template.render(), template.render({"a": "x"})) == ("[1]", "'x'")


def test_a_job_with_templates_carries_its_settings(script):
    template = script("SET Log = @Tab || '_lg';\n" + JOB, command_line="n = 1, DbPwd = 'x'")
    records = {"tab": ["a", "b"], "SkipRows": ["5", None], "no name": [1, 2], "Secret": ["x", "y"]}
    records |= {"when": [datetime(2024, 1, 1)] * 2}
    assert template.expand(records, at="when").to_pylist() == [
        JOB.replace("(\n", "(\n    SET Log = 'a_lg';\n    SET n = 1;\n    SET tab = 'a';\n    SET SkipRows = 5;\n"),
        JOB.replace("(\n", "(\n    SET Log = 'b_lg';\n    SET n = 1;\n    SET tab = 'b';\n"),
    ]
    assert template.variables == ("Tab",)
    assert diagnostics(template) == []
    assert script(JOB).render() == JOB


def test_only_columns_that_are_read_are_carried(script):
    record = {"ssn": "078", "api_token": "t", "LoadTargetTable": "t", "maxsessions": "4", "Own": "o", "Format": "7"}
    with pytest.warns(UserWarning, match="get no SET: 'ssn', 'api_token'; "):
        text = script(JOB, per_record=["own"]).render(record)
    assert re.findall("SET (.*);", text) == ["LoadTargetTable = 't'", "maxsessions = 4", "Own = 'o'", "Format = '7'"]
    with pytest.warns(stampmill.MaskingWarning, match="@TargetUserPassword"):
        assert script(JOB).render({"TargetUserPassword": "hunter2"}) == JOB


def test_columns_are_written_by_their_types(script):
    table = pa.table({"a": [8], "b": [["3807", "it's"]], "c": [[1, 2]], "d": [True], "e": [1.5], "f": ["8"]})
    texts = script("@a @b @c @d @e @f", escape="none").expand(table).to_pylist()
    assert texts == ["8 ['3807', 'it''s'] [1, 2] 'true' '1.5' '8'"]


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("A = @AccessKey", "AccessKey", "hunter2"),
        ("VARCHAR UserPassword = @X", "X", "hunter2"),
        ("SET Y = @X; UserPassword = @Y, B = @X", "X", "hunter2"),
        ("InitStr = 'user=u pwd=' || @X", "X", "hunter2"),
        ("InitStr = @X", "X", "S3Bucket=b S3SecretKey=hunter2"),
        ("SET TargetUserPassword = @X;" + JOB, "X", "hunter2"),
    ],
)
def test_a_variable_that_sets_a_secret_is_withheld(script, text, name, value):
    with pytest.warns(stampmill.MaskingWarning, match=f"@{name}.*--show-secrets"):
        template = script(text, vars={name: value})
    assert "hunter2" not in template.render() + template.explain()
    assert b"hunter2" not in pickle.dumps(template)
    assert "hunter2" in script(text, vars={name: value}, show_secrets=True).render()


def test_other_scripts_carry_nothing(script):
    for text in (JOB.replace("$LOAD", "a $JOBID $$JOBID ${X} '$LOAD'"), "STEP s ($LOAD)"):
        assert script(text, vars={"a": 1}).render({"b": 2}) == text


def test_secrets_stay_references(script):
    text = "SET MyPassword = 'hunter2'; SET c = 'u,' || @mypassword; @MyPassword @c @APwd"
    template = script(text)
    assert template.render({"apwd": "hunter2"}) == "@MyPassword 'u,' || @mypassword @APwd"
    assert template.variables == ()
    assert "hunter2" not in template.explain()
    assert script(text, show_secrets=True).render({"apwd": "x"}) == "'hunter2' 'u,hunter2' 'x'"
    assert b"hunter2" not in pickle.dumps(
        script("@a @pwd @secret", command_line="pwd='hunter2'", vars={"secret": "hunter2"})
    )


@pytest.mark.parametrize(
    "text",
    [
        "UserPassword = 'a hunter2', TdpId = @gone",
        "SET Pwd =\n 'a' || 'hunter2'; @gone",
        "SET Password = 'hunter2",
        "InitStr = 'AccessKey=hunter2 ' || @gone",
        "SET pwd = 'x'; SET pwd = hunter2;",
        "SET X = 'hunter2'; UserPassword = @X, TdpId = @gone",
    ],
)
def test_errors_never_quote_a_password(script, text):
    with pytest.raises(TemplateError, match="line") as caught:
        script(text).render()
    assert "hunter2" not in str(caught.value)


def test_diagnostics(files):
    text = (
        "SET t = 'x'; SET n = 1; SET spare = 2; SET org = 1;\n"
        "'from @T, @other, a@org.com' @org VARCHAR a = @n, INTEGER b = 'x', VARCHAR c = 2, INTEGER d = @n"
    )
    assert diagnostics(files({"a": text, "g": "shared = 1"}, global_vars="g")) == [
        ("variable-in-string", "@T is inside a string, where it is not replaced"),
        ("attribute-type", "a is declared VARCHAR, but its value is an integer"),
        ("attribute-type", "b is declared INTEGER, but its value is a string"),
        ("attribute-type", "c is declared VARCHAR, but its value is an integer"),
        ("unused-name", "'spare', from SET, is never used"),
    ]


def doubling(seed, times):
    return f"SET a0 = {seed};" + "".join(f"SET a{n + 1} = @a{n} || @a{n};" for n in range(times)) + f"@a{times}"


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        pytest.param({"a": doubling("'x'", 40)}, "16 MiB|steps", id="text"),
        pytest.param({"a": doubling("@column", 40)}, "pieces|steps", id="placeholders"),
        pytest.param({"a": doubling("''", 500)}, "deeper", id="nesting"),
        pytest.param({str(n): f"INCLUDE '{n + 1}'" for n in range(40)}, "deeper", id="include depth"),
        pytest.param({str(n): f"INCLUDE '{n + 1}'" * 2 * (n < 30) for n in range(31)}, "steps", id="includes"),
    ],
)
def test_limits(tmp_path, tree, message):
    with pytest.raises(LimitError, match=message):
        compiler_in(tmp_path, "tpt", "python")(tree)


def test_values_that_double_nothing_are_quick(script):
    assert script(doubling("''", 60)).render() == "''"


def test_a_column_is_checked_once_and_not_escaped_where_quotes_are_refused(script):
    template = script("@t, @t || '_lg', 'DROP ' || @t, 'a = ''' || @t || ''''")
    assert (template.explain().count("= passes"), template.explain().count("= escape")) == (1, 0)
    with pytest.raises(DataError, match="could change the statement"):
        template.expand({"t": ["O'Hara"]})


def test_the_example(engine):
    folder = Path(__file__).parents[2] / "examples/tpt"
    template = stampmill.compile_file(folder / "load.tpt", local_vars=folder / "jobvars.txt", engine=engine)
    job = template.render({"Tab": "orders", "Loaders": "4"})
    for line in ("SET LogTable = 'stage.orders_lg';", "SET TargetUserName = 'etl';", "$LOAD [4]", "'orders.csv'"):
        assert line in job
    assert "changeme" not in job
    assert diagnostics(template) == []
