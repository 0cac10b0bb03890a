"""The fused operators of a quantized model, spelled out: dequantize, compute, and quantize."""

from collections.abc import Iterator, Sequence
from typing import Any

from onnx import helper

from exact_relu.formats.onnx.graph import Step
from exact_relu.kernel.errors import InputError

_OPSET = 19
_UNARY = ("LeakyRelu", "Sigmoid", "Softmax", "AveragePool", "GlobalAveragePool")
_FUSED = {
    "QLinearMatMul": ("MatMul", (0, 3), None, 6),
    "QLinearConv": ("Conv", (0, 3), 8, 6),
    "com.microsoft.QGemm": ("Gemm", (0, 3), 6, 7),
    "com.microsoft.QLinearAdd": ("Add", (0, 3), None, 6),
    "com.microsoft.QLinearMul": ("Mul", (0, 3), None, 6),
    "com.microsoft.QLinearConcat": ("Concat", None, None, 0),
    **{f"com.microsoft.QLinear{name}": (name, (0,), None, 3) for name in _UNARY},
}
"""The plain operator, and the places among the inputs of its operands, its bias and the result's
scale. An operand is followed by its scale, and a scale by its zero point."""
_OWN = ("channels_last", "opset")
"""Attributes that the plain operators lack."""
_DYNAMIC = {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "DynamicQuantizeLSTM"}


def _parts(fused: Step) -> Iterator[Step]:
    node, (plain, operands, bias, result) = fused.node, _FUSED[fused.operator]
    given, [output, *_] = [*node.input, *[""] * 9], node.output
    flags = {a.name for a in node.attribute if a.i}
    if "channels_last" in flags:
        raise InputError(f"{fused.label}: channels_last is not supported")

    def step(operator: str, inputs: Sequence[str], name: str, **fields: Any) -> Step:
        return Step(helper.make_node(operator, inputs, [name], node.name, **fields), _OPSET)

    # Weights may have a scale for each output channel.
    axis, read = 0 if plain == "Conv" or "transB" in flags else -1, []
    for at in operands or range(2, len(node.input), 3):
        read.append(f"{output}#{at}")
        yield step("DequantizeLinear", given[at : at + 3], read[-1], axis=axis)
    if bias and given[bias]:
        read.append(f"{output}#bias")
        yield step("Mul", [given[1], given[4]], f"{output}#scale")
        yield step("DequantizeLinear", [given[bias], f"{output}#scale"], read[-1], axis=-1)
    is_float = plain == "Gemm" and not given[result]
    core = step(plain, read, output if is_float else f"{output}#")
    core.node.attribute.extend(a for a in node.attribute if a.name not in _OWN)
    if plain == "Gemm":  # QGemm multiplies its bias by alpha too.
        alpha = next((a.f for a in node.attribute if a.name == "alpha"), 1.0)
        core.node.attribute.append(helper.make_attribute("beta", alpha))
    yield core
    if not is_float:
        if not given[result + 1]:  # It also names the type.
            raise InputError(f"{fused.label}: give the zero point of its result")
        yield step("QuantizeLinear", [f"{output}#", *given[result : result + 2]], output)


def unfused(steps: Sequence[Step]) -> list[Step]:
    for step in steps:
        if step.node.op_type in _DYNAMIC:
            raise InputError(
                f"{step.label} is dynamic quantization, whose scales depend on the input: "
                "quantize the model statically"
            )
    return [part for s in steps for part in (_parts(s) if s.operator in _FUSED else [s])]
