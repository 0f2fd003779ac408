"""The two passes over a script: one applies its includes and SETs, and one writes it with its references replaced."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from stampmill.compiler import build, guard
from stampmill.compiler.parsed import Placeholder
from stampmill.compiler.schema import Schema
from stampmill.compiler.tree import Node
from stampmill.dialects.common.scripts import DROPPED, Includes, Script, remove_dropped
from stampmill.dialects.tpt import values
from stampmill.dialects.tpt.assignments import SCRIPT, Assignments, Resolver, chain
from stampmill.dialects.tpt.tokens import COMMENT, NAME, ScriptCursor, Token, tokens_of
from stampmill.dialects.tpt.values import TptValue
from stampmill.errors import Error, TemplateError, warn
from stampmill.ops.values import check_length

_OPERANDS = ("string", "reference")
_NOT_TEMPLATES = ("$JOBID", "$$JOBID")
# The job variables that the vendor's operator templates read: an attribute's name, perhaps with a prefix.
_PREFIX = (
    "Source|Target|DDL|Export|Load|Update|Stream|Selector|Inserter|Deleter|ODBC|SchemaMap(?:per)?|OSCommand"
    "|FileReader|FileWriter|DCP|DCC|DataConnector(?:Producer|Consumer)?"
    "|(?:Fast|Multi)Load(?:Inmod)?|FastExport(?:Outmod)?"
)
_INTEGERS = """
    BlockSize BufferMaxSize BufferSize Buffers ErrorLimit IOBufferSize MaxDecimalDigits MaxSessions MinSessions OutLimit
    Pack Periodicity Rate RecordsPerBuffer RowsPerInstance SkipRows TenacityHours TenacitySleep Timeout VigilElapsedTime
    VigilMaxFiles VigilWaitTime DataBlockSize HadoopBlockSize HadoopNumMappers NamedPipeTimeOut RecordCount
"""
_OTHERS = """
    AcceptExcessColumns AcceptMissingColumns AccessModuleInitStr AccessModuleName AccountId AmpCheck AppendDelimiter
    AppendErrorTable ArchiveDirectoryPath ArchiveFatal ArraySupport CheckpointRowCount CloseQuoteMark ConnectString
    DataEncryption DateForm DeleteLobDataFiles DeleteTask DirectoryPath DropErrorTable DropLogTable DropMacro
    DropWorkTable DSNName DumpFlag EnableScan ErrorList ErrorTable ErrorTable1 ErrorTable2 EscapeQuoteDelimiter
    EscapeTextDelimiter FileList FileName FileSizeMax Format HadoopDatabase HadoopFileFormat HadoopHost HadoopJobType
    HadoopProperties HadoopSeparator HadoopSourceDatabase HadoopSourceFieldNames HadoopSourcePaths HadoopSourceTable
    HadoopSourceTableSchema HadoopTargetDatabase HadoopTargetFieldNames HadoopTargetPaths HadoopTargetTable
    HadoopTargetTableSchema HadoopUser IgnoreError IgnoreMaxDecimalDigits IndicatorMode InmodName LobDirectoryPath
    LobFileBaseName LobFileExtension LogonMech LogonMechData LogSQL LogTable MacroCharSet MacroDatabase MultipleReaders
    NotifyExit NotifyExitIsDLL NotifyLevel NotifyMethod NotifyString NullColumns OpenMode OpenQuoteMark
    OsCmd OutmodName PackMaximum PassThroughData PauseAcq PrivateLogName QueryBandSessInfo QueueErrorTable QuotedData
    RecordErrorFileName RecordErrorVerbosity ReplicationOverride ReportModeOn Robust RoleName RowErrFileName SelectStmt
    SkipRowsEveryFile SpoolMode SourceTable SQLCmdFileName TargetTable TASMFASTFAIL TdpId TextDelimiter
    TextDelimiterHex TimeZoneSessInfo TraceLevel TransformGroup TreatDBSRestartAsFatal TrimChar TrimColumns
    TruncateColumnData TruncateData UnicodePassThrough UserName UserPassword ValidUTF8 ValidUTF8ReplacementChar
    VigilNoticeFileName VigilSortField VigilStartTime VigilStopTime WildcardInsert WorkingDatabase WorkTable
    Instances OperatorCommandID
