"""A DAG object as a job, for the DAGs that only running can build."""

from dataclasses import replace
from typing import Any, Unpack

from stampmill.errors import UsageError
from stampmill.job import LoadedJob
from stampmill.runtime.options import CompileOptions, Options


def job(dag: Any, **options: Unpack[CompileOptions]) -> LoadedJob:
    """The job of a DAG, under the rules of the Airflow that built it. It takes the settings of `load_job`."""
    if not hasattr(dag, "timetable"):
        raise UsageError(f"expected one of Airflow's DAGs, not {type(dag).__name__}", hint="for a file, use load_job")
    version = 3 if any(each.__module__.startswith("airflow.sdk") for each in type(dag).__mro__) else 2
    checked = Options("airflow", **options)
    checked.settings = replace(checked.settings, options={"dag": dag, "airflow_version": version})
    return LoadedJob(checked.load(dag.fileloc), options.get("escape"), checked.engine)
