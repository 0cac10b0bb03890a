"""Bounds on the gradients of a graph, from one backward pass.

Theorem. Let each neuron have the slope 1, the slope 0, or an *open* slope anywhere in [0, 1], and
write v' for the derivative of a value v along one input. Keep rows of vectors C_v, such that the
derivative sought is the sum over rows of w (sum of C_v . v'), for unknown w with |w| <= W. At first
there is one row, with w = 1. The coefficient g of an entry of v' then has |g| <= sum of W |C_v|,
its *reach*. Each value can be eliminated, from the last to the input:

  y = L x + b     Add the transpose of L times C_y to x's vectors.
  h = relu(z)     Add C_h times the slope to z's vectors, with 1/2 for an open slope s. What that
                  leaves out, g (s - 1/2) z', is a new row for that entry of z, with W = reach / 2.
  y = f(x)        The same for each entry that a curve reads, whose slope is open in some [a, b]:
                  (a + b) / 2 stands for it, and W = reach (b - a) / 2.

No w depends on the input, so the gradient lies in a zonotope: the first row, plus w times each of
the others. On the range of an entry, |g| and g^2 are below their chords. The sum of the chords is
affine in the gradient, and its greatest value on the zonotope bounds the norm.

In floats, rounding is allowed for as in relaxation.py. Here a value's size bounds |v'| and its
terms: 1 for the input, |L| size for a linear node, and otherwise the greatest slope times the size
of what is read. So a step's errors, those of its reach included, are at most reach . noise, and
underflow costs less than 2^-600 for each unit of W. Their sum is the `error` of every entry. A
chord is at least half its greater end at the centre, so rounding changes the bound on a norm by at
most 2^-48 of it for each row and input, as it does a radius. Overflow, or a size of 2^300, leaves
a bound that is not finite.
"""

from typing import NamedTuple

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.graph.block import Graph, joined
from exact_relu.kernel.graph.nodes import Linear, Node
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.limits import MAX_GRADIENT_TERMS
from exact_relu.kernel.linear.relaxation import LARGEST, ROUNDING, TINY
from exact_relu.kernel.linear.steepness import Fall, Length, Measure, Norm
from exact_relu.kernel.numbers import ONE

Slopes = dict[int, Array]
"""For each value whose node is not linear, by end, case and entry read: the range of its slope."""


class Zonotope(NamedTuple):
    """By case: the gradients of some functions, which share their rows but not their W."""

    centre: Array
    weights: Array
    rows: Array
    error: Array
    starts: dict[int, int]
    """For each value whose node is not linear, the row of its first open slope."""

    @property
    def radius(self) -> Array:
        return self.weights @ abs(self.rows) + self.error

    @np.errstate(all="ignore")
    def bounds(self, measure: Measure) -> Array:
        """By case and function: at least the measure of its gradient."""
        if isinstance(measure, Length):
            return self._squared_norms(measure.norm)
        return self._falls(measure)

    def _rounded_up(self, total: Array) -> Array:
        total = total * (1 + ROUNDING * (1 + sum(self.rows.shape[1:])))
        return total + TINY * (1 + self.weights.sum(axis=2))

    def _falls(self, fall: Fall) -> Array:
        centre, radius = fall.sign * self.centre[:, :, fall.place], self.radius[:, :, fall.place]
        if centre.dtype == object:
            return radius - centre
        total = self._rounded_up(radius) - centre  # Rounding keeps the sign of a difference.
        return np.where(np.isfinite(total), total, np.inf)

    def _squared_norms(self, norm: Norm) -> Array:
        radius, power = self.radius, 2 if norm == "2" else 1
        below, above = abs(self.centre - radius) ** power, abs(self.centre + radius) ** power
        if norm == "inf":
            total = np.maximum(below, above).max(axis=2, initial=0)
        else:
            slopes = (above - below) / np.where(radius > 0, 2 * radius, 1)
            total = ((below + above) / 2 + abs(slopes) * self.error).sum(axis=2)
            total = total + (self.weights * abs(slopes @ self.rows.mT)).sum(axis=2)
        if total.dtype == object:
            return total ** (2 // power)
        total = self._rounded_up(total)
        return np.where(np.isfinite(total), total ** (2 // power) + TINY, np.inf)


def require_few_terms(graph: Graph, rows: int) -> None:
    if rows * max(graph.sizes) > MAX_GRADIENT_TERMS:
        raise OutOfBudget(f"a bound on gradients has over {MAX_GRADIENT_TERMS:,} terms")


def _padded(c: Array, rows: int) -> Array:
    return np.hstack([c, np.zeros((len(c), rows, c.shape[2]), c.dtype)])


def summed(read: Array, node: Node) -> Array:
    """By case and entry of a node that is not linear: the total over the entries that it reads."""
    return read.reshape(len(read), -1, node.size).sum(axis=1)


def _noise(graph: Graph, slopes: Slopes, cases: int, axes: Array) -> list[Array]:
    sizes = [np.zeros((cases, graph.inputs))]
    sizes[0][:, axes] = 1
    for value, node in enumerate(graph.nodes, 1):
        size = joined(sizes, node)
        if isinstance(node, Linear):
            size = node.apply(size, True)
        else:
            size = summed(size * abs(slopes[value]).max(axis=0), node)
        sizes.append(np.where(size < LARGEST, size + TINY, np.inf))
    return [ROUNDING * graph.traffic * size[:, :, None] + TINY for size in sizes]


@np.errstate(all="ignore")
def gradients(
    graph: Graph, slopes: Slopes, last: int, c: Array, free: list[int], places: slice = slice(None)
) -> Zonotope:
    """By case and row of c: the gradient of c . value `last` in these inputs. Exact if c is.

    The error holds only at the `places` among them, so the others' units have no bearing on it.
    """
    (cases, count, _), exact, starts = c.shape, c.dtype == object, dict[int, int]()
    half = ONE / 2 if exact else 0.5
    noise = [] if exact else _noise(graph, slopes, cases, np.array(free[places], int))
    vectors, weights, error = {last: c}, np.zeros((cases, count, 0), c.dtype), np.array(0, c.dtype)
    while True:
        checkpoint()
        c = vectors.pop(value := max(vectors))
        reach = abs(c[:, :count]) + weights @ abs(c[:, count:])
        if not exact:
            error = error + reach @ noise[value] + TINY * (1 + weights.sum(axis=2, keepdims=True))
        if not value:
            return Zonotope(c[:, :count, free], weights, c[:, count:, free], error, starts)
        node, start = graph.nodes[value - 1], 0
        if isinstance(node, Linear):
            c = node.transpose(c)
        else:
            (lo, hi), old, starts[value] = slopes[value][:, :, None], c.shape[1], weights.shape[2]
            if (parts := node.inputs // node.size) > 1:
                c, reach = np.tile(c, parts), np.tile(reach, parts)
            # Each case's open slopes come first. One with fewer than the others has rows of W = 0.
            new = np.argsort(lo == hi, kind="stable")[:, :, : (lo != hi).sum(axis=2).max()]
            require_few_terms(graph, old + new.shape[2])
            added = np.take_along_axis(reach * abs(hi - lo), new, axis=2) * half
            vectors = {earlier: _padded(rows, new.shape[2]) for earlier, rows in vectors.items()}
            weights, c = np.dstack([weights, added]), _padded(c * ((lo + hi) * half), new.shape[2])
            np.put_along_axis(c[:, old:], new.mT, 1, axis=2)
        for source in node.sources:
            part = c[:, :, start : (start := start + graph.sizes[source])]
            vectors[source] = vectors[source] + part if source in vectors else part
