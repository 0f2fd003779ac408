"""A DAG object as a job, for the DAGs that only running can build."""

from stampmill.job import load_dag as job

__all__ = ["job"]
