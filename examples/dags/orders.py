"""An Airflow 2 DAG with a mistake, for the manual."""

from datetime import datetime

from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

LAKE = "s3://lake"

with DAG("orders", schedule_interval="0 1 * * *", start_date=datetime(2024, 1, 1)):
    load = SQLExecuteQueryOperator(task_id="load", conn_id="warehouse", sql="sql/load.sql")
    export = BashOperator(task_id="export", bash_command="export-orders " + LAKE + "/orders/{{ ds }}")
    mark = BashOperator(task_id="mark", bash_command=f"mark {LAKE}/orders/{{ ds }}")
    load >> export >> mark
