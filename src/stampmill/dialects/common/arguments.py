"""Matches the arguments of a call to a function's parameters, for every dialect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from stampmill.errors import Span, TemplateError, shown, suggest


class Signature(NamedTuple):
    names: tuple[str, ...]
    least: int
    most: int | None  # of the arguments without a keyword; None if the last parameter can be repeated
    types: Mapping[str, str]
    takes_keywords: bool

    @staticmethod
    @cache
    def parse(text: str) -> Signature:
        """Reads a signature such as `old: text, new: text[, count]`.

        Those after `[` are optional, and those after `*` need their keywords. At the end, `...` lets the last one be
        repeated, and `, /` allows no keywords.
        """
        entries = [each.partition(":") for each in text.translate(str.maketrans("", "", "[]./ ")).split(",") if each]
        written = [name for name, _, _ in entries]
        types = {name: type for name, _, type in entries if name != "*"}
        if text.endswith("..."):
            return Signature(tuple(types), len(types) - 1, None, types, False)
        required = text.removesuffix(", /").partition("[")[0]
        most = written.index("*") if "*" in written else len(types)
        return Signature(tuple(types), required.count(",") + bool(required), most, types, not text.endswith("/"))

    def takes(self, count: int, keywords: Sequence[Span] = ()) -> bool:
        """Whether so many arguments, and such keywords, suit it. `bind` checks the rest, and words the error."""
        is_known = all(self.takes_keywords and keyword.text in self.names for keyword in keywords)
        return is_known and self.least <= count and (self.most is None or count - len(keywords) <= self.most)

    def bind(self, function: str, count: int, keywords: Sequence[Span], span: Span) -> list[str]:
        """The parameter of each argument, for `count` arguments of which the last ones have the `keywords`."""
        offer, unnamed = f"it takes {', '.join(self.names) or 'no arguments'}", count - len(keywords)
        if self.most is not None and unnamed > self.most:
            if self.most == len(self.names):
                raise wrong_count(function, self.least, self.most, count, span, offer)
            raise TemplateError(f"an argument of {function} must be named with a keyword", span, hint=offer)
        if keywords and not self.takes_keywords:
            raise TemplateError(f"{function} takes no arguments by keyword", span, hint=offer)
        bound = list(self.names + self.names[-1:] * unnamed)[:unnamed]
        for place in keywords:
            keyword = place.text
            if keyword not in self.names:
                hint = suggest(keyword, self.names, offer)
                raise TemplateError(f"{function} has no argument {shown(keyword)}", place, hint=hint)
            if keyword in bound:
                raise TemplateError(f"the argument {keyword} of {function} is given twice", place, hint=offer)
            bound.append(keyword)
        if absent := [name for name in self.names[: self.least] if name not in bound]:
            raise TemplateError(f"{function} needs the argument {absent[0]}", span, hint=offer)
        return bound


def wrong_count(
    function: str, least: int, most: int | None, count: int, span: Span, hint: str | None = None
) -> TemplateError:
    wanted = f"at least {least}" if most is None else f"{least} to {most}" if least < most else str(least)
    plural = "s" * ((least if most is None else most) != 1)
    return TemplateError(f"{function} takes {wanted} argument{plural}, not {count}", span, hint=hint)
