"""Turns a template's segments into the layout of the op `match`, or says why its texts cannot be read back.

The tree is first rewritten so that more of it splits into segments: `ds[:4]` and `ds.replace("-", "/")` are patterns.
"""

from __future__ import annotations

import string
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from stampmill import limits
from stampmill.compiler import build, dates
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import TEXT, Schema
from stampmill.compiler.segments import DateSegment, OpaqueSegment, Segment, TextSegment, VariableSegment, split
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.ops.matching import DATE_SLOTS, MatchLayout, MatchStep, is_choice
from stampmill.ops.table import Op
from stampmill.time.patterns import Digits, Field, FieldKind, Names, Offset, Pad

_K = FieldKind
_RANGES = {
    **dict.fromkeys([_K.YEAR, _K.WEEK_YEAR, _K.ISO_WEEK_YEAR], (1, 9999)),
    **dict.fromkeys([_K.WEEK, _K.ISO_WEEK], (1, 53)),
    **dict.fromkeys([_K.SUNDAY_WEEK, _K.MONDAY_WEEK], (0, 53)),
    **dict.fromkeys([_K.MONTH, _K.HOUR_1_12], (1, 12)),
    **dict.fromkeys([_K.DAY, _K.MONTH_LENGTH], (1, 31)),
    **dict.fromkeys([_K.MINUTE, _K.SECOND], (0, 59)),
    _K.DAY_OF_YEAR: (1, 366),
    _K.HOUR: (0, 23),
    _K.HOUR_1_24: (1, 24),
    _K.HOUR_0_11: (0, 11),
    _K.MILLISECOND: (0, 999),
}
_ONE_DIGIT = (0, 9)
_MOST_DIGITS = 18
_ANY = bytes(range(256))
_IN_A_NAME = _ANY.replace(b"/", b"")
_DIGITS = b"0123456789"
_ZONE_NAME = _DIGITS + b"+-:" + string.ascii_letters.encode()
FRACTION = "fraction"  # the key of an ISO time's decimals, which are left out if they are 0
MICROSECONDS = "microseconds"
_FULL_WIDTHS = {_K.YEAR: 4, _K.MONTH: 2, _K.DAY: 2, _K.HOUR: 2, _K.MINUTE: 2, _K.SECOND: 2}


def unreadable(reason: str, span: Span | None = None, hint: str | None = None) -> TemplateError:
    hint = hint or "to find which runs have no path, use missing, which takes any template"
    return TemplateError(f"the template cannot be read back: {reason}", span, hint=hint)


@dataclass
class Shape:
    """A template's segments, before they have slots."""

    segments: list[Segment]
    clocks: dict[int, list[DateSegment]] = field(default_factory=dict)
    variables: dict[str, bool] = field(default_factory=dict)  # whether each appears only as a padded number
    computed: list[Node] = field(default_factory=list)  # stretches that only the proof can judge


def shape_of(parsed: Parsed) -> Shape:
    shape = Shape([each for each in split(parsed.tree) if not isinstance(each, TextSegment) or each.text])
    for segment in shape.segments:
        if isinstance(segment, DateSegment):
            shape.clocks.setdefault(segment.clock, []).append(segment)
        elif variable := _variable_in(segment):
            name = spelling(parsed, variable[0])
            shape.variables[name] = shape.variables.get(name, True) and variable[1] is not None
        elif isinstance(segment, OpaqueSegment) and not _decimals_key(segment):
            shape.computed.append(segment.node)
    for node in postorder([parsed.tree]):
        if node.op is Op.NOW:
            raise unreadable("it depends on more than an instant and variables", node.span)
        if node.op is Op.COLUMN and (name := spelling(parsed, node)) not in shape.variables:
            raise unreadable(f"{name!r} appears only as the result of a function or a format", node.span)
        if node.op is Op.AT and not shape.clocks:
            raise unreadable("the time appears only as the result of a function", node.span)
    if not shape.clocks and not shape.variables:
        raise unreadable("it has no date and no variable")
    return shape


def spelling(parsed: Parsed, column: Node) -> str:
    """A column's name as the template first spells it."""
    name = column.column.name
    alike = (other for other in parsed.variables if column.column.ignore_case and other.casefold() == name.casefold())
    return next(alike, name)


def _variable_in(segment: Segment) -> tuple[Node, int | None] | None:
    """The column that a segment shows, and its width if it is shown as a number."""
    if not isinstance(segment, VariableSegment | OpaqueSegment):
        return None
    node, width = segment.node, None
    if node.op is Op.NUMBER and node.args[0].op is Op.PARSE_INT:
        node, width = node.args[0].args[0], node.attribute_as(int)
    while node.op in (Op.TRIM, Op.TRUSTED, Op.BY_TYPES):
        node = node.args[0]
    return (node, width) if node.op is Op.COLUMN else None


