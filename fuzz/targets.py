"""The fuzz targets. Each raises unless both engines give the same result or the same `stampmill.Error`.

An input is one byte that picks the settings, and then parts with SEPARATOR between them. A target runs inside
`sandbox`, and writes its files to the working directory.
"""

import gzip
import os
import pickle
import shutil
import tempfile
import zipfile
from contextlib import chdir, contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from unittest import mock

import pyarrow as pa

import stampmill
from stampmill.io.formats import format_of
from stampmill.io.read.records import Projection, RecordSource, open_records

SEPARATOR = b"\x1e"
ZONES = (None, "America/New_York", "Australia/Lord_Howe", "+05:30")
ESCAPES = ("guard", "none", "sql", "shell", "path", "hive", "none", "guard")
INSTANTS = ("2024-03-10T07:00Z", "2023-11-05 01:30", "0001-01-01T00:00:00.001+02:00", "9999-12-31 23:59:59")
OOZIE_FILES = ("job.properties", "coordinator.xml", "datasets.xml", "workflow.xml", "bundle.xml")
DATAARTS_FILES = ("export/jobs/a.job", "export/scripts/a.script", "export/scripts/b.script")
RECORD_FILES = ("csv", "tsv", "jsonl", "csv.gz")
_STAMP = '@{dateformat("yyyy-MM-dd HH:mm:ss.SSS")}@'
_TYPED_COLUMNS = {
    "n": [7, 0, -(2**63), None],
    "x": [2.5, -0.0, float("inf"), None],
    "ok": [True, False, True, None],
    "amount": [Decimal("1002.675"), Decimal(0), Decimal("-1E+30"), None],
    "day": [date(2024, 2, 29), date.min, date.max, None],
    "ts": [
        datetime(2024, 11, 3, 6, 30, 0, 123, UTC),
        datetime.fromtimestamp(-1, UTC),
        datetime(1, 1, 1, tzinfo=UTC),
        None,
    ],
}
_ROWS_READ = 50


def _stopped_clock():
    return 17 * 10**17


@contextmanager
def sandbox():
    """A scratch working directory, outside which an include finds no file, and a clock that stands still."""
    is_file = os.path.isfile
    with tempfile.TemporaryDirectory(prefix="stampmill-fuzz-") as root:
        # Readers also look in the folder above a file's own.
        folder = Path(root, "above", "work").resolve()
        folder.mkdir(parents=True)

        def is_file_inside(path):
            return Path(os.path.abspath(path)).is_relative_to(folder) and is_file(path)

        with (
            chdir(folder),
            mock.patch("os.path.isfile", is_file_inside),
            mock.patch("time.time_ns", _stopped_clock),
        ):
            yield


class Input:
    def __init__(self, data):
        self.choice = data[0] if data else 0
        self.parts = data[1:].split(SEPARATOR)
        self.zone, self.escape = ZONES[self.choice >> 3 & 3], ESCAPES[self.choice >> 5]

    def text(self, index, default=""):
        return self.parts[index].decode(errors="surrogateescape") if index < len(self.parts) else default

    def cells(self, first):
        return [part.decode(errors="replace") for part in self.parts[first : first + 4]] or ["7", "x y", "-1.5"]

    def write(self, names):
        for entry in Path().iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for name, content in zip(names, self.parts, strict=False):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)


def outcome(work, *arguments, **settings):
    try:
        return work(*arguments, **settings)
    except stampmill.Error as error:
        return type(error), str(error)


def agreed(work):
    native, python = outcome(work, "native"), outcome(work, "python")
    assert native == python, f"the engines disagree:\n  native: {native!r:.2000}\n  python: {python!r:.2000}"
    return native


def _listed(array):
    array.validate(full=True)
    return array.to_pylist()


def _exercised(given, make, cells):
    """What a template gives for each cell alone, and for all of them at once."""
    rows = [*cells, None]

    def work(engine):
        template = make(tz=given.zone, escape=given.escape, engine=engine)
        if given.choice & 4:
            template = pickle.loads(pickle.dumps(template))
        columns = {name: rows[n % len(rows) :] + rows[: n % len(rows)] for n, name in enumerate(template.variables)}
        records = [{name: column[row] for name, column in columns.items()} for row in range(len(rows))]
        alone = [outcome(template.render, *pair) for pair in zip(records, INSTANTS, strict=False)]
        instants = [datetime(2024, 3, 10, 5 + row, tzinfo=UTC) for row in range(len(rows))]
        return alone, outcome(lambda: _listed(template.expand(columns or None, instants, threads=1)))

    return agreed(work)


