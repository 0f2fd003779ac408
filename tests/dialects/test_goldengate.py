import functools
import pickle

import pytest

from script_helpers import compiler_in, diagnostics, parsed
from stampmill.errors import DataError, LimitError, TemplateError

PAIR = "MACRO #two PARAMS (#a, #b) BEGIN <#a|#b> END;\n"
LOGIN = "MACRO #login PARAMS (#who, #word) BEGIN USERID #who, PASSWORD #word END;\n"


@pytest.fixture
def script(compile):
    return functools.partial(compile, dialect="goldengate")


@pytest.fixture
def files(tmp_path, engine):
    return compiler_in(tmp_path, "goldengate", engine)


@pytest.mark.parametrize(
    "text",
    [
        "USERID c##admin\nTABLE a.b#, a.x$#y, a.# ##;",
        "-- it's #x ?y\nCOMMENT it's #x ?y\n  comment INCLUDE z",
        "SQLEXEC 'select #x,\n ?y -- it''s\nINCLUDE z' \"#x\"",
        "TABLE hr.t?b, hr.*?x, hr.$?x, hr.??x, hr.? ?1;",
        "DDL\nINCLUDE ALL,\ninclude objname a.*\nINCLUDE INSTRWORDS 'x'\nINCLUDE &\nUNMAPPED",
        "DDL & -- more\nINCLUDE anything",
        "TABLE hr.macro;\nCOLMAP (\nmacro = a,\ninclude = b,\nobey,\nmacro\n);\nINCLUDEUPDATES",
        "BEGIN NOW\nEND RUNTIME\nEND;\nNOLIST\nCMDTRACE ON\nLIST",
        "SETENV (X = 'a')\nGETENV (X) $X ${X}",
        "a \r\n\r\n\r\n\tb",
    ],
)
def test_text_passes_through(script, text):
    assert script(text).render() == text


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("#TWO\n( x , Y );", "<x|Y>;"),
        ("#two (f(a, b), 'c, )')", "<f(a, b)|'c, )'>"),
        ("#two ({a, {b, c}}, {d}{e})", "<a, {b, c}|{d}{e}>"),
        ("#two ({ }, )", "<|>"),
        ("#two (#two (1, 2), 3)", "<<1|2>|3>"),
        ("#two (a -- it's, )\n, b)", "<a -- it's, )\n|b>"),
        ("#two ({a -- c\n}, b)", "<a -- c\n|b>"),
        ("#two (a, -- first\n {b, c} -- second\n)", "-- first\n-- second\n<a|b, c>"),
        ("#two (a, &\n b &\n)", "<a|b>"),
        ("#two (a,\ncomment)", "<a|comment>"),
        ("COLMAP (\ncomment #two (1, 2))", "COLMAP (\ncomment <1|2>)"),
        ("comment = #two (1, 2)", "comment = <1|2>"),
        ("x#two (1, 2)", "x#two (1, 2)"),
    ],
)
def test_calls(script, call, expected):
    assert script(PAIR + call).render() == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("stg_#a", "stg_ord"),
        ("#a#b", "ordeu"),
        ("#a#_old #a#_#b #a##b #a#", "ord_old ord_eu ordeu ord"),
        ("#a-1 #a$x #a-#b", "ord-1 ord$x ord-eu"),
        ("x#c x#ab '#a'", "x#c x#ab '#a'"),
        ("#a--c\n", "ord--c\n"),
        ("\n  COMMENT it's #c END;\n", "COMMENT it's #c END;\n"),
        ("#two (p_#a, #b)", "<p_ord|eu>"),
        ("#a#two (1, 2)", "ord<1|2>"),
        ("TABLE hr.end; weekend; END RUNTIME;", "TABLE hr.end; weekend; END RUNTIME;"),
        ("", ""),
    ],
)
def test_bodies(script, body, expected):
    text = f"MACRO #m -- why\nPARAMS (#a, -- one\n#B) BEGIN {body} end\n;\n{PAIR}[#m (ord, eu)]"
    assert script(text).render() == f"[{expected}]"


def test_a_parameter_hides_a_macro_and_a_list_stays_one_argument(script):
    text = PAIR + "MACRO #k BEGIN no END; MACRO #m PARAMS (#k) BEGIN #two (#k, z) END;\n#m ({a, b})"
    assert script(text).render() == "<a, b|z>"


def test_names_in_a_body_are_looked_up_at_each_call(script):
    text = "MACRO #m PARAMS (#q) BEGIN #q-1 () END;\n#m (a)\nMACRO #q-1 BEGIN b END;\n#m (a)"
    assert script(text).render() == "a-1 ()\nb"


