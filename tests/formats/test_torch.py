import random

import numpy as np
import pytest

import exact_relu as xr
from exact_relu.formats.torch.operations import Operations

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn, F = torch.nn, torch.nn.functional


class Custom(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.first, self.second = nn.Linear(4, 4), nn.Linear(4, 4)
        self.register_buffer("shift", torch.arange(4.0))
        self._forward = forward

    def forward(self, x):
        return self._forward(self, x)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_agrees(module, shape=None):
    network = xr.from_torch(module, shape)
    for _ in range(3):
        x = 2 * torch.randn(shape or (1, network.inputs))
        outputs = module(x.clone())
        parts = outputs if isinstance(outputs, tuple) else [outputs]
        expected = torch.cat([part.flatten() for part in parts]).detach()
        np.testing.assert_allclose(np.array(network(x.flatten()), float), expected, atol=1e-4)
    return network


def test_a_sequential_has_exactly_its_own_weights():
    model = nn.Sequential(nn.Linear(3, 5), nn.ReLU(True), nn.Dropout(), nn.Linear(5, 2, False))
    pairs = [(model[0].weight, model[0].bias), (model[3].weight, None)]
    assert assert_agrees(model.eval()) == xr.Network.from_arrays(pairs)


@pytest.mark.parametrize(
    "activation",
    [nn.LeakyReLU(0.1), nn.ReLU6(), nn.Hardtanh(-0.5, 2), nn.PReLU(4), nn.Hardsigmoid()],
    ids=repr,
)
def test_piecewise_linear_activations(activation):
    assert_agrees(nn.Sequential(nn.Linear(2, 4), activation, nn.Identity(), nn.Linear(4, 1)))


def scripted(result):
    return torch.jit.CompilationUnit(f"def f(x):\n    return {result}\n").f


def catches_the_refusal(m, x):
    try:
        return F.hardshrink(x, 1e-9)
    except Exception:
        return x


def changes_a_view(m, x):
    y = m.first(x)
    y[:, :2].relu_()
    y += x
    F.dropout(y, training=False).mul_(3)
    return y


def fills_an_empty_tensor(m, x):
    y = torch.full((1, 3), torch.nan)
    y[:, :2] = x[:, 2:].relu()
    y[:, 2] = 0.1
    y[:, :1] += 1
    return y


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.second(F.relu(m.first(x))) + x,
        lambda m, x: 0.1 * m.first(x - m.shift).abs() / 3 - 1,
        lambda m, x: 1 - (m.shift - x) @ m.first.weight.T,
        lambda m, x: m.first.weight @ x.T,
        lambda m, x: torch.cat([x[:, 1:3], m.first(x).clamp(min=0.2), torch.ones(1, 1).long()], 1),
        lambda m, x: (torch.max(x, m.first(x)), -x.amin(1), x.sum(), x.mean(-1, keepdim=True)),
        lambda m, x: m.first(x.view(x.size(0), -1).float()).chunk(2, 1)[1],
        lambda m, x: x.relu() if isinstance(x, torch.Tensor) and x.dim() == 2 else x,
        lambda m, x: x + torch.ones(len(x), x.shape[1], dtype=x.dtype, device=x.device),
        changes_a_view,
        lambda m, x: F.relu((h := x.view(2, 2).T * 2).contiguous(), inplace=True) + h,
        lambda m, x: x.double().relu_() + x,
        lambda m, x: x.float().relu_() + x,
        lambda m, x: (torch.max(x, np.int64(1))[0], x.min(dim=1, keepdim=True).values),
        lambda m, x: torch.relu(x.to(torch.float32) / 4).type_as(m.shift) + m.shift.type_as(x),
        lambda m, x: torch.max(x, torch.zeros_like(x)) + x.new_ones(4),
        lambda m, x: (F.pad(x, (1, 2), value=0.5), F.pad(x, (2, -1), mode="replicate")),
        lambda m, x: torch.zeros(1, 4).add_(x),
        fills_an_empty_tensor,
        lambda m, x: setattr(m, "features", m.first(x).relu()) or m.second(m.features),
    ],
)
def test_a_custom_forward_is_followed(forward):
    assert_agrees(Custom(forward))


