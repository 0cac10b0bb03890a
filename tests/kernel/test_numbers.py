from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from support import fraction

from exact_relu import InputError, rational
from exact_relu.kernel.numbers import decimal_above, decimal_below, readable, round_down, round_up


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("0.1", Fraction(1, 10)),
        (" -1/3 ", Fraction(-1, 3)),
        ("+.5", Fraction(1, 2)),
        ("1E-6", Fraction(1, 10**6)),
        ("2^-60", Fraction(1, 2**60)),
        ("-2^2", -4),
        ("6*4**(-3)", Fraction(6, 64)),
        ("1/2^3", Fraction(1, 8)),
        ("010", 10),
        ("\N{MINUS SIGN}2", -2),
        (0.1, Fraction(0.1)),
        (np.float32(0.1), Fraction(13421773, 2**27)),
        (np.int64(3), 3),
        (Decimal("0.1"), Fraction(1, 10)),
        (sympy.Rational(2, 7), Fraction(2, 7)),
    ],
)
def test_numbers_are_read_exactly(value, expected):
    assert fraction(rational(value)) == expected


@pytest.mark.parametrize(
    "value",
    [
        *["", "1/0", "1 0", "1,5", "0x10", "nan", "inf", "--1", "1/-2", "0^-1", "\u0663"],
        *["2^99999999999", "1e99999999999", float("nan"), float("inf"), True, None, 1j],
    ],
)
def test_what_is_not_a_finite_number_is_refused(value):
    with pytest.raises(InputError):
        rational(value)


def test_a_number_of_100_000_digits_is_read():
    assert rational("1" + "0" * 100_000) == 10**100_000


@given(st.fractions(), st.integers(-400, 400))
def test_rounding_is_outward_and_close(value, tens):
    value *= Fraction(10) ** tens
    exact = rational(value)
    below, above = Fraction(decimal_below(exact)), Fraction(decimal_above(exact))
    assert below <= value <= above
    assert above - below <= abs(value) / 10**7
    assert round_down(exact, 20) <= exact <= round_up(exact, 20)
    assert round_up(exact, 20) - round_down(exact, 20) <= abs(exact) / 2**19


@given(st.fractions())
def test_a_number_is_printed_exactly_or_marked(value):
    text = readable(rational(value))
    assert text.startswith("~") or rational(text) == value
