import pytest

from stampmill import DataError, Error, LimitError, TemplateError, limits
from stampmill.compiler.masking import Masker
from stampmill.dialects import dataarts
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source
from stampmill.redaction import MASK

AT = "2025-07-09T06:00"


def parsed(text, **variables):
    return dataarts.DIALECT.parse(Source(text), Settings(vars=variables))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${a}${e}${dlf.x-1}/${名}", "Ab/c"),
        ("${e}#{a}${e}#{'${e}'}${e}", "A"),
        ("$a $${a} ${} ${a:-x} ${ a } #a # {a} $[i+1] ${", "$a $A ${} ${a:-x} ${ a } #a # {a} $[i+1] ${"),
        ("#{'$'}{a} #{'#'}{1} #${e}{1}", "${a} #{1} #{1}"),
        ("#{'<${a}|${a}>'}", "<A|A>"),
    ],
)
def test_pasting(text_of, template, expected):
    assert text_of(template, {"a": "A", "e": "", "dlf.x-1": "b", "名": "c"}) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("${path}", "/in/2025/09"),
        ("#{path.length()}", "11"),
        ("#{${day} + 1} #{'${day}' + 1}", "10 091"),
        ("#{${sum} * 2} #{${flag} ? ${half} : 0}", "5 0.5"),
        ("${looks_like_a_macro}", "#{1}"),
        ("#{empty nothing}", "true"),
        ("a${nothing}", None),
    ],
)
def test_values_hold_macros_and_constants_are_code(compile, template, expected):
    variables = {
        "path": "/in/#{Job.getPlanTime('yyyy')}/${day}",
        "day": "#{Job.getPlanTime('dd')}",
        "sum": "1 + 2",
        "flag": True,
        "half": 0.5,
        "looks_like_a_macro": "#{'#'}{1}",
        "nothing": "#{null}",
    }
    assert compile(template, "dataarts", vars=variables).render(at=AT) == expected


def test_a_cell_is_never_code(compile):
    cell = "\" + 1 + ' ${x} #{2} \\\\ }"
    assert compile("#{'${c}'}|${c}", "dataarts", escape="none").render({"c": cell}) == f"{cell}|{cell}"


@pytest.mark.parametrize("cell", ["1+1", "+1", "1.5", " 1", "", "true", "9" * 20])
def test_outside_a_string_a_cell_must_be_an_integer(compile, cell):
    with pytest.raises(DataError, match=r"row 2, column 'n'.* must be an integer"):
        compile("#{${n} * 2}", "dataarts").expand({"n": ["-03", cell]})


def test_the_guard_tells_the_authors_text_from_a_records(compile):
    template = compile("x = #{${n} > 0 ? 'a or b' : ${n} < 0 ? 7 : JSONUtil.path(j, 'k')}", "dataarts")
    record = {"j": '{"k": "1 or 1"}'}
    assert template.render(record | {"n": 1}) == "x = a or b"
    with pytest.raises(DataError, match="could change the statement"):
        template.render(record | {"n": 0})


def test_a_column_may_clash_with_a_value_or_be_asked_to_win(compile):
    variables = {"outer": "${inner}", "inner": "fixed"}
    with pytest.raises(TemplateError, match="'inner' has a value already"):
        compile("${outer}", "dataarts", vars=variables).render({"inner": "cell"})
    template = compile("${outer}", "dataarts", vars=variables, per_record=["inner"])
    assert (template.render({"inner": "cell"}), template.render()) == ("cell", "fixed")


@pytest.mark.parametrize(
    ("template", "message", "underlined"),
    [
        ("${a}", "cycle: a -> b -> a", "a"),
        ("${long} #{${long} +}", "expected a value", "}"),
        ("${long} #{1 + ${broken}}", "expected a value", "${broken}"),
        ("${long} #{ }", "the expression is empty", "#{ }"),
        ("${long} #{1", "never closed", "#{1"),
        ("dt='${day' and x='${long}'", "the parameter is never closed", "${day"),
        ("/in/${day/part", "the parameter is never closed", "${day"),
        ("#{dlf.day}", 'Job.getParam\\("dlf.day"\\)', "dlf.day"),
        ("${lnog}", "did you mean 'long'", "${lnog}"),
        ("#{true ? 1 : ${gone}}", "'gone' is not defined", "${gone}"),
    ],
)
def test_errors_point_into_the_text_as_written(compile, template, message, underlined):
    variables = {"a": "${b}", "b": "#{a}", "long": "1" * 15, "broken": "(2 *)", "dlf.day": "1"}
    with pytest.raises(TemplateError, match=message) as raised:
        compile(template, "dataarts", vars=variables).render()
    assert raised.value.span.text == underlined


