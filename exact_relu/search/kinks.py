"""Where a network bends, seen from one point. Sampling never finds the kinks of a deep network."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Semantics, run
from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.search.samples import generic_shares

STARTS = 16
Line: TypeAlias = tuple[Rational, Rational]
"""A value, and its slope along the axis."""


class _Along(Semantics[Line]):
    def __init__(self) -> None:
        self.zeros: dict[Rational, None] = {}

    def affine(self, layer: Affine, values: Sequence[Line]) -> list[Line]:
        levels, slopes = map(layer, zip(*values, strict=True))
        return [(v, slope - b) for v, slope, b in zip(levels, slopes, layer.bias, strict=True)]

    def activate(self, layer: Affine, values: Sequence[Line], after_relu: bool) -> list[Line]:
        self.zeros.update((-level / slope, None) for level, slope in values if slope)
        return [line if line > (ZERO, ZERO) else (ZERO, ZERO) for line in values]


def kinks_along(block: Block, point: Point, axis: int) -> list[Rational]:
    """For each neuron in turn, the value of this input that makes it 0 if no other switches."""
    along = _Along()
    run(block, [(value, ONE if i == axis else ZERO) for i, value in enumerate(point)], along)
    return [point[axis] + offset for offset in along.zeros]


def moved(point: Point, axis: int, value: Rational) -> Point:
    return *point[:axis], value, *point[axis + 1 :]


def climbs(block: Block, box: Box, height: Callable[[Point], Rational]) -> Iterator[Point]:
    """From seeded points, steps along each axis to the highest of a piece's ends and middle."""
    for seed in range(STARTS):
        shares = generic_shares(len(box), seed)
        point = tuple(lo + (hi - lo) * share for (lo, hi), share in zip(box, shares, strict=True))
        for axis in [*range(len(box))] * min(len(box), 2):
            kinks, (lo, hi) = kinks_along(block, point, axis), box[axis]
            lo = max([lo, *(kink for kink in kinks if kink < point[axis])])
            hi = min([hi, *(kink for kink in kinks if kink > point[axis])])
            steps = (moved(point, axis, value) for value in (lo, hi, (lo + hi) / 2, point[axis]))
            yield (point := max(steps, key=height))
