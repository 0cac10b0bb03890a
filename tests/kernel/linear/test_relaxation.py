"""The one inequality, against exact values, and its floats against its rationals."""

import numpy as np
import pytest
from graphs import graph_outputs, random_graph, tensor

import exact_relu as xr
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Relu
from exact_relu.kernel.linear.dual import exactly, graph_of, neurons_of, relaxed
from exact_relu.kernel.linear.failures import Bounding
from exact_relu.kernel.linear.neuron_graph import NeuronGraph
from exact_relu.kernel.numbers import ONE, Rational


def random_boxes(random, count, inputs, reach):
    centres = random.integers(-9, 10, (count, inputs)).tolist()
    return [tuple((c * ONE / 7 - reach, c * ONE / 7 + reach) for c in own) for own in centres]


def some_twins(random, graph):
    """Any two neurons of a layer are valid twins, however far apart."""
    layers = [own for own in neurons_of(graph).values() if len(own) > 1]
    return [tuple(random.choice(own, 2, replace=False).tolist()) for own in layers]


def output_bounds(relaxation):
    """By box: upper bounds on each output, and then on its negative."""
    graph, signs = relaxation.graph, np.eye(relaxation.graph.outputs, dtype=int)
    rows = np.concatenate([signs, -signs]).astype(relaxation.centre.dtype)
    return relaxation.upper([(len(graph.nodes), np.stack([rows] * len(relaxation.centre)))])


@pytest.mark.parametrize("seed", range(40))
def test_no_output_passes_its_bound(seed):
    random, graph = np.random.default_rng(seed), random_graph(seed, inputs=3, depth=3)
    boxes, twins = random_boxes(random, 3, 3, ONE / 3 ** (seed % 4)), some_twins(random, graph)
    loose = tuple(neurons_of(graph))[seed % 4 :][:1]
    floats = relaxed(graph, Bounding(twins=twins, loose=loose), boxes)
    ways = (
        floats,
        exactly(floats, boxes),
        relaxed(graph, Bounding(twins=twins, loose=loose, exact=True), boxes),
    )
    found = [output_bounds(relaxation) for relaxation in ways]
    assert {type(bound) for bounds in found[1:] for bound in bounds.flat} == {Rational}
    assert found[0] == pytest.approx(found[2].astype(float), abs=1e-6)
    for index, box in enumerate(boxes):
        for shares in random.integers(0, 3, (4, 3)).tolist():
            point = [
                lo + (hi - lo) * share / 2 for (lo, hi), share in zip(box, shares, strict=True)
            ]
            outputs = list(map(xr.rational, graph_outputs(graph, point)))
            values = [*outputs, *(-y for y in outputs)]
            for bounds in found:
                assert all(v <= b for v, b in zip(values, bounds[index].tolist(), strict=True))


@pytest.mark.parametrize("seed", range(40))
def test_floats_leave_room_for_their_rounding_at_a_point(seed):
    """On one point the bound is attained, so only the noise keeps it above the value."""
    random = np.random.default_rng(seed)
    scale = 2.0 ** random.choice([-700, -90, 0, 90])
    first = random.normal(size=(40, 3)) * scale
    last = random.normal(size=(1, 20)) * 2.0**40
    nodes = [
        Dense(sources=(0,), shape=(40,), weights=tensor(np.tile(first[:20], (2, 1)))),
        Relu(sources=(1,), shape=(40,)),
        # The two halves nearly cancel.
        Dense(sources=(2,), shape=(1,), weights=tensor(np.hstack([last, 1e-4 - last]))),
    ]
    graph, [box] = Graph(3, nodes), random_boxes(random, 1, 3, 0)
    [value] = graph([lo for lo, _ in box])
    [[above, below]] = output_bounds(relaxed(graph, Bounding(exact=False), [box])).tolist()
    assert -below < value < above


def test_values_beyond_floats_are_refused_in_floats():
    block = xr.Network.from_arrays([([["1e400"]], [0]), ([["1e-400"]], [0])]).block
    with pytest.raises(InvalidCertificate, match="too large"):
        relaxed(graph_of(block, False), Bounding(exact=False), [((-ONE, ONE),)])
    [[above, _]] = output_bounds(
        relaxed(graph_of(block, False), Bounding(exact=True), [((-ONE, ONE),)])
    )
    assert above == 1


def test_a_box_gets_the_same_bounds_alone_and_in_a_batch():
    random, graph = np.random.default_rng(1), random_graph(7, inputs=3, depth=4)
    boxes = random_boxes(random, 6, 3, ONE / 2)
    together = output_bounds(relaxed(graph, Bounding(exact=True), boxes)).tolist()
    assert together == [
        output_bounds(relaxed(graph, Bounding(exact=True), [b]))[0].tolist() for b in boxes
    ]


@pytest.mark.parametrize("seed", range(30))
def test_merging_neurons_keeps_the_function(seed):
    random = np.random.default_rng(seed)
    sizes = [2, 6, 6, 6, 2]
    layers = [
        (random.integers(-1, 2, (rows, columns)), random.integers(-1, 2, rows))
        for columns, rows in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    ]
    block = xr.Network.from_arrays(layers).block
    merged = NeuronGraph(block.layers).graph()
    for box in random_boxes(random, 8, 2, 0):
        assert merged([lo for lo, _ in box]) == block([lo for lo, _ in box])


def test_a_network_minus_itself_has_no_neurons():
    x, y = xr.inputs(2)
    net = xr.Network.of([x, y], [xr.relu(xr.relu(x + y) - 2 * xr.relu(x - y) + 1)])
    twice = xr.fan_out(net, net)
    assert not neurons_of(graph_of(xr.sequence(twice, xr.affine([[1, -1]], [0])).block, False))
