"""Handing a network and a node of its tree over to the walk in floats."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import itemgetter

import numpy as np

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.cells import Node, Path, Walk
from exact_relu.search.regions.descent import FloatNetwork, Workspace, descend
from exact_relu.search.regions.signs import CEILING, Array

ROUNDOFF = 2.0**-53
LEAST_WEIGHT = 2.0**-1000
"""Smaller weights are rounded up to it, so that they keep their signs."""

MAX_DEPTH = 256
MAX_FACETS = 60
MAX_VERTICES = 2**18
MAX_LEFT = 2048
MAX_PAUSE = 256
PATTERN_WORDS = 2**20
EFFORT = 4 * 10**8
"""The work of one call, in about a nanosecond each. It cannot be interrupted."""


def _float_rows(layer: Affine) -> Array:
    """A row of weights for each input, and then the biases."""
    checkpoint()
    matrix = np.zeros((layer.inputs + 1, layer.outputs))
    pairs = [pair for row in layer.rows for pair in row]
    pairs += [(layer.inputs, bias) for bias in layer.bias if bias]
    exact = list(map(itemgetter(1), pairs))
    values = np.fromiter(map(float, exact), float, len(exact))
    for index in np.flatnonzero(abs(values) < LEAST_WEIGHT):
        values[index] = LEAST_WEIGHT if exact[index] > 0 else -LEAST_WEIGHT
    neurons = np.repeat(np.arange(layer.outputs), list(map(len, layer.rows)))
    neurons = np.append(neurons, np.flatnonzero(list(map(bool, layer.bias))))
    matrix[np.fromiter(map(itemgetter(0), pairs), int, len(pairs)), neurons] = values
    return matrix


def _twin_groups(layer: Affine) -> list[list[int]]:
    """Groups of neurons whose weights and biases are exact multiples of each other's."""
    alike, equal = defaultdict(list), defaultdict(list)
    for neuron, (row, bias) in enumerate(zip(layer.rows, layer.bias, strict=True)):
        if row:
            alike[bias / row[0][1], row[-1][1] / row[0][1]].append(neuron)
    for ratios, neurons in alike.items():
        for neuron in neurons if len(neurons) > 1 else ():
            row = layer.rows[neuron]
            equal[ratios, tuple((c, weight / row[0][1]) for c, weight in row)].append(neuron)
    return list(equal.values())


def float_network(walk: Walk) -> FloatNetwork | None:
    """The hidden layers in floats, or None if a weight is too large."""
    hidden = walk.layers[:-1]
    try:
        matrices = [_float_rows(layer).ravel() for layer in hidden]
    except OverflowError:
        return None
    weights = np.concatenate(matrices)
    if abs(weights).max() > CEILING:
        return None
    twins = np.arange(walk.starts[-1])
    for layer, start in zip(hidden, walk.starts, strict=False):
        for group in _twin_groups(layer):
            twins[np.add(group, start)] = np.roll(group, 1) + start
    roundings = np.cumsum([layer.inputs + 6 for layer in hidden]) + walk.domain.dimension + 2
    return FloatNetwork(
        np.stack([weights, abs(weights)]),
        np.array([0, *accumulate(map(len, matrices))]),
        np.array(walk.starts),
        2 * ROUNDOFF * roundings,
        twins,
    )


def _words(sets: Sequence[int], size: int) -> Array:
    data = b"".join(bits.to_bytes(8 * size, "little") for bits in sets)
    return np.frombuffer(data, "<i8").reshape(len(sets), size)


