"""The kinds of value, and `apply`, which lets an operation ignore branches and columns of unknown type.

A wrong type is not raised but given as a failure, so that a branch which no row takes cannot fail, as in Python.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial, wraps
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

from stampmill import limits
from stampmill.compiler import budget, build, texts
from stampmill.compiler.binding import Cell, by_types, draft_cell
from stampmill.compiler.build import const
from stampmill.compiler.schema import TEXT, Kind
from stampmill.compiler.tree import Node
from stampmill.errors import LimitError, Span, TemplateError, shown
from stampmill.frozen import frozen
from stampmill.ops.table import Op
from stampmill.ops.values import Type

_Given = TypeVar("_Given")
_STEPS_OF_AN_OPERATION = 6
_DESCRIPTIONS = {Type.BOOL: "a boolean", Type.INT: "an integer", Type.DOUBLE: "a float", Type.TEXT: "text"}
TO_INTEGER = "convert it with int(x), or in Jinja with x | int"
TO_TEXT = "convert it with str(x), or in Jinja with x | string"


@frozen(eq=False)
class Object:
    """A value that no one register holds, such as a time or a step."""

    description: ClassVar[str]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The tables that hold its members, the most particular first."""
        return ()

    def describe(self) -> str:
        return self.description

    def text(self, span: Span) -> Node:
        """What `str` gives."""
        raise TemplateError(f"{self.describe()} cannot be written as text", span)

    def is_none(self) -> Node:
        return build.FALSE

    def truth(self) -> Node:
        return build.negation(self.is_none())

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        """The result of an operator or a comparison with `other`, or None if there is none."""
        return None


@frozen(eq=False)
class Numeral(Object):
    """A number that is held as its digits: a decimal, or an integer that may not fit in 64 bits."""

    digits: Node
    is_integer: bool

    def describe(self) -> str:
        return "an integer" if self.is_integer else "a decimal"

    def text(self, span: Span) -> Node:
        return self.digits

    def is_none(self) -> Node:
        return holds_none(self.digits)

    def truth(self) -> Node:
        return truth(texts.strip(self.digits, "-0."))


@frozen(eq=False)
class Named:
    """What a name holds, before any operation. Only here does a truth test take a null `cell` for None."""

    value: Node | Object | Choice  # a choice if its type varies by row
    cell: Node
    span: Span
    is_readable: bool  # whether it is text that `read` may take for a number or a time
    is_untyped: bool = False  # whether it is text from a source that writes numbers and booleans as text too
    kind: Kind = TEXT  # that of its cell
    is_field: bool = False  # whether it lies inside a column, where a null is also a key that is absent


@frozen(eq=False)
class Choice:
    """`chosen if condition else other`, where one `select` will not do. For `or`, the condition is `chosen`'s truth."""

    condition: Node
    chosen: Value
    other: Value
    depth: int
    is_or: bool = False


@frozen(eq=False)
class Pending:
    """The result of `function(*operands)`, where an operand waits for the type of a column."""

    function: Callable[..., Value]
    operands: tuple[Any, ...]
    column: Node | None = None  # for a column itself, whose Cell is passed before the operands


Value: TypeAlias = Node | Object | Named | Choice | Pending


@frozen(eq=False)
class Nothing(Object):
    """Jinja's None. It is not the compiler's null, which would pass through `+` and the like, where Python fails."""

    description: ClassVar[str] = "None"

    def text(self, span: Span) -> Node:
        return const("None")

    def is_none(self) -> Node:
        return build.TRUE

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        return equality(symbol, is_none(other))


@frozen(eq=False)
class Undefined(Object):
    """A name or a key that has no value. Only `default` and `is defined` can take it."""

    description: ClassVar[str] = "an undefined value"
    cause: str
    span: Span
    hint: str | None = None
    key: Node | None = None  # it is shown at the {} of the cause

    def error(self) -> TemplateError:
        shown_key = shown(self.key.value) if self.key and self.key.is_const else "of this value"
        return TemplateError(self.cause.format(shown_key) if self.key else self.cause, self.span, hint=self.hint)

    def text(self, span: Span) -> Node:
        return build.fail(self.cause, *filter(None, [self.key]), span=self.span, hint=self.hint)

    def truth(self) -> Node:
        raise self.error()

    def operate(self, symbol: str, other: Value, is_left: bool, span: Span) -> Value | None:
        raise self.error()


NOTHING = Nothing()


