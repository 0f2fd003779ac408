"""A lone DataArts template: `${name}` parameters and `#{...}` expressions."""

from stampmill.compiler.parsed import Parsed
from stampmill.dialects.common.scope import to_parsed
from stampmill.dialects.common.settings import Settings
from stampmill.dialects.dataarts.scope import VariableScope
from stampmill.errors import Source


def parse(source: Source, settings: Settings) -> Parsed:
    return to_parsed(VariableScope(settings).expand(source), "dataarts", settings)
