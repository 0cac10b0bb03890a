from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_outputs

import exact_relu as xr
from exact_relu.build.products import product, square

unit = st.fractions(-1, 1, max_denominator=1000)


@given(st.integers(1, 8), unit, unit)
def test_squares_and_products_keep_their_contracts(steps, x, y):
    error = Fraction(1, 4 ** (steps + 1))
    assert 0 <= reference_outputs(square(steps), [x])[0] - x * x <= error
    assert abs(reference_outputs(product(steps), [x, y])[0] - x * y) <= error


@pytest.mark.parametrize("steps", [1, 200])
def test_they_are_within_the_papers_sizes(steps):
    unsigned = square(steps, signed=False)
    assert unsigned.width <= 7 and unsigned.depth <= steps
    assert square(steps).width <= 9 and square(steps).depth <= 2 * steps + 1
    assert product(steps).width <= 13 and product(steps).depth <= 6 * steps + 3


def test_the_product_with_200_steps_has_its_exact_error_certified():
    result = xr.prove_error(product(200), "x*y", domain=(-1, 1))
    assert result
    assert result.lower == result.upper == Fraction(1, 4**201)


def test_the_hints_agree_with_the_regions_on_a_small_square():
    flat = xr.Network.from_layers(square(3).layers)
    by_hints, by_pieces = (xr.prove_error(n, "x^2", domain=(-1, 1)) for n in (square(3), flat))
    assert by_hints.upper == by_pieces.upper == Fraction(1, 256)


def test_a_smaller_bound_or_another_target_is_refuted():
    assert xr.prove_error(square(50), "x^2", domain=(-1, 1), bound="4^-52").verdict == "refuted"
    assert xr.prove_error(square(50), "x^2", domain=(0, 2), bound="1/10").verdict == "refuted"
    assert xr.prove_error(square(50), "x^3", domain=(0, 1), bound="1/10").verdict == "refuted"


def test_squares_of_different_lengths_share_the_proof_of_their_step():
    both = xr.parallel(xr.gadgets.square(3), xr.gadgets.square(5))
    result = xr.prove_error(both, "x^2, y^2", domain=(-1, 1))
    steps = result.certificate.witness.proof.steps
    first, second = (step.premise for step in steps if hasattr(step, "scaled"))
    assert first == second
    assert result.upper == xr.rational("4^-4")
