"""Finding where a formula is undefined or jumps, so that the message can name the place."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NoReturn, TypeVar

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Overflow, Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.operations import JUMPS
from exact_relu.kernel.numbers import Point, readable
from exact_relu.search.error.dividing import middle, simplest, widest_cut

T = TypeVar("T")

HALVINGS, FEW_HALVINGS = 200, 80
MAX_BOXES = 20_000


def obstacle(formula: Formula, box: Box) -> Unenclosed | None:
    for bits in (64, 1024):
        try:
            enclose(formula, box, bits)
        except Unenclosed as error:
            cause = error
        else:
            return None
    return cause


def place_of(formula: Formula, point: Point) -> str:
    usual = "xyz" if len(point) <= 3 and "x0" not in formula.text else None
    names = formula.names or usual or [f"x{axis}" for axis in range(len(point))]
    place = ", ".join(f"{names[axis]} = {readable(point[axis])}" for axis in formula.variables)
    return place or "every point"


def refuse(
    formula: Formula, point: Point, cause: Unenclosed, finding: str = "is {} at"
) -> NoReturn:
    finding = finding.format("too large" if isinstance(cause, Overflow) else "undefined")
    place = place_of(formula, point)
    raise InputError(f"formula {quoted(formula.text)} {finding} {place}: {cause}")


def failures(
    formula: Formula, box: Box, fault: Callable[[Box], T | None], halvings: int
) -> Iterator[tuple[Box, T, bool]]:
    """Ever smaller boxes that have a fault, each with it and with whether the search gives up."""
    pending, boxes = [] if formula.polynomial is not None else [(Patch(box), 0)], 0
    while pending:
        checkpoint()
        patch, depth = pending.pop()
        if cause := fault(patch.box):
            cut, boxes = widest_cut(patch.box, box, formula.variables), boxes + 1
            is_last = depth > halvings * len(formula.variables) or boxes > MAX_BOXES
            yield patch.box, cause, is_last or cut is None
            pending += [(half, depth + 1) for half in reversed(cut.halves(patch))] if cut else []


def require_defined(formula: Formula, box: Box) -> None:
    """Raise `InputError` unless the formula is seen to be defined and continuous on the box."""
    for part, cause, is_last in failures(formula, box, partial(obstacle, formula), HALVINGS):
        centre = tuple(middle(*side) for side in part)
        for point in (*zip(*part, strict=True), centre):
            if reason := obstacle(formula, tuple((value, value) for value in point)):
                refuse(formula, point, reason)
        if is_last:
            refuse(formula, centre, cause, "seems to be {} near")
    for index, node in enumerate(formula.program):
        if node.op in JUMPS:
            jump = formula.part(index)
            for part, _, is_last in failures(jump, box, partial(_varies, jump), FEW_HALVINGS):
                if is_last:
                    place = place_of(jump, tuple(simplest(*side) for side in part))
                    raise InputError(f"formula {quoted(formula.text)} may jump near {place}")


def _varies(formula: Formula, box: Box) -> bool:
    return obstacle(formula, box) is not None or len(set(enclose(formula, box, 1024))) > 1
