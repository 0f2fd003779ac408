"""Keeps secrets out of plans and errors. Expressions work on the real values; only what is shown is masked."""

import re
from collections.abc import Iterator
from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.tree import Node
from stampmill.dialects.oozie.texts import Marks
from stampmill.dialects.oozie.values import Value
from stampmill.errors import MASK, Source, Span, is_secret

MASKED = build.const(MASK)
_SETTING = re.compile(
    r"(?<![\w./-])(?:(?P<name>[\w.-]++)=|(?P<option>-[\w.-]++) ++(?!-))"
    r"|(?:://[^\s/:@]++:|jdbc:oracle:\w++:[^\s/:@]++/)(?=[^\s/@:]*+(?::[^\s/@:]*+){0,8}@)"
)
_SETTING_VALUE = re.compile(r"""'[^']*+'|"[^"]*+"|[^\s;&'"]++""")
_USER_PASSWORD = re.compile(r"[^@]++")
_SHORTEST_NAME = 5  # `pass=` and `sk=` are as often a partition's key


def _inline_secrets(text: str) -> Iterator[re.Match[str]]:
    """The values in `password=...`, `--password ...`, `://user:...@` and Oracle's `user/...@`."""
    if not any(mark in text for mark in "=-@"):
        return
    position = 0
    while setting := _SETTING.search(text, position):
        position = setting.end()
        name = setting["name"] or setting["option"]
        is_telling = not name or (is_secret(name) and (len(name) >= _SHORTEST_NAME or name.lower() == "pwd"))
        if is_telling and (value := (_SETTING_VALUE if name else _USER_PASSWORD).match(text, position)):
            position = value.end()
            yield value


def marked_if_secret(source: Source, name: str = "") -> Source:
    """So that errors do not quote it."""
    return replace(source, secret=True) if is_secret(name) or any(_inline_secrets(source.text)) else source


def with_masks(text: Value, name: str = "") -> Value:
    """Masks all of a text that has a secret's name, and else the secrets written out in it."""
    if text.node.op == "fail" or (text.node.is_const and not text.node.value):
        return text
    if is_secret(name):
        return replace(text, masked=MASKED)
    marks = Marks()
    string = marks.string(text.shown)
    ends = [0, *(end for secret in _inline_secrets(string) for end in secret.span()), len(string)]
    if len(ends) == 2:
        return text
    kept = (string[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
    return replace(text, masked=marks.tree(MASK.join(kept)))


def computed_from_secret(node: Node, span: Span) -> Value:
    failure = build.fail("the expression fails; the cause is left out, as it could quote a secret", span=span)
    if node.op == "fail":
        return Value(failure)
    return Value(node if node.is_const else build.select(build.succeeds(node), node, failure), MASKED)
