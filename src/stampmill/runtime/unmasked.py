"""The names by which `diff` reads its two versions."""

from collections.abc import Callable

from stampmill.compiler.parsed import Parsed
from stampmill.runtime.options import Options

load_comparable = Options.load


def parse_comparable(options: Options, parse: Callable[[Options], Parsed]) -> Parsed:
    return parse(options)
