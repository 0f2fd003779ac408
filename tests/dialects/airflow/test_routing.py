"""Dicts, macros, includes and the filters that go with them, against Jinja itself."""

import json

import jinja2
import pytest

import stampmill

PARAMS = {"regions": {"US": "amer", "DE": "emea"}, "tables": [{"name": "a", "lag": 1}, {"name": "b", "lag": 2}]}
ROWS = [
    {"s": "DE", "n": 0, "x": 2.675, "tags": ["a", "é<'"], "user": {"z": 1, "a": [True, None, "\U0001f600\n"]}},
    {"s": " 1e3 ", "n": 1, "x": -0.5, "tags": ["q"], "user": {"z": 2.5, "a": {}}},
]
TEMPLATES = [
    "{% set m = {'DE': 'emea', s: 1} if false else {'DE': 'emea'} %}{{ m.get(s, 'other') }} {{ m }} {{ m.get(s) }}",
    "{{ params.regions[s] | default('?') }} {{ s in params.regions }} {{ params.tables[n].name }}",
    "{% for key, value in params.regions.items() %}{{ key }}={{ value }};{% endfor %}{{ params.regions | list }}",
    "{% for key in user %}{{ key }}{% endfor %} {{ user.keys() | join }} {{ params.regions.values() | list }}",
    "{% for tag in tags %}{{ loop.index }}{{ tag | upper }}{% endfor %} {{ tags | length }} {{ tags | last }}",
    "{{ tags | map('upper') | join(',') }} {{ tags | map('replace', 'a', s) | list }} {{ tags[::-1] }}",
    "{{ params.tables | map(attribute='lag') | join('+') }} {{ s.split('e') | map('trim') | first }}",
    "{{ tags | tojson }} {{ user | tojson }} {{ params.regions | tojson }} {{ {'b': s, 'a': [n, x, none]} | tojson }}",
    "{{ s | tojson }} {{ tags[-1] | tojson }} {{ (n > 0) | tojson }} {{ {2: 'a', 10: 'b'} | tojson }}",
    "{{ s | float }} {{ s | float(-1) }} {{ n | float }} {{ x | round }} {{ x | round(2) }} {{ n | round }}",
    "{{ x | round(1, 'floor') }} {{ x | round(method='ceil') }} {{ 1250 | round(-2) }}",
    "{% set k = 1 %}{% macro f(a, b=a ~ k) %}{% set k = 9 %}{{ a }}{{ b }}{% endmacro %}{% set k = 2 %}"
    "{{ f(s) }} {{ f(b=n, a=1) | length }} {{ k }}{% for k in [5] %}{{ f(k) }}{% endfor %}",
    "{% macro down(i) %}{{ i }}{% if i %}{{ down(i - 1) }}{% endif %}{% endmacro %}{{ down(3) }}",
    "{% set k = 1 %}{% for t in tags %}{% include 'sub/part.sql' %}{% endfor %}{{ k }}",
]
FILES = {"sub/part.sql": "{% set k = k + 1 %}{{ t }}{{ k }}{% include 'end.sql' %}\n", "end.sql": ";{{ n }}\n"}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "jobs/sub").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "jobs" / name).write_text(text)
    return tmp_path / "jobs"


def compiled(folder, text, engine="auto"):
    (folder / "main.sql").write_text(text)
    return stampmill.compile_file(folder / "main.sql", "airflow", vars=PARAMS, escape="none", engine=engine)


@pytest.mark.parametrize("text", TEMPLATES)
def test_the_same_text_as_jinja(folder, engine, text):
    real = jinja2.Environment(loader=jinja2.FileSystemLoader(folder)).from_string(text)
    expected = [real.render(row, params=PARAMS) for row in ROWS]
    assert compiled(folder, text, engine).expand(ROWS).to_pylist() == expected


@pytest.mark.parametrize("name", ["../secret.sql", "sub/../../secret.sql", "link.sql"])
def test_an_include_cannot_leave_the_folder(folder, name):
    (folder.parent / "secret.sql").write_text("x")
    (folder / "link.sql").symlink_to(folder.parent / "secret.sql")
    with pytest.raises(stampmill.TemplateError, match="outside the template's folders"):
        compiled(folder, f"{{% include '{name}' %}}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{% include 'main.sql' %}", "includes itself"),
        ("{% include s %}", "same in every row"),
        ("{% include '/etc/hostname' %}", "cannot find"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nest deeper"),
        ("{% macro f(a) %}{% endmacro %}{{ f() }}", "needs the argument a"),
        ("{{ ['a'] | map('upper') }}", "cannot be written"),
    ],
)
def test_a_refusal_says_why(folder, text, words):
    with pytest.raises(stampmill.Error, match=words):
        compiled(folder, text)


@pytest.mark.parametrize("value", ['Big "Co" \\ 1', "a\nb\té\U0001f600", "", "it's", "\x1b[0m\f\0"])
def test_a_json_document_keeps_its_values(compile, value):
    for text, dialect in (
        ('{{"a": "x {v}", "n": {n}}}', "python"),
        ('{"a": {{ ("x " ~ v) | tojson }}, "n": {{ n }}}', "airflow"),
    ):
        written = compile(text, dialect, escape="json").render({"v": value, "n": -1})
        assert json.loads(written) == {"a": f"x {value}", "n": -1}


def test_a_yaml_document_keeps_its_structure(compile):
    template = compile("# it's {c}\nname: '{a}'\nlist: [{b}]\n", "python", escape="json")
    assert template.render({"a": "it's", "b": "x", "c": "y"}) == "# it's y\nname: 'it''s'\nlist: [x]\n"
    for change in {"a": "x\ny"}, {"b": "x,y"}, {"b": "x: y"}, {"b": "x]"}, {"c": "x\ny"}:
        with pytest.raises(stampmill.DataError, match="could change"):
            template.render({"a": "a", "b": "b", "c": "c"} | change)
