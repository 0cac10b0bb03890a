"""How far a network's outputs are from listed values, at listed points.

For runs, `upper` is about every run and `lower` about the stated one. Each point is first rounded
to the type of their input.
"""

from collections.abc import Iterable, Iterator
from operator import sub

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, apart
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import Index, Point, Rational


def misses(outputs: Iterable[Point], values: Iterable[Point]) -> Iterator[Rational]:
    """For each point, the greatest distance of an output from its value."""
    for found, wanted in zip(outputs, values, strict=True):
        yield max(map(abs, map(sub, found, wanted)))


def outputs_around(network: Block, point: Point) -> Box:
    """An interval around each output at a listed point: of the stated run, if there are runs."""
    if network.is_exact:
        return network.enclosure(point)
    from exact_relu.kernel.inexact.points import as_inputs

    return network.enclosure(as_inputs(network, [point])[0].tolist())


def least_miss(network: Block, point: Point, value: Point) -> Rational:
    """Some output is this far from its value. In an exact network, none is further."""
    return max(map(apart, outputs_around(network, point), zip(value, value, strict=True)))


def _require_shapes(network: Block, points: Iterable[Point], values: Iterable[Point]) -> None:
    require(set(map(len, points)) == {network.inputs}, "each point needs a number for each input")
    require(set(map(len, values)) == {network.outputs}, "each value needs one for each output")


class ValuesWitness(Record):
    row: Index = 0
    """For a network that is not exact: the row that reaches `lower`."""


class Values(Claim, tag="values"):
    """lower <= the greatest distance of an output from its value, over the points <= upper."""

    network: Block
    points: list[Point]
    values: list[Point]
    lower: Rational
    upper: Rational

    Witness = ValuesWitness

    def verify(self, witness: ValuesWitness) -> None:
        require(len(self.points) == len(self.values), "each point needs one value")
        _require_shapes(self.network, self.points, self.values)
        require(witness.row < len(self.points), "there is no such row")
        if self.network.is_exact:
            from exact_relu.kernel.weights.evaluation import outputs_at

            least = most = max(misses(outputs_at(self.network, self.points), self.values))
        else:
            from exact_relu.kernel.inexact.points import greatest_misses

            most = greatest_misses(self.network, self.points, self.values, self.upper).max()
            least = least_miss(self.network, self.points[witness.row], self.values[witness.row])
        require(most <= self.upper, "an output may be further than `upper` from its value")
        require(0 <= self.lower <= least, "no output is as far as `lower` from its value")


class ValueMissed(Claim, tag="value_missed"):
    """At the counterexample, the greatest distance of an output from `value` is lower > bound.

    If the network is not exact, the distance is at least that.
    """

    verdict = "refuted"
    network: Block
    counterexample: Point
    value: Point
    bound: Rational
    lower: Rational

    def verify(self, witness: object) -> None:
        _require_shapes(self.network, [self.counterexample], [self.value])
        require(0 <= self.bound < self.lower, "the bound is negative, or not below `lower`")
        miss = least_miss(self.network, self.counterexample, self.value)
        reached = self.lower == miss if self.network.is_exact else self.lower <= miss
        require(reached, "`lower` is not the distance from the value")
