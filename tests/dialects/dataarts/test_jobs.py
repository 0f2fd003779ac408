import json
import pickle
import runpy
import zipfile
from collections import Counter
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import stampmill
from stampmill import Error, LimitError, TemplateError, UsageError, dialects, limits
from stampmill.dialects.common.settings import Settings
from stampmill.jobs.model import Action
from stampmill.redaction import MASK

CRON = {
    "expression": "0 0 2 * * ?",
    "expressionTimeZone": "GMT+8",
    "startTime": "2025-01-01T02:00:00+08",
    "endTime": "2025-01-03T02:00:00+08",
}
DAY = "#{Job.getPlanTime('MMdd HH')}"


def named(values):
    return [{"name": name, "value": value} for name, value in values.items()]


def node(name="n", type="HiveSQL", **properties):
    return {"name": name, "type": type, "properties": named(properties)}


def job(*nodes, name="nightly", params=None, cron=CRON, **more):
    schedule = {"type": "CRON", "cron": cron}
    return {"name": name, "nodes": nodes, "params": named(params or {}), "schedule": schedule} | more


@pytest.fixture
def export(tmp_path):
    def export(*jobs, **scripts):
        files = {f"jobs/{one['name']}.job": one for one in jobs}
        for number, (name, content) in enumerate(scripts.items()):
            files[f"scripts/deep/er/{number}.script"] = {"name": name, "content": content}
        for name, document in files.items():
            (tmp_path / "x" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "x" / name).write_text(json.dumps(document, indent=1), encoding="utf-8")
        return tmp_path / "x"

    return export


@pytest.fixture
def plan(engine):
    return lambda path, **settings: stampmill.load_job(path, engine=engine, **settings).plan().to_pylist()


def zipped(folder, prefix="", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(folder.with_suffix(".zip"), "w", method) as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, prefix + file.relative_to(folder).as_posix())
        archive.writestr("__MACOSX/jobs/._nightly.job", b"\0\5")
    return folder.with_suffix(".zip")


