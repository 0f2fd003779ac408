"""The workflow of examples/oozie, as a DAG that the converted coordinator starts."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

# Values reach the commands as environment variables, so the shell never reads them as code.
VALUES = {
    "DS": "{{ ds }}",
    "DAY": "{{ dag_run.conf['day'] }}",
    "INPUT": "{{ dag_run.conf['input'] }}",
    "OUTPUT": "{{ dag_run.conf['output'] }}",
}
SUM = """beeline -u jdbc:hive2://hive/shop -f /apps/rollup/rollup.hql \
    --hivevar "day=$DAY" --hivevar "input=$INPUT" --hivevar "run=$DS" """

with DAG("rollup", schedule=None, is_paused_upon_creation=False, default_args={"env": VALUES, "append_env": True}):
    prepare = BashOperator(task_id="prepare", bash_command='hdfs dfs -rm -r -f "$OUTPUT"')
    prepare >> BashOperator(task_id="sum", bash_command=SUM)
