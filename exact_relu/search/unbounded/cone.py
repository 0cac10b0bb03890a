"""Finding `cone` steps, counterexamples and rays."""

from collections.abc import Iterator, Sequence

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box, contains, free_inputs
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.judgement import Constraints, Judgement, Step
from exact_relu.kernel.linear.failures import Failure, Never, failures
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.unbounded.cone import Chart, Cone
from exact_relu.kernel.unbounded.domains import domain_of
from exact_relu.network.domain import box_around
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS
from exact_relu.search.linear.folding import fold_step
from exact_relu.search.linear.question import Question, in_input_type
from exact_relu.search.linear.walking import Walking

FEW_FACES, MAX_FACES = 4, 32
FEW_NEURONS = 32
PLACES = 0, 1, 2, 4, 8
"""A counterexample is rounded to the fewest of these decimal places that leave it one."""


class Saturated(Walking):
    """A network that is bounded far out is flat on large sets, where floats can close no box."""

    def suits_a_walk(self) -> bool:
        return len(free_inputs(self.box)) <= MAX_CELL_INPUTS or super().suits_a_walk()


def _split(question: Question, box: Box, careful: bool) -> Split | Point:
    return Saturated(question, box).run(careful) or question.findings()[0]


def _is_whole(chart: Chart) -> bool:
    """Every neuron crosses the cube's apex, so halving needs the faces. Cases and walks do not."""
    exits = sum(len(side.exits) for side in chart.sides)
    if not FEW_FACES < exits <= MAX_FACES:
        return exits > MAX_FACES
    search = Walking(Question(chart.block, ()), chart.cube)
    return search.neurons <= FEW_NEURONS or search.suits_a_walk()


def _steps(chart: Chart, careful: bool) -> list[Step] | Point:
    steps, splits = list[Step](), []
    if not (whole := _is_whole(chart)):
        core = chart.core()
        question, box = Question(core.block, failures(core)), core.domain.bounds()
        step = fold_step(question, box) or Saturated(question, box).run(careful)
        if step is None or question.counterexample:
            return question.findings()[0]
        steps.append(step)
    for box in [chart.cube] if whole else chart.faces():
        if isinstance(found := _split(Question(chart.block, chart.failures), box, careful), tuple):
            return tuple(chart.inputs([u / found[0] for u in found[1:]]))
        splits.append(found)
    return [*steps, Cone(tuple(splits), None if whole else 0)] if splits else steps


def _shorter(block: Block, box: Box, point: Point) -> Iterator[Point]:
    """Points near this one, each in the model's input type and then as it is."""
    scales = (10**places for places in PLACES)
    for own in *(tuple(Rational(round(x * s), s) for x in point) for s in scales), point:
        yield from (in_input_type(block, box_around(box, own), own), own)


def find_steps(goal: Judgement, careful: bool = True) -> list[Step] | Point:
    """Steps that prove a judgement of linear conditions, or an input at which it is false."""
    if isinstance(found := _steps(chart := Chart(goal), careful), list):
        return found
    question, box = Question(goal.block, failures(goal)), chart.ranges
    return next(
        x for x in _shorter(goal.block, box, found) if contains(box, x) and question.offer(x)
    )


def point_of(box: Box, where: Constraints) -> Point:
    """A point of the domain, which the user's constraints may have left empty."""
    nothing = Layers([Affine(len(box), ((),), (ZERO,))])
    domain = domain_of(box, where)
    if isinstance(found := find_steps(Judgement(nothing, domain, (Never(()),))), list):
        raise InputError("where: no input of the domain meets these constraints")
    return found


def _at_infinity(ways: Sequence[Failure]) -> list[Failure]:
    """Without their first row, t > 0."""
    return [
        Failure(Affine(way.rows.inputs, way.rows.rows[1:], way.rows.bias[1:]), way.strict[1:])
        for way in ways
    ]


def find_direction(goal: Judgement) -> Point | None:
    """One in which a bound on the outputs fails by ever more, if there is any."""
    chart = Chart(goal)
    question = Question(chart.block, _at_infinity(chart.failures))
    for _, *box in [chart.cube] if _is_whole(chart) else chart.faces():
        if isinstance(found := _split(question, ((ZERO, ZERO), *box), True), tuple):
            return found[1:]
    return None
