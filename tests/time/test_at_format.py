import pytest

import stampmill

STAMP = '@{dateformat("MM-dd HH:mm XXX")}@'


@pytest.mark.parametrize(
    ("at_format", "text", "expected"),
    [
        ("yyyy-MM-dd'T'HH:mm:ss'Z'", "2024-03-01T02:00:00Z", "02-29 21:00"),
        ("yyyyMMdd'T'HHmmss.SSS'z'", "20240301T020000.000z", "02-29 21:00"),
        ("yyyy-MM-dd'T00:00Z'", "2024-03-01T00:00Z", "02-29 19:00"),
        ("yyyy-MM-dd HH:mm 'UTC'", "2024-03-01 02:00 UTC", "02-29 21:00"),
        ("EEE, dd MMM yyyy HH:mm:ss 'GMT'", "Fri, 01 Mar 2024 02:00:00 GMT", "02-29 21:00"),
        ("MMM d HH:mm 'UTC' yyyy", "Mar 1 02:00 UTC 2024", "02-29 21:00"),
        ("yyyyMMddHH'Z.json'", "2024030102Z.json", "02-29 21:00"),
        ("yyyy-MM-dd'T'HH:mm+08:00", "2024-03-01T10:00+08:00", "02-29 21:00"),
        ("yyyy-MM-dd HH:mm 'GMT+8'", "2024-03-01 10:00 GMT+8", "02-29 21:00"),
        ("yyyy-MM-dd HH:mm 'GMT'Z", "2024-03-01 10:00 GMT+0800", "02-29 21:00"),
        ("yyyy-MM-dd HH:mm'.GZ'", "2024-03-01 02:00.GZ", "03-01 02:00"),
        ("'Z'yyyy-MM-dd HH:mm", "Z2024-03-01 02:00", "03-01 02:00"),
        ("yyyyMMddHH-0000", "2024030102-0000", "03-01 02:00"),
    ],
)
def test_a_zone_in_the_literal_text_counts(compile, at_format, text, expected):
    template = compile(STAMP, tz="America/New_York")
    assert template.expand(at=[text], at_format=at_format).to_pylist() == [f"{expected} -05:00"]


def test_with_no_tz_such_a_time_is_shown_in_utc(compile):
    texts = compile(STAMP).expand(at=["2024-03-01 02Z"], at_format="yyyy-MM-dd HH'Z'")
    assert texts.to_pylist() == ["03-01 02:00 Z"]


def test_strftime_is_told_the_java_pattern(compile):
    with pytest.raises(stampmill.Error, match=r"(?s)at_format.*write dd/MM/yyyy"):
        compile(STAMP).expand(at=["01/03/2024"], at_format="%d/%m/%Y")


@pytest.mark.parametrize(
    ("when", "hint"),
    [
        ("2024-03", "2024-03-01"),
        ("2024", "has no day"),
        ("01/03/2024", "write it as 2024-03-01"),
        ("1709251200", "write it as"),
        (1709251200, "write it as"),
        ("3 March", "write it as"),
    ],
)
def test_one_bad_time_is_not_told_of_the_options_for_columns(when, hint):
    for work in (
        lambda: stampmill.schedule(when, "2030-01-01", every="1d"),
        lambda: stampmill.schedule("2020-01-01", "2030-01-01", every="1d").window(end=when),
        lambda: stampmill.compile(STAMP).render(at=when),
    ):
        with pytest.raises(stampmill.DataError, match=hint) as caught:
            work()
        assert "at_" not in str(caught.value)
