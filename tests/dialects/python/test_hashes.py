"""Hashes and buckets, against hashlib, zlib and the vectors of Iceberg and Kafka."""

import hashlib
import random
import zlib
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

import stampmill
from twins import agreed

LARGEST = 2**31 - 1
# Every length around the ends of a word and of a block, in an order that mixes them within one group of lanes.
TEXTS = ["".join(random.Random(size).choices("abcXYZ019 -", k=size)) for size in range(200)] + ["Zoë-東京", "é" * 5000]
random.Random(0).shuffle(TEXTS)


def on_all_paths(text, values):
    def work(engine):
        return stampmill.compile(text, "python", escape="none", engine=engine).expand({"x": values}).to_pylist()

    return agreed(work)


@pytest.mark.parametrize("name", ["md5", "sha1", "sha256"])
def test_a_digest_is_hashlibs(name):
    expected = [hashlib.new(name, text.encode()).hexdigest() for text in TEXTS]
    assert on_all_paths(f"{{{name}(x)}}", [*TEXTS, None]) == [*expected, None]


def test_crc32_is_zlibs():
    assert on_all_paths("{crc32(x)}", TEXTS) == [str(zlib.crc32(text.encode())) for text in TEXTS]


def test_the_engines_agree_on_the_buckets_of_every_length():
    assert len(set(on_all_paths(f"{{iceberg_bucket(x, {LARGEST})}} {{kafka_partition(x, {LARGEST})}}", TEXTS))) > 200


@pytest.mark.parametrize("modulus", [1, 100, 2**32 - 1, 2**32, 2**63 - 1, -7])
def test_a_whole_digest_has_a_remainder(modulus):
    expected = [str(int(hashlib.sha256(text.encode()).hexdigest(), 16) % modulus) for text in TEXTS]
    assert on_all_paths(f"{{int(sha256(x), 16) % {modulus}}}", TEXTS) == expected


def test_a_whole_digest_alone_says_what_to_write(compile):
    with pytest.raises(stampmill.DataError, match=r"does not fit(?s:.*)% n"):
        compile("{int(md5(x), 16)}").render({"x": "a"})


# The spec of Iceberg, appendix B: 32-bit hash requirements.
@pytest.mark.parametrize(
    ("value", "hashed"),
    [
        (34, 2017239379),
        (Decimal("14.20"), -500754589),
        (date(2017, 11, 16), -653330422),
        (datetime(2017, 11, 16, 22, 31, 8), -2047944441),
        (datetime(2017, 11, 16, 22, 31, 8, 1), -1207196810),
        (datetime(2017, 11, 16, 14, 31, 8, tzinfo=timezone(timedelta(hours=-8))), -2047944441),
        (datetime(2017, 11, 16, 22, 31, 8, 1, tzinfo=UTC), -1207196810),
        ("iceberg", 1210000089),
    ],
)
def test_icebergs_vectors(value, hashed):
    assert on_all_paths(f"{{iceberg_bucket(x, {LARGEST})}}", [value]) == [str(hashed & LARGEST)]


@pytest.mark.parametrize("make", [list, lambda values: pa.array([each.bytes for each in values], pa.uuid())])
def test_iceberg_hashes_the_bytes_of_a_uuid(make):
    values = make([UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")])
    assert on_all_paths(f"{{iceberg_bucket(x, {LARGEST})}}", values) == ["1488055340"]


def test_iceberg_takes_a_bare_timestamp_by_its_clock_in_any_zone(compile):
    template = compile(f"{{iceberg_bucket(x, {LARGEST})}}", tz="Asia/Tokyo")
    assert template.render({"x": datetime(2017, 11, 16, 22, 31, 8)}) == str(-2047944441 & LARGEST)


def test_kafkas_vectors():
    """Those of the test of `Utils.murmur2`."""
    vectors = {
        "21": -973932308,
        "foobar": -790332482,
        "a-little-bit-long-string": -985981536,
        "a-little-bit-longer-string": -1486304829,
        "lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8": -58897971,
        "abc": 479470107,
    }
    found = on_all_paths(f"{{kafka_partition(x, {LARGEST})}}", list(vectors))
    assert found == [str(hashed & LARGEST) for hashed in vectors.values()]


@pytest.mark.parametrize(
    ("text", "value", "words"),
    [
        ("{iceberg_bucket(x, 4)}", 1.5, "buckets of text, integers"),
        ("{iceberg_bucket(x, 0)}", 1, "above 0"),
        ("{kafka_partition(x, 4)}", 7, r"str\(x\)"),
        ("{md5(x)}", {"id": 1}, "as a whole"),
    ],
)
def test_what_has_no_one_hash_is_refused(compile, text, value, words):
    with pytest.raises(stampmill.Error, match=words):
        compile(text).render({"x": value})
