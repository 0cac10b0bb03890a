"""The pictures of claims about a network on a box. Curves are sampled, and bands are claimed."""

from dataclasses import replace
from functools import partial
from operator import neg
from typing import Any

from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import ONE, Point, Rational
from exact_relu.network.batch import evaluate_batch
from exact_relu.plots.canvas import Picture
from exact_relu.plots.slices import Rows, Slices
from exact_relu.statements.within import within_query


def _outputs(claim: Any, box: Box | None = None) -> Slices:
    """The outputs, through a refutation's points or else through the greatest in magnitude."""
    marks = {name: getattr(claim, name, None) for name in ("counterexample", "second_point")}
    return Slices(
        claim.network,
        box or claim.domain,
        "output",
        partial(evaluate_batch, claim.network),
        getattr(claim, "names", ()),
        getattr(claim, "where", ()),
        marks={name.replace("_", " "): point for name, point in marks.items() if point},
        badness=None if marks["counterexample"] else abs,
    )


def _bounded(claim: Any, witness: Any, **fields: Any) -> Slices:
    """A quantity whose magnitude is proved to be at most `upper`, or not to be at most `bound`."""
    proved, point = claim.verdict == "proved", getattr(witness, "point", None)
    size = claim.upper if proved else claim.bound
    fields |= {"marks": {"": point}} if point else {}
    label = "certified bound" if proved else "refuted bound"
    return replace(_outputs(claim), band=(-size, size), band_label=label, **fields)


def _differences(claim: Any, wanted: Any, points: list[Point]) -> Rows:
    relative = getattr(claim, "relative", False)
    return [
        [(got - want) / (abs(want) if relative else 1) for got, want in zip(*rows, strict=True)]
        for rows in zip(evaluate_batch(claim.network, points), wanted(points), strict=True)
    ]


def error(claim: Any, witness: Any) -> Picture:
    size = claim.upper if claim.verdict == "proved" else claim.bound
    bits = 64 + max(0, size.denominator.bit_length() - size.numerator.bit_length())
    formulas, other = claim.formulas(), "target" if claim.against is None else "other network"

    def wanted(points: list[Point]) -> Rows:
        if claim.against is not None:
            return evaluate_batch(claim.against, points)
        return [[enclose_at(formula, point, bits)[0] for formula in formulas] for point in points]

    quantity = "relative error" if claim.relative else "error"
    values = partial(_differences, claim, wanted)
    slices = _bounded(claim, witness, quantity=quantity, values=values)
    picture = (replace(slices, band=None) if hasattr(claim, "norm") else slices).picture()
    over = ", over the magnitude of that" if claim.relative else ""
    first = " Only the first box is drawn." if getattr(claim, "also", ()) else ""
    return picture.adding(f"It is the output minus the {other}{over}.{first}")


def rounding(claim: Any, witness: Any) -> Picture:
    """A bound on every run is far above what one run loses, so the scale is logarithmic."""
    exact = partial(evaluate_batch, claim.network.ideal)

    def drifts(points: list[Point]) -> Rows:
        return [[max(map(abs, row))] for row in _differences(claim, exact, points)]

    slices = _bounded(claim, witness, quantity="rounding error", values=drifts)
    size = claim.upper if claim.verdict == "proved" else claim.bound
    if claim.lower and size:
        slices = replace(slices, band=(None, size), scale="log")
    return slices.picture()


def overflow(claim: Any, witness: Any) -> Picture:
    exact = partial(evaluate_batch, claim.network.ideal)
    return replace(_outputs(claim), quantity="exact output", values=exact).picture()


def output_range(claim: Any, witness: Any) -> Picture:
    marks = {"greatest": claim.greatest_at, "least": claim.least_at}
    slices = replace(_outputs(claim), marks=marks, badness=None)
    return replace(slices, band=(claim.lower, claim.upper), band_label="certified range").picture()


def outputs(claim: Any, witness: Any) -> Picture:
    return _outputs(claim).picture()


def lipschitz(claim: Any, witness: Any) -> Picture:
    marks = {"steepest point found": witness.points[0]}
    return replace(_outputs(claim), marks=marks, badness=None).picture()


def safety(claim: Any, witness: Any) -> Picture:
    """The outputs in their interval, or else how far they are from the unsafe set."""
    proved = claim.verdict == "proved"
    if (query := within_query(claim)) is not None:
        lo, hi = band = query.details["within"]

        def excess(y: Rational) -> Rational:
            return max(([] if lo is None else [lo - y]) + ([] if hi is None else [y - hi]))

        slices = replace(_outputs(claim, query.domain), where=query.where, band=band)
        label = "certified interval" if proved else "refuted interval"
        return replace(slices, band_label=label, badness=excess if proved else None).picture()
    parts = (part for part in claim.unsafe if part.any_of and (proved or claim.reaches(part)))
    if (part := next(parts, None)) is None:
        raise InputError("the unsafe set is empty")
    ways = [Failure.of(all_of, claim.network) for all_of in part.any_of]

    def margin(point: Point, outputs: list[Rational]) -> list[Rational]:
        box = tuple(zip(outputs, outputs, strict=True))
        return [min(-min(way.least(point, box), default=ONE) for way in ways)]

    def margins(points: list[Point]) -> Rows:
        return list(map(margin, points, evaluate_batch(claim.network, points)))

    slices = replace(_outputs(claim, part.box), quantity="safety margin", values=margins)
    band, badness = (Rational(0), None), neg if proved else None
    picture = replace(slices, band=band, band_label="safe", badness=badness).picture()
    others = f" One of the {len(claim.unsafe):,} boxes is drawn." * (len(claim.unsafe) > 1)
    return picture.adding(f"The margin is how far the nearest unsafe case is from holding.{others}")
