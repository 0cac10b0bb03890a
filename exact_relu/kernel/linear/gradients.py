"""Bounds on the gradients of a network, by a tree of cases on its neurons.

As relu(z) = (z + |z|) / 2, every value is an affine function of the inputs and of the |z| of the
undecided neurons before it. The gradient of |z| is that of z up to its sign, so the triangle
inequality bounds each entry of a gradient from those of the earlier ones.

Theorem. If every leaf of a tree of cases is empty or has a bound, no cell's gradient is above the
bounds. For the leaves cover the box but for finitely many hyperplanes, so each cell meets one.
"""

from collections.abc import Sequence
from math import lcm
from operator import mul
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpz_mat

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.errors import require
from exact_relu.kernel.limits import MAX_GRADIENT_TERMS
from exact_relu.kernel.linear.cells import require_few_values
from exact_relu.kernel.linear.matrices import matrix_layers
from exact_relu.kernel.linear.polytope import Form
from exact_relu.kernel.numbers import Index, Rational
from exact_relu.kernel.trees import replay

Norm: TypeAlias = Literal["1", "2", "inf"]
Rows: TypeAlias = list[list[int]]
"""For each neuron, scaled: its coefficients of the inputs, of 1, and of each undecided |z|."""
Multipliers: TypeAlias = tuple[tuple[Index, Rational], ...]
Hint: TypeAlias = Index | Literal["bound"] | Multipliers
Cases: TypeAlias = tuple[Hint, ...]
"""A tree in preorder: a neuron, then its inactive and its active case; or a leaf."""

DUAL: dict[Norm, Norm] = {"1": "inf", "2": "2", "inf": "1"}


def squared_norm(vector: Sequence[Rational | int], norm: Norm) -> Rational | int:
    """Norms are compared by their squares, which are rational."""
    if norm == "2":
        return sum(map(mul, vector, vector))
    return (sum(map(abs, vector)) if norm == "1" else max(map(abs, vector), default=0)) ** 2


class Case(NamedTuple):
    """The points at which all the `sides` are positive. There `layer` has these affine `rows`.

    Its neurons in the set `fixed` are known to be `active`, or not to be.
    """

    layer: int
    rows: Rows
    fixed: int = 0
    active: int = 0
    sides: tuple[Form, ...] = ()

    def halves(self, neuron: int) -> tuple["Case", "Case"]:
        """Where a neuron of the layer is negative, and where it is positive."""
        form, bit = tuple(map(int, self.rows[neuron])), 1 << neuron
        both = self._replace(fixed=self.fixed | bit)
        inactive = both._replace(sides=(*self.sides, tuple(-entry for entry in form)))
        return inactive, both._replace(active=self.active | bit, sides=(*self.sides, form))


class Relaxed(NamedTuple):
    case: Case
    """The same case at its first layer with undecided neurons, or else at the outputs."""
    undecided: list[int]
    """Those neurons. Their arguments are not constant."""
    square: Rational | None = None
    """At least each output's squared gradient, and the greatest if nothing is undecided."""
    steepest: Sequence[int] = ()
    """The row of the output that has that bound."""
    gradients: Sequence[list[int]] = ()
    """For each undecided neuron of any layer, bounds on the entries of its gradient."""


def _signs(case: Case, centre: list[int], radii: list[int]) -> tuple[int, dict[int, int]]:
    """The active neurons of the layer, and half a bound on |z| for each undecided one."""
    active, heights = case.active, {}
    for neuron, row in enumerate(case.rows):
        if not case.fixed >> neuron & 1:
            middle, radius = sum(map(mul, row, centre)), sum(map(mul, map(abs, row), radii))
            if abs(middle) < radius:
                heights[neuron] = (abs(middle) + radius + 1) // 2
            elif middle > 0:
                active |= 1 << neuron
    return active, heights


def _gradient_bounds(rows: Rows, earlier: Rows, inputs: int) -> Rows:
    """For each row, bounds on its gradient's entries, given those of the |z| that it uses."""
    own = [list(map(abs, row[:inputs])) for row in rows]
    if not rows or not earlier:
        return own
    weights = fmpz_mat([list(map(abs, row[inputs + 1 :])) for row in rows])
    return (fmpz_mat(own) + weights * fmpz_mat(earlier)).tolist()