def equality(symbol: str, are_equal: Node) -> Node | None:
    """The result of `==` or `!=`, and None for any other operator."""
    return are_equal if symbol == "==" else build.negation(are_equal) if symbol == "!=" else None


def wrong_type(rule: str, value: Value, span: Span, hint: str | None = None) -> TemplateError:
    if isinstance(value, Undefined):
        return value.error()
    return TemplateError(f"{rule}, not {describe(value)}", span, hint=hint)


def describe(value: Value) -> str:
    """The value's type, as messages name it."""
    if isinstance(value, Object):
        return value.describe()
    if isinstance(value, Named):
        return describe(value.value)
    return _DESCRIPTIONS.get(value.type, "None") if isinstance(value, Node) else "a value"


def has_type(value: Value, *types: Type) -> bool:
    return isinstance(value, Node) and value.type in types


def is_failure(value: object) -> bool:
    return isinstance(value, Node) and value.op is Op.FAIL


def is_null(value: object) -> bool:
    """Whether the value is None in every row."""
    return isinstance(value, Node) and value.is_const and value.value is None


def when_typed(function: Callable[..., Value], *operands: Any) -> Value:
    """Calls `function` once no operand is Pending. It may be given a Choice or a Named."""
    budget.spend(_STEPS_OF_AN_OPERATION)
    if any(isinstance(operand, Pending) for operand in operands):
        return Pending(function, operands)
    return _attempt(function, operands)


def apply(function: Callable[..., Value], *operands: Any) -> Value:
    """Calls `function`, which must pickle, with operands that are Nodes, Objects or plain data."""
    return when_typed(_for_each_branch, function, *operands)


def through(caller: Callable[..., _Given]) -> Callable[[Callable[..., Value]], Callable[..., _Given]]:
    """A decorator by which each call goes through `caller`."""

    def decorate(function: Callable[..., Value]) -> Callable[..., _Given]:
        wrapper = wraps(function)(lambda *operands: caller(function, *operands))
        function.__qualname__ += ".__wrapped__"  # where pickle finds it, since the wrapper takes its name
        return wrapper

    return decorate


once_typed, operation = through(when_typed), through(apply)


def giving(type: Type, caller: Callable[..., Value] = apply) -> Callable[[Callable[..., Value]], Callable[..., Node]]:
    """As `through`, for a function whose result is settled as a tree of `type`. Its span, if any, comes last."""

    def settle(function: Callable[..., Value], *operands: Any) -> Node:
        return settled(caller(function, *operands), type, operands[-1] if isinstance(operands[-1], Span) else None)

    return through(settle)


def _attempt(function: Callable[..., Value], operands: Sequence[Any]) -> Value:
    try:
        return function(*operands)
    except TemplateError as error:
        if absent := next((each for each in operands if isinstance(each, Undefined) and each.span is error.span), None):
            return Undefined.text(absent, absent.span)  # it can show the row's own key
        return build.fail(error.cause, span=error.span, hint=error.hint)


def _for_each_branch(function: Callable[..., Value], *operands: Any) -> Value:
    budget.spend(_STEPS_OF_AN_OPERATION)
    operands = tuple(each.value if isinstance(each, Named) else each for each in operands)
    for index, operand in enumerate(operands):
        if isinstance(operand, Choice):
            before, after = operands[:index], operands[index + 1 :]
            chosen = _for_each_branch(function, *before, operand.chosen, *after)
            other = _for_each_branch(function, *before, operand.other, *after)
            return choose(operand.condition, chosen, other)
    if failure := next(filter(is_failure, operands), None):
        return build.typed(failure, *Type)
    return _attempt(function, operands)


def choose(condition: Node, chosen: Value, other: Value, is_or: bool = False) -> Value:
    """`chosen if condition else other`."""
    if is_failure(condition) or is_null(condition):
        return condition
    # Text such as `0` is true until it is read as a number, so an `or` must keep its other branch.
    if condition.is_const and not (is_or and condition.value and isinstance(chosen, Named | Choice)):
        return chosen if condition.value else other
    if isinstance(chosen, Pending) or isinstance(other, Pending):
        return Pending(choose, (condition, chosen, other, is_or))
    if is_failure(chosen) and is_failure(other):
        return chosen
    if isinstance(chosen, Node) and isinstance(other, Node):
        # A failure or a None takes the other branch's type, so one of the two must have a type of its own.
        types = {branch.type for branch in (chosen, other) if not (is_failure(branch) or is_null(branch))}
        if len(types) == 1:
            return build.select(condition, chosen, other)
    depth = 1 + max(branch.depth if isinstance(branch, Choice) else 0 for branch in (chosen, other))
    if depth > 2 * limits.NESTING:
        raise LimitError(f"choices are nested more deeply than the limit of {limits.NESTING}", condition.span)
    return Choice(condition, chosen, other, depth, is_or)


