import pickle
from pathlib import Path

import pytest

import stampmill
from stampmill import dialects
from stampmill.dialects.common.settings import Settings

EXAMPLE = Path(__file__).parents[3] / "examples" / "oozie"
MASK = "********"


def test_the_example_plans_and_pickles(engine):
    job = pickle.loads(pickle.dumps(stampmill.load_job(EXAMPLE, workflow=True, engine=engine)))
    assert [uris.count(",") + 1 for uris in job.plan()["in.hours"].to_pylist()] == [24, 24, 23, 24]
    assert job.diagnostics == ()
    assert {Path(file).name for file in job.files} == {path.name for path in EXAMPLE.iterdir()}


@pytest.mark.parametrize("resave", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), str.strip])
def test_files_as_editors_save_them(app, resave):
    for path in EXAMPLE.iterdir():
        app.write(path.name, resave(path.read_text(encoding="utf-8")))
    assert app.runs(workflow=True) == stampmill.load_job(EXAMPLE, workflow=True).plan().to_pylist()


def test_the_order_of_properties(app):
    names = "abcde"
    parameters = app.settings(dict.fromkeys(names, "parameter"), "parameters")
    app.coordinator({"x": " ".join(f"${{{name}}}" for name in names)}, parameters, "a=file\nb : file\ne=old\ne=\n")
    app.write("coord-config-default.xml", app.settings(dict.fromkeys("abc", "default")))
    assert app.column("x", vars={"a": "option"}) == ["option file default parameter parameter"]
    origin = dialects.load(app.folder, None, Settings(vars={"a": "option"})).parts[0].templates["x"].origins[0]
    assert (origin.name, origin.value, origin.source) == ("a", "option", "vars (-D)")
    assert [Path(place).name for place in origin.overrode] == [
        "job.properties, line 2",
        "coord-config-default.xml, line 1",
        "coordinator.xml, line 2",
    ]


def test_each_form_of_a_job(app, tmp_path_factory):
    app.coordinator({"x": "${a}"})
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "job.xml"
    elsewhere.write_text(app.settings({"oozie.coord.application.path": "hdfs://nn/demo", "a": "1"}))
    for job in (
        stampmill.load_job(elsewhere, app=app.folder),
        stampmill.load_job(app.folder / "coordinator.xml", vars={"a": 1}),
        stampmill.load_job(app.folder, vars={"a": 1}),
    ):
        assert job.plan()["x"].to_pylist() == ["1"]
    with pytest.raises(stampmill.Error, match="--app"):
        stampmill.load_job(elsewhere)


def test_the_longest_ending_of_a_path_wins_and_stays_inside_the_folder(app):
    app.coordinator({"x": "short"}).coordinator({"x": "long"}, name="demo/coordinator.xml")
    assert app.column("x") == ["long"]
    app.write("demo/job.properties", "oozie.coord.application.path=../coordinator.xml")
    assert stampmill.load_job(app.folder / "demo").plan()["x"].to_pylist() == ["long"]


def test_values_are_trimmed_and_no_column_is_lost(app):
    app.coordinator({"a": "\n ${''} x ${DAY} ${null}\n", "b": None, "at": "${coord:name()}"})
    assert list(app.runs()[0].items())[1:] == [("a", "x 01"), ("b", ""), ("conf.at", "demo")]


def test_a_trimmed_statement_is_still_guarded_placeholder_by_placeholder(app):
    job = app.coordinator({"sql": "${lead} where c = '${city}'"}).load(escape="sql")
    assert job.render({"lead": "x", "city": "l'Aquila"})["sql"] == "x where c = 'l''Aquila'"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"conf": {"x": "${tabel}"}, "properties": "table=t"}, ["coordinator.xml, line 4", "did you mean 'table'"]),
        ({"conf": {"x": "${a}"}, "properties": "\na=/${rot}\nroot=r"}, ["job.properties, line 3, column 6", "'root'"]),
        ({"start": "${strat}", "properties": "start=x"}, ["coordinator.xml, line 1", "did you mean 'start'"]),
        ({"start": "2024-03-01T01:00Z"}, ["line 1", "is not before the end"]),
        ({"frequency": "0"}, ["above 0"]),
        ({"frequency": "0 5 * * *"}, ["no run between"]),
        ({"frequency": "daily"}, ["cron expression 'daily'"]),
        ({"timezone": "europe/berlin"}, ["line 1", "did you mean 'Europe/Berlin'"]),
        ({"body": "<datasets>"}, ["line 5", "<datasets> of line 2 is still open"]),
        ({"body": "<input-event/>"}, ["line 2", "did you mean 'input-events'"]),
        ({"body": "<action/>"}, ["a second <action>"]),
        ({"body": "<parameters><property><name>p</name></property></parameters>"}, ["line 2", "requires it"]),
        ({"properties": "DAY=1"}, ["job.properties, line 2", "constants"]),
        ({"properties": "a=C:\\users"}, ["job.properties, line 2", "four hex digits"]),
        ({"properties": "a=\\ud800"}, ["job.properties, line 2", "not valid Unicode"]),
        ({"properties": "a=" + "x\\\n" * 20_000}, ["too many lines"]),
        ({"properties": "oozie.wf.application.path=x"}, ["has both"]),
        ({"properties": "oozie.coord.application.path=\noozie.cord.application.path=x"}, ["line 3", "did you mean"]),
    ],
)
def test_faults_name_their_place_and_cause(app, arguments, words):
    message = app.coordinator(**arguments).error()
    assert [word for word in words if word not in message] == []


