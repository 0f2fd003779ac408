"""The grammar of `#{...}`, and the way from its syntax to a typed tree."""

from collections.abc import Callable, Sequence
from functools import partial

from stampmill.compiler import build, dates, syntax, texts
from stampmill.compiler.syntax import Access, Syntax
from stampmill.compiler.tree import Node, rewrite
from stampmill.dialects.common.expression import SLOT, Grammar, Precedence
from stampmill.dialects.dataarts import json_values, kinds, operators
from stampmill.dialects.dataarts.methods import CallSite, call_method
from stampmill.dialects.dataarts.objects import OBJECTS
from stampmill.dialects.dataarts.strings import STRING_METHODS
from stampmill.dialects.dataarts.variables import LiveScope
from stampmill.errors import TemplateError, closest, shown, suggest
from stampmill.ops.values import Type

_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", ">": "gt", "<=": "le", ">=": "ge"}
_SPRING_ONLY = "Spring EL has it, but DataArts documents no such thing"
GRAMMAR = Grammar(
    levels=[
        Precedence({"||": "or", "or": "or"}),
        Precedence({"&&": "and", "and": "and"}),
        Precedence(_COMPARISONS | {name: name for name in _COMPARISONS.values()}, chains=False),
        Precedence({"+": "add", "-": "sub"}),
        Precedence({"*": "mul", "/": "div", "div": "div", "%": "rem", "mod": "rem"}),
    ],
    prefix_operators={"-": "neg", "!": "not", "not": "not", "empty": "empty"},
    number=r"[0-9]++(?:[Ll](?!\w)|(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)",
    loose_strings=True,
    string_idioms={r'"\\""': '"'},  # how the manual writes a quote
    refused={
        **dict.fromkeys(("new", "matches", "instanceof", "^", "?.", "@"), _SPRING_ONLY),
        "?:": "write empty a ? b : a",
        "=": "compare with ==",
        "#": "a variable is its name alone",
        "#{": "expressions do not nest; use round brackets",
    },
    has_slots=True,
)
_OBJECTS_HINT = f"the objects are {', '.join(OBJECTS)}"


def evaluate(root: Syntax, variables: LiveScope, slots: Callable[[int, int], Sequence[Node]]) -> Node:
    """The expression's value as text. `slots` gives the texts of so many slots from a position on."""

    def visit(node: Syntax, inner: Sequence[Node]) -> Node:
        match node:
            case syntax.Literal():
                result = operators.written_null(node.span) if node.value is None else build.const(node.value)
            case syntax.Spliced():
                result = _splice(node, slots(node.position, node.text.count(SLOT)))
            case syntax.Name():
                if node.name in OBJECTS:
                    members = ", ".join(OBJECTS[node.name])
                    raise TemplateError(f"{node.name} is an object, not a value", node.span, hint=f"it has {members}")
                result = variables.read(node.name, node.span)
            case syntax.FunctionCall():
                names = [f"{owner}.{node.name}" for owner, methods in OBJECTS.items() if node.name in methods]
                hint = f"only methods can be called{f', as in {names[0]!r}' if names else ''}; {_OBJECTS_HINT}"
                raise TemplateError(f"unknown function {shown(node.name)}", node.name_span, hint=hint)
            case syntax.Unary():
                result = operators.unary(node.operator, inner[0], node.span)
            case syntax.Chain():
                result = operators.chain(node, inner)
            case syntax.Postfix():
                result = _postfix(node, inner, variables)
            case syntax.Conditional():
                result = inner[-1]
                for index, (condition, _) in reversed(list(enumerate(node.cases))):
                    result = build.select(
                        kinds.as_condition(inner[2 * index], condition.span), inner[2 * index + 1], result
                    )
        return result

    return kinds.as_text(rewrite([root], visit, _values_inside)[0], root.span)


def _owner(node: syntax.Postfix) -> str | None:
    return node.target.name if isinstance(node.target, syntax.Name) and node.target.name in OBJECTS else None


