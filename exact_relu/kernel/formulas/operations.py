"""The operations of a formula, with one row for each: its values on intervals, and its derivatives.

Theorem. If a row's `enclose` returns, the operation is defined for all arguments in the given
intervals, and its value lies in the result.

Proof. Each row first tests its domain. Between its turning points an operation is monotone in each
argument, so its extremes are at the ends or at a turning point. The ends are evaluated exactly, or
by Arb at the current precision and rounded outward. A result is cut only to the known range.

To add a function, add a row to `FUNCTIONS`. The grammar, the slopes and the series all read it.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from flint import arb, fmpq
from gmpy2 import iroot

from exact_relu.kernel.box import Interval
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, above, ball, below, ends
from exact_relu.kernel.limits import MAX_MAGNITUDE
from exact_relu.kernel.numbers import ONE, ZERO, Rational, bit_size, ceil, floor

_HALF = ONE / 2
_UNIT, _SHARE = (-ONE, ONE), (ZERO, ONE)


def meet(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


def hull(*parts: Interval) -> Interval:
    return min(lo for lo, _ in parts), max(hi for _, hi in parts)


def add(a: Interval, b: Interval) -> Interval:
    return a[0] + b[0], a[1] + b[1]


def multiply(a: Interval, b: Interval) -> Interval:
    products = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(products), max(products)


def absolute(a: Interval) -> Interval:
    return max(a[0], -a[1], ZERO), max(-a[0], a[1])


def _at_least(least: Rational, a: Interval) -> Interval:
    return max(a[0], least), a[1]


def _at_ends(function: Callable[[Rational], Interval], a: Interval) -> Interval:
    return function(a[0]) if a[0] == a[1] else hull(function(a[0]), function(a[1]))


def _monotone(function: Callable[[Ball], Ball], a: Interval) -> Interval:
    return _at_ends(lambda value: ends(function(ball(value))), a)


def _inverse(a: Interval) -> Interval:
    if a[0] <= 0 <= a[1]:
        raise Unenclosed("a division by zero")
    return 1 / a[1], 1 / a[0]


def integer_power(a: Interval, exponent: int) -> Interval:
    def raised(value: Rational) -> Interval:
        too_long = (bit_size(value) - 1) * exponent > MAX_MAGNITUDE
        return ends(ball(value) ** exponent) if too_long else (value**exponent,) * 2

    return _at_ends(raised, a if exponent % 2 else absolute(a))


def exact_root(value: Rational, degree: int) -> Rational | None:
    """The root of a positive number, if it is rational."""
    (top, whole_top), (bottom, whole_bottom) = (iroot(n, degree) for n in value.as_integer_ratio())
    return Rational(top, bottom) if whole_top and whole_bottom else None


def _raised(base: Rational, exponent: Rational) -> Interval:
    """A short exponent of a perfect power gives an exact result, so that sqrt(1/9) is 1/3."""
    if base in (0, 1):
        return base, base
    if bit_size(exponent) <= 8 and (root := exact_root(base, exponent.denominator)):
        root = root if exponent > 0 else 1 / root
        return integer_power((root, root), abs(int(exponent.numerator)))
    value = ball(base).sqrt() if exponent == _HALF else ball(base) ** ball(exponent)
    return _at_least(ZERO, ends(value))


def real_power(base: Interval, exponent: Interval) -> Interval:
    if base[0] < 0:
        raise Unenclosed("a negative number to a power that is not a constant integer")
    if base[0] == 0 and exponent[0] <= 0:
        raise Unenclosed("zero to a power that is not positive")
    return _at_ends(lambda value: _at_ends(partial(_raised, value), exponent), base)


def _sqrt(a: Interval) -> Interval:
    if a[0] < 0:
        raise Unenclosed("the square root of a negative number")
    return real_power(a, (_HALF, _HALF))


def _log(base: int | None, a: Interval) -> Interval:
    """Arb's logarithm of a whole power of the base is exact."""
    if a[0] <= 0:
        raise Unenclosed("the logarithm of a number that is not positive")
    return _monotone(lambda x: x.log_base(base) if base else x.log(), a)


def _arc(angle: Callable[[Ball, Ball], Ball], a: Interval) -> Interval:
    """`angle` takes x and sqrt(1 - x^2). The radicand is exact, so it is never negative."""
    if a[0] < -1 or a[1] > 1:
        raise Unenclosed("the inverse sine or cosine of a number outside [-1, 1]")
    return _at_ends(lambda x: ends(angle(ball(x), ball(1 - x * x).sqrt())), a)


def _half_turns(a: Interval) -> Interval:
    """An interval around a / pi."""
    return below(ball(a[0]) / arb.pi()), above(ball(a[1]) / arb.pi())


def _meets_grid(a: Interval, offset: Rational, step: int) -> bool:
    """Whether offset + k * step is in the interval, for some integer k."""
    return ceil((a[0] - offset) / step) <= floor((a[1] - offset) / step)


def _wave(at_ends: Interval, half_turns: Interval, crest: Rational) -> Interval:
    """A sinusoid that is 1 at `crest` half turns, and -1 a half turn later."""
    lo = -ONE if _meets_grid(half_turns, crest + 1, 2) else max(at_ends[0], -ONE)
    return lo, ONE if _meets_grid(half_turns, crest, 2) else min(at_ends[1], ONE)


