"""What Airflow 3 would change in some DAGs, and a patch that is proved to keep what can be kept."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextvars import copy_context
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, cast

import pyarrow as pa

from stampmill.compiler import budget
from stampmill.compiler.diagnostics import Finding
from stampmill.compiler.tree import SubtreeNumbers
from stampmill.dialects import airflow
from stampmill.dialects.airflow.context import REMOVED, REMOVED_NAME
from stampmill.dialects.airflow.dags.declarations import Dag
from stampmill.dialects.airflow.dags.job import DagCompiler
from stampmill.dialects.airflow.dags.reader import DagReader
from stampmill.dialects.airflow.dags.timing import Timing, written_schedule
from stampmill.dialects.common.discovery import files_beneath, recognise
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import EDITED, TEXT_SUFFIXES, read_bytes
from stampmill.errors import Error, Source, Span, UsageError
from stampmill.jobs.masking import masked_job
from stampmill.jobs.model import JobPart, NoJobError, Sensor
from stampmill.migrate import patch
from stampmill.records.inputs import Inputs
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.airflow import DagSchedule, Trigger
from stampmill.time.civil import DAY, MILLISECOND
from stampmill.time.moments import Moment, When, bound, clock
from stampmill.time.zones import UTC

_YEAR, _RUNS_AT_ONCE = 366 * DAY, 1000
_IN_A_TAG = re.compile(rf"\{{[{{%][^{{}}]{{0,200}}?(?<![\w.'\"])({'|'.join(REMOVED)})\b(?!=)")


class Versions(NamedTuple):
    """A DAG as Airflow 2 reads it, and as Airflow 3 does."""

    dag: Dag
    old: JobPart
    new: JobPart
    refused: list[str]

    @property
    def schedules(self) -> tuple[DagSchedule, DagSchedule]:
        return cast(DagSchedule, self.old.schedule), cast(DagSchedule, self.new.schedule)

    @property
    def removed_names(self) -> list[tuple[str, Finding, Span]]:
        found = ((name, each) for name, parsed in self.new.templates.items() for each in parsed.diagnostics)
        return [(name, each, each.span) for name, each in found if each.rule is REMOVED_NAME and each.span]


class Upgrade:
    """`window` holds the starts of the runs to compare. `catchup` is the site's `catchup_by_default`, if known."""

    def __init__(self, path: str, settings: Settings, window: tuple[When | None, ...], catchup: bool | None) -> None:
        self._settings, self._catchup = settings, catchup
        self._window = start, end = [bound(each, UTC).in_zone(UTC) if each else None for each in window]
        if start and end and start > end:
            raise UsageError("the start (--from) is after the end (--to)")
        self.notes: list[str] = []
        self.dags: dict[tuple[str, str], Versions] = {}  # by file and id
        files = files_beneath(path, self.notes) if (is_folder := os.path.isdir(path)) else [os.path.normpath(path)]
        for file in [one for one in files if recognise(one, [airflow.DIALECT])] if is_folder else files:
            try:
                self.dags |= self._read(file)
            except Error as error:
                if not is_folder:
                    raise
                self.notes += [f"{file} was not compared: {error.cause}"] * (not isinstance(error, NoJobError))
        if not (self.dags or self.notes):
            raise UsageError(f"there is no DAG beneath {path}")
        self._left = dict(self.dags)
        found = (span for dag in self.dags.values() for _, _, span in dag.removed_names)
        seen = {(os.path.abspath(str(span.source.name)), span.line, span.text.rpartition(".")[2]) for span in found}
        for file in (one for one in files if one.endswith((".py", *TEXT_SUFFIXES))):
            source = Source(read_bytes(Path(file)).decode("latin-1"), file)
            spans = (source.span(*each.span(1)) for each in _IN_A_TAG.finditer(source.text))
            unseen = (span for span in spans if (os.path.abspath(file), span.line, span.text) not in seen)
            self.notes += (f"{span}: no task was seen to use this {span.text}, so it stays" for span in unseen)

    def _read(self, file: str) -> dict[tuple[str, str], Versions]:
        reader, parts = DagReader(Path(file), self._settings), list[tuple[JobPart, ...]]()
        dags = budget.limited()(reader.read)()
        for compiler in (DagCompiler(reader, dags, version, is_for_upgrade=True) for version in (2, 3)):
            if compiler.needed == 3:
                self.notes.append(f"{file} is written for Airflow 3 already")
                return {}
            job = budget.limited()(compiler.job)()
            self.notes += (f"{file}: {note}" for note in job.notes if not parts)
            parts.append((job if self._settings.show_secrets else masked_job(job, huawei=False)).parts)
        found = zip(dags, *parts, map(compiler.refused_by_3, dags), strict=True)
        return {(file, each.old.name): each for each in map(Versions._make, found)}

    def report(self) -> list[str]:
        """A paragraph for each DAG that changes. After `patch`, it tells what the patch leaves."""
        changes = {key: list(self._changes(each)) for key, each in self._left.items()}
        titled = ([f"{name} ({file})", *lines] for (file, name), lines in changes.items() if lines)
        return ["\n".join(lines).replace("\n", "\n  ") for lines in titled]

    def _changes(self, dag: Versions) -> Iterator[str]:
        old, new = dag.schedules
        yield from (f"Airflow 3 refuses {each}" for each in dag.refused)
        yield from dict.fromkeys(f"{each.message}, at {span}" for _, each, span in dag.removed_names)
        if old.sample and "catchup" not in dag.new.settings and self._catchup is not False:
            doubt = "" if self._catchup else ", unless your site has it off already: give --catchup-by-default"
            yield f"catchup is left out, so it turns off{doubt}"
        if old.refusal or not old.has_dates_of(new):
            runs = (f"{one.firing} in {one.zone}, from {one.start}" if one.sample else "none" for one in (old, new))
            yield from () if old.refusal else [_both("its runs", *runs)]
            return
        dates, starts = self._runs(old, *self._window)
        new_dates = dates if old.rule == new.rule else starts
        if dates and new_dates is not dates:
            date, start = Moment(dates[0], UTC), Moment(starts[0], UTC)
            texts = f"{date}, with a data interval up to the start", f"{start}, with an empty data interval"
            yield _both(f"the logical date of the run that starts at {start}", *texts)
        waits = ((each, self._wait(each, dates, new_dates)) for each in dag.old.sensors if dates)
        yield from (f"the sensor {each.task} waits for a run of {each.other} {wait}" for each, wait in waits if wait)
        failing = {name for name, _, _ in dag.removed_names}
        found = _differences(dag.old, dag.new, dates, new_dates)
        yield from (_both(name, *texts) for name, texts in found if name.partition(", part")[0] not in failing)

    def _runs(self, schedule: DagSchedule, start: int | None, end: int | None) -> tuple[Any, Any]:
        """The logical dates of the runs that start in a window, and their starts. If none does, the default is used."""
        today, (first, last) = clock() // DAY * DAY, schedule.bounds
        if not schedule.sample:
            return [today], [today]
        since = start or max(first, min(today, min(last, end or last) - _YEAR))
        shift = schedule.rule.interval if isinstance(schedule.rule, Trigger) else 0
        until = max(since, end or since + _YEAR)
        runs = schedule.window(Moment(since - 2 * _YEAR, UTC), Moment(until - shift, UTC))
        if isinstance(schedule.rule, Trigger):
            dates = runs.window(Moment(since - shift, UTC)).instants()
            starts = [date + shift for date in dates]
        else:  # a run starts at the next one's logical date
            dates = runs.window(runs.window(None, Moment(since, UTC)).last).instants()
            dates, starts = dates[:-1], list(dates[1:])
        return (dates, starts) if dates or not (start or end) else self._runs(schedule, None, None)

    def _wait(self, sensor: Sensor, dates: Any, new_dates: Any) -> str | None:
        """How the run that a sensor waits for changes, in the first run in which it does."""
        others = [each.schedules for (_, name), each in self._left.items() if name == sensor.other]
        if sensor.delta is None or len(others) != 1 or not others[0][0].sample:
            doubt = "which is the same run only if that DAG has the same period"
            return None if dates is new_dates else f"of a date {_spelt(new_dates[0] - dates[0])}, {doubt}"
        (old, new), delta = others[0], sensor.delta // MILLISECOND
        start_of = dict(zip(*self._runs(old, dates[0] - delta, new_dates[-1] - delta + _YEAR), strict=True))
        for date, new_date in ((one - delta, other - delta) for one, other in zip(dates, new_dates, strict=True)):
            if date in start_of and not (new_date in start_of and old.has_dates_of(new)):
                return "that its schedule does not have"
            start = start_of.get(new_date, 0) if old.rule == new.rule else new_date
            if later := start - start_of.get(date, start):
                return f"that starts {_spelt(later)}"
        return None

    def patch(self) -> str:
        """A DAG whose proof fails gets no edit, since one that loads with other dates is worse than one that fails."""
        files, wanted, unproved = dict.fromkeys(file for file, _ in self.dags), {}, set()
        schedules: dict[str, list[Any]] = defaultdict(list)  # all that each call of `DAG` may be given
        blind = (budget.limited()(DagReader(Path(file), self._settings, is_blind=True).read)() for file in files)
        for each in chain(*blind, (versions.dag for versions in self.dags.values())):
            schedules[str(each.place.span)] += getattr(given := written_schedule(each, 2), "choices", ()) or [given]
        for key, dag in self.dags.items():
            values, schedule = schedules[str(dag.dag.place.span)], dag.schedules[0]
            call = patch.call_edits(dag.dag, Timing(dag.dag, 2, self._settings).zone, values, self._catchup)
            unproved |= set() if all(edit.text for edit in call) else {key}
            is_fixed = all(value == values[-1] for value in values)
            spans = (span for _, _, span in dag.removed_names if not span.source.is_one_line)
            wanted[key] = {*call, *(patch.name_edit(span, schedule, is_fixed) for span in spans)}
        # DAGs that share a place must agree on its text.
        choices = Counter(edit[:3] for edit in set().union(*wanted.values()) if edit.start < edit.end)
        while True:
            barred = {str(self.dags[key].dag.place.span) for key in unproved}  # one call may make several DAGs
            unproved = {key for key, each in self.dags.items() if str(each.dag.place.span) in barred}
            edits = {edit for key in wanted.keys() - unproved for edit in wanted[key]}
            texts = patch.patched(edit for edit in edits if edit.text and choices[edit[:3]] < 2)
            (with_edits := copy_context()).run(EDITED.set, texts)
            self._left = {key: each for file in files for key, each in with_edits.run(self._read, file).items()}
            if not (failed := {key for key in self.dags.keys() - unproved if not self._is_kept(key)}):
                break
            unproved |= failed
        self.notes += (f"{file}: {name} is left unpatched, since no edit was proved" for file, name in sorted(unproved))
        return "".join(patch.unified_diff(texts, self._settings.show_secrets))

    def _is_kept(self, key: tuple[str, str]) -> bool:
        """The patched DAG must have the old runs in both versions, and under 2, where all names exist, each value."""
        before, after = self.dags[key], self._left.get(key)
        schedule = before.schedules[0]
        if not after or schedule.refusal or after.schedules != (schedule, schedule):
            return False
        dates, _ = self._runs(schedule, *self._window)
        has_all = before.old.templates.keys() == after.old.templates.keys()
        return has_all and bool(dates) and not any(_differences(before.old, after.old, dates, dates))


