import json
from pathlib import Path

import pytest

DAYS = ("--from", "2024-01-01", "--to", "2024-01-03", "--every", "1d")
JOB = {
    "name": "j",
    "params": [{"name": "report_table", "type": "variable", "value": "prod"}],
    "nodes": [{"name": "n", "type": "DWSSQL", "properties": [{"name": "statement", "value": "drop ${report_table}"}]}],
}


@pytest.mark.parametrize("arguments", [("expand", *DAYS), ("render",), ("expand", "-d", "cdm", *DAYS)])
@pytest.mark.parametrize("name", ["q.sql", "query", "m.prm"])
def test_a_files_name_is_not_a_template(command, arguments, name):
    Path(name).write_text("select @{x}@")
    assert "put -f before" in command(*arguments, name).error


def test_a_job_given_to_expand_is_sent_to_plan(command):
    Path("j.job").write_text(json.dumps(JOB))
    assert "stampmill plan" in command("expand", "j.job", *DAYS).error


def test_a_misspelt_files_name_is_not_rendered(command):
    assert "no file of that name" in command("render", "qery.sql").error
    assert command("render", "qery.sql", "-d", "loader").out == "qery.sql\n"


def test_a_lone_template_with_no_placeholder_needs_its_dialect(command):
    Path("q.sql").write_text("select <day>")
    for template in ("select <day>",), ("-f", "q.sql"):
        assert "no placeholder" in command("expand", *template, *DAYS).error
        assert command("expand", *template, "-d", "loader", *DAYS).lines == ["select <day>"] * 2
        checked = command("check", *template)
        assert (checked.status, b"no placeholder" in checked.data) == (1, True)
        assert command("check", *template, "-d", "loader").out == "no findings\n"
        assert command("render", *template).out == "select <day>\n"


def test_a_suffix_names_the_dialect_and_a_named_template_may_be_constant(command):
    Path("m.prm").write_text("MAP a.b, TARGET c.d;")
    assert command("expand", "-f", "m.prm").out == "MAP a.b, TARGET c.d;\n"
    assert command("expand", "-t", "kind=daily", "--format", "csv").lines == ["kind", "daily"]


@pytest.mark.parametrize("missing", [("./jobs/nosuch",), ("jobs/nosuch",), ("../nosuch", "-d", "oozie"), ("a.hql",)])
def test_check_of_a_missing_file_fails(command, missing):
    outcome = command("check", *missing)
    assert outcome.status == 1
    assert b"no findings" not in outcome.data


@pytest.mark.parametrize("name", ["report_tabel", "Report_Table", "reporttable", "repot_tabl", "report_tablexy"])
@pytest.mark.parametrize("arguments", [("plan", *DAYS), ("check",), ("explain",)])
def test_a_misspelt_variable_of_a_job(command, arguments, name):
    Path("j.job").write_text(json.dumps(JOB))
    assert "did you mean -D report_table=" in command(*arguments, "j.job", "-D", f"{name}=test").error


@pytest.mark.parametrize("name", ["render", "expand", "check", "explain"])
def test_a_misspelt_variable_of_a_template(command, name):
    assert "did you mean -D region=" in command(name, "/@{region}@", "-D", "region=a", "-D", "regoin=b").error


@pytest.mark.parametrize("name", ["queue", "report_tablexyz", "rep_table"])
def test_an_unused_variable_that_is_like_no_other_is_harmless(command, name):
    assert command("render", "/@{report_table}@", "-D", "report_table=a", "-D", f"{name}=b").out == "/a\n"


def test_any_reader_makes_a_variable_used(command, expand):
    both = ("-D", "dir1=a", "-D", "dir2=b")
    assert command("check", "/@{dir1}@", "/@{dir2}@", *both).out == "no findings\n"
    assert expand("@{dir1}@", "--each-to", "@{dir2}@/@{x}@", *both, content="x\n1\n").status == 0
    assert Path("b/1").read_text() == "a\n"


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        (("--output-format", "jsonl"), "written as null"),
        (("-o", "out.parquet"), "written as null"),
        (("--on-null", "skip"), "left out"),
        (("--on-null", "empty"), "written as empty text"),
        (("--on-null", "skip", "--each-to", "out/@{id}@"), "left out"),
    ],
)
def test_null_rows_are_counted(expand, small_blocks, options, outcome):
    small_blocks(8)
    done = expand("/@{x}@", *options, content="id,x\n1,a\n2,\n3,b\n4,\n5,\n")
    assert done.status == 0
    assert done.err.splitlines()[0] == f"3 rows with a null result (the first is row 2): {outcome}"


