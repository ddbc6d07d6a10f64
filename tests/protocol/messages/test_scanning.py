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
