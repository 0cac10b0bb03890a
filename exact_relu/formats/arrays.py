"""NumPy arrays as exact numbers or as the tensors of a graph, and exact layers as arrays."""

import io
from collections.abc import Callable
from tokenize import TokenError
from typing import Any, cast, get_args

import numpy as np
from gmpy2 import mpq

from exact_relu.kernel.affine import Affine, within_weights
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, IntegerType, Tensor, Type
from exact_relu.kernel.numbers import rational, readable
from exact_relu.network.arithmetic import unheld

_CHUNK = 2**14


def read_npy(data: bytes) -> np.ndarray:
    try:
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, TokenError) as error:
        raise InputError(f"not a .npy array of numbers: {error}") from None


def require_real(array: np.ndarray) -> np.ndarray:
    within_weights(array.size)
    if array.dtype.kind in "cmMSU" or array.dtype.fields:
        raise InputError(f"expected real numbers, found the type {array.dtype}")
    if array.dtype.kind in "fV" and not (finite := np.isfinite(array)).all():
        index = tuple(np.argwhere(~finite)[0].tolist())
        raise InputError(f"the entry {list(index)} is {array[index]}, which is not a finite number")
    return array


def entrywise(function: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
    """The function of Python numbers, at each entry of the broadcast arrays."""
    operands = np.broadcast_arrays(*arrays)
    results = np.empty(operands[0].size, object)
    for start in range(0, len(results), _CHUNK):
        checkpoint()
        chunks = [operand.flat[start : start + _CHUNK].tolist() for operand in operands]
        results[start : start + _CHUNK] = np.fromiter(map(function, *chunks), object)
    return results.reshape(operands[0].shape)


def exact(array: np.ndarray) -> np.ndarray:
    """The same numbers, as an array of rationals."""
    if require_real(array).dtype.kind == "V" or array.dtype.isbuiltin == 2:  # Such as bfloat16.
        array = array.astype(np.float64)
    return entrywise(mpq if array.dtype.kind != "O" and array.itemsize <= 8 else rational, array)


def type_named(name: str) -> Type:
    """A graph's name for this type of NumPy or PyTorch. Any other is a set of rationals."""
    return cast(Type, name) if name in (*FLOAT_FIELDS, *get_args(IntegerType)) else "rational"


def as_tensor(values: Any) -> Tensor:
    """The same numbers for a graph, in their own type if it has that type."""
    array = require_real(np.asarray(values))
    if (kind := type_named(array.dtype.name)) == "rational":
        return Tensor(kind, array.shape, tuple(exact(array).flat))
    little = array if array.dtype.kind == "V" else np.asarray(array, array.dtype.newbyteorder("<"))
    return Tensor(kind, array.shape, little.tobytes())


def require_writable(layers: tuple[Affine, ...]) -> None:
    """Files hold whole matrices, zeros and all."""
    within_weights(sum(layer.inputs * layer.outputs for layer in layers))


def float_layers(
    layers: tuple[Affine, ...], kind: str | None = None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Dense (W, b) pairs of this type, or else of float32 if that is exact, or else of float64."""
    require_writable(layers)
    kind = kind or ("float32" if unheld(layers, "float32") is None else "float64")
    if (weight := unheld(layers, kind)) is not None:
        raise InputError(
            f"the weight {readable(weight)} is not a binary float: write .json, which is exact, "
            "or round the network first with `certify quantize --to float32`"
        )
    if kind == "bfloat16":
        import ml_dtypes  # noqa: F401  It teaches NumPy the type.
    pairs: list[Any] = []
    for layer in layers:
        matrix = np.zeros((layer.outputs, layer.inputs), kind)
        for index, row in enumerate(layer.rows):
            checkpoint()
            matrix[index, [column for column, _ in row]] = [float(weight) for _, weight in row]
        pairs.append((matrix, np.array(list(map(float, layer.bias)), kind)))
    return pairs
