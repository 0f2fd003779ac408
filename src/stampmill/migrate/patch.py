"""The edits that keep an Airflow 2 DAG's runs and values under Airflow 3, and the diff that they come to."""

from __future__ import annotations

import ast
import difflib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from stampmill.dialects.airflow.context import REMOVED
from stampmill.dialects.airflow.dags.declarations import Dag
from stampmill.dialects.airflow.dags.timing import SCHEDULE_KEYS
from stampmill.dialects.airflow.dags.values import Site, Unknown
from stampmill.dialects.common.sources import read_bytes
from stampmill.errors import Span, UsageError
from stampmill.redaction import spelt_secrets, starred
from stampmill.schedules.airflow import DagSchedule, Trigger, spelt_timedelta
from stampmill.time.civil import DAY, MILLISECOND
from stampmill.time.moments import Moment
from stampmill.time.zones import Zone

_CRON, _DELTA = "CronDataIntervalTimetable", "DeltaDataIntervalTimetable"
_DAILY = f"schedule={_DELTA}(timedelta(days=1))"
_TAG_MARKS = (("{{", "{%"), ("}}", "%}"))
_TWO_LEAP_YEARS = 9 * 366 * DAY


class Edit(NamedTuple):
    file: str
    start: int
    end: int
    text: str | None  # None if what stands there has no equal

    @classmethod
    def of(cls, span: Span, text: str | None, length: int | None = None) -> Edit:
        end = span.end if length is None else span.start + length
        return cls(os.path.realpath(str(span.source.name)), span.start, end, text)


def name_edit(span: Span, schedule: DagSchedule, is_fixed: bool) -> Edit:
    """No equal holds a quote, since it may go into a Python string. `is_fixed` is false if environments differ."""
    holder, dot, name = span.text.rpartition(".")
    (which, _, form), equal = name.partition("_"), REMOVED.get(name)
    # Outside a tag stands a name that Python puts into one, and that may have other uses.
    opener, closer = (max(span.source.text.rfind(each, 0, span.start) for each in marks) for marks in _TAG_MARKS)
    if opener <= closer or (which in ("next", "prev") and isinstance(schedule.rule, Trigger)):
        equal = None
    elif which == "prev" and is_fixed and (time := _step_back(schedule)):
        equal = f"{time} | {form}" if form.startswith("ds") else time
    elif name in ("yesterday_ds", "tomorrow_ds"):
        equal = f"macros.ds_add(ds, {-1 if which == 'yesterday' else 1})"
    return Edit.of(span, equal and (f"({equal})" if "|" in equal else holder + dot + equal))


def _step_back(schedule: DagSchedule) -> str | None:
    runs = schedule.window(schedule.start, Moment(schedule.start.instant + _TWO_LEAP_YEARS, schedule.start.zone))
    steps = {later - earlier for earlier, later in pairwise(runs.instants())}
    return f"(logical_date - macros.{spelt_timedelta(steps.pop() * MILLISECOND)})" if len(steps) == 1 else None


def call_edits(dag: Dag, zone: Zone | None, values: list[Any], catchup: bool | None) -> list[Edit]:
    """`values` are all the schedules that this call of `DAG` may be given, in other environments too."""
    module, call = dag.place
    keywords, edits = {each.arg: each for each in getattr(call, "keywords", ())}, []
    added = [_DAILY] * dag.arguments.keys().isdisjoint(SCHEDULE_KEYS)
    added += [f"catchup={catchup}"] * (catchup is not None and dag.get("catchup") is None and any(values))
    for key in keywords.keys() & SCHEDULE_KEYS:
        edits.append(Edit.of(Site(module, keywords[key]).span, "schedule", len(key)))
        edits += _timetables(Site(module, keywords[key].value), values, zone)
    if added and keywords and None not in keywords:  # what `**` holds for another caller could clash
        span = Site(module, call.keywords[-1]).span
        indent = span.source.text[span.start - span.column + 1 : span.start]
        gap = " " if indent.strip() else f"\n{indent}"
        edits.append(Edit.of(span, "".join(f"{each},{gap}" for each in added), 0))
    needed = {name: "airflow.timetables.interval" for name in (_CRON, _DELTA) if name in str(edits)}
    needed |= {"timedelta": "datetime"} if _DAILY in str(edits) else {}
    return edits + [_import(dag.place, package, name) for name, package in needed.items() if name not in module.names]


def _timetables(place: Site, values: list[Any], zone: Zone | None) -> Iterator[Edit]:
    node, span = place.node, place.span
    if isinstance(node, ast.IfExp):
        for branch in node.body, node.orelse:
            yield from _timetables(place._replace(node=branch), values, zone)
        return
    kinds = set(map(_kind, [node.value] if isinstance(node, ast.Constant) else values))
    if kinds - {None, Unknown} in ({_CRON}, {_DELTA}) and zone and not zone.fixed_offset:  # Airflow reads no "+02:00"
        timetable = f'{_CRON}({span.text}, timezone="{zone}")' if _CRON in kinds else f"{_DELTA}({span.text})"
        yield Edit.of(span, timetable if len(kinds) == 1 else f"({timetable} if {span.text} else None)")
    elif kinds - {None, ""}:
        yield Edit.of(span, None)


def _kind(schedule: Any) -> object:
    """The timetable that Airflow 2 makes of it. It is empty for what both versions read alike."""
    if isinstance(schedule, Unknown):
        return "" if schedule.call else Unknown
    if isinstance(schedule, str):
        return "" if schedule in ("@once", "@continuous") else _CRON
    return _DELTA if hasattr(schedule, "days") else None if schedule is None else ""


def _import(place: Site, package: str, name: str) -> Edit:
    """It goes after the last import above the statement that needs it."""
    module = place.module
    earlier = [node for node in ast.parse(module.source.text).body if (node.end_lineno or 0) < place.node.lineno]
    imports = [node for node in earlier if isinstance(node, ast.Import | ast.ImportFrom)]
    last = (imports or earlier)[-1:]
    start = module.offset((last[0].end_lineno or 0) + 1 if last else 1, 0)
    return Edit.of(module.source.span(start, start), f"from {package} import {name}\n")


def patched(edits: Iterable[Edit]) -> dict[str, str]:
    """The new text of each file. Edits count in text whose line ends are LF, and the file keeps its own."""
    texts: dict[str, str] = {}
    for file, start, end, text in sorted(edits, reverse=True):
        old = texts.get(file) or read_bytes(Path(file)).decode()
        start, end = (len(re.findall(rf"(?s)\A\ufeff?(?:\r\n|.){{{each}}}", old)[0]) for each in (start, end))
        texts[file] = old[:start] + str(text).replace("\n", "\r\n" if "\r\n" in old else "\n") + old[end:]
    return texts


def unified_diff(texts: dict[str, str], shows_secrets: bool) -> Iterator[str]:
    for file in sorted(texts):
        name = Path(os.path.relpath(file)).as_posix()
        old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (read_bytes(Path(file)).decode(), texts[file]))
        hidden = set() if shows_secrets else _secret_lines("".join(old)) | _secret_lines(texts[file])
        context = 1 if hidden else 3  # git needs one line of it
        for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", n=context):
            if line[1:].rstrip("\n") in hidden:
                hint = "give --show-secrets, and pipe the diff to git apply"
                raise UsageError("the diff would show a line that holds a password", file=name, hint=hint)
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _secret_lines(text: str) -> set[str]:
    return set(text.split("\n")).difference(starred(text, spelt_secrets(text)).split("\n"))
