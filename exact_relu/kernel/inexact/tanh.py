"""Lines around tanh, on arrays of floats, with no trust in a library's own tanh.

Theorem. tanh is convex up to 0 and concave from there. So on the part of [l, u] below 0,
tanh(z) - s z is greatest at an end. On the part above, it is at most the tangent at any t >= 0,
less s z, which is greatest at an end too. This bounds it for every s and t, so their choice needs
no proof. The lower line is the upper line of the mirrored interval.
"""

from math import factorial

import numpy as np

from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.inexact.bands import Band

ERROR = 2.0**-40
_SERIES = [1 / factorial(k) for k in range(18, -1, -1)]


def _tanh(z: Array) -> Array:
    """Within ERROR / 4.

    For t in [0, 1] the series of exp(t) has positive terms, so it is summed to a relative 2^-47.5,
    its tail included. Six squarings make that 2^-41.4, and tanh is moved by at most half as much.
    Past 32, tanh changes by less than 2^-90.
    """
    power = np.polyval(_SERIES, np.minimum(abs(z), 32) / 32)
    for _ in range(6):
        power = power * power
    return np.sign(z) * (1 - 2 / (power + 1))


def _touching(lo: Array, hi: Array) -> tuple[Array, Array]:
    """A good s and t: those of the line that is lowest above the middle of the interval."""
    start, middle, t = np.tanh(lo), (lo + hi) / 2, np.maximum(hi, 0)
    for _ in range(4):  # Towards the point whose tangent passes through the lower end.
        chord = np.clip((np.tanh(t) - start) / np.maximum(t - lo, ERROR), 2.0**-50, 1)
        t = np.clip(np.arctanh(np.sqrt(1 - chord)), 0, np.maximum(hi, 0))
    t = np.where(lo >= 0, middle, np.maximum(t, middle))
    chord = (np.tanh(hi) - start) / np.maximum(hi - lo, ERROR)
    return np.where(t < hi, 1 - np.tanh(t) ** 2, chord), np.maximum(t, 0)


def _upper_line(lo: Array, hi: Array) -> tuple[Array, Array]:
    slope, t = _touching(lo, hi)
    turn = np.clip(0, lo, hi)
    at_lo, at_turn, at_t = _tanh(np.stack([lo, turn, t]))
    tangent = np.maximum(*[at_t + (1 - at_t**2) * (z - t) - slope * z for z in (turn, hi)])
    ends = np.maximum(at_lo - slope * lo, at_turn - slope * turn)
    allowance = ERROR * (1 + (1 + abs(slope)) * (abs(lo) + abs(hi)) + t)
    return slope, np.where(hi > 0, np.maximum(ends, tangent), ends) + allowance


def enclosed(lo: Array, hi: Array) -> tuple[Band, Array, Array]:
    (upper, lower), (ceiling, depth) = _upper_line(np.stack([lo, -hi]), np.stack([hi, -lo]))
    least, most = np.maximum(_tanh(lo) - ERROR, -1), np.minimum(_tanh(hi) + ERROR, 1)
    return Band(lower, -depth, upper, ceiling), least, most


def slopes(lo: Array, hi: Array) -> tuple[Array, Array]:
    """1 - tanh^2 is least at the end that is further from 0, and greatest nearest to 0."""
    far, near = 1 - _tanh(np.stack([np.maximum(-lo, hi), np.clip(0, lo, hi)])) ** 2
    return np.maximum(far - ERROR, 0), near + ERROR
