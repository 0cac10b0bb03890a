"""Random modules of views, copies and in-place calls: each is refused, or agrees with PyTorch."""

import random

import numpy as np
import pytest

import exact_relu as xr

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional

# Each takes two earlier tensors. Whether a result is a view often depends on its operand's layout.
CALLS = [
    lambda a, b: a.transpose(0, -1),
    lambda a, b: a.mT,
    lambda a, b: a[..., 1:],
    lambda a, b: a[..., :-1],
    lambda a, b: a[..., ::2],
    lambda a, b: a[0],
    lambda a, b: a[..., [1, 0]],
    lambda a, b: a.reshape(2, -1),
    lambda a, b: a.view(-1),
    lambda a, b: a.flatten(1),
    lambda a, b: a.expand(2, *a.shape),
    lambda a, b: a.chunk(2, -1)[1],
    lambda a, b: a.unsqueeze_(0),
    lambda a, b: a.contiguous(),
    lambda a, b: a.clone(),
    lambda a, b: a.detach(),
    lambda a, b: a.data,
    lambda a, b: +a,
    lambda a, b: a.double(),
    lambda a, b: a.float(),
    lambda a, b: a.to(b.dtype, copy=True),
    lambda a, b: a.type_as(b),
    lambda a, b: a.flip(-1).roll(1),
    lambda a, b: torch.cat([a, b], -1),
    lambda a, b: torch.stack([a, torch.ones_like(a)]),
    lambda a, b: F.pad(a, (1, -1), value=0.3),
    lambda a, b: F.pad(a, (1, 0), mode="reflect"),
    lambda a, b: F.dropout(a, training=False),
    lambda a, b: torch.zeros_like(a),
    lambda a, b: a * 0.7 - b,
    lambda a, b: 1 - a / 3,
    lambda a, b: torch.max(a, b),
    lambda a, b: a.min(np.int64(-1), keepdim=True).values,
    lambda a, b: a.sum(0),
    lambda a, b: F.linear(a, torch.arange(6.0).reshape(2, 3) - 2),
    lambda a, b: F.avg_pool1d(a, 2, padding=1, ceil_mode=True),
    lambda a, b: F.max_pool1d(a, 2, ceil_mode=True),
    lambda a, b: a.tanh_(),
    lambda a, b: a * b.sigmoid(),
    lambda a, b: a.softmax(0),
    *2
    * [
        lambda a, b: a.relu_(),
        lambda a, b: F.leaky_relu(a, 0.2, inplace=True),
        lambda a, b: a.clamp_(-0.5, 0.25),
        lambda a, b: a.mul_(-2),
        lambda a, b: a.add_(b, alpha=3),
        lambda a, b: a.copy_(b),
        lambda a, b: a.__setitem__((..., 0), b[..., -1]) or a,
    ],
]


class Program(torch.nn.Module):
    """Returns every tensor that it makes, so a write that reaches one too many shows."""

    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def forward(self, x):
        made = [x]
        for call, first, second in self.steps:
            made.append(call(made[first], made[second]))
        return made


def random_program(seed, point, length=8):
    choices, steps = random.Random(seed), []
    while len(steps) < length:
        step = choices.choice(CALLS), *(choices.randint(0, len(steps)) for _ in range(2))
        try:
            Program([*steps, step])(point.clone())
        except (RuntimeError, IndexError, NotImplementedError):
            continue
        steps.append(step)
    return Program(steps)


@pytest.mark.filterwarnings("ignore:.*(mT|expanded tensors).*")
@pytest.mark.slow
def test_a_random_module_is_refused_or_agrees_with_pytorch():
    seeds, refusals = range(200), []
    for seed in seeds:
        point = torch.randn((2, 2, 3), generator=torch.Generator().manual_seed(seed))
        program = random_program(seed, point)
        try:
            network = xr.from_torch(program, point.shape)
        except xr.InputError as error:
            refusals.append(str(error))
            continue
        expected = torch.cat([part.flatten() for part in program(point.clone())])
        found = np.array(network.evaluate([point.flatten()])[0], float)
        np.testing.assert_allclose(found, expected, 1e-4, 1e-4, err_msg=f"seed {seed}")
    assert len(refusals) < len(seeds) / 10
    assert not [cause for cause in refusals if "PyTorch computes" in cause]
