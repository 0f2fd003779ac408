"""What a check gives: findings, as data and as text, each under its rule."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from stampmill.errors import Error, Span, UndefinedNameError

EXAMPLES = 3  # the most that a finding shows


class Rule(str):
    """A kind of fault. To users it is just its name, which findings carry, `ignore` takes and docs/check.md lists.

    Each is defined once, beside the code that finds the fault and words its message and its fix.
    """

    names: ClassVar[set[str]] = set()  # of the rules in the modules that have been imported
    is_per_template: bool  # reported for each template of a job, even if they share the place at fault
    is_warned_of: bool  # a dialect finds it, and the commands that expand a template print it too

    def __new__(cls, name: str, *, is_per_template: bool = False, is_warned_of: bool = False) -> Self:
        rule = super().__new__(cls, name)
        rule.is_per_template, rule.is_warned_of = is_per_template, is_warned_of
        cls.names.add(name)
        return rule


# Several modules find each of these.
INVALID_JOB = Rule("invalid-job")
INVALID_TEMPLATE = Rule("invalid-template")
UNDEFINED_NAME = Rule("undefined-name")
UNUSED_NAME = Rule("unused-name")
VARIABLE_IN_STRING = Rule("variable-in-string")
YEAR_WITH_WEEK = Rule("year-with-week", is_warned_of=True)


class Readable:
    """A notebook shows it as `print` does."""

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True)
class Finding(Readable):
    """One fault. `count` is how many runs or dates it touches, if runs were checked, and `name` the job's template."""

    rule: Rule
    message: str
    span: Span | None = field(default=None, repr=False)
    mend: str | None = None
    examples: tuple[str, ...] = ()
    count: int | None = None
    name: str | None = None
    file: str | None = None
    lacks_a_value: bool = field(default=False, repr=False)  # a name with no value is the cause, whatever the rule

    @classmethod
    def of_error(cls, rule: Rule, error: Error) -> Finding:
        message = str(error.but(span=None, hint=None, file=None, trail=()))
        lacks_a_value = isinstance(error, UndefinedNameError)
        return cls(rule, message, error.span, error.hint, error.trail, file=error.file, lacks_a_value=lacks_a_value)

    def as_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        span = self.span
        return {
            "rule": self.rule,
            "message": self.message,
            "file": (span and span.source.name) or self.file,
            "line": span and span.line,
            "column": span and span.column,
            "name": self.name,
            "excerpt": span.excerpt() if span else [],
            "count": self.count,
            "examples": list(self.examples),
            "mend": self.mend,
        }

    def __str__(self) -> str:
        span = self.span
        file = None if span and span.source.name else self.file
        place = [f"at {span}" if span else "", f"in {self.name!r}" if self.name else "", f"in {file}" if file else ""]
        lines = [", ".join(filter(None, place))] if any(place) else []
        lines += [f"  {line}" for line in (span.excerpt() if span else ())]
        lines += self.examples
        lines += [f"fix: {self.mend}"] if self.mend else []
        return "\n  ".join([f"{self.rule}: {self.message}", *lines])


class RunsLeftOut(str):
    """The note that the end of a schedule was not checked."""

    ADVICE = "were not checked: give start (--from) and end (--to) for others"


class Findings(Readable, list[Finding]):
    """A list, which is empty when all is well. `notes` say what was left unchecked, and a folder has a `summary`."""

    def __init__(self, findings: Iterable[Finding] = (), notes: Iterable[str] = (), summary: str | None = None) -> None:
        super().__init__(findings)
        self.notes, self.summary = list(dict.fromkeys(notes)), summary

    def __str__(self) -> str:
        total = self.summary or (counted(len(self), "finding") if self else "no findings")
        return "\n\n".join([*map(str, self), "\n".join([*(f"note: {note}" for note in self.notes), total])])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
