"""No run, simulated or real, leaves the kernel's bounds. With less slack, one does."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from running import allowed, bands_at, in_onnxruntime, outside, shared_model
from simulated import KINDS, Model, Run, Step, held, in_pytorch, random_model

import exact_relu as xr
from exact_relu.kernel.inexact import rounding
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.inexact.drift import drifts
from exact_relu.kernel.inexact.exactness import exact_outputs
from exact_relu.kernel.inexact.nodes import Function
from exact_relu.kernel.inexact.rounding import Rounding
from exact_relu.kernel.inexact.runs import Runs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def outputs_of(model, points, seed, real=True):
    yield from (Run(8 * seed + style)(model, points) for style in range(8))
    if real:
        yield in_pytorch(model, points)
    if real and "bfloat16" not in (model.kind, *(step.kind for step in model.steps)):
        for optimised in (False, True):
            with suppress(
                errors.NotImplemented, errors.RuntimeException
            ):  # Some are not in float64.
                yield in_onnxruntime(model.onnx(), points[:40].astype(model.kind), optimised)


def escapes(model, seed=0, arithmetic="file", count=100):
    """Whether some run is outside the bounds at its own input, or further than the drift."""
    runs = Runs(model.network().block, arithmetic)
    model = model if arithmetic == "file" else model.in_type(arithmetic)
    points = np.nan_to_num(model.points(count), posinf=0, neginf=0)
    (lo, hi), drift = allowed(runs, points), drifts(bands_at(runs, points))[:, None]
    least, most = allowed(unrounded(runs), points)
    lo, hi = np.maximum(lo, least - drift), np.minimum(hi, most + drift)
    every = outputs_of(model, points, seed, arithmetic == "file")
    return any(outside(own, lo[: len(own)], hi[: len(own)]).any() for own in every)


def unrounded(runs):
    return Inexact(runs.inputs, runs.nodes, "rational")


@pytest.mark.parametrize("seed", range(80))
def test_no_run_leaves_the_bounds(seed):
    assert not escapes(random_model(seed), seed, "file" if seed % 5 else KINDS[seed // 5 % 4])


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("head", ["Softmax", "LogSoftmax"])
def test_no_probability_leaves_the_bounds(head, seed):
    model = random_model(seed, ("Affine", head), regime="plain", shape=(5,))
    model = replace(model, magnitude=1 + 5 * (seed // 4) * (2 + seed % 4))
    points = model.points(30)
    lo, hi = allowed(Runs(model.network().block, "file"), points)
    assert np.isfinite(hi - lo).all()
    assert not any(outside(own, lo, hi).any() for own in outputs_of(model, points, seed))


def sharp(*operators, kind="float32", regime="plain", shape=(2,)):
    return [random_model(seed, operators, kind, regime, shape) for seed in range(4)]


def folded_to_infinity():
    """Each weight fits float16, and so does each value, but the product of the weights does not."""
    steps = [("Matrix", (np.full((2, 2, 3), 300.0),)), ("Mul", (np.full(2, 300.0),))]
    return [Model("float16", (2, 3), [Step(name, "float16", own, 0) for name, own in steps], 0.01)]


def nothing(*_):
    return 0


def foreign_divisor():
    step = Step("Div", "float32", (held(np.linspace(1, 2, 8), "float32"),), 0)
    return [Model("float32", (8,), [step], 1)]


CUTS = {
    "products": (Rounding, "_forming", nothing, sharp("Matrix")),
    "additions": (Rounding, "_adding", nothing, sharp("Matrix", shape=(16,))),
    "last rounding": (Rounding, "_last", nothing, sharp("Mul")),
    "constants": (Rounding, "_foreign", 0, foreign_divisor()),
    "flushing": (Rounding, "_flushed", nothing, sharp("Matrix", regime="tiny")),
    "folding": (
        Rounding,
        "_folding",
        nothing,
        sharp("Matrix", "Mul", "Shift", regime="lopsided", shape=(8,)),
    ),
    "folded constants": (rounding, "FOLDING", 0, sharp("Matrix", "Mul", regime="cancelling")),
    "skips": (Rounding, "_joining", nothing, sharp("Matrix", "Add", regime="lopsided", shape=(8,))),
    "library": (Function, "library_error", nothing, sharp("Tanh") + sharp("Sigmoid")),
    "folded weights": (Rounding, "_greatest_weight", 0, folded_to_infinity()),
}


@pytest.mark.parametrize("name", CUTS)
def test_each_part_of_the_slack_is_needed(name, monkeypatch):
    *cut, models = CUTS[name]
    assert not any(escapes(model, seed, count=200) for seed, model in enumerate(models))
    monkeypatch.setattr(*cut)
    assert any(escapes(model, seed, count=200) for seed, model in enumerate(models))


def test_a_value_that_is_kept_wide_needs_its_allowance(monkeypatch):
    """In float16 the ends of a clip are other numbers, and a product sees that twice."""
    clip = Step("Clip", "float32", (np.array(1 + 2.0**-11 - 2.0**-20), np.array(2.0)), 0)
    model = Model("float32", (1,), [clip, Step("Square", "float32", (), 0)], 1)
    assert not escapes(model, arithmetic="float16")
    monkeypatch.setattr(Rounding, "narrows", property(nothing, nothing), raising=False)
    assert escapes(model, arithmetic="float16")


@pytest.mark.parametrize("seed", range(12))
def test_no_run_breaks_what_is_proved(seed, tmp_path):
    model = random_model(seed, regime=("huge", "cancelling", "tiny")[seed % 3], shape=(2,))
    model = replace(model, magnitude=2.0 ** round(np.log2(model.magnitude) + 4 * (seed % 3 == 0)))
    network, points = model.network(), model.points(100)
    box, options = [(-model.magnitude, model.magnitude)] * 2, {"arithmetic": "file", "timeout": 20}
    outputs = np.array([Run(style)(model, points) for style in range(8)])
    least, most = allowed(unrounded(Runs(network.block, "file")), points)
    largest = np.nan_to_num(outputs[..., 0], nan=0).max()
    (spec := tmp_path / "p.vnnlib").write_text(
        "".join(f"(declare-const {name} Real)" for name in ("X_0", "X_1", "Y_0", "Y_1"))
        + "".join(
            f"(assert ({s} X_{i} {x!r}))"
            for i in (0, 1)
            for s, x in zip((">=", "<="), box[0], strict=True)
        )
        + f"(assert (>= Y_0 {float(largest) - abs(float(largest)) * 2**-50 - 1e-300!r}))"
    )
    assert not xr.prove_property(network, spec, **options)
    if result := xr.prove_range(network, box, **options):
        assert float(result.lower) <= outputs.min() and outputs.max() <= float(result.upper)
    if drift := xr.prove_rounding(network, box, **options):
        assert np.maximum(outputs - most, least - outputs).max() <= float(drift.upper)
    if error := xr.prove_error(network, "0; 0", domain=box, **options):
        assert abs(outputs).max() <= float(error.upper)
    assert (result and drift and error) or seed % 3 == 0


BOXES = {
    "gas": [(1, 5), (250, 400), (0.02, 0.1)],
    "drag": [(1, 1.3), (5, 40), (0.25, 0.45), (1.8, 2.8)],
    "road": [(1, 1.3), (5, 40), (0.5, 1), (1200, 2200), (0.008, 0.015), (0, 0.1)],
    "efficiency": [(1, 100), (300, 400), (0.05, 0.3)],
}
SHIPPED = (
    *("gas", "gas_batchnorm", "road", "efficiency_sigmoid", "digits_cnn", "digits_mlp"),
    "digits_sklearn",
    *("drag", "drag_half", "drag_fp16_unsorted", "drag_int8", "drag_sklearn"),
)


@pytest.mark.parametrize("name", SHIPPED)
def test_no_run_of_a_shipped_model_leaves_the_bounds(name):
    runs = Runs(xr.load(path := shared_model(name)).block, "file")
    lo, hi = np.transpose(BOXES.get(name.split("_")[0], [(0, 1)] * 64))
    points = np.random.default_rng(0).uniform(lo, hi, (50, len(lo))).astype(runs.type)
    lo, hi = allowed(runs, points)
    assert np.isfinite(hi - lo).all()
    for optimised in (False, True):
        assert not outside(in_onnxruntime(path, points, optimised), lo, hi).any()


def test_a_sum_that_is_exact_alone_is_not_once_a_skip_connection_joins_it():
    """The product is 0, but 2^-4 + 2^23 is no float32."""
    weights = np.array([[2.0**27, 0], [-(2.0**27), 0]])
    steps = [Step("Matrix", "float32", (weights,), 0), Step("Add", "float32", (), 0)]
    model, points = Model("float32", (2,), steps, 1), np.full((1, 2), 2.0**-4)
    assert len({Run(style)(model, points)[0, 0] for style in range(16)}) > 1
    assert not exact_outputs(Runs(model.network().block, "file"), points)[0].any()


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("ends", [(-0.3, 0.7), (-0.3, np.inf), (-np.inf, 0.7)])
def test_pytorch_clips_at_numbers_of_the_tensors_type(kind, ends):
    module = torch.nn.Sequential(torch.nn.PReLU(1, 1.0), torch.nn.Hardtanh(*ends)).to(kind)
    points = torch.tensor([[-2], [2]], dtype=kind)
    bounds = allowed(Runs(xr.from_torch(module, 1).block, "file"), points.tolist())
    assert not outside(module(points).detach().double().numpy(), *bounds).any()
