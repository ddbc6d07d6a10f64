import locale
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from touchline.protocol.messages.scanning import read_number


@settings(max_examples=1000)
@given(
    st.floats(-200, 200) | st.floats(allow_nan=False, min_value=-1e308, max_value=1e308),
    st.sampled_from([b"%g", b"%.2f", b"%.13f", b"%r"]),
)
@example(-0.0, b"%g")
@example(3.96329e-16, b"%g")
@example(4.94066e-324, b"%g")
def test_a_number_is_read_to_the_same_bits_as_float_gives(number, form):
    text = form % number
    value, end = read_number(b" %b)" % text, 0)
    assert (value.hex(), end) == (float(text).hex(), 1 + len(text))


@pytest.mark.parametrize("text", [b"", b"1", b" ", b" -", b" .5", b" 1e", b" 1e+)", b" nan", b" inf", b" 1e999", b" k"])
def test_what_is_not_a_finite_number_is_not_consumed(text):
    assert read_number(text, 0) == (0.0, 0)


@pytest.mark.needs("localedef")
def test_a_locale_with_a_decimal_comma_changes_nothing(tmp_path, monkeypatch):
    if subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]).returncode:
        pytest.skip("the sources of the locales are not installed")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        for text in b"-9.5e-05", b"1.32788e-66", b"0.30000000000000004":
            assert read_number(b" " + text, 0)[0] == float(text)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
