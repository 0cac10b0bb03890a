"""Curves and heads, as they are read from ONNX and PyTorch, against those runtimes."""

import numpy as np
import pytest
from classifiers import BODY, loaded, logits, model_of, node, sklearn_model, weights
from onnx import helper
from support import shared

import exact_relu as xr
from exact_relu.kernel.inexact.logits import classifier_of

onnxruntime = pytest.importorskip("onnxruntime")
torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
POINTS = np.random.default_rng(0).uniform(-2, 2, (12, 2)).astype("float32")


def runner(model, optimised=True):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})


def flat(outputs):
    parts = [list(part[0].values()) if isinstance(part, list) else part for part in outputs]
    return np.concatenate([np.ravel(part).astype(float) for part in parts])


def assert_enclosed(network, points, outputs, arithmetic="file"):
    bounds = np.array(network.enclose(np.reshape(points, (len(points), -1)), arithmetic), float)
    outputs = np.reshape(outputs, bounds.shape[:2])
    assert np.isfinite(bounds).all()
    assert ((bounds[..., 0] <= outputs) & (outputs <= bounds[..., 1])).all()


class Call(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def trained_norm(kind, channels, **options):
    norm = kind(channels, **options).eval()
    for tensor in (*norm.parameters(), norm.running_mean):
        tensor.data.normal_(0, 3)
    norm.running_var.uniform_(1e-4, 9)
    return norm


LAYERS = {
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "batch_norm": lambda: trained_norm(nn.BatchNorm1d, 4),
    "bare_norm": lambda: trained_norm(nn.BatchNorm1d, 4, affine=False),
    "softmax": lambda: nn.Softmax(1),
    "log_softmax": lambda: nn.LogSoftmax(-1),
    "gate": lambda: Call(lambda x: x * x.flip(1).sigmoid()),
}
REAL_ONLY = {
    "gelu": nn.GELU,
    "gelu_tanh": lambda: nn.GELU("tanh"),
    "silu": nn.SiLU,
    "mish": nn.Mish,
    "elu": lambda: nn.ELU(0.7),
    "celu": lambda: nn.CELU(0.7),
    "selu": nn.SELU,
    "softplus": lambda: nn.Softplus(2),
    "formula": lambda: Call(lambda x: x.erf() / (1 + x**2).sqrt() + (x.exp() + 1).log()),
}


def module_with(layer):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 4), layer(), nn.Linear(4, 1)).eval().requires_grad_(False)


def exported(module, folder, shape=(1, 2)):
    import onnx

    torch.onnx.export(
        module, (torch.zeros(shape),), folder / "m.onnx", dynamo=False, opset_version=20
    )
    return xr.load(folder / "m.onnx"), onnx.load(folder / "m.onnx")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LAYERS | REAL_ONLY)
def test_both_readers_agree_with_pytorch_and_its_extremes_are_found(name, tmp_path):
    module = module_with((LAYERS | REAL_ONLY)[name])
    expected = module(torch.tensor(POINTS)).numpy()
    networks = xr.from_torch(module), exported(module, tmp_path)[0]
    for network in networks:
        np.testing.assert_allclose(np.array(network.evaluate(POINTS), float), expected, 1e-4, 1e-5)
    line = torch.linspace(-2, 2, 4001)
    outputs = module(torch.stack([line, torch.ones_like(line)], 1)).numpy()
    for share, verdict in ((0.02, "proved"), (-0.02, "refuted")):
        room = share * np.ptp(outputs)
        for within in ((outputs.min() - room, None), (None, outputs.max() + room)):
            assert xr.prove_range(networks[0], [(-2, 2), (1, 1)], within=within).verdict == verdict


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", LAYERS)
def test_the_runs_of_both_runtimes_are_enclosed(name, tmp_path):
    module = module_with(LAYERS[name])
    assert_enclosed(xr.from_torch(module), POINTS, module(torch.tensor(POINTS)).numpy())
    network, model = exported(module, tmp_path)
    for run in (runner(model), runner(model, optimised=False)):
        assert_enclosed(network, POINTS, [flat(run(x[None])) for x in POINTS])


