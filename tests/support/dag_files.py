"""DAG files for the tests. Those of `REPOSITORY` load in Airflow 2, and once they are patched in Airflow 3 too."""

from pathlib import Path
from textwrap import dedent

HEAD = """\
import os
from datetime import datetime, timedelta

import pendulum
from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
"""
DAILY = 'schedule="@daily", start_date=datetime(2024, 1, 1)'
END = "end_date=datetime(2024, 4, 3)"


def write(path, text, head=HEAD):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(head + dedent(text), "utf-8")
    return Path(path)


def one_task(command, before="", arguments=DAILY, path="d.py"):
    """A file whose one task has the Python expression `command`."""
    task = f'with DAG("d", {arguments}):\n    BashOperator(task_id="t", bash_command={command})\n'
    return write(path, f"{dedent(before)}\n{task}")


REPOSITORY = {
    "berlin.py": f"""
        with DAG(
            "berlin",
            schedule_interval="30 2 * * *",
            start_date=pendulum.datetime(2024, 3, 28, tz="Europe/Berlin"),
            {END},
            params={{"table": "orders"}},
        ):
            BashOperator(task_id="names", bash_command="{{{{ execution_date }}}} {{{{ next_ds }}}} {{{{ ds }}}}")
            BashOperator(task_id="days", bash_command='{{{{ yesterday_ds_nodash }}}} {{{{ tomorrow_ds }}}}')
            BashOperator(task_id="file", bash_command="scripts/load.sh", params={{"days": 2}})
            BashOperator(task_id="late", bash_command="{{{{ ts }}}}", start_date=datetime(2024, 4, 1))
    """,
    "omitted.py": f"""
        dag = DAG("omitted", default_args={{"start_date": datetime(2024, 3, 29, 6, 30)}}, {END})
        BashOperator(task_id="t", bash_command="{{{{ prev_ds }}}} {{{{ next_execution_date | ts }}}}", dag=dag)
    """,
    "factory.py": f"""
        from airflow.utils.task_group import TaskGroup

        from shared import Export, month_of

        for region, rule in ("east", "0 */6 * * *"), ("west", None):
            macros = {{"month_of": month_of, "region": region}}
            with DAG(region, schedule=rule, start_date=datetime(2024, 3, 30), {END}, user_defined_macros=macros):
                with TaskGroup("out", default_args={{"cwd": "/{{{{ region }}}}"}}):
                    for table in "a", "b":
                        Export(table=table)
    """,
    "steps.py": f"""
        with DAG("steps", schedule=timedelta(hours=31), start_date=datetime(2024, 3, 25, 1), {END}):
            BashOperator(task_id="t", bash_command="{{{{ prev_execution_date }}}} {{{{ data_interval_end }}}}")
    """,
    "shared.py": """
        def month_of(time, back=1):
            return f"{(time - timedelta(days=back)):%Y-%m}/{time.day:02d}"


        class Export(BashOperator):
            def __init__(self, table, **more):
                command = "export {} {{{{ month_of(execution_date) }}}}".format(table)
                super().__init__(task_id=table, bash_command=command, **more)
    """,
}
SCRIPT = "{% for n in range(params.days) %}load {{ params.table }} {{ macros.ds_add(next_ds, -n) }}\n{% endfor %}\n"


def write_repository(folder):
    for name, text in REPOSITORY.items():
        write(Path(folder, name), text)
    write(Path(folder, "scripts/load.sh"), SCRIPT, "")
