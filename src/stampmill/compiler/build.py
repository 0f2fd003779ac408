"""Constructors of the tree. They fold whatever can be known now into constants, and charge their work to the budget."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from stampmill import limits
from stampmill.compiler import budget
from stampmill.compiler.program import Range
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import ColumnName, Node, Provenance, Variable, needed_columns, variables_in
from stampmill.errors import DataError, Error, LimitError, Span, TemplateError, UndefinedNameError
from stampmill.frozen import frozen
from stampmill.ops import numbers, semantics
from stampmill.ops.semantics import Complaint
from stampmill.ops.shortcuts import PlainNumber
from stampmill.ops.table import Op, Trait
from stampmill.ops.text import Constraint, Escapes
from stampmill.ops.values import Failure, Function, Instant, Type, checked_text, too_long, type_of
from stampmill.time.patterns import Pattern

_DYNAMIC = frozenset(Type) - {Type.ANY, Type.ZONE}
_STEPS_OF_A_NODE, _STEPS_OF_A_FOLD, _STEPS_OF_A_PATTERN_ITEM = 4, 4, 4
WITHHELD = "the expression fails; it reads a secret, so the reason is withheld"


def _node(
    op: Op,
    type: Type,
    args: tuple[Node, ...] = (),
    attribute: object = None,
    span: Span | None = None,
    nullable: bool = False,
    held: frozenset[Type] = frozenset(),
) -> Node:
    budget.spend(_STEPS_OF_A_NODE + len(args), span, _length(attribute))
    return Node(op, type, args, attribute, span, nullable, held)


def _length(value: object) -> int:
    return len(value) if isinstance(value, (str, list, dict)) else 0


def const(value: Any, type: Type | None = None) -> Node:
    """A constant of its Python value's type. An instant needs `type`; a list or a dict is an OBJECT."""
    if type is None and isinstance(value, Instant):
        value, type = value.epoch, Type.INSTANT
    if isinstance(value, str):
        checked_text(value)
    type = type or (Type.ANY if value is None else type_of(value))
    held = frozenset([type_of(value)] if type is Type.ANY and value is not None else [])
    return _node(Op.CONST, type, attribute=value, nullable=value is None, held=held)


def null(type: Type = Type.ANY) -> Node:
    """The language's null. It is not a null cell."""
    return const(None, type)


TRUE, FALSE, EMPTY = const(True), const(False), const("")


def from_variable(node: Node, variable: Variable) -> Node:
    """The node as the value of a variable."""
    return _traced(node, Provenance((variable,), has_blank=variable.is_blank))


def computed_from(node: Node, inputs: Sequence[Node]) -> Node:
    """The node as a result of `inputs`. Code that reads a constant's `value` says so here, or its origin is lost."""
    if not inputs or node in inputs:
        return node
    is_blank = node.is_const and isinstance(node.value, str) and not node.value.strip()
    blanks = [each for each in variables_in(*filter(has_blank, inputs)) if each.is_blank] if is_blank else []
    return _traced(node, Provenance(tuple(blanks[:1]), inputs=tuple(inputs), has_blank=bool(blanks)))


def has_blank(node: Node) -> bool:
    """Whether the node is a constant that shows a blank variable."""
    return node.provenance is not None and node.provenance.has_blank


def _traced(node: Node, added: Provenance) -> Node:
    """A join is flattened into other joins, so each of its parts takes the provenance."""
    if node.op is Op.FAIL:
        return node
    if node.op is Op.CONCAT:
        parts = tuple(_traced(part, added) for part in node.args)
        return _node(Op.CONCAT, node.type, parts, None, node.span, node.nullable)
    if own := node.provenance:
        variables, inputs = own.variables + added.variables, own.inputs + added.inputs
        added = Provenance(variables, own.pieces, inputs, own.has_blank or added.has_blank)
    budget.spend(1 + len(added.variables) + len(added.inputs))
    return Node(node.op, node.type, node.args, node.attribute, node.span, node.nullable, node.held, added)


