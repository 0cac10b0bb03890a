"""Running an ONNX graph on symbolic inputs, to get the network that it computes."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, ModelProto, TensorProto, ValueInfoProto

from exact_relu.formats.arrays import type_named
from exact_relu.formats.files import read_bytes
from exact_relu.formats.onnx import arithmetic, einsum, heads, pooling, shapes, types  # noqa: F401
from exact_relu.formats.onnx.graph import Step, steps_of, unique
from exact_relu.formats.onnx.integer_kernels import IntegerKernels
from exact_relu.formats.onnx.node import OPERATORS, REAL_TYPES, Node
from exact_relu.formats.onnx.qlinear import unfused
from exact_relu.formats.onnx.recurrence import sequence_axes
from exact_relu.formats.onnx.reference import Input, NoResult, Reference
from exact_relu.formats.recurrence import read_recurrent
from exact_relu.formats.tensors import MISFITS, Tensor, is_constant, settled, within_entries
from exact_relu.formats.trace import Trace
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.budget import progress
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.network.core import Network, Shape
from exact_relu.network.subnormals import keeping_subnormals

STATE_KEY = "exact_relu.state"
"""The metadata entry that makes a model the step of a recurrent network."""
_SMALL_ENTRIES = 10**5
"""A model with no more entries shows no progress, and is tested against `onnx.reference`."""
_PLAIN = {"Gemm", "MatMul", "Add", "Sub", "Mul", "Div", "Relu", "Flatten", "Constant", "Identity"}
"""Graphs of these alone are common, and too simple to be worth the import of `onnx.reference`."""
_ROUND_ONCE = {"Add", "Sub", "Mul", "Div", "Reciprocal", "Sqrt", "DequantizeLinear"}
_NEVER_ROUND = {"Neg", "Abs", "Relu", "Clip", "Max", "Min", "ReduceMax", "ReduceMin"}
_ON_INTEGERS = shapes.MOVES | {"Cast", "CastLike", "QuantizeLinear", "MaxPool", "Relu", "Clip"}
_BROADCASTING = {"Add", "Sub", "Mul", "Div", "Pow", "Sum", "Mean", "Max", "Min", "Where", "Expand"}
_FIX_THE_SIZE = "export the model with a fixed size there, or name the axis batch if it is one"


def _parse(data: bytes) -> ModelProto:
    try:
        model = onnx.load_model_from_string(data)
    except Exception as error:  # The protobuf backends share no error class.
        raise InputError(f"not a valid ONNX model: {quoted(error, 100)}") from None
    if not model.graph.output:
        raise InputError("not an ONNX model with an output")
    return model


def _input(value: ValueInfoProto) -> Input:
    """An axis without a size gets the size 1, if it is named as the batch or comes first."""
    name, tensor = f"the input {quoted(value.name)}", value.type.tensor_type
    known = tensor.elem_type in onnx.helper.get_all_tensor_dtypes()
    kind = types.element_type(tensor.elem_type) if known else np.dtype(object)
    if kind not in REAL_TYPES and kind.kind not in "iu":
        raise InputError(f"{name} is not a tensor of real numbers or integers")
    axes = tensor.shape.dim
    unsized = [index for index, axis in enumerate(axes) if axis.dim_value < 1]
    if not tensor.HasField("shape") or len(unsized) > 1:
        raise InputError(f"{name} needs a fixed size besides its batch")
    shape = within_entries(max(axis.dim_value, 1) for axis in axes)
    if not unsized:
        return Input(value.name, kind, shape, doubtful=False)
    [index] = unsized
    label = f"{axes[index].dim_param} {axes[index].denotation}".strip().lower()
    if "batch" in label:  # N is not enough: it also counts the points of a set.
        return Input(value.name, kind, shape, doubtful=False)
    if index:
        raise InputError(f"{name} has no size on axis {index}, which is no batch: {_FIX_THE_SIZE}")
    return Input(value.name, kind, shape, doubtful=True)


def _small_integers(operands: Sequence[Tensor], kind: np.dtype) -> bool:
    """Whether the type holds every sum of these numbers, as it does for sizes cast to floats."""
    values = np.concatenate([operand.astype(float).ravel() for operand in operands])
    return bool((values % 1 == 0).all() and abs(values).sum() * ml_dtypes.finfo(kind).eps < 1)


class _Run:
    """The value and the element type of each tensor that has been computed so far."""

    def __init__(self, graph: GraphProto, steps: Sequence[Step], folder: Path, state: int) -> None:
        if graph.sparse_initializer:
            raise InputError("sparse initializers are not supported")
        self.folder = folder.resolve()
        self.read_file = functools.cache(read_bytes)
        self.entries = 0
        self.stored = unique(((tensor.name, tensor) for tensor in graph.initializer), "tensor")
        self.names = heads.text_labels(steps, self.stored)
        for name, texts in self.names.items():
            self.stored[name] = onnx.numpy_helper.from_array(np.arange(len(texts)))
        self.makers = {name: step for step in steps for name in step.node.output}
        free = unique(((v.name, v) for v in graph.input if v.name not in self.stored), "input")
        self.inputs = list(map(_input, free.values()))
        kinds = {given.dtype.name for given in self.inputs}
        kind = type_named(kinds.pop()) if len(kinds) == 1 else "rational"
        self.trace = Trace([given.shape for given in self.inputs], kind, state)
        self.values = dict(zip(free, self.trace.inputs, strict=True))
        self.types = {given.name: given.dtype for given in self.inputs}
        self.kernels = IntegerKernels(steps, self.values, self.types)
        self.rounded = set(free)
        """The tensors that runtimes compute only up to rounding, each in its own way."""
        self.broadcasts = False
        """Whether an axis that depends on the input was stretched from the size 1."""

    def value(self, name: str) -> Tensor:
        if name not in self.values:
            if name not in self.stored:
                raise InputError(
                    f"the tensor {quoted(name)} is undefined, or is an unsupported output"
                )
            self.values[name] = self._array(self.stored[name])
            self.types[name] = self.values[name].dtype
        return self.values[name]

    def _array(self, tensor: TensorProto) -> Tensor:
        name = f"the tensor {quoted(tensor.name)}"
        self.entries += math.prod(within_entries(tensor.dims))
        if tensor.data_type == TensorProto.STRING:
            raise InputError(f"{name} holds text")
        try:
            if tensor.data_location == TensorProto.EXTERNAL:
                tensor.raw_data = self._external_data(tensor)
                tensor.data_location = TensorProto.DEFAULT
            return onnx.numpy_helper.to_array(tensor)
        except (*MISFITS, InputError, onnx.checker.ValidationError) as error:
            raise InputError(f"{name} cannot be read: {error}") from None

    def _external_data(self, tensor: TensorProto) -> bytes:
        place = onnx.external_data_helper.ExternalDataInfo(tensor)
        file = (self.folder / place.location).resolve()
        if not file.is_relative_to(self.folder):
            raise InputError("it is kept outside the model's folder")
        if not file.is_file():
            raise InputError(f"it is kept in {quoted(place.location)}, which is missing")
        start = place.offset or 0
        return self.read_file(file)[start : start + place.length if place.length else None]

    def _attribute(self, attribute: AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.TENSOR:
            return self._array(value)
        return value.decode() if attribute.type == AttributeProto.STRING else value

    def _attributes(self, step: Step) -> dict[str, Any]:
        """The node's attributes and the defaults of its opset, checked against the schema."""
        node, opset = step
        if not step.domain and opset > onnx.defs.onnx_opset_version():
            raise InputError(f"opset {opset} is newer than the onnx package: upgrade that")
        try:
            schema = onnx.defs.get_schema(node.op_type, opset, step.domain)
        except onnx.defs.SchemaError:
            raise InputError(f"opset {opset} has no such operation") from None
        if not schema.min_input <= len(node.input) <= schema.max_input:
            raise InputError(f"it cannot take {len(node.input)} inputs in opset {opset}")
        known: dict[str, Any] = schema.attributes
        chosen = {name: a.default_value for name, a in known.items() if a.default_value.type}
        if node.op_type == "Clip":  # Its defaults are the largest floats, which stand for no bound.
            chosen.clear()
        for name, attribute in unique(((a.name, a) for a in node.attribute), "attribute").items():
            if name not in known or attribute.type != known[name].type.value:
                raise InputError(f"opset {opset} has no such attribute {quoted(name)}")
            chosen[name] = attribute
        chosen.pop("consumed_inputs", None)  # A hint about memory, in opset 1.
        return {name: self._attribute(attribute) for name, attribute in chosen.items()}

    def apply(self, step: Step) -> None:
        try:
            attributes = self._attributes(step)
            operands = [self.value(name) if name else None for name in step.node.input]
            kinds = [self.types[name] for name in step.node.input if name]
            kind = types.result_type(step.operator, kinds, attributes)
            self.trace.type = type_named(kind.name)
            self.kernels.prepare(step, self.trace)
            outputs, names = len(step.node.output), self.names.get("".join(step.node.input[:1]), ())
            node = Node(self.trace, step.operator, step.opset, outputs, kinds, kind, names)
            with np.errstate(all="ignore"):
                result = OPERATORS[step.operator](node, *operands, **attributes)
                pair = heads.two_classes(self.trace, step, self.makers, self.values)
                result = result if pair is None else pair
                results = result if isinstance(result, list) else [result]
                for name, value in zip(step.node.output, results, strict=False):
                    if name:
                        self._store(step, name, settled(value), kind)
        except InputError as error:
            raise InputError(f"{step.label}: {error}") from None
        except (*MISFITS, AttributeError) as error:
            raise InputError(f"{step.label}: its operands do not fit: {error}") from None

    def _store(self, step: Step, name: str, result: Tensor, kind: np.dtype) -> None:
        if name in self.values or name in self.stored:
            raise InputError(f"the tensor {quoted(name)} is defined twice")
        self.entries = within_weights(self.entries + 1 + result.size)
        if is_constant(result):
            self.values[name] = self._fold(step, name, result, kind)
            self.types[name] = self.values[name].dtype
            return
        if kind not in REAL_TYPES and step.operator not in _ON_INTEGERS | heads.ON_LABELS:
            raise InputError(f"arithmetic in {kind} wraps round: cast the input to a float first")
        if step.operator in _BROADCASTING:
            operands = (self.values[given] for given in step.node.input)
            self.broadcasts |= any(x.size < result.size and not is_constant(x) for x in operands)
        self.values[name], self.types[name] = result, kind
        self.rounded.add(name)

    def _fold(self, step: Step, name: str, result: Tensor, kind: np.dtype) -> Tensor:
        """A constant in its own type. A size or a condition may not hang on a rounding error."""
        held = types.held_as(result, kind) if result.dtype == object else result
        given = [operand for operand in step.node.input if operand]
        data = given[:1] if step.operator == "CastLike" else given
        if step.operator in ("Shape", "Size") or not held.size:
            return held
        if not self.rounded.isdisjoint(data):
            if held.dtype not in REAL_TYPES or step.operator in ("Floor", "Ceil"):
                raise InputError(
                    "it is not continuous, and runtimes round its operand in different ways: "
                    "fold the constants when you export the model"
                )
            self.rounded.add(name)
        elif result.dtype == object and kind in REAL_TYPES and step.operator not in _NEVER_ROUND:
            # IEEE 754 fixes one rounding, but runtimes compute narrow floats in a wider type.
            fixed = step.operator in _ROUND_ONCE and kind.itemsize >= 4
            operands = [self.values[operand] for operand in given]
            if not fixed and not (
                _small_integers([*operands, held], kind) and (held.astype(float) == result).all()
            ):
                self.rounded.add(name)
        return held


