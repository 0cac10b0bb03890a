"""The radius of a point: the infimum of the distances to the inputs that lack its class.

Distances are in the sup norm, and only inputs in the box `clip` count. A ball that has no such
input bounds the radius from below, and any such input bounds it from above.
"""

from functools import partial
from typing import ClassVar

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.budget import in_chunks
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import Index, Point, Rational
from exact_relu.kernel.robustness.classifier import Classifier


def distance(first: Point, second: Point) -> Rational:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def ball(centre: Point, radius: Rational, clip: Box | None) -> Box:
    sides = tuple((x - radius, x + radius) for x in centre)
    if clip is None:
        return sides
    return tuple((max(a, lo), min(b, hi)) for (a, b), (lo, hi) in zip(sides, clip, strict=True))


class Radius(Record):
    """Every input within `lower` of the point has the class, and `nearest` has another."""

    point: Point
    class_index: Index
    lower: Rational | None = None
    nearest: Point | None = None

    @property
    def upper(self) -> Rational | None:
        return None if self.nearest is None else distance(self.point, self.nearest)

    def holds_at(self, radius: Rational) -> bool:
        return self.lower is not None and self.lower >= radius

    def fails_at(self, radius: Rational) -> bool:
        return self.nearest is not None and distance(self.point, self.nearest) <= radius


class RobustWitness(Record):
    proofs: tuple[Proof, ...]


def _establish(classifier: Classifier, clip: Box | None, pairs: list[tuple[Radius, Proof]]) -> None:
    for own, proof in pairs:
        require(0 <= own.class_index < len(classifier.labels), "there is no such class")
        for point in (own.point,) if own.nearest is None else (own.point, own.nearest):
            require(len(point) == classifier.block.inputs, "a point has the wrong length")
            require(clip is None or contains(clip, point), "a point is outside the clip")
        if own.nearest is not None:
            changed = own.class_index not in classifier.possible(own.nearest)
            require(changed, "the class does not change at a nearest input")
        if own.lower is not None:
            leaving = classifier.leaving(own.class_index, ball(own.point, own.lower, clip))
            proof.establish(leaving.avoided_by(classifier.block))


class Robust(Claim, tag="robust", kw_only=True):
    """Each of the radii is as it says."""

    Witness: ClassVar = RobustWitness
    network: Block
    threshold: Rational
    clip: Box | None = None
    radii: tuple[Radius, ...]

    @property
    def classifier(self) -> Classifier:
        return Classifier.of(self.network, self.threshold)

    def verify(self, witness: RobustWitness) -> None:
        require(0 < len(self.radii) == len(witness.proofs), "each point needs one proof")
        classifier = self.classifier
        is_read = self.network.outputs == 1 and not classifier.gives_label
        require(is_read or not self.threshold, "a threshold is for one output that is no label")
        require(len(set(classifier.labels)) == len(classifier.labels), "two classes share a label")
        pairs = list(zip(self.radii, witness.proofs, strict=True))
        task = partial(_establish, classifier, self.clip)
        list(in_chunks(task, pairs, 1, "checking points"))


class RobustBroken(Robust, tag="robust_broken", kw_only=True):
    """The same, and some class changes within `radius`."""

    verdict: ClassVar = "refuted"
    radius: Rational

    def verify(self, witness: RobustWitness) -> None:
        super().verify(witness)
        require(any(own.fails_at(self.radius) for own in self.radii), "no class changes so near")
