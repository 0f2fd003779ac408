"""The one pass that puts masks in place of a template's secrets. No dialect masks anything itself.

A piece of text is a secret if it comes from a secret variable or column, if it was computed from one, or if it stands
where `redaction.py` finds a password. A variable that makes up the whole of a secret is one wherever else it goes.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from stampmill.compiler import build
from stampmill.compiler.parsed import Origin, Parsed, Placeholder
from stampmill.compiler.tree import Node, Provenance, needed_columns, postorder, rewrite, with_sources
from stampmill.errors import Span, warn_of_masking
from stampmill.ops.table import Op, Trait
from stampmill.redaction import FILLER, MASK, is_secret, redacted, secrets_in, spelt_secrets, stands_for_a_secret

MASKED = build.const(MASK)
_UNTRACED = Provenance()
_Piece = str | Node


class Masker:
    """Masks trees that share their variables, such as those of one job.

    `names` are secret whatever they look like. `cautious` and `huawei` are as for `secrets_in`.
    """

    def __init__(self, names: Iterable[str] = (), *, cautious: bool = False, huawei: bool = False) -> None:
        self.names = set(map(str.casefold, names))
        self._cautious, self._huawei = cautious, huawei
        self._done: dict[Node, Node] = {}
        self._covered: set[Node] = set()  # the nodes that lie under a mask because of where they stand

    def learn(self, templates: Iterable[tuple[str, Parsed]]) -> None:
        """Finds the variables that make up a secret in any of these named templates."""
        known = len(self.names)
        for column, parsed in templates:
            self.names.update(map(str.casefold, parsed.secrets))
            if self._is_secret_setting(column, parsed):
                self._learn_from(parsed.tree)
            self.masked(parsed.tree)
        if len(self.names) > known:
            self._done.clear()

    def masked(self, tree: Node) -> Node:
        """The tree with masks. One that holds no secret is given back as it is."""
        return rewrite([tree], lambda node, _: self._change(node), _judged_alone, self._done)[0]

    def hides(self, tree: Node) -> bool:
        return self.masked(tree) is not tree

    def covered_names(self, *more: Node) -> set[str]:
        """The folded names of the variables and columns that stand in a secret, or in one of `more`."""
        nodes = postorder([*self._covered, *more], with_sources)
        return self.names.union(name.casefold() for node in nodes for name in _names(node))

    def template(self, parsed: Parsed, column: str = "") -> Parsed:
        """A value of a job, with no secret left in it but in `tree_with_secrets`."""
        is_whole = self._is_secret_setting(column, parsed) and parsed.tree.attribute != ""
        tree = MASKED if is_whole else self.masked(parsed.tree)
        if tree is parsed.tree and not any(origin.text and self.hides(origin.text) for origin in parsed.origins):
            return parsed
        placeholders = [] if is_whole else [one for one in parsed.placeholders if not stands_in_a_secret(one.span)]
        nodes = postorder([parsed.tree], with_sources)
        under_masks = postorder([node for node in nodes if is_whole or node in self._covered], with_sources)
        covered = {name for node in under_masks for name in _names(node)}
        is_masked = tree is not parsed.tree
        is_spelt_out = is_masked and (is_whole or not parsed.placeholders)
        return replace(
            parsed,
            tree=tree if self._huawei else _requiring_columns_of(parsed.tree, tree),
            placeholders=tuple(map(self._placeholder, placeholders)),
            origins=tuple(self._origin(origin, origin.name in covered) for origin in parsed.origins),
            diagnostics=() if is_whole else parsed.diagnostics,
            source=replace(parsed.source, secret=True) if parsed.source and is_spelt_out else parsed.source,
            is_masked=is_masked or parsed.is_masked,
            tree_with_secrets=parsed.tree_with_secrets or (parsed.tree if is_masked else None),
        )

    def _is_secret_setting(self, column: str, parsed: Parsed) -> bool:
        return is_secret(column, huawei=self._huawei) if parsed.is_secret is None else parsed.is_secret

    def _placeholder(self, placeholder: Placeholder) -> Placeholder:
        span, text = placeholder
        if text in self._covered:
            return Placeholder(span, MASKED)
        is_plain = not self.hides(text) and not spelt_secrets(span.text, huawei=self._huawei)
        return placeholder if is_plain else Placeholder(span, self.masked(text))

    def _origin(self, origin: Origin, is_covered: bool) -> Origin:
        if is_covered or origin.text is None or not self.hides(origin.text):
            return replace(origin, value=MASK if is_covered else redacted(origin.value, cautious=False), text=None)
        text = self.masked(origin.text)
        return replace(origin, value=text.value if text.is_const else MASK, text=None)

    def _learn_from(self, secret: Node) -> None:
        self.names.update(map(str.casefold, _names(secret)))

    def _is_secret_name(self, name: str) -> bool:
        return name.casefold() in self.names or is_secret(name, huawei=self._huawei)

    def _change(self, node: Node) -> Node:
        provenance, done = node.provenance or _UNTRACED, self._done
        if node.is_const and node.value in ("", None):
            return node
        for depth, variable in enumerate(provenance.variables):
            if variable.is_secret or self._is_secret_name(variable.name):
                self.names.update(inner.name.casefold() for inner in provenance.variables[:depth])
                return MASKED
        if any(done[each] is not each for each in provenance.inputs):
            return MASKED
        if node.op is Op.CONCAT or (node.is_const and isinstance(node.value, str)):
            return self._joined(node)
        if node.op is Op.COLUMN and self._is_secret_name(node.column.name):
            return MASKED
        if self._spells_a_secret(node):
            return MASKED
        changed = [arg for arg in node.args if done[arg] is not arg]
        if not changed:
            return node
        if not _keeps_texts_apart(node) or any(done[arg].type is not arg.type for arg in changed):
            return MASKED
        return build.remake(node, tuple(done[arg] for arg in node.args))

    def _spells_a_secret(self, node: Node) -> bool:
        """Whether there is one in a date pattern's own text, or in a constant list or map."""
        if node.op is Op.FORMAT:
            return bool(self._find("".join(item if isinstance(item, str) else FILLER for item in node.pattern.items)))
        return node.is_const and isinstance(node.value, str | list | dict) and bool(self._find(str(node.value)))

    def _find(self, text: str) -> list[tuple[int, int]]:
        found = secrets_in(text, cautious=self._cautious, huawei=self._huawei)
        return [(start, end) for start, end in found if text[start:end] != MASK]

    def _joined(self, node: Node) -> Node:
        """Searches the author's own text first, so that a variable is masked whole, and then that with its values."""
        given = pieces = _pieces(node)
        pieces = self._cut(pieces, [piece if isinstance(piece, str) else _stand_in(piece) for piece in pieces])
        shown: list[_Piece] = []
        for before, piece in zip([None, *pieces], pieces, strict=False):
            new = piece if isinstance(piece, str) else self._done.get(piece, piece)
            if not (new is MASKED and shown and shown[-1] is MASKED and _have_one_source(before, piece)):
                shown.append(new)
        if any(isinstance(piece, Node) and piece.is_const for piece in shown):
            shown = self._cut(shown, list(map(_known_text, shown)))
        return node if shown == given else build.concat(shown, node.span)

    def _cut(self, pieces: list[_Piece], texts: list[str]) -> list[_Piece]:
        """Puts a mask in place of each secret that the pieces' `texts` spell when they are joined."""
        if not (found := self._find("".join(texts))):
            return pieces
        ends = [end for _, end in found]
        result: list[_Piece] = []
        start = 0
        for piece, text in zip(pieces, texts, strict=True):
            end, index, position = start + len(text), bisect_right(ends, start), start
            while index < len(found) and found[index][0] < end:
                first, last = found[index]
                result += [text[position - start : first - start], MASKED] if first >= start else []
                position, index = last, index + 1
                if isinstance(piece, Node) and text == FILLER:
                    self._covered.add(piece)
                    if (first, last) == (start, end):
                        self._learn_from(piece)
            result.append(piece if position == start else text[position - start :])
            start = end
        return [piece for piece in result if piece != ""]


