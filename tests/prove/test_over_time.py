"""The range of a recurrent network for all time, and claims about one step."""

import itertools
from functools import cache

import numpy as np
import pytest
import z3
from plants import CURVED_HEATER, HEATER, system
from smt import real, satisfiable, smt_outputs
from support import altered, document_of, replay

import exact_relu as xr
from exact_relu.kernel.numbers import Rational


def linear(*rows):
    return xr.Network.from_arrays([(rows, None)]).recurrent(len(rows[0]) - 1)


ACCUMULATOR = linear([1, 1], [1, 1])
LEAK = linear([1, "1/2"], [1, "1/2"])


def seeded(seed):
    """Weights up to 1/2, in a step of one input, one output and two states."""
    random = np.random.default_rng(seed)
    layers = [(random.integers(-8, 9, (3, 3)) / 16, random.integers(0, 3, 3) / 8) for _ in "12"]
    return xr.Network.from_arrays(layers).recurrent(2)


def leaves_by_z3(network, lo, hi, steps):
    def condition(inputs):
        state, ways = [real(0)] * network.state, []
        for u in inputs:
            y, *state = smt_outputs(network, [u, *state])
            ways += [y < real(lo), y > real(hi)]
        return z3.Or(ways)

    return satisfiable([(-1, 1)] * steps, condition)


@pytest.mark.parametrize("seed", range(6))
def test_z3_finds_no_sequence_outside_the_range_and_agrees_on_narrower_ones(seed):
    result = xr.prove_range(network := seeded(seed), (-1, 1))
    lo, hi = result.facts["lower"], result.facts["upper"]
    assert not leaves_by_z3(network, lo, hi, 4)
    narrower = lo + (hi - lo) / 8, hi
    assert leaves_by_z3(network, *narrower, 4)
    refuted = xr.prove_range(network, (-1, 1), within=narrower)
    assert network.simulate(refuted.facts["sequence"])[-1][0] < narrower[0]


def test_the_heater_s_range_is_tight():
    result = xr.prove_range(xr.approximate_system(CURVED_HEATER, "0.01").network, "u=0:10")
    assert 19.99 < result.lower <= 20 and 50.46 < result.upper < 50.48


def test_an_oscillation_needs_several_steps_at_once():
    spring = xr.approximate_system(system("1.2*y[t-1] - 0.5*y[t-2] + u", weights=None), "0.01")
    total = sum(abs(y) for [y] in spring.network.simulate([1] + [0] * 80))
    result = xr.prove_range(spring.network, (-1, 1), arithmetic="float32")
    assert total < result.upper < 1.01 * total
    assert all(own.steps > 1 for own in result.certificate.witness.inductions)


def test_bounds_that_are_approached_or_attained_are_proved():
    assert xr.prove_range(LEAK, (0, 1), within=(0, 2))
    exact = xr.approximate_system(HEATER, "0.01", arithmetic="real").network
    assert xr.prove_range(exact, (0, 10), within=(20, 60))
    assert xr.prove_range(LEAK, (0, 1), within=(0, "1.99999")).verdict == "refuted"


@pytest.mark.slow
def test_an_accumulator_is_never_bounded():
    result = xr.prove_range(ACCUMULATOR, (0, "1/1000"))
    assert result.verdict == "undecided" and result.upper is None
    for arithmetic in ("real", "float32"):
        refuted = xr.prove_range(ACCUMULATOR, (-1, 1), within=(None, 300), arithmetic=arithmetic)
        assert refuted.verdict == "refuted" and len(refuted.facts["sequence"]) == 301


def test_a_bound_that_only_real_numbers_keep_needs_an_arithmetic(tmp_path):
    scaled = linear([Rational(11184811, 2**25), 0], [0, 0])
    xr.save(scaled, path := tmp_path / "third.onnx")
    [[top]] = scaled.simulate([Rational(7, 8)])
    with pytest.raises(xr.InputError, match="fails in a float32 run"):
        xr.prove_range(path, (0, "7/8"), within=(None, top))
    assert xr.prove_range(path, (0, "7/8"), within=(None, top), arithmetic="real")


@cache
def certificate(name):
    options = {"runs": {"arithmetic": "float16"}, "broken": {"within": (0, "3/2")}}.get(name, {})
    return document_of(xr.prove_range(LEAK, (0, 1), **options))


