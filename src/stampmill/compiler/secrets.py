"""Keeps secrets out of what `check`, `explain` and `diff` print, which ends up in logs.

A job's templates are masked when they are read. A lone template is not, since its text is the product.
"""

from __future__ import annotations

from stampmill.compiler.masking import Masker, stands_in_a_secret
from stampmill.compiler.parsed import Origin, Parsed, Placeholder
from stampmill.errors import warn_of_masking
from stampmill.redaction import MASK, spelt_secrets


def secret_names(parsed: Parsed) -> set[str]:
    """The variables and columns that stand where a password does, whatever they are called. In lower case."""
    masker = Masker(parsed.secrets, cautious=True)
    masker.masked(parsed.tree)
    return masker.covered_names(*(one.text for one in parsed.placeholders if stands_in_a_secret(one.span)))


class Secrets:
    """What may be shown of one template."""

    def __init__(self, parsed: Parsed) -> None:
        self._is_open = parsed.shows_secrets
        self._masker = Masker(() if self._is_open else secret_names(parsed), cautious=True)
        texts = [parsed.tree, *(origin.text for origin in parsed.origins if origin.text)]
        self.are_held = not self._is_open and (bool(self._masker.names) or any(map(self._masker.hides, texts)))

    def shown(self, text: str) -> str:
        """An expansion as `check` shows it. It is masked whole, since a secret may have gone to any part of it."""
        if not (self.are_held or self.is_spelt_in(text)):
            return text
        warn_of_masking("texts that hold secrets are masked in", ["the examples of the findings"])
        return MASK

    def is_spelt_in(self, text: str) -> bool:
        return not self._is_open and bool(spelt_secrets(text))

    def value(self, origin: Origin) -> str:
        """A variable's value as a report shows it."""
        is_secret = origin.name.casefold() in self._masker.names or (origin.text and self._masker.hides(origin.text))
        return MASK if self.is_spelt_in(origin.value) or (is_secret and not self._is_open) else origin.value

    def hides(self, placeholder: Placeholder) -> bool:
        span, text = placeholder
        is_secret = stands_in_a_secret(span) or self._masker.hides(text) or text.attribute == MASK
        return self.is_spelt_in(span.text) or (is_secret and not self._is_open)
