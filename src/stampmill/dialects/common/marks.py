"""Marks: the stretches of a text that show which syntax it is written in."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple


class Evidence(IntEnum):
    """What a mark shows when no dialect is named. Of the marks in a text, the one that is first here decides."""

    CERTAIN = auto()  # the text is in this dialect
    STRONG = auto()  # the same, unless it also has a certain mark
    SHARED = auto()  # several dialects write this, so the user is asked
    WEAK = auto()  # the text is in this dialect, unless it has one of the marks above
    LOOKALIKE = auto()  # no dialect reads this, so the text is refused with the mark's fix


class Mark(NamedTuple):
    regex: str  # it runs over whole files, so it must take linear time
    evidence: Evidence
    is_also_shell: bool = False  # scripts use it too, so it is no slip beside another dialect's placeholders
    fix: str | None = None  # what to write in place of a lookalike
    # Finds the stretches where a regex cannot. It is called only for a text in which `regex` matches.
    search: Callable[[str], Iterator[tuple[int, int]]] | None = None

    def find_all(self, text: str) -> Iterator[tuple[int, int]]:
        if self.search and re.search(self.regex, text):
            return self.search(text)
        return (match.span() for match in re.finditer(self.regex, text))


# A brace that does not open a tag of Jinja, as it does in BigQuery's table${{ ds_nodash }} and in user@{{ host }}.
BRACE = r"\{(?!\{|%-?\s)"
DOLLAR_BRACE = Mark(rf"\${BRACE}", Evidence.SHARED, is_also_shell=True)
# Date letters or a function must follow, since $[0], $['key'] and $[?(...)] are JSON paths.
DOLLAR_BRACKET = Mark(
    r"""\$\[(?=[a-z_]{7,20}\(|(?:'[^'\]\n]{0,40}+'|[^][A-Za-z'"?$\n]){0,8}+"""
    r"(?:yy|YY|(?:mi|[yYuQMdDEwWaHhKkmsS]){1,40}+(?![A-Za-z])))",
    Evidence.SHARED,
)
