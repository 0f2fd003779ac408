"""A key that a whole batch of dicts or JSON Lines lacks."""

import pyarrow as pa
import pytest

import stampmill


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("ev-{ref or 'none'}", "python"),
        ("ev-{ref.upper() if ref else 'none'}", "python"),
        ("ev-{'none' if ref is None else ref}", "python"),
        ("ev-{ref if id and ref else 'none'}", "python"),
        ("ev-{ref or source or 'none'}", "python"),
        ("ev-{{ ref or 'none' }}", "airflow"),
        ("ev-${firstNotNull(ref, 'none')}", "oozie"),
    ],
)
def test_a_name_that_may_be_null_may_be_absent(compile, text, dialect):
    template = compile(text, dialect=dialect)
    assert template.expand([{"id": 2}]).to_pylist() == ["ev-none"]
    assert template.expand(iter([{"id": 2}]), dictionary=True).to_pylist() == ["ev-none"]
    assert template.render({"id": 2}) == "ev-none"
    assert not template.check([{"id": 2}])


@pytest.mark.parametrize("text", ["{ref}", "{ref}/{ref or 'x'}", "{id or ref}", "{ref if id else 'x'}"])
def test_a_name_whose_null_can_reach_the_text_must_be_there(compile, text):
    with pytest.raises(stampmill.Error, match="'ref' is not defined"):
        compile(text, dialect="python").expand([{"id": 2}], on_error="null")


@pytest.mark.parametrize("records", [[{"reff": 1}], [{"REF": 1}], {"id": [1]}, pa.table({"id": [1]})])
def test_a_typo_and_a_table_are_still_errors(compile, records):
    with pytest.raises(stampmill.Error, match="'ref' is not defined"):
        compile("{ref or 'none'}", dialect="python").expand(records)


def test_a_key_that_is_read_or_is_short_is_no_typo(compile):
    assert compile("{ref or refs or ''}", dialect="python").render({"refs": "a"}) == "a"
    assert compile("{ref or 'none'}", dialect="python").expand([{"re": 1}, {}]).to_pylist() == ["none"] * 2
    timed = compile("{days or 0}/{at:%d}", dialect="python")
    assert timed.expand([{"day": "2024-03-01"}], at="day").to_pylist() == ["0/01"]


def test_json_lines_may_lack_it_but_csv_may_not(expand):
    text = "ev-{ref or 'none'}"
    assert expand(text, content='{"id": 2}\n{}\n', name="r.jsonl").lines == ["ev-none"] * 2
    assert expand(text, "--on-error", "null", content='{"id": 2}\n', name="r.jsonl").lines == ["ev-none"]
    assert "did you mean 'reff'" in expand(text, content='{"id": 2}\n{"reff": 1}\n', name="r.jsonl").error
    assert "'ref' is not defined" in expand(text, content="id\n2\n").error
