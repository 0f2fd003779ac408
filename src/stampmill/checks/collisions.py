"""Runs that do not map one to one to texts: two runs that give the same text, and dates that no run gives."""

from __future__ import annotations

import secrets
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute

from stampmill import dialects
from stampmill.arrow_compat import large_strings
from stampmill.checks.outline import cycle_of, drops_seconds, elapsed_in, granularity_of, is_steady
from stampmill.checks.rows import ExpandedTemplate, Series, scalar, steps, where
from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.diagnostics import EXAMPLES, Finding, Rule, counted
from stampmill.compiler.segments import DateSegment
from stampmill.compiler.tree import Node, postorder, rewrite
from stampmill.engine import EngineName
from stampmill.ops.table import Op
from stampmill.ops.values import INT_MAX
from stampmill.time import civil
from stampmill.time.civil import DAY, HOUR, MINUTE
from stampmill.time.patterns import Field, FieldKind, Offset
from stampmill.time.patterns.fields import FIELD_UNITS, Unit
from stampmill.time.zones import UTC

COLLISION = Rule("collision", is_per_template=True)
_RARE = 20  # sharing or leaping is the exception if at most one row in this many does it
_FIRST_FEW = 1000
SKIPPED_DATE = Rule("skipped-date")
_MOST_CLOCKS = 50
_MOST_RUNS_A_DAY = 3  # runs that come more often reach every date, whatever the clocks do


def find_collisions(template: ExpandedTemplate) -> Iterator[Finding]:
    """Looks for runs that collide in time, and if there are none, for records that collide by their cells."""
    found = _in_time(template) if template.segments.uses_time else None
    if found is None and template.rows.record_count > 1 and template.columns:
        found = _in_cells(template)
    if found:
        yield found


def _in_time(template: ExpandedTemplate) -> Finding | None:
    fields = template.segments.dates
    granularity, cycle = granularity_of(fields), cycle_of(fields)
    if granularity is None or not cycle or len(template.texts) < 2:
        return None
    if len(fields) == 1 and any(FIELD_UNITS[kind] < granularity for kind in template.lone_kinds):
        return None  # it is one part of a date, such as `month` beside `day`, and the finest part is judged
    texts, times, order = _in_order_of_time(template)
    if len(times) < 2:
        return None
    if is_steady(template.segments.nodes):
        runs = times if template.rows.schedule is None else template.rows.scheduled
        least = max(_least_apart(granularity, runs), MINUTE * any(map(drops_seconds, template.segments.nodes)))
        found = repeats(texts, template.rows.engine, times, least, cycle)
    else:
        # The fields say nothing of how long a text is meant to last, so the runs themselves must.
        found = repeats(texts, template.rows.engine, times, 1, cycle)
        if template.rows.schedule is None or found.total * _RARE > len(texts):
            return None
    if not len(found.later):
        return None
    apart = times[found.later[0].as_py()].as_py() - times[found.earlier[0].as_py()].as_py()
    if order is not None:
        found = found._replace(later=order.take(found.later), earlier=order.take(found.earlier))
    message = f"{counted(len(found.later), 'run')} would repeat the text of an earlier one"
    return _finding(template, found, message, _fix_for(template, granularity, apart))


def _in_order_of_time(template: ExpandedTemplate) -> tuple[pa.ChunkedArray, pa.Int64Array, pa.Array | None]:
    texts = template.texts
    times = template.instants[: len(texts)]
    if template.has_own_order:
        return texts, times, None
    if (zones := _zones(template)) is not None:  # nine o'clock in Tokyo and in Paris share a name by design
        texts = compute.binary_join_element_wise(zones[: len(texts)], texts, large_strings([""]).cast(pa.string())[0])
    order = compute.sort_indices(times)[: len(times) - times.null_count]
    if template.rows.schedule is not None and zones is None:
        return texts, times, None
    return texts.take(order), times.take(order), order


def _zones(template: ExpandedTemplate) -> pa.ChunkedArray | None:
    """A text for each row's zone, if the rows are not all in one."""
    if name := template.rows.inputs.tz_column:
        return template.cells([build.column(name)])
    if template.parsed.zone or template.rows.schedule is not None:
        return None
    offset = build.arith("sub", dates.wall(dates.at()), dates.epoch(dates.at(), dates.IN_UTC))
    extremes = compute.min_max(template.numbers(offset)).as_py()
    is_one_zone = extremes["min"] is None or extremes["max"] - extremes["min"] <= HOUR
    return None if is_one_zone else template.cells([build.number(offset)])


def _least_apart(granularity: Unit, times: pa.Int64Array) -> int:
    """Runs closer than the granularity share texts by design, but no text should outlast it. Other runs share none."""
    shortest, longest = elapsed_in(granularity)
    if shortest == longest:
        return longest
    gaps = steps(times)
    is_close = compute.and_(compute.greater(gaps, scalar(0)), compute.less(gaps, scalar(shortest)))
    return longest if compute.any(is_close).as_py() else 1


