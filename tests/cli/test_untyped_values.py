"""-D and CSV give text, where the template's own tool would have had numbers, booleans and lists."""

import json
import re

import pytest

import stampmill

TYPED = {"n": 3, "ten": 10, "rate": 1.5, "off": False, "on": True, "name": "east", "code": "007", "zero": 0}
TEXTS = {name: json.dumps(value).strip('"') for name, value in TYPED.items()}
AT = "2024-03-01T00:00:00Z"


@pytest.fixture(params=["-D", "csv"])
def untyped(request, expand):
    def run(template):
        options = (template, "--at", AT, "--escape", "none")
        if request.param == "csv":
            return expand(*options, content=f"{','.join(TEXTS)}\n{','.join(TEXTS.values())}\n")
        names = TEXTS.keys() & re.findall(r"\w+", template.replace("'n'", ""))
        return expand(*options, *(f"-D{name}={TEXTS[name]}" for name in names))

    return run


@pytest.mark.parametrize(
    "template",
    [
        "{{ params.n * 2 }} {{ 2 * rate }} {{ n + 1 }} {{ ten - n }} {{ ten / n }} {{ ten % n }} {{ n % 2 }} {{ -n }}",
        "{{ n == 3 }} {{ n != 3 }} {{ n < 10 }} {{ rate > 1 }} {{ n in [1, 3] }}",
        "{{ name == 3 }} {{ name in [1, 'east'] }} {{ '%d' | format(n) }}",
        "{{ off == false }} {{ on == true }} {{ off != true }} {{ name == true }} {{ zero == false }}",
        "{% if params.off %}a{% elif on %}b{% endif %} {{ not off }} {{ off or 'x' }} {{ 'y' if off or on else 'n' }}",
        "{{ 'y' if off and on else 'n' }} {{ 'y' if on and off else 'n' }} {{ 'y' if name else 'n' }}",
        "{{ macros.ds_add(ds, n) }} {{ macros.ds_add(ds, -params.n) }} {{ macros.ds_add(ds, params.get('zero', 1)) }}",
        "{{ logical_date.subtract(days=n).replace(hour=ten) }} {{ logical_date - macros.timedelta(hours=rate) }}",
        "{% for i in range(n) %}{{ i }}{% endfor %} {{ name[n] }} {{ name[:n] }} {{ name.zfill(ten) }} {{ '-' * n }}",
        "{{ '%03d' % n }} {{ '%s %d' % (code, n) }} {{ '%s' % code }} {{ '{:03} {}'.format(n, code) }}",
        "{{ n is odd }} {{ ten is divisibleby n }} {{ n | abs }} {{ (n | default(1)) * 2 }} {% set k = n %}{{ k * k }}",
        "{{ code }} {{ code == '007' }} {{ code ~ n }} {{ name + code }} {{ code | length }} {{ name | string * 2 }}",
        "{{ zero != 0 }} {{ code in '0070' }} {{ name < code }}",
        "{'y' if off else 'n'} {'y' if on and off else 'n'} {'y' if off or on else 'n'} {not off} {off or 'x'}",
        "{zero or 1:03d} {zero != 0} {name > code}",
    ],
)
def test_untyped_text_gives_what_the_typed_value_does(untyped, template):
    assert untyped(template).lines == [stampmill.compile(template, vars=TYPED).render(at=AT)]


@pytest.mark.parametrize(
    ("template", "fix"),
    [
        ("{% if params.zero %}x{% endif %}", "params.zero != 0"),
        ("{'y' if zero else 'n'}", "zero != 0"),
        ("{{ 'y' if zero or off else 'n' }}", "zero != 0"),
        ("{{ n + ten }}", "the filter int"),
        ("{{ n < ten }}", "the filter int"),
        ("{n < ten}", "int()"),
        ("{{ name * 2 }}", "x | string"),
    ],
)
def test_what_depends_on_the_unknown_type_is_refused_with_its_fix(untyped, template, fix):
    assert fix in untyped(template).error


def test_a_variable_may_spell_a_list_or_a_map(command):
    template = (
        "{% for t in params.tables %}{{ t }};{% endfor %} {{ tables | length }} {{ tables[1] }} {{ 'a' in tables }}"
        " {{ tables | join('+') }} {{ params.db.host }} {{ db.get('port', 1) }} {{ db }}"
    )
    given = command("render", template, '-Dtables=["ab", "c"]', '-Ddb={"host": "h"}')
    assert given.out == 'ab;c; 2 c False ab+c h 1 {"host": "h"}\n'


def test_text_that_is_known_to_be_text_stays_text(command, expand, compile):
    template = "{{ n * 2 }} {{ 'y' if flag else 'n' }}"
    assert compile(template, vars={"n": "3", "flag": "false"}).render() == "33 y"
    assert expand(template, content='{"n": "3", "flag": "false"}', name="r.jsonl").out == "33 y\n"
    of_airflow = "{{ var.value.n * 2 }} {{ 'y' if var.value.flag else 'n' }}"
    assert command("render", of_airflow, "-Dn=3", "-Dflag=false").out == "33 y\n"


def test_an_empty_cell_is_false_and_no_number(expand):
    result = expand("{{ n * 2 if n else 'none' }}", content="n,other\n,a\n2,b\n")
    assert result.lines == ["none", "4"]
