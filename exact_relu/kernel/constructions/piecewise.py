"""Rule `piecewise`: outside a grid's gaps, a block is near a formula.

Theorem. Let F be a multilevel piecewise polynomial on a grid whose cells cover a box, and let the
block's output be within `error` of F on the box outside the gaps. The pieces of F cover those
inputs. If on each piece F is within E of the formula, the output is within E + `error` of it there.
The integral of the p-th power is at most the sum of the pieces' volumes times (E + `error`)^p.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.budget import progress, spread
from exact_relu.kernel.constructions.multilevel import Multilevel
from exact_relu.kernel.error.conditions import Integral, Near, integral_above
from exact_relu.kernel.error.covers import Cover, distance
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.polynomial import Polynomial, variable

BATCH = 2000


class Piece(NamedTuple):
    name: str
    polynomial: Polynomial
    cell: Box


def batches(function: Multilevel, box: Box) -> Iterator[list[Piece]]:
    """The function's pieces, named by their numbers, in lists that workers can take."""
    pieces = (Piece(str(number), *piece) for number, piece in enumerate(function.pieces(box)))
    done = 0
    while batch := list(islice(pieces, BATCH)):
        progress("checking cells", done)
        done += len(batch)
        yield batch


def follows(function: Multilevel, error: Rational) -> tuple[Between, ...]:
    return (Between(variable("y", 0) - function.polynomial(), -error, error),)


class Piecewise(Step, tag="piecewise"):
    function: Multilevel
    error: Rational
    premise: Index
    usual: Cover
    special: dict[str, Cover]
    """The pieces that need a cover other than the usual one, by name."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        box = goal.domain.bounds()
        self.function.require_around(box)
        require(goal.block.outputs == 1, "the block must have one output")
        require(self.error >= 0, "the error is negative")
        require(
            set(self.function.grid.outside_gaps()) <= set(goal.domain.conditions),
            "the inputs may lie in the grid's gaps",
        )
        shows = follows(self.function, self.error)
        premise(self.premise, Judgement(goal.block, goal.domain, shows))
        match goal.shows:
            case [Near(output=0) as near]:
                for error, cell in self._errors(near.target, box):
                    if error > near.bound:
                        raise InvalidCertificate(f"cannot show that {near} on {readable_box(cell)}")
            case [Integral() as integral]:
                errors = self._errors(integral.target, box)
                total = sum(integral_above(error, integral.p, cell) for error, cell in errors)
                require(total <= integral.bound, f"cannot show that {integral}")
            case _:
                raise InvalidCertificate("the rule shows one bound on the distance from a formula")

    def _errors(self, target: Formula, box: Box) -> Iterator[tuple[Rational, Box]]:
        """For each piece, a bound on the output's distance from the target, and the cell."""
        task = partial(self._errors_of, target)
        return chain.from_iterable(spread(task, batches(self.function, box)))

    def _errors_of(self, target: Formula, pieces: list[Piece]) -> list[tuple[Rational, Box]]:
        return [
            (self.error + distance(polynomial, target, cell, cover), cell)
            for name, polynomial, cell in pieces
            for cover in [self.special.get(name, self.usual)]
        ]
