"""The integral of |output - formula|^p, for a whole p, over a folded network of one input.

Theorem. On a path to a state, the error is r(u) + g(u), where u is the state's parameter, g is its
shape, and the *rest* r is a polynomial. Paths with one state and one rest have one integral, but
for their lengths, which add up. If p is even, or bounds on r and g give the error one sign, the
integrand is a polynomial in u and g. A state keeps the sum of those, which passes to the next level
by substitution. After the last level g is 0, and a rest is cut at its root, or halved.

A formula that is no polynomial is replaced by a Taylor model's, or by 0 where it is singular, and
Minkowski's inequality bounds what that changes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeAlias

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.covers import difference_model, exact_difference
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.error.quadrature import greatest_norm
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import ends, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.hull import as_fmpq, from_fmpq
from exact_relu.kernel.formulas.operations import add
from exact_relu.kernel.limits import MAX_REST_CUTS
from exact_relu.kernel.linear.folding import Folding, Level, Part, Stretch
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational, floor, power, within_size
from exact_relu.kernel.polynomial import Polynomial, constant, variable

U, G = variable("x", 0), variable("y", 0)
_ATOMS, _RING = (U * G).atoms, fmpq_mpoly_ctx.get(("u", "g"), "lex")
UNIT = Patch(((ZERO, ONE),))

Rests: TypeAlias = dict[tuple[int, Polynomial], Rational]
"""By state and rest, the total length of the paths on which the error's sign is not known."""


def _in_flint(polynomial: Polynomial) -> fmpq_mpoly:
    terms = polynomial.terms.items()
    return _RING.from_dict({tuple(map(m.count, _ATOMS)): as_fmpq(c) for m, c in terms})


def _along(polynomial: Polynomial, start: Rational, end: Rational, g: Polynomial = G) -> Polynomial:
    """With u going from `start` to `end`, and with `g` for the shape."""
    checkpoint()
    moved = _in_flint(polynomial).compose(_in_flint(U * (end - start) + start), _in_flint(g))
    terms = (((_ATOMS[0],) * i + (_ATOMS[1],) * j, c) for (i, j), c in moved.terms())
    return Polynomial({monomial: within_size(from_fmpq(c)) for monomial, c in terms})


def _mean(polynomial: Polynomial) -> Rational:
    """Its integral for u from 0 to 1, where g is 0."""
    terms = polynomial.terms.items()
    return sum((c / (len(m) + 1) for m, c in terms if all(a.kind == "x" for a in m)), ZERO)


def _term(part: Part, output: int) -> Polynomial:
    return U * (part.last[output] - part.first[output]) + part.first[output]


def _shape_bounds(folding: Folding, output: int) -> list[list[Interval]]:
    """By level, bounds on the shape of each state that it leads to."""

    def join(parts: list[tuple[Part, Interval]]) -> Interval:
        sums = [z[output] + b for part, own in parts for z in (part.first, part.last) for b in own]
        folding.charge(bounds := (min(sums), max(sums)))
        return bounds

    return list(folding.backwards((ZERO, ZERO), join))[-2::-1]


def _passed(integrands: dict[int, Polynomial], level: Level, output: int) -> dict[int, Polynomial]:
    passed: dict[int, Polynomial] = defaultdict(lambda: constant(ZERO))
    for state, integrand in integrands.items():
        for part in level[state]:
            moved = _along(integrand, part.start, part.end, _term(part, output) + G)
            passed[part.child] += moved * abs(part.end - part.start)
    return passed


def _halves(rest: Polynomial, output: int) -> list[Part]:
    """Parts of the last state, which add nothing. An affine rest that is left has a root there."""
    cut = -rest.constant_term / rest.leading if rest.degree == 1 else ONE / 2
    zeros = (ZERO,) * (output + 1)
    return [Part(ZERO, cut, zeros, zeros, 0), Part(cut, ONE, zeros, zeros, 0)]


def _reached(rests: Rests, level: Level | None, output: int) -> Rests:
    reached: Rests = defaultdict(Rational)
    for (state, rest), length in rests.items():
        for part in _halves(rest, output) if level is None else level[state]:
            moved = _along(rest, part.start, part.end) + _term(part, output)
            reached[part.child, moved] += length * abs(part.end - part.start)
    return reached


