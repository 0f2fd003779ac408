"""The rule that each kind of place sets for a value."""

from __future__ import annotations

import re
import string
from functools import reduce
from operator import or_

from stampmill.compiler.guard import places
from stampmill.compiler.guard.paths import PARENT
from stampmill.compiler.guard.places import BLOCK_COMMENT, COMMAND, DOCUMENT, PATH, PLACEHOLDER, QUOTES, WORD, Place
from stampmill.ops.text import CONTROLS, Constraint, Escapes

_ASCII = frozenset(map(chr, range(128)))
_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_.,:/=+@%-")
ONE_WORD = Constraint(_ASCII - _WORD_CHARACTERS, frozenset(["--"]), segments=PARENT, empty=True, symbols=True)
UNESCAPABLE = CONTROLS - frozenset("\t\n\r")
EMPTY_SEGMENT = "the placeholder gives blank text, which leaves a segment of a path empty"
OPTIONAL_SEGMENT_HINT = "give it a value or a default that is not blank, or move the slash into the branch that has one"
_SEGMENT_END = re.compile(r"""[/\\\s'"]""")


def segment_around(place: Place) -> tuple[str, str]:
    """The rest of the placeholder's path segment, on each side."""
    return _SEGMENT_END.split(place.left)[-1], _SEGMENT_END.split(place.right, maxsplit=1)[0]


def rule_for(contexts: frozenset[str], place: Place, word: Constraint) -> Constraint:
    rules = [_by_neighbours(place)]
    for context in sorted(contexts):
        if context == PATH:
            rules.append(in_path_or_name(place))
        elif context in (WORD, COMMAND):
            rules += [word, _beside_comment_marks(place)]
        elif context == BLOCK_COMMENT:
            rules += [Constraint(pairs=frozenset(["*/"])), _beside_comment_marks(place)]
        else:
            special = {"'": "'", '"': '"$`', DOCUMENT: "$`"}[context]
            rules.append(Constraint(CONTROLS | frozenset("\\" + special + place.inner_quote)))
    return reduce(or_, rules)


def in_path_or_name(place: Place) -> Constraint:
    left, right = segment_around(place)
    is_alone = left.endswith("=") or not left + right
    is_partition = "=" in left and not (left.startswith("-") and left == place.left)  # --dir=... is an option
    return Constraint(CONTROLS | {"/"} if is_partition else CONTROLS, segments=PARENT, empty=is_alone)


def _beside_comment_marks(place: Place) -> Constraint:
    """A value can also complete a `--` or a `/*`."""
    first = {"-": "-", "/": "*", "*": "/"}.get(place.left[-1:], "")
    last = {"-": "-", PLACEHOLDER: "-", "*": "/"}.get(place.right[:1], "")
    return Constraint(first=frozenset(first), last=frozenset(last))


def _by_neighbours(place: Place) -> Constraint:
    """After a backslash, what follows the placeholder would be escaped; after `$`, a bracket starts a substitution."""
    is_in_quotes = not place.contexts.isdisjoint(QUOTES)
    after_backslash = (len(place.left) - len(place.left.rstrip("\\"))) % 2 == 1
    return Constraint(
        first=frozenset("({" * (is_in_quotes and place.left.endswith("$"))), empty=is_in_quotes and after_backslash
    )


def rule_before_escapes(mode: str, escapes: Escapes, place: Place) -> Constraint:
    """Refuses what no escape makes safe."""
    escaped = frozenset(chr(byte) for byte, _ in escapes.replacements)
    neighbours = _by_neighbours(place) if mode != "sql" else Constraint()
    # Quotes inside the quotes mean a second reader, who sees the value with our escapes undone.
    second = place.inner_quote and place.inner_quote + "\\" + '"$`' * (mode != "shell" and '"' in place.contexts)
    return (
        neighbours
        | Constraint(
            (UNESCAPABLE - escaped) | frozenset(second),
            pairs=frozenset(["${"] * (mode == "hive")),  # Hive substitutes its variables inside strings too
            first=escaped if neighbours.empty else frozenset(),
            last=frozenset("$" * (mode == "hive" and place.right[:1] in ("{", PLACEHOLDER))),
        )
    )


def could_be_option(place: Place) -> bool:
    """Whether the placeholder starts an argument of a command. Quotes do not keep `-r` from being an option."""
    left = place.left
    is_quoted = left.endswith(QUOTES)
    if not (left[:-1] if is_quoted else left).endswith((" ", "\t")) or not places.takes_options(left):
        return False
    if is_quoted or place.contexts.isdisjoint((WORD, COMMAND)):
        return is_quoted and places.takes_files(left)
    return not places.is_sql(left)
