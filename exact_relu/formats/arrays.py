"""NumPy arrays as exact numbers, and exact layers as arrays."""

import io
from tokenize import TokenError
from typing import Any

import numpy as np
from gmpy2 import mpq

from exact_relu.kernel.affine import Affine, within_weights
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational, rational, readable


def read_npy(data: bytes) -> np.ndarray:
    try:
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, MemoryError, SyntaxError, TokenError) as error:
        raise InputError(f"not a .npy array of numbers: {error}") from None


def exact(array: np.ndarray) -> np.ndarray:
    """The same numbers, as an array of rationals."""
    within_weights(array.size)
    if array.dtype.kind in "cmMSU" or array.dtype.fields:
        raise InputError(f"expected real numbers, found the type {array.dtype}")
    if array.dtype.kind == "V" or array.dtype.isbuiltin == 2:  # Such as bfloat16.
        array = array.astype(np.float64)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise InputError(f"the entry {list(index)} is {array[index]}, which is not a finite number")
    convert = mpq if array.dtype.kind != "O" and array.itemsize <= 8 else rational
    numbers = map(convert, array.ravel().tolist())
    return np.fromiter(numbers, dtype=object, count=array.size).reshape(array.shape)


def _as_float(value: Rational) -> float:
    try:
        if mpq(nearest := float(value)) == value:
            return nearest
    except OverflowError:
        pass
    raise InputError(
        f"the weight {readable(value)} is not a binary float: write .json, which is exact, "
        "or round the network first with `certify quantize --to float32`"
    )


def float_layers(layers: tuple[Affine, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Dense (W, b) pairs: float32 if that is exact, otherwise float64, otherwise refused."""
    within_weights(sum(layer.inputs * layer.outputs for layer in layers))
    pairs: list[Any] = []
    for layer in layers:
        matrix = np.zeros((layer.outputs, layer.inputs))
        for index, row in enumerate(layer.rows):
            matrix[index, [column for column, _ in row]] = [_as_float(weight) for _, weight in row]
        pairs.append((matrix, np.array(list(map(_as_float, layer.bias)))))
    with np.errstate(over="ignore", under="ignore"):
        if all(np.array_equal(array.astype(np.float32), array) for pair in pairs for array in pair):
            return [(matrix.astype(np.float32), bias.astype(np.float32)) for matrix, bias in pairs]
    return pairs
