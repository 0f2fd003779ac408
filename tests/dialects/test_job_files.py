import json
import pickle
from datetime import UTC, datetime
from pathlib import Path

import pytest

import stampmill
from stampmill import limits

EXAMPLES = Path(__file__).parents[2] / "examples" / "loader_jobs"
DAY = '@{dateformat("MM-dd")}@'
DAILY = {"isSchedulerJob": "true", "cycleType": "day", "startDate": "2024-01-01 06:00:00"}


@pytest.fixture
def load(tmp_path, engine):
    def load(content, name="job", **settings):
        text = content if isinstance(content, str | bytes) else json.dumps({"jobs": content}, indent=1)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return stampmill.load_job(tmp_path / name, engine=engine, **settings)

    return load


def loader_xml(settings):
    return f"<root>\n<sqoop.job name='j'>\n<data.source>\n{settings}\n</data.source></sqoop.job></root>"


def cdm_job(name="j", schedule=None, **values):
    def section(group, named):
        inputs = [{"name": f"{group}.{key}", "value": value} for key, value in named.items()]
        return {"configs": [{"name": group, "inputs": inputs or {}}]}

    driver = section("schedulerConfig", schedule or {})
    return {"name": name, "from-config-values": section("from", values), "driver-config-values": driver}


@pytest.mark.parametrize(("written", "value"), [(" ", " "), ("\t", "\t"), ("a ", "a "), ("\n  a b\n  ", "a b")])
def test_white_space_in_a_loader_value(load, written, value):
    assert load(loader_xml(f"<file.separator>{written}</file.separator>")).render() == {"file.separator": value}


def test_the_loader_example(engine):
    job = stampmill.load_job(EXAMPLES / "orders.xml", engine=engine)
    assert job.render(at="2024-03-01") == {
        "connection.username": "nightly",
        "connection.password": "********",
        "table.tableName": "orders_202402",
        "output.outputDirectory": "/lake/orders/dt=2024-02-29",
    }
    assert (job.schedule, list(job.parts), job.files) == (None, ["orders"], (str(EXAMPLES / "orders.xml"),))
    with pytest.raises(stampmill.UsageError, match="no schedule of its own"):
        job.plan()


def test_the_cdm_example(engine):
    plan = stampmill.load_job(EXAMPLES / "payments.json", tz="Asia/Shanghai", engine=engine).plan()
    assert plan["at"][0].as_py() == datetime(2024, 2, 26, 20, tzinfo=UTC)
    assert [path[-5:] for path in plan["toJobConfig.outputDirectory"].to_pylist()] == ["02/26", "02/29", "03/04"]


@pytest.mark.parametrize("name", ["orders.xml", "payments.json"])
def test_a_file_as_windows_saves_it_and_with_no_suffix(load, name):
    saved = b"\xef\xbb\xbf" + (EXAMPLES / name).read_bytes().strip().replace(b"\n", b"\r\n")
    assert load(saved).render(at="2024-03-01") == stampmill.load_job(EXAMPLES / name).render(at="2024-03-01")


def test_loader_values_and_variables(load):
    xml = loader_xml(f"<t.sql>\n <![CDATA[a < '{DAY}' and ${{CONDITIONS}}]]>\n</t.sql><t.no/><t.v>@{{v}}@@{{w}}@</t.v>")
    job = load(xml, vars={"v": 1})
    assert job.render({"w": "2"}, "2024-05-06") == {"t.sql": "a < '05-06' and ${CONDITIONS}", "t.no": "", "t.v": "12"}


def test_loader_jobs_take_their_own_connections(load):
    connections = "".join(f"<sqoop.connection name='{n}'><c.host>{n}.test</c.host></sqoop.connection>" for n in "ab")
    job = "<sqoop.job name='{0}'><data.source connectionName='{0}'><f.path>/{0}</f.path></data.source></sqoop.job>"
    assert load(f"<root>{connections}{job.format('a')}{job.format('b')}</root>").render() == {
        **{"a.c.host": "a.test", "a.f.path": "/a"},
        **{"b.c.host": "b.test", "b.f.path": "/b"},
    }
    assert list(load(f"<root>{connections}{job.format('a')}</root>").templates) == ["a.c.host", "b.c.host", "f.path"]