"""
_INTEGER_ATTRIBUTE, ATTRIBUTE = (
    re.compile(f"(?:{_PREFIX})?(?:{'|'.join(names.split())})", re.IGNORECASE)
    for names in (_INTEGERS, f"{_INTEGERS} {_OTHERS}")
)


class Directives:
    """The first pass: pastes a script's includes in and takes its SETs out."""

    def __init__(self, assignments: Assignments, includes: Includes) -> None:
        self.paths = Resolver(assignments, None)
        self._assignments = assignments
        self._includes = includes
        self._tokens: list[Token] = []
        self._gap: list[str] = []  # what precedes the next token that is kept
        self._size = 0

    def apply(self, script: Script) -> list[Token]:
        self._keep(self._read(script))
        return self._tokens

    def _read(self, script: Script) -> Token:
        """Applies the directives of one file, and gives its `end` token without keeping it."""
        self._size += len(script.text)
        check_length(self._size)
        cursor = ScriptCursor(tokens_of(script))
        while (token := cursor.peek()).kind != "end":
            if cursor.is_at_set():
                self._set(cursor)
            elif token.is_word("INCLUDE") and cursor.peek(1).kind in ("string", "quoted", "reference"):
                self._include(cursor)
            elif token.is_word("SET") and cursor.peek(1).text == "=" and self._starts_statement():
                raise token.error("the SET has no name", "write SET name = value;")
            else:
                self._keep(cursor.take())
        return token

    def _starts_statement(self) -> bool:
        return not self._tokens or self._tokens[-1].text in (";", "(")

    def _keep(self, token: Token) -> None:
        if (trail := self._includes.trail.steps) or self._gap:
            before, after = "x" * bool(self._tokens), "x" * bool(token.text)  # these stand for the tokens around
            gap = remove_dropped("".join([before, *self._gap, token.gap, after]))
            token = token._replace(gap=gap.removeprefix(before).removesuffix(after), trail=trail)
            self._gap.clear()
        self._tokens.append(token)

    def _set(self, cursor: ScriptCursor) -> None:
        self._gap += [cursor.take().gap, DROPPED]
        self._assignments.read(cursor, SCRIPT)
        after = cursor.peek()
        if not cursor.accept(";") and after.kind not in ("word", "end") and after.text != ")" and "\n" not in after.gap:
            raise after.error("expected ; after the value", "a SET gives one name one value")

    def _include(self, cursor: ScriptCursor) -> None:
        keyword = cursor.take()
        written = chain(cursor)
        span = keyword.source.span(keyword.start, written[-1].span.end)
        path = self.paths.chain(written)
        if path.kind in ("array", "unknown") or not path.content.is_const:
            hint = "give its variables a value in a source or an earlier SET; a column cannot choose a file"
            raise TemplateError("the path to include is not known at this point", span, hint=hint)
        cursor.accept(";")
        with self._includes.open_file(path.content.value, span) as script:
            # The file brings its own indentation, and the directive's line break ends its last line.
            unindented = keyword.gap.rstrip(" \t")
            self._gap.append(unindented if unindented.endswith("\n") else keyword.gap)
            end = self._read(script)
        separator = "\n" if "--" in end.gap else " "  # a comment must not swallow the rest of the directive's line
        self._gap += [end.gap.removesuffix("\n"), separator * (cursor.peek().gap[:1] not in ("\n", "\r")), DROPPED]


@dataclass(frozen=True, eq=False)
class JobScript:
    """A script with its directives applied, and its variables. Called with a schema, it gives the tree."""

    tokens: list[Token]
    assignments: Assignments
    required: frozenset[str] = frozenset()  # the folded names that it refers to

    def __call__(self, schema: Schema) -> Node:
        # Each literal has a guard of its own. This one merges their checks.
        return guard.guarded(ScriptWriter(self, schema).tree())

    @property
    def uses_templates(self) -> bool:
        """Whether the vendor's operator templates may read variables that the script never mentions."""
        words = {token.text.upper() for token in self.tokens if token.kind == "foreign"}
        return any(NAME.fullmatch(word, 1) and word not in _NOT_TEMPLATES for word in words)

    def settings_go_after(self) -> int | None:
        """The index of the job's opening parenthesis, if its variables must be carried as SET lines."""
        is_in_job = False
        for index, token in enumerate(self.tokens if self.uses_templates else ()):
            is_in_job |= token.is_word("JOB") and self.tokens[index - 1].is_word("DEFINE")
            if is_in_job and token.text == "(":
                return index
        return None


