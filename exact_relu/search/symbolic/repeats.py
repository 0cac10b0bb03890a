"""Invariants for repeats: a box, a lattice, and the polynomials that a step multiplies."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from exact_relu.kernel.blocks import Block, Repeat
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.invariant import Scaled, after_steps
from exact_relu.kernel.symbolic.wires import Wires
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract, integer
from exact_relu.search.symbolic.points import Inputs
from exact_relu.search.symbolic.quantities import Step, Survey, scaled_by
from exact_relu.search.symbolic.scout import Scout, bounded, common_spacing, spacing, stated

SAMPLES = 32
MAX_STEP_DEPTH = 6
MAX_STATE = 48
PATIENCE = 3
"""So many times an end or a lattice may grow. After that it is given up."""


class _Extent(NamedTuple):
    """Bounds on a polynomial of the state, and a number of which it is a multiple."""

    bounds: Between
    spacing: Rational | None

    def joined(self, other: "_Extent", patient: bool) -> "_Extent":
        def outer(pick: Callable, old: Rational | None, new: Rational | None) -> Rational | None:
            both = None if old is None or new is None else pick(old, new)
            return both if patient or both == old else None

        own, new = self.bounds, other.bounds
        ends = outer(min, own.lo, new.lo), outer(max, own.hi, new.hi)
        return _Extent(
            Between(own.value, *ends), outer(common_spacing, self.spacing, other.spacing)
        )


def _extents(names: Sequence[Polynomial], facts: Facts, state: Wires) -> list[_Extent]:
    values = [name.substitute(naming("x", state)) for name in names]
    return [
        _Extent(bounded(name, facts, value), spacing(facts, value) if index < len(state) else None)
        for index, (name, value) in enumerate(zip(names, values, strict=True))
    ]


def _conditions(extents: Sequence[_Extent]) -> tuple[Between, ...]:
    lattices = (integer(own.bounds.value / own.spacing) for own in extents if own.spacing)
    return stated([*(own.bounds for own in extents), *lattices])


class _Finder(Scout):
    """Gives each repeat that it meets an invariant that holds wherever it has met it."""

    def __init__(self, network: Network, given: tuple[Between, ...]) -> None:
        super().__init__(network.inputs, given, network.hints)
        self._given_hints, self._met = network.hints, dict[Block, list[_Extent]]()
        self._survey = Survey(network.block, Inputs(network.block, given).generic(SAMPLES))

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        if isinstance(block, Repeat) and block not in self._given_hints:
            small = block.body.depth <= MAX_STEP_DEPTH and block.inputs <= MAX_STATE
            if small and self._survey.states[block.body]:
                self.hints[block] = self._invariant(block, wires)
        return super().summary(block, wires)

    def _invariant(self, block: Repeat, wires: Wires) -> Contract:
        surveyed = Step(block.body, self._survey, self._survey.states[block.body])
        scaled = list(scaled_by(surveyed))
        names = [*surveyed.forms, *(own.quantity for own in scaled)]
        extents = _extents(names, self.facts, wires)
        met = self._met.get(block, extents)
        extents = self._met[block] = _joined(extents, met, patient=True)
        for turn in count():
            step = Scout(block.inputs, _conditions(extents), self._given_hints).through(block.body)
            after = _extents(names, step.facts, step.state)
            if (grown := _joined(extents, after, turn < PATIENCE)) == extents:
                break
            extents = grown
        holds, kept = _conditions(extents), tuple(own for own in scaled if _is_kept(own, step))
        shows = after_steps(block, holds, kept, block.times).conditions(Between)
        return Contract(holds, shows, scaled=kept)


def _joined(old: list[_Extent], new: list[_Extent], patient: bool) -> list[_Extent]:
    return [a.joined(b, patient) for a, b in zip(old, new, strict=True)]


def _is_kept(scaled: Scaled, step: Scout) -> bool:
    after = scaled.quantity.substitute(naming("x", step.state))
    change = after - step.value(scaled.quantity) * scaled.factor
    return step.facts.imply(Between(change, ZERO, ZERO))


def with_invariants(network: Network, given: tuple[Between, ...]) -> Network:
    """The same blocks, with a guessed invariant for each repeat of a small step that had none."""
    finder = _Finder(network, given).through(network.block)
    return Network(network.block, finder.hints)
