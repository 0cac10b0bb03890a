from concurrent.futures import ProcessPoolExecutor
from functools import reduce

import numpy as np
import pytest
import sympy
from formulas import encloses, evaluator, expression_of, formulas, grid
from hypothesis import given, settings
from hypothesis import strategies as st
from support import document_of, reference_outputs, replay, shared

import exact_relu as xr
from exact_relu.network.domain import as_domain
from exact_relu.search.error import sup_error
from exact_relu.statements import reply
from exact_relu.statements.query import Query

Q = xr.rational


def affine(*weights, bias=0):
    return xr.Network.from_arrays([([weights], [bias])])


def random_network(seed, *sizes):
    chance = np.random.default_rng(seed)
    shapes = zip(sizes[1:], sizes, strict=False)
    return xr.Network.from_arrays(
        (chance.integers(-8, 9, shape) / 8, chance.integers(-4, 5, shape[0]) / 8)
        for shape in shapes
    )


ZERO, X = affine(0), affine(1)
ABSOLUTE = xr.Network.from_arrays([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
x, y = xr.inputs(2)
BIGGEST = xr.Network.of([x, y], [x + xr.relu(y - x)])


@pytest.mark.parametrize(
    ("network", "target", "domain", "error"),
    [
        (xr.Network.of([x], [xr.relu(x) - xr.relu(-x)]), "x", "-1:1", 0),
        (ABSOLUTE, "x^2", "-1:1", "1/4"),
        (ZERO, "x^12", "0:1", 1),
        (ZERO, "2*x^2+1", "1:1", 3),
        (X, "abs(x)", "-1:1", 2),
        (X, "x^2", "0:1", "1/4"),
        (X, "x^3", "0:1/2", "3/8"),
        (ZERO, "max(x^2, x/3) - x^2", "0:1", "1/36"),
        (BIGGEST, "max(x, y)", "-1:1", 0),
        (BIGGEST, "min(x, y)", "-1:1", 2),
        (BIGGEST, "(x + y)^2/2", "0:1", 1),
        (affine(0, 0), "1 - (x - 1/3)^2 - (y - 1/7)^2 - 1.5*(x - 1/3)*(y - 1/7)", "0:1/2", 1),
        (affine(0, 0), "1 - (x - y - 1/9)^2", "0:1", 1),
        (affine(0, 0), "x*y*(1 - x - y)", "0:1/2", "1/27"),
        (affine(1, 1), "x*y", "0:1,1/2:1/2", 1),
    ],
)
def test_a_rational_error_is_found_exactly_and_proved_as_a_bound(network, target, domain, error):
    result = xr.prove_error(network, target, domain=domain)
    assert result.lower == result.upper == Q(error)
    assert replay(document_of(result)).upper == Q(error)
    assert xr.prove_error(network, target, domain=domain, bound=error)
    if error:
        short = xr.prove_error(network, target, domain=domain, bound=Q(error) - Q("1e-30"))
        assert short.verdict == replay(document_of(short)).verdict == "refuted"


def test_a_bound_that_a_polynomial_attains_at_an_irrational_point_is_proved():
    assert xr.prove_error(ZERO, "x^2 - x^4", domain="0:1", bound="1/4")


@pytest.mark.parametrize("rtol", ["1/100", "2^-20", "2^-100"])
@pytest.mark.parametrize(
    ("network", "target", "domain", "error"),
    [
        (X, "sqrt(x)", "0:1", "1/4"),
        (ZERO, "cos(x)*cos(4*x)", "3:4", "1"),
        (ZERO, "sqrt(1 - x^2)", "-1:1", "1"),
        (X, "x^(1/3)", "0:1", "2/(3*sqrt(3))"),
        (ZERO, "x*exp(-x)", "0:50", "exp(-1)"),
        (ZERO, "10^30 + sin(x) - 10^30", "0:1", "sin(1)"),
        (ZERO, "exp(-10^12*(x - 1/pi)^2)", "0:1", "1"),
        (BIGGEST, "sqrt(x^2 + y^2)", "0:1", "sqrt(2) - 1"),
        (affine(0, 0), "x*y*exp(-x^2 - y^2)", "0:2", "exp(-1)/2"),
    ],
)
def test_an_error_is_enclosed_within_the_tolerance(network, target, domain, error, rtol):
    result = xr.prove_error(network, target, domain=domain, rtol=rtol)
    assert result and result.upper <= result.lower * (1 + Q(rtol))
    assert encloses((result.lower, result.upper), evaluator(expression_of(error))((0,)))


@settings(max_examples=12)
@given(formulas(), st.integers(0, 99))
def test_no_point_is_worse_than_the_upper_bound(text, seed):
    network, box = random_network(seed, 2, 3, 2, 1), as_domain("-1:1", 2).box
    result = xr.prove_error(network, text, domain=box, rtol="1/20")
    value = evaluator(expression_of(text))

    def error(point):
        return abs(Q(reference_outputs(network, point)[0]) - value(point))

    assert result and all(encloses((0, result.upper), error(point)) for point in grid(box, 8))
    assert encloses((result.lower, result.upper), error(result.certificate.witness.point))


def test_bounds_that_floats_cannot_tell_apart():
    tangent, tiny = affine(1, bias=1), "0:2^-40"
    assert xr.prove_error(tangent, "exp(x)", domain=tiny, bound="2^-81").verdict == "refuted"
    assert xr.prove_error(tangent, "exp(x)", domain=tiny, bound="2^-80")
    assert xr.prove_error(ZERO, "1e-400", domain="0:1", bound=0).verdict == "refuted"
    assert xr.prove_error(affine(0, bias=1), "exp(1e-400*x)", domain="0:1", bound=0).lower > 0


@pytest.mark.parametrize(
    ("network", "target", "bound"),
    [
        (ZERO, "sin(pi*x)", 1),
        (X, "sqrt(x)", "1/4"),
        (affine(0, bias=1), "sin(x)^2 + cos(x)^2", None),
    ],
)
def test_a_tie_ends_by_itself_and_is_not_refuted(network, target, bound):
    result = xr.prove_error(network, target, domain="0:1", bound=bound)
    assert result.verdict in ("proved", "undecided") and "time" not in result.statement
    assert result.upper - result.lower < Q("1e-8")


def test_a_search_that_runs_out_of_time_gives_both_bounds(monkeypatch):
    monkeypatch.setattr(sup_error, "SEARCH_SHARE", 0)
    result = xr.prove_error(BIGGEST, "sin(x*y)", domain="0:1")
    assert result.verdict == "undecided" and "time limit" in result.statement
    assert Q("0.9") < result.lower <= 1 <= result.upper < Q("1.1")


def test_running_out_of_time_is_undecided():
    result = xr.prove_error(BIGGEST, "sin(x*y)", domain="0:1", timeout=0)
    assert (result.verdict, result.certificate) == ("undecided", None)


@pytest.mark.parametrize(
    ("target", "domain", "message"),
    [
        ("0*log(x)", "-2:-1", "undefined at x = -2: the logarithm"),
        ("1/(3*v - 1)", "v=0:1", "undefined at v = 1/3: a division by zero"),
        ("tan(x)", "0:2", "near x = ~1.570796"),
        ("sqrt(x)", "-1e-99:1", "square root of a negative"),
        ("exp(exp(exp(9)))", "0:1", "too large"),
        ("2^99999999999", "0:1", "limit"),
        ("x", "1:0", "empty"),
        ("y", "0:1", "uses input 1"),
    ],
)
def test_an_undefined_target_is_bad_input_even_if_a_point_refutes(target, domain, message):
    with pytest.raises(xr.InputError, match=message):
        xr.prove_error(X, target, domain=domain, bound=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bound": -1}, "bound: -1 is negative"),
        ({"bound": float("nan")}, "finite"),
        ({"rtol": "tight"}, "rtol"),
        ({"norm": "1/2"}, "norm"),
        ({"against": X}, "either"),
        ({"domain": None}, "give a domain"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(xr.InputError, match=message):
        xr.prove_error(X, "x", **{"domain": "0:1", **options})


def test_a_float_bound_that_fails_only_by_its_rounding_says_so():
    assert "binary value" in repr(xr.prove_error(X, "x + 0.3", domain="0:1", bound=0.3))
    assert "binary value" not in repr(xr.prove_error(X, "x + 0.4", domain="0:1", bound=0.3))
    assert xr.prove_error(X, "x + 0.3", domain="0:1", bound="0.3")


def test_several_outputs_give_the_worst():
    pair = xr.Network.of([x, y], [x, xr.relu(y)])
    assert xr.prove_error(pair, ["x", sympy.Symbol("y")], domain="-3:1").upper == 3
    assert xr.prove_error(pair, "x", domain="0:1,0:5").upper == 5
    one_input = xr.Network.of([x], [xr.relu(x - 1), xr.relu(-x)])
    assert xr.prove_error(one_input, "0; x^2", domain="-1:2").upper == 4


def test_a_union_of_boxes_skips_what_lies_between():
    step = xr.Network.of([x], [10 * xr.relu(x) - 10 * xr.relu(x - Q("0.1"))])
    result = xr.prove_error(step, {(-1, 0): 0, ("0.1", 1): "1 + x/8"})
    assert result.lower == result.upper == Q("1/8")
    with pytest.raises(xr.InvalidCertificate, match="target"):
        reply(replay(document_of(result)), Query(target="0"))
    wrong = xr.prove_error(step, [((-1, 0), 0), ((0, 1), 1)], bound="1/2")
    assert wrong.verdict == "refuted" and 0 <= wrong.counterexample[0] < Q("0.05")


def test_networks_of_one_input_are_compared_exactly():
    result = xr.prove_error(X, against=ABSOLUTE, domain="-1/3:1")
    assert result.lower == result.upper == replay(document_of(result)).upper == Q("2/3")
    assert xr.prove_error(X, against=ABSOLUTE, domain="-1:1", bound=1).counterexample == (-1,)
    with pytest.raises(xr.InputError, match="sizes"):
        xr.prove_error(X, against=BIGGEST, domain="0:1")


def test_twenty_inputs_against_linear_and_curved_targets():
    values = xr.inputs(20)
    network = xr.Network.of(values, [reduce(lambda a, b: a + xr.relu(b - a), values[::8])])
    result = xr.prove_error(network, "max(x0, x8, x16) + abs(x19)/3", domain="-1:1")
    assert result.lower == result.upper == replay(document_of(result)).upper == Q("1/3")
    curved = xr.prove_error(network, "x0^2", domain="0:1", rtol="1/100")
    assert curved.lower <= 1 <= replay(document_of(curved)).upper <= Q("1.01")
    assert xr.prove_error(network, "sin(x0)", domain="0:1", bound="0.99").verdict == "refuted"


@pytest.mark.parametrize("target", ["sin(2*x)*y", "max(x, abs(y)) - min(y, 1/3)"])
def test_walking_cells_and_linear_bounds_agree(target, monkeypatch):
    network = random_network(1, 2, 6, 4, 2)
    walked = xr.prove_error(network, target, domain="-1:1", rtol="1/1000")
    monkeypatch.setattr(sup_error, "MAX_WALKED_INPUTS", 0)
    bounded = xr.prove_error(network, target, domain="-1:1", rtol="1/1000")
    assert walked.certificate.data != bounded.certificate.data
    assert max(walked.lower, bounded.lower) <= min(walked.upper, bounded.upper)


def test_strips_are_cut_only_where_the_formula_is_curved():
    values = xr.inputs(8)
    network = xr.Network.of(values, [sum(values) - xr.relu(values[7] - Q("1/2")) / 3])
    result = xr.prove_error(network, "x0+x1+x2+x3+x4+x5+x6+sin(x7)", domain="0:1", bound="1/10")
    [tree] = document_of(result)["witness"]["proof"][-1]["trees"]
    assert {node[1] for node in tree if node[0] == "cut"} == {7}


def test_a_network_with_many_cells_is_bounded_without_walking_them():
    network = xr.load(shared("synthetic/4-16-16-1.onnx"))
    result = xr.prove_error(network, "sin(x)*y", domain="-1:1", rtol="1/100")
    assert document_of(result)["witness"]["proof"][-1]["rule"] == "subtract"
    assert replay(document_of(result)).upper <= result.lower * Q("1.01")


def test_workers_write_the_same_certificate():
    network = xr.load(shared("synthetic/saw12.onnx"))
    network = xr.sequence(network, xr.Network.of([x], [abs(2 * x - 1)]))
    alone = xr.prove_error(network, "cos(x)", domain="-1:1")
    with ProcessPoolExecutor(2) as executor, xr.using(executor):
        together = xr.prove_error(network, "cos(x)", domain="-1:1")
    assert alone.certificate.data == together.certificate.data


def test_the_learned_index_has_a_certified_error():
    network = xr.load(shared("networks/lindex.onnx"))
    result = xr.prove_error(network, "x", domain="0:1")
    [point] = result.certificate.witness.point
    assert result.lower == result.upper == abs(Q(reference_outputs(network, [point])[0]) - point)
    assert all(abs(network(p)[0] - p[0]) <= result.upper for p in grid([(Q(0), Q(1))], 10))


def test_a_wide_sparse_construction_is_not_bounded_box_by_box(monkeypatch):
    monkeypatch.setattr("exact_relu.search.error.inexact.by_boxes", None)
    x, y = xr.inputs(2)
    chains = (xr.relu(xr.relu(xr.relu(x + y + k) - 1) - 1) for k in range(3, 200))
    network = xr.Network.of([x, y], [sum(chains) / 10**9])
    assert xr.prove_error(network, "x*y", domain=(-1, 1), bound=2)
