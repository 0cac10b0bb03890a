"""Finding multipliers that are polynomials in the parameters, by a linear program."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import lcm
from typing import TypeAlias

from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import Monomial, Polynomial, constant
from exact_relu.kernel.powers import inverse, is_parametric, is_unit
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    Bound,
    Ranges,
    is_finite,
    monomial_range,
    termwise_range,
)

Products: TypeAlias = tuple[tuple[int, Polynomial], ...]

ROUNDS = 3
MAX_PRODUCTS = 150


def _ratio(top: Monomial, bottom: Monomial) -> Polynomial | None:
    """top/bottom, if that is a monomial in the parameters."""
    unit = tuple(f for f in bottom if is_parametric(f) and is_unit((f,)))
    left = Counter(top)
    left.subtract(f for f in bottom if f not in unit)
    if min(left.values(), default=0) < 0 or not all(map(is_parametric, left.elements())):
        return None
    return Polynomial({tuple(left.elements()): ONE}) * inverse(Polynomial({unit: ONE}))


def _solved(
    p: Polynomial, products: dict[tuple[int, Polynomial], Polynomial], ranges: Ranges
) -> Products | None:
    """Amounts of the products that make p at most 0, term by term.

    Each monomial is an unknown, and so is the constant 1. Then all the rows hold on a cone, on
    which the greatest p is 0 if the amounts exist, and they are the program's multipliers.
    """
    from exact_relu.search.linear.exact_lp import maximize  # It loads python-flint.

    rows = list(products.values())
    unknowns = list(dict.fromkeys([(), *(m for q in (p, *rows) for m in q.monomials)]))
    rows.append(constant(ONE))
    for monomial in unknowns[1:]:
        term, (lo, hi) = Polynomial({monomial: ONE}), monomial_range(monomial, ranges)
        rows += [term - lo] if is_finite(lo) else []
        rows += [-term + hi] if is_finite(hi) else []
    rows.append(p)
    scales = [lcm(*(value.denominator for value in q.terms.values())) for q in rows]
    matrix = [
        [0, *((q.terms.get(m, ZERO) * scale).numerator for m in unknowns), 0]
        for q, scale in zip(rows, scales, strict=True)
    ]
    matrix[-1][-1] = -1
    duals, best = maximize(matrix)
    if best is None or best[-1] > 0:
        return None
    amounts: dict[int, list[Polynomial]] = defaultdict(list)
    for row, (number, factor) in enumerate(products):
        if dual := duals.get(row):
            amounts[number].append(factor * Rational(dual * scales[row], scales[-1]))
    return tuple((number, Polynomial.total(parts)) for number, parts in sorted(amounts.items()))


def by_products(
    p: Polynomial, inequalities: Sequence[Polynomial], ranges: Ranges, enough: Rational
) -> tuple[Bound, Products]:
    """Scale each inequality so that it meets a term of p, or of one that was scaled before."""
    wanted = set((p - enough).terms)
    products: dict[tuple[int, Polynomial], Polynomial] = {}
    for _ in range(ROUNDS):
        before = len(products)
        for target in Polynomial(dict.fromkeys(wanted, ONE)).monomials:
            for number, q in enumerate(inequalities):
                for factor in filter(None, (_ratio(target, own) for own in q.monomials)):
                    if len(products) < MAX_PRODUCTS and (number, factor) not in products:
                        products[number, factor] = q * factor
        if len(products) == before:
            break
        if found := _solved(p - enough, products, ranges):
            raised = Polynomial.total([p, *(inequalities[i] * amount for i, amount in found)])
            return termwise_range(raised, ranges)[1], found
        wanted.update(*(q.terms for q in products.values()))
    return INFINITY, ()
