"""What a test says when one of the libraries of `make test-lowest` lacks a feature."""

from importlib.metadata import version

import pytest
from packaging.version import Version


def is_before(library, first):
    return Version(version(library)) < Version(first)


def needs(library, first, feature):
    return pytest.mark.skipif(is_before(library, first), reason=f"{library} {version(library)} lacks {feature}")
