"""Hashes of one value, and the reading of a digest's digits."""

import re
import struct
import zlib

from stampmill.errors import DataError, shown
from stampmill.ops.numbers import arith
from stampmill.ops.values import checked_int

_WORD = (1 << 32) - 1
_MOST_DIGITS = 4000  # Python refuses a few more, since reading them takes quadratic time
_DIGITS = re.compile(rf"[+-]?[0-9A-Za-z]{{1,{_MOST_DIGITS}}}")


def digest(name: str, text: str) -> str:
    import hashlib

    return hashlib.new(name, text.encode(), usedforsecurity=False).hexdigest()


def _words(data: bytes) -> tuple[tuple[int, ...], int]:
    """The whole words of four bytes, and the bytes after them as one number."""
    count = len(data) // 4
    return struct.unpack_from(f"<{count}I", data), int.from_bytes(data[4 * count :], "little")


def _murmur2(data: bytes) -> int:
    """With Kafka's seed."""
    factor, (words, tail), state = 0x5BD1E995, _words(data), 0x9747B28C ^ len(data)
    for word in (each * factor & _WORD for each in words):
        state = (state * factor ^ (word ^ word >> 24) * factor) & _WORD
    if len(data) % 4:
        state = (state ^ tail) * factor & _WORD
    state = (state ^ state >> 13) * factor & _WORD
    return state ^ state >> 15


def _rotated(word: int, bits: int) -> int:
    return (word << bits | (word & _WORD) >> 32 - bits) & _WORD


def murmur3(data: bytes) -> int:
    """The form with 32 bits and the seed 0."""
    (words, tail), state = _words(data), 0
    *mixed, last = (_rotated(word * 0xCC9E2D51, 15) * 0x1B873593 & _WORD for word in (*words, tail))
    for word in mixed:
        state = (_rotated(state ^ word, 13) * 5 + 0xE6546B64) & _WORD
    state ^= last ^ len(data)
    state = (state ^ state >> 16) * 0x85EBCA6B & _WORD
    state = (state ^ state >> 13) * 0xC2B2AE35 & _WORD
    return state ^ state >> 16


def checksum(name: str, value: str | int) -> int:
    data = value.encode() if isinstance(value, str) else struct.pack("<q", value)
    return zlib.crc32(data) if name == "crc32" else _murmur2(data) if name == "murmur2" else murmur3(data)


def parse_radix(base: int, text: str, modulus: int | None = None) -> int | float:
    """`int(text, base)`, or its remainder, which fits in 64 bits however many digits there are."""
    try:
        number = int(text if _DIGITS.fullmatch(text) else "", base)
    except ValueError:
        raise DataError(f"{shown(text)} is not a whole number in base {base}") from None
    try:
        return checked_int(number) if modulus is None else arith("floor_mod", number, modulus)
    except DataError as error:
        raise error.but(hint="write int(digits, 16) % n with n above 0, or take fewer digits with [:8]") from None