def _items(graph: GraphProto, steps: Sequence[Step], outputs: Sequence[str]) -> Sequence[str]:
    """The tensors that must keep the items of a batch apart.

    A model of the shape [N, ...] may end by reducing a whole tensor, as one made for one item does.
    """
    given = [value.type.tensor_type.shape.dim for value in graph.input]
    if not any(len(axes) > 1 and axes[0].dim_param == "N" for axes in given):
        return outputs
    whole = {
        node.output[0]: node.input[0]
        for node, _ in steps
        if node.op_type.startswith("Reduce") and not any(node.input[1:])
        if all(attribute.name != "axes" for attribute in node.attribute)
    }
    return [whole.get(name, name) for name in outputs]


def _test(run: _Run, graph: GraphProto, steps: Sequence[Step], network: Network) -> None:
    """Refuse an open axis that is no batch, and a reading that `onnx.reference` contradicts."""
    outputs = [output.name for output in graph.output]
    reference = functools.partial(
        Reference, steps, run.inputs, values=run.values, rounded=run.rounded
    )
    plain = all(step.operator in _PLAIN for step in steps)
    doubtful = next((given.name for given in run.inputs if given.doubtful), None)
    if doubtful and (run.broadcasts or not plain):
        try:
            mixes = reference(_items(graph, steps, outputs)).mixes_items()
        except NoResult:  # Either 1 is the only size that fits, or it stood in for another.
            mixes = run.broadcasts
        if mixes:
            raise InputError(
                f"the input {quoted(doubtful)} has no size on axis 0, and the "
                f"graph does not treat that axis as a batch: {_FIX_THE_SIZE}"
            )
    if not plain and run.entries <= _SMALL_ENTRIES:
        reference(outputs).test(network)


