import math
from contextlib import suppress
from fractions import Fraction
from itertools import count, pairwise
from random import Random

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exact_relu import InputError, entropy_bounds, rational
from exact_relu.entropy import Weights
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import Unenclosed, enclose_at
from exact_relu.kernel.systems.cancelling import rational_value
from exact_relu.kernel.systems.decay import Exponential, PowerLaw, fades, form_of


@pytest.mark.parametrize(
    ("text", "threshold", "horizon"),
    [
        ("2^-t", "2^-29", 28),
        ("0.5^t", "2^-1000000", 999999),
        ("2^(-t/3)", "2^-10", 29),
        ("(1+t)^-5", "1/3125", 3),
        ("(1+t)^-1.5", "1/27", 7),
        ("(1+t)^-0.001", "0.999", 1),
        ("(1+t)^-2", "2^-100", 2**50 - 2),
        ("exp(-t)", "2^-10", 6),
        ("exp(-t)", "2^-100", 69),
        ("exp(-t)", "2^-10000", 6931),
        ("exp(-t)", "2^-1000000", 693147),
        ("exp(-t)/16", "1/16", -1),
        ("exp(-t)/16", "1/10", -1),
        ("1/(1 + t^2)", "1/101", 9),
        ("exp(-t^2)", "1", -1),
        ("1, 1, 1/2, 1/2, 2^-t", "1/2", 1),
        ("min(1/2, 0.9^t)", "0.49", 6),
    ],
)
def test_the_horizon_is_exact_at_ties_and_far_out(text, threshold, horizon):
    assert Weights(text).horizon(rational(threshold)) == horizon


@given(st.integers(1, 9), st.integers(0, 40), st.integers(-1, 1))
def test_geometric_weights_agree_with_fractions(tenths, lag, nudge):
    ratio = Fraction(tenths, 10)
    threshold = ratio**lag * (1 + Fraction(nudge, 10**50))
    weights = Weights.geometric(1, ratio)
    assert (
        weights.horizon(rational(threshold))
        == next(t for t in count() if ratio**t <= threshold) - 1
    )
    assert weights.ceiling(lag, rational(7 / threshold)) == (8 if nudge < 0 else 7)


def test_ceilings_of_irrational_weights_keep_every_digit():
    with mpmath.workprec(600):
        expected = int(mpmath.ceil(2**400 * mpmath.exp(-3)))
    assert Weights.exponential(1, 1).ceiling(3, rational(2**400)) == expected


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("0.95^t", Exponential(1, rational("20/19"), 1)),
        ("2^(-t-1)", Exponential(rational("1/2"), 2, 1)),
        ("1/(3*exp(t/2))", Exponential(rational("1/3"), None, rational("1/2"))),
        ("e^-t", Exponential(1, None, 1)),
        ("1/(2*t + 2)^2", PowerLaw(rational("1/4"), 2)),
        ("0.5/sqrt(t + 1)", PowerLaw(rational("1/2"), rational("1/2"))),
        ("(2 + t)^-2", None),
        ("exp(-t - 1)", None),
        ("1, 2^-t", None),
    ],
)
def test_the_papers_families_are_recognised_however_they_are_written(text, form):
    assert Weights(text).form == form


@pytest.mark.parametrize(
    "text",
    [
        *("1", "0", "t", "1.1^t", "2*exp(-t)", "1/t", "-exp(-t)", "exp(-t) + 0.1", "0*exp(-t)"),
        *("1/(t - 1/2)^2/9", "exp(-t)*(2 + sin(t))/3", "max(2^-t, 0.1)", "min(2^-t, 0)", "1^t"),
        *("exp(-t)^0", "exp((1 - t)*(2 - t))/9", "exp((1 - t)^2)/9", "1/(t - 1/2)", "(-t)^-t"),
        *("1/2, 1, 2^-t", "1, 1/8, 2^-t", "1, 0, 2^-t", "2, 2^-t", "1, 1/2", "", "x", "(-1/2)^t"),
        *("sigmoid(t)", "1/cosh(t - 1)", "1/cosh(1 - t)", "acos(2^-t)/2", "softplus(2^-t)/2"),
        *("(1 + 1e-200)/log(t + e)", "1/log(t + e - 1e-200)", "log(2 + 1e-200)/log(t + 2)"),
    ],
)
def test_what_is_not_a_weight_sequence_is_refused(text):
    with pytest.raises(InputError):
        Weights(text)


