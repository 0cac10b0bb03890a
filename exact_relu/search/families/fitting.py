"""Formulas in n and c^n, guessed from their values at a few n."""

from collections.abc import Sequence
from itertools import product

from flint import fmpq_poly

from exact_relu.kernel.formulas.hull import as_fmpq
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import Polynomial, as_polynomial
from exact_relu.kernel.powers import raised
from exact_relu.search.symbolic.quantities import combination, dependencies, roots

SAMPLES = 5
"""Along each axis. Four values determine a formula of two terms, and the fifth tests it."""


def _along(values: Sequence[Rational], k: Polynomial) -> Polynomial | None:
    """By Prony's method: the bases are the roots of the shortest recurrence of the values."""
    order = (len(values) - 1) // 2
    shifted = [values[j : len(values) - order + j] for j in range(order + 1)]
    if not (recurrences := dependencies(shifted)):
        return None
    weights = recurrences[degree := min(recurrences)]
    monic = fmpq_poly([as_fmpq(-weights.get(j, ZERO)) for j in range(degree)] + [1])
    terms = [(c, power) for c, times in roots(monic) if c > 0 for power in range(times)]
    columns = [[j**power * c**j for j in range(len(values))] for c, power in terms]
    if (amounts := dependencies([*columns, values]).get(len(columns))) is None:
        return None
    return combination(amounts, [k**power * raised(c, k) for c, power in terms])


def grid(dimension: int) -> list[tuple[int, ...]]:
    return list(product(range(SAMPLES), repeat=dimension))


def fitted(values: Sequence[object], axes: Sequence[Polynomial]) -> Polynomial | None:
    """A polynomial that is each of the values when the axes are that point of the `grid`.

    The values are numbers, or polynomials in other atoms. If one is None, so is the result.
    """
    if any(value is None for value in values):
        return None
    if not axes:
        return as_polynomial(values[0])
    size = len(values) // SAMPLES
    rows = []
    for start in range(0, len(values), size):
        if (row := fitted(values[start : start + size], axes[1:])) is None:
            return None
        rows.append(row)
    terms = []
    for monomial in dict.fromkeys(m for row in rows for m in row.monomials):
        if (factor := _along([row.terms.get(monomial, ZERO) for row in rows], axes[0])) is None:
            return None
        terms.append(factor * Polynomial({monomial: ONE}))
    return Polynomial.total(terms)
