"""The nodes that end a classifier. Each reads rows of *logits*, and its band is its range.

Theorem. A probability rises with its own logit and falls with every other, so its extremes on a
box are at two corners. A class can win only if it does so at the corner that favours it most.
Neither changes when a row is shifted, so the ranges may be those of the logits less any one.
"""

from itertools import accumulate
from typing import Any

import numpy as np
from flint import arb

from exact_relu.kernel.formulas.balls import above, ball, below, precision
from exact_relu.kernel.graph.tensor import Array, Tensor, approximately
from exact_relu.kernel.inexact.bands import Band
from exact_relu.kernel.inexact.chords import outward
from exact_relu.kernel.inexact.nodes import BITS, Curve, Enclosed
from exact_relu.kernel.limits import MAX_CLASSES, MAX_LABEL
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.numbers import ONE, ZERO


class Head(Curve, kw_only=True):
    @property
    def classes(self) -> int:
        """The length of a row."""
        raise NotImplementedError

    def _fits(self) -> bool:
        return len(self.sources) == 1 and self.classes <= MAX_CLASSES

    def tolerance(self, unit: float, normal: float) -> tuple[float, float]:
        """A and R for which a run's entry y errs by at most A + R |y|, in a type like this."""
        return 0, 0

    @property
    def steepness(self) -> float:
        """How many times the greatest change in a logit an entry may change."""
        return np.inf

    def _ranges(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        """`intervals` for floats."""
        return self.intervals(lo, hi)

    def enclosed(self, lo: Array, hi: Array) -> Enclosed:
        least, most = map(approximately, self._ranges(lo, hi))
        level = np.zeros(lo.shape)
        return Enclosed(Band(level, least, level, most), least, most)


class Softmax(Head, tag="softmax", kw_only=True):
    """Along the last axis: exp(x) over its sum, or the logarithm of that."""

    logarithm: bool = False

    @property
    def classes(self) -> int:
        return self.shape[-1] if self.shape else 1

    @property
    def steepness(self) -> float:
        """In magnitude, the slopes of p add up to 2 p (1 - p), and those of log p to 2 (1 - p)."""
        return 2 if self.logarithm else 1 / 2

    def _corners(self, own: Array, others: Array) -> list[arb]:
        """Each entry of one row, where its logit is from `own` and the rest are from `others`."""
        powers = [ball(logit).exp() for logit in others]
        # Sums from both sides, as the total less one term may cancel.
        before, after = (list(accumulate(side, initial=arb(0))) for side in (powers, powers[::-1]))
        odds = [(before[i] + after[-2 - i]) * ball(-logit).exp() for i, logit in enumerate(own)]
        return [-ratio.log1p() if self.logarithm else 1 / (1 + ratio) for ratio in odds]

    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        rows = list(zip(lo.reshape(-1, self.classes), hi.reshape(-1, self.classes), strict=True))
        with precision(BITS):
            least = np.array([list(map(below, self._corners(a, b))) for a, b in rows])
            most = np.array([list(map(above, self._corners(b, a))) for a, b in rows])
        return self._cut(least.reshape(lo.shape), most.reshape(lo.shape), ZERO, ONE)

    def _ranges(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        # Where an end is not finite, an earlier noise is not, so nothing is proved on that box.
        known = np.isfinite(lo) & np.isfinite(hi)
        least, most = self.intervals(*rationals(np.where(known, [lo, hi], 0)))
        return self._cut(*outward(approximately(least), approximately(most)), 0.0, 1.0)

    def _cut(self, least: Array, most: Array, zero: Any, one: Any) -> tuple[Array, Array]:
        if self.logarithm:
            return least, np.minimum(most, zero)
        return np.maximum(least, zero), np.minimum(most, one)

    def tolerance(self, unit: float, normal: float) -> tuple[float, float]:
        wide = min(unit, 2.0**-24)  # Narrower types are computed in float32, and then rounded.
        summed = (2 * self.classes + 96) * wide
        # PyTorch rounds the sum to the narrow type before it takes the logarithm.
        return (summed + 2 * unit if self.logarithm else 32 * wide) + 4 * normal, summed + 4 * unit


class ArgMax(Head, tag="argmax", kw_only=True):
    """For each row, the label of the first of its greatest entries."""

    labels: Tensor
    names: tuple[str, ...] = ()
    """The text that the source gives in place of the labels 0, 1, ... No claim depends on it."""

    @property
    def classes(self) -> int:
        return self.labels.stored.size

    @property
    def inputs(self) -> int:
        return self.size * self.classes

    def _fits(self) -> bool:
        whole = self.labels.type == "int64" and len(self.labels.shape) == 1
        return super()._fits() and whole and bool(abs(self.labels.floats).max() <= MAX_LABEL)

    def intervals(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        lo, hi = (ends.reshape(len(ends), self.size, self.classes) for ends in (lo, hi))
        best, first = lo.max(axis=2, keepdims=True), lo.argmax(axis=2, keepdims=True)
        beaten = (hi < best) | ((hi == best) & (np.arange(self.classes) > first))
        labels = self.labels.stored
        least = np.where(beaten, labels.max(), labels).min(axis=2)
        most = np.where(beaten, labels.min(), labels).max(axis=2)
        return rationals(least.astype(object)), rationals(most.astype(object))
