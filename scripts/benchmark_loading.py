"""The cost of loading ONNX files that are made from a seed: CPU time, the best of three runs."""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from timing import CERTIFY, print_table, process_cost  # isort: skip

import numpy as np
import onnx
from onnx import helper, numpy_helper

import exact_relu as xr


def write_chain(path, shape, steps):
    """Each step is an operator, the shapes of its stored operands, and its attributes."""
    random, nodes, stored = np.random.default_rng(0), [], []
    for index, (operator, shapes, attributes) in enumerate(steps):
        names = [f"w{index}_{place}" for place in range(len(shapes))]
        arrays = ((random.normal(size=own) / 20).astype(np.float32) for own in shapes)
        stored += map(numpy_helper.from_array, arrays, names)
        nodes.append(
            helper.make_node(operator, [f"v{index}", *names], [f"v{index + 1}"], **attributes)
        )
    x = helper.make_tensor_value_info("v0", onnx.TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(f"v{len(steps)}", onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "chain", [x], [y], stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


RELU = "Relu", [], {}


def dense(*sizes):
    layers = (("Gemm", [(b, a), (b,)], {"transB": 1}) for a, b in pairwise(sizes))
    return [1, sizes[0]], [step for layer in layers for step in (layer, RELU)][:-1]


def pooled():
    pool = "MaxPool", [], {"kernel_shape": [2, 2], "strides": [2, 2]}
    first, second = (
        ("Conv", [(b, a, 3, 3), (b,)], {"pads": [1] * 4}) for a, b in ((3, 16), (16, 32))
    )
    steps = [first, RELU, pool, second, RELU, pool, ("Flatten", [], {}), *dense(2048, 10)[1]]
    return [1, 3, 32, 32], steps


MODELS = {
    "5-50-50-5": dense(5, 50, 50, 5),
    "784-700-700-10": dense(784, 700, 700, 10),
    "784-2800-2800-10": dense(784, 2800, 2800, 10),
    "32x32x3, two convolutions with MaxPool": pooled(),
}


def best_cost(*command):
    costs = [process_cost(*command) for _ in range(3)]
    if any(cost.status for cost in costs):
        sys.exit(f"failed: {command}")
    return min(costs, key=lambda cost: cost.cpu)


def measured(name, folder):
    path, certificate = folder / "model.onnx", folder / "certificate.json"
    write_chain(path, *MODELS[name])
    network, python = xr.load(path), (sys.executable, "-c")
    origin = [0] * network.inputs
    xr.prove_values(network, [[*origin, *network(origin)]]).save(certificate)
    plain = best_cost(*python, "import sys, onnx; onnx.load(sys.argv[1])", path)
    imports = best_cost(
        *python, "import exact_relu.formats.networks, exact_relu.formats.onnx.reader"
    )
    load = best_cost(*python, "import sys, exact_relu; exact_relu.load(sys.argv[1])", path)
    info = best_cost(*CERTIFY, "info", path)
    ratios = info.cpu / plain.cpu, certificate.stat().st_size / path.stat().st_size
    return name, plain.cpu, load.cpu - imports.cpu, round(load.megabytes), info.cpu, *ratios


def main():
    header = ["Network", "onnx.load, s", "xr.load beyond imports, s", "xr.load, MB", "info, s"]
    with tempfile.TemporaryDirectory() as folder:
        rows = (measured(name, Path(folder)) for name in MODELS)
        print_table([*header, "info / onnx.load", "certificate / file"], rows)


if __name__ == "__main__":
    main()
