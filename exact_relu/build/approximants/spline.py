"""A formula in one variable as a linear spline with nearly the fewest pieces."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from exact_relu.build.approximants.job import Job, on_grid
from exact_relu.build.approximants.knots import fit, golden_points, require_few_pieces, survey
from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, floor, readable
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.network.core import Network
from exact_relu.prove.quantize import rounded_to
from exact_relu.result import Result
from exact_relu.search.error.bisection import bits_for
from exact_relu.search.error.dividing import flat_kink
from exact_relu.search.error.sampling import sample
from exact_relu.search.floats import as_float

MAX_REPAIRS, TYPED_REPAIRS = 40, 5
_TUBE = 0.99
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
        return value_near(self.formula, x, self.accuracy)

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
        values[missing] = np.clip([as_float(s / self.scale) for s in strays], -(2.0**500), 2.0**500)
        return values


def value_near(formula: Formula, x: Rational, eps: Rational) -> Rational:
    """The value if it is rational, and otherwise a dyadic much closer than `eps`."""
    bits = bits_for(eps)
    while bits <= MAX_PRECISION:
        checkpoint()
        with suppress(Unenclosed):
            lo, hi = enclose_at(formula, (x,), bits)
            if hi - lo <= eps / 4096:
                return lo if lo == hi else on_grid(lo, eps / 4096)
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


def _is_rational(formula: Formula, knots: Sequence[Rational]) -> bool:
    with suppress(Unenclosed):
        return all(lo == hi for lo, hi in (enclose_at(formula, (knot,)) for knot in knots))
    return False


Corners: TypeAlias = list[tuple[Rational, Rational]]


def ramps(corners: Corners) -> Network:
    """One layer. The ramps point away from a piece that is not steep, so that little cancels."""
    (start, _), (end, _) = corners[0], corners[-1]
    slopes = [(v - u) / (b - a or 1) for (a, u), (b, v) in pairwise(corners)]
    variation = sum(abs(v - u) for (_, u), (_, v) in pairwise(corners))
    is_steep = abs(slopes[0]) * (end - start) > 2 * variation
    anchor = slopes.index(min(slopes, key=abs)) if is_steep else 0
    (x, y), slope = corners[anchor], slopes[anchor]
    bends = [
        (ONE if index > anchor else -ONE, corners[index][0], new - old)
        for index, (old, new) in enumerate(pairwise(slopes), 1)
        if new != old
    ]
    if not bends:
        return Network.from_layers([Affine(1, (sparse_row({0: slope}),), (y - slope * x,))])
    # Any point at or before the start serves as the first knot, and 0 needs no bias.
    origin = ZERO if 0 <= 2 * start <= end else ZERO + floor(start)
    bends = [(ONE, origin, slope)] * bool(slope) + bends
    row = sparse_row({index: change for index, (*_, change) in enumerate(bends)})
    output = Affine(len(bends), (row,), (y - slope * (x - origin),))
    return Network.from_layers([_hinges((side, knot) for side, knot, _ in bends), output])


def _hinges(knots: Iterable[tuple[Rational, Rational]]) -> Affine:
    """side * (x - knot), for each side and knot."""
    rows, bias = zip(*((((0, side),), -side * knot) for side, knot in knots), strict=True)
    return Affine(1, rows, bias)


def _hats(corners: Corners, numbers: NumberFormat) -> Network:
    """Two layers. Only two terms of the sum are not 0 at any input, so nothing cancels."""
    lo, hi = min(y for _, y in corners), max(y for _, y in corners)
    middle = numbers.round((lo + hi) / 2)
    corners = [(x, y - middle) for x, y in corners]  # A low hat loses less than a high one.
    knots, rows = list[tuple[Rational, Rational]](), []
    for index, (x, y) in enumerate(corners):
        rows.append(row := dict[int, Rational]())
        for side in (-1, 1):
            if 0 <= index + side < len(corners):
                row[len(knots)] = -abs(y / (corners[index + side][0] - x))
                knots.append((ONE * side, x))
    hats = Affine(len(knots), tuple(map(sparse_row, rows)), tuple(abs(y) for _, y in corners))
    signs = Affine(
        len(rows), (tuple(enumerate(ONE if y > 0 else -ONE for _, y in corners)),), (middle,)
    )
    return Network.from_layers([_hinges(knots), hats, signs])


def _fitted(curve: _Curve, fixed: np.ndarray, tube: float, numbers: NumberFormat | None) -> Corners:
    """Each slope is rounded in turn, aiming at the next knot, so that errors do not add up."""
    corners = [
        (curve.place(share), curve.chord(share) + curve.scale * Rational(height))
        for share, height in fit(curve, fixed, curve.tolerance * tube)
    ]
    slack, end = curve.eps / 512, corners[-1][0]
    slopes = [(v - u) / (b - a) for (a, u), (b, v) in pairwise(corners)]
    x, y = corners[0]
    slope = on_grid(slopes[0], slack / (corners[1][0] - x))
    found = [(x, on_grid(y - slope * x, slack) + slope * x)]
    for index in range(1, len(slopes)):
        checkpoint()
        (before, _), (knot, _), (after, height) = corners[index - 1 : index + 2]
        room, bend = min(knot - before, after - knot) / 4, abs(slopes[index] - slopes[index - 1])
        knot = on_grid(knot, min(room, slack / bend) if bend else room)
        knot = numbers.round(knot) if numbers else knot
        if (x := found[-1][0]) < knot < after:
            found.append((knot, y := found[-1][1] + slope * (knot - x)))
            slope = on_grid((height - y) / (after - knot), slack / (after - knot))
    return [*found, (end, found[-1][1] + slope * (end - found[-1][0]))]


def _widened(corners: Corners, numbers: NumberFormat) -> Corners:
    """The same polygon, with its ends moved out to numbers of the type."""
    ends = []
    for side, (x, y), (u, v) in (-1, corners[0], corners[1]), (1, corners[-1], corners[-2]):
        end = side * ceil(side * x / numbers.step_at(x)) * numbers.step_at(x)
        ends.append((end, y + (v - y) / (u - x or 1) * (end - x)))
    return [ends[0], *corners[1:-1], ends[1]]


def predict_spline(formula: Formula, interval: Interval, eps: Rational) -> int:
    """About how many pieces the spline has, at three non-zero weights each. Cheap at any eps."""
    knots = _flat_kinks(formula, interval)
    if _is_piecewise_linear(formula, knots):
        return len(knots) - 1
    curve = _Curve(formula, interval, eps)
    demand = survey(curve, curve.shares(knots), curve.tolerance).demands.sum()
    pieces = floor(Rational(demand) ** 2 * curve.scale / eps / Rational(_TUBE))
    return math.isqrt(pieces) + 1


def certified_spline(job: Job) -> Result:
    """A linear spline, proved to be within the job's tolerance of the formula.

    A piecewise-linear formula is reproduced exactly. Otherwise the weights are short dyadics.
    """
    formula, [interval], eps, numbers = job.formula, job.box, job.tolerance, job.numbers

    def certified(corners: Corners, exact: bool = False) -> Result:
        if job.hats and numbers and interval[0] < interval[1]:
            return job.proof_of(job.held(_hats(_widened(corners, numbers), numbers)), eps)
        *hidden, output = ramps(corners).layers
        bias = output.bias if exact else (on_grid(output.bias[0], eps / 512),)
        network = Network.from_layers([*hidden, replace(output, bias=bias)])
        if exact and not numbers and not _is_rational(formula, knots):
            # It cannot be reproduced, so it may as well have weights that a file can hold.
            rounded = job.proof_of(rounded_to(network, NumberFormat.named("float64")), eps)
            return rounded or job.proof_of(network, eps)
        return job.proof_of(job.held(network), eps)

    knots = _flat_kinks(formula, interval)
    if _is_piecewise_linear(formula, knots):
        return certified([(knot, value_near(formula, knot, eps)) for knot in knots], exact=True)
    require_few_pieces(predict_spline(formula, interval, eps))
    curve = _Curve(formula, interval, eps)
    # Rounding the weights to a type costs a part of eps that is found by trial.
    repairs, shrinking = (TYPED_REPAIRS, 0.85) if numbers else (MAX_REPAIRS, 0.99)
    fixed, tube = curve.shares(knots), _TUBE * float(1 - min(3 * job.resolution / eps, ONE / 2))
    for _ in range(repairs):
        result = certified(_fitted(curve, fixed, tube, numbers))
        if result.counterexample is None:
            return result
        missed = result.facts["counterexample"]
        fixed, tube = np.union1d(fixed, curve.shares(missed)), tube * shrinking
    raise InputError(
        f"formula {quoted(formula.text)}: it varies too sharply for a spline to be fitted near "
        f"{readable(missed[0])}"
    )
