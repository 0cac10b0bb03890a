import json
import random
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import product
from math import inf
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_networks import degenerate_problems, gaussian_network, integer_arrays, z3_cells
from support import document_of, fraction, reference_outputs, replay

import exact_relu as xr
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Dense, Relu, Sum
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.linear import subtrees
from exact_relu.kernel.linear.gradient_cases import Gradients
from exact_relu.kernel.linear.steepness import Length
from exact_relu.prove import lipschitz
from exact_relu.search.linear import gradient_search as prover
from exact_relu.search.linear import gradient_tree

r = xr.relu
SQUARES = {
    "1": lambda v: sum(map(abs, v)) ** 2,
    "2": lambda v: sum(entry**2 for entry in v),
    "inf": lambda v: max(map(abs, v)) ** 2,
}
DUAL = {"1": "inf", "2": "2", "inf": "1"}


def network_of(function, inputs=1):
    variables = xr.inputs(inputs)
    return xr.Network.of(variables, [function(*variables)])


def by_cells(network, domain, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prover, "FEW_NEURONS", inf)
        return xr.prove_lipschitz(network, domain, **options)


def by_cases(network, domain, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prover, "MAX_WALKED_INPUTS", 0)
        return xr.prove_lipschitz(network, domain, **options)


def by_halving(network, domain, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gradient_tree, "OPEN_FOR_EACH_INPUT", 0)
        return by_cases(network, domain, **options)


def in_rationals(network, domain, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lipschitz, "confidently", lambda attempt: attempt(True))
        return by_cases(network, domain, **options)


def graph_of(arrays):
    """A graph keeps the equal neurons and the zero ones that layers would lose."""
    nodes = []
    for weights, bias in arrays:
        nodes += [
            dense(len(nodes), weights, bias),
            Relu(sources=(len(nodes) + 1,), shape=(len(bias),)),
        ]
    return xr.Network(Graph(len(arrays[0][0][0]), nodes[:-1]))


def tensor(values):
    array = np.array(values, dtype=object)
    return Tensor("rational", array.shape, tuple(map(xr.rational, array.flat)))


def dense(source, weights, bias):
    return Dense(sources=(source,), shape=(len(bias),), weights=tensor(weights), bias=tensor(bias))


@pytest.mark.parametrize("prove", [by_cells, by_cases, by_halving, in_rationals])
@given(degenerate_problems(), st.sampled_from(list(DUAL)), st.booleans())
def test_the_constant_is_the_steepest_gradient_that_z3_finds(prove, problem, norm, as_graph):
    arrays, box = problem
    rows = [row for maps in z3_cells(arrays, box).values() for row in maps]
    square = max(SQUARES[DUAL[norm]](row[:-1]) for row in rows)
    result = prove((graph_of if as_graph else xr.Network.from_arrays)(arrays), box, norm=norm)
    assert result and result.lower**2 <= square <= result.upper**2
    assert result.upper - result.lower <= (result.lower / 2**20 if norm == "2" else 0)
    replay(document_of(result))


@pytest.mark.parametrize("norm", list(DUAL))
@pytest.mark.parametrize("shape", [(1, 9, 9, 2), (2, 8, 8, 6, 2), (3, 7, 7, 1)])
def test_bounds_lose_no_cell(shape, norm):
    network = gaussian_network(shape)
    rows = [row for region in xr.regions(network, (-1, 1)) for row in region.affine_map]
    square = max(SQUARES[DUAL[norm]](row[:-1]) for row in rows)
    for prove in (by_cells, by_cases):
        result = prove(network, (-1, 1), norm=norm)
        assert result.lower**2 <= square <= result.upper**2 <= square * (1 + Fraction(1, 2**20))
        document = document_of(result)
        document["claim"] |= {"lower": "0", "upper": str(result.lower * Fraction(999999, 10**6))}
        with pytest.raises(xr.InvalidCertificate):
            replay(document)


def test_a_loose_bound_needs_far_fewer_cases_than_there_are_cells():
    network = gaussian_network((3, 16, 16, 1))
    result = xr.prove_lipschitz(
        network, (-1, 1), bound=xr.prove_lipschitz(network, (-1, 1)).upper * 2
    )
    assert len(document_of(result)["witness"]["cases"]) < len(xr.regions(network, (-1, 1))) / 4


