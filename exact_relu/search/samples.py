"""Points at which a deep construction is likely to be at its worst, or to be on no kink."""

import random
from collections.abc import Iterator

from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Point, Rational

MAX_SCALES = 128
PRIME = 1_000_000_007
GENERIC_POINTS = 16


def generic_shares(dimension: int, seed: int = 0) -> list[Rational]:
    """A point inside the unit cube whose digits never end, in base 2 or in any other small base.

    A deep network can have a kink at every point whose digits do end, and so at every float.
    """
    chance = random.Random(seed)
    return [Rational(chance.randrange(1, PRIME), PRIME) for _ in range(dimension)]


def _in_unit_cube(dimension: int, finest: int) -> Iterator[list[Rational]]:
    chance = random.Random(0)

    def midpoint(scale: int) -> Rational:
        return Rational(chance.getrandbits(scale) | 1, 2**scale)

    for _ in range(min(2 ** (dimension + 1), 64)):
        yield [Rational(chance.getrandbits(1)) for _ in range(dimension)]
    coarser = range(finest - 8, 0, -1 - finest // MAX_SCALES)
    scales = [*range(finest, max(0, finest - 8), -1), *coarser]
    # Interpolation errs most at the midpoints of cells, and digit readers just below their ends.
    for scale in scales:
        yield [midpoint(scale)] * dimension
    for scale in scales * (1 + 64 // finest):
        yield [midpoint(scale) for _ in range(dimension)]
        below = Rational(1, 2 ** (scale + chance.randint(1, finest)))
        yield [midpoint(scale) - below for _ in range(dimension)]
    for seed in range(GENERIC_POINTS):
        yield generic_shares(dimension, seed)


def trial_points(box: Box, depth: int) -> Iterator[Point]:
    """Corners, seeded points at the binary scales that `depth` layers resolve, and others."""
    for unit in _in_unit_cube(len(box), depth + 3):
        yield tuple(lo + (hi - lo) * t for (lo, hi), t in zip(box, unit, strict=True))
