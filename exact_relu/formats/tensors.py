"""The tensors of a model that is being read: constants, and those that depend on its input.

Both are NumPy arrays. An entry of the second kind only says where its value is computed, so NumPy
reshapes, slices and joins these tensors like any others, and that adds nothing to the graph.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from exact_relu.formats.arrays import entrywise, exact, require_real
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS
from exact_relu.kernel.limits import MAX_WEIGHTS

Tensor: TypeAlias = np.ndarray
"""A constant in its stored type, a constant of rationals, or an array of the type `ENTRY`."""

ENTRY = np.dtype([("place", np.int64), ("constant", object)])
"""A place among all the numbers that the graph computes, from 1. Or else 0, and a constant."""
MISFITS = (ValueError, TypeError, IndexError, KeyError, ArithmeticError)
"""What NumPy raises when operands do not fit together."""


def within_entries(shape: Iterable[int]) -> tuple[int, ...]:
    shape = tuple(shape)
    if math.prod(shape) > MAX_WEIGHTS:
        raise InputError(f"a tensor has more than {MAX_WEIGHTS:,} entries, which is the limit")
    return shape


def is_constant(value: Any) -> bool:
    tensor = np.asarray(value)
    return tensor.dtype != ENTRY or not tensor["place"].any()


def settled(value: Any) -> Tensor:
    """The tensor, as a constant if none of its entries depends on the input."""
    tensor = np.asarray(value)
    return exact(tensor["constant"]) if tensor.dtype == ENTRY and is_constant(tensor) else tensor


def constant(value: Any, role: str) -> Tensor:
    if not is_constant(value):
        raise InputError(f"{role} depends on the input, which is not piecewise linear")
    return require_real(settled(value))


def numbers(value: Any) -> Tensor:
    """A constant, ready for exact arithmetic."""
    tensor = constant(value, "an operand")
    return tensor if tensor.dtype == object else exact(tensor)


def entries(value: Any) -> Tensor:
    """Any tensor, in the type `ENTRY`."""
    if (tensor := np.asarray(value)).dtype == ENTRY:
        return tensor
    result = np.zeros(tensor.shape, ENTRY)
    result["constant"] = numbers(tensor)
    return result


def alike(parts: Sequence[Tensor]) -> Sequence[Tensor]:
    """The same tensors in one type."""
    kinds = {part.dtype for part in parts}
    return parts if len(kinds) == 1 else list(map(entries if ENTRY in kinds else numbers, parts))


def along(values: Tensor, axis: int, rank: int) -> Tensor:
    """`values`, shaped to line up with a tensor of this rank from `axis` on."""
    return values.reshape(values.shape + (1,) * (rank - axis - values.ndim))


def unbroadcast(values: Tensor) -> Tensor:
    """The least array that broadcasting has stretched to this one."""
    cuts: list[Any] = [slice(None if stride else 1) for stride in values.strides]
    return values[(*cuts, ...)]


def negated(values: Tensor) -> Tensor:
    """Minus a constant. Unlike an integer, a float can always change its sign."""
    values = unbroadcast(values)
    return np.asarray(-(values if values.dtype.name in FLOAT_FIELDS else numbers(values)))


def each(function: Callable[..., Any], *constants: Any) -> Tensor:
    """`function` applied exactly, entry by entry, with broadcasting."""
    within_entries(np.broadcast_shapes(*map(np.shape, constants)))
    return entrywise(function, *map(numbers, constants))


def lines_of(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """The tensor with `axes` joined into one last axis."""
    moved, kept = np.moveaxis(tensor, axes, range(-len(axes), 0)), tensor.ndim - len(axes)
    return moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))
