from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from itertools import product
from math import inf

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from oracle import exact as oracle
from small_networks import degenerate_problems, gaussian_network
from support import document_of, replay, shared

import exact_relu as xr
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.graph.nodes import Dense, Relu
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.inexact.block import graph_with
from exact_relu.kernel.inexact.heads import Softmax
from exact_relu.kernel.inexact.nodes import Function, Normalize, Product
from exact_relu.kernel.linear.gradient_cases import Gradients
from exact_relu.kernel.linear.steepness import Fall
from exact_relu.prove import monotone
from exact_relu.search.inexact.floats import bend as in_floats
from exact_relu.search.linear import gradient_search, gradient_tree

WAYS = {
    "cells": [(gradient_search, "FEW_NEURONS", inf), (gradient_search, "CEILING_NEURONS", -1)],
    "sides": (SIDES := [(gradient_search, "MAX_WALKED_INPUTS", 0)]),
    "halves": [*SIDES, (gradient_tree, "OPEN_FOR_EACH_INPUT", 0)],
    "unsampled": [*SIDES, (gradient_tree.GradientTree, "_sample", lambda _: None)],
    "rationals": [*SIDES, (monotone, "confidently", lambda attempt: attempt(True))],
}


def by(way, prove, *arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        for change in WAYS[way]:
            patch.setattr(*change)
        return prove(*arguments, **options)


def tensor(values):
    array = np.array(values, dtype=object)
    return Tensor("rational", array.shape, tuple(map(xr.rational, array.flat)))


def chain(*parts):
    """A graph of (weights, bias) pairs and the names of other nodes, or formulas."""
    nodes, size = [], 0
    for part in parts:
        place = {"sources": (len(nodes),), "shape": (size,)}
        if isinstance(part, tuple):
            place["shape"] = (size := len(part[1]),)
            nodes.append(Dense(**place, weights=tensor(part[0]), bias=tensor(part[1])))
        elif part == "normalize":
            variances = tensor(range(2, size + 2))
            nodes.append(Normalize(**place, weights=tensor([1] * size), variances=variances))
        elif part == "product":
            nodes.append(Product(**place | {"shape": (size := size // 2,)}))
        elif kind := {"relu": Relu, "softmax": Softmax}.get(part):
            nodes.append(kind(**place))
        else:
            nodes.append(Function(**place, formula=Formula(part)))
    return xr.Network(graph_with(len(parts[0][0][0]), nodes, "rational"))


CONSTRAINTS = [None, "x0 + x1 <= 1/2", "-1/2 <= x0 - 2*x1 <= 0", ["x0 + x1 >= 0", "x0 <= x1"]]


def problem_with(problem, where):
    arrays, box = problem
    assume(len(box) > 1 or where is None)
    network = chain(*[part for layer in arrays for part in (layer, "relu")][:-1])
    try:
        return network, box, xr.regions(network, box, where=where)
    except xr.InputError:  # The constraints leave no interior.
        assume(False)


@pytest.mark.parametrize("way", WAYS)
@given(degenerate_problems(3), st.sampled_from(CONSTRAINTS), st.booleans(), st.data())
def test_the_verdict_is_that_of_z3(way, problem, where, rises, data):
    network, box, _ = problem_with(problem, where)
    assume(free := [axis for axis, (lo, hi) in enumerate(box) if lo < hi])
    named = {"increasing" if rises else "decreasing": data.draw(st.sampled_from(free))}
    result = by(way, xr.prove_monotone, network, box, where=where, **named)
    assert getattr(oracle, result.kind)(document_of(result)["claim"], None)


@pytest.mark.parametrize("way", ["cells", "sides", "halves"])
@given(degenerate_problems(3), st.sampled_from(CONSTRAINTS[1:]))
def test_constants_and_counts_under_constraints_are_those_of_z3(way, problem, where):
    network, box, _ = problem_with(problem, where)
    result = by(way, xr.prove_lipschitz, network, box, where=where)
    assert result.lower == result.upper and oracle.lipschitz(document_of(result)["claim"], None)
    assert oracle.regions(document_of(xr.prove_regions(network, box, where=where))["claim"], None)


def test_regions_fill_what_the_constraints_leave():
    network, options = gaussian_network((2, 24, 24, 1)), {"where": "x + 2*y <= 1"}
    found = xr.regions(network, "x=-1:3,y=-1:1", **options)
    assert sum(region.volume for region in found) == 4
    assert xr.prove_regions(network, "x=-1:3,y=-1:1", **options).count == len(found)
    [line] = xr.regions(network, "x=-1:3,y=1/2:1/2", **options).pieces()
    assert (line.knots[0], line.knots[-1]) == (-1, 0)
    with pytest.raises(xr.InputError, match="not in the domain"):
        found.locate((2, 0))


STEP = chain(([[1, 1], [1, 1]], [0, "-1/2"]), "relu", ([[1, -1]], [0]))
"""It rises in both inputs while their sum is between 0 and 1/2, and is level elsewhere."""
TENT = chain(([[1, 1], [1, 1]], [0, "-1/2"]), "relu", ([[1, -2]], [0]))


@pytest.mark.parametrize("way", WAYS)
def test_a_slope_that_cancels_is_proved_and_a_sliver_that_floats_cannot_see_is_found(way):
    assert by(way, xr.prove_monotone, STEP, (-1, 1), increasing=[0, 1])
    assert by(way, xr.prove_monotone, STEP, (1, 2), increasing=0, decreasing=0)
    tiny = Fraction(1, 10**40)
    dip = chain(([[1, 1]] * 2, ["-1/3", Fraction(-1, 3) - tiny]), "relu", ([[-tiny, tiny]], [0]))
    assert by(way, xr.prove_monotone, dip, (-1, 1), increasing=1).verdict == "refuted"


def test_a_weight_that_is_zero_in_floats_still_has_its_sign():
    document = document_of(xr.prove_monotone(chain(([["-1e-400"]], [0])), (0, 1), decreasing=0))
    document["claim"] |= {"increasing": [0], "decreasing": []}
    document["witness"]["proofs"] = [{"cases": ["bound"]}]
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("bend", [["relu"], ["normalize", "relu"], ["tanh(x)"]])
def test_positive_weights_need_one_bound(bend):
    random = np.random.default_rng(0)
    layers = [(random.random((m, n)), random.normal(size=m)) for n, m in [(9, 30), (30, 30)]]
    network = chain(layers[0], *bend, layers[1], *bend, (-random.random((1, 30)), [0]))
    result = xr.prove_monotone(network, (-9, 9), decreasing=range(9))
    assert [own["cases"] for own in document_of(result)["witness"]["proofs"]] == [["bound"]] * 9


TWICE = ([[1], [1]], [0, 0])
CURVED = {
    # Each network rises up to its turn, which is worked by hand, and falls after it.
    "tanh": (chain(([[2], [1]], [0, 0]), "tanh(x)", ([[1, -1]], [0])), 0.5306),
    "product": (chain(([[1], [-1]], [0, 1]), "product"), 0.5),
    "sine": (chain(([[3]], [0]), "sin(x)"), 0.5236),
    "normalize": (chain(([[1], [1]], [0, "-1/2"]), "normalize", "relu", ([[1, -2]], [0])), 0.5),
    "softmax": (
        chain(([[1], [2]], [0, -1]), "relu", ([[0, 1], [1, 0]], [0, 0]), "softmax").output(1),
        0.5,
    ),
    "saturated": (chain(([[1], [1]], [0, "-1/2"]), "relu", ([[1, -2]], [900]), "sigmoid(x)"), 0.5),
}


@pytest.mark.parametrize("way", ["sides", "unsampled"])
@pytest.mark.parametrize(("network", "turn"), CURVED.values(), ids=CURVED)
def test_a_curve_is_monotone_on_each_side_of_its_turn(network, turn, way):
    below, above = (0, turn - 0.001), (turn + 0.001, 1)
    assert by(way, xr.prove_monotone, network, above, decreasing=0, timeout=20)
    document = document_of(by(way, xr.prove_monotone, network, below, increasing=0, timeout=20))
    across = by(way, xr.prove_monotone, network, (0, above[0]), increasing=0, timeout=20)
    assert across.verdict == "refuted" and across.facts["second_point"][0] > turn - 0.0001
    document["claim"]["domain"][0][1] = str(Fraction(above[0]))
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("bend", ["tanh(x)", "sigmoid(x)", "x*sigmoid(x)", "product"])
def test_a_bound_through_curves_holds_for_every_difference_quotient(bend):
    random = np.random.default_rng(0)
    shapes = [(6, 2), (4, 3 if bend == "product" else 6), (2, 4)]
    first, second, last = ((random.normal(size=own), random.normal(size=own[0])) for own in shapes)
    graph = chain(first, bend, second, "normalize", "relu", last, "sin(x)").block
    for axis, sign, width in product((0, 1), (1, -1), (1, 1 / 16)):
        centre, step = random.normal(size=2), width / 64 * np.eye(2)[axis]
        box = tuple((xr.rational(x - width), xr.rational(x + width)) for x in centre)
        engine = Gradients(graph, box, (), Fall(axis, sign), False)
        [bounds], _ = engine.bounds(engine.relaxed([engine.whole]))
        points = centre + random.uniform(-0.98, 0.98, (200, 2)) * width
        before, after = (graph.values(x, in_floats)[-1] for x in (points, points + step))
        assert ((sign * (before - after) / step[axis]).max(axis=0) <= bounds + 1e-9).all()
        assert np.isfinite(bounds).all()


def test_a_function_with_a_pole_is_not_monotone():
    document = document_of(xr.prove_monotone(chain(([[1]], [0]), "1/x"), (1, 2), decreasing=0))
    document["claim"]["domain"] = [["-1", "2"]]
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_terms_that_cancel_in_floats_leave_no_verdict():
    network = chain(TWICE, "tanh(x)", ([[1, -1]], [0]))
    assert xr.prove_monotone(network, (0, 1), increasing=0, timeout=0.3).verdict == "undecided"


@pytest.mark.parametrize("way", ["cells", "sides"])
@pytest.mark.parametrize(
    "change",
    [
        {"where": []},
        {"where": [{"value": [["1", ["x0"]], ["1", ["x1"]]], "lo": "3/4", "hi": "3/4"}]},
        {"increasing": [], "decreasing": [0]},
        {"increasing": [0, 1]},
        {"increasing": []},
        {"increasing": [2]},
        {"domain": [["0", "0"], ["-1", "1"]]},
        {"names": ["x"]},
    ],
)
def test_an_altered_proof_is_invalid(change, way):
    result = by(way, xr.prove_monotone, TENT, (-1, 1), increasing=0, where="x + y <= 1/2")
    (document := document_of(result))["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_an_equality_does_not_empty_every_case():
    """On the plane y = z the network falls in x, yet the plane has no volume."""
    network = chain(([[-1, 0, 0]], [0]))
    document = document_of(xr.prove_monotone(network, (0, 1), decreasing=0))
    plane = {"value": [["1", ["x1"]], ["-1", ["x2"]]], "lo": "0", "hi": "0"}
    document["claim"] |= {"increasing": [0], "decreasing": [], "where": [plane]}
    document["witness"]["proofs"] = [{"cases": [[[0, "1"], [1, "1"]]], "inside": ["1/2"] * 3}]
    with pytest.raises(xr.InvalidCertificate, match="interior"):
        replay(document)


@pytest.mark.parametrize(
    "change",
    [
        {"expected": "decreasing"},
        {"input": 1},
        {"output": 1},
        {"counterexample": ["0", "1"], "second_point": ["0", "1"]},
        {"counterexample": ["0", "1/2"], "second_point": ["1/4", "1"]},
        {"counterexample": ["1/2", "0"], "second_point": ["1/4", "0"]},
        {"counterexample": ["1", "1"], "second_point": ["2", "1"]},
        {"counterexample": ["-1", "0"], "second_point": ["0", "0"]},
        {"where": [{"value": [["1", ["x0"]], ["1", ["x1"]]], "hi": "1/2"}]},
    ],
)
def test_an_altered_refutation_is_invalid(change):
    document = document_of(xr.prove_monotone(TENT, (-1, 1), increasing=0))
    document["claim"] |= change
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_a_certificate_answers_only_what_follows_from_it(tmp_path):
    xr.prove_monotone(STEP, "x=-1:1,y=-1:1", increasing="x, y").save(proof := tmp_path / "a")
    xr.prove_monotone(TENT, (-1, 1), increasing=0).save(broken := tmp_path / "b")
    assert "as y rises" in repr(xr.prove_monotone(STEP, (0, 1), increasing=1, certificate=proof))
    wider = xr.prove_monotone(TENT, (-2, 2), increasing=[0, 1], certificate=broken)
    assert wider.verdict == "refuted"
    for network, domain, options in [
        (STEP, (-1, 1), {"decreasing": 0, "certificate": proof}),
        (STEP, (-1, 2), {"increasing": 0, "certificate": proof}),
        (STEP, "y=-1:1,x=-1:1", {"increasing": "x", "certificate": proof}),
        (TENT, (-1, 1), {"increasing": 0, "certificate": proof}),
        (TENT, (-1, 1), {"increasing": 1, "certificate": broken}),
        (TENT, (-1, 1), {"decreasing": 0, "certificate": broken}),
        (TENT, (-1, 0), {"increasing": 0, "certificate": broken}),
        (TENT, (-1, 1), {"increasing": 0, "where": "x + y <= 0", "certificate": broken}),
    ]:
        with pytest.raises(xr.InvalidCertificate):
            xr.prove_monotone(network, domain, **options)


@pytest.mark.parametrize("prove", [xr.prove_lipschitz, xr.prove_regions])
def test_a_certificate_under_constraints_does_not_answer_for_the_box(prove, tmp_path):
    prove(TENT, (-1, 1), where="x + y <= 0").save(path := tmp_path / "a")
    assert prove(TENT, (-1, 1), where="2*x <= -2*y", certificate=path)
    with pytest.raises(xr.InvalidCertificate, match="constraints"):
        prove(TENT, (-1, 1), certificate=path)


def test_rounded_weights_are_compared_only_where_the_constraints_hold():
    network = xr.Network.from_arrays([([["1/3", "1/3"]], [0])])
    result = xr.quantize(network, to="fixed:2", domain=(0, 6), where="x + y <= 6")
    assert result.upper == Fraction(1, 2)


@pytest.mark.parametrize(
    ("network", "domain", "options", "words"),
    [
        (STEP, (0, 1), {}, "name an input"),
        (STEP, "a=0:1,b=0:1", {"increasing": "c"}, "no input 'c': give a, b, or an index"),
        (STEP, (0, 1), {"increasing": -1}, "from 0 to 1"),
        (STEP, "a=0:0,b=0:1", {"increasing": "a"}, "pins a"),
        (STEP, (0, 1), {"increasing": 0, "where": "x + y = 1"}, "no interior"),
        (STEP, (0, 1), {"increasing": 0, "where": "x + y <= 0"}, "no interior"),
        (STEP, (0, 1), {"increasing": 0, "where": "x + y <= -1"}, "no input of the domain"),
        (STEP, (0, 1), {"increasing": 0, "arithmetic": "float32"}, "about real numbers"),
        (chain(([[1]] * 3, [0] * 3), "softmax"), (0, 1), {"increasing": 0}, "logits"),
    ],
)
def test_bad_questions_are_refused(network, domain, options, words):
    with pytest.raises(xr.InputError, match=words):
        xr.prove_monotone(network, domain, **options)


def test_a_lipschitz_constant_of_curves_or_of_runs_is_refused():
    with pytest.raises(xr.InputError, match=r"^this job needs a rational .* has tanh\(x\)$"):
        xr.prove_lipschitz(CURVED["tanh"][0], (0, 1))
    with pytest.raises(xr.InputError, match=r"^a Lipschitz constant is about real numbers"):
        xr.prove_lipschitz(STEP, (0, 1), arithmetic="float32")


@pytest.mark.parametrize(
    "ask",
    [
        lambda: by("sides", xr.prove_lipschitz, STEP, (0, 1)),
        lambda: xr.prove_lipschitz(STEP, (0, 1), bound=0),
        lambda: by("sides", xr.prove_monotone, STEP, (0, 1), increasing=0),
        lambda: xr.prove_monotone(STEP, (0, 1), decreasing=0),
    ],
)
def test_the_kernel_refuses_a_claim_about_the_slopes_of_runs(ask):
    layers = xr.Network.from_layers(STEP.layers)
    runs = document_of(xr.prove_range(layers, (0, 1), arithmetic="float32"))["claim"]["network"]
    assert "runs" in str(runs)
    (document := document_of(ask()))["claim"]["network"] = runs
    with pytest.raises(xr.InvalidCertificate, match="runs"):
        replay(document)


def test_irrational_ends_are_covered():
    assert xr.prove_monotone(STEP, "-pi:pi", increasing=0)
    assert xr.prove_monotone(TENT, "-pi:pi", increasing=0).verdict == "refuted"


def test_units_do_not_change_the_tree():
    first, last = np.array([[1, 1 / 4, 0], [1, 0, 1 / 4]]), np.array([1, -0.4])

    def size(units, unit):
        network = chain((first / units, [0, 0]), "tanh(x)", ([last * unit], [0]))
        result = xr.prove_monotone(network, [(-u, u) for u in units], increasing=0)
        return len(document_of(result)["witness"]["proofs"][0]["cases"])

    big = 2**40
    sizes = size([1, 1, 1], 1), size([big, 1, 1], 1), size([1, big, 1], 1), size([1, 1, 1], 1 / big)
    assert len(set(sizes)) == 1 and sizes[0] > 1


def test_workers_write_the_same_certificate(monkeypatch):
    monkeypatch.setattr(gradient_tree, "CASES_IN_A_TASK", 1)
    network, domain = CURVED["tanh"][0], (0, "1/2")
    with ProcessPoolExecutor(2) as pool, xr.using(pool):
        spread = xr.prove_monotone(network, domain, increasing=0)
    assert document_of(spread) == document_of(xr.prove_monotone(network, domain, increasing=0))


def test_a_surrogate_of_the_gas_law_falls_in_temperature_and_not_in_amount():
    network, domain = xr.load(shared("models/gas.onnx")), "n=1:5,T=250:400,V=0.02:0.1"
    assert xr.prove_monotone(network, domain, increasing="n")
    assert xr.prove_monotone(network, domain, increasing=["n", "T"]).facts["input"] == 1