def test_a_null_in_a_kept_column_is_no_null_row(expand):
    assert expand("/@{id}@", "--keep", "x", content="id,x\n1,\n").err == ""


def test_a_doubtful_pattern_keeps_the_vendors_answer_and_is_reported(command):
    template, march = '@{dateformat("yyyy-mm-dd")}@', ("--from", "2024-03-01", "--to", "2024-03-02", "--every", "1d")
    Path("j.xml").write_text(f"<sqoop.job><output.path>{template}</output.path></sqoop.job>")
    for arguments in (
        ("render", template, "--at", "2024-03-01"),
        ("expand", template, *march),
        ("plan", "j.xml", *march),
    ):
        outcome = command(*arguments)
        assert "2024-00-01" in outcome.out
        assert outcome.err.startswith("warning: minute-for-month")
        assert outcome.err.count("fix: write yyyy-MM-dd") == 1
    assert "yyyy-MM-dd" in command("expand", "@{timestamp()}@", "--tz", "UTC", *march, "--each-to", template).err
    assert command("render", template.replace("mm", "MM")).err == ""


def test_a_template_column_with_no_template_is_not_found_sound(command):
    Path("r.csv").write_text("t,x\n,1\n")
    assert "nothing was checked" in command("check", "--template-column", "t", "--records", "r.csv").error


@pytest.mark.parametrize("arguments", [("render", "dt=%Y-%m-%d"), ("expand", "-t", "path=/d/%Y-%m-%d/", *DAYS)])
def test_strftime_outside_a_placeholder_is_not_echoed(command, arguments):
    assert "outside any placeholder" in command(*arguments).error
    assert "%Y-%m-%d" in command(*arguments, "-d", "loader").out


@pytest.mark.parametrize("text", ["/d/{region", "/d/{region/part.csv", "/d/region}/part.csv"])
def test_a_placeholder_with_one_brace_is_not_echoed(command, text):
    assert "a brace on both sides" in command("render", text).error
    assert command("render", text, "-d", "loader").out == f"{text}\n"


@pytest.mark.parametrize(
    ("expression", "text", "rule"),
    [
        ("logical_date.strftime('YYYY-MM-DD')", "YYYY-MM-DD", "literal-year"),
        ("logical_date.strftime('%Y-mm-dd')", "2024-mm-dd", "literal-year"),
        ("macros.ds_format(ds, '%Y-%m-%d', 'yyyyMMdd')", "yyyyMMdd", "literal-year"),
        ("logical_date.format('yyyy-MM')", "yyyy-03", "literal-year"),
        ("logical_date.format('YYYY-MM-DDDD')", "2024-03-065", "day-of-year"),
        ("logical_date.format('YYYY-MM-d')", "2024-03-2", "weekday-for-day"),
        ("logical_date.strftime('added/%dd%Hh%Mm')", "added/05d00h00m", None),
    ],
)
def test_a_doubtful_airflow_pattern_keeps_its_text_and_is_warned_of(command, expression, text, rule):
    outcome = command("render", f"{{{{ {expression} }}}}", "--at", "2024-03-05")
    assert outcome.out == f"{text}\n"
    assert outcome.err.startswith(f"warning: {rule}") if rule else not outcome.err


def test_a_collision_from_a_step_of_months_is_not_blamed_on_hours(command):
    spring = ("--from", "2024-03-01", "--to", "2024-04-01", "--every", "1d")
    report = command("check", "{at + relativedelta(months=-1):%F}", *spring, "--ignore", "skipped-date").data.decode()
    assert report.startswith("collision")
    assert "fix: months differ in length" in report


def test_check_tells_of_another_syntax_once(command):
    outcome = command("check", "-d", "loader", "/d/{at:%F}")
    assert (outcome.data.count(b"the text has a placeholder"), outcome.err) == (1, "")