def test_every_column_from_every_form_of_export(export, plan, monkeypatch):
    first = node("load", scriptName="s", scriptArgs=f" day ={DAY}\r\n\r\nwhere=a=${{table}}", tries=3, blank=None)
    second = node("tell", statementOrScript="STATEMENT", scriptName="stale", sql="${who}", scriptArgs="who=#{Job.name}")
    second["conditions"] = [{"preNodeName": "load", "expression": "#{DateUtil.getDay(Job.planTime) == 1}"}]
    third = node("call", headers={"day": [DAY], "token": "t0p"})
    folder = export(job(first, second, third, params={"table": "té"}), s="${table} ${day} ${where}")
    runs = plan(folder)
    assert [run["at"] for run in runs] == [
        datetime(*day, 18, tzinfo=UTC) for day in [(2024, 12, 31), (2025, 1, 1), (2025, 1, 2)]
    ]
    assert runs[0] == {
        "at": runs[0]["at"],
        "table": "té",
        "load.scriptName": "s",
        "load.scriptArgs": " day =0101 02\n\nwhere=a=té",
        "load.tries": "3",
        "load.blank": "",
        "load.args.day": "0101 02",
        "load.args.where": "a=té",
        "load.script": "té 0101 02 a=té",
        "tell.statementOrScript": "STATEMENT",
        "tell.scriptName": "stale",
        "tell.sql": "nightly",
        "tell.scriptArgs": "who=nightly",
        "tell.args.who": "nightly",
        "tell.script": "nightly",
        "tell.if.load": "true",
        "call.headers.day.0": "0101 02",
        "call.headers.token": MASK,
    }
    assert plan(zipped(folder)) == plan(zipped(folder, "DLF_x/")) == plan(folder / "jobs/nightly.job") == runs
    for file in folder.rglob("*.*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.chdir(folder / "jobs")
    assert plan("nightly.job") == runs
    assert stampmill.load_job("nightly.job").files == ("nightly.job", "../scripts/deep/er/0.script")


def test_who_wins(export, plan):
    sql = node(sql="${a} ${b} ${c} ${d}", scriptArgs="a=arg\nb=arg\nc=arg\nd=${c}2")
    path = export(job(sql, params={"a": "job", "b": "job"}))
    run = plan(path, vars={"a": "var"})[0]
    assert (run["n.script"], run["a"], run["n.args.b"]) == ("var job arg arg2", "var", "job")
    explained = stampmill.load_job(path, vars={"a": "var"}).templates["n.script"].explain()
    assert "overrode job parameter, script argument" in explained


@pytest.mark.parametrize(
    "nodes",
    [
        [node(scriptArgs="x=1", path="${x}")],
        [node(scriptArgs="x=1"), node("m", sql="${x}")],
        [node(scriptArgs="x=${x}", sql="${x}")],
    ],
)
def test_a_name_that_the_job_does_not_define_is_a_column(export, plan, nodes):
    path = export(job(*nodes))
    assert stampmill.load_job(path).variables == ("x",)
    with pytest.raises(TemplateError, match=r"(?s)'x' is not defined.*nightly\.job, line \d\d.*-D x="):
        plan(path)


@pytest.mark.parametrize(
    ("cron", "settings", "hour", "shown"),
    [
        (CRON | {"expressionTimeZone": "Asia/Tokyo"}, {}, 17, "0102 02"),
        (CRON | {"expressionTimeZone": "", "startTime": "2025-01-01T00:00:00-03"}, {}, 5, "0101 02"),
        (CRON, {"tz": "UTC"}, 18, "1231 18"),
    ],
)
def test_zones(export, plan, cron, settings, hour, shown):
    run = plan(export(job(params={"p": DAY}, cron=cron)), **settings)[0]
    assert (run["at"].hour, run["p"]) == (hour, shown)


def test_a_schedule_with_no_end_needs_one(export):
    loaded = stampmill.load_job(export(job(cron=CRON | {"endTime": "", "expression": "0 0 2 ? * 1"})))
    assert loaded.plan(end="2025-01-13")["at"].to_pylist() == [
        datetime(2025, 1, day, 18, tzinfo=UTC) for day in (4, 11)
    ]
    with pytest.raises(UsageError, match="no end"):
        loaded.plan()


@pytest.mark.parametrize("schedule", [None, {"type": "CRON"}, {"type": "EXECUTE_ONCE", "cron": CRON}])
def test_no_schedule(export, schedule):
    assert stampmill.load_job(export(job(schedule=schedule))).schedule is None


def test_several_jobs(export, engine):
    path = export(job(name="b", params={"p": DAY}), job(name="a", params={"q": "#{Job.name}"}))
    loaded = pickle.loads(pickle.dumps(stampmill.load_job(zipped(path), engine=engine)))
    runs = loaded.plan(end="2025-01-02").drop_columns("at").to_pylist()
    assert runs == [{"job": "a", "q": "a", "p": None}, {"job": "b", "q": None, "p": "0101 02"}]


def test_secrets_are_masked_wherever_they_go(export, plan):
    params = {
        "db_password": "hush1",
        "pin": "7777",
        "unused_password": "hush7",
        "login": "me:${db_password}",
        "derived": "#{${pin} + 1}/#{login.length() > 3}/#{1 + 1}",
        "plain": "hush2",
        "url": "jdbc:mysql://db/x?password=hush3&day=#{1 + 1}",
    }
    sql = node(scriptName="s", scriptArgs="secret_key=hush4\nuser=me", accessKey="${plain}", marked="hush5")
    sql["properties"][-1]["value_is_sensitive"] = "true"
    path = export(job(sql, params=params, maskedParams=["pin"]), s="${login} ${secret_key} 'ftp://me:hush6@h/' ${user}")
    run = plan(path)[0]
    assert run["derived"] == f"{MASK}/{MASK}/2"
    assert run["url"] == f"jdbc:mysql://db/x?password={MASK}&day=2"
    assert run["n.script"] == f"me:{MASK} {MASK} 'ftp://me:{MASK}@h/' me"
    loaded = stampmill.load_job(path, vars={"pin": "7779"})
    everything = f"{run} {loaded.render()} {loaded.explain()} {pickle.dumps(loaded)}"
    assert "hush" not in everything
    assert "7777" not in everything
    assert "7779" not in everything
    shown = plan(path, show_secrets=True)[0]
    assert (shown["derived"], shown["n.script"]) == ("7778/true/2", "me:hush1 hush4 'ftp://me:hush6@h/' me")


def test_a_secret_that_looks_like_a_macro_is_not_read_and_not_quoted(export, plan):
    path = export(job(params={"password": "hush#{x"}))
    assert plan(path)[0]["password"] == MASK
    file = path / "jobs/nightly.job"
    file.write_text(file.read_text().replace('x"', 'x"!'))
    with pytest.raises(TemplateError, match="JSON is broken") as raised:
        plan(path)
    assert "hush" not in str(raised.value)


def diagnostics(path):
    return [(diagnostic.rule, diagnostic.message.split("'")[1]) for diagnostic in stampmill.load_job(path).diagnostics]


def test_diagnostics(export):
    sql = node(scriptName="s", scriptArgs="used=1\nidle=2\nboth=mine")
    path = export(job(sql, params={"both": "theirs", "spare": "3"}), s="${used} ${both} idle spare")
    assert diagnostics(path) == [("overridden-argument", "both"), ("unused-name", "idle"), ("unused-name", "spare")]


@pytest.mark.parametrize(
    "user",
    [
        node(path="#{p}"),
        node(path="#{false ? Env.get('p') : 0}"),
        node(path="#{Job.getParam(Job.getPlanTime('a'))}"),
        node(password="#{p}x"),
        node(sql="${q}", scriptArgs="q=${r}\nr=${p}"),
        node(sql="${p}", scriptArgs="p=${p}"),
        node(sql="${p}", scriptArgs="p=#{Job.getParam('p')}"),
        node(type="Shell", statement="echo $1", scriptArgs="mode=${p}"),
        node(type="DLFSubJob"),
        node() | {"eventTrigger": {"channel": "${p}"}},
    ],
)
def test_no_false_alarm(export, user):
    assert diagnostics(export(job(user, params={"p": "1"}))) == []


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"name": "j"}, "has no 'nodes'"),
        (job() | {"nodes": "none"}, "expected a list"),
        (job() | {"nodes": [7]}, "expected an object"),
        (job() | {"params": [{"value": "1"}]}, "name is missing"),
        (job(node(a="1"), node(a="2")), "name is 'n', as is an earlier one"),
        (job(node(a="1"), params={"n.a": "2"}), "two columns of the plan would be named 'n.a'"),
        (job(node(scriptArgs="a=1\na=2")), "'a' is given twice"),
        (job(node(scriptName="reprot")), "(?s)there is no script 'reprot'.*did you mean 'report'"),
        (job(node(scriptName=DAY)), "cannot vary"),
        (job(node(statementOrScript="SCRIPT")), "has no scriptName"),
        (job(node(path="#{1 +}")), "(?s)expected a value.*in the node 'n'"),
        (job(params={"a": "${b}", "b": "${a}"}), "a -> b -> a"),
        (job(schedule={"type": "DAILY"}), "one of CRON"),
        (job(cron=CRON | {"expression": "0 0 2 5C * ?"}), "cron expression"),
        (job(cron=CRON | {"expressionTimeZone": "Asia/Shangai"}), "did you mean 'Asia/Shanghai'"),
        (job(cron=CRON | {"startTime": None}), "startTime is missing"),
        (job(cron=CRON | {"endTime": "soon"}), "endTime takes a time"),
        (job(cron=CRON | {"endTime": "2024-01-01T00:00:00+08"}), "endTime is before startTime"),
    ],
)
def test_a_wrong_job(export, document, message):
    with pytest.raises(TemplateError, match=message) as raised:
        stampmill.load_job(export(document, report=""))
    assert raised.value.file.endswith(".job")


