"""A system's network meets eps in floating point, for all time."""

import math
from functools import cache

import numpy as np
import onnxruntime
import pytest
from plants import CURVED_HEATER, EXAMPLES, HEATER, by_state, system
from support import ROOT, altered, document_of, replay

import exact_relu as xr

LENGTH = 4000


def chain(signal):
    h = g = 0.0
    for t, u in enumerate(signal):
        h, g = 0.9 * h + u, 0.3 * g + math.sin(h) * (signal[t - 2] if t > 1 else 0)
        yield g + h


JOBS = {
    "heater": (
        (CURVED_HEATER, "0.01", "state"),
        by_state(lambda h, u: 0.9 * h + 4 * math.tanh(u / 10), lambda h: 20 + h),
    ),
    "slow": (
        (system("h", "0.999*h + u/10", None, "0:0.3"), "0.01", "state"),
        by_state(lambda h, u: 0.999 * h + u / 10),
    ),
    "chain": (
        (
            system("g + h", {"h": "0.9*h + u", "g": "0.3*g + sin(h)*u[t-2]"}, None, "-0.1:0.3"),
            "0.01",
            "state",
        ),
        chain,
    ),
    "filter": ((EXAMPLES["power-law filter"][0], "1e-4", "state"), EXAMPLES["power-law filter"][1]),
    "compact": ((EXAMPLES["volterra"][0], "1/32", "compact"), EXAMPLES["volterra"][1]),
    "paper": ((EXAMPLES["limiter"][0], "1/2", "paper"), EXAMPLES["limiter"][1]),
}


@cache
def built(name, arithmetic):
    return xr.approximate_system(*JOBS[name][0], arithmetic=arithmetic)


