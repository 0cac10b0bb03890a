"""Continuous piecewise-linear functions on the whole line."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational, rational, readable
from exact_relu.kernel.polynomial import Polynomial, variable
from exact_relu.network.algebra import affine, sum_of
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu
from exact_relu.network.hints import Contract, equal, promising
from exact_relu.network.points import as_point, as_points

CARRIES = 4
"""The input and the running sum take two neurons each."""


def bent_line(
    slope: Rational, intercept: Rational, bends: Mapping[Any, Any], width: int = 5
) -> Network:
    """slope * x + intercept + the sum of change * relu(x - knot) over `bends`."""
    [x] = inputs(1)
    terms = [change * relu(x - knot) for knot, change in sorted(bends.items()) if change]
    room = width - CARRIES
    layers = (Network.of([x], [sum(terms[i : i + room])]) for i in range(0, len(terms), room))
    return sum_of(affine([[slope]], [intercept]), *layers)


def piecewise_linear(
    points: Iterable[Any] | Mapping[Any, Any], slopes: Any = None, *, width: int = 5
) -> Network:
    """The function that joins the points (x, y), and goes on with these two `slopes` beyond them.

    By default the outer segments go on. With k pieces, the depth is k - 1 at width 5, and less at
    a greater width. Siegel (2023), Proposition 2.

    >>> hat = piecewise_linear([(-1, 0), (0, 1), (1, 0)], slopes=(0, 0))
    >>> print(hat.depth, *hat(["1/4"]), *hat([7]))
    3 3/4 0
    """
    pairs = sorted(as_points(points.items() if isinstance(points, Mapping) else points))
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError("a piecewise-linear function needs a list of points (x, y)")
    inner = []
    for (x0, y0), (x1, y1) in pairwise(pairs):
        if x0 == x1:
            raise InputError(f"two points have x = {readable(x0)}")
        inner.append((y1 - y0) / (x1 - x0))
    outer = (inner[:1] + inner[-1:] or [rational(0)] * 2) if slopes is None else as_point(slopes)
    if len(outer) != 2:
        raise InputError("`slopes` is the slope to the left and the slope to the right")
    left, right = outer
    changes = (after - before for before, after in pairwise([left, *inner, right]))
    bends = {knot: change for (knot, _), change in zip(pairs, changes, strict=True)}
    intercept = pairs[0][1] - left * pairs[0][0]
    network = bent_line(left, intercept, bends, whole(width, "the width", least=CARRIES + 1))
    x = variable("x", 0)
    formula = Polynomial.total(relu(x - knot) * change for knot, change in bends.items())
    shows = equal(variable("y", 0), formula + x * left + intercept)
    return promising(network, Contract((), (shows,)))