def column(
    name: str,
    span: Span | None = None,
    *,
    otherwise: Node | None = None,
    optional: bool = False,
    ignore_case: bool = False,
    hint: str | None = None,
) -> Node:
    """A record's cell, as text.

    The text `otherwise` stands in when no records are given at all (for a `per_record` name that has a value too),
    and, if the column is `optional`, whenever it is absent. `hint` goes into the error for an absent column.
    """
    assert otherwise.type is Type.TEXT if otherwise else not optional
    args = (otherwise,) if otherwise else ()
    nullable = bool(otherwise and otherwise.nullable)
    return _node(Op.COLUMN, Type.TEXT, args, ColumnName(name, ignore_case, optional, hint, (name,)), span, nullable)


@frozen(slots=True, eq=False)
class Late:
    """Makes a tree once the input is known: of its Schema, or for `by_types`, of a Cell for each of some columns."""

    maker: Callable[[Any], Node]
    column_count: int = 0

    def make(self, known: object) -> Node:
        """Binding comes after the template's budget has closed, so this work gets a budget of its own."""
        with budget.limited():
            return self.maker(known)


def late(make: Callable[[Schema], Node], *columns: Node) -> Node:
    """Text whose tree depends on the input's schema. `make` must pickle; `columns` are those it is sure to read."""
    return _node(Op.LATE, Type.TEXT, columns, Late(make))


def choose_column(name: Node, read: Callable[[str], Node], otherwise: Node, prefix: str, schema: Schema) -> Node:
    """For `late`: each row takes `read` of the column that it names. Only names that start with `prefix` are tried."""
    for each, kind in schema.columns or ():
        if each.startswith(prefix) and kind.type is not Type.ANY:
            otherwise = select(compare("eq", name, const(each)), read(each), otherwise)
    return otherwise


def make(op: Op, type: Type, args: Iterable[Node], attribute: Any = None, span: Span | None = None) -> Node:
    """Any op of `semantics`, folded if its result is known."""
    args = tuple(args)
    is_strict = op.has(Trait.STRICT)
    if isinstance(attribute, Pattern):
        budget.spend(_STEPS_OF_A_PATTERN_ITEM * len(attribute.items), span)
    if all(arg.is_const for arg in args):
        budget.spend(_STEPS_OF_A_FOLD, span, sum(_length(arg.attribute) for arg in args))
        result = semantics.evaluate(op, attribute, [arg.value for arg in args])
        inputs = [arg for arg in args if arg.provenance]
        if not isinstance(result, Failure):
            return computed_from(const(result, type), inputs)
        is_secret = any(variable.is_secret for variable in variables_in(*inputs))
        return _failed(result.error.but(cause=WITHHELD, hint=None) if is_secret else result.error, type, span)
    if op is not Op.SUCCEEDS and (failing := next((arg for arg in args if arg.op is Op.FAIL), None)):
        return _as(failing, type)
    nullable = any(arg.nullable for arg in args)
    if op is Op.CALL:
        nullable = attribute.gives_null or (nullable and not (attribute.takes_null or attribute.takes_missing))
    elif not is_strict and op is not Op.SUCCEEDS:
        nullable = False
    held = frozenset([attribute]) if op is Op.BOX else _DYNAMIC if type is Type.ANY else frozenset()
    return _node(op, type, args, attribute, span, nullable or op in (Op.READ_ZONE, Op.MATCH), held)


def remake(node: Node, args: tuple[Node, ...]) -> Node:
    """The same op over other arguments, folded anew."""
    if args == node.args:
        return node
    return _traced(_remade(node, args), node.provenance) if node.provenance else _remade(node, args)


def _remade(node: Node, args: tuple[Node, ...]) -> Node:
    if node.op is Op.CONCAT:
        return concat(args, node.span)
    if node.op is Op.SELECT:
        return select(*args)
    if node.op is Op.PARSE_INT:
        return parse_int(args[0], node.span)
    if args and args[0].op is Op.NUMBER:  # an integer column need not become text just to be read back
        if node.op is Op.TRIM:
            return args[0]
        if node.op is Op.PARSE_FLOAT or (node.op is Op.CALL and node.attribute_as(Function).shortcut == PlainNumber()):
            return to_double(args[0].args[0])
    if node.op in semantics.SEMANTICS:
        return (
            make(node.op, node.type, args, node.attribute, node.span) if node.op is not Op.FAIL else _refail(node, args)
        )
    return _node(node.op, node.type, args, node.attribute, node.span, node.nullable, node.held)


