"""Invariants for a family's loops, fitted to what holds in a few of its networks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import compress
from typing import cast

from exact_relu.kernel.blocks import Block, numbered_blocks
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.families.blocks import Loop, Substitution
from exact_relu.kernel.families.claims import Conditions, FamilySize
from exact_relu.kernel.families.induction import Induction
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.polynomial import Polynomial, as_polynomial
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.kernel.symbolic.wires import Wires
from exact_relu.network.core import Network
from exact_relu.network.families import COUNTERS, NetworkFamily, carried, loop_contract
from exact_relu.network.hints import Contract, between, integer, listed
from exact_relu.network.parameters import coefficient
from exact_relu.search.families.fitting import SAMPLES, fitted, grid
from exact_relu.search.families.stepwise import StepwiseFinder
from exact_relu.search.symbolic.repeats import Extent, Guess
from exact_relu.search.symbolic.scout import Scout

SKIPPED = SAMPLES
"""The first networks are too small to be typical, and have too few steps to be sampled."""
MAX_PARAMETERS = 3

Axes = Sequence[Polynomial]


def _conditions(found: Sequence[Extent], axes: Axes) -> Conditions:
    """As much of the extents as follows a formula."""
    if (value := fitted([own.bounds.value for own in found], axes)) is None:
        return ()
    ends = (fitted([getattr(own.bounds, end) for own in found], axes) for end in ("lo", "hi"))
    lo, hi = (None if end is None else coefficient(end) for end in ends)
    density = fitted([1 / own.spacing if own.spacing else None for own in found], axes)
    lattice = [] if density is None else [integer(value * density)]
    stated = listed([between(lo, value, hi), *lattice])
    return tuple(own for own in stated if (own.lo, own.hi) != (None, None))


def _implied(scout: Scout, conditions: Conditions, wires: Wires, outputs: Wires = ()) -> list[bool]:
    values = naming("x", wires) | naming("y", outputs)
    return [scout.facts.imply(own.substitute(values)) for own in conditions]


class _Pruner(Scout):
    """Runs a family, and drops the parts of each guess that the proof would not be able to show."""

    def __init__(self, family: Network, given: Conditions, guesses: dict[Block, Contract]) -> None:
        self._guessed = guesses.keys()
        super().__init__(family.inputs, given, {**family.hints, **guesses})

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        if isinstance(block, Loop) and block in self._guessed:
            step = cast(Induction, self.hints[block].step)
            start = step.across(block, 0, block.times, {}).domain.constraints
            holds = tuple(compress(step.holds, _implied(self, start, wires)))
            self.hints[block] = self._kept(block, loop_contract(block, holds, step.scaled))
        return super().summary(block, wires)

    def _kept(self, loop: Loop, contract: Contract) -> Contract:
        step = cast(Induction, contract.step)
        goal = step.one_step(loop, within := step.within(loop))
        once = Scout(loop.inputs, goal.domain.constraints, carried(self.hints, within))
        once.through(goal.block)
        shown = _implied(once, goal.conditions(Between), once.inputs, once.state)
        holds = tuple(compress(step.holds, shown))
        scaled = tuple(compress(step.scaled, shown[len(step.holds) :]))
        contract = loop_contract(loop, holds, scaled)
        return contract if holds == step.holds else self._kept(loop, contract)


def _invariant(loop: Loop, found: Sequence[Guess], axes: Axes) -> Contract:
    alike = zip(*(own.extents for own in found), strict=False)
    holds = dict.fromkeys(own for extents in alike for own in _conditions(extents, axes))
    scaled = [
        Scaled(quantity, own[0].factor)
        for own in zip(*(guess.scaled for guess in found), strict=False)
        if own[0].factor > 0 and (quantity := fitted([s.quantity for s in own], axes))
    ]
    return loop_contract(loop, tuple(holds), tuple(scaled))


def _fitted_family(
    claim: FamilySize, family: NetworkFamily, bare: list[Loop], stepwise: list[Loop]
) -> NetworkFamily:
    """The invariants of the `stepwise` loops depend on the number of steps so far."""
    parameters, (given, _) = claim.parameters, claim.contracts()[0]
    found: dict[Loop, list[Guess]] = {loop: [] for loop in bare}
    for point in (points := grid(len(parameters))):
        pairs = zip(parameters, point, strict=True)
        put = Substitution({n: as_polynomial(n.least + SKIPPED + j) for n, j in pairs})
        network = Network(put(family.block), carried(family.hints, put))
        conditions = tuple(own.substitute(put.values) for own in given)
        finder = StepwiseFinder(network, conditions, set(map(put, stepwise)))
        finder.through(network.block)
        for loop in bare:
            found[loop] += finder.guesses.get(put(loop), [])[:SAMPLES]
    hints: dict[Block, Contract] = {}
    for loop, guesses in found.items():
        axes = [n.polynomial - n.least - SKIPPED for n in parameters]
        axes += [COUNTERS.before] * (loop in stepwise)
        if len(guesses) == len(points) * (SAMPLES if loop in stepwise else 1):
            hints[loop] = _invariant(loop, guesses, axes)
    if stepwise:  # The others were fixed points, and pruning costs as much as proving.
        hints = _Pruner(family, given, hints).through(family.block).hints
    return NetworkFamily(family.block, dict([*family.hints.items(), *hints.items()]))


def with_fitted_invariants(claim: FamilySize, family: NetworkFamily) -> Iterator[NetworkFamily]:
    """The family with a guess for each loop that has no invariant, the simplest guess first.

    If there is no guess, it is the family as it is.
    """
    guessed = None
    blocks = numbered_blocks(family.block)
    bare = [block for block in blocks if isinstance(block, Loop) and block not in family.hints]
    if bare and claim.contracts() and len(claim.parameters) <= MAX_PARAMETERS:
        indexed = [loop for loop in bare if loop.index]
        # Only a count of n + c can be split into the steps before one and those after it.
        countable = [b for b in bare if len(b.times.atoms) == b.times.leading == 1]
        for stepwise in [indexed] + [countable] * (countable != indexed):
            with suppress(InputError, InvalidCertificate):  # A limit was passed.
                yield (guessed := _fitted_family(claim, family, bare, stepwise))
    if guessed is None:
        yield family
