"""Exact bounds on a polynomial over convex hulls, and their products."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from math import comb, factorial, prod
from operator import mul
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.limits import MAX_BERNSTEIN_BITS, MAX_BERNSTEIN_COEFFICIENTS, MAX_CORNERS
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, bit_size
from exact_relu.kernel.polynomial import Atom, Polynomial

Hull: TypeAlias = Mapping[Atom, Sequence[Rational]]
"""Some atoms, each with its values at the vertices of one convex hull."""


def as_fmpq(value: Rational) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def from_fmpq(value: fmpq) -> Rational:
    return mpq(int(value.p), int(value.q))


def _require_room(count: int, polynomial: Polynomial, points: Iterable[Sequence[Rational]]) -> None:
    """For so many numbers, each as long as the polynomial's value at one of the points."""
    longest = max(bit_size(value) for point in points for value in point)
    if count * polynomial.degree * longest > MAX_BERNSTEIN_BITS:
        raise Unenclosed("the polynomial's values are too long to bound exactly")


def is_plain(polynomial: Polynomial, inputs: int) -> bool:
    """Whether it mentions nothing but x0, ..., x(inputs - 1)."""
    return all(
        atom.kind == "x" and atom.argument < inputs for term in polynomial.terms for atom in term
    )


def value_at(polynomial: Polynomial, point: Point) -> Rational:
    total = ZERO
    for monomial, value in polynomial.terms.items():
        for atom in monomial:
            value *= point[atom.argument]
        total += value
    return total


def bernstein_bounds(polynomial: Polynomial, hulls: Sequence[Hull]) -> Interval:
    """The least and greatest Bernstein coefficient, when each atom is in exactly one hull.

    A point of a hull is a mean of its vertices, with weights w that sum to 1. Multiplying terms by
    that sum makes the polynomial a form in w, of its degree n in the hull's atoms. The terms of
    (sum of w)^n are not negative and sum to 1, and so do their products over the hulls. So the
    polynomial is a mean of its coefficients in w, each divided by its multinomials.
    """
    sizes = [len(next(iter(hull.values()))) for hull in hulls]
    used = [{m: sum(map(hull.__contains__, m)) for m in polynomial.terms} for hull in hulls]
    degrees = [max(own.values()) for own in used]
    count = prod(comb(size + n - 1, n) for size, n in zip(sizes, degrees, strict=True))
    if count > MAX_BERNSTEIN_COEFFICIENTS:
        raise Unenclosed("the polynomial has too many Bernstein coefficients")
    _require_room(count, polynomial, [values for hull in hulls for values in hull.values()])
    ring = fmpq_mpoly_ctx.get(("w", sum(sizes)), "lex")
    unused, ones = iter(ring.gens()), []
    means: dict[Atom, fmpq_mpoly] = {}
    for hull, size in zip(hulls, sizes, strict=True):
        weights = list(islice(unused, size))
        means |= {atom: sum(map(mul, weights, map(as_fmpq, hull[atom]))) for atom in hull}
        ones.append(sum(weights))
    form = ring.constant(0)
    for m, value in polynomial.terms.items():
        checkpoint()
        padding = (one ** (n - own[m]) for one, n, own in zip(ones, degrees, used, strict=True))
        form += prod([*padding, *(means[atom] for atom in m)], start=as_fmpq(value))
    orderings = prod(map(factorial, degrees))
    values = [
        mpq(int(c.p) * prod(map(factorial, map(int, powers))), int(c.q) * orderings)
        for powers, c in form.terms()
    ]
    values += [ZERO] * (len(values) < count)
    return min(values), max(values)


def hull_bounds(polynomial: Polynomial, points: Sequence[Point]) -> Interval:
    """Bounds on a plain polynomial over the convex hull of the points."""
    if polynomial.degree <= 1:
        values = [value_at(polynomial, point) for point in points]
        return min(values), max(values)
    hull = {atom: [point[atom.argument] for point in points] for atom in polynomial.atoms}
    return bernstein_bounds(polynomial, [hull])


def box_bounds(polynomial: Polynomial, box: Box) -> Interval:
    """`hull_bounds` on a box, which is exact for an affine polynomial in any dimension."""
    if polynomial.degree <= 1:
        lo = hi = ZERO
        for monomial, value in polynomial.terms.items():
            a, b = box[monomial[0].argument][:: 1 if value > 0 else -1] if monomial else (ONE, ONE)
            lo, hi = lo + value * a, hi + value * b
        return lo, hi
    used = {atom.argument for atom in polynomial.atoms}
    return hull_bounds(polynomial, corners([s if i in used else s[:1] for i, s in enumerate(box)]))


def corners(box: Sequence[Sequence[Rational]]) -> list[Point]:
    sides = [sorted(set(side)) for side in box]
    if prod(map(len, sides)) > MAX_CORNERS:
        raise Unenclosed("the box has too many corners")
    return list(product(*sides))


def is_nonnegative(polynomial: Polynomial, interval: Interval) -> bool:
    """Whether a polynomial in one variable is nowhere negative on the interval.

    It changes sign only at roots of odd multiplicity, which Sturm's theorem counts.
    """
    _require_room(polynomial.degree + 1, polynomial, [interval])
    lo, hi = map(as_fmpq, interval)
    coefficients = [fmpq(0)] * (polynomial.degree + 1)
    for monomial, value in polynomial.terms.items():
        coefficients[len(monomial)] += as_fmpq(value)
    whole = fmpq_poly(coefficients)
    if lo == hi or whole.degree() < 1:
        return bool(whole(lo) >= 0)
    scale, factors = whole.factor_squarefree()
    odd = prod((factor for factor, times in factors if times % 2), start=fmpq_poly([scale]))
    chain = [odd, odd.derivative()]
    while chain[-1].degree() > 0:
        checkpoint()
        remainder = -(chain[-2] % chain[-1])
        chain.append(remainder / abs(remainder[remainder.degree()]))
    inner_roots = _sign_changes(chain, lo) - _sign_changes(chain, hi) - (odd(hi) == 0)
    return not inner_roots and bool(odd((lo + hi) / 2) > 0)


def _sign_changes(chain: list[fmpq_poly], at: fmpq) -> int:
    signs = [value > 0 for link in chain if (value := link(at)) != 0]
    return sum(signs[i] != signs[i + 1] for i in range(len(signs) - 1))