@pytest.mark.parametrize("mark", "$&z^]\\")
def test_macrochar(script, mark):
    text = f"MACROCHAR {mark}\nMACRO ~m PARAMS (~a, ~b) BEGIN #n ~a~b s_~a END;\n~m (x#, y)".replace("~", mark)
    assert script(text).render() == f"MACROCHAR {mark}\n#n x#y s_x#"


def test_definitions_leave_no_litter(script):
    text = "A\n\n  MACRO #a\n  BEGIN\n  END;  \n\nMACRO #b BEGIN END;\n\n"
    text += "B; MACRO #c BEGIN END;\nMACRO #d BEGIN END; -- c\n"
    assert script(text).render() == "A\n\nB;\n-- c\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#tow (1, 2)", "unknown macro #tow(.|\n)*did you mean '#two'"),
        ("#two", r"no parentheses(.|\n)*write #two \(#a, #b\)"),
        ("#two (1, 2", "call is never closed"),
        ("#two ({1, 2)", "brace is never closed"),
        ("#two (1, 'a)", "quote is never closed"),
        ("'a", "quote is never closed"),
        ("#two ()", "takes 2 arguments, not 0"),
        ("#two (1, 2, 3)", "not 3(.|\n)*braces"),
        ("#m ()\nMACRO #m BEGIN END;", "unknown macro #m"),
        ("MACRO #m PARAMS (#a) BEGIN #a_old END; #m (1)", "write #a#_old"),
        ("MACRO #i BEGIN #a END; MACRO #m PARAMS (#a) BEGIN #i () END; #m (1)", "unknown macro or parameter #a"),
        ("MACRO #a BEGIN #b () END; MACRO #b BEGIN #a () END; #a ()", "calls itself: #a -> #b -> #a"),
        ("MACRO #TWO BEGIN END;", "defined twice"),
        ("MACRO m BEGIN END;", "macro's name must be one #"),
        ("MACRO #m PARAMS (a) BEGIN END;", "parameter's name must be one #"),
        ("MACRO #m PARAMS (#a #b) BEGIN END;", "commas between"),
        ("MACRO #m PARAMS (#a, #A) BEGIN END;", "#A is declared twice"),
        ("MACRO #m x END;", "no BEGIN"),
        ("MACRO #m BEGIN x END", "no END;"),
        ("MACRO #m BEGIN MACRO #n BEGIN END; END;", "inside the body of #m"),
        ("MACROCHAR $", "before the first MACRO"),
        ("MACROCHAR $$", "takes one character"),
        ("INCLUDE lib.mac", "compile_file"),
    ],
)
def test_errors(script, text, message):
    with pytest.raises(TemplateError, match=message) as caught:
        script(PAIR + text)
    assert caught.value.span.line == 2


@pytest.mark.parametrize(
    "line",
    [
        "INCLUDE ./dirmac/lib.mac",
        "  obey 'dirmac/lib.mac'; -- the team's",
        "Include./dirmac/lib.mac",
        "INCLUDE /ggs/19/dirmac/lib.mac",
        "INCLUDE C:\\ggs\\dirmac\\lib.mac",
        "INCLUDE ../dirmac/?lib.mac",
        "MACRO #i PARAMS (#n) BEGIN INCLUDE dirmac/#n.mac END;\n#i (lib)",
    ],
)
def test_includes(files, tmp_path, line):
    library = "\ufeff" + PAIR.replace("\n", "\r\n") + "B -- c"
    template = files({"dirprm/a.prm": f"A\n{line}\n#two (1, 2)\n", "dirmac/lib.mac": library}, vars={"lib": "lib"})
    assert template.render() == "A\nB -- c\n<1|2>\n"
    assert (tmp_path / "dirmac/lib.mac").samefile(parsed(template).files[-1])


def test_the_order_of_folders(files):
    tree = {"p/a.prm": "INCLUDE s/i", "p/s/i": "INCLUDE all.x\nINCLUDE y\nINCLUDE z"}
    tree |= {name: name for name in ("p/all.x", "all.x", "y", "p/s/y", "p/s/z")}
    assert files(tree).render() == "p/all.x\ny\np/s/z\n"


@pytest.mark.parametrize("path", ["./prod/x.mac", "/ggs/prod/x.mac", "./dirmac/x.mac", "prod/dirprm/x.mac"])
def test_a_file_of_the_same_name_in_another_folder_is_not_taken(files, path):
    with pytest.raises(TemplateError, match="cannot find"):
        files({"dirprm/a.prm": f"INCLUDE {path}", "dirprm/x.mac": "wrong", "dirmac/other.mac": ""})


@pytest.mark.parametrize("path", ["./dirmac/x.mac", "/ggs/dirprm/x.mac", "C:\\ggs\\dirmac\\x.mac"])
def test_a_copy_may_have_all_its_files_in_one_folder(files, path):
    assert files({"a.prm": f"INCLUDE {path}", "x.mac": "right"}).render() == "right\n"


