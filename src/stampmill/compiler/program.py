"""A Program: a flat array of ops, each of which writes the register of its own number."""

from __future__ import annotations

from typing import Any, NamedTuple

from stampmill.errors import Span, shown
from stampmill.frozen import frozen
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.redaction import is_secret


class Input(NamedTuple):
    """Where an `input` op reads: a record's `column`, the instants `at`, a `neighbour`, `now`, or a `parent`."""

    origin: str
    name: str = ""
    is_record_value: bool = False  # a record's value, as opposed to its instant or its zone

    def __str__(self) -> str:
        return f"{self.origin} {self.name}".strip()


class Instruction(NamedTuple):
    op: Op
    type: Type
    args: tuple[int, ...]
    attribute: Any = None
    when: int | None = None  # a costly op skips the rows where this register is not true


class Range(NamedTuple):
    """The attribute of `join_range`."""

    separator: str
    descending: bool
    body: Program | None = (
        None  # once it is lowered, a Program of the index and then the op's arguments after the two ends
    )

    def __str__(self) -> str:
        return f"{self.separator!r}{', descending' * self.descending}"


@frozen(eq=False)
class Program:
    ops: tuple[Instruction, ...]
    spans: tuple[Span | None, ...]  # by register
    inputs: tuple[Input, ...]  # an `input` op's attribute indexes these
    outputs: tuple[int, ...]

    def inputs_of(self, register: int) -> list[int]:
        """The inputs that a register depends on, nearest first.

        A secret goes before all, since an error that blames it masks what its cause quotes.
        """
        queue, seen = [register], {register}
        for current in queue:
            fresh = [arg for arg in dict.fromkeys(self.ops[current].args) if arg not in seen]
            seen.update(fresh)
            queue += fresh
        inputs = [self.ops[current].attribute for current in queue if self.ops[current].op is Op.INPUT]
        return sorted(inputs, key=lambda index: not is_secret(self.inputs[index].name))

    def listing(self) -> list[str]:
        lines = []
        for register, instruction in enumerate(self.ops):
            attribute = self.inputs[instruction.attribute] if instruction.op is Op.INPUT else instruction.attribute
            words = [f"r{register}", "=", instruction.op.label]
            if instruction.op is Op.CONST and instruction.type is not Type.ZONE:
                words.append(shown(attribute))
            elif attribute is not None:
                words.append(f"[{attribute.value if isinstance(attribute, Type) else attribute}]")
            words += [f"r{arg}" for arg in instruction.args]
            words += [f"when r{instruction.when}"] if instruction.when is not None else []
            lines.append(f"{' '.join(words)} : {instruction.type.value}")
            if instruction.op is Op.JOIN_RANGE:
                lines += [f"    {line}" for line in attribute.body.listing()]
        return [*lines, "output " + " ".join(f"r{register}" for register in self.outputs)]
