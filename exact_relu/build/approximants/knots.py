"""Placing the knots of a linear spline, in floats, on [0, 1].

A piece whose chord strays by d from the curve can be moved to stray by d/2, and d grows as the
square of its length. So sqrt(d/2) is its *demand*: the pieces it needs at a tolerance of 1.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import numpy as np

from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.errors import InputError

Curve: TypeAlias = Callable[[np.ndarray], np.ndarray]

MAX_PIECES = 500_000
_SAMPLES = 20
"""Points of the mesh for each piece of the spline."""
_SURVEY_PIECES = 400
_MAX_HALVINGS = 200


class Mesh(NamedTuple):
    """Intervals that tile [0, 1], in order."""

    starts: np.ndarray
    ends: np.ndarray
    demands: np.ndarray


def golden_points(count: int) -> np.ndarray:
    """0, 1 and points between that no period of a curve lines up with."""
    return np.append([0, 1], np.arange(1, count - 1) * (np.sqrt(5) - 1) / 2 % 1)


def require_few_pieces(pieces: int) -> None:
    if pieces > MAX_PIECES:
        about = f"{Decimal(pieces):.3g}"
        raise InputError(f"a spline needs about {about} pieces, and the limit is {MAX_PIECES:,}")


def _demands(curve: Curve, starts: np.ndarray, ends: np.ndarray, samples: int) -> np.ndarray:
    shares = np.linspace(0, 1, samples)
    values = curve(starts[:, None] * (1 - shares) + ends[:, None] * shares)
    strays = values - values[:, :1] - (values[:, -1:] - values[:, :1]) * shares
    return np.sqrt(np.ptp(strays, axis=1) / 2)


def _refined(curve: Curve, points: np.ndarray, samples: int, most: float, share: float) -> Mesh:
    """Halve each interval whose demand is above `most`, and above this share of the total."""
    starts, ends, parts, settled = points[:-1], points[1:], [], 0.0
    for halvings in range(_MAX_HALVINGS, -1, -1):
        checkpoint()
        demands, middles = _demands(curve, starts, ends, samples), (starts + ends) / 2
        coarse = demands > max(most, (settled + demands.sum()) * share)
        coarse &= (starts < middles) & (middles < ends) & (halvings > 0)
        parts.append((starts[~coarse], ends[~coarse], demands[~coarse]))
        settled += demands[~coarse].sum()
        if not coarse.any():
            break
        require_few_pieces(2 * int(coarse.sum()) // _SAMPLES)
        starts = np.append(starts[coarse], middles[coarse])
        ends = np.append(middles[coarse], ends[coarse])
    columns = list(map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(columns[0])
    return Mesh(*(column[order] for column in columns))


def survey(curve: Curve, fixed: np.ndarray, tolerance: float) -> Mesh:
    """A mesh that resolves the curve and has the `fixed` points. It is cheap at any tolerance."""
    points = np.union1d(fixed, golden_points(89))
    return _refined(curve, points, 9, np.sqrt(tolerance) / 2, 1 / _SURVEY_PIECES)


def _fine_points(curve: Curve, fixed: np.ndarray, tolerance: float) -> np.ndarray:
    """Points so close that the curve is within tolerance/150 of the polygon through them."""
    rough, most = survey(curve, fixed, tolerance), np.sqrt(tolerance) / _SAMPLES
    counts = (rough.demands / most).astype(int) + 1
    require_few_pieces(int(counts.sum()) // _SAMPLES)
    pieces = zip(rough.starts, rough.ends, counts, strict=True)
    points = np.unique(np.concatenate([np.linspace(a, b, n + 1) for a, b, n in pieces]))
    return np.append(_refined(curve, points, 3, 1.15 * most, 0).starts, 1)


def _longest_line(
    xs: np.ndarray, ys: np.ndarray, tolerance: float, x: float, y: float
) -> tuple[float, float]:
    """The far end of the longest line from (x, y) that stays within tolerance of the polygon."""
    start, count = int(xs.searchsorted(x, "right")), 2 * _SAMPLES
    while True:
        runs, rises = xs[start : start + count] - x, ys[start : start + count] - y
        least = np.maximum.accumulate((rises - tolerance) / runs)
        most = np.minimum.accumulate((rises + tolerance) / runs)
        if least[-1] > most[-1]:
            break
        if start + count >= len(xs):
            return 1.0, y + (least[-1] + most[-1]) / 2 * runs[-1]
        count *= 4
    out = int(np.argmax(least > most))
    slope, wall = (most[out - 1], -1) if least[out] > most[out - 1] else (least[out - 1], 1)
    inside, outside = (abs(rises[i] + wall * tolerance - slope * runs[i]) for i in (out - 1, out))
    run = runs[out - 1] + (runs[out] - runs[out - 1]) * inside / (inside + outside or 1)
    return min(x + run, 1.0), y + slope * run


def fit(curve: Curve, fixed: np.ndarray, tolerance: float) -> list[tuple[float, float]]:
    """The corners of a polygon near the curve, each side as long as it can be.

    No polygon has fewer sides where the curve is convex or concave.
    """
    xs = _fine_points(curve, fixed, tolerance)
    ys = curve(xs)
    heights = (ys[0] + offset * tolerance for offset in (0, -1, 1))
    corners = [(0.0, max(heights, key=lambda y: _longest_line(xs, ys, tolerance, 0, y)[0]))]
    while corners[-1][0] < 1:
        progress("placing knots", len(corners))
        corners.append(_longest_line(xs, ys, tolerance, *corners[-1]))
    return corners