def fail(
    cause: str | Callable[..., str],
    *values: Node,
    type: Type = Type.TEXT,
    span: Span | None = None,
    hint: str | None = None,
    kind: builtins.type[Error] = DataError,
) -> Node:
    """Fails each row that chooses it. Each `{}` in `cause` shows one of `values`."""
    return _refail(_node(Op.FAIL, type, (), Complaint(cause, hint, kind), span), values)


def _refail(node: Node, values: tuple[Node, ...]) -> Node:
    if values and all(value.is_const for value in values):
        return _failed(node.attribute_as(Complaint).about(*(value.value for value in values)), node.type, node.span)
    return _node(Op.FAIL, node.type, values, node.attribute, node.span)


def _failed(error: Error, result: Type, span: Span | None) -> Node:
    return _node(Op.FAIL, result, (), Complaint(error.cause, error.hint, type(error)), error.span or span)


def _as(node: Node, type: Type) -> Node:
    """A failure or a null, which suit any type."""
    return null(type) if node.is_const else _node(Op.FAIL, type, node.args, node.attribute, node.span)


def known_failure(node: Node) -> Error | None:
    """The error of a node that fails whatever the row."""
    if node.op is not Op.FAIL or node.args:
        return None
    error = node.attribute_as(Complaint).about()
    keeps_its_class = isinstance(error, LimitError | UndefinedNameError)
    return (error if keeps_its_class else TemplateError(error.cause, hint=error.hint)).at(node.span)


def unless_failing(node: Node) -> Node:
    """The node itself, unless it fails in every row. Then its error is raised now."""
    if failure := known_failure(node):
        raise failure
    return node


def typed(node: Node, *types: Type) -> Node:
    assert node.type in types, f"{node.op} is {node.type}, not one of {types}"
    return node


def select(condition: Node, chosen: Node, other: Node) -> Node:
    """`condition ? chosen : other`. Only the branch that a row takes can fail it. Unlike types give `any`."""
    typed(condition, Type.BOOL)
    if chosen.type is not other.type:
        if _suits_any_type(chosen):
            chosen = _as(chosen, other.type)
        elif _suits_any_type(other):
            other = _as(other, chosen.type)
        else:
            chosen, other = box(chosen), box(other)
    if _suits_any_type(condition):
        return _as(condition, chosen.type)
    if condition.is_const:
        return chosen if condition.value else other
    args = (condition, chosen, other)
    nullable = any(arg.nullable for arg in args)
    return _node(Op.SELECT, chosen.type, args, nullable=nullable, held=chosen.held | other.held)


def _suits_any_type(node: Node) -> bool:
    return node.op is Op.FAIL or node.is_null


def negation(condition: Node) -> Node:
    return make(Op.NOT, Type.BOOL, [typed(condition, Type.BOOL)])


def both(left: Node, right: Node) -> Node:
    return select(left, typed(right, Type.BOOL), FALSE)


def either(left: Node, right: Node) -> Node:
    return select(left, TRUE, typed(right, Type.BOOL))


def is_null(node: Node, *, cells_too: bool) -> Node:
    """A null test that the template's author wrote takes null cells too; a language's own rule does not."""
    if not cells_too and not node.nullable:
        return FALSE
    return make(Op.IS_NULL, Type.BOOL, [node], cells_too)


def or_else(node: Node, default: Node, *, cells_too: bool) -> Node:
    """`default` where `node` is null."""
    result = select(is_null(node, cells_too=cells_too), default, node)
    if result.op is Op.SELECT and not default.nullable:
        return _node(Op.SELECT, result.type, result.args, held=result.held)
    return result


def evaluate_before(operand: Node, result: Node, *, cells_too: bool = True) -> Node:
    """`result`, but it fails where `operand` does. Without `cells_too`, a null cell in `operand` makes it null too."""
    return select(make(Op.IS_NULL, Type.BOOL, [operand], cells_too), result, result)


def succeeds(node: Node) -> Node:
    """False where `node` fails. Null where it is null."""
    return FALSE if node.op is Op.FAIL and not node.args else make(Op.SUCCEEDS, Type.BOOL, [node])


def box(node: Node) -> Node:
    return node if node.type is Type.ANY else make(Op.BOX, Type.ANY, [node], node.type)


def unbox(node: Node, type: Type) -> Node:
    """The value of an `any`. A row that holds another type fails."""
    if node.op is Op.BOX and node.attribute is type:
        return node.args[0]
    return make(Op.UNBOX, type, [typed(node, Type.ANY)], type)


