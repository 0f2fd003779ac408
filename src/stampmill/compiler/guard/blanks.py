"""Finds text that is blank in every row and leaves a path with an empty segment.

That is a variable, as `-D db=$NOT_SET` in `/data/{db}/`, or a placeholder, as in `/d/{{ db | default('') }}/`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from stampmill import limits
from stampmill.compiler import build
from stampmill.compiler.guard import places
from stampmill.compiler.guard.paths import PathWord, path_around
from stampmill.compiler.guard.places import COMMENT, PLACEHOLDER, UNKNOWN, sample_of
from stampmill.compiler.guard.rules import EMPTY_SEGMENT, OPTIONAL_SEGMENT_HINT
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.tree import Node, Variable, postorder, rewrite
from stampmill.errors import Span, TemplateError
from stampmill.ops.table import Op, Trait

_LITERAL = re.compile(r"""'[^']*+'|"[^"]*+\"""")
_NAME = re.compile(r"[^\W\d]\w*+")
_SEPARATOR = re.compile(r"[/\\,;*]")
_STATEMENT = re.compile(r"\{%[^{}]*+\}")
_OPTIONAL_ROOT = re.compile(r"name_?node|prefix|default_?fs|^(?:hd)?fs$", re.IGNORECASE)
_IN_COMMENT = re.compile(r"(?:(?<!\S)#|^\s*--\s).*\Z", re.MULTILINE)  # not --dir=..., which only SQL takes for one
_BLANKS = re.compile(rf"{PLACEHOLDER}(?:\.*{PLACEHOLDER})*+")
_Sample = tuple[str, tuple[Variable, ...]]  # a text, and the blank variable at each PLACEHOLDER in it


def refuse_blank_placeholders(parsed: Parsed, bound: Mapping[Node, Node]) -> None:
    """Refuses a blank placeholder that empties a segment. It leaves nothing in the tree, so the source is searched.

    `bound` has what each node of the tree became for the records at hand.
    """
    texts = {span: bound.get(text, text) for span, text in parsed.placeholders}
    blank = {span for span, text in texts.items() if text.is_const and not str(text.value).strip()}
    blank = {span for span in blank if _stands_for_a_value(span.text, parsed.trusted)}
    if not blank:
        return
    spans = sorted(texts, key=lambda span: span.start)
    suspects = (span for span in spans if span in blank)
    for span, place in zip(suspects, places.places(_source_sample(spans, blank), places.ANY_LANGUAGE), strict=False):
        if COMMENT not in place.contexts and (path := path_around(place)) and path.is_lost_without_a_value:
            raise TemplateError(EMPTY_SEGMENT, span, hint=OPTIONAL_SEGMENT_HINT)


def _stands_for_a_value(placeholder: str, trusted: frozenset[str]) -> bool:
    """Whether the placeholder should never be blank. One that writes its own slash or separator is optional."""
    words = set(_NAME.findall(placeholder))
    has_a_name = _NAME.search(_LITERAL.sub("", placeholder))
    has_a_separator = any(map(_SEPARATOR.search, _LITERAL.findall(placeholder)))
    is_trusted = any(words.issuperset(_NAME.findall(name)) for name in trusted)
    return bool(has_a_name) and not has_a_separator and not is_trusted


def _source_sample(spans: list[Span], blank: set[Span]) -> str:
    source = spans[0].source.text.replace(PLACEHOLDER, UNKNOWN)
    pieces, position = [], 0
    for span in spans:
        pieces += [source[position : span.start], PLACEHOLDER if span in blank else UNKNOWN]
        position = span.end
    return _STATEMENT.sub(UNKNOWN, "".join([*pieces, source[position:]]))


def checked_for_blanks(text: Node, trusted: Callable[[str], bool]) -> Node:
    """Refuses a bound text in which a blank variable empties a segment, and else gives it without its empty parts."""
    for branch in (1, 2):
        for variable in _emptying(*_sample(text, branch, trusted)):
            raise TemplateError(
                f"the variable {variable.name!r} is blank, which leaves a segment of a path empty",
                variable.span,
                hint=f"give it a value; if it is meant to be blank, name it in trusted (--trusted {variable.name})",
            )

    def without_empty_parts(node: Node, args: tuple[Node, ...]) -> Node:
        return build.remake(node, tuple(arg for arg in args if node.op is not Op.CONCAT or arg.attribute != ""))

    return rewrite([text], without_empty_parts)[0]


def _emptying(sample: str, blanks: Sequence[Variable]) -> Iterator[Variable]:
    runs, index = _BLANKS.findall(sample), 0
    for run, place in zip(runs, places.places(_BLANKS.sub(PLACEHOLDER, sample), places.ANY_LANGUAGE), strict=True):
        path = None if COMMENT in place.contexts and _IN_COMMENT.search(place.left) else path_around(place)
        if path and path.has_slash and path.needs_a_value and not _is_optional_root(path, blanks[index].name):
            yield blanks[index]
        index += run.count(PLACEHOLDER)


def _is_optional_root(path: PathWord, name: str) -> bool:
    """`${nameNode}/user/etl` is sound without its file system. `${base}/tmp` without its base is another folder."""
    has_own_root = bool(re.match(r"/\w", path.right))
    return has_own_root and path.is_at_root and (path.is_optional_host or bool(_OPTIONAL_ROOT.search(name)))


def _sample(text: Node, branch: int, trusted: Callable[[str], bool]) -> _Sample:
    """Each choice takes its argument number `branch`, unless that is a failure."""

    def shown(node: Node) -> Sequence[Node | str]:
        if node.is_const:
            return node.provenance.pieces if node.provenance and node.provenance.has_blank else ()
        if node.op is Op.SELECT:
            return [node.args[3 - branch if node.args[branch].op is Op.FAIL else branch]]
        if node.op is Op.JOIN_RANGE:
            return node.args[3:]
        return node.args if node.op.has(Trait.SHOWS_ARGUMENTS) and node.op is not Op.NUMBER else ()

    samples: dict[Node, _Sample] = {}
    room = 2 * limits.EXPANSION_BYTES  # shared subtrees could double the text at each level
    for node in postorder([text], lambda node: [each for each in shown(node) if isinstance(each, Node)]):
        variables = node.provenance.variables if node.provenance else ()
        blanks = tuple(each for each in variables if each.is_blank and not trusted(each.name))[:1]
        parts = [samples[one] if isinstance(one, Node) else (sample_of(build.const(one)), ()) for one in shown(node)]
        room -= sum(len(part) for part, _ in parts) if len(parts) > 1 else 0
        if blanks or not parts:
            samples[node] = PLACEHOLDER if blanks else sample_of(node), blanks
        elif room > 0 or len(parts) == 1:
            samples[node] = "".join(part for part, _ in parts), tuple(each for _, inner in parts for each in inner)
        else:
            samples[node] = UNKNOWN, ()
    return samples[text]
