"""`stampmill match`."""

from __future__ import annotations

from itertools import chain
from typing import Any, get_args

import click

from stampmill.cli.options import OUTPUT, command, dialect_options, hidden
from stampmill.cli.request import LISTING, ROOT, THREADS, OutputOptions, Request
from stampmill.cli.results import deliver_table
from stampmill.cli.subject import FILE, TEXT, Subject
from stampmill.cli.terminal import tell
from stampmill.compiler.diagnostics import counted
from stampmill.io.stores.filesystems import shown_path
from stampmill.io.stores.listings import Listing
from stampmill.io.stores.walking import Stores
from stampmill.match.matcher import ListedPaths, matcher_of
from stampmill.records.arrow import no_rows
from stampmill.records.inputs import OnError


@command(
    TEXT,
    FILE,
    LISTING,
    ROOT,
    *Subject.declared(),
    *dialect_options("template"),
    THREADS,
    *(hidden(each) if each.name == "on_null" else each for each in OutputOptions.declared()),
    OUTPUT.one(
        "--on-error",
        None,
        "With null, a path that has two readings is left out.",
        click.Choice(get_args(OnError)),
        "raise",
    ),
)
def match(on_error: OnError, **given: Any) -> None:
    """Gives each path with the first instant and the variables for which the template gives it. It only reads.

    A file in a folder that the template names matches too. Other paths are left out and counted.

    stampmill match 's3://lake/{table}/dt={at:%Y-%m-%d}' --listing examples/listings/orders.txt
    """
    request, listing, root = Request(given), given["listing"], given["root"]
    if not (listing or root):
        raise click.UsageError("give the paths, with either --listing or --root")
    template = request.subject.path_template()
    paths = ListedPaths(matcher := matcher_of(template._runner), root, request.threads, on_error)
    entries = Stores(root).everything() if listing is None else Listing(listing, template.engine).paths()
    deliver_table(request, chain([no_rows(paths.schema)], paths.matching(entries)), template.files)
    if left_out := paths.count - paths.matched:
        tell(f"left out {counted(left_out, 'path')} that did not match, of {paths.count:,}")
    if paths.example and not paths.matched:
        expected = matcher.example()
        tell(f"  expected a path like: {shown_path(expected)}\n  found:                {shown_path(paths.example)}")
