"""The ONNX operators that compute: affine ones, those made of ReLUs, and curves."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from exact_relu.formats import curves, tensors
from exact_relu.formats.onnx.node import Node, axes_of, axis_of, integers, operator
from exact_relu.formats.tensors import Tensor, along, is_constant, numbers
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError

_BINARY: dict[str, Callable[[Trace, Tensor, Tensor], Tensor]] = {
    "Add": Trace.add,
    "Sub": Trace.subtract,
    "Mul": Trace.multiply,
    "Div": Trace.divide,
    "Pow": curves.raised,
}


@operator(*_BINARY)
def _binary(node: Node, a: Tensor, b: Tensor, broadcast: int = 0, axis: Any = None) -> Tensor:
    if broadcast and axis is not None:
        b = along(b, axis_of(axis, a.ndim), a.ndim)
    return _BINARY[node.operator](node.trace, a, b)


@operator("Neg")
def _neg(node: Node, x: Tensor) -> Tensor:
    with node.trace.unrounded():
        return node.trace.multiply(x, np.int8(-1))


@operator("Reciprocal")
def _reciprocal(node: Node, x: Tensor) -> Tensor:
    return node.trace.divide(1, x)


@operator(*(name.capitalize() for name in curves.FORMULAS if name != "silu"))
def _function(node: Node, x: Tensor) -> Tensor:
    if node.operator == "Sqrt" and is_constant(x):  # IEEE 754 fixes its rounding.
        return numbers(np.sqrt(x))
    return node.trace.function(x, curves.FORMULAS[node.operator.lower()])


@operator("Gelu")
def _gelu(node: Node, x: Tensor, *, approximate: str) -> Tensor:
    return curves.gelu(node.trace, x, approximate)


@operator("Swish")
def _swish(node: Node, x: Tensor, *, alpha: float) -> Tensor:
    return node.trace.function(x, f"x*sigmoid({curves.written(alpha)}*x)")


@operator("Elu", "Selu", "Celu")
def _elu(node: Node, x: Tensor, *, alpha: float, gamma: float = 1) -> Tensor:
    width = alpha if node.operator == "Celu" else 1
    return node.trace.multiply(curves.elu(node.trace, x, alpha, width), gamma)


@operator("Sum", "Mean")
def _sum(node: Node, *terms: Tensor) -> Tensor:
    return node.trace.divide(
        reduce(node.trace.add, terms), len(terms) if node.operator == "Mean" else 1
    )


@operator("MatMul")
def _matmul(node: Node, a: Tensor, b: Tensor) -> Tensor:
    return node.trace.matmul(a, b)


@operator("Gemm")
def _gemm(node: Node, a: Tensor, b: Tensor, c: Any = None, *, alpha: float, beta: float,
          transA: int, transB: int, broadcast: int = 0) -> Tensor:  # fmt: skip
    if node.opset < 7 and a.ndim > 2:  # Exporters of that time relied on Caffe2's flattening.
        a = a.reshape(len(a), -1)
    if b.ndim != 2 or (a.ndim != 2 and node.opset < 29):
        raise InputError(f"the operands must be matrices, not of shapes {a.shape} and {b.shape}")
    result = node.trace.matmul(a.mT if transA and a.ndim > 1 else a, b.T if transB else b)
    result = node.trace.multiply(result, alpha)
    if c is not None and beta:
        c = c if beta == 1 else node.trace.multiply(c, beta)
        result = node.trace.add(result, np.broadcast_to(c, result.shape))
    return result


@operator("BatchNormalization")
def _batch_norm(node: Node, x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, var: Tensor, *,
                epsilon: float, momentum: float, spatial: int = 1, is_test: int = 1,
                training_mode: int = 0) -> Tensor:  # fmt: skip
    if training_mode or not is_test or node.outputs > 1:
        raise InputError("in training mode it depends on the batch: export it in evaluation mode")
    return curves.batch_norm(node.trace, x, scale, bias, mean, var, epsilon)


@operator("Dropout")
def _dropout(node: Node, x: Tensor, ratio: Any = None, training_mode: Any = False, *,
             is_test: int = 1, seed: int = 0) -> list[Tensor]:  # fmt: skip
    if (training_mode or not is_test) and not (is_constant(ratio) and ratio == 0):
        raise InputError("in training mode it is random")
    return [x, np.ones(x.shape, bool)] if node.opset >= 12 else [x]  # Earlier masks are undefined.


@operator("Relu")
def _relu(node: Node, x: Tensor) -> Tensor:
    return node.trace.relu(x)


@operator("LeakyRelu")
def _leaky_relu(node: Node, x: Tensor, *, alpha: float) -> Tensor:
    return node.trace.leaky_relu(x, alpha)


@operator("PRelu")
def _prelu(node: Node, x: Tensor, slope: Tensor) -> Tensor:
    if node.opset < 7 and slope.ndim == 1:
        slope = along(slope, 1, x.ndim)
    return node.trace.leaky_relu(x, np.broadcast_to(slope, x.shape))


@operator("Abs")
def _abs(node: Node, x: Tensor) -> Tensor:
    return node.trace.absolute(x)


@operator("Clip")
def _clip(node: Node, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    return node.trace.clip(x, min, max)


@operator("HardSigmoid")
def _hard_sigmoid(node: Node, x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return node.trace.clip(node.trace.add(node.trace.multiply(x, alpha), beta), 0, 1)


@operator("Max", "Min")
def _extreme(node: Node, *operands: Tensor) -> Tensor:
    pair = node.trace.maximum if node.operator == "Max" else node.trace.minimum
    return reduce(pair, operands)


@operator("ReduceSum", "ReduceMean", "ReduceL1", "ReduceMax", "ReduceMin", "ReduceProd")
def _reduce(node: Node, x: Tensor, axes: Any = None, *, keepdims: int,
            noop_with_empty_axes: int = 0) -> Tensor:  # fmt: skip
    chosen = axes_of([] if axes is None else axes, x.ndim)
    if not chosen and not noop_with_empty_axes:
        chosen = tuple(range(x.ndim))
    match node.operator:
        case "ReduceSum":
            result = node.trace.total(x, chosen)
        case "ReduceMean":
            result = node.trace.mean(x, chosen)
        case "ReduceL1":
            result = node.trace.total(node.trace.absolute(x), chosen)
        case "ReduceMax":
            result = node.trace.greatest(x, chosen)
        case "ReduceMin":
            result = node.trace.least(x, chosen)
        case _:
            result = node.trace.product(x, chosen)
    return np.expand_dims(result, chosen) if keepdims else result


@operator("CumSum")
def _cumsum(node: Node, x: Tensor, axis: Tensor, *, exclusive: int, reverse: int) -> Tensor:
    [index] = integers(axis)
    lines = np.moveaxis(x, axis_of(index, x.ndim), -1)
    tensors.within_entries((lines.shape[-1],) * 2)
    below = np.tri(lines.shape[-1], k=-bool(exclusive), dtype=np.int8)
    return np.moveaxis(node.trace.matmul(lines, below if reverse else below.T), -1, index)


@operator("ai.onnx.ml.Scaler")
def _scaler(node: Node, x: Tensor, *, offset: list[float], scale: list[float]) -> Tensor:
    return node.trace.multiply(node.trace.subtract(x, offset), scale)


@operator("ai.onnx.ml.LinearRegressor")
def _linear_regressor(node: Node, x: Tensor, *, coefficients: list[float], targets: int,
                      post_transform: str, intercepts: Any = None) -> Tensor:  # fmt: skip
    if post_transform != "NONE":
        raise InputError(f"the transform {post_transform} is not piecewise linear")
    if intercepts and len(intercepts) != targets:
        raise InputError(f"there are {len(intercepts)} intercepts for {targets} targets")
    weights = np.array(coefficients, np.float32).reshape(targets, -1)
    return node.trace.add(
        node.trace.matmul(np.atleast_2d(x), weights.T), np.float32(intercepts or 0)
    )
