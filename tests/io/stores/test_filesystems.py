import pytest
from pyarrow import fs

from stampmill import UsageError
from stampmill.io.stores.filesystems import is_uri, locate


@pytest.mark.parametrize(
    ("name", "path"), [("lake/a%2Fb", "lake/a%2Fb"), ("file:///lake/a%2Fb?", "/lake/a%2Fb?"), ("C://x", "C://x")]
)
def test_a_local_path_stays_as_it_is_written(name, path):
    found = locate(name)
    assert (found.is_local, found.path) == (True, path)
    assert is_uri(name) == name.startswith("file")


def test_a_subtree_is_a_path_in_the_filesystem_beneath(tmp_path):
    found = locate("lake/a", fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()))
    assert (found.is_local, found.path) == (True, f"{tmp_path}/lake/a")


@pytest.mark.parametrize(("name", "path"), [("s3://bucket/a%20b", "bucket/a%20b"), ("hdfs://node:8020/a", "/a")])
def test_a_given_filesystem_takes_the_path_of_a_uri(name, path):
    assert locate(name, fs._MockFileSystem()).path == path


@pytest.mark.parametrize(
    ("name", "filesystem", "words"),
    [
        ("nonesuch://a/b", None, "cannot open nonesuch://a/"),
        ("file://elsewhere/b", None, "another host"),
        ("a", "s3", "not str"),
        ("s3://a/b", fs.LocalFileSystem(), "the path is a URI"),
    ],
)
def test_refusals(name, filesystem, words):
    with pytest.raises(UsageError, match=words):
        locate(name, filesystem)
