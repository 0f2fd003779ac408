"""An exported job as named templates: its parameters, and each node's properties, arguments, script and conditions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from stampmill.compiler import build
from stampmill.compiler.parsed import Parsed, Remark
from stampmill.compiler.tree import Node
from stampmill.dialects.dataarts.budget import Budget
from stampmill.dialects.dataarts.documents import Entry
from stampmill.dialects.dataarts.export import Export
from stampmill.dialects.dataarts.pasting import PARAMETER
from stampmill.dialects.dataarts.scope import Definition, Expansion, Scope, from_vars
from stampmill.dialects.dataarts.timetable import read_schedule
from stampmill.dialects.jobs import JobFile, JobPart
from stampmill.dialects.settings import Settings
from stampmill.errors import Source, TemplateError, is_secret, shown

_STATEMENTS = ("statement", "sql")
_POSITIONAL_ARGUMENTS = re.compile("shell|python", re.IGNORECASE)  # node types whose scripts read $1 or sys.argv
_RUNS_ANOTHER_JOB = re.compile("sub_?job|for_?each", re.IGNORECASE)  # node types that hand the parameters on


def load_export(path: Path, settings: Settings) -> JobFile:
    export, budget = Export(path), Budget()
    readers = [_JobReader(job, export, settings, budget) for job in export.jobs()]
    parts = tuple(reader.part() for reader in readers)
    remarks = tuple(remark for reader in readers for remark in reader.remarks)
    return JobFile(parts, "job" if len(parts) > 1 else None, remarks=remarks, files=export.files_read)


class _JobReader:
    def __init__(self, job: Entry, export: Export, settings: Settings, budget: Budget) -> None:
        if "nodes" not in job.members:
            raise job.error("nodes", "is missing", "a .job file has a name, and a list of nodes")
        self._job = job
        self._export = export
        self._name = job.word("name") or Path(job.file).stem
        self._schedule, zone = read_schedule(job)
        self._secrets = _secret_names(job, settings)
        self._parameters = {
            name: Definition(name, self._source(name, entry.text("value"), name in self._secrets), "job parameter")
            for name, entry in _by_name(job.children("params")).items()
        }
        settings = replace(settings, zone=settings.zone or zone)
        self._scope = Scope(self._definitions(settings), settings, budget, masks_secrets=True)
        self._templates: dict[str, Parsed] = {}
        self.remarks: list[Remark] = []

    def _source(self, column: str, text: str, secret: bool = False) -> Source:
        return Source(text, f"{self._job.file} ({column})", secret=secret)

    def _definitions(self, settings: Settings) -> dict[str, Definition]:
        definitions = {"Job.name": Definition("Job.name", self._source("name", self._name), "the job's name")}
        definitions |= self._parameters
        for name, given in from_vars(settings).items():
            source = replace(given.source, secret=given.source.secret or name in self._secrets)
            overrode = (definitions[name].origin,) if name in definitions else ()
            definitions[name] = given._replace(source=source, overrode=overrode)
        return definitions

    def part(self) -> JobPart:
        scope = self._scope
        scope.budget.next_job()
        for name, parameter in self._parameters.items():
            self._add(name, scope.value(name, parameter.source.span()))
        nodes = _by_name(self._job.children("nodes"))
        for name, node in nodes.items():
            self._read_node(name, node)
        if not any(_RUNS_ANOTHER_JOB.search(node.word("type")) for node in nodes.values()):
            used = scope.names_read | _mentioned(self._job.members)
            self._remark_unused("job parameter", self._parameters.values(), used)
        return JobPart(self._name, self._templates, self._schedule)

    def _add(self, column: str, expansion: Expansion) -> None:
        if column in self._templates:
            raise TemplateError(f"two columns of the plan would be named {shown(column)}", file=self._job.file)
        self._scope.budget.spend(None, pieces=1)
        self._templates[column] = self._scope.parsed(expansion, [self._job.file])

    def _read_node(self, node_name: str, node: Entry) -> None:
        properties = {
            name: self._source(f"{node_name}.{name}", entry.text("value"), _is_sensitive(name, entry))
            for name, entry in _by_name(node.children("properties")).items()
        }
        written = properties.get("scriptArgs", Source(""))
        arguments = self._arguments(node_name, written)
        own = {key: argument for key, argument in arguments.items() if key not in self._scope.definitions}
        scope = self._scope.inner(own)
        values = {key: self._argument_value(argument, scope) for key, argument in arguments.items()}
        expanded = {}
        for name, source in properties.items():
            if name == "scriptArgs":
                expanded[name] = self._argument_lines(written, values)
            else:
                expanded[name] = (scope if name in _STATEMENTS else self._scope).expanded(source)
            self._add(f"{node_name}.{name}", expanded[name])
        for key, value in values.items():
            self._add(f"{node_name}.args.{key}", value)
        if script := self._script(properties, expanded, scope):
            self._add(f"{node_name}.script", script)
            if not _POSITIONAL_ARGUMENTS.search(node.word("type")):
                self._remark_unused("script argument", own.values(), scope.names_read)
        for condition in node.children("conditions"):
            if condition.word("expression"):
                column = f"{node_name}.if.{condition.required('preNodeName')}"
                self._add(column, self._scope.expanded(self._source(column, condition.text("expression"))))

    def _arguments(self, node_name: str, written: Source) -> dict[str, Definition]:
        arguments: dict[str, Definition] = {}
        for key, line in _lines(written.text):
            if key:
                secret = written.secret or is_secret(key) or key in self._secrets
                source = self._source(f"{node_name}.args.{key}", line.partition("=")[2], secret)
                if key in arguments and arguments[key].source != source:
                    raise TemplateError(f"the script argument {shown(key)} is given twice", source.span())
                arguments[key] = Definition(key, source, "script argument")
        return arguments

    def _argument_value(self, argument: Definition, scope: Scope) -> Expansion:
        """The value that the script gets, which is the job's if the job has one of that name."""
        name, span = argument.name, argument.source.span()
        if name in scope.definitions:
            return scope.value(name, span)
        winner = self._scope.definitions[name]
        passes_it_on = argument.source.text.strip() in ("", winner.source.text, f"${{{name}}}")
        if name in self._parameters and not passes_it_on and not _reads_only(argument.source.text, name):
            message = f"the job parameter {shown(name)} overrides this script argument, whose value is never used"
            self.remarks.append(Remark("overridden-argument", message, span, "rename or remove one of the two"))
        scope.note_unread(argument.source)
        return replace(self._scope.value(name, span), remarks=())

    def _argument_lines(self, written: Source, values: dict[str, Expansion]) -> Expansion:
        """The property itself. A line with no `=`, as a shell script's, is expanded as it stands."""
        if written.secret and self._scope.masks_secrets:
            return self._scope.expanded(written)
        parts: list[Node | str] = []
        result = Expansion(build.EMPTY)
        for number, (key, line) in enumerate(_lines(written.text), 1):
            value = values[key] if key else self._scope.expanded(replace(written, text=line, first_line=number))
            parts += ["\n", line.partition("=")[0] + "=" if key else "", value.text]
            result.reads[value] = None
        result.text = build.concat(parts[1:], written.span())
        return result

    def _script(self, properties: dict[str, Source], expanded: dict[str, Expansion], scope: Scope) -> Expansion | None:
        given = {name: source.text.strip() for name, source in properties.items()}
        mode = given.get("statementOrScript", "").upper()
        if mode == "STATEMENT" or not given.get("scriptName"):
            if mode == "SCRIPT":
                span = properties["statementOrScript"].span()
                raise TemplateError("the node runs a script, but has no scriptName", span)
            return next((replace(expanded[name], remarks=()) for name in _STATEMENTS if given.get(name)), None)
        name, span = expanded["scriptName"].text, properties["scriptName"].span()
        if not name.is_const or name.value is None:
            raise TemplateError("the name of a script cannot vary from run to run", span)
        script = self._export.scripts.named(name.value.strip(), span)
        self._scope.names_read |= _mentioned(script.members)
        return scope.expanded(Source(script.text("content"), f"{script.file} (content)"))

    def _remark_unused(self, what: str, definitions: Iterable[Definition], used: set[str]) -> None:
        for name, source, *_ in definitions:
            if name not in used:
                message = f"nothing uses the {what} {shown(name)}"
                self.remarks.append(Remark("unused-name", message, source.span(), "use it, or remove it"))


