"""Holds each report of `explain` to a snapshot that has been read and approved.

A file in inputs/ has the command's arguments, and may have a template below a line `---`. After a change, run these
tests with UPDATE_SNAPSHOTS=1, and read what `git diff` shows in snapshots/.
"""

import os
import shlex
from pathlib import Path

import pytest

from stampmill.cli import run

HERE = Path(__file__).parent
INPUTS = sorted((HERE / "inputs").iterdir())


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: path.stem)
def test_report(path, engine, capfd, monkeypatch):
    monkeypatch.chdir(HERE.parents[1])
    arguments, *template = path.read_text(encoding="utf-8").removesuffix("\n").split("\n---\n")
    status = run(["explain", *template, *shlex.split(arguments), "--engine", engine])
    out, err = capfd.readouterr()
    report = out.replace(f"the {engine} engine", "the ... engine").replace(f'"engine": "{engine}"', '"engine": "..."')
    report += f"--- standard error\n{err}" * bool(err) + f"--- status {status}\n" * bool(status)
    snapshot = HERE / "snapshots" / path.name
    if os.environ.get("UPDATE_SNAPSHOTS") and engine == "native":  # the other engine must still agree
        snapshot.write_text(report, encoding="utf-8")
    assert report == snapshot.read_text(encoding="utf-8")


def test_every_snapshot_has_an_input():
    assert sorted(path.name for path in (HERE / "snapshots").iterdir()) == [path.name for path in INPUTS]
