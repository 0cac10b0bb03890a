"""Inputs that satisfy the conditions of a contract."""

import random
from collections.abc import Iterable, Iterator
from itertools import islice

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, ceil, floor
from exact_relu.kernel.polynomial import Atom
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.ranges import is_finite
from exact_relu.search.kinks import kinks_along, moved
from exact_relu.search.samples import PRIME, trial_points
from exact_relu.search.symbolic.answers import Search

DRAWS = 1024
KINK_STARTS = 4
KINK_POINTS = 2048


class Inputs:
    """The inputs that satisfy `given`. Each method lists some, always the same."""

    def __init__(self, block: Block, given: tuple[Between, ...]) -> None:
        self._block, self._given = block, given
        self._box = _box_around(given, block.inputs)
        self._grids: dict[int, Rational] = {}
        self._plays: dict[int, Rational] = {}
        """How far above a point of its grid an input may be, in steps."""
        for condition in given:
            for term in condition.value.atoms:
                if term.kind == "frac" and (own := term.argument.atoms[0]).kind == "x":
                    self._grids[own.argument] = abs(term.argument.leading)
                    self._plays[own.argument] = condition.hi or ZERO

    def _admissible(self, points: Iterable[Point]) -> Iterator[Point]:
        return (point for point in points if not first_failing(self._given, point))

    def _snapped(self, point: Point) -> Point:
        grids = self._grids
        return tuple(
            floor(v * grids[i]) / grids[i] if i in grids else v for i, v in enumerate(point)
        )

    def trials(self) -> Iterator[Point]:
        for point in trial_points(self._box, self._block.depth):
            yield from self._admissible(dict.fromkeys([point, self._snapped(point)]))

    def generic(self, count: int) -> list[Point]:
        """At most `count`, drawn evenly. Off a lattice, they are on no kink."""
        chance = random.Random(0)

        def draw(axis: int, lo: Rational, hi: Rational) -> Rational:
            if (grid := self._grids.get(axis)) and ceil(lo * grid) <= floor(hi * grid):
                return chance.randint(ceil(lo * grid), floor(hi * grid)) / grid
            return lo + (hi - lo) * Rational(chance.randrange(1, PRIME), PRIME)

        drawn = (tuple(draw(i, *side) for i, side in enumerate(self._box)) for _ in range(DRAWS))
        return list(islice(self._admissible(drawn), count))

    def at_kinks(self) -> Iterator[Point]:
        """Those on a neuron's kink, or on a lattice or between gaps those beside it."""

        def points() -> Iterator[Point]:
            for start in self.generic(KINK_STARTS):
                for axis in range(len(start)):
                    step = 1 / self._grids[axis] if axis in self._grids else 0
                    for kink in kinks_along(self._block, start, axis):
                        for beside in dict.fromkeys([kink, kink + step, kink - step]):
                            yield (point := self._snapped(moved(start, axis, beside)))
                            if play := self._plays.get(axis):
                                yield moved(point, axis, point[axis] + play * step)

        return self._admissible(islice(points(), KINK_POINTS))


def _box_around(given: tuple[Between, ...], inputs: int) -> Box:
    facts = Facts(Search(), given)
    box = []
    for lo, hi in (facts.range(Atom("x", index)) for index in range(inputs)):
        if not is_finite(lo):
            lo = hi - 16 if is_finite(hi) else -8 * ONE
        box.append((lo, hi if is_finite(hi) else lo + 16))
    return tuple(box)
