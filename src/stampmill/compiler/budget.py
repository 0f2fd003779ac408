"""Bounds the work of compiling, which texts that are each within their limits can still multiply.

Work is counted in steps of about a microsecond, and not timed, so that every machine gives the same answer. `build`
charges for the trees that it makes and `tree` for walking them, so a dialect calls `spend` only for work of its own
that can grow faster than its input and makes no nodes. Outside `limited`, nothing is counted.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from stampmill import limits
from stampmill.errors import LimitError, Span

_T = TypeVar("_T")
_CHARACTERS_IN_A_STEP = 64


class _Budget:
    def __init__(self) -> None:
        self.spent = 0
        self.place: Span | None = None  # the latest that a charge named, since many charges have none
        self.spare: _Budget | None = None


_OPEN: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def limited() -> Iterator[None]:
    """Allows the work inside `limits.STEPS`. If a budget is open already, the work counts toward that one."""
    token = _OPEN.set(_OPEN.get() or _Budget())
    try:
        yield
    finally:
        _OPEN.reset(token)


@contextmanager
def aside() -> Iterator[None]:
    """Counts work that the plan does not need toward a second budget, so that it cannot use up the plan's."""
    if budget := _OPEN.get():
        budget.spare = budget.spare or _Budget()
    token = _OPEN.set(budget and budget.spare)
    try:
        with for_a_part():
            yield
    finally:
        _OPEN.reset(token)


@contextmanager
def for_a_part() -> Iterator[None]:
    """Refunds up to `limits.STEPS_OF_A_PART`, so that no export is refused for having many jobs of the usual size."""
    budget = _OPEN.get() or _Budget()
    before = budget.spent
    yield
    budget.spent = max(before, budget.spent - limits.STEPS_OF_A_PART)


def spend(steps: int, span: Span | None = None, characters: int = 0) -> None:
    """Charges for `steps`, and for copying or scanning so many `characters`."""
    if budget := _OPEN.get():
        budget.spent += steps + characters // _CHARACTERS_IN_A_STEP
        if span:
            budget.place = span
        if budget.spent > limits.STEPS:
            hint = "look for a macro, a variable or an include that doubles itself, or split the text"
            raise LimitError(f"compiling takes more than the limit of {limits.STEPS:,} steps", budget.place, hint=hint)


def metered(items: Iterable[_T], steps: int, span: Span | None = None) -> Iterator[_T]:
    """Yields the items, and charges `steps` for each."""
    for item in items:
        spend(steps, span)
        yield item


def too_deep(what: str, span: Span | None = None) -> LimitError:
    return LimitError(f"{what} nests deeper than the limit of {limits.NESTING}", span)


def check_depth(depth: int, what: str, span: Span | None = None) -> None:
    if depth > limits.NESTING:
        raise too_deep(what, span)