def _text(given, dialect, **options):
    """Parts: the template, the variables `v` and `w`, and cells."""
    variables = {"v": given.text(1, "2"), "w": given.text(2, "w")}
    per_record = ["w"] * (given.choice & 1)

    def make(**settings):
        return stampmill.compile(given.text(0), dialect, vars=variables, per_record=per_record, **options, **settings)

    return _exercised(given, make, given.cells(3))


def macros(given):
    return _text(given, "cdm" if given.choice & 2 else "loader")


def python(given):
    """The same parts as `_text`. Half of the time, the columns n, x, ok, amount, day and ts have types of their own."""
    if not given.choice & 2:
        return _text(given, "python")

    def work(engine):
        variables = {"v": 2, "w": given.text(2, "w"), "t": datetime(2024, 11, 3, 1, 30, 0, 7)}
        template = stampmill.compile(given.text(0), "python", given.zone, variables, escape=given.escape, engine=engine)
        template.explain(at=INSTANTS[0], ops=False)
        if given.choice & 4:
            template = pickle.loads(pickle.dumps(template))
        texts = [*(given.cells(3) * 3)[:3], None]
        records = {name: _TYPED_COLUMNS.get(name, texts) for name in template.variables}
        rows = [{name: cells[row] for name, cells in records.items()} for row in range(len(texts))]
        alone = [outcome(template.render, *pair) for pair in zip(rows, INSTANTS, strict=True)]
        return alone, outcome(lambda: _listed(template.expand(records or None, INSTANTS, threads=1)))

    return agreed(work)


def airflow(given):
    return _text(given, "airflow", interval="30 2 L * 1-5" if given.choice & 2 else "1mo")


def dataarts(given):
    return _text(given, "dataarts")


def dolphinscheduler(given):
    return _text(given, "dolphinscheduler")


def oozie(given):
    return _text(given, "oozie")


def goldengate(given):
    """Parts: the parameter file, two files to include, and cells."""
    given.write(["dirprm/main.prm", "dirmac/warehouse.mac", "dirprm/b.mac"])
    settings = {"vars": {"v": "sales"}, "show_secrets": bool(given.choice & 1)}
    return _exercised(
        given, lambda **more: stampmill.compile_file("dirprm/main.prm", **settings, **more), given.cells(3)
    )


def tpt(given):
    """Parts: the script, the local and the global variables, a file to include, -u, and cells."""
    given.write(["main.tpt", "local.txt", "global.txt", "b.tpt"])
    settings = {f"{kind}_vars": f"{kind}.txt" for kind in ("local", "global") if os.path.isfile(f"{kind}.txt")}
    settings |= {"command_line": given.text(4) or None, "show_secrets": bool(given.choice & 1)}
    return _exercised(given, lambda **more: stampmill.compile_file("main.tpt", **settings, **more), given.cells(5))


def instants(given):
    """Parts: a pattern, and texts to read: as ISO 8601, by at_format, by DataArts' lenient rules, or with zones."""
    pattern, texts, kind = given.text(0), given.cells(1), given.choice & 3

    def work(engine):
        settings = {"tz": given.zone, "engine": engine}
        if kind == 2:
            text = '#{DateUtil.format(DateUtil.parseDate(t, p), "yyyy-MM-dd HH:mm:ss.SSS")}'
            template = stampmill.compile(text, "dataarts", vars={"p": pattern}, escape="none", **settings)
        else:
            template = stampmill.compile(_STAMP, **settings)
        reading = [{}, {"at_format": pattern}, {}, {"tz_column": "z"}][kind]
        at = datetime(2024, 3, 1, tzinfo=UTC) if kind == 2 else "t"

        def read(some):
            return _listed(template.expand({"t": some, "z": [pattern] * len(some)}, at, threads=1, **reading))

        return [outcome(read, [text]) for text in texts], outcome(read, texts), outcome(template.render, at=texts[0])

    return agreed(work)


