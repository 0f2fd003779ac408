import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import stampmill
from lakes import BEFORE, NEW, OLD, REPLACED, WRITES, Killed, Lake, stop_at_each_operation


@pytest.fixture
def lake(bucket):
    lake = Lake(f"{bucket.uri}/lake", f"{bucket.name}/lake", bucket.filesystem)
    lake.write(OLD)
    return lake


@pytest.mark.parametrize("kind", WRITES)
def test_a_write_that_is_stopped_at_each_operation(bucket, kind):
    before, after = stop_at_each_operation(Lake(bucket.uri, bucket.name, bucket.filesystem), Killed, kind)
    assert before > 10
    assert after > 10


def test_the_command_writes_and_will_not_overwrite(bucket, command):
    Path("r.csv").write_text("region,id\neast/dt=1,007\nwest,8\n")
    arguments = ["write", bucket.uri + "/region={region}", "--records", "r.csv"]
    assert command(*arguments).err.endswith("wrote 2 rows to 2 files in 2 partitions\n")
    assert "already has data" in command(*arguments).error
    table = parquet.read_table(bucket.name, filesystem=bucket.filesystem)
    assert table.to_pylist() == [{"id": "007", "region": "east/dt=1"}, {"id": "8", "region": "west"}]


def test_an_input_that_lies_in_a_partition_is_refused(lake, command):
    outcome = command("write", lake.name + "/{part}", "--records", lake.name, "--if-exists", "append")
    assert "lies in this partition" in outcome.error
    assert lake.rows() == BEFORE


def test_a_marker_of_another_host_takes_break_lock(lake):
    lake.filesystem.open_output_stream(f"{lake.root}/_stampmill.lock,run,41,elsewhere").close()
    with pytest.raises(stampmill.UsageError, match=r"(?s)process 41 on elsewhere.*--break-lock"):
        lake.write(NEW, if_exists="replace", wait=0)
    lake.write(NEW, if_exists="replace", break_lock=True)
    assert lake.rows() == REPLACED
    lake.assert_tidy()


def test_a_writer_whose_lock_is_broken_does_not_commit(lake):
    def records():
        with pytest.raises(stampmill.UsageError, match="another writer"):
            lake.write(NEW, if_exists="replace", wait=0)
        lake.write(NEW, if_exists="replace", break_lock=True)
        yield pa.table(NEW)

    with pytest.raises(stampmill.UsageError, match="the lock was broken"):
        lake.write(records(), if_exists="append")
    assert lake.rows() == REPLACED


WAITING = """
import sys, stampmill
def records():
    print("locked", flush=True)
    yield {"part": sys.stdin.read()}
stampmill.compile(sys.argv[1] + "/{part}").write(records())
"""


def test_a_marker_of_this_host_holds_only_while_its_process_lives(lake):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WAITING, lake.name], **pipes) as writer:
        try:
            assert writer.stdout.readline() == b"locked\n"
            with pytest.raises(stampmill.UsageError, match=f"process {writer.pid} on"):
                lake.write(NEW, if_exists="replace", wait=0)
        finally:
            writer.kill()
    lake.write(NEW, if_exists="replace")
    assert lake.rows() == REPLACED
    lake.assert_tidy()
