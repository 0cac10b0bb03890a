"""A formula in one variable as a linear spline with nearly the fewest pieces."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from exact_relu.build.approximants.knots import fit, golden_points, require_few_pieces, survey
from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Rational, floor, readable
from exact_relu.network.core import Network
from exact_relu.network.dense import dense_layer
from exact_relu.network.domain import Domain
from exact_relu.prove.error import prove_error
from exact_relu.result import Result
from exact_relu.search.error.bisection import bits_for
from exact_relu.search.error.dividing import flat_kink
from exact_relu.search.error.sampling import sample

MAX_REPAIRS = 40
_TUBE = 0.989
"""The share of eps that the knots may use. The rest is for rounding and for sampling's misses."""
_PROBES = golden_points(15)


class _Curve:
    """The formula on [0, 1], less its chord, in units of `scale`: a size that floats can hold."""

    def __init__(self, formula: Formula, interval: Interval, eps: Rational) -> None:
        self.formula, self.eps, self.accuracy = formula, eps, eps
        self.start, self.length = interval[0], interval[1] - interval[0]
        values = [self.value(self.place(share)) for share in _PROBES]
        self.level, self.rise = values[0], values[1] - values[0]
        strays = [value - self.chord(u) for value, u in zip(values, _PROBES, strict=True)]
        self.scale = max(eps, *map(abs, strays))
        self.tolerance = max(float(eps / self.scale), 1e-13)
        self.accuracy = self.scale * Rational(self.tolerance)
        sizes = (*map(abs, values), *map(abs, interval), 1 / self.scale)
        self.fast = max(sizes) < 2**500 and np.allclose(
            self._in_floats(_PROBES),
            [float(stray / self.scale) for stray in strays],
            rtol=0,
            atol=max(self.tolerance / 1000, 1e-14),
        )

    def place(self, share: float) -> Rational:
        return self.start + self.length * Rational(share)

    def chord(self, share: float) -> Rational:
        return self.level + self.rise * Rational(share)

    def value(self, x: Rational) -> Rational:
        return _value(self.formula, x, self.accuracy)

    def shares(self, places: Sequence[Rational]) -> np.ndarray:
        return np.array([float((x - self.start) / self.length) for x in places])

    def _in_floats(self, shares: np.ndarray) -> np.ndarray:
        chord = float(self.level) + float(self.rise) * shares
        places = float(self.start) + float(self.length) * shares
        return (sample(self.formula, [places]) - chord) / float(self.scale)

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        values = self._in_floats(shares) if self.fast else np.full(shares.shape, np.nan)
        missing = ~np.isfinite(values)
        strays = (self.value(self.place(u)) - self.chord(u) for u in shares[missing])
        values[missing] = [float(max(min(s / self.scale, 2**500), -(2**500))) for s in strays]
        return values


def _value(formula: Formula, x: Rational, eps: Rational) -> Rational:
    """The value if it is rational, and otherwise a dyadic much closer than `eps`."""
    bits = bits_for(eps)
    while bits <= MAX_PRECISION:
        checkpoint()
        with suppress(Unenclosed):
            lo, hi = enclose_at(formula, (x,), bits)
            if hi - lo <= eps / 4096:
                return lo if lo == hi else _rounded(lo, eps / 4096)
        bits *= 2
    place = f"{quoted(formula.text)} at {readable(x)}"
    raise InputError(f"formula {place}: its value needs over {MAX_PRECISION:,} bits, the limit")


def _flat_kinks(formula: Formula, interval: Interval) -> list[Rational]:
    """The ends, and the kinks whose place is a root of an affine function."""
    pending, knots = [Patch((interval,))], [interval[0]]
    while pending:
        patch = pending.pop()
        if plane := flat_kink(formula, patch):
            pending += reversed(patch.cut(0, -plane[1] / plane[0]))
        else:
            knots.append(patch.box[0][1])
    return knots


def _is_piecewise_linear(formula: Formula, knots: Sequence[Rational]) -> bool:
    try:
        return all(
            lo == hi
            or derivative_bounds(Patch(((lo, hi),)).simplify(formula), ((lo, hi),), 2)[2,] == (0, 0)
            for lo, hi in pairwise(knots)
        )
    except Unenclosed:
        return False


