import re

import pytest
from convert_approximations import worst_error
from msgspec.structs import replace

import exact_relu as xr
from exact_relu.formats.documents import write_certificate
from exact_relu.kernel.certificate import verify

Q = xr.rational
UNIT = [("0", "1")]


@pytest.mark.parametrize(
    ("formula", "box", "eps", "method", "kind"),
    [
        ("sqrt(x)", UNIT, "1e-5", "auto", "float32"),
        ("log(x)", [("0.001", "1000")], "1e-3", "auto", "float32"),
        ("1000 + sin(x)", [("-0.1", "3.3")], "1e-3", "spline", "float32"),
        ("abs(x - 1/3)", UNIT, "1e-6", "exact", "float32"),
        ("sin(pi*x)", UNIT, "1e-4", "polynomial", "float32"),
        ("x*exp(-y)", [("0", "3"), ("0.1", "1")], "1e-2", "simplex", "float32"),
        ("x*y", UNIT * 2, "1e-7", "auto", "float64"),
        ("x^2", UNIT, "3e-2", "auto", "float16"),
    ],
)
def test_runs_meet_eps(formula, box, eps, method, kind, tmp_path):
    result = xr.approximate(formula, box, eps, method=method, arithmetic=kind)
    assert result and result.arithmetic == kind and result.upper <= Q(eps)
    path = tmp_path / "net.onnx"
    assert xr.save(result, path).upper == result.upper
    written, worst = worst_error(path, formula, box)
    assert written == kind and worst <= result.upper
    gate = {"domain": box, "bound": eps, "arithmetic": "file", "certificate": result}
    assert xr.prove_error(path, formula, **gate)


@pytest.mark.parametrize("norm", ["inf", 1])
def test_a_refusal_names_an_eps_that_fits(norm):
    ask = {"formula": "exp(x)", "domain": (0, 2), "arithmetic": "float16", "norm": norm}
    with pytest.raises(xr.InputError, match="would fit") as refusal:
        xr.approximate(eps="1e-4", **ask)
    [eps] = re.findall(r"eps = (\S+) would fit", str(refusal.value))
    assert Q(eps) < 1 and xr.approximate(eps=eps, **ask)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "compact"}, "no float can hold"),
        ({"arithmetic": "file"}, "name a type"),
        ({"formula": "x^2", "domain": (0, 1000), "arithmetic": "float16"}, "no network was found"),
        ({"eps": 0}, "no network was found"),
    ],
)
def test_what_cannot_be_built_is_refused(options, words):
    usual = {"formula": "abs(x)", "domain": (-1, 1), "eps": "1e-2", "arithmetic": "float32"}
    with pytest.raises(xr.InputError, match=words):
        xr.approximate(**usual | options)


def test_a_stored_proof_answers_only_in_its_own_arithmetic():
    kinds = None, "float32", "float64"
    results = {kind: xr.approximate("x^2", UNIT, "1e-3", arithmetic=kind) for kind in kinds}
    for own, result in results.items():
        assert xr.approximate("x^2", UNIT, "1e-3", arithmetic=own, certificate=result)
        for other in set(kinds) - {own}:
            with pytest.raises(xr.InvalidCertificate, match="arithmetic"):
                xr.approximate("x^2", UNIT, "1e-3", arithmetic=other, certificate=result)


def test_a_sum_of_hats_passes_every_gate(tmp_path):
    result = xr.approximate("sqrt(x)", UNIT, "1e-5", method="spline", arithmetic="float32")
    xr.save(result, path := tmp_path / "root.onnx")
    gate = {"domain": UNIT, "bound": "1e-5"}
    assert result.network.depth == 2
    assert xr.prove_error(path, "sqrt(x)", arithmetic="file", **gate)
    assert xr.prove_error(path, "sqrt(x)", certificate=result, **gate).arithmetic == "float32"
    xr.save(xr.approximate("x", UNIT, 0).network, path)
    with pytest.raises(xr.InvalidCertificate, match="not about the given network"):
        xr.prove_error(path, "sqrt(x)", certificate=result, **gate)


def test_the_drift_cannot_be_left_out_of_the_bound():
    stored = xr.approximate("sqrt(x)", UNIT, "1e-4", arithmetic="float32").certificate
    claim, drift = stored.claim, stored.witness.proof.steps[-1].bound
    with pytest.raises(xr.InvalidCertificate):
        verify(write_certificate(replace(claim, upper=claim.upper - drift), stored.witness))
