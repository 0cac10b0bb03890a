"""Random formulas, and a second opinion on their values from sympy and mpmath."""

import mpmath
import sympy
from hypothesis import strategies as st

import exact_relu as xr

DIGITS = 60

_SMOOTH = ["sin({})", "cos(pi*{})", "atan({})", "tanh({})", "erf({})", "exp(-({})^2)", "({})^3"]
_SMOOTH += ["log(2 + cos({}))", "1/(1 + ({})^2)", "sqrt(1 + ({})^2)", "tan(sin({}))", "2^sin({})"]
_KINKED = ["abs({})", "relu({})", "sqrt(abs({}))", "abs({})^1.5"]


def formulas(variables="xy", kinks=True):
    """Texts that are defined everywhere."""
    binary = ["({} + {})", "({} - {})", "({}*{})"] + ["min({}, {})", "max({}, {})"] * kinks
    return st.recursive(
        st.sampled_from([*variables, *variables, "(1/3)", "(-2)"]),
        lambda inner: (
            st.builds(str.format, st.sampled_from(_SMOOTH + _KINKED * kinks), inner)
            | st.builds(str.format, st.sampled_from(binary), inner, inner)
        ),
        max_leaves=5,
    )


def boxes(dimension):
    starts, lengths = st.integers(-12, 12), st.sampled_from(["0", "1/1000", "1/10", "3/2"])
    side = st.builds(
        lambda k, h: (xr.rational(k) / 7, xr.rational(k) / 7 + xr.rational(h)), starts, lengths
    )
    return st.tuples(*[side] * dimension)


def grid(box, steps=4):
    points = [()]
    for lo, hi in box:
        points = [(*p, lo + (hi - lo) * k / steps) for p in points for k in range(steps + 1)]
    return points


def expression_of(text):
    names = {"relu": lambda v: sympy.Function("max")(v, 0)}
    names |= {name: sympy.Function(name) for name in ("min", "max")}
    return sympy.sympify(text, names, rational=True)


def precise(value):
    return mpmath.mpf(int(value.numerator)) / int(value.denominator)


def evaluator(expression):
    """point -> the value to about DIGITS digits, as a rational."""
    function = sympy.lambdify("x,y", expression, [{"min": min, "max": max}, "mpmath"])

    def value(point):
        with mpmath.workdps(2 * DIGITS + 10):
            result = mpmath.mpf(function(*map(precise, (*point, 0)[:2])))
            return xr.rational(int(result * 10**DIGITS)) / 10**DIGITS

    return value


def encloses(bounds, value):
    slack = xr.rational(f"1e-{DIGITS - 10}")
    return bounds[0] - slack <= value <= bounds[1] + slack
