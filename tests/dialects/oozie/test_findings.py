import pytest

YEAR = {"start": "2024-03-01T00:00Z", "end": "2025-03-01T00:00Z"}


def rules(app):
    return [finding.rule for finding in app.load().check()]


def field(pattern):
    return f"${{coord:formatTime(coord:nominalTime(), '{pattern}')}}"


def test_a_property_may_hold_an_instance_or_an_end_of_a_range(app):
    properties = "back=1\nfirst=${coord:current(-${back})}\nnewest=${coord:latest(0)}"
    app.with_input(("${first}", "${coord:current(0)}"), properties=properties)
    assert (app.column("in.i"), rules(app)) == (["03-01T00,02-29T23"], [])
    app.with_input(["${first}", "${newest}"], properties=properties)
    assert app.column("in.i") == ["02-29T23,${coord:latest(0)}"]
    assert app.load()._file.parts[0].inputs["i"].instances[0] == "${coord:current(-1)}"


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ("${hiveconf:day}", []),
        ("${coord:nominalTime()}", ["function-in-property"]),
        ("${1 + host('a')}", ["function-in-property"]),
        ("count(${hivevar:x})", []),
    ],
)
def test_what_is_no_reference_stays_in_a_property(app, value, found):
    app.coordinator({"x": "${q}"}, properties=f"q={value}")
    assert (app.column("x"), rules(app)) == ([value], found)


@pytest.mark.parametrize(("name", "found"), [("i", []), ("d", ["unknown-input"])])
def test_names_in_input_logic(app, name, found):
    event = '<data-in name="i" dataset="d"><instance>${coord:current(0)}</instance></data-in>'
    logic = f'<input-logic><or name="any"><and><data-in dataset="{name}"/></and></or></input-logic>'
    app.coordinator(body=f"<datasets>{app.dataset()}</datasets><input-events>{event}</input-events>{logic}")
    assert rules(app) == found


@pytest.mark.parametrize(
    ("frequency", "zone", "found"),
    [
        ("30 0 * * *", "UTC", []),
        ("30 0 * * *", "Asia/Tokyo", ["cron-ignores-timezone"]),
        ("30 0 * * *", "Europe/London", ["cron-ignores-timezone", "catch-up-shift"]),
        ("0 6,18 * * *", "Europe/Berlin", ["cron-ignores-timezone"]),
        ("0 * * * MON", "Europe/Berlin", ["cron-ignores-timezone", "catch-up-shift"]),
        ("0 * * * *", "Europe/Berlin", []),
        ("0 * * * *", "Asia/Kolkata", ["cron-ignores-timezone"]),
        ("*/15 * * * *", "Asia/Kolkata", []),
        ("${coord:days(1)}", "Europe/Berlin", []),
    ],
)
def test_cron_and_the_timezone(app, frequency, zone, found):
    assert rules(app.coordinator(frequency=frequency, timezone=zone, **YEAR)) == found


@pytest.mark.parametrize(
    ("start", "end", "examples"),
    [
        ("2024-03-29", "2024-04-03", ["2024-03-31T23:30"]),
        ("2024-10-20", "2024-10-29", ["2024-10-28T01:30"]),
        ("2024-04-02", "2024-10-01", []),
    ],
)
def test_the_first_run_that_moves_is_named(app, start, end, examples):
    app.coordinator(frequency="30 0 * * *", timezone="Europe/Berlin", start=f"{start}T00:00Z", end=f"{end}T00:00Z")
    found = app.load().check(ignore="cron-ignores-timezone")
    assert [finding.examples[0].partition("becomes")[2][:17] for finding in found] == [f" {time}" for time in examples]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("hdfs://nn/${wf:id()}", []),
        ("hdfs://nn/${wf:actionData('a')['}:']}", []),
        ("hdfs://nn/${wf:id()}/a:b", ["colon-in-path"]),
        ("${out}", []),
    ],
)
def test_only_a_colon_that_reaches_the_path_is_reported(app, path, found):
    app.coordinator({"out": "${DAY == 1 ? '' : concat('hdfs://nn:1/a/', DAY)}"}, properties="out=hdfs://nn:1/b")
    assert rules(app.workflow(f"<exec>{path}</exec><arg>${{out}}</arg>")) == found


def test_a_month_may_repeat_if_it_is_one_part_of_a_date(app):
    runs = {"frequency": "${coord:days(30)}", "start": "2024-01-01T00:00Z", "end": "2025-01-01T00:00Z"}
    parts = {"y": field("yyyy"), "m": field("MM")}
    app.workflow("<arg>m=${m}</arg><arg>/old/${y}/${m}</arg><arg>/new/${y}/${m}</arg>")
    assert rules(app.coordinator(parts, **runs)) == ["collision"]
    app.workflow("<arg>m=${m}</arg><arg>/old/${y}/${m}/${d}</arg>")
    assert rules(app.coordinator(parts | {"d": field("dd")}, **runs)) == []


def test_a_default_that_names_itself_is_no_default(app):
    app.coordinator().workflow("<exec>${folder}</exec>", app.settings({"folder": "${folder}"}, "parameters"))
    assert [finding.message for finding in app.load().check()] == ["'folder' is not defined"]


def test_what_hue_adds_to_a_job_is_not_reported_as_unused(app):
    app.coordinator(properties="dryrun=False\nsecurity_enabled=False\nspare=1").workflow("<exec>run</exec>")
    assert [finding.message for finding in app.load().check()] == ["nothing uses the property 'spare'"]


def test_a_function_in_the_wrong_kind_of_file(app):
    app.coordinator({"who": "${wf:id()}"}).workflow("<exec>${coord:nominalTime()} ${who}</exec>")
    assert [finding.message for finding in app.load().check()] == [
        "Oozie has no function wf:id outside a workflow",
        "Oozie has no function coord:nominalTime in a workflow",
    ]


def test_a_transition_to_no_node(app):
    app.coordinator().workflow("<exec>run</exec>", '<start to="faild"/><kill name="failed"/><join name="j" to="b"/>')
    [finding] = app.load().check()
    assert (finding.rule, finding.mend) == ("invalid-job", "did you mean 'failed'? If not, add that node")


def test_a_date_in_a_done_flag(app):
    app.with_input(["${coord:current(0)}"])
    text = (app.folder / "coordinator.xml").read_text()
    app.write("coordinator.xml", text.replace("</dataset>", "<done-flag>${DAY}.ok</done-flag></dataset>"))
    [finding] = app.load().check()
    assert (finding.rule, finding.span.text) == ("unsatisfiable-input", "DAY")


def test_a_name_in_an_instance_that_a_property_holds_is_used(app):
    app.with_input(["${first}"], properties="lag=-1\nfirst=${coord:current(lag)}").workflow("<exec>run</exec>")
    assert not app.load().check()


def test_a_frequency_from_a_property_cannot_call_a_function(app):
    app.coordinator(frequency="${every}", properties="every=${coord:days(1)}")
    assert "never runs in a property" in app.error()


def test_a_workflow_is_told_to_use_its_own_conf(app):
    app.coordinator().workflow("<exec>${db.name}</exec>")
    assert "wf:conf('db.name')" in app.error(workflow=True)
