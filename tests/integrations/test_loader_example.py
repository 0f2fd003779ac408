import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from pyarrow import parquet

import stampmill

EXAMPLE = Path(__file__).parents[2] / "examples" / "loader"


@pytest.fixture
def loader():
    spec = importlib.util.spec_from_file_location("load", EXAMPLE / "load.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def ids_by_file(folder):
    files = sorted(folder.rglob("*.parquet"))
    return {file.relative_to(folder).as_posix(): parquet.ParquetFile(file).read()["id"].to_pylist() for file in files}


def test_the_command_puts_each_row_under_its_local_date(tmp_path):
    command = [sys.executable, EXAMPLE / "load.py", EXAMPLE / "events.csv", "lake", "--tz", "America/New_York"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == "wrote 5 rows into 4 folders\n"
    assert ids_by_file(tmp_path / "lake") == {
        "region=east/dt=2024-03-09/part-00000.parquet": ["001"],
        "region=east/dt=2024-03-10/part-00000.parquet": ["002", "004"],
        "region=east/dt=2024-03-11/part-00000.parquet": ["005"],
        "region=west/dt=2024-03-10/part-00000.parquet": ["003"],
    }


def test_a_large_file_is_written_as_it_is_read(tmp_path, loader):
    source, loader.BYTES_HELD = tmp_path / "big.csv", 1
    source.write_text("id,region,ts\n" + "".join(f"{n},r,2024-01-0{n % 2 + 1}\n" for n in range(100_000)))
    loader.load(source, tmp_path / "lake", stampmill.compile(loader.TEMPLATE), "ts")
    files = ids_by_file(tmp_path / "lake")
    assert len(files) > 2
    assert [int(id) for name, ids in files.items() if "01-02" in name for id in ids] == list(range(1, 100_000, 2))


@pytest.mark.parametrize(
    ("region", "words"), [("..", "row 2, column 'region'"), ("", "row 2: a cell"), ("{tmp}/x", "outside the target")]
)
def test_a_bad_row_leaves_nothing_behind(tmp_path, loader, compile, region, words):
    source = tmp_path / "bad.csv"
    source.write_text(f"region,ts\neast,2024-01-01\n{region.format(tmp=tmp_path)},2024-01-01\n")
    with pytest.raises(stampmill.DataError, match=words):
        loader.load(source, tmp_path / "lake", compile("@{region}@/all"), "ts")
    assert list(tmp_path.iterdir()) == [source]
