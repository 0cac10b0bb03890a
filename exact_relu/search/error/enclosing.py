"""Finding the step of rule `enclose` that bounds a network's distance from formulas."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from exact_relu.kernel.budget import progress
from exact_relu.kernel.error.covers import Cover
from exact_relu.kernel.error.enclose import Enclose
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.parts import Part, PieceBatch, over_parts
from exact_relu.kernel.error.subtract import linear_targets
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_VERTEX_INPUTS
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, round_down
from exact_relu.search.error.bisection import bits_for
from exact_relu.search.error.covers import Found, search_covers, usual_and_special
from exact_relu.search.error.demand import Demand


class Outcome(NamedTuple):
    """The error is at least `lower` at `point`. Any `proof` shows that it is at most `upper`."""

    lower: Rational = ZERO
    point: Point | None = None
    upper: Rational | None = None
    proof: Proof | None = None
    obstacle: str = ""
    """Why the search stopped early."""


def sampled_start(question: ErrorClaim) -> Outcome:
    """A large error, from a search in floats."""
    from exact_relu.search.error.sampling import worst_sample

    point = worst_sample(question.network, question.formulas(), question.domain)
    with suppress(Unenclosed):
        return Outcome(question.error_at(point, 128), point)
    return Outcome()


def _rough_bits(question: ErrorClaim, demand: Demand) -> int | None:
    """Rough bounds are not exact, so they are no help with a piecewise-linear target."""
    linear = linear_targets(question.formulas()) is not None
    return None if linear or question.network.inputs > 1 else bits_for(demand.bound or ONE)


def _grid_step(question: ErrorClaim) -> Rational | None:
    """The size of the boxes on which cells share their bounds on curvature, if that can help."""
    widths = [hi - lo for lo, hi in question.domain if lo < hi]
    few = 2 <= len(widths) <= len(question.domain) <= MAX_VERTEX_INPUTS
    if not few or linear_targets(question.formulas()) is not None:
        return None
    return round_down(min(widths) / (8 if len(widths) == 2 else 4), 1)


def _search(
    formulas: Sequence[Formula],
    demand: Demand,
    floor: Rational,
    bits: int | None,
    step: Rational | None,
    parts: Sequence[Part],
) -> tuple[list[str], Found]:
    def search(chosen: Sequence[Part], floor: Rational) -> tuple[list[str], Found]:
        problems = [(part.polynomial, formulas[part.position], part.cell) for part in chosen]
        found = search_covers(problems, demand.bound, demand.rtol, floor, step)
        return [part.name for part in chosen], found

    if bits is None or not isinstance(parts, PieceBatch):
        return search(parts, floor)
    # The piece that looks worst sets a level, and only those that may pass it are searched.
    bounds = parts.rough_bounds(formulas[parts.position], bits)
    worst = max(range(len(parts)), key=bounds.__getitem__)
    names, first = search([parts[worst]], floor)
    if first.upper is None:
        return names, first
    others = [parts[i] for i, bound in enumerate(bounds) if bound > first.upper and i != worst]
    more, rest = search(others, max(floor, first.lower))
    best = rest if rest.lower > first.lower else first
    upper = None if rest.upper is None else max(first.upper, rest.upper)
    covers, settled = first.covers + rest.covers, first.settled and rest.settled
    return names + more, Found(best.lower, best.point, upper, covers, settled)


def enclose_error(question: ErrorClaim, demand: Demand, start: Outcome) -> Outcome:
    """Search cell by cell, until the demand is reached or refuted."""
    lower, point, upper = start.lower, start.point, ZERO
    formulas, covers = question.formulas(), dict[str, Cover]()
    bits = _rough_bits(question, demand)
    task = partial(_search, formulas, demand, lower, bits, _grid_step(question))
    try:
        batches = over_parts(question.network, question.domain, range(len(formulas)), task)
        for names, found in batches:
            if found.point is not None and (point is None or found.lower > lower):
                lower, point = found.lower, found.point
            if found.upper is None or demand.refuted_by(lower):
                return Outcome(lower, point)
            upper = max(upper, found.upper)
            covers.update(zip(names, found.covers, strict=True))
            with suppress(OutOfBudget):  # The next batch notices. After the last, `upper` stands.
                progress("enclosing cells", len(covers))
    except OutOfBudget as error:
        return Outcome(lower, point, obstacle=str(error))
    usual, special = usual_and_special(dict(sorted(covers.items())))
    return Outcome(lower, point, upper, Proof([Enclose(usual, special, bits)]))
