"""What a reader makes of a job file: the templates of its plan, and what they mean in the job.

Any tool's reader can fill this model, and `coordinator.py` adds what only Oozie has. All of it is plain data that can
be pickled. A *column* is a key of `JobPart.templates`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import field
from datetime import timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from stampmill import limits
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.guard import EscapeMode
from stampmill.compiler.parsed import Parsed
from stampmill.errors import LimitError, Span, TemplateError
from stampmill.frozen import frozen
from stampmill.schedules.schedule import Schedule

_T = TypeVar("_T")


class NoJobError(TemplateError):
    """A file that looks like a job's holds none."""


class UnopenedWarning(UserWarning):
    """A plan lacks the values of a sub-workflow."""


@frozen()
class Setting(Generic[_T]):
    """A setting that the plan does not need. Its `value` is None if it is wrong, undefined, secret or varies by run."""

    written: str
    value: _T | None

    def __str__(self) -> str:
        return self.written if self.value is None else str(self.value)


def text_of(setting: object) -> str | None:
    return None if setting is None else str(setting)


@frozen(eq=False)
class Paths:
    """What each run reads or writes."""

    column: str  # its template gives the path
    done_flag: Setting[str] | None = None  # the file that marks a folder as complete; "" if the folder is enough
    is_list: bool = False  # the template gives several paths, joined by commas
    is_in_store: bool = True  # False if they are no files, or if only a live run knows them


class RecordFiles(NamedTuple):
    """The records that every run is for. They are read when they are needed."""

    paths: tuple[str, ...]
    layout: dict[str, tuple[Any, Span]]  # options such as `delimiter`, by name
    headers: dict[str, str]  # as --column gives them
    where: Parsed | None


@frozen()
class Action:
    """A step of a run: an action or a decision of a workflow, or a node of a job."""

    name: str
    kind: str  # the tool's own word, such as "hive" or "HiveSQL"
    columns: tuple[str, ...]  # its own values; empty if they were not planned
    is_ruled_out: bool = False  # the job's constants let no run reach it, so it has no values
    workflow: Setting[str] | None = None  # the name of the sub-workflow that it runs, if that was opened
    actions: tuple[Action, ...] = ()  # those of that sub-workflow
    why_unopened: str | None = None  # why its sub-workflow was not opened, though a run may reach it


@frozen()
class Sensor:
    """A task that waits for the run of another job whose time is `delta` before its own. None if that is not known."""

    task: str
    other: str
    delta: timedelta | None
    span: Span


@frozen(eq=False)
class JobPart:
    """Named templates that run on one schedule, such as a coordinator's. A dialect fills the fields that it has."""

    name: str
    templates: dict[str, Parsed]
    schedule: Schedule | None
    values: dict[str, str] = field(default_factory=dict)  # the column of each parameter that a run hands to its actions
    inputs: Mapping[str, Paths] = field(default_factory=dict)
    outputs: Mapping[str, Paths] = field(default_factory=dict)
    settings: dict[str, Setting[Any]] = field(default_factory=dict)  # what the tool needs, but no run is given
    workflow: Setting[str] | None = None  # the name of the workflow that holds the actions, if its file was found
    is_workflow_missing: bool = False  # it has a workflow, whose file was not found
    actions: tuple[Action, ...] = ()  # in the order of the file
    unplanned: dict[str, Parsed] = field(default_factory=dict)  # its workflow's values, if the plan leaves them out
    escapes: dict[str, EscapeMode] = field(default_factory=dict)  # of the columns whose mode the job names
    records: RecordFiles | None = None
    sensors: tuple[Sensor, ...] = ()

    def implied_settings(self) -> dict[str, str | None]:
        """What else decides how a run starts. `diff` compares those that both versions have."""
        # A flag goes by its column, so that renaming a dataset neither is a change nor hides one.
        every = (*self.inputs.values(), *self.outputs.values())
        flags = {f"{paths.column}.done-flag": text_of(paths.done_flag) for paths in every}
        return flags | {"name": self.name} if self.workflow else flags  # other tools name a job after its file

    def walk_actions(self) -> Iterator[tuple[str, Action]]:
        """Yields each action and then those of its sub-workflow, each with its full name, such as `load.mark`."""
        pending = [(action.name, action) for action in reversed(self.actions)]
        while pending:
            name, action = pending.pop()
            yield name, action
            pending += [(f"{name}.{inner.name}", inner) for inner in reversed(action.actions)]

    @property
    def unopened(self) -> list[str]:
        """A sentence for each sub-workflow whose values are missing from the job."""
        return [
            f"the sub-workflow of {name!r} was not opened: {action.why_unopened}"
            for name, action in self.walk_actions()
            if action.why_unopened
        ]


@frozen(eq=False)
class JobFile:
    """One part, or several (a bundle's coordinators), whose plans follow one another."""

    parts: tuple[JobPart, ...]
    part_column: str | None = None  # the plan's column that names the part
    left_as_written: tuple[str, ...] = ()  # what only a live run knows
    diagnostics: tuple[Finding, ...] = ()
    files: tuple[str, ...] = ()  # every file that was read
    other_names: frozenset[str] = frozenset()  # read or declared outside the templates, as by an Oozie workflow
    runs_once: bool = False  # it has no schedule and runs when it is submitted, as a lone workflow does
    ignored: tuple[tuple[Span, str], ...] = ()  # the rules that `check` leaves out, each with its place
    notes: tuple[str, ...] = ()  # what its reader could not know, for `check` to say

    @property
    def names_read(self) -> frozenset[str]:
        """Every name that the job reads or declares, whether or not it has a value."""
        return self.other_names.union(*(one.names_read for part in self.parts for one in part.templates.values()))


def check_parts(count: int, file: str | None) -> None:
    if count > limits.PARTS:
        cause = f"there are more than the limit of {limits.PARTS:,} jobs or coordinators"
        raise LimitError(cause, file=file, hint="plan them in several groups")
