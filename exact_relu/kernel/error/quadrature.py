"""Enclosing the integral of |network - formula|^p.

Theorem. The network is affine on each of its cells, and a tree of cuts tiles a cell with patches.
The integral is the sum of those over the patches. `Integrand` encloses each of them, or `Singular`
does. A set of measure zero plays no part, so the formula may jump or be undefined on one.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeAlias

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import progress
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.covers import (
    Division,
    Ranges,
    difference_model,
    exact_difference,
    leaves,
)
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.moments import affine_integral, model_integral, volume
from exact_relu.kernel.error.parts import Part, over_parts
from exact_relu.kernel.error.patches import Patch, affine_of, as_patch, plane_of
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, above, ball, below, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import absolute, add, real_power
from exact_relu.kernel.formulas.series import raised
from exact_relu.kernel.formulas.taylor import Model
from exact_relu.kernel.limits import MAX_QUADRATURE_ORDER, MAX_SUM_BITS, MAX_ZOOMS
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational, bit_size
from exact_relu.kernel.polynomial import Polynomial


def root(value: Interval, p: Rational) -> Interval:
    return real_power((max(value[0], ZERO), value[1]), (1 / p, 1 / p))


@dataclass(frozen=True)
class Integrand:
    """|e|^p on a patch, where e = polynomial - formula. It works at the current precision."""

    polynomial: Polynomial
    formula: Formula
    p: Rational
    patch: Patch
    order: int

    @staticmethod
    def of(
        line: Polynomial, formula: Formula, p: Rational, patch: Patch, order: int
    ) -> "Integrand":
        return Integrand(line, without_jumps(formula, patch), p, patch, order)

    @cached_property
    def model(self) -> Model:
        return difference_model(self.polynomial, self.formula, self.patch, self.order)

    @cached_property
    def strip(self) -> tuple[Point, Rational]:
        """An affine function a, and a bound d on |e - a|. Where |a| > d, e has the sign of a."""
        return self.model.linearized()

    @cached_property
    def band(self) -> "Integrand | None":
        """With one input, where |a| <= d, if that is an interval of at most half the patch."""
        plane, distance = self.strip
        if len(self.patch.box) > 1 or not plane[0]:
            return None
        [(lo, hi)], zero, reach = self.patch.box, -plane[1] / plane[0], distance / abs(plane[0])
        start, stop = max(lo, zero - reach), min(hi, zero + reach)
        narrow = 0 < stop - start <= (hi - lo) / 2
        return replace(self, patch=Patch(((start, stop),))) if narrow else None

    @cached_property
    def affine_error(self) -> Point | None:
        with suppress(Unenclosed):
            if (error := exact_difference(self.polynomial, self.formula, self.patch)).degree <= 1:
                return plane_of(error, len(self.patch.box))
        return None

    def integral(self, zooms: int) -> Interval:
        p, patch = self.p, self.patch
        if self.affine_error is not None:
            return affine_integral(self.affine_error, p, patch)
        if p % 2 == 0:
            return self._by_model(self.model)
        lo, hi = self.model.bounds(patch.vertices)
        # A fractional power has a good Taylor model only well away from zero.
        margin = ZERO if p.denominator == 1 else hi - lo
        if lo >= margin or hi <= -margin:
            with suppress(Unenclosed):
                return self._by_model(self.model if lo >= 0 else self.model * -1)
        if p.denominator > 1:
            return self._by_minkowski()
        return self._by_zooming(self.band, zooms) if zooms and self.band else self._by_sides()

    def _by_model(self, error: Model) -> Interval:
        """The integral of error^p, for an even p or an error that is nowhere negative."""
        if self.p.denominator == 1:
            return model_integral(raised(error, int(self.p)), self.patch)
        return model_integral((error.apply("log") * ball(self.p)).apply("exp"), self.patch)

    def _by_sides(self) -> Interval:
        """For an odd p, |e|^p is sign(a) e^p, plus up to 2 d^p where |a| <= d."""
        (plane, distance), p = self.strip, int(self.p)
        if self.patch.bounds(affine_of(plane)) == (0, 0):
            return ZERO, distance**p * volume(self.patch)
        power, total = raised(self.model, p), (ZERO, ZERO)
        for sign in (1, -1):
            line = tuple(sign * coefficient for coefficient in plane)
            if side := _positive_part(line, self.patch):
                band = _positive_part((*(-a for a in line[:-1]), distance - line[-1]), side)
                doubt = 2 * distance**p * volume(band) if band else ZERO
                total = add(add(total, model_integral(power * sign, side)), (ZERO, doubt))
        return total

    def _by_zooming(self, band: "Integrand", zooms: int) -> Interval:
        """The band gets a model of its own, which closes in on the zero as Newton's method does."""
        [(lo, hi)], [(start, stop)] = self.patch.box, band.patch.box
        power, total = raised(self.model, int(self.p)), band.integral(zooms - 1)
        rising = 1 if self.strip[0][0] > 0 else -1
        for sign, side in ((-rising, (lo, start)), (rising, (stop, hi))):
            if side[0] < side[1]:
                total = add(total, model_integral(power * sign, Patch((side,))))
        return total

    def _by_minkowski(self) -> Interval:
        """The L_p norms of e and a differ by at most that of d, and a's has a closed form."""
        (plane, distance), p = self.strip, self.p
        slack = distance * root((volume(self.patch),) * 2, p)[1]
        lo, hi = add(root(affine_integral(plane, p, self.patch), p), (-slack, slack))
        return real_power((max(lo, ZERO), hi), (p, p))