def _fix_for(template: ExpandedTemplate, granularity: Unit, apart: int) -> str:
    if granularity <= HOUR and apart <= 2 * HOUR:
        offset = template.pattern_syntax.spell_field(Field(FieldKind.OFFSET, style=Offset(zero="Z")))
        other_way = f"add the offset ({offset}) to the pattern, or " if offset else ""
        return f"if a clock change is the cause, {other_way}use UTC"
    fields = template.segments.dates
    # The text lasts little longer than it should, so no field is missing.
    is_shifting = apart <= elapsed_in(granularity)[1] or any(
        node.op is Op.ADD_MONTHS for node in template.segments.nodes
    )
    if is_shifting and (granularity is Unit.DAY or zone_that_is_not_shown(template, fields)):
        return fix_for_a_shifting_date(template, fields)
    return "add or correct the field that tells these runs apart"


def _in_cells(template: ExpandedTemplate) -> Finding | None:
    """Records repeat a text by design, unless their cells differ and run together, or nearly all are unique."""
    if template.rows.schedule is not None:
        if not len(template.rows.scheduled):
            return None
        first = template.rows.run_time(0)
        template = ExpandedTemplate(template.parsed, template.escape, template.rows.at(first))
    engine = template.rows.engine
    found = repeats(template.texts, engine)
    if not found.total or not is_steady(template.segments.nodes):
        return None
    cells = template.cells(template.columns)
    if len(cells) < len(template.texts):
        return None
    if repeats(cells, engine).total * _RARE <= len(cells):
        fix = "remove the repeated records, or add the column that tells them apart"
    else:
        differ = where(compute.not_equal(cells.take(found.later), cells.take(found.earlier)).combine_chunks())
        if not len(differ) or any(node.op in (Op.TRIM, Op.LATE) for node in template.segments.nodes):
            return None
        found = found._replace(later=found.later.take(differ), earlier=found.earlier.take(differ))
        fix = "put something between the placeholders that no cell holds"
    message = f"{counted(len(found.later), 'record')} would repeat the text of an earlier one"
    return _finding(template, found, message, fix)


def _finding(template: ExpandedTemplate, found: Repeats, message: str, fix: str) -> Finding:
    pairs: dict[int, int] = {}
    firsts = (rows[:_FIRST_FEW].to_pylist() for rows in (found.earlier, found.later))
    for earlier, later in zip(*firsts, strict=True):
        pairs.setdefault(earlier, later)
    examples = tuple(
        f"{template.label(earlier)} and {template.label(later)} both give "
        + template.shown(template.texts[later].as_py())
        for earlier, later in list(pairs.items())[:EXAMPLES]
    )
    return Finding(COLLISION, message, template.span, fix, examples, len(found.later))


class Repeats(NamedTuple):
    total: int  # rows that repeat a text, however soon
    later: pa.Int32Array  # those of them that come late enough, in order
    earlier: pa.Int32Array  # for each of these, the first row with its text


def repeats(
    texts: pa.ChunkedArray, engine: EngineName, times: pa.Int64Array | None = None, least: int = 0, cycle: int = INT_MAX
) -> Repeats:
    """A repeat is listed if it comes `least` or more after the first row with its text, by the rising `times`.

    A text that comes back after `cycle` or more counts as new. A null or empty text repeats nothing.
    """
    assert texts.type == pa.string()
    if engine == "native":
        from stampmill_native.distinct import find_repeats

        # A fresh seed, so that no file of records can be made to crowd one part of the table.
        seed = secrets.randbits(64)
        chunks = [chunk for chunk in texts.chunks if len(chunk)]
        total, count, *buffers = find_repeats(chunks, times, least, cycle, seed, pa.allocate_buffer)
    else:
        total, later, earlier = _in_python(texts, times, least, cycle)
        count, buffers = len(later), [pa.py_buffer(later), pa.py_buffer(earlier)]
    return Repeats(total, *(pa.Array.from_buffers(pa.int32(), count, [None, buffer]) for buffer in buffers))


def _in_python(
    texts: pa.ChunkedArray, times: pa.Int64Array | None, least: int, cycle: int
) -> tuple[int, array[int], array[int]]:
    instants = [0] * len(texts) if times is None else times.to_pylist()
    firsts: dict[str, int] = {}
    total, later, earlier = 0, array("i"), array("i")
    for row, text in enumerate(texts.to_pylist()):
        if not text or (first := firsts.setdefault(text, row)) == row:
            continue
        apart = instants[row] - instants[first]
        if apart >= cycle:
            firsts[text] = row
            continue
        total += 1
        if apart >= least:
            later.append(row)
            earlier.append(first)
    return total, later, earlier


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
