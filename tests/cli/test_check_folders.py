import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest

import stampmill
from stampmill import dialects, limits
from stampmill.cli import run
from stampmill.dialects.common.dialect import Dialect, FilePattern, JobFormat
from stampmill.dialects.common.sources import read_source
from stampmill.jobs.model import JobFile, JobPart

ROOT = Path(__file__).parents[2]
HOOK = dict(re.findall(r"(\w+): (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(capfd):
    def check(*arguments):
        status = run(["check", *map(str, arguments)])
        return status, "".join(capfd.readouterr())

    return check


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def copy_job(folder, *changes):
    shutil.copytree(ROOT / "examples/oozie", folder)
    for name, old, new in changes:
        write(f"{folder}/{name}", Path(folder, name).read_text().replace(old, new))


def last_line(result):
    return result[0], result[1].splitlines()[-1]


def test_the_examples_pass_as_a_folder_and_under_the_hook(check, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    # The DAGs of the manual have their faults on purpose.
    summary = (1, "2 findings in 1 of 8 jobs and 2 scripts: 1 lost-brace, 1 removed-name")
    assert last_line(check(".")) == summary
    files = [path for path in Path().rglob("*") if re.search(HOOK["files"], str(path))]
    assert last_line(check(*shlex.split(HOOK["entry"])[2:], *files)) == summary


def test_the_hook_fires_for_every_file_of_a_job():
    names = ["a/x.PRM", "x.tpt", "a/daily.properties", "x.job", "a/coordinator.xml", "stampmill.toml", "q.sql", "t.csv"]
    others = ["a/pom.xml", "log4j.properties"]
    assert [name for name in names + others if re.search(HOOK["files"], name)] == names


def test_a_folder_gives_its_jobs_and_scripts_and_nothing_else(check):
    copy_job("etl/a")
    copy_job("etl/jobs/b", ("workflow.xml", "${database}", "${databse}"))
    copy_job("etl/.old", ("coordinator.xml", "<datasets>", ""))
    write("etl/gg/main.prm", "INCLUDE ./part.prm\n")
    write("etl/gg/part.prm", "MAP a.b, TARGET c.d;\n")
    for name, text in {"pom.xml": "<project>", "a.json": "{", "a.properties": "oozie.url=x", "a.job": "type=x"}.items():
        write(f"etl/{name}", text)
    with zipfile.ZipFile("etl/other.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    Path("etl/loop").symlink_to(".")
    Path("etl/self.xml").symlink_to("self.xml")
    Path("etl/again.properties").symlink_to("a/job.properties")
    status, output = check("etl")
    summary = "2 findings in 1 of 2 jobs and 1 script: 1 undefined-name, 1 unused-name"
    assert (status, output.splitlines()[-1]) == (1, summary)
    assert "for etl/jobs/b/job.properties" in output
    assert "not-a-real-one" not in output
    assert json.loads(check("etl", "--format", "json")[1])["summary"] == summary
    assert last_line(check("etl", "-d", "goldengate")) == (0, "no findings in 1 script")
    assert check("etl/a", "etl/gg", "--workflow", "--from", "2024-03-30")[0] == 0


def test_a_folder_that_is_one_job_needs_no_summary(check):
    copy_job("a")
    assert check("a") == check("a/job.properties") == (0, "no findings\n")


def test_an_application_that_no_job_runs_is_checked_as_far_as_it_can_be(check):
    copy_job("a")
    Path("a/job.properties").unlink()
    status, output = check("a")
    assert status == 0
    assert re.search(r"a/coordinator.xml, a/workflow.xml: .* checked only in part", output)
    write("a/workflow.xml", "<workflow-app name='w'><start></workflow-app>")
    assert last_line(check("a")) == (1, "1 finding in 1 of 2 jobs: 1 invalid-job")


def test_a_table_beside_a_script_excuses_its_names_only_if_it_has_them_all(check):
    write("gg/map.prm", "MAP ?owner.?table_name, TARGET c.d;\n")
    write("gg/people.csv", "owner,age\na,1\n")
    status, output = check("gg")
    assert (status, "'table_name'" in output, "'owner'" in output) == (1, True, True)
    write("gg/other.csv", "table_name\nb\n")
    assert check("gg")[0] == 1
    write("tables.CSV", "Our tables\n\nOwner;Table Name\na;b\n")
    assert check("gg") == (
        0,
        "note: gg/map.prm: its undefined names are columns of tables.CSV\nno findings in 1 script\n",
    )


def test_python_finds_what_the_command_does(check):
    copy_job("etl/a", ("coordinator.xml", "yyyy-MM-dd", "YYYY-MM-dd"))
    write("etl/gg/map.prm", "MAP ?owner.b, TARGET c.d;\n")
    write("etl/broken.tpt", "DEFINE JOB j ('")
    found = stampmill.check(Path("etl"))
    assert [finding.rule for finding in found] == ["week-year", "invalid-template", "undefined-name"]
    assert check("etl") == (1, f"{found}\n")
    found = stampmill.check("etl", end="2024-03-30", ignore="invalid-template", vars={"owner": "a"})
    assert check("etl", "--to", "2024-03-30", "--ignore", "invalid-template", "-D", "owner=a") == (1, f"{found}\n")
    assert stampmill.check("etl", dialect="goldengate").summary == "1 finding in 1 script: 1 undefined-name"
    with pytest.raises(stampmill.UsageError, match="is not a folder"):
        stampmill.check("etl/broken.tpt")


def test_a_new_job_format_is_found_by_its_files(check, monkeypatch):
    def load(path, settings):
        query = dialects.parse_in_job(read_source(path.with_name(read_source(path).text)), "python", settings)
        return JobFile((JobPart(path.stem, {"query": query}, None),))

    toy = Dialect("toy", dialects.named("python").parse, JobFormat(load, "a toy", (FilePattern("*.toy"),)))
    monkeypatch.setitem(dialects.registry(), "toy", toy)
    write("etl/a.toy", "a.sql")
    write("etl/a.sql", "select '{at:%Y-%M-%d}'")
    write("etl/package.json", '{"name": "x"}')
    summary = (1, "1 finding in 1 job: 1 minute-for-month")
    assert last_line(check("etl")) == last_line(check("--changed", "etl/a.sql")) == summary
    assert list(stampmill.load_job("etl/a.toy").templates) == ["query"]
    with pytest.raises(stampmill.TemplateError, match="not a job of a known kind"):
        stampmill.load_job("etl/package.json")


def test_a_folder_with_nothing_to_check_or_too_much_is_refused(check, monkeypatch):
    for name in "abc":
        write(f"data/{name}.txt", "")
    status, output = check("data")
    assert (status, "no job or script beneath data" in output) == (2, True)
    monkeypatch.setattr(limits, "FOLDER_ENTRIES", 2)
    assert "limit of 2 files and folders" in check("data")[1]


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (("coordinator.xml", "yyyy-MM-dd", "YYYY-MM-dd"), "week-year"),
        (("workflow.xml", "${day}</param>", "${dya}</param>"), "undefined-name"),
        (("datasets.xml", '"clicks"', '"clacks"'), "invalid-job"),
    ],
)
def test_a_changed_file_is_checked_through_the_jobs_that_read_it(check, change, rule):
    copy_job("a", change)
    copy_job("b")
    write("conf/hive-site.xml", "<configuration/>")
    assert last_line(check("--changed", f"a/{change[0]}")) == (1, f"1 finding in 1 job: 1 {rule}")
    assert last_line(check("--changed", f"b/{change[0]}", "conf/hive-site.xml")) == (0, "no findings in 1 job")
    assert check("--changed", "conf/hive-site.xml") == (0, "no job or script reads these files\n")


def test_the_files_with_placeholders_that_nothing_reads_are_named(check):
    write("repo/r.prm", "INCLUDE ./part.inc\n")
    write("repo/part.inc", "-- ${read}\n")
    write("repo/sql/bad.sql", "select {{ macros.ds_ad(ds, 1) }}\n")
    write("repo/sql/plain.sql", "select 1\n")
    write("repo/paths.yaml", "out: /d/{at:%F}\n")
    write("repo/tool.py", "print(f'{name}')")
    write("repo/data.json", '{"a": {"b": 1}}')
    Path("repo/sql/wide.SQL").write_text("select '${day}'", encoding="utf-16")
    Path("repo/a.bin").write_bytes(b"\0${x}")
    notes = stampmill.check("repo").notes
    assert [note.partition(": ")[2] for note in notes] == ["repo/paths.yaml", "repo/sql/bad.sql, repo/sql/wide.SQL"]
    assert check("repo") == (0, "".join(f"note: {note}\n" for note in notes) + "no findings in 1 script\n")
    status, output = check("repo/sql")
    assert (status, "bad.sql" in output) == (2, True)
    assert "bad.sql" not in check("repo", "repo/sql/bad.sql", "--format", "json")[1].partition('"notes"')[2]


def test_documents_and_programs_are_not_named_as_passed_over(tmp_path):
    (tmp_path / "r.prm").write_text("REPLICAT r\nMAP a.b, TARGET c.b;\n")
    for name in ("README.md", "app.js", "q.sql"):
        (tmp_path / name).write_text("${day}")
    [note] = stampmill.check(tmp_path).notes
    assert note.endswith("q.sql")