def test_a_broken_script_matters_only_if_it_may_be_the_one(export, plan):
    path = export(job(node(scriptName="s")), s="fine")
    (path / "scripts/other.script").write_text("{")
    assert plan(path)[0]["n.script"] == "fine"
    (path / "scripts/deep/er/0.script").unlink()
    with pytest.raises(TemplateError, match=r"(?s)other\.script.*while looking for the script 's'"):
        plan(path)


def test_zips_that_are_refused(export):
    folder = export(job())
    with pytest.raises(TemplateError, match="another method"):
        stampmill.load_job(zipped(folder, method=zipfile.ZIP_BZIP2))
    path = zipped(folder)
    whole = path.read_bytes()
    for broken in (whole[:-30], whole[:60] + b"\xff" * 20 + whole[80:], b""):
        path.write_bytes(broken)
        with pytest.raises(Error, match="cannot read the zip"):
            stampmill.load_job(path)
    (folder / "jobs/big.job").write_bytes(b" " * limits.SOURCE_BYTES)
    with pytest.raises(LimitError, match="unpack to more than"):
        stampmill.load_job(zipped(folder))


def test_the_trade_report_example(engine):
    example = runpy.run_path(Path(__file__).parents[3] / "examples/trade_report/backfill.py")
    database = example["new_database"]()
    counts, shares = Counter(), Counter()
    for traded_at, symbol, amount in database.sql("FROM trades").fetchall():
        if date(2024, 2, 1) <= traded_at.date() <= date(2024, 2, 29):
            for period in (traded_at.date(), "2024-02"):
                counts[period, symbol] += 1
                shares[period, symbol] += amount
    for _ in range(2):
        assert example["backfill"](database, engine) == 29
        rows = database.sql("FROM daily_trades").fetchall() + database.sql("FROM monthly_trades").fetchall()
        assert len(rows) == (29 + 1) * 3
        assert set(rows) == {(*key, counts[key], shares[key]) for key in counts}