def _values_inside(node: Syntax) -> Sequence[Syntax]:
    inside = syntax.children(node)
    return inside[1:] if isinstance(node, syntax.Postfix) and _owner(node) else inside


def _splice(node: syntax.Spliced, values: Sequence[Node]) -> Node:
    first, *rest = node.text.split(SLOT)
    text = build.concat([first, *(part for pair in zip(values, rest, strict=True) for part in pair)], node.span)
    if node.is_string:
        return text
    number = build.parse_int(text, node.span)
    if dates.spells_integer(text):
        return number
    cause = "outside a string, a value that varies must be an integer, not {}"
    hint = 'to read it as text, put it in quotes: "${name}"'
    refusal = build.fail(cause, text, type=Type.INT, span=node.span, hint=hint)
    has_no_plus = build.negation(texts.starts_with(text, "+"))
    return build.select(build.both(build.succeeds(number), has_no_plus), number, refusal)


def _postfix(node: syntax.Postfix, inner: Sequence[Node], variables: LiveScope) -> Node:
    values, steps = iter(inner), list(node.steps)
    if owner := _owner(node):
        step = steps.pop(0)
        if step.kind == "index":
            raise TemplateError(f"{owner} cannot be indexed", step.span, hint=f"it has {', '.join(OBJECTS[owner])}")
        if step.kind == "member" and steps and f"{step.name}.{steps[0].name}" in OBJECTS[owner]:
            step = steps[0]._replace(name=f"{step.name}.{steps.pop(0).name}")
        result = call_method(owner, OBJECTS[owner], CallSite(variables, step), [next(values) for _ in step.arguments])
    else:
        _refuse_unknown_object(node, variables)
        result = next(values)
    source, stepwise, keys = result, result, list[Node]()
    for step in steps:
        arguments = [next(values) for _ in step.arguments]
        if step.kind == "method" or (result.type is Type.TEXT and step.name in STRING_METHODS):
            text = kinds.require_value(result, Type.TEXT, _before(step), step.span)
            result = call_method("String", STRING_METHODS, CallSite(variables, step), arguments, receiver=[text])
            source, stepwise, keys = result, result, []
        else:
            keys.append(kinds.not_null(arguments[0], "the index", step.span) if arguments else build.const(step.name))
            stepwise = _indexed(stepwise, keys[-1], step)
            result = json_values.by_path(source, keys, stepwise)
    return result


def _refuse_unknown_object(node: syntax.Postfix, variables: LiveScope) -> None:
    """A variable is a String, so a name followed by what no String has was meant as something else."""
    target, step = node.target, node.steps[0]
    if not isinstance(target, syntax.Name) or step.kind == "index" or step.name in STRING_METHODS:
        return
    dotted = f"{target.name}.{step.name}"
    if step.kind == "member" and variables.owner(dotted):
        raise TemplateError("a plain name cannot hold a dot", node.span, hint=f'write Job.getParam("{dotted}")')
    if not variables.owner(target.name) and (closest(target.name, OBJECTS) or target.name[0].isupper()):
        hint = suggest(target.name, OBJECTS, _OBJECTS_HINT)
        raise TemplateError(f"unknown object {shown(target.name)}", target.span, hint=hint)


def _indexed(target: Node, key: Node, step: Access) -> Node:
    if part := json_values.part_of_split(target, key, step.span):
        return build.box(kinds.not_null(part, _before(step), step.span))
    operands = [kinds.not_null(target, _before(step), step.span), key]
    return kinds.for_types(partial(_element, step), operands, Type.ANY, step.span)


def _before(step: Access) -> str:
    return f"the value before {'[...]' if step.kind == 'index' else shown(f'.{step.name}')}"


def _element(step: Access, container: Node, key: Node) -> Node:
    if container.type is not Type.OBJECT:
        raise kinds.wrong_type(f"{_before(step)} must be a list or map", container, Type.OBJECT)
    if key.type not in (Type.INT, Type.TEXT):
        raise kinds.wrong_type("an index must be an integer or a String", key, Type.ANY)
    return json_values.value_of(json_values.element, container, key, span=step.span)