def by_type(node: Node, case: Callable[[Node], Node]) -> Node:
    """`case` of the node's value, with one typed branch for each type that an `any` can hold. Null stays null."""
    if node.type is not Type.ANY:
        return case(node)
    *earlier, last = [type for type in Type if type in node.held] or [Type.TEXT]
    result = case(unbox(node, last))
    for type in earlier:
        result = select(make(Op.IS_TYPE, Type.BOOL, [node], type), case(unbox(node, type)), result)
    return result


def call(function: Function | Callable[..., Any], *args: Node, span: Span | None = None) -> Node:
    """A Python function, once per distinct arguments. An INSTANT goes as an int, or inside `any` as an Instant."""
    function = function if isinstance(function, Function) else Function.of(function)
    return make(Op.CALL, function.result, args, function, span)


def arith(name: str, left: Node, right: Node, span: Span | None = None) -> Node:
    """An operator of `numbers.INT_OPERATORS` or `DOUBLE_OPERATORS`, over two values of that type."""
    typed(right, typed(left, Type.INT, Type.DOUBLE).type)
    assert name in (numbers.INT_OPERATORS if left.type is Type.INT else numbers.DOUBLE_OPERATORS)
    return make(Op.ARITH, left.type, [left, right], name, span)


def compare(name: str, left: Node, right: Node) -> Node:
    """`eq ne lt le gt ge` over two values of one type."""
    typed(right, typed(left, Type.BOOL, Type.INT, Type.DOUBLE, Type.TEXT, Type.INSTANT, Type.ZONE).type)
    assert name in ("eq", "ne") or (name in numbers.COMPARISONS and left.type is not Type.ZONE)
    return make(Op.COMPARE, Type.BOOL, [left, right], name)


def to_double(node: Node) -> Node:
    return node if node.type is Type.DOUBLE else make(Op.TO_DOUBLE, Type.DOUBLE, [typed(node, Type.INT)])


def truncate(node: Node) -> Node:
    """A double as Java casts it to long."""
    return make(Op.TRUNCATE, Type.INT, [typed(node, Type.DOUBLE)])


def parse_int(text: Node, span: Span | None = None) -> Node:
    """ASCII digits with an optional sign. Any other text fails its row."""
    if text.op is Op.NUMBER:
        return text.args[0]
    return make(Op.PARSE_INT, Type.INT, [typed(text, Type.TEXT)], None, span)


def number(node: Node, width: int = 0) -> Node:
    """An integer as text, padded with zeros to `width`."""
    return make(Op.NUMBER, Type.TEXT, [typed(node, Type.INT)], width)


def printed(node: Node) -> Node:
    """Text, a boolean or a number as Java prints it. Null stays null."""
    if node.type is Type.ANY:
        return by_type(node, printed)
    if node.type is Type.BOOL:
        return select(node, const("true"), const("false"))
    if node.type is Type.DOUBLE:
        return make(Op.FLOAT_TEXT, Type.TEXT, [node], True)
    return number(node) if node.type is Type.INT else typed(node, Type.TEXT)


def check_pieces(count: int, span: Span | None) -> None:
    if count > limits.PIECES:
        raise LimitError(f"the template has more than the limit of {limits.PIECES:,} pieces", span)


def concat(parts: Iterable[Node | str], span: Span | None = None) -> Node:
    """Joins texts. Pass all parts at once: nested joins are flattened, which copies them."""
    flat: list[Node | str] = []
    size = 0
    for part in parts:
        pieces = part.parts if isinstance(part, Node) else (part,)
        budget.spend(2 * len(pieces), span)
        for piece in pieces:
            if isinstance(piece, str) or (typed(piece, Type.TEXT).is_const and piece.value is not None):
                text = piece if isinstance(piece, str) else piece.value
                size += len(text)
                if isinstance(piece, Node) and piece.provenance and (text or piece.provenance.has_blank):
                    flat.append(piece)
                elif text:
                    flat.append(text)
            elif piece.op is Op.FAIL:
                return piece
            else:
                flat.append(piece)
        if size > limits.EXPANSION_BYTES:
            raise too_long().at(span)
        check_pieces(len(flat), span)
    nodes: list[Node] = []
    for is_known, run in groupby(flat, key=_is_known_text):
        if is_known:
            nodes.append(_joined(tuple(run)))
        else:
            nodes.extend(piece for piece in run if isinstance(piece, Node))
    return make(Op.CONCAT, Type.TEXT, nodes, None, span) if len(nodes) > 1 else nodes[0] if nodes else EMPTY


