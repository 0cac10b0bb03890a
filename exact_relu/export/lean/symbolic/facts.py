"""The kernel's `Facts`, with a proof of each range, image and bound that they give."""

from collections.abc import Iterator
from copy import copy
from typing import Any

from exact_relu.export.lean.symbolic.algebra import Algebra, Assumed, Value
from exact_relu.export.lean.symbolic.boxes import End, Expansion, Sides
from exact_relu.export.lean.symbolic.derivations import (
    NOTHING,
    TRIVIAL,
    Fact,
    at_least_zero,
    expect,
    joined,
    law,
    opposites,
    rounded,
    squeezed,
    total,
)
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.limits import MAX_LEAST
from exact_relu.kernel.numbers import ONE, Rational, ceil, floor, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, atom_order, frac, relu
from exact_relu.kernel.powers import quotient, whole_part
from exact_relu.kernel.symbolic.estimates import Estimate, Part, bernstein_upper, halves
from exact_relu.kernel.symbolic.facts import Answers, Cut, Facts, _ratio, _refinement
from exact_relu.kernel.symbolic.ranges import (
    Bound,
    Range,
    is_finite,
    monomial_range,
    termwise_range,
)
from exact_relu.kernel.trees import replay


def gaps(condition: Between) -> list[Polynomial]:
    """The polynomials that the condition says are not negative."""
    ends = (condition.lo, 1), (condition.hi, -1)
    return [(condition.value - end) * sign for end, sign in ends if end is not None]


