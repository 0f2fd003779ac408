"""An Airflow 2 DAG that waits for the last day of each week, for the manual."""

from datetime import datetime, timedelta

from airflow import DAG
from airflow.sensors.external_task import ExternalTaskSensor

with DAG("report", schedule="0 1 * * MON", start_date=datetime(2024, 1, 1), catchup=False):
    ExternalTaskSensor(task_id="wait", external_dag_id="orders", execution_delta=timedelta(days=-6))
