"""Threads, chunks, forks and interrupts."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import stampmill
from stampmill import limits
from stampmill.arrow_compat import arange
from stampmill.compiler import build
from stampmill.ops.values import Function, Type
from twins import from_tree

ROWS = 300_000
NUMBERS = pa.table({"n": arange(0, ROWS)})
NUMBERED = pc.binary_join_element_wise("n=", NUMBERS["n"].cast(pa.string()), "")


def native(text, **settings):
    return stampmill.compile(text, engine="native", **settings)


def test_the_native_engine_is_the_default():
    assert stampmill.compile("").engine == "native"


@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_threads_keep_the_order(threads):
    assert native("n=@{n}@").expand(NUMBERS, threads=threads).equals(NUMBERED)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_bad_row_is_reported(threads):
    values = ["ok"] * ROWS
    values[131_071] = values[131_072] = values[-1] = ".."
    with pytest.raises(stampmill.DataError, match=r"row 131072, column 'a', value '\.\.'"):
        native("/@{a}@/").expand({"a": values}, threads=threads)


def test_a_bad_row_comes_before_a_later_fault_of_the_source():
    def batches():
        yield pa.record_batch({"a": ["ok"] * 70_000 + [".."] + ["ok"] * 30_000})
        raise stampmill.DataError("the source broke")

    with pytest.raises(stampmill.DataError, match="row 70001"):
        native("/@{a}@/").expand(batches(), threads=4)


def pool_threads_during(stream):
    return max(sum(thread.name.startswith("stampmill") for thread in threading.enumerate()) for _ in stream)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_threads_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    assert (pool_threads_during(native("@{n}@").stream(NUMBERS)) > 0) == (len(allowed) > 1)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert pool_threads_during(native("@{n}@").stream(NUMBERS)) == 0
    finally:
        os.sched_setaffinity(0, allowed)


def expand_in_child(template):
    os._exit(0 if template.expand(NUMBERS, threads=2).equals(NUMBERED) else 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_survive_a_fork():
    template = native("n=@{n}@")
    template.expand(NUMBERS, threads=2)
    child = multiprocessing.get_context("fork").Process(target=expand_in_child, args=[template], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_one_template_serves_many_threads(engine):
    template = pickle.loads(pickle.dumps(stampmill.compile('@{n}@/@{dateformat("yyyy")}@', engine=engine)))

    def work(number):
        at = datetime(2000 + number, 1, 1, tzinfo=UTC)
        return {*template.expand({"n": [number] * 600}, at=at).to_pylist(), template.render({"n": number}, at)}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == [{f"{number}/{2000 + number}"} for number in range(64)]


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_call(threads):
    centuries = stampmill.schedule("2000-01-01", "2200-01-01", every="1s", tz="UTC")
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        max(map(len, native("@{timestamp()}@").stream(at=centuries, threads=threads)))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("stampmill")]


def test_more_than_2_gib_in_one_call():
    result = native("x" * 8000 + "@{n}@").expand(NUMBERS)
    assert result.nbytes > 2**31
    assert len(result) == ROWS
    assert pc.binary_slice(result.cast(pa.binary()), 8000, 9000).cast(pa.int64()).equals(NUMBERS["n"])


def test_a_stream_of_wide_rows_comes_in_bounded_chunks(compile):
    sizes = [chunk.nbytes for chunk in compile("x" * 500_000 + "@{n}@").stream(NUMBERS[:200])]
    assert sum(sizes) > 200 * 500_000
    assert max(sizes) < 20 << 20


def test_rows_that_grow_longer_than_the_first_block_suggests():
    values = [None] * 300 + ["x" * (row // 4) for row in range(6000)]
    assert native("@{a}@", escape="none").expand({"a": values}).to_pylist() == values


def test_a_misleading_first_block_does_not_shrink_all_later_chunks():
    result = native("@{a}@").expand({"a": [None] * 300 + ["x" * 50] * ROWS}, threads=1)
    assert result.num_chunks < 10


def test_blocks_shrink_for_huge_texts_on_the_way(engine):
    wide = build.concat([build.column("a"), "x" * 1_000_000])
    joined = build.join_range(
        build.const(1), build.const(2), lambda index: build.concat([wide, build.number(index)]), ","
    )
    tree = build.concat([build.substring(wide, build.const(0), build.const(3)), build.number(build.length(joined))])
    rows = from_tree(tree, engine).expand({"a": [f"{row:02}" for row in range(90)]}).to_pylist()
    assert rows == [f"{row:02}x2000007" for row in range(90)]


@pytest.mark.parametrize("template", ["@{a}@@{a}@@{a}@@{a}@@{a}@", "@{b}@"])
def test_an_expansion_past_the_limit(compile, template):
    records = {
        "a": ["a", "x" * (limits.EXPANSION_BYTES // 4)],
        "b": pa.array(["b", "x" * (limits.EXPANSION_BYTES + 1)]),
    }
    with pytest.raises(stampmill.LimitError, match=r"row 2.*longer than the limit of 16 MiB"):
        compile(template, escape="none").expand(records)


@pytest.mark.parametrize("rows", [1, 3])
def test_many_texts_that_are_each_within_the_limit(engine, rows):
    repeated = Function("repeated", lambda count: "x" * count, Type.TEXT)
    sizes = (build.arith("add", build.parse_int(build.column("n")), build.const(more)) for more in range(200))
    tree = build.concat(build.number(build.length(build.call(repeated, size))) for size in sizes)
    with pytest.raises(stampmill.LimitError, match=rf"row {rows}.*128 MiB of text on its way"):
        from_tree(tree, engine).expand({"n": [1, 2, 15 << 20][-rows:]})
    with pytest.raises(stampmill.LimitError, match="128 MiB"):
        from_tree(tree, engine).render({"n": 15 << 20})


def test_a_range_past_the_limit(engine):
    tree = build.join_range(build.const(0), build.parse_int(build.column("n")), build.number, ",")
    with pytest.raises(stampmill.LimitError, match=r"row 2.*limit of 1,000,000 instances"):
        from_tree(tree, engine).expand({"n": [3, 2**63 - 1]})
