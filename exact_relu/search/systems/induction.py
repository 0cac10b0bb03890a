"""Finding a box of states that a recurrent network keeps over some steps.

Ranges are held as `ends`: minus the lowest value and then the highest, for each output and state.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import time_left, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.judgement import Domain, Judgement, Proof
from exact_relu.kernel.linear.failures import failures
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import Rational, rational
from exact_relu.kernel.systems.over_time import Induction, Span, premise, state_of, unrolled
from exact_relu.search.inexact.question import Estimate, Unbounded
from exact_relu.search.inexact.tree import InexactTree
from exact_relu.search.linear.split import find_split

ROOM = 2.0**-14
"""As a share of its span, how far past what was reached a state's range is first tried."""
WIDENINGS = 2, 2, 4, 8, 32, 256
"""In each round, an end of the box moves by this many times as much as it was passed."""
EXACT_SHARE = 1 / 8
"""Of the time left, for one attempt by the exact search."""


def spans(ends: Array) -> Array:
    return ends.reshape(-1, 2).sum(axis=1).repeat(2)


def _box(ends: Array) -> Box:
    return tuple((-rational(below), rational(above)) for below, above in ends.reshape(-1, 2))


def _beyond(ends: Array, excess: Array) -> Array:
    """At least the exact sum."""
    return np.where(excess > 0, np.nextafter(ends + excess, np.inf), ends)


def _excess(goal: Judgement, work: float) -> tuple[Array, Proof]:
    """For each end, how far it must be moved for the proof to hold."""
    ways = failures(goal)
    question = Estimate.of(goal.block, goal.domain.bounds(), ways, rtol=1 / 16)
    question.concede(np.full(len(ways), -(2.0**-400)))
    (tree := InexactTree(question, work / len(ways))).grow()
    return np.maximum(question.conceded, 0), Proof([tree.step(question.levels())])


def induction(
    network: Block, domain: Domain, reach: Array, aims: Array, steps: int, work: float
) -> Induction | None:
    """Widen a box from the states' `reach` until it is kept. The outputs get near their `aims`."""
    graph, state = unrolled(network, steps), state_of(network)
    room = ROOM * spans(reach) + 2.0**-32 * abs(reach).max() + 2.0**-200
    ends = np.concatenate([np.tile(aims, network.outputs - state), (reach + room)[-2 * state :]])
    with suppress(Unbounded, Unenclosed, OverflowError):
        excess, start = _excess(premise(graph, domain, _box(ends), None), work)
        ends, passed = _beyond(ends, excess.reshape(steps, -1).max(axis=0)), []
        for widening in WIDENINGS:
            states = _box(ends)[-state:]
            excess, onward = _excess(premise(graph, domain, _box(ends), states), work)
            passed.append(excess[-2 * state :].sum())
            if not passed[-1]:
                [bounds] = _box(_beyond(ends, excess)[: -2 * state].reshape(-1, 2).max(axis=0))
                return Induction(bounds, states, steps, start, onward)
            if passed[-1] > 2 * passed[0]:
                break  # The wider the box, the further it is passed.
            ends[-2 * state :] = _beyond(ends, widening * excess)[-2 * state :]
    return None


def rounded_box(ends: Array) -> Box:
    """To short decimals, as the least box that is kept often has them."""
    digits = 5 - np.ceil(np.log10(spans(ends) + 2.0**-100)).astype(int)
    scales = [Rational(10) ** count for count in digits.tolist()]
    return _box(np.array([round(rational(x) * s) / s for x, s in zip(ends, scales, strict=True)]))


def exact_induction(
    network: Block, domain: Domain, bounds: Span, states: Box, steps: int
) -> Induction | None:
    """With no rounding, for bounds that may be attained."""
    graph, proofs = unrolled(network, steps, exact=True), list[Any]()
    ranges = (bounds,) * (network.outputs - len(states)) + states
    with suppress(OutOfBudget), time_limit(time_left() * EXACT_SHARE):
        for origin in (None, states):
            if not isinstance(found := find_split(premise(graph, domain, ranges, origin)), Split):
                return None
            proofs.append(Proof([found]))
        return Induction(bounds, states, steps, proofs[0], proofs[1], exact=True)
    return None
