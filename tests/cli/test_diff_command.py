import json
import shutil
from pathlib import Path

import pytest

import stampmill
from stampmill.cli.diff_report import _describe_change

ROLLUP = Path(__file__).parents[2] / "examples" / "oozie"


def edited(*changes, file="coordinator.xml", folder="new"):
    shutil.copytree(ROLLUP, folder)
    path = Path(folder, file)
    for old, new in changes:
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return folder


def differences(outcome):
    assert outcome.status == 1
    assert "error" not in outcome.err
    return outcome.data.decode().splitlines()


def test_no_difference(command):
    assert command("diff", ROLLUP, edited()).lines == ["No difference in 5 values over 4 runs."]
    assert command("diff", ROLLUP, "new", "--format", "jsonl").out == ""


@pytest.mark.parametrize("format", ["text", "jsonl"])
def test_a_window_with_no_runs_is_not_found_equal(command, format):
    window = ("--from", "2030-01-01", "--to", "2030-02-01")
    assert "no runs or records to compare" in command("diff", ROLLUP, edited(), *window, "--format", format).error


def test_one_changed_instance_takes_a_few_lines(command):
    lines = differences(command("diff", ROLLUP, edited(("current(0)", "current(-1)"))))
    assert lines[:3] == [
        "output, out.total: changed in 4 of 4 runs",
        "  2024-03-30T00:00:00+01:00  - hdfs://nn/totals/20240329",
        "                             + hdfs://nn/totals/20240328",
    ]
    assert len(lines) == 8


def test_runs_that_come_and_go(command):
    lines = differences(
        command("diff", ROLLUP, edited(("2024-03-29T23:00Z", "2024-03-30T23:00Z"), file="job.properties"))
    )
    assert lines[:2] == ["1 run removed", "  - 2024-03-30T00:00:00+01:00"]


def test_every_change_as_json_lines(command):
    outcome = command(
        "diff", ROLLUP, ROLLUP, "--new-var", "nameNode=s3a://b", "--format", "jsonl", "--to", "2024-03-31"
    )
    setting, *changes = map(json.loads, differences(outcome))
    assert setting["name"] == "setting.app-path"
    assert len(changes) == 8
    assert changes[1] == {
        "at": "2024-03-29T23:00:00Z",
        "name": "output",
        "old": "hdfs://nn/totals/20240329",
        "new": "s3a://b/totals/20240329",
    }


def test_a_changed_secret(command):
    value = "<property><name>db.password</name><value>{}</value></property></configuration>"
    for folder, secret in (("old", "hunter2"), ("new", "swordfish")):
        edited(("</configuration>", value.format(secret)), folder=folder)
    for format in ("text", "jsonl"):
        outcome = command("diff", "old", "new", "--format", format)
        assert "db.password" in differences(outcome)[0]
        assert not any(secret in f"{outcome}" for secret in ("hunter2", "swordfish"))
    assert "+ swordfish" in differences(command("diff", "old", "new", "--show-secrets"))[2]


def test_a_changed_secret_in_a_script(command):
    for name, secret in (("old", "hunter2"), ("new", "swordfish")):
        Path(f"{name}.tpt").write_text(
            f"SET UserPassword = '{secret}';\nDEFINE JOB j (VARCHAR UserPassword = @UserPassword);"
        )
    outcome = command("diff", "old.tpt", "new.tpt")
    assert "a secret changed" in differences(outcome)[1]
    assert not any(secret in f"{outcome}" for secret in ("hunter2", "swordfish"))


