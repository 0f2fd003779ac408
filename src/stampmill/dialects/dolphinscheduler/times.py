"""Reads what stands inside a `$[...]`: a pattern with or without a step, or a call, and the numbers in them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from stampmill.compiler import budget, build, dates
from stampmill.compiler.budget import check_depth
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.common.arguments import Signature, wrong_count
from stampmill.dialects.common.expression import SLOT, Cursor
from stampmill.dialects.common.python_values.integers import Int, choose
from stampmill.dialects.dolphinscheduler.quirks import IF_NO_DATE, Quirks
from stampmill.dialects.dolphinscheduler.values import Excerpt
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time.civil import DAY, SECOND
from stampmill.time.moments import moment
from stampmill.time.patterns import FieldKind, Pattern
from stampmill.time.patterns.java import JAVA_TIME
from stampmill.time.patterns.pattern import Item
from stampmill.time.zones import UTC

_LIKE_A_CALL = re.compile(r" *+([A-Za-z_]{4,}+) *+\(")
_QUOTED_OR_BRACKET = re.compile(r"'[^']*+'|[()]")
_STAMP = "yyyyMMddHHmmss"
_WIDEST = moment("2024-12-20T23:59:59Z").instant  # every field of a pattern has its most digits then
NO_NUMBER, NEEDS_NUMBER, MAY_HAVE_NUMBER = "PATTERN", "PATTERN,N", "PATTERN[,N]"
_TIMESTAMP, _YEAR_WEEK = "timestamp", "year_week"
_MONDAY, _SUNDAY = 1, 7
_MINUTES_IN_A_DAY = 1440
_DIGIT = re.compile(f"[0-9{SLOT}]")
_TOKEN = re.compile(f"{_DIGIT.pattern}++|.", re.DOTALL)
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_SMALLEST, _LARGEST = -(1 << 31), (1 << 31) - 1
_ENOUGH_DIGITS = 11  # to be past 32 bits
_OFFERED = (
    "a number is made of whole numbers, + - * / and brackets, with no spaces between them; after a pattern, all from "
    "the last + or - is read as a step, so end the $[...] before text, as in $[yyyy-MM]-01 00:00"
)
_STEPS_OF_A_TOKEN = 5


class _Calendar(NamedTuple):
    """An instant that moves as Java's `Calendar` does."""

    instant: Node
    span: Span

    @staticmethod
    def of_run(span: Span) -> _Calendar:
        """The vendor hands the time on as text with no offset, so of a repeated time it takes the first."""
        return _Calendar(dates.resolve(dates.wall(dates.at(span), span=span), later=False, span=span), span)

    def get(self, field: str) -> Int:
        return Int(dates.field(field, self.instant, span=self.span))

    def add(self, count: Int | int, unit: str) -> _Calendar:
        return self._replace(instant=dates.step(self.instant, Int.of(count).node, unit, span=self.span))

    def set(self, field: str, day: Int | int) -> _Calendar:
        """Sets the day of the month or of the week."""
        wall = Int(dates.wall(self.instant, span=self.span)) + (Int.of(day) - self.get(field)) * DAY
        return self._replace(instant=dates.resolve(wall.node, later=True, span=self.span))

    def last_day(self) -> _Calendar:
        return self.set("day", self.get("month_length") + 1).add(-1, "day")


# Each function's arguments, as messages show them, and the time that it gives. All keep the time of day.
FUNCTIONS: dict[str, tuple[str, Callable[[_Calendar, Int], _Calendar]]] = {
    "add_months": (NEEDS_NUMBER, lambda run, n: run.add(n, "month")),
    "this_day": (NO_NUMBER, lambda run, n: run),
    "last_day": (NO_NUMBER, lambda run, n: run.add(-1, "day")),
    "month_begin": (NEEDS_NUMBER, lambda run, n: run.set("day", 1).add(n, "day")),
    "month_end": (NEEDS_NUMBER, lambda run, n: run.last_day().add(n, "day")),
    "month_first_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("day", 1).add(n, "month")),
    "month_last_day": (MAY_HAVE_NUMBER, lambda run, n: run.add(n, "month").last_day()),
    "week_begin": (NEEDS_NUMBER, lambda run, n: run.set("weekday", _MONDAY).add(n, "day")),
    "week_end": (NEEDS_NUMBER, lambda run, n: run.set("weekday", _SUNDAY).add(n, "day")),
    "week_first_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("weekday", _MONDAY).add(n, "week")),
    "week_last_day": (MAY_HAVE_NUMBER, lambda run, n: run.set("weekday", _SUNDAY).add(n, "week")),
}
_NAMES = (*FUNCTIONS, _YEAR_WEEK, _TIMESTAMP)
_NAME = re.compile("|".join(_NAMES))


