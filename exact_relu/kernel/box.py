"""Closed boxes, the domains of claims."""

from typing import TypeAlias

from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ZERO, Point, Rational, readable

Interval: TypeAlias = tuple[Rational, Rational]
Box: TypeAlias = tuple[Interval, ...]


def require_box(box: Box, dimension: int) -> None:
    require(len(box) == dimension, f"the domain has {len(box)} ranges for {dimension} inputs")
    require(all(lo <= hi for lo, hi in box), "a range of the domain is empty")


def require_names(names: tuple[str, ...], dimension: int) -> None:
    named = len(set(names)) == len(names) == dimension
    require(named or not names, "the inputs need one name each, or none")
    require(all(map(str.isidentifier, names)), "an input's name is not a word")


def free_inputs(box: Box) -> list[int]:
    return [index for index, (lo, hi) in enumerate(box) if lo != hi]


def contains(box: Box, point: Point) -> bool:
    return len(point) == len(box) and all(
        lo <= value <= hi for (lo, hi), value in zip(box, point, strict=True)
    )


def includes(outer: Box, inner: Box) -> bool:
    return all(contains(outer, corner) for corner in zip(*inner, strict=True))


def apart(first: Interval, second: Interval) -> Rational:
    """The least distance between a number of one and a number of the other."""
    return max(first[0] - second[1], second[0] - first[1], ZERO)


def readable_box(box: Box) -> str:
    ranges = [f"[{readable(lo)}, {readable(hi)}]" for lo, hi in box]
    if len(box) > 1 and len(set(box)) == 1:
        return f"{ranges[0]}^{len(box)}"
    return " x ".join(ranges)
