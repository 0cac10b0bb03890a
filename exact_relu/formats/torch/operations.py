"""What PyTorch's functions compute, by their names and with their parameters."""

from collections.abc import Sequence
from functools import partialmethod
from typing import Any

import numpy as np

from exact_relu.formats import curves, heads
from exact_relu.formats.tensors import ENTRY, Tensor, along
from exact_relu.formats.trace import Trace
from exact_relu.formats.windows import Slide, average_pool, convolve, max_pool
from exact_relu.kernel.errors import InputError


def _per_axis(value: Any, rank: int) -> list[int]:
    return np.broadcast_to(value, rank).tolist()


def _slides(x: Tensor, rank: int, kernel: Any, stride: Any, padding: Any, dilation: Any,
            ceil: bool = False) -> list[Slide]:  # fmt: skip
    if x.ndim != rank + 2:
        raise InputError("give `shape` the axes (batch, channels, *space)")
    kernels, dilations = _per_axis(kernel, rank), _per_axis(dilation, rank)
    if padding == "same":
        spans = [(size - 1) * step for size, step in zip(kernels, dilations, strict=True)]
        pads = [(span // 2, span - span // 2) for span in spans]
    else:
        pads = [(pad, pad) for pad in _per_axis(0 if padding == "valid" else padding, rank)]
    axes = zip(x.shape[2:], kernels, _per_axis(stride or kernel, rank), dilations, strict=True)
    return [Slide(*axis, *pad, ceil=ceil) for axis, pad in zip(axes, pads, strict=True)]


def _axes(x: Tensor, dim: Any) -> Sequence[int]:
    if dim is None or not np.size(dim) or not x.ndim:
        return range(x.ndim)
    return [range(x.ndim)[axis] for axis in np.ravel(dim)]


def _class_axis(dim: Any, dtype: Any) -> int:
    if dim is None or dtype is not None:
        raise InputError("give it `dim`, and no `dtype`")
    return dim


class Operations:
    """Each public method is one function. A parameter that is not listed is not supported."""

    def __init__(self, trace: Trace, scalar: type[np.floating]) -> None:
        self._trace = trace
        self._scalar = scalar
        """The type to which PyTorch rounds a number or a constant tensor before it uses it."""

    def _number(self, value: Any) -> Any:
        if value is None or np.asarray(value).dtype in (object, ENTRY):
            return value
        return np.asarray(value).astype(self._scalar)

    def _times(self, value: Any, alpha: float) -> Tensor:
        return self._number(value) if alpha == 1 else self.mul(value, alpha)

    def linear(self, input: Tensor, weight: Tensor, bias: Any = None) -> Tensor:
        return self._trace.add(self._trace.matmul(input, weight.T), 0 if bias is None else bias)

    def matmul(self, input: Tensor, other: Tensor) -> Tensor:
        return self._trace.matmul(input, other)

    def addmm(self, input: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor:
        return self._trace.add(self._trace.matmul(mat1, mat2), input)

    def add(self, input: Any, other: Any, *, alpha: float = 1) -> Tensor:
        return self._trace.add(self._number(input), self._times(other, alpha))

    def sub(self, input: Any, other: Any, *, alpha: float = 1) -> Tensor:
        return self._trace.subtract(self._number(input), self._times(other, alpha))

    def rsub(self, input: Any, other: Any) -> Tensor:
        return self.sub(other, input)

    def mul(self, input: Any, other: Any) -> Tensor:
        return self._trace.multiply(self._number(input), self._number(other))

    def div(self, input: Any, other: Any) -> Tensor:
        return self._trace.divide(self._number(input), self._number(other))

    def neg(self, input: Tensor) -> Tensor:
        with self._trace.unrounded():
            return self._trace.multiply(input, np.int8(-1))

    def relu(self, input: Tensor) -> Tensor:
        return self._trace.relu(input)

    def leaky_relu(self, input: Tensor, negative_slope: float = 0.01) -> Tensor:
        return self._trace.leaky_relu(input, self._number(negative_slope))

    def prelu(self, input: Tensor, weight: Tensor) -> Tensor:
        return self._trace.leaky_relu(input, along(weight, 1, input.ndim))

    def abs(self, input: Tensor) -> Tensor:
        return self._trace.absolute(input)

    def clamp(self, input: Tensor, min: Any = None, max: Any = None) -> Tensor:
        return self._trace.clip(input, self._number(min), self._number(max))

    def clamp_max(self, input: Tensor, max: Any) -> Tensor:
        return self.clamp(input, None, max)

    def hardtanh(self, input: Tensor, min_val: float = -1, max_val: float = 1) -> Tensor:
        return self.clamp(input, min_val, max_val)

    def relu6(self, input: Tensor) -> Tensor:
        return self.clamp(input, 0, 6)

    def hardsigmoid(self, input: Tensor) -> Tensor:
        return self._trace.divide(self.relu6(self._trace.add(input, 3)), 6)

    def _function(self, name: str, input: Tensor) -> Tensor:
        return self._trace.function(input, curves.FORMULAS[name])

    def softplus(self, input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
        if threshold < 20:
            raise InputError("with a threshold below 20 it is not the softplus")
        factor = curves.written(self._number(beta))
        return self._trace.function(input, f"softplus({factor}*x)/{factor}")

    def gelu(self, input: Tensor, approximate: str = "none") -> Tensor:
        return curves.gelu(self._trace, input, approximate)

    def elu(self, input: Tensor, alpha: float = 1) -> Tensor:
        return curves.elu(self._trace, input, self._number(alpha))

    def celu(self, input: Tensor, alpha: float = 1) -> Tensor:
        return curves.elu(self._trace, input, self._number(alpha), self._number(alpha))

    def selu(self, input: Tensor) -> Tensor:
        return self.mul(self.elu(input, 1.6732632423543772), 1.0507009873554805)

    def pow(self, input: Tensor, exponent: Any) -> Tensor:
        return curves.raised(self._trace, input, self._number(exponent))

    def square(self, input: Tensor) -> Tensor:
        return self.pow(input, 2)

    def batch_norm(self, input: Tensor, running_mean: Any, running_var: Any, weight: Any = None,
                   bias: Any = None, training: bool = False, momentum: float = 0.1,
                   eps: float = 1e-5) -> Tensor:  # fmt: skip
        if training:
            raise InputError("in training mode it depends on the batch: call `.eval()` first")
        weight = np.ones_like(running_var) if weight is None else weight
        bias = np.zeros_like(running_var) if bias is None else bias
        statistics = running_mean, running_var, self._number(eps)
        return curves.batch_norm(self._trace, input, weight, bias, *statistics)

    def softmax(self, input: Tensor, dim: Any, dtype: None = None, _stacklevel: int = 0) -> Tensor:
        return heads.softmax(self._trace, input, _class_axis(dim, dtype))

    def log_softmax(self, input: Tensor, dim: Any, dtype: None = None,
                    _stacklevel: int = 0) -> Tensor:  # fmt: skip
        return heads.softmax(self._trace, input, _class_axis(dim, dtype), logarithm=True)

    def argmax(self, input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        index = heads.argmax(self._trace, input.ravel() if dim is None else input, dim or 0)
        return np.expand_dims(index, tuple(_axes(input, dim))) if keepdim else index

    def maximum(self, input: Tensor, other: Tensor) -> Tensor:
        return self._trace.maximum(input, other)

    def minimum(self, input: Tensor, other: Tensor) -> Tensor:
        return self._trace.minimum(input, other)

    def max(self, input: Tensor, other: Any = None, *rest: Any, **reduction: Any) -> Tensor:
        """Of two tensors, or else along an axis, where only the values are returned."""
        if isinstance(other, np.ndarray):
            return self.maximum(input, other)
        return self.amax(input, reduction.pop("dim", other), *rest, **reduction)

    def min(self, input: Tensor, other: Any = None, *rest: Any, **reduction: Any) -> Tensor:
        if isinstance(other, np.ndarray):
            return self.minimum(input, other)
        return self.amin(input, reduction.pop("dim", other), *rest, **reduction)

    def _reduce(self, kind: str, input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        folds = {"sum": self._trace.total, "mean": self._trace.mean}
        folds |= {"amax": self._trace.greatest, "amin": self._trace.least}
        result = folds[kind](input, axes := _axes(input, dim))
        return np.expand_dims(result, tuple(axes)) if keepdim else result

    def dropout(self, input: Tensor, p: float = 0.5, training: bool = True) -> Tensor:
        if training and p:
            raise InputError("in training mode it is random: call `.eval()` on the module first")
        return input

    def _conv(self, rank: int, input: Tensor, weight: Tensor, bias: Any = None, stride: Any = 1,
              padding: Any = 0, dilation: Any = 1, groups: int = 1) -> Tensor:  # fmt: skip
        slides = _slides(input, rank, weight.shape[2:], stride, padding, dilation)
        result = convolve(self._trace, input, weight, slides, groups)
        return result if bias is None else self._trace.add(result, along(bias, 1, input.ndim))

    def _max_pool(self, rank: int, input: Tensor, kernel_size: Any, stride: Any = None,
                  padding: Any = 0, dilation: Any = 1, ceil_mode: bool = False,
                  return_indices: bool = False) -> Tensor:  # fmt: skip
        if return_indices:
            raise InputError("the index of a maximum is not continuous")
        slides = _slides(input, rank, kernel_size, stride, padding, dilation, ceil_mode)
        return max_pool(self._trace, input, slides)

    def _avg_pool(self, rank: int, input: Tensor, kernel_size: Any, stride: Any = None,
                  padding: Any = 0, ceil_mode: bool = False, count_include_pad: bool = True,
                  divisor_override: Any = None) -> Tensor:  # fmt: skip
        if divisor_override is not None:
            raise InputError("divisor_override is not supported")
        slides = _slides(input, rank, kernel_size, stride, padding, 1, ceil_mode)
        return average_pool(self._trace, input, slides, count_padding=count_include_pad)

    mm, clip, clamp_min, dropout1d, dropout2d = matmul, clamp, clamp, dropout, dropout
    sum, mean = partialmethod(_reduce, "sum"), partialmethod(_reduce, "mean")
    amax, amin = partialmethod(_reduce, "amax"), partialmethod(_reduce, "amin")
    conv1d, conv2d = partialmethod(_conv, 1), partialmethod(_conv, 2)
    max_pool1d, max_pool2d = partialmethod(_max_pool, 1), partialmethod(_max_pool, 2)
    avg_pool1d, avg_pool2d = partialmethod(_avg_pool, 1), partialmethod(_avg_pool, 2)


for _name in curves.FORMULAS.keys() - vars(Operations).keys():
    setattr(Operations, _name, partialmethod(Operations._function, _name))