def _year_and_week(first_weekday: Int, separator: str, span: Span) -> Node:
    """The date's own year, and its week, where week 1 is the first with four days in a year."""
    run = _Calendar(dates.at(span), span)
    first_weekday = choose(first_weekday.is_between(_MONDAY, _SUNDAY), first_weekday, _MONDAY)
    week = run.get("iso_week")
    if first_weekday.known != _MONDAY:  # a week is numbered in the year that holds its fourth day
        days_on = Int.of(3) - (run.get("weekday") - first_weekday) % 7
        fourth_day = dates.from_epoch((Int(dates.wall(run.instant, span=span)) + days_on * DAY).node, span=span)
        week = (Int(dates.field("day_of_year", fourth_day, dates.IN_UTC, span)) + 6) // 7
    return build.concat([build.number(run.get("year").node), separator, build.number(week.node, 2)])


class TimeReader:
    """Reads one `$[...]`, which is `whole`."""

    def __init__(self, whole: Excerpt, quirks: Quirks) -> None:
        self._body, self._span, self._quirks = whole.cut(2, whole.end - whole.start - 1), whole.span, quirks

    def read(self) -> Node:
        body = self._body
        if body.text.startswith(_TIMESTAMP):
            return self._timestamp(_inside_call(body, _TIMESTAMP, _STAMP))
        if body.text.startswith(_YEAR_WEEK):
            pattern, first_weekday = self._arguments(body, _YEAR_WEEK, MAY_HAVE_NUMBER)
            _refuse_columns(pattern)
            self._quirks.note_year_week(self._span)
            return _year_and_week(first_weekday, "-" * ("-" in pattern.text), self._span)
        return self._formatted(body)

    def _formatted(self, body: Excerpt) -> Node:
        if name := _NAME.match(body.text):
            if name[0] not in FUNCTIONS:
                hint = "it takes a pattern, or a call of a function that takes one"
                raise TemplateError(f"{_TIMESTAMP} cannot hold {name[0]}", body.cut(*name.span()).span, hint=hint)
            signature, move = FUNCTIONS[name[0]]
            written, count = self._arguments(body, name[0], signature)
            pattern = _pattern(written)
            self._quirks.note_call(written, pattern)
            return self._format(move(_Calendar.of_run(self._span), count).instant, written, pattern)
        written, step = _split_step(body)
        try:
            pattern = _pattern(written)
        except TemplateError as error:
            raise error.but(hint=f"{error.hint}; {IF_NO_DATE}") from None
        if step is None:
            self._quirks.note_pattern(written, pattern, self._span)
            return self._format(dates.at(self._span), written, pattern)
        minutes = _read_step(step, self._quirks)
        self._quirks.note_step(written, pattern, step, self._span)
        return self._format(_Calendar.of_run(self._span).add(minutes, "minute").instant, written, pattern)

    def _arguments(self, call: Excerpt, name: str, signature: str) -> tuple[Excerpt, Int]:
        """The pattern, and N. Arguments part at a comma even in quotes."""
        inside = _inside_call(call, name, signature)
        pattern, *others = [inside.text] if signature == NO_NUMBER else inside.text.split(",", 2)
        if not (expected := Signature.parse(signature)).takes(1 + len(others)):
            hint = f"write {name}({signature}), with no comma in the pattern"
            raise wrong_count(name, expected.least, expected.most, 1 + inside.text.count(","), call.span, hint)
        count = _read_argument(inside.cut(len(pattern) + 1), self._quirks) if others else Int.of(0)
        return inside.cut(0, len(pattern)), count

    def _format(self, instant: Node, written: Excerpt, pattern: Pattern) -> Node:
        """A system parameter in a pattern is digits, which stand for themselves."""
        if any(field.kind is FieldKind.MILLISECOND for field in pattern.fields):
            seconds = Int(dates.epoch(instant, dates.IN_UTC)) // SECOND
            instant = dates.from_epoch(seconds.node, (SECOND, 1), self._span)
        if not written.slots:
            return dates.format(instant, pattern, span=self._span if pattern.text in self._span.text else written.span)
        pieces = [piece for item in pattern.items for piece in _split_at_slots(item)]
        slots = iter(written.slots)
        parts: list[Node] = []
        for is_slot, run in groupby(pieces, key=lambda piece: piece == SLOT):
            if is_slot:
                parts += [next(slots) for _ in run]
            else:
                part = replace(pattern, text=pattern.text.replace(SLOT, "0"), items=tuple(run))
                parts.append(dates.format(instant, part, span=self._span))
        return build.concat(parts, self._span)

    def _timestamp(self, inside: Excerpt) -> Node:
        text = build.unless_failing(self._formatted(inside))
        widest = "".join(part.pattern.format(_WIDEST, UTC) for part in text.parts)
        hint = f"write all of {_STAMP}, with digits for the fields that are fixed, as in yyyyMMdd000000"
        if not (widest.isascii() and widest.isdigit() and len(widest) >= len(_STAMP)):
            raise TemplateError(f"{_TIMESTAMP} needs a time that is written as {_STAMP}", inside.span, hint=hint)
        # The reader of ISO 8601 would also take 24:00:00, and other numbers of digits.
        has_hour = build.compare("lt", build.substring(text, const(8), const(10)), const("24"))
        is_stamp = build.both(build.has_shape(text, "0" * len(_STAMP)), has_hour)
        refusal = build.fail(f"{{}} is not a time written as {_STAMP}", text, type=Type.INSTANT, span=inside.span)
        instant = build.select(is_stamp, dates.read_time(text, span=inside.span), refusal)
        return build.number((Int(dates.epoch(instant, span=self._span)) // SECOND).node)


def _split_at_slots(item: Item) -> list[Item]:
    return [piece for piece in re.split(f"({SLOT})", item) if piece] if isinstance(item, str) else [item]


def _inside_call(call: Excerpt, name: str, signature: str) -> Excerpt:
    text, depth, end = call.text, 0, 0
    for token in _QUOTED_OR_BRACKET.finditer(text, len(name)) if text.startswith("(", len(name)) else ():
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            end = token.end()
            break
    if end != len(text) and not (depth and text.endswith(")")):
        place = call.cut(end) if end else call
        hint = f"write $[{name}({signature})]; no step or text may follow the call"
        raise TemplateError(f"a $[...] that starts with {name} must be one call of it", place.span, hint=hint)
    return call.cut(len(name) + 1, len(text) - 1)


def _split_step(body: Excerpt) -> tuple[Excerpt, Excerpt | None]:
    """The pattern, and the step with its sign. It starts at the last `+`, or else the last `-`, if a digit follows."""
    text = body.text
    sign = text.rfind("+" if "+" in text else "-")
    if sign >= 0 and sign == len(text) - 1:
        hint = "put a literal sign after the ]"
        raise TemplateError("the sign has no number after it", body.cut(sign).span, hint=hint)
    if sign < 0 or not _DIGIT.match(text, sign + 1):
        return body, None
    return body.cut(0, sign), body.cut(sign)


def _refuse_columns(pattern: Excerpt) -> None:
    if column := next((slot for slot in pattern.slots if slot.op is not Op.FORMAT), None):
        cause = f"{column.column.name!r} has no fixed value, so in $[...] it can stand only for a number"
        hint = "give it a value with vars (-D), or move it out of the brackets"
        raise TemplateError(cause, pattern.span, hint=hint)


def _pattern(written: Excerpt) -> Pattern:
    _refuse_columns(written)
    text = written.text
    if (backslash := text.find("\\")) >= 0:
        cause = "a date pattern cannot hold a backslash, which DolphinScheduler would drop"
        raise TemplateError(cause, written.cut(backslash, backslash + 1).span, hint="put it between two $[...]")
    try:
        return JAVA_TIME.parse(text, written.span)
    except TemplateError as error:
        call = _LIKE_A_CALL.match(text)
        raise (_unknown_function(call[1], written.cut(*call.span(1)).span) if call else error) from None


def _unknown_function(name: str, span: Span) -> TemplateError:
    if name in _NAMES:
        hint = f"remove what stands between $[ and {name}"
        return TemplateError(f"{name} is a function only at the very start of $[...]", span, hint=hint)
    return TemplateError(
        f"unknown function {name!r}", span, hint=suggest(name, _NAMES, f"the functions are {', '.join(_NAMES)}")
    )


class _Token(NamedTuple):
    text: str
    place: Excerpt


def _read_argument(written: Excerpt, quirks: Quirks) -> Int:
    """A function's N. A cell that is all of it may have a sign."""
    written = written.stripped()
    if written.text == SLOT:
        return _in_32_bits(build.parse_int(written.slots[0], written.span), written)
    return _NumberReader(_tokens(written), written, quirks).read()


def _read_step(written: Excerpt, quirks: Quirks) -> Int:
    """A step in minutes. After its sign, the vendor computes `1440*(A)B`, where B starts at the first `/`."""
    tokens = _tokens(number := written.cut(1))
    cut = next((index for index, token in enumerate(tokens) if token.text == "/"), len(tokens))
    day, times, opening, closing = (_Token(text, number) for text in (str(_MINUTES_IN_A_DAY), *"*()"))
    minutes = _NumberReader([day, times, opening, *tokens[:cut], closing, *tokens[cut:]], number, quirks).read()
    return -minutes if written.text.startswith("-") else minutes


def _tokens(written: Excerpt) -> list[_Token]:
    matches = budget.metered(_TOKEN.finditer(written.text), _STEPS_OF_A_TOKEN, written.span)
    return [_Token(match[0], written.cut(*match.span())) for match in matches]


def _in_32_bits(number: Node, written: Excerpt) -> Int:
    cause = "the number does not fit in 32 bits, and DolphinScheduler would get it wrong"
    return Int(number).unless(build.negation(Int(number).is_between(_SMALLEST, _LARGEST)), cause, written.span)


def _digits(token: _Token) -> Int:
    if SLOT not in token.text:
        return _in_32_bits(const(int(token.text.lstrip("0")[:_ENOUGH_DIGITS] or 0)), token.place)
    first, *others = token.text.split(SLOT)
    parts: list[Node | str] = [first]
    for cell, after in zip(token.place.slots, others, strict=True):
        starts_with_digit = build.has_shape(build.substring(cell, const(0), const(1)), "0")
        hint = "a cell may have a sign only where it is a function's whole N"
        refusal = build.fail("{} is not made of digits", cell, span=token.place.span, hint=hint)
        parts += [build.select(starts_with_digit, cell, refusal), after]
    return _in_32_bits(build.parse_int(build.concat(parts), token.place.span), token.place)


class _NumberReader(Cursor[_Token]):
    """The vendor's arithmetic: 32-bit integers, `+ - * /` and brackets, and a sign that covers all to its right."""

    def __init__(self, tokens: list[_Token], whole: Excerpt, quirks: Quirks) -> None:
        super().__init__([*tokens, _Token("", whole)])
        self._whole, self._span, self._quirks = whole, whole.span, quirks
        self._depth = 0
        self._wide_sign: Excerpt | None = None  # the first that covers more than school arithmetic gives it

    def read(self) -> Int:
        number = self._sum(self._operand())
        if self.peek().text:
            raise self._unexpected()
        build.unless_failing(number.node)
        if self._wide_sign:
            self._quirks.note_sign(self._whole, self._wide_sign)
        return number

    def _sum(self, first: Int) -> Int:
        total = self._product(first)
        while self.peek().text in ("+", "-"):
            total = self._apply(self.take().text, total, self._product(self._operand()))
        return total

    def _product(self, product: Int) -> Int:
        while self.peek().text in ("*", "/"):
            product = self._apply(self.take().text, product, self._operand())
        return product

    def _apply(self, operator: str, left: Int, right: Int) -> Int:
        return _in_32_bits(build.arith(_OPERATORS[operator], left.node, right.node, self._span), self._whole)

    def _operand(self) -> Int:
        if _DIGIT.match(self.peek().text):
            return _digits(self.take())
        if self.peek().text not in ("(", "+", "-"):
            raise self._unexpected()
        self._depth += 1
        check_depth(self._depth, "the number", self._span)
        number = self._bracketed() if self.peek().text == "(" else self._signed()
        self._depth -= 1
        return number

    def _bracketed(self) -> Int:
        self.take()
        number = self._sum(self._operand())
        if not self.accept(")"):
            raise self._unexpected()
        return number

    def _signed(self) -> Int:
        before = self.peek(-1).text if self._index else "("
        sign = self.take()
        if self.peek().text in ("+", "-"):
            raise TemplateError("a number cannot have two signs", self.peek().place.span, hint="keep one of them")
        first = self._operand()
        operand_end = self._index
        product = self._product(first)
        product_end = self._index
        total = self._sum(product)
        changes_terms = self._index > product_end and (sign.text == "-" or before not in "(+")
        if changes_terms or (before == "/" and product_end > operand_end):
            end = self._tokens[operand_end - 1].place.end
            self._wide_sign = self._wide_sign or Excerpt(sign.place.value, sign.place.start, end)
        return self._apply(sign.text, Int.of(0), total)

    def _unexpected(self) -> TemplateError:
        text, place = self.peek()
        if not text or text == ")":
            return TemplateError("the number lacks an operand, or its brackets do not match", place.span, hint=_OFFERED)
        hint = "write a part of a day with /, as in 36/24" if text == "." else _OFFERED
        what = "a number" if _DIGIT.match(text) else shown(text)
        return TemplateError(f"{what} cannot stand at this place in a number", place.span, hint=hint)
