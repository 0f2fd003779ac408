"""The templates and the data that the benchmarks share."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ROWS = 1_000_000
ZONE = "America/New_York"
TEMPLATES = {
    "path": '/user/data/inputdate_@{dateformat("yyyy-MM-dd")}@',
    "sql": "select * from t where time between '@{dateformat(\"yyyy-MM-dd HH:mm:ss\",-7,DAYS)}@'"
    " and '@{dateformat(\"yyyy-MM-dd HH:mm:ss\")}@'",
    "record": 's3://lake/@{region}@/dt=@{dateformat("yyyy-MM-dd")}@/hr=@{dateformat("HH")}@/part-@{id}@.parquet',
}
# The same texts in other dialects.
TWINS = {
    ("path", "python"): "/user/data/inputdate_{at:%Y-%m-%d}",
    ("record", "python"): "s3://lake/{region}/dt={at:%Y-%m-%d}/hr={at:%H}/part-{id}.parquet",
    ("path", "airflow"): "/user/data/inputdate_{{ logical_date.in_timezone(dag.timezone) | ds }}",
}
SCHEDULE_START = datetime.fromisoformat("2024-01-01T00:00:00-05:00")
SCHEDULE_END = SCHEDULE_START + timedelta(minutes=ROWS)
REGIONS = ["us-east-1", "us-west-2", "eu-west-1", "eu-central-1", "ap-southeast-2", "sa-east-1"]


@cache
def records(rows=ROWS):
    """Random whole seconds from 2000 to 2030, in microseconds as Polars and DuckDB hold them."""
    random = np.random.default_rng(2000)
    seconds = random.integers(946_684_800, 1_893_456_000, rows)
    return pa.table(
        {
            "ts": pa.array(seconds * 1_000_000, pa.timestamp("us", "UTC")),
            "region": pa.array(REGIONS).take(random.integers(0, len(REGIONS), rows)),
            "id": random.integers(0, 10_000_000, rows),
        }
    )


@cache
def text_records(rows=ROWS):
    """The same with the instants as ISO 8601 text."""
    table = records(rows)
    plain = table["ts"].cast(pa.timestamp("s")).cast(pa.string())
    return table.set_column(0, "ts", pc.binary_join_element_wise(pc.replace_substring(plain, " ", "T"), "Z", ""))


def city_keys():
    cities = pa.array(["München", "São_Paulo", "東京", "Москва", "Zürich", "さいたま"])
    chosen = cities.take(np.random.default_rng(1).integers(0, len(cities), ROWS))
    return pc.binary_join_element_wise(chosen, records()["id"].cast(pa.string()), "_")


def texts(result):
    """Any contender's column of text, in one form for comparing."""
    if isinstance(result, list):
        return pa.chunked_array([chunk for part in result for chunk in texts(part).chunks])
    if isinstance(result, pa.Table):
        result = result.column(0)
    return pa.chunked_array([result] if isinstance(result, pa.Array) else result).cast(pa.large_string())
