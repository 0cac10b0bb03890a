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


class Extent(NamedTuple):
    """Bounds on a polynomial of the state, and a number of which it is a multiple."""

    bounds: Between
    spacing: Rational | None

    def joined(self, other: "Extent", patient: bool) -> "Extent":
        def outer(pick: Callable, old: Rational | None, new: Rational | None) -> Rational | None:
            both = None if old is None or new is None else pick(old, new)
            return both if patient or both == old else None

        own, new = self.bounds, other.bounds
        ends = outer(min, own.lo, new.lo), outer(max, own.hi, new.hi)
        return Extent(Between(own.value, *ends), outer(common_spacing, self.spacing, other.spacing))


def extents_of(names: Sequence[Polynomial], facts: Facts, state: Wires) -> list[Extent]:
    values = [name.substitute(naming("x", state)) for name in names]
    return [
        Extent(bounded(name, facts, value), spacing(facts, value) if index < len(state) else None)
        for index, (name, value) in enumerate(zip(names, values, strict=True))
    ]


def conditions_of(extents: Sequence[Extent]) -> tuple[Between, ...]:
    lattices = (integer(own.bounds.value / own.spacing) for own in extents if own.spacing)
    return stated([*(own.bounds for own in extents), *lattices])


class Guess(NamedTuple):
    extents: list[Extent]
    scaled: tuple[Scaled, ...]


class Finder(Scout):
    """Gives each repeat that it meets an invariant that holds wherever it has met it."""

    def __init__(self, network: Network, given: tuple[Between, ...]) -> None:
        self.given_hints, self._met = network.hints, dict[Block, list[Extent]]()
        self.survey = Survey(network.block, Inputs(network.block, given).generic(SAMPLES))
        self.guesses: dict[Block, list[Guess]] = {}
        super().__init__(network.inputs, given, network.hints)

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        if block not in self.given_hints and (contract := self.contract(block, wires)):
            self.hints[block] = contract
        return super().summary(block, wires)

    @staticmethod
    def is_small(step: Block) -> bool:
        return step.depth <= MAX_STEP_DEPTH and step.inputs <= MAX_STATE

    def entry(self, block: Block, names: Sequence[Polynomial], wires: Wires) -> list[Extent]:
        """The extents of some polynomials of a block's inputs, wherever it has been met."""
        extents = extents_of(names, self.facts, wires)
        self._met[block] = _joined(extents, self._met.get(block, extents), patient=True)
        return self._met[block]

    def contract(self, block: Block, wires: Wires) -> Contract | None:
        if not isinstance(block, Repeat) or not self.is_small(block.body):
            return None
        if not (states := self.survey.states[block.body]):
            return None
        surveyed = Step(block.body, self.survey, states)
        scaled = scaled_by(surveyed)
        names = [*surveyed.forms, *(own.quantity for own in scaled)]
        extents = self.entry(block, names, wires)
        for turn in count():
            step = Scout(block.inputs, conditions_of(extents), self.given_hints).through(block.body)
            after = extents_of(names, step.facts, step.state)
            if (grown := _joined(extents, after, turn < PATIENCE)) == extents:
                break
            extents = grown
        holds, kept = conditions_of(extents), tuple(own for own in scaled if _is_kept(own, step))
        self.guesses[block] = [Guess(extents, kept)]
        shows = after_steps(block, holds, kept, block.times).conditions(Between)
        return Contract(holds, shows, scaled=kept)


def _joined(old: list[Extent], new: list[Extent], patient: bool) -> list[Extent]:
    return [a.joined(b, patient) for a, b in zip(old, new, strict=True)]


def _is_kept(scaled: Scaled, step: Scout) -> bool:
    after = scaled.quantity.substitute(naming("x", step.state))
    change = after - step.value(scaled.quantity) * scaled.factor
    return step.facts.imply(Between(change, ZERO, ZERO))


def with_invariants(network: Network, given: tuple[Between, ...]) -> Network:
    """The same blocks, with a guessed invariant for each repeat of a small step that had none."""
    finder = Finder(network, given).through(network.block)
    return Network(network.block, finder.hints)
