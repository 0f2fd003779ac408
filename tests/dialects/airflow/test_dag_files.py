"""A DAG file as a job: what is worked out without running it, and what stays unknown."""

import pickle
from datetime import datetime
from pathlib import Path

import pytest

import stampmill
from command_line import command, in_a_scratch_folder  # noqa: F401
from dag_files import DAILY, one_task, write
from stampmill.errors import LimitError, TemplateError, UsageError
from stampmill.integrations import airflow

pytestmark = pytest.mark.filterwarnings("ignore::stampmill.errors.MaskingWarning")


def plan(path="d.py", version=2, start="2024-01-01", end="2024-01-02", **options):
    return stampmill.load_job(path, airflow_version=version, **options).plan(start, end).to_pylist()


def times(arguments, version=2, start="2024-01-01", end="2024-01-04", before=""):
    one_task('"{{ data_interval_end | ts }}"', before, arguments)
    return [(f"{run['at']:%m-%d %H:%M}", run["t.bash_command"][5:16]) for run in plan("d.py", version, start, end)]


@pytest.mark.parametrize(
    ("before", "expression", "expected"),
    [
        ("a = 'x'; a += 'y'", "f'{a!r:>5}{7:03d}'", " 'xy'007"),
        ("", "'{0}-{n}'.format('a', n=1) + '%s%02d' % ('b', 3) + '%(k)s' % {'k': 'c'}", "a-1b03c"),
        (
            "d = {'a': 1}\nd.update(b=2)\nd = d | {'c': 3}\nd.pop('a')",
            "','.join(k + str(v) for k, v in d.items())",
            "b2,c3",
        ),
        ("a = []\nfor i, x in enumerate('p q r'.split()):\n  if i == 1: continue\n  a += [x]", "''.join(a)", "pr"),
        ("def f(a, *b, c=3, **d):\n  return f'{a}{b}{c}{d}'", "f(1, 2, e=4)", "1(2,)3{'e': 4}"),
        ("def f(n):\n  return 1 if n < 2 else n * f(n - 1)", "str(f(5))", "120"),
        ("class A:\n  x = 'a'\n  def f(self): return self.x\nclass B(A):\n  x = 'b'", "B().f()", "b"),
        (
            "class A:\n  @staticmethod\n  def f(x): return x\n  @property\n  def p(self): return 'p'",
            "A().f(A().p)",
            "p",
        ),
        ("from dataclasses import dataclass\n@dataclass\nclass A:\n  x: str\n  y: int = 2", "A('x').x * A('').y", "xx"),
        ("try:\n  a = 'x'\nexcept OSError:\n  raise", "a", "x"),
        ("", "os.getenv('HOME', 'none') + (os.environ.get('PATH') or '!')", "none!"),
        ("", "os.path.basename(__file__)[:-3] + (datetime(2024, 3, 1) - timedelta(1)).strftime('%d')", "d29"),
        ("import copy\na = {'p': {'x': 'a'}}\ncopy.deepcopy(a)['p']['x'] = 'b'", "a['p']['x']", "a"),
        ("a = ['b', 'x', 'a']\na.remove('x')\na.sort()", "''.join(a) + str(len({1, 1}))", "ab1"),
        ("os.environ['A'] = 'a'\nos.environ.setdefault('B', 'b')", "os.getenv('A', '') + os.getenv('B', '')", "ab"),
        ("class A: x = 'a'\nsetattr(A, 'x', 'b')", "A.x", "b"),
        ("class A: x = 'a'\nclass B(A): pass\nclass C(A): x = 'c'\nclass D(B, C): pass", "D.x + D().x", "cc"),
        (
            "class A:\n  def f(self): return 'a'\nclass B(A):\n  def f(self): return 'b' + super().f()\n"
            "class C(A):\n  def f(self): return 'c' + super().f()\nclass D(B, C): pass",
            "D().f() + B().f()",
            "bcaba",
        ),
        ("def f(items): return ''.join(items)\ng = (x for x in ['a', 'b'])", "f(g)", "ab"),
        # What is unknown stays as written, and so does all that depends on it.
        (
            "g = (x for x in ['a', 'b'])\nfirst = ''.join(g)\nagain = len(list(g))",
            "f'{first}{again}'",
            "ab<len(list(g))>",
        ),
        (
            "z = {'k': zip([1], [2])}\nfirst = len(list(z['k']))",
            "f'{first}{len(list(z[\"k\"]))}'",
            "1<len(list(z['k']))>",
        ),
        ("class A:\n  def __bool__(self): return False\nx = 'y' if A() else 'n'", "x", "<'y' if A() else 'n'>"),
        ("class A: x = 'a'\nclass B(A): pass\nclass C(A, B): pass", "C.x", "<C.x>"),
        (
            "import vault",
            "'a' + vault.get('h') + '%s' % vault.b + '{}'.format(vault.c)",
            "a<vault.get('h')><vault.b><vault.c>",
        ),
        ("", "Variable.get('v')", "<Variable.get('v')>"),
        ("a = b = 'x'\nif os.environ['E']:\n  a = 'y'\n  b = 'x'", "a + b", "<a>x"),
        ("d = {'k': 'x'}\nif os.environ['E']:\n  d['k'] = 'y'", "d['k']", "<d['k']>"),
        ("a = ['x']\nif os.environ['E']:\n  a.append('y')", "str(len(a))", "<len(a)>"),
        ("d = {'k': 'x', **other}", "d['k']", "<{'k': 'x', **other}>"),
        ("def f():\n  if other: return 'a'\n  return 'b'", "f()", "<f()>"),
        ("n = 'a'\nfor x in 'p', 'q':\n  if other: break\n  n = x", "n", "<n>"),
        ("n = 0\nwhile n < 3:\n  n += 1", "str(n)", "<n>"),
        ("try:\n  import a\n  b = 'new'\nexcept ImportError:\n  b = 'old'", "b", "<b>"),
        ("n = 'a'\ndef f():\n  global n\n  n = 'b'\nf()", "n", "<n>"),
        ("def f(n):\n  def g():\n    nonlocal n\n    n = 'b'\n  g()\n  return n", "f('a')", "<n>"),
        ("", "'%r' % a.b + '%(k)s' % {'k': a.c}", "<'%r' % a.b><a.c>"),
        ("t = pendulum.datetime(2024, 3, 31, tz='Europe/Berlin')", "str(t + timedelta(1))", "<t + timedelta(1)>"),
        ("def f():\n  try: return 'a'\n  finally: return 'b'", "f()", "<f()>"),
        ("def f():\n  yield 1", "f()", "<f()>"),
        ("", "'{0.__class__}'.format('a')", "<0.__class__>"),
    ],
)
def test_python_is_worked_out_or_left_unknown(before, expression, expected, engine):
    one_task(f"'{{{{ ds }}}} ' + ({expression})", before)
    assert plan(engine=engine)[0]["t.bash_command"] == f"2024-01-01 {expected}"


