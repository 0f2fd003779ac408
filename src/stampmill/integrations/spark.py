"""A template as a Spark column, and a job's plan as a DataFrame. The executors need stampmill installed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from itertools import pairwise
from typing import Any, cast

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, functions, types
from pyspark.sql.pandas import functions as udfs

from stampmill.errors import UsageError
from stampmill.integrations.sources import Sources
from stampmill.job import Job
from stampmill.records.inputs import EpochUnit, OnError
from stampmill.schedules.schedule import Schedule
from stampmill.template import Template
from stampmill.time.moments import When, moment

_RUNS_IN_A_PARTITION = 2_000_000
_MOST_PARTITIONS = 10_000
_IN_UTC = {"timeZone": "UTC", "timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS'Z'"}
_ARROW_TYPES = {"timestamp_ntz": "timestamp[us]", "date": "date32", "void": "string"}
_ARROW_TYPES |= {name: name for name in ("string", "binary", "boolean", "float", "double")}
_ARROW_TYPES |= dict.fromkeys(("tinyint", "smallint", "int", "bigint"), "int64")


def expand(
    template: Template,
    at: str | Column | date | None = None,
    *,
    columns: Mapping[str, str | Column] | None = None,
    at_format: str | None = None,
    at_unit: EpochUnit | None = None,
    tz_column: str | Column | None = None,
    on_error: OnError = "raise",
) -> Column:
    """Each row's text, as the column `text`.

    A variable is read from the column of its name, unless `columns` gives it another or an expression.
    """
    at, tz_column = _reaching(at), _reaching(tz_column)
    given = Sources(template, at, columns, at_format, at_unit, tz_column, on_error)
    if not given.expressions:
        return functions.lit(given.constant()).cast("string").alias("text")

    function = given.function  # the workers get this alone, since Spark's expressions do not pickle

    def stampmill_expand(*arrays: pa.Array) -> pa.Array:
        texts = function(arrays)
        return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts

    def stampmill_expand_texts(*frames: pd.DataFrame) -> pd.Series:
        return pd.Series(pd.arrays.ArrowExtensionArray(function(list(map(_from_text, frames)))))

    sources = [_named(source) if isinstance(source, str) else source for source in given.expressions]
    if arrow_udf := getattr(udfs, "arrow_udf", None):
        return cast(Column, arrow_udf(stampmill_expand, types.StringType())(*sources)).alias("text")
    pandas_udf: Any = udfs.pandas_udf  # its stubs lack the form that PySpark asks for, which reads the type hints
    return cast(Column, pandas_udf(stampmill_expand_texts, types.StringType())(*map(_as_text, sources))).alias("text")


def _as_text(source: Column) -> Column:
    """Before 4.1, a UDF's columns pass through pandas, which would round long integers and drop a time's offset."""
    kind = functions.typeof(source)
    is_instant = kind == "timestamp"
    # Unlike unix_micros, to_json accepts a column of any type, and the type is not known yet.
    in_utc = functions.get_json_object(functions.to_json(functions.struct(source.alias("v")), _IN_UTC), "$.v")
    text = functions.when(is_instant, in_utc).otherwise(source.cast("string"))
    return functions.struct(text.alias("text"), functions.when(is_instant, functions.current_timezone()), kind)


def _from_text(frame: pd.DataFrame) -> pa.Array:
    texts, (_, zone, kind) = pa.array(frame["text"], pa.string()), frame.iloc[0]
    if kind.startswith("decimal"):
        return texts.cast(pa.decimal128(*map(int, re.findall(r"\d+", kind))))
    if not zone and kind not in _ARROW_TYPES:
        raise UsageError(f"a column of the type {kind} needs Spark 4.1", hint="give a field of it, or text, in columns")
    return texts.cast(pa.timestamp("us", zone) if zone else _ARROW_TYPES[kind])


def _reaching(source: Any) -> Any:
    """As everywhere in Spark, a dot reaches into a struct."""
    return functions.col(source) if isinstance(source, str) and "." in source else source


def _named(name: str) -> Column:
    """Unquoted, a dot would reach into a struct."""
    return functions.col("`" + name.replace("`", "``") + "`")


def plan(
    session: SparkSession,
    job: Job,
    schedule: Schedule | None = None,
    *,
    start: When | None = None,
    end: When | None = None,
    partitions: int | None = None,
) -> DataFrame:
    """The columns of `job.plan(start, end)`, under `schedule` or the job's own. The executors make the instants."""
    if not isinstance(job, Job) or not isinstance(schedule, Schedule | None):
        raise UsageError("expected a Job and a Schedule", hint='for one template, give Job({"text": template})')
    if partitions is not None and (not isinstance(partitions, int) or partitions < 1):
        raise UsageError(f"partitions must be a whole number from 1, not {partitions!r}")
    if schedule is not None:
        job = job.with_schedule(schedule)
    bounds: list[Any] = [None if when is None else moment(when) for when in (start, end)]  # "now" is read once
    empty = job.stream_plan(*bounds).schema
    longest = max(job.runs(*bounds), key=len)
    if partitions is None:
        partitions = max(_parallelism(session), min(len(longest) // _RUNS_IN_A_PARTITION + 1, _MOST_PARTITIONS))
    windows = list(pairwise([bounds[0], *longest.cuts(partitions), bounds[1]]))
    at = types.TimestampType() if empty.field("at").type.tz else types.TimestampNTZType()
    schema = types.StructType(
        [types.StructField(name, at if name == "at" else types.StringType()) for name in empty.names]
    )
    return session.range(0, len(windows), 1, len(windows)).mapInArrow(partial(_planned, job, windows), schema)


def _parallelism(session: SparkSession) -> int:
    """Spark Connect has no SparkContext to ask."""
    if isinstance(session, SparkSession):
        return int(session.sparkContext.defaultParallelism)
    return int(session.conf.get("spark.sql.shuffle.partitions"))


def _planned(job: Job, windows: list[tuple[Any, Any]], numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in numbers:
        for number in batch.column(0).to_pylist():
            start, end = windows[number]
            for runs in job.stream_plan(start, end, threads=1):
                at = runs.column(0)
                yield runs.set_column(0, "at", at.cast(pa.timestamp("us", at.type.tz)))
