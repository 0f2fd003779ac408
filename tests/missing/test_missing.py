import gzip
import json
import os
import random
import shutil
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pytest
from pyarrow import fs

import stampmill
from stampmill.cli import gaps
from stampmill.io.stores.listings import Listing
from stampmill.io.stores.path_sets import path_set
from stampmill.io.stores.walking import Stores
from stampmill.missing.presence import Coverage
from stampmill.time.zones import NAIVE
from twins import agreed

EXAMPLES = Path(__file__).parents[2] / "examples"
DAYS = stampmill.schedule("2024-03-01", "2024-03-04", every="1d")
WINDOW = ("--from", "2024-03-01", "--to", "2024-03-04", "--every", "1d")
# In each, the 1st holds a file, the 2nd is an empty folder, and the 3rd is absent.
LISTINGS = {
    "aws": "2024-03-01 02:44:34          0 t/dt=02/\n2024-03-01 02:44:34        782 t/dt=01/a b.parquet\n"
    "\nTotal Objects: 2\n   Total Size: 782\n",
    "aws, readable": "2024-03-01 02:44:34    0 Bytes t/dt=02/\n2024-03-01 02:44:34    1.5 KiB t/dt=01/a\n",
    "hdfs": "drwxr-xr-x   - o g          0 2024-03-01 02:44 /t/dt=01\n"
    "-rw-r--r--+  3 o g       1366 2024-03-01 02:44 /t/dt=01/a b\n"
    "drwxr-xr-x   - o g          0 2024-03-01 02:44 /t/dt=02\n",
    "hdfs, other owners": "drwxrwxrwx   -          0 2024-03-01 02:44 /t/dt=02\n"
    "-rw-r--r--   3 o domain users 13 2024-03-01 02:44 /t/dt=01/a\n",
    "hdfs -h": "drwxr-xr-x   - o g      0 2024-03-01 02:44 /t/dt=02\n"
    "-rw-r--r--   3 o g  1.3 K 2024-03-01 02:44 /t/dt=01/a\n-rw-r--r--   3 o g     13 2024-03-01 02:44 /t/dt=01/b\n",
    "gsutil": "gs://lake/t/:\n\ngs://lake/t/dt=01/:\ngs://lake/t/dt=01/a\n\ngs://lake/t/dt=02/:\ngs://lake/t/dt=02/\n"
    "gs://other/t/dt=03/a\n",
    "gsutil -l": "gs://lake/t/dt=01/:\n       782  2024-03-01T02:44:34Z  gs://lake/t/dt=01/a\n\ngs://lake/t/dt=02/:\n"
    "TOTAL: 1 objects, 782 bytes (782 B)\n",
    "find": ".\n./t\n./t/dt=01\n./t/dt=01/a: b\n./t/dt=02\n./t/dt=030/a\n./t/dt=02/_temporary/0\n",
}


