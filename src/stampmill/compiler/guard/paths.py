"""Finds the path around a placeholder, and says what a value must satisfy to stay in its place there."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from stampmill.compiler.guard import places
from stampmill.compiler.guard.places import COMMAND, PATH, PLACEHOLDER, QUOTES, Place
from stampmill.ops.text import CONTROLS, Constraint, Nameless, is_nameless

GLOB = frozenset("*?[]{}")  # Hadoop expands these itself, so quotes do not disarm them
PARENT = frozenset([".."])

_SLASH = re.compile(r"[/\\]")
_ROOT = r"(?:[/\\]|(?:~|\.\.?|\$\w+|%\w+%|[A-Za-z]:)[/\\]|[A-Za-z][\w+.:-]*://)"
_ROOTED = re.compile(rf"(?:[\w.-]+=)?{_ROOT}")
_WINDOWS = re.compile(
    rf"(?:^|=)(?:[A-Za-z]:|\.\.?|%\w+%|\$\w+|\\)\\|[\w{PLACEHOLDER}]\\+{PLACEHOLDER}|{PLACEHOLDER}\\+[^\Wnrtux0-9]\w"
)
_FILE_NAME = re.compile(r"\.(?:[ct]sv|txt|dat|jsonl?|xml|parquet|orc|avro|gz|zip|sql|log)\Z", re.IGNORECASE)
_LOCATION = re.compile(r"""\blocation\s+['"]\Z""", re.IGNORECASE)

# These end a word. Quotes do not, since a shell joins /data/"x" into one. The patterns for the left side are reversed.
_WORD_LEFT = re.compile(r"""(?:(?!:['"])[^\s,;|&<>()`])*+""")
_WORD_RIGHT = re.compile(r"""(?:(?!['"]:|/>)[^\s,;|&<>()`])*+""")
_ITEM = re.compile(r"""[^'",;\n]*+""")
_QUOTE = re.compile(r"""\\?['"]""")
_VARIABLE = re.compile(r"\$\{[^{}]*+\}")
_ALTERNATIVES_LEFT = re.compile(r"""(?<=/)\{(?:[^{}/\s'"]*,)?\Z""")
_ALTERNATIVES_RIGHT = re.compile(r"""(?:,[^{}/\s'"]*+)?\}""")
_SEGMENT_END = re.compile(r"[/\\]|:(?=/)")

# Text that has slashes and is no path.
_MORE_THAN_A_PATH = re.compile(rf"\s(?:--?\w|{_ROOT})|[|<>]|&&|: |^\S*(?:/s?bin/\S+|\.sh|\.py)\s|^https?:.*\s")
_QUERY = re.compile(r"\?[\w.%-]*=|https?://.*[?#]")
_AUTHORITY = re.compile(r"://[^/]*\Z")
_SUBSTITUTION = re.compile(r"[sy]/[^/]*/[^/]*/[gipI0-9]*")
_SQL_VALUE = re.compile(
    r"(?:[=<>,(]|\b(?:r?like|between|and|select|when|then|else|date))\s*'[^']*\Z",
    re.IGNORECASE,
)
_NAMES_A_PATH = re.compile(r"(?:path|dir|directory|folder|file|location|ur[il]|read_\w+)\W*'[^']*\Z", re.IGNORECASE)
_OPTIONAL_HOST = re.compile(r"\b(?:file|hdfs|viewfs)://\Z")


class PathWord(NamedTuple):
    """The text of a path before a placeholder and after it."""

    left: str
    right: str
    allows_spaces: bool = False

    @property
    def before(self) -> str:
        """The start of the placeholder's segment. The `--dir=` or `host:` in front of a path is no part of it."""
        _, slash, start = self.left.replace("\\", "/").rpartition("/")
        return start if slash else re.split("[=:]", start)[-1]

    @property
    def after(self) -> str:
        """The end of the placeholder's segment."""
        return _SEGMENT_END.split(self.right, maxsplit=1)[0]

    @property
    def has_slash(self) -> bool:
        return bool(_SLASH.search(self.left + self.right))

    @property
    def is_at_root(self) -> bool:
        return not _SLASH.search(self.left) or self.is_optional_host

    @property
    def is_optional_host(self) -> bool:
        """Both `hdfs://host/a` and `hdfs:///a` are sound."""
        return bool(_OPTIONAL_HOST.search(self.left))

    @property
    def needs_a_value(self) -> bool:
        return self.before.endswith("=") or is_nameless(self.before + self.after)

    @property
    def is_lost_without_a_value(self) -> bool:
        """Whether blank text here would name the parent folder. A root may be left out on purpose."""
        return self.needs_a_value and not self.is_at_root

    def rule(self) -> Constraint:
        """What one value must satisfy. `segment_rule` adds what depends on the values and dots next to it."""
        characters = CONTROLS | GLOB | frozenset("/" * ("=" in self.before))
        return Constraint(characters, segments=PARENT, empty=self.before.endswith("="), nameless=Nameless.INNER)

    def segment_rule(self) -> Constraint:
        """What keeps every segment named, for the text that stands between `left` and `right`."""
        starts, ends = not self.before, not self.after
        nameless = Nameless.INNER
        if starts and ends:
            nameless |= Nameless.WHOLE
        if not self.is_at_root:
            nameless |= Nameless.ROOT | (Nameless.FIRST if starts else 0)
        if ends and self.right:
            nameless |= Nameless.LAST
        return Constraint(empty=starts and ends, nameless=nameless)


@lru_cache(maxsize=1024)
def path_around(place: Place) -> PathWord | None:
    """None if the word around the placeholder is no path."""
    left, right = _VARIABLE.sub("$V", place.left), _VARIABLE.sub("$V", place.right)
    if (opening := _ALTERNATIVES_LEFT.search(left)) and (closing := _ALTERNATIVES_RIGHT.match(right)):
        left, right = left[: opening.start()], right[closing.end() :]
    is_quoted = not place.contexts.isdisjoint(QUOTES)
    if _is_beside_the_path(left, right):
        return None
    if (is_quoted or PATH in place.contexts) and COMMAND not in place.contexts and (path := whole_path(left, right)):
        return path
    start, end = _leading(_WORD_LEFT, left[::-1])[::-1], _leading(_WORD_RIGHT, right)
    path = PathWord(_QUOTE.sub("", start), _QUOTE.sub("", end))
    if path.right == "*" and places.removes_files(left):  # without the value, rm /data/x* takes the whole folder
        path = path._replace(right="")
    word = path.left + PLACEHOLDER + path.right
    if "/" in word or _WINDOWS.search(word) or _FILE_NAME.search(word):
        is_text = _SUBSTITUTION.fullmatch(word) or (is_quoted and not _ROOTED.match(word) and _is_sql_value(left))
        return None if is_text else path
    is_operand = not word.startswith("-") and places.removes_files(left)
    return path if is_operand or (is_quoted and _LOCATION.search(left)) else None


def whole_path(left: str, right: str) -> PathWord | None:
    """The path, spaces and all, if the text between the nearest quotes starts with a root and is nothing else."""
    path = PathWord(_leading(_ITEM, left[::-1])[::-1], _leading(_ITEM, right), allows_spaces=True)
    text = path.left + PLACEHOLDER + path.right
    if not _ROOTED.match(text) or _MORE_THAN_A_PATH.search(text) or not ("/" in text or _WINDOWS.search(text)):
        return None
    is_sentence = len(path.before.split()) > 2 and not _SLASH.search(path.right)
    return None if is_sentence else path


def _leading(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""


def _is_beside_the_path(left: str, right: str) -> bool:
    """Whether the placeholder is in the query of a URI, or in its `user:password@`."""
    if "?" not in left and "://" not in left:
        return False
    start = re.split(r"""[\s'"]""", left)[-1]
    is_in_login = _AUTHORITY.search(start) and ":" in start.rpartition("/")[2] and re.match(r"[^/\s]*@", right)
    return bool(is_in_login or _QUERY.search(start))


def _is_sql_value(left: str) -> bool:
    """A string that a statement compares or stores, such as a date or a ratio, is no relative path."""
    return places.is_sql(left) and bool(_SQL_VALUE.search(left)) and not _NAMES_A_PATH.search(left)