def _by_name(entries: list[Entry]) -> dict[str, Entry]:
    """The editor saves a row that was left blank as an entry with neither a name nor a value."""
    named: dict[str, Entry] = {}
    for entry in entries:
        if entry.word("name") or entry.word("value") or entry.members.get("properties"):
            name = entry.required("name")
            if named.setdefault(name, entry).members != entry.members:
                raise entry.error("name", f"is {shown(name)}, as is an earlier one")
    return named


def _lines(arguments: str) -> Iterator[tuple[str, str]]:
    """Each line's key, or "" if it has none, and the line."""
    for line in re.split("\r?\n", arguments):
        key = re.match(r"\s*+([\w.-]++)\s*+=", line)
        yield key[1] if key else "", line


def _reads_only(text: str, name: str) -> bool:
    """Whether the text is an expression that gives the variable's own value."""
    return re.sub(r"[\s'\"]", "", text) in (f"#{{{name}}}", f"#{{Job.getParam({name})}}", f"#{{Env.get({name})}}")


def _is_sensitive(name: str, entry: Entry) -> bool:
    return is_secret(name) or entry.flag("value_is_sensitive")


def _secret_names(job: Entry, settings: Settings) -> set[str]:
    """The variables that are secret by their names or marks, and those that a secret takes its whole value from."""
    masked = job.items("maskedParams")
    secrets = {str(item.get("name") if isinstance(item, dict) else item).strip() for item in masked}
    values = [(name, given.source.text) for name, given in from_vars(settings).items()]
    for entry in job.children("params"):
        values.append((entry.word("name"), entry.text("value")))
        if entry.flag("value_is_sensitive"):
            secrets.add(entry.word("name"))
    for entry in (entry for node in job.children("nodes") for entry in node.children("properties")):
        name, text = entry.word("name"), entry.text("value")
        if name == "scriptArgs":
            values += [(key, line.partition("=")[2]) for key, line in _lines(text)]
        elif _is_sensitive(name, entry) and (whole := PARAMETER.fullmatch(text.strip())):
            secrets.add(whole[1])
    secrets |= {name for name, _ in values if is_secret(name)}
    sources: dict[str, list[str]] = {}
    for name, text in values:
        if whole := PARAMETER.fullmatch(text.strip()):
            sources.setdefault(name, []).append(whole[1])
    pending = list(secrets)
    while pending:
        found = sources.pop(pending.pop(), [])
        secrets.update(found)
        pending += found
    return secrets


def _mentioned(value: object) -> set[str]:
    """The parameters named anywhere in a file, under keys that we do not read too."""
    return set(PARAMETER.findall(repr(value)))
