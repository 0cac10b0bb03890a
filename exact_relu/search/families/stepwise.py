"""What holds after each step of a loop, in one network of a family."""

from collections.abc import Collection, Sequence

from exact_relu.kernel.blocks import Block, Repeat
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ONE
from exact_relu.kernel.polynomial import Polynomial, variables
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.kernel.symbolic.wires import Wires
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract, equal
from exact_relu.search.families.fitting import SAMPLES
from exact_relu.search.symbolic.quantities import Step, conserved_along
from exact_relu.search.symbolic.repeats import Finder, Guess, conditions_of, extents_of
from exact_relu.search.symbolic.scout import Scout


def _quantities(steps: Sequence[Step]) -> list[list[Polynomial]]:
    """For each step, those before it. On a lattice, the last steps have too few states to tell."""
    if len(families := conserved_along(steps)) < SAMPLES:
        return [[]] * len(steps)
    scales = [q.leading for q in families[0]]  # So that they are alike in every network.
    scaled = [[q / scale for q, scale in zip(own, scales, strict=True)] for own in families]
    return scaled + [[]] * (len(steps) - len(scaled))


class StepwiseFinder(Finder):
    """For the `stepwise` blocks, it has a guess for the start, and for after each step."""

    def __init__(
        self, network: Network, given: tuple[Between, ...], stepwise: Collection[Block]
    ) -> None:
        self._stepwise = stepwise
        super().__init__(network, given)

    def contract(self, block: Block, wires: Wires) -> Contract | None:
        if block not in self._stepwise:
            return super().contract(block, wires)
        parts = block.parts * (block.times if isinstance(block, Repeat) else 1)
        if not (states := self.survey.states[block]) or not self.is_small(parts[0]):
            return None
        steps = []
        for part in (*parts, parts[-1]):  # The extra one says what to state at the end.
            steps.append(Step(part, self.survey, states))
            states = list(map(part, states))
        quantities = _quantities(steps)
        names = [[*step.forms, *own] for step, own in zip(steps, quantities, strict=True)]
        extents = [self.entry(block, names[0], wires)]
        for part, own in zip(parts, names[1:], strict=True):
            after = Scout(part.inputs, conditions_of(extents[-1]), self.given_hints).through(part)
            extents.append(extents_of(own, after.facts, after.state))
        # A wire that starts at 0 is on every lattice, and so on the one that it reaches next.
        extents[0] = [
            own._replace(spacing=own.spacing or following.spacing)
            for own, following in zip(extents[0], extents[1], strict=False)
        ]
        self.guesses[block] = [
            Guess(own, tuple(Scaled(q, ONE) for q in family))
            for own, family in zip(extents, quantities, strict=True)
        ]
        outputs = naming("x", variables("y", block.outputs))
        ends = (own.substitute(outputs) for own in conditions_of(extents[-1]))
        kept = zip(quantities[0], quantities[-1], strict=False)
        return Contract((), (*ends, *(equal(new.substitute(outputs), old) for old, new in kept)))
