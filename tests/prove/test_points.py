"""Values, evaluation and quantization, for runs and for curves."""

import json
import math

import mpmath
import numpy as np
import pytest
from running import in_onnxruntime, shared_model
from support import document_of, replay

import exact_relu as xr
from exact_relu import cli
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.inexact.block import graph_with
from exact_relu.kernel.inexact.nodes import Function

THIRD = xr.Network.from_arrays([([["1/3"]], [0])])
HALF_THIRD = float(np.float16(1 / 3))
TANH = xr.Network(
    graph_with(1, [Function(sources=(0,), shape=(1,), formula=Formula("tanh(x)"))], "float32")
)
DRAG = [1, 5, 0.25, 1.8], [1.3, 40, 0.45, 2.8]


def in_half(network, rows, tol=0, **options):
    return xr.prove_values(network, rows, tol, arithmetic="float16", **options)


def rejects(result, **changes):
    document = document_of(result)
    for name, value in changes.items():
        document["witness" if name == "row" else "claim"][name] = value
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_the_three_verdicts_follow_the_stated_run_and_the_model():
    rows, seen = [(0, 0), (1, "1/3")], abs(xr.rational(HALF_THIRD) - xr.rational("1/3"))
    proved, refuted = in_half(THIRD, rows, "1e-2"), in_half(THIRD, rows, "1e-5")
    assert proved and proved.arithmetic == "float16" and proved.lower == seen < proved.upper
    assert (refuted.verdict, refuted.counterexample, refuted.lower) == ("refuted", (1,), seen)
    between = in_half(THIRD, rows, seen)
    assert (between.verdict, between.lower, between.arithmetic) == ("undecided", seen, "float16")
    rejects(proved, upper=str(seen))
    rejects(proved, lower=str(2 * seen))
    rejects(proved, row=0)
    rejects(proved, row=2)
    rejects(proved, values=[["1"], ["1/3"]])
    rejects(refuted, lower=str(2 * seen))
    rejects(refuted, value=[str(xr.rational(HALF_THIRD))])


def test_a_point_is_rounded_to_the_input_type_and_the_statement_says_so():
    same = xr.Network.from_arrays([([[1]], [0])])
    result = in_half(same, [("1/3", HALF_THIRD)])
    assert result and "at the listed point rounded to float16" in result.statement
    assert "rounded" not in in_half(same, [(HALF_THIRD, HALF_THIRD)]).statement
    assert "(1/3) rounded to float16" in in_half(same, [("1/3", "1/3")]).statement
    with pytest.raises(xr.InputError, match="too large for the input's type"):
        in_half(same, [(70000, 70000)])


def test_an_overflow_refutes_only_a_table_that_has_its_point():
    double = xr.Network.from_arrays([([[2]], [0])])
    rows = [(x, 2 * x) for x in (1, 2, 40001, 3)]
    result = in_half(double, rows, 10**6)
    assert (result.kind, result.counterexample) == ("overflow", (40000,))
    assert in_half(double, rows[2:], certificate=result).verdict == "refuted"
    with pytest.raises(xr.InvalidCertificate, match="not in the given table"):
        in_half(double, rows[:2], certificate=result)
    with pytest.raises(xr.InputError, match=r"point 2: .*overflows"):
        double.evaluate([[x] for x, _ in rows], "float16")
    assert double.enclose([[40000]], "float16") == [[(-math.inf, math.inf)]]


def test_an_overflow_in_another_order_is_not_excluded():
    network = xr.Network.from_arrays([([[1, -1, 1]], [0])])
    assert in_half(network, [(40000, 40000, 40000, 40000)], 10**6).verdict == "undecided"


def test_a_stored_proof_answers_only_its_own_arithmetic():
    rows = [(1, "1/3")]
    stored = in_half(THIRD, rows, 1)
    assert in_half(THIRD, rows, "1/10", certificate=stored)
    for arithmetic, other in ("bfloat16", stored), ("float16", xr.prove_values(THIRD, rows)):
        with pytest.raises(xr.InvalidCertificate):
            xr.prove_values(THIRD, rows, 1, arithmetic=arithmetic, certificate=other)


def test_a_real_proof_is_withheld_where_a_run_of_the_file_breaks_its_tolerance(tmp_path):
    xr.save(xr.Network.from_arrays([([[1]], [2**24])]), path := tmp_path / "n.onnx")
    rows = [(0, 2**24), (1, 2**24 + 1)]
    with pytest.raises(xr.InputError, match=r"fails in a float32 run at \(1\)"):
        xr.prove_values(path, rows, "1/2")
    assert xr.prove_values(path, rows) and xr.prove_values(path, rows, 1)
    xr.prove_values(path, rows, "1/2", arithmetic="real").save(stored := tmp_path / "c.json")
    with pytest.raises(xr.InputError, match="--arithmetic"):
        xr.check(stored, network=path, bound="1/2")


