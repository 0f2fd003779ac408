"""The reference engine: one row at a time, on `datetime` and `zoneinfo`. It also words every row's error."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

from stampmill import limits
from stampmill.compiler.program import Program, Range
from stampmill.engine import CHUNK_BYTES
from stampmill.errors import DataError, LimitError
from stampmill.ops.semantics import absence, evaluate
from stampmill.ops.table import Op, Trait
from stampmill.ops.values import MISSING, Failure, is_too_long, too_long

if TYPE_CHECKING:
    import pyarrow as pa

_SKIPPED = Failure(DataError("no branch chose this value"), 0)
_ROWS_AT_ONCE = 8192
Calls = dict[tuple[object, ...], Any]


class PythonExecutor:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._constants = [instruction.attribute if instruction.op is Op.CONST else None for instruction in program.ops]
        self._steps = [
            (register, *instruction)
            for register, instruction in enumerate(program.ops)
            if instruction.op is not Op.CONST
        ]
        self._bodies = {
            instruction.attribute: PythonExecutor(instruction.attribute.body)
            for instruction in program.ops
            if instruction.op is Op.JOIN_RANGE
        }

    def run(self, inputs: Sequence[Any], start: int, stop: int) -> tuple[int, list[pa.Array] | None]:
        import pyarrow as pa

        from stampmill.records.columns import python_values

        stop = min(stop, start + _ROWS_AT_ONCE)
        columns = [repeat(data) if isinstance(data, int) else python_values(data[start:stop]) for data in inputs]
        rows: list[list[str | None]] = []
        calls: Calls = {}
        size = kept_bytes = known_calls = 0
        for row, *values in zip(range(start, stop), *columns, strict=False):
            texts = self.render(values, calls)
            if texts is None:
                return row, None
            rows.append(texts)
            size += sum(len(text) for text in texts if text)
            if size > CHUNK_BYTES:
                break
            if len(calls) > known_calls:  # the answers are let go with the chunk, so large ones end it too
                fresh = islice(reversed(calls.values()), len(calls) - known_calls)
                kept_bytes += sum(_size(answer) + sum(map(_size, arguments)) for answer, arguments in fresh)
                if kept_bytes > CHUNK_BYTES:
                    break
                known_calls = len(calls)
        arrays = [pa.array([row[index] for row in rows], pa.string()) for index in range(len(self._program.outputs))]
        return start + len(rows), arrays

    def render(self, values: Sequence[Any], calls: Calls | None = None) -> list[str | None] | None:
        results = self.results(values, {} if calls is None else calls)
        if any(type(result) is Failure for result in results):
            return None
        return [None if result is MISSING else result for result in results]

    def shortcut(self, names: tuple[str | None, ...]) -> None:
        return None

    def results(self, values: Sequence[Any], calls: Calls) -> list[Any]:
        """Each output's text, null or Failure."""
        registers = self._constants.copy()
        working_bytes = 0
        for register, op, _, args, attribute, when in self._steps:
            arguments = [registers[arg] for arg in args]
            if op is Op.INPUT:
                result = values[attribute]
                if type(result) is str and is_too_long(result):
                    result = Failure(too_long())
            elif when is not None and registers[when] is not True:
                result = _SKIPPED
            elif op is Op.JOIN_RANGE:
                result = self._join(attribute, arguments, calls)
            elif op is Op.CALL:
                key = (id(attribute), *map(_identity, arguments))
                if key not in calls:
                    calls[key] = evaluate(op, attribute, arguments), arguments  # kept, so that their ids stay theirs
                result = calls[key][0]
            else:
                result = evaluate(op, attribute, arguments)
            if type(result) is Failure and result.register < 0:
                result = Failure(result.error.at(self._program.spans[register]), register)
            registers[register] = result
            if op.has(Trait.MAKES_TEXT) and result is not _SKIPPED:
                working_bytes += _size(result) + (sum(map(_size, arguments)) if op is Op.CALL else 0)
                if working_bytes > limits.WORKING_BYTES:
                    cause = f"the row needs more than the limit of {limits.WORKING_BYTES >> 20} MiB of text on its way"
                    return [Failure(LimitError(cause, self._program.spans[register]), register)] * len(
                        self._program.outputs
                    )
        return [registers[output] for output in self._program.outputs]

    def _join(self, over: Range, arguments: list[Any], calls: Calls) -> Any:
        first, last, *passed = arguments
        if (absent := absence([first, last])) is not False:
            return absent
        if last - first >= limits.RANGE_LENGTH:
            return Failure(LimitError(f"the range has more than the limit of {limits.RANGE_LENGTH:,} instances"))
        texts = []
        size = -len(over.separator.encode())
        for index in range(last, first - 1, -1) if over.descending else range(first, last + 1):
            [text] = self._bodies[over].results([index, *passed], calls)
            if type(text) is Failure:
                return text if any(text is value for value in passed) else Failure(text.error)
            texts.append(text)
            size += len(over.separator.encode()) + _size(text)
            if size > limits.EXPANSION_BYTES:
                return Failure(too_long())
        return over.separator.join(texts) if (absent := absence(texts)) is False else absent


def _size(value: Any) -> int:
    return 0 if type(value) is not str else len(value) if value.isascii() else len(value.encode())


def _identity(value: Any) -> object:
    """A key for a call's argument. 1, 1.0 and True are equal in Python, and so are 0.0 and -0.0."""
    if isinstance(value, list | dict | Failure):
        return id(value)
    return type(value), value.hex() if isinstance(value, float) else value


executor = PythonExecutor
