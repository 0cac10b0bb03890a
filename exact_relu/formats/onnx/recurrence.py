"""The operator RNN, and the input of a model that has one."""

from typing import Any

import numpy as np
from onnx import GraphProto

from exact_relu.formats.onnx.node import Node, operator
from exact_relu.formats.recurrence import recurrent_layer
from exact_relu.formats.tensors import Tensor
from exact_relu.kernel.errors import InputError, quoted

_ACTIVATIONS = {"relu": "relu", "tanh": "tanh(x)", "sigmoid": "sigmoid(x)"}


@operator("RNN")
def _rnn(node: Node, x: Tensor, w: Tensor, r: Tensor, b: Any = None, lengths: Any = None,
         initial: Any = None, *, activations: list[bytes], direction: str, layout: int = 0,
         hidden_size: int | None = None, **others: Any) -> list[Tensor]:  # fmt: skip
    if direction != "forward":
        raise InputError("a recurrent layer must run forward in time")
    if others or lengths is not None:
        raise InputError(f"{next(iter(others), 'sequence_lens')} is not supported")
    if (name := activations[0].decode().lower()) not in _ACTIVATIONS:
        raise InputError(f"the activation {quoted(name)} is not Relu, Tanh or Sigmoid")
    [w], [r], biases = w, r, [] if b is None else b.reshape(2, -1)
    x = x.swapaxes(0, 1) if layout else x
    y = recurrent_layer(node.trace, x, initial, [w, r, *biases], _ACTIVATIONS[name])[:, None]
    return [np.moveaxis(y, 2, 0), y[-1].swapaxes(0, 1)] if layout else [y, y[-1]]


def sequence_axes(graph: GraphProto) -> Any:
    """Those of the model's one input, in which sizes can be set."""
    stored = {tensor.name for tensor in graph.initializer}
    free = [value for value in graph.input if value.name not in stored]
    if len(free) != 1:
        raise InputError("a model with a recurrent layer takes one input, and starts from zero")
    return free[0].type.tensor_type.shape.dim
