import pytest

from stampmill.errors import suggest


@pytest.mark.parametrize(
    ("name", "known", "fix", "hint"),
    [
        ("tabel", ["table", "db"], "define it", "did you mean 'table'? If not, define it"),
        ("DB", ["table", "db"], "define it", "did you mean 'db'? If not, define it"),
        ("id", ["table", "db"], "define it", "define it"),
        ("start_time", ["stop_time"], "define it", "define it"),
        ("tabel", ["table", "db"], None, "did you mean 'table'? If not, use one of table, db"),
    ],
)
def test_a_guess_never_replaces_the_fix(name, known, fix, hint):
    assert suggest(name, known, fix) == hint
