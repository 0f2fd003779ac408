"""Keeps a record's text from changing the structure around its placeholder: refuses it, or escapes it for a target."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, get_args

from stampmill import limits
from stampmill.compiler import build, texts
from stampmill.compiler.guard import places, rules, runs
from stampmill.compiler.guard.blanks import checked_for_blanks
from stampmill.compiler.guard.demands import Demand, checked, merged
from stampmill.compiler.guard.paths import GLOB, PARENT, PathWord, path_around, whole_path
from stampmill.compiler.guard.places import (
    BLOCK_COMMENT,
    COMMAND,
    COMMENTS,
    PATH,
    PLACEHOLDER,
    QUOTES,
    WORD,
    Place,
    sample_of,
)
from stampmill.compiler.guard.rules import ONE_WORD as ONE_WORD
from stampmill.compiler.program import Input
from stampmill.compiler.tree import Node, postorder
from stampmill.errors import Span, UsageError, suggest
from stampmill.frozen import frozen
from stampmill.ops.table import Op, Trait
from stampmill.ops.text import CONTROLS, Constraint, Escapes, Nameless
from stampmill.ops.values import Type

EscapeMode = Literal["guard", "sql", "hive", "shell", "json", "path", "none"]
MODES: tuple[EscapeMode, ...] = get_args(EscapeMode)
_READINGS = {"sql": (places.SQL,), "hive": (places.HIVE,), "shell": (places.SHELL,), "json": (places.JSON,)}
_HIVE_CONTROLS = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_IN_QUOTES = {
    **{("sql", quote): Escapes.of("sql", {quote: quote * 2}) for quote in QUOTES},
    **{("hive", quote): Escapes.of("hive", {quote: "\\" + quote} | _HIVE_CONTROLS) for quote in QUOTES},
    ("json", '"'): Escapes.of("json", {mark: json.dumps(mark)[1:-1] for mark in ['"', "\\", *map(chr, range(32))]}),
    ("json", "'"): Escapes.of("json", {"'": "''"}),
    ("shell", "'"): Escapes.of("shell", {"'": "'\\''"}),
    ("shell", '"'): Escapes.of("shell", {special: "\\" + special for special in '"$`\\'}),
}
ENCODED_IN_PATHS = "\"#'*/:=?\\{[]^%"  # besides control characters; the percent sign must be decoded last
_HIVE_PATH = Escapes.of("path", {c: f"%{ord(c):02X}" for c in [*map(chr, range(1, 32)), "\x7f", *ENCODED_IN_PATHS]})
_NO_MINUS = Demand(Constraint(first=frozenset("-")), "statement")
_UNQUOTED = frozenset([PATH, WORD, COMMAND])
_NO_OPTION = Demand(Constraint(options=True), "command")
_ONE_SCALAR = Constraint(frozenset(","), first=frozenset("@%"), last=frozenset(":"))
_NO_SPACE = Demand(Constraint(frozenset(" ")), "path")
# How much of a record can show in a node's value. _SPACES is a padded number, or the row's time with a space or a sign.
_NO_RECORD, _NUMBERS, _SPACES, _TEXT = range(4)


@frozen()
class HostLanguage:
    """How a language reads the text around a placeholder, and what it takes for one word."""

    readings: tuple[re.Pattern[str], ...] = places.ANY_LANGUAGE
    word: Constraint = ONE_WORD
    has_paths: bool = True  # whether text with no white space or quote is a path or a name
    escapes: Escapes | None = None  # for a text that is itself quoted: applied to all of it last, under every mode


_UNKNOWN_LANGUAGE = HostLanguage()


def guarded(text: Node, language: HostLanguage = _UNKNOWN_LANGUAGE) -> Node:
    """Marks a text whose placeholders are judged by their places in it, whatever surrounds it."""
    if (text.is_const and not build.has_blank(text)) or text.op in (Op.FAIL, Op.GUARDED, Op.TRUSTED):
        return text
    return Node(Op.GUARDED, Type.TEXT, (text,), language, nullable=text.nullable)


def spaced(text: Node, span: Span | None, *, is_time: bool) -> Node:
    """Marks a value whose text may hold a space, a fill or a sign: a padded one, `%e`, or a time with no spec."""
    if text.is_const or text.op in (Op.FAIL, Op.SPACED):
        return text
    return Node(Op.SPACED, Type.TEXT, (text,), is_time, span, text.nullable)


class Guard:
    def __init__(self, mode: str, trusted: Callable[[str], bool]) -> None:
        """`trusted` tells which variables may be blank."""
        self._mode, self._trusted = mode, trusted
        self._has_blanks = False
        self._exposure: dict[Node, int] = {}
        self._done: dict[tuple[Node, Place, HostLanguage], Node] = {}

    def protect(self, text: Node, language: HostLanguage) -> Node:
        """Wraps each placeholder of a bound tree that can show a record's text."""
        exposure = _NO_RECORD if self._mode == "none" else self._expose(text)
        if self._has_blanks:
            text = checked_for_blanks(text, self._trusted)
            exposure = self._expose(text)
        if exposure != _NO_RECORD:
            text = self._protected(text, language, None, 0)
        if escapes := language.escapes:
            text = build.concat(build.escape(part, escapes, _span_of(part)) for part in text.parts)
        return merged(text)

    def _expose(self, root: Node) -> int:
        known = self._exposure
        for node in postorder([root], lambda node: () if node in known else node.args):
            if node in known:
                continue
            self._has_blanks |= build.has_blank(node)
            if node.op is Op.INPUT:
                exposure = _TEXT if node.attribute_as(Input).is_record_value else _NO_RECORD
            elif node.op is Op.SPACED:
                inputs = _inputs_of(node)
                is_time_cell = node.attribute and any(each.is_record_value for each in inputs)
                exposure = max(known[node.args[0]], _TEXT if is_time_cell else _SPACES if inputs else _NO_RECORD)
            elif node.op.has(Trait.VOUCHED):
                exposure = _NO_RECORD
            else:
                exposure = max((known[arg] for arg in node.args[node.op is Op.SELECT :]), default=_NO_RECORD)
            known[node] = exposure if node.type in (Type.TEXT, Type.ANY, Type.OBJECT) else min(exposure, _NUMBERS)
        return known[root]

    def _protected(self, text: Node, language: HostLanguage, outer: Place | None, depth: int) -> Node:
        parts = text.parts
        placeholders = [index for index, part in enumerate(parts) if self._exposure[part] != _NO_RECORD]
        sample = "".join(sample_of(part) if self._exposure[part] == _NO_RECORD else PLACEHOLDER for part in parts)
        if outer is None and not language.has_paths:
            outer = Place(frozenset([WORD]), "", "", "")
        readings = _READINGS.get(self._mode, language.readings) if language == _UNKNOWN_LANGUAGE else language.readings
        place_of = dict(zip(placeholders, places.places(sample, readings, outer), strict=True))
        safe = [
            self._placeholder(part, place_of[i], language, depth) if i in place_of else part
            for i, part in enumerate(parts)
        ]
        joined = safe.copy() if self._mode == "path" else parts  # an encoded slash ends no segment
        of_texts = {index: place_of[index] for index in placeholders if self._exposure[parts[index]] == _TEXT}
        for last, judged, demand in self._joint_demands(parts, joined, of_texts):
            safe[last] = checked(safe[last], demand, span=_span_of(parts[last]), judged=judged)
        return build.concat(safe, text.span)

    def _joint_demands(
        self, parts: Sequence[Node], joined: Sequence[Node], of_texts: dict[int, Place]
    ) -> Iterator[tuple[int, Node, Demand]]:
        """For each run of neighbouring values, the index of its last, the text that they make, and its demand."""
        paths = {index: self._path_around(place) for index, place in of_texts.items()}
        for first, last in runs.runs(parts, paths):
            run = [
                joined[index] if index in of_texts or parts[index].is_const else runs.outline_within(parts[index])
                for index in range(first, last + 1)
            ]
            place = of_texts[first]._replace(right=of_texts[last].right)
            found = None
            if (start := paths[first]) and (end := paths[last]):
                previous, following = (
                    parts[index] if 0 <= index < len(parts) and self._exposure[parts[index]] == _NO_RECORD else None
                    for index in (first - 1, last + 1)
                )
                found = runs.demand_on_path(run, start._replace(right=end.right), previous, following)
            elif self._mode == "path" or place.contexts & _UNQUOTED:
                found = runs.demand_on_name(run, place)
            if found:
                yield last, *found

    def _path_around(self, place: Place) -> PathWord | None:
        return (self._mode == "path" and whole_path(place.left, place.right)) or path_around(place)

    def _placeholder(self, value: Node, place: Place, language: HostLanguage, depth: int) -> Node:
        """Looks inside a choice or a range, since the author's own text in those needs no check."""
        key = (value, place, language)
        if key not in self._done:
            if value.op is Op.SELECT and depth < limits.NESTING:
                condition, *both = value.args
                branches = (
                    build.fail(rules.EMPTY_SEGMENT, span=_span_of(other), hint=rules.OPTIONAL_SEGMENT_HINT)
                    if self._empties_a_segment(branch, other, place)
                    else self._protected(branch, language, place, depth + 1)
                    for branch, other in zip(both, reversed(both), strict=True)
                )
                safe = build.select(condition, *branches)
            elif value.op is Op.JOIN_RANGE:
                safe = replace(
                    value, args=(*value.args[:3], self._protected(value.args[3], language, place, depth + 1))
                )
            else:
                safe = self._checked(value, place, language)
            self._done[key] = safe
        return self._done[key]

    def _empties_a_segment(self, branch: Node, other: Node, place: Place) -> bool:
        """Whether the author's blank text stands in for a record's value that names a segment, as in `{x or ''}`."""
        if not branch.is_const or str(branch.value).strip() or self._exposure[other] == _NO_RECORD:
            return False
        has_own_slash = any(part.is_const and "/" in str(part.value) for part in other.parts)
        path = self._path_around(place)
        return path is not None and path.is_lost_without_a_value and not has_own_slash

    def _checked(self, value: Node, place: Place, language: HostLanguage) -> Node:
        mode, span = self._mode, _span_of(value)
        contexts = place.contexts - COMMENTS or frozenset([WORD, COMMAND])
        if PATH in contexts and mode in _READINGS and language == _UNKNOWN_LANGUAGE:
            contexts |= {WORD}  # to SQL or a shell, an unquoted path is a word as well
        rule = rules.rule_for(contexts | (place.contexts & {BLOCK_COMMENT}), place, language.word)
        if self._exposure[value] != _TEXT:  # only a sign or a space can do harm
            safe = checked(value, _NO_MINUS, span=span) if "-" in rule.first else value
            return self._kept_whole(safe, contexts, place, span) if self._exposure[value] == _SPACES else safe
        path = self._path_around(place)
        further = [Demand(path.rule() | path.segment_rule(), "path")] if path else []
        if mode not in ("sql", "hive", "json") and language == _UNKNOWN_LANGUAGE and rules.could_be_option(place):
            further.append(_NO_OPTION)
        around = "statement" if contexts & {WORD, COMMAND} else "path" if PATH in contexts else "quoted text"
        if mode == "path":
            is_alone = rules.segment_around(place) == ("", "")
            segment = Constraint(segments=frozenset("."), nameless=Nameless.WHOLE * is_alone)
            demands = [Demand(rules.in_path_or_name(place) | segment, "path")]
            # Percent-encoding disarms globs, but leaves spaces, `;` and `$`, which matter unless all is one path.
            demands += [one._replace(rule=replace(one.rule, characters=one.rule.characters - GLOB)) for one in further]
            if not (path and path.allows_spaces and path.left == place.left):
                demands.append(Demand(replace(rule, empty=False), around))
            return checked(build.escape(value, _HIVE_PATH, span), *demands, span=span)
        if mode == "json" and contexts == {'"'} and value.op is Op.JSON_PART and value.attribute == "quote":
            return checked(value, *further, span=span) if further else value  # `tojson` has escaped it
        if mode == "json" and contexts != {'"'}:  # YAML folds a line break that is not escaped
            further.append(Demand(_ONE_SCALAR if WORD in contexts else Constraint(CONTROLS), "document"))
        if len(contexts) == 1 and (escapes := _IN_QUOTES.get((mode, min(contexts)))):
            rule = rules.rule_before_escapes(mode, escapes, place)
            return build.escape(checked(value, Demand(rule, "quoted text"), *further, span=span), escapes, span)
        if mode == "shell" and contexts - {PATH} == {WORD} and not place.left.endswith(("\\", "$")):
            rule = rules.rule_for(contexts - {WORD}, place, language.word) | Constraint(
                rules.UNESCAPABLE, segments=PARENT
            )
            value = checked(value, Demand(rule, "command"), *further, span=span)
            quoted = build.concat(["'", build.escape(value, _IN_QUOTES["shell", "'"], span), "'"])
            return build.select(build.passes(value, replace(language.word, pairs=frozenset())), value, quoted)
        judged = _less_padding(value, place, path) if value.op is Op.SPACED and contexts == {WORD} else None
        return checked(value, Demand(rule, around), *further, span=span, judged=judged)

    def _kept_whole(self, value: Node, contexts: frozenset[str], place: Place, span: Span | None) -> Node:
        """The author asked for these spaces, but they may not cut a shell's argument or a path in two."""
        if self._mode == "shell" and contexts - {PATH} == {WORD} and not place.left.endswith(("\\", "$")):
            return build.select(build.passes(value, _NO_SPACE.rule), value, build.concat(["'", value, "'"]))
        path = self._path_around(place)
        if path and not path.allows_spaces and not contexts.isdisjoint((WORD, COMMAND)):
            return checked(value, _NO_SPACE, span=span)
        return value


def _less_padding(value: Node, place: Place, path: PathWord | None) -> Node:
    """Drops the outer spaces that do no harm: they neither start a word with a record's text, nor cut a path."""
    if not place.left[-1:].strip() and not place.left[-2:].startswith("\\"):
        value = texts.strip(value, " ", "left")
    if not place.right[:1].strip() or (path is None and PLACEHOLDER not in place.right.split(maxsplit=1)[0]):
        value = texts.strip(value, " ", "right")
    return value


def _span_of(value: Node) -> Span | None:
    return value.span or next((arg.span for arg in value.args if arg.span), None)


def _inputs_of(text: Node) -> list[Input]:
    """The inputs of a bound tree, but for those that are trusted."""
    nodes = postorder([text], lambda node: () if node.op is Op.TRUSTED else node.args)
    return [node.attribute_as(Input) for node in nodes if node.op is Op.INPUT]


def checked_mode(escape: EscapeMode) -> EscapeMode:
    if escape not in MODES:
        hint = suggest(str(escape), MODES, f"the modes are {', '.join(MODES)}")
        raise UsageError(f"unknown escape mode {escape!r}", hint=hint)
    return escape
