"""The nodes of a graph. Each reads the values of its sources, joined, and gives one value.

A value is a flat vector, and `shape` says how the node arranges its own, row by row. A linear node
is y = L x + bias. It defines L once, by `with_weights` and `_transpose`, which take the weights as
an argument and a row for each x. So the same lines serve floats, exact integers, and |L|.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import product
from math import prod
from typing import ClassVar, TypeAlias

import numpy as np

from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Tensor, Type, over_one_denominator
from exact_relu.kernel.numbers import ZERO, Index, Rational, require_room

Shape: TypeAlias = tuple[Index, ...]
Saturation: TypeAlias = tuple[Rational, Tensor]


def _broadcasts(shape: Shape, to: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(size in (1, wanted) for size, wanted in pairs)


class Node(Record, tag_field="node", kw_only=True, dict=True):
    sources: tuple[Index, ...]
    shape: Shape
    type: Type = "rational"
    """What the source computes this value in. It has no bearing on claims about real numbers."""

    def __post_init__(self) -> None:
        if not (self.sources and self.size and len(self.shape) <= 32 and self._fits()):
            raise InputError(f"the shapes in a {self.__struct_config__.tag} node do not fit")

    def _fits(self) -> bool:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def inputs(self) -> int:
        """How many numbers the node reads."""
        return self.size


class Relu(Node, tag="relu", kw_only=True):
    def _fits(self) -> bool:
        return len(self.sources) == 1


class Linear(Node, kw_only=True):
    bias: Tensor | None = None
    """It is broadcast to the node's shape."""
    saturation: Saturation | None = None
    """For an integer kernel: a run may lose these weights times the excess over this threshold."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bias is not None and not _broadcasts(self.bias.shape, self.shape):
            raise InputError("a node's bias does not fit its shape")

    def with_weights(self, x: Array, weights: Array) -> Array:
        raise NotImplementedError

    def _transpose(self, m: Array, weights: Array) -> Array:
        raise NotImplementedError

    def _multiplied(self, by: Callable[[Array, Array], Array], x: Array, absolute: bool) -> Array:
        """`by` on the last axis of x: exactly if x is exact, and otherwise in floats."""
        tensor: Tensor = self.weights  # type: ignore[attr-defined]
        rows = x.reshape(-1, x.shape[-1])
        if x.dtype != object:
            result = by(rows, self._magnitudes if absolute else self.floats)
        else:
            require_room(x.flat, len(rows) * max(self.size, self.inputs))
            (rows, factor), (weights, scale) = over_one_denominator(rows), tensor.exact
            result = by(rows, abs(weights) if absolute else weights) * (factor * scale)
        return result.reshape(*x.shape[:-1], -1)

    @cached_property
    def floats(self) -> Array:
        """The weights, approximately."""
        return self.weights.floats  # type: ignore[attr-defined]

    @cached_property
    def _magnitudes(self) -> Array:
        return abs(self.floats)

    def apply(self, x: Array, absolute: bool = False) -> Array:
        """L x, or |L| x."""
        return self._multiplied(self.with_weights, x, absolute)

    def transpose(self, m: Array) -> Array:
        """The n for which n . x = m . L x."""
        return self._multiplied(self._transpose, m, False)

    @cached_property
    def _float_offsets(self) -> Array:
        return np.broadcast_to(self.bias.floats if self.bias else 0.0, self.shape).ravel()

    def offsets(self, exact: bool) -> Array:
        """The bias of each entry of the value."""
        if not exact:
            return self._float_offsets
        return np.broadcast_to(self.bias.rationals if self.bias else ZERO, self.shape).ravel()  # type: ignore[arg-type]


def _product(rows: Array, matrix: Array) -> Array:
    """rows @ matrix. In integers a zero costs as much as any term, so zeros are left out."""
    if rows.dtype != object or 2 * np.count_nonzero(rows) >= rows.size:
        return rows @ matrix
    return np.stack([row[row != 0] @ matrix[row != 0] for row in rows])


class Dense(Linear, tag="dense", kw_only=True):
    """The matrix `weights`, with a row for each output, applied along the last axis."""

    weights: Tensor

    def _fits(self) -> bool:
        return len(self.weights.shape) == 2 and self.shape[-1:] == self.weights.shape[:1]

    @property
    def inputs(self) -> int:
        return prod(self.shape[:-1]) * self.weights.shape[1]

    def with_weights(self, x: Array, weights: Array) -> Array:
        return _product(x.reshape(-1, weights.shape[1]), weights.T)

    def _transpose(self, m: Array, weights: Array) -> Array:
        return _product(m.reshape(-1, weights.shape[0]), weights)


class Scale(Linear, tag="scale", kw_only=True):
    """Each entry times its weight. The weights are broadcast to the node's shape."""

    weights: Tensor

    def _fits(self) -> bool:
        return _broadcasts(self.weights.shape, self.shape)

    def with_weights(self, x: Array, weights: Array) -> Array:
        return x.reshape(-1, *self.shape) * weights

    def _transpose(self, m: Array, weights: Array) -> Array:
        return self.with_weights(m, weights)


