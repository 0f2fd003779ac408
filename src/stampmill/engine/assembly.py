"""Chooses the kernels for a Program's ops.

Most ops are one kernel. `concat` and `format` are not: their parts go into one Emit, which copies a skeleton of the
literal text and patches digits in, so that text in between is never made.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from stampmill import limits
from stampmill.compiler.program import Op, Program
from stampmill.engine.native_values import TAGS, answer, to_cell
from stampmill.ops.values import Type
from stampmill.time import civil
from stampmill.time.patterns import FIELD_OF_LETTER, ZONE_LETTERS, Field
from stampmill.time.reading import Layout
from stampmill_native import calls, choices, dates, emit, numbers, ranges, reading, rules, stamps, text
from stampmill_native.frames import Plan
from stampmill_native.registers import Kernel, Status, Tag

Part = bytes | int | tuple[int, int]  # as Emit takes them
_STAMP_POSITIONS = {"M": 4, "L": 4, "d": 6, "H": 8, "m": 10, "s": 12}
_TIME_POSITION = 8
_NULLS = Status.NULL_VALUE | Status.MISSING


def _read_time(out: int, args: Sequence[int], layout: Layout | None) -> Kernel:
    if layout is None:
        return reading.ReadTime(out, args, None, 0)
    items: list[tuple[str, int, int]] = []
    for index, item in enumerate(layout.pattern.items):
        if isinstance(item, str):
            items += [("\0", byte, 0) for byte in item.encode()]
        else:
            letter = {"L": "M", "Z": "X"}.get(item.letter, item.letter)
            items.append(("N" if letter == "M" and item.names else letter, *layout.digits(index)))
    return reading.ReadTime(out, args, items, layout.first_year)


# Each takes the register to write, the arguments' registers, and the op's attribute.
_KERNELS: dict[str, Callable[[int, Sequence[int], Any], Kernel]] = {
    "select": lambda out, args, _: choices.Select(out, args),
    "not": lambda out, args, _: choices.Not(out, args),
    "is_null": lambda out, args, cells_too: choices.HasStatus(out, args, _NULLS if cells_too else Status.NULL_VALUE),
    "fails": lambda out, args, _: choices.HasStatus(out, args, Status.FAILED),
    "box": lambda out, args, _: choices.Box(out, args),
    "unbox": lambda out, args, _: choices.Unbox(out, args),
    "is_type": lambda out, args, wanted: choices.IsType(out, args, TAGS[wanted]),
    "arith": numbers.Arith,
    "compare": numbers.Compare,
    "to_double": lambda out, args, _: numbers.ToDouble(out, args),
    "truncate": lambda out, args, _: numbers.Truncate(out, args),
    "parse_int": lambda out, args, _: numbers.ParseInt(out, args),
    "number": numbers.Number,
    "slice": lambda out, args, _: text.Slice(out, args),
    "trim": lambda out, args, _: text.Trim(out, args),
    "length": lambda out, args, _: text.Length(out, args),
    "find": text.Find,
    "has_shape": text.HasShape,
    "pick": text.Pick,
    "passes": rules.Passes,
    "escape": lambda out, args, escapes: rules.Escape(out, args, escapes.replacements, limits.EXPANSION_BYTES),
    "instant": lambda out, args, scale: dates.FromEpoch(out, args, *scale),
    "epoch": lambda out, args, _: dates.Epoch(out, args),
    "wall": lambda out, args, _: dates.Wall(out, args),
    "field": dates.Field,
    "resolve": dates.Resolve,
    "shift": dates.Shift,
    "add_days": lambda out, args, _: dates.AddDays(out, args),
    "add_months": lambda out, args, _: dates.AddMonths(out, args),
    "stamp": lambda out, args, shape: stamps.Stamp(out, args, *shape),
    "zone_text": lambda out, args, field: stamps.ZoneText(out, args, *field),
    "read_time": _read_time,
    "read_zone": _read_time,
}


def assemble(program: Program, ending: str = "") -> Plan:
    """`ending` is added to each output."""
    return _Assembler(program).plan(ending.encode())


class _Assembler:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._types: list[int] = []
        self._constants: list[tuple[int, int, int, Any]] = []
        self._inputs = [-1] * len(program.inputs)
        self._kernels: dict[int, Kernel] = {}
        self._made: dict[Hashable, int] = {}
        self._registers: dict[int, int] = {}  # the kernels' register for each of the Program's

    def plan(self, ending: bytes) -> Plan:
        for number in self._needed():
            self._registers[number] = self._assembled(number)
        outputs = [self._emit(number, ending) for number in self._program.outputs]
        portable = os.environ.get("STAMPMILL_PORTABLE") == "1"
        # Twice the limit, so that any row which fails here fails in the Python engine too, which words the error.
        budget = 2 * limits.WORKING_BYTES
        return Plan(self._types, self._constants, self._inputs, self._kernels.values(), outputs, budget, portable)

    def _needed(self) -> list[int]:
        """The ops whose values must stand in a register, as opposed to those that an Emit takes in."""
        ops = self._program.ops
        needed = {number for number, op in enumerate(ops) if op.name == "input"}
        for number in self._program.outputs:
            needed.update(self._read_by_emit(number))
        for number in reversed(range(len(ops))):
            op = ops[number]
            if number in needed and op.name in ("concat", "format"):
                needed.update(self._read_by_emit(number))
            elif number in needed and op.name != "fail":
                needed.update(op.args, () if op.when is None else [op.when])
        return sorted(needed)

    def _pieces(self, number: int) -> Sequence[int]:
        op = self._program.ops[number]
        return op.args if op.name == "concat" else [number]

    def _read_by_emit(self, number: int) -> list[int]:
        read = []
        for piece in self._pieces(number):
            op = self._program.ops[piece]
            if op.name == "format":
                read += [self._unshifted(op)[0], op.args[1]]
            elif not _is_literal(op):
                read.append(piece)
        return read

    def _unshifted(self, format: Op) -> tuple[int, int]:
        """A format's instant, as another op's and a constant shift, which the Stamp kernel adds at no cost."""
        ops = self._program.ops
        instant = ops[format.args[0]]
        fields = format.attribute.fields
        if instant.name == "shift" and fields and all(map(_stamp_positions, fields)):
            count = ops[instant.args[1]]
            if count.name == "const" and count.attribute and abs(count.attribute * instant.attribute) < civil.LAST_WALL:
                return instant.args[0], count.attribute * instant.attribute
        return format.args[0], 0

    def _new_register(self, tag: int) -> int:
        self._types.append(tag)
        return len(self._types) - 1

    def _add(self, kernel: Kernel) -> int:
        self._kernels[kernel.out] = kernel
        return kernel.out

    def _kernel(self, name: str, tag: int, args: Sequence[int], attribute: Hashable = None) -> int:
        key = (name, tuple(args), attribute)
        if key not in self._made:
            self._made[key] = self._add(_KERNELS[name](self._new_register(tag), args, attribute))
        return self._made[key]

    def _constant(self, type: Type, status: int, tag: int, payload: Any) -> int:
        register = self._new_register(TAGS[type])
        self._constants.append((register, status, tag, payload))
        return register

    def _assembled(self, number: int) -> int:
        op = self._program.ops[number]
        tag = TAGS[op.type]
        if op.name == "input":
            register = self._inputs[op.attribute] = self._new_register(tag)
            return register
        if op.name == "const":
            return self._constant(op.type, *to_cell(op.attribute, op.type))
        if op.name == "fail":
            return self._constant(op.type, Status.FAILED, 0, None)
        if op.name in ("concat", "format"):
            return self._add(self._emit(number, b""))
        args = [self._registers[arg] for arg in op.args]
        mask = -1 if op.when is None else self._registers[op.when]
        if op.name == "succeeds":
            return self._kernel("not", tag, [self._kernel("fails", tag, args)])
        if op.name == "call":
            function = op.attribute
            taken = _NULLS if function.takes_missing else Status.NULL_VALUE if function.takes_null else 0
            ask = partial(answer, function, [self._program.ops[arg].type for arg in op.args])
            return self._add(calls.Call(self._new_register(tag), args, ask, taken, mask))
        if op.name == "join_range":
            body, separator, descending = op.attribute
            shape = (len(separator.encode()), descending, mask, limits.RANGE_LENGTH, limits.EXPANSION_BYTES)
            return self._add(ranges.JoinRange(self._new_register(tag), args, assemble(body, separator), *shape))
        return self._kernel(op.name, tag, args, op.attribute)

    def _emit(self, number: int, ending: bytes) -> emit.Emit:
        parts: list[Part] = []
        checked = []
        for piece in self._pieces(number):
            op = self._program.ops[piece]
            if op.name == "format":
                parts += self._format(op)
                if not any(map(_stamp_positions, op.attribute.fields)):  # else the stamp checks the time's range
                    checked.append(self._kernel("wall", Tag.INT, [self._registers[arg] for arg in op.args]))
            elif _is_literal(op):
                parts.append(op.attribute.encode())
            else:
                parts.append(self._registers[piece])
        joined: list[Part] = []
        for is_literal, run in groupby([*parts, ending], key=lambda part: isinstance(part, bytes)):
            alike = list(run)
            joined += [b"".join(part for part in alike if isinstance(part, bytes))] if is_literal else alike
        return emit.Emit(self._new_register(Tag.TEXT), joined, checked, limits.EXPANSION_BYTES + len(ending))

    def _format(self, op: Op) -> list[Part]:
        instant, shift = self._unshifted(op)
        args = [self._registers[instant], self._registers[op.args[1]]]
        parts: list[Part] = []
        for item in op.attribute.items:
            if isinstance(item, str) or item.letter == "G":
                parts.append(item.encode() if isinstance(item, str) else b"AD")
            elif positions := _stamp_positions(item):
                stamp = self._kernel("stamp", Tag.STAMP, args, (shift, self._program.ops[op.args[1]].name == "const"))
                kernel = self._kernels[stamp]
                assert isinstance(kernel, stamps.Stamp)
                kernel.with_time |= positions[0] >= _TIME_POSITION
                parts += [b"0" * (item.count - 2 * len(positions)), *((stamp, position) for position in positions)]
            else:
                parts.append(self._field_text(item, args))
        return parts

    def _field_text(self, field: Field, args: Sequence[int]) -> int:
        if field.letter in ZONE_LETTERS:
            return self._kernel("zone_text", Tag.TEXT, args, (field.letter, field.count))
        value = self._kernel("field", Tag.INT, [self._kernel("wall", Tag.INT, args)], FIELD_OF_LETTER[field.letter])
        if field.names:
            return self._kernel("pick", Tag.TEXT, [value], field.names)
        if field.is_short_year:
            value = self._kernel("arith", Tag.INT, [value, self._constant(Type.INT, 0, Tag.INT, 100)], "rem")
        return self._kernel("number", Tag.TEXT, [value], field.count)


def _is_literal(op: Op) -> bool:
    return op.name == "const" and op.attribute is not None


def _stamp_positions(field: Field) -> tuple[int, ...]:
    """Where the field's pairs of digits are in `yyyyMMddHHmmss`, if it always shows just those, after zeros."""
    if field.letter == "y":
        return (2,) if field.count == 2 else (0, 2) if field.count >= 4 else ()
    if field.letter in _STAMP_POSITIONS and field.is_number and field.count >= 2:
        return (_STAMP_POSITIONS[field.letter],)
    return ()
