"""The number of maximal intervals on which a function of one input is affine.

It is one more than the number of inner points at which the slope of some output changes.
"""

from collections.abc import Sequence
from typing import ClassVar

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box, Interval, require_box, require_names
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.linear.folded_slopes import folded_count
from exact_relu.kernel.linear.folding import Stretch, foldings, line_of
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.numbers import Rational, readable


def listed_count(layers: Sequence[Affine], interval: Interval) -> int:
    outputs = exact_pieces(Layers(layers), interval)
    return len({knot for output in outputs for knot in output.knots}) - 1


class PieceWitness(Record):
    """Without `stretches` to fold, the kernel lists the pieces."""

    stretches: tuple[Stretch, ...] = ()


class PieceCount(Claim, tag="pieces"):
    """On the domain, in which one input is free, the network has exactly `count` such intervals."""

    Witness: ClassVar[type[Record]] = PieceWitness

    network: Block
    domain: Box
    count: Rational
    """It may have more digits than readers of JSON allow an integer."""
    names: tuple[str, ...] = ()

    def box(self) -> Box:
        """One that has as many pieces as the domain."""
        return self.domain

    def verify(self, witness: PieceWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        about = self.network, self.box()
        if witness.stretches:
            total = folded_count(foldings(*about, witness.stretches))
        else:
            total = listed_count(*line_of(*about))
        require(total == self.count, f"the number of pieces is {readable(Rational(total))}")
