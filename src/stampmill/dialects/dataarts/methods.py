"""A method's signature, and the checks that a call of it must pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from stampmill.compiler.build import call
from stampmill.compiler.syntax import Access
from stampmill.compiler.tree import Node
from stampmill.dialects.common.arguments import Signature, wrong_count
from stampmill.dialects.dataarts import kinds
from stampmill.dialects.dataarts.variables import LiveScope
from stampmill.errors import Span, TemplateError, shown, suggest
from stampmill.ops.values import Type

# A parameter's name gives its type. Those of the second table take the language's null.
_STRICT = {
    **dict.fromkeys(("text", "pattern", "name", "node", "calendar", "path", "target", "replacement"), Type.TEXT),
    **dict.fromkeys(("n", "from", "to", "width", "max", "code"), Type.INT),
    "date": Type.INSTANT,
    "nullIsLess": Type.BOOL,
}
_NULLABLE = {
    **dict.fromkeys(("s", "part", "sep", "chars", "open", "close", "old", "new", "pad", "other"), Type.TEXT),
    **dict.fromkeys(("marker", "regex"), Type.TEXT),
    "value": Type.ANY,
}


class CallSite(NamedTuple):
    """Where a method is called."""

    variables: LiveScope
    step: Access

    @property
    def span(self) -> Span:
        return self.step.span

    @property
    def last_argument(self) -> Span:
        return self.step.arguments[-1].span


class Method(NamedTuple):
    """`signature` is like "s, from[, to]" or "s, part...", or None for a member, which takes no brackets."""

    signature: str | None
    build: Callable[..., Node]  # of a CallSite and the arguments
    overloads: tuple["Method", ...] = ()  # other methods of the same name


Methods = Mapping[str, Method]


def plain(signature: str, build: Callable[..., Node]) -> Method:
    """Makes a method from a function that takes the arguments and no `CallSite`."""

    def placed(site: CallSite, *arguments: Node) -> Node:
        node = build(*arguments)
        return node if node.span or node.is_const else replace(node, span=site.span)

    return Method(signature, placed)


def eager(signature: str, build: Callable[..., Node]) -> Method:
    """Like `plain`, for a function that does not always use every argument. Java evaluates them all."""

    def evaluating_all(*arguments: Node) -> Node:
        return reduce(lambda result, one: kinds.evaluate_before(one, result), arguments[::-1], build(*arguments))

    return plain(signature, evaluating_all)


def in_python(signature: str, run: Callable[..., object], *more: Node) -> Method:
    """A method that no native op does. `run` gets its arguments, and then `more`."""
    return plain(signature, lambda *arguments: call(run, *arguments, *more))


def overloaded(first: Method, *others: Method) -> Method:
    """A call goes to the first of the methods that takes its arguments."""
    return first._replace(overloads=others)


def call_method(
    owner: str, methods: Methods, site: CallSite, arguments: Sequence[Node], receiver: Sequence[Node] = ()
) -> Node:
    step = site.step
    method = methods.get(step.name)
    if method is None:
        cause = f"{owner} has no {step.kind} {shown(step.name)}"
        if owner in ("StringUtil", "String"):  # Java has more of them than we do
            cause = f"the {step.kind} {shown(step.name)} of {owner} is not supported"
        raise TemplateError(cause, step.span, hint=suggest(step.name, methods))
    if method.signature is None:
        if step.kind == "method":
            raise TemplateError(f"{owner}.{step.name} is not a method", step.span, hint="write it without brackets")
        return method.build(site)
    choices = [method, *method.overloads]
    usage = "write " + " or ".join(f"{owner}.{step.name}({choice.signature})" for choice in choices)
    if step.kind != "method":
        raise TemplateError(f"{owner}.{step.name} is a method", step.span, hint=usage)
    signatures, count = [Signature.parse(choice.signature or "") for choice in choices], len(arguments)
    fitting = [
        (choice, signature.bind(step.name, count, (), step.span))
        for choice, signature in zip(choices, signatures, strict=True)
        if signature.takes(count)
    ]
    if not fitting:
        mosts = [each.most for each in signatures if each.most is not None]
        most = max(mosts) if len(mosts) == len(signatures) else None
        raise wrong_count(f"{owner}.{step.name}", min(each.least for each in signatures), most, count, step.span, usage)
    method, names = next((pair for pair in fitting if all(map(_may_suit, pair[1], arguments))), fitting[0])
    checked = [
        _argument(name, argument, f"the argument {name!r} of {step.name}", written.span)
        for name, argument, written in zip(names, arguments, step.arguments, strict=True)
    ]
    return method.build(site, *receiver, *checked)


def _may_suit(name: str, node: Node) -> bool:
    if node.is_null:
        return name in _NULLABLE
    wanted = _STRICT.get(name) or _NULLABLE[name]
    return wanted in (node.type, Type.ANY) or wanted in node.held


def _argument(name: str, node: Node, what: str, span: Span) -> Node:
    if name in _STRICT:
        return kinds.require_value(node, _STRICT[name], what, span)
    return node if _NULLABLE[name] is Type.ANY else kinds.require_type(node, _NULLABLE[name], what, span)