def test_the_model_keeps_parameters_and_nodes(export):
    nodes = node("load", sql="${day} #{1 + 2}"), node("tidy", "Shell", path="#{'${password}'}"), {"name": "end"}
    path = export(job(*nodes, params={"day": DAY, "password": "hunter2"}))
    with pytest.warns(UserWarning, match="masked"):
        stored = pickle.dumps(dialects.load(path, None, Settings()))
    [part] = pickle.loads(stored).parts
    assert part.values == {"day": "day", "password": "password"}
    assert part.actions == (
        Action("load", "HiveSQL", ("load.sql", "load.script")),
        Action("tidy", "Shell", ("tidy.path",)),
        Action("end", "", ()),
    )
    assert b"hunter2" not in stored


def test_a_bad_start_time_is_named(compile):
    with pytest.raises(Error, match=r"Job\.startTime is 'soon', which is not a date or time"):
        compile("#{Job.startTime}", "dataarts").render({"Job.startTime": "soon"}, "2024-03-01T00:00Z")


def first_run(path, engine, **options):
    return stampmill.load_job(path, engine=engine, **options).plan().to_pylist()[0]


@pytest.mark.parametrize(
    "expression",
    [
        '#{Job.getNodeStatus("a") == "success" ? "true" : "false"}',
        "#{Loop.current[0]}",
        "#{Loop.dataArray[Loop.offset][0]}",
        "#{Job.getNodeOutput(Loop.current[0])}",
        "#{empty Job.eventData}",
        '#{OBSUtil.isExistOBSPath("obs://b/" + Job.getPlanTime("dd"))}',
        '#{Job.getPreviousWorkday(1, "dd")}',
        '#{StringUtil.upperCase("${row}")}',
        "#{row.length()}",
        "#{${row} + 1}",
    ],
)
def test_what_only_a_live_run_knows_stays_as_written(export, engine, expression):
    path = export(job(node(statement=f"{DAY} {expression} ${{row}}"), params={"row": "#{Loop.current[1]}"}))
    assert first_run(path, engine)["n.script"] == f"0101 02 {expression} #{{Loop.current[1]}}"
    loaded = stampmill.load_job(path, engine=engine)
    assert loaded.left_as_written == ("#{Loop.current[1]}", expression)
    assert "means: only a live run knows" in loaded.explain()
    assert not list(loaded.check())
    assert pickle.loads(pickle.dumps(loaded)).plan() == loaded.plan()


def test_a_live_value_that_is_given_is_used(export, engine):
    path = export(job(node(statement="#{Loop.current[0]} #{Job.getNodeStatus('a')} #{true ? 1 : Loop.offset}")))
    given = {"Loop.dataArray": '[["x"], ["y"]]', "Loop.offset": 1}
    assert first_run(path, engine, vars=given)["n.script"] == "y #{Job.getNodeStatus('a')} 1"
    loaded = stampmill.load_job(path, engine=engine, escape="none")
    assert loaded.render({"Loop.current": '["z"]', "Job.status.a": "fail"})["n.script"] == "z fail 1"
    assert loaded.render(given)["n.script"].startswith("y ")
    assert loaded.render({"Loop.offset": 1})["n.script"].startswith("#{Loop.current[0]} ")


def test_a_parameter_may_be_made_from_the_workspaces_variable_of_its_name(export, plan):
    path = export(job(node(statement="use ${db}"), params={"db": '#{Env.get("db")}_tmp'}))
    assert plan(path, vars={"db": "shop"})[0]["n.statement"] == "use shop_tmp"
    with pytest.raises(Error, match="'db' is not defined"):
        plan(path)
