"""Masks a job of any format, once it is loaded."""

from dataclasses import replace

from stampmill.compiler.masking import Masker
from stampmill.errors import warn_of_masking
from stampmill.jobs.model import JobFile, JobPart
from stampmill.redaction import redacted


def masked_job(job: JobFile, *, huawei: bool) -> JobFile:
    """The job with masks in place of its secrets. It warns of the values that have one."""
    parts = tuple(_masked_part(part, Masker(huawei=huawei)) for part in job.parts)
    names = (name for part in parts for name, template in part.templates.items() if template.is_masked)
    warn_of_masking("secrets are masked in", map(repr, names))
    return replace(job, parts=parts, left_as_written=tuple(map(redacted, job.left_as_written)))


def _masked_part(part: JobPart, masker: Masker) -> JobPart:
    # The plan comes first, so that it is the same whether or not the values outside it could be read.
    masker.learn(part.templates.items())
    templates = {name: masker.template(parsed, name) for name, parsed in part.templates.items()}
    masker.learn(part.unplanned.items())
    unplanned = {name: masker.template(parsed, name) for name, parsed in part.unplanned.items()}
    return replace(part, templates=templates, unplanned=unplanned)
