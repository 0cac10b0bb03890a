"""Exact bounds on a plain polynomial over the convex hull of some points."""

from collections.abc import Iterable, Sequence
from itertools import product
from math import comb, factorial, prod

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly
from gmpy2 import mpq

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.limits import MAX_BERNSTEIN_BITS, MAX_BERNSTEIN_COEFFICIENTS, MAX_CORNERS
from exact_relu.kernel.numbers import ZERO, Point, Rational, bit_size
from exact_relu.kernel.polynomial import Polynomial


def as_fmpq(value: Rational) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def _require_room(count: int, polynomial: Polynomial, points: Iterable[Point]) -> None:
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


def hull_bounds(polynomial: Polynomial, points: Sequence[Point]) -> Interval:
    """The least and greatest Bernstein coefficient.

    With x = sum of w_i * points[i], where the weights w sum to 1, the polynomial is a form of
    degree n in w. It is a weighted mean of its coefficients, each divided by its multinomial.
    """
    degree = polynomial.degree
    if degree <= 1:
        values = [value_at(polynomial, point) for point in points]
        return min(values), max(values)
    count = comb(len(points) + degree - 1, degree)
    if count > MAX_BERNSTEIN_COEFFICIENTS:
        raise Unenclosed("the polynomial has too many Bernstein coefficients")
    _require_room(count, polynomial, points)
    ring = fmpq_mpoly_ctx.get(("w", len(points)), "lex")
    weights = ring.gens()
    inputs = {
        atom: sum(w * as_fmpq(p[atom.argument]) for w, p in zip(weights, points, strict=True))
        for atom in polynomial.atoms
    }
    form, one = ring.constant(0), sum(weights)
    for monomial, value in polynomial.terms.items():
        checkpoint()
        term = one ** (degree - len(monomial)) * as_fmpq(value)
        form += prod((inputs[atom] for atom in monomial), start=term)
    values = [
        mpq(int(c.p) * prod(map(factorial, map(int, powers))), int(c.q) * factorial(degree))
        for powers, c in form.terms()
    ]
    values += [ZERO] * (len(values) < count)
    return min(values), max(values)


def box_bounds(polynomial: Polynomial, box: Box) -> Interval:
    """`hull_bounds` on a box, which is exact for an affine polynomial in any dimension."""
    if polynomial.degree <= 1:
        lo = hi = polynomial.constant_term
        for atom in polynomial.atoms:
            values = [polynomial.terms[atom,] * end for end in box[atom.argument]]
            lo, hi = lo + min(values), hi + max(values)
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
