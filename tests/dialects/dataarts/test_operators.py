import re

import pytest

from stampmill import DataError, Error, TemplateError

VARIABLES = {"n": "17", "minus": "-4", "s": "kiwi", "e": "", "yes": "true", "j": '{"i":2,"d":0.5,"t":"x","l":[]}'}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2 + ${n} * 3 - 1", "52"),
        ("${n} / ${minus} + ':' + ${n} % ${minus} + ':' + -${n} mod 5", "-4:1:-2"),
        ("${n}-${minus}", "21"),
        ("20${n} + 1", "2018"),
        ("${n}L * 1000000000", "17000000000"),
        ("${n}lt 20 and 5lt 6", "true"),
        ("0010 + 1", "11"),
        ("${n} / 2.0", "8.5"),
        ("${n} % 2.5", "2.0"),
        ("-(${n} * 0.0)", "-0.0"),
        ("${n} * 1e6 + ' ' + ${n} / 1e5", "1.7E7 1.7E-4"),
        ("${n} + 1 + s + 1 + 2.0 + true", "18kiwi12.0true"),
        ("n + 1", "171"),
        ("n < '9' and ${n} > 9", "true"),
        ("'\U0001f600' < '\uff5e'", "true"),
        ("${n} == 17.0", "true"),
        ("(${n} > 1) == true", "true"),
        ("yes ? 1 : 2", "1"),
        ("!yes or 'false'", "false"),
        ("${n} > 99 && 1 / 0 == 1", "false"),
        ("${n} < 99 || s", "true"),
        ("${n} < 5 ? 'low' : ${n} < 20 ? 1.5 : Job.planTime", "1.5"),
        ("(${n} > 5 ? ${n} : s) + 1", "18"),
        ("(${n} < 5 ? ${n} : s) + 1", "kiwi1"),
        ("(${n} > 5 ? s : 0).length()", "4"),
        ("empty e ? 'none' : e", "none"),
        ("'' + empty s + empty null + empty 0 + empty JSONUtil.parse(j).l", "falsetruefalsetrue"),
        ("JSONUtil.parse(j).i * JSONUtil.parse(j).d", "1.0"),
        ("JSONUtil.parse(j).i + JSONUtil.parse(j).t", "2x"),
        ("-JSONUtil.parse(j).d", "-0.5"),
        ("JSONUtil.parse(j).l == JSONUtil.parse('[ ]')", "true"),
        ("JSONUtil.parse(j).gone == null", "true"),
        ("JSONUtil.parse(j).gone == 'x'", "false"),
        ("2 != JSONUtil.parse(j).gone", "true"),
        ("JSONUtil.parse(j).gone == JSONUtil.parse(j).absent", "true"),
        ("empty JSONUtil.parse(j).gone ? 0 : JSONUtil.parse(j).gone.length()", "0"),
        ("s + JSONUtil.parse(j).gone", None),
        ("null", None),
        (r"""'it''s' + "a""b" + '\'' + "\"" + '\\' + '\d'""", "it'sa\"b'\"\\\\d"),
        (r'"\\"" + s + "\\""', '"kiwi"'),
        ("\n s\t+ '}' ", "kiwi}"),
    ],
)
def test_value(value_of, expression, expected):
    assert value_of(expression, VARIABLES) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("${n} / 0", "division by zero"),
        ("${n} % 0.0", "division by zero"),
        ("${n} * 9223372036854775807", "does not fit in 64 bits"),
        ("s ? 1 : 2", 'must be "true" or "false", not \'kiwi\''),
        ("JSONUtil.parse(j).t * 2", "'*' cannot take a String and an integer"),
        ("JSONUtil.parse(j).i == 'x'", "'==' cannot take an integer and a String"),
        ("JSONUtil.parse(j).gone + 1", "an operand of '+' is null"),
        ("JSONUtil.parse(j).gone ? 1 : 2", "the condition is null"),
        ("JSONUtil.parse(j).gone.key", "the value before '.key' is null"),
        ("JSONUtil.parse(j).gone == 1 / 0", "division by zero"),
    ],
)
def test_failure(value_of, expression, message):
    with pytest.raises(Error, match=re.escape(message)):
        value_of(expression, VARIABLES)


