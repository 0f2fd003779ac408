"""A team's own job file, in each command and in Python."""

import json
import pickle
from pathlib import Path

import pytest

import stampmill

DAYS = 'schedule = { every = "1d", from = 2024-01-01, to = 2024-01-03 }\n'
TABLES = DAYS + 'records = "tables.csv"\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text)


@pytest.fixture
def run(command, engine):
    return lambda *arguments: command(*arguments, "--engine", engine)


@pytest.fixture
def plan(run):
    def plan(text, *options, **files):
        write({"etl/stampmill.toml": text, **{f"etl/{name.replace('_', '.')}": each for name, each in files.items()}})
        return run("plan", "etl/stampmill.toml", "--output-format", "csv", *options)

    return plan


def test_the_columns_are_at_the_records_and_the_templates_in_the_files_order(plan):
    text = TABLES + '[outputs]\nout = "o/{table}/{at:%d}"\n[templates]\nq = { file = "q.sql", escape = "sql" }\n'
    assert plan(text, tables_csv="Table,owner\na,O'Hara\n", q_sql="x = '{owner}' and d < {next_at.day}\n").lines == [
        "at,table,owner,out,q",
        "2024-01-01T00:00:00,a,O'Hara,o/a/01,x = 'O''Hara' and d < 2",
        "2024-01-02T00:00:00,a,O'Hara,o/a/02,x = 'O''Hara' and d < 3",
    ]


def test_templates_may_be_in_different_dialects(plan):
    text = DAYS + '[templates]\na = "{{ ds_nodash }}"\nb = { text = "${YEAR}/${x}", dialect = "oozie" }\n'
    assert plan(text, "-D", "x=y").lines[1] == "2024-01-01T00:00:00Z,20240101,2024/y"


LAYERS = """schedule = { cron = "0 0 * * *", from = 2024-01-01, to = 2024-01-02 }
vars = { first = "a", lag = 1, zone = "x" }
templates.t = { text = "{first} {lag + 1} {zone}" }
[env.prod]
vars = { first = "b", zone = "y" }
schedule.every = "12h"
"""


def test_an_environment_overrides_key_by_key_and_the_command_line_wins(plan):
    assert plan(LAYERS).lines[1:] == ["2024-01-01T00:00:00,a 2 x"]
    write({"v.json": '{"lag": 5, "zone": "w"}'})
    rows = plan(LAYERS, "--env", "prod", "--vars", "v.json", "-D", "zone=z", "--tz", "Asia/Tokyo").lines[1:]
    assert rows == ["2023-12-31T15:00:00Z,b 6 z", "2024-01-01T03:00:00Z,b 6 z"]


def test_an_environments_text_keeps_the_templates_escape_mode(plan):
    text = TABLES + """templates.q = { file = "q.sql", escape = "sql" }\nenv.p.templates.q = "'{x}'"\n"""
    assert plan(text, "--env", "p", tables_csv="x\nO'H\n").lines[1].endswith(",'O''H'")


def test_the_files_escape_mode_does_not_unguard_its_paths(plan):
    assert "line 2" in plan(TABLES + 'escape = "none"\noutputs.o = "o/{x}/p"', tables_csv="x\n..\n").error


def test_a_schedule_with_no_start_takes_that_of_the_command(plan, run):
    text = 'schedule = { every = "2d" }\ntemplates.t = "{at:%F}"'
    assert [row[-2:] for row in plan(text, "--from", "2020-01-02", "--to", "2020-01-05").lines[1:]] == ["02", "04"]
    assert "--from" in plan(text, "--to", "2020-01-05").error
    assert "no findings" in run("check", "etl").out


def test_a_job_with_no_schedule_has_a_row_for_each_record(plan):
    text = 'records = "t.txt"\ndelimiter = "~"\ncolumn.x = "The Name"\ntemplates.t = "<{x}>"'
    assert plan(text, t_txt="The Name~n\na~1\n").lines == ["x,n,t", "a,1,<a>"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('# tz = 1\n"shedule" = 1', ["unknown key 'shedule'", "'schedule'", "line 2"]),
        ("[env.prod]\n\nvar.a = 1\n", ["unknown key 'var' in prod", "line 3"]),
        ('[schedule]\nevery = "1d"\nform = 2024-01-01', ["'form'", "'from'", "line 3"]),
        ('[templates]\na = { text = "x", done_flag = "y" }', ["'done_flag'", "line 2, column 19"]),
        ("vars.a = '''\ntz = 1\n'''\nvars.b = [\n[1],\n{ tz = 2 }]\ntz = 3", ["tz must be text", "line 7"]),
        ('[templates]\na = """\nx\n {f(1)}"""', ["stampmill.toml, line 4, column 3"]),
        ('[templates]\na = "{at}"\ntz = "UTC"', ["tz is a key of the job", "line 3"]),
        ('templates.a = { file = "q.sql" }', ["q.sql, line 2, column 2"]),
        ('templates.a = "q.sql"', ['{ file = "q.sql" }']),
        ('templates.a = { file = "q.sql", text = "x" }', ["exactly one of text and file"]),
        ('templates.a = "x"\noutputs.a = "y"', ["column 'a' already", "line 2"]),
        ('templates.a = { text = "x", escape = "sqll" }', ["'sql'", "line 1"]),
        ('templates.a = "x"\nschedule = { cron = "0 2 * *" }', ["5 fields", "line 2"]),
        ('templates.a = "x"\nwhere = "a"', ["where needs records", "line 2"]),
        ('templates.a = "x"\nrecords = "q.sql"\nencoding = "ansi9"', ["not an encoding", "line 3"]),
        ('templates.a = "x"\nrecords = "none.csv"', ["none.csv", "cannot read"]),
        ('tz = "UTC', ["the TOML is broken"]),
        ("vars.a = " + "[" * 5000, ["nests deeper"]),
        ("", ["no templates"]),
    ],
)
def test_a_fault_is_named_with_its_place_by_plan_and_by_check(plan, run, text, words):
    planned, checked = plan(text, q_sql="select\n{f(1)}").error, run("check", ".")
    assert checked.status == 1
    assert all(word in planned and word in checked.data.decode() for word in words), (planned, checked)


