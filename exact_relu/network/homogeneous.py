"""Many points at once, in integers: each point is a column whose last entry is its denominator.

ReLU commutes with positive factors, so a layer may scale the whole column.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import gmpy2
import numpy as np
from gmpy2 import mpq, mpz

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Relu
from exact_relu.kernel.limits import MAX_NUMBER_BITS, MAX_WEIGHTS
from exact_relu.kernel.numbers import Point, Rational, within_size
from exact_relu.network import limbs
from exact_relu.network.census import flattening_cost
from exact_relu.network.points import MAX_LONG_BITS, SHORT_BITS

_MAX_DENSE_LIMBS = 2**25
_CHUNK_LIMBS = 2**17
_CHUNK_BITS = 2**29
_CHUNK_POINTS = 2048


class IntegerLayer:
    """The matrix [[W, b], [0, 1]], times the least number that makes it integral."""

    def __init__(self, rows: Iterable[list[tuple[int, int]]], inputs: int, scale: int) -> None:
        """`rows` has the (column, integer) pairs of [W, b] times the scale."""
        self.columns, self.rows = inputs + 1, []
        for row in rows:
            checkpoint()
            self.rows.append(row)
        self.rows.append([(inputs, int(scale))])
        self.nonzeros = sum(map(len, self.rows))
        self.bits = max(sum(abs(w) for _, w in row) for row in self.rows).bit_length()
        """No output is longer than the longest input by more than this."""

    def in_limbs(self, size: int) -> np.ndarray:
        checkpoint()
        rows = np.arange(len(self.rows)).repeat(list(map(len, self.rows)))
        columns = np.array([c for row in self.rows for c, _ in row])
        cut = limbs.to_limbs(np.array([w for row in self.rows for _, w in row], object), size)
        dense = np.zeros((len(self.rows), len(cut), self.columns))
        dense[rows, :, columns] = cut[::-1].T
        return dense

    @cached_property
    def _long_rows(self) -> list[list[tuple[int, int]]]:
        """GMP multiplies long numbers faster than Python does, and short ones more slowly."""
        return [[(c, mpz(w) if self.bits > 256 else w) for c, w in row] for row in self.rows]

    def __call__(self, values: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        for row in self._long_rows:
            terms = (values[c] if w == 1 else values[c] * np.array(w, object) for c, w in row)
            yield sum(terms, next(terms)) if row else values[-1] * 0


def _too_long(count: int, bits: int) -> bool:
    return bits > SHORT_BITS and count * bits > MAX_LONG_BITS


def _require_room(count: int, bits: int) -> None:
    """Refuse, before they are made, `count` integers that may each have this many bits."""
    if _too_long(count, bits):
        raise InputError("the long numbers in one layer would take over 128 MB, the limit")


def integer_layer(layer: Affine) -> IntegerLayer | None:
    """None if a common denominator would be far longer than the weights' own, or fill memory."""
    denominators = {weight.denominator for row in layer.rows for _, weight in row}
    denominators.update(bias.denominator for bias in layer.bias)
    longest, scale = 4 * max(denominators).bit_length() + 1024, mpz(1)
    for denominator in denominators:
        if (scale := gmpy2.lcm(scale, denominator)).bit_length() > longest:
            return None
    if _too_long(layer.nonzeros, scale.bit_length()):
        return None
    terms = ((*row, (layer.inputs, bias)) for row, bias in zip(layer.rows, layer.bias, strict=True))
    rows = (
        [(c, int(w.numerator * (scale // w.denominator))) for c, w in row if w] for row in terms
    )
    return IntegerLayer(rows, layer.inputs, scale)


def _dense_layer(node: Dense) -> IntegerLayer:
    (integers, factor), bias = node.weights.exact, node.offsets(exact=True)
    common = int(gmpy2.gcd(*integers.flat)) or 1
    scale = gmpy2.lcm(*(number.denominator for number in (common * factor, *bias)))
    times = int(common * factor * scale)
    terms = (
        (*row // common * times, int(b * scale)) for row, b in zip(integers, bias, strict=True)
    )
    rows = ([term for term in enumerate(row) if term[1]] for row in terms)
    return IntegerLayer(rows, node.inputs, scale)


def _is_plain(graph: Graph) -> bool:
    """Whether binary matrices and ReLUs take turns in it, so that it needs no flattening."""
    for index, node in enumerate(graph.nodes):
        if node.sources != (index,) or not isinstance(node, Relu if index % 2 else Dense):
            return False
        if isinstance(node, Dense):
            types = node.weights.type, node.bias and node.bias.type
            if node.size > node.shape[-1] or "rational" in types:
                return False
    return len(graph.nodes) % 2 == 1


def integer_layers(block: Block) -> list[IntegerLayer] | None:
    """None if the block is better evaluated point by point."""
    if isinstance(block, Graph):
        if _is_plain(block):
            return [_dense_layer(node) for node in block.nodes if isinstance(node, Dense)]
        if flattening_cost(block) > MAX_WEIGHTS:
            return None
    distinct = {id(layer): layer for layer in block.layers}
    scaled = {key: whole for key, layer in distinct.items() if (whole := integer_layer(layer))}
    return [scaled[id(layer)] for layer in block.layers] if len(scaled) == len(distinct) else None


def _float_columns(points: np.ndarray) -> np.ndarray:
    fractions, exponents = np.frexp(np.vstack([points.T, np.ones(len(points))]))
    whole = np.ldexp(fractions, 53).astype(np.int64)
    zeros = np.bitwise_count((whole & -whole) - (whole != 0))
    exponents = np.where(whole, exponents + zeros - 53, 0)
    return (whole >> zeros).astype(object) << (exponents - exponents.min(axis=0)).astype(object)


def _columns(points: Sequence[Point] | np.ndarray) -> np.ndarray:
    if isinstance(points, np.ndarray):
        return _float_columns(points)
    columns, bits = [], 0
    for point in points:
        checkpoint()
        scale = gmpy2.lcm(*[value.denominator for value in point])
        if scale.bit_length() > SHORT_BITS:
            _require_room(len(point), bits := bits + scale.bit_length())
        columns.append([*[int(value * scale) for value in point], int(scale)])
    return np.array(columns, object).T


def _longest(values: Iterable[np.ndarray]) -> int:
    return max(max(row.max(), -row.min()) for row in values).bit_length()


class Evaluator:
    """Limbs on BLAS for wide layers, or a big integer for each entry where that costs less."""

    def __init__(self, layers: Sequence[IntegerLayer]) -> None:
        self._layers = layers
        self._distinct = set(layers)
        self._width = max(max(layer.columns, len(layer.rows)) for layer in self._distinct)
        self._growth = sum(layer.bits for layer in layers)
        self._size = limbs.limb_size([(layer.columns, layer.bits) for layer in self._distinct])

    def __call__(self, points: Sequence[Point] | np.ndarray) -> Iterator[list[list[Rational]]]:
        """The outputs, a few points at a time."""
        for start in range(0, len(points), _CHUNK_POINTS):
            columns = _columns(points[start : start + _CHUNK_POINTS])
            bits = _longest(columns)
            volume = self._width * min(bits + self._growth, MAX_NUMBER_BITS)
            run: Callable[[np.ndarray], np.ndarray]
            if self.prefers_limbs(bits, columns.shape[1]):
                run, step = self._on_limbs, _CHUNK_LIMBS * self._size // volume + 32
            else:
                run, step = self._on_rows, _CHUNK_POINTS
            step = max(1, min(step, _CHUNK_BITS // volume))
            for first in range(0, columns.shape[1], step):
                outputs = run(columns[:, first : first + step]).T.tolist()
                yield [[mpq(value, row[-1]) for value in row[:-1]] for row in outputs]

    def prefers_limbs(self, bits: int, points: int) -> bool:
        """Compare rough costs for one point of this many bits, in nanoseconds."""
        own = {layer: limbs.limb_count(layer.bits, self._size) for layer in self._distinct}
        dense = {layer: layer.columns * len(layer.rows) * own[layer] for layer in self._distinct}
        longest = min(MAX_NUMBER_BITS, _CHUNK_BITS // self._width)
        if sum(dense.values()) > _MAX_DENSE_LIMBS or bits + self._growth > longest:
            return False
        on_limbs = on_rows = 0.0
        for layer in self._layers:
            count = bits / self._size + 3
            on_limbs += count * dense[layer] / 15
            on_limbs += (count + own[layer]) * (3 * len(layer.rows) + 8000 / min(points, 256))
            words = math.ceil(bits / 64) * math.ceil(layer.bits / 64)
            on_rows += (layer.nonzeros + len(layer.rows)) * (50 + 2 * words + 1000 / points)
            bits += layer.bits
        return on_limbs < on_rows

    @cached_property
    def _on_limbs(self) -> limbs.LimbNetwork:
        matrices = {layer: layer.in_limbs(self._size) for layer in self._distinct}
        return limbs.LimbNetwork([matrices[layer] for layer in self._layers], self._size)

    def _on_rows(self, columns: np.ndarray) -> np.ndarray:
        values = list(columns)
        bits = reduced = _longest(values)
        for index, layer in enumerate(self._layers):
            checkpoint()
            _require_room(len(layer.rows), bits + layer.bits)
            values = list(layer([np.maximum(row, 0) for row in values] if index else values))
            bits += layer.bits
            # Cancelling now and then keeps a deep network's numbers as short as its values are.
            if bits > 2 * reduced + 256:
                common = np.array(list(map(gmpy2.gcd, *values)), object)
                values = [row // common for row in values]
                bits = reduced = _longest(values)
                within_size(mpq(mpz(1) << bits - 1))
        return np.array(values)
