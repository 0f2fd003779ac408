"""The functions that take HCatalog's URIs apart: `hcat://host:port/db/table/k1=v1;k2=v2`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from stampmill.compiler import build, dates
from stampmill.compiler.build import const
from stampmill.compiler.tree import Node
from stampmill.dialects.oozie import texts
from stampmill.dialects.oozie.events import EventReader
from stampmill.dialects.oozie.operators import is_word
from stampmill.errors import DataError, Span, shown
from stampmill.ops.values import Function, Type

_URI = re.compile(r"\w++://[^/]++/([^/]++)/([^/]++)(?:/([^/]*+))?/*+")
_SERVERS = re.compile(r",\w++://")  # of a list of metastores


class _Uri(NamedTuple):
    database: str
    table: str
    partition: dict[str, str]


def _parse_uri(uri: str) -> _Uri:
    match = _URI.fullmatch(_SERVERS.sub(",", uri))
    pairs = [unquote(pair).split("=") for pair in (match[3] or "").split(";") if pair] if match else []
    if match is None or any(len(pair) != 2 or not pair[1] for pair in pairs):
        raise DataError("the event's URI is not of the form hcat://host:port/db/table/k1=v1;k2=v2")
    return _Uri(unquote(match[1]), unquote(match[2]), {pair[0]: pair[1] for pair in pairs})


def _database(uri: str) -> str:
    return _parse_uri(uri).database


def _table(uri: str) -> str:
    return _parse_uri(uri).table


def _filter(uri: str, equals: str) -> str:
    return "(" + " AND ".join(f"{key}{equals}'{value}'" for key, value in _parse_uri(uri).partition.items()) + ")"


def _for_export(uri: str) -> str:
    return ",".join(f"{key}='{value}'" for key, value in _parse_uri(uri).partition.items())


def _storing_spec(uri: str) -> str:
    return "'" + ",".join(f"{key}={value}" for key, value in _parse_uri(uri).partition.items()) + "'"


def _value_if_any(uri: str, key: str) -> str:
    return _parse_uri(uri).partition.get(key, "")


def _value(uri: str, key: str) -> str:
    if not (value := _value_if_any(uri, key)):
        raise DataError(f"the event's URI has no partition key {shown(key)}")
    return value


def _extreme(choose: Callable[..., str], values: str) -> str:
    return choose(values.split("="), key=lambda value: value.encode("utf-16-be"))


def _apply_to_uri(read: Callable[..., str], span: Span, *arguments: Node) -> Callable[[Node], Node]:
    """Where only numbers vary in a URI, it is taken apart now, and no row needs a call."""

    def render(uri: Node) -> Node:
        varying = [piece for piece in uri.parts if not piece.is_const]
        if not all(map(dates.spells_integer, varying)) or not all(argument.is_const for argument in arguments):
            return build.call(Function(f"hcat{read.__name__}", read, Type.TEXT), uri, *arguments, span=span)
        marks = texts.Marks()
        return marks.tree(read(marks.string(uri), *(argument.value for argument in arguments)))

    return render


def _of_first(read: Callable[..., str]) -> Callable[..., Node]:
    """A function of an event's first URI. The call's span comes after its arguments."""
    return lambda event, *arguments: event.of_first(_apply_to_uri(read, arguments[-1], *arguments[:-1]))


def _partition_filter(event: EventReader, kind: Node, span: Span) -> Node:
    equals = build.select(is_word(kind, "pig"), const("=="), const("="))
    return event.join_uris(_apply_to_uri(_filter, span, equals), " OR ")


def _partition_extreme(choose: Callable[..., str], event: EventReader, key: Node, span: Span) -> Node:
    values = event.join_uris(_apply_to_uri(_value, span, key), "=")  # no value holds one
    if len(event.listed) == 1 and not event.listed[0].numbers:
        return values
    return build.call(Function(f"hcat_{choose.__name__}", partial(_extreme, choose), Type.TEXT), values, span=span)


def _input_partitions(event: EventReader, kind: Node, span: Span) -> Node:
    has_one = build.compare("le", build.length(event.join_uris(lambda _: const("x"), "")), const(1))
    too_many = build.fail("dataInPartitions takes an input of one instance only", span=span)
    unknown = build.fail("dataInPartitions knows only the type 'hive-export', not {}", kind, span=span)
    exported = build.select(has_one, event.of_first(_apply_to_uri(_for_export, span)), too_many)
    return build.select(build.compare("eq", kind, const("hive-export")), exported, unknown)


FUNCTIONS: dict[str, Callable[..., Node]] = {
    "coord:databaseIn": _of_first(_database),
    "coord:databaseOut": _of_first(_database),
    "coord:tableIn": _of_first(_table),
    "coord:tableOut": _of_first(_table),
    "coord:dataInPartitionFilter": _partition_filter,
    "coord:dataInPartitionMin": partial(_partition_extreme, min),
    "coord:dataInPartitionMax": partial(_partition_extreme, max),
    "coord:dataInPartitions": _input_partitions,
    "coord:dataOutPartitions": _of_first(_storing_spec),
    "coord:dataOutPartitionValue": _of_first(_value_if_any),
}
