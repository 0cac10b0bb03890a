"""The layers of a graph, and what is counted without them."""

import json

import numpy as np
import pytest
from graphs import graph_outputs, random_graph, tensor
from oracle.networks import Net

import exact_relu as xr
from exact_relu.formats.documents import write_json
from exact_relu.formats.trace import Trace
from exact_relu.formats.windows import Slide, convolve, max_pool
from exact_relu.kernel.graph import flattening
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Relu
from exact_relu.kernel.weights.size import Limits, Size
from exact_relu.network import graphs
from exact_relu.result import verified


def traced(function, *shape):
    trace = Trace([shape], "float32")
    return trace.network([function(trace, *trace.inputs)])


def residual():
    """relu(x0 - x1) + x0 + x1. Its layers carry one sum, and the kernel's carry both inputs."""

    def function(trace, x):
        bend = trace.relu(trace.matmul(x, np.float32([1, -1])))
        return trace.add(bend, trace.total(x, [0]))

    return traced(function, 2)


def chain(seed):
    random = np.random.default_rng(seed)

    def weights(*shape):
        kind = random.choice(["float16", "float32", "float64", "int8"])
        scale = 3 if kind == "int8" else 10.0 ** random.integers(-7, 3)
        return (random.normal(size=shape) * scale * random.integers(2, size=shape)).astype(kind)

    def function(trace, x):
        slides = [Slide(3, 3, *random.integers(1, [4, 3, 3, 3]).tolist()) for _ in range(2)]
        x = convolve(trace, x, weights(2, 1, *(slide.kernel for slide in slides)), slides, 2)
        x = trace.relu(trace.add(x, weights(2, 1, 1))).transpose().ravel()
        x = trace.relu(trace.multiply(x, weights(len(x))))[1:]
        x = trace.add(trace.matmul(x, weights(len(x), 3)), weights(3))
        return [x, trace.relu(x), x[[0, 0, 2]]][seed % 3]

    return traced(function, 1, 2, 3, 3)


def flat_copy(network):
    return xr.Network.from_layers(network.layers)


@pytest.fixture
def never_flattened(monkeypatch):
    for module in (flattening, graphs):
        monkeypatch.setattr(module, "affine_of", lambda node: pytest.fail("it was flattened"))


@pytest.mark.parametrize("seed", range(20))
def test_the_layers_of_a_graph_compute_its_function(seed):
    network, point = xr.Network(graph := random_graph(seed)), ["1/3", "-5/2"]
    assert flat_copy(network)(point) == graph_outputs(graph, point)
    assert flat_copy(network.output(0)) == flat_copy(network).output(0)
    assert isinstance(network.output(0).block, Graph)
    assert network.census.sizes.items() <= flat_copy(network).sizes().items()


@pytest.mark.parametrize("seed", range(10))
def test_the_kernel_flattens_as_the_specification_says(seed):
    graph = random_graph(seed)
    flat = xr.Network.from_layers(graph.layers).block
    found, specified = (Net(json.loads(write_json(block))).layers for block in (flat, graph))
    assert [layer.tolist() for layer in found] == [layer.tolist() for layer in specified]


def test_what_is_counted_in_the_arrays_is_true_of_the_layers():
    counted = 0
    for seed in range(60):
        for network in (chain(seed), chain(seed).output(1)):
            counted += "nonzeros" in network.census.sizes
            assert network.sizes() == flat_copy(network).sizes(), seed
            assert xr.describe(network) == xr.describe(flat_copy(network)), seed
    assert counted > 30


def test_a_chain_has_the_same_layers_either_way(monkeypatch):
    chains = [network for network in map(chain, range(20)) if network.flat is network]
    monkeypatch.setattr(graphs, "is_chain", lambda graph: False)
    assert chains
    for network in chains:
        assert graphs.flat_graph(network.block).layers == network.block.layers


def test_a_level_that_cancels_is_not_counted_as_a_layer():
    def function(trace, x):
        bend = trace.relu(x)
        return trace.relu(trace.add(trace.subtract(bend, bend), x))

    network = traced(function, 1)
    assert (network.block.depth, network.depth, network.known_sizes()["depth"]) == (2, 1, 1)


def test_a_large_graph_is_not_flattened_to_be_described_compared_or_evaluated(never_flattened):
    def function(trace, x):
        x = convolve(trace, x, np.ones((8, 3, 3, 3), np.float32), [Slide(32, 3)] * 2, 1)
        return max_pool(trace, trace.relu(x), [Slide(30, 2, 2)] * 2)

    network = traced(function, 1, 3, 32, 32)
    assert network.known_sizes() == {"inputs": 3072, "outputs": 1800, "depth": 3}
    assert xr.describe(network) == {}
    assert network == traced(function, 1, 3, 32, 32)
    assert network.output(5)([1] * 3072) == [27]


def test_a_dense_graph_is_evaluated_and_counted_from_its_arrays(never_flattened):
    random = np.random.default_rng(0)
    first, bias, second = (tensor(random.normal(size=s).astype("f")) for s in ((4, 3), 4, (2, 4)))
    nodes = [
        Dense(sources=(0,), shape=(4,), weights=first, bias=bias),
        Relu(sources=(1,), shape=(4,)),
        Dense(sources=(2,), shape=(2,), weights=second),
    ]
    network, points = xr.Network(Graph(3, nodes)), random.normal(size=(20, 3))
    assert network.evaluate(points) == list(map(network, points))
    assert network.known_sizes()["nonzeros"] == 24


def test_claims_about_layers_are_about_those_of_the_model(tmp_path):
    network, path = residual(), tmp_path / "c.json"
    assert (network.width, network.block.width) == (3, 5)
    assert xr.prove_size(network, width=3).verdict == "proved"
    assert len(xr.regions(network, (-1, 1))) == xr.prove_regions(network, (-1, 1)).count == 4
    assert (
        xr.parallel(network, network).width == xr.sequence(xr.fan_out(network, network)).width == 6
    )
    xr.prove_regions(network, (-1, 1)).save(path)
    assert xr.check(path, network=network).verdict == "proved"
    assert xr.prove_regions(network, (-1, 1), certificate=path).verdict == "proved"
    verified(Size(network.block, Limits(width=5))).save(path)
    with pytest.raises(xr.InvalidCertificate, match="not about the given network"):
        xr.check(path, network=network)


def test_a_graph_and_its_layers_answer_for_each_other(tmp_path):
    network, path = residual(), tmp_path / "c.json"
    xr.save(network, tmp_path / "flat.json")
    flat = xr.load(tmp_path / "flat.json")
    assert flat == network
    for proved, asked in ((flat, network), (network, flat)):
        xr.prove_range(proved, (-1, 1)).save(path)
        assert xr.check(path, network=asked).verdict == "proved"
        with pytest.raises(xr.InvalidCertificate, match="not about the given network"):
            xr.check(path, network=traced(lambda trace, x: trace.greatest(x, [0]), 2))
