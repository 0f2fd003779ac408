"""Appends a stream of nested events to a lake in batches, each of which lands exactly once.

    python examples/loader/stream.py examples/loader/events.jsonl lake --batch-size 2

Stop it at any moment and run it again: the batches that had landed add nothing. A file stands in for a queue here, and
its line numbers for the queue's offsets.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa

import stampmill

FOLDERS = "{lake}/region={region}/dt={at:%Y-%m-%d}"
# Without a schema, the first batch would decide the types, and its amounts might all be whole numbers.
EVENT = pa.schema(
    {
        "id": pa.int64(),
        "region": pa.string(),
        "ts": pa.timestamp("us", "UTC"),
        "user": pa.struct({"id": pa.int64(), "geo": pa.struct({"country": pa.string()})}),
        "tags": pa.list_(pa.string()),
        "amount": pa.decimal128(12, 2),
    }
)


def batches(source: Path, size: int) -> Iterator[tuple[str, list[dict]]]:
    """Each batch with its id. A retry must cut the same batches, so they start at fixed offsets."""
    with source.open(encoding="utf-8") as lines:
        offset = 0
        while events := [json.loads(line) for line in islice(lines, size)]:
            yield f"{source.name}-{offset}", events
            offset += len(events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="a file of JSON Lines")
    parser.add_argument("lake", help="a folder, or a URI such as s3://bucket/lake")
    parser.add_argument("--batch-size", type=int, default=1000)
    parser.add_argument("--rejects", help="a file for the events that cannot be written")
    given = parser.parse_args()
    try:
        template = stampmill.compile(FOLDERS, tz="UTC", vars={"lake": given.lake})
        for batch_id, events in batches(given.source, given.batch_size):
            files = template.write(
                events, at="ts", if_exists="append", batch_id=batch_id, types=EVENT, rejects=given.rejects
            )
            # A consumer of a queue would commit its offset here.
            print(f"{batch_id}: added {sum(files['rows'].to_pylist())} of {len(events)} events")
    except (stampmill.Error, json.JSONDecodeError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