def test_a_required_parameter_may_be_a_column(app):
    app.coordinator({"x": "1"}, app.settings({"p": None}, "parameters"))
    assert "'p' is not defined" in app.error()
    assert app.load().render({"p": "given"}) == {"x": "1"}


def test_a_schedule_cannot_vary_by_record(app):
    assert "per_record" in app.coordinator(frequency="${n}", properties="n=5").error(per_record=["n"])


def test_a_bundle(app):
    app.coordinator({"x": "${source}/${root}"})
    coordinators = "".join(
        f'<coordinator name="load-${{source}}" enabled="{enabled}"><app-path>/demo</app-path>'
        f"{app.settings({'source': source})}</coordinator>"
        for source, enabled in [("${bundle:conf('first.one')}", "true"), ("b", "${on}"), ("", "true")]
    )
    app.write("bundle.xml", f'<bundle-app name="all">{coordinators}</bundle-app>')
    app.write("job.properties", "oozie.bundle.application.path=/demo\nfirst.one=a\non=false\nsource=c\nroot=${source}")
    assert [(run["coordinator"], run["x"]) for run in app.runs()] == [("load-a", "a/c"), ("load-c", "c/c")]


def test_a_workflows_properties_and_columns(app):
    conf = {"day": "${DAY}", "root": "new", "kept": "${DAY == 1 ? '' : 'x'}", "id": "${coord:actionId()}"}
    app.coordinator(conf, properties="root=old\nout=${root}/${day}\nkept=job\nuser.name=etl")
    app.write("config-default.xml", app.settings({"a": "default-${root}"}))
    app.workflow(
        "<argument>${out} ${kept} ${a} ${b}</argument>"
        "<argument>${wf:name()} ${wf:user()} [${wf:conf('n.o')}]</argument>"
        "<prepare><mkdir path='${wf:appPath()}'/></prepare><env-var>${id == ''} ${fs:exists(out)} ${root}</env-var>",
        app.settings({"a": "parameter", "b": "${day}"}, "parameters"),
    )
    assert {name: value for name, value in app.runs(workflow=True)[0].items() if name.startswith("wf.")} == {
        "wf.a.argument[1]": "old/01 job default-new 01",
        "wf.a.argument[2]": "flow etl []",
        "wf.a.prepare.mkdir.path": "hdfs://nn/apps/demo",
        "wf.a.env-var": "${id == ''} ${fs:exists(out)} new",
    }
    assert app.load(workflow=True).left_as_written == ("${coord:actionId()}", "${id == ''}", "${fs:exists(out)}")


def test_an_empty_value_does_not_reach_the_workflow(app):
    app.coordinator({"x": "${DAY == 1 ? '' : 'x'}"}).workflow("<exec>${x}</exec>")
    assert "its value in <configuration> is empty" in app.error(workflow=True)


def test_a_job_that_is_only_a_workflow(app):
    app.workflow("<exec>${a}</exec>").write("job.properties", "oozie.wf.application.path=/flow\na=run.sh")
    assert (app.load().render(), app.load().schedule) == ({"wf.a.exec": "run.sh"}, None)


def test_an_argument_is_secret_by_the_command_that_it_is_in(app):
    app.coordinator(conf={})
    words = ["beeline", "-p", "tiger", "-e", "mysql", "-ptiger", "mkdir"]
    app.workflow("".join(f"<argument>{word}</argument>" for word in words))
    [run] = app.load(workflow=True).plan().to_pylist()[:1]
    assert list(run.values())[-7:] == ["beeline", "-p", MASK, "-e", "mysql", MASK, "mkdir"]


