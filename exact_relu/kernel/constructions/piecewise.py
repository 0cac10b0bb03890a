"""Rule `piecewise`: outside a grid's gaps, a block is near a formula.

Theorem. Let F be a multilevel piecewise polynomial on a grid whose cells cover a box, and let the
block's output be within `error` of F on the box outside the gaps. The pieces of F cover those
inputs. If on each piece F is within E of the formula, the output is within E + `error` of it there.
The integral of the p-th power is at most the sum of the pieces' volumes times (E + `error`)^p.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.budget import progress, spread
from exact_relu.kernel.constructions.multilevel import Multilevel
from exact_relu.kernel.error.conditions import Integral, Near, integral_above
from exact_relu.kernel.error.distance import distance
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, inside
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ZERO, Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable

BATCH = 2000
MAX_CUTS = 5000

Piece: TypeAlias = tuple[Polynomial, Box]


def follows(function: Multilevel, error: Rational) -> tuple[Between, ...]:
    return (Between(variable("y", 0) - function.polynomial(), -error, error),)


@dataclass(frozen=True)
class Gauge:
    """Bounds the distances of pieces from the target. None is tightened below `enough`."""

    target: Formula
    enough: Rational
    bits: int

    def _bound(self, polynomial: Polynomial, cell: Box) -> Rational:
        goal, bits = self.enough, self.bits
        return distance(polynomial, self.target, cell, goal=goal, cuts=MAX_CUTS, bits=bits)

    def _bounds(self, pieces: list[Piece]) -> list[tuple[Rational, Box]]:
        return [(self._bound(polynomial, cell), cell) for polynomial, cell in pieces]

    def _first_too_far(self, pieces: list[Piece]) -> Piece | None:
        return next((piece for piece in pieces if self._bound(*piece) > self.enough), None)

    def bounds(self, function: Multilevel, box: Box) -> Iterator[tuple[Rational, Box]]:
        return chain.from_iterable(spread(self._bounds, _batches(function, box)))

    def too_far(self, function: Multilevel, box: Box) -> Piece | None:
        """A piece that is not shown to be within `enough`, if there is one."""
        return next(filter(None, spread(self._first_too_far, _batches(function, box))), None)


def _batches(function: Multilevel, box: Box) -> Iterator[list[Piece]]:
    pieces, done = function.pieces(box), 0
    while batch := list(islice(pieces, BATCH)):
        progress("checking cells", done)
        done += len(batch)
        yield batch


class Piecewise(Step, tag="piecewise"):
    function: Multilevel
    error: Rational
    premise: Index
    bits: Index
    negligible: Rational = ZERO
    """For an integral: a distance that is not worth bounding more tightly."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box = goal.domain.bounds()
        self.function.require_around(box)
        require(goal.block.outputs == 1, "the block must have one output")
        require(self.error >= 0 and self.negligible >= 0, "an error is negative")
        require(16 <= self.bits <= MAX_PRECISION, "the precision is not from 16 to 16,384 bits")
        outside_gaps = self.function.grid.outside_gaps()
        require(
            set(outside_gaps) <= set(goal.domain.conditions),
            "the inputs may lie in the grid's gaps",
        )
        given = inside(box) + outside_gaps
        premise(self.premise, Judgement.of(goal.block, given, follows(self.function, self.error)))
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
        if piece := Gauge(near.target, allowed, self.bits).too_far(self.function, box):
            raise InvalidCertificate(f"cannot show that {near} on {readable_box(piece[1])}")

    def _require_integral(self, integral: Integral, box: Box) -> None:
        bounds = Gauge(integral.target, self.negligible, self.bits).bounds(self.function, box)
        total = sum(integral_above(bound + self.error, integral.p, cell) for bound, cell in bounds)
        require(total <= integral.bound, f"cannot show that {integral}")
