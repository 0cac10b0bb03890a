"""Bounds on the gradients of a network where some neurons are still undecided.

As relu(z) = (z + |z|) / 2, every value is an affine function of the inputs and of the |z| of the
undecided neurons before it. The gradient of |z| is that of z up to its sign, so the triangle
inequality bounds each entry of a gradient from those of the earlier ones.
"""

from collections.abc import Sequence
from math import isqrt, lcm
from operator import mul
from typing import Any, Literal, NamedTuple, TypeAlias

from flint import fmpz_mat

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.linear.cells import Walk, require_few_values
from exact_relu.kernel.linear.polytope import Polytope
from exact_relu.kernel.numbers import Rational

Norm: TypeAlias = Literal["1", "2", "inf"]
Forms: TypeAlias = list[list[Any]]
"""For each neuron of a layer, the integer coefficients of its scaled value."""

DUAL: dict[Norm, Norm] = {"1": "inf", "2": "2", "inf": "1"}
HULL_BITS = 24


def squared_norm(vector: Sequence[Any], norm: Norm) -> Any:
    """Norms are compared by their squares, which are rational."""
    if norm == "2":
        return sum(map(mul, vector, vector))
    return (sum(map(abs, vector)) if norm == "1" else max(map(abs, vector), default=0)) ** 2


def root_between(square: Rational, bits: int) -> tuple[Rational, Rational]:
    """Bounds on the square root, within a factor 1 + 2^-bits, and equal if it is rational."""
    top, bottom = int(square.numerator), int(square.denominator)
    if isqrt(top) ** 2 == top and isqrt(bottom) ** 2 == bottom:
        return (root := Rational(isqrt(top), isqrt(bottom))), root
    step = Rational(2) ** ((top.bit_length() - bottom.bit_length()) // 2 - bits - 2)
    steps = isqrt(int(square / step**2))
    return steps * step, (steps + 1) * step


class Stage(NamedTuple):
    """A layer's forms where all earlier neurons are decided, and bit sets of its own neurons."""

    layer: int
    forms: Forms
    decided: int = 0
    active: int = 0


class Relaxed(NamedTuple):
    stage: Stage
    """The first layer with undecided neurons, or else the output layer."""
    undecided: list[int]
    """Those neurons of it. Their forms are not constant."""
    square: Rational | None
    """At least each output's squared gradient, and the greatest if nothing is undecided."""
    influence: list[Any]
    """For each of those neurons, its share in that bound."""


def first_stage(walk: Walk) -> Stage:
    return Stage(0, walk.next_forms(walk.entrance()).tolist())


class Hull(NamedTuple):
    """The points x for which unit * x is within `radii` of the convex hull of `corners`."""

    unit: int
    corners: list[list[int]]
    radii: list[int]

    @staticmethod
    def of_box(box: Box) -> "Hull":
        unit = 2 * lcm(*(int(end.denominator) for ends in box for end in ends))
        centre = [int((lo + hi) / 2 * unit) for lo, hi in box]
        return Hull(unit, [centre], [int((hi - lo) / 2 * unit) for lo, hi in box])

    def around(self, polytope: Polytope) -> "Hull":
        """A hull with short numbers around a polytope, at a scale that suits this hull."""
        unit = self.unit << HULL_BITS
        corners = [[p * unit // vertex[-1] for p in vertex[:-1]] for vertex in polytope.vertices]
        return Hull(unit, corners, [1] * len(self.radii))


def _undecided_heights(
    stage: Stage, corners: list[list[int]], radii: list[int]
) -> tuple[int, dict[int, Any]]:
    """The neurons that are nowhere negative, and half a bound on |z| for the undecided ones."""
    active, heights = stage.active, {}
    neurons = [i for i in range(len(stage.forms)) if not stage.decided >> i & 1]
    forms = [stage.forms[i] for i in neurons]
    table = (fmpz_mat(forms) * fmpz_mat(corners).transpose()).tolist() if forms else []
    for i, form, values in zip(neurons, forms, table, strict=True):
        radius = sum(map(mul, map(abs, form), radii))
        lo, hi = min(values) - radius, max(values) + radius
        if lo < 0 < hi:
            heights[i] = (max(-lo, hi) + 1) // 2
        elif hi > 0:
            active |= 1 << i
    return active, heights


def _gradient_bounds(forms: Forms, earlier: Forms, inputs: int) -> Forms:
    """For each form, bounds on its gradient's entries, given those of the |z| that it uses."""
    own = [list(map(abs, form[:inputs])) for form in forms]
    if not forms or not earlier:
        return own
    weights = fmpz_mat([list(map(abs, form[inputs + 1 :])) for form in forms])
    return (fmpz_mat(own) + weights * fmpz_mat(earlier)).tolist()


def relax(walk: Walk, stage: Stage, hull: Hull, norm: Norm, most: int) -> Relaxed:
    """Bound the `norm` of the gradients on those cells in `hull` that agree with `stage`.

    There is no bound if more than `most` neurons are undecided.
    """
    inputs = len(hull.radii)
    # A form's columns are the inputs, the constant, and each |z|, which lies in [0, 2 * height].
    corners, radii = [[*corner, hull.unit] for corner in hull.corners], [*hull.radii, 0]
    first, undecided, one = stage, list[int](), 1
    gradients: Forms = []
    while stage.layer + 1 < len(walk.layers):
        checkpoint()
        require_few_values(walk.layers[stage.layer + 1].outputs * inputs)
        active, heights = _undecided_heights(stage, corners, radii)
        if not undecided:
            first, undecided = stage, list(heights)
        if len(gradients) + len(heights) > most:
            return Relaxed(first, undecided, None, [0] * len(undecided))
        gradients += _gradient_bounds([stage.forms[i] for i in heights], gradients, inputs)
        old, factor = len(radii), 2 if heights else 1
        corners = [[*corner, *heights.values()] for corner in corners]
        radii += heights.values()
        zero, padding, one = [0] * len(radii), [0] * len(heights), one * factor
        rows = [
            [entry * factor for entry in form] + padding if active >> i & 1 else zero
            for i, form in enumerate(stage.forms)
        ]
        for column, i in enumerate(heights, old):
            rows[i] = stage.forms[i] + padding
            rows[i][column] = 1
        rows.append([*zero[:inputs], one, *zero[inputs + 1 :]])
        stage = Stage(stage.layer + 1, walk.scaled(stage.layer + 1).after(rows).tolist())
    bounds = _gradient_bounds(stage.forms, gradients, inputs)
    outputs = zip(bounds, walk.scaled(stage.layer).scales, stage.forms, strict=True)
    square, worst = max(
        (int(squared_norm(bound, norm)) / (one * scale) ** 2, form)
        for bound, scale, form in outputs
    )
    shares = zip(worst[inputs + 1 :], gradients[: len(undecided)], strict=False)
    influence = [abs(weight) * sum(gradient) for weight, gradient in shares]
    return Relaxed(first if undecided else stage, undecided, square, influence)
