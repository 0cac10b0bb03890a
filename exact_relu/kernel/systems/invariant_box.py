"""Where the states can go, and how a difference between two runs dies away.

Write next(h, u) = A h + d(h, u), for any matrix A. Then for any number m of steps

    h[t] = A^m h[t - m] + the sum over k < m of A^k d[t - k].

Theorem. If a box holds the right side for all earlier states in the box, and does so from the
initial state during the first m steps, then the states never leave it. This is an induction on
time, and `Loop` is the same one for the difference of two runs.

With A = 0 and m = 1 this is the usual contraction argument.
Another A lets the signs of an oscillation cancel.
"""

from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import TypeAlias

from exact_relu.kernel.box import Box, includes, require_box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.operations import add, hull, multiply
from exact_relu.kernel.limits import MAX_POWER_BITS, MAX_STEPS
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Index,
    Point,
    Rational,
    bit_size,
    power,
    within_size,
)
from exact_relu.kernel.systems.model import Model
from exact_relu.kernel.systems.sensitivity import (
    Grids,
    Sensitivity,
    padded,
    remainder_range,
    shortened,
)

Matrix: TypeAlias = tuple[Point, ...]


class Settling(Record):
    """A box that the states never leave, with A, m, and the grids on which to bound formulas."""

    box: Box
    linear: Matrix = ()
    steps: Index = 1
    grids: Grids = ()
    """For the `next` formulas, and then the outputs."""


def applied(matrix: Sequence[Sequence[Rational]], vector: Sequence[Rational]) -> Point:
    return tuple(within_size(sum(map(mul, row, vector), ZERO)) for row in matrix)


def times(left: Matrix, right: Matrix) -> Matrix:
    columns = list(zip(*right, strict=True))
    return tuple(applied(columns, row) for row in left)


def unit_matrix(size: int) -> Matrix:
    return tuple(tuple(ONE * (i == j) for j in range(size)) for i in range(size))


def _image(matrix: Matrix, box: Box, shift: Box) -> Box:
    return tuple(
        reduce(add, (multiply((a, a), side) for a, side in zip(row, box, strict=True)), start)
        for row, start in zip(matrix, shift, strict=True)
    )


class Dynamics:
    """A model's states, with the powers of A."""

    def __init__(self, model: Model, settling: Settling) -> None:
        size = len(model.states)
        self.model = model
        self.linear = settling.linear or ((ZERO,) * size,) * size
        square = len(self.linear) == size and all(len(row) == size for row in self.linear)
        require(square, "the linear part needs a row and a column for each state")
        require(1 <= settling.steps <= MAX_STEPS, f"the steps are not from 1 to {MAX_STEPS:,}")
        self.powers, bits = [unit_matrix(size)], 0
        for _ in range(settling.steps):
            checkpoint()
            self.powers.append(times(self.linear, self.powers[-1]))
            bits += sum(256 + bit_size(entry) for row in self.powers[-1] for entry in row)
            require(bits <= MAX_POWER_BITS, "the powers of the linear part are too long")

    def reached(self, box: Box, grids: Grids) -> Box:
        """A box around every state whose predecessors were all in `box`.

        Before m steps have passed, the sum starts from the initial state, and later from `box`.
        """
        variables = self.model.box(box)
        pushes = tuple(
            remainder_range(formula, variables, row, grid)
            for formula, row, grid in zip(self.model.next, self.linear, padded(grids), strict=False)
        )
        start = tuple((value, value) for value in self.model.initial)
        reached, pushed = start, tuple((ZERO, ZERO) for _ in box)
        for step, matrix in enumerate(self.powers[:-1], 1):
            checkpoint()
            pushed = tuple(
                (-shortened(-lo), shortened(hi)) for lo, hi in _image(matrix, pushes, pushed)
            )
            origin = box if step == len(self.powers) - 1 else start
            reached = tuple(map(hull, reached, _image(self.powers[step], origin, pushed)))
        return reached

    def require_invariant(self, box: Box, grids: Grids) -> None:
        require_box(box, len(self.model.states))
        stays = includes(box, self.reached(box, grids))
        require(stays, "the states are not shown to stay in their box")

    def remainders(self, box: Box, grids: Grids, *, inputs_move: bool) -> list[Sensitivity]:
        """The sensitivities of d, for states in the box."""
        variables = self.model.box(box)
        moving = len(variables if inputs_move else box)
        return [
            Sensitivity(formula, variables, row, grid, moving)
            for formula, row, grid in zip(self.model.next, self.linear, padded(grids), strict=False)
        ]


class Loop:
    """The induction step for two runs whose inputs l steps ago differ by at most rate^-l.

    If it `holds` for some radii, then their states l steps ago differ by at most radii * rate^-l.
    At the rate 1, one run may also be pushed by `pushes` at every step.
    """

    def __init__(self, dynamics: Dynamics, remainders: list[Sensitivity], rate: Rational) -> None:
        require(0 < rate <= 1, "a rate must lie in (0, 1]")
        self.model, self.remainders, self.rate = dynamics.model, remainders, rate
        # These become |A^m| / rate^m, and the sum of |A^k| / rate^k over k < m.
        self.carried = self.summed = tuple((ZERO,) * len(remainders) for _ in remainders)
        growth = ONE
        for matrix in dynamics.powers:
            checkpoint()
            self.summed = tuple(
                tuple(shortened(a + b) for a, b in zip(*rows, strict=True))
                for rows in zip(self.summed, self.carried, strict=True)
            )
            self.carried = tuple(tuple(shortened(abs(a)) * growth for a in row) for row in matrix)
            growth = shortened(growth / rate)

    def changes(self, radii: Point) -> Point:
        """How much each variable of a `next` formula may differ."""
        earlier = (radius / self.rate for radius in radii)
        return self.model.for_next(earlier, ZERO, lambda _, lag: power(self.rate, -lag))

    def holds(self, radii: Point, pushes: Point) -> bool:
        if len(radii) != len(self.remainders) or any(radius < 0 for radius in radii):
            return False
        changes = self.changes(radii)
        fresh = [of(changes) + push for of, push in zip(self.remainders, pushes, strict=True)]
        terms = zip(applied(self.carried, radii), applied(self.summed, fresh), radii, strict=True)
        return all(old + new <= radius for old, new, radius in terms)
