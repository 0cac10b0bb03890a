"""What an operator knows besides its operands, and how operators are listed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import ml_dtypes
import numpy as np

from exact_relu.formats.tensors import Tensor
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

REAL_TYPES = frozenset(map(np.dtype, (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)))

OPERATORS: dict[str, Callable[..., Any]] = {}
"""Each takes the node, then its inputs in order, then its attributes by their ONNX names.

An attribute that a later opset made an input is one parameter. Defaults come from the schema.
An operator computes exactly, and the reader rounds a constant result to its element type.
"""


@dataclass(frozen=True)
class Node:
    trace: Trace
    operator: str
    opset: int
    outputs: int
    operand_types: list[np.dtype]
    result_type: np.dtype
    names: Sequence[str] = ()
    """The text that the entries of its first operand stand for, if it is a list of labels."""


def operator(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        OPERATORS.update(dict.fromkeys(names, function))
        return function

    return register


def integers(values: Any) -> list[int]:
    """Sizes, axes or indices, from an attribute or a tensor."""
    return indices(np.asarray(values)).ravel().tolist()


def indices(tensor: Tensor) -> Tensor:
    if tensor.dtype.kind not in "iu" and tensor.size:
        raise InputError("sizes, axes and indices must be constant integers")
    return tensor.astype(np.int64)


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise InputError(f"there is no axis {axis} in a tensor of rank {rank}")
    return axis % rank


def axes_of(axes: Any, rank: int) -> tuple[int, ...]:
    chosen = tuple(axis_of(axis, rank) for axis in integers(axes))
    if len(set(chosen)) < len(chosen):
        raise InputError("an axis is listed twice")
    return chosen


def disputed(case: str, remedy: str) -> InputError:
    return InputError(f"onnxruntime and the specification disagree on {case}: {remedy}")
