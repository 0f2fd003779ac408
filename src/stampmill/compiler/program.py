"""A Program: a flat array of ops, each of which writes the register of its own number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from stampmill.errors import Span, shown
from stampmill.ops.values import Type


class Input(NamedTuple):
    """Where an `input` op reads: a record's `column`, the instants `at`, the clock `now`, or a `parent` program."""

    origin: str
    name: str = ""
    is_text_for_holes: bool = False  # a record's value, as opposed to its instant or its zone

    def __str__(self) -> str:
        return f"{self.origin} {self.name}".strip()


class Op(NamedTuple):
    name: str
    type: Type
    args: tuple[int, ...]
    attribute: Any = None
    when: int | None = None  # a costly op skips the rows where this register is not true


class Range(NamedTuple):
    """The attribute of `join_range`. The body's inputs are the index, then the op's arguments after the two ends."""

    body: Program
    separator: str
    descending: bool

    def __str__(self) -> str:
        return f"{self.separator!r}{', descending' * self.descending}"


@dataclass(frozen=True, eq=False)
class Program:
    ops: tuple[Op, ...]
    spans: tuple[Span | None, ...]  # by register
    inputs: tuple[Input, ...]  # an `input` op's attribute indexes these
    outputs: tuple[int, ...]

    @property
    def has_calls(self) -> bool:
        return any(op.name == "call" or (op.name == "join_range" and op.attribute.body.has_calls) for op in self.ops)

    def inputs_of(self, register: int) -> list[int]:
        """The inputs that a register depends on, nearest first."""
        queue, seen = [register], {register}
        for current in queue:
            fresh = [arg for arg in dict.fromkeys(self.ops[current].args) if arg not in seen]
            seen.update(fresh)
            queue += fresh
        return [self.ops[current].attribute for current in queue if self.ops[current].name == "input"]

    def listing(self) -> list[str]:
        lines = []
        for register, op in enumerate(self.ops):
            attribute = self.inputs[op.attribute] if op.name == "input" else op.attribute
            words = [f"r{register}", "=", op.name]
            if op.name == "const" and op.type is not Type.ZONE:
                words.append(shown(attribute))
            elif attribute is not None:
                words.append(f"[{attribute.value if isinstance(attribute, Type) else attribute}]")
            words += [f"r{arg}" for arg in op.args]
            words += [f"when r{op.when}"] if op.when is not None else []
            lines.append(f"{' '.join(words)} : {op.type.value}")
            if op.name == "join_range":
                lines += [f"    {line}" for line in attribute.body.listing()]
        return [*lines, "output " + " ".join(f"r{register}" for register in self.outputs)]
