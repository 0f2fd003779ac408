"""The sides of a comparison: the templates to expand, which of their texts may be shown, and the jobs' settings."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from stampmill.compiler.masking import Secrets
from stampmill.errors import MaskingWarning, warn, warn_of_masking
from stampmill.io.read.job_records import with_secrets_masked
from stampmill.jobs.model import JobPart, text_of
from stampmill.redaction import MASK, is_secret
from stampmill.runtime.plans import TemplateGroup
from stampmill.runtime.template_runner import Output


class Version:
    """A part of the old job or of the new one. Its outputs are labelled, so that one runner can hold both sides."""

    def __init__(self, group: TemplateGroup | None, side: str, prefix: str) -> None:
        """`prefix` goes before each name. Without a `group`, this side lacks the part."""
        self.schedule = group.schedule if group else None
        self.part = group.part if group else None
        self.exists = group is not None
        self.outputs: list[Output] = []
        self._labels: dict[str, tuple[str, str | None]] = {}  # of the texts to compare and to show; None for a mask
        self._searched: set[str] = set()  # the values into which a record may put a secret
        hidden, unknown = [], []
        for own_name, output in zip(group.runner.names, group.runner.outputs, strict=True) if group else ():
            name, parsed = prefix + own_name, output.parsed
            compared = label = f"{side} {name}"
            self.outputs.append(output._replace(name=label))
            if parsed.tree_with_secrets:
                compared = f"{label}, with its secrets"
                unmasked = replace(parsed, tree=parsed.tree_with_secrets)
                self.outputs.append(Output(unmasked, output.escape, compared, holds_secrets=True))
            elif parsed.is_masked:
                unknown.append(repr(name))
            is_hidden = any(map(is_secret, parsed.variables)) if parsed.is_masked else Secrets(parsed).are_held
            self._labels[name] = compared, None if is_hidden else label
            if parsed.variables and not parsed.shows_secrets:
                self._searched.add(name)
            hidden += [repr(name)] * is_hidden
        warn_of_masking("secrets are masked in", hidden)
        if unknown:
            message = f"a changed secret would be missed in {', '.join(unknown)}; give show_secrets (--show-secrets)"
            warn(message, MaskingWarning)

    @property
    def names(self) -> Collection[str]:
        return self._labels.keys()

    def compared(self, name: str, rows: pa.RecordBatch) -> pa.Array:
        """A value's texts with their secrets. A value that this side lacks is null."""
        return rows[self._labels[name][0]] if name in self._labels else pa.nulls(rows.num_rows, pa.string())

    def shown(self, name: str, rows: pa.RecordBatch, wanted: pa.Array | None = None) -> pa.Array:
        """The same texts with secrets masked, in all rows or in the `wanted` ones."""
        texts = self.compared(name, rows)
        if name in self._labels:
            texts = rows[label] if (label := self._labels[name][1]) else pa.repeat(MASK, rows.num_rows)
        texts = texts if wanted is None else texts.filter(wanted)
        masked = with_secrets_masked(texts) if name in self._searched else texts
        warn_of_masking("secrets are masked in", [] if masked is texts else [repr(name)])
        return masked


class ChangedSetting(NamedTuple):
    """A text is None if its version leaves the setting out."""

    name: str
    old: str | None
    new: str | None


def changed_settings(old: JobPart | None, new: JobPart | None, prefix: str) -> Iterator[ChangedSetting]:
    """A part or an event that only one version has is left out, since its values show it."""
    if old and new:
        names = old.settings | new.settings
        olds = {name: text_of(old.settings.get(name)) for name in names} | old.implied_settings()
        news = {name: text_of(new.settings.get(name)) for name in names} | new.implied_settings()
        for name, text in olds.items():
            if name in news and text != news[name]:
                yield ChangedSetting(f"{prefix}setting.{name}", text, news[name])
