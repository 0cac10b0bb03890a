from contextlib import suppress
from math import factorial

import pytest
import sympy
from flint import ctx
from formulas import boxes, encloses, evaluator, expression_of, formulas, grid
from hypothesis import given
from hypothesis import strategies as st

import exact_relu as xr
from exact_relu.kernel.error.patches import affine_of
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import bernstein_bounds, hull_bounds, is_nonnegative, value_at
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.taylor import Frame, derivative_bounds, taylor_model
from exact_relu.network.domain import as_domain


def box(text):
    return as_domain(text).box


def model_bounds(text, domain, order):
    with precision(64):
        return taylor_model(Formula(text), Frame(box(domain), order)).bounds()


@given(formulas(), boxes(2), st.integers(1, 5))
def test_intervals_and_models_hold_the_values(text, domain, order):
    formula, value = Formula(text), evaluator(expression_of(text))
    with precision(80):
        model = taylor_model(formula, Frame(domain, order))
        bounds, (plane, distance) = model.bounds(), model.linearized()
    for point in grid(domain):
        assert encloses(enclose(formula, domain), value(point))
        assert encloses(bounds, value(point))
        assert encloses((-distance, distance), value(point) - value_at(affine_of(plane), point))


@given(formulas(), boxes(2))
def test_slopes_hold_the_differences(text, domain):
    value, start = evaluator(expression_of(text)), tuple(lo for lo, _ in domain)
    with suppress(Unenclosed):
        found = slopes(Formula(text), domain)
        for point in grid(domain, 3):
            steps = [b - a for a, b in zip(start, point, strict=True)]
            reach = [sum(s[end] * h for s, h in zip(found, steps, strict=True)) for end in (0, 1)]
            assert encloses(reach, value(point) - value(start))


def test_slopes_are_exact_and_may_hold_inputs_fixed():
    tenth = xr.rational("0.1")
    assert slopes(Formula("abs(x)/10 - 2*relu(y)"), box("-1:1,1:2")) == [(-tenth, tenth), (-2, -2)]
    assert slopes(Formula("x/10 + sqrt(y)"), box("0:1,0:1"), axes=[0]) == [(tenth, tenth), (0, 0)]
    with pytest.raises(Unenclosed):
        slopes(Formula("sqrt(x)"), box("0:1"))


@pytest.mark.parametrize("text", ["tanh(x*y)/sqrt(y)", "y^x*erf(x) - atan(x/y)^2", "x*y^2"])
def test_derivative_bounds_hold_the_derivatives(text):
    domain, (x, y) = box("-0.1:0.1,1:1.1"), sympy.symbols("x y")
    for (i, j), bounds in derivative_bounds(Formula(text), domain, 3).items():
        value = evaluator(expression_of(text).diff(x, i, y, j) / (factorial(i) * factorial(j)))
        assert all(encloses(bounds, value(point)) for point in grid(domain, 2))


def test_a_kink_has_no_derivative():
    with pytest.raises(Unenclosed):
        derivative_bounds(Formula("abs(x)"), box("-1:1"), 1)


@pytest.mark.parametrize(
    ("text", "domain", "bounds"),
    [
        ("x^2", "-1:1", "0:1"),
        ("sqrt(x)", "0:1/9", "0:1/3"),
        ("sqrt(1 - x^2)", "-1:1", "0:1"),
        ("sqrt(sin(pi*x))", "0:1", "0:1"),
        ("sqrt(2*x - x^2)", "0:1", "0:1"),
        ("cos(x)", "-1:4", "-1:1"),
        ("1/x", "-3:-1", "-1:-1/3"),
    ],
)
def test_ranges_that_are_rational_are_exact(text, domain, bounds):
    assert enclose(Formula(text), box(domain)) == box(bounds)[0]


@pytest.mark.parametrize(
    ("text", "domain"),
    [
        ("0*log(x)", "-2:-1"),
        ("max(log(x), 1)", "-2:-1"),
        ("min(1, sqrt(x))", "-1e-30:1"),
        ("log(x)^0", "0:1"),
        ("x/x", "0:1"),
        ("0*tan(x)", "1:2"),
        ("x^(1/3)", "-1:1"),
        ("x^x", "0:1"),
        ("exp(exp(exp(9)))", "0:1"),
    ],
)
def test_nothing_is_enclosed_where_it_is_undefined(text, domain):
    with pytest.raises(Unenclosed):
        enclose(Formula(text), box(domain))
    with pytest.raises(Unenclosed):
        model_bounds(text, domain, 3)


@pytest.mark.parametrize("order", [1, 9, 10, 11, 12, 13])
def test_terms_past_the_order_are_not_lost(order):
    assert model_bounds("x^12", "0:1", order)[1] >= 1


def test_a_value_too_small_to_write_is_rounded_outward():
    lo, hi = enclose(Formula("-exp(-exp(x))"), box("40:40"))
    assert -xr.rational("1e-9999") < lo < 0 == hi


def test_global_settings_neither_matter_nor_change(monkeypatch):
    expected = model_bounds("exp(x)", "0:1", 14)
    monkeypatch.setattr(ctx, "prec", 5)
    monkeypatch.setattr(ctx, "cap", 2)
    assert model_bounds("exp(x)", "0:1", 14) == expected
    assert (ctx.prec, ctx.cap) == (5, 2)


@given(st.lists(st.tuples(st.integers(-4, 4), st.integers(1, 3)), max_size=4), st.integers(-4, 3))
def test_sturm_decides_the_sign_of_a_product(roots, start):
    for sign in (1, -1):
        text = "*".join([str(sign), *(f"(x - ({r}))^{times}" for r, times in roots)])
        polynomial, interval = Formula(text).polynomial, box(f"{start}:{start + 2}")
        expected = all(value_at(polynomial, point) >= 0 for point in grid(interval))
        assert is_nonnegative(polynomial, interval[0]) == expected


def test_bernstein_coefficients_on_a_product_of_intervals():
    """On [0, 1], x - x^2 has the coefficients 0, 1/2 and 0. Those of y are its ends."""
    p = Formula("(x - x^2)*y + 1").polynomial
    sides = [tuple(map(xr.rational, side)) for side in ((0, 1), (-2, 6))]
    assert bernstein_bounds(p, [{a: s} for a, s in zip(p.atoms, sides, strict=True)]) == (0, 4)


def test_bernstein_coefficients_include_those_that_are_zero():
    ends = [(xr.rational(0),), (xr.rational(1),)]
    assert hull_bounds(Formula("x^2 + (1 - x)^2").polynomial, ends) == (0, 1)
