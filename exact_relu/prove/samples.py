"""Points at which a deep construction is likely to be at its worst."""

import random
from collections.abc import Iterator

from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Point, Rational

MAX_SCALE = 4096


def trial_points(box: Box, depth: int, rounds: int = 2) -> Iterator[Point]:
    """Corners, then points at every binary scale that `depth` layers can resolve. Seeded."""
    chance = random.Random(0)
    for _ in range(min(2 ** (len(box) + 1), 64)):
        yield tuple(chance.choice(ends) for ends in box)
    finest = min(depth + 3, MAX_SCALE)
    scales = sorted({*range(1, finest, 1 + finest // 256), *range(max(1, finest - 8), finest + 1)})
    for turn in range(rounds * max(1, 64 // finest)):
        for scale in scales:
            # In the first turn one coordinate sits at the midpoint of a cell, and the rest
            # at the ends of cells: interpolation errs most there.
            yield tuple(
                lo + (hi - lo) * Rational(chance.getrandbits(scale) & ~1 | odd, 2**scale)
                for axis, (lo, hi) in enumerate(box)
                for odd in [chance.getrandbits(1) if turn and axis else int(turn > 0 or not axis)]
            )
