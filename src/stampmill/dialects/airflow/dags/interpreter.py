"""Follows Python's statements and expressions, as far as they can be known without running them."""

from __future__ import annotations

import ast
import operator
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.dialects.airflow.dags import library, values
from stampmill.dialects.airflow.dags.values import MORE, Closure, Frame, Instance, Invocation, Names, Site, Unknown
from stampmill.dialects.common.scope import labelled
from stampmill.dialects.common.settings import Settings
from stampmill.errors import Source
from stampmill.redaction import is_secret

Exit = type[ast.stmt] | None  # the statement by which a block was left early
_LEAVING = (ast.Return, ast.Raise)
_REORDERING = ("insert", "pop", "remove", "reverse", "sort")
_IN_PLACE = {ast.Add: "extend", ast.BitOr: "update"}
_STEPS_OF_A_NODE = 3


class Interpreter(ABC):
    """A branch is *in doubt* if its condition is unknown. It is read, but what it changes outside itself is unknown."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.frame = settings, Frame(values.Module(Source("")), ChainMap())
        self.doubts: list[set[int]] = []  # for each open branch in doubt, the ids of the lists and dicts made in it
        self.environment: Names = {}  # what the file itself puts into `os.environ`
        self._calls: list[ast.AST] = []

    @abstractmethod
    def call(self, callee: Any, call: Invocation) -> Any: ...

    @abstractmethod
    def attribute(self, value: Any, name: str, place: Site) -> Any: ...

    @abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom) -> None: ...

    @abstractmethod
    def entering(self, manager: Any) -> AbstractContextManager[None]: ...

    def place(self, node: ast.AST) -> Site:
        return Site(self.frame.module, node)

    @contextmanager
    def inside(self, frame: Frame, *, in_doubt: bool = False) -> Iterator[None]:
        outer, depth, self.frame = self.frame, len(self.doubts), frame
        self.doubts += [set()] * in_doubt
        try:
            yield
        finally:
            self.frame = outer
            del self.doubts[depth:]

    def made(self, container: Any) -> Any:
        if self.doubts:
            self.doubts[-1].add(id(container))
        return container

    def under(self, name: Any, value: Any) -> Any:
        """A value as a name holds it. Nothing is computed from a secret, so its name reaches the masking pass."""
        may_show = value and "{{" not in value if isinstance(value, str) else getattr(value, "choices", None)
        may_show = may_show or (type(value) is int and abs(value) > 1)  # 0 and 1 are switches
        if not may_show or self.settings.show_secrets or not is_secret(str(name)):
            return value
        if not values.is_known(value):  # its known parts must not show either
            return values.unknown(self.place(ast.Name(str(name))), value)
        for literal in getattr(value, "literals", ()):  # reports and pickles hold the file's text
            span = literal.span
            budget.spend(1, characters=len(text := span.source.text))
            starred = span.text.replace(value, "*" * len(value))
            literal.module.source = replace(span.source, text=text[: span.start] + starred + text[span.end :])
        node = labelled(build.const(str(value)), str(name), is_given=False, span=None)
        return Unknown(self.place(ast.Name(str(name))), node=node)

    def run(self, body: list[ast.stmt]) -> Exit:
        return next(filter(None, map(self._statement, budget.metered(body, _STEPS_OF_A_NODE))), None)

    def _statement(self, node: ast.stmt) -> Exit:
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(_, value) | ast.AnnAssign(_, _, ast.expr() as value):
                found = self.value(value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(target, found)
            case ast.AugAssign(target, symbol, value):
                left, right, place = self.value(target), self.value(value), self.place(target)
                if isinstance(left, list | dict):
                    self._change(left, _IN_PLACE.get(type(symbol), ""), Invocation(place, [right], {}))
                else:
                    self._assign(target, library.operate(type(symbol), left, right, place))
            case ast.Import() | ast.ImportFrom():
                self.import_names(node)
            case ast.FunctionDef() | ast.ClassDef():
                made = self._function(node) if isinstance(node, ast.FunctionDef) else self._class(node)
                for decorator in reversed(node.decorator_list):
                    result = self.call(self.value(decorator), Invocation(self.place(decorator), [made], {}))
                    made = made if isinstance(result, Unknown) else result
                self.frame.names[node.name] = made
            case ast.If(test, body, otherwise):
                if (holds := values.truth(condition := self.value(test))) is None:
                    return self._branches([body, otherwise], condition)
                return self.run(body if holds else otherwise)
            case ast.Try(body, handlers, otherwise, last):
                how = self._branches([body + otherwise, *(each.body for each in handlers)])
                return self.run(last) or how
            case ast.Match(_, cases):
                return self._branches([*(case.body for case in cases), []])
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.With(items, body):
                with ExitStack() as stack:
                    for item in items:
                        stack.enter_context(self.entering(manager := self.value(item.context_expr)))
                        self._assign(item.optional_vars, manager)
                    return self.run(body)
            case ast.Delete(targets):
                self._assign(ast.Tuple(targets), MORE)
            case ast.Global(names) | ast.Nonlocal(names):  # which call sets such a name last is not followed
                for outer in self.frame.names.maps[1:]:
                    outer.update({name: Unknown(name=name) for name in names})
            case ast.Return(value):
                self.frame.returns.append(value and self.value(value))
        return type(node) if isinstance(node, (*_LEAVING, ast.Break, ast.Continue)) else None

    def _branches(self, bodies: list[list[ast.stmt]], condition: Any = None) -> Exit:
        """Reads each, and keeps the values on which they agree."""
        names = self.frame.names.maps[0]
        before, outcomes = dict(names), []
        for body in budget.metered(bodies, len(names) // 4):
            with self.inside(self.frame, in_doubt=True):
                outcomes.append((self.run(body), dict(names)))
            names.clear()
            names.update(before)
        going_on = [found for how, found in outcomes if how not in _LEAVING]
        for name in dict.fromkeys(name for found in going_on for name in found):
            choices = [found[name] for found in going_on if name in found]
            names[name] = values.either(self.place(ast.Name(name)), choices, condition)
        exits = {how for how, _ in outcomes} - {ast.Raise} or {ast.Raise}
        if len(exits) > 1:  # the rest of the function or the loop is in doubt too, since one branch has left it
            self.doubts.append(set())
        return exits.pop() if len(exits) == 1 else None

    def _loop(self, node: ast.For | ast.While) -> Exit:
        """Where the number of turns is unknown, so is each name that the loop sets."""
        depth, how = len(self.doubts), None
        for item in values.items_of(self.value(node.iter)) if isinstance(node, ast.For) else [MORE]:
            if item is MORE:
                self._forget(node)
                how = self._branches([node.body, []])
            else:
                self._assign(getattr(node, "target", None), item)
                how = self.run(node.body)
            if how in (*_LEAVING, ast.Break):
                break
        if len(self.doubts) > depth:
            self._forget(node)
        return how if how in _LEAVING else None if how is ast.Break else self.run(node.orelse)

    def _forget(self, loop: ast.stmt) -> None:
        for node in budget.metered(ast.walk(loop), 1):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.frame.names[node.id] = Unknown(self.place(node))

    def _assign(self, target: ast.expr | None, value: Any) -> None:
        match target:
            case ast.Name(name) | ast.Starred(ast.Name(name)):
                self.frame.names[name] = self.under(name, value) if isinstance(target, ast.Name) else MORE
            case ast.Tuple(targets) | ast.List(targets):
                fits = MORE not in (items := values.items_of(value)) and len(items) == len(targets)
                for index, each in enumerate(targets):
                    self._assign(each, items[index] if fits else values.unknown(self.place(each), value))
            case ast.Subscript(whole, key):
                self._store(self.value(whole), self.value(key), value, self.place(target))
            case ast.Attribute(whole, name):
                self._store(getattr(self.value(whole), "names", None), name, value, self.place(target))

    def _store(self, entries: Any, key: Any, value: Any, place: Site) -> None:
        budget.spend(1)
        entries = self.environment if getattr(entries, "name", "") == "os.environ" else entries
        if isinstance(entries, list):
            entries[:] = [MORE]
        elif isinstance(entries, dict) and (not isinstance(key, str | int) or getattr(key, "holes", None)):
            entries[MORE] = value if isinstance(value, Instance) else MORE
        elif isinstance(entries, dict):
            is_sure = not self.doubts or id(entries) in self.doubts[-1]
            entries[key] = self.under(key, value) if is_sure else values.either(place, [entries.get(key, MORE), value])

    def _update(self, entries: Names, more: Any, place: Site) -> None:
        """Unknown entries may override the known ones, but in the arguments of a call."""
        if not isinstance(more, dict) or MORE in more:
            overridden = () if isinstance(place.node, ast.keyword) else entries
            entries.update(dict.fromkeys(overridden, values.unknown(place, more)) | {MORE: MORE})
        for key, value in list(more.items()) if isinstance(more, dict) else ():
            self._store(entries, key, value, place)

    def _class(self, node: ast.ClassDef) -> Instance | Unknown:
        made, fields = Instance(), [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
        bases = list(map(self.value, node.bases))
        for base in reversed(bases):
            fields = (getattr(base, "fields", None) or []) + fields
            made.base = made.base or getattr(base, "base", getattr(base, "name", ""))
        lineages = tuple(base.lineage for base in bases if getattr(base, "lineage", object) is not object)
        made.lineage = library.attempt(type, self.place(node), node.name, lineages, {"own": made})
        if isinstance(made.lineage, Unknown):  # Python finds no order for these bases
            return Unknown(name=node.name)
        made.inherited = made.inherited_past(made)
        with self.inside(Frame(self.frame.module, self.frame.names.new_child(self.made(made.names)))):
            self.run(node.body)
        made.fields = list(dict.fromkeys(fields))
        methods = {name: each for name, each in made.names.items() if isinstance(each, Closure)}
        made.names |= {name: replace(each, frame=self.frame, owner=made) for name, each in methods.items()}
        return Unknown(name=node.name) if made.base.startswith("enum.") else made

    def _function(self, node: ast.FunctionDef | ast.Lambda) -> Closure:
        given = node.args
        pairs = [*zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)][::-1]
        defaults = [*pairs, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
        return Closure(node, self.frame, {name.arg: self.value(default) for name, default in defaults if default})

    def invoke(self, function: Closure, call: Invocation) -> Any:
        node, signature, arguments = function.node, function.node.args, [*function.bound, *call.args]
        if len(self._calls) >= limits.NESTING or (self.doubts and node in self._calls):
            return Unknown(call.place)
        count, sure = len(signature.posonlyargs + signature.args), [*arguments, MORE].index(MORE)
        given = dict(function.defaults) if MORE not in call.kwargs and sure == len(arguments) else {}
        given |= call._replace(args=arguments[:sure]).named(*function.parameters[:count])
        names = {name: self.under(name, given.get(name, Unknown(name=name))) for name in function.parameters}
        rest = self.made({key: each for key, each in call.kwargs.items() if key not in names})
        for parameter, value in (signature.vararg, tuple(arguments[min(count, sure) :])), (signature.kwarg, rest):
            names |= {parameter.arg: value} if parameter else {}
        self._calls.append(node)
        with self.inside(frame := Frame(function.frame.module, function.frame.names.new_child(names), function)):
            if self.run([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body) is not ast.Return:
                frame.returns.append(None)
        self._calls.pop()
        return self.under(getattr(node, "name", ""), values.either(call.place, frame.returns))

    def value(self, node: ast.expr) -> Any:
        found = self._value(node)
        return found.taken() if isinstance(found, values.Once) else found

    def _value(self, node: ast.expr) -> Any:
        budget.spend(_STEPS_OF_A_NODE)
        place = self.place(node)
        match node:
            case ast.Constant(value):
                return values.traced(value, literal=place) if isinstance(value, str) else value
            case ast.Name(name):
                return self.frame.names[name] if name in self.frame.names else Unknown(place, name)
            case ast.JoinedStr(parts):
                texts = [str(part.value) if isinstance(part, ast.Constant) else self.value(part) for part in parts]
                return values.traced("".join(texts), texts, literal=place)
            case ast.FormattedValue(value, conversion, spec):
                letter = chr(conversion) if conversion > 0 else None
                return library.to_text(self.value(value), self.place(value), self.value(spec) if spec else "", letter)
            case ast.Set(items):
                return self.made(library.attempt(lambda found: list(dict.fromkeys(found)), place, self._items(items)))
            case ast.List(items) | ast.Tuple(items):
                return tuple(self._items(items)) if isinstance(node, ast.Tuple) else self.made(self._items(items))
            case ast.Dict(keys, items):
                return self._entries([MORE if key is None else self.value(key) for key in keys], items, place)
            case ast.Attribute(value, name):
                return self.under(name, self.attribute(self.value(value), name, place))
            case ast.Subscript(value, key):
                item = self._item(whole := self.value(value), self.value(key), place)
                return self.under(getattr(value, "id", ""), item) if isinstance(whole, dict) else item
            case ast.Slice(lower, upper, step):
                return library.computed(slice, place, *(bound and self.value(bound) for bound in (lower, upper, step)))
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
                one, other = self.value(left), self.value(right)
                if isinstance(symbol, ast.BitOr) and isinstance(one, dict):
                    self._update(one := self.made(dict(one)), other, place)
                    return one
                return self.made(library.operate(type(symbol), one, other, place))
            case ast.UnaryOp(ast.Not(), operand):
                holds = values.truth(value := self.value(operand))
                return values.unknown(place, value) if holds is None else not holds
            case ast.UnaryOp(ast.USub(), operand):
                return library.computed(operator.neg, place, self.value(operand))
            case ast.BoolOp(symbol, [*firsts, last]):
                for value in map(self.value, firsts):
                    if isinstance(symbol, ast.Or) and getattr(value, "is_unset", False):
                        continue
                    if (holds := values.truth(value)) is None or holds == isinstance(symbol, ast.Or):
                        return values.unknown(place, value) if holds is None else value
                return self.value(last)
            case ast.IfExp(test, chosen, other):
                if (holds := values.truth(condition := self.value(test))) is not None:
                    return self.value(chosen if holds else other)
                with self.inside(self.frame, in_doubt=True):
                    return values.either(place, [self.value(chosen), self.value(other)], condition)
            case ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
                result = {ast.DictComp: dict, ast.ListComp: list}.get(type(node), values.Once)()
                with self.inside(replace(self.frame, names=self.frame.names.new_child())):
                    return self._collect(node, node.generators, self.made(result))
            case ast.Lambda():
                return self._function(node)
            case ast.NamedExpr(target):
                self._assign(target, MORE)
            case ast.Yield() | ast.YieldFrom():
                self.frame.returns.append(Unknown(place))
            case ast.Call():
                return self._call(node, place)
        return Unknown(place)

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        items = []
        for node in nodes:
            items += values.items_of(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)]
        return items

    def _entries(self, keys: list[Any], nodes: list[ast.expr], place: Site) -> Names:
        """A key of MORE stands for `**`."""
        entries: Names = self.made({})
        for key, value in zip(keys, map(self.value, nodes), strict=True):
            self._update(entries, value, place) if key is MORE else self._store(entries, key, value, place)
        return entries

    def _item(self, whole: Any, key: Any, place: Site) -> Any:
        if isinstance(whole, Unknown) and whole.name == "os.environ":
            return self.call(Unknown(place, "os.environ.get"), Invocation(place, [key], {}))
        if values.is_known(key) and (isinstance(whole, dict) or MORE not in values.items_of(whole)):
            return self.under(key, library.attempt(lambda: whole[key], place))
        if isinstance(whole, dict):
            return values.one_of(place, list(whole.values()), key)
        return library.computed(operator.getitem, place, whole, key)

    def _collect(self, node: Any, clauses: list[ast.comprehension], result: Any) -> Any:
        if not clauses and isinstance(result, dict):
            self._store(result, self.value(node.key), self.value(node.value), self.place(node))
        elif not clauses:
            self._change(result, "append", Invocation(self.place(node), [self.value(node.elt)], {}))
        for item in values.items_of(self.value(clauses[0].iter)) if clauses else ():
            self._assign(clauses[0].target, Unknown(self.place(clauses[0].target)) if item is MORE else item)
            if False not in (tests := [values.truth(self.value(test)) for test in clauses[0].ifs]):
                with self.inside(self.frame, in_doubt=item is MORE or None in tests):
                    self._collect(node, clauses[1:], result)
        return result

    def _call(self, node: ast.Call, place: Site) -> Any:
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        owner = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        keys = [values.traced(each.arg, literal=self.place(each)) if each.arg else MORE for each in node.keywords]
        named = self._entries(keys, [each.value for each in node.keywords], self.place([node, *node.keywords][-1]))
        call = Invocation(place, self._items(node.args), named)
        if method and isinstance(owner, list | dict):
            return self._change(owner, method, call)
        is_imported = isinstance(owner, Unknown) and owner.name and not owner.call
        if method and not (is_imported or hasattr(owner, "names")):
            return library.method(owner, method, call)
        return self.call(self.attribute(owner, method, self.place(node.func)) if method else owner, call)

    def _change(self, whole: Any, method: str, call: Invocation) -> Any:
        """A method of a list or a dict."""
        place, (first, second, *_) = call.place, [*call.args, None, None]
        is_dict, is_sure = isinstance(whole, dict), not self.doubts or id(whole) in self.doubts[-1]
        if method == "copy" or (is_dict and method in ("items", "keys", "values")):
            found = library.attempt(getattr(whole, method), place)
            return self.made(found if method == "copy" else values.items_of(list(found)))
        if is_dict and method in ("get", "pop", "setdefault") and isinstance(first, str) and values.is_known(first):
            found = whole.get(first, Unknown(place) if MORE in whole else second)
            if method == "pop" and is_sure:
                whole.pop(first, None)
            elif method != "get":
                self._store(whole, first, found if method == "setdefault" else MORE, place)
            return self.under(first, found)
        if is_dict and method != "get":
            for more in (*call.args, call.kwargs) if method == "update" else [MORE]:
                self._update(whole, more, place)
        elif method in ("append", "extend"):
            whole += [MORE] * (not is_sure) + ([first] if method == "append" else values.items_of(first))
        elif is_sure and method in _REORDERING and values.is_known([whole, call.args, call.kwargs]):
            return library.attempt(lambda: getattr(whole, method)(*call.args, **call.kwargs), place)
        elif method not in ("get", "index", "count"):
            whole.insert(0, MORE)
        return values.unknown(place, call.args)
