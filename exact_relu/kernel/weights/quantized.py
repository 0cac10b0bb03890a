"""Claims about the weights and biases of the flat layers, which the kernel reads off."""

from collections.abc import Iterator

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.kernel.weights.quantization import Quantization, weight_set


def _grid(m: int, eps: Rational) -> Quantization:
    require(m >= 1 and 0 < 2 * eps < 1, "quantization needs m >= 1 and 0 < eps < 1/2")
    return Quantization(m, eps)


class Quantized(Claim, tag="quantized"):
    """The network has (m, eps)-quantized weights."""

    network: Block
    m: Index
    eps: Rational

    def verify(self, witness: object) -> None:
        require(_grid(self.m, self.eps).admits(self.network.layers), "a weight is not quantized")


class NotQuantized(Claim, tag="not_quantized"):
    """The counterexample is one weight or bias of this layer, and is not (m, eps)-quantized."""

    verdict = "refuted"
    network: Block
    m: Index
    eps: Rational
    layer: Index
    counterexample: Point

    def verify(self, witness: object) -> None:
        require(0 <= self.layer <= self.network.depth, "there is no such layer")
        require(len(self.counterexample) == 1, "the counterexample is one number")
        [weight] = self.counterexample
        require(weight in weight_set([self.network.layers[self.layer]]), "the layer lacks it")
        require(weight not in _grid(self.m, self.eps), "the counterexample is quantized")


def changes(first: Block, second: Block) -> Iterator[Rational]:
    """How far apart the weights and biases are, place by place, where either has one."""
    for one, other in zip(first.layers, second.layers, strict=True):
        checkpoint()
        for row, other_row in zip(one.rows, other.rows, strict=True):
            unmatched = dict(other_row)
            yield from [abs(weight - unmatched.pop(column, ZERO)) for column, weight in row]
            yield from map(abs, unmatched.values())
        yield from (abs(a - b) for a, b in zip(one.bias, other.bias, strict=True))


def _shape(layer: Affine) -> tuple[int, int]:
    return layer.inputs, layer.outputs


class Rounded(Claim, tag="rounded"):
    """The network's weights are in the format `to`, each within `change` of the original's."""

    network: Block
    original: Block
    to: str
    change: Rational

    def verify(self, witness: object) -> None:
        network, original, numbers = self.network, self.original, NumberFormat.named(self.to)
        shapes = [list(map(_shape, block.layers)) for block in (network, original)]
        require(shapes[0] == shapes[1], "the layers of the two networks differ in shape")
        states = {block.state or 0 for block in (network, original)}
        require(len(states) == 1, "the states of the two networks differ in size")
        require(all(w in numbers for w in weight_set(network.layers)), "a weight is not rounded")
        require(max(changes(network, original)) <= self.change, "a weight moved by over `change`")
