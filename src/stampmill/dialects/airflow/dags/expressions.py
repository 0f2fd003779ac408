"""Works out Python's expressions, as far as they can be known without running the file."""

from __future__ import annotations

import ast
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from stampmill.compiler import budget
from stampmill.dialects.airflow.dags import library
from stampmill.dialects.airflow.dags.values import (
    MORE,
    Call,
    Frame,
    Function,
    Names,
    Place,
    Text,
    Unknown,
    either,
    is_known,
    is_whole,
    traced,
    truth,
    unknown,
)
from stampmill.redaction import is_secret

_STEPS_OF_AN_EXPRESSION = 3
_NEW_CONTAINERS = (ast.List, ast.Dict, ast.ListComp, ast.DictComp, ast.BinOp)


class Expressions(ABC):
    """A branch is *in doubt* if its condition is unknown. It is read, but what it changes outside itself is unknown."""

    def __init__(self, frame: Frame, shows_secrets: bool) -> None:
        self.frame, self._shows_secrets = frame, shows_secrets
        self.doubts: list[set[int]] = []  # for each open branch in doubt, the ids of the lists and dicts made in it

    @abstractmethod
    def call(self, callee: Any, call: Call) -> Any: ...

    @abstractmethod
    def attribute(self, value: Any, name: str, place: Place) -> Any: ...

    @abstractmethod
    def operate(self, symbol: type, left: Any, right: Any, place: Place) -> Any: ...

    def place(self, node: ast.AST) -> Place:
        return Place(self.frame.module, node)

    @contextmanager
    def inside(self, frame: Frame | None = None, *, in_doubt: bool = False) -> Iterator[None]:
        outer, depth = self.frame, len(self.doubts)
        self.frame = frame or outer
        self.doubts += [set()] * in_doubt
        try:
            yield
        finally:
            self.frame = outer
            del self.doubts[depth:]

    def made(self, value: Any) -> Any:
        if self.doubts:
            self.doubts[-1].add(id(value))
        return value

    def _is_sure(self, container: Any) -> bool:
        return not self.doubts or id(container) in self.doubts[-1]

    def under(self, name: Any, value: Any) -> Any:
        """A value as a name holds it. Under a secret's name, it is hidden wherever it goes."""
        is_plain = isinstance(value, str) and value and "{{" not in value and not getattr(value, "holes", None)
        if is_plain and not self._shows_secrets and isinstance(name, str) and is_secret(name):
            return Unknown(name=str(name), secret=str(value))
        return value

    def value(self, node: ast.expr) -> Any:
        budget.spend(_STEPS_OF_AN_EXPRESSION)
        value = self._value(node, self.place(node))
        return self.made(value) if isinstance(node, _NEW_CONTAINERS) else value

    def _value(self, node: ast.expr, place: Place) -> Any:
        match node:
            case ast.Constant(str() as text):
                literal = Text(text)
                literal.literals = (place,)
                return literal
            case ast.Constant(int() | float() | None):
                return node.value
            case ast.Name(name):
                return self.frame.names[name] if name in self.frame.names else Unknown(place, name)
            case ast.JoinedStr(parts):
                texts = [part.value if isinstance(part, ast.Constant) else self.value(part) for part in parts]
                return traced("".join(map(str, texts)), texts, literal=place)
            case ast.FormattedValue(value, conversion, spec):
                letter = chr(conversion) if conversion > 0 else None
                return library.to_text(self.value(value), self.place(value), self.value(spec) if spec else "", letter)
            case ast.List(items) | ast.Set(items):
                return self._items(items)
            case ast.Tuple(items):
                return tuple(self._items(items))
            case ast.Dict(keys, values):
                return self._entries([key and self.value(key) for key in keys], values, place)
            case ast.Attribute(value, name):
                return self.attribute(self.value(value), name, place)
            case ast.Subscript(value, key):
                return self.item(self.value(value), self.value(key), place)
            case ast.Slice(lower, upper, step):
                bounds = [bound and self.value(bound) for bound in (lower, upper, step)]
                return library.computed(slice, Call(place, bounds, {}))
            case ast.BinOp(left, symbol, right):
                return self.operate(type(symbol), self.value(left), self.value(right), place)
            case ast.UnaryOp(ast.Not(), operand):
                return unknown(place, value) if (holds := truth(value := self.value(operand))) is None else not holds
            case ast.UnaryOp(ast.USub(), operand):
                return library.computed(operator.neg, Call(place, [self.value(operand)], {}))
            case ast.Compare(left, [symbol], [right]):
                return library.operate(type(symbol), self.value(left), self.value(right), place)
            case ast.BoolOp(symbol, [*firsts, last]):
                for value in map(self.value, firsts):
                    if (holds := truth(value)) is None or holds == isinstance(symbol, ast.Or):
                        return unknown(place, value) if holds is None else value
                return self.value(last)
            case ast.IfExp(test, chosen, other):
                if (holds := truth(condition := self.value(test))) is not None:
                    return self.value(chosen if holds else other)
                with self.inside(in_doubt=True):
                    return either(place, [self.value(chosen), self.value(other)], condition)
            case ast.ListComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node, place)
            case ast.Lambda():
                return self.function(node)
            case ast.NamedExpr(target, value):
                self.assign(target, self.value(value))
                return self.value(target)
            case ast.Call():
                return self._call(node, place)
        return Unknown(place)

    def function(self, node: ast.FunctionDef | ast.Lambda) -> Function:
        given = node.args
        defaults = [*zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)]
        pairs = [*defaults, *zip(given.kwonlyargs, given.kw_defaults, strict=True)]
        return Function(node, self.frame, {name.arg: self.value(default) for name, default in pairs if default})

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        return [
            item
            for node in nodes
            for item in (turns(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)])
        ]

    def _entries(self, keys: list[Any], nodes: list[ast.expr], place: Place) -> Names:
        """A key of None stands for `**`."""
        entries: Names = self.made({})
        for key, node in zip(keys, nodes, strict=True):
            if key is None:
                self._update(entries, self.value(node), place)
            else:
                self.store(entries, key, self.value(node), place)
        return entries

    def _update(self, entries: Names, more: Any, place: Place) -> None:
        if not (isinstance(more, dict) and is_whole(more)):
            entries.update({key: unknown(place, more) for key in entries} | {MORE: MORE})
        for key, value in list(more.items()) if isinstance(more, dict) else ():
            self.store(entries, key, value, place)

    def store(self, entries: Any, key: Any, value: Any, place: Place) -> None:
        budget.spend(1)
        if not isinstance(entries, dict):
            if isinstance(entries, list):
                entries[:] = [MORE]
        elif not isinstance(key, str | int) or getattr(key, "holes", None):
            entries[MORE] = MORE
        elif self._is_sure(entries):
            entries[key] = self.under(key, value)
        else:
            entries[key] = either(place, [entries.get(key, MORE), self.under(key, value)])

    def assign(self, target: ast.expr, value: Any) -> None:
        place = self.place(target)
        match target:
            case ast.Name(name):
                self.frame.names[name] = self.under(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                fits = is_whole(value) and len(value) == len(targets)
                for each, item in zip(targets, value if fits else [None] * len(targets), strict=True):
                    self.assign(each, item if fits else unknown(self.place(each), value))
            case ast.Starred(inner):
                self.assign(inner, Unknown(place))
            case ast.Subscript(whole, key):
                self.store(self.value(whole), self.value(key), value, place)
            case ast.Attribute(whole, name):
                self.store(getattr(self.value(whole), "names", None), name, value, place)

    def item(self, whole: Any, key: Any, place: Place) -> Any:
        if isinstance(whole, Unknown) and whole.name == "os.environ":
            return self.call(Unknown(place, "os.getenv"), Call(place, [key, MORE], {}))
        is_key_known = isinstance(key, slice) or is_known(key)
        if is_key_known and (isinstance(whole, dict) or is_whole(whole)):
            try:
                return whole[key]
            except (LookupError, TypeError, ValueError):
                return Unknown(place)
        if is_key_known and isinstance(whole, str) and is_known(whole):
            return library.attempt(operator.getitem, Call(place, [whole, key], {}))
        return unknown(place, whole, key)

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp, place: Place) -> Any:
        result: Any = self.made({} if isinstance(node, ast.DictComp) else [])

        def loop(clauses: list[ast.comprehension]) -> None:
            if not clauses and isinstance(node, ast.DictComp):
                self.store(result, self.value(node.key), self.value(node.value), place)
            elif not clauses and not isinstance(node, ast.DictComp):
                self._change(result, "append", Call(place, [self.value(node.elt)], {}))
            for item in turns(self.value(clauses[0].iter)) if clauses else ():
                self.assign(clauses[0].target, Unknown(self.place(clauses[0].target)) if item is MORE else item)
                if False not in (tests := [truth(self.value(test)) for test in clauses[0].ifs]):
                    with self.inside(in_doubt=item is MORE or None in tests):
                        loop(clauses[1:])

        with self.inside(replace(self.frame, names=self.frame.names.new_child())):
            loop(node.generators)
        return result

    def _call(self, node: ast.Call, place: Place) -> Any:
        owner = self.value(node.func.value) if isinstance(node.func, ast.Attribute) else MORE
        keys = [each.arg and traced(each.arg, literal=self.place(each)) for each in node.keywords]
        call = Call(place, self._items(node.args), self._entries(keys, [each.value for each in node.keywords], place))
        if not isinstance(node.func, ast.Attribute):
            return self.call(self.value(node.func), call)
        if isinstance(owner, list | dict):
            return self._change(owner, node.func.attr, call)
        if hasattr(owner, "names") or (isinstance(owner, Unknown) and owner.name and not (owner.call or owner.secret)):
            return self.call(self.attribute(owner, node.func.attr, self.place(node.func)), call)
        return library.method(owner, node.func.attr, call)

    def _change(self, whole: Any, method: str, call: Call) -> Any:
        """A method of a list or a dict."""
        place, (first, second, *_) = call.place, [*call.args, None, None]
        is_dict = isinstance(whole, dict)
        if method in ("copy", "items", "keys", "values"):
            found: Any = getattr(whole, method, list)()
            return self.made(found if method == "copy" else turns(list(found)))
        if is_dict and method in ("get", "pop", "setdefault") and isinstance(first, str | int) and is_known(first):
            found = whole.get(first, Unknown(place) if MORE in whole else second)
            if method == "pop" and self._is_sure(whole):
                whole.pop(first, None)
            elif method != "get":
                self.store(whole, first, found if method == "setdefault" else Unknown(place), place)
            return found
        if is_dict and method == "update":
            for more in (*call.args, call.kwargs):
                self._update(whole, more, place)
        elif not is_dict and method in ("append", "extend"):
            whole += [MORE] * (not self._is_sure(whole)) + (turns(first) if method == "extend" else [first])
        elif method not in ("get", "index", "count"):
            self._update(whole, MORE, place) if is_dict else whole.insert(0, MORE)
        return unknown(place, call.args)


def turns(items: Any) -> list[Any]:
    """What a loop goes over."""
    if not isinstance(items, list | tuple | dict):
        return [MORE]
    budget.spend(len(items))
    return [MORE if type(item) is tuple and item and item[0] is MORE else item for item in items]
