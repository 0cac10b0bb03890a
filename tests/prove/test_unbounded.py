"""Equality, bounds and properties on unbounded domains."""

import json
from math import inf
from pathlib import Path
from random import Random

import oracle
import pytest
from support import altered, document_of, reference_outputs, replay

import exact_relu as xr
from exact_relu import InputError, InvalidCertificate, Network, relu
from exact_relu.network.domain import enclosed

[T] = xr.inputs(1)
CLIP = Network.of([T], [relu(T) - relu(T - 1)])
RAMP = Network.of([T], [relu(T)])


def top(a, b):
    return (relu(a + b) - relu(-a - b) + abs(a - b)) / 2


def five():
    """Bakaev, Brunck, Hertrich, Stade and Yehudayoff's maximum in two hidden layers."""
    a, b, c, d, e = xs = xr.inputs(5)
    sides = (a, b, c, d), (b, a, c, d), (c, d, a, b), (d, c, a, b)
    pairs = top(a + b, c + d)
    added = sum(top(top(2 * e, p + q), top(p, r) + top(p, s)) for p, q, r, s in sides)
    taken = sum(top(top(2 * e, p + q), pairs) for p in (a, b) for q in (c, d))
    return Network.of(xs, [(added + top(2 * e, pairs) - taken) / 2])


def bumped(count, far, height=1):
    """The maximum, but for a bump between far and far + 2 in the first input."""
    xs = xr.inputs(count)
    [most], x = xr.gadgets.maximum(count)(xs), xs[0] - far
    return Network.of(xs, [most + height * (relu(x) - 2 * relu(x - 1) + relu(x - 2))])


def test_two_hidden_layers_give_the_maximum_of_five():
    network = five()
    assert network.depth == 2
    assert xr.prove_error(network, "max(x0, x1, x2, x3, x4)", domain="R^5").upper == 0
    assert xr.prove_error(network, against=xr.gadgets.maximum(5), domain="R", bound=0)
    assert xr.prove_order(network, 1)


def test_ranks_need_no_comparators():
    a, b, c = xs = xr.inputs(3)
    most, least = top(top(a, b), top(b, c)), -top(top(-a, -b), top(-b, -c))
    network = Network.of(xs, [most, a + b + c - most - least, least])
    proved = xr.prove_order(network, [1, 2, 3])
    assert proved
    for ranks in [1, 1, 3], [1, 3, 3], [2, 2, 3], [1, 2, 2]:
        with pytest.raises(InvalidCertificate):
            replay(altered(document_of(proved), {"claim.ranks": ranks}))


@pytest.mark.parametrize("far", [10**9, 10**30])
@pytest.mark.parametrize("count", [1, 3])
def test_a_network_that_is_wrong_only_far_out_is_refuted_and_cannot_be_proved(count, far):
    wrong, most = bumped(count, far), xr.gadgets.maximum(count)
    at_most_first = {
        "given": lambda *x: [xr.between(0, x[0] - other, None) for other in x[1:]],
        "shows": lambda *v: [xr.between(None, v[-1] - v[0], 0)],
    }
    for ask in (
        lambda net: xr.prove_error(net, against=most, domain="R", bound=0),
        lambda net: xr.prove_order(net, 1),
        lambda net: xr.prove_contract(net, **at_most_first),
    ):
        refuted = ask(wrong)
        assert reference_outputs(wrong, x := refuted.counterexample)[0] > max(x) >= x[0] > far
        forged = document_of(ask(bumped(count, far, height=0)))
        forged["claim"]["network"] = document_of(refuted)["claim"]["network"]
        with pytest.raises(InvalidCertificate):
            replay(forged)
    assert xr.prove_error(wrong, against=most, domain="R").upper == 1


def test_no_face_and_no_core_can_be_left_out():
    proved = document_of(xr.prove_range(CLIP, "R", within="0:1"))
    core, cone = proved["witness"]["proofs"][0]
    for wrong in relu(T - 10**9), -relu(-T - 10**9), 9 * relu(1 - abs(4 * T)):
        network = Network.of([T], [CLIP([T])[0] + wrong])
        false = document_of(xr.prove_range(network, "R", within="0:1"))["claim"]["network"]
        walks = [{"rule": "split", "tree": ["cells"]}] * 2
        for step in (
            cone,
            *(
                {"rule": "cone", "splits": walks[:n], **own}
                for n in range(3)
                for own in ({}, {"core": 0})
            ),
        ):
            with pytest.raises(InvalidCertificate):
                replay(altered(proved, {"claim.network": false, "witness.proofs.0": [core, step]}))