def _network(start: Rational, value: Rational, pieces: list[tuple[Rational, Rational]]) -> Network:
    """From the value at `start`, and each piece's left end and slope. The first end is `start`."""
    first = pieces[0][1]
    bends = [(knot, new - old) for (_, old), (knot, new) in pairwise(pieces) if new != old]
    if not bends:
        return Network.from_layers([dense_layer([[first]], [value - first * start])])
    # Any point at or before the start serves as the first knot, and 0 needs no bias.
    origin = min(ZERO, ZERO + floor(start))
    bends = [(origin, first)] * bool(first) + bends
    hidden = Affine(1, (((0, ONE),),) * len(bends), tuple(-knot for knot, _ in bends))
    row = sparse_row({index: change for index, (_, change) in enumerate(bends)})
    output = Affine(len(bends), (row,), (value - first * (start - origin),))
    return Network.from_layers([hidden, output])


def _interpolant(formula: Formula, knots: Sequence[Rational], eps: Rational) -> Network:
    points = [(knot, _value(formula, knot, eps)) for knot in knots]
    pieces = [(a, (v - u) / (b - a or 1)) for (a, u), (b, v) in pairwise(points)]
    return _network(*points[0], pieces)


def _rounded(value: Rational, step: Rational) -> Rational:
    """The nearest multiple of a power of two that is at most `step`."""
    grid = Rational(2) ** (step.numerator.bit_length() - step.denominator.bit_length() - 1)
    return floor(value / grid + ONE / 2) * grid


def _fitted(curve: _Curve, fixed: np.ndarray, tube: float) -> Network:
    """Each slope is rounded in turn, aiming at the next knot, so that errors do not add up."""
    corners = [
        (curve.place(share), curve.chord(share) + curve.scale * Rational(height))
        for share, height in fit(curve, fixed, curve.tolerance * tube)
    ]
    slack = curve.eps / 512
    slopes = [(v - u) / (b - a) for (a, u), (b, v) in pairwise(corners)]
    x, y = corners[0]
    pieces = [(x, _rounded(slopes[0], slack / (corners[1][0] - x)))]
    y = value = _rounded(y - pieces[0][1] * x, slack) + pieces[0][1] * x
    for index in range(1, len(slopes)):
        checkpoint()
        (before, _), (knot, _), (after, height) = corners[index - 1 : index + 2]
        room, bend = min(knot - before, after - knot) / 4, abs(slopes[index] - slopes[index - 1])
        knot = _rounded(knot, min(room, slack / bend) if bend else room)
        x, y = knot, y + pieces[-1][1] * (knot - x)
        pieces.append((x, _rounded((height - y) / (after - x), slack / (after - x))))
    return _network(curve.start, value, pieces)


def predict_spline(formula: Formula, interval: Interval, eps: Rational) -> int:
    """About how many pieces the spline has, at three non-zero weights each. Cheap at any eps."""
    knots = _flat_kinks(formula, interval)
    if _is_piecewise_linear(formula, knots):
        return len(knots) - 1
    curve = _Curve(formula, interval, eps)
    demand = survey(curve, curve.shares(knots), curve.tolerance).demands.sum()
    pieces = floor(Rational(demand) ** 2 * curve.scale / eps / Rational(_TUBE))
    return math.isqrt(pieces) + 1


def certified_spline(formula: Formula, domain: Domain, eps: Rational) -> Result:
    """A network with one ReLU layer, proved to be within `eps` of the formula.

    A piecewise-linear formula is reproduced exactly. Otherwise the weights are short dyadics.
    """

    def certified(network: Network) -> Result:
        return prove_error(network, formula, domain=domain, bound=eps, timeout=time_left())

    [interval] = domain.box
    knots = _flat_kinks(formula, interval)
    if _is_piecewise_linear(formula, knots):
        return certified(_interpolant(formula, knots, eps))
    require_few_pieces(predict_spline(formula, interval, eps))
    curve = _Curve(formula, interval, eps)
    fixed, tube = curve.shares(knots), _TUBE
    for _ in range(MAX_REPAIRS):
        result = certified(_fitted(curve, fixed, tube))
        if result.counterexample is None:
            return result
        missed = result.facts["counterexample"]
        fixed, tube = np.union1d(fixed, curve.shares(missed)), tube * 0.99
    raise InputError(
        f"formula {quoted(formula.text)}: it varies too sharply for a spline to be fitted near "
        f"{readable(missed[0])}"
    )
