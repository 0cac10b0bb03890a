"""Finding the leaves that integrate over singularities, or saying why a target has no norm."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import ONE, ZERO, Rational, readable
from exact_relu.kernel.polynomial import Polynomial, constant
from exact_relu.search.error.defined import (
    FEW_HALVINGS,
    failures,
    obstacle,
    place_of,
    refuse,
    require_defined,
)
from exact_relu.search.error.dividing import simplest

_LOSSES = (4, 32, 1024)
"""A logarithm may use up one part in so many of the exponent that L_p allows."""
_SHARES = (Rational(3**50, 2**81), Rational(5**34, 3**50))
"""Places along a side at which a formula is unlikely to be singular."""


def _centres(formula: Formula, box: Box) -> Iterator[tuple[tuple[int, Rational], ...]]:
    """Faces through the box's simplest point, on which the formula is singular."""
    formula = without_jumps(formula, Patch(box))
    point = [(axis, simplest(*box[axis])) for axis in formula.variables if len(set(box[axis])) > 1]
    for count in sorted({len(point), min(len(point), 2), 1} - {0}, reverse=True):
        for centre in combinations(point, count):
            fixed = {axis: (place, place) for axis, place in centre}
            if obstacle(formula, tuple(fixed.get(axis, side) for axis, side in enumerate(box))):
                yield centre


def _leaves(formula: Formula, box: Box, p: Rational, bits: int) -> Iterator[Singular]:
    has_log = any(node.op.startswith("log") for node in formula.program)
    for parts in _LOSSES if has_log else _LOSSES[:1]:
        yield Singular(bits, 1 / (parts * p))
        yield from (Singular(bits, 1 / (parts * p), centre) for centre in _centres(formula, box))


def singular_leaf(
    line: Polynomial, formula: Formula, p: Rational, patch: Patch, bits: int
) -> tuple[Singular, Interval] | None:
    """The first leaf that encloses the integral of |line - formula|^p, and its enclosure."""
    for leaf in _leaves(formula, patch.box, p, bits):
        with suppress(Unenclosed):
            return leaf, leaf.enclosure(line, formula, p, patch)
    return None


def _refuse_pole(formula: Formula, box: Box, p: Rational) -> None:
    """Raise if the formula is at least c d^a in a whole sector, and that is not in L_p."""
    for centre in _centres(formula, box):
        with suppress(Unenclosed):
            for size in Singular(64, ONE / _LOSSES[-1], centre).sizes(formula, box)[0]:
                if size.least.c and -size.least.a * p >= len(centre):
                    place = place_of(formula, tuple(simplest(*side) for side in box))
                    raise InputError(
                        f"formula {quoted(formula.text)} is not in L_{readable(p)}: near {place} "
                        f"it grows at least as the distance to the power {readable(size.least.a)}"
                    )


def require_integrable(formula: Formula, box: Box, p: Rational) -> None:
    """Raise `InputError` unless the formula is seen to be defined almost everywhere, and in L_p."""

    def fault(part: Box) -> Unenclosed | None:
        cause = obstacle(formula, part)
        return (
            None if cause and singular_leaf(constant(ZERO), formula, p, Patch(part), 128) else cause
        )

    for part, cause, is_last in failures(formula, box, fault, FEW_HALVINGS):
        for turn in range(2):
            point = tuple(
                lo + (hi - lo) * _SHARES[turn] ** (i + 1) for i, (lo, hi) in enumerate(part)
            )
            if reason := obstacle(formula, tuple((value, value) for value in point)):
                refuse(formula, point, reason, "is {} around")
        _refuse_pole(formula, part, p)
        if is_last:
            point = tuple(simplest(*side) for side in part)
            refuse(formula, point, cause, f"is not seen to be in L_{readable(p)} near")


def require_target(formula: Formula, box: Box, p: Rational | None) -> None:
    """Raise `InputError` unless the formula suits this norm. A p of None is the sup norm."""
    if p is not None:
        return require_integrable(formula, box, p)
    try:
        return require_defined(formula, box)
    except InputError as error:
        cause = str(error)
    with suppress(InputError):
        require_integrable(formula, box, ONE)
        cause += ". It is integrable, so measure its error in L_p, as with --norm 1"
    raise InputError(cause)
