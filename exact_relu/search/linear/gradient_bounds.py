"""What floats say about a batch of cases: their bounds, which are empty, and how to divide them.

A *place* is a point of the cube [-1, 1]^d, which stands for the free inputs of a box.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.graph.tensor import Array, approximately, over_one_denominator
from exact_relu.kernel.linear.dual import exactly
from exact_relu.kernel.linear.gradient_cases import Case, CaseRelaxation, Gradients, signed
from exact_relu.kernel.linear.gradients import Signs, Zonotope, gradients
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.kernel.linear.steepness import Multipliers, Steep
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, rational
from exact_relu.search.linear.dual_ascent import MULTIPLIER_BITS, whole_numbers
from exact_relu.search.linear.exact_lp import maximize
from exact_relu.search.linear.question import point_in
from exact_relu.search.linear.steep import steepest
from exact_relu.search.samples import generic_shares

GAME_STEPS, DRAW = 40, 2.0**-16
DECAY = 0.5
"""How much less a neuron counts than one a layer earlier, whose side also narrows later ranges."""
NEAR, NEGLIGIBLE = Rational(1, 2**20), Rational(1, 2**60)
"""A float bound that exceeds its target by no more than this share or amount may be attained."""
NUDGE = Rational(1, 2**40)


class Finding(NamedTuple):
    bound: float | Rational
    """At least the squared gradients of the case."""
    unsettled: int
    neuron: int
    axis: int
    """The open neuron and the input that are most to blame for the bound."""
    empty: Multipliers = ()


def signs_at(engine: Gradients, points: Array) -> Signs:
    values = engine.graph.values(points)
    return {value: np.where(values[value] > 0, 1, -1) for value in engine.neurons}


@np.errstate(all="ignore")
def slopes_at(engine: Gradients, points: Array, outputs: Array) -> Array:
    """In floats, the squared gradient of one output at each point."""
    graph, c = engine.graph, 1.0 * (outputs[:, None, None] == np.arange(engine.graph.outputs))
    found = gradients(graph, signs_at(engine, points), len(graph.nodes), c, engine.free)
    return np.nan_to_num(np.linalg.norm(found.centre[:, 0], float(engine.dual), axis=1) ** 2)


def steep_near(engine: Gradients, case: Case, place: Sequence[Any], output: int) -> Steep:
    """An output's exact gradient, off the kinks, where the signs may be those of no cell."""
    pairs = zip(place, generic_shares(len(place)), strict=True)
    point = point_in(case.box, [(1 - NUDGE) * (1 + rational(t)) / 2 + NUDGE * g for t, g in pairs])
    graph, signs = engine.graph, signs_at(engine, np.array([point], object))
    c = ONE * (np.arange(graph.outputs) == output).astype(int)[None, None]
    found = gradients(graph, signs, len(graph.nodes), c, engine.free)
    return steepest(found.centre[0], tuple(point[i] for i in engine.free), engine.dual)


def _blame(engine: Gradients, relaxation: CaseRelaxation, found: Zonotope, outputs: Array) -> Array:
    """By case: the open neuron and the free input with most share in an output's bound."""
    everyone, rows = np.arange(len(outputs)), abs(found.rows)
    losses = np.nan_to_num(found.weights[everyone, outputs] * rows.sum(axis=2))
    spans = rows * approximately(relaxation.radius[:, None, engine.free])
    on_inputs = losses[:, None] @ np.nan_to_num(spans / spans.sum(axis=2, keepdims=True))
    scores = []
    for value, signs in relaxation.signs.items():
        scores.append(own := np.where(signs == 0, 0.0, -1.0))
        if value in found.starts:
            case, neuron = np.nonzero(signs == 0)
            ranks = np.cumsum(signs == 0, axis=1)[case, neuron] - 1
            own[case, neuron] = (
                losses[case, found.starts[value] + ranks] * DECAY ** engine.graph.levels[value]
            )
    neurons = np.hstack([*scores, -np.ones((len(outputs), 1))]).argmax(axis=1)
    return np.array([neurons, np.take(engine.free, on_inputs[:, 0].argmax(axis=1))])


