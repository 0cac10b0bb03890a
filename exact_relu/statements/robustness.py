"""What the claims about the radii of a classifier say."""

from typing import Any

from msgspec.structs import asdict

from exact_relu.kernel.box import Box, readable_box
from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ONE, ZERO, Rational, decimal_above, decimal_below, readable
from exact_relu.kernel.robustness.classifier import Classifier
from exact_relu.kernel.robustness.radii import Radius, Robust, RobustBroken, ball
from exact_relu.statements.phrases import readable_point
from exact_relu.statements.query import Query, Reply
from exact_relu.statements.tables import FACTS, WORDS, answers

SHOWN_INPUTS, SHOWN_POINTS = 12, 100
TIE_RADIUS = ONE / 2**40
"""A tie's radius may be 0, which no one input shows. So it counts as enclosed below this."""


def never_changes(own: Radius, clip: Box | None) -> bool:
    return own.lower is not None and ball(own.point, own.lower, clip) == clip


def is_enclosed(own: Radius, classifier: Classifier, clip: Box | None, rtol: Rational) -> bool:
    if own.fails_at(TIE_RADIUS):
        scores = sorted(classifier.scores_at(own.point))
        if scores[-1] == scores[-2]:
            return True
    return own.fails_at((own.lower or ZERO) * (1 + rtol)) or never_changes(own, clip)


def _radius(own: Radius, clip: Box | None) -> str:
    """The rest of a sentence that begins with the class."""
    if never_changes(own, clip):
        return "stays in the whole clip"
    if own.nearest == own.point:
        return "is not that of the point itself"
    parts = [] if own.lower is None else [f"stays within {decimal_below(own.lower)}"]
    if own.nearest is not None and own.upper is not None:
        place = f", at {readable_point(own.nearest)}" if len(own.point) <= SHOWN_INPUTS else ""
        parts.append(f"changes within {decimal_above(own.upper)}{place}")
    return " and ".join(parts) or "has no bound on its radius"


def listing(claim: Robust) -> str:
    """What distances and classes mean, and a line for each point."""
    clip, inputs = claim.clip, ""
    if clip is not None:
        is_short = len(set(clip)) == 1 or len(clip) <= SHOWN_INPUTS
        inputs = f", for inputs in {readable_box(clip) if is_short else 'the clip'}"
    classifier, rule = claim.classifier, "the index of the first greatest output"
    if classifier.gives_label:
        rule = "the model's label"
    elif claim.network.outputs == 1:
        rule = f"1 where the output is above {readable(claim.threshold)}, and otherwise 0"
    lines = [
        f"point {index}: class {classifier.labels[own.class_index]} {_radius(own, clip)}"
        for index, own in enumerate(claim.radii[:SHOWN_POINTS])
    ]
    if more := len(claim.radii) - len(lines):
        lines.append(f"and {more:,} more, which --json lists")
    return "\n  ".join([f"in the sup norm{inputs}; the class is {rule}", *lines])


def _points(claim: Robust) -> str:
    return f"{len(claim.radii):,} point{'s' * (len(claim.radii) > 1)}"


@WORDS.of("robust")
def _robust(claim: Robust) -> str:
    return f"the radii of {_points(claim)}, {listing(claim)}"


@WORDS.of("robust_broken")
def _robust_broken(claim: RobustBroken) -> str:
    broken = sum(own.fails_at(claim.radius) for own in claim.radii)
    kept = sum(own.holds_at(claim.radius) for own in claim.radii)
    return (
        f"within {readable(claim.radius)}, the class changes for {broken:,} of {_points(claim)} "
        f"and stays for {kept:,}, {listing(claim)}"
    )


@FACTS.of("robust", "robust_broken")
def radii_facts(claim: Robust) -> dict[str, Any]:
    labels = claim.classifier.labels
    facts: dict[str, Any] = {
        "radii": [(own.lower or ZERO, own.upper) for own in claim.radii],
        "classes": [labels[own.class_index] for own in claim.radii],
        "nearest": [own.nearest for own in claim.radii],
    }
    if isinstance(claim, RobustBroken):
        broken = (own for own in claim.radii if own.fails_at(claim.radius))
        facts["counterexample"] = next(broken).nearest
    return facts


def _require_same_balls(claim: Robust, query: Query) -> None:
    """A question with points gives their classes and its clip, or has no clip."""
    if "points" in query.details:
        points = [(own.point, own.class_index) for own in claim.radii]
        same = points == query.details["points"]
        require(same, "the claim is not about the given points and classes")
        require(claim.clip == query.details.get("clip"), "the claim is not about the given clip")


@answers("robust", "points", "clip", "radius", "rtol")
def _robust_answer(claim: Robust, query: Query) -> Robust | Reply:
    _require_same_balls(claim, query)
    if (radius := query.details.get("radius")) is not None:
        kept = (own.holds_at(radius) or never_changes(own, claim.clip) for own in claim.radii)
        require(all(kept), f"the claim does not prove the radius {readable(radius)}")
        words = f"within {readable(radius)}, the class stays for {_points(claim)}, {listing(claim)}"
        return Reply(words, radii_facts(claim))
    if query.rtol is not None and not query.is_about_runs:
        classifier = claim.classifier
        tight = (is_enclosed(own, classifier, claim.clip, query.rtol) for own in claim.radii)
        require(all(tight), "the claim does not give the radii to within rtol")
    return claim


@answers("robust_broken", "points", "clip", "radius", "rtol")
def _robust_broken_answer(claim: RobustBroken, query: Query) -> RobustBroken:
    _require_same_balls(claim, query)
    require(query.rtol is None, "the claim refutes a radius, and does not give the radii")
    radius = query.details.get("radius", claim.radius)
    broken = any(own.fails_at(radius) for own in claim.radii)
    require(broken, f"the claim does not refute the radius {readable(radius)}")
    return RobustBroken(**asdict(claim) | {"radius": radius})
