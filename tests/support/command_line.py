"""Fixtures that run the command line in the process of the tests."""

import io
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from stampmill.cli import run
from stampmill.io.read import text_blocks


class Outcome(NamedTuple):
    status: int
    data: bytes
    err: str

    @property
    def out(self):
        assert self.status == 0, self.err
        return self.data.decode()

    @property
    def lines(self):
        return self.out.split("\n")[:-1]

    @property
    def error(self):
        assert self.status == 1, self
        return self.err


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(capfdbinary, monkeypatch):
    """Runs the command in this process. `stdin` goes through a pipe, so it must be short."""

    def command(*arguments, stdin=b""):
        read_end, write_end = os.pipe()
        os.write(write_end, stdin)
        os.close(write_end)
        with open(read_end, "rb") as pipe:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
            status = run(list(map(str, arguments)))
        sys.stdout.flush()
        out, err = capfdbinary.readouterr()
        return Outcome(status, out, err.decode())

    return command


@pytest.fixture
def expand(command, engine):
    """`content` is written to the file `name`, which is given as the records. Constant text gets its dialect named."""

    def expand(*arguments, content=None, name="r.csv", stdin=b""):
        if str(arguments[0]).isalpha() and "-d" not in arguments:
            arguments += ("-d", "loader")
        if content is not None:
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
            arguments += ("--records", name)
        return command("expand", *arguments, "--engine", engine, stdin=stdin)

    return expand


@pytest.fixture
def small_blocks(monkeypatch):
    return lambda size: monkeypatch.setattr(text_blocks, "BLOCK_BYTES", size)