def _side_forms(engine: Gradients, relaxation: Relaxation, cases: Sequence[Case]) -> Array:
    """By case and side: an affine function of 1 and the place, at least the argument times it.

    A case with fewer sides than the others repeats them.
    """
    depth, kept = max(len(case.sides) for case in cases), dict[int, Array]()
    c = np.zeros((len(cases), depth, engine.count), relaxation.centre.dtype)
    for own, case in zip(c, cases, strict=True):
        neurons, sides = zip(*(list(case.sides.items()) * depth)[:depth], strict=True)
        own[range(depth), neurons] = sides
    terms = [
        (engine.graph.nodes[value - 1].sources[0], c[:, :, own.start : own.stop])
        for value, own in engine.neurons.items()
    ]
    bounds = relaxation.upper(terms, kept)
    slopes = (kept[0] * relaxation.radius[:, None])[:, :, engine.free]
    return np.dstack([bounds - abs(slopes).sum(axis=2), slopes])


def _play(forms: Array) -> tuple[Array, Array, Array]:
    """By case: weights that make a mean of the forms low, and a place that makes them all high.

    These are the two players of a game. Each takes optimistic gradient steps against the other.
    The last result says where they seem to draw, as when hyperplanes meet exactly.
    """
    norms = np.sqrt((forms**2).sum(axis=2)) + 1e-300
    constants, slopes = forms[:, :, 0] / norms, forms[:, :, 1:] / norms[:, :, None]
    weights, place = np.zeros(constants.shape), np.zeros((len(forms), forms.shape[2] - 1))
    best_weights, best_place, ahead = weights.copy(), place.copy(), constants
    least, most = np.full(len(forms), np.inf), constants.min(axis=1)
    rate, margins = 1.5 / np.sqrt(forms.shape[1]), constants
    for _ in range(GAME_STEPS):
        weights = np.maximum(weights - rate * (ahead - 0.01), 0)
        pull = (weights[:, None] @ slopes)[:, 0]
        means = ((weights * constants).sum(axis=1) + abs(pull).sum(axis=1)) / weights.sum(axis=1)
        better = means < least
        least[better], best_weights[better] = means[better], weights[better]
        place, before = np.clip(place + rate * pull, -1, 1), margins
        margins = constants + (slopes @ place[:, :, None])[:, :, 0]
        ahead, better = 2 * margins - before, margins.min(axis=1) > most
        most[better], best_place[better] = margins.min(axis=1)[better], place[better]
        if ((least < 0) | (most > 0)).all():
            break
    drawn = (least < DRAW) & (most <= DRAW**2)
    return np.where(least[:, None] < 0, best_weights / norms, 0), best_place, drawn


def _empty_in_floats(
    engine: Gradients, relaxation: Relaxation, cases: Sequence[Case]
) -> tuple[list[Multipliers], Array, Array]:
    """By case: multipliers if they show it to be empty, a likely place in it, and if it drew."""
    weights, places, drawn = _play(_side_forms(engine, relaxation, cases))
    found = []
    for case, amounts in zip(cases, whole_numbers(weights, MULTIPLIER_BITS).tolist(), strict=True):
        count = len(case.sides)
        totals = [sum(amounts[place::count]) for place in range(count)]
        found.append(tuple((n, Rational(m)) for n, m in zip(case.sides, totals, strict=True) if m))
    rows = [signed(case, own) if own else {} for case, own in zip(cases, found, strict=True)]
    closed = relaxation.upper(engine.terms(rows, False))[:, 0] < 0
    return [own if holds else () for own, holds in zip(found, closed, strict=True)], places, drawn