@pytest.mark.parametrize(
    "before",
    [
        "a = 'x' * 10**9; a = 'x' * 999999999999",
        "a = 'x'\nfor _ in range(99): a += a",
        "a = []\nfor _ in range(99): a = [a, a]\nstr(a)",
        "a = [0]\nfor _ in range(99): a = a + a",
        "a = 'x' * 99999\na.replace('x', a)",
        "for a in range(999999999999): pass",
        "def f(): f(); f()\nf()",
        "a = " + "-" * 100_000 + "1",
    ],
)
def test_the_work_is_bounded(before):
    with pytest.raises(LimitError):
        stampmill.load_job(one_task("'{{ ds }}'", before), airflow_version=2)


def test_wide_fields_and_huge_numbers_are_unknown():
    one_task("'{{ ds }}' + f'{1:999999999}' + '%999999999d' % 1 + str(n)", "n = 9\nfor _ in range(99): n *= n")
    assert len(plan()[0]["t.bash_command"]) < 99


def test_the_file_is_never_run_and_reads_no_environment(monkeypatch):
    monkeypatch.setenv("STAGE", "mine")
    one_task("os.getenv('STAGE', 'dev') + '{{ ds }}'", "open('ran', 'w').close()\nos.mkdir('ran')")
    assert plan()[0]["t.bash_command"] == "dev2024-01-01"
    assert plan(vars={"STAGE": "prod"})[0]["t.bash_command"] == "prod2024-01-01"
    assert not Path("ran").exists()


