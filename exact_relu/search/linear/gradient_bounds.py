"""What floats say about a batch of cases: their bounds, which are empty, and how to divide them.

A *place* is a point of the cube [-1, 1]^d, which stands for the free inputs of a box.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array, approximately, over_one_denominator
from exact_relu.kernel.linear.dual import exactly, rationals
from exact_relu.kernel.linear.gradient_cases import Case, CaseRelaxation, Gradients, signed
from exact_relu.kernel.linear.gradients import Slopes, Zonotope, gradients
from exact_relu.kernel.linear.relaxation import TINY, Relaxation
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
NEAR = Rational(1, 2**20)
"""A float bound that exceeds its target by no more than this share may be attained."""
NUDGE = Rational(1, 2**40)


class Finding(NamedTuple):
    bound: float | Rational
    """At least the measure of the case's gradients."""
    unsettled: int
    neuron: int
    axis: int
    """The open neuron and the input that are most to blame. The neuron is -1 if no side helps."""
    empty: Multipliers = ()


def _gradients_at(engine: Gradients, points: Array, outputs: Array) -> tuple[Zonotope, Array]:
    """One output's gradient at each point, and whether the point meets the constraints."""
    graph, slopes = engine.graph, Slopes()
    if graph.is_exact:
        values = graph.values(points)
        slopes = {value: 1 * (values[value] > 0) for value in engine.neurons}
    else:
        from exact_relu.search.inexact.floats import bend, pulled_back

        values = graph.values(points, bend)
        for value, node in enumerate(graph.nodes, 1):
            if not isinstance(node, Linear):
                slopes[value] = pulled_back(node, joined(values, node), np.ones_like(values[value]))
    slopes = {value: np.stack([own, own]) for value, own in slopes.items()}
    c = (outputs[:, None, None] == np.arange(graph.outputs)).astype(int)
    c = c * (ONE if points.dtype == object else 1.0)
    found = gradients(graph, slopes, len(graph.nodes), c, engine.free)
    # The arguments of the constraints' neurons are the last value but two.
    return found, np.array(not engine.whole.sides or (values[-3] >= 0).all(axis=1))


def _unrounded(engine: Gradients, found: Zonotope) -> Array:
    """The bounds with no allowance for the errors of floats."""
    return found._replace(error=np.array(0.0)).bounds(engine.measure) - 4 * TINY


@np.errstate(all="ignore")
def sizes_at(engine: Gradients, points: Array, outputs: Array) -> Array:
    """In floats, the measure of one output's gradient at each point of the domain."""
    found, inside = _gradients_at(engine, points, outputs)
    sizes = _unrounded(engine, found)[:, 0]
    return np.where(inside & np.isfinite(sizes), sizes, -np.inf)


@np.errstate(all="ignore")
def steep_near(engine: Gradients, case: Case, place: Sequence[Any], output: int) -> Steep:
    """An output's gradient, exact if the graph is. It keeps off the kinks, which are in no cell."""
    pairs = zip(place, generic_shares(len(place)), strict=True)
    point = point_in(case.box, [(1 - NUDGE) * (1 + rational(t)) / 2 + NUDGE * g for t, g in pairs])
    points = np.array([point], object if engine.graph.is_exact else float)
    [rows] = _gradients_at(engine, points, np.array([output]))[0].centre
    rows = rationals(np.nan_to_num(rows))
    return steepest(rows, tuple(point[i] for i in engine.free), engine.measure)