@pytest.mark.parametrize("seed", range(12))
def test_ranges_agree_with_z3(seed):
    chance, count = Random(seed), 1 + seed % 3
    xs = values = xr.inputs(count)
    for _ in range(2):
        sums = (
            sum(chance.randint(-2, 2) * v for v in values) + chance.randint(-9, 9) for _ in "abc"
        )
        values = list(map(relu, sums))
    network = Network.of(xs, [values[0] - values[1] * (seed % 2) - 3 * relu(1 - values[2])])
    domain = ["R", *chance.choices(["R", "2:inf", "-inf:-3", "1:4", "5:5"], k=count - 1)]
    where = ["x0 + x1 >= 1"] * (count > 1 and seed % 4 == 0)
    result = xr.prove_range(network, domain, where=where)
    assert result and oracle.is_true(document_of(result))
    if result.lower > -inf:
        assert xr.prove_range(network, domain, where=where, within=(result.lower, None))
        above = (result.lower + xr.rational("1e-40"), None)
        assert xr.prove_range(network, domain, where=where, within=above).verdict == "refuted"


def test_an_infinite_end_has_a_ray_in_the_domain():
    result = xr.prove_range(RAMP, (None, inf))
    assert (result.lower, result.upper) == (0, inf)
    assert result.facts["greatest_at"].direction[0] > 0
    for changes in (
        {"claim.greatest_at.direction": ["0"]},
        {"claim.greatest_at.direction": ["-1"]},
        {"claim.domain.0.1": "1e30"},
        {"claim.where": [{"value": [["2", ["x0"]]], "hi": "1e30"}]},
        {"claim.upper": "1e30"},
        {"claim.greatest_at": ["1e30"]},
    ):
        with pytest.raises(InvalidCertificate):
            replay(altered(document_of(result), changes))
    assert xr.prove_error(RAMP, against=CLIP, domain="R").lower == inf
    assert xr.prove_error(RAMP, against=CLIP, domain="(-inf, 3]").upper == 2


def test_slopes_are_those_far_out():
    x, y = xs = xr.inputs(2)
    network = Network.of(xs, [x + y - 4 * relu(x - y - 10**30)])
    assert xr.prove_lipschitz(network, "R").upper == 8
    assert xr.prove_lipschitz(network, "R", where="x <= y").upper == 2
    assert xr.prove_lipschitz(network, "R x [3, 3]").upper == 3
    assert xr.prove_monotone(network, "R", increasing=1)
    for ask in (
        lambda **rest: xr.prove_lipschitz(network, bound=7, **rest),
        lambda **rest: xr.prove_monotone(network, increasing=0, **rest),
    ):
        refuted, proved = ask(domain="R"), ask(domain="(-inf, 1e30] x [0, 5]")
        a, b = refuted.facts["second_point"]
        assert a - b > 10**30 and "on R^2" in refuted.statement
        assert ask(domain="0:1", certificate=proved)
        with pytest.raises(InvalidCertificate):
            ask(domain="R", certificate=proved)
        with pytest.raises(InvalidCertificate):
            replay(altered(document_of(proved), {"claim.domain.1.0": None}))


def test_a_deep_tent_stays_bounded_on_the_whole_line():
    deep = xr.repeat(Network.of([T], [2 * relu(T) - 4 * relu(T - "1/2")]), 40)
    assert xr.prove_range(deep, "R", within="0:1")


def test_an_infinite_end_does_not_hide_the_sliver_past_an_irrational_one():
    cliff = Network.of([T], [10**60 * relu(T - enclosed("pi")[1]) - relu(-T)])
    assert xr.prove_range(cliff, "-inf:pi").verdict == "undecided"
    assert xr.prove_range(RAMP, "pi:inf").upper == inf


def spec(*assertions):
    declared = "(declare-const X_0 Real) (declare-const Y_0 Real)"
    Path("spec.vnnlib").write_text(declared + "".join(f"(assert {own})" for own in assertions))
    return "spec.vnnlib"


@pytest.mark.parametrize(
    ("assertions", "verdict"),
    [
        (["(> Y_0 1)"], "proved"),
        (["(>= Y_0 1)"], "refuted"),
        (["(>= Y_0 2)"], "proved"),  # Scaled, this holds at t = 0.
        (["(< X_0 1)", "(>= Y_0 1)"], "proved"),
        (["(<= X_0 1)", "(>= Y_0 1)"], "refuted"),
        (["(>= X_0 1e30)", "(= Y_0 1)"], "refuted"),
        (["(>= Y_0 (+ X_0 1))", "(<= Y_0 X_0)"], "proved"),
        (["(or (and (<= 0 X_0 1) (> Y_0 X_0)) (and (>= X_0 2) (>= Y_0 X_0)))"], "proved"),
        (["(or (and (<= 0 X_0 1) (>= Y_0 X_0)) (and (>= X_0 2) (>= Y_0 X_0)))"], "refuted"),
    ],
)
def test_an_input_of_a_property_may_lack_bounds(assertions, verdict, certify):
    result = xr.prove_property(CLIP, spec(*assertions))
    assert result.verdict == verdict and oracle.is_true(document_of(result))
    assert any("X_0 has no" in note for note in result.notes)
    assert xr.prove_property(CLIP, "spec.vnnlib", certificate=result).verdict == verdict


