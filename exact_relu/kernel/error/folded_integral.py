"""The integral of |output - polynomial|^p, for a whole p, over a folded network of one input.

Theorem. On a path to a state, the error is r(u) + g(u), where u is the state's parameter, g is its
shape, and the *rest* r is a polynomial. Paths with one state and one rest have one integral, but
for their lengths, which add up. If p is even, or bounds on r and g give the error one sign, the
integrand is a polynomial in u and g. A state keeps the sum of those, which passes to the next level
by substitution. After the last level g is 0, and a rest is cut at its root, or halved.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import progress
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.covers import exact_difference
from exact_relu.kernel.error.patches import Patch
from exact_relu.kernel.error.quadrature import greatest_norm
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import add
from exact_relu.kernel.linear.folding import Folding, Part, Stretch
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational, floor
from exact_relu.kernel.polynomial import Polynomial, constant, variable

U, G = variable("x", 0), variable("y", 0)
UNIT = Patch(((ZERO, ONE),))

Rests: TypeAlias = dict[tuple[int, Polynomial], Rational]
"""By state and rest, the total length of the paths on which the error's sign is not known."""


def _along(polynomial: Polynomial, start: Rational, end: Rational, g: Polynomial = G) -> Polynomial:
    """With u going from `start` to `end`, and with `g` for the shape."""
    return polynomial.replace(lambda atom: U * (end - start) + start if atom.kind == "x" else g)


def _mean(polynomial: Polynomial) -> Rational:
    """Its integral for u from 0 to 1, where g is 0."""
    terms = polynomial.terms.items()
    return sum((c / (len(m) + 1) for m, c in terms if all(a.kind == "x" for a in m)), ZERO)


class FoldedIntegral(Record):
    stretches: tuple[Stretch, ...]
    bits: Index
    halvings: Index = 0
    """How often a rest may be cut after the last level."""
    grid: Rational = ZERO
    """A rest that varies by less than this is replaced by a multiple of it, so that paths merge."""

    def norm(
        self, foldings: Iterable[Folding], formulas: Sequence[Formula], p: Rational
    ) -> Interval:
        """An enclosure of the greatest L_p norm of an output minus its formula."""
        require(p.denominator == 1, "folding needs a whole norm")
        totals = [(ZERO, ZERO)] * len(formulas)
        for folding in foldings:
            for output, formula in enumerate(formulas):
                rest = exact_difference(constant(ZERO), formula, Patch((folding.interval,)))
                totals[output] = add(totals[output], self.integral(folding, output, rest, int(p)))
        return greatest_norm(totals, p, self.bits)

    def integral(self, folding: Folding, output: int, rest: Polynomial, p: int) -> Interval:
        """Of |output + rest|^p."""

        def bounds(parts: list[tuple[Part, Interval]]) -> Interval:
            ends = [
                z[output] + end
                for part, own in parts
                for z in (part.first, part.last)
                for end in own
            ]
            folding.charge(hull := (min(ends), max(ends)))
            return hull

        shape_bounds = list(folding.backwards((ZERO, ZERO), bounds))[-2::-1]
        rests, integrands, doubt = {(0, rest): ONE}, dict[int, Polynomial](), ZERO
        for depth, level in enumerate(folding.shapes):
            progress("layers integrated", depth, len(folding.shapes))
            passed: dict[int, Polynomial] = defaultdict(lambda: constant(ZERO))
            for state, integrand in integrands.items():
                for part in level[state]:
                    moved = _along(integrand, part.start, part.end, _term(part, output) + G)
                    passed[part.child] += moved * abs(part.end - part.start)
            reached: Rests = defaultdict(Rational)
            for (state, rest), length in rests.items():
                for part in level[state]:
                    moved = _along(rest, part.start, part.end) + _term(part, output)
                    reached[part.child, moved] += length * abs(part.end - part.start)
            rests, integrands = defaultdict(Rational), passed
            for (state, rest), length in reached.items():
                folding.charge([length, *rest.terms.values()])
                lo, hi = add(own := UNIT.bounds(rest), shape_bounds[depth][state])
                if p % 2 == 0 or lo >= 0 or hi <= 0:
                    integrands[state] += (rest + G) ** p * (
                        length if lo >= 0 or p % 2 == 0 else -length
                    )
                    continue
                if own[1] - own[0] < self.grid:
                    rest = constant(floor(((own[0] + own[1]) / self.grid + 1) / 2) * self.grid)
                    # By the mean value theorem, for |.|^p.
                    change = max(abs(end - rest.constant_term) for end in own)
                    doubt += length * change * p * (max(-lo, hi) + change) ** (p - 1)
                rests[state, rest] += length
        total = sum(map(_mean, integrands.values()), ZERO)
        least, most = self._on_leaves(folding, rests, p)
        return max(total + least - doubt, ZERO), total + most + doubt

    def _on_leaves(self, folding: Folding, rests: Rests, p: int) -> Interval:
        total = unknown = ZERO
        pending = [(rest, length, self.halvings) for (_, rest), length in rests.items()]
        while pending:
            rest, length, halvings = pending.pop()
            folding.charge([length, *rest.terms.values()])
            lo, hi = UNIT.bounds(rest)
            if lo >= 0 or hi <= 0:
                total += length * abs(_mean(rest**p))
            elif halvings:
                cut = -rest.constant_term / rest.leading if rest.degree == 1 else ONE / 2
                pending += [
                    (_along(rest, a, b), length * (b - a), halvings - 1)
                    for a, b in ((ZERO, cut), (cut, ONE))
                ]
            else:
                unknown += length * max(-lo, hi) ** p
        return total, total + unknown


def _term(part: Part, output: int) -> Polynomial:
    return U * (part.last[output] - part.first[output]) + part.first[output]
