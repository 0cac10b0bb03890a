"""Interval arithmetic with rational ends. It is exact wherever the formula allows.

An enclosure is returned only if the formula is defined on the whole box.
"""

from collections.abc import Callable
from functools import partial

import gmpy2
from flint import arb
from gmpy2 import mpq

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, below, ends, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import as_fmpq, box_bounds, is_plain
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.limits import MAX_INTERVAL_BITS, MAX_MAGNITUDE
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, bit_size, ceil, floor

_HALF = mpq(1, 2)


def enclose(formula: Formula, box: Box, bits: int = 64) -> Interval:
    """Bounds on the formula over the box.

    >>> print(*enclose(Formula("sqrt(1 - x^2)"), ((-ONE, ONE),)))
    0 1
    """
    with precision(bits):
        return node_ranges(formula, box)[-1]


def enclose_at(formula: Formula, point: Point, bits: int = 64) -> Interval:
    return enclose(formula, tuple((value, value) for value in point), bits)


def node_ranges(formula: Formula, box: Box) -> list[Interval]:
    """Bounds on each node of the program, at the current precision."""
    require(all(index < len(box) for index in formula.variables), "a variable has no range")
    ranges: list[Interval] = []
    for node in formula.program:
        checkpoint()
        try:
            lo, hi = _apply(node, [ranges[arg] for arg in node.args], box)
        except Unenclosed:
            # x - x^2 is not negative on [0, 1], but its terms alone do not show that.
            first = formula.polynomials[node.args[0]]
            if first is None or not is_plain(first, len(box)):
                raise
            ranges[node.args[0]] = _meet(ranges[node.args[0]], box_bounds(first, box))
            lo, hi = _apply(node, [ranges[arg] for arg in node.args], box)
        if max(bit_size(lo), bit_size(hi)) > MAX_INTERVAL_BITS:
            lo, hi = below(ball(lo)), above(ball(hi))
        ranges.append((lo, hi))
    return ranges


def _apply(node: Node, args: list[Interval], box: Box) -> Interval:
    match node.op:
        case "const":
            return node.value, node.value
        case "var":
            return box[node.value]
        case "pow":
            return _integer_power(args[0], node.value)
    return _OPERATIONS[node.op](*args)


def _meet(a: Interval, b: Interval) -> Interval:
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


def _at_ends(function: Callable[[Rational], Interval], a: Interval) -> Interval:
    return function(a[0]) if a[0] == a[1] else hull(function(a[0]), function(a[1]))


def _monotone(name: str, a: Interval) -> Interval:
    return _at_ends(lambda value: ends(getattr(ball(value), name)()), a)


def _inverse(a: Interval) -> Interval:
    if a[0] <= 0 <= a[1]:
        raise Unenclosed("a division by zero")
    return 1 / a[1], 1 / a[0]


def _integer_power(a: Interval, exponent: int) -> Interval:
    def raised(value: Rational) -> Interval:
        if (bit_size(value) - 1) * exponent > MAX_MAGNITUDE:
            return ends(ball(value) ** exponent)
        return (value**exponent,) * 2

    return _at_ends(raised, a if exponent % 2 else absolute(a))


def _raised(base: Rational, exponent: Rational) -> Interval:
    if base in (0, 1):
        return base, base
    if bit_size(exponent) <= 8:
        top, exact_top = gmpy2.iroot(base.numerator, exponent.denominator)
        bottom, exact_bottom = gmpy2.iroot(base.denominator, exponent.denominator)
        if exact_top and exact_bottom:
            root = mpq(top, bottom) if exponent > 0 else mpq(bottom, top)
            return _integer_power((root, root), abs(int(exponent.numerator)))
    lo, hi = ends(ball(base).sqrt() if exponent == _HALF else ball(base) ** ball(exponent))
    return max(lo, ZERO), hi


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


def _log(a: Interval) -> Interval:
    if a[0] <= 0:
        raise Unenclosed("the logarithm of a number that is not positive")
    return _monotone("log", a)


def _half_turns(a: Interval) -> Interval:
    return below(ball(a[0]) / arb.pi()), above(ball(a[1]) / arb.pi())


def _meets_grid(a: Interval, offset: Rational, step: int) -> bool:
    return ceil((a[0] - offset) / step) <= floor((a[1] - offset) / step)


def _wave(at_ends: Interval, half_turns: Interval, crest: Rational) -> Interval:
    lo = -ONE if _meets_grid(half_turns, crest + 1, 2) else max(at_ends[0], -ONE)
    return lo, ONE if _meets_grid(half_turns, crest, 2) else min(at_ends[1], ONE)


def _sin_pi(a: Interval) -> Interval:
    return _wave(_at_ends(lambda value: ends(arb.sin_pi_fmpq(as_fmpq(value))), a), a, _HALF)


def _tan(a: Interval) -> Interval:
    if _meets_grid(_half_turns(a), _HALF, 1):
        raise Unenclosed("the tangent of an odd multiple of pi/2")
    return _monotone("tan", a)


_OPERATIONS: dict[str, Callable[..., Interval]] = {
    "pi": lambda: ends(arb.pi()),
    "add": add,
    "mul": multiply,
    "inv": _inverse,
    "abs": absolute,
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "max": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "power": real_power,
    "sqrt": _sqrt,
    "log": _log,
    "exp": lambda a: tuple(max(end, ZERO) for end in _monotone("exp", a)),
    "sin": lambda a: _wave(_monotone("sin", a), _half_turns(a), _HALF),
    "cos": lambda a: _wave(_monotone("cos", a), _half_turns(a), ZERO),
    "sin_pi": _sin_pi,
    "cos_pi": lambda a: _sin_pi(add(a, (_HALF, _HALF))),
    "tan": _tan,
    "atan": partial(_monotone, "atan"),
    "tanh": lambda a: _meet(_monotone("tanh", a), (-ONE, ONE)),
    "erf": lambda a: _meet(_monotone("erf", a), (-ONE, ONE)),
}
