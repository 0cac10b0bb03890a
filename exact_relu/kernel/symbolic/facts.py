"""What follows from a set of conditions. Everything concluded is true; not all that is true is.

Interval arithmetic and a few identities are applied always. Every choice is a question, which the
witness answers: the sign of a relu's argument, and how to bound a polynomial. An answer is checked
before it is used, so a wrong one can only make the proof fail. docs/spec/contracts.md gives the
rules, and the order of the questions.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational, floor, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, atom_order, constant, frac
from exact_relu.kernel.powers import quotient, whole_part
from exact_relu.kernel.symbolic.estimates import Estimate, numbered
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    REALS,
    Bound,
    Range,
    at_most,
    common,
    is_finite,
    power_range,
    termwise_range,
)


class Cut(NamedTuple):
    """The floor in one of the facts' frac terms is below a whole number, or is at least that."""

    fraction: Index
    at: Polynomial


Answer: TypeAlias = Estimate | Cut | Index | None
"""A number splits into cases on that atom. None leaves the question to interval arithmetic."""
Case: TypeAlias = tuple["Facts", Polynomial]

NOTHING = constant(ZERO)


class Answers:
    """A witness's answers, taken in turn. A search reads the questions, and finds its own."""

    def __init__(self, listed: Iterable[Answer] = ()) -> None:
        self.left = iter(listed)

    def sign(self, facts: "Facts", p: Polynomial) -> Answer:
        """Is p >= 0, so that relu(p) is "active", or is p <= 0?"""
        return next(self.left, None)

    def bound(self, facts: "Facts", p: Polynomial, enough: Bound) -> Answer:
        """Why is p at most `enough`?"""
        return next(self.left, None)


def _ratio(p: Polynomial, q: Polynomial) -> Rational:
    """The multiple of q that cancels q's leading monomial in p."""
    return p.terms.get(q.monomials[-1], ZERO) / q.leading


@memoized(4096)
def _refinement(grid: Atom, term: Atom) -> Rational | None:
    """The whole k >= 1 for which `grid` is frac(k*p), where `term` is frac(p)."""
    k = _ratio(grid.argument, term.argument)
    whole = k >= 1 and k.denominator == 1
    return k if whole and frac(term.argument * k) == grid.polynomial else None


