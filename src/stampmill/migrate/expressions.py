"""Translates Oozie's expression language to Jinja, from the syntax tree of each placeholder."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from stampmill.compiler.syntax import Chain, Conditional, FunctionCall, Name, Syntax, Unary, children, fold
from stampmill.dialects.oozie.times import UNITS, java_zone
from stampmill.errors import TemplateError
from stampmill.jobs.coordinator import Formula, Secret
from stampmill.migrate import jinja, times
from stampmill.migrate.jinja import RUN, Code, Level, Markup, Number, Piece, Stamp, operand
from stampmill.migrate.times import Clock
from stampmill.time import civil
from stampmill.time.patterns import JAVA

_FIELDS = {"YEAR": "%Y", "MONTH": "%m", "DAY": "%d", "HOUR": "%H", "MINUTE": "%M"}
_NUMBERS = {directive: name.lower() for name, directive in _FIELDS.items()}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_CLOCKS = ("coord:actualTime", "timestamp")
_TIME = re.compile(r"\s*(\d+)-(\d+)-(\d+)T(\d+):(\d+)(?:Z|[+-]\d{4})\s*")


class NoEqualError(Exception):
    """Says what Jinja cannot express. The translator adds the place."""


@dataclass(frozen=True)
class JinjaTime:
    """One of Oozie's times. Both sources show its fields, but `brief` may have no zone, and so no epoch value."""

    exact: str
    brief: str

    def then(self, step: Callable[[str], str]) -> JinjaTime:
        return JinjaTime(step(self.exact), step(self.brief))


@dataclass(frozen=True)
class Counts:
    """What an instance function gives. `first` counts for the start of a range, and `last` anywhere else."""

    first: Callable[[], Number]
    last: Callable[[], Number]
    is_range: bool = False
    time: str | None = None  # set if, outside a range, it is this time and not an instance


# A value is a constant, a Code, a JinjaTime, Counts, or a list of the pieces of a text.
Value = Any
Function = Callable[..., Value]


