"""What is known of the atoms, and what follows from it: docs/spec/contracts.md, "Facts"."""

from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from math import comb, floor, inf, prod

from .polynomials import Between, Polynomial, polynomial, ratio, term, total
from .verdicts import afford, halves, item, leaves, require


def _times(factors):
    return 0 if 0 in factors else prod(factors)


def _meet(a, b):
    return max(a[0], b[0]), min(a[1], b[1])


def greatest_bernstein_coefficient(q, box):
    """`box` maps each atom of q to its ends."""
    degrees = {a: max(monomial.count(a) for monomial in q.terms) for a in q.atoms}
    afford(prod(n + 1 for n in degrees.values()))

    def of_power(a, e, j):
        # The j-th coefficient of a^e is the mean of the products of e out of n numbers, of which
        # j are the upper end and the others the lower.
        n, (lo, hi) = degrees[a], box[a]
        products = (comb(j, k) * comb(n - j, e - k) * hi**k * lo ** (e - k) for k in range(e + 1))
        return Fraction(sum(products), comb(n, e))

    return max(
        sum(
            c * prod(of_power(a, m.count(a), j) for a, j in zip(degrees, index, strict=True))
            for m, c in q.terms.items()
        )
        for index in product(*(range(n + 1) for n in degrees.values()))
    )


