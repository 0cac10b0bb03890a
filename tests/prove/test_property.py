from pathlib import Path

import pytest
from smt import seeded_network
from support import document_of, replay, shared

import exact_relu as xr
from exact_relu.kernel.numbers import Rational

RELU = xr.Network.from_arrays([([[1]], [0]), ([[1]], [0])])
DECLARED = "(declare-const X_0 Real) (declare-const Y_0 Real)\n"
NNET = "2,1,1,1,\n1,1,1,\n0,\n0,\n10,\n2,7,\n4,3,\n1,\n0,\n1,\n0,\n"


@pytest.fixture
def decide(tmp_path):
    def call(assertion, network=RELU, head=DECLARED, **options):
        (path := tmp_path / "spec.vnnlib").write_text(f"{head}(assert {assertion})")
        return xr.prove_property(network, path, **options)

    return call


@pytest.mark.parametrize(
    ("assertion", "counterexample"),
    [
        ("(and (<= 0 X_0 0.1) (>= Y_0 0.1))", "1/10"),
        ("(and (<= 0 X_0 0.1) (> Y_0 0.1))", None),
        ("(and (<= 0 X_0) (< X_0 0.1) (>= Y_0 0.1))", None),
        ("(and (<= 0 X_0 1) (<= Y_0 0))", "0"),
        ("(and (<= -1 X_0 1) (< Y_0 0))", None),
        ("(and (<= -1 X_0 1) (<= Y_0 -5e-324))", None),
        ("(and (<= 0 X_0 1) (>= Y_0 1))", "1"),
        ("(and (<= -1 X_0 1) (= (* 3 Y_0) 1))", "1/3"),
        ("(and (<= -1 X_0 1) (< Y_0 X_0))", None),
        ("(and (= X_0 0.3) (>= Y_0 0.3))", "3/10"),
        ("(or (and (<= -1 X_0 0) (> Y_0 0)) (and (<= 1 X_0 2) (>= Y_0 2)))", "2"),
        ("(and (or (<= -1 X_0 0) (<= 1 X_0 2)) (< 0 Y_0 1))", None),
        ("(= X_0 5)", "5"),
    ],
)
def test_hard_cases(decide, assertion, counterexample):
    result = decide(assertion)
    assert result.verdict == ("proved" if counterexample is None else "refuted")
    assert result.counterexample == (counterexample and (Rational(counterexample),))
    assert replay(document_of(result)).verdict == result.verdict


@pytest.mark.parametrize(
    ("network", "spec", "verdict"),
    [
        ("test_nano", "test_nano", "proved"),
        ("test_small", "test_small", "proved"),
        ("lindex", "lindex_1", "proved"),
        ("cartpole", "cartpole_case_unsafe_0", "proved"),
        ("tll_n8_0", "tll_n8_0", "refuted"),
        ("acasxu_1_1", "acasxu_prop_3", "proved"),
        ("acasxu_1_1", "acasxu_prop_4", "proved"),
        ("acasxu_1_7", "acasxu_prop_3", "refuted"),
        ("acasxu_1_7", "acasxu_prop_4", "refuted"),
    ],
)
def test_published_verdicts(network, spec, verdict):
    files = shared(f"networks/{network}.onnx"), shared(f"networks/{spec}.vnnlib")
    assert xr.prove_property(*files).verdict == verdict


@pytest.mark.parametrize("inputs", [3, 40])
def test_the_greatest_output_is_reached_and_not_passed(decide, inputs):
    network, reach = seeded_network(1, [inputs, 10, 10, 1], denominator=100), Rational(3, inputs)
    top = xr.prove_range(network, (-reach, reach)).upper
    head = "(declare-const Y_0 Real)" + "".join(
        f"(declare-const X_{i} Real) (assert (<= -{reach} X_{i} {reach}))" for i in range(inputs)
    )
    assert decide(f"(> Y_0 {top})", network, head)
    assert network(decide(f"(>= Y_0 {top})", network, head).counterexample) == [top]


def test_each_of_many_boxes_is_looked_at(decide):
    def steps(last):
        ways = (f"(and (<= {i} X_0 {i + 1}) (> Y_0 {min(i + 1, last)}))" for i in range(70))
        return decide(f"(or {' '.join(ways)})")

    assert steps(70)
    assert 69 < steps(69).counterexample[0] <= 70


def test_bounds_that_contradict_are_pointed_out(decide):
    result = decide("(and (<= 1 X_0 0) (>= Y_0 0))")
    assert result and "which is empty" in result.statement and "contradict" in result.notes[-1]


def test_no_time_gives_no_verdict(decide):
    assert decide("(and (<= 0 X_0 1) (> Y_0 1))", timeout=0).verdict == "undecided"


@pytest.mark.parametrize(
    "alter",
    [
        lambda claim, _: claim["unsafe"][0]["any_of"][0][0].pop("strict"),
        lambda claim, _: claim["unsafe"][0]["any_of"].append([]),
        lambda claim, _: claim["unsafe"][0].update(box=[["0", "2"]]),
        lambda claim, _: claim["unsafe"][0].update(box=[]),
        lambda claim, _: claim["unsafe"].append({"box": [["0", "1"]], "any_of": [[]]}),
        lambda _, witness: witness["proofs"].clear(),
        lambda _, witness: witness["proofs"][0].clear(),
    ],
)
def test_an_altered_proof_is_invalid(decide, alter):
    document = document_of(decide("(and (<= 0 X_0 1) (> Y_0 1))"))
    alter(document["claim"], document["witness"])
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("point", [["1/2"], ["2"], ["1", "1"], []])
def test_a_false_counterexample_is_invalid(decide, point):
    document = document_of(decide("(and (<= 0 X_0 1) (> Y_0 0.5))"))
    document["claim"]["counterexample"] = point
    with pytest.raises(xr.InvalidCertificate, match="not in the unsafe set"):
        replay(document)


def test_the_command_asks_for_units_when_they_matter(certify):
    Path("net.nnet").write_text(NNET)
    Path("spec.vnnlib").write_text(DECLARED + "(assert (and (<= 0 X_0 6) (>= Y_0 10)))")
    asked = certify("property", "net.nnet", "spec.vnnlib")
    assert asked.status == 2 and "--units raw" in asked.err
    assert certify("property", "net.nnet", "spec.vnnlib", "--units", "raw").status == 0
    found = certify(
        "property", "net.nnet", "spec.vnnlib", "--units", "physical", "--json", "-o", "c.json"
    )
    assert (found.status, found.json["counterexample"]) == (1, ["6"])
    assert certify("check", "c.json").status == 1


def test_the_command_names_the_file_and_the_line(certify):
    xr.save(RELU, "net.json")
    Path("spec.vnnlib").write_text(DECLARED + "(assert (<= X_1 0))")
    outcome = certify("property", "net.json", "spec.vnnlib")
    assert (outcome.status, outcome.err) == (
        2,
        "certify: spec.vnnlib: line 2: 'X_1' is not declared\n",
    )