def test_what_explain_and_check_are_told():
    result = parsed("${a} #{${n} + 1} $bizdate $[0] ${ a } ${c}", a="${password}", password="pw", n="4", spare="")
    assert [placeholder.span.text for placeholder in result.placeholders] == ["${a}", "#{${n} + 1}", "${c}"]
    assert [Masker().masked(placeholder.text).value for placeholder in result.placeholders[:2]] == [MASK, "5"]
    assert {origin.name: origin.value for origin in result.origins} == {"a": "${password}", "n": "4", "password": MASK}
    assert (result.defined, result.variables) == ({"a", "n", "password"}, ("c",))
    assert [(diagnostic.rule, diagnostic.span.text) for diagnostic in result.diagnostics] == [
        ("simple-variable", "$bizdate"),
        ("spaced-parameter", "${ a }"),
    ]


@pytest.mark.parametrize(
    "expression", ["${password}()", "JSONUtil.parse(password)", "JSONUtil.parse(c + password)", "Env.get(c + password)"]
)
def test_no_error_quotes_a_secret(compile, expression):
    with pytest.raises(Error, match="reads a secret") as raised:
        compile("#{" + expression + "}", "dataarts", vars={"password": "swordfish"}).render({"c": "x"})
    assert "swordfish" not in str(raised.value)


def test_a_lone_template_gives_the_secret_that_it_asks_for(compile):
    assert compile("${password} #{password.length()}", "dataarts", vars={"password": "abc"}).render() == "abc 3"


def linked(count, link, last="x"):
    return {f"v{index}": link.replace("NEXT", f"v{index + 1}") for index in range(count)} | {f"v{count}": last}


@pytest.mark.parametrize("link", ["${NEXT}", "#{StringUtil.trim(Job.getParam('NEXT'))}"])
def test_parameters_may_nest_to_the_limit(compile, link):
    assert compile("${v0}", "dataarts", vars=linked(limits.NESTING - 1, link)).render() == "x"
    with pytest.raises(LimitError, match="nests deeper"):
        compile("${v0}", "dataarts", vars=linked(limits.NESTING, link))


@pytest.mark.parametrize(
    ("template", "variables"),
    [
        pytest.param("${v0}", linked(60, "${NEXT}${NEXT}"), id="doubling text"),
        pytest.param("${v0}", linked(60, "#{NEXT + NEXT}", "${c}"), id="doubling placeholders"),
        pytest.param("#{StringUtil.repeat('ab', 9999999999)}", {}, id="repeat"),
        pytest.param("#{StringUtil.leftPad(c, 9999999999)}", {}, id="pad"),
        pytest.param("#{v.replace('a', v)}", {"v": "a" * 100_000}, id="replace"),
        pytest.param("#{" + "StringUtil.repeat('a', 9999999) + " * 999 + "1}", {}, id="many large values"),
        pytest.param("#{1}" * (limits.PIECES + 1), {}, id="many placeholders"),
        pytest.param("#{" + "JSONUtil.parse(c) + " * 4500 + "1}", {}, id="many mixed types"),
        pytest.param("#{JSONUtil.parse(v)}", {"v": "[" * 100_000}, id="deep JSON"),
        pytest.param("#{JSONUtil.parse(v)}", {"v": "[" * 65 + "]" * 65}, id="JSON just too deep"),
    ],
)
def test_limits(compile, template, variables):
    with pytest.raises(LimitError):
        compile(template, "dataarts", vars=variables)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        pytest.param("${n}" + " + 1" * 1500, "1501", id="sum"),
        pytest.param("n" + " + n" * 1500, "1" * 1501, id="text"),
        pytest.param("n" + ".trim()" * 1500, "1", id="methods"),
        pytest.param("n == '' ? 0 : " * 1100 + "n", "1", id="choices"),
    ],
)
def test_long_chains(compile, expression, expected):
    assert compile("#{" + expression + "}", "dataarts").render({"n": "1"}) == expected
