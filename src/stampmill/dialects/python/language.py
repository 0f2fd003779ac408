"""What f-strings have beside the shared members: their functions, their operators' reading of text, and advice."""

from __future__ import annotations

from functools import partial, reduce
from typing import ClassVar

from stampmill.compiler import build, texts
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import data, members, model, operators, regexes, subscripts, text_methods
from stampmill.dialects.common.python_values.calls import Language, Member, Table, merged
from stampmill.dialects.common.python_values.mappings import Reading
from stampmill.dialects.common.python_values.model import Numeral, Value
from stampmill.dialects.common.python_values.sequences import Container, Items
from stampmill.dialects.common.python_values.steps import Duration, RelativeDelta
from stampmill.dialects.common.python_values.times import Time, read_time
from stampmill.dialects.python import calendar, hashes, numbers
from stampmill.errors import Span
from stampmill.ops.values import Type

READING = Reading(is_dialects_rule=True, none=build.null())
ARITHMETIC = ("+", "-", "*", "/", "//", "%")


@model.through(model.by_own_types)
def operation(symbol: str, left: Value, right: Value, span: Span) -> Value:
    """An operator or a comparison. The text that a name holds is read as they and the other operand call for."""
    if symbol in ("<", "<=", ">", ">="):
        left = operators.unless_both_are_numbers(symbol, left, right, span)
    one, other = _operand(symbol, left, right, span), _operand(symbol, right, left, span)
    if symbol in numbers.BITWISE:
        return numbers.bitwise(symbol, one, other, span)
    return (operators.arithmetic if symbol in ARITHMETIC else operators.compare)(symbol, one, other, span)


def _operand(symbol: str, own: Value, other: Value, span: Span) -> Value:
    others = [model.as_number(branch, span) for branch in operators.branches(other)]
    if any(isinstance(each, Numeral) for each in others):
        return model.read(own, _read_decimal)
    if any(isinstance(each, Time) and each.is_date for each in others):
        return model.read(own, lambda text, span: read_time(text, span).date(span))
    if any(
        isinstance(each, Time) or (symbol in "+-" and isinstance(each, Duration | RelativeDelta)) for each in others
    ):
        return model.read(own, read_time)
    if symbol == "/" or any(model.has_type(each, Type.DOUBLE) for each in others):
        return model.read(own, texts.parse_float)
    is_numeric = symbol in (*ARITHMETIC[1:], *numbers.BITWISE) or any(model.has_type(each, Type.INT) for each in others)
    return operators.read_number(own) if is_numeric else own


def _read_decimal(text: Node, span: Span) -> Numeral:
    number = texts.parse_float(text, span)  # it fails the rows whose text is no number
    return Numeral(build.select(build.compare("eq", number, number), text, text), is_integer=False)


def equals(left: Value, right: Value, span: Span) -> Node:
    return model.truth(operation("==", left, right, span))


def _extreme(symbol: str, span: Span, a: Value, b: Value, others: Items) -> Value:
    """`min` and `max`."""
    return reduce(partial(model.by_own_types, _better, symbol, span), (b, *others.items), a)


def _better(symbol: str, span: Span, best: Value, each: Value) -> Value:
    is_better = model.truth(operation(symbol, each, best, span))
    return model.choose(is_better, _operand(symbol, each, best, span), _operand(symbol, best, each, span))


@model.once_typed
def writable(value: Value, span: Span | None = None) -> Value:
    def checked(each: Value) -> Value:
        if isinstance(each, model.Named) and isinstance(each.value, model.Choice):
            return model.each_branch(each.value, checked)
        if not isinstance(each, Container | regexes.Match):
            return each
        hint = "take a field, an item or a group of it, as in user.id and tags[0], or write '-'.join(tags)"
        return build.fail(f"{each.describe()} cannot be written as a whole", span=span, hint=hint)

    return model.each_branch(value, checked)


