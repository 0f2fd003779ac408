"""A job's properties, and Hadoop's substitution of `${name}` inside their values."""

from __future__ import annotations

import getpass
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from stampmill import limits
from stampmill.compiler import budget, build
from stampmill.compiler.build import const
from stampmill.compiler.parsed import Origin
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scope import Expansion, Scope, given, labelled, named, read_at
from stampmill.dialects.common.settings import FROM_VARS
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.texts import MARK, Marks
from stampmill.dialects.oozie.values import ElValue, Notes
from stampmill.errors import Error, Source, Span, TemplateError
from stampmill.ops.table import Op
from stampmill.ops.values import Type, check_length
from stampmill.time.reading import BLANKS

TIME_FIELDS = frozenset({"YEAR", "MONTH", "DAY", "HOUR", "MINUTE"})  # to a workflow these are ordinary names
_ALWAYS_RESERVED = frozenset(
    {"DAYS", "HOURS", "MINUTES", "KB", "MB", "GB", "TB", "PB"}
    | {"RECORDS", "MAP_IN", "MAP_OUT", "REDUCE_IN", "REDUCE_OUT", "GROUPS"}
)
RESERVED = _ALWAYS_RESERVED | TIME_FIELDS
USER = "user.name"
_REFERENCE = re.compile(r"\$\{([^}$ ]++)\}")
_STEPS_OF_A_NAME = 5


@dataclass(frozen=True, eq=False)
class PropertyDefinition:
    name: str
    value: ElValue  # before substitution
    span: Span
    place: str
    overrode: tuple[PropertyDefinition, ...] = ()
    stage: Properties | None = None  # the bundle's or coordinator's properties, where it was substituted once already
    is_computed: bool = False  # by a <configuration>
    is_optional: bool = False  # a column of its name wins


def define(name: str, text: Source, place: str | None = None) -> PropertyDefinition:
    span = named(name, text).span()
    if name in _ALWAYS_RESERVED:
        raise TemplateError(f"{name} is one of Oozie's constants, so no property may have that name", span)
    try:
        value = ElValue(const(text.text.strip(BLANKS)))
    except Error as error:
        raise error.at(span) from None
    return PropertyDefinition(name, value, span, place or f"{text.name}, line {text.first_line}")


def cell(name: str, span: Span, hint: str | None = None) -> Node:
    """Reads a column in place of a property. Its text is trimmed, as a property's is."""
    return build.trim(build.column(name, span, hint=hint))


def _login() -> list[PropertyDefinition]:
    try:
        return [replace(define(USER, Source(getpass.getuser()), "the login name"), is_optional=True)]
    except (KeyError, OSError):  # the process has none
        return []


