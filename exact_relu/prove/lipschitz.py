"""The exact Lipschitz constant of a network on a box."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget, quoted
from exact_relu.kernel.linear.cells import free_inputs
from exact_relu.kernel.linear.gradients import Norm, root_between
from exact_relu.kernel.linear.lipschitz import (
    Lipschitz,
    LipschitzExceeded,
    LipschitzWitness,
    squared_slope,
)
from exact_relu.kernel.linear.steepness import Cases, Gradients, Steep
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Number,
    Point,
    Rational,
    bit_size,
    decimal_above,
    decimal_below,
    floor,
    round_down,
)
from exact_relu.network.arguments import nonnegative
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import as_domain
from exact_relu.network.norms import as_norm
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.float_bounds import noting_float
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, consistent, undecided, verified
from exact_relu.search.error.demand import DEFAULT_RTOL
from exact_relu.search.linear.steep import enumerated_steep, sampled_steep, search_cases
from exact_relu.statements.query import Query

MAX_WALKED_INPUTS = 6
"""With more free inputs, a cell has so many vertices that linear programs are faster."""
GUESS_TRIES = 6
CEILING_NEURONS = 512
"""A first bound over the whole box is not worth its cost if more neurons are undecided."""


def _as_norm(norm: Any) -> Norm:
    names: dict[Any, Norm] = {1: "1", 2: "2", None: "inf"}
    if (p := as_norm(norm)) not in names:
        raise InputError(f"the norm of a Lipschitz constant is 1, 2 or inf, not {quoted(norm)}")
    return names[p]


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


class _Question:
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
        slopes = Gradients(self.network.block, self.box, self.norm)
        for guess in sampled_steep(slopes):
            self.learn(guess, GUESS_TRIES)
        self.ceiling = slopes.relaxed(slopes.whole(), CEILING_NEURONS).square
        if self.refuted or (self.ceiling is not None and self.ceiling <= self.target):
            return self.conclude(("bound",))
        if len(slopes.box) > MAX_WALKED_INPUTS:
            tree: list[Any] = []
            self._learn_all(search_cases(slopes, self.target, tree))
            return self.conclude(tuple(tree))
        if self.bound is None and len(slopes.box) > 1:
            self._learn_all(enumerated_steep(slopes))
        with suppress(InvalidCertificate):  # Floats have nearly always found the steepest cell.
            return self.conclude(None)
        self._learn_all(slopes.steeper(self.target))
        return self.conclude(None)

    def _learn_all(self, found: Iterator[Steep]) -> None:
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


@irrational_ends
def prove_lipschitz(
    network: NetworkLike,
    domain: Any,
    *,
    norm: Any = "inf",
    bound: Number | None = None,
    rtol: Number | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The least L with |f(x) - f(y)| <= L |x - y| on the box, for each output f.

    `norm` measures the inputs. L is exact, or enclosed within `rtol` where it is irrational.
    With a `bound`, L <= bound is proved, or refuted by two points.

    >>> x, y = xr.inputs(2)
    >>> prove_lipschitz(xr.Network.of([x, y], [xr.relu(3 * x - 4 * y)]), (-1, 1), norm=2)
    proved: the Lipschitz constant on [-1, 1]^2, in the 2-norm, is 5
    """
    network = as_network(network)
    limit = None if bound is None else nonnegative(bound, "bound")
    tolerance = DEFAULT_RTOL if rtol is None else nonnegative(rtol, "rtol")
    if not tolerance:
        raise InputError("rtol must be above 0")
    box = as_domain(domain, network.inputs).box
    measure = _as_norm(norm)
    if certificate is not None:
        kinds, p = ("lipschitz", "lipschitz_exceeded"), as_norm(norm) or "inf"
        query = Query(kinds, network.block, box, norm=p, bound=limit, rtol=tolerance)
        return answered(query, certificate, timeout)
    question = _Question(network, box, measure, limit, max(40, bit_size(tolerance)))
    try:
        with time_limit(timeout):
            return noting_float(question.answer(), bound)
    except OutOfBudget as reason:
        return consistent(question.unanswered(reason), limit)
