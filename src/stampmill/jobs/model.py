"""What a dialect makes of a job file: the templates of its plan, and what they mean in the job.

All of it is plain data that can be pickled. A *column* is a key of `JobPart.templates`. Secrets are masked as in the
templates.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, Self, TypeVar

from stampmill import limits
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.syntax import Syntax, leaves_first
from stampmill.errors import LimitError, warn_of_masking
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment
from stampmill.time.zones import Zone

_T = TypeVar("_T")


class UnopenedWarning(UserWarning):
    """A plan lacks the values of a sub-workflow."""


@dataclass(frozen=True)
class Setting(Generic[_T]):
    """A setting that the plan does not need. Its `value` is None if it is wrong, undefined, secret or varies by run."""

    written: str
    value: _T | None

    def __str__(self) -> str:
        return self.written if self.value is None else str(self.value)


@dataclass(frozen=True)
class Controls:
    """How a scheduler starts the runs. A control that the job leaves to the server is None."""

    concurrency: Setting[int] | None = None  # how many runs may be running at once
    execution: Setting[str] | None = None  # which ready run starts first: FIFO, LIFO, LAST_ONLY or NONE
    timeout: Setting[int] | None = None  # how many minutes a run waits for its inputs; negative for no limit
    throttle: Setting[int] | None = None  # how many runs may be waiting at once


@dataclass(frozen=True)
class Secret:
    """The place of a secret in a text. It has a `name` if it is the whole value of that property."""

    name: str | None


@dataclass(frozen=True, eq=False)
class Formula:
    """A text, for translation to another language: literal pieces, secrets, and placeholders that vary by run."""

    written: str
    pieces: tuple[str | Secret | Syntax, ...] | None  # None if a secret in it varies by run
    constants: dict[Syntax, bool | int | float | str | None]  # the parts of those placeholders that never vary

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = [leaves_first(piece) for piece in self.pieces or () if not isinstance(piece, str | Secret)]
        return _restore_formula, (nodes, self.written, self.pieces, self.constants)


def _restore_formula(_: object, *values: Any) -> Formula:
    return Formula(*values)


@dataclass(frozen=True)
class Dataset:
    """Data that has an *instance* at `initial_instance`, and another every `frequency` of `unit` in `zone`."""

    name: str
    frequency: int
    unit: str  # minute, day, week or month
    initial_instance: Moment
    zone: Zone
    uri_template: str  # as written
    uri: Parsed | None  # gives the URI of the instance whose time is `at`; None if it cannot be built
    done_flag: Setting[str] | None  # the file that marks a folder as complete, or ""; None for a table's partitions
    uri_formula: Formula | None = None  # `uri` after its first evaluation, which pastes the properties in


@dataclass(frozen=True, eq=False)
class Event:
    """The instances of a dataset that each run reads or writes."""

    name: str
    dataset: str  # a key of `JobPart.datasets`
    instances: tuple[str, ...]  # as written: a list of them, or the start and the end if `is_range`
    is_range: bool
    is_live: bool  # only a live run knows the instances, so the column holds expressions in place of some URIs
    column: str  # its template gives each run's URIs, joined by commas
    formulas: tuple[Formula, ...] = ()  # one for each of `instances`


@dataclass(frozen=True)
class InputLogic:
    """Which inputs a run waits for, if it need not have all of them. A leaf names one input."""

    operator: Literal["and", "or", "combine", "input"]
    operands: tuple[InputLogic, ...] = ()
    event: str | None = None  # a leaf's key of `JobPart.inputs`
    name: str | None = None
    minimum: Setting[int] | None = None  # this many instances are enough
    wait: Setting[int] | None = None  # how many minutes a run waits for more once it has the minimum

    def __str__(self) -> str:
        """Such as `or(a[min=2], b)`."""
        text = self.event or f"{self.operator}({', '.join(map(str, self.operands))})"
        options = {"name": self.name, "min": self.minimum, "wait": self.wait}
        return text + "".join(f"[{name}={value}]" for name, value in options.items() if value is not None)


@dataclass(frozen=True)
class Action:
    """A step of a run: an action or a decision of a workflow, or a node of a job."""

    name: str
    kind: str  # the tool's own word, such as "hive" or "HiveSQL"
    columns: tuple[str, ...]  # its own values; empty if they were not planned
    is_ruled_out: bool = False  # the job's constants let no run reach it, so it has no values
    workflow: Setting[str] | None = None  # the name of the sub-workflow that it runs, if that was opened
    actions: tuple[Action, ...] = ()  # those of that sub-workflow
    why_unopened: str | None = None  # why its sub-workflow was not opened, though a run may reach it


@dataclass(frozen=True, eq=False)
class JobPart:
    """Named templates that run on one schedule, such as a coordinator's. A dialect fills the fields that it has."""

    name: str
    templates: dict[str, Parsed]
    schedule: Schedule | None
    values: dict[str, str] = field(default_factory=dict)  # the column of each parameter that a run hands to its actions
    controls: Controls = Controls()
    datasets: dict[str, Dataset] = field(default_factory=dict)  # those that an event uses
    inputs: dict[str, Event] = field(default_factory=dict)
    outputs: dict[str, Event] = field(default_factory=dict)
    input_logic: InputLogic | None = None
    workflow: Setting[str] | None = None  # the name of the workflow that holds the actions, if its file was found
    actions: tuple[Action, ...] = ()
    is_workflow_missing: bool = False  # it has a workflow, whose file was not found
    unplanned: dict[str, Parsed] = field(default_factory=dict)  # its workflow's values, if the plan leaves them out
    formulas: dict[str, Formula] = field(default_factory=dict)  # one for each of `values`
    zone: Zone | None = None  # a coordinator's own zone, which a cron schedule does not follow
    app_path: Setting[str] | None = None  # where a coordinator says that its workflow is
    inherited: tuple[str, ...] = ()  # the job's properties that its workflow gets besides `values`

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


@dataclass(frozen=True, eq=False)
class JobFile:
    """One part, or several (a bundle's coordinators), whose plans follow one another."""

    parts: tuple[JobPart, ...]
    part_column: str | None = None  # the plan's column that names the part
    left_as_written: tuple[str, ...] = ()  # what only a live run knows
    diagnostics: tuple[Finding, ...] = ()
    files: tuple[str, ...] = ()  # every file that was read
    other_names: frozenset[str] = frozenset()  # read or declared outside the templates, as by an Oozie workflow
    runs_once: bool = False  # it is a lone workflow, which has no schedule and runs when it is submitted

    def warn_of_masks(self) -> Self:
        """Warns of the templates in which a secret was masked, and gives the job back."""
        names = (name for part in self.parts for name, template in part.templates.items() if template.is_masked)
        warn_of_masking("secrets are masked in", map(repr, names))
        return self

    @property
    def names_read(self) -> frozenset[str]:
        """Every name that the job reads or declares, whether or not it has a value."""
        return self.other_names.union(*(one.names_read for part in self.parts for one in part.templates.values()))


def check_parts(count: int, file: str | None) -> None:
    if count > limits.PARTS:
        cause = f"there are more than the limit of {limits.PARTS:,} jobs or coordinators"
        raise LimitError(cause, file=file, hint="plan them in several groups")