def test_secrets_are_masked_wherever_they_go(app):
    conf = {
        "url": "${url}",
        "encoded": "${urlEncode(db_password)}",
        "choice": "${empty db_password ? 'open' : 'locked'}",
        "api.key": "tiger-${DAY}",
        "inline": "${inline} --password tiger s3a://me:tiger@b jdbc:oracle:thin:me/tiger@db",
        "password_file": "/keys/token=${DAY}",
        "x": "${coord:dataIn('i')}",
    }
    properties = "db_password=tiger\nurl=db://${db_password}/x\ninline=db;user=me;password=tiger;ssl=1"
    app.with_input(["${coord:currentRange(0, 0)}"], conf, {"uri": "${url}/${DAY}"}, properties=properties)
    app.workflow("<arg>--password</arg><arg>tiger</arg><password>tiger</password><arg>${encoded}</arg>")
    assert list(app.runs(workflow=True)[0].values())[1:] == [
        *(f"db://{MASK}/x", MASK, "locked", MASK),
        f"db;user=me;password={MASK};ssl=1 --password {MASK} s3a://me:{MASK}@b jdbc:oracle:thin:me/{MASK}@db",
        *("/keys/token=01", f"db://{MASK}/x/01", f"db://{MASK}/x/01", "--password", MASK, MASK, MASK),
    ]
    templates = dialects.load(app.folder, None, Settings(options={"workflow": True})).parts[0].templates.values()
    seen = [
        (one.origins, [(placeholder.span.excerpt(), placeholder.text) for placeholder in one.placeholders])
        for one in templates
    ]
    assert "tiger" not in repr(seen) + app.load(workflow=True).explain()
    assert app.column("x", show_secrets=True) == ["db://tiger/x/01"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"conf": {"x": "${secret}"}, "properties": "secret=tiger${absent}"},
        {"conf": {"x": "${secret * 2}"}, "properties": "secret=tiger"},
        {"conf": {"secret": "tiger${"}},
        {"conf": {"secret": "pre${tiger}"}, "start": "x"},
        {"conf": {"x": "a;password=tiger;${absent}"}},
        {"timezone": "${secret}", "properties": "secret=tiger"},
    ],
)
def test_errors_quote_no_secret(app, arguments):
    assert "tiger" not in app.coordinator(**arguments).error()


def diagnostics(app):
    return [(diagnostic.rule, diagnostic.message) for diagnostic in app.load().diagnostics]


def test_unused_names(app):
    properties = "a=${b}\nb=1\nc=1\nd.e=1\nlate=1\nspare=1\noozie.libpath=x\nmapred.job.queue.name=q"
    app.coordinator({"x": "${false ? a : 1}"}, "<controls><timeout>${late}</timeout></controls>", properties)
    assert diagnostics(app) == []  # the missing workflow might use it
    app.workflow("<exec>${c} ${wf:conf('d.e')}</exec>")
    assert diagnostics(app) == [("unused-name", "nothing uses the property 'spare'")]
    app.workflow("<job-xml>more.xml</job-xml>")
    assert diagnostics(app) == []


def test_faults_outside_the_plan_are_only_diagnostics(app):
    app.coordinator({"x": "1"}).workflow("<exec>${x} ${y} ${empty wf:conf('z') ? 1 : z}</exec>")
    assert diagnostics(app) == [("undefined-name", "'y' is not defined")]
    app.write("workflow.xml", "<workflow-app>")
    assert [rule for rule, _ in diagnostics(app)] == ["invalid-job"]
    assert app.column("x") == ["1"]


@pytest.mark.parametrize(
    ("instance", "count"),
    [
        ("2024-02-01T00:30Z", 1),
        ("2023-02-01T00:00Z", 1),
        ("${coord:current(-9999)}", 1),
        ("2024-02-01T00:00Z", 0),
        ("${coord:current(-1442)}", 0),
        ("${coord:latest(0)}", 0),
    ],
)
def test_unsatisfiable_inputs(app, instance, count):
    app.with_input([instance], end="2024-03-02T00:00Z")
    assert [rule for rule, _ in diagnostics(app)] == ["unsatisfiable-input"] * count


@pytest.mark.filterwarnings("ignore::stampmill.MaskingWarning")
@pytest.mark.parametrize(
    ("value", "password"), [("${coord:conf(db_password)}", "hunter2"), ("${db_password}", "a${f(hunter2)}")]
)
def test_a_pickled_job_lists_no_password_among_its_names(app, value, password):
    job = app.coordinator({"x": value}, properties=f"db_password={password}").load()
    assert b"hunter2" not in pickle.dumps(job)
