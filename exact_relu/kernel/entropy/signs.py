"""The signs of networks at listed points: 1 where the output is positive, and otherwise 0."""

from collections.abc import Sequence

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import Index, Point


def sign_pattern(network: Block, points: Sequence[Point]) -> int:
    """Bit i is the sign at point i."""
    fits = network.outputs == 1 and all(len(point) == network.inputs for point in points)
    require(fits, "each network needs one output, and an input for each coordinate")
    return sum((network(point)[0] > 0) << place for place, point in enumerate(points))


class Networks(Record):
    networks: list[Block]


class Shattering(Claim, tag="shattering"):
    """Networks within this width and depth take every pattern of signs at the points."""

    points: list[Point]
    width: Index
    depth: Index

    Witness = Networks

    def verify(self, witness: Networks) -> None:
        small = all(f.depth <= self.depth and f.width <= self.width for f in witness.networks)
        require(small, "a network is too deep or too wide")
        patterns = {sign_pattern(network, self.points) for network in witness.networks}
        require(len(patterns) == 2 ** len(self.points), "a pattern of signs is missing")


class FarSigns(Claim, tag="far_signs"):
    """Each network's signs differ from `signs` at `count` of the points, or more."""

    networks: list[Block]
    points: list[Point]
    signs: list[Index]
    count: Index

    def verify(self, witness: NoWitness) -> None:
        require(self.networks, "no network is listed")
        require(len(self.signs) == len(self.points), "each point needs one sign")
        require(set(self.signs) <= {0, 1}, "a sign is not 0 or 1")
        wanted = sum(sign << place for place, sign in enumerate(self.signs))
        for index, network in enumerate(self.networks):
            distance = (sign_pattern(network, self.points) ^ wanted).bit_count()
            require(distance >= self.count, f"network {index} differs at fewer points")
