import numpy as np
import pytest

import exact_relu as xr

torch = pytest.importorskip("torch")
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


def changes_a_view(m, x):
    y = m.first(x)
    y[:, :2].relu_()
    y += x
    F.dropout(y, training=False).mul_(3)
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
        (lambda m, x: torch.tanh(m.first(x)), "tanh"),
        (lambda m, x: x * m.first(x), "multiply two variables"),
        (lambda m, x: x if x.sum() > 0 else -x, "gt"),
        (lambda m, x: x * float(x[0, 0]), "__float__"),
        (lambda m, x: torch.tensor(x.tolist()), "tolist"),
        (lambda m, x: F.dropout(x), "eval"),
        (lambda m, x: nn.BatchNorm1d(4).eval()(x), "batch_norm"),
        (lambda m, x: x + torch.rand(4), "random"),
        (lambda m, x: x.div(2, rounding_mode="floor"), "rounding_mode"),
        (lambda m, x: x.view(torch.int32), "another type"),
        (lambda m, x: x.max(1), "amax"),
        (lambda m, x: torch.zeros(1, 4).add_(x), "in place"),
        (lambda m, x: {"y": x}, "return a tensor"),
    ],
)
def test_nothing_is_skipped(forward, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.from_torch(Custom(forward))


def test_a_state_dict_is_not_a_module():
    with pytest.raises(xr.InputError, match=r"expected a torch\.nn\.Module"):
        xr.from_torch(nn.Linear(1, 1).state_dict())
