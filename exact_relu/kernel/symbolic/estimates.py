"""Upper bounds on a polynomial that interval arithmetic alone does not give.

Theorem. Adding non-negative multiples of non-negative polynomials can only raise p. However the
sum is then divided into parts, it is at most the sum of their upper bounds. On each box of a
cover, a part is at most its greatest Bernstein coefficient. Dividing by a power keeps a sign.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Literal, TypeAlias, TypeGuard, TypeVar

from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.numbers import ZERO, Index, Rational
from exact_relu.kernel.polynomial import Atom, Polynomial
from exact_relu.kernel.powers import is_unit
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    Bound,
    Range,
    Ranges,
    is_finite,
    termwise_range,
)
from exact_relu.kernel.trees import replay

T = TypeVar("T")
Shows: TypeAlias = Literal["bound", "empty", "active", "inactive"]
AtomBox: TypeAlias = dict[Atom, tuple[Rational, Rational]]


def numbered(items: Sequence[T], number: int, name: str) -> T:
    require(0 <= number < len(items), f"there is no {name} {number}")
    return items[number]


def is_bounded(box: Mapping[Atom, Range]) -> TypeGuard[AtomBox]:
    return all(map(is_finite, chain(*box.values())))


def halves(box: AtomBox, atom: Atom) -> list[AtomBox]:
    require(atom in box, "a cut is across an atom outside its part")
    lo, hi = box[atom]
    return [box | {atom: side} for side in ((lo, (lo + hi) / 2), ((lo + hi) / 2, hi))]


def bernstein_upper(p: Polynomial, box: AtomBox) -> Rational:
    # Few proofs come here, and the others need not load python-flint.
    from exact_relu.kernel.formulas.hull import bernstein_bounds

    return bernstein_bounds(p, [{atom: side} for atom, side in box.items()])[1]


class Part(Record):
    """The terms in these atoms alone, with a tree that halves their box. None is a leaf."""

    atoms: tuple[Index, ...]
    cuts: tuple[Index | None, ...] = (None,)


class Estimate(Record):
    """A way to bound a polynomial from above, and what that is meant to show."""

    shows: Shows
    multipliers: tuple[tuple[Index, Rational], ...] = ()
    parts: tuple[Part, ...] = ()
    products: tuple[tuple[Index, Polynomial], ...] = ()
    """Multipliers that are polynomials, such as 2^-n."""
    divisor: Polynomial | None = None
    """A product of powers. The sum is divided by it, so only a bound of 0 carries over."""

    def upper(self, p: Polynomial, nonnegative: Sequence[Polynomial], ranges: Ranges) -> Bound:
        least: list[Bound] = [amount for _, amount in self.multipliers]
        least += [termwise_range(amount, ranges)[0] for _, amount in self.products]
        require(all(amount >= 0 for amount in least), "a multiplier is negative")
        amounts = *self.multipliers, *self.products
        added = (numbered(nonnegative, i, "inequality") * amount for i, amount in amounts)
        raised = Polynomial.total([p, *added])
        if self.divisor is None:
            return self._by_parts(raised, ranges)
        positive = [is_unit(m) and value > 0 for m, value in self.divisor.terms.items()]
        require(positive == [True], "a divisor is not a positive multiple of powers")
        return ZERO if self._by_parts(raised / self.divisor, ranges) <= 0 else INFINITY

    def _by_parts(self, rest: Polynomial, ranges: Ranges) -> Bound:
        atoms, total = rest.atoms, ZERO

        def branch(cut: int | None, box: AtomBox) -> list[AtomBox] | None:
            return None if cut is None else halves(box, numbered(atoms, cut, "atom"))

        for part in self.parts:
            box = {a: ranges(a) for a in (numbered(atoms, i, "atom") for i in part.atoms)}
            if not is_bounded(box):
                raise InvalidCertificate("an atom of a part is unbounded")
            own = Polynomial({m: c for m, c in rest.terms.items() if m and box.keys() >= set(m)})
            require(own.terms, "a part has no terms")
            total += max(bernstein_upper(own, leaf) for _, leaf in replay(part.cuts, box, branch))
            rest -= own
        return termwise_range(rest + total, ranges)[1]
