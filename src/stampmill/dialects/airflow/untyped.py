from stampmill.dialects.airflow.operations import collection as collection
