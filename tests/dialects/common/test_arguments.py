import pytest

from stampmill.dialects.common.arguments import Signature
from stampmill.errors import Source, TemplateError


def bound(signature, count, keywords):
    spans = [Source(keyword).span() for keyword in keywords.split()]
    return " ".join(Signature.parse(signature).bind("f", count, spans, Source("f()").span()))


@pytest.mark.parametrize(
    ("signature", "count", "keywords", "expected"),
    [
        ("", 0, "", ""),
        ("a: int[, b, c]", 2, "c", "a c"),
        ("[a, *, b]", 2, "b", "a b"),
        ("a, b, /", 2, "", "a b"),
        ("a, b...", 1, "", "a"),
        ("a, b...", 3, "", "a b b"),
    ],
)
def test_each_argument_gets_its_parameter(signature, count, keywords, expected):
    assert bound(signature, count, keywords) == expected


@pytest.mark.parametrize(
    ("signature", "count", "keywords", "message"),
    [
        ("a[, b]", 3, "", "takes 1 to 2 arguments, not 3"),
        ("a, b", 1, "b", "needs the argument a"),
        ("[a, *, b]", 2, "", "must be named with a keyword"),
        ("a, /", 1, "a", "no arguments by keyword"),
        ("a[, b]", 2, "a", "given twice"),
        ("[days]", 1, "day", "did you mean 'days'.*it takes days"),
    ],
)
def test_a_wrong_call_is_refused(signature, count, keywords, message):
    with pytest.raises(TemplateError, match=message):
        bound(signature, count, keywords)
