"""Translates the typed tree of a plan's column to Jinja, so that Oozie's rules are written only in its dialect.

What the tree does only to fail a wrong row is left out. The proof then shows that no run needed it.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from stampmill.compiler import dates
from stampmill.compiler.tree import Node, SubtreeNumbers, postorder, preorder
from stampmill.dialects.oozie.texts import is_never_empty
from stampmill.errors import TemplateError, shown
from stampmill.migrate import jinja, times
from stampmill.migrate.jinja import LOOP, RUN, Code, Level, Markup, Piece, Prelude, Stamp, Sum, operand
from stampmill.migrate.times import Clock, Instances, instant_of
from stampmill.ops.table import Op
from stampmill.ops.text import Escapes
from stampmill.ops.values import Function, Type
from stampmill.time import civil
from stampmill.time.patterns import FieldKind
from stampmill.time.zones import UTC

# An integer or an instant is a Sum, a text is a list of pieces, a zone is a Clock, and any other value is a Code.
Value = Any

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "floor_mod": "%"}
_FIELDS = {"%Y": "year", "%m": "month", "%d": "day", "%H": "hour", "%M": "minute"}
_PLACES = {"year": ":4", "month": "5:7", "day": "8:10", "hour": "11:13", "minute": "14:16"}  # in Oozie's times
# Oozie's weeks start on Sunday, and pendulum's on Monday.
_STARTS = {
    "day": "start_of('day')",
    "week": "add(days=1).start_of('week').subtract(days=1)",
    "month": "start_of('month')",
}
_WRAPPERS = (Op.GUARDED, Op.TRUSTED, Op.BOX, Op.EPOCH)
_INT32 = ((1 << 31) - 1, -(1 << 31), 1 << 32)  # what EL clamps or wraps an `int` with
_TRUE, _FALSE = Code("true", bool), Code("false", bool)


class NoEqualError(Exception):
    """Jinja cannot express a node. This counts only if the result needs that node."""


class Translator:
    """Writes one template, which is exact for `runs`. `name_variable` gives the Airflow variable of a column.

    Only with `is_guarded` does it drop the instances before a dataset's first, as Oozie does.
    """

    def __init__(self, runs: Sequence[int], name_variable: Callable[[Node], str], *, is_guarded: bool) -> None:
        self._runs, self._name_variable, self._is_guarded = runs, name_variable, is_guarded
        self._prelude = Prelude()
        self._values: dict[Node, Value] = {}
        self._clock = cache(partial(Clock, since=runs[0] - 366 * civil.DAY))
        self._ranges: dict[Node, Node] = {}  # the last number of each range, by its index
        self._counts: set[Code] = set()  # the numbers of instances
        self._datasets: dict[Code, Instances] = {}  # by the number of the run's own instance
        self._numbered: dict[Sum, tuple[Instances, Sum]] = {}  # for the time of an instance, its steps from the first

    def template(self, tree: Node) -> str:
        nodes = postorder([tree], lambda node: [same] if (same := _same_as(node)) else node.args)
        self._ranges = {node.args[2]: node.args[1] for node in nodes if node.op is Op.JOIN_RANGE}
        for node in nodes:
            try:
                self._values[node] = self._value(same) if (same := _same_as(node)) else self._translate(node)
            except NoEqualError as error:
                self._values[node] = error if error.args or not node.span else NoEqualError(node.span)
        if isinstance(result := self._values[tree], NoEqualError):
            span = next(iter(result.args), None)
            what = f"{shown(span.text.partition('(')[0])}, as it is used here," if span else "an expression"
            raise TemplateError(f"{what} has no equal in Airflow", span)
        return self._prelude.write(jinja.template(result))

    def _value(self, node: Node) -> Value:
        if isinstance(value := self._values[node], NoEqualError):
            raise value
        return value

    def _translate(self, node: Node) -> Value:
        match node.op:
            case Op.CONST if node.type is Type.TEXT or not node.is_null:
                return self._clock(node.value) if node.type is Type.ZONE else _constant(node.value)
            case Op.COLUMN:
                return [Code(f"var.value.{self._name_variable(node)}", str)]
            case Op.AT:
                return instant_of(RUN)
            case Op.INDEX:
                return self._current_in(self._value(self._ranges[node])) + Sum.of(Code(LOOP))
            case Op.SELECT:
                return self._select(node)
            case Op.IS_NULL:
                return _FALSE
            case Op.PASSES:  # a text that varies is taken to hold a whole number
                return _TRUE
            case Op.NUMBER | Op.FLOAT_TEXT if node.args[0].op is Op.UNBOX:
                return [_printed(self._value(node.args[0].args[0]))]
            case Op.RESOLVE:
                return self._resolve(node)
        return self._apply(node, *map(self._value, node.args))

    def _apply(self, node: Node, *values: Value) -> Value:
        first: Value = next(iter(values), None)
        match node.op:
            case Op.CONCAT:
                return [piece for text in values for piece in text]
            case Op.JOIN_RANGE:
                current = self._current_in(values[1])
                body = self._prelude.write(jinja.template(values[3]), is_loop=True)
                counts = f"range({values[1] - current}, {first - current - 1}, -1)"
                return [Markup(f"{{% for i in {counts} %}}{body}{{{{ ',' if not loop.last }}}}{{% endfor %}}")]
            case Op.NOT:
                return {_TRUE: _FALSE, _FALSE: _TRUE}.get(first) or _logic("not {}", first)
            case Op.IS_TYPE:
                return _TRUE if node.attribute is _type_of(first) else _FALSE
            case Op.UNBOX if node.attribute is _type_of(first):
                return first
            case Op.COMPARE:
                return self._compare(node, *values)
            case Op.ARITH:
                return self._arithmetic(node.attribute_as(str).removeprefix("wrapping_"), *values)
            case Op.TO_DOUBLE:
                return replace(first.code, type=float)
            case Op.TRUNCATE:
                return Sum.of(_filtered(first, "int", int))
            case Op.PARSE_INT:
                return Sum.of(_to_integer(first))
            case Op.NUMBER if node.args[0].attribute is FieldKind.YEAR:
                return [Stamp(self._local(*map(self._value, node.args[0].args[0].args)), "%Y")]
            case Op.NUMBER | Op.FLOAT_TEXT:
                return [_code(first)]
            case Op.TRIM:
                ends = first[:1] + first[-1:]
                may_be_blank = any(end != end.strip() for end in ends if isinstance(end, str))
                is_computed = any(isinstance(end, Code) and end.type is str for end in ends)
                is_listed = any(isinstance(piece, Markup) for piece in first)
                return [_filtered(first, "trim", str)] if (may_be_blank or is_computed) and not is_listed else first
            case Op.ESCAPE | Op.CALL:
                return _call(node, first)
            case Op.READ_TIME:
                text = self._prelude.name("text", _code(first))
                fields = ", ".join(f"{name}={text}[{place}] | int" for name, place in _PLACES.items())
                return instant_of(f"{RUN}.replace({fields})") - node.args[1].value.fixed_offset
            case Op.SHIFT:
                return first + values[1] * node.attribute_as(int)
            case Op.ADD_DAYS | Op.ADD_MONTHS:
                return self._step(first, values[1], "day" if node.op is Op.ADD_DAYS else "month", node.args[2])
            case Op.WALL:
                return first + values[1].offset(self._time(first)) * civil.SECOND
            case Op.FIELD:
                local = self._local(*map(self._value, node.args[0].args))
                return Sum.of(Code(times.NUMBERS[node.attribute_as(FieldKind)].format(local)))
            case Op.FORMAT:
                local, zone = self._local(*values), values[1].zone
                return [
                    one if isinstance(one, str) else times.write_field(one, local, zone) for one in node.pattern.items
                ]
        raise NoEqualError

    def _select(self, node: Node) -> Value:
        condition = self._value(node.args[0])
        if condition in (_TRUE, _FALSE):
            return self._value(node.args[1 if condition == _TRUE else 2])
        chosen, other = map(self._value, node.args[1:])
        if chosen == other:
            return chosen
        if node.type is Type.BOOL and (other == _FALSE or chosen == _TRUE):
            form, right = ("{} and {}", chosen) if other == _FALSE else ("{} or {}", other)
            return condition if right in (_TRUE, _FALSE, condition) else _logic(form, condition, right)
        if isinstance(chosen, Sum) and isinstance(other, Sum):
            return self._select_number(node, condition, chosen, other)
        if node.type is Type.TEXT and any(isinstance(piece, Markup) for piece in chosen + other):
            otherwise = f"{{% else %}}{jinja.template(other)}" if any(other) else ""
            return [Markup(f"{{% if {condition} %}}{jinja.template(chosen)}{otherwise}{{% endif %}}")]
        if _type_of(chosen) is _type_of(other) is not Type.TEXT:
            return _choice(condition, chosen, other)
        return [_choice(condition, _printed(chosen), _printed(other))]

    def _select_number(self, node: Node, condition: Code, chosen: Sum, other: Sum) -> Sum:
        if node.type is Type.INSTANT:
            either = _choice(condition, Code(self._time(chosen)), Code(self._time(other)))
            return instant_of(self._prelude.name("time", either))
        if node.args[0].attribute != "gt" or node.args[0].args[0].type is not Type.INSTANT:
            shared = Sum(tuple(term for term in chosen.terms if term in other.terms))
            return shared + self._named("n", _choice(condition, (chosen - shared).code, (other - shared).code))
        # Only `dates.count_steps` asks whether one instant is after another.
        (reached, instant), size = node.args[0].args, node.args[2].args[1].value
        origin, _, zone = reached.args
        unit = "day" if reached.op is Op.ADD_DAYS else "month"
        dataset = Instances(origin.value, size, unit, zone.value, self._runs)
        known, steps = self._numbered.get(self._value(instant), (None, Sum()))
        if known == dataset:
            return self._count(steps, size)
        number = self._named("number", _choice(condition, chosen.code, other.code))
        self._counts.add(number.code)
        if instant.op is Op.AT:
            self._datasets[number.code] = dataset
        return number

    def _named(self, name: str, code: Code) -> Sum:
        return Sum.of(Code(self._prelude.name(name, code)))

    def _current_in(self, number: Sum) -> Sum:
        """The number of the run's own instance, if this one is counted from it."""
        return Sum(tuple(term for term in number.terms if term[0] in self._datasets))

    def _compare(self, node: Node, left: Value, right: Value) -> Code:
        name = node.attribute_as(str)
        if isinstance(left, Sum):
            if not (difference := left - right).terms:
                return _TRUE if getattr(operator, name)(difference.constant, 0) else _FALSE
            if name in ("ge", "le") and not self._is_guarded and self._counts & dict((left + right).terms).keys():
                return _TRUE
            if node.args[0].type is Type.INSTANT:
                left, right = Code(self._time(left)), Code(self._time(right))
            elif not right.terms:
                left, right = left - left.constant, right - left.constant
        elif name in ("eq", "ne") and right == [""] and is_never_empty(node.args[0]):
            return _TRUE if name == "ne" else _FALSE
        sides = (operand(_code(side), Level.SUM) for side in (left, right))
        return Code(f" {_COMPARISONS[name]} ".join(sides), bool, Level.COMPARISON)

    def _arithmetic(self, name: str, left: Value, right: Value) -> Value:
        if isinstance(left, Sum):
            if name in ("add", "sub"):
                return left + right if name == "add" else left - right
            if name == "mul" and not (left.terms and right.terms):
                return left * right.constant if left.terms else right * left.constant
            if name == "floor_div":
                return self._count(left, right.constant)
            if name == "div":  # the dialect divides integers only to change their unit, so nothing remains
                return left.divided(right.constant) or Sum.of(left.floor_division(right.constant))
            if name == "max":  # it cuts a range off at the dataset's first instance
                has_begun = Code(f"{left} > 0", bool, Level.COMPARISON)
                return self._named("first", _choice(has_begun, left.code, right.code)) if self._is_guarded else left
            return Sum.of(self._arithmetic(name, left.code, right.code))
        if name == "rem":  # Java's remainder has the sign of the dividend, and Python's that of the divisor
            dividend, divisor = self._prelude.name("dividend", left), operand(right, Level.FILTER)
            return Code(f"{dividend} | abs % {divisor} | abs * (-1 if {dividend} < 0 else 1)", left.type, Level.PRODUCT)
        level = Level.SUM if name in ("add", "sub") else Level.PRODUCT
        return Code(f"{operand(left, level)} {_ARITHMETIC[name]} {operand(right, Level(level + 1))}", left.type, level)

    def _count(self, amount: Sum, size: int) -> Sum:
        """How many whole periods of that size there are in an amount."""
        if quotient := amount.divided(size):
            return quotient
        count = self._named("count", amount.floor_division(size))
        self._counts.add(count.code)
        if not (origin := instant_of(RUN) - amount).terms:
            self._datasets[count.code] = Instances(origin.constant, size, "millisecond", UTC, self._runs)
        return count

    def _step(self, instant: Sum, count: Sum, unit: str, zone: Node) -> Sum:
        dataset, steps = self._numbered.get(instant, (None, count))
        if dataset and dataset.is_regular and dataset.unit == unit:
            instant, count = Sum(constant=dataset.origin), steps + count
        clock = self._clock(zone.value) if instant.terms else Clock(zone.value, min(instant.constant, self._runs[0]))
        if unit == "day" and clock.is_steady:
            return instant + count * civil.DAY
        if instant.terms:
            return instant_of(clock.step(self._prelude, self._time(instant), count, unit))
        start, steps, current = self._time(instant), count, self._current_in(count)
        dataset = self._datasets[current.terms[0][0]] if current.terms else None
        if dataset and dataset.current:
            start, steps = self._time(dataset.current), count - current
        time_of_day = zone.value.wall(instant.constant) % civil.DAY
        result = instant_of(clock.step(self._prelude, start, steps, unit, time_of_day))
        if dataset:
            self._numbered[result] = dataset, count
        return result

    def _resolve(self, node: Node) -> Sum:
        """The dialect turns a wall time into an instant in three places, and pendulum has a form for each."""
        wall = next(inner for inner in preorder([node], lambda each: each.args) if inner.op is Op.WALL)
        instant, clock = map(self._value, wall.args)
        local = clock.local(self._time(instant))
        if wall is node.args[0]:  # the server reads the text of `dateTzOffset`
            offset = Sum.of(Code(f"{local}.offset")) * civil.SECOND if clock.zone.rules else clock.zone.fixed_offset
            return instant + offset - node.args[1].value.fixed_offset  # type: ignore[no-any-return]
        for unit, form in _STARTS.items():
            numbers = SubtreeNumbers([node, start := dates.start_of(unit, wall.args[0], wall.args[1])])
            if numbers[node] == numbers[start]:
                return instant_of(clock.to_utc(f"{local}.{form}"))
        # `hoursInDay` starts at 00:30. If the clocks skip or repeat that, only `add` settles it as Java does.
        form = "at(12, 30).add(days=1, hours=-36)" if clock.skips_or_repeats(30 * civil.MINUTE) else "at(0, 30)"
        return instant_of(clock.to_utc(f"{local}.{form}"))

    def _time(self, instant: Sum) -> str:
        """Pendulum's time in UTC. Evenly spaced instances are counted from the run's own."""
        for number, factor in instant.terms:
            if (dataset := self._datasets.get(number)) and dataset.current and factor == dataset.period:
                instant += dataset.current - Sum.of(number) * factor - dataset.origin
        return self._prelude.name("time" if instant.terms else "origin", Code(times.write_instant(instant)))

    def _local(self, instant: Sum, clock: Clock) -> str:
        if clock.zone.rules:
            return self._prelude.name("local", Code(clock.local(self._time(instant))))
        instant += clock.zone.fixed_offset
        if local := times.write_wall_clock(instant):
            return self._prelude.name("local", Code(local))
        return self._time(instant)


