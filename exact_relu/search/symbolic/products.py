"""Finding multipliers that are polynomials in the parameters, by a linear program."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import lcm
from typing import TypeAlias

from exact_relu.kernel.budget import memoized
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import (
    Atom,
    Monomial,
    Polynomial,
    as_polynomial,
    atom_order,
    constant,
)
from exact_relu.kernel.powers import inverse, is_parametric, is_unit, parameters_in
from exact_relu.kernel.symbolic.facts import Answers, Facts
from exact_relu.kernel.symbolic.ranges import (
    INFINITY,
    Bound,
    Range,
    Ranges,
    is_finite,
    monomial_range,
    termwise_range,
)
from exact_relu.search.symbolic.bounds import by_elimination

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


def _holds_at(p: Polynomial, inequalities: Sequence[Polynomial], ranges: Ranges, step: int) -> bool:
    """Whether p <= 0 follows at one choice of the parameters, with the other atoms as unknowns."""
    parameters = sorted(parameters_in(p, *inequalities), key=atom_order)
    values: dict[Atom, Polynomial] = {
        own: as_polynomial(own.least + step * place) for place, own in enumerate(parameters, 1)
    }

    def image(atom: Atom) -> Polynomial:
        return atom.polynomial.substitute(values) if is_parametric(atom) else atom.polynomial

    rows = [q.replace(image) for q in inequalities]
    return by_elimination(p.replace(image), rows, ranges)[0] <= 0


@memoized(1024)
def _products(
    p: Polynomial, inequalities: tuple[Polynomial, ...], sides: tuple[tuple[Atom, Range], ...]
) -> Products | None:
    """Scale each inequality so that it meets a term of p, or of one that was scaled before."""
    known, usual, wanted = dict(sides), Facts(Answers()).range, set(p.terms)

    def ranges(atom: Atom) -> Range:
        return known.get(atom) or usual(atom)  # Scaling makes new powers.

    # Most questions fail here, which is far quicker than in the program.
    if not all(_holds_at(p, inequalities, ranges, step) for step in (2, 0)):
        return None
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
        if found := _solved(p, products, ranges):
            return found
        wanted.update(*(q.terms for q in products.values()))
    return None


def by_products(facts: Facts, p: Polynomial, enough: Rational) -> tuple[Bound, Products]:
    """A bound on p that is `enough`, or else infinity."""
    inequalities = (*facts.inequalities(p), *facts.ends(p))
    atoms = dict.fromkeys(atom for q in (p, *inequalities) for atom in q.atoms)
    found = _products(p - enough, inequalities, tuple((a, facts.range(a)) for a in atoms))
    if found is None:
        return INFINITY, ()
    raised = Polynomial.total([p, *(inequalities[i] * amount for i, amount in found)])
    return termwise_range(raised, facts.range)[1], found
