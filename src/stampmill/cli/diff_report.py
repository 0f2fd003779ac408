"""The differences between two versions, for a person."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from rich.text import Text

from stampmill.cli.terminal import harmless
from stampmill.compiler.diagnostics import counted
from stampmill.diff.settings import ChangedSetting
from stampmill.diff.summary import ChangedValue, Example, PartSummary, Runs
from stampmill.explain.text import list_items
from stampmill.redaction import MASK

_WORD = re.compile(r"[0-9]++|[^\W\d_]++|.", re.DOTALL)
_WORDS_MATCHED = 2000  # matching takes the square of this in time
_ITEMS_LISTED = 6
_COLOURS = {"-": "red", "+": "green"}


def report(parts: Sequence[PartSummary], settings: Sequence[ChangedSetting], unit: str) -> Iterator[Text]:
    """`unit` is what a row is, such as "run"."""
    for name, old, new in settings:
        yield Text(harmless(f"{name}: {'added' if old is None else 'removed' if new is None else 'changed'}"), "bold")
        for sign, text in ("-", old), ("+", new):
            if text is not None:
                yield Text.assemble("  ", _signed(sign, Text(harmless(text))))
    for part in parts:
        of_part = "" if part.pair.name is None else f" of {part.pair.name}"
        yield from _describe_runs(part.removed, f"{of_part} removed", "-")
        yield from _describe_runs(part.added, f"{of_part} added", "+")
        for names, value in _group_alike(part):
            verb = _describe_presence(part, names[0])
            title = f"{', '.join(names)}: {verb} in {value.count:,} of {counted(part.compared, unit)}"
            yield Text(harmless(title), "bold")
            yield from _describe_examples(value.examples)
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


def _describe_runs(runs: Runs, what: str, sign: str) -> Iterator[Text]:
    if runs.count:
        times = [*map(str, runs.first), *["..."] * (runs.count > len(runs.first) + 1)]
        times += [str(runs.last)] * (runs.count > len(runs.first))
        yield Text(harmless(counted(runs.count, "run") + what), "bold")
        yield Text(f"  {sign} {', '.join(times)}", _COLOURS[sign])


def _describe_presence(part: PartSummary, name: str) -> str:
    return "added" if name not in part.pair.old.names else "changed" if name in part.pair.new.names else "removed"


def _group_alike(part: PartSummary) -> Iterator[tuple[list[str], ChangedValue]]:
    """Values that would be reported in the same words, such as an input and the property that holds it."""
    groups: dict[object, list[str]] = {}
    for name in part.pair.names:
        if value := part.changed.get(name):
            groups.setdefault((_describe_presence(part, name), value.count, *value.examples), []).append(name)
    return ((names, part.changed[names[0]]) for names in groups.values())


def _describe_examples(examples: list[Example]) -> Iterator[Text]:
    """An example that only repeats an earlier one is left out, and a text of several lines is shown once."""
    distinct: dict[tuple[str | None, str | None], str] = {}
    for at, row, old, new in examples:
        distinct.setdefault((old, new), ", ".join(filter(None, [at and str(at), f"row {row:,}" if row else None])))
        if "\n" in f"{old}{new}":
            break
    margin = max(map(len, distinct.values()))
    for (old, new), place in distinct.items():
        lines = [line for text in _describe_change(old, new) for line in text.split("\n")]
        for number, line in enumerate(lines):
            yield Text.assemble("  ", ((place * (not number)).ljust(margin), "dim"), "  " * bool(margin), line)


def _describe_change(old: str | None, new: str | None) -> Iterator[Text]:
    if old is None or new is None:
        yield from (_signed(sign, Text(harmless(text))) for sign, text in (("-", old), ("+", new)) if text is not None)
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
        note = (
            f"{counted(len(staying), 'item')} unchanged"
            if went or came
            else "the same items, in another order or number"
        )
        lines[-1].append(f"  ({note})", "dim")
    yield from lines


def _list_some(items: list[str]) -> str:
    return ", ".join(items) if len(items) <= _ITEMS_LISTED else f"{items[0]} ... {items[-1]} ({len(items):,} items)"


def _signed(sign: str, text: Text) -> Text:
    text = text or Text("(empty text)", "dim")
    return Text("\n").join(
        Text.assemble((f"{sign} ", _COLOURS[sign]), line) for line in text.split("\n", allow_blank=True)
    )


def _mark_differences(old: str, new: str) -> tuple[Text, Text]:
    """Marks the words that only one text has. Of very long ones, it marks all between the first and the last."""
    if not old or not new:
        return Text(old), Text(new)
    words = _WORD.findall(old), _WORD.findall(new)
    start = _count_equal(*words)
    end = _count_equal(*(each[start:][::-1] for each in words))
    middles = [each[start : len(each) - end] for each in words]
    is_short = max(map(len, middles)) <= _WORDS_MATCHED
    blocks = SequenceMatcher(None, middles[0], middles[1]).get_matching_blocks()[:-1] if is_short else []

    def mark(side: int, sign: str) -> Text:
        text, middle, position = Text("".join(words[side][:start])), middles[side], 0
        for first, size in [*((block[side], block.size) for block in blocks), (len(middle), 0)]:
            text.append("".join(middle[position:first]), f"reverse {_COLOURS[sign]}")
            text.append("".join(middle[first : (position := first + size)]))
        return text.append("".join(words[side][start + len(middle) :]))

    return mark(0, "-"), mark(1, "+")


def _count_equal(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
