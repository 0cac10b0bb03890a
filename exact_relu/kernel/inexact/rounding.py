"""What one node of a run may lose, and the one run that is stated. docs/spec/runs.md has the model.

Theorem. Let one rounding err by at most u times its argument, or by the least normal number, and
put g(m) = (1 + u)^m - 1. Take a sum of n terms that are not zero, whose magnitudes add up to S. If
forming a term takes k roundings, the terms lose at most E = g(k) S. In any order, an exact partial
sum is at most the total of the terms of one sign, which is P = (S + |result|) / 2. Each addition
loses u times that and all the errors so far. So before the last one the error is at most
E + g(n - 2) (P + E), and the last adds u times the result.

A runtime may fold a `scale` node into the linear node before it. That rounds each folded constant
a few more times, and the new bias joins the old sum. So such a node pays for `FOLDING` roundings of
all the terms before it, with no cancellation, and for its bias passing through their sum.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.flattening import terms_of
from exact_relu.kernel.graph.nodes import Linear, Scale
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array, Tensor, Type, approximately
from exact_relu.kernel.inexact.heads import ArgMax, Head
from exact_relu.kernel.inexact.nodes import Normalize
from exact_relu.kernel.linear.dual import rationals
from exact_relu.kernel.linear.relaxation import BATCH

FOLDING = 4
INTEGER_SLACK = 1 / 2 + 1 / 64
"""Fused integer kernels round a float32 that is slightly off, and break ties either way."""


class Overflowed(InvalidCertificate):
    """The stated run has a value that is not finite."""


class Floats:
    """A binary floating-point type."""

    def __init__(self, kind: Type) -> None:
        exponent_bits, fraction_bits = FLOAT_FIELDS[kind]
        top, self.digits = 2 ** (exponent_bits - 1) - 1, fraction_bits + 1
        self.least_step = 2 - top - self.digits
        self.greatest = (2 - 2.0**-fraction_bits) * 2.0**top
        self.normal = max(2.0 ** (1 - top), 2.0**-600)
        self.unit = 2.0**-self.digits * (1 + 2.0**-10)
        """It allows for rounding to a wider type first."""

    def nearest(self, x: Array) -> Array:
        """Of float64 numbers, with ties to even. Past the greatest number it is infinite."""
        step = np.maximum(np.frexp(x)[1] - self.digits, self.least_step)
        rounded = np.ldexp(np.rint(np.ldexp(x, -step)), step)
        return np.where(abs(rounded) > self.greatest, np.copysign(np.inf, x), rounded)

    def holds(self, tensor: Tensor) -> bool:
        """Whether every entry is a number of this type."""
        exact = tensor.floats if tensor.type in FLOAT_FIELDS else tensor.stored.astype(object)
        return bool((self.nearest(tensor.floats) == exact).all())

    def growth(self, roundings: Array | int) -> Array:
        """At least g(m), which is below exp(m u) - 1."""
        t = roundings * self.unit
        return np.where(t <= 1, t + t * t, np.ldexp(1.0, 2 * np.ceil(t).astype(int)))


class Terms(NamedTuple):
    """By box and entry: the total magnitude of a sum's terms, their number, and what may flush."""

    size: Array
    number: Array
    flushable: Array


