import pickle

import pytest

import stampmill
from stampmill import limits
from stampmill.jobs.model import UnopenedWarning

from .conftest import Application

DAYS = {"frequency": "1440", "end": "2024-03-03T00:00Z"}


def action(name, body, then="end", otherwise="end"):
    return f'<action name="{name}">{body}<ok to="{then}"/><error to="{otherwise}"/></action>'


def shell(name, text, **transitions):
    return action(name, f"<shell><exec>{text}</exec></shell>", **transitions)


def call(name, path, values=None, propagates=False, **transitions):
    body = f"<app-path>{path}</app-path>{'<propagate-configuration/>' * propagates}{Application.settings(values or {})}"
    return action(name, f"<sub-workflow>{body}</sub-workflow>", **transitions)


def decision(condition, then, otherwise):
    cases = f'<case to="{then}">{condition}</case><default to="{otherwise}"/>'
    return f'<decision name="pick"><switch>{cases}</switch></decision>'


def flow(app, *nodes, folder="", head=""):
    first = nodes[0].split('"')[1]
    text = (
        f'<workflow-app name="{folder}flow">{head}<start to="{first}"/>{"".join(nodes)}<end name="end"/></workflow-app>'
    )
    app.write(f"{folder}workflow.xml", text)
    return app


def alone(app, properties=""):
    app.write("job.properties", f"oozie.wf.application.path=/apps/demo\n{properties}")
    return app


def commands(app, **options):
    return {name: text for name, text in app.load(**options).render().items() if name.endswith(".exec")}


def rules(app, **options):
    return [finding.rule for finding in app.load(**options).check()]


def test_year_to_minute_are_ordinary_names_in_a_workflow(app):
    flow(app, shell("a", "${YEAR} ${out}")).coordinator({"YEAR": "${YEAR - 1}"}, properties="out=/x/${YEAR}")
    assert app.column("wf.a.exec", workflow=True) == ["2023 /x/2023"]
    assert commands(alone(app, "YEAR=1999\nout=${YEAR}")) == {"wf.a.exec": "1999 1999"}
    assert "a workflow has no constant YEAR" in app.coordinator(properties="out=x").error(workflow=True)
    assert "only a workflow may" in app.coordinator().error(vars={"YEAR": 1})


def test_a_lone_workflow_plans_as_one_run(app):
    job = flow(alone(app, "x=1"), shell("a", "${x}")).load()
    assert (job.plan().to_pylist(), job.schedule) == ([{"wf.a.exec": "1"}], None)
    assert len(job.with_schedule(stampmill.schedule("2024-01-01", "2024-01-03", every="1d")).plan()) == 2


def test_a_sub_workflow_gets_its_configuration_and_the_rest_only_if_propagated(app):
    child = shell("b", "${flag} ${db} ${wf:user()} ${wf:appPath()} ${queue}")
    flow(alone(app, "db=sales\nflag=old\nuser.name=etl"), child, folder="mark/")
    head = f"<global>{app.settings({'queue': 'q-${db}'})}</global>"
    flow(app, call("a", "/apps/demo/mark", {"flag": "_${db}"}, propagates=True), head=head)
    assert commands(app) == {"wf.a.b.exec": "_sales sales etl /apps/demo/mark q-sales"}
    assert {"flag", "queue", "db"} <= app.load()._file.names_read
    flow(app, call("a", "/apps/demo/mark", {"flag": "new"}), head=head)
    with pytest.raises(stampmill.TemplateError, match=r"(?s)'db' is not defined.*<propagate-configuration/>"):
        commands(app)
    app.write("mark/config-default.xml", app.settings({"db": "own"}))
    assert commands(app) == {"wf.a.b.exec": "new own etl /apps/demo/mark q-sales"}


def test_the_model_holds_sub_workflows_whether_or_not_they_are_planned(app):
    flow(app, call("a", "/apps/demo/mark", {"x": "${day}"})).coordinator({"day": "${DAY}"})
    flow(app, shell("b", "${x} ${wf:id()}"), folder="mark/")
    for job in app.load(), app.load(workflow=True):
        file = pickle.loads(pickle.dumps(job))._file
        [part] = file.parts
        [(_, outer), (name, inner)] = part.walk_actions()
        assert (name, outer.workflow.value, file.runs_once) == ("a.b", "mark/flow", False)
        assert str(app.folder / "mark/workflow.xml") in job.files
        planned = ("wf.a.b.exec" in part.templates, bool(inner.columns), bool(job.left_as_written))
        assert planned == ("wf.a.b.exec" not in part.unplanned,) * 3


@pytest.mark.parametrize(("path", "reason"), [("/apps/demo/gone", "no file matches"), ("/${wf:id()}", "not known")])
def test_a_sub_workflow_that_cannot_be_opened_is_listed(app, path, reason):
    flow(app, call("a", path, propagates=True)).coordinator(properties="spare=1")
    with pytest.warns(UnopenedWarning, match=f"the sub-workflow of 'a' was not opened: .*{reason}"):
        app.load(workflow=True)
    found = app.load().check()
    assert (found, [reason in note for note in found.notes]) == ([], [True])