class Sum(Linear, tag="sum", kw_only=True):
    """What is read is as many vectors as there are weights. They are weighted and added."""

    weights: Tensor

    def _fits(self) -> bool:
        return len(self.weights.shape) == 1

    @property
    def inputs(self) -> int:
        return self.weights.shape[0] * self.size

    def with_weights(self, x: Array, weights: Array) -> Array:
        return weights @ x.reshape(len(x), -1, self.size)

    def _transpose(self, m: Array, weights: Array) -> Array:
        return weights[:, None] * m[:, None]


class Gather(Linear, tag="gather", kw_only=True):
    """Of `length` numbers, those at `indices`. The index -1 gives zero."""

    length: Index
    indices: Tensor
    weights: ClassVar[Tensor] = Tensor("int8", (), b"\1")

    def _fits(self) -> bool:
        indices = self.indices
        whole = indices.type not in (*FLOAT_FIELDS, "rational") and indices.shape == (self.size,)
        return whole and -1 <= int(indices.stored.min()) <= int(indices.stored.max()) < self.length

    @property
    def inputs(self) -> int:
        return self.length

    def with_weights(self, x: Array, weights: Array) -> Array:
        return np.pad(x, ((0, 0), (0, 1)))[:, self.indices.stored]

    def _transpose(self, m: Array, weights: Array) -> Array:
        totals = np.zeros((self.length + 1, len(m)), m.dtype)
        np.add.at(totals, self.indices.stored, m.T)
        return totals[:-1].T


class Convolution(Linear, tag="convolution", kw_only=True):
    """From (N, *image) to the shape (N, O, ...), where `image` starts with its C channels.

    The weights have the shape (O, C / groups, *kernel). Along each axis, position p and tap k read
    the image at p * stride + k * dilation - pad, and zero outside it.
    """

    weights: Tensor
    image: Shape
    strides: Shape
    dilations: Shape
    pads: Shape

    def _fits(self) -> bool:
        kernel, steps = self.weights.shape, (self.strides, self.dilations, self.pads)
        axes = {len(kernel) - 2, len(self.shape) - 2, len(self.image) - 1, *map(len, steps)}
        if len(axes) > 1 or not all((*self.image, *self.strides, *self.dilations)):
            return False
        within_weights(self.shape[0] * self.image[0] * prod(kernel[2:]) * prod(self.shape[2:]))
        groups, rest = divmod(self.image[0], kernel[1])
        return not rest and self.shape[1] == kernel[0] and not kernel[0] % groups

    @property
    def inputs(self) -> int:
        return self.shape[0] * prod(self.image)

    @cached_property
    def _taps(self) -> list[tuple[tuple, tuple]]:
        """For each tap: where it is among the patches, and the part of the image that it reads."""
        axes: list[list[tuple[slice, slice]]] = []
        sizes = self.shape[2:], self.image[1:], self.weights.shape[2:]
        for positions, size, count, stride, dilation, pad in zip(
            *sizes, self.strides, self.dilations, self.pads, strict=True
        ):
            axes.append(reads := [])
            for start in range(-pad, count * dilation - pad, dilation):
                first = max(0, -(start // stride))
                inside = range(size)[start + first * stride :: stride][: max(0, positions - first)]
                read = slice(inside.start, inside.stop, stride)
                reads.append((slice(first, first + len(inside)), read))
        return [
            ((..., tap, *(own for own, _ in parts)), (..., *(read for _, read in parts)))
            for tap, parts in enumerate(product(*axes))
        ]

    def patches(self, x: Array) -> Array:
        """By image, group, entry of a kernel and position: the number that is read."""
        images, kernel = x.reshape(-1, *self.image), self.weights.shape
        patches = np.zeros((*images.shape[:2], prod(kernel[2:]), *self.shape[2:]), x.dtype)
        for own, read in self._taps:
            patches[own] = images[read]
        return patches.reshape(len(images), -1, prod(kernel[1:]), prod(self.shape[2:]))

    def grouped(self, weights: Array) -> Array:
        """A matrix for each group."""
        return weights.reshape(self.image[0] // weights.shape[1], -1, weights[0].size)

    def with_weights(self, x: Array, weights: Array) -> Array:
        return self.grouped(weights) @ self.patches(x)

    def _transpose(self, m: Array, weights: Array) -> Array:
        # The images go on the last axis, so that each tap adds long runs of numbers.
        matrices, m = self.grouped(weights), m.reshape(-1, prod(self.shape[1:])).T
        patches = matrices.mT @ m.reshape(*matrices.shape[:2], -1)
        patches = patches.reshape(self.image[0], -1, *self.shape[2:], m.shape[1])
        images = np.zeros((*self.image, m.shape[1]), m.dtype)
        for own, read in self._taps:
            images[*read, :] += patches[*own, :]
        return images.reshape(-1, m.shape[1]).T


AnyNode: TypeAlias = Relu | Dense | Scale | Sum | Gather | Convolution
