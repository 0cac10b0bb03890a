"""How far a network's outputs are from listed values, at listed points."""

from collections.abc import Iterable, Iterator
from operator import sub

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import Point, Rational


def misses(outputs: Iterable[Point], values: Iterable[Point]) -> Iterator[Rational]:
    """For each point, the greatest distance of an output from its value."""
    for found, wanted in zip(outputs, values, strict=True):
        yield max(map(abs, map(sub, found, wanted)))


def _require_shapes(network: Block, points: Iterable[Point], values: Iterable[Point]) -> None:
    require(set(map(len, points)) == {network.inputs}, "each point needs a number for each input")
    require(set(map(len, values)) == {network.outputs}, "each value needs one for each output")


class Values(Claim, tag="values"):
    """lower <= the greatest distance of an output from its value, over the points <= upper."""

    network: Block
    points: list[Point]
    values: list[Point]
    lower: Rational
    upper: Rational

    def verify(self, witness: object) -> None:
        from exact_relu.kernel.weights.evaluation import outputs_at

        require(len(self.points) == len(self.values), "each point needs one value")
        _require_shapes(self.network, self.points, self.values)
        greatest = max(misses(outputs_at(self.network, self.points), self.values))
        require(greatest <= self.upper, "an output is further than `upper` from its value")
        require(0 <= self.lower <= greatest, "no output is as far as `lower` from its value")


class ValueMissed(Claim, tag="value_missed"):
    """At the counterexample, the greatest distance of an output from `value` is lower > bound."""

    verdict = "refuted"
    network: Block
    counterexample: Point
    value: Point
    bound: Rational
    lower: Rational

    def verify(self, witness: object) -> None:
        _require_shapes(self.network, [self.counterexample], [self.value])
        require(0 <= self.bound < self.lower, "the bound is negative, or not below `lower`")
        [miss] = misses([self.network(self.counterexample)], [self.value])
        require(miss == self.lower, "`lower` is not the distance from the value")