def test_a_cycle_is_an_error(app):
    flow(flow(alone(app), call("a", "/apps/demo/mark")), call("b", "/apps/demo"), folder="mark/")
    assert "form a cycle" in app.error()
    assert rules(app.coordinator()) == ["invalid-job"]
    assert "a -> b -> a" in flow(alone(app), shell("a", "x", then="b"), shell("b", "y", then="a")).error()


def test_a_loop_is_followed_until_its_decision_ends_it(app):
    again = call("again", "${wf:appPath()}", {"n": "${n + 1}"}, propagates=True)
    flow(alone(app, "n=1"), shell("a", "${n}", then="pick"), decision("${n lt last + 0}", "again", "end"), again)
    assert list(commands(app, vars={"last": 3}).items())[-1] == ("wf.again.again.a.exec", "3")
    assert len(commands(app, vars={"last": limits.SUB_WORKFLOW_DEPTH + 1})) == limits.SUB_WORKFLOW_DEPTH + 1
    assert "form a cycle" in app.error(vars={"last": limits.SUB_WORKFLOW_DEPTH + 2})
    flow(app, decision("${fs:exists('/more')}", "again", "end"), again)
    with pytest.warns(UnopenedWarning, match="only a run can tell how often"):
        app.load()


@pytest.mark.parametrize(("depth", "copies", "words"), [(60, 1, "nest deeper"), (30, 2, "2,000,000 steps")])
def test_limits_of_sub_workflows(app, depth, copies, words):
    for level in range(depth):
        calls = [call(f"a{copy}", f"/{level + 1}", then=f"a{copy + 1}") for copy in range(copies)]
        flow(app, *(calls if level < depth - 1 else [shell("z", "x")]), folder=f"{level}/" * bool(level))
    assert words in alone(app).error()


def test_secrets_and_the_guard_hold_in_a_sub_workflow(app):
    flow(alone(app, "db_password=tiger"), call("a", "/demo/mark", {"key": "${db_password}"}, propagates=True))
    flow(app, shell("b", "${key} ${db_password}", then="c"), shell("c", "/data/${table}/x"), folder="mark/")
    with pytest.warns(UserWarning, match="masked"):
        job = app.load()
    assert job.render({"table": "t"})["wf.a.b.exec"] == "******** ********"
    assert "tiger" not in job.explain() + str(job.check())
    with pytest.raises(stampmill.DataError):
        job.render({"table": ".."})


@pytest.mark.parametrize(
    ("condition", "reached"),
    [
        ("${export}", "b"),
        ("${!export}", "a"),
        ("${wf:conf('unset') == 'yes'}", "b"),
        ("${export and fs:exists('/x')}", "b"),
        ("${(1 == 1) or fs:exists('/x')}", "a"),
        ("${export or fs:exists('/x')}", "ab"),
    ],
)
def test_a_branch_that_constants_rule_out_needs_no_values(app, condition, reached):
    flow(alone(app, "export=false"), decision(condition, "a", "b"), shell("a", "${a}"), shell("b", "${b}"))
    values = dict.fromkeys(reached, "x")
    assert list(commands(app, vars=values)) == [f"wf.{name}.exec" for name in reached]
    assert "undefined-name" not in rules(app.coordinator(properties="export=false"), vars=values)
    assert rules(app).count("undefined-name") == len(reached)


def test_error_transitions_and_forks_are_followed(app):
    fork = '<fork name="f"><path start="a"/><path start="b"/></fork><join name="j" to="c"/>'
    nodes = [shell("a", "1", then="j"), shell("b", "2", then="j", otherwise="d"), shell("c", "3"), shell("d", "4")]
    assert list(commands(flow(alone(app), fork, *nodes, shell("stray", "${x}"))).values()) == list("1234")


def test_a_value_may_fail_in_the_runs_that_skip_its_action(app):
    app.coordinator({"x": "${DAY == 1 ? '' : 'late'}"}, **DAYS)
    flow(app, decision("${not empty wf:conf('x')}", "a", "end"), shell("a", "/d/${x}"))
    assert (app.column("wf.a.exec", workflow=True), rules(app)) == (["", "/d/late"], [])
    [finding] = flow(app, shell("a", "/d/${x}")).load().check()
    assert (finding.rule, finding.name, finding.count) == ("failed-run", "wf.a.exec", 1)


def test_check_goes_on_past_a_faulty_value_of_the_workflow(app):
    flow(app, shell("a", "${1 % 0}", then="b"), shell("b", "hdfs://nn/${at}")).coordinator(
        {"at": "${coord:nominalTime()}"}
    )
    assert rules(app) == ["invalid-job", "colon-in-path"]
    assert rules(flow(app, shell("a", "/data/${db}/x")).coordinator(), vars={"db": ""}) == ["failed-run"]
