"""Finds an f-string's placeholders in a text of any kind: braces that hold a Python expression with a name in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from stampmill.dialects.python.scanning import SPEC, STRING, end_of_expression, parse_expression
from stampmill.ops.format_spec import FormatSpec

# Doubled braces are text, ${ #{ and @{ are other dialects' marks, and \p{L} and \N{DASH} are escapes.
_OPENING = re.compile(r"(?<!\{)(?!(?<=[$#@])\{(?!\{))(?<!\\[pPN])(?:\{\{(?=\{))*+\{")
_LETTER = re.compile(r"[^\W\d]")
_DIRECTIVE = re.compile(r"%[-:]?[A-Za-z]")
_LIST_OF_WORDS = re.compile(r"""[-\w./*"'{}]*+(?:, *+[-\w./*"'{}]*+)++""")
_AWK_PRINT = re.compile(r"\s*+printf?\b")
_AWK_PROGRAM = re.compile(r"\b[gmn]?awk\b(?:[^'\n]|(?<=-F)'[^'\n]*+'|(?<=-F )'[^'\n]*+'){0,200}+'([^']*+)'")
_AWK_STATEMENT = re.compile(r'"[^"]*+"|\{\s*+(?:\+\+|--|(?:next|nextfile|exit|getline)\b|(?P<function>\w++)\()')


def find_placeholders(text: str) -> Iterator[tuple[int, int]]:
    """The stretch from each placeholder's opening brace to the mark that ends its expression."""
    has_awk = "awk" in text
    of_awk = set(_awk_statements(text)) if has_awk else ()
    for opening in _OPENING.finditer(text):
        start = opening.end()
        if start - 1 in of_awk or (has_awk and _AWK_PRINT.match(text, start)):
            continue
        if (end := end_of_expression(text, start)) < len(text) and _is_placeholder(text, start, end):
            yield start - 1, end + 1


def _awk_statements(text: str) -> Iterator[int]:
    """Where each starts. Strings are passed over, and a call is awk's unless f-strings have that function."""
    from stampmill.dialects.python.language import Python

    for program in _AWK_PROGRAM.finditer(text):
        statements = _AWK_STATEMENT.finditer(text, *program.span(1))
        yield from (each.start() for each in statements if each["function"] not in Python.functions["function"])


def _is_placeholder(text: str, start: int, end: int) -> bool:
    expression = text[start:end].strip().removesuffix("=")
    if text[end] in "([{" or expression == "at" or expression.partition(" ")[0] == "lambda":
        return True  # it is too deep to parse, or the colon is surely Python's
    if text[end] not in ":!}" or not _LETTER.search(STRING.sub("", expression)) or _LIST_OF_WORDS.fullmatch(expression):
        return False
    if text.startswith(": ", end) and not _is_spec(text, end + 1):
        return False  # a key with its value, as in YAML and CSS
    # A column may be named by a keyword, such as class. With _ before it, it parses, and is later refused as such.
    return expression.isidentifier() or _has_name(expression.lstrip("*")) or _has_name(_unreserved(expression))


def _is_spec(text: str, start: int) -> bool:
    spec = match[0] if (match := SPEC.match(text, start)) else ""
    return FormatSpec.is_spec(spec) or bool(_DIRECTIVE.search(spec))


def _unreserved(expression: str) -> str:
    return f"_{expression}" if expression[:1].isalpha() else ""


def _has_name(expression: str) -> bool:
    try:
        root = parse_expression(f"({expression}\n)")
    except (RecursionError, MemoryError):
        return True
    except (SyntaxError, ValueError):
        return False
    is_doubled_brace = isinstance(root, ast.Set | ast.Dict)
    return not is_doubled_brace and any(isinstance(node, ast.Name | ast.Call) for node in ast.walk(root))
