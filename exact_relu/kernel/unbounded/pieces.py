"""The number of affine pieces on a ray, or on the whole line.

Theorem. If a layer's arguments are affine on a ray, then so are its values past their last root.
By induction there is a point past which the network is affine. An infinite end may be replaced by
any point beyond that one, as no piece is then lost.
"""

from collections.abc import Sequence
from math import inf

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.folding import line_of
from exact_relu.kernel.linear.piece_count import PieceCount
from exact_relu.kernel.numbers import ZERO, Rational, ceil, within_size
from exact_relu.kernel.unbounded.domains import Ranges


def _beyond(layers: Sequence[Affine], at: Rational, way: int) -> Rational:
    """A point on the last piece of the ray from `at`."""
    here, ahead = [at], [at + way]
    for layer in layers[:-1]:
        checkpoint()
        lines = [(a, within_size(b - a)) for a, b in zip(layer(here), layer(ahead), strict=True)]
        steps = max([0, *(ceil(-value / slope) for value, slope in lines if slope)])
        at += steps * way
        here, ahead = ([max(a + n * slope, ZERO) for a, slope in lines] for n in (steps, steps + 1))
    return at + way


def meeting_every_piece(block: Block, box: Box) -> Box:
    """The box, in which one input is free, with finite ends."""
    layers, (lo, hi) = line_of(block, box)
    inner = min(max(lo, ZERO), hi)
    start = _beyond(layers, inner, -1) if lo == -inf else lo
    end = _beyond(layers, inner, 1) if hi == inf else hi
    return tuple((a, b) if a == b else (start, end) for a, b in box)


class UnboundedPieces(PieceCount, tag="unbounded_pieces"):
    domain: Ranges

    def box(self) -> Box:
        return meeting_every_piece(self.network, self.domain)
