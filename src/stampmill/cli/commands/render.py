"""`stampmill render`."""

from __future__ import annotations

from typing import Any

from stampmill.cli.options import command, dialect_options
from stampmill.cli.subject import AT, FILE, TEXT, Subject
from stampmill.cli.terminal import show
from stampmill.errors import DataError
from stampmill.records.extension import has_extension
from stampmill.template import Template


@command(TEXT, FILE, AT, *Subject.without_records(), *dialect_options("template", "script"))
def render(at: str | None, **given: Any) -> None:
    """Expands one template, given as TEXT or in a file with -f, for the instant --at. That is now by default.

    stampmill render '/data/{db}/dt={at - timedelta(days=1):%Y-%m-%d}' -D db=shop --at 2024-03-01
    """
    subject = Subject(given)
    parsed = subject.lone_template()
    subject.catch_mistakes({None: parsed})
    # One text takes less time than loading the kernels. Where they are missing, `auto` warns of it.
    engine = "python" if subject.engine == "auto" and has_extension() else subject.engine
    text = Template(parsed, subject.escape, engine).render(at=at)
    if text is None:
        raise DataError("the template gives null, which has no text")
    show(text)
