"""Shattering, and the function that a class cannot fit: Siegel (2023), Theorem 4."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

from exact_relu.entropy.arguments import bounded
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, checkpoint, time_limit
from exact_relu.kernel.entropy.signs import FarSigns, Networks, Shattering, sign_pattern
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, floor
from exact_relu.network.core import Network, as_network
from exact_relu.network.points import as_point, as_points
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query

MAX_POINTS = 25


def _patterns(networks: Iterable[Network], points: Sequence[Point]) -> dict[int, Network]:
    """One network for each pattern of signs that occurs."""
    found: dict[int, Network] = {}
    for index, network in enumerate(map(as_network, networks)):
        if network.outputs != 1 or any(len(point) != network.inputs for point in points):
            raise InputError(f"network {index} needs one output, and an input for each coordinate")
        found.setdefault(sign_pattern(network.block, points), network)
    if not found:
        raise InputError("the class has no networks")
    return found


def vc_dimension(networks: Iterable[Network], points: Iterable[Any]) -> int:
    """The most of these points that the networks shatter, found by trying every subset."""
    listed = as_points(points)
    if len(listed) > MAX_POINTS:
        raise InputError(f"there are more than {MAX_POINTS} points, which is the limit")
    patterns, places = _patterns(networks, listed), [1 << i for i in range(len(listed))]

    def some_are_shattered(count: int) -> bool:
        masks = map(sum, combinations(places, count))
        return any(len({pattern & mask for pattern in patterns}) == 2**count for mask in masks)

    count = 0
    while 2 ** (count + 1) <= len(patterns) and some_are_shattered(count + 1):
        count += 1
    return count


def prove_shattering(
    networks: Iterable[Network],
    points: Iterable[Any],
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that the networks' greatest width and depth suffice for every pattern of signs.

    If these networks miss a pattern, others of that size may not, so the result is undecided.
    """
    listed = as_points(points)
    try:
        with time_limit(timeout):
            chosen = [network.flat.block for network in _patterns(networks, listed).values()]
            if len(chosen) < 2 ** len(listed):
                taken = f"{len(chosen):,} of the 2^{len(listed)} patterns of signs"
                return undecided("shattering", f"the networks take only {taken}")
            width, depth = max(f.width for f in chosen), max(f.depth for f in chosen)
            if certificate is not None:
                details = {"points": list(listed), "width": width, "depth": depth}
                return answered(Query(("shattering",), details=details), certificate, timeout)
            return verified(Shattering(listed, width, depth), Networks(chosen))
    except OutOfBudget as error:
        return undecided("shattering", str(error))


def _farthest(patterns: Iterable[int], length: int) -> tuple[int, int]:
    """A pattern as far as possible from all of these, and its Hamming distance.

    A set of patterns is an integer with a bit for each, and grows by one flip at a time.
    """
    size = 1 << length
    flips = []
    for place in range(length):
        clear, span = (1 << (1 << place)) - 1, 2 << place
        while span < size:
            clear, span = clear | clear << span, 2 * span
        flips.append((1 << place, clear))
    flags = bytearray(size // 8 + 1)
    for pattern in patterns:
        flags[pattern >> 3] |= 1 << (pattern & 7)
    before, covered, radius = 0, int.from_bytes(flags, "little"), 0
    while covered.bit_count() < size:
        checkpoint()
        before, radius = covered, radius + 1
        for shift, clear in flips:
            covered |= (before & clear) << shift | (before >> shift) & clear
    return (covered ^ before).bit_length() - 1, radius


@dataclass(frozen=True)
class HardFunction:
    """(5.21): in each cell of a grid on the unit cube, a bump of height 1 with the cell's sign.

    The bump is the product of (4 u (1 - u))^smoothness over the cell's own coordinates u.
    """

    cells: int
    dimension: int
    smoothness: int
    signs: tuple[int, ...]
    """1 or -1 for each cell, the last coordinate running fastest."""
    result: Result
    """Certifies that every network has the wrong sign at `result.count` or more cell centres."""

    def __call__(self, point: Any) -> Rational:
        scaled = [self.cells * x for x in as_point(point)]
        if len(scaled) != self.dimension:
            raise InputError(f"the function has {self.dimension} inputs, not {len(scaled)}")
        if not all(0 < x < self.cells for x in scaled):
            return ZERO
        cell = sum(floor(x) * self.cells**place for place, x in enumerate(reversed(scaled)))
        bump = prod((4 * (x % 1) * (1 - x % 1) for x in scaled), start=ONE)
        return self.signs[cell] * bump**self.smoothness


def hard_function(networks: Iterable[Network], cells: int, smoothness: int = 1) -> HardFunction:
    """The signs on a grid with `cells` cells a side that these networks match worst.

    >>> [x] = xr.inputs(1)
    >>> lines = [xr.Network.of([x], [s * (4 * x - j)]) for s in (1, -1) for j in range(5)]
    >>> hard_function(lines, 8).result
    proved: each of the 10 networks misses the signs ... at 4 or more of the 8 points
    """
    listed = list(map(as_network, networks))
    dimension = listed[0].inputs if listed else 1
    side = bounded(cells, "the number of cells", 1, MAX_POINTS)
    order = bounded(smoothness, "the smoothness", 1, 1000)
    if side ** min(dimension, MAX_POINTS) > MAX_POINTS:
        raise InputError(f"the grid has more than {MAX_POINTS} cells, which is the limit")
    axis = [Rational(2 * j + 1, 2 * side) for j in range(side)]
    centres = list(product(axis, repeat=dimension))
    pattern, distance = _farthest(_patterns(listed, centres), len(centres))
    bits = [pattern >> place & 1 for place in range(len(centres))]
    result = verified(FarSigns([network.flat.block for network in listed], centres, bits, distance))
    return HardFunction(side, dimension, order, tuple(2 * bit - 1 for bit in bits), result)