class FloatWalk:
    """The buffers for walking one network, on the cube [-1, 1]^d, from any node."""

    def __init__(self, network: FloatNetwork, dimension: int) -> None:
        neurons, width = int(network.starts[-1]), int(np.diff(network.starts).max())
        words, layer_words = -(-neurons // 64), (width + 126) // 64
        vertices = max(64, min(MAX_VERTICES, 16 * MAX_VERTICES // layer_words))
        self.network, self.first_facet = network, neurons + dimension + 2
        # The kernel finds the way back to each node that is left, which costs more as d grows.
        self._effort = EFFORT * max(1, dimension - 3)
        self._pause = self._wait = 0
        forms = np.zeros((dimension + 2, self.first_facet + MAX_FACETS))
        forms[:-1, neurons : neurons + dimension + 1] = np.identity(dimension + 1)
        forms[-1] = forms.sum(axis=0)
        self.space = Workspace(
            forms=forms,
            points=np.empty((vertices, dimension + 1)),
            tight=np.empty(vertices, np.int64),
            positive=np.empty((vertices, layer_words), np.int64),
            frames=np.empty((MAX_DEPTH, 5), np.int64),
            members=np.empty(vertices, np.int64),
            slots=np.empty((MAX_DEPTH, 64), np.int64),
            active=np.empty((MAX_DEPTH, words), np.int64),
            undecided=np.empty((MAX_DEPTH, words), np.int64),
            path=np.empty(MAX_DEPTH, np.uint8),
            lists=np.empty((4, max(vertices, width, dimension) + 4), np.int64),
            scratch=np.empty((4, dimension, dimension)),
            patterns=np.empty((max(1, PATTERN_WORDS // words), words), np.int64),
            left_paths=np.empty((MAX_LEFT, MAX_DEPTH), np.uint8),
            left_places=np.empty((MAX_LEFT, 2), np.int64),
        )

    def _load(self, node: Node) -> bool:
        """Make the node frame 0, unless it is degenerate or too large."""
        if not all(all(values) for _, _, values in node.crossing):
            return False
        space, polytope = self.space, node.polytope
        count, facets = len(polytope.vertices), len(polytope.constraints)
        simple = all(mask.bit_count() == polytope.dimension for mask in polytope.tight)
        if not simple or facets > MAX_FACETS or count > len(space.tight):
            return False
        space.points[:count] = [
            [int(p) / int(vertex[-1]) for p in vertex] for vertex in polytope.vertices
        ]
        space.points[:count, -1] = 2 * ROUNDOFF
        space.tight[:count], space.members[:count] = polytope.tight, range(count)
        for slot, form in enumerate(polytope.constraints):
            size = sum(map(abs, form))
            space.forms[:, self.first_facet + slot] = [
                *(int(entry) / int(size) for entry in form),
                1.0,
            ]
            space.slots[0, slot] = self.first_facet + slot
        base = int(self.network.starts[max(node.layer, 0)]) & -64
        positive = [
            sum(1 << (neuron - base) for neuron, _, values in node.crossing if values[vertex] > 0)
            for vertex in range(count)
        ]
        space.positive[:count] = _words(positive, space.positive.shape[1])
        undecided = sum(1 << neuron for neuron, _, _ in node.crossing)
        space.active[0], space.undecided[0] = _words(
            [node.pattern, undecided], len(space.active[0])
        )
        space.frames[0] = node.layer, 0, 0, count, count
        return True

    def attempt(self, node: Node) -> tuple[list[tuple[bytes, bytes]], list[Path]] | None:
        """Runs of patterns under the node and the paths left, or None if the kernel must cut it."""
        self._wait -= 1
        if self._wait >= 0 or not self._load(node):
            return None
        space = self.space
        try:
            found, count = descend(self.network, space, self._effort)
        except OSError:  # It was compiled, but the disk had no room for Numba's cache.
            found, count = descend(self.network, space, self._effort)
        depths, places = space.left_places[:count].T.tolist()
        left = [node.path + space.left_paths[i, :depth].tobytes() for i, depth in enumerate(depths)]
        # On a network that is full of ties, floats are tried ever more rarely.
        self._pause = self._wait = min(2 * self._pause + 1, MAX_PAUSE) if found < count else 0
        if left == [node.path]:
            return None
        keys = [node.path, *(path + b"\2" for path in left)]
        runs = [
            (key, space.patterns[first:end].astype("<i8", copy=False).tobytes())
            for key, (first, end) in zip(keys, pairwise([0, *places, found]), strict=True)
            if first < end
        ]
        return runs, left
