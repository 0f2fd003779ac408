"""Assembles a Program's kernels into a Plan, and converts the values that pass between them and Python.

Most ops are one kernel. `concat` and `format` are not: their parts go into one Emit, which copies a skeleton of the
literal text and patches digits in, so that text in between is never made.
"""

from __future__ import annotations

import os
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from stampmill import limits
from stampmill.compiler.program import Instruction, Program
from stampmill.engine.kernels import KERNELS, NULLS, KernelMaker, number_format_steps, shortcut_kernel
from stampmill.ops.semantics import SEMANTICS, evaluate
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import MISSING, Failure, Function, Instant, Type, type_of
from stampmill.time import civil
from stampmill.time.patterns import Digits, Field, FieldKind, Names, Offset, Pad
from stampmill.time.patterns.fields import EPOCH_UNITS
from stampmill.time.transitions import transitions
from stampmill.time.zones import NAIVE, Zone, fixed_zone
from stampmill_native import calls, choices, emit, periods, ranges, stamps, text, zones
from stampmill_native.frames import Plan
from stampmill_native.integers import Number, SpacedNumber
from stampmill_native.registers import Kernel, Status, Tag

EmitPart = bytes | int | tuple[int, int]  # as Emit takes them
_STAMP_POSITIONS = {FieldKind.MONTH: 4, FieldKind.DAY: 6, FieldKind.HOUR: 8, FieldKind.MINUTE: 10, FieldKind.SECOND: 12}
Cell = tuple[int, int, Any]  # status, tag, payload
_TAGS = {type: int(Tag[type.name]) for type in Type}
_TYPES = {tag: type for type, tag in _TAGS.items()}

_codes: dict[Zone, int] = {NAIVE: zones.NAIVE_CODE}
_zones: dict[int, Zone] = {zones.NAIVE_CODE: NAIVE}


def _fails(out: int, args: Sequence[int], _: None) -> Kernel:
    return choices.HasStatus(out, args, Status.FAILED)


def _stamp(out: int, args: Sequence[int], shape: tuple[int, int, bool]) -> Kernel:
    return stamps.Stamp(out, args, *shape)


