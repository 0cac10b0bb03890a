"""Each means of the search, on a question that needs it, against an answer known otherwise."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import onnxruntime
import pytest
from graphs import random_graph, tensor

import exact_relu as xr
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Convolution, Dense, Relu
from exact_relu.search.linear import case_trees, neuron_tree, tree


def random_model(seed, *sizes):
    random = np.random.default_rng(seed)
    layers = [
        ((random.normal(size=(b, a)) / a**0.5).astype("f"), random.normal(size=b).astype("f") / 8)
        for a, b in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    ]
    return xr.Network.from_arrays(layers)


def step_of(result):
    [proof] = result.certificate.witness.proofs
    return proof.steps[0]


@pytest.mark.parametrize("seed", range(25))
def test_a_graph_has_the_range_of_its_flat_layers(seed):
    graph = random_graph(seed, inputs=2 + seed % 4, depth=3)
    own, flat = (xr.prove_range(xr.Network(b), (-1, 1)) for b in (graph, Layers(graph.layers)))
    assert own and (own.lower, own.upper) == (flat.lower, flat.upper)


def test_cases_tuned_by_gradient_steps_agree_with_linear_programs(monkeypatch):
    network, box = random_model(0, 70, 9, 8, 1), ("-1/4", "1/4")
    top = xr.prove_range(network, box).upper
    monkeypatch.setattr(case_trees, "MANY_OPEN", 4)
    assert xr.prove_range(network, box).upper == top
    proved = xr.prove_range(network, box, within=("-inf", top + xr.rational("1/1000")))
    assert proved and len(step_of(proved).tree[0][0]) > 10
    refuted = xr.prove_range(network, box, within=("-inf", top - xr.rational("1/1000")))
    assert refuted.verdict == "refuted"


def test_a_search_short_of_memory_takes_small_batches_and_gives_up_on_a_huge_proof(monkeypatch):
    network, box = random_model(0, 70, 9, 8, 1), ("-1/4", "1/4")
    within = "-inf", xr.prove_range(network, box).upper + xr.rational("1/1000")
    monkeypatch.setattr(case_trees, "MANY_OPEN", 4)
    monkeypatch.setattr(neuron_tree, "WAITING_ENTRIES", 0)
    monkeypatch.setattr(neuron_tree, "SMALL_BATCH", 1)
    assert xr.prove_range(network, box, within=within)
    monkeypatch.setattr(neuron_tree, "MOST_MULTIPLIERS", 3)
    assert "over 3 multipliers" in xr.prove_range(network, box, within=within).statement


def test_gradient_steps_find_what_samples_and_corners_miss(monkeypatch):
    """The output is 1 minus the distance from one inner point of a box of 100 inputs."""
    xs = xr.inputs(100)
    peak = xr.Network.of(xs, [1 - sum(abs(x - xr.rational(i) / 128) for i, x in enumerate(xs))])
    monkeypatch.setattr(tree.Tree, "grow", lambda _: None)
    assert xr.prove_range(peak, (-1, 1), within=("-inf", "1/10")).verdict == "refuted"


@pytest.mark.parametrize("sizes", [(2, 4, 1), (3, 16, 16, 1), (90, 20, 1)])
def test_a_counterexample_with_room_holds_in_the_runtime(sizes, tmp_path):
    xr.save(random_model(1, *sizes), path := tmp_path / "model.onnx")
    box = ("-0.1", "0.3")
    level = (xr.prove_range(path, box).upper * 15 + xr.prove_range(path, box).lower) / 16
    point = xr.prove_range(path, box, within=("-inf", level)).counterexample
    floats = np.array([list(map(float, point))], "f")
    assert floats[0].tolist() == list(point)
    session = onnxruntime.InferenceSession(path)
    assert session.run(None, {session.get_inputs()[0].name: floats})[0].item() > level


def convolutional():
    random, nodes = np.random.default_rng(0), []
    steps = {"strides": (1, 1), "dilations": (1, 1), "pads": (1, 1)}
    for channels in (1, 6, 6):
        weights = tensor((random.normal(size=(6, channels, 3, 3)) / 4).astype("f"))
        own = {"sources": (len(nodes),), "shape": (1, 6, 12, 12), "image": (channels, 12, 12)}
        nodes.append(Convolution(**own, weights=weights, **steps))
        nodes.append(Relu(sources=(len(nodes),), shape=(864,)))
    last = tensor((random.normal(size=(1, 864)) / 30).astype("f"))
    return xr.Network(Graph(144, [*nodes, Dense(sources=(6,), shape=(1,), weights=last)]))


def test_convolutions_are_never_unrolled_and_ranges_are_tightened_only_at_need(monkeypatch):
    monkeypatch.setattr(Graph, "_flatten", None)
    monkeypatch.setattr(tree, "RANGE_BUDGETS", (0, 2**37))
    network, box = convolutional(), ("0.49", "0.51")
    [middle] = network(["1/2"] * 144)
    roomy = xr.prove_range(network, box, within=(middle - 5, middle + 5))
    assert roomy and step_of(roomy).bounding.loose == (4, 6)
    tight = xr.prove_range(network, box, within=(middle - 0.125, middle + 0.125))
    assert tight and not step_of(tight).bounding.loose


def test_workers_share_the_ranges_of_one_box(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "RANGE_BUDGETS", (2**37, 2**37))
    xr.prove_range(convolutional(), ("0.45", "0.55"), within=(-99, 99)).save(tmp_path / "c.json")
    with ProcessPoolExecutor(2, get_context("spawn")) as executor, xr.using(executor):
        submit, submitted = executor.submit, []
        monkeypatch.setattr(executor, "submit", lambda *a: submitted.append(a) or submit(*a))
        assert xr.check(tmp_path / "c.json")
    assert len(submitted) > 1


def test_a_sparse_graph_is_flattened_so_that_its_neurons_merge(tmp_path):
    """Each relu(x) - relu(-x) is x. Unmerged, the bound would need a case on each."""
    xs = xr.inputs(24)
    carried = xr.Network.of(xs, [xr.relu(x) - xr.relu(-x) for x in xs])
    xr.save(carried, path := tmp_path / "carried.onnx")
    result = xr.prove_range(xr.load(path), (-1, 1), within=(-1, 1), timeout=20)
    assert result and step_of(result).bounding.flat
