"""The integral of |polynomial - formula|^p over a patch on which the formula is singular.

Theorem. Let d be at most 1 on a box, and at most t on a share of it that is at most (K t)^k. If
|e| <= c d^a wherever d > 0, and s = -a p < k, then e is defined almost everywhere, and the mean of
|e|^p over the box is at most c^p K^s k/(k - s). For s <= 0 it is at most c^p.

Proof. d is 0 on a share of 0. The mean of d^-s is greatest if those shares are all met, and then
it is the integral of t^-s d((K t)^k) from 0 to 1/K.

`sizes` finds c and a, from what one of two choices of d says of the formula's smallest parts.
"""

from contextlib import suppress
from functools import reduce
from itertools import count
from math import prod

from exact_relu.kernel.box import Box, Interval, free_inputs
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.operations import absolute, add, integer_power, multiply, real_power
from exact_relu.kernel.formulas.sizes import Size, Term, size_of, total
from exact_relu.kernel.formulas.taylor import derivative_bounds
from exact_relu.kernel.limits import MAX_VANISHING_ORDER
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational
from exact_relu.kernel.polynomial import Polynomial


class _Crossings:
    """d is the least of 1 and |g|/m, over the parts g that must change by m along some side.

    On each line along that side, |g| <= m t on a share of at most 2t. So k = 1 and K is twice the
    number of such parts.
    """

    def __init__(self, box: Box, bits: int) -> None:
        self.box, self.bits, self.count = box, bits, 0

    def __call__(self, part: Formula) -> Size | None:
        with suppress(Unenclosed):
            pairs = zip(slopes(part, self.box, self.bits), self.box, strict=True)
            if change := max(absolute(slope)[0] * (hi - lo) for slope, (lo, hi) in pairs):
                self.count += 1
                most = Size.of(enclose(part, self.box, self.bits)).most
                return Size(0, Term(change, ONE), most)
        return None


class _Sector:
    """d is the greatest of |x_i - c_i|/w_i over k inputs with sides w_i, so K is 2.

    A sector is where one of those inputs gives d, on one side of its c_i. In it, (x_i - c_i)/d is
    in `steps[i]`. A part whose derivatives along these inputs are 0 where d is, up to some order,
    is Lagrange's remainder of that order.
    """

    def __init__(self, box: Box, bits: int, centre: dict[int, Rational], axis: int, side: int):
        self.box, self.bits = box, bits
        self.face = tuple((centre[i],) * 2 if i in centre else ends for i, ends in enumerate(box))
        self.steps = [(ZERO, ZERO)] * len(box)
        for i, c in centre.items():
            lo, hi = box[i]
            self.steps[i] = ((lo - hi) * (lo < c), (hi - lo) * (c < hi))
        self.steps[axis] = (self.steps[axis][side],) * 2

    def _terms(self, part: Formula, box: Box, order: int) -> list[Interval]:
        """The terms of this order in the part's series, over d^order."""
        return [
            reduce(multiply, map(integer_power, self.steps, powers), bounds)
            for powers, bounds in derivative_bounds(part, box, order, self.bits).items()
            if sum(powers) == order
        ]

    def __call__(self, part: Formula) -> Size | None:
        with suppress(Unenclosed):
            if enclose(part, self.face, self.bits) == (0, 0):
                for order in count(1):
                    is_flat = all(term == (0, 0) for term in self._terms(part, self.face, order))
                    if order == MAX_VANISHING_ORDER or not is_flat:
                        return Size.of(reduce(add, self._terms(part, self.box, order)), ONE * order)
        return None


class Singular(Record, array_like=True, tag="singular"):
    """A leaf. d is measured from the `centre`, given as pairs (i, c_i), or else from crossings."""

    bits: Index
    loss: Rational
    centre: tuple[tuple[Index, Rational], ...] = ()

    def sizes(self, formula: Formula, box: Box) -> tuple[list[Size], int]:
        """Sizes of which the formula has one wherever d > 0, and K."""
        require(self.loss > 0, "the power that bounds a logarithm is not positive")
        formula, centre = Patch(box).simplify(without_jumps(formula, Patch(box))), dict(self.centre)
        inside = all(i in free_inputs(box) and box[i][0] <= c <= box[i][1] for i, c in self.centre)
        require(inside and len(centre) == len(self.centre), "a centre is not a place in its patch")
        with precision(self.bits):
            if not centre:
                size = size_of(formula, box, crossings := _Crossings(box, self.bits), self.loss)
                return [size], 2 * max(crossings.count, 1)
            sides = [(i, side) for i, c in self.centre for side in (0, 1) if box[i][side] != c]
            sectors = (_Sector(box, self.bits, centre, *side) for side in sides)
            return [size_of(formula, box, sector, self.loss) for sector in sectors], 2

    def enclosure(self, line: Polynomial, formula: Formula, p: Rational, patch: Patch) -> Interval:
        """The patch is part of its box, on which the formula is bounded."""
        sizes, spread = self.sizes(formula, patch.box)
        errors = [total(size, Size.of(patch.bounds(line))).most for size in sizes]
        c, s = max(c for c, _ in errors), max(ZERO, *(-a * p for _, a in errors))
        if s >= (k := max(len(self.centre), 1)):
            raise Unenclosed("the formula is not shown to be in L_p")
        with precision(self.bits):
            mean = real_power((c, c), (p, p))[1] * real_power((ONE * spread,) * 2, (s, s))[1]
        return ZERO, mean * k / (k - s) * prod(hi - lo for lo, hi in patch.box if lo < hi)
