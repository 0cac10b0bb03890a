"""Formulas are recovered from their first values, and none is made up."""

import pytest

from exact_relu.kernel.numbers import rational
from exact_relu.kernel.polynomial import as_polynomial, variable
from exact_relu.kernel.powers import parameter
from exact_relu.search.families.fitting import fitted, grid

N, K = parameter("n", 0), parameter("k", 0)


@pytest.mark.parametrize(
    "formula",
    [0 * N, 3 * N - K, 2**-K - 2**-N, (K + 1) * 3 ** (N - K), variable("x", 0) * 4**K + N],
)
def test_a_formula_of_two_terms_along_each_axis_is_recovered(formula):
    points = ({N.atoms[0]: as_polynomial(n), K.atoms[0]: as_polynomial(k)} for n, k in grid(2))
    assert fitted([formula.substitute(point) for point in points], [N, K]) == formula


@pytest.mark.parametrize(
    "values", [(1, 2, 4, 8, 17), (1, -1, 1, -1, 1), (1, 1, 2, 3, 5), (1, 0, 0, 0, 0)]
)
def test_other_values_get_no_formula(values):
    assert fitted(list(map(rational, values)), [N]) is None
