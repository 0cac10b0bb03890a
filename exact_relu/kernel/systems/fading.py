"""How much the outputs depend on each past input: Lipschitz fading memory.

Theorem. Let two input sequences differ by at most p_l at each lag l, with p_(l+1) <= p_l / r from
the lag n on. If the `Loop` holds at the rate r with the radii v, the states n steps ago differ by
at most v p_n. Each later step changes them by at most the sensitivity of `next`, and a filter
differs by at most the sum of response(l) p_l. The outputs' sensitivity at these changes is the
*influence* of p. It is proportional to p, so the influence of 1/w is a gain for the weights w.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.sheets import Shape, Sheet, at_nodes, axis_sheets
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Ball, Unenclosed, ball, ball_around, ends, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.series import run
from exact_relu.kernel.limits import MAX_LEAD
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational
from exact_relu.kernel.systems.filters import slowest_ratio
from exact_relu.kernel.systems.invariant_box import Dynamics, Loop
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.systems.sensitivity import Grids, Sensitivity, padded, shortened

SETTLING_STEPS = 16
"""The lags for which a constant change is followed step by step before the radii take over."""


class Memory(Record):
    """Two inputs give outputs that differ by at most gain * max of w[l] |u[t-l] - u'[t-l]|."""

    weights: Weights
    gain: Rational


class Fading(Record):
    """A rate and radii for which the loop holds, and the lag from which w fades no faster."""

    rate: Rational = ONE
    radii: Point = ()
    lead: Index = 0


class Plant:
    """A system given by formulas, whose states stay in `box`, and whose inputs may change."""

    def __init__(self, dynamics: Dynamics, box: Box, grids: Grids) -> None:
        self.dynamics, self.model = dynamics, dynamics.model
        self.remainders = dynamics.remainders(box, grids, inputs_move=True)
        variables, formulas = self.model.box(box), self.model.next + self.model.outputs
        whole = [
            Sensitivity(formula, variables, (), grid, len(variables))
            for formula, grid in zip(formulas, padded(grids), strict=False)
        ]
        self.next, self.outputs = whole[: len(box)], whole[len(box) :]


class Influence:
    """Bounds on the change in a plant's outputs, from bounds on the change in its past inputs."""

    def __init__(self, plant: Plant, fading: Fading) -> None:
        self.plant, self.model, self.fading = plant, plant.model, fading
        loop = Loop(plant.dynamics, plant.remainders, fading.rate)
        settles = loop.holds(fading.radii, (ZERO,) * len(self.model.states))
        require(settles, "the states are not shown to forget at the stated rate")
        require(0 <= fading.lead <= MAX_LEAD, f"the lead is not from 0 to {MAX_LEAD:,}")
        self._responses = [cache(response.at) for _, response in self.model.filters]
        self._tails = [cache(response.tail) for _, response in self.model.filters]

    def gain(self, weights: Weights) -> Rational:
        """A gain with which the system has fading memory for these weights."""
        lead = self.fading.lead

        @cache
        def change(lag: int) -> Rational:
            least = weights.enclose(lag)[0]
            require(least > 0, f"the weight at lag {lag} is too small to divide by")
            return shortened(1 / least)

        if self.model.states:
            slow = slowest_ratio(weights, lead) >= self.fading.rate
            require(slow, "the weights fade faster than the states are shown to")
        tails = [response.weighted_tail(weights, lead) for _, response in self.model.filters]
        return self._of(change, lead, tails)

    def __call__(self, changes: Sequence[Rational], beyond: Rational) -> Rational:
        """The bound when the latest inputs change by at most `changes`, and all others `beyond`."""
        lead = len(changes) + (SETTLING_STEPS if beyond and self.model.states else 0)
        tails = [tail(lead)[1] * beyond for tail in self._tails]
        return self._of(lambda lag: changes[lag] if lag < len(changes) else beyond, lead, tails)

    def _of(self, change: Callable[[int], Rational], lead: int, tails: list[Rational]) -> Rational:
        """From `lead` on, changes grow by at most 1/rate a lag, and give the filters `tails`."""

        def earlier(now: int, _source: int, lag: int) -> Rational:
            return change(now + lag)

        # The least E such that the changes from this lag on are at most E, E/rate, E/rate^2, ...
        envelope = change(lead)
        states = [radius * envelope for radius in self.fading.radii]
        for lag in reversed(range(lead if states else 0)):
            checkpoint()
            envelope = shortened(max(change(lag), envelope * self.fading.rate))
            before = self.model.for_next(states, ZERO, partial(earlier, lag))
            pairs = zip(self.plant.next, self.fading.radii, strict=True)
            states = [min(of(before), radius * envelope) for of, radius in pairs]
        filters = []
        for response, total in zip(self._responses, tails, strict=True):
            for lag in filter(change, range(lead)):
                checkpoint()
                total = shortened(total + response(lag)[1] * change(lag))
            filters.append(total)
        now = self.model.variables(states, filters, partial(earlier, 0))
        return max(of(now) for of in self.plant.outputs)

    def node_values(self, knots: Sequence[Point], bits: int) -> list[Ball]:
        """The output when the input l steps ago is a knot of axis l, and was at rest before."""
        model, shape = self.model, tuple(map(len, knots))
        with precision(bits):
            window, rest = axis_sheets(knots), ball(model.inputs[0].rest)

            def at(now: int) -> Callable[[int, int], Sheet | Ball]:
                return lambda _, lag: window[now + lag] if now + lag < len(window) else rest

            states: list[Sheet | Ball] = list(map(ball, model.initial))
            for now in reversed(range(len(window))):
                before = model.for_next(states, rest, at(now))
                states = [_on_sheets(formula, before, shape, bits) for formula in model.next]
            filters = [
                sum(
                    (
                        window[lag] * ball_around(response(lag))
                        for lag in reversed(range(len(window)))
                    ),
                    rest * ball_around(tail(len(window))),
                )
                for response, tail in zip(self._responses, self._tails, strict=True)
            ]
            variables = model.variables(states, filters, at(0))
            return at_nodes(_on_sheets(model.outputs[0], variables, shape, bits), shape)


def _on_sheets(formula: Formula, values: Sequence, shape: Shape, bits: int) -> Sheet | Ball:
    try:
        return run(formula, values)
    except Unenclosed:  # Balls cannot hold u^1.5 at 0, and intervals can.
        nodes = zip(*(at_nodes(value, shape) for value in values), strict=True)
        boxes = (tuple(map(ends, node)) for node in nodes)
        return Sheet(shape, [ball_around(enclose(formula, box, bits)) for box in boxes])