class ScriptWriter:
    """The second pass: writes the tokens with their references replaced, for one input schema."""

    def __init__(self, job: JobScript, schema: Schema | None) -> None:
        self.resolver = Resolver(job.assignments, schema)
        self.placeholders: list[Placeholder] = []
        self.attributes: list[tuple[Token, Token, str]] = []  # each declared type, name and kind of value
        self._job = job
        self._tokens = job.tokens
        self._schema = schema

    def tree(self) -> Node:
        return build.concat(self._parts(), self._tokens[-1].source.span())

    def _parts(self) -> Iterator[Node | str]:
        tokens, opening = self._tokens, self._job.settings_go_after()
        index = 0
        while index < len(tokens):
            token = tokens[index]
            yield token.gap
            end = index + 1
            if token.kind in _OPERANDS:
                while tokens[end].text == "||" and tokens[end + 1].kind in _OPERANDS:
                    end += 2
                yield from self._chain(index, end)
            else:
                yield token.text
                if self._before(index, 1).text == "=" and token.text.isdigit() and tokens[end].text != "||":
                    self.attributes.append((self._before(index, 3), self._before(index, 2), "integer"))
                if index == opening:
                    yield from self._settings(tokens[end].gap)
            index = end

    def _chain(self, start: int, end: int) -> Iterator[Node | str]:
        tokens = self._tokens
        first, last = tokens[start], tokens[end - 1]
        is_whole = self._before(start, 1).text != "||" and tokens[end].text != "||"
        try:
            value = self.resolver.chain(tokens[start:end], may_fold=is_whole)
        except Error as error:
            is_told = not error.span or error.trail[len(error.trail) - len(first.steps) :] == first.steps
            raise (error if is_told else error.but(trail=error.trail + first.steps)).at(first.span) from None
        if end == start + 1 and first.kind == "reference" and self._needs_integer(start):
            value = self._integer(value, first)
        if self._before(start, 1).text == "=" and value.written.is_const:
            self.attributes.append((self._before(start, 3), self._before(start, 2), value.kind))
        if first.kind == "reference" or end > start + 1:
            span = first.source.span(first.start, last.span.end) if last.source is first.source else first.span
            self.placeholders.append(Placeholder(span, build.trusted(value.written)))
        yield value.written
        if value.kind == "string":
            gaps = "".join(token.gap for token in tokens[start + 1 : end])
            yield from (" " + comment + "\n" * comment.startswith("--") for comment in COMMENT.findall(gaps))

    def _before(self, index: int, distance: int) -> Token:
        """Gives the token `distance` places back, or the empty `end` token if that is before the start."""
        return self._tokens[max(index - distance, -1)]

    def _needs_integer(self, index: int) -> bool:
        """Whether only an integer may stand here, as in `INTEGER MaxSessions = @x` and `$LOAD() [@x]`."""
        mark, owner = self._before(index, 1).text, self._before(index, 2)
        if mark == "=":
            return self._before(index, 3).is_word("INTEGER")
        is_operator = owner.kind in ("word", "foreign", "reference", "quoted") or owner.text == ")"
        return mark == "[" and is_operator and self._tokens[index + 1].text == "]"

    def _integer(self, value: TptValue, reference: Token) -> TptValue:
        if value.kind not in ("string", "nested"):
            return value
        cause = f"{reference.text} must be an integer here"
        if not value.content.is_const:
            text = value.written if value.kind == "nested" else value.content  # no escape mode lifts this check
            refusal = build.fail(cause, text, span=reference.span)
            checked = build.select(build.succeeds(build.parse_int(text)), text, refusal)
            return TptValue("integer", build.trusted(checked))
        if not values.INTEGER.fullmatch(value.content.value):
            given_by = self._job.assignments.of(reference.text[1:])[0]
            raise reference.error(f"{cause}, but it is a string", f"its value comes from {given_by}")
        return TptValue("integer", value.content)

    def _settings(self, next_gap: str) -> Iterator[Node | str]:
        """A SET line for each variable, and for each column that is read. A column's null cell sets nothing."""
        assignments = self._job.assignments
        last_line = next_gap.rpartition("\n")[2]
        indent = last_line[: len(last_line) - len(last_line.lstrip(" \t"))] if "\n" in next_gap else "  "
        defined = {assignment.name.casefold(): assignment for assignment in assignments}
        names = [(assignment.name, assignment.span) for assignment in defined.values()]
        names += [(name, None) for name in self._columns_read(defined)]
        shown = [(name, span) for name, span in names if not assignments.is_hidden(name)]
        for name, span in shown:
            value = self.resolver.variable(name, span)
            takes_integer = span is None and _INTEGER_ATTRIBUTE.fullmatch(name)
            written = values.integer_if_digits(value) if takes_integer else value.written
            line = build.concat([f"\n{indent}SET {name} = ", written, ";"])
            if name.casefold() not in defined and name.casefold() not in self._job.required:
                is_null = build.is_null(build.column(name), cells_too=True)
                line = build.select(is_null, build.EMPTY, line)
            yield line
        yield "\n" if shown and "\n" not in next_gap else ""

    def _columns_read(self, defined: Container[str]) -> list[str]:
        """The columns that the script or an operator template reads, and no variable defines. It warns of the rest."""
        schema, job = self._schema, self._job
        if schema is None:
            return []
        named = job.required | job.assignments.per_record
        columns = [name for name, _ in schema.columns or () if name not in (schema.at_column, schema.tz_column)]
        columns = [name for name in columns if name.casefold() not in defined]
        read = dict.fromkeys(
            name for name in columns if (name.casefold() in named and NAME.fullmatch(name)) or ATTRIBUTE.fullmatch(name)
        )
        if unread := [repr(name) for name in columns if name not in read]:
            message = f"no operator template reads these columns, so they get no SET: {', '.join(unread)}"
            warn(f"{message}; to set one, list it in per_record (--per-record)")
        job.assignments.warn_of_hidden(name for name in read if name.casefold() not in job.required)
        return list(read)
