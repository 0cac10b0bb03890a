"""Running an ONNX graph on symbolic inputs, to get the ReLU network that it computes."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from exact_relu.formats.onnx import arithmetic, pooling, shapes  # noqa: F401
from exact_relu.formats.onnx.node import OPERATORS, Node
from exact_relu.formats.tensors import MISFITS, Tensor, Trace, within_entries
from exact_relu.kernel.affine import within_weights
from exact_relu.kernel.budget import progress
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.network.core import Network

STATE_KEY = "exact_relu.state"
"""The metadata entry that makes a model the step of a recurrent network."""
_QUIET_ENTRIES = 10**5
"""Importing onnx alone can outlast the wait before progress shows, so small models show none."""


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _operator_name(node: NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if _domain(node.domain) else node.op_type


def _label(node: NodeProto) -> str:
    return f"{quoted(_operator_name(node), 60)[1:-1]} (node {quoted(node.name or node.output[0])})"


def _parse(data: bytes) -> ModelProto:
    try:
        model = onnx.load_model_from_string(data)
        if model.functions:
            from onnx.inliner import inline_local_functions

            model = inline_local_functions(model)
    except Exception as error:  # The protobuf backends and the inliner share no error class.
        raise InputError(f"not a valid ONNX model: {quoted(error, 100)}") from None
    if not model.graph.output:
        raise InputError("not an ONNX model with an output")
    return model


def _needed(graph: GraphProto) -> list[NodeProto]:
    """The nodes that the outputs depend on, refused by name before any work."""
    wanted = {output.name for output in graph.output}
    nodes = []
    for node in reversed(graph.node):
        if not wanted.isdisjoint(filter(None, node.output)):
            nodes.append(node)
            wanted.update(node.input)
    for node in reversed(nodes):
        if _operator_name(node) not in OPERATORS:
            raise InputError(
                f"{_label(node)} is not a supported rational, piecewise-linear operation"
            )
    return nodes[::-1]


def _input_shape(value: ValueInfoProto) -> tuple[int, ...]:
    """One axis without a size is the batch, and gets the size 1."""
    tensor = value.type.tensor_type
    if tensor.elem_type not in shapes.REAL_CODES:
        raise InputError(f"the input {quoted(value.name)} is not a tensor of real numbers")
    sizes = [dimension.dim_value for dimension in tensor.shape.dim]
    if not tensor.HasField("shape") or sum(size < 1 for size in sizes) > 1:
        raise InputError(f"the input {quoted(value.name)} needs a fixed size besides its batch")
    return within_entries([max(size, 1) for size in sizes])


class _Run:
    """The value of each tensor that has been computed so far."""

    def __init__(self, model: ModelProto, folder: Path) -> None:
        self.folder = folder.resolve()
        self.entries = 0
        self.opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
        self.stored = {tensor.name: tensor for tensor in model.graph.initializer}
        if model.graph.sparse_initializer:
            raise InputError("sparse initializers are not supported")
        free = {value.name: value for value in model.graph.input if value.name not in self.stored}
        self.trace = Trace(list(map(_input_shape, free.values())))
        self.values = dict(zip(free, self.trace.inputs, strict=True))
        self.precisions: dict[str, np.dtype | None] = {
            name: shapes.element_type(value.type.tensor_type.elem_type)
            for name, value in free.items()
        }

    def value(self, name: str) -> Tensor:
        if name not in self.values:
            if name not in self.stored:
                raise InputError(
                    f"the tensor {quoted(name)} is undefined, or is an unsupported output"
                )
            self.values[name] = self._array(self.stored[name])
        return self.values[name]

    def _array(self, tensor: TensorProto) -> Tensor:
        name = f"the tensor {quoted(tensor.name)}"
        self.entries += math.prod(within_entries(tensor.dims))
        if tensor.data_type == TensorProto.STRING:
            raise InputError(f"{name} holds text")
        for entry in tensor.external_data:
            if entry.key == "location":
                file = (self.folder / entry.value).resolve()
                if not file.is_relative_to(self.folder):
                    raise InputError(f"{name} is kept outside the model's folder")
                if not file.is_file():
                    raise InputError(f"{name} is kept in {quoted(entry.value)}, which is missing")
        try:
            return onnx.numpy_helper.to_array(tensor, str(self.folder))
        except (*MISFITS, onnx.checker.ValidationError) as error:
            raise InputError(f"{name} cannot be read: {error}") from None

    def _attribute(self, attribute: AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.TENSOR:
            return self._array(value)
        return value.decode() if attribute.type == AttributeProto.STRING else value

    def _attributes(self, node: NodeProto, opset: int) -> dict[str, Any]:
        """The node's attributes and the defaults of its opset, checked against the schema."""
        try:
            schema = onnx.defs.get_schema(node.op_type, opset, _domain(node.domain))
        except onnx.defs.SchemaError:
            raise InputError(f"opset {opset} has no such operation") from None
        if not schema.min_input <= len(node.input) <= schema.max_input:
            raise InputError(f"it cannot take {len(node.input)} inputs in opset {opset}")
        known: dict[str, Any] = schema.attributes
        chosen = {name: a.default_value for name, a in known.items() if a.default_value.type}
        if node.op_type == "Clip":  # Its defaults are the largest floats, which stand for no bound.
            chosen.clear()
        for attribute in node.attribute:
            if attribute.name not in known or attribute.type != known[attribute.name].type.value:
                raise InputError(f"opset {opset} has no such attribute {quoted(attribute.name)}")
            chosen[attribute.name] = attribute
        chosen.pop("consumed_inputs", None)  # A hint about memory, in opset 1.
        return {name: self._attribute(attribute) for name, attribute in chosen.items()}

    def _precision(self, node: NodeProto, attributes: dict[str, Any]) -> np.dtype | None:
        if node.op_type == "Cast":
            return shapes.element_type(attributes["to"])
        names = filter(None, node.input[1:] if node.op_type == "CastLike" else node.input)
        types = (
            self.precisions[name] if self.values[name].dtype == object else self.values[name].dtype
            for name in names
        )
        return next((kind for kind in types if kind in shapes.REAL_TYPES), None)

    def apply(self, node: NodeProto) -> None:
        opset = self.opsets.get(_domain(node.domain), 1)
        try:
            attributes = self._attributes(node, opset)
            operands = [self.value(name) if name else None for name in node.input]
            precision = self._precision(node, attributes)
            context = Node(self.trace, node.op_type, opset, len(node.output), precision)
            with np.errstate(all="ignore"):
                result = OPERATORS[_operator_name(node)](context, *operands, **attributes)
            self._store(node.output, result if isinstance(result, list) else [result])
            self.precisions.update(dict.fromkeys(node.output, precision))
        except InputError as error:
            raise InputError(f"{_label(node)}: {error}") from None
        except (*MISFITS, AttributeError) as error:
            raise InputError(f"{_label(node)}: its operands do not fit: {error}") from None

    def _store(self, names: Iterable[str], results: list[Any]) -> None:
        for name, result in zip(names, results, strict=False):
            if name and (name in self.values or name in self.stored):
                raise InputError(f"the tensor {quoted(name)} is defined twice")
            self.values[name] = np.asarray(result)
            self.entries = within_weights(self.entries + 1 + self.values[name].size)


def read_onnx(data: bytes, folder: Path) -> Network:
    """The model's inputs, and its outputs, are each flattened row by row and joined in order."""
    model = _parse(data)
    nodes = _needed(model.graph)
    run = _Run(model, folder)
    for done, node in enumerate(nodes):
        if run.entries > _QUIET_ENTRIES:
            progress("reading the graph", done, len(nodes))
        run.apply(node)
    network = run.trace.network([run.value(output.name) for output in model.graph.output])
    for entry in model.metadata_props:
        if entry.key == STATE_KEY:
            if not entry.value.isdecimal() or len(entry.value) > 9:
                raise InputError(f"the size of the state is {quoted(entry.value)}, not a count")
            return network.recurrent(int(entry.value))
    return network