@pytest.mark.parametrize("norm", list(DUAL))
@pytest.mark.parametrize("seed", range(3))
def test_one_bound_holds_for_every_choice_of_slopes(norm, seed):
    arrays = integer_arrays((4, 3, 3, 2), random.Random(seed), 3)
    first, second, last = (np.array(weights) for weights, _ in arrays)
    square = max(
        SQUARES[norm](row.tolist())
        for slopes in product((0, 1), repeat=6)
        for row in (last * slopes[3:]) @ (second * slopes[:3]) @ first
    )
    box = ((xr.rational(-1), xr.rational(1)),) * 4
    engine = Gradients(graph_of(arrays).block, box, (), Length(norm), False)
    slopes = dict.fromkeys(engine.neurons, np.array([[[0] * 3], [[1] * 3]]))
    exact, rounded = (
        engine.of_outputs(slopes, 1, e).bounds(Length(norm)).max() for e in (True, False)
    )
    assert square <= exact <= float(rounded) <= exact * (1 + 1e-9)


def test_a_convolution_with_a_skip_connection_is_never_unrolled(monkeypatch):
    draw = random.Random(0).randint
    layout = {"image": (1, 4), "strides": (1,), "dilations": (1,), "pads": (1,)}
    kernel, bias = tensor([[[2, -1, 1]]]), tensor([["1/3", -1, "1/2", 0]])
    nodes = [
        Convolution(sources=(0,), shape=(1, 1, 4), weights=kernel, bias=bias, **layout),
        Relu(sources=(1,), shape=(4,)),
        Sum(sources=(0, 2), shape=(4,), weights=tensor([1, -2])),
        Relu(sources=(3,), shape=(4,)),
        dense(4, [[draw(-3, 3) for _ in range(4)] for _ in range(2)], [0, 0]),
    ]
    regions = xr.regions(xr.Network(Graph(4, nodes)), (-1, 1))
    constant = max(sum(map(abs, row[:-1])) for region in regions for row in region.affine_map)
    monkeypatch.delattr(Graph, "_flatten")
    result = xr.prove_lipschitz(xr.Network(Graph(4, nodes)), (-1, 1))
    assert result.lower == result.upper == constant


@pytest.mark.parametrize(
    ("arrays", "constant"),
    [
        ([([[1, 1], [1, 1]], ["-1/3", "-1/3"]), ([[5, -5]], [0])], 0),
        ([([[1, 1], [-1, -1]], ["-1/3", "1/3"]), ([[1, -1]], [0])], 2),
        ([([[1, 1], [-1, -1], [1, 1]], ["-1/3", "1/3", 9]), ([[1, -1, -1]], [0])], 0),
        ([([[1, 0], [1, 0]], [0, 0]), ([[1, -1], [1, 0]], [0, 0]), ([[9, 1]], [0])], 1),
    ],
    ids=["equal neurons", "opposite neurons", "opposite and cancelled", "an argument that is zero"],
)
def test_ties_give_exact_constants(arrays, constant):
    result = by_cases(graph_of(arrays), (-1, 1))
    assert result.lower == result.upper == constant


def test_hyperplanes_through_one_point_are_left_to_the_walk():
    arrays = integer_arrays((2, 24, 24, 1), random.Random(0), 99)
    shifted = [(arrays[0][0], [Fraction(row[0], 3) for row in arrays[0][0]])]
    network = xr.Network.from_arrays(shifted + [(w, [0] * len(w)) for w, _ in arrays[1:]])
    rows = [region.affine_map[0] for region in xr.regions(network, (-1, 1))]
    result = xr.prove_lipschitz(network, (-1, 1), timeout=30)
    assert result.lower == result.upper == max(abs(a) + abs(b) for a, b, _ in rows)


@pytest.mark.parametrize(("prove", "folds"), [(by_cells, 100), (by_cells, 3000), (by_cases, 100)])
def test_a_bound_on_a_tent_with_a_kink_at_every_float_is_refuted(prove, folds):
    tent = network_of(lambda x: 2 * r(x) - 4 * r(x - "1/2"))
    result = prove(xr.repeat(tent, folds), (0, 1), bound=1, timeout=20)
    assert result.verdict == "refuted" and result.lower == 2**folds


