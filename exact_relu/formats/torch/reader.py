"""Reading a PyTorch module, and testing that it is one function and the one that was read."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from exact_relu.formats import runtimes
from exact_relu.formats.recurrence import read_recurrent
from exact_relu.formats.tensors import MISFITS
from exact_relu.formats.torch.recorder import Recorder
from exact_relu.formats.torch.runner import Runner
from exact_relu.formats.torch.state import Snapshot
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.network.core import Network, Shape
from exact_relu.network.subnormals import keeping_subnormals


def _input_shape(module: Any, shape: Any) -> tuple[int, ...]:
    if shape is None:
        first = next((part for part in module.modules() if hasattr(part, "weight")), None)
        if not hasattr(first, "in_features"):
            raise InputError("give the shape of the module's input, such as shape=(1, 3, 8, 8)")
        shape = first.in_features  # type: ignore[union-attr]
    sizes = (1, shape) if isinstance(shape, int) else tuple(shape)
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(f"the shape {quoted(shape)} is not a list of positive integers")
    return sizes


def _has_settled(runner: Runner, first: Recorder, network: Network) -> bool:
    """Whether the first run only filled a cache, or kept values that later runs do not read."""
    before, second = Snapshot(runner.torch, runner.module), Recorder(runner)
    try:
        same = second.network() == network
    except InputError:
        return False
    return same and not before.changed(second.used) and not first.wrote_any(second.used)


def _sequence_sizes(module: Any, shape: Any) -> Sequence[int | None]:
    if shape is not None:
        return _input_shape(module, shape)
    sizes = (getattr(p, "in_features", getattr(p, "input_size", 0)) for p in module.modules())
    return None, None, next(filter(None, sizes))


def _read(torch: Any, module: Any, shape: Shape, state: int) -> tuple[Network, Trace]:
    runner, before = Runner(torch, module, shape), Snapshot(torch, module)
    try:
        recorder = Recorder(runner, state)
        network = recorder.network()
        if not state:
            _test(runner, before, recorder, network)
        return network, recorder.trace
    except InputError:
        raise
    except (*MISFITS, RuntimeError) as error:
        raise InputError(f"the module's forward cannot be followed: {error}") from error
    finally:
        before.restore()


def _test(runner: Runner, before: Snapshot, recorder: Recorder, network: Network) -> None:
    if before.drew_random_numbers():
        raise InputError("the module draws random numbers, so it is not one function")
    if (name := before.changed(recorder.used)) and not _has_settled(runner, recorder, network):
        raise InputError(f"the module changes {quoted(name)}, so it is not one function")
    for point in runtimes.sample_points(network.inputs):
        expected, again = (runner.outputs(runner.input(point)) for _ in range(2))
        if not np.array_equal(expected, again, equal_nan=True):
            raise InputError("the module gives two results at one input, so it is not one function")
        shaken = partial(runner.shaken_outputs, point)
        runtimes.require_agreement(network, point, expected, shaken, "PyTorch")


@keeping_subnormals()
def from_torch(module: Any, shape: int | Sequence[int] | None = None) -> Network:
    """The exact network that a `torch.nn.Module` computes on an input of this shape.

    The default is a batch of one, with as many features as the module's first `Linear` takes.
    A module with a `torch.nn.RNN` is read as a recurrent network.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"expected a torch.nn.Module, got a {type(module).__name__}")
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise InputError("a TorchScript module cannot be followed: export it to ONNX")
    if any(".ao.nn.quantized." in type(part).__module__ for part in module.modules()):
        raise InputError(
            "a quantized module cannot be followed: if it is static, export it to ONNX"
        )
    with torch.no_grad():
        read = partial(_read, torch, module)
        if any(isinstance(part, torch.nn.RNNBase) for part in module.modules()):
            return read_recurrent(read, _sequence_sizes(module, shape))
        return read(_input_shape(module, shape), 0)[0]
