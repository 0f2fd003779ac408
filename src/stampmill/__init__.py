"""Expands the date and job-variable templates of ETL tools, offline and in bulk."""

from importlib import import_module
from typing import TYPE_CHECKING

# Each module is loaded when one of its names is first used, so that a program pays only for what it uses.
_NAMES = {
    "compiler.diagnostics": "Finding Findings",
    "compiler.guard": "EscapeMode",
    "dialects": "DialectName",
    "engine": "EngineName",
    "errors": "DataError Error LimitError MaskingWarning Span TemplateError UsageError",
    "folder_check": "check",
    "job": "Job LoadedJob load_job",
    "records.inputs": "EpochUnit Instants Records",
    "runtime.runner": "ColumnUse",
    "schedules.arguments": "schedule",
    "schedules.schedule": "Schedule",
    "template": "Template compile compile_file expand_column stream_column",
    "time.moments": "When",
    "time.zones": "Zone",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if TYPE_CHECKING:
    from stampmill.compiler.diagnostics import Finding as Finding
    from stampmill.compiler.diagnostics import Findings as Findings
    from stampmill.compiler.guard import EscapeMode as EscapeMode
    from stampmill.dialects import DialectName as DialectName
    from stampmill.engine import EngineName as EngineName
    from stampmill.errors import DataError as DataError
    from stampmill.errors import Error as Error
    from stampmill.errors import LimitError as LimitError
    from stampmill.errors import MaskingWarning as MaskingWarning
    from stampmill.errors import Span as Span
    from stampmill.errors import TemplateError as TemplateError
    from stampmill.errors import UsageError as UsageError
    from stampmill.folder_check import check as check
    from stampmill.job import Job as Job
    from stampmill.job import LoadedJob as LoadedJob
    from stampmill.job import load_job as load_job
    from stampmill.records.inputs import EpochUnit as EpochUnit
    from stampmill.records.inputs import Instants as Instants
    from stampmill.records.inputs import Records as Records
    from stampmill.runtime.runner import ColumnUse as ColumnUse
    from stampmill.schedules.arguments import schedule as schedule
    from stampmill.schedules.schedule import Schedule as Schedule
    from stampmill.template import Template as Template
    from stampmill.template import compile as compile
    from stampmill.template import compile_file as compile_file
    from stampmill.template import expand_column as expand_column
    from stampmill.template import stream_column as stream_column
    from stampmill.time.moments import When as When
    from stampmill.time.zones import Zone as Zone
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"{__name__}.{_MODULES[name]}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