@pytest.mark.parametrize(
    ("network", "domain", "norm", "constant"),
    [
        (network_of(lambda x, y: r(3 * x - 4 * y), 2), "-1:1", 1, 4),
        (network_of(lambda x, y: r(3 * x - 4 * y), 2), "-1:1", 2.0, 5),
        (network_of(lambda x, y: r(3 * x - 4 * y), 2), "-1:1", inf, 7),
        (network_of(lambda x, y: r(x + 100 * y), 2), "-1:1,0:0", "inf", 1),
        (network_of(lambda x, y: r(x + 100 * y), 2), "1:1,0:0", "inf", 0),
        (network_of(lambda x: r(x) - r(-x)), "-1:1", "inf", 1),
        (network_of(lambda x: 9 * r(x - 1) + x), "-1:1", "inf", 1),
        (network_of(lambda x: r(10**9 * x) - 2 * r(10**9 * x - 1)), "-1:1", "inf", 10**9),
        (network_of(lambda x, y: r(x + y) * "1e400", 2), "-1e-400:1e-400", "1", 10**400),
        (xr.Network.from_arrays([([[0, 0]], [3])]), "-1:1", "2", 0),
    ],
)
def test_constants_worked_by_hand(network, domain, norm, constant):
    for prove in (by_cells, by_cases):
        result = prove(network, domain, norm=norm)
        assert result and result.lower == result.upper == constant


@pytest.mark.parametrize("prove", [by_cells, by_cases])
def test_a_steep_sliver_that_floats_cannot_see_is_found(prove):
    tiny = Fraction(1, 10**40)
    ramp = network_of(lambda x, y: x + r(x + y - "1/3") * tiny - r(x + y - "1/3" - tiny) * tiny, 2)
    assert prove(ramp, (-1, 1)).upper == 1 + 2 * tiny
    assert prove(ramp, (-1, 1), bound=1).verdict == "refuted"


def test_many_inputs():
    xs = xr.inputs(40)
    total = sum(xs)
    # The two slopes never add up: the first ramp ends before the second starts.
    network = xr.Network.of(xs, [r(total - 1) - r(total - 2) + 2 * r(total - 3)])
    result = xr.prove_lipschitz(network, (-1, 1))
    assert result.lower == result.upper == 80
    assert xr.prove_lipschitz(network, (-1, 1), norm=1, bound=2)


@pytest.mark.parametrize("norm", list(DUAL))
def test_a_bound_is_refuted_by_two_points_of_the_domain(norm):
    network, domain = gaussian_network((3, 6, 6, 2)), "-1:1,1/3:1/3,0:2"
    exact = xr.prove_lipschitz(network, domain, norm=norm)
    assert xr.prove_lipschitz(network, domain, norm=norm, bound=exact.upper)
    bound = fraction(exact.lower) * (1 - Fraction(1, 10**30))
    result = xr.prove_lipschitz(network, domain, norm=norm, bound=bound)
    assert result.verdict == "refuted" and not result
    points = result.counterexample, result.facts["second_point"]
    outputs = [reference_outputs(network, point) for point in points]
    change = max(abs(a - b) for a, b in zip(*outputs, strict=True))
    assert change**2 > bound**2 * SQUARES[norm](
        [fraction(a - b) for a, b in zip(*points, strict=True)]
    )


@pytest.mark.parametrize(
    "change",
    [{"bound": "1"}, {"bound": "-2"}, {"domain": [["-1", "0"]]}, {"second_point": []}],
)
def test_an_altered_refutation_is_invalid(change):
    document = document_of(xr.prove_lipschitz(network_of(r), (-1, 1), bound="1/2"))
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_one_point_given_twice_refutes_nothing():
    document = document_of(xr.prove_lipschitz(network_of(r), (-1, 1), bound=0))
    document["claim"]["second_point"] = document["claim"]["counterexample"]
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


STEP = graph_of([([[1], [1]], [0, "-1/2"]), ([[1, -1]], [0])])
"""Slope 1 between 0 and 1/2, where neuron 0 is active and neuron 1 is not, and else flat."""


def with_cases(cases, upper="0", network=STEP):
    document = document_of(xr.prove_lipschitz(network, (-1, 1)))
    document["claim"] |= {"lower": "0", "upper": upper}
    document["witness"]["cases"] = cases
    return document


INACTIVE = [2, "bound", [[0, "1"], [1, "1"]]]
"""The cases of `STEP` in which neuron 0 is inactive. The hint for neuron i is i + 1."""