@pytest.mark.parametrize("variance", [2, 4])
def test_a_normalisation_that_cancels_is_enclosed_in_every_run(variance, tmp_path):
    random = np.random.default_rng(0)
    stored = {name: random.uniform(1, 2, 64).astype("float32") for name in ("w", "b")}
    stored |= {"mean": np.float32(np.arange(64) % 2 * 1e4), "var": np.full(64, variance, "float32")}
    step = node("BatchNormalization", "x w b mean var", "y", epsilon=0.0)
    model = model_of([step], ["y"], stored, (1, 64))
    network = loaded(model, tmp_path)
    assert network.block.is_exact == (variance == 4)
    points = (stored["mean"] + random.normal(size=(20, 64))).astype("float32")
    assert_enclosed(network, points, [runner(model)(x[None])[0] for x in points])
    mean, var, w, b = (torch.tensor(stored[name]) for name in ("mean", "var", "w", "b"))
    by_torch = F.batch_norm(torch.tensor(points), mean, var, w, b, eps=1e-30)
    assert_enclosed(network, points, by_torch.numpy())


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
@pytest.mark.parametrize("operator", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("classes", [2, 10, 300])
def test_a_softmax_errs_by_no_more_than_is_stated(kind, operator, classes, tmp_path):
    from exact_relu.kernel.inexact.rounding import Floats

    code = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    model = model_of([node(operator, "x", "y")], ["y"], {}, ("batch", classes), code)
    [softmax], floats = loaded(model, tmp_path).block.nodes, Floats(kind)
    random = np.random.default_rng(0)
    points = random.normal(size=(400, classes)) * 10 ** random.uniform(-3, 2.5, (400, 1))
    points = (points + random.choice([0, 1000], (400, 1))).astype(kind)
    shifted = points.astype(np.longdouble) - points.max(axis=1, keepdims=True)
    exact = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    exact, call = (np.exp(exact), F.softmax) if operator == "Softmax" else (exact, F.log_softmax)
    absolute, relative = softmax.tolerance(floats.unit, floats.normal)
    for found in (runner(model)(points)[0], call(torch.tensor(points), 1).numpy()):
        assert (abs(found - exact) <= absolute + relative * abs(exact)).all()


@pytest.mark.parametrize(
    ("step", "opset"),
    [
        (node("Softmax", "x", "y", axis=1), 11),
        (node("Softmax", "x", "y", axis=1), 13),
        (node("LogSoftmax", "x", "y"), 11),
        (node("LogSoftmax", "x", "y", axis=0), 13),
        (node("ArgMax", "x", "y"), 13),
        (node("ArgMax", "x", "y", axis=-1, keepdims=0, select_last_index=1), 13),
    ],
)
def test_axes_and_ties_are_those_of_onnxruntime(step, opset, tmp_path):
    model = model_of([step], ["y"], {}, (2, 3, 2), opset=opset)
    points = np.random.default_rng(0).integers(-1, 2, (8, 2, 3, 2)).astype("float32")
    found = np.array(loaded(model, tmp_path).evaluate(points.reshape(8, -1)), float)
    np.testing.assert_allclose(found, [flat(runner(model)(x)) for x in points], 1e-5, 1e-6)


@pytest.mark.parametrize("classes", [[0, 1], [3, 8], [-5, 7, 100], ["no", "yes"], ["a", "b", "c"]])
def test_a_scikit_learn_classifier_has_its_own_outputs_and_gives_its_logits(classes, tmp_path):
    stored = weights(4, 1 if len(classes) == 2 else 3)
    stored["c"] = stored["c"] - np.median(logits(stored, POINTS), axis=0).astype("float32")
    network = loaded(model := sklearn_model(stored, classes), tmp_path)
    is_text, expected = isinstance(classes[0], str), []
    for point in POINTS:
        [label], shares = runner(model)(point[None])
        expected.append(flat([np.array(classes.index(label) if is_text else label), shares]))
    assert len({row[0] for row in expected}) > 1
    np.testing.assert_allclose(np.array(network.evaluate(POINTS), float), expected, 1e-4, 1e-6)
    assert_enclosed(network, POINTS, expected)
    bare = xr.Network(classifier_of(network.block).logits)
    assert bare.block.is_exact
    wanted = np.pad(logits(stored, POINTS), ((0, 0), (len(classes) == 2, 0)))
    np.testing.assert_allclose(np.array(bare.evaluate(POINTS), float), wanted, atol=1e-9)
    notes = xr.prove_range(network, (0, 0)).notes
    assert any(f"1 is '{classes[1]}'" in note for note in notes) == is_text


@pytest.mark.parametrize(
    "head",
    [
        lambda z: z.softmax(1),
        lambda z: F.log_softmax(z, dim=-1),
        torch.sigmoid,
        lambda z: z.argmax(),
        lambda z: (z, z.argmax(1, keepdim=True)),
        lambda z: (z.softmax(1), torch.argmax(z, dim=1)),
    ],
)
def test_every_head_gives_the_same_logits(head):
    body = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 3))
    network = xr.from_torch(nn.Sequential(body, Call(head)))
    assert xr.Network(classifier_of(network.block).logits) == xr.from_torch(body)


