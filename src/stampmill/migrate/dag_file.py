"""Writes DAGs as Python, laid out as ruff and black would. A job's text goes only into strings and comments."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stampmill.migrate import jinja, preamble
from stampmill.migrate.jinja import NamePool
from stampmill.migrate.times import largest_unit
from stampmill.migrate.timetables import Crons, Delta, Listed, Timetable, start_date
from stampmill.time import civil

_WIDTH = 88
_INDENT = "    "
_BREAK = re.compile(r"(?<=%\})|(?=\{[{%] )")
_LONGEST_NAME = 180  # Airflow takes 250 characters, and a run's id adds a time to its DAG's


class NamedJinja(NamedTuple):
    """The Jinja template of a property or of an event's URIs. `source` has the lines of the comment above it."""

    name: str
    template: str
    source: tuple[str, ...]


class InputSensor(NamedTuple):
    task_id: str
    uris: NamedJinja
    done_flag: str


class ConvertedDag(NamedTuple):
    dag_id: str
    timetable: Timetable
    first_run: int
    end: int  # no run is at or after it
    catches_up: bool
    concurrency: int
    is_paused: bool
    timeout: int | None  # in minutes
    events: tuple[NamedJinja, ...]
    sensors: tuple[InputSensor, ...]
    workflow_id: str
    properties: tuple[NamedJinja, ...]
    notes: tuple[str, ...]  # what its owner must know or do


def to_key(name: str) -> str:
    """The id of a DAG or a task."""
    return re.sub(r"[^\w.-]+|\.{2,}", "_", name)[:_LONGEST_NAME] or "_"


def to_identifier(name: str) -> str:
    """A name that may follow a dot. `get` is a method of Airflow's variables."""
    words = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:_LONGEST_NAME]
    return words if words[:1].isalpha() and words != "get" else f"v_{words}"


def write_file(dags: Sequence[ConvertedDag], conn_id: str | None) -> str:
    has_sensors = any(dag.sensors for dag in dags)
    lines = [preamble.DOCSTRING, *_write_imports(dags), "", "POLL_SECONDS = 60"]
    if has_sensors:
        lines += ["# The Airflow connection to the inputs' store. None uses the worker's own credentials."]
        lines += [f"CONN_ID = {_write_string(jinja.quote(conn_id)) if conn_id else None}", "", preamble.SENSOR_FUNCTION]
    lines += [""] * (not has_sensors) + [preamble.OPERATOR]
    names = NamePool()
    for dag in dags:
        lines += ["", *_write_dag(dag, names, f"{dag.dag_id}_" if len(dags) > 1 else "")]
    return "\n".join(lines) + "\n"


def _write_imports(dags: Sequence[ConvertedDag]) -> Iterator[str]:
    has_sensors = any(dag.sensors for dag in dags)
    classes = {_name_class(dag.timetable) for dag in dags}
    yield from ["import re"] * has_sensors
    yield from ("from datetime import timedelta", "from zlib import crc32", "")
    yield "import pendulum"
    yield "from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator"
    yield from ["from airflow.providers.standard.sensors.python import PythonSensor"] * has_sensors
    yield "from airflow.providers.standard.triggers.external_task import DagStateTrigger"
    yield from ("from airflow.sdk import DAG", "from airflow.sdk.exceptions import AirflowFailException")
    yield from ["from airflow.sdk.io import attach"] * has_sensors
    if "EventsTimetable" in classes:  # the class of this name in airflow.sdk fails to serialise
        yield "from airflow.timetables.events import EventsTimetable"
    if triggers := sorted(classes - {"EventsTimetable"}):
        yield from _write_items("from airflow.timetables.trigger import ", triggers, "", 0, bare=True)
    yield from ["from fsspec import url_to_fs", "from fsspec.utils import get_protocol"] * has_sensors


def _name_class(timetable: Timetable) -> str:
    if isinstance(timetable, Crons):
        return "CronTriggerTimetable" if len(timetable.expressions) == 1 else "MultipleCronTriggerTimetable"
    return "DeltaTriggerTimetable" if isinstance(timetable, Delta) else "EventsTimetable"


def _write_dag(dag: ConvertedDag, names: NamePool, prefix: str) -> Iterator[str]:
    constants: dict[str, str] = {}
    for event in dag.events:
        if event.template not in constants:
            constants[event.template] = name = names.take(f"{to_identifier(prefix + event.name).upper()}_URIS")
            yield from _write_comments(event.source, 0)
            yield from _write_text(f"{name} = ", event.template, "", 0)
            yield ""
    yield from _write_comments(dag.notes, 0)
    yield "with DAG("
    yield f"    dag_id={_write_string(dag.dag_id)},"
    yield from _write_timetable(dag.timetable)
    yield f"    start_date={_write_time(start_date(dag.timetable, dag.first_run))},"
    yield f"    end_date={_write_time(dag.end - civil.SECOND)},"
    yield f"    catchup={dag.catches_up},"
    yield f"    max_active_runs={dag.concurrency},"
    if dag.is_paused:
        yield "    is_paused_upon_creation=True,"
    yield "):"
    yield from _write_trigger(dag, constants)
    for sensor in dag.sensors:
        yield ""
        yield from _write_sensor(sensor, constants[sensor.uris.template], dag.timeout)


