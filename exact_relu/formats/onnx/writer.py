"""Flat layers as a chain of Gemm and Relu nodes."""

from onnx import TensorProto, helper, numpy_helper

from exact_relu.formats.arrays import float_layers
from exact_relu.formats.onnx.reader import STATE_KEY
from exact_relu.kernel.blocks import Block, Recurrent

_OPSET = 13
_IR_VERSION = 7


def write_onnx(block: Block, kind: str | None = None) -> bytes:
    """A model from `x`, of shape (batch, inputs), to `y`. A recurrent network gives its step."""
    layers = float_layers(block.layers, kind)
    stored: list[TensorProto] = []
    nodes, value = [], "x"
    for index, (weights, bias) in enumerate(layers):
        if index:
            nodes.append(helper.make_node("Relu", [value], [value := f"relu{index}"]))
        names = [f"weights{index}", f"bias{index}"]
        stored += map(numpy_helper.from_array, (weights, bias), names)
        result = "y" if index == len(layers) - 1 else f"layer{index}"
        nodes.append(helper.make_node("Gemm", [value, *names], [result], transB=1))
        value = result
    x, y = (
        helper.make_tensor_value_info(name, stored[0].data_type, ["batch", size])
        for name, size in (("x", block.inputs), ("y", block.outputs))
    )
    model = helper.make_model(
        helper.make_graph(nodes, "network", [x], [y], stored),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="exact-relu",
    )
    if isinstance(block, Recurrent):
        helper.set_model_props(model, {STATE_KEY: str(block.state)})
    return model.SerializeToString()
