"""With no dialect named, the syntax tells it, and no template comes back unchanged because it is in another syntax."""

from contextlib import suppress

import pytest

import stampmill
from stampmill import TemplateError

pytestmark = pytest.mark.filterwarnings("error")
AT = "2024-03-05T07:08:09Z"


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        *(("loader", text) for text in ("@{x}@", "echo ${HOME} @{x}@", "@{x}@ date +%Y-%m-%d", "@{x}@ '$[0]'")),
        *(
            ("python", text)
            for text in (
                "{x}",
                "{ x }",
                "dt={at:%Y-%m-%d}",
                "{at:%Y}",
                "{at.year}",
                "{x.lower()}",
                "{n:05d}",
                "{x:>8}",
                "{x[0]}",
                "x/{print}",
                "{n + 1}",
                "{x or 'a'}",
                "{'a' if x else 'b'}",
                "{int(n)}",
                "{2 * n}",
                "{(at - timedelta(1)):%F}",
                "{at - timedelta(days=1):%F}",
                "{at + relativedelta(day=1):%F}",
                "{区域}",
                "C:\\data\\{x}",
                '{{"key": "{x}"}}',
                "{{{x}}}",
                "awk '{{print $1}}' {x}",
                "awk '$1 == {int(n)}'",
                "awk '$1 == \"{int(n)}\"'",
                "\\d{{4}}-{x}",
                "json_extract(j, '$[0]') = {n}",
            )
        ),
        *(("airflow", text) for text in ("{{ ds }}", "{{name}}", "{{- ds -}}", "{% if x %}a{% endif %}")),
        *(("airflow", text) for text in ("${HOME} {{ ds }}", "{{ 1 + 2 }}", '{"d":{{ ds }}}')),
    ],
)
def test_the_syntax_tells(dialect, text):
    assert stampmill.compile(text).dialect == dialect


@pytest.mark.parametrize(
    "text",
    [
        '{"a": {"b": [1, {}]}, "c": "100%"}',
        "awk '{print $1}' | awk '{ print }' | awk '{s+=$1}'",
        "get_json_object(j, '$[0].a'), '$[10]', '$[*]', \"$['address']\", '$[?(@.a)]', '$[last]'",
        "echo $[i+1] {a,b} {1..3} {a..z} $x",
        "find . -exec rm {} \\;",
        "a {color: red} b {margin: 0 auto}",
        """awk -F',' 'BEGIN{FS=","} NR==1{next} /x/{n++} {gsub("a","b")} {printf("%d", n)}'""",
        "awk 'function f(x) {print x} {f(x)} END {fflush()}'",
        "awk '{--n} {++m}' | awk -v x='1' \"{print}\"",
        "ls {a.txt,b-1.txt} f{,.bak} '{a, b}' '{{a,b},{c,d}}' {1..n}",
        r"""{"a": true} {'b': None} {\"c\": null}""",
        r"\d{4}-\d{1,2} \p{L}",
        "'{{1,2},{3,4}}' '{1,2}'",
        "docker ps --format '{{.ID}}'",
        "printf '{%s}' like '%a%'",
    ],
)
def test_text_that_is_no_template_stays(text):
    assert stampmill.compile(text).render() == text


@pytest.mark.parametrize(
    ("text", "hint", "underlined"),
    [
        ("{x}/${day}", "cdm, dataarts, dolphinscheduler or oozie;", "${"),
        ("${dateformat(yyyy)}", r"\(-d\) cdm;", "${dateformat("),
        ("#{a}", r"\(-d\) dataarts;", "#{"),
        *(
            (text, r"\(-d\) dataarts or dolphinscheduler;", "$[")
            for text in ("$[yyyyMMdd-1]", "{x}$[HH]", "$[hh24miss]", "$[mi]", "$[add_months(MM,1)]", "$['dt='yyyy]")
        ),
        ("/d/{0}/x", r"as in \{region\}", "{0}"),
        ("/d/{}/x", r"as in \{region\}", "{}"),
        ("dt={:%Y}", r"as in \{region\}", "{:%Y"),
        ("/d/%(name)s", r"as in \{region\}", "%(name)s"),
        ("dt=%Y-%m-%d", r"write \{at:%Y-%m-%d\}", "%Y-%m-%d"),
        ("{x} user@{host}", "read as loader; if it is python", "@{host}"),
        ("{region}/@{x}@", "both loader and python", "{region}"),
        ("{{ ds }}/{id & 1}", "both airflow and python", "{id & 1}"),
        ("/d/{x.lower(}", "finish the expression", "{x.lower(}"),
    ],
)
def test_a_doubtful_text_is_refused(text, hint, underlined):
    with pytest.raises(TemplateError, match=hint) as caught:
        stampmill.compile(text)
    assert caught.value.span.text == underlined


