"""Excluding failures on the cells of a box, or on the pieces of an interval.

Theorem. The closed cells cover the box, and on each the rows of a failure are affine. So the
failure happens on a cell exactly if the part where all its rows are at least 0 is not empty, and
no strict row is 0 throughout that part. On an interval, one row is greatest at a knot or an end.
"""

from collections.abc import Iterator, Sequence

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.cells import Cell, Walk
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.linear.polytope import Form, Polytope, integer_form
from exact_relu.kernel.numbers import ZERO, Point, Rational

FEW_INPUTS = 3
"""With more free inputs, each needless neuron multiplies the cells."""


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


def cells_on(block: Block, box: Box) -> Iterator[Cell]:
    if len(free_inputs(box)) > FEW_INPUTS:
        from exact_relu.kernel.linear.merged import merged

        return Walk(merged(block.layers, box), Polytope.of_box(box)).cells()
    walk = _walk(block)
    return walk.cells(walk.root(Polytope.of_box(box)))


def exclude_on_cells(block: Block, box: Box, failures: Sequence[Failure]) -> None:
    for cell in cells_on(block, box):
        for failure in failures:
            checkpoint()
            require(failing_point(cell, failure) is None, "a condition fails on a cell")


def peaks(block: Block, box: Box, failures: Sequence[Failure]) -> Iterator[tuple[Point, Rational]]:
    """On an interval, where the one row of each failure is greatest, and its value there."""
    from exact_relu.kernel.linear.pieces import Line

    require(len(box) == 1, "only a network with one input has pieces")
    line = Line(*box[0])
    values = [line.variable, *line.through(block, [line.variable])]
    for failure in failures:
        require(len(failure.strict) == 1, "pieces exclude only failures of one inequality")
        start, shape = line.combine((values[i], weight) for i, weight in failure.rows.rows[0])
        knots, heights, _ = shape.graph
        height, knot = max(zip(heights, knots, strict=True))
        yield (Rational(knot),), failure.rows.bias[0] + start + height


def exclude_on_pieces(block: Block, box: Box, failures: Sequence[Failure]) -> None:
    for failure, (_, peak) in zip(failures, peaks(block, box, failures), strict=True):
        require(peak <= 0 if failure.strict[0] else peak < 0, "a piece has a failure")
