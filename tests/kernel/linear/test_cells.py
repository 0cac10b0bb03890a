import pickle
import random
from fractions import Fraction
from functools import partial
from operator import mul

import pytest
from hypothesis import given
from small_networks import degenerate_problems, gaussian_network, integer_arrays, z3_cells
from support import reference_outputs

import exact_relu as xr
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.linear import subtrees
from exact_relu.kernel.linear.cells import Walk
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.linear.regions import RegionCount
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.network.dense import dense_layer
from exact_relu.network.domain import as_domain
from exact_relu.search.linear.question import corner_values
from exact_relu.search.regions.region import volume_of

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
        for point, values in zip(cell.polytope.points(), corner_values(cell), strict=True):
            by_maps = [sum(map(mul, row, (*point, 1))) for row in cell.maps]
            assert list(values) == by_maps == reference_outputs(network, point)


@pytest.mark.parametrize("largest", [1, 2, 1000])
@pytest.mark.parametrize(
    "shape", [(1, 9, 1), (2, 24, 1), (2, 4, 9, 1), (3, 3, 8, 1), (4, 8, 1), (4, 2, 6, 1), (5, 6, 1)]
)
def test_sections_count_the_cells_that_cutting_makes(shape, largest):
    generator, box = random.Random(largest), LINE * shape[0]
    for _ in range(3):
        block = xr.Network.from_arrays(integer_arrays(shape, generator, largest)).block
        count = sum(1 for _ in cells(block, box))
        RegionCount(block, box, count).verify(None)
        for wrong in (count - 1, count + 1):
            with pytest.raises(xr.InvalidCertificate):
                RegionCount(block, box, wrong).verify(None)


@pytest.mark.parametrize("bits", [0, 30, 45, 60, 200])
def test_packed_layers_give_the_networks_values_whatever_the_sizes_of_its_numbers(bits):
    generator = random.Random(bits)

    def number():
        return generator.randint(-2, 2) + Fraction(generator.randint(-1, 1), 3 << bits)

    arrays = [
        ([[number() for _ in range(inputs)] for _ in range(outputs)], [number()] * outputs)
        for inputs, outputs in [(1, 70), (70, 130), (130, 2)]
    ]
    network = xr.Network.from_arrays(arrays)
    for cell in cells(network.block, as_domain((-1, 2**bits)).box):
        assert corner_values(cell) == [network.block(point) for point in cell.polytope.points()]


def test_cells_cover_a_given_polytope():
    triangle = Polytope.of_box(SQUARE).clip((1, 1, 0))
    found = list(cells(gaussian_network([2, 6, 6, 1]).block, triangle))
    assert len(found) > 5
    assert sum(volume_of(cell.polytope) for cell in found) == 2


def test_tasks_cover_every_cell_once(monkeypatch):
    monkeypatch.setattr(subtrees, "TASK_CUTS", 3)
    walk = Walk(gaussian_network([2, 12, 12, 1]).layers, Polytope.of_box(SQUARE))
    copy = pickle.loads(pickle.dumps(walk))  # noqa: S301
    task = partial(subtrees.explore, copy, answer=lambda node: None if node.crossing else node.path)
    paths = [path for found in subtrees.in_tasks(task) for path in found]
    assert sorted(paths) == [cell.path for cell in walk.cells()]


def test_a_sparse_layer_gives_each_cell_its_map():
    width = 100
    knots = Affine(1, (((0, ONE),),) * width, tuple(Rational(-k, width) for k in range(width)))
    total = dense_layer([[Fraction(1, 3)] * width])
    network = xr.Network.from_layers([knots, Affine.identity(width), total])
    slopes = sorted(cell.maps[0][0] for cell in cells(network.block, LINE))
    assert slopes == [Rational(k, 3) for k in range(width + 1)]


def test_a_layer_with_no_neurons_leaves_one_cell():
    network = xr.Network.from_layers([Affine(1, (), ()), Affine(0, ((),), (ONE,))])
    assert [cell.maps for cell in cells(network.block, LINE)] == [[(ZERO, ONE)]]