_SEARCH = "pattern: text, string: text[, flags: int]"
_FUNCTIONS = {
    "str": Member(lambda span, value: value, "value: str, /"),
    "bool": Member(lambda span, value: model.truth(value), "value, /", is_raw=True),
    "len": Member(lambda span, value: subscripts.length(value, span), "value: sized, /"),
    "min": Member(partial(_extreme, "<"), "a, b, others...", is_raw=True),
    "max": Member(partial(_extreme, ">"), "a, b, others...", is_raw=True),
    "quote": Member(text_methods.quote, "string: text[, safe: text]"),
    "json.loads": Member(lambda span, text: data.parsed(text, span, READING), "text: text, /"),
    "re.sub": Member(regexes.sub, "pattern: text, repl: text, string: text[, count: int, flags: int]"),
    **{f"re.{how}": Member(partial(regexes.find, how), _SEARCH) for how in ("search", "match", "fullmatch")},
    **numbers.FUNCTIONS,
    **calendar.FUNCTIONS,
    **hashes.FUNCTIONS,
}
_OWN_MEMBERS: dict[str, Table] = {
    "map": {"get": Member(partial(members.get, default=READING.none), "key[, default]", is_raw=True)},
    "match": {"group": Member(regexes.Match.group, "[key], /")},
}
_COLLECTION = partial(subscripts.collection, reading=READING)


class Python(Language):
    functions: ClassVar = {"function": _FUNCTIONS}
    members = merged(members.MEMBERS, calendar.MEMBERS, hashes.MEMBERS, _OWN_MEMBERS)
    readers: ClassVar = {
        **dict.fromkeys(("time", "date"), lambda value: model.read(value, read_time)),
        "number": operators.read_number,
        "map": _COLLECTION,
        "sized": lambda value: subscripts.sized(_COLLECTION(value)),
        "str": writable,
    }
    advice: ClassVar = {
        **{name.rpartition(".")[2]: f"write {name}(...)" for name in _FUNCTIONS},
        **dict.fromkeys(("now", "utcnow", "today"), "the time is the name at, as in {at:%Y-%m-%d}"),
        **dict.fromkeys(("floor", "ceil", "start_of"), "write at.replace(minute=0, second=0), or math.floor(x)"),
        **dict.fromkeys(("hash", "digest", "sha512"), "write crc32(x) or md5(x), which are the same in every process"),
        **dict.fromkeys(("uuid4", "random", "randint"), "to spread rows the same way each time, write crc32(x) % 16"),
        **dict.fromkeys(("tz_convert", "in_timezone"), "write .astimezone(ZoneInfo('Europe/Berlin'))"),
        **dict.fromkeys(("contains", "index"), "write 'a' in x, or x.find('a')"),
        **dict.fromkeys(("findall", "finditer", "compile"), "write re.search(pattern, x).group(1)"),
        **dict.fromkeys(("pow", "sqrt"), "write x ** 2, or x ** 0.5"),
        **dict.fromkeys(("hex", "bin", "oct"), "write a spec, as in {n:x}, {n:b} or {n:o}"),
        **dict.fromkeys(("sum", "sorted", "map", "filter"), "a list's items can be indexed, joined, or tested with in"),
        **dict.fromkeys(("isupper", "islower"), "write s == s.upper(), or s == s.lower()"),
        **dict.fromkeys(("split", "splitlines"), "write s.split('-'), after re.sub(pattern, '-', s) if need be"),
        "divmod": "write a // b and a % b",
        "range": "write a <= n < b",
        "trunc": "write int(x)",
        "groups": "write .group(1)",
        "toordinal": "write (x.date() - date(1, 1, 1)).days + 1",
        "combine": "write datetime(d.year, d.month, d.day, 9, 30)",
        "decode": "leave it out, since bytes are read as the UTF-8 text that they hold",
        "utcfromtimestamp": "write datetime.fromtimestamp(x, UTC)",
        "format": "write the spec after a colon, as in {id:05d}",
        "center": "pad with a spec, as in {name:^10}",
        "seconds": "write int(x.total_seconds())",
        "time": "write {at:%H:%M:%S}",
        "week": "write {at:%G} for the ISO year and {at:%V} for the ISO week",
        "quarter": "write {(at.month - 1) // 3 + 1}",
    }


PYTHON = Python()