def _blame(engine: Gradients, relaxation: CaseRelaxation, found: Zonotope, outputs: Array) -> Array:
    """By case: the open neuron and the free input with most share in an output's bound."""
    everyone, rows = np.arange(len(outputs)), abs(found.rows)
    losses = found.weights[everyone, outputs] * rows[:, :, engine.measure.places].sum(axis=2)
    losses, radius = np.nan_to_num(losses), approximately(relaxation.radius[:, engine.free])
    spans = rows * radius[:, None]
    on_inputs = (losses[:, None] @ np.nan_to_num(spans / spans.sum(axis=2, keepdims=True)))[:, 0]
    # Where nothing is to blame, the input that was halved least is next.
    whole = approximately([hi - lo for lo, hi in engine.whole.box if lo < hi])
    on_inputs = np.where(on_inputs.any(axis=1, keepdims=True), on_inputs, radius / whole)
    scores, on_neurons = [-np.ones((len(outputs), 1))], np.zeros(len(outputs))
    for value, signs in relaxation.signs.items():
        scores.append(own := np.where(signs == 0, 0.0, -1.0))
        if value in found.starts:
            case, neuron = np.nonzero(signs == 0)
            ranks = np.cumsum(signs == 0, axis=1)[case, neuron] - 1
            np.add.at(on_neurons, case, lost := losses[case, found.starts[value] + ranks])
            own[case, neuron] = lost * DECAY ** engine.graph.levels[value]
    neurons = np.hstack(scores).argmax(axis=1) - 1
    if not engine.graph.is_exact:
        neurons[2 * on_neurons < losses.sum(axis=1)] = -1  # The curves lose more.
    return np.array([neurons, np.take(engine.free, on_inputs.argmax(axis=1))])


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
        lines: Relaxation = relaxation.take(np.array([index]))
        lines = exactly(lines, [case.box]) if engine.graph.is_exact else lines
        [forms] = rationals(np.nan_to_num(_side_forms(engine, lines, [case])))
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
    """Which case is steepest at its place, and the measure there."""
    points = relaxation.centre.copy()
    points[:, engine.free] += places * relaxation.radius[:, engine.free]
    sizes = sizes_at(engine, points, outputs)
    return int(sizes.argmax()), float(sizes.max())


def _settle(
    engine: Gradients, relaxation: CaseRelaxation, index: int, case: Case, finding: Finding
) -> tuple[Finding, Steep | None]:
    """An exact case with no open neuron is shown to be empty, or is a cell. Another may stay open.

    For an inexact case with no open neuron, the gradient that is given is only a guess.
    """
    multipliers, point = _solve(engine, relaxation, index, case)
    if finding.unsettled or (point is None and not engine.graph.is_exact):
        holds = multipliers and engine.is_empty(relaxation, index, case, signed(case, multipliers))
        return finding._replace(empty=multipliers if holds else ()), None
    if point is None:
        return finding._replace(empty=multipliers), None
    [rows] = engine.of_outputs(relaxation.slopes_of(index), 1, engine.graph.is_exact).centre
    cell = steepest(rationals(np.nan_to_num(rows)), point, engine.measure)
    return finding._replace(bound=cell.size) if engine.graph.is_exact else finding, cell


@np.errstate(all="ignore")
def examine(
    engine: Gradients, target: Rational, record: Rational, cases: Sequence[Case]
) -> tuple[list[Finding], Steep | None, list[Steep]]:
    """A finding for each case, a guess that seems to beat the record, and some steep cells.

    An exact case with no open neuron is empty, or its bound is at most the target or such a cell's.
    """
    relaxation = engine.relaxed(cases)
    each, found = engine.bounds(relaxation)
    bounds, outputs = each.max(axis=1), each.argmax(axis=1)
    # What each bound might come down to with no rounding.
    hopes = np.nan_to_num(np.minimum(each, 4 * _unrounded(engine, found) - 3 * each)).max(axis=1)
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
        best, size = _guess(engine, relaxation, places, outputs)
        if size > record * (1 + NEAR):
            guess = steep_near(engine, cases[best], places[best].tolist(), outputs[best])
    for index in np.argsort(-bounds, kind="stable").tolist():
        if (finding := findings[index]).empty or finding.bound <= target:
            continue
        if engine.exact or float(hopes[index]) <= target * (1 + NEAR):
            finding = finding._replace(bound=engine.sharpened(relaxation, index, each[index]))
        # With curves, a case with no open neuron is still far from settled.
        is_cell = not finding.unsettled and len(relaxation.slopes) == len(relaxation.signs)
        if finding.bound > target and (doubtful[index] or is_cell):
            finding, cell = _settle(engine, relaxation, index, cases[index], finding)
            if cell is not None and engine.graph.is_exact:
                cells.append(cell)
                target = max(target, cell.size)
            elif cell is not None:
                guess = max(cell, guess or cell)
        findings[index] = finding
    return findings, guess, cells