def _write_timetable(timetable: Timetable) -> Iterator[str]:
    lead = f"schedule={_name_class(timetable)}"
    if isinstance(timetable, Listed):
        times = (f"{_INDENT * 3}{_write_time(instant)}," for instant in timetable.instants)
        yield from (f"    {lead}(", "        [", *times, "        ]", "    ),")
    elif isinstance(timetable, Delta):
        count, unit = largest_unit(timetable.step)
        yield f"    {lead}(timedelta({unit}s={count})),"
    else:
        zone = timetable.zone
        name = _write_string(zone.name if zone.rules else "UTC")
        clock = f"pendulum.FixedTimezone({zone.fixed_offset // civil.SECOND})" if zone.fixed_offset else name
        yield from _write_items(lead, [*map(_write_string, timetable.expressions), f"timezone={clock}"], ",", 1)


def _write_trigger(dag: ConvertedDag, constants: dict[str, str]) -> Iterator[str]:
    yield "    workflow = WorkflowOperator("
    yield '        task_id="workflow",'
    yield f"        trigger_dag_id={_write_string(dag.workflow_id)},"
    # A DAG's id may have any letters, but a run's only those of ASCII.
    caller = "{{ dag.dag_id }}" if dag.dag_id.isascii() else dag.dag_id.encode("punycode").decode()
    yield f"        trigger_run_id={_write_string(caller + '__{{ ts }}')},"
    yield "        fail_when_dag_is_paused=True,"
    yield "        wait_for_completion=True,"
    yield "        deferrable=True,  # waiting holds no worker, which the workflow may need"
    yield "        poke_interval=POLL_SECONDS,"
    yield "        retries=3,  # a retry waits for the same run of the workflow"
    yield "        retry_delay=timedelta(seconds=POLL_SECONDS),"
    yield "        conf={" if dag.properties else "        conf={},"
    for one in dag.properties:
        yield from _write_comments(one.source, 3)
        if one.template in constants:
            yield f"{_INDENT * 3}{_write_string(one.name)}: {constants[one.template]},"
        else:
            yield from _write_text(f"{_write_string(one.name)}: ", one.template, ",", 3)
    yield from ["        },"] if dag.properties else []
    yield "    )"


def _write_sensor(sensor: InputSensor, constant: str, timeout: int | None) -> Iterator[str]:
    yield "    workflow << PythonSensor("
    yield f"        task_id={_write_string(sensor.task_id)},"
    yield "        python_callable=is_ready,"
    arguments = [f'"uris": {constant}', f'"done_flag": {_write_string(sensor.done_flag)}', '"conn_id": CONN_ID']
    yield from _write_items("op_kwargs=", arguments, ",", 2, brackets="{}")
    yield '        mode="reschedule",'
    yield "        poke_interval=POLL_SECONDS,"
    yield "        retries=10,  # for errors of the store"
    yield "        retry_delay=timedelta(seconds=POLL_SECONDS),"
    yield "        retry_exponential_backoff=2,"
    yield "        max_retry_delay=timedelta(minutes=30),"
    if timeout is None:
        yield "        timeout=timedelta(days=36500),  # the coordinator sets no limit"
    else:
        yield f"        timeout=timedelta(minutes={timeout}),"
    yield "    )"


def _write_items(
    lead: str, items: Sequence[str], tail: str, depth: int, *, brackets: str = "()", bare: bool = False
) -> list[str]:
    """Writes items on one line if they fit, and else one to a line. `bare` ones need no brackets on one line."""
    indent, opener, closer = _INDENT * depth, brackets[0], brackets[1]
    line = f"{indent}{lead}{'' if bare else opener}{', '.join(items)}{'' if bare else closer}{tail}"
    if len(line) <= _WIDTH:
        return [line]
    return [f"{indent}{lead}{opener}", *(f"{indent}{_INDENT}{item}," for item in items), f"{indent}{closer}{tail}"]


def _write_text(lead: str, text: str, tail: str, depth: int) -> list[str]:
    """Writes a template as one string, or as one for each statement and each line's worth of the rest."""
    indent = _INDENT * depth
    if len(line := f"{indent}{lead}{_write_string(text)}{tail}") <= _WIDTH:
        return [line]
    room, chunks = _WIDTH - len(indent + _INDENT), [""]
    for piece in _BREAK.split(text):
        for part in [piece] if len(_write_string(piece)) <= room else re.split(r"(?<=\))(?=\.)|(?<=, )", piece):
            is_full = len(_write_string(chunks[-1] + part)) > room
            if chunks[-1] and part and (is_full or chunks[-1].endswith("%}") or part.startswith("{%")):
                chunks.append("")
            chunks[-1] += part
    if len(_write_string(text)) <= room:
        chunks = [text]
    if len(chunks) == 1 and not tail and len(_write_string(text)) > room:
        return [line]
    return [f"{indent}{lead}(", *(f"{indent}{_INDENT}{_write_string(chunk)}" for chunk in chunks), f"{indent}){tail}"]


def _write_string(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escape(text.replace("\\", "\\\\").replace(quote, f"\\{quote}")) + quote


def _escape(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _write_comments(texts: Sequence[str], depth: int) -> list[str]:
    lead = f"{_INDENT * depth}# "
    wrapper = textwrap.TextWrapper(_WIDTH - len(lead), break_on_hyphens=False, break_long_words=False)
    return [lead + line for text in texts for line in wrapper.wrap(_escape(" ".join(text.split())))]


def _write_time(instant: int) -> str:
    fields = list(civil.to_datetime(instant).timetuple()[:6])
    while len(fields) > 3 and not fields[-1]:
        fields.pop()
    return f'pendulum.datetime({", ".join(map(str, fields))}, tz="UTC")'