OWN = "witness.inductions.0."


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("real", {"claim.upper": "1.9"}, "an end has no induction"),
        ("real", {"claim.lower": "0.1"}, "an end has no induction"),
        ("real", {"witness.inductions": []}, "an end has no induction"),
        ("real", {OWN + "bounds": [None, None]}, "an end has no induction"),
        ("real", {"claim.upper": "1.9", OWN + "bounds.1": "1.9"}, "leave a failure open"),
        ("real", {OWN + "states": [["-1", "1.9"]]}, "leave a failure open"),
        # This box is kept, but the state does not start in it.
        ("real", {"claim.domain": [["0.9", "1"]], OWN + "states.0.0": "1.7"}, "failure open"),
        ("real", {OWN + "states": [["1", "0"]]}, "empty"),
        ("real", {OWN + "states": []}, "0 ranges"),
        ("real", {OWN + "steps": 0}, "the steps are not from 1"),
        ("real", {OWN + "onward": []}, "no steps"),
        ("real", {"claim.domain": [["0", "1.1"]]}, "leave a failure open"),
        ("real", {"claim.domain": [["0", "1"]] * 2}, "2 ranges"),
        ("real", {"claim.network.layers.0.weights.3.2": "1"}, "leave a failure open"),
        ("real", {"claim.network.state": 0}, "not recurrent"),
        ("runs", {"claim.network.runs.arithmetic": "bfloat16"}, "leave a failure open"),
        ("broken", {"claim.upper": "2"}, "within bounds"),
        ("broken", {"claim.sequence": [["1"]]}, "within bounds"),
        ("broken", {"claim.sequence": [["2"]]}, "leaves the domain"),
        ("broken", {"claim.sequence": []}, "is empty"),
    ],
)
def test_an_altered_certificate_is_rejected(name, changes, message):
    replay(certificate(name))
    with pytest.raises(xr.InvalidCertificate, match=message):
        replay(altered(certificate(name), changes))


def test_a_certificate_answers_only_what_it_shows():
    proved, broken = (xr.prove_range(LEAK, (0, 1), within=span) for span in (None, (0, "3/2")))
    assert xr.prove_range(LEAK, (0, "1/2"), within=(-1, 3), certificate=proved).upper == 3
    assert xr.prove_range(LEAK, (0, 2), within=(0, 1), certificate=broken).verdict == "refuted"
    one_end = xr.prove_range(LEAK, (0, 1), within=(None, 3))
    one_step = xr.prove_range(LEAK, (0, 1), step=True)
    for stored, network, domain, options in [
        (proved, LEAK, (0, 2), {}),
        (proved, LEAK, (0, 1), {"within": (-1, 2)}),
        (proved, LEAK, (0, 1), {"arithmetic": "float32"}),
        (proved, LEAK, (0, 1), {"step": True}),
        (proved, ACCUMULATOR, (0, 1), {}),
        (broken, LEAK, (0, "1/2"), {"within": (0, "3/2")}),
        (broken, LEAK, (0, 1), {"within": (0, "1.9")}),
        (one_end, LEAK, (0, 1), {}),
        (one_step, LEAK, (0, 1), {"within": (0, "3/2")}),
    ]:
        with pytest.raises(xr.InvalidCertificate):
            xr.prove_range(network, domain, certificate=stored, **options)


def test_a_gate_takes_a_bound_on_one_step_only_if_asked(tmp_path):
    step, whole = tmp_path / "step.json", tmp_path / "whole.json"
    xr.prove_range(LEAK, (0, 1), step=True).save(step)
    xr.prove_range(LEAK, (0, 1)).save(whole)
    assert xr.check(step).statement.startswith("for one step, with the state among the inputs")
    assert xr.check(step, network=LEAK, domain="0:1", within="0:1.5", step=True)
    assert xr.check(whole, network=LEAK, domain="0:1", bound=3)
    with pytest.raises(xr.InvalidCertificate, match="give --step"):
        xr.check(step, network=LEAK, domain="0:1", within="0:1.5")
    with pytest.raises(xr.InvalidCertificate, match="not about one step"):
        xr.check(whole, network=LEAK, bound=3, step=True)


