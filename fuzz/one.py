"""Runs one target under atheris: `python -m fuzz.one TARGET [libFuzzer's arguments]`."""

import os
import pkgutil
import sys
from functools import partial
from importlib import import_module

import atheris


def main(name, *arguments):
    with atheris.instrument_imports(include=["stampmill"], enable_loader_override=False):
        import stampmill

        # stampmill imports its parts on first use, which would be too late to instrument them.
        for module in pkgutil.walk_packages(stampmill.__path__, "stampmill."):
            if not module.name.startswith(("stampmill.integrations.", "stampmill.cli", "stampmill.__main__")):
                import_module(module.name)
    from fuzz import targets

    arguments = [argument if argument.startswith("-") else os.path.abspath(argument) for argument in arguments]
    with targets.sandbox():
        atheris.Setup([sys.argv[0], *arguments], partial(targets.run, name))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
