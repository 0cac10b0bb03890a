"""What follows from a set of conditions. Everything concluded is true; not all that is true is."""

from collections.abc import Iterable, Iterator

from exact_relu.kernel import numbers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ONE, ZERO, Rational, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, atom_order, constant, frac
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    Bound,
    Range,
    box_upper,
    is_finite,
    linear_upper,
    termwise_upper,
)

MAX_CASES = 10**5
MAX_FLOORS = 256


def _only_atom(p: Polynomial) -> Atom | None:
    return p.atoms[0] if p.degree == 1 and len(p.atoms) == 1 else None


def _ratio(p: Polynomial, q: Polynomial) -> Rational:
    """The multiple of q that cancels q's leading monomial in p."""
    return p.terms.get(q.monomials[-1], ZERO) / q.leading


class Facts:
    """Bounds on single atoms, and relations between several."""

    def __init__(self, conditions: Iterable[Between] = ()) -> None:
        self._ends: dict[Atom, Range] = {}
        self._grids: dict[Atom, Rational] = {}  # frac(p) <= h < 1 keeps p on or near a grid.
        self._nonnegative: list[Polynomial] = []
        self._impossible = False
        self._ranges: dict[Atom, Range] = {}
        self._simplified: dict[Atom, Polynomial] = {}
        for condition in conditions:
            self.assume(condition)

    def assume(self, condition: Between) -> None:
        p = self.simplify(condition.value)
        lo = -INFINITY if condition.lo is None else rational(condition.lo)
        hi = INFINITY if condition.hi is None else rational(condition.hi)
        if p.is_constant:
            self._impossible |= not lo <= p.constant_term <= hi
        elif atom := _only_atom(p):
            ends = [
                (end - p.constant_term) / p.leading if is_finite(end) else end * side
                for side in [1 if p.leading > 0 else -1]
                for end in (lo, hi)[::side]
            ]
            known = self.range(atom)
            lo, hi = self._ends[atom] = max(known[0], ends[0]), min(known[1], ends[1])
            self._impossible |= lo > hi
            if atom.kind == "frac" and hi < 1:
                self._grids[atom] = hi
        else:
            self._nonnegative += [p - lo] if is_finite(lo) else []
            self._nonnegative += [-p + hi] if is_finite(hi) else []
        self._ranges.clear()
        self._simplified.clear()

    def range(self, atom: Atom) -> Range:
        if atom not in self._ranges:
            lo, hi = self._ends.get(atom, (-INFINITY, INFINITY))
            if not atom.is_variable:
                least, greatest = self._range_by_definition(atom)
                lo, hi = max(lo, least), min(hi, greatest)
            self._ranges[atom] = lo, hi
        return self._ranges[atom]

    def _range_by_definition(self, atom: Atom) -> Range:
        if atom.kind == "entry":
            return atom.table.hull
        if atom.kind == "relu":
            lo, hi = self._rough_range(atom.argument)
            return max(lo, ZERO), max(hi, ZERO)
        # For a whole k >= 1, k*frac(p) = j + frac(k*p) with j <= k - 1.
        hi = ONE
        for grid, top in self._grids.items():
            k = _ratio(grid.argument, atom.argument)
            if k >= 1 and k.denominator == 1 and frac(atom.argument * k) == grid.polynomial:
                hi = min(hi, 1 - (1 - top) / k)
        return ZERO, hi

    def _rough_range(self, p: Polynomial) -> Range:
        return -termwise_upper(-p, self.range), termwise_upper(p, self.range)

    def _floors(self, p: Polynomial) -> tuple[int, int] | None:
        lo, hi = self._rough_range(p)
        return (numbers.floor(lo), numbers.floor(hi)) if is_finite(lo) and is_finite(hi) else None

    def simplify(self, p: Polynomial) -> Polynomial:
        """An equal polynomial, without the terms whose value or case the facts decide."""
        if all(self._image(atom) == atom.polynomial for atom in p.atoms):
            return p
        return p.replace(self._image)

    def _image(self, atom: Atom) -> Polynomial:
        if atom not in self._simplified:
            checkpoint()
            lo, hi = self.range(atom)
            if lo == hi:
                image = constant(lo)
            elif atom.is_variable:
                image = atom.polynomial
            else:
                image = self._decide(atom, self.simplify(atom.argument))
            self._simplified[atom] = image
        return self._simplified[atom]

    def _decide(self, atom: Atom, p: Polynomial) -> Polynomial:
        if atom.kind == "relu":
            if self._upper(-p, ZERO) <= 0:
                return p
            if self._upper(p, ZERO) <= 0:
                return constant(ZERO)
        elif atom.kind == "frac":
            for grid, top in reversed(self._grids.items()):
                if not top and (k := _ratio(p, grid.argument)) and k.denominator == 1:
                    p -= grid.argument * k
            if (floors := self._floors(p)) and floors[0] == floors[1]:
                return p - floors[0]
        return atom.of(p)

    def _upper(self, p: Polynomial, enough: Bound) -> Bound:
        """An upper bound on p without cases. The search stops at one that is at most `enough`."""
        best = INFINITY
        for bound in self._attempts(p):
            best = min(best, bound)
            if best <= enough:
                break
        return best

    def _attempts(self, p: Polynomial) -> Iterator[Bound]:
        yield termwise_upper(p, self.range)
        yield self._upper_by_floors(p)
        # Adding a non-negative multiple of something non-negative can only raise p.
        raised = [
            p + q * multiple
            for q in reversed(self._nonnegative)
            for multiple in {-p.terms[m] / q.terms[m] for m in q.terms if m and m in p.terms}
            if multiple > 0
        ]
        yield from (termwise_upper(q, self.range) for q in raised)
        yield from (box_upper(q, self.range) for q in (p, *raised) if q.degree > 1)

    def _upper_by_floors(self, p: Polynomial) -> Bound:
        """Write each linear term frac(r) as r - floor(r), and bound the floors on their own."""
        parts = [p]
        for atom in p.atoms:
            weight = p.terms.get((atom,)) if atom.kind == "frac" else None
            if weight and (floors := self._floors(atom.argument)):
                parts.append((atom.argument - floors[weight < 0] - atom.polynomial) * weight)
        return termwise_upper(Polynomial.total(parts), self.range) if parts[1:] else INFINITY

    def upper_bounds(self, p: Polynomial, enough: Bound) -> Iterator[Bound]:
        """An upper bound on p in each of some cases that cover all the facts allow.

        A case is split further only while its bound is above `enough`.
        """
        pending = [(self, p)]
        for _ in range(MAX_CASES):
            if not pending:
                return
            facts, p = pending.pop()
            if facts._impossible:
                continue
            p = facts.simplify(p)
            bound = facts._upper(p, enough)
            if bound > enough and facts._nonnegative:
                bound = min(bound, linear_upper(p, facts._nonnegative, facts.range))
            if bound > enough and (cases := facts._cases(p)):
                pending += cases
            else:
                yield bound
        yield INFINITY

    def imply(self, condition: Between) -> bool:
        return all(
            bound <= end * side
            for side, end in ((1, condition.hi), (-1, condition.lo))
            if end is not None
            for bound in self.upper_bounds(condition.value * side, end * side)
        )

    def _cases(self, p: Polynomial) -> list[tuple["Facts", Polynomial]]:
        """Cases in each of which p has one term fewer: a relu if there is one, or else a frac."""
        atoms = sorted(p.all_atoms, key=atom_order)
        for atom in atoms:
            if atom.kind == "relu":
                r = atom.argument
                below, above = self._nearest_values(r)
                return [
                    (self._and(Between(r, hi=below)), p.substitute({atom: constant(ZERO)})),
                    (self._and(Between(r, lo=above)), p.substitute({atom: r})),
                ]
        for atom in atoms:
            floors = self._floors(atom.argument) if atom.kind == "frac" else None
            if floors and 0 <= floors[1] - floors[0] < MAX_FLOORS:
                rests = [atom.argument - whole for whole in range(floors[0], floors[1] + 1)]
                return [
                    (self._and(Between(rest, *self.range(atom))), p.substitute({atom: rest}))
                    for rest in rests
                ]
        return []

    def _nearest_values(self, r: Polynomial) -> tuple[Rational, Rational]:
        """(a, b) such that r <= 0 implies r <= a, and r > 0 implies r >= b."""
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
        facts = Facts()
        facts._ends, facts._grids = dict(self._ends), dict(self._grids)
        facts._nonnegative = list(self._nonnegative)
        facts.assume(condition)
        return facts