@pytest.mark.parametrize(
    ("dialect", "text", "rule"),
    [
        (None, "@{x}@/$[yyyyMMdd]", "other-syntax"),
        (None, "@{x}@/${dateformat(yyyy)}", "unexpanded-macro"),
        (None, "{x}/%(name)s", "other-syntax"),
        (None, "{x}/dt=%Y-%m-%d", "other-syntax"),
        ("loader", "{at:%Y}", "other-syntax"),
        ("loader", "${day}", "other-syntax"),
        ("python", "$[yyyy]", "other-syntax"),
        ("python", "/@{x}@", "other-syntax"),
        ("python", "/${x}/${y}", "other-syntax"),
        ("cdm", "$[yyyy]", "other-syntax"),
        ("dataarts", "${dateformat(yyyy)}", "other-syntax"),
        ("dolphinscheduler", "#{a}", "other-syntax"),
        ("oozie", "{region}", "other-syntax"),
        ("python", "{{ ds }}", "other-syntax"),
        ("loader", "{{ ds }}", "other-syntax"),
        ("airflow", "{at:%Y}", "other-syntax"),
        (None, "@{x}@/{{ ds }}", "other-syntax"),
    ],
)
def test_another_syntax_is_a_warning_and_a_finding(dialect, text, rule):
    with pytest.warns(UserWarning, match="the text has") as warned:
        template = stampmill.compile(text, dialect)
    assert [warning.filename for warning in warned] == [__file__]
    assert [finding.rule for finding in template.check()] == [rule]


@pytest.mark.parametrize(
    ("dialect", "text"), [("loader", "{region}/@{x}@"), ("python", "{a}@{host} ${price}"), ("loader", "dt=%Y-%m-%d")]
)
def test_naming_the_dialect_says_that_the_rest_is_text(dialect, text):
    assert stampmill.compile(text, dialect).check() == []


def test_each_template_of_a_column_tells_its_own(engine):
    def expand(*texts):
        records = {"t": texts, "x": ["a"] * len(texts)}
        return stampmill.expand_column(records, "t", at=AT, engine=engine).to_pylist()

    assert expand("@{x}@", "{x}/{at:%d}", '{"k": 1}') == ["a", "a/05", '{"k": 1}']
    with pytest.raises(TemplateError, match=r"row 2.*must be named"):
        expand("{x}", "$[yyyy]")
    with pytest.raises(TemplateError, match="both loader and python"):
        expand("{x}/@{x}@")


@pytest.mark.parametrize(
    "braces",
    [
        *("{id & 15}", "{~id}", "{(16 - id)}", "{[id][0]}", "{id @ 2}", "{.5 * id}", "{'}' + id}", "{id\n+ 1}"),
        *("{user['tenant']}", "{id in (1, 2)}", "{id in {1,2}}", "{ {'a': 1}[id] }", "{{'a': 1}[id]}", "{'a'.upper()}"),
        *("{lambda x: x}", "{(x := id)}", "{x for x in id}", "{*id}", "{str(id), 1}", "{class}", "{from.year}"),
        *("{id: .2f}", "{id:zz}", "{day:yyyy-MM-dd HH:mm}", "{day: %Y}", "{at: yyyy}", "{id:{id}}", "{next}"),
        *("{id!r}", "{id!s:>5}", "{id = }", "{id=:5}", "{" + "(" * 99 + "id" + ")" * 99 + "}"),
    ],
)
def test_an_expression_with_a_name_is_never_echoed(braces, tmp_path):
    text, records = f"t_{braces}/x", {"id": [3], "t": [f"t_{braces}/x"]}
    (file := tmp_path / "t.sql").write_text(text)
    for expand in (
        lambda: stampmill.compile(text).expand(records, AT),
        lambda: stampmill.compile_file(file).expand(records, AT),
        lambda: stampmill.expand_column(records, "t", at=AT),
    ):
        with suppress(stampmill.Error):
            assert "{" not in expand()[0].as_py()


@pytest.mark.parametrize("dialect", [None, "airflow"])
@pytest.mark.parametrize("before", ["shop.orders$", "user@", "run #"])
def test_a_tag_of_jinja_is_no_other_syntax_after_any_character(dialect, before):
    template = stampmill.compile(before + "{{ ds_nodash }}", dialect)
    assert (template.render(at=AT), template.check()) == (f"{before}20240305", [])


@pytest.mark.parametrize("option", [{"command_line": "b = 'x'"}, {"interval": "@daily"}])
@pytest.mark.parametrize("text", ["/{b}/dt={at:%F}", "/@{b}@", "/{b}/@b", "/${b}", "dt=%Y-%m-%d"])
def test_no_option_turns_another_dialects_template_into_text(option, text):
    with pytest.raises(stampmill.Error, match=r"is for the dialect|must be named|outside any placeholder"):
        stampmill.compile(text, **option)


def test_an_option_tells_the_dialect_of_a_script_and_of_a_text_with_no_marks():
    assert stampmill.compile("USE @b", command_line="b = 'x'").render() == "USE 'x'"
    assert "'{a} ${c}'" in stampmill.compile("define job j (@b '{a} ${c}');", command_line="b = 1").render()
