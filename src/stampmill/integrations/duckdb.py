"""A template as a vectorised SQL function in DuckDB."""

from __future__ import annotations

from collections.abc import Iterable
from inspect import Parameter, Signature
from typing import Any

import duckdb

from stampmill.errors import UsageError
from stampmill.integrations.sources import Column, Sources
from stampmill.records.inputs import EpochUnit, OnError
from stampmill.records.libraries import DUCKDB_LOSSY, DUCKDB_LOSSY_TYPES, from_duckdb
from stampmill.template import Template, checked_template

_INSTANT, _ZONE = object(), object()


def register(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    template: Template,
    *,
    columns: Iterable[str] = (),
    at_format: str | None = None,
    at_unit: EpochUnit | None = None,
    tz_column: bool = False,
    on_error: OnError = "raise",
) -> None:
    """Adds the function `name`. It takes the instant, then `template.variables` in order, each of any type.

    Next come any further `columns`, which the template can do without, and with `tz_column` the name of the row's zone.
    """
    variables = {name: name for name in (*checked_template(template).variables, *columns)}
    given = Sources(template, _INSTANT, variables, at_format, at_unit, _ZONE if tz_column else None, on_error)
    arguments = [_INSTANT, *variables, *[_ZONE] * bool(tz_column)]
    order = [arguments.index(source) for source in given.expressions]

    def call(*passed: Column) -> Column:
        return given.function([from_duckdb(passed[position]) for position in order])

    # DuckDB counts the parameters. They have no types, as a cast to TIMESTAMPTZ would put a naive time in the
    # session's zone, and not the template's.
    parameters = [Parameter(f"argument_{number}", Parameter.POSITIONAL_ONLY) for number in range(len(arguments))]
    call.__dict__["__signature__"] = Signature(parameters)
    try:
        is_free = _free_name(connection, name)
        create: Any = connection.create_function  # its stubs ask for enums, whose module differs between versions
        create(name, call, None, "VARCHAR", type="arrow", null_handling="special")
        if is_free:  # a macro would hide the other functions of that name, such as DuckDB's own `format`
            connection.execute(_type_checking_macro(name, [each.name for each in parameters], template.uses_time))
    except duckdb.Error as error:
        raise UsageError(f"DuckDB refuses the function {name!r}: {error}") from None


def _free_name(connection: duckdb.DuckDBPyConnection, name: str) -> bool:
    """Drops the macro that `remove_function` leaves behind, and tells whether no function has the name now."""
    query = "SELECT macro_definition FROM duckdb_functions() WHERE lower(function_name) = lower(?)"
    found = [definition or "" for (definition,) in connection.execute(query, [name]).fetchall()]
    if len(found) == 1 and DUCKDB_LOSSY in found[0]:
        connection.execute(f"DROP MACRO temp.main.{_quoted(name)}")
        return True
    return not found


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _type_checking_macro(name: str, parameters: list[str], uses_time: bool) -> str:
    """Only SQL can see an argument's own type, so a macro stands in front of the function. The optimiser removes it."""
    arguments = [
        f"CASE WHEN typeof({each}) NOT LIKE 'ENUM%' AND regexp_matches(typeof({each}), '{DUCKDB_LOSSY_TYPES}') "
        f"THEN error(format('{DUCKDB_LOSSY}', typeof({each}))) ELSE {each} END"
        if position or uses_time
        else each
        for position, each in enumerate(parameters)
    ]
    call = f"system.main.{_quoted(name)}({', '.join(arguments)})"
    return f"CREATE TEMP MACRO {_quoted(name)}({', '.join(parameters)}) AS {call}"
