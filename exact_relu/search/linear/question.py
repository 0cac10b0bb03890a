"""What a search is asked, and the best exact points that it has met."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from operator import mul
from typing import TYPE_CHECKING, Any

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import ZERO, Point, Rational, rational
from exact_relu.search.linear.limits import admitted, is_limit, limited, require_inhabited

if TYPE_CHECKING:
    from exact_relu.kernel.linear.cells import Cell


@dataclass
class Best:
    value: Rational
    point: Point


@dataclass
class Question:
    """Exclude some failures, or find a point at which one happens."""

    block: Block
    ways: Sequence[Failure]
    counterexample: Point | None = None

    def levels(self) -> list[Rational]:
        """How far each failure's one row has been lowered since the search began."""
        return [ZERO] * len(self.ways)

    def marks(self) -> list[Rational]:
        """What each failure's least row must reach for a point to be of interest."""
        return self.levels()

    def failures(self) -> list[Failure]:
        return list(self.ways)

    def examine(self, cells: Iterable["Cell"]) -> None:
        """Take note of the points of these cells that matter."""
        from exact_relu.kernel.linear.by_cells import failing_point

        points = (failing_point(cell, way) for cell in cells for way in self.ways)
        if point := next(filter(None, points), None):
            self.offer(point)

    def offer(self, point: Point) -> bool:
        """Take note of a point, and say whether a failure happened there."""
        outputs = self.block.enclosure(point)
        if happened := any(way.happens(point, outputs) for way in self.ways):
            self.counterexample = point
        return happened

    def offer_near(self, box: Box, shares: Iterable[float]) -> bool:
        """Offer the point at these shares of the box, in the model's input type if that will do."""
        point = point_in(box, shares)
        typed = point if self.wants_extremes() else in_input_type(self.block, box, point)
        return self.offer(typed) or (typed != point and self.offer(point))

    def begin(self, box: Box) -> None:
        """Deal with what needs no search: a failure with no rows happens everywhere."""
        if not all(way.strict for way in self.ways):
            self.offer(_centre(box))

    def wants_extremes(self) -> bool:
        return False

    def findings(self) -> list[Point]:
        return [] if self.counterexample is None else [self.counterexample]

    def fork(self) -> "Question":
        return replace(self)


@dataclass
class Climb(Question):
    """Find the greatest value of each group of rows: a failure is to beat its group's record.

    With `bound` that is the only value to beat, and with `rtol` a record is beaten only by so much.
    """

    groups: Sequence[int] = ()
    bound: Rational | None = None
    rtol: Rational = ZERO
    records: dict[int, Best] = field(default_factory=dict)
    limits: Failure | None = None
    """The domain's constraints, which follow the one row of each failure."""

    @staticmethod
    def of(block: Block, where: Constraints, **fields: Any) -> "Climb":
        """On the signed outputs."""
        limits = limits_of(where, block)
        ways = limited(signed_outputs(block), limits)
        return Climb(block, ways, limits=limits if where else None, **fields)

    def level(self, group: int) -> Rational:
        value = self.records[group].value
        return value + abs(value) * self.rtol if self.bound is None else self.bound

    def levels(self) -> list[Rational]:
        return list(map(self.level, self.groups))

    def marks(self) -> list[Rational]:
        return [self.records[group].value for group in self.groups]

    def failures(self) -> list[Failure]:
        return lowered(self.ways, self.levels(), self.block.inputs)

    def examine(self, cells: Iterable["Cell"]) -> None:
        for cell in filter(None, map(self._clipped, cells)):
            for point, outputs in zip(cell.polytope.points(), corner_values(cell), strict=True):
                self._compare(point, outputs)
            if self.counterexample is not None:
                return

    def _clipped(self, cell: "Cell") -> "Cell | None":
        from exact_relu.kernel.linear.by_cells import forms_on

        for form in forms_on(cell, self.limits.rows) if self.limits else ():
            if (part := cell.polytope.clip(form)) is None:
                return None
            cell = copy(cell)
            cell.polytope = part
        return cell

    def offer_near(self, box: Box, shares: Iterable[float]) -> bool:
        if self.limits is None:
            return super().offer_near(box, shares)
        point = admitted(point_in(box, shares), box, self.limits)
        return point is not None and self.offer(point)

    def offer(self, point: Point) -> bool:
        if self.limits and not self.limits.happens(point, ()):
            return False
        before = self.levels() if self.records else None
        self._compare(point, self.block(point))
        return self.counterexample is not None or self.levels() != before

    def _compare(self, point: Point, outputs: Point) -> None:
        values = (*point, *outputs)
        for way, group in zip(self.ways, self.groups, strict=True):
            value, *_ = way.rows(values)
            if group not in self.records or value > self.records[group].value:
                self.records[group] = Best(value, point)
                if self.bound is not None and value > self.bound:
                    self.counterexample = point

    def begin(self, box: Box) -> None:
        self.offer(_centre(box) if self.limits is None else require_inhabited(box, self.limits))

    def wants_extremes(self) -> bool:
        return self.bound is None

    def findings(self) -> list[Point]:
        return [record.point for record in self.records.values()]

    def fork(self) -> "Climb":
        return replace(self, records=dict(self.records))


def corner_values(cell: "Cell") -> list[Point]:
    """The outputs at each vertex, in the order of `polytope.vertices`."""
    vertices = cell.polytope.vertices
    return [tuple([sum(map(mul, row, v), ZERO) / v[-1] for row in cell.maps]) for v in vertices]


def _centre(box: Box) -> Point:
    return tuple((lo + hi) / 2 for lo, hi in box)


def lowered(ways: Sequence[Failure], levels: Sequence[Rational], inputs: int) -> list[Failure]:
    """Each failure, with its level taken from every row that is no limit."""

    def one(way: Failure, level: Rational) -> Failure:
        pairs = zip(way.rows.bias, is_limit(way, inputs), strict=True)
        bias = tuple(own if stays else own - level for own, stays in pairs)
        return Failure(Affine(way.rows.inputs, way.rows.rows, bias), way.strict)

    return list(map(one, ways, levels))


def signed_outputs(block: Block) -> list[Failure]:
    """-y0 > 0, y0 > 0, -y1 > 0, ...: the order in which `outputs_between` can fail."""
    size = block.inputs + block.outputs
    return [
        Failure(Affine(size, (((column, Rational(sign)),),), (ZERO,)), (True,))
        for column in range(block.inputs, size)
        for sign in (-1, 1)
    ]


def in_input_type(block: Block, box: Box, point: Point) -> Point:
    """The nearest point of the box that a model's runtime can be given, as far as there is one."""
    if (name := getattr(block, "type", "")) not in ("float16", "float32", "float64"):
        return point
    import numpy as np

    with np.errstate(all="ignore"):
        nearest = np.array([min(max(x, -(2**1000)), 2**1000) for x in point], float).astype(name)
        choices = [nearest, np.nextafter(nearest, np.inf), np.nextafter(nearest, -np.inf)]
    return tuple(
        next((Rational(x) for x in floats if lo <= x <= hi), exact)
        for floats, (lo, hi), exact in zip(np.transpose(choices).tolist(), box, point, strict=True)
    )


def point_in(box: Box, shares: Iterable[Any]) -> Point:
    """The point that is these shares of the way along the box's free inputs."""
    point = [lo for lo, _ in box]
    for index, share in zip(free_inputs(box), shares, strict=True):
        point[index] += (box[index][1] - box[index][0]) * rational(share)
    return tuple(point)