def test_imports_stay_within_the_repository():
    Path("repo/.git").mkdir(parents=True)
    write("outside.py", "A = 'no'")
    write("repo/plugins/tools/__init__.py", "from .names import *")
    write("repo/plugins/tools/names.py", "from . import B\nB = 'b'")
    write("repo/config.py", f"C = 'c'\nwith DAG('theirs', {DAILY}): pass")
    before = "from outside import A\nfrom tools import B\nimport repo.config"
    one_task("A + B + repo.config.C + '{{ ds }}'", before, path="repo/dags/d.py")
    assert [run["t.bash_command"] for run in plan("repo/dags/d.py")] == ["<outside.A>bc2024-01-01"]


def test_which_dags_a_file_has():
    write(
        "d.py",
        f"""
        for name in "lost", "last":
            dag = DAG(name, {DAILY})
        def unused():
            with DAG("never", {DAILY}): pass
        with DAG("entered", {DAILY}): pass
        globals()["x"] = DAG("named", {DAILY})
        if Variable.get("cloud") == "a":
            either = DAG("a", {DAILY})
        else:
            either = DAG("b", {DAILY})
        """,
    )
    assert list(stampmill.load_job("d.py", airflow_version=2).parts) == ["last", "entered", "named", "a", "b"]


def test_a_file_with_no_dag_or_with_bad_python_is_an_error():
    with pytest.raises(TemplateError, match="no DAG was found"):
        stampmill.load_job(write("d.py", ""))
    with pytest.raises(TemplateError, match=r"(?s)cannot read this.*line 8"):
        stampmill.load_job(write("d.py", "a = = 1"))


def test_tasks_take_their_ids_defaults_and_params():
    write(
        "d.py",
        f"""
        from airflow.decorators import dag, task, task_group
        from airflow.utils.task_group import TaskGroup

        @task
        def say(text): ...

        @dag({DAILY}, default_args={{"cwd": "/dag/{{{{ ds }}}}", "params": {{"b": "args", "c": "args"}}}})
        def flow(a="own", b="own"):
            text = "{{{{ params.a }}}} {{{{ params.b }}}} {{{{ params.c }}}} {{{{ task.task_id }}}}"
            BashOperator(task_id="t", bash_command=text, params={{"c": "task"}})
            with TaskGroup("g", default_args={{"params": {{"c": "group"}}}}):
                BashOperator(task_id="t", bash_command=text, params={{"c": "task"}}, cwd="/")
                say("{{{{ ds }}}}"), say(text="{{{{ ds_nodash }}}}")
        flow()
        """,
    )
    expected = {
        "t.bash_command": "own args task t",
        "t.cwd": "/dag/2024-01-01",
        "g.t.bash_command": "own args group g.t",
    }
    expected |= {"g.say.op_args.0": "2024-01-01", "g.say__1.op_kwargs.text": "20240101"}
    assert plan()[0].items() >= expected.items()
    assert "g.t.cwd" not in plan()[0]


@pytest.mark.parametrize("call", ["super().__init__(**more)", "BaseOperator.__init__(self, **more)"])
def test_an_operator_of_the_repository_gives_its_fields_and_takes_defaults(call):
    write("sql/a.q", "select {{ ds }}", "")
    text = f"""
        class Query(BaseOperator):
            template_fields, template_ext = "query", [".q"]
            def __init__(self, query, note, **more):
                {call}
                self.query, self.note = query, note
        with DAG("d", {DAILY}, default_args=dict(query="a.q"), template_searchpath="sql"):
            Query(task_id="t", note="{{{{ ds }}}}")
    """
    assert list(plan(write("d.py", text))[0].items())[1:] == [("t.query", "select 2024-01-01")]


