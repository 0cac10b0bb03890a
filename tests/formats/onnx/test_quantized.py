import warnings
from fractions import Fraction

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from running import allowed, in_onnxruntime, outside, shared_model
from torch import nn

import exact_relu as xr
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.numbers import Rational

DRAG, FORMULA = "rho=1:1.3,v=5:40,Cd=0.25:0.45,A=1.8:2.8", "0.5*rho*v^2*Cd*A"


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.a, self.b, self.c = nn.Linear(4, 8), nn.Linear(8, 8, bias=False), nn.Linear(16, 2)

    def forward(self, x):
        h = self.a(x).relu()
        return self.c(torch.cat([nn.functional.leaky_relu(self.b(h)) + h, h], 1)) * 3 + 1


def small(name):
    torch.manual_seed(0)
    if name == "branches":
        return Branches().eval(), (1, 4)
    if name == "chain":
        return nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2)).eval(), (1, 4)
    first = nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 4, 3, padding=1)
    last = nn.AvgPool2d(2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)
    return nn.Sequential(*first, *last).eval(), (1, 1, 6, 6)


def samples(shape, count=40):
    return np.random.default_rng(count).uniform(-1, 0.7, (count, *shape)).astype(np.float32)


def exported(module, shape, path):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (torch.zeros(shape),), path, dynamo=False, input_names=["x"])
    return path


def by_onnxruntime(name, folder, **options):
    module, shape = small(name)
    feeds = ({"x": x} for x in samples(shape, 8))
    reader = type("Reader", (), {"get_next": lambda _: next(feeds, None)})()
    source = exported(module, shape, folder / "float.onnx")
    quantization.quantize_static(source, folder / "int.onnx", reader, **options)
    return folder / "int.onnx", samples(shape).reshape(40, -1)


def assert_read(path, points, *others):
    """The stated run is onnxruntime's plain one, and no other leaves the kernel's narrow bounds."""
    network = xr.load(path)
    runs, plain = Runs(network.block, network.arithmetic), in_onnxruntime(path, points, False)
    # Kernels for uint8 saturate on some processors, and the option against it needs the optimiser.
    graph = onnx.load(path).graph
    unsigned = any(own.data_type == onnx.TensorProto.UINT8 for own in graph.initializer)
    saturates = unsigned and any(node.op_type.startswith("QLinear") for node in graph.node)
    unsaturated = in_onnxruntime(path, points, saturates, x64quantprecision="1")
    stated = [runs.enclosure([*map(Rational, point.tolist())]) for point in points[:8]]
    assert (np.array(stated, float)[..., 0] == unsaturated[:8]).mean() > 0.8
    for outputs in (plain, in_onnxruntime(path, points, True), *others):
        assert not outside(outputs, *allowed(runs, points)).any()
    lo, hi = allowed(Runs(network.block, "file", saturation=False), points)
    assert not outside(unsaturated, lo, hi).any()
    assert (hi - lo).max() < np.ptp(plain) / 2


@pytest.mark.parametrize("name", ["branches", "convolutions"])
@pytest.mark.parametrize("form", quantization.QuantFormat)
@pytest.mark.parametrize(("kind", "per_channel"), [("QInt8", False), ("QUInt8", True)])
def test_what_onnxruntime_quantizes_is_read(name, form, kind, per_channel, tmp_path):
    options = {"activation_type": quantization.QuantType[kind], "per_channel": per_channel}
    assert_read(*by_onnxruntime(name, tmp_path, quant_format=form, **options))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["chain", "convolutions"])
def test_what_pytorch_quantizes_is_read_from_its_export(name, tmp_path):
    ao, (module, shape) = torch.ao.quantization, small(name)
    module = nn.Sequential(ao.QuantStub(), module, ao.DeQuantStub()).eval()
    module.qconfig = ao.get_default_qconfig(torch.backends.quantized.engine)
    (module := ao.prepare(module))(torch.tensor(samples(shape[1:])))
    module, points = ao.convert(module), samples(shape[1:])
    own = module(torch.tensor(points)).numpy()
    assert_read(exported(module, shape, tmp_path / "m.onnx"), points.reshape(40, -1), own)
    with pytest.raises(xr.InputError, match=r"quantized module.*export it to ONNX"):
        xr.from_torch(module, shape)


