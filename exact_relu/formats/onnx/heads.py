"""The ONNX operators that end a classifier, and the forms in which skl2onnx writes them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from exact_relu.formats import heads
from exact_relu.formats.arrays import type_named
from exact_relu.formats.onnx.graph import Step
from exact_relu.formats.onnx.node import REAL_TYPES, Node, axis_of, operator
from exact_relu.formats.tensors import Tensor, entries, is_constant
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError

_LOOKUPS = {"Gather", "ai.onnx.ml.ArrayFeatureExtractor"}
ON_LABELS = {"ArgMax", *_LOOKUPS}


@operator("Softmax", "LogSoftmax")
def _softmax(node: Node, x: Tensor, *, axis: int) -> Tensor:
    axis = axis_of(axis, x.ndim)
    rows = x if node.opset >= 13 else x.reshape(*x.shape[:axis], math.prod(x.shape[axis:]))
    return heads.softmax(node.trace, rows, axis, node.operator == "LogSoftmax").reshape(x.shape)


@operator("ArgMax")
def _argmax(node: Node, x: Tensor, *, axis: int, keepdims: int, select_last_index: int = 0) -> Any:
    [kind], axis = node.operand_types, axis_of(axis, x.ndim)
    node.trace.type = type_named(kind.name) if kind in REAL_TYPES else "rational"
    index = heads.argmax(node.trace, x, axis, bool(select_last_index))
    return np.expand_dims(index, axis) if keepdims else index


@operator("ai.onnx.ml.ZipMap")
def _zip_map(node: Node, x: Tensor, *, classlabels_int64s: Any = None,
             classlabels_strings: Any = None) -> Tensor:  # fmt: skip
    """The values of the map, in the order in which its keys are listed."""
    if len(set(classlabels_int64s or classlabels_strings or ())) != x.shape[-1]:
        raise InputError("it needs one distinct key for each column")
    return x


def text_labels(steps: Sequence[Step], stored: Mapping[str, TensorProto]) -> dict[str, list[str]]:
    """The stored lists of text in which labels are looked up, and which have no other use."""
    other = {name for step in steps for name in step.node.input[step.operator in _LOOKUPS :]}
    tables = {name for step in steps for name in step.node.input} - other
    return {
        name: [text.decode(errors="replace") for text in tensor.string_data]
        for name, tensor in stored.items()
        if name in tables and tensor.data_type == TensorProto.STRING and len(tensor.dims) == 1
    }


def two_classes(
    trace: Trace, step: Step, makers: Mapping[str, Step], values: Mapping[str, Tensor]
) -> Tensor | None:
    """If the step joins 1 - s and s, for s = sigmoid(z): the same pair, as the softmax of 0 and z.

    A softmax may err by more than those two operations do, unless they are in 16 bits.
    """
    match step.operator, [makers.get(name) for name in step.node.input]:
        case "Concat", [Step(operator="Sub") as rest, Step(operator="Sigmoid") as share]:
            one, z = values[rest.node.input[0]], values[share.node.input[0]]
            axes = [attribute.i for attribute in step.node.attribute]
            alike = rest.node.input[1] == step.node.input[1] and trace.type in (
                "float32",
                "float64",
            )
            is_one = is_constant(one) and one.size == 1 and one.item() == 1
            if alike and is_one and z.shape[1:] == (1,) and axes in ([1], [-1]):
                return heads.softmax(trace, np.hstack([entries(np.zeros(z.shape)), entries(z)]), 1)
    return None
