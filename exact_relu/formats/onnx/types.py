"""Element types, and the ONNX operators that convert between them."""

from typing import Any

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

from exact_relu.formats.heads import labels_of
from exact_relu.formats.onnx.node import REAL_TYPES, Node, axis_of, operator
from exact_relu.formats.tensors import Tensor, along, is_constant
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError


def element_type(code: int | str) -> np.dtype:
    number = TensorProto.DataType.Value(code) if isinstance(code, str) else code
    return helper.tensor_dtype_to_np_dtype(number)


def result_type(name: str, operands: list[np.dtype], attributes: dict[str, Any]) -> np.dtype:
    """The type of a result that is computed from the entries of operands of these types."""
    if code := attributes.get("to") or attributes.get("output_dtype"):
        return element_type(code)
    if name in ("ai.onnx.ml.Scaler", "ai.onnx.ml.LinearRegressor") or not operands:
        return np.dtype(np.float32)
    if name == "ArgMax":
        return np.dtype(np.int64)
    if name in ("CastLike", "DequantizeLinear", "Where"):
        return operands[1]
    if name == "QuantizeLinear":
        return operands[2] if operands[2:] else np.dtype(np.uint8)
    return next((kind for kind in operands if kind in REAL_TYPES and name != "Pow"), operands[0])


def held_as(constant: Tensor, kind: np.dtype) -> Tensor:
    """Exact numbers as the type holds them: the nearest float, or an integer towards zero."""
    if kind in REAL_TYPES:
        values = [int(value.numerator) / int(value.denominator) for value in constant.flat]
    else:
        values = [int(value) for value in constant.flat]
    return np.array(values, kind).reshape(constant.shape)


@operator("Cast", "CastLike")
def _cast(node: Node, x: Tensor, like: Any = None, *, to: Any = None, saturate: int = 1,
          round_mode: str = "") -> Tensor:  # fmt: skip
    """A constant is rounded as the model says. What depends on the input gets a node."""
    kind, source = node.result_type, node.operand_types[0]
    labels = labels_of(node.trace, x)
    if labels is not None and kind.kind in "iufb" and all(labels.astype(kind) == labels):
        return x
    if not is_constant(x):
        if kind == source or (kind.kind in "iu" and np.can_cast(source, kind)):
            return x
        if kind in REAL_TYPES:
            return node.trace.cast(x)
        raise InputError(f"rounding to {kind} is not piecewise linear")
    if kind not in REAL_TYPES and kind.kind not in "iub":
        raise InputError(f"a conversion to {kind} is not supported")
    result = x.astype(kind)
    if (
        kind.kind in "iu"
        and source.kind not in "iub"
        and (np.trunc(x.astype(float)) != result).any()
    ):
        raise InputError(f"a number is outside the range of {kind}, so the result is undefined")
    return result


def per_axis(x: Tensor, scale: Tensor, zero: Tensor, axis: int, block_size: int) -> list[Tensor]:
    """The scale and the zero point, lined up with the tensor."""
    if block_size or scale.ndim > 1:
        raise InputError("blocked scales are not supported")
    return [
        values.reshape(()) if values.size == 1 else along(values, axis_of(axis, x.ndim), x.ndim)
        for values in (scale, zero)
    ]


@operator("DequantizeLinear")
def _dequantize(node: Node, x: Tensor, scale: Tensor, zero: Any = None, *, axis: int = 1,
                block_size: int = 0, output_dtype: int = 0) -> Tensor:  # fmt: skip
    scale, zero = per_axis(x, scale, np.array(0) if zero is None else zero, axis, block_size)
    with node.trace.unrounded():
        steps = node.trace.subtract(x, zero)
    if not is_constant(steps) and is_constant(scale) and (scale == 1).all():
        return node.trace.cast(steps)
    return node.trace.multiply(steps, scale)


def _rounded(trace: Trace, x: Tensor, scale: Tensor, zero: Tensor) -> Tensor:
    """In real arithmetic this divides and clips, and does not round."""
    trace.type = "float32"
    quotient = trace.divide(x, scale)
    trace.type = "int64"
    steps, limits = trace.cast(quotient), ml_dtypes.iinfo(zero.dtype)
    with trace.unrounded():  # With one ReLU inside the other, intervals see both ends of the clip.
        height = trace.relu(trace.add(steps, zero.astype(np.int64) - limits.min))
        room = trace.relu(trace.subtract(limits.max - limits.min, height))
        return trace.subtract(limits.max, room)


@operator("QuantizeLinear")
def _quantize(node: Node, x: Tensor, scale: Tensor, zero: Any = None, *, axis: int = 1,
              block_size: int = 0, output_dtype: int = 0, saturate: int = 1,
              precision: int = 0) -> Tensor:  # fmt: skip
    if not is_constant(scale) or not is_constant(zero):
        raise InputError("a scale or zero point depends on the input: quantize statically")
    if zero is None:
        zero = np.zeros((), element_type(output_dtype or TensorProto.UINT8))
    if "int" not in zero.dtype.name:
        raise InputError(f"a conversion to {zero.dtype} is not supported")
    scale, zero = per_axis(x, scale, zero, axis, block_size)
    kind = element_type(precision) if precision else scale.dtype
    if kind != np.float32:  # Runtimes divide narrower floats as float32, and then round otherwise.
        raise InputError(f"a division in {kind} is not supported")
    if not is_constant(x):
        return _rounded(node.trace, x, scale, zero)
    steps = np.rint(x.astype(kind) / scale.astype(kind)).astype(float) + zero.astype(float)
    if np.isnan(steps).any():
        raise InputError("a quotient is not a finite number")
    limits = ml_dtypes.iinfo(zero.dtype)
    return np.clip(steps, limits.min, limits.max).astype(zero.dtype)