def test_a_name_after_an_underscore_is_a_variable_if_it_has_a_value(script):
    text = "MAP hr.t?b, TARGET dw.stg_?tab;"
    assert script(text, vars={"tab": "a"}).render() == "MAP hr.t?b, TARGET dw.stg_a;"
    assert script(text).expand({"tab": ["a"], "b": ["x"]}).to_pylist() == ["MAP hr.t?b, TARGET dw.stg_a;"]
    assert script(text).render() == script(text).render({"other": "a"}) == text
    with pytest.raises(DataError):
        script(text).render({"tab": "a, b"})
    for slip in ("stg_?tab_old", "stg_?TAB"):
        with pytest.raises(TemplateError, match=r"\?tab has one"):
            script(slip).render({"tab": "a"})


@pytest.mark.parametrize(
    ("line", "is_kept"), [("KEYCOLS (#seq)", True), ("KEYCOLS (?key)", True), ("KEYCOLS (seq#, '#a') -- #b", False)]
)
def test_the_output_keeps_macrochar_if_a_word_starts_with_a_hash(script, line, is_kept):
    text = script(f"REPLICAT r\nMACROCHAR $\n{line}", vars={"key": "#seq"}).render()
    assert text == "REPLICAT r\n" + "MACROCHAR $\n" * is_kept + line.replace("?key", "#seq")


def test_macrochar_reaches_out_of_an_include(files):
    assert (
        files({"a": "INCLUDE b\n$m () #x", "b": "MACROCHAR $\nMACRO $m BEGIN y END;"}).render() == "MACROCHAR $\ny #x"
    )


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"a": "INCLUDE x/gone"}, "cannot find the included file 'x/gone'(.|\n)*tried .*x/gone, "),
        ({"a": "INCLUDE"}, "names no file"),
        ({"a": "INCLUDE b", "b": "INCLUDE ./a"}, "includes itself"),
        ({"a": "OBEY b", "b": "INCLUDE c", "c": "OBEY d", "d": ""}, "may not use OBEY"),
        ({"a": "INCLUDE ?name"}, "a column cannot choose a file"),
        ({"a": "MACROCHAR $\nINCLUDE b", "b": "MACROCHAR %"}, "only once"),
    ],
)
def test_include_errors(files, tree, message):
    with pytest.raises(TemplateError, match=message):
        files(tree)


@pytest.mark.parametrize("fault", ["#gone ()", "?gone"])
def test_an_error_gives_the_chain_that_led_to_it(files, tmp_path, fault):
    with pytest.raises(TemplateError) as caught:
        files({"a": f"MACRO #m BEGIN\n{fault}\nEND;\nINCLUDE b", "b": "\n\n #m ()"}).render()
    assert (caught.value.file, caught.value.span.line) == (str(tmp_path / "a"), 2)
    assert caught.value.trail == (
        f"in the call of #m at {tmp_path / 'b'}, line 3, column 2",
        f"included at {tmp_path / 'a'}, line 4, column 1",
    )


def test_variables(script):
    template = script(PAIR + "#two (hr.?tab, ?Tab) ?n", vars={"Tab": "#x, ?y)"})
    assert template.variables == ("tab", "n")
    records = {"tab": ["a$#*", None], "n": [1, 2]}
    for copy in (template, pickle.loads(pickle.dumps(template))):
        assert copy.expand(records).to_pylist() == ["<hr.a$#*|#x, ?y)> 1", None]
    assert "= call" not in template.explain()


def test_a_column_wins_only_when_listed(script):
    with pytest.raises(TemplateError, match="per_record"):
        script("?a", vars={"a": 1}).expand({"a": ["b"]})
    template = script("?a", vars={"a": 1}, per_record=["a"])
    assert (template.render(), template.render({"a": "b"})) == ("1", "b")


@pytest.mark.parametrize("value", ["a,b", "a b", "a;", "#m", "hr.#m", "a--", "a'", "", "?x", "a&", "../a"])
def test_the_guard_refuses(script, value):
    with pytest.raises(DataError, match="row 1, column 't'"):
        script("COMMENT it's\n?t").expand({"t": [value]})
    assert script("?t", escape="none").expand({"t": [value]}).to_pylist() == [value]


def test_the_trace(script):
    template = script(PAIR + "#two (?x, #two (1,\n2))")
    assert parsed(template).trace == (
        "call #two at line 2, column 1",
        "  #a = ?x",
        "  #b = <1|2>",
        "  gives <?x|<1|2>>",
        "  call #two at line 2, column 11",
        "    #a = 1",
        "    #b = 2",
        "    gives <1|2>",
    )
    assert [placeholder.span.text for placeholder in parsed(template).placeholders] == ["?x"]
    assert parsed(script(PAIR + "#two (1, 2)\n" * 600)).trace[-1] == "... and 100 more steps"


