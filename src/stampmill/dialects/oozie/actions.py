"""Makes the actions of a workflow and of its sub-workflows into the job model, with a template for each argument."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.build import TRUE
from stampmill.compiler.guard import guarded
from stampmill.compiler.masking import known_text
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node, postorder
from stampmill.dialects.common.scope import named
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie import outputs, texts
from stampmill.dialects.oozie.files import Files, missing_parameters
from stampmill.dialects.oozie.flow import Reach
from stampmill.dialects.oozie.workflow import Workflow, kind_of
from stampmill.errors import Error, LimitError, Span, TemplateError, shown
from stampmill.jobs.model import Action, JobPart
from stampmill.ops.table import Op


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
        return replace(part, templates=outputs.require_parameters(required, templates))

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
        action = Action(node.attribute("name").text, kind_of(node), (), reach.is_ruled_out)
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
        for column, name, source in workflow.arguments(node, prefix):
            with self._reporting():
                text = scope.text(named(name, trimmed(source)))
                template = outputs.to_column(text, scope, name, is_planned=not self._report)
                columns.append(outputs.add(self._templates, column, _failing_only_if(condition, template)))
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