@pytest.mark.parametrize(
    "command",
    [
        ["error", "--target", "x; x", "--domain", "0:1"],
        ["error", "--target", "x", "--domain", "0:1", "--output", "0"],
        ["lipschitz", "--domain", "0:1"],
        ["property", "p.vnnlib"],
        ["rounding", "--domain", "0:1", "--arithmetic", "float32"],
        ["quantize", "--to", "float16", "--domain", "0:1"],
        ["range", "--domain", "0:1,0:1"],
    ],
    ids=" ".join,
)
def test_other_bounds_need_step(command, tmp_path, certify):
    xr.save(LEAK, "leak.json")
    names = [f"(declare-const {kind}_{i} Real)" for kind, i in itertools.product("XY", (0, 1))]
    bounds = [f"(assert (<= X_{i} 1)) (assert (>= X_{i} 0))" for i in (0, 1)]
    (tmp_path / "p.vnnlib").write_text("".join([*names, *bounds, "(assert (>= Y_0 2))"]))
    arguments = [command[0], "leak.json", *command[1:]]
    refused, asked = certify(*arguments), certify(*arguments, "--step")
    assert refused.status == 2 and "--step" in refused.err and refused.err.count("\n") == 1
    assert asked.status == 0 and ("for one step" in asked.out or "--output" in command)


def test_one_output_keeps_the_state(certify):
    for name in ("two.json", "two.onnx"):
        xr.save(linear([10, 0], [1, "1/2"], [1, "1/2"]), name)
        question = ["--domain", "0:1", "--within", "-1:3", "--output"]
        assert certify("range", name, *question, "0").status == 1
        assert (
            certify("range", name, *question, "1", "-o", "one.json", "--workers", "2").status == 0
        )
        assert certify("check", "one.json", "--network", name, *question, "1").status == 0
        assert certify("check", "one.json", "--network", name, *question, "0").status == 4
        assert certify("range", name, *question, "2").status == 2


def test_constraints_hold_at_each_time():
    both = xr.Network.from_arrays([([[1, 1, "1/2"]] * 2, None)]).recurrent(1)
    question = {"domain": "a=0:1,b=0:1", "where": "a + b <= 1"}
    result = xr.prove_range(both, **question)
    assert 2 <= result.upper < 2.01 and "among the inputs with" in result.statement
    refuted = xr.prove_range(both, **question, within=(0, "1.9"), arithmetic="float32")
    assert refuted.verdict == "refuted" and max(map(sum, refuted.facts["sequence"])) <= 1
    assert xr.prove_range(both, **question, certificate=result)
    with pytest.raises(xr.InvalidCertificate, match="other constraints"):
        xr.prove_range(both, "a=0:1,b=0:1", within=(-1, 3), certificate=result)
    for stored, changes, message in [
        (result, {"claim.where.0.hi": "3/2"}, "failure open"),
        (result, {"claim.where.0.value": [["1", ["x2"]]]}, "not on the inputs"),
        (refuted, {"claim.sequence.0": ["1", "1"]}, "leaves the domain"),
    ]:
        with pytest.raises(xr.InvalidCertificate, match=message):
            replay(altered(document_of(stored), changes))


def test_what_is_converted_keeps_the_bounds(tmp_path):
    path = tmp_path / "step.onnx"
    assert xr.save(xr.prove_range(LEAK, (0, 1), within=(-1, 3)), path).arithmetic == "float32"
    proved = xr.save(result := xr.prove_range(LEAK, (0, 1)), path)
    assert "every run" in proved.statement and proved.upper == result.upper


def test_odd_domains_are_answered_or_refused():
    assert 2 <= xr.prove_range(LEAK, (1, 1)).upper < 2.01
    assert xr.prove_range(LEAK, (1, 1), within=(0, "1.9")).verdict == "refuted"
    assert 6.28 < xr.prove_range(LEAK, "-pi:pi").upper < 6.29
    assert xr.prove_range(LEAK, (0, "1e400")).verdict == "undecided"
    assert xr.prove_range(LEAK, (0, 60000), arithmetic="float16").verdict == "undecided"
    with pytest.raises(xr.InputError, match="none lies in"):
        xr.prove_range(LEAK, ("0.1", "0.1"), arithmetic="float32")