class ProvedFacts(Facts):
    """Each method lets the kernel's own do its work, and then proves what that found.

    What is proved goes to the algebra, which a case shares with the facts that it came from. A
    condition must be known there before it is assumed.
    """

    _condition: Between

    def __init__(self, answers: Answers, algebra: Algebra) -> None:
        super().__init__(answers)
        self._algebra = algebra
        self._assumed: Assumed = frozenset()
        self._values: dict[Atom, Value] = {}

    def at_least(self, p: Polynomial) -> Fact:
        """p >= 0, as is known, or else by interval arithmetic."""
        termwise_range(p, self.range)
        if fact := self._algebra.recall(p, self._assumed):
            return fact
        parts = []
        for monomial, value in p.terms.items():
            if monomial:
                expect(is_finite(end := monomial_range(monomial, self.range)[value < 0]))
                gap = (Polynomial({monomial: ONE}) - end) * value
                own = self._algebra.recall(gap, self._assumed)
                parts.append(own or Expansion(self._algebra, gap).on_orthants(self._sides(gap)))
        return self._algebra.learn(p, total(parts))

    def _sides(self, p: Polynomial) -> Sides:
        def end(atom: Atom, side: int) -> End | None:
            if not is_finite(at := self.range(atom)[side < 0]):
                return None
            return End(at, self._algebra.known((atom.polynomial - at) * side, self._assumed))

        return {atom: (end(atom, 1), end(atom, -1)) for atom in p.atoms}

    def assume(self, condition: Between) -> None:
        value = self._simplified(condition.value)
        simple = Between(value.normal, condition.lo, condition.hi)
        for gap, shorter in zip(gaps(condition), gaps(simple), strict=True):
            same = self._simplified(gap).equal
            self._algebra.learn(shorter, self._algebra.known(gap, self._assumed) - same)
        super().assume(condition)
        self._values = {}

    def range(self, atom: Atom) -> Range:
        lo, hi = super().range(atom)
        if lo > hi:
            ends = atom.polynomial - lo, hi - atom.polynomial
            crossed = total(self._algebra.known(end, self._assumed) for end in ends)
            self._algebra.learn(Polynomial.total(ends), crossed)
        return lo, hi

    def _range_by_definition(self, atom: Atom) -> Range:
        ends = super()._range_by_definition(atom)
        for end, side in zip(ends, (1, -1), strict=True):
            if is_finite(end):
                gap = (atom.polynomial - end) * side
                if not self._algebra.recall(gap, self._assumed):
                    self._algebra.learn(gap, self._end(atom, end, side))
        return ends

    def _end(self, atom: Atom, end: Rational, side: int) -> Fact:
        """The lower end of a term's range if the side is 1, and the upper if it is -1."""
        algebra, p = self._algebra, atom.argument
        meaning = algebra.meaning(atom)
        if atom.kind == "power":
            return self._power_end(atom, end, side) if end else algebra.power_positive(atom)
        laws = algebra.laws(meaning)
        if side > 0:
            return laws[1] + self.at_least(p - end) if end else laws[0]
        if atom.kind == "relu":
            arguments = [meaning.value, meaning.gap, NOTHING + end]
            premises = [meaning, self.at_least(end - p), at_least_zero(end)]
            return law("reluBelow", arguments, premises, "le", end - meaning.value)
        for grid, top in self._grids.items():
            if (k := _refinement(grid, atom)) and end == 1 - (1 - top) / k:
                whole = algebra.whole(grid.polynomial - atom.polynomial * k + k - 1)
                below = rounded(whole, laws[1] * k + algebra.laws(algebra.meaning(grid))[0])
                return (below + algebra.known(top - grid.polynomial, self._assumed)) * (1 / k)
        return laws[1]

    def _power_end(self, atom: Atom, end: Rational, side: int) -> Fact:
        outward = -side if atom.detail > 1 else side
        far = termwise_range(atom.argument * outward, self.range)[1]
        steps = ceil(rational(max(far, -MAX_LEAST))) - atom.argument * outward
        self._algebra.power_grows(atom.detail**-outward, steps, self.at_least(steps))
        return self._algebra.known((atom.polynomial - end) * side, self._assumed)

    def _simplified(self, p: Polynomial) -> Value:
        self.simplify(p)
        return self._algebra.evaluate(p, self._value)

    def rectified(self, meaning: Fact, inner: Value) -> Value:
        """A neuron's value, as `Execution.rectify` finds it."""
        value = self._algebra.applied(meaning, inner.then(self._simplified(inner.normal)))
        return value.then(self._simplified(value.normal))

    def _value(self, atom: Atom) -> Value:
        """The proof of an image, once the kernel has found it."""
        if atom not in self._values:
            self._values[atom] = self._prove_image(atom, self._images[atom])
            expect(self._values[atom].normal == self._images[atom])
        return self._values[atom]

    def _prove_image(self, atom: Atom, image: Polynomial) -> Value:
        algebra, (lo, hi) = self._algebra, self.range(atom)
        if image == atom.polynomial:
            return algebra.exact(image)
        if lo == hi:
            equal = algebra.zero(atom.polynomial - image, self._assumed)
            return Value(algebra.lift(atom.polynomial), image, equal)
        meaning, inner = algebra.meaning(atom), self._simplified(atom.argument)
        if atom.kind == "frac":
            return self._fraction(meaning, inner)
        if atom.kind == "power" or image == relu(inner.normal):
            return algebra.applied(meaning, inner)
        active = image == inner.normal
        sign = self.at_least(inner.normal if active else -inner.normal)
        return algebra.decided(meaning, inner, active, sign)

    def _fraction(self, meaning: Fact, inner: Value) -> Value:
        algebra, p, dropped = self._algebra, inner.normal, TRIVIAL
        for grid, top in reversed(self._grids.items()):
            if not top and (k := whole_part(quotient(p, grid.argument))).terms:
                on_grid = algebra.zero(grid.polynomial, self._assumed)
                whole = algebra.laws(algebra.meaning(grid))[2] + on_grid
                multiple = algebra.product(algebra.exact(grid.argument), algebra.exact(k))
                dropped += whole * algebra.whole(k) - multiple.equal
                p -= multiple.normal
        if not (part := whole_part(p)).is_constant:
            dropped += algebra.whole(part)
            p -= part
        if (floors := self.floors(p)) and floors[0] == floors[1]:
            rest, top = p - floors[0], rational(termwise_range(p - floors[0], self.range)[1])
            ends = self.at_least(rest), self.at_least(top - rest) + at_least_zero(1 - top)
            return algebra.remainder(meaning, inner, dropped + algebra.whole(p - rest), rest, *ends)
        return algebra.fraction(meaning, inner, dropped, p)

    def _floor(self, atom: Atom) -> tuple[Polynomial, Fact, Fact]:
        """A frac's argument less the frac, with proofs of its least and its greatest value."""
        algebra, p = self._algebra, atom.argument
        whole, (lower, upper, _) = p - atom.polynomial, algebra.laws(algebra.meaning(atom))
        lo, hi = map(rational, termwise_range(p, self.range))
        least, most = whole - floor(lo), floor(hi) - whole
        slack = self.at_least(hi - p) + lower + at_least_zero(floor(hi) + 1 - hi)
        return (
            whole,
            algebra.learn(least, rounded(algebra.whole(least), self.at_least(p - lo) + upper)),
            algebra.learn(most, rounded(algebra.whole(most), slack)),
        )

    def _upper(self, p: Polynomial, estimate: Estimate) -> Bound:
        algebra, bound = self._algebra, super()._upper(p, estimate)
        if not is_finite(bound) or algebra.recall(bound - p, self._assumed):
            return bound
        rows, parts, rest = self.inequalities(p) + self.ends(p), [], p
        for atom in p.atoms:
            if atom.kind == "frac" and self.floors(atom.argument):
                self._floor(atom)
        for i, amount in (*estimate.multipliers, *estimate.products):
            added = algebra.product(algebra.exact(rows[i]), algebra.exact(NOTHING + amount))
            row = algebra.known(rows[i], self._assumed)
            parts.append(row * self.at_least(NOTHING + amount) - added.equal)
            rest += added.normal
        if (divisor := estimate.divisor) is None:
            parts.append(self._by_parts(rest, bound, estimate))
        else:
            product = algebra.product(algebra.exact(-rest / divisor), algebra.exact(divisor))
            sign = self._by_parts(rest / divisor, bound, estimate)
            parts.append(sign * self.at_least(divisor) - product.equal)
        algebra.learn(bound - p, total(parts))
        return bound

    def _by_parts(self, p: Polynomial, bound: Rational, estimate: Estimate) -> Fact:
        """bound - p >= 0."""
        parts, rest = [], p
        for part in estimate.parts:
            gap, fact = self._part(rest, p.atoms, part)
            parts.append(fact)
            rest += gap
        return total([*parts, self.at_least(bound - rest)]).fitted(
            "le", self._algebra.lift(bound - p)
        )

    def _part(self, p: Polynomial, atoms: tuple[Atom, ...], part: Part) -> tuple[Polynomial, Fact]:
        """A part's bound less its terms, which is not negative."""
        box: Any = {atoms[i]: self.range(atoms[i]) for i in part.atoms}
        own = Polynomial({m: c for m, c in p.terms.items() if m and box.keys() >= set(m)})
        cuts = [None if cut is None else atoms[cut] for cut in part.cuts]
        leaves = replay(cuts, box, lambda cut, box: halves(box, cut) if cut else None)
        gap = max(bernstein_upper(own, leaf) for _, leaf in leaves) - own
        sides = self._sides(Polynomial.total(atom.polynomial for atom in box))
        known = self._algebra.recall(gap, self._assumed)
        return gap, known or Expansion(self._algebra, gap).on_tree(sides, iter(cuts))

    def _at_most(self, p: Polynomial, end: Rational) -> bool:
        self._algebra.learn(end - p, self._bounded(p, end))
        return True

    def _bounded(self, p: Polynomial, end: Rational) -> Fact:
        """end - p >= 0. The questions are those of `upper_bounds`, in the same order."""
        if self._impossible:
            for atom in self._ends:
                self.range(atom)
            return self._algebra.known(end - p, self._assumed)
        value = self._simplified(p)
        p, answer = value.normal, self._answers.bound(self, value.normal, end)
        if isinstance(answer, int):
            atom = sorted(p.all_atoms, key=atom_order)[answer]
            split = self._relu_cases if atom.kind == "relu" else self._frac_cases
            return split(p, end, atom) - value.equal
        if isinstance(answer, Cut):
            return self._cut_cases(p, end, answer) - value.equal
        if answer is not None:
            self._upper(p if answer.shows == "bound" else NOTHING, answer)
        return self.at_least(end - p) - value.equal

    def _and(self, condition: Between) -> "ProvedFacts":
        """The case's condition waits for `_case`, as it has no proof yet."""
        facts = copy(self)
        facts._ends, facts._grids = dict(self._ends), dict(self._grids)
        facts.relations, facts._condition = list(self.relations), condition
        facts._ranges, facts._images, facts._values = {}, {}, {}
        return facts

    def _case(
        self, cases: Iterator[Any], assumed: list[Fact], p: Polynomial, end: Rational, values: dict
    ) -> Fact:
        """end - p >= 0 in the next case, whose condition is known, and where terms have values."""
        facts, simpler = next(cases)
        facts._assumed = self._assumed.union(assumed)
        facts.assume(facts._condition)
        value = self._algebra.substitute(p, values)
        return facts._bounded(simpler, end) - value.equal

    def _relu_cases(self, p: Polynomial, end: Rational, atom: Atom) -> Fact:
        algebra, r, cases = self._algebra, atom.argument, self._cases(p, atom)
        assumptions, proofs = opposites(algebra.lift(-r)), []
        for assumption, active in zip(assumptions, (False, True), strict=True):
            algebra.learn(r if active else -r, assumption)
            self._away_from_zero(r, assumption, active)
            value = algebra.decided(algebra.meaning(atom), algebra.exact(r), active, assumption)
            proofs.append(self._case(cases, [assumption], p, end, {atom: value}))
        return joined(assumptions, algebra.lift(end - p), proofs)

    def _away_from_zero(self, r: Polynomial, sign: Fact, active: bool) -> None:
        """Learn the bounds of `_nearest_values`, given that r > 0, or else that r <= 0."""
        algebra = self._algebra
        for grid, top in self._grids.items():
            offset = grid.argument - r * (k := _ratio(grid.argument, r))
            if k > 0 and offset.is_constant and (at_zero := frac(offset).constant_term) >= top:
                whole = r * k + at_zero - grid.polynomial
                lower = algebra.laws(algebra.meaning(grid))[0]
                upper = algebra.known(top - grid.polynomial, self._assumed)
                if active:
                    above = rounded(algebra.whole(whole - 1), sign * k + upper)
                    algebra.learn(r * k + at_zero - 1, above + lower)
                else:
                    below = rounded(algebra.whole(-whole), sign * k + lower)
                    algebra.learn(top - at_zero - r * k, below + upper)

    def _frac_cases(self, p: Polynomial, end: Rational, atom: Atom) -> Fact:
        algebra, cases = self._algebra, self._cases(p, atom)
        (whole, lower, last), (least, most) = (
            self._floor(atom),
            self.floors(atom.argument) or (0, 0),
        )
        ends = gaps(Between(atom.polynomial, *map(rational, self.range(atom))))
        splits, before = [], list[Fact]()
        for n in range(least, most + 1):
            assumptions = opposites(algebra.lift(n - whole))
            equal = squeezed(assumptions[0] if n < most else last, lower, algebra.lift(n - whole))
            values = {atom: Value(algebra.lift(atom.polynomial), atom.argument - n, equal)}
            for gap in ends:
                value = algebra.substitute(gap, values)
                algebra.learn(value.normal, algebra.known(gap, self._assumed) - value.equal)
            assumed = [*before, assumptions[0]] if n < most else before
            splits.append((assumptions, self._case(cases, assumed, p, end, values)))
            lower, before = rounded(algebra.whole(whole - n - 1), assumptions[1]), assumptions[1:]
        proof = splits.pop()[1]
        for assumptions, first in reversed(splits):
            proof = joined(assumptions, algebra.lift(end - p), [first, proof])
        return proof

    def _cut_cases(self, p: Polynomial, end: Rational, cut: Cut) -> Fact:
        algebra, atom, cases = self._algebra, self.fractions()[cut.fraction], self._cut(p, *cut)
        excess = atom.argument - atom.polynomial - cut.at
        above, below = assumptions = opposites(algebra.lift(excess))
        algebra.learn(-excess - ONE, rounded(algebra.whole(-excess - ONE), below))
        algebra.learn(excess, above)
        proofs = [self._case(cases, [assumption], p, end, {}) for assumption in (below, above)]
        return joined(assumptions, algebra.lift(end - p), proofs[::-1])
