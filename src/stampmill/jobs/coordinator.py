"""What an Oozie coordinator has beyond the job model: datasets, their instances, input logic and formulas."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node
from stampmill.frozen import frozen
from stampmill.jobs.model import JobPart, Paths, Setting, text_of
from stampmill.time.moments import Moment
from stampmill.time.zones import Zone


@frozen(eq=False)
class Formula:
    """What a translation of a column needs besides its template. It holds no secret, even if the plan shows them."""

    written: str
    obstacle: str | None = None  # why no other tool can compute it
    with_secrets_named: Node | None = None  # if it has secrets: its tree with a column for each, whose hint says which


@frozen()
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


@frozen(eq=False, kw_only=True)
class Event(Paths):
    """The instances of a dataset that each run reads or writes."""

    name: str
    dataset: str  # a key of `CoordinatorPart.datasets`
    instances: tuple[str, ...]  # as written: a list of them, or the start and the end if `is_range`
    is_range: bool
    is_live: bool  # only a live run knows the instances, so the column holds expressions in place of some URIs


@frozen()
class InputLogic:
    """Which inputs a run waits for, if it need not have all of them. A leaf names one input."""

    operator: Literal["and", "or", "combine", "input"]
    operands: tuple[InputLogic, ...] = ()
    event: str | None = None  # a leaf's key of `CoordinatorPart.inputs`
    name: str | None = None
    minimum: Setting[int] | None = None  # this many instances are enough
    wait: Setting[int] | None = None  # how many minutes a run waits for more once it has the minimum

    def __str__(self) -> str:
        """Such as `or(a[min=2], b)`."""
        text = self.event or f"{self.operator}({', '.join(map(str, self.operands))})"
        options = {"name": self.name, "min": self.minimum, "wait": self.wait}
        return text + "".join(f"[{name}={value}]" for name, value in options.items() if value is not None)


@frozen(eq=False, kw_only=True)
class CoordinatorPart(JobPart):
    """Its `settings` are its controls: concurrency, execution, timeout (in minutes) and throttle."""

    inputs: Mapping[str, Event]
    outputs: Mapping[str, Event]
    zone: Zone  # its own, which a cron schedule does not follow
    datasets: dict[str, Dataset]  # those that an event uses
    input_logic: InputLogic | None
    formulas: dict[str, Formula]  # by column, for `values`, `inputs` and `outputs`
    app_path: Setting[str] | None  # where it says that its workflow is
    inherited: tuple[str, ...]  # the job's properties that its workflow gets besides `values`

    def implied_settings(self) -> dict[str, str | None]:
        own = {"input-logic": text_of(self.input_logic), "name": self.name, "app-path": text_of(self.app_path)}
        return super().implied_settings() | own
