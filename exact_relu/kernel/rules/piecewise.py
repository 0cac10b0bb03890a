"""Rule `piecewise`: outside a grid's gaps, a block is near a formula.

Theorem. Let F be a multilevel piecewise polynomial on a grid whose cells cover a box, and let the
block's output be within `error` of F on the box outside the gaps. The pieces of F cover those
inputs. If on each piece F is within E of the formula, the output is within E + `error` of it there.
The integral of the p-th power is at most the sum of the pieces' volumes times (E + `error`)^p.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.budget import progress, spread
from exact_relu.kernel.distance import distance
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formula import Formula
from exact_relu.kernel.integral import Integral, integral_above
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, inside
from exact_relu.kernel.multilevel import Multilevel
from exact_relu.kernel.near import Near
from exact_relu.kernel.numbers import ZERO, Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable

BATCH = 2000
MAX_CUTS = 5000


def follows(function: Multilevel, error: Rational) -> tuple[Between, ...]:
    return (Between(variable("y", 0) - function.polynomial(), -error, error),)


def _distances(
    target: Formula, enough: Rational, pieces: list[tuple[Polynomial, Box]]
) -> list[tuple[Rational, Box]]:
    return [(distance(p, target, cell, goal=enough, cuts=MAX_CUTS), cell) for p, cell in pieces]


def distances(
    function: Multilevel, target: Formula, box: Box, enough: Rational
) -> Iterator[tuple[Rational, Box]]:
    """A bound on each piece's distance from the target. It is not tightened below `enough`."""
    pieces, done = function.pieces(box), 0
    batches = iter(lambda: list(islice(pieces, BATCH)), [])
    for batch in spread(partial(_distances, target, enough), batches):
        done += len(batch)
        progress("checking cells", done)
        yield from batch


class Piecewise(Step, tag="piecewise"):
    function: Multilevel
    error: Rational
    premise: Index
    negligible: Rational = ZERO
    """For an integral: a distance that is not worth bounding more tightly."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box = goal.box()
        self.function.require_around(box)
        require(goal.block.outputs == 1, "the block must have one output")
        require(self.error >= 0 and self.negligible >= 0, "an error is negative")
        outside_gaps = self.function.grid.outside_gaps()
        require(set(outside_gaps) <= set(goal.given), "the inputs may lie in the grid's gaps")
        given = inside(box) + outside_gaps
        premise(self.premise, Judgement(goal.block, given, follows(self.function, self.error)))
        match goal.shows:
            case [Near(output=0) as near]:
                self._require_near(near, box)
            case [Integral() as integral]:
                self._require_integral(integral, box)
            case _:
                require(False, "the rule shows one bound on the distance from a formula")

    def _require_near(self, near: Near, box: Box) -> None:
        allowed = near.bound - self.error
        require(allowed >= 0, "the error is above the bound")
        for bound, cell in distances(self.function, near.target, box, allowed):
            if bound > allowed:
                raise InvalidCertificate(f"cannot show that {near} on {readable_box(cell)}")

    def _require_integral(self, integral: Integral, box: Box) -> None:
        bounds = distances(self.function, integral.target, box, self.negligible)
        total = sum(integral_above(bound + self.error, integral.p, cell) for bound, cell in bounds)
        require(total <= integral.bound, f"cannot show that {integral}")
