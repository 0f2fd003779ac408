"""Expands macros and includes to one text, in which a mark stands for each use of a variable, and traces the steps."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path, PurePosixPath

from stampmill.compiler import budget
from stampmill.compiler.budget import check_depth
from stampmill.dialects.common.scripts import DROPPED, Includes, Script, TrailStep, remove_dropped
from stampmill.dialects.common.settings import Settings, as_text
from stampmill.dialects.goldengate.reader import Fragment, FragmentReader, Macro, MacroCall, MacroTable, VariableUse
from stampmill.errors import Span, TemplateError
from stampmill.ops.values import check_length
from stampmill.redaction import MASK, without_passwords

VARIABLE_MARK = re.compile("\ud801([0-9]+)\ud802")
_CUT_MARK = re.compile("\ud801[0-9]*")
_MACROCHAR_MARK = "\ud803"
QUOTED_OR_COMMENT = re.compile(r"""(?P<quoted>'[^']*+'|"[^"]*+")|(?P<comment>--[^\n]*+)""")
_HASH_WORD = re.compile(r"(?<![\w$#])#\w")
_ON_A_SERVER = re.compile(r"[/~$%]|[A-Za-z]:")
_VENDORS_FOLDER = re.compile("dir[a-z]{3}")  # such as dirprm and dirmac
_STEPS_OF_A_FRAGMENT, _CHARACTERS_IN_A_STEP = 10, 16
_Item = str | Callable[[Sequence[str]], str]  # text, or what gives it for the arguments of a macro's call
_TEXT_KEPT = 400
_TEXT_SHOWN = 160
_ARGUMENTS_SHOWN = 20


class _InstallationIncludes(Includes):
    """Paths are written from the vendor's installation folder, or from the root of a server that we are not on."""

    def candidates(self, path: str, entry_folder: Path, own_folder: Path) -> Iterable[Path]:
        folders = (entry_folder, Path(os.path.normpath(entry_folder / "..")), own_folder)
        parts = PurePosixPath(path).parts
        # Only the way to the installation may be dropped. Without its own folder, a name could be another file's.
        endings = [parts[dropped:] for dropped in range(max(1, len(parts) - 1) if _ON_A_SERVER.match(path) else 1)]
        for ending in endings:
            yield from (folder.joinpath(*ending) for folder in folders)
        is_in_vendors_folder = len(endings[-1]) == 2 and _VENDORS_FOLDER.fullmatch(endings[-1][0])
        if is_in_vendors_folder and not any(os.path.isdir(folder / endings[-1][0]) for folder in folders):
            yield from (folder / parts[-1] for folder in (entry_folder, own_folder))  # a copy with no such folders