class Properties:
    def __init__(
        self,
        notes: Notes,
        definitions: Mapping[str, PropertyDefinition],
        constants: frozenset[str] = RESERVED,
        withheld: Container[str] = (),
    ) -> None:
        self.notes = notes
        self.definitions = definitions
        self.constants = constants  # the names that Oozie itself defines here
        self._withheld = withheld  # the names that the calling workflow has and does not hand on
        self._values: dict[str, ElValue] = {}
        self.scope = Scope(notes.settings, takes_vars=False)

    @classmethod
    def from_job(cls, notes: Notes, in_file: Iterable[PropertyDefinition] = ()) -> Properties:
        """Reads `vars`, with the job's file for defaults. A cycle is an error even if nothing uses it."""
        variables = {name: define(name, given(name, notes.settings).source, FROM_VARS) for name in notes.settings.vars}
        properties = cls(notes, variables).with_defaults([*in_file, *_login()])
        for name in properties.definitions:
            properties.value(name)
        return properties

    def with_defaults(self, defaults: Iterable[PropertyDefinition]) -> Properties:
        definitions = {name: self.definitions[name] for name in self._names()}
        for default in defaults:
            if not (default.stage or default.is_optional):
                referred = () if default.span.source.secret else _REFERENCE.findall(default.span.text)
                self.notes.declared.update([default.name], referred)
            stronger = definitions.setdefault(default.name, default)
            if stronger is not default and not default.is_optional:
                definitions[default.name] = replace(stronger, overrode=(*stronger.overrode, default))
        return Properties(self.notes, definitions, self.constants, self._withheld)

    def for_workflow(self) -> Properties:
        """Gives the same properties as a workflow sees them, with no constants YEAR to MINUTE."""
        return Properties(self.notes, self.definitions, _ALWAYS_RESERVED, self._withheld)

    @property
    def is_for_workflow(self) -> bool:
        return self.constants == _ALWAYS_RESERVED

    def refuse_time_fields(self) -> None:
        for name in sorted(TIME_FIELDS & self.definitions.keys()):
            cause = f"{name} is one of Oozie's constants, so only a workflow may have a property of that name"
            raise TemplateError(cause, self.definitions[name].span)

    def overlaid(self, configuration: Iterable[PropertyDefinition], *, inherits: bool = True) -> Properties:
        """Gives what an application hands to the one that it starts. An empty value is not handed on.

        Without `inherits`, only the user's name goes with the configuration.
        """
        names = self._names() if inherits else {USER} & self.definitions.keys()
        inherited = [replace(self.definitions[name], stage=self) for name in names]
        given = {new.name: new for new in configuration if not new.value.node.is_const or new.value.node.value}
        self.notes.declared.update(given)
        withheld = self._withheld if inherits else self.definitions
        return Properties(self.notes, given, self.constants, withheld).with_defaults(inherited)

    def _names(self) -> Iterator[str]:
        """A pass over all the names is charged, since a job may cause one for each of its values or coordinators."""
        return budget.metered(self.definitions, _STEPS_OF_A_NAME)

    def hint(self, name: str) -> str | None:
        if name in self._withheld:
            return "only the calling workflow has it: pass it in <configuration>, or add <propagate-configuration/>"
        if name in TIME_FIELDS - self.constants:
            return f"a workflow has no constant {name}: set it in the coordinator's <configuration>"
        return self.scope.hint(name, chain(self.constants if name.isupper() else (), self.definitions))

    def read(self, name: str, span: Span, hint: str | None = None) -> ElValue:
        """A property that must have a value. One that nothing defines is a column."""
        if name not in self.definitions:
            return ElValue(cell(name, span, hint or self.hint(name)))
        value = self.value(name)
        if not value.node.nullable:
            return replace(value, node=read_at(value.node, span)) if build.has_blank(value.node) else value
        cause = f"{name!r} is not defined: its value in <configuration> is empty, and Oozie drops those"
        return replace(value, node=build.or_else(value.node, build.fail(cause, span=span), cells_too=False))

    def conf(self, name: Node, span: Span) -> ElValue:
        """A property by any name, or null."""
        null = build.null(Type.TEXT)
        if not name.is_const:
            return self._choose(name, null, span)
        if name.value in self.definitions:
            return self.value(name.value)
        return ElValue(build.trim(build.column(name.value, span, otherwise=null, optional=True)))

    def _choose(self, name: Node, otherwise: Node, span: Span) -> ElValue:
        """The property or the column whose name a record gives."""
        first, last = (piece.value if piece.is_const else "" for piece in (name.parts[i] for i in (0, -1)))
        in_records = build.late(partial(build.choose_column, name, partial(cell, span=span), otherwise, ""), name)
        node = replace(in_records, nullable=otherwise.nullable)
        for known in self._names():
            if known.startswith(first) and known.endswith(last) and known not in self.scope.open:
                self.notes.used.add(known)
                try:
                    value = self.value(known)
                except Error as error:
                    value = ElValue(texts.to_failure(error, span))
                if value.is_live:
                    value = ElValue(build.fail(f"only a live run knows {known!r}", span=span))
                node = build.select(build.compare("eq", name, const(known)), value.node, node)
        return ElValue(node)

    def value(self, name: str) -> ElValue:
        """Resolves a defined property. It is null where a computed value is empty and has no default."""
        if name not in self._values:
            with self.scope.opening(name, self.definitions[name].span):
                self._values[name] = self._resolve(self.definitions[name])
        return self._values[name]

    def _resolve(self, definition: PropertyDefinition) -> ElValue:
        name, span = definition.name, definition.span
        raw = definition.stage.value(name) if definition.stage else definition.value
        value = self._substitute(raw, definition)
        if definition.stage:
            return value
        is_marked, is_given = span.source.secret, definition.place == FROM_VARS
        value = replace(value, node=labelled(value.node, name, is_secret=is_marked, is_given=is_given, span=span))
        if definition.is_computed and not texts.is_never_empty(value.node):
            value = self._unless_empty(value, definition)
        # A computed value that varies has taken its records into account already.
        varies = definition.is_computed and not definition.value.node.is_const
        is_per_record = name in self.notes.settings.per_record
        overrode = tuple(weaker.place for weaker in definition.overrode)
        origin = Origin(name, _display(value.node), definition.place, overrode, value.node)
        yields = is_per_record or definition.is_optional
        node = value.node
        if yields and not varies:
            node = build.trim(build.column(name, span, otherwise=node, optional=not is_per_record))
        read = Expansion(node, [*value.reads], origin=origin, yields_to_column=varies or yields, is_marked=is_marked)
        return replace(value, node=node, reads=(read,))

    def _unless_empty(self, value: ElValue, definition: PropertyDefinition) -> ElValue:
        weaker = ElValue(build.null(Type.TEXT))
        if definition.overrode:
            weaker = self._resolve(definition.overrode[0])
        is_empty = build.compare("eq", value.node, build.EMPTY)
        return replace(value, node=build.select(is_empty, weaker.node, value.node))

    def _substitute(self, raw: ElValue, definition: PropertyDefinition) -> ElValue:
        if raw.is_live:
            return raw
        pasted = [raw]
        node = self._paste_references(raw.node, definition, pasted)
        reads = tuple(dict.fromkeys(read for value in pasted for read in value.reads))
        return ElValue(node, reads, any(value.is_live for value in pasted))

    def _paste_references(self, raw: Node, definition: PropertyDefinition, pasted: list[ElValue]) -> Node:
        """Pastes each reference in, and scans the result again."""
        span, marks = definition.span, Marks(keeps_variables=True)
        size = 0

        def paste(reference: re.Match[str]) -> str:
            nonlocal size
            name = reference[1]
            if MARK.search(name) and (built := marks.tree(name)).is_const:
                name = built.value
            # A constant is for a uri-template. EL is not run here, and ${hiveconf:day} is another tool's variable.
            if name in self.constants or "(" in name or (":" in name and name not in self.definitions):
                return reference[0]
            value = self._read_reference(name, marks, span)
            pasted.append(value)
            string = marks.string(value.node)
            size += len(value.node.value) if value.node.is_const else len(string)
            check_length(size, span)
            return string

        def reopened(piece: Node) -> str:
            name = _cell_name(piece)
            is_defined_now = definition.stage and name in self.definitions and name not in self.scope.open
            return f"${{{name}}}" if is_defined_now else marks.string(piece)

        string = "".join(map(reopened, raw.parts))
        for _ in range(limits.NESTING):
            budget.spend(_STEPS_OF_A_NAME * (1 + string.count("${")), span, len(string))
            size = 0
            string, before = _REFERENCE.sub(paste, string), string
            budget.spend(0, span, size)
            if string == before or any(value.is_live for value in pasted):
                return texts.trim(marks.tree(string, span))
        raise budget.too_deep("the property", span)

    def _read_reference(self, name: str, marks: Marks, span: Span) -> ElValue:
        if MARK.search(name):
            built = marks.tree(name)
            return self._choose(built, build.fail("{} is not defined", built, span=span), span)
        self.notes.used.add(name)
        if name not in self.definitions and (start := span.text.find(f"${{{name}}}", 0, 4096)) >= 0:
            span = span.source.span(span.start + start + 2, span.start + start + 2 + len(name))
        return self.read(name, span)


def _cell_name(piece: Node) -> str | None:
    """The name, if the piece is a column that nothing defines."""
    is_cell = piece.op is Op.TRIM and piece.args[0].op is Op.COLUMN and not piece.args[0].args
    return piece.args[0].column.name if is_cell else None


def _display(text: Node) -> str:
    return "".join(one.value if one.is_const else f"${{{_cell_name(one) or '...'}}}" for one in text.parts)