@pytest.mark.parametrize(
    "question",
    ["range clip.json", "range clip.json --within 0:1", "error clip.json --target 1/2 --bound 1/2"],
)
def test_a_proof_on_r_answers_for_a_box_and_never_the_reverse(question, certify):
    xr.save(CLIP, "clip.json")
    domains = {"box.json": "-1e30:1e30", "ray.json": "[-1e30, inf)", "line.json": "R"}
    for own, (name, domain) in enumerate(domains.items()):
        assert certify(*question.split(), "--domain", domain, "-o", name).status == 0
        for asked, other in enumerate(domains.values()):
            status = 0 if asked <= own else 4
            assert certify(*question.split(), "--domain", other, "--from", name).status == status
            assert certify("check", name, "--domain", other).status == status


def test_stored_rays_and_counterexamples_answer_only_where_they_lie():
    for ask in (
        lambda **rest: xr.prove_range(RAMP, **rest),
        lambda **rest: xr.prove_range(RAMP, within="0:9", **rest),
        lambda **rest: xr.prove_error(RAMP, "0", **rest),
        lambda **rest: xr.prove_error(RAMP, "0", bound=9, **rest),
    ):
        stored = ask(domain="R")
        assert "on [-1, inf)" in ask(domain="-1:inf", certificate=stored).statement
        with pytest.raises(InvalidCertificate):
            ask(domain="-inf:9", certificate=stored)
    with pytest.raises(InvalidCertificate):
        xr.prove_range(RAMP, "R", within="0:1e99", certificate=xr.prove_range(RAMP, "R"))
    with pytest.raises(InvalidCertificate):
        xr.prove_error(
            RAMP, "0", domain="R", bound=9, certificate=xr.prove_error(RAMP, "0", domain="R")
        )


def test_a_counterexample_may_lie_beyond_the_models_own_type(certify):
    xr.save(RAMP, "ramp.onnx")
    assert xr.prove_range("ramp.onnx", "R", within="0:1e400").counterexample[0] > 10**400


def test_json_and_the_report_spell_an_infinite_end(certify):
    xr.save(RAMP, "ramp.json")
    printed = certify("range", "ramp.json", "--domain", "R", "--json", "-o", "range.json").out
    assert [json.loads(printed)[end] for end in ("lower", "upper")] == ["0", "inf"]
    assert certify("report", "range.json", "-o", "page.html").status == 0
    assert "[0, inf)" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("job", "options", "cause"),
    [
        (xr.prove_error, {"target": "sin(x)"}, "piecewise linear"),
        (xr.prove_error, {"target": "1", "relative": True}, "relative"),
        (xr.prove_error, {"target": "1", "norm": 1}, "L_p"),
        (xr.prove_range, {"arithmetic": "float32"}, "real arithmetic"),
        (xr.prove_regions, {}, "needs a bounded domain"),
        (xr.prove_rounding, {"arithmetic": "float32"}, "needs a bounded domain"),
    ],
)
def test_what_needs_a_box_says_so(job, options, cause):
    with pytest.raises(InputError, match=cause):
        job(CLIP, domain="0:inf", **options)


def test_an_interval_may_have_irrational_ends(certify):
    xr.save(RAMP, "ramp.json")
    ask = "range", "ramp.json", "--within", "0:pi", "--domain"
    assert certify(*ask, "0:3.14159", "-o", "in.json").status == 0
    assert certify(*ask, "0:3.1416", "-o", "out.json").status == 1
    assert certify(*ask, f"0:{sum(enclosed('pi')) / 2}").status == 3
    assert certify("check", "in.json", "--within", "0:pi").status == 0
    assert certify("check", "out.json", "--within", "0:pi").status == 1
    assert certify("check", "in.json", "--within", "0:pi-1e-9").status == 4


def test_a_walk_over_the_cells_of_many_inputs_keeps_to_its_time_limit():
    xs, chance = xr.inputs(10), Random(0)
    neurons = (relu(sum(chance.randint(1, 9) * x for x in xs) - k) for k in range(8))
    result = xr.prove_monotone(Network.of(xs, [sum(neurons)]), "R", increasing=0, timeout=0.3)
    assert result.verdict == "undecided" and "time limit" in result.statement
