"""Input sequences that drive a recurrent network's outputs and states far, found in floats."""

from math import prod

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import progress
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.judgement import Domain
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.numbers import ZERO, Point
from exact_relu.kernel.systems.over_time import state_of, unrolled
from exact_relu.search.inexact.floats import InexactProblem, input_type, typed_box
from exact_relu.search.linear.attack import gradients
from exact_relu.search.linear.limits import limited, require_inhabited
from exact_relu.search.linear.question import signed_outputs
from exact_relu.search.systems.induction import spans

PERIOD = 64
MOVES = 0.5, 0.5, 0.5, 0.25, 0.25, 0.12, 0.06, 0.03
"""The sizes of the gradient steps, as shares of each input's range."""
STARTS = 8
"""For each end of an output. An end of a state gets one."""
MOST_VALUES = 512
STILL = 2.0**-24
LARGE = 2.0**200


class Sequences:
    """For each end of each output and state, some periodic sequences that aim at it.

    Inputs are held as shares of their ranges. `reach` has -lowest and highest, for each in turn.
    """

    def __init__(self, network: Block, domain: Domain) -> None:
        if network.outputs > MOST_VALUES:
            raise OutOfBudget(f"the step has over {MOST_VALUES} outputs and states, the limit")
        if max(abs(end) for side in domain.bounds() for end in side) > LARGE:
            raise OverflowError("the domain is beyond floats")
        step, state = unrolled(network, 1), state_of(network)
        typed_box(domain.bounds(), input_type(step))  # With no input of the type, a claim is empty.
        # A state's share of [0, 1] is the state itself, wherever it goes.
        box = domain.bounds() + ((ZERO, ZERO + 1),) * state
        limits = limits_of(domain.constraints, step)
        self.admitted = require_inhabited(box, limits)
        self.problem = InexactProblem(step, box, limited(signed_outputs(step), limits))
        self.state, self.ends = state, 2 * (step.outputs - state)
        self.aims = np.concatenate(
            [np.arange(self.ends).repeat(STARTS), np.arange(2 * step.outputs)]
        )
        self.reach = np.full(2 * step.outputs, -np.inf)
        self.where: dict[int, tuple[Array, int]] = {}
        size = PERIOD, len(self.aims), len(self.problem.free) - state
        self.shares = np.random.default_rng(0).integers(0, 3, size) / 2
        self.shares[:, -2 * step.outputs :] = 0.5
        self.shares = self._projected(self.shares)
        for move in MOVES:
            self._climb(move)
        # Constant inputs drive a slow state furthest.
        constants = np.zeros((PERIOD, 2, size[2])) + np.arange(2)[:, None]
        self.shares = np.hstack([self.shares, self._projected(constants)])
        self.is_moving = True
        self.time, self.states = 0, np.zeros((self.shares.shape[1], state))

    def _padded(self, shares: Array) -> Array:
        """As points of the step, in a row for each."""
        return np.pad(
            shares.reshape(prod(shares.shape[:-1]), shares.shape[-1]), ((0, 0), (0, self.state))
        )

    def _projected(self, shares: Array) -> Array:
        points = self.problem.projected(self._padded(np.clip(shares, 0, 1)))
        return points[:, : -self.state].reshape(shares.shape)

    def _step(self, time: int, states: Array) -> list[Array]:
        """Every value of the step, with a row for each sequence. Notes how far they reach."""
        points = np.hstack([self.shares[time % PERIOD], states])
        values = self.problem.values(self.problem.inputs_at(points))
        signed = np.nan_to_num(values[-1][:, :, None] * [-1, 1], nan=np.inf).reshape(
            len(points), -1
        )
        best = signed.max(axis=0)
        for end in np.flatnonzero(best[: self.ends] > self.reach[: self.ends]).tolist():
            self.where[end] = self.shares[:, signed[:, end].argmax()], time + 1
        self.reach = np.maximum(self.reach, best)
        return values

    @np.errstate(all="ignore")
    def _climb(self, move: float) -> None:
        """A gradient step for the value at the end of the first period."""
        states, history = np.zeros((len(self.aims), self.state)), []
        for time in range(PERIOD):
            progress("trying sequences", time)
            history.append(self._step(time, states))
            states = history[-1][-1][:, -self.state :]
        own = self.problem.members[:, 0]  # Each end's own row comes before its constraints.
        rows, slopes = np.eye(len(self.problem.constants))[own[self.aims]], []
        for values in reversed(history):
            on_inputs, on_states = np.hsplit(gradients(self.problem, values, rows), [-self.state])
            rows = np.zeros(rows.shape)
            rows[:, own[self.ends + 1 :: 2]] = on_states
            slopes.append(on_inputs)
        self.shares = self._projected(self.shares + move * np.sign(np.nan_to_num(slopes[::-1])))

    @np.errstate(all="ignore")
    def run_on(self) -> bool:
        """One more period. Says whether anything went further, and is still within floats."""
        before = self.reach
        for time in range(self.time, self.time + PERIOD):
            progress("trying sequences", time)
            self.states = self._step(time, self.states)[-1][:, -self.state :]
        self.time += PERIOD
        moved = (self.reach - before > STILL * spans(self.reach)).any()
        self.is_moving = bool(moved or self.time == PERIOD)
        return self.is_finite and self.is_moving

    @property
    def is_finite(self) -> bool:
        return bool((self.reach < LARGE).all())

    @property
    def output_reach(self) -> Array:
        """Minus the lowest value of any output, and the highest."""
        return self.reach[: self.ends].reshape(-1, 2).max(axis=0)

    def sequence(self, side: int) -> list[Point]:
        """The exact inputs that took an output lowest, for the side 0, or else highest."""
        shares, length = self.where[side + 2 * int(self.reach[side : self.ends : 2].argmax())]
        inputs = (self.problem.exact_inputs(point[None]) for point in self._padded(shares))
        period = [next(iter(found), self.admitted)[: -self.state] for found in inputs]
        return [period[time % PERIOD] for time in range(length)]
