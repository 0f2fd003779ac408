"""What a user tries at a prompt, in a notebook or in a shell."""

import inspect
import pickle
from types import SimpleNamespace

import pytest

import stampmill
from command_line import command
from stampmill.runtime.options import KeywordOptions

__all__ = ["command"]


def test_a_template_shows_its_text(compile, tmp_path):
    template = compile("/{k}/{at:%F}")
    assert pickle.loads(pickle.dumps(template)).text == "/{k}/{at:%F}"
    assert "'/{k}/{at:%F}'" in repr(template)
    assert "Hunter" not in repr(compile("mysql --password Hunter {k}"))
    (tmp_path / "stampmill.toml").write_text('templates = { a = "run --password Hunter {k}", password = "Hunter" }')
    with pytest.warns(stampmill.MaskingWarning):
        job = stampmill.load_job(tmp_path)
    assert [each.text for each in job.templates.values()] == ["run --password ******** {k}", "********"]


def test_render_takes_a_key_of_the_record_as_at(compile):
    template = compile("{k}/{at:%F}", tz="Asia/Tokyo")
    assert template.render({"k": "a", "ts": "2024-03-01T20:00Z"}, at="ts") == "a/2024-03-02"
    assert template.render({"k": "a", "ts": None}, at="ts") is None
    with pytest.raises(stampmill.DataError, match="did you mean 'created'"):
        template.render({"k": "a", "created": "2024-03-01"}, at="craeted")


def test_a_job_takes_plain_texts():
    assert stampmill.Job({"p": "/a/{x}"}).render({"x": "b"}) == {"p": "/a/b"}
    with pytest.raises(stampmill.TemplateError, match="in 'p'"):
        stampmill.Job({"p": "{f(1)}"})


def test_a_notebook_shows_reports_as_they_print(compile):
    findings = compile("{at:%Y-%M-%d}").check()
    for report in findings, findings[0], compile("{at:%F}").explain():
        shown = []
        report._repr_pretty_(SimpleNamespace(text=shown.append), False)
        assert shown == [str(report)]


def test_the_help_of_compile_describes_each_setting():
    names = {*inspect.signature(stampmill.compile).parameters, *KeywordOptions.__annotations__} - {"more"}
    assert {name for name in names if f" {name}: " not in stampmill.compile.__doc__} == set()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mi", "plain,missing"),
        ("plan --whe", "plain,--where"),
        ("plan --escape sq", "plain,sql"),
        ("plan et", "file,et"),
    ],
)
def test_the_shell_completes(command, monkeypatch, line, expected):
    monkeypatch.setenv("_STAMPMILL_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"stampmill {line}")
    monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
    assert command().lines == [expected]