def each_branch(value: Value, change: Callable[[Value], Value]) -> Value:
    """Changes each branch of a value that is not Pending. Unlike `apply`, it leaves a name a name."""
    if not isinstance(value, Choice):
        return change(value)
    return choose(value.condition, each_branch(value.chosen, change), each_branch(value.other, change), value.is_or)


@once_typed
def by_own_types(function: Callable[..., Value], *operands: Any) -> Value:
    """Calls `function` for each type of a name whose type varies by row, since it reads one operand by the other."""
    for index, operand in enumerate(operands):
        if isinstance(operand, Named) and isinstance(operand.value, Choice):
            call = partial(by_own_types, function, *operands[:index])
            return each_branch(operand.value, lambda each: call(each, *operands[index + 1 :]))  # noqa: B023
    return function(*operands)


@once_typed
def on_subject(function: Callable[..., Value], subject: Value, *others: Any) -> Value:
    """As `apply` for the subject alone. The others stay as they are, until it has said how their text is read."""
    return apply(lambda each: function(each, *others), subject)


@once_typed
def unreadable(value: Value) -> Value:
    """The value, with text that `read` leaves as it is."""
    return each_branch(value, lambda each: replace(each, is_readable=False) if isinstance(each, Named) else each)


@once_typed
def read(value: Value, reader: Callable[[Node, Span], Value]) -> Value:
    """Reads the text that a name holds with `reader`, also in the branches of `if` and `or`."""
    if isinstance(value, Named) and value.is_readable:
        return reader(value.cell, value.span)
    if isinstance(value, Named) and isinstance(value.value, Choice):
        return read(value.value, reader)
    if not isinstance(value, Choice):
        return value
    chosen = read(value.chosen, reader)
    condition = build.both(value.condition, truth(chosen)) if value.is_or else value.condition
    return choose(condition, chosen, read(value.other, reader))


def truth(value: Value, *, keeps_zero: bool = False) -> Node:
    """What `bool` gives. A null cell is false, and so is untyped text that spells false.

    An untyped 0 is false as a number and true as text, so it fails. `keeps_zero` takes it for text, as `or` does.
    """
    return settled(when_typed(_truth, value, keeps_zero), Type.BOOL)


def _truth(value: Node | Object | Named | Choice, keeps_zero: bool) -> Value:
    if isinstance(value, Choice):
        return each_branch(value, partial(truth, keeps_zero=keeps_zero))
    if isinstance(value, Named):
        is_true = _untyped_truth(value, keeps_zero) if value.is_untyped else truth(value.value)
        return build.select(is_none(value), build.FALSE, is_true)
    if isinstance(value, Object):
        return value.truth()
    if is_null(value):
        return build.FALSE
    zero = {Type.BOOL: False, Type.INT: 0, Type.DOUBLE: 0.0, Type.TEXT: ""}[value.type]
    is_true = value if value.type is Type.BOOL else build.compare("ne", value, const(zero))
    return build.or_else(is_true, build.FALSE, cells_too=False)


def _untyped_truth(value: Named, keeps_zero: bool) -> Node:
    text, name = value.cell, value.span.text
    is_true = build.both(truth(text), build.negation(spells_boolean(text, False)))
    if keeps_zero:
        return is_true
    cause = "{} is false as a number but true as text, and -D and CSV do not say which it is"
    hint = f"compare it: {name} != 0 for a number, or {name} != '' for text; or give false in its place"
    is_zero = build.both(texts.starts_with(text, const("0")), texts.is_blank(text, "0."))
    return build.select(is_zero, build.fail(cause, text, type=Type.BOOL, span=value.span, hint=hint), is_true)


def spells_boolean(text: Node, value: bool) -> Node:
    return build.compare("eq", texts.lower(text), const(str(value).lower()))


@giving(Type.BOOL, when_typed)
def is_none(value: Node | Object | Named | Choice) -> Value:
    if isinstance(value, Choice):
        return each_branch(value, is_none)
    if isinstance(value, Named):
        return build.is_null(value.cell, cells_too=True)
    return value.is_none() if isinstance(value, Object) else holds_none(value)