def test_a_task_is_absent_outside_its_own_dates(engine):
    one_task("'{{ ds }}', start_date=datetime(2024, 1, 2), end_date=datetime(2024, 1, 3)); EmptyOperator(task_id='e'")
    assert [run["t.bash_command"] for run in plan(end="2024-01-05", engine=engine)] == [
        None,
        "2024-01-02",
        "2024-01-03",
        None,
    ]


def test_the_versions_read_a_schedule_differently():
    assert times(DAILY, 2)[0] == ("01-01 00:00", "01-02T00:00")
    assert times(DAILY, 3)[0] == ("01-01 00:00", "01-01T00:00")
    assert (len(times("start_date=datetime(2024, 1, 1)", 2)), times("start_date=datetime(2024, 1, 1)", 3)) == (3, [])
    zones = f"{DAILY}, default_args=dict(start_date=pendulum.datetime(2024, 1, 1, tz='Asia/Tokyo'))"
    assert (times(zones, 2)[0][0], times(zones, 3)[0][0]) == ("01-01 15:00", "01-01 00:00")
    assert len(times("schedule='@daily'", 3)) == 3
    with pytest.raises(TemplateError, match="no start_date"):
        times("schedule='@daily'", 2)


def test_other_schedules():
    start = "start_date=datetime(2024, 1, 1, 5)"
    assert times(f"schedule='@once', {start}") == [("01-01 05:00", "01-01T05:00")]
    assert times(f"schedule=[Dataset('a')], {start}") == []
    assert times(f"schedule=timedelta(hours=25), {start}, end_date=datetime(2024, 1, 2, 6)")[1:] == [
        ("01-02 06:00", "01-03T07:00")
    ]
    trigger = f"schedule=CronTriggerTimetable('0 9 * * *', timezone='Asia/Tokyo', interval=timedelta(hours=2)), {start}"
    assert times(trigger)[0] == ("01-01 22:00", "01-02T00:00")


def test_a_start_that_moves_needs_a_window():
    job = stampmill.load_job(
        one_task("'{{ ds }}'", "from airflow.utils.dates import days_ago", "schedule='@daily', start_date=days_ago(2)")
    )
    assert len(job.plan("2020-01-01", "2020-01-03")) == 2
    with pytest.raises(UsageError, match="--from"):
        job.plan(end="2030-01-01")


def test_an_unknown_schedule_stops_only_the_plan():
    job = stampmill.load_job(
        one_task("'{{ ds }}'", "", "schedule_interval=os.environ['RULE'], start_date=datetime(2024, 1, 1)")
    )
    assert job.render(at="2024-05-06") == {"t.bash_command": "2024-05-06"}
    assert any("-D RULE=" in note for note in job.check().notes)
    with pytest.raises(TemplateError, match="-D RULE="):
        pickle.loads(pickle.dumps(job)).plan("2024-01-01", "2024-01-02")
    assert len(plan(vars={"RULE": "@hourly"})) == 24


def test_the_version_is_asked_for_only_where_it_matters():
    assert plan(one_task("'{{ ds }}'"), None)[0]["t.bash_command"] == "2024-01-01"
    with pytest.raises(UsageError, match="--airflow-version"):
        plan(one_task("'{{ run_id }}'"), None)
    assert (
        plan(one_task("'{{ data_interval_end | ds }}'", "from airflow.sdk import DAG"), None)[0]["t.bash_command"]
        == "2024-01-01"
    )
    one_task("'{{ data_interval_end | ds }}'", "", DAILY.replace("schedule", "schedule_interval"))
    assert plan(version=None)[0]["t.bash_command"] == "2024-01-02"
    with pytest.raises(TemplateError, match="refuses schedule_interval="):
        plan(version=3)


