import os
import time
from statistics import median

os.environ["POLARS_MAX_THREADS"] = "1"  # Polars reads it once, on import

import pyarrow as pa
import pytest

from report import print_report

pa.set_cpu_count(1)
FIGURES = {}


@pytest.fixture
def timed(benchmark):
    """Times a contender at some work, and keeps the median for the report."""

    def timed(work, contender, function, rounds=15, scale=1, setup=None):
        benchmark.group = work
        benchmark.name = contender
        # The result is dropped in each round, as a program would drop it, so that its memory can serve the next.
        benchmark.pedantic(
            lambda: bool([function()]), setup=setup, rounds=rounds, warmup_rounds=int(rounds > 3 and not setup)
        )
        FIGURES.setdefault(work, {})[contender] = benchmark.stats.stats.median * scale

    return timed


@pytest.fixture
def timed_in_turns():
    """Times several contenders, who take turns so that all meet the same state of the machine."""

    def timed_in_turns(work, contenders, rounds=21, setup=lambda: None):
        seconds = {name: [] for name in contenders}
        for _ in range(rounds):
            for name, function in contenders.items():
                setup()
                start = time.perf_counter()
                function()
                seconds[name].append(time.perf_counter() - start)
        FIGURES.setdefault(work, {}).update({name: median(each) for name, each in seconds.items()})

    return timed_in_turns


@pytest.fixture
def figures():
    return FIGURES


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    print_report(FIGURES, terminalreporter.write_line)
