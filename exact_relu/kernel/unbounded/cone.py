"""Rule `cone`: linear conditions hold on an unbounded domain.

Theorem. Shift and scale the inputs so that each ranges over R, [0, inf), [0, 1] or {0}. Multiply
every bias of the network f, and every constant of a failure, by a new input t. For t > 0 the new
network is t f(u/t), as ReLU commutes with positive factors. So a failure happens at x exactly if
the new one, with the further row t > 0, happens at (t, tx) for one such t, and then for all.
Take t = 1/max(1, |x_0|, |x_1|, ...). Then (t, tx) is in a cube, and either t = 1, so that x is in a
box called the *core*, or it is on a *face* of the cube where an unbounded input is 1 or -1.
"""

from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Domain, Judgement, Premises, Step, inside
from exact_relu.kernel.linear.failures import Failure, failures
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational

LINE: Any = (-inf, inf)


def require_exact(block: Block) -> None:
    require(block.is_exact, "an unbounded domain is not for curves, or for rounded runs")


class Side(NamedTuple):
    """An input is origin + unit u/t, for a u in `span`. It is unbounded towards the `exits`."""

    origin: Rational
    unit: Rational
    span: Interval
    exits: tuple[Rational, ...]

    @staticmethod
    def of(lo: Rational, hi: Rational) -> "Side":
        if (lo, hi) == LINE:
            return Side(ZERO, ONE, (-ONE, ONE), (-ONE, ONE))
        if hi == inf:
            return Side(lo, ONE, (ZERO, ONE), (ONE,))
        if lo == -inf:
            return Side(hi, ONE, (-ONE, ZERO), (-ONE,))
        return Side(lo, hi - lo, (ZERO, ONE if lo < hi else ZERO), ())


def homogeneous(layer: Affine) -> Affine:
    """x -> W x + b becomes (t, x) -> (t, W x + b t)."""
    pairs = zip(layer.rows, layer.bias, strict=True)
    rows = [sparse_row({0: bias} | {column + 1: w for column, w in row}) for row, bias in pairs]
    return Affine(layer.inputs + 1, (((0, ONE),), *rows), (ZERO,) * (layer.outputs + 1))


def homogeneous_block(first: Affine, *others: Affine) -> Block:
    """These layers with their biases times a new first input, which ReLU keeps if it is >= 0."""
    *hidden, last = map(homogeneous, (first, *others))
    return Layers([*hidden, Affine(last.inputs, last.rows[1:], last.bias[1:])])


class Chart:
    """A goal in the coordinates (t, u)."""

    def __init__(self, goal: Judgement) -> None:
        require_exact(goal.block)
        count = goal.block.inputs
        self.ranges = Domain.of((*inside((LINE,) * count), *goal.domain.conditions), count).bounds()
        self.goal, self.sides = goal, [Side.of(lo, hi) for lo, hi in self.ranges]
        units = tuple(sparse_row({axis: side.unit}) for axis, side in enumerate(self.sides))
        self.inputs = Affine(count, units, tuple(side.origin for side in self.sides))
        self.cube: Box = ((ZERO, ONE), *(side.span for side in self.sides))

    @cached_property
    def block(self) -> Block:
        first, *others = self.goal.block.layers
        return homogeneous_block(first.after(self.inputs), *others)

    @cached_property
    def failures(self) -> list[Failure]:
        """Each has the row t > 0, its own, and u <= t for each input that is bounded."""
        both = Affine.side_by_side([self.inputs, Affine.identity(self.goal.block.outputs)])
        caps = [((axis, -ONE),) for axis, s in enumerate(self.sides) if s.unit and not s.exits]
        found = []
        for way in failures(self.goal):
            own = way.rows.after(both)
            rows = Affine(own.inputs, (*own.rows, *caps), own.bias + (ONE,) * len(caps))
            found.append(Failure(homogeneous(rows), (True, *way.strict, *[False] * len(caps))))
        return found

    def core(self) -> Judgement:
        box = tuple(zip(*map(self.inputs, zip(*self.cube[1:], strict=True)), strict=True))
        domain = Domain(box, self.goal.domain.constraints)
        return Judgement(self.goal.block, domain, self.goal.shows)

    def faces(self) -> list[Box]:
        return [
            (*self.cube[:axis], (end, end), *self.cube[axis + 1 :])
            for axis, side in enumerate(self.sides, 1)
            for end in side.exits
        ]


class Cone(Step, tag="cone"):
    splits: tuple[Split, ...]
    """One for each face, or with no `core`, one for the whole cube."""
    core: Index | None = None
    """The premise that proves the goal on the core."""

    def prove(self, goal: Judgement, premise: Premises) -> None:
        chart = Chart(goal)
        boxes = [chart.cube] if self.core is None else chart.faces()
        require(len(self.splits) == len(boxes), "each face, or else the cube, needs one split")
        if self.core is not None:
            premise(self.core, chart.core())
        for box, split in zip(boxes, self.splits, strict=True):
            split.exclude(chart.block, box, chart.failures)
