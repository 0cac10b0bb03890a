"""The greatest values of a network's signed outputs on an unbounded domain."""

from collections.abc import Sequence
from itertools import chain, compress

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.judgement import Between, Constraints, Judgement, Step
from exact_relu.kernel.numbers import ZERO
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.unbounded.domains import Ray, domain_of
from exact_relu.network.domain import box_around
from exact_relu.search.linear.folding import fold_step
from exact_relu.search.linear.question import Best, Climb
from exact_relu.search.unbounded.cone import Saturated, find_direction, find_steps, point_of


def extremes(
    block: Block, box: Box, where: Constraints, groups: Sequence[int], careful: bool
) -> tuple[dict[int, Best], dict[int, Ray], list[Step]]:
    """For the groups of -y and of y: the greatest values that are finite, and rays for the others.

    The steps prove that no output beats a finite one. Such a value is attained, so a climb on ever
    larger boxes comes to it.
    """
    domain, rays, reach = domain_of(box, where), dict[int, Ray](), ZERO
    question = Climb.of(block, where, groups=[*groups] * block.outputs)
    question.offer(start := point_of(box, where))

    def bounded_in(kept: set[int]) -> Judgement:
        below, above = (question.level(group) if group in kept else None for group in groups)
        shows = (Between(y, below and -below, above) for y in variables("y", block.outputs))
        return Judgement(block, domain, tuple(shows))

    while isinstance(found := find_steps(bounded_in({*groups} - {*rays}), careful), tuple):
        if not reach:
            directions = {group: find_direction(bounded_in({group})) for group in {*groups}}
            rays = {group: Ray(start, own) for group, own in directions.items() if own}
            finite = [group not in rays for group in question.groups]
            if not any(finite):
                return {}, rays, []
            question.ways = list(compress(question.ways, finite))
            question.groups = list(compress(question.groups, finite))
        question.offer(found)
        part = box_around(box, found, reach + 1)
        if not fold_step(question, part):
            Saturated(question, part).run(careful)
        reach = max(map(abs, chain(*part)))
    return question.records, rays, found
