"""Turns one run's medians into ratios, holds them against the bars, and draws the chart."""

from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

CHART = Path(__file__).parent.parent / "docs" / "performance.svg"
PEERS = ("pyarrow", "Polars", "DuckDB")
WORKLOADS = {"path": 18, "sql": 16, "record": 13, "schedule": 10}  # with the least speed over the fastest peer
MOST_MB = 300
MOST_MB_OF_A_WRITE = 1000
PLACEHOLDER = "placeholder: "  # starts the name of each work that times one kind of placeholder or input
MOST_COSTS = {PLACEHOLDER + "a regex": 2, PLACEHOLDER + "a JSON path": 5}  # these stay out of the mean
LEAST_MEAN = 3
BESIDE_CLICKHOUSE = "beside ClickHouse"  # such a work is named by this, its group and its own name
CLICKHOUSE_BARS = {"dates": (3.5, 4.5), "templates": (1.5, 2.5), "routing": (1, 2)}  # for each, and for their mean


class Ratio(NamedTuple):
    """The least of the figures `above`, over the figure `below`."""

    label: str
    work: str
    above: tuple[str, ...]
    below: str = "stampmill"
    at_least: float | None = None
    at_most: float | None = None


RATIOS = [
    *(
        Ratio(
            f"`{name}`: a row in a batch of 1,000 over one in a million",
            f"fixed cost, {name}",
            ("1,000",),
            "a million",
            at_most=2,
        )
        for name in ("path", "sql", "record")
    ),
    Ratio("`record`: a call with 10 dicts over one with 10 Arrow rows", "fixed cost of dicts", ("dicts",), "Arrow"),
    Ratio("`record`: cost with a null in one row of 16 over none", "nulls", ("some",), "none"),
    Ratio(
        "command line, 5 million CSV records: speed over ClickHouse",
        "command line, ClickHouse",
        ("ClickHouse",),
        at_least=2,
    ),
    *(
        Ratio(
            f"`stampmill render` in `{name}`: cost over importing click",
            f"start-up, {name}",
            ("stampmill",),
            "click",
            at_most=3,
        )
        for name in ("python", "loader")
    ),
    *(Ratio(f"`{name}`: speed over the fastest peer", name, PEERS, at_least=bar) for name, bar in WORKLOADS.items()),
    Ratio("`sql` on two threads: speed over one", "sql", ("stampmill",), "two threads", 1.6),
    Ratio("`sql` in batches of 2,048: speed over the fastest peer", "batches", PEERS, at_least=7),
    Ratio("one `render` of `sql`: speed over an f-string", "render", ("f-string",), at_least=3),
    Ratio("`sql` from ISO text: speed over the fastest peer", "iso", PEERS, at_least=4),
    *(
        Ratio(
            f"command line, `{name}`, {words}: speed over the faster peer",
            f"command line, {name}, {threads}",
            PEERS[1:],
            at_least=bar,
        )
        for name in ("sql", "record")
        for threads, words, bar in ((1, "one thread", 2.5), (2, "two threads", 1.5))
    ),
    Ratio(
        "command line, JSON Lines: cost over Polars", "command line, JSON Lines", ("stampmill",), "Polars", at_most=1.5
    ),
    *(
        Ratio(f"peak {work}: 100 million rows over 10 million", work, ("10x",), "1x", at_most=1.1)
        for work in ("memory of stream", "memory of the command line")
    ),
    *(
        Ratio(f"10 times the {what}: time over once", f"growth in {what}", ("10x",), "1x", at_most=11)
        for what in ("rows", "placeholders", "length")
    ),
    *(
        Ratio(f"`{name}` in `{dialect}`: cost over `loader`", f"twins of {name}", (dialect,), "loader", at_most=bar)
        for name, dialect, bar in (("path", "python", 1.2), ("record", "python", 1.2), ("path", "airflow", 1.5))
    ),
    Ratio("`sql` in `dataarts`, `addHours`: cost over `loader`", "dataarts", ("addHours",), "loader", at_most=1.2),
    Ratio("`sql` in `dataarts`, `addDays`: cost over `loader`", "dataarts", ("addDays",), "loader", at_most=1.6),
    Ratio("Oozie plan: speed over the Python engine", "oozie", ("python",), "native", 100),
    Ratio("TPT script: cost over a copy of its output", "tpt", ("stampmill",), "copy", at_most=2),
    Ratio("inside Polars: speed over its own expression", "Polars in-memory", ("own",), at_least=10),
    Ratio("inside Polars, streaming: speed over its own expression", "Polars streaming", ("own",), at_least=8),
    Ratio("inside DuckDB, lengths summed: speed over its own expression", "DuckDB summed", ("own",), at_least=4),
    Ratio("inside DuckDB, texts fetched: speed over its own expression", "DuckDB fetched", ("own",), at_least=4),
    Ratio("`tz_column` over 300 zones: cost over one zone", "zones", ("300 zones",), "one zone", at_most=2),
    *(
        Ratio(
            f"`check` of ten years of minutes, {name}: cost over expansion",
            f"check {name}",
            ("check",),
            "expand",
            at_most=10,
        )
        for name in ("hourly path", "sql")
    ),
    Ratio("partitions, `expand(dictionary=True)`: speed over the best peer", "grouping", ("Polars",), at_least=2),
    *(
        Ratio(f"partitions, `write`: cost over {words}", "writing", ("stampmill",), peer, at_most=1.15)
        for peer, words in (("by hand", "Polars' keys with pyarrow's writer"), ("Polars", "Polars alone"))
    ),
    Ratio("partitions, `write`: speed over `write_dataset`", "writing", ("write_dataset",), at_least=1.5),
    Ratio("partitions, `write`: speed over DuckDB's `COPY`", "writing", ("DuckDB",), at_least=1.5),
    Ratio("1,000 appends: cost over `deltalake`", "appends", ("stampmill",), "deltalake", at_most=1),
    Ratio("1,000 appends: the last hundred over the first", "appends", ("last hundred",), "first hundred", at_most=1.5),
    Ratio("`match` on the texts of `record`: speed over the best peer", "match", PEERS[:2], at_least=3),
    *(
        Ratio(
            f"`missing` of ten years of minutes, {name}: cost over reading the listing",
            f"missing, {name}",
            ("stampmill",),
            "pyarrow",
            at_most=5,
        )
        for name in ("paths", "aws s3 ls")
    ),
    *(Ratio(f"`{name}`: cost over a copy of its output", name, ("stampmill",), "copy") for name in [*WORKLOADS][:3]),
    *(Ratio(f"`{name}`: speed over the Python engine", name, ("Python engine",)) for name in WORKLOADS),
    *(Ratio(f"`{name}`: speed over the JDK's `SimpleDateFormat`", name, ("JDK",)) for name in [*WORKLOADS][:2]),
]


