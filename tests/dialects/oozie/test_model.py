import pickle

import pytest

from stampmill import dialects, limits
from stampmill.dialects.common.settings import Settings
from stampmill.jobs.coordinator import InputLogic
from stampmill.jobs.model import Action, Setting
from stampmill.template import Template

CONTROLS = """<controls><timeout>${coord:days(2)}</timeout><concurrency>${width}</concurrency>
    <execution>LIFO</execution></controls>"""
EVENTS = """<input-events>
      <data-in name="day" dataset="d"><start-instance>${coord:current(-23)}</start-instance>
        <end-instance>${coord:current(1 + shift)}</end-instance></data-in>
      <data-in name="last" dataset="t"><instance>${coord:latest(0)}</instance></data-in>
    </input-events>
    <input-logic><or name="any"><data-in dataset="day" min="20" wait="${width}"/><data-in dataset="last"/></or>
    </input-logic>
    <output-events><data-out name="o" dataset="d"><instance>2024-03-01T00:00Z</instance></data-out></output-events>"""


def flagged(dataset, flag):
    return dataset.replace("</dataset>", f"<done-flag>{flag}</done-flag></dataset>")


@pytest.fixture
def full(app):
    datasets = flagged(app.dataset(zone="Asia/Tokyo", uri="${root}/${DAY}/${HOUR}"), "${flag}")
    datasets += app.dataset("t", "${coord:months(2)}", uri="hcat://h:1/db/t/m=${MONTH}") + app.dataset("unused")
    conf = {"at": "${coord:dataIn('day')}", "dir": "${coord:dataOut('o')}"}
    properties = "root=/lake\nwidth=3\nshift=-1\nflag=_DONE"
    app.coordinator(conf, f"{CONTROLS}<datasets>{datasets}</datasets>{EVENTS}", properties)
    return app.workflow("<exec>run</exec><argument>${dir}</argument>")


def part_of(app, **settings):
    [part] = pickle.loads(pickle.dumps(dialects.load(app.folder / "job.properties", None, Settings(**settings)))).parts
    return part


def test_controls_and_values(full):
    part = part_of(full)
    assert part.settings == {
        "concurrency": Setting("${width}", 3),
        "execution": Setting("LIFO", "LIFO"),
        "timeout": Setting("${coord:days(2)}", 2880),
    }
    assert part.values == {"at": "conf.at", "dir": "dir"}


def test_the_datasets_in_use(full):
    folder, table = part_of(full).datasets.values()
    assert (folder.name, folder.frequency, folder.unit, str(folder.zone)) == ("d", 60, "minute", "Asia/Tokyo")
    assert str(folder.initial_instance) == "2024-01-01T00:00:00Z"
    assert (folder.uri_template, folder.done_flag) == ("${root}/${DAY}/${HOUR}", Setting("${flag}", "_DONE"))
    assert Template(folder.uri).render(at="2024-05-06T07:00Z") == "/lake/06/07"
    assert (table.frequency, table.unit, table.done_flag) == (2, "month", None)


@pytest.mark.parametrize(("flag", "value"), [(None, "_SUCCESS"), ("", ""), ("${undefined}", None), ("${", None)])
def test_done_flags(app, flag, value):
    dataset = app.dataset() if flag is None else flagged(app.dataset(), flag)
    event = '<data-in name="i" dataset="d"><instance>${coord:current(0)}</instance></data-in>'
    app.coordinator(body=f"<datasets>{dataset}</datasets><input-events>{event}</input-events>")
    assert part_of(app).datasets["d"].done_flag.value == value
    assert app.column("in.i") == ["03-01T00"]


def test_events_and_input_logic(full):
    part = part_of(full)
    day, last, output = *part.inputs.values(), part.outputs["o"]
    assert (day.dataset, day.is_range, day.is_live, last.is_range, last.is_live) == ("d", True, False, False, True)
    assert (day.instances, output.column) == (("${coord:current(-23)}", "${coord:current(1 + shift)}"), "out.o")
    assert Template(part.templates[day.column]).render(at="2024-03-01T00:00Z").startswith("/lake/01/00,/lake/29/23,")
    first = InputLogic("input", event="day", minimum=Setting("20", 20), wait=Setting("${width}", 3))
    assert part.input_logic == InputLogic("or", (first, InputLogic("input", event="last")), name="any")


def test_actions_have_columns_only_if_they_are_planned(full):
    assert part_of(full).actions == (Action("a", "shell", ()),)
    part = part_of(full, options={"workflow": True})
    assert (part.workflow.value, part.actions) == ("flow", (Action("a", "shell", ("wf.a.exec", "wf.a.argument")),))


@pytest.mark.parametrize(
    "control", ["${nothing}", "soon", "${1 +}", "${coord:nominalTime()}", "${1" + "+a" * 900 + "}"]
)
def test_a_wrong_control_does_not_stop_the_plan(app, control, monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 10_000)
    app.coordinator({"p": "x"}, f"<controls><throttle>{control}</throttle></controls>")
    assert part_of(app).settings["throttle"] == Setting(control, None)
    assert app.column("p") == ["x"]


def test_the_model_holds_no_secret(app):
    app.with_input(["${coord:current(0)}"], dataset={"uri": "s3a://key:hunter2@bucket/${DAY}"})
    with pytest.warns(UserWarning, match="masked"):
        dataset = part_of(app).datasets["d"]
    assert "hunter2" not in dataset.uri_template + Template(dataset.uri).render(at="2024-03-01T00:00Z")
    assert "hunter2" in part_of(app, show_secrets=True).datasets["d"].uri_template


def test_the_deepest_syntax_can_be_pickled(app):
    deep = "1"
    for _ in range(60):
        deep = f"(true or true and 1 == 1 lt 1 + 1 * {deep} ? 0 : 0)"
    part = part_of(app.with_input([f"${{coord:current({deep})}}"]))
    assert part.inputs["i"].instances[0] == f"${{coord:current({deep})}}"


def test_explain_lists_the_model(full):
    job = full.load(workflow=True)
    lines = [line.strip() for line in job.explain("2024-03-01", ops=False).splitlines()]
    for line in (
        "concurrency: 3",
        "execution: LIFO",
        "timeout in minutes: 2880",
        "d: an instance every 60 minutes in Asia/Tokyo, from 2024-01-01T00:00:00Z",
        "first instance: /lake/01/00",
        "done-flag: _DONE",
        "done-flag: none; an instance is ready when it exists",
        "day: the dataset d from ${coord:current(-23)} to ${coord:current(1 + shift)}",
        "last: the dataset t at ${coord:latest(0)}, which only a live run knows",
        "a run waits for or(day[min=20][wait=3], last)[name=any]",
        "a (shell)",
    ):
        assert line in lines
