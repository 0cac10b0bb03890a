"""The claims that are made only of runs: how far they drift, and that one overflows."""

from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, apart, require_box, require_names
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.inexact.drift import Drift
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.judgement import Constraints, Domain
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.numbers import Point, Rational


class RunsClaim(Claim, kw_only=True):
    network: Block
    domain: Box
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def require_runs_at(self, point: Point) -> None:
        require(isinstance(self.network, Runs), "the network is not one that runs")
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        require(
            is_inside(self.network, self.domain, self.where, point), "a point is outside the domain"
        )

    def drift_at(self, point: Point) -> Rational:
        """A lower bound on how far some output of the stated run is from the ideal."""
        self.require_runs_at(point)
        return max(map(apart, self.network.enclosure(point), self.network.ideal.enclosure(point)))


class RoundingWitness(Record):
    point: Point
    drift: Drift


class RoundingError(RunsClaim, tag="rounding", kw_only=True):
    """No run overflows, and the furthest that any output is from the ideal is within bounds."""

    Witness: ClassVar = RoundingWitness
    lower: Rational
    upper: Rational

    def verify(self, witness: RoundingWitness) -> None:
        reached = 0 <= self.lower <= self.drift_at(witness.point)
        require(reached, "the stated run at the given point does not reach `lower`")
        witness.drift.require_within(self.network, Domain(self.domain, self.where), self.upper)


class RoundingExceeds(RunsClaim, tag="rounding_exceeds", kw_only=True):
    """At the counterexample, the stated run is at least lower > bound from the ideal."""

    verdict: ClassVar = "refuted"
    bound: Rational
    lower: Rational
    counterexample: Point

    def verify(self, witness: NoWitness) -> None:
        reached = 0 <= self.bound < self.lower <= self.drift_at(self.counterexample)
        require(reached, "the stated run does not reach `lower`, or that is not above the bound")


class Overflows(RunsClaim, tag="overflow", kw_only=True):
    """At the counterexample the stated run overflows, which refutes every bound on the runs."""

    verdict: ClassVar = "refuted"
    counterexample: Point

    def verify(self, witness: NoWitness) -> None:
        self.require_runs_at(self.counterexample)
        try:
            self.network.enclosure(self.counterexample)
        except Overflowed:
            return
        raise InvalidCertificate("the stated run does not overflow")
