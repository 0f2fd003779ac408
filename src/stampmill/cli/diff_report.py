"""The differences between two versions, for a person."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import NamedTuple

import pyarrow as pa
from rich.text import Text

from stampmill.cli.terminal import harmless
from stampmill.compiler.diagnostics import counted
from stampmill.diff.comparison import Pair, Stretch
from stampmill.diff.versions import ChangedSetting
from stampmill.explain.text import list_items
from stampmill.redaction import MASK
from stampmill.time.moments import Moment
from stampmill.time.zones import Zone

_WORD = re.compile(r"[0-9]++|[^\W\d_]++|.", re.DOTALL)
_EXAMPLES = 3
_ITEMS_LISTED = 6
_COLOURS = {"-": "red", "+": "green"}


class _Example(NamedTuple):
    place: str
    old: str | None
    new: str | None


@dataclass
class _Tally:
    """Counts rows, and keeps the first few and the last."""

    count: int = 0
    first: list[_Example] = field(default_factory=list)
    last: _Example | None = None

    def add(self, rows: pa.RecordBatch, zone: Zone) -> None:
        def example(index: int) -> _Example:
            cells = {name: rows[name][index] for name in rows.schema.names}
            at = [str(Moment(cells["at"].value, zone))] if "at" in cells else []
            row = [f"row {cells['row'].as_py():,}"] if "row" in cells else []
            old, new = (cells[side].as_py() if side in cells else None for side in ("old", "new"))
            record = f" ({harmless(cells['record'].as_py())})" if "record" in cells and cells["record"].as_py() else ""
            return _Example((", ".join(at + row) + record).lstrip(), old, new)

        self.count += len(rows)
        self.first += map(example, range(min(_EXAMPLES - len(self.first), len(rows))))
        self.last = example(-1)


@dataclass
class PartSummary:
    pair: Pair
    compared: int = 0  # the rows that both versions have
    runs: dict[str, _Tally] = field(default_factory=lambda: defaultdict(_Tally))  # removed ("-") and added ("+")
    changed: dict[str, _Tally] = field(default_factory=lambda: defaultdict(_Tally))

    @property
    def differs(self) -> bool:
        return bool(self.changed or self.runs)


def summarise(stretches: Iterable[Stretch]) -> list[PartSummary]:
    parts: dict[Pair, PartSummary] = {}
    for stretch in stretches:
        part = parts.setdefault(stretch.pair, PartSummary(stretch.pair))
        part.compared += stretch.compared
        for sign, runs in ("-", stretch.removed), ("+", stretch.added):
            if runs:
                part.runs[sign].add(runs, part.pair.zone)
        for name, changes in stretch.changes.items():
            part.changed[name].add(changes, part.pair.zone)
    return list(parts.values())


def report(parts: Sequence[PartSummary], settings: Sequence[ChangedSetting], unit: str) -> Iterator[Text]:
    """`unit` is what a row is, such as "run"."""
    for name, old, new in settings:
        yield Text(harmless(f"{name}: {'added' if old is None else 'removed' if new is None else 'changed'}"), "bold")
        yield from (Text.assemble("  ", line) for line in _show_whole(old, new))
    for part in parts:
        of_part = "" if part.pair.name is None else f" of {part.pair.name}"
        for sign, verb in ("-", "removed"), ("+", "added"):
            if runs := part.runs.get(sign):
                yield Text(harmless(f"{counted(runs.count, 'run')}{of_part} {verb}"), "bold")
                yield Text(f"  {sign} {_list_times(runs)}", _COLOURS[sign])
        yield from _describe_values(part, unit)
    yield Text(_describe_totals(parts, len(settings), unit))


def _describe_totals(parts: Sequence[PartSummary], setting_count: int, unit: str) -> str:
    # Without schedules of their own, all parts are compared over the same rows.
    compared = counted((sum if unit == "run" else max)(part.compared for part in parts), unit)
    values = counted(sum(len(part.pair.names) for part in parts), "value")
    if not setting_count and not any(part.differs for part in parts):
        return f"No difference in {values} over {compared}."
    changed = sum(len(part.changed) for part in parts)
    settings = f"{counted(setting_count, 'setting')} and " if setting_count else ""
    return f"Changes in {settings}{changed:,} of {values}, over the {compared} that both versions have."


def _list_times(runs: _Tally) -> str:
    times = [example.place for example in runs.first] + ["..."] * (runs.count > _EXAMPLES + 1)
    return ", ".join([*times, runs.last.place] if runs.last and runs.count > _EXAMPLES else times)


def _describe_values(part: PartSummary, unit: str) -> Iterator[Text]:
    """Values that would be reported in the same words, such as an input and its property, share an entry."""
    groups = defaultdict(list)
    for name in part.pair.names:
        if value := part.changed.get(name):
            verb = (
                "added" if name not in part.pair.old.names else "changed" if name in part.pair.new.names else "removed"
            )
            groups[verb, value.count, tuple(value.first)].append(name)
    for (verb, count, examples), names in groups.items():
        yield Text(harmless(f"{', '.join(names)}: {verb} in {count:,} of {counted(part.compared, unit)}"), "bold")
        yield from _describe_examples(examples)


def _describe_examples(examples: Iterable[_Example]) -> Iterator[Text]:
    """An example that only repeats an earlier one is left out, and a text of several lines is shown once."""
    distinct: dict[tuple[str | None, str | None], str] = {}
    for place, old, new in examples:
        distinct.setdefault((old, new), place)
        if "\n" in f"{old}{new}":
            break
    margin = max(map(len, distinct.values()))
    for (old, new), place in distinct.items():
        lines = [line for text in _describe_change(old, new) for line in text.split("\n")]
        for number, line in enumerate(lines):
            yield Text.assemble("  ", ((place * (not number)).ljust(margin), "dim"), "  " * bool(margin), line)


def _describe_change(old: str | None, new: str | None) -> Iterator[Text]:
    if old is None or new is None:
        yield from _show_whole(old, new)
        return
    if old == new:
        yield Text("a secret changed" + f", in {harmless(old)}" * (old != MASK))
        return
    old_items, new_items = list_items(old), list_items(new)
    staying = set(old_items) & set(new_items)
    went, came = ([item for item in items if item not in staying] for items in (old_items, new_items))
    is_list = bool(staying) or min(len(old_items), len(new_items)) > _ITEMS_LISTED
    if is_list and (went or came):
        old, new = _list_some(went), _list_some(came)
    old_text, new_text = _mark_differences(harmless(old), harmless(new))
    lines = [_signed(sign, text) for sign, text in (("-", old_text), ("+", new_text)) if text or not is_list]
    if staying:
        unchanged = f"{counted(len(staying), 'item')} unchanged"
        note = unchanged if went or came else "the same items, in another order or number"
        lines[-1].append(f"  ({note})", "dim")
    yield from lines


def _show_whole(old: str | None, new: str | None) -> list[Text]:
    return [_signed(sign, Text(harmless(text))) for sign, text in (("-", old), ("+", new)) if text is not None]


def _list_some(items: list[str]) -> str:
    return ", ".join(items) if len(items) <= _ITEMS_LISTED else f"{items[0]} ... {items[-1]} ({len(items):,} items)"


def _signed(sign: str, text: Text) -> Text:
    text = text or Text("(empty text)", "dim")
    return Text("\n").join(
        Text.assemble((f"{sign} ", _COLOURS[sign]), line) for line in text.split("\n", allow_blank=True)
    )


def _mark_differences(old: str, new: str) -> tuple[Text, Text]:
    """Marks each text from the first word that differs to the last."""
    texts, words = (Text(old), Text(new)), [_WORD.findall(old), _WORD.findall(new)]
    if old and new:
        start = commonprefix(words)  # noqa: RUF071 (these are not paths)
        end = commonprefix([each[len(start) :][::-1] for each in words])  # noqa: RUF071
        for text, colour in zip(texts, _COLOURS.values(), strict=True):
            text.stylize(f"reverse {colour}", len("".join(start)), len(text) - len("".join(end)))
    return texts