@pytest.mark.parametrize(
    ("file", "change", "expected"),
    [
        (
            "coordinator.xml",
            ("<datasets>", "<controls><timeout>5</timeout></controls><datasets>"),
            ("timeout", None, "5"),
        ),
        (
            "datasets.xml",
            ("${HOUR}</uri-template>", "${HOUR}</uri-template><done-flag/>"),
            ("in.hours.done-flag", "_SUCCESS", ""),
        ),
        (
            "coordinator.xml",
            ("</input-events>", '</input-events><input-logic><data-in dataset="hours" min="2"/></input-logic>'),
            ("input-logic", None, "hours[min=2]"),
        ),
        ("coordinator.xml", ('name="rollup"', 'name="rollup-${database}"'), ("name", "rollup", "rollup-shop")),
        (
            "coordinator.xml",
            ("}</app-path>", "}/v2</app-path>"),
            ("app-path", "hdfs://nn/apps/rollup", "hdfs://nn/apps/rollup/v2"),
        ),
    ],
)
def test_a_changed_setting_is_a_difference(command, file, change, expected):
    name, old, new = expected
    row = {"at": None, "name": f"setting.{name}", "old": old, "new": new}
    lines = differences(command("diff", ROLLUP, edited(change, file=file)))
    assert lines[0].startswith(f"setting.{name}: ")
    assert lines[-1].startswith("Changes in 1 setting and 0 of 5 values")
    assert list(map(json.loads, differences(command("diff", ROLLUP, "new", "--format", "jsonl")))) == [row]
    assert stampmill.load_job(ROLLUP).diff(stampmill.load_job("new")).to_pylist() == [row]


def test_a_secret_in_a_setting_is_masked(command):
    for change in ("sftp://u:hunter2@h/wf", "${login}", "/wf/${db_password}"):
        shutil.rmtree("new", ignore_errors=True)
        new = edited(("${appRoot}</app-path>", f"{change}</app-path>"))
        outcome = (
            command("diff", ROLLUP, new, "--new-var", "login=sftp://u:hunter2@h/wf")
            if "login" in change
            else command("diff", ROLLUP, new)
        )
        assert differences(outcome)[0] == "setting.app-path: changed"
        assert not any(secret in f"{outcome}" for secret in ("hunter2", "not-a-real-one"))


@pytest.mark.parametrize("format", ["text", "jsonl"])
@pytest.mark.parametrize("cell", ["jdbc:x?PASSWORD=hunter2", "sftp://u:hunter2@h", "mysql -phunter2"])
def test_a_secret_in_a_cell_is_masked(command, format, cell):
    Path("r.csv").write_text(f"u\nplain\n{cell}\n")
    arguments = ("diff", "a {u}", "b {u}", "--records", "r.csv", "--escape", "none", "--format", format)
    outcome = command(*arguments)
    assert "b plain" in "".join(differences(outcome))
    assert "hunter2" not in f"{outcome}"
    assert outcome.err.count("secrets are masked") == 1
    assert f"b {cell}" in command(*arguments, "--show-secrets").data.decode()


def test_templates_over_records(command, engine):
    Path("r.csv").write_text("shop\nb\nA\n")
    lines = differences(command("diff", "/@{shop}@", "/{shop.lower()}", "--records", "r.csv", "--engine", engine))
    assert lines[:3] == ["text: changed in 1 of 2 rows", "  row 2  - /A", "         + /a"]
    assert "new text" in command("diff", "/@{shop}@", "/{int(shop)}", "--records", "r.csv").error


def test_slips(command):
    assert command("diff", ROLLUP, "{at:%Y}").status == 2
    assert "placeholder" in command("diff", "misspelt", "folders").error
    assert "in the new version" in command("diff", "{at:%Y}", "@{a", "--at", "now").error


@pytest.mark.parametrize(
    ("old", "new", "lines", "marked"),
    [
        ("/d/2024/01/a", "/d/2025/01/b", ["- /d/2024/01/a", "+ /d/2025/01/b"], ["2024/01/a", "2025/01/b"]),
        ("/d/2024/a", "/d/2025/a", ["- /d/2024/a", "+ /d/2025/a"], ["2024", "2025"]),
        ("/a,/b,/c", "/b,/c,/d", ["- /a", "+ /d  (2 items unchanged)"], ["a", "d"]),
        ("/a,/b", "/b", ["- /a  (1 item unchanged)"], []),
        ("a\nb", "a\nb\n", ["- a\n- b", "+ a\n+ b\n+ "], []),
        ("", "x\x1b", ["- (empty text)", "+ x\\x1b"], []),
    ],
)
def test_how_a_change_is_shown(old, new, lines, marked):
    texts = list(_describe_change(old, new))
    assert [text.plain for text in texts] == lines
    spans = (text.plain[span.start : span.end] for text in texts for span in text.spans if "reverse" in span.style)
    assert list(filter(None, spans)) == marked
