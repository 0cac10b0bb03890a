"""The rule that shows linear conditions on a box by cutting it up.

A condition fails where some linear inequalities all hold. The box is halved again and again, and
on each part every failure is excluded: cell by cell, or by a sum of multiples of inequalities
that is negative on the whole part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, in_chunks, memoized
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.limits import MAX_HALVINGS
from exact_relu.kernel.linear.cells import Cell, Walk
from exact_relu.kernel.linear.failures import Failure, failures
from exact_relu.kernel.linear.neuron_graph import circuit_of
from exact_relu.kernel.linear.pieces import Line
from exact_relu.kernel.linear.polytope import Form, Polytope, integer_form
from exact_relu.kernel.linear.star import Star, scaled
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational

Cases: TypeAlias = tuple[Index | tuple[tuple[Index, Rational], ...], ...]
"""A tree in preorder: a neuron, then its inactive and its active case; or multipliers."""
Leaf: TypeAlias = Literal["cells", "pieces"] | tuple[Cases, ...]
"""A part is settled by its cells, by its pieces, or by cases for each failure."""

LEAVES_IN_A_TASK = 64


def halves(box: Box, axis: int) -> tuple[Box, Box]:
    (lo, hi), before, after = box[axis], box[:axis], box[axis + 1 :]
    middle = (lo + hi) / 2
    return (*before, (lo, middle), *after), (*before, (middle, hi), *after)


def forms_on(cell: Cell, rows: Affine) -> Iterator[Form]:
    """Functions of the inputs and outputs, as functions of the inputs on the cell."""
    inputs = rows.inputs - len(cell.maps)
    for row, bias in zip(rows.rows, rows.bias, strict=True):
        total = [ZERO] * inputs + [bias]
        for column, weight in row:
            if column < inputs:
                total[column] += weight
            else:
                output = zip(total, cell.maps[column - inputs], strict=True)
                total = [entry + weight * other for entry, other in output]
        yield integer_form(total[:-1], total[-1])


def failing_point(cell: Cell, failure: Failure) -> Point | None:
    """A point of the cell at which the failure happens, if there is one."""
    part, strict_forms = cell.polytope, []
    for form, strict in zip(forms_on(cell, failure.rows), failure.strict, strict=True):
        if (clipped := part.clip(form)) is None:
            return None
        part = clipped
        strict_forms += [form] * strict
    # No form is negative on the part, so one is positive at its centre unless it is zero.
    return part.centre() if all(any(part.values(form)) for form in strict_forms) else None


@memoized(1)
def _walk(block: Block) -> Walk:
    return Walk(block.layers, Polytope.of_box(((ZERO, ZERO),) * block.inputs))


@dataclass(frozen=True)
class Parts:
    """Checks the parts of one goal."""

    block: Block
    failures: Sequence[Failure]
    twins: dict[int, int]

    def cells(self, box: Box) -> Iterator[Cell]:
        walk = _walk(self.block)
        return walk.cells(walk.root(Polytope.of_box(box)))

    def peaks(self, box: Box) -> Iterator[tuple[Point, Rational]]:
        """On an interval, where the one row of each failure is greatest, and its value there."""
        require(len(box) == 1, "only a network with one input has pieces")
        line = Line(*box[0])
        values = [line.variable, *line.through(self.block, [line.variable])]
        for failure in self.failures:
            require(len(failure.strict) == 1, "pieces exclude only failures of one inequality")
            start, shape = line.combine((values[i], weight) for i, weight in failure.rows.rows[0])
            knots, heights, _ = shape.graph
            height, knot = max(zip(heights, knots, strict=True))
            yield (Rational(knot),), failure.rows.bias[0] + start + height

    def star(self, box: Box) -> Star:
        return Star(scaled(circuit_of(self.block)), box, self.twins)

    def check(self, parts: Sequence[tuple[Box, Leaf]]) -> None:
        for box, leaf in parts:
            if leaf == "pieces":
                for failure, (_, peak) in zip(self.failures, self.peaks(box), strict=True):
                    require(peak <= 0 if failure.strict[0] else peak < 0, "a piece has a failure")
            elif leaf == "cells":
                for cell in self.cells(box):
                    for failure in self.failures:
                        checkpoint()
                        require(failing_point(cell, failure) is None, "a condition fails on a cell")
            else:
                require(len(leaf) == len(self.failures), "a part needs cases for each failure")
                star = self.star(box)
                for failure, cases in zip(self.failures, leaf, strict=True):
                    _check_cases(star, failure, cases)


def _check_cases(star: Star, failure: Failure, cases: Cases) -> None:
    """At any input, h = 0 or h - z = 0 for each neuron h = relu(z)."""
    pending = [0]
    for node in cases:
        checkpoint()
        require(pending, "a tree of cases has nodes left over")
        vanishing = pending.pop()
        if isinstance(node, int):
            require(0 <= node < len(star.arguments), f"there is no neuron {node}")
            fact = len(failure.strict) + 2 * node
            require(not vanishing >> fact & 3, f"neuron {node} is decided twice")
            pending += [vanishing | 2 << fact, vanishing | 1 << fact]
        else:
            require(star.excludes(failure, node, vanishing), "multipliers leave a failure open")
    require(not pending, "a case is not covered")


class Split(Step, tag="split"):
    tree: tuple[Index | Leaf, ...]
    """In preorder: an input, then the lower and the upper half of its range; or a leaf."""
    twins: tuple[tuple[Index, Index], ...] = ()
    whole: tuple[tuple[Index, Cases], ...] = ()
    """Failures that are excluded on the whole box, and that the tree leaves out."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        self.exclude(goal.block, goal.domain.bounds(), failures(goal))

    def exclude(self, block: Block, box: Box, ways: Sequence[Failure]) -> None:
        """Raise `InvalidCertificate` unless none of the failures happens in the box."""
        twins, whole = dict(self.twins), dict(self.whole)
        require(len(twins) == len(self.twins), "a neuron has two twins")
        require(len(whole) == len(self.whole), "a failure is excluded twice")
        require(all(0 <= index < len(ways) for index in whole), "there is no such failure")
        if whole:
            Parts(block, [ways[i] for i in whole], twins).check([(box, tuple(whole.values()))])
        others = Parts(block, [way for i, way in enumerate(ways) if i not in whole], twins)
        list(in_chunks(others.check, list(self._parts(box)), LEAVES_IN_A_TASK, "checking boxes"))

    def _parts(self, whole: Box) -> Iterator[tuple[Box, Leaf]]:
        pending = [(whole, 0)]
        for node in self.tree:
            checkpoint()
            require(pending, "the tree has nodes left over")
            box, depth = pending.pop()
            if isinstance(node, int):
                require(0 <= node < len(box), f"there is no input {node} to halve")
                require(depth < MAX_HALVINGS, f"a box is halved over {MAX_HALVINGS} times")
                pending += [(half, depth + 1) for half in reversed(halves(box, node))]
            else:
                yield box, node
        require(not pending, "a part of the box is not covered")
