"""Recurrent networks with binary weights, and with runs that meet eps."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from exact_relu.build.recurrent.draft import Draft
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import Point, Rational, decimal_above, rational, readable, round_down
from exact_relu.kernel.systems.model import Equations
from exact_relu.kernel.systems.runs import rounded_layers
from exact_relu.kernel.systems.system_error import SystemWitness
from exact_relu.kernel.systems.traces import Traces
from exact_relu.network.arithmetic import unheld
from exact_relu.network.core import Network
from exact_relu.search.systems.invariant_box import NotShown

ATTEMPTS = 5
MOST_ENTRIES = 2 * 10**6
"""In the matrices of a network whose weights are rounded unasked."""
LEAST_ROOM = Rational(1, 2**20)
"""The share of eps that is left for the rounding of float64."""
STRIDE, STRIDES, BISECTIONS = 8, 24, 4
"""An eps that fits is sought by multiplying so much, so many times, and is then narrowed."""


def is_binary(draft: Draft) -> bool:
    return unheld(draft.network.layers, "float64") is None


@dataclass(frozen=True)
class Hardware:
    system: Equations | Traces
    build: Callable[[Rational, Point], Draft]
    """A network within some eps in real numbers, whose states have at least some margins."""
    witness: Callable[[Draft], SystemWitness]

    def binary(self, eps: Rational) -> Draft:
        """With float weights, if they are shown to fit into the room that is left below eps."""
        if (draft := self.build(aim := eps, ())).error > eps * (1 - LEAST_ROOM):
            draft = self.build(aim := eps * 63 / 64, ())
        entries = sum(layer.inputs * layer.outputs for layer in draft.network.layers)
        if entries <= MOST_ENTRIES and not is_binary(draft):
            for kind in ("float32", "float64"):
                with suppress(NotShown):
                    if (found := self._rounded(draft, aim, eps, kind, careful=False)).error <= eps:
                        return found
        return draft

    def for_runs(self, eps: Rational, kind: str) -> Draft:
        """Or else a refusal that names an eps which was seen to fit."""
        if found := self._fitting(eps, kind):
            return found
        remedies = [f"eps = {readable(fits)} would fit"] if (fits := self._least(eps, kind)) else []
        remedies += ["a wider type may fit"] * (kind != "float64")
        raise InputError(
            f"no network was found whose runs in {kind} are proved to meet eps = {readable(eps)}"
            + "".join(f"; {remedy}" for remedy in remedies)
        )

    def _rounded(
        self, draft: Draft, aim: Rational, eps: Rational, kind: str, careful: bool = True
    ) -> Draft:
        """With weights of this type, and an error that covers its runs. Raises `NotShown`."""
        from exact_relu.search.systems.runs import GROWS, RunSearch  # It loads NumPy.

        for _ in range(ATTEMPTS):
            ideal: Any = draft.network.block
            search = RunSearch(ideal, self.system, self.witness(draft), draft.error)
            witness, error = search.in_runs(kind, eps if careful else None)
            rule, hints = witness.recurrence, witness.rounded
            margins = getattr(rule, "margins", ())
            if error <= eps and margins != getattr(draft.rule, "margins", ()):
                draft = self.build(aim, margins)  # Splines must reach as far as the states may go.
            elif (layers := rounded_layers(ideal, kind)) == ideal.layers:
                return Draft(draft.method, draft.network, rule, error, draft.quantized, hints)
            else:
                network = Network.from_layers(layers).recurrent(ideal.state)
                hints = hints and replace(hints, ideal=ideal)
                return Draft(draft.method, network, rule, error, None, hints)
        raise NotShown(GROWS)

    def _fitting(self, eps: Rational, kind: str) -> Draft | None:
        """Give rounding a greater share of eps each time, for as long as that could help."""
        aim = eps
        for _ in range(ATTEMPTS):
            draft = self.build(aim, ())
            try:
                found = self._rounded(draft, aim, eps, kind)
            except NotShown:
                break
            if found.error <= eps:
                return found
            if (lost := found.error - draft.error) >= eps:
                break
            # A finer network has longer sums, which lose more.
            aim = round_down(max(min(eps - lost * 5 / 4, aim * 15 / 16), aim / 2), 8)
        return None

    def _least(self, eps: Rational, kind: str) -> Rational | None:
        def fits(trial: Rational) -> bool:
            with suppress(InputError, NotShown):
                return self._fitting(trial, kind) is not None
            return False

        high = None
        with suppress(OutOfBudget):
            trials = (_short(eps * STRIDE**power) for power in range(1, STRIDES))
            if high := next(filter(fits, trials), None):
                low = high / STRIDE
                for _ in range(BISECTIONS):
                    middle = _short(low * Rational(math.sqrt(high / low)))
                    low, high = (low, middle) if fits(middle) else (middle, high)
        return high


def _short(value: Rational) -> Rational:
    return rational(decimal_above(value, 2))
