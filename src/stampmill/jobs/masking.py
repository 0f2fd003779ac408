"""Masks a job of any format, once it is loaded."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from stampmill.compiler.masking import Masker
from stampmill.compiler.parsed import Parsed
from stampmill.errors import warn_of_masking
from stampmill.jobs.model import JobFile, JobPart, Setting
from stampmill.redaction import MASK, is_secret, redacted

_T = TypeVar("_T")


def map_values(model: _T, change: Callable[[str, Any], object], name: str = "") -> _T:
    """Applies `change` to each template and setting anywhere in a job's model, with the key that it has there."""
    changed: Any = model
    if isinstance(model, Parsed | Setting):
        changed = change(name, model)
    elif isinstance(model, dict):
        changed = {key: map_values(value, change, key) for key, value in model.items()}
    elif type(model) is tuple:
        changed = tuple(map_values(value, change, name) for value in changed)
    elif is_dataclass(model) and type(model).__module__.startswith(f"{__package__}."):
        changed = replace(changed, **map_values({one.name: getattr(model, one.name) for one in fields(model)}, change))
    return changed  # type: ignore[no-any-return]


def masked_job(job: JobFile, *, huawei: bool) -> JobFile:
    """The job with masks in place of its secrets. It warns of the values that have one."""
    parts = tuple(_masked_part(part, huawei) for part in job.parts)
    names = (name for part in parts for name, template in part.templates.items() if template.is_masked)
    warn_of_masking("secrets are masked in", map(repr, names))
    hidden = _placeholders(job.parts) - _placeholders(parts)
    left_as_written = tuple(redacted(text) for text in job.left_as_written if text not in hidden)
    return replace(job, parts=parts, left_as_written=left_as_written)


def _placeholders(parts: tuple[JobPart, ...]) -> set[str]:
    return {each.span.text for part in parts for template in part.templates.values() for each in template.placeholders}


def _masked_part(part: JobPart, huawei: bool) -> JobPart:
    masker = Masker(huawei=huawei)

    def masked(name: str, value: Parsed | Setting[Any]) -> object:
        if isinstance(value, Parsed):
            return masker.template(value, name)
        written = MASK if value.written and is_secret(name, huawei=huawei) else redacted(value.written, cautious=False)
        is_plain = written == value.written and redacted(str(value.value), cautious=False) == str(value.value)
        return value if is_plain else Setting(written, None)

    # The plan comes first, so that it is the same whether or not the values outside it could be read.
    masker.learn(part.templates.items())
    templates = map_values(part.templates, masked)
    masker.learn(part.unplanned.items())
    rest = map_values(replace(part, templates={}), masked)
    return replace(rest, name=redacted(part.name, cautious=False), templates=templates)
