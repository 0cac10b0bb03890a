"""The operations of a model that are not rational and piecewise linear, for every reader."""

from typing import Any

import numpy as np
from gmpy2 import is_square, isqrt

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.builder import UNIT
from exact_relu.formats.tensors import Tensor, along, constant, each, is_constant, negated, numbers
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Scale
from exact_relu.kernel.numbers import Rational, power

FORMULAS = {
    **{name: f"{name}(x)" for name in ("tanh", "sigmoid", "softplus", "erf", "exp", "log")},
    **{name: f"{name}(x)" for name in ("sqrt", "sin", "cos", "atan", "sinh", "cosh")},
    "silu": "x*sigmoid(x)",
    "mish": "x*tanh(softplus(x))",
}
"""The functions of one argument, by the name that PyTorch and, but for its case, ONNX give them."""
_GELU = {
    "none": "x*(1 + erf(x/sqrt(2)))/2",
    "tanh": "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))/2",
}


def written(number: Any) -> str:
    """A constant of the model, as an exact part of a formula."""
    return f"({numbers(number).item()})"


def gelu(trace: Trace, x: Tensor, approximate: str) -> Tensor:
    return trace.function(x, _GELU[approximate])


def elu(trace: Trace, x: Tensor, alpha: Any, width: Any = 1) -> Tensor:
    """x, or below zero alpha (exp(x / width) - 1). Written with ReLUs, its curve has no kink."""
    below = trace.relu(trace.multiply(x, np.int8(-1)))
    tail = trace.function(below, f"{written(alpha)}*(exp(-x/{written(width)}) - 1)")
    return trace.add(trace.relu(x), tail)


def raised(trace: Trace, base: Tensor, exponent: Any) -> Tensor:
    exponent = numbers(constant(exponent, "an exponent"))
    if all(value == 1 for value in exponent.flat):
        return trace.multiply(base, exponent)
    if is_constant(base) and all(value.denominator == 1 for value in exponent.flat):
        return each(lambda b, e: power(b, int(e)), base, exponent)
    if len(set(exponent.flat)) > 1:
        raise InputError("the entries of a tensor may not have different exponents")
    base, _ = np.broadcast_arrays(base, exponent)
    return trace.function(base, f"x^{written(exponent.flat[0])}")


def _rational_root(value: Rational) -> Rational | None:
    top, bottom = value.numerator, value.denominator
    return Rational(isqrt(top), isqrt(bottom)) if is_square(top) and is_square(bottom) else None


def batch_norm(
    trace: Trace, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: Any
) -> Tensor:
    """(x - mean) weight / sqrt(variance + eps) + bias, with the channels on axis 1."""
    weight, bias, mean, variance = np.broadcast_arrays(
        *(along(constant(v, "a statistic"), 1, x.ndim) for v in (weight, bias, mean, variance))
    )
    if not ((variance := trace.add(variance, eps)) > 0).all():
        raise InputError("a variance is not positive")
    if np.broadcast_shapes(x.shape, weight.shape) != x.shape:
        raise InputError("the statistics do not fit the channels")
    kind: type[Scale] = Scale
    fields = {"weights": weight, "bias": bias}
    if all((roots := each(_rational_root, variance)).flat):
        fields["weights"] = trace.divide(weight, roots)
        if is_constant(x):
            return trace.add(trace.multiply(trace.subtract(x, mean), fields["weights"]), bias)
    else:
        from exact_relu.kernel.inexact.nodes import Normalize

        kind, fields["variances"] = Normalize, variance
    # Even a mean of 0 gets its node: a scale that follows one pays for a run's folded constants.
    x = trace.node(Scale, x, x.shape, weights=UNIT, bias=as_tensor(negated(mean)))
    return trace.node(kind, x, x.shape, **{name: as_tensor(v) for name, v in fields.items()})