def placeholder_ratios(figures):
    """Each kind that was timed beside a peer, against the faster of those peers."""
    for work, measured in figures.items():
        peers = [peer for peer in PEERS[1:] if peer in measured]
        if work.startswith(PLACEHOLDER) and peers and "stampmill" in measured:
            name, fastest = work.removeprefix(PLACEHOLDER), min(peers, key=measured.get)
            if work in MOST_COSTS:
                yield Ratio(f"{name}: cost over {fastest}", work, ("stampmill",), fastest, at_most=MOST_COSTS[work])
            else:
                yield Ratio(f"{name}: speed over {fastest}", work, (fastest,), at_least=1)


def print_clickhouse(figures, write):
    """A workload has a million rows, so its milliseconds are nanoseconds a row."""
    write("| workload | stampmill, ns a row | ClickHouse | times faster | bar | met |\n|---|--:|--:|--:|---|---|")
    for group, (least, least_mean) in CLICKHOUSE_BARS.items():
        speeds = []
        for work, measured in figures.items():
            if work[:2] == (BESIDE_CLICKHOUSE, group):
                ours, theirs = measured["stampmill"] * 1000, measured["ClickHouse"] * 1000
                speeds.append(speed := theirs / ours)
                write(f"| {work[2]} | {ours:.1f} | {theirs:.1f} | {against(speed, least)} |")
        if speeds:
            write(f"| geometric mean of {group} | | | {against(geometric_mean(speeds), least_mean)} |")
    write("")


