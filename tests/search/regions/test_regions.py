import csv
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from math import prod

import networkx
import pytest
import sympy
from hypothesis import given
from small_networks import degenerate_problems, gaussian_network, z3_cells
from support import reference_outputs, shared

import exact_relu as xr
from exact_relu.search.regions import regions as module
from exact_relu.search.regions import search

r = xr.relu


def network_of(function, inputs=1):
    variables = xr.inputs(inputs)
    return xr.Network.of(variables, [function(*variables)])


def chain(*weights):
    return xr.Network.from_arrays([([[weight]], [0]) for weight in weights])


def at(row, point):
    return sum(a * x for a, x in zip(row, (*point, 1), strict=True))


@given(degenerate_problems())
def test_regions_are_z3s_and_their_volumes_sum_to_the_boxs(problem):
    arrays, box = problem
    found = list(xr.regions(xr.Network.from_arrays(arrays), box))
    expected = z3_cells(arrays, box)
    assert len(found) == len(expected)
    assert {"".join(g.pattern): list(map(list, g.affine_map)) for g in found} == expected
    assert sum(region.volume for region in found) == prod(hi - lo for lo, hi in box if lo != hi)


def test_every_count_of_a_separate_enumerator_matches():
    with shared("truth.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    counts = {}
    for row in rows:
        units = "raw" if row["file"].endswith(".nnet") else None
        network = xr.load(shared(row["file"]), units=units)
        counts[row["file"]] = len(xr.regions(network, row["domain"]))
    assert counts == {row["file"]: int(row["regions"]) for row in rows}


@pytest.mark.parametrize(
    ("network", "domain", "count"),
    [
        (network_of(lambda x: r(10**9 * x) - 2 * r(10**9 * x - 1) + r(10**9 * x - 2)), "-1:1", 4),
        (network_of(lambda x, y: r(x + y), 2), "-1:1,1/2:1/2", 2),
        (xr.Network.from_arrays([([[0]], [3])]), "-1:1", 1),
        (network_of(r), "0:0", 1),
        (xr.Network.from_arrays([([[1], [2], [-1]], [0] * 3), ([[1, 1, 1]], [0])]), "-1:1", 2),
        (chain("1e-200", "1e-200", 1), "-1:1", 2),
        (chain(1e-200, 1e-200, 1), "-1:1", 2),
        (chain("1e100000", 1), "-1:1", 2),
    ],
)
def test_hard_cases(network, domain, count):
    assert len(xr.regions(network, domain)) == xr.prove_regions(network, domain).count == count


@pytest.mark.slow
def test_a_very_deep_network():
    assert len(xr.regions(xr.repeat(chain(1, 1), 20_000), "-1:1")) == 2


def test_a_regions_parts_agree_with_each_other_and_the_network():
    network = gaussian_network((3, 5, 4, 2))
    found = xr.regions(network, "-1:2,1/3:1/3,0:1")
    regions = list(found)
    for index, region in enumerate(regions):
        assert found[index] == found.locate(region.centre) == region
        assert all(at(row, region.centre) > 0 for row in region.inequalities)
        assert len(region.inequalities) == len(region.vertices)
        for vertex in region.vertices:
            assert [at(row, vertex) for row in region.affine_map] == reference_outputs(
                network, vertex
            )
            assert sorted(at(row, vertex) for row in region.inequalities)[:2] == [0, 0]
        corners = region.vertices
        turns = zip(corners, corners[1:] + corners[:1], strict=True)
        assert sum(p[0] * q[2] - q[0] * p[2] for p, q in turns) == 2 * region.volume
    flags = ["".join(map(str, row)) for row in found.patterns().astype(int)]
    assert flags == ["".join(region.pattern) for region in regions]


def test_a_point_on_a_boundary_is_in_the_first_region_and_one_outside_is_refused():
    found = xr.regions(network_of(lambda x, y: r(x) + r(y), 2), (-1, 1))
    assert found.locate([0, 0]) == found[0]
    with pytest.raises(xr.InputError, match="not in the domain"):
        found.locate([0, 2])


def test_patterns_that_are_too_many_to_keep_are_found_again(monkeypatch):
    network = gaussian_network((2, 8, 8, 1))
    kept = list(xr.regions(network, (-1, 1)))
    monkeypatch.setattr(module, "MAX_KEPT_BYTES", 10)
    found = xr.regions(network, (-1, 1))
    assert list(found) == kept == list(xr.stream_regions(network, (-1, 1)))
    assert found[-1] == kept[-1]


def test_a_stream_starts_without_counting():
    saw = xr.repeat(network_of(lambda x: 2 * r(x) - 4 * r(x - "1/2")), 60)
    assert next(xr.stream_regions(saw, (0, 1))).volume == Fraction(1, 2**60)


def test_a_job_that_cannot_finish_is_undecided_with_its_count_so_far():
    saw = xr.repeat(network_of(lambda x: 2 * r(x) - 4 * r(x - "1/2")), 60)
    found = xr.regions(saw, (0, 1), timeout=0.5)
    assert not found and found.verdict == "undecided" and found.count > 0
    for use in (len, list):
        with pytest.raises(xr.OutOfBudget, match="so far"):
            use(found)


def test_many_free_inputs_end_undecided_but_pinned_ones_cost_nothing():
    network = gaussian_network((100, 6, 1))
    assert "vertices" in xr.regions(network, (-1, 1)).statement
    assert 1 < len(xr.regions(network, [(-9, 9)] * 2 + [(0, 0)] * 98)) <= 22


def test_workers_find_the_same_regions_in_the_same_order(monkeypatch):
    network = gaussian_network((2, 12, 12, 1))
    alone = xr.regions(network, (-1, 1)).patterns()
    monkeypatch.setattr(search, "MAX_DENSE_WEIGHTS", 0)
    monkeypatch.setattr(search, "SOLO_SECONDS", 0)
    monkeypatch.setattr(search, "FIRST_SLICE", 0)
    with ProcessPoolExecutor(2) as pool, xr.using(pool):
        assert (xr.regions(network, (-1, 1)).patterns() == alone).all()
        certificate = xr.prove_regions(network, (-1, 1)).certificate.data
    assert certificate == xr.prove_regions(network, (-1, 1)).certificate.data


def test_a_small_job_loads_neither_numba_nor_numpy():
    script = (
        "import sys, exact_relu as xr; x, y = xr.inputs(2);"
        "print(len(xr.regions(xr.Network.of([x, y], [abs(x) + abs(y)]), (-1, 1))),"
        "{'numba', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4 set()\n"


def test_the_graph_joins_regions_that_share_a_facet_and_not_a_corner():
    octants = xr.regions(network_of(lambda x, y, z: abs(x) + abs(y) + abs(z), 3), (-1, 1))
    assert networkx.is_isomorphic(octants.graph(), networkx.hypercube_graph(3))


def test_the_graph_of_a_generic_network_joins_patterns_that_differ_in_one_neuron():
    found = xr.regions(gaussian_network((2, 6, 6, 1)), (-1, 1))
    graph, regions = found.graph(), list(found)
    assert networkx.is_connected(graph)
    assert [graph.nodes[i]["region"] for i in range(len(found))] == regions
    assert all((regions[i].bits ^ regions[j].bits).bit_count() == 1 for i, j in graph.edges)
    inner = sum(abs(a) + abs(b) != 1 for g in regions for a, b, _ in g.inequalities)
    assert 2 * graph.number_of_edges() == inner


def test_pieces_merge_regions_with_one_slope():
    network = xr.Network.from_arrays([([[1], [-1], [3]], [0, 0, -1]), ([[1, -1, 1]], [0])])
    found = xr.regions(network, "t=-1:1")
    formula, t = found.to_sympy(), sympy.Symbol("t")
    assert len(found) == 3
    assert found.pieces()[0].knots == (-1, Fraction(1, 3), 1)
    assert [case.expr for case in formula.args] == [t, 4 * t - 1]
    assert [formula.subs(t, value) for value in (-1, 1, 2)] == [-1, 3, sympy.nan]


@pytest.mark.parametrize("domain", ["-1:1", "-1:1,1/3:1/3", "1/2:1/2,1/3:1/3"])
def test_the_piecewise_formulas_are_the_network(domain):
    network = xr.Network.from_arrays([([[1, 2], [3, -1]], [-1, 0]), ([[1, -2], [0, 1]], [1, 0])])
    found = xr.regions(network, domain)
    formulas = found.to_sympy()
    for point in (point for region in found for point in [region.centre, *region.vertices]):
        values = dict(zip(sympy.symbols("x y"), map(sympy.Rational, map(str, point)), strict=True))
        assert [formula.subs(values) for formula in formulas] == reference_outputs(network, point)


def test_the_export_lists_every_region_exactly():
    document = json.loads(xr.regions(network_of(lambda x: r(3 * x - 1)), (0, 1)).to_json())
    assert document["format"] == "exact-relu-regions/1"
    assert [region["volume"] for region in document["regions"]] == ["1/3", "2/3"]
    assert document["regions"][1]["affine_map"] == [["3", "-1"]]
    assert document["regions"][1]["vertices"] == [["1/3"], ["1"]]


def test_a_slice_has_the_networks_values_along_its_plane():
    network = gaussian_network((5, 6, 6, 1))
    plane = xr.slice_through(network, [0, 0, 0, 0, 1], [2, 0, 4, 0, 1], [0, 3, 0, 3, 4])
    assert plane(["1/2", "1/3"]) == reference_outputs(network, [1, 1, 2, 1, 2])
    assert sum(region.volume for region in xr.regions(plane, (0, 1))) == 1
    with pytest.raises(xr.InputError, match="2 values for 5 inputs"):
        xr.slice_through(network, [0, 0], [1, 1])