def _is_known_text(piece: Node | str) -> bool:
    return isinstance(piece, str) or (piece.op is Op.CONST and piece.attribute is not None)


def _joined(pieces: tuple[Node | str, ...]) -> Node:
    """One constant, which remembers its pieces if a variable is among them."""
    traced = [piece for piece in pieces if isinstance(piece, Node)]
    if traced and len(pieces) == 1:
        return traced[0]
    text = const("".join([piece if isinstance(piece, str) else piece.value for piece in pieces]))
    if not traced:
        return text
    provenance = Provenance(pieces=pieces, has_blank=any(map(has_blank, traced)))
    return Node(Op.CONST, Type.TEXT, attribute=text.value, provenance=provenance)


def stripped(text: Node, characters: str, end: int) -> Node:
    """A constant without `characters` at its start (0) or its end (-1). Its pieces keep their variables."""
    value = text.value.rstrip(characters) if end else text.value.lstrip(characters)
    if value == text.value:
        return text
    if (own := text.provenance) is None:
        return const(value)
    pieces = [const(piece) if isinstance(piece, str) else piece for piece in own.pieces]
    for index in range(len(pieces))[:: end or 1]:
        pieces[index] = stripped(pieces[index], characters, end)
        if pieces[index].value:
            break
    return _traced(concat(pieces) if pieces else const(value), Provenance(own.variables, (), own.inputs, own.has_blank))


def require_columns(columns: Iterable[Node], text: Node) -> Node:
    """The same text, but an error if one of the columns is absent."""
    present = needed_columns(text)
    for column in columns:
        if column.column.name not in present:
            text = evaluate_before(column, text)
    return text


def substring(text: Node, start: Node, end: Node) -> Node:
    """The code points from `start` and before `end`, both clamped to the text."""
    return make(Op.SLICE, Type.TEXT, [typed(text, Type.TEXT), typed(start, Type.INT), typed(end, Type.INT)])


def trim(text: Node) -> Node:
    """Drops all up to U+0020 from both ends."""
    return make(Op.TRIM, Type.TEXT, [typed(text, Type.TEXT)])


def length(text: Node) -> Node:
    return make(Op.LENGTH, Type.INT, [typed(text, Type.TEXT)])


def find(text: Node, part: Node, *, last: bool = False) -> Node:
    """The index of the first or last occurrence, in code points, or -1."""
    return make(Op.FIND, Type.INT, [typed(text, Type.TEXT), typed(part, Type.TEXT)], last)


def has_shape(text: Node, shape: str) -> Node:
    """Whether the text is `shape`, whose `0` stands for any ASCII digit."""
    assert shape.isascii()
    return make(Op.HAS_SHAPE, Type.BOOL, [typed(text, Type.TEXT)], shape)


def passes(text: Node, rule: Constraint) -> Node:
    return make(Op.PASSES, Type.BOOL, [typed(text, Type.TEXT)], rule)


def escape(text: Node, escapes: Escapes, span: Span | None = None) -> Node:
    return make(Op.ESCAPE, Type.TEXT, [typed(text, Type.TEXT)], escapes, span)


def join_range(
    first: Node,
    last: Node,
    body: Callable[[Node], Node],
    separator: str,
    *,
    descending: bool = False,
    span: Span | None = None,
) -> Node:
    """The texts `body(k)` for `first <= k <= last`, joined; from `last` down if `descending`. May be empty."""
    index = _node(Op.INDEX, Type.INT)
    text = typed(body(index), Type.TEXT)
    args = (typed(first, Type.INT), typed(last, Type.INT), index, text)
    return _node(Op.JOIN_RANGE, Type.TEXT, args, Range(separator, descending), span, any(arg.nullable for arg in args))


def trusted(text: Node) -> Node:
    """Text that the guard leaves alone, because a dialect has made it safe."""
    return (
        text if text.is_const or text.op is Op.FAIL else _node(Op.TRUSTED, Type.TEXT, (text,), nullable=text.nullable)
    )
