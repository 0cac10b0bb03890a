"""How far a network's outputs are from listed values, at listed points."""

from collections.abc import Iterable, Iterator
from operator import sub
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.error.error_claim import readable_bounds
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import Point, Rational, readable, readable_point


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

    def statement(self) -> str:
        where = "the listed point" if len(self.points) == 1 else f"all {len(self.points):,} points"
        if not self.upper:
            return f"the network takes exactly the listed values at {where}"
        bounds = readable_bounds(self.lower, self.upper)
        return f"the network's greatest distance from the listed values, at {where}, is {bounds}"

    def facts(self) -> dict[str, Any]:
        return {**super().facts(), "count": len(self.points)}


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

    def statement(self) -> str:
        found = readable_point(self.network(self.counterexample))
        relation = f"more than {readable(self.bound)} from" if self.bound else "not"
        return (
            f"at {readable_point(self.counterexample)} the network gives {found}, which is "
            f"{relation} {readable_point(self.value)}: it misses by {readable(self.lower)}"
        )