@pytest.mark.parametrize(
    "text",
    [
        "MACRO #m BEGIN -- the password\nUSERID u, PASSWORD hunter2 END; #m ()",
        LOGIN + "#login (u, hunter2)",
        LOGIN + "#login (u, ?v)",
        LOGIN + PAIR + "MACRO #m PARAMS (#x) BEGIN #two (#x, 1) #login (u, #x) END; #m (hunter2)",
        "MACRO #m BEGIN hunter2 END; USERID u, ASMPASSWORD #m ()",
        "PASSWORD ?v",
    ],
)
def test_passwords_are_masked_in_traces_and_origins(script, text):
    def told(**settings):
        template = script(text, vars={"v": "hunter2"}, **settings)
        assert "hunter2" in template.render()
        return repr((parsed(template).trace, template.explanation()["variables"]))

    assert "hunter2" not in told()
    assert "hunter2" in told(show_secrets=True)


@pytest.mark.parametrize(
    "text",
    [
        "USERID ?gone, PASSWORD hunter2",
        "USERID u, password 'a hunter2",
        "USERID u, PASSWORD #hunter2",
        "SETENV (DB_PASSWORD = 'a hunter2') #gone ()",
        LOGIN + "#login (u, hunter2, x)",
        LOGIN + "#login (u, #hunter2)",
        LOGIN + "#login (u, 'hunter2)",
        LOGIN + "#login (?gone, hunter2)",
    ],
)
def test_errors_never_quote_a_password(script, text):
    with pytest.raises(TemplateError, match="line") as caught:
        script(text).render()
    assert "hunter2" not in str(caught.value)


def test_diagnostics(script):
    many = ", ".join(f"#p{number}" for number in range(100))
    text = f"MACRO #wide PARAMS ({many}) BEGIN {many} END;\nMACRO #m PARAMS (#a, #b) BEGIN '#a' END;\n#m (1, 2) '?v ?w'"
    assert diagnostics(script(text, vars={"v": 1})) == [
        ("too-many-parameters", "#wide has 100 parameters, and releases before 12.1.2 stop at 99"),
        ("unused-name", "the macro #wide is never called"),
        ("unused-name", "the body of #m never uses its parameter #b"),
        ("variable-in-string", "#a is inside quotes, where it is not replaced"),
        ("variable-in-string", "?v is inside quotes, where it is not replaced"),
    ]
    assert diagnostics(script(PAIR)) == []


def doubling(seed):
    macros = [f"MACRO #m{n + 1} BEGIN #m{n} ()#m{n} () END;\n" for n in range(50)]
    return f"MACRO #m0 BEGIN {seed} END;\n{''.join(macros)}#m50 ()"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(doubling(""), "steps", id="no output"),
        pytest.param("MACRO #d PARAMS (#a) BEGIN #a#a END;" + "#d (" * 40 + "x" + ")" * 40, "16 MiB", id="text"),
        pytest.param(
            "MACRO #d PARAMS (#a) BEGIN #a#a END;" + "#d (" * 18 + "?x" + ")" * 18, "pieces", id="placeholders"
        ),
        pytest.param(PAIR + "#two (1, " * 500 + ")" * 500, "nests deeper", id="nesting"),
        pytest.param(f"MACRO #{'a' * 300} BEGIN END;", "name is longer", id="name"),
    ],
)
def test_limits(text, message, tmp_path):
    with pytest.raises(LimitError, match=message):
        compiler_in(tmp_path, "goldengate", "python")({"a": text})


@pytest.mark.parametrize(("depth", "times", "message"), [(40, 1, "nest deeper"), (30, 2, "steps")])
def test_include_limits(tmp_path, depth, times, message):
    tree = {str(n): f"INCLUDE {n + 1}\n" * times for n in range(depth)} | {str(depth): ""}
    with pytest.raises(LimitError, match=message):
        compiler_in(tmp_path, "goldengate", "python")(tree)


def test_a_refused_password_cell_is_masked(script):
    with pytest.raises(DataError, match="column 'v'") as caught:
        script("PASSWORD ?v").expand({"v": ["hunter2!"]})
    assert "hunter2" not in str(caught.value)


def test_lines_may_end_in_cr_alone(files):
    assert files({"a": "-- c\rINCLUDE b\r", "b": "x\r"}).render() == "-- c\nx\n"


def test_a_comment_between_a_name_and_its_parenthesis(script):
    assert script(PAIR + "#two -- why\n(x, y)").render() == "-- why\n<x|y>"