def _decimals_key(segment: OpaqueSegment) -> str | None:
    node = segment.node
    if node.op is Op.NUMBER and node.args[0].op is Op.REMAINDER:
        return MICROSECONDS
    is_optional = node.op is Op.SELECT and node.args[1].attribute == "" and node.args[2].op is Op.CONCAT
    has_point = is_optional and node.args[2].args[0].attribute == "."
    return FRACTION if has_point and any(each.op is Op.REMAINDER for each in postorder([node])) else None


class LayoutMaker:
    """`slots` has a key for all that is read: a clock with a kind of field, a variable's name, or a word above."""

    def __init__(self, parsed: Parsed, shape: Shape, slots: dict[Hashable, int], with_slash: set[str]) -> None:
        self._parsed, self._shape, self.slots = parsed, shape, dict(slots)
        self._slot_count = DATE_SLOTS * len(shape.clocks)
        self._with_slash = with_slash

    def layout(self) -> MatchLayout:
        steps: list[MatchStep] = []
        for segment in self._shape.segments:
            step = self._step(segment)
            if steps and step.kind == steps[-1].kind == "literal":
                step = step._replace(text=steps.pop().text + step.text)
            self._refuse_if_run_together(steps, step, segment)
            steps.append(step)
        if sum(map(is_choice, steps)) > limits.NESTING:
            raise LimitError(f"the template has more than the limit of {limits.NESTING} placeholders of varying width")
        names = [(self.slots[key], name) for name in self._shape.variables for key in [self.key_of(name)]]
        return MatchLayout(tuple(steps), len(self._shape.clocks), self._slot_count, tuple(names))

    def key_of(self, name: str) -> Hashable:
        return "variable", name

    def _slot(self, key: Hashable) -> int:
        if key not in self.slots:
            self.slots[key], self._slot_count = self._slot_count, self._slot_count + 1
        return self.slots[key]

    def _step(self, segment: Segment) -> MatchStep:
        if isinstance(segment, TextSegment):
            return MatchStep("literal", text=segment.text.encode())
        if isinstance(segment, DateSegment):
            return self._date_step(segment)
        if variable := _variable_in(segment):
            return self._variable_step(spelling(self._parsed, variable[0]), variable[1])
        assert isinstance(segment, OpaqueSegment)
        if (key := _decimals_key(segment)) == MICROSECONDS:
            return MatchStep("number", self._slot(key), least=3, most=3, high=999)
        return MatchStep("run", self._slot(key), _DIGITS, 0, head=b".") if key else MatchStep("run", text=_ANY, least=0)

    def _variable_step(self, name: str, width: int | None) -> MatchStep:
        if width is None:
            return MatchStep("run", self._slot(self.key_of(name)), _ANY if name in self._with_slash else _IN_A_NAME)
        is_first = self._shape.variables[name] and self.key_of(name) not in self.slots
        return MatchStep(
            "run", self._slot(self.key_of(name)) if is_first else -1, _DIGITS, max(1, width), head=_DIGITS + b"-"
        )

    def _date_step(self, date: DateSegment) -> MatchStep:
        field, key = date.field, (date.clock, date.kind)
        if isinstance(field.style, Names):
            return MatchStep("word", self._slot(key), words=tuple(word.encode() for word in field.style.words))
        if date.kind is _K.ZONE_NAME:
            return MatchStep("run", text=_ZONE_NAME)
        if isinstance(field.style, Offset) or date.is_epoch:  # these may be spelt in several ways, so one is read
            slot = -1 if key in self.slots else self._slot(key)
            if not isinstance(field.style, Offset):
                return MatchStep("run", slot, _DIGITS, head=_DIGITS + b"-")
            letters = (field.style.prefix + field.style.zero).encode()
            inside = _DIGITS + b":" * field.style.has_colons + letters[1:] + b"+-" * bool(field.style.prefix)
            return MatchStep("run", slot, inside, head=letters + b"+-")
        if field.width > _MOST_DIGITS:
            raise unreadable(f"a date field has more than {_MOST_DIGITS} digits", date.span)
        if field.style is not Digits.ALL:
            slot = self._slot(key) if field.style is Digits.FRACTION and key not in self.slots else -1
            return MatchStep("number", slot, least=field.width, most=field.width, high=10**field.width - 1)
        low, high = _RANGES.get(date.kind, _ONE_DIGIT)
        # A year is taken to have four digits even if it is not padded, as in Oozie's ${YEAR}${MONTH}.
        least, most = max(field.width, 4 if high == 9999 else 1), max(field.width, len(str(high)))
        slot = -1 if date.kind is _K.MILLISECOND and key in self.slots else self._slot(key)
        has_zeros = field.pad is Pad.ZERO
        return MatchStep("number" if has_zeros else "spaced", slot, least=least, most=most, low=low, high=high)

    def _refuse_if_run_together(self, steps: list[MatchStep], step: MatchStep, segment: Segment) -> None:
        if isinstance(segment, TextSegment):
            return
        span = segment.span if isinstance(segment, DateSegment) else segment.node.span
        is_new = step.slot < 0 or all(earlier.slot != step.slot for earlier in steps)
        if is_new and steps and {step.text, steps[-1].text} <= {_ANY, _IN_A_NAME} and steps[-1].kind == "run":
            raise unreadable("nothing separates two placeholders, so nothing tells where the first ends", span)
        if is_new and step.kind == "number" and is_choice(step):
            for earlier in reversed(steps):
                if earlier.kind != "number":
                    break
                if is_choice(earlier):
                    cause = "two numbers that are not padded run together, so 111 could be 1 and 11, or 11 and 1"
                    raise unreadable(cause, span)


