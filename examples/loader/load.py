"""Lands a CSV file of any size as Parquet files, in a folder for each region and local day.

    python examples/loader/load.py examples/loader/events.csv lake --tz America/New_York

Running it again replaces the days that the file has, and leaves the others alone. `stampmill write` does the same
with no program; this shows where your own reading or cleaning of the records would go.
"""

import argparse
import sys

import pyarrow as pa
from pyarrow import csv

import stampmill

FOLDERS = "{lake}/region={region}/dt={at:%Y-%m-%d}"


def read_as_text(path: str) -> pa.RecordBatchReader:
    """Every cell stays as it was typed, so that the id 001 keeps its zeros."""
    parsing = csv.ParseOptions(newlines_in_values=True)
    with csv.open_csv(path, None, parsing) as first_block:
        types = dict.fromkeys(first_block.schema.names, pa.string())
    as_text = csv.ConvertOptions(column_types=types, strings_can_be_null=True, null_values=[""])
    return csv.open_csv(path, None, parsing, as_text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source")
    parser.add_argument("lake", help="a folder, or a URI such as s3://bucket/lake")
    parser.add_argument("--tz", default="UTC", help="the zone whose dates name the folders")
    parser.add_argument("--rejects", help="a file for the rows that cannot be written")
    given = parser.parse_args()
    try:
        template = stampmill.compile(FOLDERS, tz=given.tz, vars={"lake": given.lake})
        records = read_as_text(given.source)
        files = template.write(records, at="ts", if_exists="replace", types={"ts": "timestamp"}, rejects=given.rejects)
    except (stampmill.Error, pa.ArrowInvalid, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {sum(files['rows'].to_pylist()):,} rows into {len(files['partition'].unique()):,} folders")


if __name__ == "__main__":
    main()