def test_a_lone_template_takes_the_version(compile):
    ids = [compile("{{ run_id }}", interval="@daily", airflow_version=each).render(at="2024-01-01") for each in (2, 3)]
    assert ids == ["scheduled__2024-01-01T00:00:00+00:00", "scheduled__2024-01-02T00:00:00+00:00"]
    assert compile("{{ data_interval_end | ds }}", airflow_version=3).render(at="2024-01-01") == "2024-01-01"
    with pytest.raises(UsageError, match="2 or 3"):
        compile("{{ ds }}", airflow_version=1)


@pytest.mark.parametrize(
    "tag",
    [
        "{{ ti.xcom_pull('a') }}",
        "{{ var.value.bucket }}",
        "{{ macros.plugin.f(ds) }}",
        "{% if ti.try_number > 1 %}{{ ds }}{% endif %}",
        "{% set x = conn.a.host %}{{ x | default('no') }}",
        "{{ next_ds }}",
    ],
)
def test_what_a_live_run_knows_stays_as_written(tag):
    job = stampmill.load_job(one_task(repr(tag + " {{ ds }}")), airflow_version=3)
    assert job.render(at="2024-01-01") == {"t.bash_command": f"{tag} 2024-01-01"}
    assert tag.startswith(job.left_as_written[0])


def test_an_unknown_value_inside_a_tag_keeps_that_tag():
    one_task("'{{ macros.ds_add(ds, -%s) }} {{ ds }}' % Variable.get('n')")
    assert plan()[0]["t.bash_command"] == "{{ macros.ds_add(ds, -<Variable.get('n')>) }} 2024-01-01"
    assert plan(vars={"n": "1"})[0]["t.bash_command"] == "2023-12-31 2024-01-01"


def test_a_key_of_conf_is_given_by_its_name_and_overrides_a_param():
    one_task("\"{{ dag_run.conf.get('a', 'none') }} {{ params.a }}\", params={'a': 'own'}")
    assert plan()[0]["t.bash_command"] == "none own"
    assert plan(vars={"dag_run.conf.a": "given"})[0]["t.bash_command"] == "given given"


def test_a_macro_of_one_expression_is_compiled_and_a_longer_one_is_not(engine):
    before = """
        LAG = timedelta(days=2)
        def short(time, unit="d"):
            "A docstring is no statement."
            return f"{time - LAG:%m%d}{unit}{int(time.day) + 1:02d}"
        def long(time):
            day = time.day
            return day
    """
    macros = f"{DAILY}, user_defined_macros=dict(short=short, long=long, ds='loses')"
    one_task("'{{ short(logical_date) }} {{ long(logical_date) }} {{ ds }}'", before, macros)
    assert plan(engine=engine)[0]["t.bash_command"] == "1230d02 {{ long(logical_date) }} 2024-01-01"


@pytest.mark.parametrize(
    ("before", "expression"),
    [
        ("DB_PASSWORD = 'Hunter2'\nword = DB_PASSWORD", "word"),
        ("login = {'password': 'Hunter2'}", "'%s' % login['password']"),
        ("def f(token): return ' '.join([token])", "f('Hunter2')"),
        ("", "Variable.get('api_token', 'Hunter2')"),
        ('import json\nlogin = json.loads(\'{"password": "Hunter2"}\')', "login['password']"),
        ("PASSWORDS = {'prod': 'Hunter2'}", "PASSWORDS['prod']"),
        ("def get_password(): return 'Hunter2'", "get_password()"),
        ("", "'mysql -pHunter2'"),
        ("", "'{{ params.password }}', params=dict(password='Hunter2')"),
    ],
)
def test_secrets_are_masked(command, before, expression):  # noqa: F811
    one_task(f"'{{{{ ds }}}} ' + {expression}", before)
    given = ("d.py", "--airflow-version", 2)
    outcomes = (
        command("plan", *given, "--to", "2024-01-02"),
        command("explain", *given),
        command("upgrade-airflow", "d.py"),
    )
    assert "***" in outcomes[0].out
    assert "Hunter2" not in str(outcomes)
    assert b"Hunter2" not in pickle.dumps(stampmill.load_job("d.py", airflow_version=2))
    assert "Hunter2" in plan(show_secrets=True)[0]["t.bash_command"]


