"""What one node of a run may lose, and the one run that is stated. docs/spec/runs.md has the model.

Theorem. Let one rounding err by at most u times its argument, or by the least normal number, and
put g(m) = (1 + u)^m - 1. Take a sum of n terms that are not zero, whose magnitudes add up to S. If
forming a term takes k roundings, the terms lose at most E = g(k) S. In any order, an exact partial
sum is at most the total of the terms of one sign, which is P = (S + |result|) / 2. Each addition
loses u times that and all the errors so far. So before the last one the error is at most
E + g(n - 2) (P + E), and the last adds u times the result.

A runtime may fold a `scale` node into the linear node before it. That rounds each folded constant
a few more times, and the new bias joins the old sum. So such a node pays for `FOLDING` roundings of
all the terms before it, with no cancellation, and for its bias passing through their sum. Likewise
it may start a sum from what a `sum` node adds to it later, such as a skip connection. So that node
pays for its terms passing through the sums that it reads, and for one more addition in those.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.graph.flattening import terms_of
from exact_relu.kernel.graph.nodes import Gather, Linear, Scale, Sum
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

    def growth(self, roundings: Array | float) -> Array:
        """At least g(m), which is below exp(m u) - 1."""
        t = roundings * self.unit
        return np.where(t <= 1, t + t * t, np.ldexp(1.0, 2 * np.ceil(t).astype(int)))


class Terms(NamedTuple):
    """By box and entry, of a sum: its terms' total magnitude, their number, what may flush, and
    the greatest weight. All are 0 for an entry that is not the result of a sum."""

    size: Array
    number: Array
    flushable: Array
    weight: Array


@dataclass(frozen=True)
class Rounding:
    """A node that a run computes in the type `kind`."""

    node: Any
    kind: Type
    narrows: bool
    """Whether what it reads may be rounded on the way."""
    saturates: bool

    @cached_property
    def floats(self) -> Floats:
        return Floats(self.kind)

    @cached_property
    def _foreign(self) -> float:
        """How many roundings a constant may have had before it is used."""
        node = self.node
        if isinstance(node, Normalize):  # A subnormal variance has fewer digits.
            return 4 + self.floats.normal / node.variances.floats.min()
        # A divisor is rounded to the type, and then a runtime may multiply by its inverse.
        return 0 if all(map(self.floats.holds, filter(None, [node.weights, node.bias]))) else 2

    @cached_property
    def _patterns(self) -> tuple[Array, Array]:
        """The weights that are not zero, and those of them that may be no power of two."""
        node, weights = self.node, self.node.floats
        present = node.weights.stored != 0 if node.weights.type == "rational" else weights != 0
        inexact = present & ((abs(np.frexp(weights)[0]) != 0.5) | (self._foreign > 0))
        return 1.0 * present, 1.0 * inexact

    @cached_property
    def _greatest_weight(self) -> float:
        """Infinite if the node may stand for a division by a subnormal, which may be read as 0."""
        node, weight = self.node, abs(self.node.floats).max()
        divides = isinstance(node, Scale) and node.weights.type == "rational"
        return np.inf if divides and weight > 1 / self.floats.normal else weight

    def _times(self, x: Array, weights: Array) -> Array:
        return self.node.with_weights(x, weights).reshape(len(x), -1)

    def misread(self, read: Array) -> Array:
        """How far what the node reads may be moved on the way, given its magnitude."""
        return self.narrows * self.floats.unit * read + self.floats.normal

    def slack(
        self, graph: Any, value: int, lo: Array, hi: Array, given: Array, sums: dict
    ) -> Array:
        """It is infinite where a run may overflow. `sums` keeps what later nodes need."""
        if self.kind not in FLOAT_FIELDS:
            return INTEGER_SLACK + 0 * given
        node, floats, read = self.node, self.floats, np.maximum(-lo, hi)
        widest = read.max(axis=1, keepdims=True)
        if isinstance(node, Head):  # It subtracts logits, and its band allows for `misread`.
            least, share = node.tolerance(floats.unit, floats.normal)
            return np.where(3 * widest < floats.greatest, least + share * given, np.inf)
        if not isinstance(node, Linear):
            roundings = 1 + 2 * self.narrows  # Each factor of a product may be rounded.
            slack = node.library_error(floats.unit) + floats.growth(roundings) * given
            slack += floats.normal * (2 + widest)
            return np.where(np.maximum(given + slack, widest) < floats.greatest, slack, np.inf)
        before = self._sums_read(graph, sums, len(read))
        if before and isinstance(node, Scale):
            terms = self._folded_terms(read, before)
            early = self._folding(terms)
        else:
            terms = self._terms(read)
            early = self._forming(read, terms)
            early += self._adding(terms, given, early)
        sums[value], size = terms, terms.size
        if before and isinstance(node, Sum):
            size = size + (others := node.apply(before.size, True))
            early += self._joining(terms, others, before.number, early)
        slack = early + self._last(given + early) + self._flushed(read, terms) + self._saturated(hi)
        safe = (np.maximum(size + slack, widest) < floats.greatest) & (
            terms.weight <= floats.greatest
        )
        return np.where(safe, slack, np.inf)

    def _sums_read(self, graph: Any, sums: dict, boxes: int) -> Terms | None:
        """Those in this type whose results a `scale` or a `sum` reads, even through a `gather`."""

        def of(value: int, moved: bool = False) -> Array:
            if value in sums and graph.roundings[value].kind == self.kind:
                return np.stack(sums[value])
            if value and not moved and isinstance(node := graph.nodes[value - 1], Gather):
                return node.apply(np.concatenate([of(s, True) for s in node.sources], axis=2))
            return np.zeros((len(Terms._fields), boxes, graph.sizes[value]))

        if not isinstance(self.node, Scale | Sum):
            return None
        found = np.concatenate(list(map(of, self.node.sources)), axis=2)
        return Terms(*found) if found.any() else None

    def _terms(self, read: Array) -> Terms:
        present, bias = self._patterns[0], abs(self.node.offsets(False))
        number = self._times(1.0 * (read != 0), present) + (bias != 0)
        flushable, size = (
            self._times(read, present) + 2 * number,
            self.node.apply(read, True) + bias,
        )
        return Terms(size, number, flushable, np.broadcast_to(self._greatest_weight, size.shape))

    def _folded_terms(self, read: Array, before: Terms) -> Terms:
        size = self.node.apply(np.maximum(before.size, read), True) + abs(self.node.offsets(False))
        weight = np.maximum(self.node.apply(before.weight, True), self._greatest_weight)
        weight *= 1 + self.floats.growth(FOLDING + self._foreign)
        return Terms(size, before.number + 1, before.flushable + read + 2, weight)

    def _forming(self, read: Array, terms: Terms) -> Array:
        # The product of a lone term is the last rounding.
        multiplies = (self._times(1.0 * (read != 0), self._patterns[1]) > 0) & (terms.number > 1)
        return self.floats.growth(self._foreign + self.narrows + multiplies) * terms.size

    def _adding(self, terms: Terms, given: Array, early: Array) -> Array:
        partial = np.minimum(terms.size, (terms.size + given) / 2)
        return self.floats.growth(np.maximum(terms.number - 2, 0)) * (partial + early)

    def _folding(self, terms: Terms) -> Array:
        extra = self.floats.growth(FOLDING + self._foreign + self.narrows) * terms.size
        return extra + self.floats.growth(terms.number) * (extra + abs(self.node.offsets(False)))

    def _joining(self, terms: Terms, others: Array, numbers: Array, early: Array) -> Array:
        extra = self.floats.unit * others
        passes = self.floats.growth(self._times(numbers, self._patterns[0]))
        return extra + passes * (terms.size + early + extra)

    def _last(self, result: Array) -> Array:
        return self.floats.unit * result

    def _flushed(self, read: Array, terms: Terms) -> Array:
        flushable = terms.flushable + self.node.apply(1.0 * (read != 0), True)
        return self.floats.normal * flushable * (1 + self.floats.growth(terms.number))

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
