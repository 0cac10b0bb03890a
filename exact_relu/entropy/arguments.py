"""Users' values, as the kernel's."""

from typing import Any

from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ZERO, Number, Point, Rational, rational, readable
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.network.arguments import whole
from exact_relu.network.points import as_point

MAX_LAGS = 10**4


def as_weights(weights: Weights | str) -> Weights:
    return weights if isinstance(weights, Weights) else Weights(str(weights))


def as_accuracy(eps: Number) -> Accuracy:
    return Accuracy(eps if isinstance(eps, str) else str(rational(eps)))


def as_trade_off(s: Number) -> Rational:
    """The paper's s, which trades the fineness of the lattice against that of the values."""
    if (number := rational(s)) < 1:
        raise InputError(f"s must be at least 1, not {readable(number)}")
    return number


def bounded(value: Any, name: str, least: int, most: int) -> int:
    if (number := whole(value, name, least)) > most:
        limit, given = (readable(Rational(size)) for size in (most, number))
        raise InputError(f"{name} is at most {limit}, not {given}")
    return number


def lags_above(weights: Weights, threshold: Rational) -> range:
    if weights.exceeds(MAX_LAGS, threshold):
        raise InputError(f"more than {MAX_LAGS:,} lags count, which is the limit")
    return range(weights.horizon(threshold) + 1)


def as_history(values: Any, lags: int, amplitude: Rational) -> Point:
    """x[0], x[-1], ..., cut or padded with zeros to this many lags."""
    history = as_point(values)
    if any(abs(value) > amplitude for value in history):
        raise InputError(f"an input is larger than the amplitude, {readable(amplitude)}")
    return (*history, *[ZERO] * lags)[:lags]
