"""Dates that a template was meant to reach and that no run gives."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
from pyarrow import compute

from stampmill import dialects
from stampmill.checks.granularity import granularity_of, is_steady
from stampmill.checks.rows import ExpandedTemplate, Series, scalar, steps, where
from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.diagnostics import EXAMPLES, Finding, Rule, counted
from stampmill.compiler.segments import DateSegment
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.ops.table import Op
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR
from stampmill.time.patterns.fields import Unit
from stampmill.time.zones import UTC

SKIPPED_DATE = Rule("skipped-date")
_MOST_CLOCKS = 50
_MOST_RUNS_A_DAY = 3  # runs that come more often reach every date, whatever the clocks do
_RARE = 20


def find_skipped_dates(template: ExpandedTemplate) -> Iterator[Finding]:
    """Reports the first instant in the template that is written as a date and misses one."""
    if not (template.rows.has_times and template.segments.uses_time):
        return
    dated = [fields for fields in template.segments.by_clock() if granularity_of(fields) is Unit.DAY]
    if not dated or not len(template.texts) or _is_dense(template):
        return
    if len(dated) > _MOST_CLOCKS:
        template.rows.note(f"only the first {_MOST_CLOCKS} dates of a template were followed from run to run")
    series = template.series(len(template.texts), [])
    for fields in dated[:_MOST_CLOCKS]:
        nodes = postorder([fields[0].instant])
        if any(node.op is Op.INDEX for node in nodes) or not any(node.op is Op.AT for node in nodes):
            continue
        days = _days(template, series, fields[0].instant, fields[0].zone)
        count, examples = _missed_by_24_hours(template, fields[0], series, days) if is_steady(nodes) else (0, [])
        if not count:
            count, examples = _leapt_over(template, series, days, steadily=is_steady(nodes))
        if count:
            message = f"no run gives {counted(count, 'date')} that the template should reach"
            fix = fix_for_a_shifting_date(template, fields)
            yield Finding(SKIPPED_DATE, message, fields[0].node.span, fix, tuple(examples), count)
            return


def fix_for_a_shifting_date(template: ExpandedTemplate, fields: list[DateSegment]) -> str:
    """For a date that some runs repeat or leap over."""
    if any(node.op is Op.ADD_MONTHS for node in postorder([field.instant for field in fields])):
        return "months differ in length, so step by days, or write the month alone"
    if zone := zone_that_is_not_shown(template, fields):
        form = dialects.named(template.parsed.dialect).local_date_form
        return f"the date is UTC's, but the runs follow {zone}, so convert it, as in {form.replace('ZONE', zone)}"
    return "step by calendar days and not by 24 hours, or run further from midnight"


def zone_that_is_not_shown(template: ExpandedTemplate, fields: list[DateSegment]) -> str | None:
    """The zone of the runs, if it is not UTC and yet the fields are written in UTC, as Airflow's `ds` is."""
    schedule = template.rows.schedule
    zone = template.parsed.zone if schedule is None else schedule.zone
    # An f-string steps the zone's wall clock as if it were UTC's, and still shows the zone's date.
    walls = (node.args[1] for node in postorder(field.instant for field in fields) if node.op is Op.WALL)
    zones = [*(field.zone for field in fields), *walls]
    return str(zone) if zone and zone != UTC and all(each.attribute == UTC for each in zones) else None


def _is_dense(template: ExpandedTemplate) -> bool:
    if template.rows.schedule is None:
        return False
    times = template.rows.scheduled
    return bool(len(times) > _MOST_RUNS_A_DAY * ((times[-1].as_py() - times[0].as_py()) // DAY + 1))


def _days(template: ExpandedTemplate, series: Series, instant: Node, zone: Node) -> pa.Array:
    """A date may fail in the rows that do not take its branch of the template. Those rows give null."""
    return series.ordered(template.numbers(build.arith("floor_div", dates.wall(instant, zone), const(DAY)), "null"))


def _date(day: pa.Int64Scalar, later: int = 0) -> str:
    return civil.to_datetime((day.as_py() + later) * DAY).date().isoformat()


def _missed_by_24_hours(
    template: ExpandedTemplate, field: DateSegment, series: Series, days: pa.Array
) -> tuple[int, list[str]]:
    """The dates that steps of calendar days would give, and that steps of 24 hours never do."""

    def by_calendar(node: Node, args: tuple[Node, ...]) -> Node:
        if node.op is Op.SHIFT and (length := node.attribute * args[1].value) % DAY == 0:
            return dates.step(args[0], const(length // DAY), "day", field.zone)
        return build.remake(node, args)

    [instant] = rewrite([field.instant], by_calendar)
    if instant is field.instant:
        return 0, []
    meant = _days(template, series, instant, field.zone)
    missed = where(compute.invert(series.is_among(meant, days)))
    examples = [
        f"no run gives {_date(meant[position])}: {template.label(series.row(position))} gives {_date(days[position])}"
        for position in missed[:EXAMPLES].to_pylist()
        if meant[position].is_valid and days[position].is_valid
    ]
    return compute.count_distinct(meant.take(missed)).as_py(), examples


def _leapt_over(template: ExpandedTemplate, series: Series, days: pa.Array, *, steadily: bool) -> tuple[int, list[str]]:
    """The dates between those of two runs that are only a day apart."""
    leaps, gaps = steps(days), steps(series.ordered(template.instants))
    is_next_day = compute.equal(gaps, scalar(DAY))
    if template.rows.schedule is not None:  # among gaps of a day, one of 25 hours is a long day
        is_next_day = compute.less_equal(gaps, scalar(DAY + HOUR * bool(compute.any(is_next_day).as_py())))
    is_next_day = series.pairs(is_next_day)
    found = where(compute.and_(is_next_day, compute.greater(leaps, scalar(1))))
    if not len(found):
        return 0, []
    # A rounded or chosen date may leap by design, as that of a weekly dataset does.
    if not steadily and len(where(compute.not_equal(leaps, scalar(1)))) * _RARE > len(leaps):
        return 0, []
    found = found.filter(compute.invert(series.is_among(compute.add(days, scalar(1)), days).take(found)))
    examples = [
        f"no run gives {_date(days[position], 1)}: {template.label(series.row(position))} gives {_date(days[position])}"
        f", and the next run {_date(days[position + 1])}"
        for position in found[:EXAMPLES].to_pylist()
    ]
    return (compute.sum(leaps.take(found)).as_py() or 0) - len(found), examples