@pytest.mark.parametrize(
    ("name", "value", "masked"),
    [
        ("sftpPassword", "hunter2", "********"),
        ("dek", "hunter2", "********"),
        ("sk", "hunter2", "********"),
        ("url", "jdbc:mysql://h/db?user=u&password=hunter2&ssl=1", "jdbc:mysql://h/db?user=u&password=********&ssl=1"),
        ("url", "jdbc:sqlserver://h;pwd={hunter2;x};a=b", "jdbc:sqlserver://h;pwd=********;a=b"),
        ("url", "sftp://u:hun@ter2@h:22/in", "sftp://u:********@h:22/in"),
        ("url", "jdbc:oracle:thin:u/hunter2@h:1521:x", "jdbc:oracle:thin:u/********@h:1521:x"),
        ("sql", "select password from t", "select password from t"),
    ],
)
def test_secrets_are_masked_unless_they_are_asked_for(load, name, value, masked):
    for content in ([cdm_job(**{name: value})], loader_xml(f"<from.{name}><![CDATA[{value}]]></from.{name}>")):
        assert load(content).render() == {f"from.{name}": masked}
        assert load(content, show_secrets=True).render() == {f"from.{name}": value}
        assert b"ter2" not in pickle.dumps(load(content))


def test_a_macro_in_a_url_is_no_password(load):
    job = load(loader_xml("<f.a>hdfs://@{h}@:@{p}@/x</f.a><f.b>hdfs://h:@{p}@/x</f.b><f.c>ftp://u:pw@@{h}@/x</f.c>"))
    assert list(job.render({"h": "n", "p": "80"}).values()) == [
        "hdfs://n:80/x",
        "hdfs://h:80/x",
        "ftp://u:********@n/x",
    ]


def test_a_secret_variable_and_a_marked_input_are_masked(load):
    assert load([cdm_job(x="-p ${db_password}")], vars={"db_password": "hunter2"}).render() == {"from.x": "-p ********"}
    job = cdm_job(x="hunter2")
    job["from-config-values"]["configs"][0]["inputs"][0]["sensitive"] = True
    assert load([job]).render() == {"from.x": "********"}


@pytest.mark.parametrize(
    "content",
    [
        loader_xml("<c.password>@{hunter2()}@</c.password>"),
        loader_xml("<c.password>hunter2&</c.password>"),
        loader_xml("<c.password>hunter2</c.password><c.path>@{open</c.path>"),
        loader_xml("<c.url>ftp://u:hunter2@h/@{open</c.url>"),
        '{"jobs": [{"password": "hunter2" "name": "j"}]}',
        '{"jobs": [{"password": "hunter2"}]}',
    ],
)
def test_no_error_quotes_a_secret(load, content):
    with pytest.raises(stampmill.TemplateError, match="line") as caught:
        load(content, show_secrets=True)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"cycleType": "minute", "cycle": 40}, ["01-31 10:30:05", "01-31 11:10:05", "01-31 11:50:05"]),
        (
            {"cycleType": "hour", "cycle": "2", "runAt": "05, 45"},
            ["01-31 10:45:00", "01-31 12:05:00", "01-31 12:45:00"],
        ),
        ({"cycleType": "DAY", "cycle": "3", "runAt": "7"}, ["01-31 10:30:05", "02-03 10:30:05", "02-06 10:30:05"]),
        ({"cycleType": "week", "cycle": 2, "runAt": "Mon,sun"}, ["02-04 10:30:05", "02-12 10:30:05", "02-18 10:30:05"]),
        ({"cycleType": "month", "runAt": "30,1"}, ["02-01 10:30:05", "03-01 10:30:05", "03-30 10:30:05"]),
        ({"cycleType": "month", "runAt": ""}, ["01-31 10:30:05", "02-29 10:30:05", "03-31 10:30:05"]),
    ],
)
def test_cdm_cycles(load, schedule, expected):
    job = load(
        [cdm_job(schedule=DAILY | {"startDate": "2024-01-31 10:30:05"} | schedule, t="${dateformat(MM-dd HH:mm:ss)}")]
    )
    assert job.plan(end="2024-04-01")["from.t"].to_pylist()[:3] == expected


def test_a_cdm_schedule_with_no_end_or_switched_off(load):
    job = load([cdm_job(schedule=DAILY)])
    assert job.schedule.first == datetime(2024, 1, 1, 6)
    with pytest.raises(stampmill.UsageError, match="has no end"):
        job.plan()
    assert load([cdm_job(schedule=DAILY | {"isSchedulerJob": False})]).schedule is None


def test_several_jobs_are_planned_in_turn(load):
    jobs = [cdm_job("a", DAILY, x="${dateformat(dd)}"), cdm_job("idle", z="0"), cdm_job("b", DAILY, y="why")]
    job = pickle.loads(pickle.dumps(load(jobs)))
    plan = job.plan("2024-01-02", "2024-01-04")
    assert plan.column_names[:3] == ["at", "job", "from.x"]
    assert plan.select(["job", "from.x", "from.y"]).to_pydict() == {
        "job": ["a", "a", "b", "b"],
        "from.x": ["02", "03", None, None],
        "from.y": [None, None, "why", "why"],
    }
    assert job.stream_plan("2024-01-02", "2024-01-04").read_all().equals(plan)
    assert job.plan(end="2000-01-01").schema == plan.schema
    assert [diagnostic.message for diagnostic in job.diagnostics] == [
        "the job 'idle' has no schedule, so the plan has no run of it"
    ]
    assert job.expand(at="2024-01-09").select(["a.from.x", "idle.from.z"]).to_pylist() == [
        {"a.from.x": "09", "idle.from.z": "0"}
    ]
    once = stampmill.schedule("2030-01-01", "2030-01-02", every="1d")
    assert job.with_schedule(once).plan()["job"].to_pylist() == ["a", "idle", "b"]


