"""The differences between two versions, for a person."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import NamedTuple

import pyarrow as pa
from rich.text import Text

from stampmill.cli.display import heading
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
    last_place: str = ""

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
        self.last_place = example(-1).place

    def places(self) -> str:
        places = [example.place for example in self.first] + ["..."] * (self.count > _EXAMPLES + 1)
        return ", ".join(places + [self.last_place] * (self.count > _EXAMPLES))


class Summary:
    """Counts the differences of a comparison. `unit` is what a row is, such as "run"."""

    def __init__(self, stretches: Iterable[Stretch], settings: Sequence[ChangedSetting], unit: str) -> None:
        self._settings, self._unit = settings, unit
        self._compared: Counter[Pair] = Counter()  # the rows that both versions have
        self._runs: dict[tuple[Pair, str], _Tally] = defaultdict(_Tally)  # those removed and those added
        self._values: dict[tuple[Pair, str], _Tally] = defaultdict(_Tally)  # by name
        for pair, _, compared, changes, removed, added in stretches:
            self._compared[pair] += compared
            for verb, runs in ("removed", removed), ("added", added):
                if runs:
                    self._runs[pair, verb].add(runs, pair.zone)
            for name, rows in changes.items():
                self._values[pair, name].add(rows, pair.zone)
        self.differs = bool(settings or self._runs or self._values)

    def lines(self) -> Iterator[Text]:
        for name, old, new in self._settings:
            yield heading(f"{name}: {_verb(old is not None, new is not None)}")
            yield from (Text.assemble("  ", line) for line in _show_whole(old, new))
        for pair in self._compared:
            for sign, verb in ("-", "removed"), ("+", "added"):
                if runs := self._runs.get((pair, verb)):
                    yield heading(f"{counted(runs.count, 'run')}{f' of {pair.name}' * bool(pair.name)} {verb}")
                    yield Text(f"  {sign} {runs.places()}", _COLOURS[sign])
            yield from self._of_values(pair)
        yield Text(self._totals())

    def _of_values(self, pair: Pair) -> Iterator[Text]:
        """Values that would be reported in the same words, such as an input and its property, share an entry."""
        groups = defaultdict(list)
        for name in pair.names:
            if tally := self._values.get((pair, name)):
                verb = _verb(name in pair.old.names, name in pair.new.names)
                groups[verb, tally.count, tuple(tally.first)].append(name)
        for (verb, count, examples), names in groups.items():
            yield heading(f"{', '.join(names)}: {verb} in {count:,} of {counted(self._compared[pair], self._unit)}")
            yield from _describe_examples(examples)

    def _totals(self) -> str:
        # Without schedules of their own, all parts are compared over the same rows.
        compared = counted((sum if self._unit == "run" else max)(self._compared.values()), self._unit)
        values = counted(sum(len(pair.names) for pair in self._compared), "value")
        if not self.differs:
            return f"No difference in {values} over {compared}."
        settings = f"{counted(len(self._settings), 'setting')} and " if self._settings else ""
        return f"Changes in {settings}{len(self._values):,} of {values}, over the {compared} that both versions have."


def _verb(is_in_old: bool, is_in_new: bool) -> str:
    return "added" if not is_in_old else "changed" if is_in_new else "removed"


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