def schedules(given):
    """Parts: the rule, the start and the end."""
    rule = {("every", "cron", "rrule", "cron")[given.choice & 3]: given.text(0)}
    start, end = given.text(1, "2024-03-09 12:00"), given.text(2, "2025-04-08")

    def work(engine):
        schedule = stampmill.schedule(start, end, tz=given.zone or "UTC", **rule)
        runs = [run for batch in islice(schedule.batches(_ROWS_READ), 2) for run in batch.to_pylist()]
        assert runs == sorted(set(runs)), "the runs do not rise"
        assert schedule.count(len(runs)) >= len(runs), "the count is too low"
        if len(runs) < 2:
            return runs
        last = pa.scalar(runs[-1], pa.timestamp("ms")).cast(pa.string()).as_py() + "Z"
        return _listed(stampmill.compile(_STAMP, engine=engine).expand(at=schedule.window(end=last), threads=1))

    return agreed(work)


def files(given):
    """Parts: the files of a job, or one file of records."""
    kind = given.choice & 7
    if kind >= 6:
        return _records(given)
    names = (OOZIE_FILES, OOZIE_FILES, DATAARTS_FILES, DATAARTS_FILES, ["loader.xml"], ["cdm.json"])[kind]
    given.write(names)
    path = names[0]
    if kind == 3:
        with zipfile.ZipFile(path := "export.zip", "w") as archive:
            for name, content in zip(names, given.parts, strict=False):
                archive.writestr(name, content)

    def work(engine):
        job = stampmill.load_job(path, workflow=kind == 1, tz=given.zone, escape=given.escape, engine=engine)
        record = dict.fromkeys(job.variables, "3")
        return outcome(job.render, record, "2024-03-30T23:00Z"), outcome(_first_runs, job), job.left_as_written

    return agreed(work)


def dags(given):
    """Parts: a DAG file, a module that it may import, and a template's file."""
    given.write(["dag.py", "shared.py", "load.sh"])

    def work(engine):
        job = stampmill.load_job("dag.py", airflow_version=2 + (given.choice & 1), escape=given.escape, engine=engine)
        return outcome(job.render, {}, "2024-03-30T23:00Z"), outcome(_first_runs, job), job.left_as_written

    return agreed(work)


def _first_runs(job):
    schedules = [part.schedule for part in job.parts.values() if part.schedule]
    window = ("2024-03-01", "2024-03-01 00:30") if any(_is_long(schedule) for schedule in schedules) else ()
    plan = job.plan(*window, threads=1)
    return [_listed(column.cast(pa.int64()) if index == 0 else column) for index, column in enumerate(plan.columns)]


def _is_long(schedule):
    return outcome(schedule.count, _ROWS_READ) not in range(_ROWS_READ + 1)


def _records(given):
    kind = RECORD_FILES[given.choice >> 3 & 3]
    content = SEPARATOR.join(given.parts)
    Path("records").write_bytes(gzip.compress(content) if kind.endswith(".gz") else content)
    layout = [{}, {}, {"delimiter": ";"}, {"skip_rows": 1}, {"encoding": "cp1252"}, {"encoding": "utf-16"}, {}, {}]
    reading = RecordSource(
        "records", format_of("records", kind), **({} if kind == "jsonl" else layout[given.choice >> 5])
    )
    wanted = Projection(("a", "b"), keeps_all=bool(given.choice & 1))

    def work(engine):
        template = stampmill.compile("@{a}@/@{b}@", escape=given.escape, engine=engine)
        texts = []
        with open_records([reading], wanted) as records:
            for batch in records.batches():
                batch.validate(full=True)
                texts.append(outcome(lambda batch=batch: _listed(template.expand(batch, threads=1))))
            return texts, str(records.located(stampmill.Error("the last row", row=records.count)))

    return agreed(work)


TARGETS = {
    target.__name__: target
    for target in (
        python,
        airflow,
        macros,
        instants,
        dataarts,
        dolphinscheduler,
        oozie,
        goldengate,
        tpt,
        schedules,
        files,
        dags,
    )
}


def run(name, data):
    return TARGETS[name](Input(data))
