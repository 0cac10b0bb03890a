import numpy as np
import pytest
from convert_approximations import outcome, worst_error
from msgspec.structs import replace

import exact_relu as xr
from exact_relu.formats.documents import write_certificate
from exact_relu.kernel.certificate import verify

Q = xr.rational
LOG = "log(x)", [("0.001", "1000")]


@pytest.fixture(scope="module")
def logarithm():
    return xr.approximate(*LOG, "1e-3", method="spline")


def bump():
    x, y = xr.inputs(2)
    return xr.Network.of([x, y], [xr.relu(x + y) - x / 4, xr.relu(x - y)])


@pytest.mark.parametrize(
    ("formula", "method", "eps", "kind"),
    [
        ("sin(pi*x)", "auto", "1e-2", "float32"),
        ("sin(pi*x)", "auto", "1e-6", "float64"),
        ("sqrt(x)", "spline", "1e-7", "float64"),
        ("tanh(4*x)", "polynomial", "1e-7", "float64"),
        ("x*exp(-y/100)", "simplex", "1e-2", "float64"),
        ("abs(x - 1/4) + max(x, 1/2)", "exact", "1e-4", "float32"),
        ("abs(x - 1/4) + max(x, 1/2)", "exact", "1e-9", "float64"),
    ],
)
def test_what_is_written_meets_eps_in_onnxruntime(formula, method, eps, kind, tmp_path):
    assert outcome(formula, method, eps, tmp_path, 60) == kind


@pytest.mark.parametrize("suffix", [".onnx", ".npz"])
def test_a_written_file_passes_every_gate(logarithm, suffix, tmp_path):
    logarithm.save(stored := tmp_path / "real.json")
    proved = xr.save(stored, path := tmp_path / f"log{suffix}")
    assert proved.arithmetic == "float64" and proved.upper <= Q("1e-3")
    proved.save(runs := tmp_path / "runs.json")
    gate = {"domain": LOG[1], "bound": "1e-3"}
    for arithmetic, certificate in (None, None), (None, stored), ("file", None), ("file", runs):
        assert xr.prove_error(path, LOG[0], arithmetic=arithmetic, certificate=certificate, **gate)
    assert xr.check(stored, network=path) and xr.check(runs, network=path)


def test_float32_is_passed_over_where_its_runs_would_miss(tmp_path):
    # Both weights are float32 numbers, but x + 2^20 loses all of x below 1/8.
    [x] = xr.inputs(1)
    lossy = xr.Network.of([x], [xr.relu(x + 2**20) - 2**20])
    xr.save(lossy, plain := tmp_path / "plain.onnx")
    assert worst_error(plain, "x", [("0", "1")]) > ("float32", 0.01)
    proved = xr.save(xr.prove_error(lossy, "x", domain=(0, 1), bound="1e-3"), plain)
    kind, worst = worst_error(plain, "x", [("0", "1")])
    assert kind == proved.arithmetic == "float64" and worst <= proved.upper <= Q("1e-3")


def test_with_no_type_the_old_file_stays_and_json_is_still_written(tmp_path):
    [x] = xr.inputs(1)
    lossy = xr.Network.of([x], [xr.relu(x + 2**60) - 2**60])
    result = xr.prove_error(lossy, "x", domain=(0, 1), bound="1e-3")
    (path := tmp_path / "net.onnx").write_bytes(b"old")
    with pytest.raises(xr.InputError, match=r"in float64, rounding may add .*write \.json"):
        xr.save(result, path)
    assert path.read_bytes() == b"old"
    assert (
        xr.save(result, tmp_path / "net.json") is None and xr.load(tmp_path / "net.json") == lossy
    )
    with pytest.raises(xr.InputError, match="float64 does not hold the weight"):
        xr.save(xr.approximate("abs(x - 1/3)", (0, 1), "1e-3"), path)


def test_an_attained_bound_gives_the_bound_for_runs(tmp_path):
    exact = xr.save(xr.approximate("abs(x - 1/4)", (0, 1), 0), tmp_path / "abs.onnx")
    kind, worst = worst_error(tmp_path / "abs.onnx", "abs(x - 1/4)", [("0", "1")])
    assert kind == "float32" and 0 < worst <= exact.upper < 1e-6
    real = xr.prove_range(bump(), (-1, 1), where="x + y <= 1")
    runs = xr.save(real, tmp_path / "range.onnx")
    assert runs.arithmetic == "float32" and real.upper <= runs.upper < real.upper + Q("1e-4")
    assert runs.certificate.claim.where == real.certificate.claim.where


def test_a_property_is_proved_again_for_the_runs(tmp_path):
    for top, kind in ("2.1", "float32"), ("2.000000001", "float64"):
        proved = xr.save(xr.prove_range(bump(), (-1, 1), within=(-1, top)), tmp_path / "net.npz")
        assert proved.kind == "property" and proved.arithmetic == kind
        assert np.load(tmp_path / "net.npz")["0.weight"].dtype == kind


def test_an_integral_gives_the_drift_that_its_eps_leaves_room_for(tmp_path):
    real = xr.approximate("sin(x)", (0, 4), "1e-6", norm=2, method="spline")
    proved = xr.save(real, tmp_path / "net.onnx")
    assert proved.kind == "rounding" and real.upper + 2 * proved.upper <= Q("1e-6")
    assert "no integral" in proved.notes[0]


def test_each_box_of_a_union_is_covered(tmp_path):
    [x] = xr.inputs(1)
    pairs = [((0, 1), "x"), ((2**20, 2**21), "x")]
    real = xr.prove_error(xr.Network.of([x], [xr.relu(x + 1) - 1]), pairs, bound="1e-3")
    assert xr.save(real, tmp_path / "net.onnx").arithmetic == "float64"


def test_an_altered_certificate_is_not_converted(logarithm, tmp_path):
    claim, witness = logarithm.certificate.claim, logarithm.certificate.witness
    with pytest.raises(xr.InvalidCertificate, match="above `eps`"):
        verify(write_certificate(replace(claim, eps=claim.upper / 2), witness))
    false = replace(claim, lower=Q(0), upper=claim.upper / 2)
    (stored := tmp_path / "false.json").write_bytes(write_certificate(false, witness))
    with pytest.raises(xr.InvalidCertificate):
        xr.save(stored, tmp_path / "net.onnx")
    assert not (tmp_path / "net.onnx").exists()


def test_an_irrational_slope_gets_a_binary_weight(tmp_path):
    assert xr.save(
        xr.approximate("pi*abs(x)", (-1, 3), "1e-3", method="spline"), tmp_path / "n.npz"
    )


def test_float32_may_not_swamp_an_attained_error(tmp_path):
    [x] = xr.inputs(1)
    lossy = xr.Network.of([x], [xr.relu(x + 2**20) - 2**20])
    for norm in "inf", 2:
        real = xr.prove_error(lossy, "x + x^2/1000", domain=(0, 1), norm=norm)
        assert xr.save(real, tmp_path / "net.onnx").arithmetic == "float64"