def against(speed, least):
    return f"{speed:.2f} | at least {least} | {verdict(speed >= least)}"


def print_report(figures, write):
    print_clickhouse(figures, write)
    figures = {work: measured for work, measured in figures.items() if isinstance(work, str)}
    write("| work | ratio | bar | met |\n|---|--:|---|---|")
    speeds = []
    for ratio in [*RATIOS, *placeholder_ratios(figures)]:
        measured = figures.get(ratio.work, {})
        if measured.keys() >= {*ratio.above, ratio.below}:
            value = min(measured[name] for name in ratio.above) / measured[ratio.below]
            bar = (
                f"at least {ratio.at_least}" if ratio.at_least else f"at most {ratio.at_most}" if ratio.at_most else ""
            )
            is_met = (ratio.at_least or 0) <= value <= (ratio.at_most or value)
            digits = 2 if value < 3 else 1 if value < 100 else 0
            write(f"| {ratio.label} | {value:,.{digits}f} | {bar} | {verdict(is_met) if bar else ''} |")
            speeds += [value] if ratio.work.startswith(PLACEHOLDER) and ratio.at_least else []
    if speeds:
        mean, label = geometric_mean(speeds), f"geometric mean of those {len(speeds)} speeds"
        write(f"| {label} | {mean:.1f} | at least {LEAST_MEAN} | {verdict(mean >= LEAST_MEAN)} |")
    for work, measured in figures.items():
        if work.startswith("memory") and "10x" in measured:
            peak = measured["10x"] / 1e6
            write(f"| peak {work}, 100 million rows | {peak:.0f} MB | under {MOST_MB} MB | {verdict(peak < MOST_MB)} |")
    if "memory of write" in figures:
        peak, most = figures["memory of write"]["100 million"] / 1e6, MOST_MB_OF_A_WRITE
        write(f"| peak memory of write, 100 million rows | {peak:.0f} MB | under {most} MB | {verdict(peak < most)} |")
    if all(figures.get(name, {}).keys() >= {"stampmill", *PEERS} for name in WORKLOADS):
        CHART.write_text(chart(figures), encoding="utf-8")
        write(f"\nThe chart is in {CHART.parent.name}/{CHART.name}.")


def verdict(is_met):
    return "yes" if is_met else "NO"


def chart(figures):
    """Nanoseconds a row, as an SVG image. A workload has a million rows, so that is its milliseconds."""
    contenders = ("stampmill", *PEERS)
    longest = max(figures[name][contender] for name in WORKLOADS for contender in contenders)
    shapes, top = ['<text x="16" y="26" font-weight="bold">Nanoseconds a row, one thread (less is better)</text>'], 44
    for name in WORKLOADS:
        shapes.append(f'<text x="16" y="{top + 13}" font-weight="bold">{name}</text>')
        for contender in contenders:
            seconds = figures[name][contender]
            width, colour = 470 * seconds / longest, "#d9480f" if contender == "stampmill" else "#adb5bd"
            shapes += [
                f'<text x="170" y="{top + 13}" text-anchor="end">{contender}</text>',
                f'<rect x="178" y="{top + 1}" width="{width:.1f}" height="15" fill="{colour}"/>',
                f'<text x="{184 + width:.1f}" y="{top + 13}">{seconds * 1000:.{int(seconds < 0.1)}f}</text>',
            ]
            top += 19
        top += 12
    frame = f'width="700" height="{top}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="13" fill="#212529">'
    return "\n".join([opening, f'<rect {frame} fill="white"/>', *shapes, "</svg>", ""])
