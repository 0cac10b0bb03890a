"""What rounding does in one step of a recurrent network, for the rules that add it up over time.

In a run over time, each step is a run of the layers in one floating-point type. It is given the
nearest numbers to the true inputs, and the state that the last step gave. So each of its inputs
*strays* from what it stands for, and each of its outputs *loses* something.

Theorem. A run of an ideal network may first round each weight to the type, and may compute in any
wider one. So a bound on those runs holds for the network of rounded weights too: for its runs, and
for its real numbers.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, cast

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block, Recurrent
from exact_relu.kernel.box import Box
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational
from exact_relu.kernel.systems.model import Input
from exact_relu.kernel.weights.number_formats import NumberFormat


def rounded_layers(block: Block, arithmetic: str) -> tuple[Affine, ...]:
    nearest = NumberFormat.named(arithmetic).round
    return tuple(
        Affine(
            layer.inputs,
            tuple(sparse_row({i: nearest(weight) for i, weight in row}) for row in layer.rows),
            tuple(map(nearest, layer.bias)),
        )
        for layer in block.layers
    )


def input_stray(signal: Input, arithmetic: str) -> Rational:
    """Half a step of the type, or its least normal number, below which an input may be flushed."""
    numbers = NumberFormat.named(arithmetic)
    normal = numbers.step * 2 ** (numbers.digits or 0)
    return max(numbers.step_at(max(-signal.lo, signal.hi)), normal) / 2


class Rounded(Record):
    """The hints: a stray for each input of the step, and those of `Drift`."""

    arithmetic: Literal["float64", "float32", "float16", "bfloat16"]
    strays: Point
    tree: tuple[Index | None, ...] = (None,)
    loose: tuple[Index, ...] = ()
    ideal: Block | None = None
    """The network that the rule is about, if the claim's has its weights rounded."""


class Step(NamedTuple):
    """The ideal step, with how it is rounded, if it is."""

    network: Recurrent
    rounded: Rounded | None = None

    @staticmethod
    def of(block: Block, rounded: Rounded | None, signals: Sequence[Input]) -> "Step":
        """For a claim about this block, which is a recurrent network or the runs of one."""
        network: Any = getattr(block, "model", block)
        require(isinstance(network, Recurrent), "the network is not recurrent")
        if rounded is None:
            require(network is block, "a claim about runs needs hints on rounding")
            return Step(network)
        kind, ideal = rounded.arithmetic, cast(Recurrent, rounded.ideal or network)
        require(getattr(block, "arithmetic", kind) == kind, "the hints are for another arithmetic")
        require(isinstance(ideal, Recurrent), "the ideal network is not recurrent")
        require(not any(hasattr(n.step, "nodes") for n in (network, ideal)), "a step is a graph")
        if ideal is not network:
            same = ideal.state == network.state and rounded_layers(ideal, kind) == network.layers
            require(same, "the network is not the ideal one with its weights rounded")
        require(len(rounded.strays) == ideal.inputs, "each input of the step needs a stray")
        least = [input_stray(signal, kind) for signal in signals] + [ZERO] * ideal.state
        require(
            all(a >= b for a, b in zip(rounded.strays, least, strict=False)), "a stray is too small"
        )
        return Step(ideal, rounded)

    @property
    def strays(self) -> Point:
        return self.rounded.strays if self.rounded else (ZERO,) * self.network.inputs

    def losses(self, box: Box, *, carried: bool) -> Point:
        """For each output, how far a run is from the ideal, if its input strays from the box.

        The ideal is given the same input, unless the strays are to be `carried` to the outputs.
        """
        if (own := self.rounded) is None:
            return (ZERO,) * self.network.outputs
        from exact_relu.kernel.inexact.drift import Drift  # It loads NumPy.
        from exact_relu.kernel.inexact.runs import Runs

        runs = Runs(self.network, own.arithmetic)
        return Drift(own.tree, own.loose).by_output(runs, box, own.strays, carried)