@pytest.mark.parametrize(
    "text", ["1/log(t+e)", "1/log(t+e)^2", "log(3)/log(t+3)", "e*exp(-t-1)", "1/log2(t+2)"]
)
def test_a_first_weight_of_exactly_one_is_seen(text):
    assert Weights(text).enclose(0) == (1, 1)


def test_a_first_weight_that_cannot_be_told_from_one_may_be_listed():
    with pytest.raises(InputError, match="list that value"):
        Weights("4/pi*atan(1/(t+1))")
    assert Weights("1, 4/pi*atan(1/(t+1))").horizon(rational("1/2")) == 1


@pytest.mark.parametrize(
    ("text", "last"),
    [("1/log(t+e)", 51), ("1/log2(t+2)", 13), ("1/cosh(t)", 2), ("2*sigmoid(-t)", 1)],
)
def test_weights_that_start_at_one_have_entropy_bounds(text, last):
    """The last lags above 1/4 are e^4 - e, 2^4 - 3, acosh 4 and ln 7, rounded down."""
    assert entropy_bounds(text, "1/4").certificate.claim.below.horizon == last


@given(
    st.lists(
        st.sampled_from(["e", "log(2)", "log(t + 2)", "exp(t - 1)", "log(t + e)", "2"]),
        min_size=4,
        max_size=4,
    )
)
def test_a_value_that_is_said_to_be_rational_is_that_number(parts):
    for shape in "{}*{}/({}*{})", "log({}/{})/({}*{})", "log({}*{}) + {}/{}":
        formula = Formula(shape.format(*parts), ["t"])
        lo, hi = enclose_at(formula, (rational(0),), 256)
        value = rational_value(formula, rational(0))
        assert value is None or lo <= value <= hi


FORMULAS = st.recursive(
    st.sampled_from(["t", "(1+t)", "(t-2)", "-t", "2", "0.5", "-1", "2^-t", "(1+t)^-1"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}}){sign}({{}})" for sign in "+*/^"]
            + [f"{name}({{}})" for name in ("exp", "log", "sqrt", "tanh", "1/", "2^-")]
            + [
                f"{name}({{}})"
                for name in ("log2", "sinh", "1/cosh", "asin", "sigmoid", "softplus")
            ]
            + ["min({},{})", "max({},{})", "({})^2"]
        ),
        inner,
        inner,
    ),
    max_leaves=4,
)


@given(st.lists(FORMULAS, min_size=20, max_size=20))
def test_whatever_is_said_to_fade_does_and_equals_its_form(texts):
    for text in texts:
        try:
            formula = Formula(text, ["t"])
            if not fades(formula, 0):
                continue
        except (InputError, Unenclosed):
            continue
        values = [enclose_at(formula, (rational(t),)) for t in range(5)]
        assert all(b[1] > 0 and b[0] <= a[1] for a, b in pairwise(values)), text
        if form := form_of(formula):
            base, exponent = form.divisor(3)
            value = float(form.scale) * float(base or mpmath.e) ** -float(exponent)
            assert value == pytest.approx(float(values[3][1])), text


def test_a_product_with_a_rising_factor_is_taken_only_if_it_never_rises():
    chance, taken = Random(0), 0
    for _ in range(150):
        a, b, p, q = (
            chance.choice([0.25, 0.5, 1, 2, 3]) * chance.choice([1, 1, -1]) for _ in "abpq"
        )
        base = chance.choice([0.5, 0.9, 1, 2])
        with suppress(InputError):
            Weights(f"(1 + {a}*t)^({p}) * exp(-({b})*t) / {base}^({q}*t) / 2")
            logs = [p * math.log(1 + a * t) - b * t - q * t * math.log(base) for t in range(200)]
            assert all(new <= old for old, new in pairwise(logs)) and logs[-1] < logs[0] - 0.5
            taken += a > 0 < p
    assert taken > 10
