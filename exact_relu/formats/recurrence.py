"""Reading a model with recurrent layers as one step, whose state the caller feeds back.

The model is read twice: on a whole sequence, and on one time with its states among the inputs. The
step is taken only if repeating it gives the whole, which a mean over time or a bias for each time
would not.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.tensors import Tensor, constant, entries, is_constant
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Dense
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.network.core import Network, Shape

OPEN_LENGTH = 5
"""The length at which a sequence of any length is read."""

Reading: TypeAlias = Callable[[Shape, int], tuple[Network, Trace]]
"""The model on an input of some shape, with a state of some size among its inputs."""


def recurrent_layer(
    trace: Trace, x: Tensor, initial: Any, weights: Sequence[Any], activation: str
) -> Tensor:
    """By time and item of a batch, f(W x + R h + b + c), for the `weights` W, R, b and c."""
    if initial is not None and (not is_constant(initial) or np.any(initial)):
        raise InputError("a recurrent layer must start from the zero state")
    w, r, *biases = (constant(own, "a recurrent layer's weights") for own in weights)
    b, c = biases or np.zeros((2, len(r)), r.dtype)
    # One sum has all the terms, as runtimes add the two products and biases in different orders.
    fields = {"weights": as_tensor(np.column_stack([w, r, b])), "bias": as_tensor(c)}
    shape, start = (x.shape[1], len(r)), sum(state.size for state in trace.states)
    state, states = entries(np.zeros(shape)), []
    if trace.held.size:
        if len(x) != 1:
            raise InputError("no axis of its input is the time of its recurrent layers")
        state = trace.held[start : start + prod(shape)].reshape(shape)
    for inputs in entries(x):
        read = np.hstack([inputs, state, entries(np.ones((len(state), 1)))])
        total = trace.node(Dense, read, shape, **fields)
        state = trace.relu(total) if activation == "relu" else trace.function(total, activation)
        states.append(state)
    trace.states.append(state)
    return np.stack(states)


def _scrambled(node: Any, x: np.ndarray) -> np.ndarray:
    """A stand-in for a bend, which unlike a ReLU hides no difference in what it reads."""
    parts = x.reshape(-1, node.size).T.tolist()
    kind = f"{type(node)} {getattr(node, 'formula', '')}"
    return np.array([Rational(crc32(f"{kind} {own}".encode())) for own in parts], object)


def _outputs(network: Network, inputs: np.ndarray) -> list[np.ndarray]:
    graph: Any = network.block
    shapes = network.shapes[1] if network.shapes else ()
    ends = np.cumsum(list(map(prod, shapes)))
    parts = np.split(graph.values(inputs, _scrambled)[-1], ends[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _repeats(step: Network, state: int, whole: Network, shape: Shape, axis: int) -> bool:
    """Whether each output of the whole is the step's at every time, or at the last."""
    sequence = np.random.default_rng(0).integers(2**16, size=shape).astype(object) + ZERO
    held, times = np.full(state, ZERO), []
    for inputs in np.moveaxis(sequence, axis, 0):
        *outputs, held = _outputs(step, np.concatenate([np.ravel(inputs), held]))
        times.append(outputs)
    return all(
        np.array_equal(wanted, found[-1])
        or any(np.array_equal(wanted, np.concatenate(found, i)) for i in range(found[0].ndim))
        for wanted, *found in zip(_outputs(whole, sequence.ravel()), *times, strict=True)
    )


def _size(trace: Trace) -> int:
    return sum(state.size for state in trace.states)


def read_recurrent(read: Reading, sizes: Sequence[int | None]) -> Network:
    """Each axis is tried as the time. Any other that has no size is a batch of one."""
    for axis, length in enumerate(sizes):
        before, after = ([size or 1 for size in part] for part in (sizes[:axis], sizes[axis + 1 :]))
        whole, trace = read(shape := (*before, length or OPEN_LENGTH, *after), 0)
        if not (state := _size(trace)):
            return whole  # Its recurrent layers are never given the input.
        with suppress(InputError):  # The model need not take a single time along this axis.
            step, trace = read((*before, 1, *after), state)
            if _size(trace) == state and _repeats(step, state, whole, shape, axis):
                return step.recurrent(state)
    raise InputError(
        "the model does not just repeat one step: outside its recurrent layers it must take any "
        "length, treat each time alike and alone, and give the outputs of every time or of the last"
    )
