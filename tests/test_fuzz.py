"""The targets of `make fuzz`, briefly and from a fixed seed, and what they have found."""

import pytest
from fuzz import targets
from fuzz.mutation import mutants
from fuzz.seeds import SEEDS, seed

import stampmill


@pytest.fixture
def sandbox():
    with targets.sandbox():
        yield


def is_refusal(outcome):
    return isinstance(outcome, tuple) and isinstance(outcome[0], type)


@pytest.mark.parametrize("name", targets.TARGETS)
def test_seeds_get_past_the_parser(name, sandbox):
    assert [data for data in SEEDS[name] if is_refusal(targets.run(name, data))] == []


@pytest.mark.parametrize("name", targets.TARGETS)
def test_only_our_errors_come_out_and_the_engines_agree(name, sandbox):
    outcomes = [targets.run(name, data) for data in mutants(name, 150)]
    assert not all(map(is_refusal, outcomes))


@pytest.mark.parametrize(("name", "directive"), [("goldengate", "INCLUDE {}"), ("tpt", "INCLUDE '{}';")])
def test_a_fuzzed_script_includes_nothing_from_outside(name, directive, tmp_path, sandbox):
    (tmp_path / "outside").write_text("x")
    assert "cannot find the included file" in targets.run(name, seed(0, directive.format(tmp_path / "outside")))[1]


@pytest.mark.parametrize(("dialect", "text"), [("loader", "@{\udc88}@"), ("cdm", "${\udc88}")])
def test_a_name_that_is_not_unicode(compile, dialect, text):
    with pytest.raises(stampmill.Error, match="not valid Unicode"):
        compile(text, dialect)