def test_curves_are_decided_far_beyond_float64():
    with mpmath.workdps(40):
        rows = [(x, str(mpmath.tanh(x))) for x in (-1, 0, 2)]
    assert xr.prove_values(TANH, rows, "1e-6") and xr.prove_values(TANH, rows[1:2])
    close = xr.prove_values(TANH, rows, "1e-30", arithmetic="real")
    assert close and close.upper <= 1e-30
    rejects(close, values=[["0"], ["0"], ["0"]])
    rounded = [(x, math.tanh(x)) for x, _ in rows]
    missed = xr.prove_values(TANH, rounded, "1e-30")
    assert missed.verdict == "refuted" and 1e-30 < missed.lower < 2**-52
    rejects(missed, lower="1e-10")
    assert TANH.evaluate([[2]]) == [[float(rows[2][1])]]
    [[(lo, hi)]] = TANH.enclose([[2]])
    assert lo < xr.rational(rows[2][1]) + 1e-15 and 0 < hi - lo < 1e-30


def test_many_points_on_curves_are_enclosed_and_the_worst_is_found():
    xs = np.linspace(-3, 3, 41)
    lo, hi = np.array(TANH.enclose(xs[:, None]), float).T[:, 0]
    assert (lo <= np.tanh(xs)).all() and (np.tanh(xs) <= hi).all() and (hi - lo < 1e-9).all()
    assert np.allclose(np.array(TANH.evaluate(xs[:, None]), float)[:, 0], np.tanh(xs), atol=1e-10)
    missed = xr.prove_values(TANH, np.c_[xs, np.maximum(xs, 0)], "1e-9")
    assert missed.counterexample == (3,) and "40 of 41 miss" in missed.notes[0]


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_the_stated_run_adds_the_terms_in_their_order(kind):
    random = np.random.default_rng(0)
    weights, bias, x = (random.normal(size=s).astype(kind) for s in [(3, 9), 3, (40, 9)])
    expected = sum(x[:, [k]] * weights[:, k] for k in range(9)) + bias
    network = xr.Network.from_arrays([(weights, bias)])
    assert network.evaluate(x, kind) == expected.tolist()


@pytest.mark.parametrize(
    ("name", "kind"), [("drag", "float32"), ("drag_half", "float16"), ("drag_int8", "float32")]
)
def test_onnxruntime_is_inside_every_enclosure_and_bound(name, kind):
    network = xr.load(path := shared_model(name))
    points = np.random.default_rng(0).uniform(*DRAG, (20, 4))
    outputs = in_onnxruntime(path, points.astype(kind), optimised=True)
    lo, hi = np.array(network.enclose(points, "file"), float).transpose(2, 0, 1)
    assert (lo <= outputs).all() and (outputs <= hi).all()
    result = xr.prove_values(network, np.hstack([points, outputs]), 10**4, arithmetic="file")
    assert result and result.lower <= (hi - lo).max()
    means_runs = network.evaluate(points) == network.evaluate(points, "file")
    assert means_runs == (name != "drag")


def test_eval_keeps_standard_output_for_the_values(tmp_path, capsys):
    xr.save(THIRD, path := tmp_path / "n.json")
    command = ["eval", str(path), "--at", "1", "--arithmetic", "float16"]
    assert cli.run(command) == 0
    out, err = capsys.readouterr()
    assert xr.rational(out) == HALF_THIRD and "Every run is within" in err
    assert cli.run([*command, "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    [[[lo, hi]]], [[value]] = fields["enclosures"], fields["values"]
    assert fields["arithmetic"] == "float16" and xr.rational(value) == HALF_THIRD
    assert 0.33 < xr.rational(lo) < HALF_THIRD < 1 / 3 < xr.rational(hi) < 0.34


def test_a_recurrent_run_rounds_its_state():
    total = xr.Network.from_arrays([([[1, 1], [1, 1]], [0, 0])]).recurrent(1)
    assert total.simulate([2048, 1, 1], "float16") == [[2048]] * 3
    assert total.simulate([2048, 1, 1]) == [[2048], [2049], [2050]]


def test_half_precision_is_safe_until_it_overflows():
    network, half = xr.Network.from_arrays([([["100.1"]], [0])]), {"arithmetic": "float16"}
    safe = xr.quantize(network, to="float16", domain=(0, 1), **half)
    x = np.linspace(0, 1, 999).astype(np.float16)
    assert abs(x * np.float16(100.1) - 100.1 * x.astype(float)).max() <= safe.upper < 1
    assert safe.lower > xr.quantize(network, to="float16", domain=(0, 1)).upper
    assert xr.quantize(network, to="float16", domain=(0, 1), bound=1, certificate=safe, **half)
    tight = xr.quantize(network, to="float16", domain=(0, 1), bound="1/40", **half)
    assert tight.kind == "rounding_exceeds"
    assert xr.quantize(network, to="float16", domain=(0, 700), **half).kind == "overflow"
    with pytest.raises(xr.InputError, match="needs a domain"):
        xr.quantize(network, to="float16", **half)


def test_short_weights_may_run_in_a_wider_type():
    options = {"to": "fixed:2", "domain": (0, 6), "arithmetic": "float32"}
    assert xr.quantize(THIRD, bound="0.501", **options).arithmetic == "float32"
    assert xr.quantize(THIRD, bound="0.501", **options)
    assert xr.quantize(THIRD, bound="0.499", **options).verdict == "refuted"