def _sin_pi(a: Interval) -> Interval:
    at_ends = _at_ends(lambda x: ends(arb.sin_pi_fmpq(fmpq(*map(int, x.as_integer_ratio())))), a)
    return _wave(at_ends, a, _HALF)


def _tan(a: Interval) -> Interval:
    if _meets_grid(_half_turns(a), _HALF, 1):
        raise Unenclosed("the tangent of an odd multiple of pi/2")
    return _monotone(arb.tan, a)


def _rising(function: Callable[[Rational], int], a: Interval) -> Interval:
    return Rational(function(a[0])), Rational(function(a[1]))


def _xlogx(a: Interval) -> Interval:
    """x log|x|, which is odd, 0 at 0, and turns at 1/e."""
    values = _at_ends(lambda x: ends(ball(x) * ball(abs(x)).log()) if x else (x, x), a)
    lo, hi = ends(arb(-1).exp())
    turns = [(-hi, -lo)] * (a[0] <= hi and lo <= a[1]) + [(lo, hi)] * (a[0] <= -lo and -hi <= a[1])
    return hull(values, *turns)


# These two are written so that no exponential exceeds 1, however large x is.
def _sigmoid(x: Ball) -> Ball:
    return x.min(0).exp() / (1 + (-abs(x)).exp())


def _softplus(x: Ball) -> Ball:
    return x.max(0) + (-abs(x)).exp().log1p()


class Operation(NamedTuple):
    enclose: Callable[..., Interval]
    partials: str = ""
    """The derivative by each argument, as formulas in x and y. Each is undefined wherever the
    operation is not smooth. Following them from row to row must end at Arb's own functions."""


FUNCTIONS = {
    "sqrt": Operation(_sqrt, "1/(2*sqrt(x))"),
    "exp": Operation(lambda a: _at_least(ZERO, _monotone(arb.exp, a)), "exp(x)"),
    "log": Operation(partial(_log, None), "1/x"),
    "log2": Operation(partial(_log, 2), "1/(x*log(2))"),
    "log10": Operation(partial(_log, 10), "1/(x*log(10))"),
    "sin": Operation(lambda a: _wave(_monotone(arb.sin, a), _half_turns(a), _HALF), "cos(x)"),
    "cos": Operation(lambda a: _wave(_monotone(arb.cos, a), _half_turns(a), ZERO), "-sin(x)"),
    "tan": Operation(_tan, "1 + tan(x)^2"),
    "asin": Operation(partial(_arc, arb.atan2), "1/sqrt(1 - x^2)"),
    "acos": Operation(partial(_arc, lambda x, root: arb.atan2(root, x)), "-1/sqrt(1 - x^2)"),
    "atan": Operation(partial(_monotone, arb.atan), "1/(1 + x^2)"),
    "sinh": Operation(partial(_monotone, arb.sinh), "(exp(x) + exp(-x))/2"),
    "cosh": Operation(lambda a: _at_least(ONE, _monotone(arb.cosh, absolute(a))), "sinh(x)"),
    "tanh": Operation(lambda a: meet(_monotone(arb.tanh, a), _UNIT), "1 - tanh(x)^2"),
    "erf": Operation(lambda a: meet(_monotone(arb.erf, a), _UNIT), "2*exp(-x^2)/sqrt(pi)"),
    "sigmoid": Operation(lambda a: meet(_monotone(_sigmoid, a), _SHARE), "1/4 - tanh(x/2)^2/4"),
    "softplus": Operation(lambda a: _at_least(ZERO, _monotone(_softplus, a)), "sigmoid(x)"),
    "abs": Operation(absolute),
    # These derivatives are undefined at the jumps, so no slope or series is found across one.
    "sign": Operation(partial(_rising, lambda x: (x > 0) - (x < 0)), "0/x"),
    "step": Operation(partial(_rising, lambda x: int(x >= 0)), "0/x"),
    "floor": Operation(partial(_rising, floor), "0/sin(pi*x)"),
}
"""The functions of one argument that a formula may call by name."""

JUMPS = ("sign", "step", "floor")
"""The operations that are not continuous. Each rises, and is constant between its jumps."""

OPERATIONS = FUNCTIONS | {
    "pi": Operation(lambda: ends(arb.pi())),
    "add": Operation(add, "1, 1"),
    "mul": Operation(multiply, "y, x"),
    "inv": Operation(_inverse, "-1/x^2"),
    "power": Operation(real_power, "y*x^(y - 1), log(x)*x^y"),
    "xlogx": Operation(_xlogx, "1 + log(abs(x))"),
    "min": Operation(lambda a, b: (min(a[0], b[0]), min(a[1], b[1]))),
    "max": Operation(lambda a, b: (max(a[0], b[0]), max(a[1], b[1]))),
    "sin_pi": Operation(_sin_pi, "pi*cos(pi*x)"),
    "cos_pi": Operation(lambda a: _sin_pi(add(a, (_HALF, _HALF))), "-pi*sin(pi*x)"),
}