def worst_in_onnxruntime(path, result, plant):
    """On a signal of float64 numbers, which stays at each end for long and then jumps about."""
    [u] = result.certificate.claim.system.inputs
    shares = np.random.default_rng(0).uniform(-0.1, 1.1, LENGTH).clip(0, 1)
    shares[: LENGTH // 2], shares[LENGTH // 2 : LENGTH // 2 + 100] = 1, 0
    signal = (float(u.lo) + float(u.hi - u.lo) * shares).tolist()
    session = onnxruntime.InferenceSession(path)
    kind = {"float": "f4", "double": "f8", "float16": "f2"}[session.get_inputs()[0].type[7:-1]]
    state, worst = np.zeros(result.network.state), 0
    for value, wanted in zip(signal, plant(signal), strict=True):
        [[[output, *state]]] = session.run(None, {"x": np.array([[value, *state]], kind)})
        worst = max(worst, abs(float(output) - wanted))
    return worst


@pytest.mark.parametrize("arithmetic", [None, "float32"])
@pytest.mark.parametrize("name", JOBS)
def test_what_is_written_meets_eps_in_onnxruntime(name, arithmetic, tmp_path):
    result, ((_, eps, _), plant) = built(name, arithmetic), JOBS[name]
    result.save(stored := tmp_path / "system.json")
    proved = xr.save(stored, path := tmp_path / "step.onnx")
    assert proved.arithmetic in ([arithmetic] if arithmetic else ["float32", "float64"])
    assert "for every run" in proved.statement and "nearest" in proved.statement
    assert worst_in_onnxruntime(path, result, plant) <= proved.upper <= xr.rational(eps)
    assert xr.load(path) == result.network
    if arithmetic:
        assert xr.check(stored, network=path, arithmetic="file", bound=eps)


def test_a_small_eps_is_written_in_float64(tmp_path):
    result = xr.approximate_system(HEATER, "1e-9")
    assert xr.save(result, path := tmp_path / "step.onnx").arithmetic == "float64"
    plant = by_state(lambda h, u: 0.9 * h + 0.4 * u, lambda h: 20 + h)
    assert worst_in_onnxruntime(path, result, plant) <= 1e-9


def test_past_float64_nothing_is_written(tmp_path):
    for source in (HEATER, system("h", "h/2 + u", None)):
        with pytest.raises(xr.InputError, match="no type's runs are proved"):
            xr.save(xr.approximate_system(source, "1e-20"), tmp_path / "step.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("kind", "eps"), [("float32", "1e-4"), ("float16", "0.01")])
def test_a_refusal_names_an_eps_that_fits(kind, eps, tmp_path):
    with pytest.raises(xr.InputError, match="would fit") as refusal:
        xr.approximate_system(CURVED_HEATER, eps, arithmetic=kind)
    fits = str(refusal.value).split("eps = ")[-1].split()[0]
    result = xr.approximate_system(CURVED_HEATER, fits, arithmetic=kind)
    assert xr.save(result, path := tmp_path / "step.onnx").arithmetic == kind
    assert worst_in_onnxruntime(path, result, JOBS["heater"][1]) <= result.upper


def test_a_system_that_overflows_is_refused():
    with pytest.raises(xr.InputError, match="a wider type"):
        xr.approximate_system(
            system("h", "h/2 + 60000*u", None), 1000, "state", arithmetic="float16"
        )


def test_a_certificate_answers_for_its_own_arithmetic():
    job = JOBS["heater"][0]
    assert xr.approximate_system(*job, arithmetic="float32", certificate=built("heater", "float32"))
    for own, asked in [(None, "float32"), ("float32", "float16"), ("float32", None)]:
        with pytest.raises(xr.InvalidCertificate, match="arithmetic is"):
            xr.approximate_system(*job, arithmetic=asked, certificate=built("heater", own))


HALF = {"claim.network.runs.arithmetic": "float16", "witness.rounded.arithmetic": "float16"}


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("heater", {"witness.rounded": None}, "needs hints on rounding"),
        ("heater", {"claim.network.runs.arithmetic": "float16"}, "another arithmetic"),
        ("heater", HALF, "not the ideal one"),
        ("heater", {"claim.network.layers.0.bias.0": "1/1024"}, "not the ideal one"),
        ("heater", {"witness.rounded.ideal": None}, "surrogate"),
        ("heater", {"witness.rounded.strays.0": "0"}, "too small"),
        ("heater", {"witness.rounded.strays.0": "1/100"}, "stay near"),
        ("heater", {"witness.rounded.strays.1": "-1"}, "too small"),
        ("heater", {"witness.rounded.strays": ["1"]}, "needs a stray"),
        ("heater", {"witness.rounded.tree": [0, None]}, "tree"),
        ("heater", {"claim.eps": "1/1000"}, "above eps"),
        ("slow", {"witness.recurrence.drifts": ["0"]}, "stay near"),
        ("slow", {"claim.upper": "1e-5"}, "only shown"),
        ("filter", {"witness.rounded.strays.2": "0"}, "past input may stray"),
        ("compact", {"witness.rounded.strays.1": "0"}, "may stray"),
        ("compact", HALF, "too small"),
    ],
)
def test_an_altered_certificate_is_rejected(name, changes, message):
    document = altered(document_of(built(name, "float32")), changes)
    with pytest.raises(xr.InvalidCertificate, match=message):
        replay(document)


@pytest.mark.parametrize("method", ["state", "compact"])
def test_the_bound_for_real_numbers_is_not_one_for_runs(method):
    job = system("u/4 + u[t-1]/8"), "1/8", method
    document = document_of(xr.approximate_system(*job, arithmetic="float16"))
    document["claim"]["upper"] = str(xr.approximate_system(*job, arithmetic="real").facts["upper"])
    with pytest.raises(xr.InvalidCertificate, match="only shown"):
        replay(document)


def test_a_certificate_with_no_eps_is_written_to_meet_its_bound(tmp_path):
    stored = ROOT / "tests" / "format1" / "system_error-traces.json"
    assert xr.save(stored, tmp_path / "step.onnx").upper == xr.check(stored).upper
