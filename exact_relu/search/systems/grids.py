"""Choosing the grids on which a system's formulas and their slopes are bounded."""

from collections.abc import Iterable
from contextlib import suppress

from gmpy2 import iroot

from exact_relu.kernel.box import Box
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.systems.sensitivity import Grid, Grids, slopes_less


def _even_grid(formula: Formula, box: Box, pieces: int) -> Grid:
    axes = [axis for axis in formula.variables if pieces > 1 and box[axis][0] < box[axis][1]]
    with suppress(Unenclosed):
        along = slopes_less(formula, box, (), len(box)) if axes else []
        axes = [axis for axis in axes if along[axis][0] < along[axis][1]]
    count, names = int(iroot(pieces, len(axes) or 1)[0]), formula.names or ()
    return {names[axis]: count for axis in axes if count > 1}


def even_grids(formulas: Iterable[Formula], box: Box, pieces: int) -> Grids:
    """At most so many pieces for each, cut evenly along the variables whose slope varies."""
    grids = tuple(_even_grid(formula, box, pieces) for formula in formulas)
    return grids if any(grids) else ()