class Preprocessor:
    def __init__(self, settings: Settings) -> None:
        self.names = MacroTable()
        self.includes = _InstallationIncludes(settings.path)
        self.trail = self.includes.trail
        self.variables: list[VariableUse] = []  # by the number in a mark
        self.passwords: set[str] = set()  # variables that may hold one
        self.first_uses: dict[str, tuple[Span, tuple[TrailStep, ...]]] = {}  # by variable
        self.in_paths: list[VariableUse] = []
        self._settings = settings
        self._marks: dict[VariableUse, str] = {}
        self._known: dict[tuple[object, ...], list[_Item]] = {}
        self._character_set_at: Span | None = None
        self._active: list[Macro] = []
        self._nesting = 0
        self._is_obeying = False
        self._variables_in_call: set[str] = set()
        self._has_password_in_call = False

    def output(self, script: Script) -> str:
        """The whole text. It keeps MACROCHAR if a word starts with #, which GoldenGate would else take for a macro."""
        text, character = self._expand(Fragment(script, 0, len(script.text)), ()), self.names.character
        is_needed = character != "#" and _HASH_WORD.search(
            VARIABLE_MARK.sub(self._known_value, QUOTED_OR_COMMENT.sub("", text))
        )
        return remove_dropped(text.replace(_MACROCHAR_MARK, f"MACROCHAR {character}" if is_needed else DROPPED))

    def _known_value(self, mark: re.Match[str]) -> str:
        name = self.variables[int(mark[1])].name
        return str(self._settings.vars.get(name, name))

    def _items(self, fragment: Fragment) -> Iterator[_Item]:
        """Reads lazily, since a name's meaning depends on what is declared before it. The items are kept for reuse."""
        key = (fragment.script if fragment.role == "file" else fragment, self._character_set_at, len(self.names.macros))
        if key in self._known:
            yield from self._known[key]
            return
        (text, source), written = fragment.script, fragment.start
        budget.spend((fragment.end - written) // _CHARACTERS_IN_A_STEP, source.span(written, written))
        reader, items = FragmentReader(fragment, self.names), list[_Item]()
        while token := reader.next():
            start = token.start("definition") if token.lastgroup == "definition" else token.start()
            items += [text[written:start], self._item(reader, token)]
            written = reader.position
            yield from items[-2:]
        items.append(text[written : fragment.end] + "\n" * (reader.ends_in_comment and fragment.role != "file"))
        yield items[-1]
        self._known[key] = items

    def _item(self, reader: FragmentReader, token: re.Match[str]) -> _Item:
        match token.lastgroup:
            case "mark":
                use = reader.use(token.start())
                if isinstance(use, MacroCall):
                    return partial(self._call, use)
                return itemgetter(use) if isinstance(use, int) else use
            case "variable":
                return partial(self._mark, reader.variable(token))
            case "include":
                return partial(self._include, token["include"].upper() == "OBEY", *reader.include(token))
            case "definition" if token["definition"].upper() == "MACRO":
                return self._define(reader.definition(token))
            case "definition":
                return self._set_character(*reader.macro_character(token))
        return token[0]

    def _expand(self, fragment: Fragment, arguments: Sequence[str]) -> str:
        parts = []
        size = 0
        for item in self._items(fragment):
            text = item if isinstance(item, str) else item(arguments)
            parts.append(text)
            size += len(text)
            check_length(size)
        budget.spend(_STEPS_OF_A_FRAGMENT + len(parts), characters=size)
        return "".join(parts)

    def _mark(self, variable: VariableUse, _: Sequence[str]) -> str:
        if variable not in self._marks:
            self._marks[variable] = f"\ud801{len(self.variables)}\ud802"
            self.variables.append(variable)
            if variable.name not in self.first_uses:
                self.first_uses[variable.name] = variable.span, self.trail.steps
        if variable.is_password:
            self.passwords.add(variable.name)
        self._variables_in_call.add(variable.name)
        return self._marks[variable]

    def _for_trace(self, text: str) -> str:
        """The trace is text and no tree, so its passwords are masked here."""
        named = VARIABLE_MARK.sub(
            lambda mark: "?" + self.variables[int(mark[1])].name, remove_dropped(text[:_TEXT_KEPT])
        )
        start = _CUT_MARK.sub("", named)
        line = " ".join((start if self._settings.show_secrets else without_passwords(start)).split())
        return line[:_TEXT_SHOWN] + "..." * (len(line) > _TEXT_SHOWN or len(text) > _TEXT_KEPT)

    def _define(self, macro: Macro) -> str:
        name = macro.name[1:].casefold()
        if first := self.names.macros.get(name):
            hint = f"the first definition is at {first.span}"
            raise TemplateError(f"the macro {macro.name} is defined twice", macro.span, hint=hint)
        self.names.macros[name] = macro
        return DROPPED

    def _set_character(self, character: str, span: Span) -> str:
        if self._character_set_at:
            raise TemplateError(
                "MACROCHAR may be given only once", span, hint=f"the first is at {self._character_set_at}"
            )
        if self.names.macros:
            raise TemplateError("MACROCHAR must come before the first MACRO", span)
        self.names.character, self._character_set_at = character, span
        return _MACROCHAR_MARK

    def _call(self, call: MacroCall, given: Sequence[str]) -> str:
        """A password can travel through any macro of a call, so all of an outermost call that touches one is masked."""
        if self._nesting:
            return self._expand_call(call, given)
        first_step = len(self.trail.traced)
        self._variables_in_call, self._has_password_in_call = set(), False
        text = self._expand_call(call, given)
        if self._has_password_in_call:
            for _, _, values in () if self._settings.show_secrets else self.trail.traced[first_step:]:
                values.update(dict.fromkeys(values, MASK))
            self.passwords |= self._variables_in_call
        return text

    def _expand_call(self, call: MacroCall, given: Sequence[str]) -> str:
        macro = call.macro
        if macro in self._active:
            circle = " -> ".join(one.name for one in [*self._active[self._active.index(macro) :], macro])
            raise TemplateError(f"the macro {macro.name} calls itself: {circle}", call.span)
        check_depth(self._nesting + 1, "the call", call.span)
        macro.is_called = True
        self._has_password_in_call |= call.is_password or macro.takes_password
        self._nesting += 1
        with self.trail.step(f"call {macro.name}", f"in the call of {macro.name}", call.span) as values:
            arguments = [self._expand(argument, given) for argument in call.arguments]
            self._active.append(macro)
            text = self._expand(macro.body, arguments)
        self._active.pop()
        self._nesting -= 1
        if values is not None:
            named = zip(macro.parameters, arguments[:_ARGUMENTS_SHOWN], strict=False)
            values |= {f"{name} =": self._for_trace(value) for name, value in named} | {"gives": self._for_trace(text)}
        return call.comments + text

    def _include(self, is_obey: bool, written: Fragment, span: Span, given: Sequence[str]) -> str:
        if is_obey and self._is_obeying:
            raise TemplateError("an obeyed file may not use OBEY", span, hint="use INCLUDE, which nests")
        path = VARIABLE_MARK.sub(self._value_in_path, remove_dropped(self._expand(written, given)))
        path = path.removesuffix(";").strip()
        if len(path) > 1 and path[0] == path[-1] and path[0] in "'\"":
            path = path[1:-1]
        was_obeying = self._is_obeying
        with self.includes.open_file(path, span, "obey" if is_obey else "include") as script:
            self._is_obeying |= is_obey
            text = self._expand(Fragment(script, 0, len(script.text)), ())
        self._is_obeying = was_obeying
        # The directive's own line goes. A line break before it ends any comment that the file ends in.
        return text + "\n" * (text[-1:] not in ("", "\n")) + DROPPED

    def _value_in_path(self, mark: re.Match[str]) -> str:
        name, span, *_ = variable = self.variables[int(mark[1])]
        if name not in self._settings.vars or name in self._settings.per_record:
            hint = f"give it one value with vars (-D {name}=...)"
            raise TemplateError(f"?{name} has no fixed value, and a column cannot choose a file", span, hint=hint)
        self.in_paths.append(variable)
        return as_text(name, self._settings.vars[name])
