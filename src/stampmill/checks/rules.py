"""What applies to all rules, and the rules that need no run. `render` uses these, so they must not load pyarrow.

To add a rule, define a `Rule` beside the code that finds its fault, and give it a row in docs/check.md.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module

from stampmill import checks, dialects
from stampmill.checks.literal_text import find_colons, find_strftime_in_java, find_unexpanded_macros
from stampmill.checks.outline import Outline, share_lone_kinds
from stampmill.checks.wrong_fields import Illustrator, find_mixed_dates, find_wrong_fields
from stampmill.compiler.diagnostics import Finding, Rule
from stampmill.compiler.parsed import Parsed
from stampmill.errors import UsageError, shown, suggest


def all_rules() -> list[str]:
    """The name of every rule. It is slow, since it imports each module that may define one."""
    for package in checks, dialects:
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    return sorted(Rule.names)


def checked_rules(names: str | Iterable[str]) -> frozenset[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if str(name) not in Rule.names and name not in (known := all_rules()):
            hint = suggest(str(name), known, f"the rules are {', '.join(known)}")
            raise UsageError(f"unknown rule {shown(name)}", hint=hint)
    return frozenset(listed)


def find_pattern_faults(template: Outline, illustrate: Illustrator | None = None) -> Iterator[Finding]:
    yield from find_wrong_fields(template, illustrate)
    for find in find_mixed_dates, find_unexpanded_macros, find_strftime_in_java, find_colons:
        yield from find(template)


def pattern_mistakes(templates: Mapping[str | None, Parsed]) -> list[Finding]:
    """What the commands that expand warn of, in a job's templates or in one template under the name None."""
    outlines = {name: Outline(parsed, lambda _: None) for name, parsed in templates.items()}
    share_lone_kinds(list(outlines.values()))
    found: list[Finding] = []
    for name, outline in outlines.items():
        own = [*(each for each in outline.parsed.diagnostics if each.rule.is_warned_of), *find_pattern_faults(outline)]
        found += (replace(each, name=name, file=next(iter(outline.parsed.files), None)) for each in own)
    return distinct_findings(found)


def distinct_findings(findings: Iterable[Finding]) -> list[Finding]:
    """A dataset or a property that several values use shows its fault in each, but is reported once."""
    distinct: dict[object, Finding] = {}
    for finding in findings:
        place = finding.examples if finding.rule.is_per_template else finding.span or finding.name
        distinct.setdefault((finding.rule, finding.message, place), finding)
    return list(distinct.values())