def is_secret_whole(text: Node) -> bool:
    """Whether all of a text is one secret, so that it must not be taken apart."""
    return Masker().masked(text) is MASKED


def stands_in_a_secret(span: Span) -> bool:
    return stands_for_a_secret(span.source.text, span.start, span.end)


def _names(node: Node) -> list[str]:
    """The variables in whose value the node lies, and the column that it is."""
    names = [variable.name for variable in (node.provenance or _UNTRACED).variables]
    return [*names, node.column.name] if node.op is Op.COLUMN else names


def _pieces(text: Node) -> list[_Piece]:
    """The author's own text as strings, and a node for each value in it."""

    def of_constant(node: Node) -> Sequence[_Piece]:
        return (node.provenance or _UNTRACED).pieces or (node.value,)

    def is_literal(node: Node) -> bool:
        provenance = node.provenance or _UNTRACED
        return node.is_const and node.value is not None and not (provenance.variables or provenance.inputs)

    if text.is_const:
        return list(of_constant(text))
    return [piece for part in text.args for piece in (of_constant(part) if is_literal(part) else (part,))]


def _judged_alone(node: Node) -> Sequence[Node]:
    """The nodes beneath this one that are searched on their own.

    A join's literal text is searched only with the rest, since an earlier `where` may make `token = 'a'` harmless.
    """
    if node.op is Op.CONCAT:
        return [piece for piece in _pieces(node) if isinstance(piece, Node)]
    return with_sources(node)


