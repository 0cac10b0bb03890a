"""Finding where a formula is undefined, so that the message can name the place."""

from typing import NoReturn

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Overflow, Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.numbers import Point, readable
from exact_relu.search.error.dividing import middle, widest_cut

HALVINGS = 200
MAX_BOXES = 20_000


def _obstacle(formula: Formula, box: Box) -> Unenclosed | None:
    for bits in (64, 1024):
        try:
            enclose(formula, box, bits)
        except Unenclosed as error:
            cause = error
        else:
            return None
    return cause


def _refuse(formula: Formula, point: Point, cause: Unenclosed, sure: bool) -> NoReturn:
    usual = "xyz" if len(point) <= 3 and "x0" not in formula.text else None
    names = formula.names or usual or [f"x{axis}" for axis in range(len(point))]
    place = ", ".join(f"{names[axis]} = {readable(point[axis])}" for axis in formula.variables)
    fault = "too large" if isinstance(cause, Overflow) else "undefined"
    finding = f"is {fault} at" if sure else f"seems to be {fault} near"
    raise InputError(f"formula {quoted(formula.text)} {finding} {place or 'every point'}: {cause}")


def require_defined(formula: Formula, box: Box) -> None:
    """Raise `InputError` unless the formula is seen to be defined on the whole box."""
    pending, boxes = [] if formula.polynomial is not None else [(Patch(box), 0)], 0
    while pending:
        checkpoint()
        patch, depth = pending.pop()
        if (cause := _obstacle(formula, patch.box)) is None:
            continue
        centre = tuple(middle(*side) for side in patch.box)
        for point in (*zip(*patch.box, strict=True), centre):
            if reason := _obstacle(formula, tuple((value, value) for value in point)):
                _refuse(formula, point, reason, sure=True)
        cut, boxes = widest_cut(patch.box, box, formula.variables), boxes + 1
        if cut is None or depth > HALVINGS * len(formula.variables) or boxes > MAX_BOXES:
            _refuse(formula, centre, cause, sure=False)
        pending += [(half, depth + 1) for half in reversed(cut.halves(patch))]