def test_a_wrong_environment_or_a_misspelt_variable_in_one_is_refused(plan):
    assert "did you mean 'prod'" in plan(LAYERS, "--env", "prd").error
    assert "did you mean 'first'" in plan(LAYERS.replace('first = "b"', 'frist = "b"'), "--env", "prod").error


def test_a_bad_record_is_named_by_its_own_line(plan):
    text = TABLES + 'where = "on == \'y\'"\noutputs.o = "o/{x}/p"'
    assert "tables.csv, line 4, row 3" in plan(text, tables_csv="x,on\n..,n\na,y\n..,y\n").error
    assert [row.split(",")[1] for row in plan(text, "--where", "x != '..'").lines[1:]] == ["a", "a"]


def test_a_plan_replaces_no_input_and_writes_no_formula(plan):
    text = TABLES + 'templates.t = "a{x}"'
    assert "input" in plan(text, "-o", "etl/tables.csv", tables_csv="x,y\n1,2\n").error
    assert "formula" in plan(text, tables_csv="x,y\n1,=A1\n").error


def test_secrets_are_masked_in_variables_and_in_records(plan):
    text = TABLES + 'vars.api_token = "Hunter1"\ntemplates.t = "get {url} {api_token}"\ntrusted = "url"'
    files = {"tables_csv": "url,password\nsftp://me:Hunter2@h,Hunter3\n"}
    assert "Hunter" not in plan(text, **files).out
    assert plan(text, "--show-secrets").out.count("Hunter") == 8
    with pytest.warns(stampmill.MaskingWarning):
        assert b"Hunter" not in pickle.dumps(stampmill.load_job("etl"))


def test_check_follows_the_files_that_a_job_reads(run):
    text = TABLES + 'templates.q = { file = "q.sql" }\n'
    write({"etl/a.stampmill.toml": text, "etl/q.sql": "/{x}/{at:%Y-%M-%d}", "etl/tables.csv": "x\na\n", "b.csv": ""})
    for changed in "etl/q.sql", "etl/tables.csv":
        assert b"minute-for-month" in run("check", "--changed", changed).data
    assert run("check", "--changed", "b.csv").status == 0
    assert [finding.rule for finding in stampmill.check("etl")] == ["minute-for-month"]
    write({"etl/a.stampmill.toml": text + 'env.p.ignore = ["minute-for-month"]'})
    assert stampmill.check("etl", env="p") == []


def test_diff_matches_records_by_their_first_columns(run):
    text = TABLES + 'templates.t = "{db}.{table}/{days}"'
    write({"a/stampmill.toml": text, "a/tables.csv": "db,table,days\nd,x,1\nd,y,2\nd,z,3\n"})
    write({"b/stampmill.toml": text, "b/tables.csv": "db,table,days\nd,w,9\nd,y,5\nd,x,1\n"})
    rows = map(json.loads, run("diff", "a", "b", "--to", "2024-01-02", "--format", "jsonl").data.splitlines())
    assert [(row["record"], row["old"], row["new"]) for row in rows] == [
        ("db=d, table=w", None, "d.w/9"),
        ("db=d, table=y", "d.y/2", "d.y/5"),
        ("db=d, table=z", "d.z/3", None),
    ]
    assert "no --at" in run("diff", "a", "b", "--at", "2024-01-01").error
    assert "No difference" in run("diff", "a", "a", "--from", "2020-01-01", "--to", "2020-01-02", "--every", "1h").out


