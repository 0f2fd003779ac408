"""A workflow and its sub-workflows: the nodes that a run can reach, and a template for each known argument."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial, reduce
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.build import FALSE, TRUE
from stampmill.compiler.guard import guarded
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.syntax import Chain
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.scope import known_text, named
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.coordinator import application_name, configuration, hand_on
from stampmill.dialects.oozie.evaluator import ElScope, ElText
from stampmill.dialects.oozie.files import Files, descendants, missing_parameters, settings_in
from stampmill.dialects.oozie.operators import as_boolean
from stampmill.dialects.oozie.properties import Properties
from stampmill.dialects.oozie.template import add_column, require_parameters, to_column
from stampmill.dialects.oozie.times import Server
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Error, LimitError, Source, Span, TemplateError, shown, suggest
from stampmill.jobs.model import Action, JobPart, Setting
from stampmill.ops.table import Op
from stampmill.redaction import secrets_in

_NO_ARGUMENTS = ("ok", "error", "info", "default")
_COMMAND_KEPT = 500
Argument = tuple[str, Source]  # its column and its text
_NODES = ("start", "action", "decision", "fork", "join", "kill", "end")
_START = ""  # the start node has no name


class Workflow:
    def __init__(
        self,
        path: Path,
        app_path: ElValue,
        properties: Properties,
        server: Server,
        files: Files,
        inherited_globals: tuple[Element, ...] = (),
    ) -> None:
        self.path = path
        self.root = root = files.xml(path, "workflow-app")
        self.properties = files.with_defaults(properties.for_workflow(), path, root, "config-default.xml")
        scope = ElScope(self.properties, server, {"wf:appPath": lambda _: app_path})
        self.scope = scope.with_functions({"wf:name": partial(application_name, root, scope)})
        self._globals = (*inherited_globals, *root.all("global"))

    @property
    def name(self) -> Setting[str] | None:
        name = self.root.attributes.get("name")
        return self.scope.setting(name) if name else None

    @cached_property
    def reach(self) -> dict[Element, Reach]:
        return _find_reach(self.root, self.scope)

    def start(self, call: Element, path: Path, app_path: ElValue, files: Files) -> Workflow:
        """Gives the workflow at `path`, as the <sub-workflow> element `call` starts it.

        Oozie adds the configuration in <global> to that of the call, and propagates <global> with the properties.
        """
        settings: dict[str, ElText] = {}
        for holder in (*self._globals, call):
            settings |= {name: value for name, value in configuration(holder, self.scope).items() if value.source.text}
        inherits = call.first("propagate-configuration") is not None
        properties = hand_on(settings, self.properties, inherits=inherits)
        return Workflow(path, app_path, properties, self.scope.server, files, self._globals if inherits else ())

    def arguments(self, node: Element, column: str) -> list[Argument]:
        """Gives the arguments of an action, a decision or <global>. Their columns' names start with `column`."""
        bodies = [node] if node.name == "global" else _bodies(node)
        return [argument for body in bodies for argument in self._arguments(body, column)]

    def _arguments(self, element: Element, column: str, command: str = "") -> Iterator[Argument]:
        """Yields an element's arguments. `command` is the command line so far, which may make one a secret."""
        if element.name == "configuration":
            for written_name, value in settings_in(element):
                name = known_text(self.scope.text(written_name).value.node) or written_name.text
                yield f"{column}.{name}", named(name, trimmed(value or Source("")))
            return
        for name, value in element.attributes.items():
            if name not in ("to", "schemaLocation"):
                yield f"{column}.{name}", named(name, trimmed(value))
        if trimmed(element.text).text or element.name in ("arg", "argument"):
            text = named(element.name, trimmed(element.text))
            yield column, replace(text, secret=True) if _completes_a_secret(command, element) else text
        totals = Counter(child.name for child in element.children)
        seen: Counter[str] = Counter()
        command = ""
        for child in element.children:
            seen[child.name] += 1
            label = child.name if totals[child.name] == 1 else f"{child.name}[{seen[child.name]}]"
            if child.name == "case":
                label = f"case.{child.attribute('to').text}"
            if child.name not in _NO_ARGUMENTS:
                yield from self._arguments(child, f"{column}.{label}", command)
            if child.name in ("exec", "command", "arg", "args", "argument"):
                command = f"{command}{trimmed(child.text).text} "[-_COMMAND_KEPT:]