def test_check_numbers_the_rows_of_a_template_column_as_in_the_file(command):
    Path("r.csv").write_text("t,x\n/a/{x},1\n/b/{x},..\n")
    report = command("check", "--template-column", "t", "--records", "r.csv").data.decode()
    assert "failed-run: row 2" in report
    Path("r.csv").write_text("t,x\n/a/{x},1\n/b/{x}/{at:%F},..\n/a/{x},2\n/b/{x}/{at:%F},ok\n/b/{x}/{at:%F},.\n")
    days = ("--from", "2024-01-01", "--to", "2024-01-02", "--every", "1d")
    report = command("check", "--template-column", "t", "--records", "r.csv", *days).data.decode()
    assert "(row 2) fails" in report
    assert "(row 5) fails" in report


@pytest.mark.parametrize(
    ("name", "is_warned_of"), [("table", True), ("dag_run.conf.table", False), ("elsewhere", False)]
)
def test_a_variable_that_is_meant_for_a_run_s_conf_is_not_dropped_in_silence(command, name, is_warned_of):
    outcome = command("render", "{{ dag_run.conf.get('table', 'prod') }}", "-D", f"{name}=test")
    assert outcome.out == ("test\n" if name == "dag_run.conf.table" else "prod\n")
    assert ("dag_run.conf is empty" in outcome.err) is is_warned_of


def test_a_files_name_is_not_a_named_template(command):
    Path("q.sql").write_text("select {x}")
    assert "$(cat q.sql)" in command("expand", "-t", "a=q.sql", *DAYS).error


@pytest.mark.parametrize("text", ["/d/$region/x", "/d/<region>/x", "%region%/x"])
def test_a_given_name_in_an_unknown_syntax_is_not_echoed(command, text):
    assert "write {region}" in command("render", text, "-D", "region=a").error
    assert command("render", text, "-D", "region=a", "-d", "loader").out == f"{text}\n"


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["/data/{order id}"], "{order_id}"),
        (["/{order-id}", "-Dorder-id=1"], "rename it to 'order_id'"),
        (["{{ params.order-id }}", "-Dorder-id=1"], "rename it to 'order_id'"),
        (["{password}", "-Dpasword=x"], "did you mean -D password=...?"),
        (["{at:%d %h}"], "the nearest is %b"),
        (["{at:%H:%i}"], "the nearest is %M"),
        (["{{ macros.ds_add(ds_nodash, 1) }}"], "macros.ds_format converts another form"),
    ],
)
def test_the_error_gives_the_fix(command, arguments, fix):
    assert fix in command("render", *arguments, "--at", "2024-03-05").error


@pytest.mark.parametrize(
    ("text", "warning"),
    [("/d/{at:%Y}/%m/%d", "outside any placeholder"), ("{{ logical_date.format('YYYY-MM-d') }}", "write YYYY-MM-DD")],
)
def test_a_date_that_is_partly_wrong_is_warned_of(command, text, warning):
    assert warning in command("render", text, "--at", "2024-03-05").err


@pytest.mark.parametrize("option", [("-v", "vars.txt"), ("--global-vars", "vars.txt"), ("-u", "bucket = 'a'")])
@pytest.mark.parametrize("arguments", [("render",), ("expand", *DAYS), ("explain",)])
def test_an_option_of_tpt_does_not_turn_an_f_string_into_text(command, arguments, option):
    Path("vars.txt").write_text("bucket = 'a'\n")
    assert "is for the dialect tpt, not python" in command(*arguments, "/{bucket}/{at:%F}", *option).error


@pytest.mark.parametrize("name", ["q.sql", "query", "absent.sql"])
def test_a_files_name_is_not_a_template_to_emit(command, name):
    for each in "q.sql", "query", "listing":
        Path(each).write_text("o/2024-01-01/a\n")
    outcome = command("missing", "o/{at:%F}", *DAYS, "--listing", "listing", "--emit", name)
    assert (outcome.status, outcome.data) == (1, b"")
    assert f'--emit "$(cat {name})"' in outcome.err


@pytest.mark.parametrize("text", ["load {at:%Q}", "load {{ ds | nope }}", "load @{nope()}@"])
def test_a_faulty_template_to_emit_is_not_echoed_as_text_of_the_named_dialect(command, text):
    Path("listing").write_text("o/01/a\n")
    outcome = command("missing", "-d", "oozie", "o/${DAY}", *DAYS, "--listing", "listing", "--emit", text)
    assert (outcome.status, outcome.data) == (1, b"")
    assert "in '--emit'" in outcome.err
