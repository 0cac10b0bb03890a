"""The slopes of a folded network: the extreme ones, and how often they change.

Theorem. On a part, a shape's slope is (last - first + s) / (end - start), where s is the slope of
the child's shape. That is strictly monotone in s. So the extreme slopes come from the child's, and
the shape bends within the part exactly where the child's does.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise, starmap
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.linear.folding import Folding, Part
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational


def _slope(part: Part, output: int, inner: Rational) -> Rational:
    return (part.last[output] - part.first[output] + inner) / (part.end - part.start)


Slope: TypeAlias = tuple[Rational, Rational, Rational]
"""A slope, and the two ends of a piece that has it."""


def _extremes(folding: Folding, output: int) -> tuple[Slope, Slope]:
    def join(parts: list[tuple[Part, tuple[Slope, Slope]]]) -> tuple[Slope, Slope]:
        slopes = [
            (_slope(part, output, inner), part.start + length * u, part.start + length * v)
            for part, extremes in parts
            for length in [part.end - part.start]
            for inner, u, v in extremes
        ]
        return min(slopes), max(slopes)

    flat = ZERO, ZERO, ONE
    [[root]] = deque(folding.backwards((flat, flat), join), 1)
    return root


def extreme_slopes(foldings: Iterable[Folding]) -> Iterator[Slope]:
    """The least and the greatest slope of each output on each stretch."""
    for folding in foldings:
        for output in range(folding.layers[-1].outputs):
            yield from _extremes(folding, output)


class Bends(NamedTuple):
    """How many maximal pieces a function has, and its outputs' slopes on the first and the last."""

    pieces: int
    first: Point
    last: Point


def _joined(functions: Iterable[Bends]) -> Bends:
    """Of functions that follow each other. Two pieces that meet with one slope are one."""
    parts = list(functions)
    merged = sum(left.last == right.first for left, right in pairwise(parts))
    return Bends(sum(part.pieces for part in parts) - merged, parts[0].first, parts[-1].last)


def _on_part(part: Part, inner: Bends) -> Bends:
    ends = [
        tuple(_slope(part, *own) for own in enumerate(end)) for end in (inner.first, inner.last)
    ]
    return Bends(inner.pieces, *(ends if part.start < part.end else ends[::-1]))


def folded_count(foldings: Iterable[Folding]) -> int:
    """The number of maximal pieces, on stretches that follow each other."""

    def whole(folding: Folding) -> Bends:
        flat = (ZERO,) * folding.layers[-1].outputs
        levels = folding.backwards(
            Bends(1, flat, flat), lambda own: _joined(starmap(_on_part, own))
        )
        [[root]] = deque(levels, 1)
        return root

    return _joined(map(whole, foldings)).pieces
