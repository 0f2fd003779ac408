"""Arrow records for one thread take a direct way to the machine, which must give what the general way gives."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from unittest import mock

import pyarrow as pa
import pytest

import stampmill
from stampmill import limits
from stampmill.runtime.template_runner import TemplateRunner
from twins import agreed, listed, outcome

TEXT = "/{name}/{at:%G-W%V/%H}"
SECONDS = [1_700_000_000 + 40_000 * row for row in range(300)]
TIMES = pa.array(SECONDS, pa.timestamp("s", "UTC"))
NAMES = pa.array([f"n{row}" for row in range(300)])
BATCH = pa.record_batch({"ts": TIMES, "name": NAMES})


def with_names(names):
    return pa.record_batch({"ts": TIMES, "name": names})


CALLS = [
    (BATCH, {"at": "ts"}),
    (BATCH[7:290], {"at": "ts"}),
    (BATCH[:0], {"at": "ts"}),
    (BATCH.select(["name", "ts"]), {"at": "ts"}),
    (pa.record_batch({f"other{index}": NAMES for index in range(40)} | {"name": NAMES, "ts": TIMES}), {"at": "ts"}),
    (pa.Table.from_batches([BATCH]), {"at": "ts"}),
    (pa.Table.from_batches([BATCH, BATCH]), {"at": "ts"}),
    (pa.Table.from_batches([BATCH[:0], BATCH, BATCH[:0], BATCH[5:9]]), {"at": "ts"}),
    (pa.Table.from_batches([BATCH, with_names(pa.array(["a"] * 299 + [".."]))]), {"at": "ts"}),
    (with_names(NAMES.dictionary_encode())[3:], {"at": "ts"}),
    (with_names(NAMES.cast(pa.string_view())), {"at": "ts"}),
    (with_names(pa.array([Decimal("1.50")] * 300)), {"at": "ts"}),
    (with_names(pa.array(["a", None, "b"] * 100)), {"at": "ts"}),
    (with_names(pa.array(["a"] * 256 + ["b" * 200] * 44)), {"at": "ts"}),  # later rows outgrow the first buffer
    (with_names(pa.array(["a"] * 299 + [".."])), {"at": "ts"}),
    (with_names(pa.array(["a"] * 299 + [".."])), {"at": "ts", "on_error": "null"}),
    (BATCH, {"at": "2024-03-01T00:00Z"}),
    (BATCH, {"at": "tss"}),
    (BATCH, {"at": "ts", "threads": 0}),
    (BATCH.set_column(0, "ts", pa.array(SECONDS)), {"at": "ts", "at_unit": "s"}),
    (BATCH.set_column(0, "ts", pa.array(SECONDS)), {"at": "ts", "at_unit": "ms"}),
    (BATCH.append_column("zone", pa.array(["Asia/Tokyo"] * 300)), {"at": "ts", "tz_column": "zone"}),
    (BATCH.append_column("zone", pa.array(["Asia/Tokyo"] * 300)), {"at": "ts"}),
]


def test_one_template_follows_each_change_of_schema_and_options():
    def work(engine):
        template = stampmill.compile(TEXT, engine=engine)

        def called(records, options):
            return outcome(lambda: listed(template.expand(records, **options)))

        return [called(*call) for call in CALLS for _ in range(2)]

    assert agreed(work)[0][0] == "/n0/2023-W46/22"


@pytest.mark.parametrize("records", [BATCH, pa.Table.from_batches([BATCH])], ids=["batch", "table"])
def test_a_small_batch_skips_the_general_way(records):
    with mock.patch.object(TemplateRunner, "texts", side_effect=AssertionError):
        texts = stampmill.compile(TEXT, engine="native").expand(records, at="ts")
    assert (type(texts), texts.type, len(texts)) == (pa.ChunkedArray, pa.string(), 300)


@pytest.mark.parametrize(("is_joined", "threads"), [(False, None), (True, 1)], ids=["many batches", "one thread"])
def test_a_large_table_skips_it_where_no_thread_would_start(is_joined, threads):
    table = pa.Table.from_batches([with_names(pa.array(["a", None, "bb"] * 100))] * 100)
    table = table.combine_chunks() if is_joined else table
    template = stampmill.compile(TEXT, engine="native")
    expected = pa.chunked_array(list(template.stream(table, at="ts")))
    with mock.patch.object(TemplateRunner, "texts", side_effect=AssertionError):
        assert listed(template.expand(table, at="ts", threads=threads)) == listed(expected)


def test_the_limit_on_rows_holds(monkeypatch):
    monkeypatch.setattr(limits, "ROWS_IN_MEMORY", 299)
    with pytest.raises(stampmill.LimitError, match="299 rows"):
        stampmill.compile(TEXT, engine="native").expand(BATCH, at="ts")


def test_results_outlive_the_template_and_the_records():
    template = stampmill.compile(TEXT, engine="native")
    expected = listed(stampmill.compile(TEXT, engine="python").expand(BATCH, at="ts"))
    before = pa.total_allocated_bytes()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(template.expand, [pickle.loads(pickle.dumps(BATCH)) for _ in range(40)], ["ts"] * 40))
    assert listed(pickle.loads(pickle.dumps(template)).expand(BATCH, at="ts")) == expected
    del template
    gc.collect()
    assert all(listed(texts) == expected for texts in results)
    del results
    assert pa.total_allocated_bytes() <= before
