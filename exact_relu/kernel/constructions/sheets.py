"""Running a formula on all the nodes of a lattice at once, at the current precision."""

from collections.abc import Callable, Sequence
from operator import add, mul

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Ball, ball, finite
from exact_relu.kernel.formulas.series import apply
from exact_relu.kernel.numbers import Rational

Shape = tuple[int, ...]


class Sheet:
    """A ball at each node, stored once along the axes on which it does not depend."""

    def __init__(self, shape: Shape, values: list[Ball]) -> None:
        self.shape, self.values = shape, values

    def spread(self, shape: Shape) -> list[Ball]:
        values, size = self.values, 1
        for own, wanted in zip(self.shape[::-1], shape[::-1], strict=True):
            if own < wanted:
                runs = (values[n : n + size] * wanted for n in range(0, len(values), size))
                values = [value for repeated in runs for value in repeated]
            size *= wanted
        return values

    def _combined(self, operation: Callable, other: "Sheet | Ball | int") -> "Sheet":
        checkpoint()
        if not isinstance(other, Sheet):
            return Sheet(self.shape, [operation(value, other) for value in self.values])
        shape = tuple(map(max, self.shape, other.shape))
        return Sheet(shape, list(map(operation, self.spread(shape), other.spread(shape))))

    def __add__(self, other: "Sheet | Ball | int") -> "Sheet":
        return self._combined(add, other)

    def __mul__(self, other: "Sheet | Ball | int") -> "Sheet":
        return self._combined(mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def apply(self, function: str) -> "Sheet":
        return Sheet(self.shape, [apply(function, value) for value in self.values])


def axis_sheets(knots: Sequence[Sequence[Rational]]) -> list[Sheet]:
    """Each coordinate, as a function of the node."""
    flat = (1,) * len(knots)
    return [
        Sheet((*flat[:axis], len(own), *flat[axis + 1 :]), list(map(ball, own)))
        for axis, own in enumerate(knots)
    ]


def at_nodes(value: Sheet | Ball, shape: Shape) -> list[Ball]:
    """A finite ball for each node, in order."""
    sheet = value if isinstance(value, Sheet) else Sheet((1,) * len(shape), [value])
    return list(map(finite, sheet.spread(shape)))
