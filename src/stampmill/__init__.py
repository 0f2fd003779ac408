"""Expands the date and job-variable templates of ETL tools, offline and in bulk."""

from stampmill.compiler.diagnostics import Finding, Findings
from stampmill.compiler.guard import EscapeMode
from stampmill.dialects import DialectName
from stampmill.engine import EngineName
from stampmill.errors import DataError, Error, LimitError, MaskingWarning, Span, TemplateError, UsageError
from stampmill.folder_check import check
from stampmill.job import Job, LoadedJob, load_job
from stampmill.records.inputs import EpochUnit, Instants, Records
from stampmill.runtime.runner import ColumnUse
from stampmill.schedules.arguments import schedule
from stampmill.schedules.schedule import Schedule
from stampmill.template import Template, compile, compile_file, expand_column, stream_column
from stampmill.time.moments import When
from stampmill.time.zones import Zone

__all__ = [
    "ColumnUse",
    "DataError",
    "DialectName",
    "EngineName",
    "EpochUnit",
    "Error",
    "EscapeMode",
    "Finding",
    "Findings",
    "Instants",
    "Job",
    "LimitError",
    "LoadedJob",
    "MaskingWarning",
    "Records",
    "Schedule",
    "Span",
    "Template",
    "TemplateError",
    "UsageError",
    "When",
    "Zone",
    "check",
    "compile",
    "compile_file",
    "expand_column",
    "load_job",
    "schedule",
    "stream_column",
]