def _read(
    graph: GraphProto, steps: Sequence[Step], folder: Path, state: int
) -> tuple[Network, Trace]:
    run = _Run(graph, steps, folder, state)
    for done, step in enumerate(steps):
        if run.entries > _SMALL_ENTRIES:
            progress("reading the graph", done, len(steps))
        run.apply(step)
    network = run.trace.network([run.value(output.name) for output in graph.output])
    if not state:
        _test(run, graph, steps, network)
    return network, run.trace


@keeping_subnormals()
def read_onnx(data: bytes, folder: Path) -> Network:
    """The model's inputs, and its outputs, are each flattened row by row and joined in order."""
    model = _parse(data)
    steps = unfused(steps_of(model))
    for step in steps:
        if step.operator not in OPERATORS:
            raise InputError(f"{step.label} is not a supported operation")
    if any(step.operator == "RNN" for step in steps):
        axes = sequence_axes(model.graph)

        def read(shape: Shape, state: int) -> tuple[Network, Trace]:
            for axis, size in zip(axes, shape, strict=True):
                axis.dim_value = size
            return _read(model.graph, steps, folder, state)

        return read_recurrent(read, [max(axis.dim_value, 0) or None for axis in axes])
    network, _ = _read(model.graph, steps, folder, 0)
    for entry in model.metadata_props:
        if entry.key == STATE_KEY:
            if not entry.value.isdecimal() or len(entry.value) > 9:
                raise InputError(f"the size of the state is {quoted(entry.value)}, not a count")
            return network.recurrent(int(entry.value))
    return network