def test_a_tree_of_cases_written_by_hand_is_accepted():
    assert replay(with_cases([1, *INACTIVE, "bound"], upper="1")).upper == 1
    assert replay(with_cases([0, "bound", "bound"], upper="1")).upper == 1


@pytest.mark.parametrize(
    "steep_case",
    [
        ["bound"],
        [[]],
        [[[0, "0"]]],
        [[[0, "-1"]]],
        [[[0, "1"]]],
        [[[0, "1"], [1, "1"]]],
        [[[0, "-1"], [1, "-1"]]],
        [[[0, "1e400"], [1, "1e-400"]]],
        [[[2, "1"]]],
        [2, "bound", [[1, "1"]]],
        [0, [[0, "1"]], [[1, "1"]]],
        [7, "bound", "bound"],
    ],
)
def test_no_leaf_closes_the_steep_case(steep_case):
    with pytest.raises(xr.InvalidCertificate):
        replay(with_cases([1, *INACTIVE, 2, *steep_case, "bound"]))


def test_an_argument_that_is_zero_everywhere_empties_no_case():
    network = graph_of([([[0], [1]], [0, 2]), ([[1, 1]], [0])])
    with pytest.raises(xr.InvalidCertificate, match="empty"):
        replay(with_cases([1, [[0, "1"]], [[0, "1"]]], network=network))


def test_rounding_hides_no_slope():
    big = 2**60
    network = graph_of([([[1]] * 3, [2] * 3), ([[big, 1, -big]], [0])])
    assert replay(with_cases(["bound"], "1", network))
    with pytest.raises(xr.InvalidCertificate):
        replay(with_cases(["bound"], str(1 - Fraction(1, 10**30)), network))


@pytest.mark.parametrize("cases", [[], [0, "bound"], ["bound", "bound"]])
def test_a_tree_must_be_whole(cases):
    with pytest.raises(xr.InvalidCertificate):
        replay(with_cases(cases, upper="9"))


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("claim", {"lower": "5", "upper": "5"}),
        ("claim", {"lower": "-9", "upper": "-5"}),
        ("claim", {"norm": "inf"}),
        ("claim", {"domain": [["-1", "1"]]}),
        ("witness", {"points": [["0", "0"], ["0", "0"]]}),
        ("witness", {"points": [["0", "0"], ["0", "-2"]]}),
    ],
)
def test_an_altered_certificate_is_invalid(part, change):
    network = network_of(lambda x, y: r(3 * x - 4 * y), 2)
    document = document_of(xr.prove_lipschitz(network, (-1, 1), norm=1))
    document[part] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("name", ["cases", "cases_l1", "many_inputs", "many_cells", "line"])
def test_a_false_certificate_of_format_1_is_invalid(name):
    path = Path(__file__).parents[1] / "format1" / f"lipschitz-{name}.json"
    document = json.loads(path.read_bytes())
    lower = fraction(replay(document).lower)
    document["claim"] |= {"lower": "0", "upper": str(lower * (1 - Fraction(1, 10**30)))}
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("prove", [by_cells, by_cases])
def test_workers_write_the_same_certificate(prove, monkeypatch):
    monkeypatch.setattr(subtrees, "TASK_CUTS", 20)
    monkeypatch.setattr(gradient_tree, "CASES_IN_A_TASK", 4)
    network = gaussian_network((2, 10, 10, 1))
    with ProcessPoolExecutor(2) as pool, xr.using(pool):
        shared = prove(network, (-1, 1))
    assert document_of(shared) == document_of(prove(network, (-1, 1)))


def test_a_job_that_cannot_finish_gives_its_bounds():
    network = gaussian_network((12, 32, 32, 32, 1))
    result = xr.prove_lipschitz(network, (-1, 1), timeout=1.5)
    assert result.verdict == "undecided" and result.certificate is None
    assert 0 < result.lower < result.upper
    assert xr.prove_lipschitz(network, (-1, 1), bound=result.upper)


def test_a_float_bound_that_fails_only_as_a_float_says_so():
    assert "binary value" in repr(
        xr.prove_lipschitz(network_of(lambda x: x * "0.3"), (0, 1), bound=0.3)
    )


@pytest.mark.parametrize("options", [{"norm": 3}, {"bound": -1}, {"rtol": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(xr.InputError):
        xr.prove_lipschitz(STEP, (0, 1), **options)
