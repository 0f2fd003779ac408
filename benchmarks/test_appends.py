"""A stream of 1,000 batches of 1,000 nested events, each a minute's worth from 8 regions, beside deltalake.

All fall on one day, so each partition grows to 1,000 files, which is the hardest case for an append that lists it.
"""

import time

import deltalake
import duckdb
import numpy as np
import pyarrow as pa

import stampmill
from test_partitions import FIRST_SECOND, FOLDERS
from workloads import REGIONS, ZONE

BATCHES = ROWS = 1000


def events(number):
    random = np.random.default_rng(number)
    seconds = FIRST_SECOND + 60 * number + np.sort(random.integers(0, 60, ROWS))
    user = [random.integers(0, 1 << 20, ROWS), pa.array(["DE", "US", "JP"]).take(random.integers(0, 3, ROWS))]
    return pa.table(
        {
            "id": np.arange(ROWS) + ROWS * number,
            "ts": pa.array(seconds * 1_000_000, pa.timestamp("us", "UTC")),
            "region": pa.array([*REGIONS, "ca-central-1", "af-south-1"]).take(random.integers(0, 8, ROWS)),
            "user": pa.StructArray.from_arrays(user, ["id", "country"]),
            "amount": random.integers(0, 10_000_000, ROWS) / 100,
        }
    )


def test_appends(figures, tmp_path):
    """The two take turns, so that both meet the same state of the machine."""
    template = stampmill.compile(f"{tmp_path}/stampmill/{FOLDERS}", tz=ZONE)

    def by_stampmill(number, batch):
        template.write(batch, at="ts", if_exists="append", batch_id=number, threads=1)

    def by_deltalake(number, batch):
        days = pa.compute.local_timestamp(batch["ts"].cast(pa.timestamp("us", ZONE))).cast(pa.date32())
        table = batch.append_column("dt", days)
        deltalake.write_deltalake(tmp_path / "deltalake", table, mode="append", partition_by=["region", "dt"])

    seconds = {"stampmill": [], "deltalake": []}
    for number in range(BATCHES):
        batch = events(number)
        for name, append in zip(seconds, (by_stampmill, by_deltalake), strict=True):
            start = time.perf_counter()
            append(number, batch)
            seconds[name].append(time.perf_counter() - start)
    for name in seconds:
        query = f"SELECT count(*), count(DISTINCT id) FROM '{tmp_path}/{name}/region=*/*/*.parquet'"
        assert duckdb.sql(query).fetchall() == [(BATCHES * ROWS,) * 2]
    ours = seconds["stampmill"]
    figures["appends"] = {name: sum(each) for name, each in seconds.items()}
    figures["appends"] |= {"first hundred": sum(ours[:100]), "last hundred": sum(ours[-100:])}