def touch(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def days_missing(compile, text="s3://lake/t/dt={at:%d}", **where):
    return [at.day for at in compile(text, dialect="python").missing(at=DAYS, **where)["at"].to_pylist()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", LISTINGS)
def test_each_format_of_listing(compile, name, encoding):
    Path("l").write_bytes(LISTINGS[name].replace("\n", "\n" if encoding == "utf-8" else "\r\n").encode(encoding))
    assert days_missing(compile, listing="l") == [2, 3]


def test_a_listing_may_be_gzipped_or_a_list(compile):
    Path("l.gz").write_bytes(gzip.compress(LISTINGS["aws"].encode()))
    assert days_missing(compile, listing=Path("l.gz")) == [2, 3]
    assert days_missing(compile, listing=["t/dt=02/_SUCCESS", None, "t/dt=01/a"], done_flag="_SUCCESS") == [1, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no path"),
        ('{"Contents": []}\n', "no known format"),
        ("total 8\n-rw-r--r-- 1 o g 0 Mar  1 02:44 a\n", "no known format"),
        ("Unable to locate credentials.\n", "no known format"),
        ("./t/dt=01/a\nfind: './t/dt=02': Permission denied\n", "line 2 of the listing is an error"),
        (LISTINGS["aws"] + "and so on\n", "line 6 of the listing is not in the format"),
        ("                           PRE t/\n", "not recursive"),
    ],
)
def test_a_bad_listing_is_an_error(compile, content, message):
    Path("l").write_text(content)
    with pytest.raises(stampmill.DataError, match=message):
        days_missing(compile, listing="l")


@pytest.mark.parametrize("line", ["                           PRE dt=01/\n", "gs://lake/dt=01/\n"])
def test_the_folders_of_a_listing_that_is_not_recursive_count_with_a_warning(compile, line):
    Path("l").write_text(line)
    with pytest.warns(UserWarning, match="not recursive"):
        assert days_missing(compile, "dt={at:%d}/", listing="l") == [2, 3]


@pytest.mark.filterwarnings("ignore:none of the expected paths")
@pytest.mark.parametrize(
    ("paths", "absent"),
    [
        (["t/dt=01", "t/dt=01/_temporary", "t/dt=01/_temporary/0"], [1, 2, 3]),
        (["t/dt=01", "t/dt=01/a.tmp", "t/dt=02"], [1, 2, 3]),
        (["t/dt=01", "t/dt=01/_temporary", "t/dt=02", "t/dt=02/a"], [1, 3]),
    ],
)
def test_a_folder_that_find_shows_with_only_unfinished_files_is_missing(compile, paths, absent):
    assert days_missing(compile, listing=paths) == absent


def test_lines_may_end_in_a_carriage_return(compile):
    Path("cr.txt").write_bytes(LISTINGS["hdfs"].replace("\n", "\r").encode())
    assert days_missing(compile, listing="cr.txt") == [2, 3]


def test_the_output_of_ls_is_no_listing(compile):
    Path("ls.txt").write_text("t:\ndt=01\n\nt/dt=01:\na\n")
    with pytest.raises(stampmill.DataError, match="a heading of ls -R"):
        days_missing(compile, listing="ls.txt")


def test_a_wildcard_does_not_make_every_run_missing(compile):
    with pytest.raises(stampmill.UsageError, match="not a wildcard"):
        days_missing(compile, "t/dt={at:%d}/*.csv", listing=["t/dt=01/a.csv"])


def test_no_runs_give_a_warning(compile):
    with pytest.warns(UserWarning, match="no path to look for"):
        assert not len(
            compile("t/{at:%d}", dialect="python").missing(at=DAYS.window("2025-01-01", None), listing=["t"])
        )


def test_a_listing_with_no_bucket_cannot_answer_for_two(compile):
    with pytest.raises(stampmill.DataError, match="two buckets"):
        compile("s3://{b}/x", dialect="python").missing({"b": ["a", "b"]}, listing=["x"])


@pytest.mark.parametrize("seed", range(20))
def test_the_kernels_agree_with_their_twins(seed):
    pick = random.Random(seed).choice
    parts = ["a", "b", "/", "/", "./", "s3://a/", "gs://b:1/", ".tmp", "_", ".", "=", "_SUCCESS"]
    parts += ["é", ":", " ", "longer-name"]
    paths = ["".join(pick(parts) for _ in range(pick(range(5)))) for _ in range(400)]
    lead = pick(["", "2024-03-01 02:44:34  1 ", "drwxr-xr-x - o g 0 2024-03-01 02:44 "])
    Path("l").write_text("".join(f"{lead}{path}\n" for path in ["first", *filter(None, paths[100:])]))

    def work(engine):
        known, listed = path_set([pa.array(paths[:200])[7:]], engine), []
        for array in Listing("l", engine).paths():
            known.look_up(array)
            listed += array.to_pylist()
        return [*listed, *known.flags().to_pybytes()]

    assert len(agreed(work)) > 200


def test_deleted_partitions_come_back(compile):
    hours, regions = stampmill.schedule("2024-03-01", "2024-03-02", every="1h"), {"region": ["east", "a:b"]}
    template = stampmill.compile("lake/{region}/{at:%F/%H}")
    records = [{"region": region, "ts": at, "n": 1} for at in hours for region in regions["region"]]
    gone = sorted(template.write(records, at="ts")["partition"].to_pylist())[3::7]
    for index, folder in enumerate(gone):
        shutil.rmtree(folder)
        if index % 2:
            touch(f"{folder}/part.staged")
    found = compile("lake/{region}/{at:%F/%H}", dialect="python").missing(regions, at=hours)
    assert found.column_names == ["at", "region", "text"]
    assert sorted(found["text"].to_pylist()) == gone


def test_only_the_folders_that_are_needed_are_listed(compile, monkeypatch):
    touch(*(f"lake/{region}/dt={day:02}/a" for region in "abc" for day in range(2, 30)))
    listed, names_in = [], Stores.names_in

    def watched(self, folder, *, is_recursive):
        listed.extend(folder + name for name in names_in(self, folder, is_recursive=is_recursive))
        return names_in(self, folder, is_recursive=is_recursive)

    monkeypatch.setattr(Stores, "names_in", watched)
    assert len(compile("lake/{r}/dt={at:%d}", dialect="python").missing({"r": ["a", "b"]}, at=DAYS)) == 2
    assert sorted(path for path in listed if path.endswith("/a")) == [f"lake/{r}/dt=0{d}/a" for r in "ab" for d in "23"]


def test_the_root_stands_for_the_bucket_and_must_exist(compile):
    touch("copy/t/dt=01/a", "copy/t/dt=03")
    for text in ("s3://lake/t/dt={at:%d}", "t/dt={at:%d}", "copy/t/dt={at:%d}", "/t//dt={at:%d}"):
        assert days_missing(compile, text, root="copy") == [2]
    with pytest.raises(stampmill.DataError, match="no such folder"):
        days_missing(compile, root="kopy")


@pytest.mark.parametrize("fault", [PermissionError("denied"), OSError("cannot connect")])
def test_a_store_that_fails_is_an_error(compile, fault):
    handler = mock.Mock(fs.FileSystemHandler, **{"get_file_info_selector.side_effect": fault})
    handler.get_type_name.return_value = "mock"
    with pytest.raises(stampmill.DataError, match=f"cannot list the folder: {fault}"):
        days_missing(compile, "t/dt={at:%d}", filesystem=fs.PyFileSystem(handler))


def test_if_nothing_matches_an_expected_path_is_shown_beside_one_that_exists(command):
    touch("t/day=01/a")
    outcome = command("missing", "t/dt={at:%d}", *WINDOW)
    assert "expected: t/dt=01\n  found:    t/day=01/" in outcome.error
    assert [json.loads(line)["text"] for line in outcome.data.splitlines()] == ["t/dt=01", "t/dt=02", "t/dt=03"]


def test_emit_has_the_records_and_the_zone_of_the_schedule(command, engine):
    Path("r.csv").write_text("region,owner\neast,ann\nwest,bob\n")
    listing = b"".join(b"%b/0%d/a\n" % (region, day) for region in (b"east", b"west") for day in (1, 3))
    arguments = ("{region}/{at:%d}", *WINDOW, "--tz", "Asia/Tokyo", "--records", "r.csv", "--listing", "-")
    arguments += ("--emit", "fill {owner} {at:%F} {text}", "--trusted", "text", "--engine", engine)
    outcome = command("missing", *arguments, stdin=listing)
    assert outcome[:2] == (1, b"fill ann 2024-03-02 east/02\nfill bob 2024-03-02 west/02\n")
    assert command("missing", *arguments, stdin=listing + b"east/02/a\nwest/02/a\n").out == ""


def test_one_instant(command):
    assert command("missing", "t/{at:%d}", "--at", "2024-03-02", "--emit", "{at:%F}")[:2] == (1, b"2024-03-02\n")


def test_the_states_of_an_oozie_job(command, engine):
    job = stampmill.load_job(EXAMPLES / "oozie", engine=engine)
    plan = job.plan().to_pylist()
    folders = [plan[0]["output"], *plan[1]["input"].split(","), *plan[2]["input"].split(",")[1:]]
    touch(*(f"{folder.replace('hdfs://nn', 'copy')}/_SUCCESS" for folder in folders))
    touch(plan[1]["output"].replace("hdfs://nn", "copy") + "/part-0")
    runs = job.missing(root="copy").to_pylist()
    assert [(run["state"], run["waiting_for"], run["path"]) for run in runs[:3]] == [
        ("done", None, None),
        ("ready", None, plan[1]["output"]),
        ("waiting", "hours", plan[2]["input"].split(",")[0]),
    ]
    table = job.missing(root="copy")
    lines = gaps.report(Coverage(table, pa.array([False, True, True, True])), NAIVE, [], engine, is_job=True)
    assert [line.plain for line in lines][1:3] == [
        "  2024-03-30 23:00:00, 1 run: ready to run",
        f"  2024-03-31 22:00:00 to 2024-04-01 22:00:00, 2 runs: waiting for hours\n    not there: {runs[2]['path']}",
    ]
    assert runs[0]["at"] == datetime(2024, 3, 29, 23, tzinfo=UTC)
    outcome = command("missing", EXAMPLES / "oozie", "--root", "copy", "--emit", "{at:%FT%H:%MZ} {state} {day}")
    assert (outcome.status, outcome.data.splitlines()[0]) == (1, b"2024-03-30T23:00Z ready 2024-03-30")


@pytest.mark.parametrize(
    ("logic", "last", "there", "expected"),
    [
        ("", "current", "a/01 a/02", ("waiting", "B")),
        ("", "latest", "a/01 a/02", ("unknown", "B")),
        ("<or>{}</or>", "current", "a/01 a/02", ("ready", None)),
        ("<or>{}</or>", "current", "a/01 b/02", ("waiting", "A or B")),
        ("<combine>{}</combine>", "current", "a/01 b/02", ("ready", None)),
        ('<and min="1">{}</and>', "current", "a/01 b/02", ("ready", None)),
    ],
)
def test_input_logic(logic, last, there, expected):
    times = 'frequency="1440" timezone="UTC"'
    datasets = "".join(
        f'<dataset name="{name}" {times} initial-instance="2024-03-01T00:00Z">'
        f"<uri-template>/{name}/${{DAY}}</uri-template><done-flag></done-flag></dataset>"
        for name in "ab"
    )
    inputs = "".join(
        f'<data-in name="{name.upper()}" dataset="{name}"><start-instance>${{coord:{pick}(-1)}}</start-instance>'
        f"<end-instance>${{coord:{pick}(0)}}</end-instance></data-in>"
        for name, pick in (("a", "current"), ("b", last))
    )
    logic = logic and f"<input-logic>{logic}</input-logic>".format('<data-in dataset="A"/><data-in dataset="B"/>')
    Path("coordinator.xml").write_text(
        f'<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" {times} start="2024-03-02T00:00Z"'
        f' end="2024-03-03T00:00Z"><datasets>{datasets}</datasets><input-events>{inputs}</input-events>{logic}'
        "<action><workflow><app-path>/w</app-path></workflow></action></coordinator-app>"
    )
    for folder in there.split():
        os.makedirs(f"copy/{folder}")
    [run] = stampmill.load_job("coordinator.xml").missing(root="copy").to_pylist()
    assert (run["state"], run["waiting_for"]) == expected


def test_a_done_flag_with_no_value_is_named(command):
    shutil.copytree(EXAMPLES / "oozie", "job")
    datasets = Path("job/datasets.xml")
    datasets.write_text(
        datasets.read_text().replace("</uri-template>", "</uri-template><done-flag>${flag}</done-flag>", 1)
    )
    Path("listing.txt").write_text("/totals/20240329/_SUCCESS\n")
    outcome = command("missing", "job", "--listing", "listing.txt")
    assert "'hours' was not looked for, since its done-flag '${flag}'" in outcome.err
    assert [json.loads(line)["state"] for line in outcome.data.splitlines()] == ["done", *["unknown"] * 3]


def test_ranges_and_the_calendar():
    instants = [datetime(2024, 2, day) for day in range(1, 7) for _ in "ew"]
    rows = pa.table({"at": pa.array(instants, pa.timestamp("ms")), "region": list("ew" * 6)})
    survey = Coverage(rows, pa.array([index in (2, 3, 4, 10) for index in range(12)]))
    assert "\n".join(line.plain for line in gaps.report(survey, NAIVE, ["region"], "native", is_job=False)) == (
        "4 of 12 runs are missing.\n\n"
        "  region=e: 2024-02-02 to 2024-02-03, 2 runs\n"
        "  region=e: 2024-02-06, 1 run\n"
        "  region=w: 2024-02-02, 1 run\n\n"
        "           1       5         10        15        20        25        30\n"
        "  2024 Feb · █ ▄ · · ▄\n\n"
        "  █ missing   ▄ partly missing   · there"
    )


@pytest.mark.parametrize(("name", "count"), [(".keep", 1), (".part-0.csv.crc", 1), ("_SUCCESS", 0), ("a.keep", 0)])
def test_a_placeholder_or_a_checksum_does_not_fill_a_folder(compile, name, count):
    assert len(compile("t/{k}").missing({"k": ["a", "b"]}, listing=["t/a/x", f"t/b/{name}"])) == count


def test_records_may_have_the_names_of_the_results_columns(compile):
    days = stampmill.schedule("2024-03-01", "2024-03-03", every="1d")
    found = compile("t/{text}/{at:%d}").missing({"text": ["a"], "at": ["x"]}, at=days, listing=["t/a/01"])
    assert found.drop_columns("at").to_pylist() == [{"text_": "a", "at_": "x", "text": "t/a/02"}]


@pytest.mark.parametrize("done_flag", [None, "_SUCCESS"])
def test_all_that_write_encodes_is_found_and_read_back(compile, done_flag):
    records = {"k": ["_h", ".x", "a/_b", "plain"], "n": [1, 2, 3, 4]}
    template = compile("lake/_raw/{k}", escape="path")
    folders = template.write(records)["partition"]
    assert not template.missing(records, done_flag=done_flag)
    assert not compile("lake//./_raw/{k}").missing(records, done_flag=done_flag)
    assert sorted(template.match(folders)["k"].to_pylist()) == sorted(records["k"])


@pytest.mark.parametrize("name", ["_k=1/a", "h=3/_SUCCESS", "a_b/c.d", "./a"])
def test_a_partition_or_a_success_flag_fills_a_folder(compile, name):
    assert not compile("_t/{k}").missing({"k": ["b"]}, listing=[f"_t/b/{name}"])
    assert not compile("_t/{k}").missing({"k": ["b"]}, listing=["_t/b/.ready"], done_flag=".ready")


@pytest.mark.parametrize(
    "name",
    [
        "h=3/_temporary/0/part-0",
        ".hive-staging_1/0_0",
        "_started_1",
        "__magic/k=1/a",
        "a/.b",
        "_x/_SUCCESS",
        "_SUCCESS2",
    ],
)
def test_what_a_failed_job_left_does_not_fill_a_folder(compile, name):
    listing = ["t/a/x", f"t/b/{name}"]
    assert compile("t/{k}").missing({"k": ["a", "b"]}, listing=listing)["k"].to_pylist() == ["b"]
    assert not compile("t/{k}/" + name).missing({"k": ["b"]}, listing=listing)


def test_match_leaves_out_unfinished_work_but_not_what_its_template_names(command):
    listing = b"./_raw/a/x\n./_raw/b/_started\n./_raw/_tmp/x\n./_raw/c/_SUCCESS\n./_raw/d/x.tmp\n"
    lines = command("match", "_raw/{k}/", "--listing", "-", stdin=listing).lines
    assert [json.loads(line)["k"] for line in lines] == ["a", "c"]
    assert len(command("match", "_raw/{k}/x.tmp", "--listing", "-", stdin=listing).lines) == 1


@pytest.mark.parametrize("marker", ["2024-03-01 02:44:34          0 ", "2024-03-01 02:44:34          0"])
@pytest.mark.parametrize("place", [0, 1])
def test_the_marker_of_the_listed_folder_is_no_fault(compile, marker, place):
    lines = ["2024-03-01 02:44:34        782 01.csv"]
    lines.insert(place, marker)
    Path("l").write_text("\n".join(lines) + "\n")
    assert days_missing(compile, "{at:%d}.csv", listing="l") == [2, 3]
    Path("l").write_text("\n".join(lines).replace("  0", "0 Bytes").replace("782", "1.5 KiB") + "\n")
    assert days_missing(compile, "{at:%d}.csv", listing="l") == [2, 3]
    Path("l").write_text(f"{marker}\n                           PRE dt=01/\n")
    with pytest.warns(UserWarning, match="not recursive"):
        assert days_missing(compile, "dt={at:%d}/", listing="l") == [2, 3]


def test_a_listing_of_only_the_folders_marker_has_no_path(compile):
    Path("l").write_text("2024-03-01 02:44:34          0 \n")
    with pytest.raises(stampmill.DataError, match="the listing has no path"):
        days_missing(compile, "{at:%d}.csv", listing="l")