class FoldedIntegral(Record):
    stretches: tuple[Stretch, ...]
    bits: Index
    negligible: Rational = ZERO
    """Paths whose integral is at most this are not followed further."""
    grid: Rational = ZERO
    """A rest that varies by less than this is replaced by a multiple of it, so that paths merge."""
    order: Index = 0
    """That of the formulas' Taylor models on each stretch, or 0 if they are polynomials there."""
    singular: tuple[tuple[Index, Singular], ...] = ()
    """The stretches on which they are replaced by 0."""

    def norm(
        self, foldings: Iterable[Folding], formulas: Sequence[Formula], p: Rational
    ) -> Interval:
        """An enclosure of the greatest L_p norm of an output minus its formula."""
        require(p.denominator == 1, "folding needs a whole norm")
        totals, slack = [(ZERO, ZERO)] * len(formulas), ZERO
        leaves = dict(self.singular)
        for index, folding in enumerate(foldings):
            for output, formula in enumerate(formulas):
                rest, change = self.stand_in(formula, folding.interval, p, leaves.get(index))
                totals[output] = add(totals[output], self.integral(folding, output, rest, int(p)))
                slack += change
        lo, hi = greatest_norm(totals, p, self.bits)
        _, slack = greatest_norm([(slack, slack)], p, self.bits)
        return max(lo - slack, ZERO), hi + slack

    def stand_in(
        self, formula: Formula, interval: Interval, p: Rational, leaf: Singular | None
    ) -> tuple[Polynomial, Rational]:
        """A polynomial, and a bound on the integral of |that + formula|^p."""
        if leaf is not None:
            return constant(ZERO), leaf.enclosure(constant(ZERO), formula, p, Patch((interval,)))[1]
        rest, remainder = self.rest(formula, interval)
        return rest, power(remainder, int(p)) * (interval[1] - interval[0])

    def rest(self, formula: Formula, interval: Interval) -> tuple[Polynomial, Rational]:
        """A polynomial, and a bound on its distance from minus the formula, almost everywhere."""
        (lo, hi), patch = interval, Patch((interval,))
        about = constant(ZERO), without_jumps(formula, patch), patch
        if not self.order:
            return exact_difference(*about), ZERO
        with precision(self.bits):
            model = difference_model(*about, self.order)
            balls = {m // model.frame.units[0]: ends(value) for m, value in model.terms.items()}
        t = (2 * U - lo - hi) / (hi - lo)
        rest = Polynomial.total(t**degree * least for degree, (least, _) in balls.items())
        return rest, sum((most - least for least, most in balls.values()), ZERO)

    def integral(self, folding: Folding, output: int, rest: Polynomial, p: int) -> Interval:
        """Of |output + rest|^p."""
        rests: Rests = {(0, rest): ONE}
        integrands: dict[int, Polynomial] = {}
        below = above = ZERO
        levels = zip(folding.shapes, _shape_bounds(folding, output), strict=True)
        for level, shape_bounds in chain(levels, [(None, [(ZERO, ZERO)])] * MAX_REST_CUTS):
            if level is not None:
                integrands = _passed(integrands, level, output)
            reached, rests = _reached(rests, level, output), defaultdict(Rational)
            for (state, rest), length in reached.items():
                folding.charge([length, *rest.terms.values()])
                lo, hi = add(own := UNIT.bounds(rest), shape_bounds[state])
                if p % 2 == 0 or lo >= 0 or hi <= 0:
                    integrands[state] += ((rest + G) * (1 if lo >= 0 else -1)) ** p * length
                elif (most := length * power(max(-lo, hi), p)) <= self.negligible:
                    above += most
                elif own[1] - own[0] < self.grid:
                    near = floor(((own[0] + own[1]) / self.grid + 1) / 2) * self.grid
                    rests[state, constant(near)] += length
                    # By the mean value theorem, for |.|^p.
                    change = max(own[1] - near, near - own[0])
                    doubt = length * change * p * power(max(-lo, hi) + change, p - 1)
                    below, above = below + doubt, above + doubt
                else:
                    rests[state, rest] += length
        for (_, rest), length in rests.items():
            above += length * power(max(map(abs, UNIT.bounds(rest))), p)
        total = sum(map(_mean, integrands.values()), ZERO)
        return max(total - below, ZERO), total + above