def test_dynamic_quantization_is_refused_by_name(tmp_path):
    quantization.quantize_dynamic(exported(*small("chain"), tmp_path / "a"), tmp_path / "b.onnx")
    with pytest.raises(xr.InputError, match="is dynamic quantization"):
        xr.load(tmp_path / "b.onnx")


@pytest.fixture
def write(tmp_path):
    def call(body, given="float[1,2] x", **stored):
        header = '<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1]>'
        model = onnx.parser.parse_model(f"{header} g ({given}) => (float[] y) {{{body}}}")
        for name, value in stored.items():
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        onnx.save(model, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return call


PAIR = "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"
GRID = {"s": np.float32(0.5), "z": np.int8(1)}


def test_the_ideal_clips_and_a_run_also_rounds_to_even(write):
    network = xr.load(write(f"{PAIR} y = Identity(d)", "float[4] x", **GRID))
    point = [Fraction(1, 4), Fraction(3, 4), 99, -99]
    assert network.arithmetic == "file"
    assert network.block.shortcut([*map(Rational, point)]) == [0.25, 0.75, 63, -64.5]
    stated = Runs(network.block, "file").enclosure([*map(Rational, point)])
    assert [lo for lo, _ in stated] == [0, 1, 63, -64.5]


def test_rounding_to_integers_needs_half_a_step(write, monkeypatch):
    path, points = write(f"{PAIR} y = Identity(d)", **GRID), 20 * samples((2,))
    runs, outputs = Runs(xr.load(path).block, "file"), in_onnxruntime(path, points, True)
    assert not outside(outputs, *allowed(runs, points)).any()
    monkeypatch.setattr("exact_relu.kernel.inexact.rounding.INTEGER_SLACK", 0.45)
    assert outside(outputs, *allowed(runs, points)).any()


@pytest.mark.parametrize("result", ["", ", s, z"])
def test_qgemm_scales_its_bias_and_each_channel(result, write):
    call = f"com.microsoft.QGemm<alpha=0.25, transB=1>(q, s, z, w, t, o, b{result})"
    tail = f"r = {call} y = DequantizeLinear(r, s, z)" if result else f"y = {call}"
    stored = {"w": np.int8([[3, -5], [7, 2]]), "t": np.float32([0.5, 0.25]), "o": np.int8([0, 0])}
    path = write(f"q = QuantizeLinear(x, s, z) {tail}", **GRID, **stored, b=np.int32([90, -40]))
    assert_read(path, 20 * samples((2,)))


def test_a_widening_cast_rounds_nothing(write):
    network = xr.load(write("w = Cast<to=6>(x) y = Cast<to=1>(w)", "uint8[1] x"))
    assert network.arithmetic == "real"
    assert xr.prove_rounding(network, "0:255").upper < 1e-4


@pytest.mark.parametrize(
    ("middle", "cause"),
    [
        ("h = Gemm(d, f)", "float weights"),
        ("w = DequantizeLinear(i, s) h = Gemm(d, w, f)", "float weights or biases"),
        ("w = DequantizeLinear(i, s) b = DequantizeLinear(j, s) h = Gemm(d, w, b)", "this bias"),
        ("w = DequantizeLinear(i, s) t = Transpose(d) h = MatMul(w, t)", "weights second"),
        ("h = Softmax(d)", "a quantized Softmax"),
        ("h = Identity(d)", "quantizing twice"),
    ],
)
def test_what_onnxruntime_changes_as_it_fuses_is_refused(middle, cause, write):
    stored = {"f": np.ones((2, 2), "f"), "i": np.ones((2, 2), "b"), "j": np.ones(2, "i")}
    body = f"{PAIR} {middle} r = QuantizeLinear(h, u, z) y = DequantizeLinear(r, u, z)"
    with pytest.raises(xr.InputError, match=cause):
        xr.load(write(body, **GRID, **stored, u=np.float32(0.3)))


def test_floats_times_quantized_weights_have_a_real_meaning_and_no_runs(write):
    path = write("w = DequantizeLinear(i, s) y = MatMul(x, w)", **GRID, i=np.ones((2, 2), "b"))
    assert xr.prove_range(path, "0:1").upper == 1
    with pytest.raises(xr.InputError, match="floats by quantized weights"):
        xr.prove_rounding(path, "0:1")


def saturating(shifted, weights):
    """The product as AVX2 forms it: neighbouring terms are added in int16."""
    terms = shifted[:, None].astype(int) * weights
    return np.clip(terms.reshape(*terms.shape[:2], -1, 2).sum(axis=3), -(2**15), 2**15 - 1).sum(2)


@pytest.mark.parametrize("zero", [np.uint8(0), np.uint8(250), np.int8(-128), np.int8(100)])
@pytest.mark.parametrize("weight", [127, -128, 70])
def test_saturation_is_covered_even_in_the_padding(zero, weight, write):
    """All but one tap read the padding, which holds the zero point."""
    body = f"{PAIR} v = DequantizeLinear(w, s) y = Conv<pads=[0, 3]>(d, v)"
    weights = np.full((1, 1, 4), weight, np.int8)
    block = xr.load(write(body, "float[1,1,1] x", s=np.float32(0.5), z=zero, w=weights)).block
    middle = int(zero) - np.iinfo(zero.dtype).min
    shifted = np.pad(np.arange(256)[:, None], ((0, 0), (0, 3)), constant_values=middle)
    points = (shifted[:, :1] - middle) / 2
    outputs = (saturating(shifted, weights[0]) - middle * 4 * weight) / 4
    assert not outside(outputs, *allowed(Runs(block, "file"), points)).any()
    saturates = (255 + middle) * abs(weight) > 2**15 + 100
    assert outside(outputs, *allowed(Runs(block, "file", False), points)).any() == saturates


def saturating_drag(points):
    """drag_int8 with such a kernel for each of its three matrices."""
    stored = onnx.load(shared_model("drag_int8")).graph.initializer
    held = {tensor.name: numpy_helper.to_array(tensor) for tensor in stored}

    def grid(name):
        return float(held[f"{name}_scale"].item()), int(held[f"{name}_zero_point"].item()) + 128

    def rounded(x, name):
        scale, zero = grid(name)
        return (np.clip(np.rint(x / scale) + zero, 0, 255) - zero) * scale

    names = ["/Div", "/net/net.1/Relu", "/net/net.3/Relu", "/net/net.4/Gemm", "/Mul"]
    names = [f"{name}_output_0" for name in names]
    x = rounded((points - held["mu"]) / held["sd"], names[0])
    for layer in range(3):
        (scale, zero), name = grid(names[layer]), f"net.{2 * layer}"
        weights = held[f"{name}.weight_quantized"].astype(int)
        sums = saturating(np.rint(x / scale) + zero, weights) - zero * weights.sum(axis=1)
        sums += held[f"{name}.bias_quantized"]
        x = rounded(sums * scale * grid(f"{name}.weight")[0], names[layer + 1])
    return rounded(rounded(x * 255 * grid("ys")[0], names[4]) + 255 * grid("ym")[0], "19")


@pytest.mark.slow
def test_the_error_of_a_shipped_model_is_near_the_worst_that_is_seen():
    path, shares = shared_model("drag_int8"), np.random.default_rng(0).uniform(-1, 2, (400, 4))
    points = np.float32([1, 5, 0.25, 1.8] + np.clip(shares, 1e-3, 0.999) * [0.3, 35, 0.2, 1])
    truth = points.prod(axis=1, keepdims=True) * points[:, 1:2] / 2
    exact = in_onnxruntime(path, points, True, x64quantprecision="1")
    for outputs, off, factor in [(saturating_drag(points), False, 10), (exact, True, 2)]:
        runs, worst = Runs(xr.load(path).block, "file", not off), abs(outputs - truth).max()
        assert not outside(outputs, *allowed(runs, points)).any()
        result = xr.prove_error(path, FORMULA, domain=DRAG, no_saturation=off)
        assert worst <= result.upper <= factor * worst
