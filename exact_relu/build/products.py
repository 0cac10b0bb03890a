"""Squares and products, by subtracting sawteeth."""

from functools import cache
from typing import Any

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.symbolic.bits import to_the
from exact_relu.network.combine import parallel, repeat, sequence
from exact_relu.network.core import Network
from exact_relu.network.expressions import inputs, relu
from exact_relu.network.hints import between, conserved, with_contract
from exact_relu.network.parameters import varies


def square_error(steps: Any) -> Any:
    """The exact sup error of `square(steps)`, and a bound on that of `product(steps)`."""
    return to_the(4, -steps - 1)


@cache
def _subtract_tooth(folded: bool) -> Network:
    """Squares of every length share this block, so a proof deals with it once."""
    t, s = inputs(2)
    beyond = t - Rational(1, 2)
    tooth = 1 - 2 * (relu(beyond) + relu(-beyond)) if folded else 2 * relu(t) - 4 * relu(beyond)
    return Network.of([t, s], [tooth, 4 * relu(s) - tooth])


@cache
def square(steps: Any, *, signed: bool = True, folded: bool = False) -> Network:
    """x -> x^2 from above, within 4^-(steps+1), on [-1, 1], or on [0, 1] unless `signed`.

    Width 3, and depth `steps`, plus 1 if signed. Siegel (2023), Proposition 3. If `folded`, a tooth
    is 1 - 2|t - 1/2|. That takes two more biases, and gives a far better bound on rounding.
    """
    if not varies(steps) and steps < 1:
        raise InputError(f"squaring takes at least one step, not {steps}")
    [x], (t, s) = inputs(1), inputs(2)
    size = relu(x) + relu(-x) if signed else x
    # The last tooth is never folded, as its constant would make the next layer's biases long.
    folded = folded and (varies(steps) or steps > 1)
    last = [_subtract_tooth(False)] * folded
    # After k steps, t is the k-th sawtooth of x, and s is 4^k x^2 + t - t^2.
    refine = repeat(
        _subtract_tooth(folded),
        steps - len(last),
        invariant=lambda t, s: [
            between(0, t, 1),
            between(0, s - t + t**2, None),
            conserved(s - t + t**2, factor=4),
        ],
    )
    return with_contract(
        sequence(
            Network.of([x], [size, size]),
            refine,
            *last,
            Network.of([t, s], [s * to_the(4, -steps)]),
        ),
        given=lambda x: [between(-1 if signed else 0, x, 1)],
        shows=lambda x, y: [between(0, y - x**2, square_error(steps))],
    )


@cache
def product(steps: Any, *, folded: bool = False) -> Network:
    """(x, y) -> x*y within 4^-(steps+1) on [-1, 1]^2, as a difference of two squares.

    Width 6 and depth `steps` + 1. Siegel (2023), Proposition 3.
    """
    x, y = inputs(2)
    error = square_error(steps)
    return with_contract(
        sequence(
            Network.of([x, y], [(x + y) / 2, (x - y) / 2]),
            parallel(*[square(steps, folded=folded)] * 2),
            Network.of([x, y], [x - y]),
        ),
        given=lambda x, y: [between(-1, x, 1), between(-1, y, 1)],
        shows=lambda x, y, z: [between(-error, z - x * y, error)],
    )