def test_diff_keeps_a_runs_records_together_across_batches():
    text = 'schedule = { every = "1h", from = 2024-01-01, to = 2024-03-01 }\nrecords = "t.csv"\ntemplates.t = "{x}"'
    for name, count in ("a", 101), ("b", 102):
        write({f"{name}/stampmill.toml": text, f"{name}/t.csv": "x\n" + "".join(f"t{n}\n" for n in range(count))})
    changes = stampmill.load_job("a").diff(stampmill.load_job("b"))
    assert (len(changes), set(changes["record"].to_pylist())) == (60 * 24, {"x=t101"})


def test_diff_takes_an_environment_for_both_versions_or_for_one(run):
    write({"stampmill.toml": LAYERS})
    assert run("diff", ".", ".", "--env", "prod").status == 0
    assert b"b 2 y" in run("diff", ".", ".", "--new-env", "prod").data


def test_a_stretch_ends_where_the_state_changes_and_its_values_cover_it(run, engine):
    text = """schedule = { every = "1d", from = 2024-01-01, to = 2024-01-05 }
records = "t.csv"
templates.span = "{at.day}-{next_at.day}"
inputs.raw = { text = "raw/{at:%d}", done_flag = "_OK" }
outputs.path = "out/{state}/{at:%d}"
"""
    listing = ["raw/01/_OK", "raw/02/_OK", "raw/03/part", "out/ny/01/part"]
    write({"stampmill.toml": text, "t.csv": "state\nny\nca\n", "l.txt": "\n".join(listing)})
    done = run(
        "missing", ".", "--listing", "l.txt", "--merge", "--emit", "{state} {span} {state_} {path}", "--trusted", "path"
    )
    assert (done.status, done.data.decode().splitlines()) == (
        1,
        ["ca 1-3 ready out/ca/01", "ny 2-3 ready out/ny/02", "ny 3-5 waiting out/ny/03", "ca 3-5 waiting out/ca/03"],
    )
    job = pickle.loads(pickle.dumps(stampmill.load_job("stampmill.toml", engine=engine)))
    rows = job.missing(listing=listing, where="state == 'ny'")
    assert rows["state"].to_pylist() == ["done", "ready", "waiting", "waiting"]
    assert rows.column_names == ["at", "state_", "state", "waiting_for", "path"]


def test_the_end_of_a_stretch_is_written_as_freely_as_its_start(run):
    write({"stampmill.toml": DAYS + 'outputs.o = "o/{at:%d}"', "l.txt": "o/01/part"})
    done = run("missing", ".", "--listing", "l.txt", "--merge", "--emit", "load {at} {next_at}")
    assert done.data == b"load 2024-01-02 00:00:00 2024-01-03 00:00:00\n"


def test_explain_says_where_a_variable_came_from(run):
    write({"stampmill.toml": LAYERS, "v.toml": "lag = 2"})
    out = run("explain", "stampmill.toml", "--env", "prod", "--vars", "v.toml").out
    assert "stampmill.toml, line 5" in out
    assert "v.toml" in out


@pytest.mark.parametrize(("name", "text"), [("v.toml", 'n = 0\ns = "false"'), ("v", '{"n": 0, "s": "false"}')])
def test_the_variables_of_a_file_keep_their_types(run, name, text):
    write({name: text})
    assert run("render", "{1 if n else 2}{1 if s else 2}", "--vars", name).out == "21\n"
    assert run("render", "{1 if n else 2}{1 if s else 2}", "--vars", name, "-D", "s=false").out == "22\n"


@pytest.mark.parametrize(
    ("text", "words"), [("[1]", "object"), ('{"a": 1, "a": 2}', "twice"), ('{"buckt": 1}', "did you mean 'bucket'")]
)
def test_a_faulty_file_of_variables_is_refused(run, text, words):
    write({"v.json": text})
    assert words in run("render", "{bucket}", "-D", "bucket=b", "--vars", "v.json").error


def test_a_table_that_is_no_json_is_said_to_need_it(run):
    assert "must be JSON" in run("render", "{m.get('a', 0)}", "-D", "m={'a': 1}").error


@pytest.mark.parametrize("where", ["x not in skipped", "since.year == 2023", "on"])
def test_where_has_the_variables_and_the_zone_of_the_job(plan, engine, where):
    text = TABLES + 'tz = "America/New_York"\nvars.skipped = ["b"]\noutputs.o = "o/{x}"'
    tables = "x,on,since\na,true,2024-01-01T00:30Z\nb,false,2024-01-05T00:00Z\n"
    assert plan(text, "--where", where, tables_csv=tables).out.count("o/") == 2
    assert stampmill.load_job("etl", engine=engine).plan(where=where)["o"].to_pylist() == ["o/a", "o/a"]


def test_a_table_of_variables_gives_airflows_dotted_names(run):
    write({"v.toml": 'var.value.b = "q"\ndag_run.conf.c = 1\n[params]\nn = 3'})
    given = "render", "{{ params.n + 1 }} {{ var.value.b }} {{ dag_run.conf.c }}", "--vars", "v.toml"
    assert [run(*given, *more).out for more in ([], ["-D", "n=5"], ["-D", "params.n=6"])] == [
        f"{n} q 1\n" for n in (4, 6, 7)
    ]
