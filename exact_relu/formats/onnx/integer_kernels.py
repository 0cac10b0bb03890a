"""What a runtime may do differently when it fuses quantized operators into an integer kernel.

A kernel for x86 without VNNI shifts its inputs to a in [0, 255], multiplies them by int8 weights w,
and adds pairs of products in int16, with saturation. However they are paired, that loses at most
the sum of relu(|w| a - 16383.5). Each term is convex in a, and nothing is lost up to a = 128, so
the chord from there to a = 255 bounds it. Other fusions that change a result are refused.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from exact_relu.formats.arrays import as_tensor
from exact_relu.formats.onnx.graph import Step
from exact_relu.formats.onnx.node import disputed
from exact_relu.formats.onnx.shapes import MOVES
from exact_relu.formats.onnx.types import per_axis
from exact_relu.formats.tensors import Tensor, is_constant, numbers
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.nodes import Saturation

_PRODUCTS = {"MatMul", "Gemm", "Conv", "ConvTranspose"}
_VANISHING = {"Identity", "Cast", "Dropout"}
_PASSING = _VANISHING | MOVES | {"MaxPool", "Relu", "Clip"}
"""A runtime may move a QuantizeLinear or a DequantizeLinear past these."""


class Dequantized(NamedTuple):
    integers: Tensor
    kind: np.dtype
    scale: Tensor
    zero: Tensor
    result: Tensor


class IntegerKernels:
    def __init__(
        self, steps: Sequence[Step], values: Mapping[str, Tensor], types: Mapping[str, np.dtype]
    ) -> None:
        """The mappings grow as the steps are read."""
        self._values, self._types = values, types
        self._makers = {name: step for step in steps for name in step.node.output if name}
        quantized = [step for step in steps if step.operator == "QuantizeLinear"]
        self._requantized = {self._origin(name) for s in quantized for name in s.node.input[:1]}

    def _origin(self, name: str, past: set[str] = _PASSING) -> str:
        while (step := self._makers.get(name)) and step.operator in past and step.node.input:
            name = step.node.input[0]
        return name

    def _dequantized(self, name: str) -> Dequantized | None:
        step = self._makers.get(name := self._origin(name))
        if step is None or step.operator != "DequantizeLinear":
            return None
        x, scale, *zero = (self._values[given] for given in step.node.input if given)
        axis = next((a.i for a in step.node.attribute if a.name == "axis"), 1)
        scale, offset = per_axis(x, scale, zero[0] if zero else np.array(0), axis, 0)
        return Dequantized(x, self._types[step.node.input[0]], scale, offset, self._values[name])

    def _is_direct(self, name: str) -> bool:
        """Whether it is the very result of a DequantizeLinear."""
        step = self._makers.get(self._origin(name, _VANISHING))
        return step is not None and step.operator == "DequantizeLinear"

    def _require_one_grid(self, step: Step, x: Dequantized) -> None:
        """onnxruntime merges two quantizations in a row into a third, with other ends."""
        grid = (np.ravel(self._values.get(name, 0)) for name in [*step.node.input, ""][1:3])
        same = all(map(np.array_equal, (x.scale.ravel(), x.zero.ravel()), grid))
        if self._is_direct(step.node.input[0]) and not same and not is_constant(x.result):
            raise disputed("quantizing twice in a row", "use one scale and zero point")

    def prepare(self, step: Step, trace: Trace) -> None:
        """Tell the trace how the product of this step is run."""
        trace.saturation = None
        if step.operator not in (*_PRODUCTS, "Softmax", "QuantizeLinear"):
            return
        first, *others = [*step.node.input, "", ""][:3]
        x, w, bias = map(self._dequantized, [first, *others])
        if w and step.operator in ("MatMul", "Gemm") and not self._is_direct(first):
            # onnxruntime quantizes the floats as it runs. A product with no type has no runs.
            trace.type = "rational"
        if x is None:
            return
        if step.operator == "QuantizeLinear":
            self._require_one_grid(step, x)
        elif step.node.output[0] in self._requantized and not is_constant(x.result):
            _require_one_meaning(step, x, w, bias)
        if w and step.operator in _PRODUCTS and w.kind == np.int8 and x.kind in (np.int8, np.uint8):
            trace.saturation = _saturation(x, w)


def _saturation(x: Dequantized, w: Dequantized) -> Callable[[Tensor], Saturation | None]:
    """The field of a product's node, from the weights as that has them."""
    if not is_constant(w.result) or not (x.scale > 0).all():
        raise InputError("an int8 product needs a positive scale, and its weights second")
    middle = 128 if x.kind == np.uint8 else 0
    threshold = np.min(numbers(x.scale) * (middle - numbers(x.zero)))
    # 16383 leaves room for rounding the slopes.
    slopes = np.maximum(255 * abs(w.integers.astype(float)) - 16383, 0) / 127 * abs(w.scale)
    # The node may have the weights in another order, so each is looked up by its value.
    values, places = np.unique(w.result.astype(float), return_inverse=True)
    np.maximum.at(table := np.zeros(len(values)), places, slopes)

    def field(weights: Tensor) -> Saturation | None:
        own = np.interp(weights, values, table).astype(np.float32)
        return (threshold, as_tensor(own)) if own.any() else None

    return field


def _require_one_meaning(
    step: Step, x: Dequantized, w: Dequantized | None, bias: Dequantized | None
) -> None:
    """For an operator between a DequantizeLinear and a QuantizeLinear."""
    if step.operator == "Softmax":
        raise disputed("a quantized Softmax", "leave its result unquantized")
    if step.operator != "MatMul" and (w is None or (any(step.node.input[2:]) and bias is None)):
        raise disputed("float weights or biases between quantized values", "quantize them too")
    if w and bias and not np.allclose(bias.scale.ravel(), (x.scale * w.scale).ravel(), 2**-22, 0):
        raise disputed("this bias", "make its scale the product of the operands' scales")