@pytest.mark.parametrize("expression", ["f'{DB_PASSWORD}'", "'{{ params.password }}', params={'password': 48151623}"])
def test_a_number_is_masked_too(command, expression):  # noqa: F811
    one_task(f"'{{{{ ds }}}} ' + {expression}", "DB_PASSWORD = 48151623")
    given = ("d.py", "--airflow-version", 2)
    assert "48151623" not in str((command("plan", *given, "--to", "2024-01-02"), command("explain", *given)))
    assert b"48151623" not in pickle.dumps(stampmill.load_job("d.py", airflow_version=2))
    assert plan(show_secrets=True)[0]["t.bash_command"] == "2024-01-01 48151623"


@pytest.mark.parametrize("value", ["'Hunter2' + other", "'Hunter2' if other else 'b'"])
def test_a_secret_that_is_known_in_part_shows_only_its_name(value):
    one_task("'{{ ds }} ' + PASSWORD", f"PASSWORD = {value}")
    assert plan()[0]["t.bash_command"] == "2024-01-01 <PASSWORD>"


def test_a_filter_of_the_dag_is_not_taken_for_jinjas():
    one_task("'{{ logical_date | ds }} {{ ds }}'", "", f"{DAILY}, user_defined_filters=dict(ds=str)")
    assert plan()[0]["t.bash_command"] == "{{ logical_date | ds }} 2024-01-01"


def test_a_default_arg_that_an_operator_does_not_take_is_no_column():
    one_task("'true'", "", DAILY + ", default_args=dict(sql='{{ ds }}', cwd='{{ ds }}')")
    assert list(plan()[0]) == ["at", "t.cwd"]


def test_params_that_are_set_later_count():
    one_task("'{{ params.a }}').params.update(a='late'")
    assert plan()[0]["t.bash_command"] == "late"


@pytest.mark.parametrize("text", ["2024-03-01T23:04:05-08:30", "2024-3-1T23:04:05Z"])
def test_a_time_with_an_offset_is_read_as_python_reads_it(compile, text):
    template = compile("{{ macros.ds_format(t, '%Y-%m-%dT%H:%M:%S%z', '%d %H%M%S %z') }}", "airflow", escape="none")
    expected = datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").strftime("%d %H%M%S %z")
    assert template.expand({"t": [text]}).to_pylist() == [expected]


def test_only_a_dag_is_taken_as_an_object():
    with pytest.raises(UsageError, match="use load_job"):
        airflow.job("d.py")


def test_explain_and_diff_take_a_dag_file(command):  # noqa: F811
    write("load.sh", "#!/bin/sh\nload {{ ds }}\n", "")
    one_task("'load.sh'", path="old.py")
    one_task("'#!/bin/sh\\nload ' + DAY", "DAY = '{{ macros.ds_add(ds, 1) }}'", path="new.py")
    assert "(load.sh, line 2, column 6)" in command("explain", "old.py").out
    assert "(new.py, line 8, column 8)" in command("explain", "new.py").out
    changed = command("diff", "old.py", "new.py", "--to", "2024-01-02")
    assert changed.status == 1
    assert b"load 2024-01-02" in changed.data


def test_the_arguments_that_partial_binds_are_kept(engine):
    lines = [
        "from functools import partial",
        "from datetime import datetime",
        "from airflow import DAG",
        "from airflow.operators.bash import BashOperator",
        "Echo = partial(BashOperator, bash_command='echo {{ ts }}')",
        "with partial(DAG, 'x', schedule='0 */12 * * *')(start_date=datetime(2024, 1, 1)):",
        "    Echo(task_id='a')",
        "    Echo(task_id='b', bash_command='own {{ ds }}')",
    ]
    Path("d.py").write_text("\n".join(lines))
    assert [(run["a.bash_command"], run["b.bash_command"]) for run in plan(version=3, engine=engine)] == [
        ("echo 2024-01-01T00:00:00+00:00", "own 2024-01-01"),
        ("echo 2024-01-01T12:00:00+00:00", "own 2024-01-01"),
    ]
