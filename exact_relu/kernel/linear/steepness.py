"""Two ways to visit every cell whose gradient may exceed a bound.

With few inputs the cells' vertices show which exist. With many, a tree of cases on neurons does,
and multipliers show that a case holds no cell.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.errors import require
from exact_relu.kernel.limits import MAX_GRADIENT_TERMS
from exact_relu.kernel.linear.cells import Node, Path, Walk, in_tasks, on_free_inputs
from exact_relu.kernel.linear.gradients import (
    DUAL,
    Hull,
    Norm,
    Relaxed,
    Stage,
    first_stage,
    relax,
    squared_norm,
)
from exact_relu.kernel.linear.pieces import exact_pieces
from exact_relu.kernel.linear.polytope import Form, Polytope
from exact_relu.kernel.numbers import Index, Point, Rational

Multipliers: TypeAlias = tuple[tuple[Index, Rational], ...]
Cases: TypeAlias = tuple[Index | Literal["bound"] | Multipliers, ...]
"""A tree in preorder: a neuron, then its inactive and its active case; or a leaf."""

LEAST_UNDECIDED, MOST_UNDECIDED = 3, 24
"""Between these, a bound on a node is likely both to hold and to cost less than its cells."""


class Steep(NamedTuple):
    """An output's gradient in the free inputs, with its squared norm and a point that has it."""

    square: Rational
    output: int
    gradient: Point
    point: Point


class Case(NamedTuple):
    """The cells on which the `sides` are positive. Their neurons are as `stage` says."""

    stage: Stage
    sides: tuple[Form, ...] = ()

    def split(self, relaxed: Relaxed, neuron: int) -> tuple["Case", "Case"]:
        """The inactive and the active case of a neuron of the first undecided layer."""
        require(neuron in relaxed.undecided, f"neuron {neuron} is not undecided in this case")
        layer, forms, decided, active = relaxed.stage
        form, bit = tuple(map(int, forms[neuron])), 1 << neuron
        below = tuple(-entry for entry in form)
        return (
            Case(Stage(layer, forms, decided | bit, active), (*self.sides, below)),
            Case(Stage(layer, forms, decided | bit, active | bit), (*self.sides, form)),
        )


class Gradients:
    """The gradients of a block in the inputs that a box leaves free, measured for an input norm."""

    def __init__(self, block: Block, box: Box, norm: Norm) -> None:
        self.layers, self.box = on_free_inputs(block, box)
        self.dual, self._hull = DUAL[norm], Hull.of_box(self.box)
        # The box's own vertices may be too many, so it is handed to the walk only when needed.
        self._walk = Walk(self.layers, Polytope.of_box(tuple((lo, lo) for lo, _ in self.box)))

    def whole(self) -> Case:
        return Case(first_stage(self._walk))

    def relaxed(self, case: Case, most: int = MAX_GRADIENT_TERMS) -> Relaxed:
        """The case's first undecided neurons, and its bound unless over `most` are undecided."""
        most = min(most, MAX_GRADIENT_TERMS // max(layer.outputs for layer in self.layers))
        return relax(self._walk, case.stage, self._hull, self.dual, most)

    def steepest_output(self, relaxed: Relaxed, point: Point) -> Steep:
        """For a case in which nothing is undecided."""
        layer, forms, _, _ = relaxed.stage
        outputs = zip(forms, self._walk.scaled(layer).scales, strict=True)
        maps = [tuple(int(entry) / scale for entry in form) for form, scale in outputs]
        return self.steepest(maps)._replace(point=point)

    def steepest(self, maps: Sequence[Point]) -> Steep:
        return max(
            Steep(Rational(squared_norm(row[:-1], self.dual)), output, row[:-1], ())
            for output, row in enumerate(maps)
        )

    def steeper(self, square: Rational) -> Iterator[Steep]:
        """Some gradients whose squares exceed `square`, with the greatest among them."""
        if len(self.box) == 1:
            yield from [steep] if (steep := max(self._along_line())).square > square else []
            return
        walk, total = Walk(self.layers, Polytope.of_box(self.box)), 0
        for count, found in in_tasks(partial(self._steeper_under, walk, square)):
            progress("checking gradients", total := total + count)
            yield from found

    def _along_line(self) -> Iterator[Steep]:
        for output, line in enumerate(exact_pieces(Layers(self.layers), self.box[0])):
            for (lo, left), (hi, right) in pairwise(zip(*line, strict=True)):
                slope = (right - left) / (hi - lo)
                yield Steep(slope**2, output, (slope,), ((lo + hi) / 2,))

    def _steeper_under(
        self, walk: Walk, square: Rational, paths: list[Path]
    ) -> tuple[tuple[int, list[Steep]], list[Path]]:
        cells, left = walk.explore(paths, partial(self._is_below, walk, square))
        found = []
        for cell in cells:
            checkpoint()
            if (steep := self.steepest(cell.maps)).square > square:
                square, found = steep.square, [steep._replace(point=cell.polytope.centre())]
        return (len(cells), found), left

    def _is_below(self, walk: Walk, square: Rational, node: Node) -> bool:
        expected = len(node.crossing) * (len(walk.layers) - 1 - node.layer)
        if not LEAST_UNDECIDED <= expected <= MOST_UNDECIDED:
            return False
        start = walk.starts[node.layer]
        crossing = sum(1 << (neuron - start) for neuron, _, _ in node.crossing)
        stage = Stage(node.layer, node.forms.tolist(), ~crossing, node.pattern >> start)
        hull = self._hull.around(node.polytope)
        bound = relax(walk, stage, hull, self.dual, MOST_UNDECIDED).square
        return bound is not None and bound <= square

    def is_empty(self, case: Case, multipliers: Multipliers) -> bool:
        """Whether this positive combination of the case's sides is nowhere positive on the box."""
        if not multipliers or not all(0 <= i < len(case.sides) and m > 0 for i, m in multipliers):
            return False
        terms = ([multiplier * entry for entry in case.sides[i]] for i, multiplier in multipliers)
        *slopes, constant = map(sum, zip(*terms, strict=True))
        ends = zip(slopes, self.box, strict=True)
        return constant + sum(max(slope * lo, slope * hi) for slope, (lo, hi) in ends) <= 0

    def check_cases(self, cases: Cases, square: Rational) -> None:
        """Raise `InvalidCertificate` unless the tree shows that no squared gradient is larger."""
        pending = [self.whole()]
        for index, node in enumerate(cases):
            progress("checking cases", index, len(cases))
            require(pending, "the tree of cases has nodes left over")
            case = pending.pop()
            if isinstance(node, int):
                pending += reversed(case.split(self.relaxed(case, most=0), node))
            elif isinstance(node, str):
                bound = self.relaxed(case).square
                require(bound is not None and bound <= square, "a case's gradient may be too large")
            else:
                require(self.is_empty(case, node), "multipliers do not show that a case is empty")
        require(not pending, "a case is not covered")