def _zone_text(out: int, args: Sequence[int], field: Field) -> Kernel:
    assert isinstance(field.style, Offset)
    return stamps.ZoneText(out, args, field.kind is FieldKind.ZONE_NAME, *field.style)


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
        needed = {number for number, instruction in enumerate(ops) if instruction.op is Op.INPUT}
        for number in self._program.outputs:
            needed.update(self._read_by_emit(number))
        for number in reversed(range(len(ops))):
            instruction = ops[number]
            if number in needed and instruction.op in (Op.CONCAT, Op.FORMAT):
                needed.update(self._read_by_emit(number))
            elif number in needed and instruction.op is not Op.FAIL:
                needed.update(instruction.args, () if instruction.when is None else [instruction.when])
        return sorted(needed)

    def _pieces(self, number: int) -> Sequence[int]:
        instruction = self._program.ops[number]
        return instruction.args if instruction.op is Op.CONCAT else [number]

    def _read_by_emit(self, number: int) -> list[int]:
        read = []
        for piece in self._pieces(number):
            instruction = self._program.ops[piece]
            if instruction.op is Op.FORMAT:
                read += [self._stamp_source(instruction)[0], instruction.args[1]]
            elif not _is_literal(instruction):
                read.append(piece)
        return read

    def _stamp_source(self, format: Instruction) -> tuple[int, int, int]:
        """A format's instant, as another op, a shift and a divisor, which the Stamp kernel applies at little cost."""
        ops, source, shift, fields = self._program.ops, format.args[0], 0, format.attribute.fields
        if not (fields and all(map(stamp_positions, fields))):
            return source, 0, 1
        if (step := ops[source]).op is Op.SHIFT and (count := ops[step.args[1]]).op is Op.CONST and count.attribute:
            shift = count.attribute * step.attribute
            source, shift = (step.args[0], shift) if abs(shift) < civil.LAST_WALL else (source, 0)
        if (counted := ops[source]).op is Op.INSTANT and counted.attribute[1] > 1:
            return counted.args[0], shift, counted.attribute[1]
        return source, shift, 1

    def _new_register(self, tag: int) -> int:
        self._types.append(tag)
        return len(self._types) - 1

    def _add(self, kernel: Kernel) -> int:
        self._kernels[kernel.out] = kernel
        return kernel.out

    def _kernel(self, make: KernelMaker, tag: int, args: Sequence[int], attribute: Hashable = None) -> int:
        key = (make, tag, tuple(args), attribute)
        if key not in self._made:
            self._made[key] = self._add(make(self._new_register(tag), args, attribute))
        return self._made[key]

    def _constant(self, type: Type, status: int, tag: int, payload: Any) -> int:
        register = self._new_register(_TAGS[type])
        self._constants.append((register, status, tag, payload))
        return register

    def _assembled(self, number: int) -> int:
        instruction = self._program.ops[number]
        tag = _TAGS[instruction.type]
        if instruction.op is Op.INPUT:
            register = self._inputs[instruction.attribute] = self._new_register(tag)
            return register
        if instruction.op is Op.CONST:
            return self._constant(instruction.type, *_to_cell(instruction.attribute, instruction.type))
        if instruction.op is Op.FAIL:
            return self._constant(instruction.type, Status.FAILED, 0, None)
        if instruction.op in (Op.CONCAT, Op.FORMAT):
            return self._add(self._emit(number, b""))
        args = [self._registers[arg] for arg in instruction.args]
        mask = -1 if instruction.when is None else self._registers[instruction.when]
        if instruction.op is Op.SUCCEEDS:
            return self._kernel(KERNELS[Op.NOT], tag, [self._kernel(_fails, tag, args)])
        if instruction.op is Op.CALL:
            shortcut = instruction.attribute.shortcut
            attempt = self._kernel(shortcut_kernel, tag, args[:1], shortcut) if shortcut else -1
            return self._call(instruction, instruction.attribute, mask, attempt)
        if instruction.op is Op.JOIN_RANGE:
            separator, descending, body = instruction.attribute
            shape = (len(separator.encode()), descending, mask, limits.RANGE_LENGTH, limits.EXPANSION_BYTES)
            return self._add(ranges.JoinRange(self._new_register(tag), args, assemble(body, separator), *shape))
        if instruction.op is Op.TABULATED:
            body, is_by_day = instruction.attribute
            return self._add(periods.Tabulated(self._new_register(tag), args, assemble(body), is_by_day))
        if instruction.op in (Op.FORMAT_NUMBER, Op.FORMAT_DECIMAL):
            [register] = args
            for make, attribute in number_format_steps(instruction.attribute, self._argument_types(instruction)[0]):
                register = self._kernel(make, tag, [register], attribute)
        else:
            register = self._kernel(KERNELS[instruction.op], tag, args, instruction.attribute)
        if instruction.op.has(Trait.DECLINES):
            semantics = partial(SEMANTICS[instruction.op], instruction.attribute)
            return self._call(instruction, Function(instruction.op.label, semantics, instruction.type), mask, register)
        return register

    def _argument_types(self, instruction: Instruction) -> list[Type]:
        return [self._program.ops[arg].type for arg in instruction.args]

    def _call(self, instruction: Instruction, function: Function, mask: int, attempt: int) -> int:
        """Calls Python for the rows that the register `attempt` has declined, or if that is -1, for all."""
        args = [self._registers[arg] for arg in instruction.args]
        taken = NULLS if function.takes_missing else Status.NULL_VALUE if function.takes_null else 0
        ask = partial(answer, function, self._argument_types(instruction))
        return self._add(calls.Call(self._new_register(_TAGS[instruction.type]), args, ask, taken, mask, attempt))

    def _emit(self, number: int, ending: bytes) -> emit.Emit:
        parts: list[EmitPart] = []
        checked = []
        for piece in self._pieces(number):
            instruction = self._program.ops[piece]
            if instruction.op is Op.FORMAT:
                parts += self._format(instruction)
                # A stamp checks the range of its time. Without one, the wall time must.
                if not any(map(stamp_positions, instruction.attribute.fields)):
                    checked.append(
                        self._kernel(KERNELS[Op.WALL], Tag.INT, [self._registers[arg] for arg in instruction.args])
                    )
            elif _is_literal(instruction):
                parts.append(instruction.attribute.encode())
            else:
                parts.append(self._registers[piece])
        joined: list[EmitPart] = []
        for is_literal, run in groupby([*parts, ending], key=lambda part: isinstance(part, bytes)):
            alike = list(run)
            joined += [b"".join(part for part in alike if isinstance(part, bytes))] if is_literal else alike
        return emit.Emit(self._new_register(Tag.TEXT), joined, checked, limits.EXPANSION_BYTES + len(ending))

    def _format(self, instruction: Instruction) -> list[EmitPart]:
        instant, *scale = self._stamp_source(instruction)
        args = [self._registers[instant], self._registers[instruction.args[1]]]
        has_one_zone = self._program.ops[instruction.args[1]].op is Op.CONST
        parts: list[EmitPart] = []
        for item in instruction.attribute.items:
            if isinstance(item, str):
                parts.append(item.encode())
            elif positions := stamp_positions(item):
                stamp = self._kernel(_stamp, Tag.STAMP, args, (*scale, has_one_zone))
                kernel = self._kernels[stamp]
                assert isinstance(kernel, stamps.Stamp)
                kernel.digits = max(kernel.digits, positions[-1] + 2)
                parts += [b"0" * (item.width - 2 * len(positions)), *((stamp, position) for position in positions)]
            else:
                zeros = item.width - 3 if item.style is Digits.FRACTION else 0  # the digits past the milliseconds
                parts += [self._field_text(item, args), b"0" * zeros]
        return parts

    def _field_text(self, field: Field, args: Sequence[int]) -> int:
        if isinstance(field.style, Offset):
            return self._kernel(_zone_text, Tag.TEXT, args, field)
        if field.kind in EPOCH_UNITS:
            value = self._arith("floor_div", self._kernel(KERNELS[Op.EPOCH], Tag.INT, args), EPOCH_UNITS[field.kind])
        else:
            wall = self._kernel(KERNELS[Op.WALL], Tag.INT, args)
            value = self._kernel(KERNELS[Op.FIELD], Tag.INT, [wall], field.kind)
        if isinstance(field.style, Names):
            return self._kernel(text.Pick, Tag.TEXT, [value], field.style.words)
        width = field.width
        if field.style is Digits.LAST:
            value = self._arith("floor_mod", value, 10**width)
        elif field.style is Digits.FRACTION:
            width = min(width, 3)
            value = self._arith("floor_div", value, 10 ** (3 - width))
        return self._kernel(Number if field.pad is Pad.ZERO else SpacedNumber, Tag.TEXT, [value], width)

    def _arith(self, operator: str, register: int, operand: int) -> int:
        constant = self._constant(Type.INT, 0, Tag.INT, operand)
        return self._kernel(KERNELS[Op.ARITH], Tag.INT, [register, constant], operator)


