"""A frozen dataclass that is quick to define. The standard one compiles six methods, and we define nearly a hundred."""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

_C = TypeVar("_C", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def frozen(*, eq: bool = True, **options: bool) -> Callable[[_C], _C]:
    """Only the type checker refuses an assignment, so a public class keeps the standard decorator."""

    def define(plain: _C) -> _C:
        def initialise_first(self: object, *arguments: object, **named: object) -> None:
            """A run makes objects of few of the classes, so `__init__` is compiled only now, for a subclass."""
            twin: Any = type(made.__name__, (made,), {"__doc__": made.__doc__})
            made.__init__ = dataclasses.dataclass(repr=False, eq=False, **options)(twin).__init__
            made.__init__(self, *arguments, **named)

        plain.__doc__ = plain.__doc__ or plain.__name__  # else one is made from its signature
        made: Any = dataclasses.dataclass(init=False, repr=False, eq=False, **options)(plain)
        made.__init__ = vars(made).get("__init__", initialise_first)
        fields = dataclasses.fields(made)
        compared = attrgetter("__class__", *(each.name for each in fields if each.compare))
        hashed = attrgetter("__class__", *(each.name for each in fields if each.compare and each.hash is not False))
        if "__repr__" not in vars(made):
            made.__repr__ = lambda self: f"{made.__name__}{tuple(getattr(self, f.name) for f in fields if f.repr)}"
        if eq and "__eq__" not in vars(made):
            made.__eq__ = lambda self, other: type(other) is type(self) and compared(self) == compared(other)
            made.__hash__ = vars(made).get("__hash__") or (lambda self: hash(hashed(self)))
        return made  # type: ignore[no-any-return]

    return define