def test_the_limit_on_rows_counts_all_parts(load, monkeypatch):
    monkeypatch.setattr(limits, "ROWS_IN_MEMORY", 3)
    with pytest.raises(stampmill.LimitError, match="held in memory"):
        load([cdm_job("a", DAILY), cdm_job("b", DAILY)]).plan(end="2024-01-03")


def test_a_fault_in_a_plan_names_its_part(load):
    with pytest.raises(stampmill.TemplateError, match="in the job 'b'"):
        load([cdm_job("a", DAILY), cdm_job("b", DAILY, x="${tableName}")]).plan(end="2024-01-03")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (loader_xml('<a.b>\n@{dateformat("y",1,DAY)}@</a.b>'), r"unknown unit 'DAY'\n  at .*job, line 5, column 20"),
        (loader_xml("<a.b/>\n<a.b/>"), r"has <a\.b> twice\n  at .*line 5"),
        (loader_xml("<a.b>x<y/></a.b>"), "text that belongs to no setting"),
        (loader_xml(""), "has no settings"),
        ("<html/>", "not a job of a known kind"),
        ("select 1", "not a job of a known kind"),
        ([cdm_job(x="a\nb\n${oops")], r"never closed\n  at .*job, line 12"),
        ([cdm_job(x="\ud800")], "not valid Unicode"),
        ([cdm_job(x=1), cdm_job(x=2)], "two jobs are named 'j'"),
        ([cdm_job()], "has no inputs"),
        ([], "list of jobs is empty"),
        ([5], "expected an object"),
        ('{"job": []}', "not a job of a known kind"),
        ([cdm_job() | {"to-config-value": {"configs": []}}], "did you mean 'to-config-values'"),
        ('{"jobs": [], "jobs": []}', "has 'jobs' twice"),
        ('{\n"jobs": [1,]}', r"JSON is broken(.|\n)*line 2"),
        ([cdm_job(schedule=DAILY | {"cycleType": "days"})], "did you mean 'day'"),
        ([cdm_job(schedule=DAILY | {"cycle": "0"})], "cycle takes a whole number above 0"),
        ([cdm_job(schedule=DAILY | {"cycleType": "hour", "runAt": "60"})], "runAt takes a list of minutes"),
        ([cdm_job(schedule=DAILY | {"startDate": ""})], "startDate is missing"),
        ([cdm_job(schedule=DAILY | {"stopDate": "soon"})], "stopDate takes a time"),
        ([cdm_job(schedule=DAILY | {"stopDate": "2023-01-01"})], r"is after the end.*\n  at .*line"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "cdm",
)
def test_faults(load, content, words):
    with pytest.raises(stampmill.TemplateError, match=words):
        load(content)


@pytest.mark.parametrize("inner", ["[" * 100 + "]" * 100, "[" * 100_000, f"[{'0,' * 1000}0]"], ids=len)
def test_json_past_a_limit(load, inner, monkeypatch):
    monkeypatch.setattr(limits, "PIECES", 1000)
    with pytest.raises(stampmill.LimitError, match="the limit of"):
        load(f'{{"jobs": {inner}}}')


def test_wrong_paths_and_settings(tmp_path):
    with pytest.raises(stampmill.TemplateError, match="cannot read the file"):
        stampmill.load_job(tmp_path / "absent")
    with pytest.raises(stampmill.TemplateError, match="not a job of a known kind"):
        stampmill.load_job(tmp_path)
    with pytest.raises(stampmill.UsageError, match="is for the dialect oozie, not loader"):
        stampmill.load_job(EXAMPLES / "orders.xml", workflow=True)
    with pytest.raises(stampmill.UsageError, match="tpt has no job files"):
        stampmill.load_job(EXAMPLES / "orders.xml", dialect="tpt")
    with pytest.raises(stampmill.UsageError, match="given by its path"):
        stampmill.load_job(5)


def test_what_would_be_repeated_past_a_limit(load):
    with pytest.raises(stampmill.LimitError, match="name is longer"):
        load([cdm_job(x={"k" * 1000: "v"})])
    connection = f"<sqoop.connection name='c'><c.x>{'x' * (1 << 20)}</c.x></sqoop.connection>"
    jobs = "".join(f"<sqoop.job name='{n}'><data.source connectionName='c'/></sqoop.job>" for n in range(20))
    with pytest.raises(stampmill.LimitError, match="each one's connections"):
        load(f"<root>{connection}{jobs}</root>")
