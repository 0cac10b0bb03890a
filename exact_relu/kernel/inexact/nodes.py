"""The nodes that are not rational and piecewise linear.

A *curve* is any node but a linear one or a ReLU. Given ranges for what it reads, it offers a
*band*: two affine maps between which its value lies. In a band, entry i of the value depends only
on entry i of each of the equal parts that it reads, so there are two slopes for each entry read.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.graph.nodes import Node, Scale
from exact_relu.kernel.graph.tensor import Array, Tensor
from exact_relu.kernel.inexact import chords, tanh
from exact_relu.kernel.inexact.bands import Band

BITS = 128
"""The precision of an enclosure at a point."""


class Enclosed(NamedTuple):
    """By box and entry: a band, and a range for the value."""

    band: Band
    lo: Array
    hi: Array


class Curve(Node, kw_only=True):
    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        """The range of the value, in rationals."""
        raise NotImplementedError

    def enclosed(self, lo: Array, hi: Array) -> Enclosed:
        """In floats. The range holds as it stands, and the band up to eight roundings."""
        raise NotImplementedError

    def slopes(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        """In floats, the range of the derivative by each entry that is read."""
        name = getattr(self, "formula", self.__struct_config__.tag)
        raise InputError(f"the slopes of this model's {name} cannot be bounded")

    def library_error(self, unit: float) -> float:
        """What a run may lose besides rounding the result, in a type of this unit roundoff."""
        raise InputError("runs are not defined for a model with this function")


_TANH, _SIGMOID = Formula("tanh(x)").program, Formula("sigmoid(x)").program


class Function(Curve, tag="function", kw_only=True):
    """A formula in x, of each entry. The graph has no value where the formula is undefined."""

    formula: Formula

    def _fits(self) -> bool:
        return len(self.sources) == 1 and self.formula.variables in ((), (0,))

    @property
    def is_s_shaped(self) -> bool:
        return self.formula.program in (_TANH, _SIGMOID)

    @property
    def stretch(self) -> tuple[float, float]:
        """a and b for which an S-shaped function is a tanh(a x) + b."""
        return (1.0, 0.0) if self.formula.program == _TANH else (0.5, 0.5)

    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        return np.frompyfunc(lambda *ends: enclose(self.formula, (ends,), BITS), 2, 2)(lo, hi)

    def enclosed(self, lo: Array, hi: Array) -> Enclosed:
        if not self.is_s_shaped:
            return Enclosed(*chords.enclosed(self.formula, lo, hi))
        a, b = self.stretch
        (lower, floor, upper, ceiling), least, most = tanh.enclosed(a * lo, a * hi)
        band = Band(a * a * lower, a * floor + b, a * a * upper, a * ceiling + b)
        return Enclosed(band, a * least + b, a * most + b)

    def slopes(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        if not self.is_s_shaped:
            return chords.slopes(self.formula, lo, hi)
        a, _ = self.stretch
        least, most = tanh.slopes(a * lo, a * hi)
        return a * a * least, a * a * most

    def library_error(self, unit: float) -> float:
        if not self.is_s_shaped:
            raise InputError(f"runs of {self.formula} are not defined: give --arithmetic real")
        # Narrower types are computed in float32, and then rounded. A sigmoid may round thrice.
        return 16 * min(unit, 2.0**-24) + 3 * unit


class Product(Curve, tag="product", kw_only=True):
    """The first half of what is read times the second half, entry by entry."""

    def _fits(self) -> bool:
        return True

    @property
    def inputs(self) -> int:
        return 2 * self.size

    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        first, second = np.split(np.stack([lo, hi]), 2, axis=-1)
        corners = first[:, None] * second
        return corners.min(axis=(0, 1)), corners.max(axis=(0, 1))

    def enclosed(self, lo: Array, hi: Array) -> Enclosed:
        """x y = b x + a y - a b + (x - a) (y - b)."""
        centre, (least, most) = (lo + hi) / 2, self.intervals(lo, hi)
        radius = np.maximum(hi - centre, centre - lo)
        level, reach = (np.multiply(*np.split(x, 2, axis=-1)) for x in (centre, radius))
        slopes = np.roll(centre, self.size, axis=-1)
        band = Band(slopes, -level - reach, slopes, -level + reach)
        return Enclosed(band, *chords.outward(least, most))

    def slopes(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        return np.roll(lo, self.size, axis=-1), np.roll(hi, self.size, axis=-1)

    def library_error(self, unit: float) -> float:
        return 0


class Normalize(Scale, tag="normalize", kw_only=True):
    """Each entry times its weight, over the square root of its variance."""

    variances: Tensor

    def _fits(self) -> bool:
        sizes = self.variances.floats
        usual = self.variances.shape == self.weights.shape and abs(np.log2(abs(sizes))).max() < 300
        return super()._fits() and sizes.min() > 0 and bool(usual)

    @cached_property
    def floats(self) -> Array:
        """Four roundings away from the true factors, as the root of IEEE 754 rounds once."""
        return self.weights.floats / np.sqrt(self.variances.floats)

    def _multiplied(self, by: Callable[[Array, Array], Array], x: Array, absolute: bool) -> Array:
        if x.dtype == object:
            raise InputError("a square root is not rational")
        return super()._multiplied(by, x, absolute)

    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        """The range of the value, in rationals."""
        variances = self.variances.rationals
        roots = Function(sources=(0,), shape=(), formula=_INVERSE_ROOT).intervals(
            variances, variances
        )
        factors = [np.asarray(root * self.weights.rationals) for root in roots]
        corners = [self.with_weights(x, w).reshape(x.shape) for x in (lo, hi) for w in factors]
        return np.min(corners, 0) + self.offsets(True), np.max(corners, 0) + self.offsets(True)


_INVERSE_ROOT = Formula("1/sqrt(x)")
