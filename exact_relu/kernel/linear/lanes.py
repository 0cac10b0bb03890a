"""The forms of a layer's neurons, packed so that one product of long integers serves 64 of them.

Numbers v0, v1, ..., each below 2^(w-1) in magnitude, are held as the sum of vi * 2^(i w). Packing
is linear, so sums and multiples of packed numbers are the packed sums and multiples. After adding
2^(w-1) to every vi, each fills its own *lane* of w bits, whose top bit is set exactly if vi >= 0.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import mul

from gmpy2 import f_mod_2exp, gcd, lcm, mpz, unpack

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.polytope import Form, Vertex, members
from exact_relu.kernel.numbers import ONE, Rational, within_size

LANES, VERTEX_BITS, REMEMBERED_SIGNS = 64, 48, 8192


class IntegerLayer:
    """A layer in which each neuron is multiplied by its own positive scale, to clear fractions.

    A row maps inputs to weights. The bias is the weight of one more input, the constant 1.
    """

    def __init__(self, layer: Affine, input_scales: Sequence[Rational]) -> None:
        self.inputs, self.rows, self.scales = layer.inputs, list[dict[int, int]](), list[Rational]()
        for row, bias in zip(layer.rows, layer.bias, strict=True):
            checkpoint()
            terms = {source: w / input_scales[source] for source, w in row} | {layer.inputs: bias}
            common = gcd(*[w.numerator for w in terms.values()]) or ONE
            scale = within_size(Rational(lcm(*[w.denominator for w in terms.values()]), common))
            self.rows.append({source: (w * scale).numerator for source, w in terms.items()})
            self.scales.append(scale)


class PackedLayer:
    """A layer's weights, in lanes that suit inputs whose forms have entries up to `largest`."""

    def __init__(self, layer: IntegerLayer, size: int, largest: int) -> None:
        self.largest, bounds = largest, [largest] * layer.inputs + [1]
        totals = (sum([abs(w) * bounds[source] for source, w in row.items()]) for row in layer.rows)
        norm = size * max(totals, default=0) + 1  # Above the 1-norm of any neuron's form.
        self.width = norm.bit_length() + VERTEX_BITS + 2
        ones = sum(mpz(1) << lane * self.width for lane in range(min(LANES, len(layer.rows))))
        self.half = mpz(1) << self.width - 1
        self.halves, self.norms = self.half * ones, norm * ones
        self.bands: list[dict[int, int]] = [Counter() for _ in layer.rows[::LANES]]
        """For each *band* of `LANES` neurons, its packed weights on each input that feeds it."""
        for neuron, row in enumerate(layer.rows):
            checkpoint()
            for source, weight in row.items():
                self.bands[neuron // LANES][source] += weight << neuron % LANES * self.width
        self.biases = [[0] * (size - 1) + [band[layer.inputs]] for band in self.bands]
        self.signs: dict[Vertex, tuple[int, int]] = {}
        """Recent answers of `Forms.signs_at`. The network is continuous, so cells agree on them."""


class Forms:
    """Entry k of the form of neuron i is number i % LANES in the packed `bands[i // LANES][k]`."""

    def __init__(self, layer: PackedLayer, bands: list[list[int]]) -> None:
        self.layer, self.bands = layer, bands

    def __getitem__(self, neuron: int) -> Form:
        layer, shift = self.layer, neuron % LANES * self.layer.width
        lanes = [(packed + layer.halves) >> shift for packed in self.bands[neuron // LANES]]
        return tuple([f_mod_2exp(lane, layer.width) - layer.half for lane in lanes])

    @cached_property
    def axes(self) -> list[list[int]]:
        """For each k, entry k of every neuron's form."""
        half, halves, width = self.layer.half, self.layer.halves, self.layer.width
        axes = zip(*self.bands, strict=True)
        return [[v - half for each in axis for v in unpack(each + halves, width)] for axis in axes]

    @cached_property
    def largest(self) -> int:
        return max([max(max(axis), -min(axis)) for axis in self.axes], default=0)

    def switched(self, inputs: "Forms", on: int, off: int) -> "Forms":
        """The forms once these sets of the layer's inputs have become active and inactive."""
        changed, bands = set(members(on | off)), []
        for weights, entries in zip(self.layer.bands, self.bands, strict=True):
            if sources := list(changed & weights.keys()):
                signed = [-weights[s] if off >> s & 1 else weights[s] for s in sources]
                terms = (map(mul, signed, map(axis.__getitem__, sources)) for axis in inputs.axes)
                entries = list(map(sum, terms, entries))
            bands.append(entries)
        return Forms(self.layer, bands)

    def signs_at(self, vertex: Vertex) -> tuple[int, int]:
        """Neurons that are surely positive at a vertex, and all those not surely negative.

        The vertex is scaled to `VERTEX_BITS` bits and rounded. That moves each entry by less than
        1, and so a form's value by less than its 1-norm.
        """
        layer, length, sure, possible = self.layer, max(map(abs, vertex)).bit_length(), 0, 0
        short = [entry << VERTEX_BITS >> length for entry in vertex]
        top_bits = slice(layer.width - 1, LANES * layer.width, layer.width)
        for band in reversed(self.bands):
            values = sum(map(mul, band, short), layer.halves)
            sure = sure << LANES | int((values - layer.norms)[top_bits])
            possible = possible << LANES | int((values + layer.norms)[top_bits])
        if len(layer.signs) * len(self.bands) > REMEMBERED_SIGNS:
            layer.signs.clear()
        return layer.signs.setdefault(vertex, (sure, possible))