def _stand_in(value: Node) -> str:
    return "" if value.is_const and not value.value else FILLER


def _known_text(piece: _Piece) -> str:
    return piece if isinstance(piece, str) else (piece.value or "") if piece.is_const else FILLER


def _have_one_source(one: _Piece | None, other: _Piece) -> bool:
    """Whether two neighbours are parts of one variable or of one result, which gets one mask."""
    if not (isinstance(one, Node) and isinstance(other, Node) and one.provenance and other.provenance):
        return False
    sources = ((each.variables[-1:] or each.inputs[-1:]) for each in (one.provenance, other.provenance))
    return next(sources) == next(sources)


def _keeps_texts_apart(node: Node) -> bool:
    """Whether the op means the same over masked texts: it only passes them on, or asks whether there is one."""
    if node.op is Op.COMPARE:
        return node.args[1].attribute == ""
    passes_on = node.op.has(Trait.SHOWS_ARGUMENTS) or node.op in (Op.SELECT, Op.JOIN_RANGE, Op.COLUMN)
    return passes_on or node.op in (Op.IS_NULL, Op.SUCCEEDS)


def _requiring_columns_of(real: Node, masked: Node) -> Node:
    """A mask must not hide that a name has no value. The error does not quote the text that reads the name."""
    columns = []
    for name, column in needed_columns(real).items():
        span = column.span and replace(column.span, source=replace(column.span.source, secret=True))
        columns.append(build.column(name, span, ignore_case=column.column.ignore_case, hint=column.column.hint))
    return build.require_columns(columns, masked)


def secret_names(parsed: Parsed) -> set[str]:
    """The variables and columns that stand where a password does, whatever they are called. In lower case."""
    masker = Masker(parsed.secrets, cautious=True)
    masker.masked(parsed.tree)
    return masker.covered_names(*(one.text for one in parsed.placeholders if stands_in_a_secret(one.span)))


class Secrets:
    """What `check`, `explain` and `diff` may show of one template.

    A job's templates are masked when they are read. A lone template is not, since its text is the product.
    """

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