class Facts:
    """Bounds on single atoms, and `relations` between several: polynomials that are >= 0."""

    def __init__(self, answers: Answers, conditions: Iterable[Between] = ()) -> None:
        self.relations: list[Polynomial] = []
        self._answers = answers
        self._ends: dict[Atom, Range] = {}
        self._grids: dict[Atom, Rational] = {}  # frac(p) <= h < 1 keeps p on or near a grid.
        self._impossible = False
        self._ranges: dict[Atom, Range] = {}
        self._images: dict[Atom, Polynomial] = {}
        for condition in conditions:
            self.assume(condition)

    def assume(self, condition: Between) -> None:
        p = self.simplify(condition.value)
        lo = -INFINITY if condition.lo is None else rational(condition.lo)
        hi = INFINITY if condition.hi is None else rational(condition.hi)
        if p.is_constant:
            self._impossible |= not lo <= p.constant_term <= hi
        elif p.degree == len(p.atoms) == 1:
            [atom], side = p.atoms, 1 if p.leading > 0 else -1
            ends = [
                (end - p.constant_term) / p.leading if is_finite(end) else end * side
                for end in (lo, hi)[::side]
            ]
            lo, hi = self._ends[atom] = common(self.range(atom), ends)
            self._impossible |= lo > hi
            if atom.kind == "frac" and is_finite(hi) and hi < 1:
                self._grids[atom] = hi
        else:
            self.relations += [p - lo] if is_finite(lo) else []
            self.relations += [-p + hi] if is_finite(hi) else []
        self._ranges.clear()
        self._images.clear()

    def range(self, atom: Atom) -> Range:
        if atom.is_variable and atom.kind != "parameter":
            return self._ends.get(atom, REALS)
        if atom not in self._ranges:
            self._ranges[atom] = common(
                self._range_by_definition(atom), self._ends.get(atom, REALS)
            )
        return self._ranges[atom]

    def _range_by_definition(self, atom: Atom) -> Range:
        if atom.kind == "entry":
            return atom.detail.hull
        if atom.kind == "parameter":
            return rational(atom.argument), INFINITY
        if atom.kind == "power":
            return power_range(atom.detail, termwise_range(atom.argument, self.range))
        if atom.kind == "relu":
            lo, hi = termwise_range(atom.argument, self.range)
            return max(lo, ZERO), max(hi, ZERO)
        # For a whole k >= 1, k*frac(p) = j + frac(k*p) with j <= k - 1.
        finer = ((k, top) for grid, top in self._grids.items() if (k := _refinement(grid, atom)))
        return ZERO, min((1 - (1 - top) / k for k, top in finer), default=ONE)

    def floors(self, p: Polynomial) -> tuple[int, int] | None:
        """The least and the greatest floor that p may have, if p is bounded."""
        lo, hi = termwise_range(p, self.range)
        return (floor(lo), floor(hi)) if is_finite(lo) and is_finite(hi) else None

    def simplify(self, p: Polynomial) -> Polynomial:
        """An equal polynomial, without the terms whose value or case the facts decide."""
        return p.replace(self._image)

    def _image(self, atom: Atom) -> Polynomial:
        # This is more than a cache: no question is asked twice of the same facts about one atom.
        if atom not in self._images:
            checkpoint()
            lo, hi = self.range(atom)
            if lo == hi and is_finite(lo):
                image = constant(lo)
            elif atom.is_variable:
                image = atom.polynomial
            else:
                image = self._decide(atom, self.simplify(atom.argument))
            self._images[atom] = image
        return self._images[atom]

    def _decide(self, atom: Atom, p: Polynomial) -> Polynomial:
        """The image of a term whose argument simplifies to p."""
        if atom.kind == "relu":
            lo, hi = termwise_range(p, self.range)
            if lo >= 0 or hi <= 0:
                return p if lo >= 0 else NOTHING
            if (answer := self._answers.sign(self, p)) is not None:
                if not isinstance(answer, Estimate) or answer.shows not in ("active", "inactive"):
                    raise InvalidCertificate("a question about a sign has another's answer")
                active = answer.shows == "active"
                require(self._upper(-p if active else p, answer) <= 0, "a sign is not shown")
                return p if active else NOTHING
        elif atom.kind == "frac":
            # Where frac(r) = 0, whole multiples of r do not change a fractional part.
            for grid, top in reversed(self._grids.items()):
                if not top and (k := whole_part(quotient(p, grid.argument))).terms:
                    p -= grid.argument * k
            if not (whole := whole_part(p)).is_constant:
                p -= whole
            if (floors := self.floors(p)) and floors[0] == floors[1]:
                return p - floors[0]
        return atom.polynomial if p is atom.argument else atom.of(p)

    def inequalities(self, p: Polynomial) -> list[Polynomial]:
        """What an estimate of p may use: the relations, and the ends of the floors in p."""
        listed = list(self.relations)
        for atom in p.atoms:
            if atom.kind == "frac" and (floors := self.floors(atom.argument)):
                whole = atom.argument - atom.polynomial
                listed += [whole - floors[0], floors[1] - whole]
        return listed

    def ends(self, p: Polynomial) -> list[Polynomial]:
        """What an estimate with products may use besides: the ends of the atoms' ranges."""
        listed = []
        for atom in sorted({a for q in (p, *self.relations) for a in q.atoms}, key=atom_order):
            lo, hi = self.range(atom)
            listed += [atom.polynomial - lo] if is_finite(lo) else []
            listed += [-atom.polynomial + hi] if is_finite(hi) else []
        return listed

    def fractions(self) -> list[Atom]:
        """The frac terms of which something has been assumed."""
        atoms = {*self._ends, *(atom for relation in self.relations for atom in relation.atoms)}
        return sorted((atom for atom in atoms if atom.kind == "frac"), key=atom_order)

    def _upper(self, p: Polynomial, estimate: Estimate) -> Bound:
        ends = self.ends(p) if estimate.products else []
        return estimate.upper(p, self.inequalities(p) + ends, self.range)

    def upper_bounds(self, p: Polynomial, enough: Bound) -> Iterator[Bound]:
        """An upper bound on p in each of some cases that cover all that the facts allow.

        The cases of a split are made here, so no witness can leave one out.
        """
        pending: list[Iterator[Case]] = [iter([(self, p)])]
        while pending:
            checkpoint()
            if (case := next(pending[-1], None)) is None:
                pending.pop()
            elif not case[0]._impossible:
                facts, p = case[0], case[0].simplify(case[1])
                answer = self._answers.bound(facts, p, enough)
                if answer is None:
                    yield termwise_range(p, facts.range)[1]
                elif isinstance(answer, int):
                    atoms = sorted(p.all_atoms, key=atom_order)
                    pending.append(facts._cases(p, numbered(atoms, answer, "atom")))
                elif isinstance(answer, Cut):
                    pending.append(facts._cut(p, *answer))
                elif answer.shows == "bound":
                    yield facts._upper(p, answer)
                else:
                    empty = answer.shows == "empty" and facts._upper(NOTHING, answer) < 0
                    require(empty, "a case is not shown to be empty")

    def imply(self, condition: Between) -> bool:
        p, lo, hi = condition.value, condition.lo, condition.hi
        return (hi is None or self._at_most(p, hi)) and (lo is None or self._at_most(-p, -lo))

    def _at_most(self, p: Polynomial, end: Rational) -> bool:
        return all(at_most(bound, end) for bound in self.upper_bounds(p, end))

    def _cases(self, p: Polynomial, atom: Atom) -> Iterator[Case]:
        """Cases in each of which the term is a polynomial in the atoms below it."""
        r = atom.argument
        if atom.kind == "relu":
            below, above = self._nearest_values(r)
            yield self._and(Between(r, hi=below)), p.substitute({atom: NOTHING})
            yield self._and(Between(r, lo=above)), p.substitute({atom: r})
        elif atom.kind == "frac" and (floors := self.floors(r)):
            ends = tuple(map(rational, self.range(atom)))
            for whole in range(floors[0], floors[1] + 1):
                rest = r - whole
                yield self._and(Between(rest, *ends)), p.substitute({atom: rest})
        else:
            require(False, f"{atom} has no cases")

    def _cut(self, p: Polynomial, number: int, at: Polynomial) -> Iterator[Case]:
        require(whole_part(at) == at, "a cut is not at a whole number")
        atom = numbered(self.fractions(), number, "frac term")
        excess = atom.argument - atom.polynomial - at
        yield self._and(Between(excess, hi=-ONE)), p
        yield self._and(Between(excess, lo=ZERO)), p

    def _nearest_values(self, r: Polynomial) -> tuple[Rational, Rational]:
        """(a, b) such that r <= 0 implies r <= a, and r > 0 implies r >= b.

        If frac(k*r + c) <= h <= frac(c), then k*r is not between h - frac(c) and 1 - frac(c).
        """
        below = above = ZERO
        for grid, top in self._grids.items():
            k = _ratio(grid.argument, r)
            offset = grid.argument - r * k
            if k > 0 and offset.is_constant:
                at_zero = frac(offset).constant_term
                if at_zero >= top:
                    below, above = min(below, (top - at_zero) / k), max(above, (1 - at_zero) / k)
        return below, above

    def _and(self, condition: Between) -> "Facts":
        facts = Facts(self._answers)
        facts._ends, facts._grids = dict(self._ends), dict(self._grids)
        facts.relations = list(self.relations)
        facts.assume(condition)
        return facts
