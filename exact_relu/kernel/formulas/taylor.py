"""Taylor models: a function on a box, as a polynomial whose coefficients are balls.

Theorem. Map the box onto [-1, 1]^d. At each point t, the formula's value is that of its model's
polynomial, for some choice of coefficients in the balls. The choice may differ from point to point.

Proof. It holds for inputs and constants, and every operation keeps it. A monomial is at most 1 in
size on [-1, 1]^d, so a term past the order may be dropped, and its coefficient's size added to the
radius of the constant. A smooth function of a model is its Taylor polynomial about the model's
centre, with a last coefficient that is enclosed over all the model's values: Lagrange's remainder.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import combinations_with_replacement
from math import comb
from typing import Any

from flint import arb

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import (
    Ball,
    Unenclosed,
    above,
    ball,
    ball_around,
    below,
    ends,
    finite,
    precision,
)
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import node_ranges
from exact_relu.kernel.formulas.series import apply, expansion, run
from exact_relu.kernel.limits import MAX_TAYLOR_ORDER, MAX_TAYLOR_TERMS
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Monomial, Polynomial

_ZERO = arb(0)


class Frame:
    """The box and the order that some models share.

    A monomial is an integer with a digit for each exponent and a leading one for the degree. So
    monomials multiply by adding, and those past the order are at least `limit`.
    """

    def __init__(self, box: Box, order: int) -> None:
        require(1 <= order <= MAX_TAYLOR_ORDER, "a Taylor order is not from 1 to 400")
        self.box, self.order = box, order
        self.places = [(order + 1) ** axis for axis in range(len(box) + 1)]
        self.units = [place + self.places[-1] for place in self.places[:-1]]
        self.limit = self.places[-1] * (order + 1)

    @cached_property
    def sides(self) -> list[tuple[Ball, Ball]]:
        """The centre and the half-width of each side, at the precision of their first use."""
        return [(ball(lo + hi) / 2, ball(hi - lo) / 2) for lo, hi in self.box]


class Model:
    def __init__(self, frame: Frame, terms: dict[int, Ball]) -> None:
        self.frame, self.terms = frame, terms

    def __add__(self, other: "Model | Ball") -> "Model":
        terms = dict(self.terms)
        for monomial, value in other.terms.items() if isinstance(other, Model) else [(0, other)]:
            terms[monomial] = terms[monomial] + value if monomial in terms else value
        return type(self)(self.frame, terms)

    def __mul__(self, other: "Model | Ball | int") -> "Model":
        if not isinstance(other, Model):
            return type(self)(self.frame, {m: value * other for m, value in self.terms.items()})
        short, long = sorted((self.terms, other.terms), key=len)
        ordered, limit = sorted(long), self.frame.limit
        # Monomials sort by degree first, so the products past the order are with a tail of
        # `ordered`. tails[k] is the total size of its last k coefficients, found when needed.
        dropped, tails = _ZERO, [_ZERO]
        terms: dict[int, Ball] = {}
        for left, a in short.items():
            checkpoint()
            kept = bisect_left(ordered, limit - left)
            for right in ordered[:kept]:
                monomial, product = left + right, a * long[right]
                terms[monomial] = terms[monomial] + product if monomial in terms else product
            if cut := len(ordered) - kept:
                while len(tails) <= cut:
                    tails.append(tails[-1] + abs(long[ordered[-len(tails)]]))
                dropped += abs(a) * tails[cut]
            if len(terms) > MAX_TAYLOR_TERMS:
                raise Unenclosed("a Taylor model has too many terms")
        return self._truncated(terms, dropped)

    __radd__, __rmul__ = __add__, __mul__

    def _truncated(self, terms: dict[int, Ball], dropped: Ball) -> "Model":
        terms[0] = terms.get(0, _ZERO) + arb(0, dropped)
        return Model(self.frame, terms)

    def apply(self, function: str) -> "Model":
        """Taylor's theorem about the constant's midpoint, with Lagrange's remainder."""
        centre = finite(self.terms[0]).mid()
        step = self + -centre
        reach = finite(arb(centre, sum(map(abs, step.terms.values()))))
        if function == "abs":
            return self._absolute(reach.lower(), reach.upper())
        outer, order = partial(apply, function), self.frame.order
        remainder = expansion(outer, reach, order + 2)[-1]
        return step._substituted_in([*expansion(outer, centre, order + 1), remainder])

    def _substituted_in(self, coefficients: list[Ball]) -> "Model":
        """The polynomial with these coefficients, at this model, by Horner's rule."""
        total = self * coefficients[-1]
        for coefficient in reversed(coefficients[1:-1]):
            total = (total + coefficient) * self
        return total + coefficients[0]

    def _absolute(self, lo: Ball, hi: Ball) -> "Model":
        """|v| - slope * v is convex and zero at zero, so its extremes are there and at the ends."""
        if lo >= 0 or hi <= 0:
            return self * (1 if lo >= 0 else -1)
        slope = ((hi + lo) / (hi - lo)).mid()
        return self * slope + _ZERO.union(hi - slope * hi).union(-lo - slope * lo)

    def bounds(self, vertices: Iterable[Point] | None = None) -> Interval:
        """Bounds on the box, or on the hull of these points in it.

        In Chebyshev's basis every term is at most its coefficient, and little is lost by adding
        those up. The affine part is extreme at a vertex.
        """
        terms = dict(self._in_chebyshev_basis)
        middle = terms.pop(0)
        if vertices is None:
            spread = sum(map(abs, terms.values()), _ZERO)
            return below(middle - spread), above(middle + spread)
        slopes = []
        for axis, (centre, radius) in enumerate(self.frame.sides):
            if radius > 0 and (value := terms.pop(self.frame.units[axis], None)) is not None:
                slopes.append((axis, centre, value / radius))
        spread = sum(map(abs, terms.values()), _ZERO)
        values = [
            finite(sum([slope * (ball(vertex[i]) - at) for i, at, slope in slopes], middle))
            for vertex in vertices
        ]
        least, most = min(v.lower() for v in values), max(v.upper() for v in values)
        return below(least - spread), above(most + spread)

    def linearized(self) -> tuple[Point, Rational]:
        """(a1, ..., an, b), and a bound on the function's distance from a.x + b on the box."""
        terms = dict(self._in_chebyshev_basis)
        level, slopes = below(terms[0].mid()), []
        # Whatever is chosen for the plane is subtracted, and what is left bounds the distance.
        terms[0] -= ball(level)
        for (lo, hi), unit in zip(self.frame.box, self.frame.units, strict=True):
            slope = below((terms[unit] / ball((hi - lo) / 2)).mid()) if unit in terms else ZERO
            slopes.append(slope)
            if slope:
                terms[unit] -= ball(slope * (hi - lo) / 2)
                level -= slope * (lo + hi) / 2
        return (*slopes, level), above(sum(map(abs, terms.values()), _ZERO))

    @cached_property
    def _in_chebyshev_basis(self) -> dict[int, Ball]:
        terms, base = self.terms, self.frame.order + 1
        for place, unit in zip(self.frame.places, self.frame.units, strict=False):
            checkpoint()
            before, terms = terms, {}
            for monomial, value in before.items():
                for fall, weight in _chebyshev_weights(monomial // place % base):
                    lowered, share = monomial - fall * unit, value * weight
                    terms[lowered] = terms[lowered] + share if lowered in terms else share
        return terms


@memoized(None)
def _chebyshev_weights(n: int) -> list[tuple[int, Ball]]:
    """t^n is the sum of weight * T_(n - fall)(t), over the even falls up to n.

    The weight is C(n, fall/2) 2^(1 - n), halved for T_0. As (mantissa, exponent) it is exact.
    """
    return [(fall, arb((comb(n, fall // 2), (fall < n) - n))) for fall in range(0, n + 1, 2)]


def _inputs(frame: Frame) -> list["Model | Ball"]:
    return [
        centre if radius.is_zero() else Model(frame, {0: centre, unit: radius})
        for (centre, radius), unit in zip(frame.sides, frame.units, strict=True)
    ]


def taylor_model(formula: Formula, frame: Frame) -> Model:
    """The formula on the frame's box, where it is thereby shown to be defined.

    A part that is not smooth there, such as sqrt(x) at 0, is enclosed as a whole.
    """
    require(all(index < len(frame.box) for index in formula.variables), "a variable has no range")
    ranges: list[Interval] = []

    def rescue(index: int) -> Ball:
        ranges[:] = ranges or node_ranges(formula, frame.box)
        return ball_around(ranges[index])

    return Model(frame, {}) + run(formula, _inputs(frame), rescue)


def polynomial_model(polynomial: Polynomial, frame: Frame) -> Model:
    """A plain polynomial on the frame's box."""
    return Model(frame, {}) + _horner(list(polynomial.terms.items()), _inputs(frame), 0)


def _horner(terms: Sequence[tuple[Monomial, Rational]], inputs: list[Any], done: int) -> Any:
    """The sum of these terms without their first `done` factors, which they share."""
    total: Any = _ZERO
    groups: dict[int, list] = {}
    for term in terms:
        if len(term[0]) == done:
            total = ball(term[1])
        else:
            groups.setdefault(term[0][done].argument, []).append(term)
    for axis, group in groups.items():
        total = inputs[axis] * _horner(group, inputs, done + 1) + total
    return total


class _Jet(Model):
    """The Taylor coefficients at every point of a box. Terms past the order play no part."""

    def _truncated(self, terms: dict[int, Ball], dropped: Ball) -> Model:
        return _Jet(self.frame, terms)

    def apply(self, function: str) -> Model:
        step = _Jet(self.frame, {m: value for m, value in self.terms.items() if m})
        outer = expansion(partial(apply, function), self.terms[0], self.frame.order + 1)
        return step._substituted_in(outer)


def derivative_bounds(
    formula: Formula, box: Box, order: int, bits: int = 64
) -> dict[tuple[int, ...], Interval]:
    """Bounds on D^a f / a! over the box, for each a up to `order`. It must be smooth there."""
    frame = Frame(box, max(order, 1))
    with precision(bits):
        pairs = zip(box, frame.units, strict=True)
        inputs = [_Jet(frame, {0: ball_around(side), unit: arb(1)}) for side, unit in pairs]
        terms = (_Jet(frame, {}) + run(formula, inputs)).terms
        found = {}
        for degree in range(order + 1):
            for axes in combinations_with_replacement(range(len(box)), degree):
                value = terms.get(sum(frame.units[axis] for axis in axes), _ZERO)
                found[tuple(map(axes.count, range(len(box))))] = ends(value)
    return found
