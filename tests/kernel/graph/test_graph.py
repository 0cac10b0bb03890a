import json
from fractions import Fraction

import numpy as np
import pytest
from gallery import with_value
from graphs import graph_outputs, random_graph, tensor
from support import fraction

import exact_relu as xr
from exact_relu.formats.documents import write_json
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.document import Reader
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Gather, Linear
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.network_json import read_network


def points(seed, *shape):
    return np.random.default_rng(seed).integers(-20, 20, shape).astype(object) * xr.rational("1/7")


@pytest.mark.parametrize("seed", range(60))
def test_a_graph_its_flattening_and_its_json_compute_what_plain_loops_do(seed):
    graph = random_graph(seed, inputs=2 + seed % 5)
    stored = read_network(json.loads(write_json(graph)), Reader())
    for point in points(seed, 2, graph.inputs).tolist():
        expected = graph_outputs(graph, point)
        for block in graph, stored, Layers(graph.layers):
            assert list(map(fraction, block(point))) == expected
        approximate = graph.values(np.array(point, dtype=float))[-1]
        assert approximate.tolist() == pytest.approx(list(map(float, expected)))
    assert len(graph.layers) == graph.depth + 1


@pytest.mark.parametrize("seed", range(30))
def test_transpose_is_the_adjoint(seed):
    for node in random_graph(seed, inputs=6).nodes:
        if isinstance(node, Linear):
            x, m = points(seed, 2, node.inputs), points(seed + 1, 3, node.size)
            assert (node.transpose(m) @ x.T == m @ node.apply(x).T).all()


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_floats_are_decoded_exactly(kind):
    info = np.finfo(kind)
    edges = [0, -0.0, 1, -0.1, info.max, -info.tiny, info.smallest_subnormal, info.tiny / 2]
    array = np.array(edges, dtype=kind)
    assert list(map(fraction, tensor(array).rationals)) == list(map(Fraction, array.tolist()))


def test_bfloat16_is_the_upper_half_of_float32():
    halves = Tensor("bfloat16", (3,), np.array([0x3F80, 0xC049, 1], "<u2").tobytes())
    assert halves.rationals.tolist() == halves.floats.tolist() == [1, -3.140625, 2.0**-133]


def document():
    image = {"image": (2, 3), "strides": (1,), "dilations": (1,), "pads": (0,)}
    weights, indices = tensor(np.ones((2, 1, 2), "float32")), tensor(np.array([3, -1], "int8"))
    nodes = [
        Convolution(sources=(0,), shape=(1, 2, 2), weights=weights, **image),
        Gather(sources=(1,), shape=(2,), length=4, indices=indices),
    ]
    return json.loads(write_json(Graph(6, nodes)))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("0.sources", [1]),
        ("0.sources", []),
        ("0.shape", [1, 3, 2]),
        ("0.shape", [1, 2, 10**9]),
        ("0.image", []),
        ("0.image", [3, 2]),
        ("0.strides", [0]),
        ("0.pads", [0, 0]),
        ("0.type", "float8"),
        ("0.weights.shape", [2, 2, 2]),
        ("0.weights.type", "rational"),
        ("0.weights.data", ["1"] * 16),
        ("0.weights.data", "AACAfwAAgD8AAIA/AACAPw=="),  # The first entry is infinite.
        ("0.bias", {"type": "rational", "shape": [3], "data": ["1", "2", "3"]}),
        ("1.length", 3),
        ("1.indices.data", "BP8="),
        ("1.indices.data", "A/4="),
        ("1.indices", {"type": "rational", "shape": [2], "data": ["1", "2"]}),
        ("1.node", "tanh"),
    ],
)
def test_a_malformed_graph_is_refused(path, value):
    assert read_network(document(), Reader())(list(map(xr.rational, range(6)))) == (9, 0)
    with pytest.raises(xr.InputError):
        read_network(with_value(document(), f"blocks.0.nodes.{path}", value), Reader())


def test_a_graph_needs_format_2():
    with pytest.raises(xr.InputError, match="format 1"):
        read_network(document() | {"format": "exact-relu-network/1"}, Reader())
