"""The pictures of claims about a network on a box. Curves are sampled, and bands are claimed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import neg, pos, sub, truediv
from typing import Any

from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.network.batch import evaluate_batch
from exact_relu.plots.canvas import Band, Picture
from exact_relu.plots.slices import Rows, Slices
from exact_relu.statements.within import within_query

WORST = "near-worst point"


def _outputs(claim: Any, box: Box | None = None, **fields: Any) -> Slices:
    """The outputs, through a refutation's points, or else through those that `fields` give."""
    points = {name: getattr(claim, name, None) for name in ("counterexample", "second_point")}
    if marks := {name.replace("_", " "): point for name, point in points.items() if point}:
        fields |= {"marks": marks, "sought": {}}
    values = partial(evaluate_batch, claim.network)
    about = getattr(claim, "names", ()), getattr(claim, "where", ())
    return replace(Slices(claim.network, box or claim.domain, "output", values, *about), **fields)


def _size(claim: Any) -> Rational:
    return claim.upper if claim.verdict == "proved" else claim.bound


def _bounded(claim: Any, witness: Any, **fields: Any) -> Slices:
    """A quantity whose magnitude is proved, or refuted, to stay within a size."""
    point = getattr(witness, "point", None)
    band = Band.of(claim, (-_size(claim), _size(claim)), "bound")
    return _outputs(claim, band=band, sought={WORST: abs}, hints=(point,) * bool(point), **fields)


def _differences(claim: Any, wanted: Callable[[list[Point]], Rows], points: list[Point]) -> Rows:
    rows = []
    for outputs, values in zip(evaluate_batch(claim.network, points), wanted(points), strict=True):
        sizes = [abs(value) if getattr(claim, "relative", False) else ONE for value in values]
        defined = values and all(sizes)
        rows.append(list(map(truediv, map(sub, outputs, values), sizes)) if defined else [])
    return rows


def error(claim: Any, witness: Any) -> Picture:
    text, box = claim.target, claim.domain
    if others := getattr(claim, "also", ()):
        text, box = max(claim.sections(), key=lambda own: contains(own[1], witness.point or ()))
    size, formulas = _size(claim), claim.formulas(text)
    bits = 64 + max(0, size.denominator.bit_length() - size.numerator.bit_length())

    def targets(point: Point) -> list[Rational]:
        with suppress(Unenclosed):
            return [enclose_at(formula, point, bits)[0] for formula in formulas]
        return []

    def wanted(points: list[Point]) -> Rows:
        return evaluate_batch(claim.against, points) if claim.against else [*map(targets, points)]

    quantity = "relative error" if claim.relative else "error"
    slices = _bounded(
        claim, witness, box=box, quantity=quantity, values=partial(_differences, claim, wanted)
    )
    picture = (replace(slices, band=None) if hasattr(claim, "norm") else slices).picture()
    other = "the other network's" if claim.against else "the target"
    one = f" One of the {1 + len(others):,} boxes is drawn." * bool(others)
    return picture.adding(f"The error is the output minus {other}.{one}")


def rounding(claim: Any, witness: Any) -> Picture:
    exact = partial(evaluate_batch, claim.network.ideal)

    def drifts(points: list[Point]) -> Rows:
        return [[max(map(abs, row))] for row in _differences(claim, exact, points)]

    slices = _bounded(claim, witness, quantity="rounding error", values=drifts)
    if claim.lower and _size(claim):  # A bound on every run is far above what one run loses.
        slices = replace(slices, band=Band.of(claim, (None, _size(claim)), "bound"), scale="log")
    return slices.picture()


def overflow(claim: Any, witness: Any) -> Picture:
    exact = partial(evaluate_batch, claim.network.ideal)
    return _outputs(claim, quantity="exact output", values=exact).picture()


def output_range(claim: Any, witness: Any) -> Picture:
    marks = {"greatest": claim.greatest_at, "least": claim.least_at}
    band = Band.of(claim, (claim.lower, claim.upper), "range")
    return _outputs(claim, marks=marks, band=band).picture()


def outputs(claim: Any, witness: Any) -> Picture:
    return _outputs(claim, sought={"near-greatest output": pos}).picture()


def lipschitz(claim: Any, witness: Any) -> Picture:
    return _outputs(claim, marks={"steepest point found": witness.points[0]}).picture()


def monotone(claim: Any, witness: Any) -> Picture:
    return _outputs(claim).strands(claim.increasing + claim.decreasing)


def not_monotone(claim: Any, witness: Any) -> Picture:
    """The wrong move is often too small to see without a closer look."""
    axis, fixed = claim.input, [(x, x) for x in claim.counterexample]
    (lo, hi), start, end = claim.domain[axis], claim.counterexample[axis], claim.second_point[axis]

    def values(points: list[Point]) -> Rows:
        return [[row[claim.output]] for row in evaluate_batch(claim.network, points)]

    panels: list[Any] = []
    for side in (lo, hi), (max(lo, 2 * start - end), min(hi, 2 * end - start)):
        line = (*fixed[:axis], side, *fixed[axis + 1 :])
        panels += _outputs(claim, line, values=values).picture().panels
    caption = "The output along the line through the two points, and closer to them."
    return Picture(panels, caption, shared=False)


def safety(claim: Any, witness: Any) -> Picture:
    """The outputs in their interval, or else how far they are from the unsafe set."""
    if (query := within_query(claim)) is not None:
        band = Band.of(claim, query.details["within"], "interval")
        extremes = zip(("near-least", "near-greatest"), (neg, pos), band.ends, strict=True)
        sought = {f"{name} output": height for name, height, end in extremes if end is not None}
        return _outputs(claim, query.domain, where=query.where, band=band, sought=sought).picture()
    parts = (own for own in claim.unsafe if claim.verdict == "proved" or claim.reaches(own))
    if (part := next((own for own in parts if own.any_of), None)) is None:
        raise InputError("the unsafe set is empty")
    ways = [Failure.of(all_of, claim.network) for all_of in part.any_of]

    def margin(point: Point, outputs: list[Rational]) -> list[Rational]:
        box = tuple(zip(outputs, outputs, strict=True))
        return [min(-min(way.least(point, box), default=ONE) for way in ways)]

    def margins(points: list[Point]) -> Rows:
        return list(map(margin, points, evaluate_batch(claim.network, points)))

    slices = _outputs(
        claim, part.box, quantity="safety margin", values=margins, sought={WORST: neg}
    )
    picture = replace(slices, band=Band((ZERO, None), "safe")).picture()
    others = f" One of the {len(claim.unsafe):,} boxes is drawn." * (len(claim.unsafe) > 1)
    return picture.adding(f"The margin is by how much the nearest unsafe case fails.{others}")
