import pickle
from fractions import Fraction
from operator import mul

from hypothesis import given
from small_networks import degenerate_problems, gaussian_network, z3_cells
from support import reference_outputs

import exact_relu as xr
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.linear import cells as module
from exact_relu.kernel.linear.cells import Walk, in_tasks
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.domain import as_domain

LINE, SQUARE = as_domain("-1:1").box, as_domain("-1:1", 2).box


def cells(block, domain):
    polytope = domain if isinstance(domain, Polytope) else Polytope.of_box(domain)
    return Walk(block.layers, polytope).cells()


@given(degenerate_problems(most_inputs=5))
def test_the_cells_are_those_that_z3_finds_and_have_the_networks_values(problem):
    arrays, box = problem
    network = xr.Network.from_arrays(arrays)
    found = list(cells(network.block, as_domain(box).box))
    expected = [int(pattern[::-1], 2) for pattern in z3_cells(arrays, box)]
    assert sorted(cell.pattern for cell in found) == sorted(expected)
    for cell in found[:3]:
        for point, values in zip(cell.polytope.points(), cell.values(), strict=True):
            by_maps = [sum(map(mul, row, (*point, 1))) for row in cell.maps]
            assert list(values) == by_maps == reference_outputs(network, point)


def test_cells_cover_a_given_polytope():
    triangle, _ = Polytope.of_box(SQUARE).split((1, 1, 0))
    found = list(cells(gaussian_network([2, 6, 6, 1]).block, triangle))
    assert len(found) > 5
    assert sum(cell.polytope.volume() for cell in found) == 2


def test_tasks_cover_every_cell_once(monkeypatch):
    monkeypatch.setattr(module, "TASK_CUTS", 3)
    walk = Walk(gaussian_network([2, 12, 12, 1]).layers, Polytope.of_box(SQUARE))
    copy = pickle.loads(pickle.dumps(walk))  # noqa: S301
    paths = [cell.path for found in in_tasks(copy.explore) for cell in found]
    assert sorted(paths) == [cell.path for cell in walk.cells()]


def test_a_sparse_layer_gives_each_cell_its_map():
    width = 100
    knots = Affine(1, (((0, ONE),),) * width, tuple(Rational(-k, width) for k in range(width)))
    total = Affine.dense([[Fraction(1, 3)] * width])
    network = xr.Network.from_layers([knots, Affine.identity(width), total])
    slopes = sorted(cell.maps[0][0] for cell in cells(network.block, LINE))
    assert slopes == [Rational(k, 3) for k in range(width + 1)]


def test_a_layer_with_no_neurons_leaves_one_cell():
    network = xr.Network.from_layers([Affine(1, (), ()), Affine(0, ((),), (ONE,))])
    assert [cell.maps for cell in cells(network.block, LINE)] == [[(ZERO, ONE)]]
