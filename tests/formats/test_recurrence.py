"""Models with recurrent layers are read as one step, or refused."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from support import shared

import exact_relu as xr

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn = torch.nn


class Model(nn.Module):
    def __init__(self, head=lambda y: y, layer=nn.RNN, **options):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.rnn, self.last = nn.Linear(2, 3), layer(3, 4, **options), nn.Linear(4, 1)
        self.head = head

    def forward(self, x):
        return self.head(self.last(self.rnn(self.first(x))[0][..., :4]))


def from_torch(model, shape, tmp_path):
    return xr.from_torch(model, shape)


def from_onnx(model, shape, tmp_path, **options):
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, torch.zeros(shape), tmp_path / "m.onnx", dynamo=False, **options)
    return xr.load(tmp_path / "m.onnx")


def simulated(network, signal):
    step, state, outputs = network.block, np.zeros(network.state), []
    for inputs in signal:
        values = step.enclosure([xr.rational(float(value)) for value in (*inputs, *state)])
        output, *state = (float(lo) for lo, _ in values)
        outputs.append(output)
    return outputs


def assert_agrees(network, model):
    signal = 3 * torch.randn(30, 2)
    whole = model.last(model.rnn(model.first(signal))[0]).detach().flatten()
    np.testing.assert_allclose(simulated(network, signal.tolist()), whole, atol=1e-5)


@pytest.mark.parametrize("read", [from_torch, from_onnx])
@pytest.mark.parametrize(
    ("options", "shape", "state"),
    [
        ({"nonlinearity": "relu"}, (6, 1, 2), 4),
        ({"nonlinearity": "relu", "batch_first": True, "num_layers": 2}, (1, 2, 2), 8),
        ({"nonlinearity": "relu", "bias": False, "head": lambda y: y[-1]}, (6, 1, 2), 4),
        ({"batch_first": True, "head": lambda y: y[:, -1]}, (1, 6, 2), 4),
    ],
)
def test_the_step_gives_what_the_model_does_at_any_length(read, options, shape, state, tmp_path):
    network = read(model := Model(**options), shape, tmp_path)
    assert (network.inputs, network.outputs, network.state) == (2 + state, 1 + state, state)
    assert_agrees(network, model)


@pytest.mark.parametrize("batch_first", [False, True])
def test_the_length_and_the_batch_may_be_open(batch_first, tmp_path):
    model = Model(nonlinearity="relu", batch_first=batch_first)
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "a", 1: "b"}}}
    assert_agrees(network := xr.from_torch(model), model)
    assert from_onnx(model, (1, 1, 2), tmp_path, **axes) == network


@pytest.mark.parametrize("read", [from_torch, from_onnx])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": lambda y: y.sum(0)}, "does not just repeat one step"),
        ({"head": lambda y: y + torch.arange(6.0)[:, None, None]}, "does not just repeat one step"),
        ({"head": lambda y: y[0]}, "does not just repeat one step"),
        ({"head": lambda y: y + torch.relu(y.sum(0) - 1e6)}, "does not just repeat one step"),
        ({"bidirectional": True}, "forward in time"),
        ({"layer": nn.LSTM}, "(?i)lstm"),
        ({"layer": nn.GRU}, "(?i)gru"),
    ],
)
def test_a_model_that_is_not_one_step_repeated_is_refused(read, options, message, tmp_path):
    with pytest.raises(xr.InputError, match=message):
        read(Model(**options), (6, 1, 2), tmp_path)


def test_a_state_that_does_not_start_at_zero_is_refused():
    model = Model()
    model.forward = lambda x: model.rnn(model.first(x), torch.ones(1, x.shape[1], 4))[0]
    with pytest.raises(xr.InputError, match="zero state"):
        xr.from_torch(model)


def test_a_tanh_network_is_bounded_and_its_certificate_opens_again(tmp_path):
    network = xr.from_torch(model := Model())
    for arithmetic in ("real", "file"):
        result = xr.prove_range(network, (-1, 1), within=(-2, 2), arithmetic=arithmetic)
        result.save(path := tmp_path / "range.json")
        assert xr.check(path, network=network, domain="-1:1", within="-2:2", arithmetic=arithmetic)
        assert xr.load(path).state == 4 and xr.load(path) == network
    signal = torch.ones(20, 1, 2)
    top = model(signal).max().item()
    assert xr.prove_range(network, (-1, 1), within=(None, top - 1e-3)).verdict == "refuted"
    assert "for one step" in xr.prove_range(network, (-1, 1), within=(-2, 2), step=True).statement


@pytest.mark.slow
def test_rnn8_is_its_step_and_no_run_leaves_its_range():
    network = xr.load(path := shared("models/rnn8.onnx"))
    assert network == xr.load(shared("models/rnn8_step.json"))
    result = xr.prove_range(network, (-1, 1), arithmetic="file")
    assert result.lower >= -1.527 and result.upper <= 0.559
    model = onnx.load(path)
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.shape.dim[1].dim_value = 50_000
    signal = np.random.default_rng(0).uniform(-3, 3, (1, 5000, 1)).clip(-1, 1).repeat(10, axis=1)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [outputs] = session.run(None, {"input": signal.astype(np.float32)})
    assert result.lower <= float(outputs.min()) < -0.9 < 0.55 < float(outputs.max()) <= result.upper
