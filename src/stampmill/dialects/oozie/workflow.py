"""A workflow: the arguments of its actions, as far as they are known before it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from stampmill.compiler.masking import known_text
from stampmill.dialects.common.xml_tree import Element, trimmed
from stampmill.dialects.oozie.coordinator import ConfiguredValue, application_name, configuration, hand_on
from stampmill.dialects.oozie.evaluator import ElScope
from stampmill.dialects.oozie.files import Files, settings_in
from stampmill.dialects.oozie.flow import Reach, find_reach
from stampmill.dialects.oozie.model import read_setting, to_text
from stampmill.dialects.oozie.properties import Properties
from stampmill.dialects.oozie.times import Server
from stampmill.dialects.oozie.values import ElValue
from stampmill.errors import Source
from stampmill.jobs.model import Setting
from stampmill.redaction import secrets_in

_NO_ARGUMENTS = ("ok", "error", "info", "default")
_SECRET = "password"  # the name under which an argument is masked whole
_COMMAND_KEPT = 500
Argument = tuple[str, str, Source]  # its column, the name that tells whether it is a secret, and its text


class Workflow:
    def __init__(
        self,
        path: Path,
        app_path: ElValue,
        properties: Properties,
        server: Server,
        files: Files,
        inherited_globals: tuple[Element, ...] = (),
    ) -> None:
        self.path = path
        self.root = root = files.xml(path, "workflow-app")
        self.properties = files.with_defaults(properties.for_workflow(), path, root, "config-default.xml")
        scope = ElScope(self.properties, server, {"wf:appPath": lambda _: app_path})
        self.scope = scope.with_functions({"wf:name": partial(application_name, root, scope)})
        self._globals = (*inherited_globals, *root.all("global"))

    @property
    def name(self) -> Setting[str] | None:
        name = self.root.attributes.get("name")
        return read_setting(name, self.scope, to_text) if name else None

    @cached_property
    def reach(self) -> dict[Element, Reach]:
        return find_reach(self.root, self.scope)

    def start(self, call: Element, path: Path, app_path: ElValue, files: Files) -> Workflow:
        """Gives the workflow at `path`, as the <sub-workflow> element `call` starts it.

        Oozie adds the configuration in <global> to that of the call, and propagates <global> with the properties.
        """
        settings: dict[str, ConfiguredValue] = {}
        for holder in (*self._globals, call):
            settings |= {name: value for name, value in configuration(holder, self.scope).items() if value[0].text}
        inherits = call.first("propagate-configuration") is not None
        properties = hand_on(settings, self.properties, inherits=inherits)
        return Workflow(path, app_path, properties, self.scope.server, files, self._globals if inherits else ())

    def arguments(self, node: Element, column: str) -> list[Argument]:
        """Gives the arguments of an action, a decision or <global>. Their columns' names start with `column`."""
        bodies = [node] if node.name == "global" else _bodies(node)
        return [argument for body in bodies for argument in self._arguments(body, column)]

    def _arguments(self, element: Element, column: str, command: str = "") -> Iterator[Argument]:
        """Yields an element's arguments. `command` is the command line so far, which may make one a secret."""
        if element.name == "configuration":
            for written_name, value in settings_in(element):
                name = known_text(self.scope.text(written_name).value.node) or written_name.text
                yield f"{column}.{name}", name, value or Source("")
            return
        for name, value in element.attributes.items():
            if name not in ("to", "schemaLocation"):
                yield f"{column}.{name}", name, value
        if trimmed(element.text).text or element.name in ("arg", "argument"):
            yield column, _SECRET if _completes_a_secret(command, element) else element.name, element.text
        totals = Counter(child.name for child in element.children)
        seen: Counter[str] = Counter()
        command = ""
        for child in element.children:
            seen[child.name] += 1
            label = child.name if totals[child.name] == 1 else f"{child.name}[{seen[child.name]}]"
            if child.name == "case":
                label = f"case.{child.attribute('to').text}"
            if child.name not in _NO_ARGUMENTS:
                yield from self._arguments(child, f"{column}.{label}", command)
            if child.name in ("exec", "command", "arg", "args", "argument"):
                command = f"{command}{trimmed(child.text).text} "[-_COMMAND_KEPT:]


def _bodies(node: Element) -> list[Element]:
    return [body for body in node.children if body.name not in _NO_ARGUMENTS]


def kind_of(node: Element) -> str:
    return node.name if node.name == "decision" else next((body.name for body in _bodies(node)), "")


def _completes_a_secret(command: str, element: Element) -> bool:
    """Whether an argument is a secret only because of those before it, as the one after `--password` is."""
    text = trimmed(element.text).text
    if not command or element.name not in ("arg", "args", "argument") or secrets_in(text):
        return False
    return any(end > len(command) for _, end in secrets_in(command + text))