def _differences(old: JobPart, new: JobPart, *dates: Any) -> Iterator[tuple[str, tuple[str, ...]]]:
    """For each value that differs in some run, the first line that does. `dates` are the logical dates of each side."""
    olds, news = old.templates | old.unplanned, new.templates | new.unplanned
    for name, sides in ((name, (olds[name], news[name])) for name in olds if name in news):
        numbers = SubtreeNumbers([each.tree for each in sides])
        if numbers[sides[0].tree] == numbers[sides[1].tree] and (dates[0] is dates[1] or sides[0].tree.is_const):
            continue
        runners = [TemplateRunner([Output(each, "none", "text")], "auto") for each in sides]
        for first in range(0, len(dates[0]), _RUNS_AT_ONCE):
            times = (pa.array(each[first : first + _RUNS_AT_ONCE], pa.timestamp("ms", "UTC")) for each in dates)
            one, other = (each.table(Inputs(at=next(times), on_error="null"))["text"] for each in runners)
            if not one.equals(other):
                texts = next(pair for pair in zip(one.to_pylist(), other.to_pylist(), strict=True) if len({*pair}) > 1)
                lines = zip_longest(*(str(text).split("\n") for text in texts), fillvalue="")
                yield name, next(pair for pair in lines if len({*pair}) > 1)
                break


def _both(subject: str, *texts: str) -> str:
    return f"{subject}\n  2: {texts[0].strip()}\n  3: {texts[1].strip()}"


def _spelt(later: int) -> str:
    return f"{str(abs(later) * MILLISECOND).removesuffix(', 0:00:00')} {'later' if later > 0 else 'earlier'}"
