"""Arithmetic on the tensors of a model: exact on constants, and otherwise as nodes of a graph."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.builder import UNIT, Builder
from exact_relu.formats.tensors import (
    ENTRY,
    Tensor,
    alike,
    along,
    constant,
    each,
    entries,
    is_constant,
    lines_of,
    negated,
    numbers,
    settled,
    unbroadcast,
    within_entries,
)
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Convolution, Dense, Node, Relu, Saturation, Scale, Sum
from exact_relu.kernel.graph.tensor import Type
from exact_relu.kernel.limits import MAX_WIDTH
from exact_relu.kernel.numbers import ONE, ZERO, within_size
from exact_relu.network.core import Network, Shape
from exact_relu.network.graphs import usual_arithmetic

MAX_PRODUCTS = 10**9
"""The most multiplications in one operation."""


def _signs(*signs: int) -> Tensor:
    return np.array(signs, np.int8)


def _stretched(tensor: Any, *others: Any) -> Tensor:
    """The tensor, broadcast against the others."""
    shape = np.broadcast_shapes(*map(np.shape, (tensor, *others)))
    return np.broadcast_to(tensor, within_entries(shape))


def _paired(first: Any, second: Any, rank: int = 0) -> Tensor:
    """Both along a new first axis, which has at least `rank` axes after it."""
    pair = np.stack(alike([_stretched(first, second), _stretched(second, first)]))
    return np.expand_dims(pair, tuple(range(1, rank + 2 - pair.ndim)))


def _is_infinite(bound: Any, sign: int) -> bool:
    array = np.asarray(bound)
    return array.dtype not in (object, ENTRY) and bool((array.astype(float) == sign * np.inf).all())


def _exact_product(left: Tensor, right: Tensor) -> Tensor:
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    result = np.full(within_entries((*batch, left.shape[-2], right.shape[-1])), ZERO)
    within_weights(result.size * left.shape[-1])
    left, right = (np.broadcast_to(numbers(x), batch + x.shape[-2:]) for x in (left, right))
    for row in np.ndindex(result.shape[:-1] if result.size else 0):
        checkpoint()
        result[row] += left[row] @ right[row[:-1]]
    return result


class Trace:
    """The inputs of a model, and what it has computed from them."""

    def __init__(self, shapes: Sequence[Shape], kind: Type, state: int = 0) -> None:
        sizes = list(map(math.prod, shapes))
        if not 0 < sum(sizes) <= MAX_WIDTH:
            raise InputError(f"a model needs from 1 to {MAX_WIDTH:,} inputs, not {sum(sizes):,}")
        self.builder, self._input_type = Builder(sum(sizes) + state), kind
        *parts, self.held = np.split(self.builder.value(0), np.cumsum(sizes, dtype=int))
        self.states: list[Tensor] = []
        """The last of each recurrent layer. They are outputs too, if the first are `held`."""
        self.inputs = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        self.type = kind
        """What the model computes in. The reader sets it before each operation."""
        self.saturation: Callable[[Tensor], Saturation | None] | None = None
        """Likewise, what an integer kernel with given weights may lose."""

    def network(self, outputs: Sequence[Tensor]) -> Network:
        if self.held.size:
            outputs = [*outputs, np.concatenate([state.ravel() for state in self.states])]
        joined = np.concatenate([entries(tensor).ravel() for tensor in outputs])
        if not joined.size:
            raise InputError("a network needs at least one input and one output")
        taken, given = (tuple(part.shape for part in side) for side in (self.inputs, outputs))
        graph = self.builder.graph(joined, self._input_type)
        return Network(graph, shapes=(taken, given), arithmetic=usual_arithmetic(graph))

    @contextmanager
    def unrounded(self) -> Iterator[None]:
        """For nodes that only spell out an operation which the model does without rounding."""
        before, self.type = self.type, "rational"
        try:
            yield
        finally:
            self.type = before

    def node(self, kind: type[Node], read: Tensor, shape: Shape, **fields: Any) -> Tensor:
        if kind in (Dense, Convolution):
            terms = math.prod(fields["weights"].shape[1:])
            if math.prod(shape) * terms > MAX_PRODUCTS:
                raise InputError(f"it takes over {MAX_PRODUCTS:,} multiplications, the limit")
            fields["saturation"] = self.saturation and self.saturation(fields["weights"].floats)
        return self.builder.add(kind, entries(read), shape, type=self.type, **fields)

    def cast(self, tensor: Tensor) -> Tensor:
        """What depends on the input, converted to the current type."""
        return self.node(Scale, tensor, tensor.shape, weights=UNIT)

    def function(self, tensor: Tensor, formula: str) -> Tensor:
        """A formula in x, of each entry."""
        from exact_relu.kernel.formulas.formula import Formula  # Most models do without these.
        from exact_relu.kernel.inexact.nodes import Function

        return self.node(Function, tensor, tensor.shape, formula=Formula(formula))

    def _weighted(self, terms: Tensor, weights: Any) -> Tensor:
        """The weighted sum along the first axis."""
        if is_constant(terms):
            return self.matmul(np.moveaxis(terms, 0, -1), weights)
        return self.node(Sum, terms, terms.shape[1:], weights=as_tensor(weights))

    def add(self, a: Any, b: Any) -> Tensor:
        a, b = (b, a) if is_constant(a) else (a, b)
        if not is_constant(b):
            return self._weighted(_paired(a, b), _signs(1, 1))
        if is_constant(a := _stretched(a, b)):
            return each(operator.add, a, b)
        if not (bias := unbroadcast(constant(b, "a bias"))).any():
            return a
        return self.node(Scale, a, a.shape, weights=UNIT, bias=as_tensor(bias))

    def subtract(self, a: Any, b: Any) -> Tensor:
        if is_constant(b):
            return self.add(_stretched(a, b), negated(constant(b, "a bias")))
        if is_constant(a):
            return self.add(self.multiply(b, np.int8(-1)), a)
        return self._weighted(_paired(a, b), _signs(1, -1))

    def multiply(self, a: Any, b: Any) -> Tensor:
        a, b = (b, a) if is_constant(a) else (a, b)
        if not is_constant(b):
            from exact_relu.kernel.inexact.nodes import Product

            return self.node(Product, pair := _paired(a, b), pair.shape[1:])
        if is_constant(a := _stretched(a, b)):
            return each(lambda x, y: within_size(x * y), a, b)
        if ((weights := unbroadcast(constant(b, "a factor"))) == 1).all():
            return a
        return self.node(Scale, a, a.shape, weights=as_tensor(weights))

    def divide(self, a: Any, b: Any) -> Tensor:
        if not is_constant(b):
            return self.multiply(a, self.function(b, "1/x"))
        if not (divisor := constant(b, "a divisor")).all():
            raise InputError("division by zero")
        return self.multiply(a, each(lambda value: ONE / value, divisor))

    def matmul(self, a: Any, b: Any) -> Tensor:
        """As `numpy.matmul`."""
        a, b = np.asarray(a), np.asarray(b)
        left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
        if min(a.ndim, b.ndim) < 1 or left.shape[-1] != right.shape[-2]:
            raise InputError(f"the shapes {a.shape} and {b.shape} cannot be multiplied")
        if is_constant(right):
            result = self._product(left, constant(right, "a matrix"))
        else:
            result = self._product(right.mT, constant(left, "each factor of a product").mT).mT
        return np.squeeze(result, (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1))

    def _product(self, values: Tensor, weights: Tensor) -> Tensor:
        """Matrices times constant matrices."""
        if not weights.size:
            values = np.zeros(values.shape)
        if is_constant(values):
            return _exact_product(values, weights)
        batch = np.broadcast_shapes(values.shape[:-2], weights.shape[:-2])
        rows, (inner, columns) = values.shape[-2], weights.shape[-2:]
        values = np.broadcast_to(values, within_entries((*batch, rows, inner)))
        if weights.size == inner * columns:
            matrix = as_tensor(weights.reshape(inner, columns).T)
            return self.node(Dense, values, (*batch, rows, columns), weights=matrix)
        # A matrix for each item is a convolution with a group for each, and with one tap.
        kernel = np.broadcast_to(weights.mT, within_entries((*batch, columns, inner)))
        groups = math.prod(batch)
        result = self.node(
            Convolution,
            values.mT,
            (1, groups * columns, rows),
            image=(groups * inner, rows),
            weights=as_tensor(kernel.reshape(-1, inner, 1)),
            strides=(1,),
            dilations=(1,),
            pads=(0,),
        )
        return result.reshape(*batch, columns, rows).mT

    def total(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        lines = lines_of(tensor, axes)
        if lines.shape[-1] == 1:
            return lines[..., 0]
        return self.matmul(lines, np.ones(lines.shape[-1], np.int8))

    def mean(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        return self.divide(self.total(tensor, axes), math.prod(tensor.shape[axis] for axis in axes))

    def product(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        lines = lines_of(tensor, axes)
        return reduce(self.multiply, np.moveaxis(lines, -1, 0), np.full(lines.shape[:-1], ONE))

    def relu(self, tensor: Tensor) -> Tensor:
        if is_constant(tensor):
            return each(max, tensor, 0)
        return self.node(Relu, tensor, tensor.shape)

    def leaky_relu(self, tensor: Tensor, slope: Any) -> Tensor:
        """relu(x) - slope * relu(-x)."""
        if not (slope := unbroadcast(constant(slope, "a slope"))).any():
            return self.relu(tensor)
        with self.unrounded():
            signs = along(_signs(1, -1), 0, tensor.ndim + 1)
            ramps = self.relu(self.multiply(_paired(tensor, tensor), signs))
        if slope.size == 1:
            weight = negated(slope).reshape(())
            return self._weighted(ramps, _paired(np.ones_like(weight), weight))
        scaled = self.multiply(ramps, _paired(np.ones_like(slope), slope, tensor.ndim))
        with self.unrounded():
            return self._weighted(scaled, _signs(1, -1))

    def absolute(self, tensor: Tensor) -> Tensor:
        with self.unrounded():
            return self.leaky_relu(tensor, np.float32(-1))

    def _narrowed(self, end: Any) -> Any:
        """A constant that may be the result is a number of the result's type, even in 16 bits."""
        if self.type not in ("float16", "bfloat16") or not is_constant(end):
            return end
        from exact_relu.kernel.inexact.rounding import Floats

        return Floats(self.type).nearest(settled(end).astype(float))

    def maximum(self, a: Any, b: Any) -> Tensor:
        """a + relu(b - a)."""
        a, b = map(self._narrowed, (a, b))
        if self._is_fixed(b) and not _is_infinite(a, -1):
            a, b = b, a
        if _is_infinite(a, -1):
            return _stretched(b, a)
        with self.unrounded():
            if is_constant(a):
                return self.add(a, self.relu(self.subtract(b, a)))
            return self._with_ramp(_paired(b, a), _signs(0, 1, 1))

    def minimum(self, a: Any, b: Any) -> Tensor:
        """a - relu(a - b)."""
        a, b = map(self._narrowed, (a, b))
        if self._is_fixed(b) and not _is_infinite(a, 1):
            a, b = b, a
        if _is_infinite(a, 1):
            return _stretched(b, a)
        with self.unrounded():
            if is_constant(a):
                return self.subtract(a, self.relu(self.subtract(a, b)))
            return self._with_ramp(_paired(a, b), _signs(1, 0, -1))

    def _is_fixed(self, value: Any) -> bool:
        """Whether it is constant in effect. It then serves best as `a`, which is carried."""
        return is_constant(value) or not self.builder.computed(value).any()

    def _with_ramp(self, pair: Tensor, weights: Any) -> Tensor:
        """The weighted sum of p, q and relu(p - q), which moves p and q only once."""
        pair = self.builder.gathered(pair)
        ramp = self.relu(self._weighted(pair, _signs(1, -1)))
        return self._weighted(np.concatenate([pair, ramp[None]]), weights)

    def clip(self, tensor: Tensor, lo: Any, hi: Any) -> Tensor:
        """min(max(tensor, lo), hi), where a bound may be None."""
        lo, hi = np.asarray(-np.inf if lo is None else lo), np.asarray(np.inf if hi is None else hi)
        lo, hi = map(self._narrowed, (lo, hi))
        if _is_infinite(lo, -1) or _is_infinite(hi, 1) or not all(map(is_constant, (lo, hi))):
            return self.minimum(self.maximum(tensor, lo), hi)
        lo, tensor = each(min, lo, hi), _stretched(tensor, lo, hi)
        with self.unrounded():
            ramps = self.relu(self.subtract(_paired(tensor, tensor), _paired(lo, hi, tensor.ndim)))
            return self.add(self._weighted(ramps, _signs(1, -1)), lo)

    def greatest(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        return self.knockout(lines_of(tensor, axes))

    def least(self, tensor: Tensor, axes: Sequence[int]) -> Tensor:
        return self.knockout(lines_of(tensor, axes), least=True)

    def knockout(self, lines: Tensor, lengths: Any = None, *, least: bool = False) -> Tensor:
        """The greatest of each line. In each round, its first half meets its second half.

        The first axis may list windows, whose lines have only as many entries as `lengths` says.
        """
        windows = lengths is not None
        lengths = along(np.asarray(lengths if windows else lines.shape[-1]), 0, lines.ndim)
        if not lengths.all():
            raise InputError("there is no greatest or least of no numbers")
        lines, better = entries(lines), self.minimum if least else self.maximum
        while (halves := lengths // 2).any():
            lengths = lengths - halves
            seats = np.arange(lengths.max())
            # A line of odd length keeps its last entry, which follows the winners.
            a = lines[..., : len(seats)]
            b = lines = np.take_along_axis(
                lines, np.minimum(seats + halves, lines.shape[-1] - 1), -1
            )
            playing = np.broadcast_to(seats < halves, a.shape)
            if windows:  # Each puts a half that is only padding first, as `maximum` would.
                stays = (self.builder.computed(b) & playing).any(axis=(1, 2, 3), keepdims=True)
                a, b = np.where(stays, a, b), np.where(stays, b, a)
            lines[playing] = entries(better(a[playing], b[playing]))
        return lines[..., 0]