def test_a_hook_is_followed():
    layer = nn.Linear(2, 2)
    layer.register_forward_hook(lambda module, inputs, output: output.relu() * 2)
    assert assert_agrees(layer).depth == 1


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolution_and_pooling():
    model = nn.Sequential(
        nn.Conv2d(2, 4, (2, 3), padding="same", groups=2),
        nn.ReLU(),
        nn.MaxPool2d(2, ceil_mode=True),
        nn.Conv2d(4, 2, 2, stride=1, padding=1, dilation=2),
        nn.AvgPool2d(2, padding=1),
        nn.Flatten(),
    )
    assert_agrees(model, (1, 2, 5, 5))
    with pytest.raises(xr.InputError, match="give the shape"):
        xr.from_torch(model)


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        (lambda m, x: torch.sign(m.first(x)), "sign"),
        (lambda m, x: x ** m.first(x), "an exponent depends"),
        (lambda m, x: x if x.sum() > 0 else -x, "gt"),
        (lambda m, x: x * float(x[0, 0]), "__float__"),
        (lambda m, x: torch.tensor(x.tolist()), "tolist"),
        (lambda m, x: F.dropout(x), "eval"),
        (lambda m, x: nn.BatchNorm1d(2)(x.view(2, 2)), "training mode"),
        (lambda m, x: x + torch.rand(4), "random"),
        (lambda m, x: x + np.random.rand(), "random"),
        (lambda m, x: x + random.random(), "random"),
        (lambda m, x: x + np.random.default_rng().random(), "two results"),
        (lambda m, x: x.half(), "rounding to torch.float16"),
        (lambda m, x: torch.autocast("cpu")(m.first)(x), "rounding to torch.bfloat16"),
        (lambda m, x: x.to(torch.int64), "another type"),
        (lambda m, x: x[0, x.max(1).indices], "index of a maximum"),
        (lambda m, x: (y := x.view(2, 2).T).add_(y.T), "also reads"),
        (lambda m, x: scripted("torch.where(x > 500, x, 0.0)")(x), "compiled code"),
        (lambda m, x: scripted("x.clamp_(max=500.0)")(x), "compiled code"),
        (catches_the_refusal, "hardshrink"),
        (lambda m, x: x * 1j, "not real"),
        (lambda m, x: x.div(2, rounding_mode="floor"), "rounding_mode"),
        (lambda m, x: x.view(torch.int32), "another type"),
        (lambda m, x: x.max(1), "index of a maximum"),
        (lambda m, x: {"y": x}, "return a tensor"),
    ],
)
def test_nothing_is_skipped(forward, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.from_torch(Custom(forward))


def test_a_state_dict_is_not_a_module():
    with pytest.raises(xr.InputError, match=r"expected a torch\.nn\.Module"):
        xr.from_torch(nn.Linear(1, 1).state_dict())


def keeps_its_input(m, x):
    earlier, m.shift = m.shift, x
    return x - earlier


def counts_its_calls(m, x):
    m.calls += 1
    return x if m.calls < 1000 else -x


@pytest.mark.parametrize(
    "forward",
    [
        keeps_its_input,
        counts_its_calls,
        lambda m, x: (-x if m.shift.sum() > 1e6 else x, setattr(m, "shift", x))[0],
        lambda m, x: x + m.shift.add_(1),
        lambda m, x: m.shift.add_(x[0]),
        lambda m, x: m.first.weight.data.mul_(2) @ x.T,
        lambda m, x: m.history.append(x) or x,
        lambda m, x: x * (m.generator.random() < 0.999),
        lambda m, x: x * (torch.rand(1, generator=m.torch_generator) < 0.999),
    ],
)
def test_a_module_that_changes_itself_is_refused_and_keeps_its_weights(forward):
    module = Custom(forward)
    module.calls, module.history = 0, []
    module.generator, module.torch_generator = np.random.default_rng(0), torch.Generator()
    before = {name: value.clone() for name, value in module.state_dict().items()}
    with pytest.raises(xr.InputError, match=r"changes 'self\..*not one function"):
        xr.from_torch(module)
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert (module.calls, module.history) == (0, [])


def test_a_pruned_layer_is_read_with_its_present_weights():
    from torch.nn.utils import prune

    layer = prune.l1_unstructured(nn.Linear(2, 2, False), "weight", 2)
    layer.weight_orig.data *= 2
    assert assert_agrees(layer).nonzeros == 2


def test_the_network_knows_the_shapes_of_its_tensors():
    network = xr.from_torch(Custom(lambda m, x: (x.T, x.sum())), (2, 3))
    assert network.shapes == (((2, 3),), ((3, 2), ()))


def test_a_misreading_is_caught_by_running_the_module(monkeypatch):
    monkeypatch.setattr(Operations, "abs", Operations.relu)
    with pytest.raises(xr.InputError, match="PyTorch computes something other"):
        xr.from_torch(Custom(lambda m, x: m.second(m.first(x).abs())))


def folds_forty_times(m, x):
    for _ in range(40):
        x = (1 - 1.9 * x.abs()).clamp(min=-1)
    return x


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: x + 2.0**40 - 2.0**40,
        lambda m, x: x.add_(2.0**40).sub_(2.0**40),
        lambda m, x: x * 2.0**-100 * 2.0**-100 * 2.0**100 * 2.0**100,
        lambda m, x: (x * 2.0**100 * 2.0**100 / 2.0**100 / 2.0**100).clamp(-99, 99),
        folds_forty_times,
    ],
)
def test_rounding_is_not_taken_for_a_misreading(forward):
    module, x = Custom(forward), torch.tensor([[0.3, 0.1, -0.7, 0.6]])
    exact = np.array(xr.from_torch(module)(x[0]), float)
    assert abs(exact - module(x)[0].numpy()).max() > 0.1


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16, torch.float64])
def test_weights_of_each_float_type_are_exact(kind):
    model = nn.Sequential(nn.Linear(9, 30), nn.ReLU(), nn.Linear(30, 2)).to(kind)
    pairs = [(layer.weight, layer.bias) for layer in model[::2]]
    assert xr.from_torch(model) == xr.Network.from_arrays(pairs)


def test_subnormal_weights_survive_flush_denormal(tmp_path):
    weights, layer = np.float32([[2.0**-140]]), nn.Linear(1, 1, False)
    layer.weight.data = torch.from_numpy(weights)
    paths = [tmp_path / "net.npz", tmp_path / "net.onnx"]
    for path in paths:
        xr.save(xr.Network.from_arrays([(weights, None)]), path)
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormal floats")
    try:
        networks = [*map(xr.load, paths), xr.from_torch(layer)]
        networks.append(xr.Network.from_arrays([(weights, None)]))
        assert weights.item() == 0
    finally:
        torch.set_flush_denormal(False)
    assert [network(2**140) for network in networks] == [[1]] * 4
