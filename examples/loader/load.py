"""Streams a CSV file of any size into Parquet files, in folders that a template names.

    python examples/loader/load.py examples/loader/events.csv lake --tz America/New_York

The folder appears whole or not at all, and must be new. Every cell stays text, as it was typed.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv, parquet

import stampmill

TEMPLATE = 'region=@{region}@/dt=@{dateformat("yyyy-MM-dd")}@'
BYTES_HELD = 64 << 20  # each time that so much has been read, every folder with rows in it gets a file
FOLDER = "(folder)"


def load(source: Path, target: Path, template: stampmill.Template, at: str) -> Counter[str]:
    """Gives the number of rows in each folder."""
    if target.exists():
        raise FileExistsError(f"{target} is there already")
    rows: Counter[str] = Counter()
    with (
        csv.open_csv(
            source,
            parse_options=csv.ParseOptions(newlines_in_values=True),
            convert_options=csv.ConvertOptions(
                default_column_type=pa.string(), strings_can_be_null=True, null_values=[""]
            ),
        ) as records,
        tempfile.TemporaryDirectory(dir=target.parent) as scratch,
    ):
        draft = Path(scratch, "draft").resolve()
        draft.mkdir()
        named = stampmill.Job({FOLDER: template}).stream(records, at=at, keep="all")
        for number, table in enumerate(gathered(named)):
            if table[FOLDER].null_count:
                row = rows.total() + compute.index(table[FOLDER].is_null(), True).as_py() + 1
                raise stampmill.DataError("a cell that names the folder is empty", row=row)
            for folder, part in by_folder(table):
                path = (draft / folder / f"part-{number:05}.parquet").resolve()
                if not path.is_relative_to(draft):
                    raise stampmill.DataError("the folder lies outside the target", value=folder)
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:  # two names for one folder, such as a/b and a//b, must not lose rows
                    parquet.write_table(part, file)
                rows[folder] += len(part)
        draft.rename(target)
    return rows


def gathered(batches: pa.RecordBatchReader) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= BYTES_HELD:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def by_folder(table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    table, start = table.sort_by(FOLDER), 0
    for group in compute.value_counts(table[FOLDER]).to_pylist():
        yield group["values"], table.slice(start, group["counts"]).drop_columns(FOLDER)
        start += group["counts"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--template", default=TEMPLATE, help="each row's folder")
    parser.add_argument("--at-column", default="ts", help="the column of instants")
    parser.add_argument("--tz", default="UTC", help="the zone whose dates name the folders")
    given = parser.parse_args()
    try:
        rows = load(given.source, given.target, stampmill.compile(given.template, tz=given.tz), given.at_column)
    except (stampmill.Error, pa.ArrowInvalid, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"wrote {rows.total():,} rows into {len(rows):,} folders")


if __name__ == "__main__":
    main()
