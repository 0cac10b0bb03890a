"""Outputs that never fall, or never rise, as an input rises.

Theorem. On a convex set with interior, a locally Lipschitz function never falls along an input if
its derivative by that input is at least 0 almost everywhere. For on almost every line along the
input it is the integral of that derivative, and the other lines are limits of those.
"""

from typing import ClassVar, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs, require_box, require_names
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.linear.gradient_proof import GradientProof
from exact_relu.kernel.linear.steepness import Fall
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational


def ordered_alike(network: Block) -> Block:
    """A block whose outputs rise and fall exactly where the network's do."""
    require(not network.is_runs, "monotonicity is about real numbers, not runs")
    return network if network.is_exact else network.unsquashed()  # type: ignore[attr-defined]


def drops(block: Block, sign: int, first: Point, second: Point) -> list[Rational]:
    """At least how far each output, times the sign, falls from the first point to the second."""
    pairs = zip(*map(block.enclosure, (first, second)[::sign]), strict=True)
    return [before[0] - after[1] for before, after in pairs]


def trends(increasing: tuple[int, ...], decreasing: tuple[int, ...]) -> list[tuple[int, int]]:
    """Each input with the sign that is claimed for it."""
    return [(axis, 1) for axis in increasing] + [(axis, -1) for axis in decreasing]


class MonotoneWitness(Record):
    proofs: tuple[GradientProof, ...]
    """One for each increasing input, and then for each decreasing one."""


class Monotone(Claim, tag="monotone"):
    """No output falls as one `increasing` input rises, or rises as one `decreasing` input does."""

    Witness: ClassVar[type[Record]] = MonotoneWitness

    network: Block
    domain: Box
    increasing: tuple[Index, ...]
    decreasing: tuple[Index, ...]
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: MonotoneWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        block, free = ordered_alike(self.network), free_inputs(self.domain)
        claimed = trends(self.increasing, self.decreasing)
        require(claimed and all(axis in free for axis, _ in claimed), "a free input must be named")
        require(len(claimed) == len(witness.proofs), "each named input needs one proof")
        for (axis, sign), proof in zip(claimed, witness.proofs, strict=True):
            proof.establish(block, self.domain, self.where, Fall(free.index(axis), sign), ZERO)


class MonotoneBroken(Claim, tag="monotone_broken"):
    """From the first point to the second only `input` rises, and `output` moves the wrong way."""

    verdict: ClassVar[Literal["proved", "refuted"]] = "refuted"

    network: Block
    domain: Box
    input: Index
    expected: Literal["increasing", "decreasing"]
    output: Index
    counterexample: Point
    second_point: Point
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def verify(self, witness: NoWitness) -> None:
        require_box(self.domain, self.network.inputs)
        require_names(self.names, self.network.inputs)
        points = self.counterexample, self.second_point
        inside = (is_inside(self.network, self.domain, self.where, point) for point in points)
        require(all(inside), "a point is outside the domain")
        moves = [(axis, a < b) for axis, (a, b) in enumerate(zip(*points, strict=True)) if a != b]
        require(moves == [(self.input, True)], "that input, and no other, must rise")
        require(0 <= self.output < self.network.outputs, "there is no such output")
        sign = 1 if self.expected == "increasing" else -1
        found = drops(ordered_alike(self.network), sign, *points)
        require(found[self.output] > 0, "the output does not move the wrong way")
