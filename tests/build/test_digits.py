from fractions import Fraction
from itertools import product

import pytest
from support import reference_outputs

import exact_relu as xr
from exact_relu.build.digits import cell_index, read_digit


@pytest.mark.parametrize(
    ("base", "levels", "dimension"), [(2, 1, 1), (2, 2, 2), (3, 2, 1), (11, 1, 1)]
)
def test_both_ends_of_every_good_cell_get_its_index(base, levels, dimension):
    side, gap = base**levels, Fraction(1, 100)
    network = cell_index(base, levels, gap, dimension)
    assert xr.prove_contract(network)
    assert network.width <= 9 * dimension and network.depth <= 2 * (base - 1) * levels
    ends = [(j, Fraction(j, side)) for j in range(side)] + [(side - 1, Fraction(1))]
    ends += [(j, Fraction(j + 1, side) - gap) for j in range(side)]
    for corner in product(ends, repeat=dimension):
        index = sum(j * side**axis for axis, (j, _) in enumerate(corner))
        assert reference_outputs(network, [x for _, x in corner]) == [index]


def test_the_digit_is_not_read_inside_a_gap():
    result = xr.prove_contract(
        read_digit(3, "1/100"),
        given=lambda z, q: [xr.between(0, z, "0.99"), xr.equal(q, 0)],
        shows=lambda z, q, rest, digit: [xr.equal(digit, xr.floor(3 * z))],
    )
    assert not result


@pytest.mark.parametrize("arguments", [(1, 1, "0.1"), (2, 0, "0.1"), (2, 3, "0.2"), (2, 1, 0)])
def test_a_grid_that_makes_no_sense_is_refused(arguments):
    with pytest.raises(xr.InputError):
        cell_index(*arguments)
