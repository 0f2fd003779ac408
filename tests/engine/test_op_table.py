"""Every op that an engine sees has semantics, a kernel and a random case."""

import functools

import pytest

from random_trees import SEEDS, random_case
from stampmill.compiler.binding import bind
from stampmill.compiler.lower import lower
from stampmill.compiler.parsed import Parsed
from stampmill.compiler.schema import Schema
from stampmill.engine.assembly import assemble
from stampmill.ops.semantics import SEMANTICS
from stampmill.ops.table import Op, Trait
from stampmill.records.columns import kind_of
from twins import agreed, mostly_values

# Only the native engine sees TABULATED, and test_periods_agree.py covers it.
SEEN_BY_ENGINES = [op for op in Op if not op.has(Trait.UNBOUND) and op is not Op.TABULATED]


@functools.cache
def programs_by_op():
    """A program for each op, from the very trees on which test_ops_agree.py compares the engines."""
    found = {}
    for seed in SEEDS:
        _, tree, records = random_case(seed)
        schema = Schema(tuple((field.name, kind_of(field.type)) for field in records.schema))
        program = lower([bind(Parsed(tree, "loader", None), schema, "none")])
        found |= dict.fromkeys((instruction.op for instruction in program.ops), program)
    return found


def test_each_op_has_semantics_unless_the_engines_run_it_themselves():
    assert set(SEMANTICS) == {op for op in SEEN_BY_ENGINES if not op.has(Trait.BUILT_IN)}


def test_the_random_trees_lower_to_all_of_these_ops_and_to_no_other():
    assert set(programs_by_op()) == set(SEEN_BY_ENGINES)


@pytest.mark.parametrize("op", SEEN_BY_ENGINES, ids=str)
def test_each_op_has_a_kernel(op):
    """Assembly raises KeyError for an op that it has no kernel for."""
    assert assemble(programs_by_op()[op]) is not None


@pytest.mark.parametrize("result", [["fails", "fails", "a"], [None], [], (ValueError, "the message")])
def test_comparing_mostly_errors_fails(result):
    with pytest.raises(AssertionError, match="only 1 of 2 examples"), mostly_values():  # noqa: PT012
        agreed(lambda engine: ["a"])
        agreed(lambda engine: result)
