"""The reader against the operator specification, and the test cases that onnx ships."""

import copy
import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import exact_relu as xr
from exact_relu.formats.onnx import pooling
from exact_relu.formats.onnx.reader import OPERATORS, read_onnx
from exact_relu.kernel.inexact.runs import Runs

MAX_ENTRIES, MAX_NODES = 400, 8
FAIR_REFUSALS = re.compile(
    "not a finite number|not piecewise linear|not continuous|training mode|"
    "not supported|holds text|constant integers|explicit pads|depends on the input|"
    "different exponents|unsupported output"
)


def name_of(node):
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def shipped_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        arrays = [
            [numpy_helper.to_array(a) if isinstance(a, onnx.TensorProto) else a for a in side]
            for side in case.data_sets[0]
        ]
        flat = arrays[0] + arrays[1]
        if (
            all(name_of(node) in OPERATORS.keys() - {"RNN"} for node in case.model.graph.node)
            and len(case.model.graph.node) <= MAX_NODES
            and all(isinstance(array, np.ndarray | np.generic) for array in flat)
            and all(0 < array.size <= MAX_ENTRIES for array in flat)
        ):
            yield case, *arrays


def outputs_with_free(model, inputs, free):
    """The outputs when only the input `free` is a variable, and the others are stored."""
    model = copy.deepcopy(model)
    for index, (value, array) in enumerate(zip(model.graph.input, inputs, strict=True)):
        if index != free:
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), value.name))
    model.graph.input.append(helper.make_tensor_value_info("spare", onnx.TensorProto.FLOAT, [1]))
    network = read_onnx(model.SerializeToString(), Path())
    point = [*([] if free is None else inputs[free].astype(float).ravel()), 0]
    rounds = free == 0 and model.graph.node[0].op_type == "QuantizeLinear"
    block = Runs(network.block, "file") if rounds else network.block
    return [lo for lo, _ in block.enclosure(tuple(map(xr.rational, point)))]


@pytest.mark.slow
def test_each_shipped_case_agrees_or_is_refused_for_a_stated_reason():
    agreed, faults = set(), []
    for case, inputs, outputs in shipped_cases():
        real = [i for i, a in enumerate(inputs) if a.dtype.char in "efd" and np.isfinite(a).all()]
        for free in [None, *real[:2]]:
            try:
                found = np.array(outputs_with_free(case.model, inputs, free), float)
            except xr.InputError as error:
                faults += [] if FAIR_REFUSALS.search(str(error)) else [(case.name, free, error)]
                continue
            expected = np.concatenate([output.astype(float).ravel() for output in outputs])
            slack = 1e-2 if any(array.itemsize < 4 for array in inputs) else 1e-4
            if found.shape != expected.shape or not np.allclose(found, expected, slack, slack):
                faults.append((case.name, free, "differs"))
            agreed.update(map(name_of, case.model.graph.node))
    assert not faults
    assert set(OPERATORS) - agreed <= WITHOUT_A_CASE


WITHOUT_A_CASE = {
    "RNN",  # It is read as one step, which test_recurrence.py runs against onnxruntime.
    "Erf",
    "Mish",
    "ai.onnx.ml.ZipMap",
    "ai.onnx.ml.Scaler",
    "ai.onnx.ml.LinearRegressor",
}
REFUSED_ATTRIBUTES = {
    *((name, "axis") for name in ("Equal", "Less", "Greater", "And", "Or")),
    ("Pad", "paddings"),
    *(("RNN", name) for name in ("activation_alpha", "activation_beta", "clip", "output_sequence")),
}


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_every_attribute_of_every_opset_is_read_or_known_to_be_refused(name):
    parameters = inspect.signature(OPERATORS[name]).parameters
    known = {"consumed_inputs", *parameters}
    if "window" in parameters:
        known |= set(inspect.signature(pooling._slides).parameters)
    attributes = {
        attribute
        for schema in onnx.defs.get_all_schemas_with_history()
        if f"{schema.domain}.{schema.name}".lstrip(".") == name
        for attribute in schema.attributes
    }
    unread = {(name, attribute) for attribute in attributes - known}
    assert unread <= REFUSED_ATTRIBUTES or "given" in parameters
