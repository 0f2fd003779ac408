"""Tables of constants, and steps into JSON text."""

import json
from functools import cached_property, lru_cache
from typing import Any, Literal

from stampmill.errors import DataError
from stampmill.frozen import frozen
from stampmill.ops.values import checked_text

# `item` and `key` give the JSON of an item, or of a map's key by its position, and empty text if there is none.
# `value` checks a whole text and trims it. `unquote` reads a string, and `quote` gives the inside of Jinja's `tojson`.
JsonAction = Literal["item", "key", "length", "value", "unquote", "quote"]
HTML_ESCAPES = {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&'"}


@frozen()
class Constants:
    """Keys to search or values to pick from. Among keys, None equals nothing."""

    values: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{len(self.values):,} constants"

    @cached_property
    def positions(self) -> dict[Any, int]:
        return {key: position for position, key in reversed(list(enumerate(self.values)))}

    def pick(self, position: int) -> Any:
        """A position outside gives the first, which is harmless in a branch that is not chosen."""
        return self.values[position if 0 <= position < len(self.values) else 0]


@lru_cache(maxsize=8)
def loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise DataError("the text is not JSON", hint="in Jinja, read plain text with var.value") from None


def json_part(action: JsonAction, text: str, key: str | int = 0) -> str | int:
    if action == "quote":
        return checked_text(json.dumps(text)[1:-1].translate(HTML_ESCAPES))
    if action == "unquote":
        return checked_text(loaded(text)) if text.startswith('"') else ""
    whole = loaded(text) if action == "value" or text.startswith(("[", "{")) else {}
    if action in ("value", "length"):
        return text.strip() if action == "value" else len(whole)
    try:
        return json.dumps(list(whole.keys())[int(key)] if action == "key" else whole[key], separators=(",", ":"))
    except (LookupError, TypeError, AttributeError):
        return ""
