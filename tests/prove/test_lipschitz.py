from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_networks import degenerate_problems, gaussian_network, z3_cells
from support import document_of, fraction, reference_outputs, replay

import exact_relu as xr
from exact_relu.kernel.linear import steepness, subtrees
from exact_relu.kernel.linear.cells import Walk
from exact_relu.search.linear import lipschitz as prover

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


def by_cases(network, domain, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prover, "MAX_WALKED_INPUTS", 0)
        return xr.prove_lipschitz(network, domain, **options)


@pytest.mark.parametrize("prove", [xr.prove_lipschitz, by_cases])
@given(degenerate_problems(), st.sampled_from(list(DUAL)))
def test_the_constant_is_the_steepest_gradient_that_z3_finds(prove, problem, norm):
    arrays, box = problem
    rows = [row for maps in z3_cells(arrays, box).values() for row in maps]
    square = max(SQUARES[DUAL[norm]](row[:-1]) for row in rows)
    result = prove(xr.Network.from_arrays(arrays), box, norm=norm)
    assert result and result.lower**2 <= square <= result.upper**2
    assert result.upper - result.lower <= (result.lower / 2**20 if norm == "2" else 0)
    replay(document_of(result))


@pytest.mark.parametrize("norm", list(DUAL))
@pytest.mark.parametrize("shape", [(1, 9, 9, 2), (2, 8, 8, 6, 2), (3, 7, 7, 1)])
def test_pruning_loses_no_cell(shape, norm):
    network = gaussian_network(shape)
    rows = [row for region in xr.regions(network, (-1, 1)) for row in region.affine_map]
    square = max(SQUARES[DUAL[norm]](row[:-1]) for row in rows)
    for prove in (xr.prove_lipschitz, by_cases):
        result = prove(network, (-1, 1), norm=norm)
        assert result.lower**2 <= square <= result.upper**2 <= square * (1 + Fraction(1, 2**20))
        document = document_of(result)
        document["claim"] |= {"lower": "0", "upper": str(result.lower * Fraction(999999, 10**6))}
        with pytest.raises(xr.InvalidCertificate):
            replay(document)


def test_bounds_skip_most_cells_under_a_loose_bound():
    network = gaussian_network((3, 10, 10, 1))
    box = ((xr.rational(-1), xr.rational(1)),) * 3
    square = (xr.prove_lipschitz(network, box).upper * 5 / 4) ** 2
    cuts, children = [], Walk.children
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Walk, "children", lambda *given: cuts.append(1) or children(*given))
        assert not list(steepness.steeper(network.layers, box, "1", square))
    assert len(cuts) < len(xr.regions(network, box)) / 2


@pytest.mark.parametrize("folds", [100, 3000])
def test_a_bound_on_a_tent_with_a_kink_at_every_float_is_refuted(folds):
    tent = network_of(lambda x: 2 * r(x) - 4 * r(x - "1/2"))
    result = xr.prove_lipschitz(xr.repeat(tent, folds), (0, 1), bound=1, timeout=20)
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
    for prove in (xr.prove_lipschitz, by_cases):
        result = prove(network, domain, norm=norm)
        assert result and result.lower == result.upper == constant


@pytest.mark.parametrize("prove", [xr.prove_lipschitz, by_cases])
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


STEP = xr.Network.from_arrays([([[1], [1]], [0, "-1/2"]), ([[1, -1]], [0])])
"""Slope 1 between 0 and 1/2, where neuron 0 is active and neuron 1 is not, and else flat."""


def with_cases(cases, upper="0"):
    document = document_of(xr.prove_lipschitz(STEP, (-1, 1)))
    document["claim"] |= {"lower": "0", "upper": upper}
    document["witness"]["cases"] = cases
    return document


def test_a_tree_of_cases_written_by_hand_is_accepted():
    assert replay(with_cases([0, 1, "bound", [[0, "2"], [1, "1"]], "bound"], upper="1")).upper == 1


@pytest.mark.parametrize(
    "steep_case",
    [
        ["bound"],
        [[]],
        [[[0, "0"]]],
        [[[0, "-1"]]],
        [[[0, "1"]]],
        [[[0, "2"], [1, "1"]]],
        [[[2, "1"]]],
        [1, "bound", [[1, "1"], [2, "1"]]],
        [7, "bound", "bound"],
    ],
)
def test_no_leaf_closes_the_steep_case(steep_case):
    with pytest.raises(xr.InvalidCertificate):
        replay(with_cases([0, 1, "bound", [[0, "2"], [1, "1"]], 1, *steep_case, "bound"]))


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


def test_workers_write_the_same_certificate(monkeypatch):
    monkeypatch.setattr(subtrees, "TASK_CUTS", 20)
    network = gaussian_network((2, 10, 10, 1))
    with ProcessPoolExecutor(2) as pool, xr.using(pool):
        shared = xr.prove_lipschitz(network, (-1, 1))
    assert document_of(shared) == document_of(xr.prove_lipschitz(network, (-1, 1)))


def test_a_job_that_cannot_finish_gives_its_bounds():
    result = xr.prove_lipschitz(gaussian_network((12, 24, 24, 1)), (-1, 1), timeout=1.5)
    assert result.verdict == "undecided" and result.certificate is None
    assert 0 < result.lower < result.upper


def test_a_float_bound_that_fails_only_as_a_float_says_so():
    assert "binary value" in repr(
        xr.prove_lipschitz(network_of(lambda x: x * "0.3"), (0, 1), bound=0.3)
    )


@pytest.mark.parametrize("options", [{"norm": 3}, {"bound": -1}, {"rtol": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(xr.InputError):
        xr.prove_lipschitz(STEP, (0, 1), **options)