@dataclass(frozen=True)
class Rounding:
    """A node that a run computes in the type `kind`."""

    node: Any
    kind: Type
    narrows: bool
    """Whether what it reads may be rounded on the way."""
    folds: bool
    saturates: bool

    @cached_property
    def floats(self) -> Floats:
        return Floats(self.kind)

    @cached_property
    def _patterns(self) -> tuple[Array, Array, int]:
        """The weights that are not zero, those that are no power of two, and their roundings."""
        node, weights = self.node, self.node.floats
        constants = [node.weights, *filter(None, [node.bias])]
        held = not isinstance(node, Normalize) and all(map(self.floats.holds, constants))
        present = node.weights.stored != 0 if node.weights.type == "rational" else weights != 0
        inexact = present & ((abs(np.frexp(weights)[0]) != 0.5) | (not held))
        # A divisor is rounded to the type, and then a runtime may multiply by its inverse.
        return 1.0 * present, 1.0 * inexact, 0 if held else 2

    def _times(self, x: Array, weights: Array) -> Array:
        return self.node.with_weights(x, weights).reshape(len(x), -1)

    def misread(self, read: Array) -> Array:
        """How far what the node reads may be moved on the way, given its magnitude."""
        return self.narrows * self.floats.unit * read + self.floats.normal

    def slack(
        self, value: int, lo: Array, hi: Array, given: Array, sums: dict[int, Terms]
    ) -> Array:
        """It is infinite where a run may overflow. `sums` keeps what later nodes need."""
        read = np.maximum(-lo, hi)
        if self.kind not in FLOAT_FIELDS:
            return INTEGER_SLACK + 0 * given
        node, floats, widest = self.node, self.floats, read.max(axis=1, keepdims=True)
        if isinstance(node, Head):  # It subtracts logits, and its band allows for `misread`.
            least, share = node.tolerance(floats.unit, floats.normal)
            return np.where(3 * widest < floats.greatest, least + share * given, np.inf)
        if not isinstance(node, Linear):
            roundings = 1 + 2 * self.narrows  # Each factor of a product may be rounded.
            slack = node.library_error(floats.unit) + floats.growth(roundings) * given
            slack += floats.normal * (2 + widest)
            return np.where(np.maximum(given + slack, widest) < floats.greatest, slack, np.inf)
        (present, inexact, foreign), bias = self._patterns, abs(node.offsets(False))
        live, before = 1.0 * (read != 0), sums[node.sources[0]] if self.folds else None
        if before is None:
            count = self._times(live, present) + (bias != 0)
            size, flushable = node.apply(read, True) + bias, self._times(read, present) + 2 * count
            # The product of a lone term is the last rounding.
            multiplies = (self._times(live, inexact) > 0) & (count > 1)
            early = floats.growth(multiplies + foreign + self.narrows) * size
            partial = np.minimum(size, (size + given) / 2)
            early += floats.growth(np.maximum(count - 2, 0)) * (partial + early)
        else:
            count, flushable = before.number + 1, before.flushable + read + 2
            size = node.apply(np.maximum(before.size, read), True) + bias
            extra = floats.growth(FOLDING + foreign + self.narrows) * size
            early = extra + floats.growth(count) * (extra + bias)
        sums[value] = Terms(size, count, flushable)
        flushed = floats.normal * (flushable + node.apply(live, True)) * (1 + floats.growth(count))
        slack = early + floats.unit * (given + early) + flushed + self._saturated(hi)
        largest = max(abs(node.floats).max(), self._divisor_limit)
        safe = np.maximum(size + slack, widest) < floats.greatest
        return np.where(safe & (largest <= floats.greatest), slack, np.inf)

    @property
    def _divisor_limit(self) -> float:
        """Infinite if the node may stand for a division by a subnormal, which may be read as 0."""
        divides = isinstance(self.node, Scale) and self.node.weights.type == "rational"
        return np.inf if divides and abs(self.node.floats).max() > 1 / self.floats.normal else 0

    def _saturated(self, hi: Array) -> Array | int:
        if not (self.saturates and self.node.saturation):
            return 0
        threshold, tensor = self.node.saturation
        start, weights = approximately(threshold), abs(tensor.floats)
        # With a negative threshold even a convolution's padding, which is not read, has an excess.
        padding = max(-start, 0) * weights.reshape(len(weights), -1).sum(axis=1).max()
        return self._times(np.maximum(hi - max(start, 0), 0), weights) + padding

    @np.errstate(all="ignore")
    def stated(self, x: Array) -> Array:
        """The stated run's value, from that of what the node reads. They are rationals or floats.

        Products and sums are formed in float64 and rounded again, which the model allows.
        """
        node = self.node
        if self.kind not in FLOAT_FIELDS:
            return rationals(
                np.frompyfunc(round, 1, 1)(node.apply(rationals(x)) + node.offsets(True))
            )
        nearest = self.floats.nearest
        if not np.isfinite(read := nearest(approximately(x))).all():
            raise Overflowed("the stated run overflows")
        if isinstance(node, ArgMax):
            return node.intervals(read, read)[0]
        if isinstance(node, Linear):
            divides = isinstance(node, Scale) and node.weights.type == "rational"
            weights = node.floats if divides else nearest(node.floats)
            total = nearest(self._summed(read, weights, divides) + nearest(node.offsets(False)))
        else:
            total = nearest(approximately(node.intervals(*[rationals(read)] * 2)[0]))
        if not np.isfinite(total).all():
            raise Overflowed("the stated run overflows")
        return total

    def _summed(self, read: Array, weights: Array, wide: bool) -> Array:
        """The terms in their order. NumPy's own types round as `nearest` does, and far faster."""
        native = self.kind in ("float32", "float64") and not wide
        kind, nearest = (self.kind, np.asarray) if native else ("float64", self.floats.nearest)
        places, factors = terms_of(self.node, weights)
        terms, totals = list(zip(places.T.copy(), factors.T.astype(kind, "C"), strict=True)), []
        for rows in np.array_split(read, min(len(read), 1 + len(read) * self.node.size // BATCH)):
            columns = np.pad(rows.T, ((0, 1), (0, 0))).astype(kind, "C")
            total = np.zeros((self.node.size, len(rows)), kind)
            for own, factor in terms:
                checkpoint()
                total = nearest(total + nearest(columns[own] * factor[:, None]))
            totals.append(total)
        return np.hstack(totals).T.astype(float)
