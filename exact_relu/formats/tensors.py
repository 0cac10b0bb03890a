"""Tensors whose entries are exact numbers, or expressions in the inputs of a model."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from gmpy2 import mpq

from exact_relu.formats.arrays import exact
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.limits import MAX_WEIGHTS
from exact_relu.kernel.numbers import ONE, ZERO, within_size
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, linear, network_of, neuron

Tensor: TypeAlias = np.ndarray
"""A stored constant in its own type, or an object array of rationals and expressions."""

MAX_VALUES = 10**6
"""The most entries of a tensor that depends on the input."""
MISFITS = (ValueError, TypeError, IndexError, KeyError, ArithmeticError)
"""What NumPy raises when operands do not fit together."""


def within_entries(shape: Iterable[int]) -> tuple[int, ...]:
    shape = tuple(shape)
    if math.prod(shape) > MAX_WEIGHTS:
        raise InputError(f"a tensor has more than {MAX_WEIGHTS:,} entries, which is the limit")
    return shape


def _within_values(size: int, *operands: Tensor) -> None:
    if size > MAX_VALUES and not all(map(is_constant, operands)):
        raise InputError(f"a tensor has more than {MAX_VALUES:,} variable entries, the limit")


def empty(shape: Iterable[int]) -> Tensor:
    return np.empty(within_entries(shape), dtype=object)


def numbers(value: Any) -> Tensor:
    """A tensor that is ready for exact arithmetic."""
    array = np.asarray(value)
    return array if array.dtype == object else exact(array)


def along(values: Tensor, axis: int, rank: int) -> Tensor:
    """`values`, shaped to line up with a tensor of this rank from `axis` on."""
    return values.reshape(values.shape + (1,) * (rank - axis - values.ndim))


def alike(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    """The same tensors in one type."""
    return parts if len({part.dtype for part in parts}) == 1 else list(map(numbers, parts))


def is_constant(tensor: Tensor) -> bool:
    return tensor.dtype != object or Expression not in map(type, tensor.flat)


def constant(value: Any, role: str) -> Tensor:
    if not is_constant(tensor := numbers(value)):
        raise InputError(f"{role} depends on the input, which is not piecewise linear")
    return tensor


def each(function: Callable[..., Any], *operands: Any) -> Tensor:
    """`function` applied entry by entry, with broadcasting."""
    checkpoint()
    arrays = list(map(numbers, operands))
    _within_values(math.prod(within_entries(np.broadcast(*arrays).shape)), *arrays)
    result = np.frompyfunc(function, len(arrays), 1)(*arrays)
    return np.asarray(result, dtype=object)


def add(a: Any, b: Any) -> Tensor:
    return each(operator.add, a, b)


def subtract(a: Any, b: Any) -> Tensor:
    return each(operator.sub, a, b)


def _times(a: Any, b: Any) -> Any:
    return within_size(a * b) if type(a) is type(b) is mpq else a * b


def multiply(a: Any, b: Any) -> Tensor:
    return each(_times, a, b)


def divide(a: Any, b: Any) -> Tensor:
    divisor = constant(b, "a divisor")
    if not all(divisor.flat):
        raise InputError("division by zero")
    return multiply(a, each(lambda value: 1 / value, divisor))


def _products(values: Tensor, weights: Tensor) -> list[list[Any]]:
    """The product of two matrices, of which the second is constant."""
    columns = [[(i, w) for i, w in enumerate(column) if w] for column in weights.T.tolist()]
    rows = []
    for row in values.tolist():
        checkpoint()
        sums = [linear([(row[i], weight) for i, weight in column]) for column in columns]
        rows.append(sums if Expression in map(type, row) else [s.constant for s in sums])
    return rows


def matmul(a: Any, b: Any) -> Tensor:
    """As `numpy.matmul`."""
    a, b = numbers(a), numbers(b)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if min(a.ndim, b.ndim) < 1 or left.shape[-1] != right.shape[-2]:
        raise InputError(f"the shapes {a.shape} and {b.shape} cannot be multiplied")
    if flipped := not is_constant(right):
        left, right = right.mT, constant(left, "each factor of a product").mT
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (np.broadcast_to(side, batch + side.shape[-2:]) for side in (left, right))
    within_weights(left.size * right.shape[-1])
    result = empty(left.shape[:-1] + right.shape[-1:])
    _within_values(result.size, left)
    for index in np.ndindex(batch if result.size else 0):
        result[index] = _products(left[index], right[index])
    dropped = (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1)
    return np.squeeze(result.mT if flipped else result, dropped)


def fold(combine: Callable[[Tensor], Tensor], tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """`combine` applied to the tensor with `axes` joined into one last axis."""
    moved = np.moveaxis(numbers(tensor), axes, range(-len(axes), 0))
    kept = tensor.ndim - len(axes)
    return numbers(combine(moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))))


def total(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    return fold(lambda lines: matmul(lines, np.full(lines.shape[-1], ONE)), tensor, axes)


def mean(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    return divide(total(tensor, axes), math.prod(tensor.shape[axis] for axis in axes))


def product(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    def combine(lines: Tensor) -> Tensor:
        return reduce(multiply, np.moveaxis(lines, -1, 0), np.full(lines.shape[:-1], ONE))

    return fold(combine, tensor, axes)


def _is_infinite(bound: Any, sign: int) -> bool:
    array = np.asarray(bound)
    return array.dtype != object and bool((array.astype(float) == sign * np.inf).all())


class Trace:
    """The inputs of a model, and the ReLUs that it has applied to them."""

    def __init__(self, shapes: Sequence[tuple[int, ...]]) -> None:
        sizes = list(map(math.prod, shapes))
        if not 0 < sum(sizes) <= MAX_VALUES:
            raise InputError(f"a model needs from 1 to {MAX_VALUES:,} inputs, not {sum(sizes):,}")
        self._variables = inputs(sum(sizes))
        self._neurons: list[Expression] = []
        self._depth = 0
        parts = np.split(np.array(self._variables, dtype=object), np.cumsum(sizes[:-1], dtype=int))
        self.inputs = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def relu(self, tensor: Tensor) -> Tensor:
        """One neuron for each entry that was computed from the inputs, even with zero weights."""
        _within_values(tensor.size, tensor)
        result = numbers(tensor).copy()
        nodes = [value.node for value in result.flat if type(value) is Expression and value.node]
        if not is_constant(result):
            self._depth = 1 + max((node.depth for node in nodes), default=self._depth)
        for index, value in enumerate(result.flat):
            if type(value) is Expression:
                self._neurons.append(neuron(value, 1 if value.node else self._depth))
            result.flat[index] = (
                self._neurons[-1] if type(value) is Expression else max(value, ZERO)
            )
        return result

    def leaky_relu(self, tensor: Tensor, slope: Any) -> Tensor:
        if not any(constant(slope, "a slope").flat):
            return self.relu(tensor)
        above, below = self.relu(np.stack([numbers(tensor), multiply(tensor, -1)]))
        return subtract(above, multiply(below, slope))

    def maximum(self, a: Any, b: Any) -> Tensor:
        if is_constant(np.asarray(b)) and not _is_infinite(a, -1):
            a, b = b, a
        if _is_infinite(a, -1):
            return add(b, np.zeros_like(a))
        return add(a, self.relu(subtract(b, a)))

    def minimum(self, a: Any, b: Any) -> Tensor:
        if is_constant(np.asarray(b)) and not _is_infinite(a, 1):
            a, b = b, a
        if _is_infinite(a, 1):
            return add(b, np.zeros_like(a))
        return subtract(a, self.relu(subtract(a, b)))

    def clip(self, tensor: Tensor, lo: Any, hi: Any) -> Tensor:
        """min(max(tensor, lo), hi), where a bound may be None."""
        lo, hi = np.asarray(-np.inf if lo is None else lo), np.asarray(np.inf if hi is None else hi)
        if _is_infinite(lo, -1) or _is_infinite(hi, 1) or not all(map(is_constant, (lo, hi))):
            return self.minimum(self.maximum(tensor, lo), hi)
        lo = each(min, lo, hi)
        ramps = np.broadcast_arrays(subtract(tensor, lo), subtract(tensor, hi))
        return add(lo, subtract(*self.relu(np.stack(ramps))))

    def greatest(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        return fold(lambda lines: _knockout(self.maximum, lines), tensor, axes)

    def least(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        return fold(lambda lines: _knockout(self.minimum, lines), tensor, axes)

    def network(self, outputs: Sequence[Tensor]) -> Network:
        """The network with these outputs. A chain of layers keeps exactly its own neurons."""
        _within_values(sum(tensor.size for tensor in outputs), *outputs)
        values = [value for tensor in outputs for value in numbers(tensor).flat]
        block = network_of(self._variables, values, keep=self._neurons).block
        taken, given = (tuple(part.shape for part in side) for side in (self.inputs, outputs))
        return Network(block, shapes=(taken, given))


def _knockout(better: Callable[[Tensor, Tensor], Tensor], lines: Tensor) -> Tensor:
    if not lines.shape[-1]:
        raise InputError("there is no greatest or least of no numbers")
    while (half := lines.shape[-1] // 2) > 0:
        winners = better(lines[..., :half], lines[..., half : 2 * half])
        lines = np.concatenate([winners, lines[..., 2 * half :]], -1)
    return lines[..., 0]