class Translator:
    """Translates formulas. `instant` is the time that YEAR to MINUTE show."""

    def __init__(self, server: Clock, functions: Mapping[str, Function], instant: str = RUN) -> None:
        self._server = server
        self._offset = server.zone.offset(server.since)
        self._instant = server.local(instant)
        self._functions: dict[str, Function] = {
            "coord:nominalTime": lambda: JinjaTime(server.local(RUN), server.local(RUN)),
            "coord:dateOffset": self._date_offset,
            "coord:dateTzOffset": self._date_tz_offset,
            "coord:formatTime": self._format_time,
            "coord:epochTime": self._epoch_time,
            "concat": lambda left, right: self.pieces(left) + self.pieces(right),
            "trim": lambda text: Code(f"{operand(self._text(text), Level.FILTER)} | trim", str, Level.FILTER),
            "firstNotNull": lambda first, second: second if first is None else first,
            "replaceAll": self._replace_all,
            **functions,
        }

    def text(self, formula: Formula, name_variable: Callable[[Secret, int], str]) -> list[Piece]:
        """`name_variable` gives the Airflow variable for a secret, which it is told the position of."""
        pieces: list[Piece] = []
        secrets = 0
        for piece in self._parts(formula):
            if isinstance(piece, Secret):
                secrets += 1
                pieces.append(Code(f"var.value.{name_variable(piece, secrets)}", str))
            else:
                pieces += [piece] if isinstance(piece, str) else self._evaluate(piece, formula, self.pieces)
        return pieces

    def value(self, formula: Formula) -> Value:
        """The value of an instance. It is a text unless all of it is one placeholder."""
        parts = self._parts(formula)
        if any(isinstance(part, Secret) for part in parts):
            raise TemplateError("a secret in an instance has no equal in Airflow")
        if len(parts) > 1:
            return self.text(formula, lambda *_: "")
        part = parts[0] if parts else ""
        return part if isinstance(part, str | Secret) else self._evaluate(part, formula, lambda value: value)

    @staticmethod
    def _parts(formula: Formula) -> Sequence[str | Secret | Syntax]:
        if formula.pieces is None:
            cause = "a secret that varies by run, or stands inside an expression, cannot be an Airflow variable"
            raise TemplateError(cause, hint="give the secret a property of its own, and paste that in as it is")
        return formula.pieces

    def _evaluate(self, root: Syntax, formula: Formula, finish: Callable[[Value], Value]) -> Value:
        constants = formula.constants
        if not constants:  # a live placeholder is never evaluated, so its calls are the ones to name
            fold(root, lambda node, _: self._require_function(node))

        def inside(node: Syntax) -> Sequence[Syntax]:
            return () if node in constants else children(node)

        def visit(node: Syntax, values: list[Value]) -> Value:
            try:
                value = constants[node] if node in constants else self._translate(node, values)
                return finish(value) if node is root else value
            except NoEqualError as error:
                raise TemplateError(f"{error} has no equal in Airflow", node.span) from None

        return fold(root, visit, inside)

    def _require_function(self, node: Syntax) -> None:
        if isinstance(node, FunctionCall) and node.name not in self._functions:
            hint = "if the run's own time will do, write coord:nominalTime()" if node.name in _CLOCKS else None
            raise TemplateError(f"{node.name} has no equal in Airflow", node.span, hint=hint)

    def _translate(self, node: Syntax, values: list[Value]) -> Value:
        match node:
            case Name() if node.name in _FIELDS:
                return [Stamp(self._instant, _FIELDS[node.name])]
            case Name():
                raise NoEqualError(f"computing with {node.name!r}, which is secret or undefined,")
            case FunctionCall():
                self._require_function(node)
                return self._functions[node.name](*values)
            case Unary():
                return self._unary(node.operator, values[0])
            case Chain():
                value = values[0]
                for operator, right in zip(node.operators, values[1:], strict=True):
                    value = self._binary(operator.name, value, right)
                return value
            case Conditional():
                value = values[-1]
                for condition, chosen in reversed(list(zip(values[::2], values[1::2], strict=False))):
                    value = self._choose(self._boolean(condition), chosen, value)
                return value
        raise NoEqualError("this expression")

    def pieces(self, value: Value) -> list[Piece]:
        """The value as Oozie prints it."""
        if isinstance(value, list):
            return value
        if isinstance(value, JinjaTime):
            hours, minutes = divmod(abs(self._offset) // civil.MINUTE, 60)
            suffix = f"{'-' if self._offset < 0 else '+'}{hours:02}{minutes:02}" if self._offset else "Z"
            return [Stamp(value.brief, f"%Y-%m-%dT%H:%M{suffix}")]
        if _type_of(value) is bool:
            return [Code(f"'true' if {operand(value, Level.LOGIC)} else 'false'", str, Level.CHOICE)]
        if value is None or isinstance(value, str | int | float):
            return ["" if value is None else str(value)]
        if isinstance(value, Code):
            return [value]
        raise NoEqualError("an instance that is used as text")

    def _text(self, value: Value) -> str | Code:
        parts: list[str | Code] = []
        for piece in jinja.merge(self.pieces(value)):
            if isinstance(piece, Markup):
                raise NoEqualError("computing with an event's URIs")
            parts.append(jinja.format_call(piece) if isinstance(piece, Stamp) else piece)
        if len(parts) > 1:
            return Code(" ~ ".join(operand(part, Level.FILTER) for part in parts), str, Level.COMPARISON)
        only = parts[0] if parts else ""
        return only if _type_of(only) is str else Code(f"{operand(only, Level.FILTER)} | string", str, Level.FILTER)

    def _number(self, value: Value) -> int | float | Code:
        if isinstance(value, list) and len(value) == 1 and _type_of(value[0]) in (int, float):
            value = value[0]
        if _type_of(value) in (int, float):
            return value  # type: ignore[no-any-return]
        match value:
            case [Stamp(time, pattern)] if pattern in _NUMBERS:
                return Code(f"{time}.{_NUMBERS[pattern]}")
        text = self._text(value)
        if isinstance(text, Code):
            return Code(f"{operand(text, Level.FILTER)} | int", int, Level.FILTER)
        try:
            return float(text) if re.search("[.eE]", text) else int(text or 0)
        except ValueError:
            raise NoEqualError("arithmetic on text") from None

    def integer(self, value: Value) -> Number:
        number = self._number(value)
        if not isinstance(number, Code):
            return int(number)
        return number if number.type is int else Code(f"{operand(number, Level.FILTER)} | int", int, Level.FILTER)

    def _boolean(self, value: Value) -> bool | Code:
        if _type_of(value) is bool:
            return value  # type: ignore[no-any-return]
        text = self._text(value)
        if isinstance(text, str):
            return text.lower() == "true"
        return Code(f"{operand(text, Level.FILTER)} | lower == 'true'", bool, Level.COMPARISON)

    def time(self, value: Value) -> JinjaTime:
        if isinstance(value, JinjaTime):
            return value
        if isinstance(value, str) and (match := _TIME.fullmatch(value)):
            year, month, day, hour, minute = map(int, match.groups())
            wall = (datetime(year, month, day) - datetime(1970, 1, 1)).days * civil.DAY
            source = times.fixed_time(wall + hour * civil.HOUR + minute * civil.MINUTE)
            return JinjaTime(source, source)
        text = operand(self._text(value), Level.ATOM)
        cuts = {"year": ":4", "month": "5:7", "day": "8:10", "hour": "11:13", "minute": "14:16"}
        source = f"{RUN}.replace({', '.join(f'{name}={text}[{cut}] | int' for name, cut in cuts.items())})"
        return JinjaTime(source, source)

    def instant(self, value: Value) -> str:
        """The time in UTC, where `time` shows it on the server's clock."""
        return self._server.to_utc(self.time(value).exact)

    def _unary(self, operator: str, value: Value) -> Code:
        if operator == "empty":
            return Code(f"{operand(self._text(value), Level.SUM)} == ''", bool, Level.COMPARISON)
        if operator == "not":
            return Code(f"not {operand(self._boolean(value), Level.COMPARISON)}", bool, Level.LOGIC)
        number = self._number(value)
        return Code(f"-{operand(number, Level.ATOM)}", _type_of(number), Level.PRODUCT)

    def _binary(self, operator: str, left: Value, right: Value) -> Code:
        if operator in ("and", "or"):
            sides = (operand(self._boolean(side), Level.COMPARISON) for side in (left, right))
            return Code(f" {operator} ".join(sides), bool, Level.LOGIC)
        if operator in _COMPARISONS:
            types = {_type_of(left), _type_of(right)}
            convert = self._number if types & {int, float} else self._boolean if bool in types else self._text
            sides = (operand(convert(side), Level.SUM) for side in (left, right))
            return Code(f" {_COMPARISONS[operator]} ".join(sides), bool, Level.COMPARISON)
        left, right = self._number(left), self._number(right)
        kind = float if operator == "div" or float in (_type_of(left), _type_of(right)) else int
        if operator == "add" and right == 0 and kind is int and isinstance(left, Code):  # how jobs drop a leading zero
            return left
        if operator == "rem":  # Java's remainder has the sign of the dividend, and Python's that of the divisor
            dividend, divisor = operand(left, Level.FILTER), operand(right, Level.FILTER)
            sign = f"(-1 if {dividend} < 0 else 1)"
            return Code(f"{dividend} | abs % {divisor} | abs * {sign}", kind, Level.PRODUCT)
        level = Level.SUM if operator in ("add", "sub") else Level.PRODUCT
        return Code(f"{operand(left, level)} {_ARITHMETIC[operator]} {operand(right, Level(level + 1))}", kind, level)

    def _choose(self, condition: bool | Code, chosen: Value, other: Value) -> Value:
        if isinstance(condition, bool):
            return chosen if condition else other
        test = operand(condition, Level.LOGIC)
        if isinstance(chosen, JinjaTime) and isinstance(other, JinjaTime):
            source = f"({chosen.exact} if {test} else {other.exact})"
            return JinjaTime(source, source)
        if isinstance(chosen, Counts) and isinstance(other, Counts) and not (chosen.time or other.time):

            def either(one: Callable[[], Number], another: Callable[[], Number]) -> Callable[[], Number]:
                return lambda: self._choose(condition, one(), another())

            return Counts(either(chosen.first, other.first), either(chosen.last, other.last), chosen.is_range)
        kind = _type_of(chosen)
        if kind not in (int, float, bool) or kind is not _type_of(other):
            kind, chosen, other = str, self._text(chosen), self._text(other)
        return Code(f"{operand(chosen, Level.LOGIC)} if {test} else {operand(other)}", kind, Level.CHOICE)

    def _date_offset(self, time: Value, count: Value, unit: Value) -> JinjaTime:
        return self.time(time).then(lambda source: times.add(source, self.integer(count), time_unit(unit)))

    def _date_tz_offset(self, time: Value, name: Value) -> JinjaTime:
        zone = java_zone(constant(name, "a time zone"))
        clock, instant = Clock(zone, self._server.since - 366 * civil.DAY), self.instant(time)
        if clock.local(instant) == instant or not zone.rules:
            return JinjaTime(clock.local(instant), clock.local(instant))
        local = clock.local(instant)
        return JinjaTime(f"{instant}.add(seconds={local}.offset)", f"{local}.naive()")

    def _format_time(self, time: Value, pattern: Value) -> list[Piece]:
        source = self.time(time).brief.removesuffix(".naive()")
        items = JAVA.parse(constant(pattern, "a date pattern")).items
        return [item if isinstance(item, str) else times.write_field(item, source, self._server.zone) for item in items]

    def _epoch_time(self, time: Value, in_milliseconds: Value) -> list[Piece]:
        seconds = Code(f"{self.instant(time)}.int_timestamp")
        in_thousandths = constant(in_milliseconds, "an epoch's unit").lower() == "true"
        return [Code(f"{seconds} * 1000", int, Level.PRODUCT) if in_thousandths else seconds]

    def _replace_all(self, text: Value, regex: Value, replacement: Value) -> Code:
        old, new = constant(regex, "a regex"), constant(replacement, "a replacement")
        if not old or re.search(r"[][\\^$.|?*+(){}]", old) or re.search(r"[\\$]", new):
            raise NoEqualError("replaceAll with a regular expression")
        return Code(f"{operand(self._text(text), Level.ATOM)}.replace({old!r}, {new!r})", str)


def _type_of(value: Value) -> type:
    return value.type if isinstance(value, Code) else type(value)


def constant(value: Value, what: str) -> str:
    if value is None or isinstance(value, str | int | float):
        return "" if value is None else str(value)
    raise NoEqualError(f"{what} that varies by run")


def time_unit(value: Value) -> str:
    """The unit as pendulum names it. It is checked here because it is written as code."""
    unit = constant(value, "a unit")
    if unit not in UNITS:
        raise NoEqualError("an unknown unit")
    return unit.lower()