def plain_form(parsed: Parsed) -> Parsed:
    """The same template, for columns that hold text."""
    schema = Schema(tuple((name, TEXT) for name in parsed.variables))

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is Op.LATE:
            return node.attribute_as(build.Late).make(schema)
        if args and args[0].op is Op.FORMAT and all(arg.is_const for arg in args[1:]):
            return _on_pattern(node.op, *args) or build.remake(node, args)
        return build.remake(node, args)

    return replace(parsed, tree=rewrite([parsed.tree], change)[0])


def with_column_as_time(parsed: Parsed) -> tuple[Parsed, str]:
    """The template with `at` in place of the column that its dates come from, and that column's name.

    A template that uses `at`, has dates from two columns, or shows that column in another way too, stays as it is.
    """
    nodes = postorder([parsed.tree])
    columns = [node.args[0] for node in nodes if node.op is Op.READ_TIME and node.attribute is None]
    names = {column.column.name for column in columns if column.op is Op.COLUMN}
    if len(names) != 1 or any(node.op is Op.AT for node in nodes):
        return parsed, "at"
    [name], time = names, dates.row_time()
    own = {node for node in nodes if node.op is Op.COLUMN and node.column.name == name}
    readers = set(own)
    for node in nodes:
        if not readers.isdisjoint(node.args):
            readers.add(node)

    def change(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op in (Op.READ_TIME, Op.READ_REMAINDER) and node.args[0] in own and node.attribute is None:
            return time.instant if node.op is Op.READ_TIME else time.remainder
        if node in readers and node.op in (Op.ZONE, Op.BY_TYPES):
            return time.zone if node.op is Op.ZONE else args[0]
        return build.remake(node, args)

    changed = replace(parsed, tree=rewrite([parsed.tree], change)[0])
    return (changed, name) if own.isdisjoint(postorder([changed.tree])) else (parsed, "at")


def _on_pattern(op: Op, format: Node, *others: Node) -> Node | None:
    """The op's result on a date of fixed width, unless it would cut or change a field."""
    items = format.pattern.items
    if not all(isinstance(item, str) or _is_fixed(item) for item in items):
        return None
    # Each character of the text, as itself or as the field that it is a digit of.
    places = [(index, each) for index, item in enumerate(items) for each in _characters(item)]
    values = [other.value for other in others]
    if op is Op.LENGTH:
        return build.const(len(places))
    if op is Op.REPLACE and values[0] and values[1] is not None and not any(map(str.isdigit, values[0])):
        kept = [item.replace(*values) if isinstance(item, str) else item for item in items]
    elif op is Op.SLICE and None not in values:
        cut = places[max(values[0], 0) : max(values[1], 0)]
        fields = {index: each for index, each in cut if isinstance(each, Field)}
        if sum(field.width for field in fields.values()) > sum(isinstance(each, Field) for _, each in cut):
            return None
        kept = [
            each for at, (index, each) in enumerate(cut) if isinstance(each, str) or not at or cut[at - 1][0] != index
        ]
    else:
        return None
    return replace(format, attribute=replace(format.pattern, items=tuple(filter(None, kept))))


def _is_fixed(field: Field) -> bool:
    return field.style is Digits.ALL and field.pad is Pad.ZERO and _FULL_WIDTHS.get(field.kind) == field.width


def _characters(item: str | Field) -> list[str | Field]:
    return list(item) if isinstance(item, str) else [item] * item.width
