"""The search for a Lipschitz constant: a steep segment, and a proof that nothing is steeper."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice

from exact_relu.kernel.box import Box, contains, free_inputs
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.linear.gradients import DUAL, Cases, Gradients, Hint, Norm
from exact_relu.kernel.linear.lipschitz import (
    Lipschitz,
    LipschitzExceeded,
    LipschitzWitness,
    squared_slope,
)
from exact_relu.kernel.linear.steepness import steeper
from exact_relu.kernel.linear.subtrees import on_free_inputs
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Point,
    Rational,
    bit_size,
    decimal_above,
    decimal_below,
    floor,
    round_down,
)
from exact_relu.network.core import Network
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.steep import (
    Steep,
    enumerated_steep,
    sampled_steep,
    search_cases,
    steep_at,
)
from exact_relu.statements.linear import root_between

MAX_WALKED_INPUTS = 6
"""With more free inputs, a cell has so many vertices that linear programs are faster."""
GUESS_TRIES = 6
CEILING_NEURONS = 512
"""A first bound over the whole box is not worth its cost if more neurons are undecided."""


def _steepest_direction(gradient: Point, norm: Norm) -> Point:
    """A direction, with entries in [-1, 1], along which the slope is the gradient's dual norm."""
    largest = max(gradient, key=abs)
    if norm == "2":
        return tuple(entry / abs(largest) for entry in gradient)
    if norm == "1":
        return tuple(ONE * (axis == gradient.index(largest)) for axis in range(len(gradient)))
    return tuple(ONE * ((entry > 0) - (entry < 0)) for entry in gradient)


def _segments(steep: Steep, box: Box, norm: Norm) -> Iterator[tuple[Point, Point]]:
    """Ever shorter steep segments in the box, in short numbers, that close in on the point."""
    direction = _steepest_direction(steep.gradient, norm)
    scale = round_down(min(hi - lo for lo, hi in box), 1)
    for level in count():
        # The point may be on the boundary, so the segment moves inward by more than it spans.
        shrink = Rational(1, 4 ** (2**level))
        step = scale * shrink**2
        ends = zip(steep.point, box, strict=True)
        inner = (x + shrink * ((lo + hi) / 2 - x) for x, (lo, hi) in ends)
        first = tuple(floor(x / step) * step for x in inner)
        second = tuple(x + step * way for x, way in zip(first, direction, strict=True))
        if contains(box, first) and contains(box, second):
            yield first, second


class LipschitzSearch:
    """Holds the steepest segment found so far, and the best bound from above."""

    def __init__(
        self, network: Network, box: Box, norm: Norm, bound: Rational | None, bits: int
    ) -> None:
        self.network, self.box, self.norm, self.bound, self.bits = network, box, norm, bound, bits
        corner = tuple(lo for lo, _ in box)
        self.square, self.points = ZERO, (corner, corner)
        self.ceiling: Rational | None = None

    @property
    def refuted(self) -> bool:
        return self.bound is not None and self.square > self.bound**2

    @property
    def target(self) -> Rational:
        """The square that no gradient should exceed."""
        return self.square if self.bound is None else self.bound**2

    def learn(self, steep: Steep, tries: int | None = None) -> None:
        """Find a segment with this slope. One exists if the gradient is that of a cell."""
        if steep.square <= self.square:
            return
        free = free_inputs(self.box)
        for segment in islice(_segments(steep, tuple(self.box[i] for i in free), self.norm), tries):
            first, second = (
                tuple(given.get(i, lo) for i, (lo, _) in enumerate(self.box))
                for given in (dict(zip(free, end, strict=True)) for end in segment)
            )
            square = squared_slope(self.network.block, self.box, self.norm, first, second)
            if square > self.square:
                self.square, self.points = square, (first, second)
            if square >= steep.square:
                return

    def conclude(self, cases: Cases | None) -> Result:
        about = self.network.block, self.box, self.norm
        if self.bound is not None and self.refuted:
            return verified(LipschitzExceeded(*about, self.bound, *self.points), None, self.network)
        lower, upper = root_between(self.square, self.bits)
        claim = Lipschitz(*about, lower, upper if self.bound is None else self.bound)
        return verified(claim, LipschitzWitness(self.points, cases), self.network)

    def answer(self) -> Result:
        (layers, box), dual = on_free_inputs(self.network.block, self.box), DUAL[self.norm]
        for guess in sampled_steep(layers, box, dual):
            # A slope of 2^n is likely to last for about 2^-n, and each try squares the length.
            self.learn(
                guess, max(GUESS_TRIES, bit_size(Rational(floor(guess.square))).bit_length())
            )
        gradients = Gradients(layers, box, dual)
        self.ceiling = gradients.relaxed(gradients.whole, CEILING_NEURONS).square
        if self.refuted or (self.ceiling is not None and self.ceiling <= self.target):
            return self.conclude(("bound",))
        if len(box) > MAX_WALKED_INPUTS:
            tree: list[Hint] = []
            self._learn_all(search_cases(gradients, self.target, tree))
            return self.conclude(tuple(tree))
        if self.bound is None and len(box) > 1:
            self._learn_all(enumerated_steep(layers, box, dual))
        with suppress(InvalidCertificate):  # Floats have nearly always found the steepest cell.
            return self.conclude(None)
        slopes = steeper(layers, box, dual, self.target)
        _, output, point = max(slopes) if self.bound is None else next(slopes)
        self.learn(steep_at(layers, point, output, dual))
        return self.conclude(None)

    def _learn_all(self, found: Iterable[Steep]) -> None:
        for steep in found:
            self.learn(steep)
            if self.refuted:
                return

    def unanswered(self, reason: OutOfBudget) -> Result:
        bounds = {"lower": root_between(self.square, self.bits)[0]}
        statement = f"{reason}; the Lipschitz constant is at least {decimal_below(bounds['lower'])}"
        if self.ceiling is not None:
            bounds["upper"] = root_between(self.ceiling, self.bits)[1]
            statement += f" and at most {decimal_above(bounds['upper'])}"
        return undecided("lipschitz", statement, self.network, **bounds)
