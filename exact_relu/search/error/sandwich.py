"""Finding a `sandwich` step, for a network with too many cells or inputs to walk."""

from contextlib import suppress

from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress
from exact_relu.kernel.error.covers import Cut, Taylor
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.patches import Patch, affine_of
from exact_relu.kernel.error.sandwich import Sandwich, Strip, near_plane
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.taylor import Frame, taylor_model
from exact_relu.kernel.judgement import Domain, Proof
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import Point, Rational, round_down, round_up
from exact_relu.network.core import Network
from exact_relu.network.dense import dense_layer
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.difference import largest_difference
from exact_relu.search.error.dividing import curved_axes, widest_cut
from exact_relu.search.error.enclosing import Outcome
from exact_relu.search.linear.split import find_split

MAX_HALVINGS = 64
"""Of each variable of the formula."""


class _Search:
    def __init__(self, question: ErrorClaim, demand: Demand, start: Outcome) -> None:
        self.question, self.demand = question, demand
        self.lower, self.point = start.lower, start.point
        self.leaf = Taylor(demand.bits + 96, 2)
        self.proof = Proof()

    @property
    def level(self) -> Rational:
        """It only rises, and a strip that is proved stays so."""
        level = self.demand.level(self.lower)
        return round_down(level, self.demand.bits) if self.demand.bound is None else level

    def offer(self, point: Point) -> None:
        with suppress(Unenclosed):
            if (error := self.question.error_at(point, self.leaf.bits)) > self.lower:
                self.lower, self.point = error, point

    def tree(self, output: int, formula: Formula) -> tuple[Cut | Strip, ...]:
        extent = self.question.domain
        pending, tree = [(Patch(extent), 0)], list[Cut | Strip]()
        while pending and not self.demand.refuted_by(self.lower):
            progress("bounding boxes", len(tree))
            patch, depth = pending.pop()
            if strip := self.strip(output, formula, patch):
                tree.append(strip)
            elif not self.demand.refuted_by(self.lower):
                # Past this depth even a slight curvature may be what is left to resolve.
                deep = depth > MAX_HALVINGS * len(axes := curved_axes(formula, extent)) // 2
                cut = widest_cut(patch.box, extent, formula.variables if deep else axes)
                if cut is None or depth > MAX_HALVINGS * len(formula.variables):
                    raise OutOfBudget("the enclosures could not be made tight enough")
                tree.append(cut)
                pending += [(half, depth + 1) for half in reversed(cut.halves(patch))]
        return tuple(tree)

    def strip(self, output: int, formula: Formula, patch: Patch) -> Strip | None:
        self.offer(tuple((lo + hi) / 2 for lo, hi in patch.box))
        try:
            with precision(self.leaf.bits):
                model = taylor_model(patch.simplify(formula), Frame(patch.box, self.leaf.order))
                plane = tuple(round_down(a, self.demand.bits + 20) for a in model.linearized()[0])
            lo, hi = self.leaf.bounds(affine_of(plane), formula, patch)
        except Unenclosed:
            return None
        distance = round_up(max(-lo, hi) * Rational(257, 256), 8)
        while 2 * distance <= (level := self.level) and not self.demand.refuted_by(self.lower):
            judgement = near_plane(
                self.question.network, Domain(patch.box), output, plane, level - distance
            )
            found = find_split(judgement)
            if isinstance(found, Split):
                return Strip(plane, distance, (self.leaf,), self.proof.add(found))
            self.offer(found)
            if self.lower <= level:
                break
            if self.demand.bound is None:
                self.climb(output, plane, patch.box, distance)
        return None

    def climb(self, output: int, plane: Point, box: Box, distance: Rational) -> None:
        """Go to the point that is farthest from the plane, as the level is too low."""
        own = Network(self.question.network).output(output).block
        flat = Layers([dense_layer([plane[:-1]], plane[-1:])])
        rtol = round_up(max(distance / self.lower, self.demand.rtol / 4), 4)
        self.offer(largest_difference(own, flat, box, lambda largest: largest.point, rtol=rtol))


def sandwich_error(question: ErrorClaim, demand: Demand, start: Outcome) -> Outcome:
    """Search box by box, until the demand is reached or refuted."""
    search = _Search(question, demand, start)
    try:
        trees = tuple(search.tree(*pair) for pair in enumerate(question.formulas()))
    except OutOfBudget as error:
        return Outcome(search.lower, search.point, obstacle=str(error))
    if demand.refuted_by(search.lower):
        return Outcome(search.lower, search.point)
    search.proof.add(Sandwich(trees))
    return Outcome(search.lower, search.point, search.level, search.proof)
