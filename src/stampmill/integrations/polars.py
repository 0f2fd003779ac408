"""A template as a Polars expression."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial

import polars as pl

from stampmill.integrations.sources import ColumnFunction, Sources
from stampmill.records.arrow import column
from stampmill.records.inputs import EpochUnit, OnError
from stampmill.template import Template, checked_template

# The streaming engine's batches are smaller, and it runs them on its own threads.
_ROWS_WORTH_THREADS = 1 << 19


def expand(
    template: Template,
    at: str | pl.Expr | date | None = None,
    *,
    columns: Mapping[str, str | pl.Expr] | None = None,
    at_format: str | None = None,
    at_unit: EpochUnit | None = None,
    tz_column: str | pl.Expr | None = None,
    on_error: OnError = "raise",
) -> pl.Expr:
    """Each row's text, as the column `text`, in an eager, lazy or streaming query.

    A variable is read from the column of its name, unless `columns` gives it another or an expression.
    """
    given = Sources(template, at, columns, at_format, at_unit, tz_column, on_error)
    others = _other_columns(template, given.names, given.dotted)
    if not given.expressions and others is None:
        return pl.repeat(given.constant(), pl.len(), dtype=pl.String).alias("text")
    sources = [_named(source) if isinstance(source, str) else source for source in given.expressions]
    if others is not None:  # the struct needs a first field, whichever of the others are there
        first = pl.lit(False) if sources else pl.repeat(False, pl.len())
        sources.append(pl.struct(first.alias("(row)"), others))
    return pl.map_batches(
        sources, partial(_batch, given.function, others is not None), pl.String, is_elementwise=True
    ).alias("text")


def match(template: Template, texts: str | pl.Expr, *, on_error: OnError = "raise") -> pl.Expr:
    """Reads each text back, as the struct `match` of `at` and the variables. `unnest` makes columns of them."""
    empty = pl.DataFrame(checked_template(template).match([], on_error=on_error))
    source = _named(texts) if isinstance(texts, str) else texts
    read = partial(_match_batch, template, on_error)
    return source.map_batches(read, pl.Struct(empty.schema), is_elementwise=True).alias("match")


def _match_batch(template: Template, on_error: OnError, texts: pl.Series, **_: object) -> pl.Series:
    threads = pl.thread_pool_size() if len(texts) >= _ROWS_WORTH_THREADS else 1
    return pl.DataFrame(template.match(texts, threads, on_error=on_error)).to_struct()


def _other_columns(template: Template, given: Sequence[str], dotted: Sequence[str]) -> pl.Expr | None:
    """Selects the columns that the template reads if they are there, and those that clash with its variables."""
    use = template.columns
    names = [*use.optional, *use.defined, *dotted, *(name.partition(".")[0] for name in dotted)]
    if use.is_open:
        found = ~_matching(given, "i")
    elif names:
        found = _matching(names, "i") - _matching(given)
    else:
        return None
    return (found - pl.selectors.object()).as_expr()  # a struct cannot hold objects


def _matching(names: Sequence[str], flags: str = "") -> pl.selectors.Selector:
    return pl.selectors.matches(f"^(?{flags}:{'|'.join(map(pl.escape_regex, names))})$")


def _named(name: str) -> pl.Expr:
    """pl.col would take a name such as "*" or "^a$" for a pattern, and before Polars 2 so would `by_name`."""
    is_like_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    # With no such column, the pattern alone would select nothing, in silence.
    return pl.coalesce(_matching([name])) if is_like_pattern else pl.selectors.by_name(name).as_expr()


def _batch(function: ColumnFunction, has_others: bool, series: Sequence[pl.Series], **_: object) -> pl.Series:
    length = next((len(one) for one in series if len(one) != 1), 1)  # a literal comes as one row
    # The struct's first field is passed on only if nothing else gives the number of rows.
    fields = series[-1].struct.unnest().get_columns() if has_others else []
    found = fields[len(series) > 1 or len(fields) > 1 :]
    series = [*series[: len(series) - has_others], *found]
    if pl.__version__.startswith("1."):  # it gives a slice of structs with nulls to Arrow wrongly, but not a copy
        series = [one.gather(pl.int_range(len(one), eager=True)) if one.dtype == pl.Struct else one for one in series]
    columns = [column(one if len(one) == length else one.new_from_index(0, length), one.name) for one in series]
    threads = pl.thread_pool_size() if length >= _ROWS_WORTH_THREADS else 1
    texts = function(columns, threads, [one.name for one in found])
    result = pl.from_arrow(texts, rechunk=False)
    assert isinstance(result, pl.Series)
    return result