def _bodies(node: Element) -> list[Element]:
    return [body for body in node.children if body.name not in _NO_ARGUMENTS]


def _kind_of(node: Element) -> str:
    return node.name if node.name == "decision" else next((body.name for body in _bodies(node)), "")


def _completes_a_secret(command: str, element: Element) -> bool:
    """Whether an argument is a secret only because of those before it, as the one after `--password` is."""
    text = trimmed(element.text).text
    if not command or element.name not in ("arg", "args", "argument") or secrets_in(text):
        return False
    return any(end > len(command) for _, end in secrets_in(command + text))


class _Caller(NamedTuple):
    """A workflow on the way to the one in hand, and whether it is certain to start the next."""

    workflow: Workflow
    is_certain: bool


class ActionReader:
    """Reads one workflow into a part of the job.

    With `report`, the plan does not need the values. They go to `JobPart.unplanned`, and a fault in one is reported
    and leaves the others to be read.
    """

    def __init__(self, part: JobPart, files: Files, report: Callable[[Error], None] | None = None) -> None:
        self._part, self._files, self._report = part, files, report
        self._templates = dict(part.templates)
        self.opened: list[Workflow] = []
        self.heirs_unseen = False  # a sub-workflow that was not opened would get all the properties

    def read(self, workflow: Workflow) -> JobPart:
        actions = self._read_actions(workflow, "wf", TRUE, ())
        part, templates = replace(self._part, workflow=workflow.name, actions=actions), self._templates
        if self._report:
            return replace(part, unplanned={name: templates[name] for name in templates if name not in part.templates})
        required = [column for each in self.opened for column in missing_parameters(each.root, each.properties)]
        return replace(part, templates=require_parameters(required, templates))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if not self._report or isinstance(error, LimitError):
                raise
            self._report(error)

    def _read_actions(
        self, workflow: Workflow, prefix: str, condition: Node, callers: tuple[_Caller, ...]
    ) -> tuple[Action, ...]:
        """`condition` is true for the runs that may start this workflow."""
        self.opened.append(workflow)
        actions = []
        for node in workflow.root.children:
            if node.name == "global":
                self._add_columns(workflow, node, f"{prefix}.global", condition)
            elif node.name in ("action", "decision"):
                reach = workflow.reach[node]
                reach = reach._replace(condition=build.both(condition, reach.condition))
                actions.append(self._read_action(workflow, node, prefix, reach, callers))
        return tuple(actions)

    def _read_action(
        self, workflow: Workflow, node: Element, prefix: str, reach: Reach, callers: tuple[_Caller, ...]
    ) -> Action:
        action = Action(node.attribute("name").text, _kind_of(node), (), reach.is_ruled_out)
        prefix = f"{prefix}.{action.name}"
        call = node.first("sub-workflow")
        if not reach.is_ruled_out:
            columns = self._add_columns(workflow, node, prefix, reach.condition)
            action = replace(action, columns=() if self._report else columns)
        if call and not reach.is_ruled_out:
            callers = (*callers, _Caller(workflow, reach.is_certain))
            with self._reporting():
                called = self._open(call, callers)
                if isinstance(called, Workflow):
                    inner = self._read_actions(called, prefix, reach.condition, callers)
                    return replace(action, workflow=called.name, actions=inner)
                action = replace(action, why_unopened=called)
        self.heirs_unseen |= bool(call and call.first("propagate-configuration"))
        return action

    def _add_columns(self, workflow: Workflow, node: Element, prefix: str, condition: Node) -> tuple[str, ...]:
        scope, columns = workflow.scope, []
        for column, source in workflow.arguments(node, prefix):
            with self._reporting():
                template = to_column(scope.text(source), scope, is_planned=not self._report)
                columns.append(add_column(self._templates, column, _failing_only_if(condition, template)))
        return tuple(columns)

    def _open(self, call: Element, callers: tuple[_Caller, ...]) -> Workflow | str:
        """Gives the workflow that a <sub-workflow> starts, or the reason why it cannot be opened."""
        caller = callers[-1].workflow
        written = trimmed(call.child("app-path").text)
        app_path = caller.scope.text(written).value
        known = known_text(texts.without_records(app_path.node))
        if app_path.is_live or known is None:
            return "its path is not known before the job runs, or is not the same for all runs"
        path = self._files.locator.find_sub_workflow(known.strip(), written.span())
        if path is None:
            return f"no file matches the end of {shown(known.strip()[-76:])}"
        first = next((index for index, each in enumerate(callers) if each.workflow.path.samefile(path)), None)
        if first is not None:
            if not all(each.is_certain for each in callers[first:]):
                return "it starts its own caller again, and only a run can tell how often"
            _refuse_endless_cycle([each.workflow for each in callers[first:]], len(callers), written.span())
        if len(callers) > limits.SUB_WORKFLOW_DEPTH:
            cause = f"sub-workflows nest deeper than the limit of {limits.SUB_WORKFLOW_DEPTH}"
            raise LimitError(cause, written.span())
        return caller.start(call, path, app_path, self._files)


