"""A network whose state follows the system's own, with splines for what is curved in one step."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import le
from typing import Any

from msgspec.structs import replace

from exact_relu.build.recurrent.draft import Draft, Plan, TooLarge, binary_step, nearest
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import progress
from exact_relu.kernel.constructions.interpolation import cell_bound
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose, enclose_at
from exact_relu.kernel.limits import MAX_LAG
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Point,
    Rational,
    bit_size,
    ceil,
    round_down,
    round_up,
)
from exact_relu.kernel.systems.contraction import Contraction, StepMap, Truncation
from exact_relu.kernel.systems.surrogate import Spline, Value, Wiring
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, linear, relu
from exact_relu.search.constructions.spans import SpanSearch
from exact_relu.search.systems.invariant_box import NotShown, least_radii, state_loop
from exact_relu.search.systems.memory import Analysis

MAX_KNOTS = 100_000
MAX_ROUNDS = 40
_ROUGH = 1024
"""A rough spline errs by this fraction of its range, and predicts a fine one's slopes and size."""
_BETWEEN = Rational(62, 64)
"""The part of a spline's error that is spent between its knots. The rest is for rounding."""

Fitter = Callable[[int, Formula, Interval], Spline]


def _knots(formula: Formula, interval: Interval, tolerance: Rational, bits: int) -> list[Rational]:
    """March from left to right, each step about as long as the cell's error bound allows."""
    (knot, end), misses = interval, 0
    knots, step = [knot], (end - knot) / 4
    while knot < end:
        progress("placing knots", len(knots))
        far = nearest(knot + step, binary_step(step / 32))
        far = end if far + step / 16 > end and not misses else min(far, end)
        bound = cell_bound(formula, ((knot, far),), [far - knot], bits)
        ratio = ONE / 4 if bound is None else min(tolerance / bound, ONE * 4) if bound else ONE * 4
        step = round_down((far - knot) * Rational(0.97 * math.sqrt(max(float(ratio), 2**-16))), 8)
        misses = misses + 1 if ratio < 1 else 0
        if misses > 200 or len(knots) > MAX_KNOTS:
            raise TooLarge(f"a spline would have more than {MAX_KNOTS:,} knots")
        if not misses:
            knots.append(knot := far)
    return knots


def _total(terms: Iterable[Any]) -> Expression:
    return linear((term, ONE) for term in terms)


def fit(formula: Formula, interval: Interval, error: Rational, bits: int) -> Spline:
    """A spline within `error` of the formula, whose slopes are binary fractions."""
    knots = _knots(formula, interval, error * _BETWEEN, bits)
    values: list[Rational] = []
    for index, knot in enumerate(knots):
        value = enclose_at(formula, (knot,), bits)[0]
        if index:
            run = knot - knots[index - 1]
            slope = nearest((value - values[-1]) / run, binary_step(error / 32 / run))
            values.append(values[-1] + slope * run)
        else:
            values.append(nearest(value, binary_step(error / 32)))
    return Spline(tuple(knots), tuple(values), error)


@dataclass(frozen=True)
class Trial:
    """One choice of splines and filters, and the error that it gives."""

    step: StepMap
    splines: tuple[Spline, ...]
    numbers: Point
    drifts: Point
    error: Rational