@pytest.mark.parametrize(
    ("expression", "cause", "underlined", "hint"),
    [
        ("n == 1", "'==' cannot take a String and an integer", "==", "write ${name}"),
        ("'a' + 1 - 2", "'-' cannot take a String and an integer", "-", "write ${name}"),
        ("false ? Job.planTime + 1 : 0", "'+' cannot take a Date and an integer", "+", "DateUtil.addDays"),
        ("-n", "'-' needs a number, not a String", "-n", "write ${name}"),
        ("1 ? 2 : 3", "a condition must be a boolean, not an integer", "1", ""),
        ("1 < 2 == true", "comparisons do not chain", "==", "&&"),
        ("Job.getPlantime('y')", "Job has no method 'getPlantime'", "getPlantime('y')", "'getPlanTime'"),
        ("Job.planTime()", "Job.planTime is not a method", "planTime()", "without brackets"),
        ("Job.getPlanTime", "Job.getPlanTime is a method", "getPlanTime", "Job.getPlanTime(pattern)"),
        ("Job", "Job is an object, not a value", "Job", "planTime"),
        ("Jobs.planTime", "unknown object 'Jobs'", "Jobs", "'Job'"),
        ("now()", "unknown function 'now'", "now", "'DateUtil.now'"),
        ("StringUtil.getBytes(n)", "the method 'getBytes' of StringUtil is not supported", "getBytes(n)", ""),
        (
            "StringUtil.equalsAny()",
            "StringUtil.equalsAny takes at least 1 argument, not 0",
            "equalsAny()",
            "s, part...",
        ),
        (
            "StringUtil.repeat(n)",
            "StringUtil.repeat takes 2 to 3 arguments, not 1",
            "repeat(n)",
            "or StringUtil.repeat(s, sep, n)",
        ),
        ("n.getClass()", "the method 'getClass' of String is not supported", "getClass()", ""),
        (
            "n.__class__",
            "the value before '.__class__' must be a list or map, not a String",
            "__class__",
            "JSONUtil.parse",
        ),
        ("StringUtil.split()", "StringUtil.split takes 1 to 3 arguments, not 0", "split()", "s[, chars[, max]]"),
        ("DateUtil.getDay(n)", "the argument 'date' of getDay must be a Date, not a String", "n", "parseDate"),
        ("Job.getPlanTime('yyyy-qq')", "'q' is not a letter of Java's date patterns", "qq", "quotes"),
        ("T(java)", "unknown function 'T'", "T", ""),
        ("new Date()", "'new' is not supported", "new", "Spring"),
        ("n matches 'x'", "'matches' is not supported", "matches", "Spring"),
        ("n ?: 'x'", "'?:' is not supported", "?:", "empty a ? b : a"),
        ("n = 1", "'=' is not supported", "=", "=="),
        ("#{n}", "'#{' is not supported", "#{", "do not nest"),
        ("\u201cn\u201d", "unexpected '\u201c' in the expression", "\u201c", "straight quotes"),
    ],
)
def test_found_at_compile_time(compile, expression, cause, underlined, hint):
    with pytest.raises(TemplateError) as raised:
        compile("#{" + expression + "}", "dataarts")
    assert (raised.value.cause, raised.value.span.text) == (cause, underlined)
    assert hint in (raised.value.hint or "")


def test_only_the_chosen_branch_fails_and_names_its_row(compile):
    template = compile("#{${n} == 0 ? 0 : 60 / (${n} - 7)}", "dataarts")
    assert template.expand({"n": ["0", "9", "1"]}).to_pylist() == ["0", "30", "-10"]
    with pytest.raises(DataError, match="row 3, column 'n', value '7': division by zero"):
        template.expand({"n": ["0", "9", "7", "7"]})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("c", None),
        ("c == 'x'", None),
        ("c == JSONUtil.path('{}', 'gone')", None),
        ("${c} + 1", None),
        ("c ? 1 : 2", None),
        ("c.length()", None),
        ("StringUtil.length(c)", None),
        ("StringUtil.contains(c, 'x')", None),
        ("StringUtil.equals(c, null)", None),
        ("StringUtil.substringBefore('a', c)", None),
        ("JSONUtil.toString(c)", None),
        ("DateUtil.parseDate(c, 'yyyy')", None),
        ("true ? 'kept' : c", "kept"),
        ("empty c", "true"),
        ("empty ${c} ? 0 : ${c}", "0"),
        ("c == null", "true"),
        ("null != StringUtil.trim(c)", "false"),
        ("StringUtil.isEmpty(c) and StringUtil.isBlank(c)", "true"),
        ("StringUtil.isNotEmpty(c) or StringUtil.isNotBlank(c)", "false"),
        ("StringUtil.defaultIfEmpty(c, 'a') + StringUtil.defaultIfBlank(c, 'b')", "ab"),
        ("StringUtil.defaultIfEmpty('a', StringUtil.trim(c))", "a"),
    ],
)
def test_a_null_cell(compile, expression, expected):
    assert compile("#{" + expression + "}", "dataarts").expand({"c": [None]}).to_pylist() == [expected]


@pytest.mark.parametrize(
    "expression",
    [
        "DateUtil.format(DateUtil.addDays(DateUtil.addMonths(Job.planTime, ${n}), -7), 'yyyy-MM-dd')",
        "DateUtil.getTime(DateUtil.parseDate(Job.getYesterday('yyyyMMdd'), 'yyyyMMdd')) / 1000",
        "DateUtil.getQuarter(Job.startTime) > ${n} % 4 && !empty s ? ${n} : s + Job.planTime",
        "StringUtil.substring(s, ${n}) + StringUtil.mid(s, 1, 2) + StringUtil.right(s, 2) + s.substring(1)",
        "StringUtil.substringBetween(s, '<', '>') + StringUtil.substringAfterLast(s.trim(), s)",
        "StringUtil.leftPad(s, 9, 'ab') + StringUtil.replace(s, '-', '') + StringUtil.removeEnd(s, '/')",
        "StringUtil.startsWith(s, 'a') ? StringUtil.indexOf(s, 'b') : StringUtil.defaultIfEmpty(s, 'c')",
    ],
)
def test_common_work_needs_no_call(compile, expression):
    assert not re.search(r"\bcall\b", compile("#{" + expression + "}", "dataarts", "Asia/Tokyo").explain())


def test_a_rare_function_shows_as_a_call(compile):
    assert re.search(r"\bcall\b", compile("#{StringUtil.reverse(s)}", "dataarts").explain())