class Gradients:
    """The gradients of layers on a box with no pinned input, measured in the norm `dual`."""

    def __init__(self, layers: Sequence[Affine], box: Box, dual: Norm) -> None:
        require_few_values((widest := max(layer.outputs for layer in layers)) * len(box))
        self.layers, self.box, self.dual = matrix_layers(layers), box, dual
        self._most = MAX_GRADIENT_TERMS // widest
        unit = 2 * lcm(*(int(end.denominator) for ends in box for end in ends))
        self._centre = [*(int((lo + hi) / 2 * unit) for lo, hi in box), unit]
        self._radii = [*(int((hi - lo) / 2 * unit) for lo, hi in box), 0]
        self.whole = Case(0, self.layers[0].forms())

    def relaxed(self, case: Case, most: int = MAX_GRADIENT_TERMS) -> Relaxed:
        """The case's first undecided neurons, and its bound unless over `most` are undecided."""
        inputs, centre, radii = len(self.box), list(self._centre), list(self._radii)
        first, undecided, one, gradients = case, list[int](), 1, list[list[int]]()
        for layer in self.layers[case.layer + 1 :]:
            checkpoint()
            active, heights = _signs(case, centre, radii)
            if not undecided:
                first, undecided = case, list(heights)
            if len(gradients) + len(heights) > min(most, self._most):
                return Relaxed(first, undecided)
            gradients += _gradient_bounds([case.rows[i] for i in heights], gradients, inputs)
            # Each new |z| lies in [0, 2 * height]. To keep (z + |z|) / 2 whole, all is doubled.
            old, padding, factor = len(radii), [0] * len(heights), 2 if heights else 1
            centre, radii = [*centre, *heights.values()], [*radii, *heights.values()]
            zero, one = [0] * len(radii), one * factor
            values = [
                [entry * factor for entry in row] + padding if active >> i & 1 else zero
                for i, row in enumerate(case.rows)
            ]
            for column, i in enumerate(heights, old):
                values[i] = [*case.rows[i], *zero[old:column], 1, *zero[column + 1 :]]
            rows = layer.after(values, [*zero[:inputs], one, *zero[inputs + 1 :]])
            case = Case(case.layer + 1, rows, sides=case.sides)
        bounds = _gradient_bounds(case.rows, gradients, inputs)
        square, steepest = max(
            (int(squared_norm(bound, self.dual)) / (one * scale) ** 2, row)
            for bound, scale, row in zip(bounds, self.layers[-1].scales, case.rows, strict=True)
        )
        return Relaxed(first if undecided else case, undecided, square, steepest, gradients)

    def is_empty(self, case: Case, multipliers: Multipliers) -> bool:
        """Whether this positive combination of the case's sides is nowhere positive on the box."""
        if not multipliers or not all(0 <= i < len(case.sides) and m > 0 for i, m in multipliers):
            return False
        terms = ([multiplier * entry for entry in case.sides[i]] for i, multiplier in multipliers)
        row = list(map(sum, zip(*terms, strict=True)))
        return sum(map(mul, row, self._centre)) + sum(map(mul, map(abs, row), self._radii)) <= 0

    def _branch(self, hint: Hint, case: Case) -> tuple[Case, Case] | None:
        if not isinstance(hint, int):
            return None
        relaxed = self.relaxed(case, most=0)
        require(hint in relaxed.undecided, f"neuron {hint} is not undecided in this case")
        return relaxed.case.halves(hint)

    def check_cases(self, cases: Cases, square: Rational) -> None:
        """Raise `InvalidCertificate` unless the tree shows that no squared gradient is larger."""
        for done, (hint, case) in enumerate(replay(cases, self.whole, self._branch)):
            progress("checking cases", done, len(cases) // 2 + 1)
            if isinstance(hint, tuple):
                require(self.is_empty(case, hint), "multipliers do not show that a case is empty")
            else:
                bound = self.relaxed(case).square
                require(bound is not None and bound <= square, "a case's gradient may be too large")