def _positive_part(plane: Point, patch: Patch) -> Patch | None:
    """Where a.x + b >= 0, unless that is only a face of the patch, or nothing."""
    lo, hi = patch.bounds(affine_of(plane))
    return patch if lo >= 0 else patch.slice(plane)[1] if hi > 0 else None


class Integrate(Record, array_like=True, tag="integrate"):
    """A leaf. `zooms` is how many times in a row a band may get a model of its own."""

    bits: Index
    order: Index
    zooms: Index = 0

    def enclosure(self, integrand: Integrand) -> Interval:
        require(1 <= self.order <= MAX_QUADRATURE_ORDER, "a quadrature's order is not from 1 to 64")
        require(self.zooms <= MAX_ZOOMS, f"a quadrature zooms more than {MAX_ZOOMS} times")
        p, patch = integrand.p, integrand.patch
        with precision(self.bits):
            lo, hi = integrand.integral(self.zooms)
            if lo <= 0 < hi:  # A model on too large a patch can be far worse than a plain range.
                with suppress(Unenclosed):
                    error = Ranges(self.bits).bounds(integrand.polynomial, integrand.formula, patch)
                    least, most = real_power(absolute(error), (p, p))
                    lo, hi = least * volume(patch), min(hi, most * volume(patch))
        return max(lo, ZERO), hi


Tree: TypeAlias = tuple[Division | Integrate | Singular, ...]


def total(enclosures: Iterable[Interval], bits: int) -> Interval:
    """The sum, which is exact until it grows long."""
    lo = hi = ZERO
    for least, most in enclosures:
        lo, hi = lo + least, hi + most
        if max(bit_size(lo), bit_size(hi)) > MAX_SUM_BITS:
            with precision(bits):
                lo, hi = below(ball(lo)), above(ball(hi))
    return lo, hi


def greatest_norm(integrals: Iterable[Interval], p: Rational, bits: int) -> Interval:
    los, his = zip(*integrals, strict=True)
    with precision(bits):
        return root((max(los), max(his)), p)


class Quadrature(Record):
    bits: Index
    usual: Tree
    special: dict[str, Tree]
    """The parts that need a tree other than the usual one, by name."""

    def norm(self, block: Block, formulas: Sequence[Formula], box: Box, p: Rational) -> Interval:
        """An enclosure of the greatest L_p norm of an output minus its formula."""
        found: list[list[Interval]] = [[] for _ in formulas]
        task = partial(self._integrals, formulas, p)
        for batch in over_parts(block, box, range(len(formulas)), task):
            for position, integral in batch:
                found[position].append(integral)
            progress("integrating over cells", sum(map(len, found)))
        return greatest_norm((total(own, self.bits) for own in found), p, self.bits)

    def _integrals(
        self, formulas: Sequence[Formula], p: Rational, parts: Sequence[Part]
    ) -> list[tuple[int, Interval]]:
        return [(part.position, self._integral(part, formulas[part.position], p)) for part in parts]

    def _integral(self, part: Part, formula: Formula, p: Rational) -> Interval:
        tree = self.special.get(part.name, self.usual)
        patches: Iterable[tuple[Integrate | Singular, Patch]] = leaves(tree, as_patch(part.cell))
        enclosures = (
            leaf.enclosure(part.polynomial, formula, p, patch)
            if isinstance(leaf, Singular)
            else leaf.enclosure(Integrand.of(part.polynomial, formula, p, patch, leaf.order))
            for leaf, patch in patches
        )
        return total(enclosures, self.bits)
