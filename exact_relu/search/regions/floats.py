"""Handing a network and a node of its tree over to the walk in floats."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import ceil, inf, isqrt, log
from operator import mul

import numpy as np
from gmpy2 import lcm, prev_prime

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.linear.cells import Node, Path, Walk
from exact_relu.kernel.linear.faces import facets_of, sides_of
from exact_relu.search.floats import entries_of, float_matrix
from exact_relu.search.regions.descent import MAX_TIE_BITS, FloatNetwork, Workspace, descend
from exact_relu.search.regions.signs import CEILING, Array

ROUNDOFF = 2.0**-53
MAX_DEPTH = 256
MAX_FACETS = 60
MAX_VERTICES = 2**18
MAX_LEFT = 2048
MAX_PAUSE = 256
FEW_PRIMES, MAX_PRIMES = 4, 40
"""So few primes cost less than looking for twins, which need none."""
SPARE = 2**32
"""Ties that a walk has not reached are likely to need a little more than those that it has."""
MAX_RESIDUES = 2**25
PATTERN_WORDS = 2**20
EFFORT = 4 * 10**8
"""The work of one call, in about a nanosecond each. It cannot be interrupted."""
REGIONS_FOR_A_DOUBT = 500
"""A node that goes back to the kernel costs about as much as one more prime on so many regions."""


def _as_bound(whole: int) -> float:
    return float(whole) if whole.bit_length() < 1000 else inf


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


def _layer_scales(hidden: Sequence[Affine]) -> list[int]:
    """A common denominator of the forms of each layer, until one is too long to be of use."""
    scales = [1]
    for layer in hidden:
        scale = 1
        for denominator in {weight.denominator for row in layer.rows for _, weight in row}:
            if (scale := lcm(scale, denominator)).bit_length() > MAX_TIE_BITS:
                return scales[1:]
        scale *= scales[-1]
        for denominator in {bias.denominator for bias in layer.bias}:
            if (scale := lcm(scale, denominator)).bit_length() > MAX_TIE_BITS:
                return scales[1:]
        scales.append(scale)
    return scales[1:]


class FloatLayers:
    """The hidden layers in floats, with whatever their ties have called for: primes, and twins."""

    def __init__(self, walk: Walk) -> None:
        self.dimension, self._hidden = walk.domain.dimension, walk.layers[:-1]
        self.scales = _layer_scales(self._hidden)
        matrices = [float_matrix(layer).ravel() for layer in self._hidden]
        weights, self._has_twins = np.concatenate(matrices), False
        roundings = np.cumsum([layer.inputs + 6 for layer in self._hidden]) + self.dimension + 2
        self.network = FloatNetwork(
            np.stack([weights, abs(weights)]),
            np.array([0, *accumulate(map(len, matrices))]),
            np.array(walk.starts),
            2 * ROUNDOFF * roundings,
            np.arange(walk.starts[-1]),
            np.empty(0),
            np.empty((0, len(weights))),
        )
        self.fits = self.network.weights[1].max() <= CEILING
        # A sum of products of residues, one for each input and the bias, must stay below 2^52.
        self._prime_limit = isqrt(2**52 // (max(layer.inputs for layer in self._hidden) + 1))

    def strengthen(self, shortfall: float, found: int, left: int) -> bool:
        """Prepare for the ties that a walk has met, if that is likely to pay."""
        more = ceil(log(SPARE * shortfall, self._prime_limit)) if shortfall >= 1 else MAX_PRIMES + 1
        count = len(self.network.primes) + more
        if count > FEW_PRIMES and not self._has_twins and self._find_twins():
            return True
        is_small = count <= MAX_PRIMES and count * self.network.weights.shape[1] <= MAX_RESIDUES
        if pays := is_small and found * count < left * REGIONS_FOR_A_DOUBT:
            self._take_primes(count)
        return pays

    def _find_twins(self) -> bool:
        twins, self._has_twins = self.network.twins.copy(), True
        for layer, start in zip(self._hidden, self.network.starts, strict=False):
            for group in _twin_groups(layer):
                twins[np.add(group, start)] = np.add(group[1:] + group[:1], start)
        self.network = self.network._replace(twins=twins)
        return bool((twins != np.arange(len(twins))).any())

    def _take_primes(self, count: int) -> None:
        primes = [int(prev_prime(self._prime_limit))]
        while len(primes) < count:
            primes.append(int(prev_prime(primes[-1])))
        residues = np.zeros((count, self.network.weights.shape[1]))
        layers = zip(self._hidden, self.network.offsets, pairwise([1, *self.scales]), strict=False)
        for layer, offset, (earlier, scale) in layers:
            sources, neurons, weights = entries_of(layer)
            factors = [scale // earlier] * layer.inputs + [scale]
            whole = list(map(int, map(mul, weights, map(factors.__getitem__, sources.tolist()))))
            places = offset + sources * layer.outputs + neurons
            residues[:, places] = np.array(whole, object) % np.array(primes, object)[:, None]
        self.network = self.network._replace(primes=np.array(primes, float), whole_weights=residues)


def _words(sets: Sequence[int], size: int) -> Array:
    data = b"".join(bits.to_bytes(8 * size, "little") for bits in sets)
    return np.frombuffer(data, "<i8").reshape(len(sets), size)


class FloatWalk:
    """The buffers for walking one network, on the cube [-1, 1]^d, from any node."""

    def __init__(self, layers: FloatLayers) -> None:
        self._layers, self._pause, self._wait = layers, 0, 0
        self._allocate()

    def _allocate(self) -> None:
        network, dimension = self._layers.network, self._layers.dimension
        neurons, width = int(network.starts[-1]), int(np.diff(network.starts).max())
        words, layer_words = -(-neurons // 64), (width + 126) // 64
        vertices = max(
            64, min(MAX_VERTICES, 16 * MAX_VERTICES // layer_words, 2**10 * 4**dimension)
        )
        self.network, self.first_facet = network, neurons + dimension + 2
        # The kernel finds the way back to each node that is left, which costs more as d grows.
        self._effort = EFFORT * max(1, dimension - 3) // (1 + len(network.primes))
        forms = np.zeros((dimension + 2, self.first_facet + MAX_FACETS))
        forms[:-1, neurons : neurons + dimension + 1] = np.identity(dimension + 1)
        forms[-1] = forms.sum(axis=0)
        residues, scales = (
            np.tile(forms[:-1], (len(network.primes), 1)),
            np.full(forms.shape[1], inf),
        )
        for (start, end), scale in zip(pairwise(network.starts), self._layers.scales, strict=False):
            scales[start:end] = float(scale)
        self.space = Workspace(
            forms=forms,
            scales=scales,
            residues=residues,
            points=np.empty((vertices, dimension + 1)),
            denominators=np.empty(vertices),
            whole_points=np.empty((vertices, len(residues))),
            tight=np.empty(vertices, np.int64),
            positive=np.empty((vertices, layer_words), np.int64),
            negative=np.empty((vertices, layer_words), np.int64),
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
            shortfall=np.empty(1),
        )

    def _load(self, node: Node) -> bool:
        """Make the node frame 0, unless it is too large."""
        space, polytope, count = self.space, node.polytope, len(node.polytope.vertices)
        facets = facets_of((1 << count) - 1, sides_of(polytope))
        if len(facets) > MAX_FACETS or count > len(space.tight):
            return False
        primes = list(map(int, self.network.primes))
        for index, vertex in enumerate(list(map(int, vertex)) for vertex in polytope.vertices):
            space.points[index] = [*(p / vertex[-1] for p in vertex[:-1]), 2 * ROUNDOFF]
            space.denominators[index] = _as_bound(vertex[-1])
            space.whole_points[index] = [p % prime for prime in primes for p in vertex]
            space.tight[index] = sum((face >> index & 1) << k for k, face in enumerate(facets))
        space.members[:count] = range(count)
        for slot, index in enumerate(facets.values()):
            size = sum(map(abs, form := list(map(int, polytope.constraints[index]))))
            space.slots[0, slot] = column = self.first_facet + slot
            space.forms[:, column] = [*(entry / size for entry in form), 1.0]
            space.scales[column] = _as_bound(size)
        base = int(self.network.starts[max(node.layer, 0)]) & -64
        for sign, table in (1, space.positive), (-1, space.negative):
            sets = [
                sum(1 << (n - base) for n, _, values in node.crossing if sign * values[index] > 0)
                for index in range(count)
            ]
            table[:count] = _words(sets, table.shape[1])
        undecided = sum(1 << neuron for neuron, _, _ in node.crossing)
        space.active[0], space.undecided[0] = _words(
            [node.pattern, undecided], len(space.active[0])
        )
        space.frames[0] = node.layer, 0, 0, count, count
        return True

    def _descend(self) -> tuple[int, int]:
        self.space.shortfall[0] = 0.0
        try:
            return descend(self.network, self.space, self._effort)
        except OSError:  # It was compiled, but the disk had no room for Numba's cache.
            return descend(self.network, self.space, self._effort)

    def attempt(self, node: Node) -> tuple[list[tuple[bytes, bytes]], list[Path]] | None:
        """Runs of patterns under the node and the paths left, or None if the kernel must cut it."""
        self._wait -= 1
        if self._wait >= 0 or not self._load(node):
            return None
        found, count = self._descend()
        if count and self._layers.strengthen(self.space.shortfall[0], found, count):
            self._allocate()
            return self.attempt(node)
        space = self.space
        depths, places = space.left_places[:count].T.tolist()
        left = [node.path + space.left_paths[i, :depth].tobytes() for i, depth in enumerate(depths)]
        # On a network that is full of near ties, floats are tried ever more rarely.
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