def _refuse_endless_cycle(cycle: list[Workflow], depth: int, span: Span) -> None:
    """A workflow may start itself, since that is how a loop is written, but a decision must end the loop in time."""
    if depth > limits.SUB_WORKFLOW_DEPTH or not any(workflow.root.first("decision") for workflow in cycle):
        paths = [*dict.fromkeys(str(workflow.path) for workflow in cycle), str(cycle[0].path)]
        hint = f"a decision must end it within the limit of {limits.SUB_WORKFLOW_DEPTH} levels"
        raise TemplateError(f"the sub-workflows form a cycle: {' -> '.join(paths)}", span, hint=hint)


def _failing_only_if(condition: Node, template: Parsed) -> Parsed:
    """A run that does not reach an action needs none of its values, so there a value that would fail is empty."""
    tree = template.tree
    if condition.is_const or not any(node.op is Op.FAIL for node in postorder([tree])):
        return template
    is_wanted = build.either(condition, build.succeeds(tree))
    return replace(template, tree=build.trusted(build.select(is_wanted, guarded(tree), build.EMPTY)))


class Reach(NamedTuple):
    condition: Node  # true for each run that may get there
    is_certain: bool  # every run gets there unless an action fails

    @property
    def is_ruled_out(self) -> bool:
        return _is_false(self.condition)


ALWAYS, NEVER = Reach(TRUE, is_certain=True), Reach(FALSE, is_certain=False)


class _Outcomes(NamedTuple):
    """Whether a case may be true for a run, and whether it may be false. Both hold if only a live run can tell."""

    may_be_true: Node
    may_be_false: Node


_UNKNOWN = _Outcomes(TRUE, TRUE)


def _is_false(condition: Node) -> bool:
    return condition.is_const and not condition.value


def _find_reach(root: Element, scope: ElScope) -> dict[Element, Reach]:
    """Gives the reach of each node. A workflow with no <start> says nothing of it, so all its nodes are reached."""
    elements = [node for node in root.children if node.name in _NODES]
    nodes = {_name_of(node): node for node in elements}
    if _START not in nodes:
        return dict.fromkeys(elements, ALWAYS)
    reach = {_START: ALWAYS}
    for name in _in_order(nodes):
        if (own := reach.get(name, NEVER)).is_ruled_out:
            continue
        for target, step in _transitions(nodes[name], scope):
            other = reach.get(target, NEVER)
            condition = build.either(other.condition, build.both(own.condition, step.condition))
            is_certain = other.is_certain or (own.is_certain and step.is_certain)
            reach[target] = ALWAYS if is_certain else Reach(condition, is_certain=False)
    return {node: reach.get(_name_of(node), NEVER) for node in elements}


