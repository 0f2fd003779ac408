"""A `.job` or `.script` file: JSON, read by key, with errors that name the place and quote no value."""

from __future__ import annotations

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from stampmill import limits
from stampmill.dialects.dataarts.json_values import checked_depth
from stampmill.dialects.sources import decoded
from stampmill.errors import Error, LimitError, TemplateError
from stampmill.ops.values import checked_text


@dataclass(frozen=True, eq=False)
class Entry:
    """A JSON object in a file. A key that is absent, null or "" counts as not given."""

    members: dict[str, Any]
    file: str
    place: str = ""

    def error(self, key: str, fault: str, hint: str | None = None) -> TemplateError:
        return TemplateError(f"{self.place}{key} {fault}", file=self.file, hint=hint)

    def text(self, key: str) -> str:
        """A number, a boolean or a structure is given as its JSON."""
        value = self.members.get(key)
        if value is None or isinstance(value, str | Decimal):
            text = "" if value is None else str(value)
        else:
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=float)
        try:
            return checked_text(text)
        except Error:
            raise self.error(key, "is not valid Unicode") from None

    def word(self, key: str) -> str:
        return self.text(key).strip()

    def required(self, key: str) -> str:
        if not self.word(key):
            raise self.error(key, "is missing")
        return self.word(key)

    def flag(self, key: str) -> bool:
        return self.word(key).lower() in ("true", "1")

    def child(self, key: str) -> Entry:
        value = self.members.get(key) or {}
        if not isinstance(value, dict):
            raise self.error(key, "must be a JSON object")
        return Entry(value, self.file, f"{self.place}{key}.")

    def items(self, key: str) -> list[Any]:
        value = self.members.get(key) or []
        if not isinstance(value, list):
            raise self.error(key, "must be a JSON array")
        return value

    def children(self, key: str) -> list[Entry]:
        items = self.items(key)
        if not all(isinstance(item, dict) for item in items):
            raise self.error(key, "must hold JSON objects only")
        return [Entry(item, self.file, f"{self.place}{key}[{index}].") for index, item in enumerate(items)]


def read_document(data: bytes, file: str) -> Entry:
    source = decoded(data, file, secret=True)
    try:
        value = checked_depth(json.loads(source.text, parse_float=Decimal))
    except json.JSONDecodeError as error:
        raise TemplateError(f"the file is not valid JSON: {error.msg}", source.span(error.pos, error.pos)) from None
    except (ValueError, ArithmeticError):
        raise TemplateError("the file holds a number that is too large", file=file) from None
    except (RecursionError, LimitError):
        raise LimitError(f"the JSON is nested deeper than the limit of {limits.NESTING}", file=file) from None
    if not isinstance(value, dict):
        raise TemplateError("the file must hold one JSON object", file=file)
    return Entry(value, file)