def _is_literal(instruction: Instruction) -> bool:
    return instruction.op is Op.CONST and instruction.attribute is not None


def stamp_positions(field: Field) -> tuple[int, ...]:
    """Where the field's pairs of digits are in `yyyyMMddHHmmss`, if it always shows just those, after zeros."""
    if field.kind is FieldKind.YEAR and field.pad is Pad.ZERO and field.style is Digits.LAST:
        return (2,) if field.width == 2 else ()
    if field.pad is not Pad.ZERO or field.style is not Digits.ALL:
        return ()
    if field.kind is FieldKind.YEAR:
        return (0, 2) if field.width >= 4 else ()
    return (_STAMP_POSITIONS[field.kind],) if field.kind in _STAMP_POSITIONS and field.width >= 2 else ()


def _zone_code(zone: Zone) -> int:
    if zone.rules is None and zone is not NAIVE:
        return zones.fixed_code(zone.fixed_offset)
    if zone not in _codes:
        changes = transitions(zone)
        code = zones.new_table(changes.instants, changes.offsets, changes.names, changes.repeats_from)
        _zones[code] = zone
        _codes.setdefault(zone, code)  # of two threads that race here, both use the first one's table
    return _codes[zone]


def _to_cell(value: Any, type: Type) -> Cell:
    if value is None or value is MISSING or isinstance(value, Failure):
        return (Status.NULL_VALUE if value is None else Status.MISSING if value is MISSING else Status.FAILED), 0, None
    if type is Type.ANY:
        type = type_of(value)
        value = value.epoch if type is Type.INSTANT else value
    return 0, _TAGS[type], _zone_code(value) if type is Type.ZONE else value


def _from_cell(cell: Cell, declared: Type) -> Any:
    status, tag, payload = cell
    if status:
        return None
    type = _TYPES[tag]
    if type is Type.ZONE:
        return _zones.get(payload) or fixed_zone(zones.fixed_offset(payload))
    if type is Type.INSTANT and declared is Type.ANY:
        return Instant(payload)
    return bool(payload) if type is Type.BOOL else payload


def answer(function: Function, types: list[Type], cells: list[Cell]) -> Cell:
    """What the kernel `Call` asks of Python."""
    return _to_cell(evaluate(Op.CALL, function, list(map(_from_cell, cells, types))), function.result)
