import pytest

from stampmill import LimitError, TemplateError, limits
from stampmill.compiler import syntax
from stampmill.compiler.tree import rewrite
from stampmill.dialects.common import expression
from stampmill.errors import Source

EL = expression.Grammar(
    levels=[
        expression.Precedence({"||": "or", "or": "or"}),
        expression.Precedence({"&&": "and", "and": "and"}),
        expression.Precedence({"==": "eq", "eq": "eq", "!=": "ne", "ne": "ne"}),
        expression.Precedence(
            {"<": "lt", "lt": "lt", "<=": "le", "le": "le", ">": "gt", "gt": "gt", ">=": "ge", "ge": "ge"}
        ),
        expression.Precedence({"+": "add", "-": "sub"}),
        expression.Precedence({"*": "mul", "/": "div", "div": "div", "%": "mod", "mod": "mod"}),
    ],
    prefix_operators={"-": "neg", "!": "not", "not": "not", "empty": "empty"},
    number=r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?",
    function_prefixes=frozenset({"coord", "wf"}),
)


def parse(text):
    return expression.parse_placeholder(text, 0, EL, Source(text).span)


def bracketed(node, inner):
    match node:
        case syntax.Literal():
            return repr(node.value)
        case syntax.Name():
            return node.name
        case syntax.FunctionCall():
            label = node.name
        case syntax.Unary():
            label = node.operator
        case syntax.Chain():
            label = ",".join(operator.name for operator in node.operators)
        case syntax.Postfix():
            label = ",".join(f"{step.kind}:{step.name}" for step in node.steps)
        case _:
            label = "?"
    return f"({' '.join([label, *inner])})"


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b + c * d", "(sub,add a b (mul c d))"),
        ("a * b + c lt d == e or f and g", "(or (eq (lt (add (mul a b) c) d) e) (and f g))"),
        ("(a + b) div 2", "(div (add a b) 2)"),
        ("not empty a.b[0].c(1, 2)", "(not (empty (member:b,index:,method:c a 0 1 2)))"),
        ("a ? b : c ? d : e", "(? a b c d e)"),
        ("a ? b ? c : d : e", "(? a (? b c d) e)"),
        ("c ? a : f(x)", "(? c a (f x))"),
        ("c ? coord : wf : id()", "(? c coord (wf:id))"),
        ("f(010, 1., .5, 1e3, true, null)", "(f 10 1.0 0.5 1000.0 True None)"),
        (r"""'}\'\\\"'""", repr("}'\\\"")),
        ("\n $größe_1\t", "$größe_1"),
    ],
)
def test_shape(text, tree):
    assert rewrite([parse("${" + text + "}")[0]], bracketed, syntax.children)[0] == tree


def test_the_placeholder_ends_at_its_brace_and_spans_cover_their_text():
    tree, end = parse("${ (a) * f('}') + 1 } rest }")
    assert (end, tree.operands[0].span.text, tree.operands[0].operands[1].name_span.text) == (21, "(a) * f('}')", "f")


@pytest.mark.parametrize(
    ("text", "cause", "column"),
    [
        ("${ }", "the expression is empty", 1),
        ("${a + 1", "the expression is never closed", 1),
        ("${'a}", "the string is never closed", 3),
        ("${a +}", "expected a value, not '}'", 6),
        ("${a b}", "expected an operator or '}', not a name", 5),
        ("${f(a}", "expected ',' or ')', not '}'", 6),
        ("${a ? b}", "expected ':', not '}'", 8),
        ("${a.}", "expected a name, not '}'", 5),
        ("${a = 1}", "unexpected '=' in the expression", 5),
        ("${cord:f()}", "expected an operator or '}', not ':'", 7),
        (r"${'a\d'}", "a backslash escapes only a quote or a backslash", 5),
        ("${9223372036854775808}", "the number does not fit in 64 bits", 3),
        pytest.param("${" + "7" * 5000 + "}", "the number does not fit in 64 bits", 3, id="5000 digits"),
    ],
)
def test_errors(text, cause, column):
    with pytest.raises(TemplateError) as raised:
        parse(text)
    assert (raised.value.cause, raised.value.span.column) == (cause, column)


@pytest.mark.parametrize(("opener", "closer"), [("(", ")"), ("-", ""), ("a[", "]"), ("a||b&&c==d<e+f*g.h(", ")")])
def test_nesting_is_limited(opener, closer):
    def nested(depth):
        return parse("${" + opener * depth + "z" + closer * depth + "}")[0]

    assert "z" in rewrite([nested(limits.NESTING)], bracketed, syntax.children)[0]
    with pytest.raises(LimitError, match="nests deeper"):
        nested(limits.NESTING + 1)


@pytest.mark.parametrize("link", ["+a", ".b", "?a:a"])
def test_long_runs_are_flat(link):
    tree, _ = parse("${a" + link * 3000 + "}")
    assert rewrite([tree], lambda _, heights: 1 + max(heights, default=0), syntax.children)[0] == 2


def test_length_is_limited():
    with pytest.raises(LimitError, match="pieces"):
        parse("${a" + "+a" * limits.PIECES + "}")
