"""`match` beside peers that cut the same texts, and `missing` beside reading its listing."""

from functools import cache

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

import stampmill
from stampmill.arrow_compat import arange
from workloads import TEMPLATES, ZONE, records

MINUTES = stampmill.schedule("2015-01-01", "2025-01-01", every="1m")
MINUTE_PATH = "s3://lake/events/dt={at:%Y-%m-%d}/hr={at:%H}/part-{at:%M}.parquet"
LINE_STARTS = {"paths": "s3://lake/", "aws s3 ls": "2025-01-01 02:44:34      48213 "}
GAP = 1000  # one run in this many is missing


@cache
def template():
    return stampmill.compile(TEMPLATES["record"], tz=ZONE)


@cache
def paths():
    return template().expand(records(), at="ts")


def in_pyarrow():
    """It cuts at the slashes, which is quicker than a regex, and checks nothing."""
    parts = pc.split_pattern(paths(), "/")
    region, day, hour, name = (pc.list_element(parts, index) for index in (3, 4, 5, 6))

    def cut(texts, start, stop=None):
        return pc.binary_slice(texts.cast(pa.binary()), start, stop or 1000).cast(pa.string())

    midnight = cut(day, 3).cast(pa.timestamp("ms"))
    wall = pc.add(midnight, pc.multiply(cut(hour, 3).cast(pa.int64()), 3_600_000).cast(pa.duration("ms")))
    return pa.table(
        {"at": pc.assume_timezone(wall, ZONE, ambiguous="earliest"), "region": region, "id": cut(name, 5, -8)}
    )


@cache
def frame():
    return pl.DataFrame({"path": paths()})


def in_polars():
    part = pl.col("path").struct
    wall = part[4].str.slice(3).str.to_date("%F").cast(pl.Datetime("ms")) + pl.duration(
        hours=part[5].str.slice(3).cast(pl.Int64), time_unit="ms"
    )
    at = wall.dt.replace_time_zone(ZONE, ambiguous="earliest")
    parts = frame().select(pl.col("path").str.split_exact("/", 6))
    return parts.select(at=at, region=part[3], id=part[6].str.slice(5).str.strip_suffix(".parquet"))


CONTENDERS = {"stampmill": lambda: template().match(paths(), threads=1), "pyarrow": in_pyarrow, "Polars": in_polars}


@pytest.mark.parametrize("contender", CONTENDERS)
def test_match(timed, contender):
    expected = CONTENDERS["stampmill"]()
    assert expected["at"].null_count == 0
    assert pa.table(CONTENDERS[contender]()).cast(expected.schema).equals(expected)
    timed("match", contender, CONTENDERS[contender], 7)


def write_listing(path, name):
    line = stampmill.compile(MINUTE_PATH.replace("s3://lake/", LINE_STARTS[name]) + "\n", escape="none")
    lines = line.expand(at=MINUTES).combine_chunks()
    index = arange(0, len(lines))
    kept = lines.filter(pc.not_equal(pc.multiply(pc.divide(index, GAP), GAP), index))
    path.write_bytes(kept.buffers()[2][: pc.sum(pc.binary_length(kept)).as_py()])
    return len(lines) - len(kept)


def read_listing(path):
    options = csv.ReadOptions(use_threads=False, column_names=["line"])
    return csv.read_csv(path, options, convert_options=csv.ConvertOptions(column_types={"line": pa.string()}))


@pytest.mark.parametrize("contender", ["stampmill", "pyarrow"])
@pytest.mark.parametrize("name", LINE_STARTS)
def test_missing(timed, tmp_path, name, contender):
    listing, minute_path = tmp_path / "listing.txt", stampmill.compile(MINUTE_PATH)
    gap_count = write_listing(listing, name)

    def missing():
        return minute_path.missing(at=MINUTES, listing=listing, threads=1)

    assert len(missing()) == gap_count
    timed(f"missing, {name}", contender, missing if contender == "stampmill" else lambda: read_listing(listing), 3)
    listing.unlink()
