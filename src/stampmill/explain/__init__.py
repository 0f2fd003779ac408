"""A template or a job, described as data that JSON can hold. `text.py` words it for a person."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from stampmill.compiler.masking import Secrets
from stampmill.compiler.parsed import Origin, Parsed, Placeholder
from stampmill.compiler.program import Program
from stampmill.compiler.schema import TEXT, Kind, Schema
from stampmill.compiler.tree import postorder
from stampmill.errors import Error, UsageError, warn_of_masking
from stampmill.explain.text import Data, describe_placeholder, sections
from stampmill.jobs.coordinator import CoordinatorPart, Dataset
from stampmill.jobs.model import JobPart, Setting
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.redaction import MASK
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.template_runner import Output, TemplateRunner
from stampmill.schedules.schedule import Schedule
from stampmill.time.moments import Moment, When, moment, now
from stampmill.time.zones import NAIVE, UTC

Record = Mapping[str, Any] | None
_PLACEHOLDERS_SHOWN = 200
_LONGEST_VALUE = 1 << 16  # each placeholder may give 16 MiB
_OF_PATHS = "column", "done_flag", "dataset", "instances", "is_range", "is_live"
_OF_ACTIONS = "kind", "columns", "is_ruled_out", "workflow", "why_unopened"


def explanation(
    runner: TemplateRunner, groups: Sequence[TemplateGroup], at: When | None, record: Record, ops: bool
) -> Data:
    """`runner` has the templates of all the `groups`."""
    if record is not None and not hasattr(record, "keys"):
        raise UsageError(f"a record must be a dict, not {type(record).__name__}")
    when = now() if at is None else moment(at)
    outputs = runner.outputs
    secrets = [Secrets(output.parsed) for output in outputs]
    program = _compile_program(runner, when, record)
    only_zone = next(iter(runner.zones)) if len(runner.zones) == 1 else None
    traces = dict.fromkeys(output.parsed.trace for output in outputs)

    data = {
        "dialects": list(dict.fromkeys(output.parsed.dialect for output in outputs)),
        "engine": runner.engine,
        "time_zones": [zone and str(zone) for zone in sorted(runner.zones, key=str)],
        "at": str(Moment(when.in_zone(only_zone), only_zone) if only_zone else when) if runner.uses_time else None,
        "is_now": at is None,
        "schedules": [_schedule_data(group.name, group.schedule) for group in groups if group.schedule],
        "python_calls": _python_calls(program),
        "parts": [_part_data(group.part) for group in groups if group.part],
        "templates": [_template_data(*pair, when, record) for pair in zip(outputs, secrets, strict=True)],
        "variables": list(_variables_data(runner, secrets)),
        "required_columns": list(runner.columns.required),
        # The word is kept for the op of that name, which readers search for.
        "trace": [re.sub(r"^( *+)call ", r"\1macro ", line) for trace in traces for line in trace],
    }
    if ops:
        data["program"] = _list_program(program, secrets)
    # A masked text was announced when it was read, and stars under show_secrets are the author's own.
    if not any(output.parsed.is_masked or output.parsed.shows_secrets for output in outputs):
        masked = (title for title, *lines in sections(data)[1:] if any(MASK in line for line in lines))
        warn_of_masking("secrets are masked in the explanation, under", (t.removeprefix("Template ") for t in masked))
    return data


def _schedule_data(part: str | None, schedule: Schedule) -> Data:
    return {
        "part": part,
        "runs": repr(schedule).removeprefix("<stampmill.Schedule ").removesuffix(">"),
        "rule": str(schedule.rule),
        "start": str(schedule.start),
        "end": schedule.end and str(schedule.end),
        "time_zone": None if schedule.zone in (None, NAIVE) else str(schedule.zone),
    }


def _part_data(part: JobPart) -> Data:
    datasets, logic = (part.datasets, part.input_logic) if isinstance(part, CoordinatorPart) else ({}, None)
    return {
        "name": part.name,
        "controls": {name: asdict(setting) for name, setting in part.settings.items()},
        "datasets": list(map(_dataset_data, datasets.values())),
        "inputs": [{"name": name} | _fields(paths, *_OF_PATHS) for name, paths in part.inputs.items()],
        "input_logic": logic and asdict(logic) | {"text": str(logic)},
        "outputs": [{"name": name} | _fields(paths, *_OF_PATHS) for name, paths in part.outputs.items()],
        "workflow": part.workflow and asdict(part.workflow),
        "actions": [{"name": name} | _fields(action, *_OF_ACTIONS) for name, action in part.walk_actions()],
    }


def _dataset_data(dataset: Dataset) -> Data:
    uri, first = dataset.uri, dataset.initial_instance
    return _fields(dataset, "name", "frequency", "unit", "uri_template", "done_flag") | {
        "time_zone": str(dataset.zone),
        "initial_instance": str(first),
        "first_uri": uri and _render(Output(uri, "none"), Secrets(uri), first, None),
    }


def _fields(record: object, *names: str) -> Data:
    """Those of these fields that a record of the job model has."""
    found = {name: getattr(record, name) for name in names if hasattr(record, name)}
    lists = {name: list(value) for name, value in found.items() if isinstance(value, tuple)}
    return found | lists | {name: asdict(value) for name, value in found.items() if isinstance(value, Setting)}


def _compile_program(runner: TemplateRunner, when: Moment, record: Record) -> Program | None:
    """Compiles the program for columns of text. Other types of column would change it a little."""
    names = dict.fromkeys([*runner.columns.required, *map(str, record or ())])
    at = Kind(Type.INSTANT, zone=UTC if when.zone is NAIVE else when.zone)
    schedule = next((output.parsed.schedule for output in runner.outputs), None)
    try:
        return runner.prepared(Schema(tuple((name, TEXT) for name in names) or None, at, schedule=schedule)).program
    except Error:
        return None


def _python_calls(program: Program | None) -> list[str]:
    programs = [program] if program else []
    names: dict[str, None] = {}
    for each in programs:
        programs += [instruction.attribute.body for instruction in each.ops if instruction.op is Op.JOIN_RANGE]
        functions = (instruction.attribute for instruction in each.ops if instruction.op is Op.CALL)
        names |= {function.name: None for function in functions if not function.shortcut}
    return list(names)


def _list_program(program: Program | None, secrets: list[Secrets]) -> list[str]:
    if program is None:
        return ["it depends on the records"]
    texts = (instruction.attribute for instruction in program.ops if isinstance(instruction.attribute, str))
    is_masked = any(own.are_held for own in secrets) or any(secrets[0].is_spelt_in(text) for text in texts)
    # Folding may have put a secret into any constant.
    return [f"{MASK}, since it holds a secret"] if is_masked else list(program.listing())


def _template_data(output: Output, secrets: Secrets, when: Moment, record: Record) -> Data:
    parsed = output.parsed

    def placeholder_data(placeholder: Placeholder) -> Data:
        is_hidden = secrets.hides(placeholder)
        is_quotable = not placeholder.span.source.secret and not secrets.is_spelt_in(placeholder.span.text)
        is_secret = is_hidden or not (is_quotable or parsed.shows_secrets)
        return {
            "written": placeholder.span.text if is_quotable else MASK,
            "place": str(placeholder.span),
            "means": "a secret, or text that stands by one" if is_secret else describe_placeholder(placeholder),
            "gives": {"value": MASK} if is_hidden else _render(_isolate(placeholder, output), secrets, when, record),
        }

    placeholders = list({placeholder.span: placeholder for placeholder in parsed.placeholders}.values())
    return {
        "name": output.name,
        "placeholders": list(map(placeholder_data, placeholders[:_PLACEHOLDERS_SHOWN])),
        "placeholder_count": len(placeholders),
        "gives": {"value": MASK} if secrets.are_held else _render(output, secrets, when, record),
    }


def _isolate(placeholder: Placeholder, output: Output) -> Output:
    parsed = output.parsed
    return Output(Parsed(placeholder.text, parsed.dialect, parsed.zone, schedule=parsed.schedule), "none")


def _render(output: Output, secrets: Secrets, when: Moment, record: Record) -> Data:
    given = {str(name).casefold() for name in record or ()}
    needed = (node for node in postorder([output.parsed.tree]) if node.op is Op.COLUMN and not node.args)
    if absent := [name for node in needed if (name := node.column.root).casefold() not in given]:
        return {"depends_on": list(dict.fromkeys(absent))}
    try:
        [text] = TemplateRunner([output], "python").render(record, cast(When, when))
    except Error as error:
        return {"error": error.cause}
    if text and secrets.is_spelt_in(text[: 2 * _LONGEST_VALUE]):
        return {"value": MASK}
    return {"value": text[:_LONGEST_VALUE], "is_cut": True} if text and len(text) > _LONGEST_VALUE else {"value": text}


def _variables_data(runner: TemplateRunner, secrets: list[Secrets]) -> Iterator[Data]:
    shown: dict[Origin, str] = {}
    for output, own in zip(runner.outputs, secrets, strict=True):
        for origin in output.parsed.origins:
            shown[origin] = MASK if shown.get(origin) == MASK else own.value(origin)
    for origin, value in shown.items():
        yield {"name": origin.name, "value": value, "source": origin.source, "overrode": list(origin.overrode)}
