"""An inexact graph in floats: its ideal values, and points that a run can be given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.block import relu
from exact_relu.kernel.graph.nodes import Node
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Type, approximately
from exact_relu.kernel.inexact.bands import Banded
from exact_relu.kernel.inexact.heads import ArgMax, Head, Softmax
from exact_relu.kernel.inexact.nodes import Function, Product
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.linear.failures import Failure
from exact_relu.kernel.numbers import Point, Rational, ceil, floor, readable
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.search.error.sampling import sample
from exact_relu.search.linear.floats import FloatProblem, Thrifty
from exact_relu.search.linear.limits import admitted, shared_limits

TRIAL_COST = 2**21


@singledispatch
def bend(node: Node, x: Array) -> Array:
    """The value of a node that is not linear, approximately."""
    return relu(node, x)


@singledispatch
def pulled_back(node: Node, x: Array, c: Array) -> Array:
    return c * (x > 0)


@bend.register
def _function(node: Function, x: Array) -> Array:
    return sample(node.formula, [x])


@pulled_back.register
def _function_slope(node: Function, x: Array, c: Array) -> Array:
    step = 2.0**-20 * abs(x) + 2.0**-40
    return c * (bend(node, x + step) - bend(node, x - step)) / (2 * step)


@bend.register
def _product(node: Product, x: Array) -> Array:
    return np.multiply(*np.split(x, 2, axis=-1))


@pulled_back.register
def _product_slope(node: Product, x: Array, c: Array) -> Array:
    return np.tile(c, 2) * np.roll(x, node.size, axis=-1)


def _log_shares(node: Head, x: Array) -> Array:
    """The logarithm of the softmax, with a row for each of the node's."""
    rows = x.reshape(-1, node.classes)
    rows = rows - rows.max(axis=1, keepdims=True)
    return rows - np.log(np.exp(rows).sum(axis=1, keepdims=True))


@bend.register
def _softmax(node: Softmax, x: Array) -> Array:
    logs = _log_shares(node, x).reshape(x.shape)
    return logs if node.logarithm else np.exp(logs)


@bend.register
def _argmax(node: ArgMax, x: Array) -> Array:
    return node.labels.floats[x.reshape(len(x), -1, node.classes).argmax(axis=2)]


@pulled_back.register
def _head_slope(node: Head, x: Array, c: Array) -> Array:
    """A label has no slope, so that of its mean under the softmax stands in."""
    shares = np.exp(_log_shares(node, x))
    c = c.reshape(len(shares), -1) * (node.labels.floats if isinstance(node, ArgMax) else 1)
    c = c if getattr(node, "logarithm", False) else c * shares
    return (c - shares * c.sum(axis=1, keepdims=True)).reshape(x.shape)


@dataclass
class _ThriftyBanded(Thrifty, Banded):
    pass


class InexactProblem(FloatProblem):
    plain, thrifty = Banded, _ThriftyBanded
    graph: Any

    def __init__(self, block: Block, box: Box, ways: Sequence[Failure]) -> None:
        super().__init__(block, box, ways)
        self.walls = shared_limits(ways, block.inputs)

    def bend(self, node: Node, read: Array) -> Array:
        return bend(node, read)

    def pulled_back(self, node: Node, read: Array, c: Array) -> Array:
        return pulled_back(node, read, c)

    def around(self, points: Array, most: int) -> Array:
        """These points and some near them, as rounding errors differ from one to the next."""
        count, random = min(most, TRIAL_COST // self.cost), np.random.default_rng(0)
        steps = random.uniform(-1, 1, (count, points.shape[1]))
        steps /= 2 ** random.uniform(2, 14, (count, 1))
        return np.vstack([points, np.clip(np.resize(points, steps.shape) + steps, 0, 1)])

    def shares_of(self, point: Point) -> Array:
        return np.clip((approximately(point) - self.origin)[self.free] / self.extent, 0, 1)

    def stated(self, points: Array) -> Iterator[tuple[Point, Box | None]]:
        """Exact inputs near these points, with their enclosed outputs. Or some that overflow."""
        return self._stated(self.exact_inputs(self.projected(points)))

    def _stated(self, inputs: list[Point]) -> Iterator[tuple[Point, Box | None]]:
        try:
            los, his = self.graph.enclosures(np.array(inputs, object)) if inputs else ((), ())
        except Overflowed:
            halves = (inputs[::2], inputs[1::2]) if inputs[1:] else ()
            yield from (run for half in halves for run in self._stated(half) if run[1] is None)
            yield from [] if halves else [(inputs[0], None)]
            return
        for point, lo, hi in zip(inputs, los, his, strict=True):
            yield point, tuple(zip(lo, hi, strict=True))

    def exact_inputs(self, points: Array) -> list[Point]:
        """The nearest inputs of the input type in the box, but for those that break a limit."""
        inputs, kind = rationals(self.inputs_at(points)), input_type(self.graph)
        found: Iterable[Point | None] = map(tuple, of_type(inputs, self.box, kind).tolist())
        if kind == "rational":
            found = (admitted(point, self.box, self.walls) for point in found if point)
        return [point for point in found if point and self.walls.happens(point, ())]


def of_type(inputs: Array, box: Box | None, kind: Type) -> Array:
    """The nearest inputs that are of the type, and in the box if there is one."""
    if kind != "rational":
        inputs = np.asarray(np.frompyfunc(_format(kind).round, 1, 1)(inputs))
    return inputs if box is None else np.clip(inputs, *np.array(typed_box(box, kind), object).T)


def input_type(block: Any) -> Type:
    """That of a run's inputs. A graph that rounds nothing takes any number."""
    return block.type if block.roundings else "rational"


def _format(kind: Type) -> NumberFormat:
    return NumberFormat.named(kind if kind in FLOAT_FIELDS else "fixed:0")


def typed_box(box: Box, kind: Type) -> Box:
    """The least box that has all the numbers of the type that this one has."""
    if kind == "rational":
        return box
    numbers, sides = _format(kind), []
    limits = (-numbers.limit, numbers.limit) if numbers.limit else _integer_limits(kind)
    for lo, hi in box:
        start, end = max(lo, limits[0]), min(hi, limits[1])
        steps = numbers.step_at(start), numbers.step_at(end)
        sides.append((ceil(start / steps[0]) * steps[0], floor(end / steps[1]) * steps[1]))
        if sides[-1][0] > sides[-1][1]:
            raise InputError(
                f"a run takes inputs of the type {kind}, and none lies in "
                f"[{readable(lo)}, {readable(hi)}]: widen that range"
            )
    return tuple(sides)


def _integer_limits(kind: Type) -> tuple[Rational, Rational]:
    return Rational(np.iinfo(kind).min), Rational(np.iinfo(kind).max)
