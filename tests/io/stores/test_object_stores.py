"""The traps of real stores, on stand-ins that list as those do."""

from unittest import mock

import pyarrow as pa
import pytest
from fsspec import AbstractFileSystem
from pyarrow import fs

import stampmill
from stampmill.io.stores import filesystems

DAYS = stampmill.schedule("2024-03-01", "2024-03-04", every="1d")
KEYS = ["lake/db/orders/dt=01/h=1/a.csv", "lake/db/orders/dt=03/h=1/b.csv", "lake/db/secret/c.csv"]


class Bucket:
    """A store of keys, with no markers for its folders. A role may see only the keys below `prefix`."""

    def __init__(self, type_name, prefix=""):
        self.type_name, self.prefix = type_name, prefix

    def check(self, key):
        if not key.startswith(self.prefix):
            raise OSError(f"ACCESS_DENIED for {key}")

    def get_file_info(self, asked):
        if isinstance(asked, str):
            self.check(asked)  # Arrow first asks for the key as a file, with no slash after it
            is_folder = any(key.startswith(f"{asked}/") for key in KEYS)
            other = fs.FileType.Directory if is_folder else fs.FileType.NotFound
            return fs.FileInfo(asked, fs.FileType.File if asked in KEYS else other)
        self.check(start := f"{asked.base_dir}/")
        below = [key.removeprefix(start).partition("/") for key in KEYS if key.startswith(start)]
        files = [start + "".join(parts) for parts in below if asked.recursive or not parts[1]]
        # On GCS, Arrow shows no folder that lacks a marker.
        folders = {start + name for name, slash, _ in below if slash and self.type_name != "gcs"}
        return [fs.FileInfo(key, fs.FileType.File) for key in files] + [
            fs.FileInfo(key, fs.FileType.Directory) for key in folders
        ]

    def open_input_file(self, key):
        self.check(key)
        return pa.BufferReader(f"k\n{key[-5]}\n".encode())


@pytest.fixture(params=[Bucket("gcs"), Bucket("s3", "lake/db/orders/")], ids=["GCS", "a role held to a prefix"])
def store(request, monkeypatch):
    monkeypatch.setattr(filesystems, "_connect", lambda scheme, bucket, settings: (request.param, bucket))


def days_missing(text, **where):
    return [at.day for at in stampmill.compile(text).missing(at=DAYS, **where)["at"].to_pylist()]


@pytest.mark.usefixtures("store")
def test_missing_finds_what_is_there():
    assert days_missing("s3://lake/db/orders/dt={at:%d}") == [2]
    assert days_missing("s3://lake/db/orders/dt={at:%d}/h=1", done_flag="a.csv") == [2, 3]
    assert days_missing("dt={at:%d}", root="s3://lake/db/orders") == [2]
    with pytest.warns(UserWarning, match="none of the expected paths"):
        assert days_missing("s3://lake/db/orders/new/dt={at:%d}") == [1, 2, 3]


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize("rest", ["", "/", "/dt=*", "/*/h=1/*.csv", "/**/*.csv"])
def test_records_are_found(command, rest):
    assert command("expand", "{dt}/{k}", "--records", f"s3://lake/db/orders{rest}").lines == ["01/a", "03/b"]


@pytest.mark.usefixtures("store")
def test_match_takes_the_root(command):
    assert len(command("match", "dt={dt}/", "--root", "s3://lake/db/orders").lines) == 2


def test_what_a_role_may_not_list_is_an_error(monkeypatch):
    monkeypatch.setattr(filesystems, "_connect", lambda *_: (Bucket("s3", "lake/db/orders/"), "lake"))
    with pytest.raises(stampmill.DataError, match="ACCESS_DENIED"):
        days_missing("s3://lake/db/secret/{at:%d}")


class KeepsListings(AbstractFileSystem):
    """As s3fs does, it answers from its cache until that is dropped, and lists a folder's own marker."""

    cachable = False

    def __init__(self, keys):
        super().__init__()
        self.keys = keys

    def ls(self, path, detail=True, **_):
        start = f"{path.rstrip('/')}/"
        below = {key.removeprefix(start).partition("/")[:2] for key in self.keys if key.startswith(start)}
        if not below:
            raise FileNotFoundError(path)
        found = [{"name": start + name, "type": "directory" if slash else "file", "size": 0} for name, slash in below]
        return self.dircache.setdefault(path, found)

    def invalidate_cache(self, path=None):
        self.dircache.clear()


def test_a_file_of_another_client_is_seen_through_s3fs():
    store = KeepsListings(["lake/t/", "lake/t/dt=01/a", "lake/t/dt=02/"])
    assert days_missing("lake/t/dt={at:%d}", filesystem=store) == [2, 3]
    store.keys.append("lake/t/dt=03/a")
    assert days_missing("lake/t/dt={at:%d}", filesystem=store) == [2]


def test_hdfs_with_no_host_takes_the_default(monkeypatch):
    monkeypatch.setattr(fs, "HadoopFileSystem", connect := mock.Mock())
    monkeypatch.setattr(filesystems, "_connect", filesystems._connect.__wrapped__)
    assert filesystems.locate("hdfs:///data/orders") == (connect.return_value, "/data/orders")
    connect.assert_called_once_with("default", 0)