def holds_none(result: Node) -> Node:
    """Whether the result of an operation is None. If the operation used a null cell, the row stays null."""
    return build.make(Op.IS_NULL, Type.BOOL, [result], False)


@once_typed
def or_default(value: Value, default: Value) -> Value:
    """`default` where the value is undefined, as is a field that is null."""

    def change(each: Value) -> Value:
        if isinstance(each, Named) and each.is_field:
            return choose(is_none(each), default, each)
        return default if isinstance(each, Undefined) else each

    return each_branch(value, change)


@giving(Type.BOOL, when_typed)
def is_defined(value: Value) -> Value:
    if isinstance(value, Choice):
        return each_branch(value, is_defined)
    if isinstance(value, Named) and value.is_field:
        return build.negation(is_none(value))
    return value if is_failure(value) else const(not isinstance(value, Undefined))


def as_number(value: Value, span: Span) -> Value:
    """Turns a boolean or an integer's digits into an integer, and leaves any other value as it is."""
    if isinstance(value, Numeral) and value.is_integer:
        return build.parse_int(value.digits, span)
    if isinstance(value, Node) and value.type is Type.BOOL:
        return build.select(value, const(1), const(0))
    return value


def integer(value: Value, span: Span) -> Node:
    """The value where an integer must stand: as a field, a step or an index."""
    return settled(apply(_required, read(value, build.parse_int), Type.INT, span), Type.INT, span)


def text(value: Value, span: Span) -> Node:
    """The value where text must stand."""
    return settled(apply(_required, value, Type.TEXT, span), Type.TEXT, span)


def _required(value: Node | Object, wanted: Type, span: Span) -> Value:
    found = as_number(value, span) if wanted is Type.INT else value
    if has_type(found, wanted) or is_null(found):
        return found
    hint = TO_INTEGER if wanted is Type.INT else TO_TEXT
    raise wrong_type(f"{_DESCRIPTIONS[wanted]} must stand here", value, span, hint)


def settled(value: Value, type: Type, span: Span | None = None) -> Node:
    """The tree of a value that is sure to have `type`, be None or fail, whatever the types of its columns."""
    if isinstance(value, Pending):
        return _Recipe.of(value, type).as_node(span)
    if isinstance(value, Choice):
        return build.select(value.condition, settled(value.chosen, type), settled(value.other, type))
    assert isinstance(value, Node)
    if is_null(value):
        return build.null(type)
    return replace(value, type=type) if is_failure(value) else build.typed(value, type)


class _Result(NamedTuple):
    """An operand that an earlier step of a recipe makes."""

    step: int


@frozen(eq=False)
class _Recipe:
    """A Pending value as a flat list of steps, so that neither running it nor pickling it recurses."""

    steps: tuple[Pending, ...]
    type: Type

    @classmethod
    def of(cls, root: Pending, type: Type) -> _Recipe:
        results: dict[Pending, _Result] = {}
        steps: list[Pending] = []
        stack = [root]
        while stack:
            budget.spend(1)
            waiting = [each for each in stack[-1].operands if isinstance(each, Pending) and each not in results]
            if waiting:
                stack += reversed(waiting)
            elif (pending := stack.pop()) not in results:
                results[pending] = _Result(len(steps))
                operands = (results[each] if isinstance(each, Pending) else each for each in pending.operands)
                steps.append(Pending(pending.function, tuple(operands), pending.column))
        return cls(tuple(steps), type)

    def as_node(self, span: Span | None) -> Node:
        columns = [step.column for step in self.steps if step.column]
        others = dict.fromkeys(_trees_in([step.operands for step in self.steps]))
        return by_types(self, self(list(map(draft_cell, columns))), columns, list(others), span)

    def __call__(self, cells: Sequence[Cell | None]) -> Node:
        unused_cells = iter(cells)
        results: list[Value] = []
        for step in self.steps:
            operands = [results[each.step] if isinstance(each, _Result) else each for each in step.operands]
            results.append(when_typed(step.function, *([next(unused_cells)] if step.column else []), *operands))
        return settled(results[-1], self.type)


def _trees_in(data: list[Any]) -> Iterator[Node]:
    """The trees, other than constants, that some operands hold at any depth."""
    seen: set[int] = set()
    while data:
        budget.spend(1)
        if id(item := data.pop()) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Node):
            yield from [] if item.is_const else [item]
        elif isinstance(item, tuple | list):
            data += item
        elif isinstance(item, partial):
            data += item.args
        elif isinstance(item, Object | Named | Choice | Pending):
            data += [getattr(item, field.name) for field in fields(item)]
