"""Reads a job file, `stampmill.toml`. Its keys are the names of options, and its templates may be in any dialect."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stampmill import dialects
from stampmill.compiler.guard import EscapeMode, checked_mode
from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common import scope
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.common.sources import TEXT_SUFFIXES, count_as_read, read_source
from stampmill.dialects.common.toml_tree import TomlValue, parse_toml
from stampmill.dialects.python.template import parse_condition
from stampmill.errors import TemplateError, blamed_on, meant_by_typo, shown, suggest, within
from stampmill.jobs.model import JobFile, JobPart, Paths, RecordFiles, Setting
from stampmill.schedules.arguments import schedule
from stampmill.schedules.schedule import Schedule
from stampmill.time.zones import zone_setting

Keys = dict[str, TomlValue]
_SECTIONS = ("templates", "inputs", "outputs")
_RULES, _TEXTS = ("every", "cron", "rrule"), ("text", "file")
_OPTIONS = {option.name: option for _, option in dialects.options() if option.applies_to != ("job",)}
_OF_A_TEMPLATE = ("dialect", "escape", "trusted", *_OPTIONS)
_LAYOUT = dict.fromkeys(("records_format", "delimiter", "encoding", "sheet", "totals_row"), str) | {"skip_rows": int}
_OF_RECORDS = ("where", "column", *_LAYOUT)
_KEYS = (*_SECTIONS, "schedule", "tz", "vars", "per_record", "records", *_OF_RECORDS, *_OF_A_TEMPLATE, "ignore")


def load(path: Path, settings: Settings) -> JobFile:
    path = path / "stampmill.toml" if path.is_dir() else path
    document = parse_toml(read_source(path))
    keys, added = _in_environment(document, settings.options.get("env"))
    rule = keys["schedule"].members() if "schedule" in keys else {}
    settings = _settings(keys, rule, replace(settings, path=path))
    templates: dict[str, Parsed] = {}
    escapes: dict[str, EscapeMode] = {}
    paths: dict[str, dict[str, Paths]] = {section: {} for section in _SECTIONS}
    for section, entry, own in _entries(keys):
        if entry.name in (*templates, "at"):
            raise TemplateError(f"the plan has a column {shown(entry.name)} already", entry.span, hint="rename this")
        with within(repr(entry.name)):
            templates[entry.name] = _template(entry, keys | own, _with_options(own, settings))
        # What escapes a query would not keep a path safe.
        if escape := own.get("escape") or (section == "templates" and keys.get("escape")):
            with blamed_on(escape.span):
                escapes[entry.name] = checked_mode(escape.of_type(str))
        flag = own["done_flag"].of_type(str) if "done_flag" in own else None
        paths[section][entry.name] = Paths(entry.name, None if flag is None else Setting(flag, flag))
    if not templates:
        raise TemplateError("the job has no templates, inputs or outputs", file=str(path))
    runs = _schedule(keys["schedule"], settings, templates) if "schedule" in keys else None
    records = _records(keys, settings)
    name = path.name.removesuffix(".toml").removesuffix(".stampmill")
    part = JobPart(name, templates, runs, inputs=paths["inputs"], outputs=paths["outputs"])
    files = [str(path), *(file for each in templates.values() for file in each.files)]
    job = JobFile(
        (replace(part, escapes=escapes, records=records),),
        files=tuple(dict.fromkeys([*files, *(records.paths if records else ())])),
        other_names=records.where.names_read if records and records.where else frozenset(),
        runs_once=runs is None,
        ignored=tuple((keys["ignore"].span, each) for each in _texts(keys, "ignore")),
    )
    for variable in added:  # a misspelt one would leave the default in force
        if variable.name not in job.names_read and (meant := meant_by_typo(variable.name, job.names_read)):
            hint = f"did you mean {meant!r}? If not, leave it out"
            raise TemplateError(f"nothing reads the variable {shown(variable.name)}", variable.span, hint=hint)
    return job


def _in_environment(document: TomlValue, name: str | None) -> tuple[Keys, list[TomlValue]]:
    """The keys that hold in the environment, and the variables that it alone defines."""
    keys = _spelt_out(document.members((*_KEYS, "env")))
    tables = keys.pop("env").members() if "env" in keys else {}
    environments = {each: _spelt_out(table.members(_KEYS)) for each, table in tables.items()}
    if name is None:
        return keys, []
    if name not in environments:
        hint = suggest(name, environments) if environments else f"add the table [env.{name}]"
        raise TemplateError(f"the job has no environment {shown(name)}", file=document.place.name, hint=hint)
    shared, own = (each["vars"].members() if "vars" in each else {} for each in (keys, environments[name]))
    return _overridden(keys, environments[name]), [own[each] for each in own if each not in shared]


def _spelt_out(keys: Keys) -> Keys:
    """Refuses unknown keys at any depth, and turns each template that is only a text into a table."""
    if "schedule" in keys:
        keys["schedule"].members((*_RULES, "from", "to"))
    for section in filter(keys.__contains__, _SECTIONS):
        entries = keys[section].members()
        for name, entry in entries.items():
            if isinstance(entry.content, dict):
                entry.members((*_TEXTS, *_OF_A_TEMPLATE, *["done_flag"] * (section != "templates")))
            else:
                entries[name] = replace(entry, content={"text": entry})
                if name in _KEYS:
                    hint = f"move it above the first [table]; if it is a template, write {name} = {{ text = ... }}"
                    raise TemplateError(f"{name} is a key of the job, but stands in {section}", entry.span, hint=hint)
    return keys


def _overridden(keys: Keys, changes: Keys, *, has_choices: bool = False) -> Keys:
    """Tables merge key by key. In a schedule or a template, a new rule or text takes the place of the old one."""
    dropped = [name for group in (_RULES, _TEXTS) if has_choices and changes.keys() & group for name in group]
    merged = {name: value for name, value in keys.items() if name not in dropped}
    for name, change in changes.items():
        if name in merged and isinstance(merged[name].content, dict) and isinstance(change.content, dict):
            is_choice = has_choices or name in ("schedule", *_SECTIONS)
            change = replace(change, content=_overridden(merged[name].content, change.content, has_choices=is_choice))
        merged[name] = change
    return merged


def _entries(keys: Keys) -> Iterator[tuple[str, TomlValue, Keys]]:
    for section in (name for name in keys if name in _SECTIONS):
        yield from ((section, entry, entry.members()) for entry in keys[section].members().values())


def _texts(keys: Keys, name: str) -> list[str]:
    return keys[name].texts() if name in keys else []


def _beside(settings: Settings, name: str) -> str:
    """A path of the job file, as it is reached from the current folder."""
    return name if "://" in name else os.path.join(os.path.dirname(str(settings.path)), os.path.expanduser(name))


def _settings(keys: Keys, rule: Keys, given: Settings) -> Settings:
    """What the caller gives wins over the file."""
    settings = _with_options(keys, given)
    if "tz" in keys:
        with blamed_on(keys["tz"].span):
            settings = replace(settings, zone=given.zone or zone_setting(keys["tz"].of_type(str)))
    own = keys["vars"].members() if "vars" in keys else {}
    places = {name: f"{given.path}, line {value.span.line}" for name, value in own.items() if name not in given.vars}
    steps = (rule[name].of_type(str) for name in ("every", "cron") if name in rule)
    return replace(
        settings.with_vars({name: value.plain() for name, value in own.items()} | {**given.vars, **given.times}),
        places={**places, **given.places},
        per_record=given.per_record.union(_texts(keys, "per_record")),
        options={**settings.options, **given.options},
        shares_options=True,
        schedule_rule=given.schedule_rule or next(steps, None),
        has_untyped_columns=given.has_untyped_columns or "records" in keys,
    )


def _with_options(keys: Keys, settings: Settings) -> Settings:
    """Adds the keys that the whole file or one template may have."""
    options = dict(settings.options)
    for name in keys.keys() & _OPTIONS.keys():
        option, key = _OPTIONS[name], keys[name]
        with blamed_on(key.span):
            value = key.content if option.check else key.of_type(bool if option.kind == "flag" else str)
            options[name] = option.checked(_beside(settings, value) if option.kind in ("file", "folder") else value)
    return replace(settings, options=options, trusted=settings.trusted.union(_texts(keys, "trusted")))


def _template(entry: TomlValue, keys: Keys, settings: Settings) -> Parsed:
    dialect = None
    if "dialect" in keys:
        with blamed_on(keys["dialect"].span):
            dialect = dialects.named(keys["dialect"].of_type(str)).name
    if ("text" in keys) == ("file" in keys):
        raise TemplateError("a template needs exactly one of text and file", entry.span)
    if "text" in keys:
        source, files = keys["text"].source(), []
        if not dialect and source.text.endswith(TEXT_SUFFIXES) and os.path.isfile(_beside(settings, source.text)):
            hint = f'write {{ file = "{source.text}" }}, or give dialect to keep the text as it is'
            raise TemplateError("this is a file, and not a template's own text", source.span(), hint=hint)
    else:
        settings = replace(settings, path=(path := Path(_beside(settings, keys["file"].of_type(str)))))
        source, files = read_source(path, keys["file"].span), [str(path)]
        source = replace(source, text=source.text.removesuffix("\n"))
    source = scope.named(entry.name, source)
    parsed = scope.read_discreetly(source, lambda text: dialects.parse(text, dialect, settings), settings)
    return replace(parsed, files=(*files, *parsed.files), trusted=settings.trusted)


def _schedule(table: TomlValue, settings: Settings, templates: dict[str, Parsed]) -> Schedule:
    """As on the command line, `cron` follows the rules of a dialect that has its own."""
    keys = table.members()
    rule = {name: keys[name].of_type(str) for name in _RULES if name in keys}
    own_rules = (dialects.named(each.dialect).cron_rules for each in templates.values() if "cron" in rule)
    cron_rules = next(filter(None, own_rules), None)
    start, end = (keys[name].plain() if name in keys else None for name in ("from", "to"))
    with blamed_on(table.span):
        tz = settings.zone or (cron_rules and "UTC")
        runs = schedule(start or end or "today", end, tz=tz, cron_rules=cron_rules, **rule)
    return replace(runs, is_floating=start is None)


def _records(keys: Keys, settings: Settings) -> RecordFiles | None:
    if not (paths := tuple(_beside(settings, name) for name in _texts(keys, "records"))):
        for name in filter(keys.__contains__, _OF_RECORDS):
            raise TemplateError(f"{name} needs records", keys[name].span)
        return None
    for path in paths:
        count_as_read(Path(path))
    headers = keys["column"].members() if "column" in keys else {}
    return RecordFiles(
        paths,
        {name: (keys[name].of_type(kind), keys[name].span) for name, kind in _LAYOUT.items() if name in keys},
        {name: header.of_type(str) for name, header in headers.items()},
        parse_condition(keys["where"].source(), settings) if "where" in keys else None,
    )