def _same_as(node: Node) -> Node | None:
    """The node beneath this one that has its value in every run that does not fail."""
    if node.op in _WRAPPERS or (node.op is Op.ARITH and node.attribute in ("min", "max", "floor_mod")):
        return node.args[0] if node.op in _WRAPPERS or node.args[1].attribute in _INT32 else None
    if node.op is Op.INSTANT:  # the dialect floors a time to the minute, and runs have no seconds
        return node.args[0].args[0]
    if node.op is not Op.SELECT:
        return None
    _, chosen, other = node.args
    return other if chosen.op is Op.FAIL else chosen if other.op is Op.FAIL or chosen.op is Op.READ_TIME else None


def _constant(value: bool | int | float | str | None) -> Value:
    if isinstance(value, bool):
        return _TRUE if value else _FALSE
    if isinstance(value, float):
        return Code(repr(value), float, Level.PRODUCT if value < 0 else Level.ATOM)
    return Sum(constant=value) if isinstance(value, int) else [value or ""]


def _type_of(value: Value) -> Type:
    if isinstance(value, Code):
        return Type.BOOL if value.type is bool else Type.DOUBLE
    return Type.INT if isinstance(value, Sum) else Type.TEXT


def _code(value: Value) -> Code:
    """Any value as one expression."""
    if not isinstance(value, list):
        return value.code if isinstance(value, Sum) else value
    parts = []
    for piece in jinja.merge(value) or [""]:
        if isinstance(piece, Markup):  # a loop is a statement
            raise NoEqualError
        parts.append(jinja.expression(piece))
    if len(parts) > 1:
        return Code(" ~ ".join(operand(part, Level.FILTER) for part in parts), str, Level.COMPARISON)
    return parts[0] if parts[0].type is str else _filtered(parts[0], "string", str)


