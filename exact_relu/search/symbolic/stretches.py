"""Contracts for stretches of stages: a box, and polynomials that pass from each to the next."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from exact_relu.kernel import blocks
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ZERO, Point
from exact_relu.kernel.polynomial import Polynomial, variables
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.wires import Wires
from exact_relu.network.hints import Contract
from exact_relu.search.symbolic.quantities import Step, Survey, conserved_along
from exact_relu.search.symbolic.repeats import conditions_of, extents_of
from exact_relu.search.symbolic.scout import Scout, bounded, stated

SHORTEST = 3
LONGEST_GAP = 5
"""So many stages outside any stretch are run as they are. More are only kept in boxes."""
MAX_KINKS = 8
FAN = 8
"""A run slows with each lemma that it has used, so longer stretches are made of shorter ones."""

Families = list[list[Polynomial]]


def _steps(stages: Sequence[Block], points: list[Point]) -> list[Step]:
    """The stages, with each that never bends joined to the one before."""
    survey, steps = Survey(blocks.Sequence(stages), points), list[Step]()
    for stage in stages:
        step = Step(stage, survey, survey.states[stage])
        if steps and not step.kinks:
            before = steps.pop()
            step = Step(blocks.Sequence([before.block, stage]), survey, before.states)
        steps.append(step)
    return steps


def _divided(steps: list[Step]) -> Iterator[tuple[list[Step], Families | None]]:
    """Stretches with their quantities at each cut, and the steps between them with None."""
    start = gap = 0
    while gap < len(steps):
        families = conserved_along(steps[start:]) if start < len(steps) else [[]]
        if len(families) <= SHORTEST and start < len(steps):
            start += 1
            continue
        between = steps[gap:start]
        yield between, [[]] * (len(between) + 1) if len(between) > LONGEST_GAP else None
        gap = start + len(families) - 1
        yield steps[start:gap], families
        start = gap


def _box(forms: Sequence[Polynomial], facts: Facts, state: Wires) -> list[Between]:
    """With the lattices of the wires that are on one."""
    return list(conditions_of(extents_of(forms, facts, state)))


def _at_outputs(p: Polynomial, size: int) -> Polynomial:
    return p.substitute(naming("x", variables("y", size)))


def _shifted(condition: Between, name: Polynomial, by: Between) -> Between:
    """`name` is within the sum of the two intervals."""
    ends = (condition.lo, by.lo), (condition.hi, by.hi)
    return Between(name, *(None if a is None or b is None else a + b for a, b in ends))


class _Stretch:
    """What holds at each cut, and how much each quantity may change between one and the next.

    The changes are bounded, not assumed to be 0, so a poor guess still gives a true contract.
    """

    def __init__(self, scout: Scout, steps: list[Step], families: Families) -> None:
        self._blocks, self._families = [step.block for step in steps], families
        entry = naming("x", scout.state)
        box = _box(steps[0].forms, scout.facts, scout.state)
        # The box bounds a quantity in one variable, at far less cost.
        tied = [q for q in families[0] if len(q.atoms) > 1]
        self._entry = box + [bounded(q, scout.facts, q.substitute(entry)) for q in tied]
        start = Scout(len(entry), stated(self._entry), {})
        levels = [bounded(q, start.facts, start.value(q)) for q in families[0]]
        self._boxes, self._levels, self._changes = [box], [levels], list[list[Between]]()
        self._needs_levels = False
        for index, step in enumerate(steps[1:]):
            self._advance(index, step.forms)
        self._advance(len(steps) - 1, variables("x", steps[-1].block.outputs))

    def _change(self, member: int, start: int, stop: int) -> Polynomial:
        after = _at_outputs(self._families[stop][member], self._blocks[stop - 1].outputs)
        return after - self._families[start][member]

    def _advance(self, index: int, forms: list[Polynomial]) -> None:
        block, box, levels = self._blocks[index], self._boxes[index], self._levels[index]
        names = [self._change(member, index, index + 1) for member in range(len(levels))]
        boxed = Scout(block.inputs, stated(box), {})
        # The quantities' own bounds are slow to use, but may be why a sum is never negative.
        for step in (boxed, Scout(block.inputs, stated(box + levels), {}))[self._needs_levels :]:
            step.through(block)
            changes = [bounded(name, step.facts, step.value(name)) for name in names]
            if all(change.lo == change.hi == 0 for change in changes):
                break
            self._needs_levels = True
        facts = boxed.facts if step.inputs == boxed.inputs else step.facts
        self._boxes.append(_box(forms, facts, step.state))
        self._levels.append(list(map(_shifted, levels, self._families[index + 1], changes)))
        self._changes.append(changes)

    def _holding(self, cut: int) -> list[Between]:
        return self._boxes[cut] + (self._levels[cut] if self._needs_levels else [])

    def promised(self, hints: dict[Block, Contract], start: int, stop: int) -> Block:
        """The block from one cut to another. Its contract and those inside it go into `hints`."""
        block = self._blocks[start]
        if stop > start + 1:
            cuts = sorted({start + (stop - start) * k // FAN for k in range(FAN + 1)})
            block = blocks.Sequence([self.promised(hints, a, b) for a, b in pairwise(cuts)])
        shows = []
        for member, changes in enumerate(zip(*self._changes[start:stop], strict=True)):
            total = Between(self._change(member, start, stop), ZERO, ZERO)
            for change in changes:
                total = _shifted(total, total.value, change)
            shows.append(total)
        outputs = naming("x", variables("y", block.outputs))
        whole = stop - start == len(self._blocks)
        shows += (
            c.substitute(outputs) for c in (self._holding(stop) if whole else self._boxes[stop])
        )
        hints[block] = Contract(
            stated(self._entry if whole else self._holding(start)), stated(shows)
        )
        return block


def in_stretches(scout: Scout, stages: Sequence[Block], points: list[Point]) -> list[Block]:
    """The stages, grouped into blocks whose contracts go into the scout's hints."""
    steps, parts = _steps(stages, points), list[Block]()
    if any(len(step.kinks) > MAX_KINKS for step in steps):
        return list(stages)
    for own, families in _divided(steps):
        if own and families is not None:
            found = [_Stretch(scout, own, families).promised(scout.hints, 0, len(own))]
        else:
            found = [step.block for step in own]
        for block in found:
            scout.through(block)
        parts += found
    return parts
