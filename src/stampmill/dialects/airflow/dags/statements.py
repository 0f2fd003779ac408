"""Follows Python's statements, and the repository's own functions and classes."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any

from stampmill import limits
from stampmill.compiler import budget
from stampmill.dialects.airflow.dags.expressions import Expressions, turns
from stampmill.dialects.airflow.dags.values import (
    MORE,
    Call,
    Class,
    Frame,
    Function,
    Instance,
    Names,
    Unknown,
    either,
    truth,
)

Exit = type[ast.stmt] | None  # the statement by which a block was left early
_MOST_WHILE_TURNS = 1000
_LEAVING = (ast.Return, ast.Raise)


class Statements(Expressions):
    _calls: tuple[ast.AST, ...] = ()
    tries = 0  # how many are open

    @abstractmethod
    def import_names(self, node: ast.Import | ast.ImportFrom) -> None: ...

    @abstractmethod
    def entering(self, manager: Any) -> AbstractContextManager[object]: ...

    def run(self, body: list[ast.stmt]) -> Exit:
        return next(filter(None, map(self._statement, body)), None)

    def _statement(self, node: ast.stmt) -> Exit:
        budget.spend(3)
        place = self.place(node)
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                found = self.value(value)
                for target in targets:
                    self.assign(target, found)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, symbol, value):
                left, right = self.value(target), self.value(value)
                if isinstance(left, list | dict):
                    self._change(left, "update" if isinstance(left, dict) else "extend", Call(place, [right], {}))
                else:
                    self.assign(target, self.operate(type(symbol), left, right, self.place(target)))
            case ast.Import() | ast.ImportFrom():
                self.import_names(node)
            case ast.FunctionDef() | ast.ClassDef():
                made = self.function(node) if isinstance(node, ast.FunctionDef) else self._class(node)
                for decorator in reversed(node.decorator_list):
                    result = self.call(self.value(decorator), Call(self.place(decorator), [made], {}))
                    made = made if isinstance(result, Unknown) else result
                self.frame.names[node.name] = made
            case ast.If(test, body, otherwise):
                if (holds := truth(condition := self.value(test))) is None:
                    return self._branches([body, otherwise], test, condition)
                return self.run(body if holds else otherwise)
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.With(items, body):
                with ExitStack() as stack:
                    for item in items:
                        stack.enter_context(self.entering(manager := self.value(item.context_expr)))
                        if item.optional_vars:
                            self.assign(item.optional_vars, manager)
                    return self.run(body)
            case ast.Try():
                return self._try(node)
            case ast.Match(subject, cases):
                return self._branches([*(case.body for case in cases), []], subject, self.value(subject))
            case ast.Delete(targets):
                for target in targets:
                    self.assign(target, Unknown(self.place(target)))
            case ast.Global(names) | ast.Nonlocal(names):
                # Which call sets such a name last is not followed.
                for name, holder in ((name, each) for name in names for each in self.frame.names.maps[1:]):
                    holder.update({name: Unknown(place, name)} if name in holder else {})
            case ast.Return(value):
                self.frame.returns.append(value and self.value(value))
        return type(node) if isinstance(node, (*_LEAVING, ast.Break, ast.Continue)) else None

    def _branches(self, bodies: list[list[ast.stmt]], test: ast.AST, condition: Any = None) -> Exit:
        """Reads each, and keeps the values on which they agree."""
        names = self.frame.names.maps[0]
        before, outcomes = dict(names), []
        for body in bodies:
            budget.spend(len(names) // 4)
            with self.inside(in_doubt=True):
                outcomes.append((self.run(body), dict(names)))
            names.clear()
            names.update(before)
        going_on = [found for how, found in outcomes if how not in _LEAVING]
        for name in dict.fromkeys(name for found in going_on for name in found):
            values = [found[name] for found in going_on if name in found]
            names[name] = either(self.place(ast.copy_location(ast.Name(name), test)), values, condition)
        exits = {how for how, _ in outcomes} - {ast.Raise} or {ast.Raise}
        if len(exits) == 1:
            return exits.pop()
        self.doubts.append(set())  # so is the rest of the function or the loop, which one branch has left
        return None

    def _loop(self, node: ast.For | ast.While) -> Exit:
        with self.inside():
            depth = len(self.doubts)
            for item in turns(self.value(node.iter)) if isinstance(node, ast.For) else self._while_turns(node):
                if item is MORE:
                    self._forget(node)
                elif isinstance(node, ast.For):
                    self.assign(node.target, item)
                how = self._branches([node.body, []], node) if item is MORE else self.run(node.body)
                if len(self.doubts) > depth and how not in _LEAVING:
                    self._forget(node)
                if how in (*_LEAVING, ast.Break):
                    return how if how in _LEAVING else None
        return self.run(node.orelse)

    def _while_turns(self, node: ast.While) -> Iterator[Any]:
        for _ in range(_MOST_WHILE_TURNS):
            if (holds := truth(self.value(node.test))) is False:
                return
            if holds is None:
                break
            yield None
        yield MORE

    def _forget(self, loop: ast.stmt) -> None:
        """The number of a loop's turns is unknown, and so is each name that it sets."""
        for node in budget.metered(ast.walk(loop), 1):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.frame.names[node.id] = Unknown(self.place(node))

    def _try(self, node: ast.Try) -> Exit:
        """A handler may run if the body leaves some name unknown."""
        names, handlers = self.frame.names.maps[0], [handler.body for handler in node.handlers]
        before = dict(names)
        self.tries += 1
        how = self.run(node.body)
        changed = [value for name, value in budget.metered(names.items(), 1) if value is not before.get(name)]
        if how is ast.Raise and handlers:
            how = self._branches(handlers, node)
        elif not how and any(isinstance(value, Unknown) and (value.call or not value.name) for value in changed):
            how = self._branches([node.orelse, *handlers], node)
        else:
            how = how or self.run(node.orelse)
        self.tries -= 1
        return self.run(node.finalbody) or how

    def _class(self, node: ast.ClassDef) -> Class | Unknown:
        bases = list(map(self.value, node.bases))
        own = [base for base in bases if isinstance(base, Class)]
        ancestors = list(dict.fromkeys(each for base in own for each in (base, *base.ancestors)))
        outside = [base.outside if isinstance(base, Class) else getattr(base, "name", "") for base in bases]
        if any(name.startswith("enum.") for name in outside):
            return Unknown(self.place(ast.copy_location(ast.Name(node.name), node)))
        annotated = [each.target for each in node.body if isinstance(each, ast.AnnAssign)]
        fields = [*(name for base in own for name in base.fields), *map(ast.unparse, annotated)]
        made = Class({}, ancestors, next(filter(None, reversed(outside)), ""), list(dict.fromkeys(fields)))
        with self.inside(Frame(self.frame.module, self.frame.names.new_child(made.names))):
            self.run(node.body)
        for name, member in made.names.items():
            if isinstance(member, Function):
                made.names[name] = replace(member, frame=self.frame, owner=made)
        return made

    def member(self, holder: Instance | Class, name: str, first: int = 0) -> Any:
        """`first` is how many of its classes to pass over, as `super` does."""
        if isinstance(holder, Instance) and name in holder.names and not first:
            return holder.names[name]
        of = holder.of if isinstance(holder, Instance) else holder
        found = of.find(name, first) if of else MORE
        if not (isinstance(found, Function) and isinstance(found.node, ast.FunctionDef)):
            return found
        decorators = set(map(ast.unparse, found.node.decorator_list))
        if "classmethod" in decorators or "staticmethod" in decorators or holder is of:
            return replace(found, bound=(of,) * ("classmethod" in decorators))
        bound = replace(found, bound=(holder,))
        is_property = any(each.endswith("property") for each in decorators)
        return self.invoke(bound, Call(self.place(found.node), [], {})) if is_property else bound

    def invoke(self, function: Function, call: Call) -> Any:
        node = function.node
        if len(self._calls) >= limits.NESTING or (self.doubts and node in self._calls):
            return Unknown(call.place)
        frame = Frame(function.frame.module, function.frame.names.new_child(self._bind(function, call)), function)
        self._calls += (node,)
        with self.inside(frame):
            if isinstance(node, ast.Lambda):
                frame.returns.append(self.value(node.body))
            elif self.run(node.body) is None:
                frame.returns.append(None)
        self._calls = self._calls[:-1]
        is_generator = frame.returns == [None] and isinstance(node, ast.FunctionDef) and _yields(node)
        return either(call.place, frame.returns) if frame.returns and not is_generator else Unknown(call.place)

    def _bind(self, function: Function, call: Call) -> Names:
        signature, arguments, parameters = function.node.args, [*function.bound, *call.args], function.parameters
        count = len(signature.posonlyargs) + len(signature.args)
        sure = next((index for index, each in enumerate(arguments) if each is MORE), len(arguments))
        defaults = function.defaults if MORE not in call.kwargs and sure == len(arguments) else {}
        given = defaults | dict(zip(parameters[:count], arguments[:sure], strict=False)) | call.kwargs
        names = {name: self.under(name, given[name]) if name in given else Unknown(name=name) for name in parameters}
        if signature.vararg:
            names[signature.vararg.arg] = tuple(arguments[min(count, sure) :])
        if signature.kwarg:
            names[signature.kwarg.arg] = self.made({key: each for key, each in call.kwargs.items() if key not in names})
        return names


def _yields(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in budget.metered(ast.walk(function), 1))
