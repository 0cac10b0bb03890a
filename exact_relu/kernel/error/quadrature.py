"""Enclosing the integral of |network - formula|^p, cell by cell.

Where the error e keeps its sign, or p is even, |e|^p has a Taylor model, which is integrated.
Elsewhere e is within some d of an affine a. For odd p, e has the sign of a except where |a| <= d,
and |e| <= d where it has not. With one input, that band gets a model of its own, which closes in on
the zero as Newton's method does. For other p, the L_p norms of e and a differ by at most that of d,
by Minkowski's inequality, and the integral of |a|^p has a closed form.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint, memoized, progress
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.comparison import Part, over_parts
from exact_relu.kernel.error.covers import Ranges, difference_model, exact_difference
from exact_relu.kernel.error.moments import affine_integral, model_integral, volume
from exact_relu.kernel.error.patches import Patch, affine_of, as_patch, plane_of, widest_axis
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, below, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import absolute, add, real_power
from exact_relu.kernel.formulas.series import raised
from exact_relu.kernel.formulas.taylor import Model
from exact_relu.kernel.limits import MAX_QUADRATURE_ORDER, MAX_SUM_BITS
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational, bit_size
from exact_relu.kernel.polynomial import Polynomial

MAX_HALVINGS = 400
MAX_NESTING = 8

Closer: TypeAlias = Callable[[Patch, Rational], Interval | None]
"""The integral over a band from a model of its own, unless so much doubt about it is harmless."""


class Quadrature(Record):
    """A patch is halved while the enclosure of its integral is wider than `tolerance`."""

    bits: Index
    order: Index
    tolerance: Rational | None = None


class Total(NamedTuple):
    lo: Rational = ZERO
    hi: Rational = ZERO
    patches: int = 0


def root(value: Interval, p: Rational) -> Interval:
    return real_power((max(value[0], ZERO), value[1]), (1 / p, 1 / p))


def _sum(totals: Iterable[Total]) -> Total:
    lo, hi, patches = Total()
    for total in totals:
        lo, hi, patches = lo + total.lo, hi + total.hi, patches + total.patches
        if max(bit_size(lo), bit_size(hi)) > MAX_SUM_BITS:
            lo, hi = below(ball(lo)), above(ball(hi))
    return Total(lo, hi, patches)


def _by_model(error: Model, p: Rational, patch: Patch) -> Interval:
    if p.denominator == 1:
        return model_integral(raised(error, int(p)), patch)
    return model_integral((error.apply("log") * ball(p)).apply("exp"), patch)


def _by_sides(error: Model, p: int, patch: Patch, closer: Closer) -> Interval:
    plane, distance = error.linearized()
    if patch.bounds(affine_of(plane)) == (0, 0):
        return ZERO, distance**p * volume(patch)
    power, total = raised(error, p), (ZERO, ZERO)
    if band := _narrow_band(plane, distance, patch):
        [(lo, hi)], [(start, stop)], sign = patch.box, band.box, 1 if plane[0] > 0 else -1
        if inner := closer(band, distance**p * (stop - start)):
            before = model_integral(power * -sign, Patch(((lo, start),))) if lo < start else total
            after = model_integral(power * sign, Patch(((stop, hi),))) if stop < hi else total
            return add(add(before, after), inner)
    for sign in (1, -1):
        line = tuple(sign * coefficient for coefficient in plane)
        if side := _positive_part(line, patch):
            band = _positive_part((*(-a for a in line[:-1]), distance - line[-1]), side)
            doubt = 2 * distance**p * volume(band) if band else ZERO
            total = add(add(total, model_integral(power * sign, side)), (ZERO, doubt))
    return total


def _narrow_band(plane: Point, distance: Rational, patch: Patch) -> Patch | None:
    """With one input, where |a| <= d, if that is an interval of at most half the patch."""
    if len(patch.box) > 1 or not plane[0]:
        return None
    [(lo, hi)], zero, reach = patch.box, -plane[1] / plane[0], distance / abs(plane[0])
    start, stop = max(lo, zero - reach), min(hi, zero + reach)
    return Patch(((start, stop),)) if 0 < stop - start <= (hi - lo) / 2 else None


def _positive_part(plane: Point, patch: Patch) -> Patch | None:
    """Where a.x + b >= 0, unless that is only a face of the patch, or nothing."""
    lo, hi = patch.bounds(affine_of(plane))
    return patch if lo >= 0 else patch.slice(plane)[1] if hi > 0 else None


def _by_minkowski(error: Model, p: Rational, patch: Patch) -> Interval:
    plane, distance = error.linearized()
    slack = distance * root((volume(patch),) * 2, p)[1]
    lo, hi = add(root(affine_integral(plane, p, patch), p), (-slack, slack))
    return real_power((max(lo, ZERO), hi), (p, p))


def _patch_integral(
    polynomial: Polynomial,
    formula: Formula,
    patch: Patch,
    p: Rational,
    rule: Quadrature,
    nesting: int = 0,
) -> Interval:
    def closer(band: Patch, doubt: Rational) -> Interval | None:
        if rule.tolerance is None or 4 * doubt <= rule.tolerance or nesting == MAX_NESTING:
            return None
        return _patch_integral(polynomial, formula, band, p, rule, nesting + 1)

    with suppress(Unenclosed):
        if (exact := exact_difference(polynomial, formula, patch)).degree <= 1:
            return affine_integral(plane_of(exact, len(patch.box)), p, patch)
    error = difference_model(polynomial, formula, patch, rule.order)
    if p % 2 == 0:
        return _by_model(error, p, patch)
    lo, hi = error.bounds(patch.vertices)
    # A fractional power has a good Taylor model only well away from zero.
    if min(abs(lo), abs(hi)) >= (p.denominator > 1) * (hi - lo) and (lo >= 0 or hi <= 0):
        with suppress(Unenclosed):
            return _by_model(error if lo >= 0 else error * -1, p, patch)
    return _by_sides(error, int(p), patch, closer) if p % 2 == 1 else _by_minkowski(error, p, patch)


def _enclosure(
    part: Part, formula: Formula, patch: Patch, p: Rational, rule: Quadrature
) -> Interval:
    """A model on too large a patch can be far worse than the plain range of the error."""
    lo, hi = _patch_integral(part.polynomial, formula, patch, p, rule)
    if lo <= 0 < hi:
        with suppress(Unenclosed):
            sizes = absolute(Ranges(rule.bits).bounds(part.polynomial, formula, patch))
            least, most = (end * volume(patch) for end in real_power(sizes, (p, p)))
            return least, min(hi, most)
    return lo, hi


def _cell_integrals(
    part: Part, formula: Formula, extent: Box, p: Rational, rule: Quadrature
) -> Iterable[Total]:
    # A low even power is integrated exactly along the inputs in which the error is affine.
    curved = p % 2 == 0 and 2 * p <= rule.order and formula.variables
    axes = curved or range(len(extent))
    # Patches with no enclosure go first: refining those beside a pole might never end.
    unenclosed, wide = [(as_patch(part.cell), 0)], list[tuple[Patch, int]]()
    while unenclosed or wide:
        checkpoint()
        patch, depth = (unenclosed or wide).pop()
        pending = unenclosed
        if plane := patch.kink(formula):
            pending += [(side, depth) for side in patch.slice(plane)]
            continue
        axis = widest_axis(patch.box, extent, axes) if depth < MAX_HALVINGS else None
        with suppress(Unenclosed):
            lo, hi = _enclosure(part, formula, patch, p, rule)
            if axis is None or rule.tolerance is None or hi - lo <= rule.tolerance:
                yield Total(max(lo, ZERO), hi, 1)
                continue
            pending = wide
        if axis is None:
            raise Unenclosed("the integrand is undefined or too large somewhere")
        pending += [(half, depth + 1) for half in patch.cut(axis, sum(patch.box[axis]) / 2)]


def _batch(
    formulas: Sequence[Formula], extent: Box, p: Rational, rule: Quadrature, parts: Sequence[Part]
) -> list[tuple[int, Total]]:
    with precision(rule.bits):
        return [
            (k, _sum(_cell_integrals(part, formulas[k], extent, p, rule)))
            for part in parts
            for k in [part.position]
        ]


@memoized(1)  # A prover's last attempt is the one that it then has checked.
def power_integrals(
    block: Block, formulas: tuple[Formula, ...], box: Box, p: Rational, rule: Quadrature
) -> tuple[Total, ...]:
    """For each output, an enclosure of the integral of |output - formula|^p over the box."""
    require(1 <= rule.order <= MAX_QUADRATURE_ORDER, "a quadrature's order is not from 1 to 64")
    require(rule.tolerance is None or rule.tolerance > 0, "a tolerance is not positive")
    totals, done = [Total()] * len(formulas), 0
    task = partial(_batch, formulas, box, p, rule)
    for batch in over_parts(block, box, range(len(formulas)), task):
        with precision(rule.bits):
            for position, total in batch:
                totals[position] = _sum([totals[position], total])
        progress("integrating over cells", done := done + len(batch))
    return tuple(totals)
