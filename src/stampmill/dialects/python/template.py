"""Reads a whole template: `s3://lake/{region}/dt={at:%Y-%m-%d}`."""

from functools import partial

from stampmill.compiler import build
from stampmill.compiler.parsed import Parsed, Placeholder
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import writing
from stampmill.dialects.common.python_values.names import Variables
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.python.expressions import translate
from stampmill.dialects.python.scanning import Braces, scan
from stampmill.errors import Source


def parse(source: Source, settings: Settings) -> Parsed:
    variables = Variables(settings, reads_text=True)
    parts: list[Node | str] = []
    placeholders: list[Placeholder] = []
    for piece in scan(source):
        if isinstance(piece, str):
            parts.append(piece)
        else:
            text = variables.scope.compute(partial(_text, piece, variables), piece.whole)
            placeholders.append(Placeholder(piece.whole, text))
            parts.append(text)
    return variables.scope.parsed(
        build.concat(parts), "python", placeholders=tuple(placeholders), has_own_defaults=True
    )


def _text(braces: Braces, variables: Variables) -> Node:
    value = translate(braces.expression, variables)
    if braces.spec.text:
        return writing.formatted(value, braces.spec.text, braces.spec)
    return writing.text_of(value, braces.expression)