def _solve(
    engine: Gradients, relaxation: CaseRelaxation, index: int, case: Case
) -> tuple[Multipliers, Point | None]:
    """Exactly: multipliers for the case, or else a point at which its forms are not negative.

    Those that are not constant are positive there.
    """
    place, neurons, rows, factors = [ZERO] * len(engine.free), [], [], []
    if case.sides:
        [forms] = _side_forms(
            engine, exactly(relaxation.take(np.array([index])), [case.box]), [case]
        )
        for neuron, form in zip(case.sides, forms, strict=True):
            if form[1:].any():
                row, factor = over_one_denominator(form)
                neurons.append(neuron)
                factors.append(factor)
                rows.append([*row, -abs(row).sum()])
            elif form[0] < 0:
                return ((neuron, ONE),), None
    if rows:
        duals, solution = maximize(rows)
        if solution is None or solution[-1] <= 0:
            return tuple((neurons[i], m / factors[i]) for i, m in sorted(duals.items()) if m), None
        place = solution[:-1]
    point = point_in(case.box, [(1 + t * ONE) / 2 for t in place])
    return (), tuple(point[i] for i in engine.free)


def _guess(
    engine: Gradients, relaxation: Relaxation, places: Array, outputs: Array
) -> tuple[int, float]:
    """Which case is steepest at its place, and that squared slope."""
    points = relaxation.centre.copy()
    points[:, engine.free] += places * relaxation.radius[:, engine.free]
    slopes = slopes_at(engine, points, outputs)
    return int(slopes.argmax()), float(slopes.max())


def _settle(
    engine: Gradients, relaxation: CaseRelaxation, index: int, case: Case, finding: Finding
) -> tuple[Finding, Steep | None]:
    """A case with no open neuron is shown to be empty, or is a cell. Another may stay open."""
    multipliers, point = _solve(engine, relaxation, index, case)
    if finding.unsettled:
        holds = multipliers and engine.is_empty(relaxation, index, case, signed(case, multipliers))
        return finding._replace(empty=multipliers if holds else ()), None
    if point is None:
        return finding._replace(empty=multipliers), None
    [rows] = engine.of_outputs(relaxation.signs_of(index), 1, True).centre
    cell = steepest(rows, point, engine.dual)
    return finding._replace(bound=cell.square), cell


@np.errstate(all="ignore")
def examine(
    engine: Gradients, target: Rational, record: Rational, cases: Sequence[Case]
) -> tuple[list[Finding], Steep | None, list[Steep]]:
    """A finding for each case, a guess that seems to beat the record, and some steep cells.

    A case with no open neuron is empty, or its bound is at most the target or one of those cells'.
    """
    relaxation = engine.relaxed(cases)
    found = engine.of_outputs(relaxation.signs, len(cases), False)
    squares = found.squared_norms(engine.dual)
    bounds, outputs = squares.max(axis=1), squares.argmax(axis=1)
    unsettled = sum(((own == 0).sum(axis=1) for own in relaxation.signs.values()), 0 * outputs)
    columns = bounds, unsettled, *_blame(engine, relaxation, found, outputs)
    findings = list(map(Finding, *(column.tolist() for column in columns)))
    guess, cells, doubtful = None, [], np.full(len(cases), engine.exact)
    if not engine.exact:
        places = np.zeros((len(cases), len(engine.free)))
        if own := [i for i, case in enumerate(cases) if case.sides and findings[i].bound > target]:
            taken = relaxation.take(np.array(own))
            played = _empty_in_floats(engine, taken, [cases[i] for i in own])
            empty, places[own], doubtful[own] = played
            for index, multipliers in zip(own, empty, strict=True):
                findings[index] = findings[index]._replace(empty=multipliers)
        best, slope = _guess(engine, relaxation, places, outputs)
        if slope > record * (1 + NEAR):
            guess = steep_near(engine, cases[best], places[best].tolist(), outputs[best])
    for index in np.argsort(-bounds, kind="stable").tolist():
        if (finding := findings[index]).empty or finding.bound <= target:
            continue
        if engine.exact or finding.bound <= target * (1 + NEAR) + NEGLIGIBLE:
            finding = finding._replace(bound=engine.exact_square(relaxation, index))
        if finding.bound > target and (doubtful[index] or not finding.unsettled):
            finding, cell = _settle(engine, relaxation, index, cases[index], finding)
            if cell is not None:
                cells.append(cell)
                target = max(target, cell.square)
        findings[index] = finding
    return findings, guess, cells
