"""Digests, and the buckets of Iceberg and Kafka."""

from __future__ import annotations

from functools import partial

from stampmill.compiler import build
from stampmill.compiler.build import const
from stampmill.compiler.schema import TEXT
from stampmill.compiler.tree import Node
from stampmill.dialects.common.python_values import model
from stampmill.dialects.common.python_values.calls import Member, Table
from stampmill.dialects.common.python_values.integers import Int
from stampmill.dialects.common.python_values.model import Named, Numeral, Object, Value
from stampmill.dialects.common.python_values.text_methods import constant_text
from stampmill.dialects.common.python_values.times import Time
from stampmill.errors import Span, TemplateError
from stampmill.frozen import frozen
from stampmill.ops.hashes import murmur3
from stampmill.ops.table import Op
from stampmill.ops.values import Type
from stampmill.time.civil import DAY
from stampmill.time.zones import NAIVE

_DIGESTS = ("md5", "sha1", "sha256")


@frozen(eq=False)
class Encoded(Object):
    description = "bytes"
    source: Node


@frozen(eq=False)
class Hasher(Object):
    description = "a hash object with no .hexdigest()"
    kinds = ("hash",)
    digits: Node


def _encode(text: Node, span: Span, encoding: Node | None = None) -> Encoded:
    if encoding and constant_text(encoding, "the encoding", span).lower().replace("-", "") != "utf8":
        raise TemplateError("text can only be encoded as UTF-8", span, hint="write encode()")
    return Encoded(text)


def _hash(name: str, span: Span, value: Node) -> Node:
    op, type = (Op.DIGEST, Type.TEXT) if name in _DIGESTS else (Op.CHECKSUM, Type.INT)
    return build.make(op, type, [value], name, span)


def _of_bytes(name: str, span: Span, data: Value) -> Value:
    if not isinstance(data, Encoded):
        raise model.wrong_type("bytes must stand here", data, span, f"write x.encode(), or in short {name}(x)")
    hashed = _hash(name, span, data.source)
    return Hasher(hashed) if name in _DIGESTS else hashed


def _bucket(hashed: Node, count: Node, span: Span) -> Node:
    checked = Int(count).unless(Int(count).compare("le", 0), "the number of buckets must be above 0, not {}", span)
    return (Int(build.make(Op.BITWISE, Type.INT, [hashed, const((1 << 31) - 1)], "and"), span) % checked).node


def _hash_of_bytes(is_uuid: bool, text: str) -> int:
    """Iceberg hashes a UUID's 16 bytes, and a decimal's digits in the fewest bytes of two's complement."""
    if is_uuid:
        return murmur3(bytes.fromhex(text.replace("-", "")))
    unscaled = int(text.replace(".", ""))
    return murmur3(unscaled.to_bytes(max(unscaled, ~unscaled).bit_length() // 8 + 1, signed=True))


def _iceberg_hash(span: Span, given: Value) -> Value:
    value, kind = (given.value, given.kind) if isinstance(given, Named) else (given, TEXT)
    if isinstance(value, model.Choice):
        return model.each_branch(value, partial(_iceberg_hash, span))
    if isinstance(given, Named) and given.is_untyped:
        cause = "the bucket of {} differs for a number and for text, and -D and CSV do not say which it is"
        hint = f"write int({given.span.text}) or str({given.span.text}), as the table has it"
        failure = build.fail(cause, given.cell, span=span, hint=hint)
        value = build.select(build.succeeds(build.parse_int(given.cell)), failure, given.cell)
    if isinstance(value, Time):  # a timestamp with no zone is hashed as its clock shows it
        millis = value.wall(span) if value.is_date or kind.zone is NAIVE else value.epoch(span)
        value = (millis // DAY if value.is_date else millis * 1000 + Int(value.remainder)).node
    key = model.as_number(value, span) if isinstance(value, Numeral) else value
    if isinstance(key, Numeral) or (isinstance(key, Node) and kind.is_uuid):
        text = key.digits if isinstance(key, Numeral) else key
        return build.call(_hash_of_bytes, const(kind.is_uuid), text, span=span)
    if isinstance(key, Node) and (key.type in (Type.TEXT, Type.INT) or model.is_null(key)):
        return _hash("murmur3", span, key)
    cause = f"Iceberg has buckets of text, integers, decimals, UUIDs, dates and times, not of {model.describe(key)}"
    return build.fail(cause, span=span)


def _iceberg_bucket(span: Span, x: Value, n: Node) -> Node:
    return _bucket(model.settled(model.when_typed(_iceberg_hash, span, x), Type.INT, span), n, span)


FUNCTIONS = {
    **{name: Member(partial(_hash, name), "value: str, /") for name in (*_DIGESTS, "crc32")},
    **{f"hashlib.{name}": Member(partial(_of_bytes, name), "data, /") for name in _DIGESTS},
    "zlib.crc32": Member(partial(_of_bytes, "crc32"), "data, /"),
    "iceberg_bucket": Member(_iceberg_bucket, "x, n: int", is_raw=True),
    "kafka_partition": Member(lambda span, key, n: _bucket(_hash("murmur2", span, key), n, span), "key: text, n: int"),
}
MEMBERS: dict[str, Table] = {
    "text": {"encode": Member(_encode, "[encoding: text]")},
    "hash": {"hexdigest": Member(lambda hasher, span: hasher.digits)},
}
