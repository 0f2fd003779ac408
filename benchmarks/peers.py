"""The workloads in ClickHouse, Polars, DuckDB and pyarrow, each in the fastest form that we found.

Run as a script, it is a peer of the command line:  peers.py clickhouse|polars|duckdb WORKLOAD THREADS RECORDS OUTPUT
"""

import os
import sys
from datetime import timedelta

ZONE = "America/New_York"
WEEK = timedelta(days=7)
SELECT = "select * from t where time between '"
CLICKHOUSE = {
    "path": "formatDateTime(ts, '/user/data/inputdate_%F')",
    "sql": f"concat($${SELECT}$$, formatDateTime(ts - 604800, '%F %T'), formatDateTime(ts, $$' and '%F %T'$$))",
    "record": "concat('s3://lake/', region, formatDateTime(ts, '/dt=%F/hr=%H/part-'), toString(id), '.parquet')",
}


def in_pyarrow(name, table):
    import pyarrow as pa
    import pyarrow.compute as pc

    def local(instants):
        return pc.local_timestamp(instants.cast(pa.timestamp(instants.type.unit, ZONE)))

    def join(*parts):
        return pc.binary_join_element_wise(*parts, "")

    ts = table["ts"]
    if name == "sql":
        ts = ts.cast(pa.timestamp("s", "UTC"))
        earlier = pc.subtract(ts, pa.scalar(WEEK, pa.duration("s")))
        return join(SELECT, local(earlier).cast(pa.string()), "' and '", local(ts).cast(pa.string()), "'")
    wall = local(ts)
    day = wall.cast(pa.date32()).cast(pa.string())
    if name == "path":
        return join("/user/data/inputdate_", day)
    hour = pa.array([f"{hour:02}" for hour in range(24)]).take(pc.hour(wall))
    return join(
        "s3://lake/", table["region"], "/dt=", day, "/hr=", hour, "/part-", table["id"].cast(pa.string()), ".parquet"
    )


def polars_expression(name, ts=None):
    import polars as pl

    ts = pl.col("ts") if ts is None else ts

    def local(instants):
        return instants.dt.convert_time_zone(ZONE)

    if name == "sql":
        earlier, now = (local(instants).dt.to_string("%F %T") for instants in (ts - WEEK, ts))
        return pl.concat_str(pl.lit(SELECT), earlier, pl.lit("' and '"), now, pl.lit("'"))
    wall = local(ts).dt.replace_time_zone(None)
    day = wall.dt.date().cast(pl.String)
    if name == "path":
        return pl.lit("/user/data/inputdate_") + day
    hour = wall.dt.hour().cast(pl.String).str.zfill(2)
    return pl.format("s3://lake/{}/dt={}/hr={}/part-{}.parquet", "region", day, hour, "id")


def duckdb_connection(threads=1):
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    connection.execute(f"set TimeZone = '{ZONE}'")
    return connection


def duckdb_query(name, source):
    quoted = SELECT.replace("'", "''")
    expression = {
        "path": "concat('/user/data/inputdate_', ts::date)",
        "sql": f"concat('{quoted}', earlier, ''' and ''', wall, '''')",
        "record": "concat('s3://lake/', region, strftime(wall, '/dt=%Y-%m-%d/hr=%H/part-'), id, '.parquet')",
    }[name]
    earlier = "make_timestamptz(epoch_us(ts) - 604800000000)::timestamp"
    # Over read_csv, DuckDB 2.0.1 gives ts::timestamp in UTC whatever the session's zone.
    wall = f"timezone('{ZONE}', ts)"
    return f"select {expression} from (select *, {wall} as wall, {earlier} as earlier from {source})"


def clickhouse_session(threads=1):
    from chdb.session import Session

    session = Session()
    session.query(f"set max_threads = {threads}, max_parsing_threads = {threads}")
    return session


def file_to_text(peer, name, threads, source, target):
    is_json = source.endswith(".jsonl")
    if peer == "clickhouse":
        # Its quick reader of times takes no Z, and is a fifth faster in all than the one that does.
        instants = f"toTimeZone(toDateTime(left(text, 19), 'UTC'), '{ZONE}')"
        records = f"(select {instants} as ts, * from file('{source}', CSV, 'text String, region String, id String'))"
        session = clickhouse_session(threads)
        session.query("set input_format_csv_skip_first_lines = 1, cast_string_to_date_time_mode = 'basic'")
        session.query(f"insert into function file('{target}', LineAsString) select {CLICKHOUSE[name]} from {records}")
        return
    if peer == "duckdb":
        columns = "{ts: 'timestamptz', region: 'varchar', id: 'varchar'}"
        reader, option = ("read_ndjson", "") if is_json else ("read_csv", "header = true, ")
        query = duckdb_query(name, f"{reader}('{source}', columns = {columns}, {option}auto_detect = false)")
        duckdb_connection(int(threads)).execute(f"copy ({query}) to '{target}' (header false, quote '')")
        return
    os.environ["POLARS_MAX_THREADS"] = threads
    import polars as pl

    schema = {"ts": pl.String, "region": pl.String, "id": pl.Int64}
    frame = pl.scan_ndjson(source, schema=schema) if is_json else pl.scan_csv(source, infer_schema=False)
    frame = frame.with_columns(polars_instants())
    frame.select(polars_expression(name)).sink_csv(target, include_header=False, quote_style="never")


def polars_instants():
    import polars as pl

    return pl.col("ts").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", cache=False).dt.replace_time_zone("UTC")


if __name__ == "__main__":
    file_to_text(*sys.argv[1:])