def _printed(value: Value) -> Code:
    """The branches of a choice are written as text if their types differ."""
    if _type_of(value) is Type.BOOL:
        return _choice(value, _code(["true"]), _code(["false"]))
    return _code(value if isinstance(value, list) else [_code(value)])


def _filtered(value: Value, name: str, result: type) -> Code:
    return Code(f"{operand(_code(value), Level.FILTER)} | {name}", result, Level.FILTER)


def _logic(form: str, *sides: Code) -> Code:
    return Code(form.format(*(operand(side, Level.COMPARISON) for side in sides)), bool, Level.LOGIC)


def _choice(condition: Code, chosen: Code, other: Code) -> Code:
    return Code(
        f"{operand(chosen, Level.LOGIC)} if {operand(condition, Level.LOGIC)} else {other}", chosen.type, Level.CHOICE
    )


def _to_integer(text: list[Piece]) -> Code:
    match text:
        case [Stamp(time, pattern)] if pattern in _FIELDS:
            return Code(f"{time}.{_FIELDS[pattern]}")
        case [Code() as number] if number.type is int:
            return number
    return _filtered(text, "int", int)


def _call(node: Node, text: Value) -> Value:
    """Of the functions on a text that varies, Jinja has only the simplest."""
    name = node.attribute_as(Escapes).name if node.op is Op.ESCAPE else node.attribute_as(Function).name
    if name == "parse_double":
        return _filtered(text, "float", float)
    if name == "lower case":
        return [_filtered(text, "lower", str)]
    if name == "replaceAll" and all(argument.is_const for argument in node.args[1:]):
        changes = [[argument.value for argument in node.args[1:]]]
        if node.op is Op.ESCAPE:
            changes = [[chr(code), new] for code, new in node.attribute_as(Escapes).replacements]
        old, new = changes[0]
        is_plain = old and not re.search(r"[][\\^$.|?*+(){}]", old) and not re.search(r"[\\$]", new)
        if len(changes) == 1 and (is_plain or node.op is Op.ESCAPE):
            return [Code(f"{operand(_code(text), Level.ATOM)}.replace({old!r}, {new!r})", str)]
    raise NoEqualError