class Tuner:
    """Shares eps equally among the filters and splines, by how much each one's error counts."""

    def __init__(self, analysis: Analysis, eps: Rational, margins: Point) -> None:
        self.least_margins = margins or (ZERO,) * len(analysis.settling.box)
        self.dynamics, self.box, self.eps = analysis.dynamics, analysis.settling.box, eps
        self.model = self.dynamics.model
        ends = [abs(end) for side in self.model.box(self.box) for end in side]
        self.bits = 96 + 2 * ceil((1 + max(ends)) * (1 + 1 / eps)).bit_length()
        self.rough = cache(self._rough)
        self._loop = cache(lambda box: state_loop(self.dynamics, box))

    def _rough(self, formula: Formula, interval: Interval) -> Spline:
        lo, hi = enclose(formula, (interval,), self.bits)
        return fit(formula, interval, round_up((hi - lo) / _ROUGH or self.eps, 4), self.bits)

    def trial(self, margins: Point, filters: Sequence[Truncation], fitter: Fitter) -> Trial:
        step, splines = StepMap(self.model, self.box, margins, filters, self.bits), list[Spline]()

        def spline(formula: Formula, interval: Interval) -> Spline:
            splines.append(fitter(len(splines), formula, interval))
            return splines[-1]

        numbers: list[Rational] = []

        def number(interval: Interval) -> Rational:
            lo, hi = interval
            step = binary_step(max((hi - lo) / 1024, Rational(2) ** -(self.bits // 2)))
            numbers.append(lo if lo == hi else nearest((lo + hi) / 2, step))
            return numbers[-1]

        # Only the errors matter here, so every wire is 0.
        wiring = Wiring(abs, lambda _: ZERO, spline, number, self.bits)
        wires = [ZERO] * (len(self.model.inputs) + step.state)
        pushes = tuple(state.error for state in step.advance(wiring, wires))
        drifts = least_radii(self._loop(step.widened), pushes)
        if drifts is None:
            raise Unenclosed("the states do not forget within the margins")
        outputs = step.read(wiring, wires, [Value(ZERO, drift) for drift in drifts])
        error = max(output.error for output in outputs)
        return Trial(step, tuple(splines), tuple(numbers), drifts, error)

    def probe(self, errors: dict[int, Rational]) -> Trial:
        """With rough splines and empty filters that claim these errors, the filters' first."""
        first = len(self.model.filters)

        def fitter(index: int, formula: Formula, interval: Interval) -> Spline:
            rough = self.rough(formula, interval)
            return Spline(rough.knots, rough.values, errors.get(first + index, ZERO))

        claimed = (errors.get(index, ZERO) for index in range(first))
        filters = [Truncation((), (-error, error)) for error in claimed]
        return self.trial((ZERO,) * len(self.box), filters, fitter)

    def shares(self, exact: Trial) -> list[Rational]:
        """The error that each filter and spline may have, given the probe in which none errs."""
        count, errors = len(self.model.filters) + len(exact.splines), []
        for index in range(count):
            unit = self.probe({index: ONE})
            weight = unit.error - exact.error
            limits = [self.eps * 31 / 32 / (weight if weight > 0 else ONE)]
            # A drift as large as the box would change the ranges that these shares rest on.
            drifts = zip(self.box, unit.drifts, strict=True)
            limits += [(hi - lo) / 8 / drift for (lo, hi), drift in drifts if drift and lo < hi]
            errors.append(round_down(min(limits) / count, 8))
        return errors

    def truncation(self, index: int, error: Rational) -> Truncation:
        source, response = self.model.filters[index]
        lo, hi = self.model.range_of(source)
        length = bisect_left(
            range(MAX_LAG + 1),
            True,
            key=lambda n: response.tail(n)[1] * (hi - lo) <= error * 15 / 8,
        )
        if length > MAX_LAG:
            raise TooLarge(f"a filter would have more than {MAX_LAG:,} taps")
        step = binary_step(error / (32 * (length + 1) * (max(hi, -lo) or ONE)))
        taps = (response.at(lag) for lag in range(length))
        rounded = tuple(a if a == b and bit_size(a) <= 16 else nearest(a, step) for a, b in taps)
        return Truncation.of(self.model, index, rounded)

    def tuned(self, errors: Sequence[Rational]) -> tuple[Point, Trial]:
        """The margins and a trial within eps, found by shrinking these errors."""
        first = len(self.model.filters)
        errors = list(errors)

        def fitter(index: int, formula: Formula, interval: Interval) -> Spline:
            # A margin can make a curve of what was a constant.
            error = errors[min(first + index, len(errors) - 1)] if errors else self.eps
            return fit(formula, interval, round_down(error, 8), self.bits)

        drifts = self.probe(dict(enumerate(errors))).drifts
        for _ in range(MAX_ROUNDS):
            margins = tuple(map(max, (round_up(2 * d, 4) for d in drifts), self.least_margins))
            filters = [self.truncation(index, errors[index]) for index in range(first)]
            try:
                trial = self.trial(margins, filters, fitter)
            except Unenclosed:
                shrink = ONE / 4
            else:
                if trial.error <= self.eps and all(map(le, trial.drifts, margins)):
                    return margins, trial
                shrink = min(ONE, round_down(self.eps / (trial.error or self.eps) * 31 / 32, 8))
                drifts = trial.drifts
            errors, drifts = [e * shrink for e in errors], tuple(d * shrink for d in drifts)
        raise NotShown(
            "the formulas are not shown to have values and to forget just outside the states' "
            "range, where the network's states may stray"
        )

    def draft(self, errors: Sequence[Rational]) -> Draft:
        margins, trial = self.tuned(errors)
        step, numbers, splines = trial.step, iter(trial.numbers), list[Spline]()

        def with_spans(formula: Formula, _: Interval) -> Spline:
            spline = trial.splines[len(splines)]
            spans = SpanSearch(formula, spline.lattice(), self.bits).tree(spline.error * _BETWEEN)
            splines.append(replace(spline, spans=spans))
            return spline

        wiring = Wiring(relu, _total, with_spans, lambda _: next(numbers), self.bits)
        wires = inputs(len(self.model.inputs) + step.state)
        states = step.advance(wiring, wires)
        outputs = [output.wire for output in step.read(wiring, wires, states)]
        kept = [value.wire for value in step.kept(wires, states)]
        network = Network.of(wires, outputs + kept).recurrent(step.state)
        taps = tuple(cut.taps for cut in step.filters)
        grids = self.dynamics.grids(step.widened)
        rule = Contraction(
            margins, trial.drifts, taps, tuple(splines), trial.numbers, self.bits, grids
        )
        return Draft("state", network, rule, trial.error)


def plan_state(analysis: Analysis, eps: Rational, margins: Point = ()) -> Plan:
    """`margins` are the least by which the states' box is to be widened."""
    tuner = Tuner(analysis, eps, margins)
    try:
        exact = tuner.probe({})
    except Unenclosed as error:
        raise NotShown(
            f"a formula is not shown to have a value on the states' whole box: {error}"
        ) from None
    first = len(tuner.model.filters)
    errors = tuner.shares(exact)
    knots = 0

    def counted(index: int, formula: Formula, interval: Interval) -> Spline:
        nonlocal knots
        rough = tuner.rough(formula, interval)
        knots += math.isqrt(int(len(rough.knots) ** 2 * rough.error / errors[first + index])) + 1
        return rough

    filters = [tuner.truncation(index, errors[index]) for index in range(first)]
    step = tuner.trial((ZERO,) * len(tuner.box), filters, counted).step
    if knots > MAX_KNOTS:
        raise TooLarge(f"its splines would have more than {MAX_KNOTS:,} knots")
    return Plan("state", 3 * knots + 2 * step.state + 1, lambda: tuner.draft(errors))
