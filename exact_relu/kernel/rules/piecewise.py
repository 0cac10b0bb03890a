"""Rule `piecewise`: outside a grid's gaps, a block is near a formula.

Theorem. Let F be a multilevel piecewise polynomial on a grid whose cells cover a box, and let the
block's output be within `error` of F on the box outside the gaps. The pieces of F cover those
inputs. If on each piece F is within E of the formula, the output is within E + `error` of it there.
The integral of the p-th power is at most the sum of the pieces' volumes times (E + `error`)^p.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, repeat

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import progress, spread
from exact_relu.kernel.errors import require
from exact_relu.kernel.formula import Formula
from exact_relu.kernel.integral import Integral, integral_above
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, inside
from exact_relu.kernel.multilevel import Multilevel
from exact_relu.kernel.near import Near
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable
from exact_relu.kernel.within import Cover, require_within

BATCH = 2000

Task = tuple[Polynomial, Box, Rational, Cover]


def follows(function: Multilevel, error: Rational) -> tuple[Between, ...]:
    return (Between(variable("y", 0) - function.polynomial(), -error, error),)


def _check(target: Formula, tasks: list[Task]) -> int:
    for polynomial, cell, bound, cover in tasks:
        require_within(polynomial, target, cell, bound, cover)
    return len(tasks)


class Piecewise(Step, tag="piecewise"):
    function: Multilevel
    error: Rational
    premise: Index
    covers: tuple[Cover, ...]
    pieces: tuple[Index, ...]
    """Which cover each piece has."""
    bounds: tuple[Rational, ...] = ()
    """For an integral, how far each piece is from the formula."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box = goal.box()
        self.function.require_around(box)
        require(goal.block.outputs == 1, "the block must have one output")
        require(self.error >= 0, "the error is negative")
        require(all(0 <= k < len(self.covers) for k in self.pieces), "a cover does not exist")
        outside_gaps = self.function.grid.outside_gaps()
        require(set(outside_gaps) <= set(goal.given), "the inputs may lie in the grid's gaps")
        given = inside(box) + outside_gaps
        premise(self.premise, Judgement(goal.block, given, follows(self.function, self.error)))
        match goal.shows:
            case [Near(output=0) as near]:
                require(not self.bounds, "the pieces have bounds, which only an integral needs")
                self._require_near(near.target, box, repeat(near.bound - self.error))
            case [Integral() as integral]:
                require(len(self.bounds) == len(self.pieces), "each piece needs a bound")
                self._require_near(integral.target, box, self.bounds)
                total = sum(
                    integral_above(bound + self.error, integral.p, cell)
                    for bound, (_, cell) in zip(self.bounds, self.function.pieces(box), strict=True)
                )
                require(total <= integral.bound, "the pieces' integrals add up to more")
            case _:
                require(False, "the rule shows one bound on the distance from a formula")

    def _tasks(self, box: Box, bounds: Iterable[Rational]) -> Iterator[Task]:
        pieces = self.function.pieces(box)
        for cover, bound in zip(self.pieces, bounds, strict=False):
            piece = next(pieces, None)
            require(piece, "there are more covers than pieces")
            yield *piece, bound, self.covers[cover]  # type: ignore[misc]
        require(next(pieces, None) is None, "a piece has no cover")

    def _require_near(self, target: Formula, box: Box, bounds: Iterable[Rational]) -> None:
        tasks, done = self._tasks(box, bounds), 0
        for count in spread(partial(_check, target), iter(lambda: list(islice(tasks, BATCH)), [])):
            done += count
            progress("checking cells", done, len(self.pieces))