def find_dead_ends(root: Element) -> Iterator[TemplateError]:
    """Yields an error for each transition to a node that the workflow lacks. Oozie looks only from the start on."""
    nodes = {_name_of(node): node for node in root.children if node.name in _NODES}
    for element, target in (
        one for name in (_in_order(nodes) if _START in nodes else ()) for one in _exits(nodes[name])
    ):
        if target not in nodes:
            cause = f"the workflow has no node named {shown(target)}, so Oozie refuses it"
            yield TemplateError(cause, element.span, hint=suggest(target, nodes, "add that node"))


def _name_of(node: Element) -> str:
    return _START if node.name == "start" else node.attribute("name").text


def _exits(node: Element) -> list[tuple[Element, str]]:
    """Gives each element of a node that names a next node, with that name."""
    inside = descendants(node) if node.name == "decision" else [node, *node.children]
    named = ((each, each.attributes.get("start" if each.name == "path" else "to")) for each in inside)
    return [(each, target.text.strip()) for each, target in named if target]


def _in_order(nodes: dict[str, Element]) -> list[str]:
    """Gives the names of the nodes that follow from the start, each after all that lead to it."""
    order: TopologicalSorter[str] = TopologicalSorter({_START: ()})
    pending, seen = [_START], {_START}
    while pending:
        for _, target in _exits(nodes[name := pending.pop()]):
            if target in nodes:
                order.add(target, name)
                pending += [target] * (target not in seen)
                seen.add(target)
    try:
        return list(order.static_order())
    except CycleError as error:
        cycle = error.args[1]
        cause = f"the workflow's transitions form a cycle, which Oozie refuses: {' -> '.join(cycle[:20])}"
        raise TemplateError(cause, nodes[cycle[0]].span) from None


def _transitions(node: Element, scope: ElScope) -> Iterator[tuple[str, Reach]]:
    """Yields each next node, and whether a run at this node goes there."""
    remaining = ALWAYS  # no earlier case of the decision was true
    for element, target in _exits(node):
        if element.name != "case":
            yield target, Reach(TRUE, is_certain=False) if element.name == "error" else remaining
            continue
        true, false = _outcomes(trimmed(element.text), scope)
        yield target, Reach(build.both(remaining.condition, true), remaining.is_certain and _is_false(false))
        remaining = Reach(build.both(remaining.condition, false), remaining.is_certain and _is_false(true))


def _outcomes(source: Source, scope: ElScope) -> _Outcomes:
    try:
        value, placeholders, _ = scope.text(source)
    except LimitError:
        raise
    except Error:  # the decision's own column reports it
        return _UNKNOWN
    if value.is_live:
        syntax, span = placeholders[0][0]
        if span.text == source.text and isinstance(syntax, Chain) and syntax.operators[0].name in ("and", "or"):
            return _outcomes_of_chain(syntax, source, scope)
        return _UNKNOWN
    per_record = scope.properties.notes.settings.per_record
    columns = (node.column for node in postorder([value.node]) if node.op is Op.COLUMN)
    if any(not column.optional or column.name in per_record for column in columns):
        return _UNKNOWN
    holds = as_boolean(texts.trim(texts.without_records(value.node)), source.span())
    if holds.op is Op.FAIL or any(node.op is Op.LATE for node in postorder([holds])):
        return _UNKNOWN
    if holds.is_const:
        return _Outcomes(holds, build.negation(holds))
    return _Outcomes(*(build.select(build.succeeds(holds), each, FALSE) for each in (holds, build.negation(holds))))


def _outcomes_of_chain(chain: Chain, source: Source, scope: ElScope) -> _Outcomes:
    """One operand may settle a case although another is live, as in `${export and fs:exists(out)}`."""
    operands = [_outcomes(replace(source, text=f"${{{operand.span.text}}}"), scope) for operand in chain.operands]
    true, false = (build.both, build.either) if chain.operators[0].name == "and" else (build.either, build.both)
    return _Outcomes(
        reduce(true, (operand.may_be_true for operand in operands)),
        reduce(false, (operand.may_be_false for operand in operands)),
    )