@dataclass
class Facts:
    """`answers` are those not yet taken, and are shared by copies. `grids` maps frac(q) to h."""

    answers: list
    ends: dict = field(default_factory=dict)
    grids: dict = field(default_factory=dict)
    relations: tuple = ()
    impossible: bool = False
    images: dict = field(default_factory=dict)

    def ask(self):
        return self.answers.pop(0) if self.answers else None

    def atom_range(self, atom):
        interval = -inf, inf
        if atom.kind == "entry":
            values = [0, *(value for _, value in atom.table)]
            interval = min(values), max(values)
        elif atom.kind == "relu":
            interval = [max(end, 0) for end in self.range(atom.of)]
        elif atom.kind == "frac":
            interval = 0, 1
            for grid, h in self.grids.items():
                k = ratio(grid.of, atom.of)
                if k.denominator == 1 and k >= 1 and term("frac", k * atom.of) == polynomial(grid):
                    interval = _meet(interval, (0, 1 - (1 - h) / k))
        return _meet(self.ends.get(atom, (-inf, inf)), interval)

    def _monomial_range(self, monomial):
        if len(monomial) == 1:
            return self.atom_range(monomial[0])
        extremes = []
        for atom, e in Counter(monomial).items():
            lo, hi = self.atom_range(atom)
            extremes.append([lo**e, hi**e] + [0] * (e % 2 == 0 and lo < 0 < hi))
        products = list(map(_times, product(*extremes)))
        return min(products), max(products)

    def range(self, p):
        least = greatest = 0
        for monomial, c in p.terms.items():
            lo, hi = self._monomial_range(monomial)[:: 1 if c > 0 else -1]
            least, greatest = least + c * lo, greatest + c * hi
        return least, greatest

    def floors(self, p):
        lo, hi = self.range(p)
        return (floor(lo), floor(hi)) if -inf < lo and hi < inf else None

    def simplify(self, p):
        for atom in p.atoms:
            if atom not in self.images:
                self.images[atom] = self._image(atom)
        return p.with_images(self.images)

    def _image(self, atom):
        lo, hi = self.atom_range(atom)
        if lo == hi or not atom.height:
            return polynomial(lo if lo == hi else atom)
        p = self.simplify(atom.of)
        if atom.kind == "relu":
            lo, hi = self.range(p)
            if lo >= 0 or hi <= 0:
                return p if lo >= 0 else Polynomial()
            if (answer := self.ask()) is not None:
                shows = isinstance(answer, dict) and answer["shows"]
                require(shows in ("active", "inactive"), "an answer is about a sign")
                require(self.estimate(answer, -p if shows == "active" else p) <= 0, "a sign holds")
                return p if shows == "active" else Polynomial()
        if atom.kind == "frac":
            for grid, h in reversed(self.grids.items()):
                if h == 0 and (k := ratio(p, grid.of)).denominator == 1:
                    p -= k * grid.of
            if (floors := self.floors(p)) and floors[0] == floors[1]:
                return p - floors[0]
        return term(atom.kind, p, atom.table)

    def add(self, condition):
        p, lo, hi = condition = condition._replace(value=self.simplify(condition.value))
        d = p.constant
        if not p.atoms:
            self.impossible |= not lo <= d <= hi
        elif len(p.atoms) == 1 and p.listed[0][0] == 1:
            _, [atom], c = p.listed[0]
            interval = [(lo - d) / c, (hi - d) / c][:: 1 if c > 0 else -1]
            lo, hi = _meet(self.atom_range(atom), interval)
            self.ends = self.ends | {atom: (lo, hi)}
            self.impossible |= lo > hi
            if atom.kind == "frac" and hi < 1:
                self.grids = self.grids | {atom: hi}
        else:
            self.relations += tuple(condition.slacks())
        self.images = {}

    def estimate(self, estimate, p):
        """The upper bound on p that an estimate gives."""
        inequalities = list(self.relations)
        for atom in p.atoms:
            if atom.kind == "frac" and (floors := self.floors(atom.of)):
                inequalities += Between.of(atom.of - polynomial(atom), *floors).slacks()
        multipliers = estimate.get("multipliers", [])
        require(all(amount >= 0 for _, amount in multipliers), "no amount is negative")
        s = p + total(amount * item(inequalities, index) for index, amount in multipliers)
        atoms, bound = s.atoms, 0
        for part in estimate.get("parts", []):
            box = {index: self.atom_range(item(atoms, index)) for index in part["atoms"]}
            require(all(-inf < lo and hi < inf for lo, hi in box.values()), "a part is bounded")
            box = {index: (Fraction(lo), Fraction(hi)) for index, (lo, hi) in box.items()}
            own = {atoms[index] for index in box}
            q = Polynomial((m, c) for m, c in s.terms.items() if m and own.issuperset(m))
            require(q.terms, "a part takes a monomial")
            s -= q
            bound += max(
                greatest_bernstein_coefficient(q, {atoms[index]: leaf[index] for index in leaf})
                for _, leaf in leaves(part.get("cuts", [None]), box, halves)
            )
        return bound + self.range(s)[1]

    def show(self, condition):
        if condition.hi < inf:
            self._show_at_most(condition.value, condition.hi)
        if condition.lo > -inf:
            self._show_at_most(-condition.value, -condition.lo)

    def _show_at_most(self, p, end):
        if self.impossible:
            return
        p = self.simplify(p)
        answer = self.ask()
        if answer is None:
            require(self.range(p)[1] <= end, "a range gives the bound")
        elif isinstance(answer, int):
            atom = item(p.all_atoms, answer)
            for condition, value in self._cases(atom):
                case = replace(self, images={})
                case.add(condition)
                case._show_at_most(p.put({atom: value}), end)
        elif answer["shows"] == "empty":
            require(self.estimate(answer, Polynomial()) < 0, "an estimate refutes the facts")
        else:
            require(answer["shows"] == "bound", "an answer is about a bound")
            require(self.estimate(answer, p) <= end, "an estimate gives the bound")

    def _cases(self, atom):
        """Each case of a term, as (condition, value)."""
        require(atom.kind in ("relu", "frac"), "only relu and frac have cases")
        r = atom.of
        if atom.kind == "frac":
            require(floors := self.floors(r), "the argument has floors")
            afford(floors[1] - floors[0])
            values = [r - n for n in range(floors[0], floors[1] + 1)]
            return [(Between.of(value, *self.atom_range(atom)), value) for value in values]
        a = b = 0
        for grid, h in self.grids.items():
            k = ratio(grid.of, r)
            rest = grid.of - k * r
            if k > 0 and not rest.atoms and (f := rest.constant % 1) >= h:
                a, b = min(a, (h - f) / k), max(b, (1 - f) / k)
        return [(Between.of(r, hi=a), 0), (Between.of(r, lo=b), r)]