@pytest.mark.parametrize(
    ("tail", "stored", "cause"),
    [
        ([node("Gather", "list index", "y")], {"list": np.float32([0, 0.5, 1])}, "whole number"),
        ([node("Gather", "list index", "y")], {"list": np.int64([0, 1])}, "do not fit"),
        ([node("Gather", "z index", "y", axis=1)], {}, "must be an ArgMax, into a list"),
        ([node("Add", "index index", "y")], {}, "wraps round"),
        ([node("Cast", "index", "y", to=8)], {}, "Cast"),
    ],
)
def test_a_label_is_only_looked_up_and_returned(tail, stored, cause, tmp_path):
    nodes = [*BODY, node("ArgMax", "z", "index", axis=1), *tail]
    with pytest.raises(xr.InputError, match=cause):
        loaded(model_of(nodes, ["y"], weights(0, 3) | stored), tmp_path)


def test_a_sigmoid_that_is_not_taken_from_one_is_no_softmax(tmp_path):
    stored = weights(0, 1)
    model = sklearn_model(stored, [0, 1])
    [one] = (tensor for tensor in model.graph.initializer if tensor.name == "one")
    one.raw_data = np.float32(1.5).tobytes()
    [[_, rest, share]] = loaded(model, tmp_path).evaluate([(0, 0)])
    assert float(rest + share) == pytest.approx(1.5)


def test_the_safety_net_refuses_a_misread_curve(monkeypatch, tmp_path):
    from exact_relu.formats import curves

    monkeypatch.setitem(curves.FORMULAS, "tanh", "sigmoid(x)")
    with pytest.raises(xr.InputError, match="PyTorch computes something other"):
        xr.from_torch(module_with(nn.Tanh))
    with pytest.raises(xr.InputError, match="reference computes something other"):
        loaded(model_of([node("Tanh", "x", "y")], ["y"], {}), tmp_path)


@pytest.mark.parametrize("name", REAL_ONLY)
def test_runs_of_other_functions_are_refused_by_name(name):
    network = xr.from_torch(module_with(REAL_ONLY[name]))
    for job in (xr.prove_range, xr.prove_rounding):
        with pytest.raises(xr.InputError, match=r"runs of .*x.* are not defined"):
            job(network, (0, 1), arithmetic="float32")


JOBS = {
    "regions": lambda net: xr.prove_regions(net, (0, 1)),
    "lipschitz": lambda net: xr.prove_lipschitz(net, (0, 1)),
    "l2": lambda net: xr.prove_error(net, "x", domain=(0, 1), norm=2),
    "quantize": lambda net: xr.quantize(net, to="float16"),
    "sizes": lambda net: net.sizes(),
    "parallel": lambda net: xr.parallel(net, net),
    "sequence": lambda net: xr.sequence(net, xr.identity(1)),
    "expressions": lambda net: xr.Network.of(xs := xr.inputs(2), net(xs)),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_job_that_needs_layers_says_so(job):
    with pytest.raises(xr.InputError, match="rational piecewise-linear network"):
        JOBS[job](xr.from_torch(module_with(nn.Tanh)))


@pytest.mark.parametrize("name", ["batch_norm", "log_softmax", "gate", "tanh"])
@pytest.mark.parametrize("kind", [torch.float32, torch.float16])
def test_a_curved_network_is_saved_as_json_with_its_meaning(name, kind, tmp_path):
    network = xr.from_torch(module_with(LAYERS[name]).to(kind))
    xr.save(network, tmp_path / "net.json")
    again = xr.load(tmp_path / "net.json")
    assert (again, again.arithmetic) == (network, network.arithmetic)
    assert again != xr.from_torch(module_with(nn.Sigmoid))
    with pytest.raises(xr.InputError, match="rational piecewise-linear"):
        xr.save(network, tmp_path / "net.onnx")


@pytest.mark.parametrize(
    ("name", "box"),
    [
        ("gas_batchnorm", [(1, 2), (250, 260), (0.03125, 0.0625)]),
        ("efficiency_sigmoid", [(1, 20), (300, 320), (0.0625, 0.125)]),
        ("digits_mlp", [(0.25, 0.28125)] * 64),
        ("digits_sklearn", [(0.25, 0.28125)] * 64),
    ],
)
def test_a_shipped_model_has_a_range_that_holds_its_runs(name, box):
    import onnx

    path = shared(f"models/{name}.onnx")
    result = xr.prove_range(path, box, arithmetic="float32")
    run, (lo, hi) = runner(onnx.load(path)), np.transpose(box)
    points = (
        np.clip(np.random.default_rng(0).uniform(-1, 2, (100, len(box))), 0, 1) * (hi - lo) + lo
    )
    outputs = np.array([flat(run(x[None].astype("float32"))) for x in points])
    assert result.lower <= outputs.min() <= outputs.max() <= result.upper
