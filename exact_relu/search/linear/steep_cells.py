"""Guesses at the steepest cell of flat layers, which spare the exact walk a second round."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.steepness import Length, Measure, Norm, Steep
from exact_relu.kernel.linear.subtrees import on_free_inputs
from exact_relu.kernel.numbers import ONE, ZERO, Point
from exact_relu.search.floats import float_matrix
from exact_relu.search.linear.steep import steepest
from exact_relu.search.regions.region import Atlas
from exact_relu.search.regions.search import Search

CHUNK = 2048
MAX_FLOAT_WEIGHTS = 2 * 10**6


def steep_at(layers: Sequence[Affine], point: Point, measure: Measure) -> Steep:
    """The first output's gradient for the pattern at a point, which need not be that of a cell."""
    values, patterns = list(point), []
    for layer in layers[:-1]:
        checkpoint()
        values = [max(value, ZERO) for value in layer(values)]
        patterns.append(list(map(bool, values)))
    gradient = {0: ONE}
    for layer, live in zip(layers[::-1], [*patterns[::-1], [True] * len(point)], strict=True):
        checkpoint()
        later, gradient = gradient, {}
        for row, factor in later.items():
            for column, weight in layer.rows[row]:
                if live[column]:
                    gradient[column] = gradient.get(column, ZERO) + factor * weight
    return steepest([[gradient.get(k, ZERO) for k in range(len(point))]], point, measure)


def _float_sizes(maps: list[Array], patterns: list[Array], output: int, dual: Norm) -> Array:
    """An output's gradient norms, given for each layer a row of activations for each pattern."""
    gradients = maps[-1][output : output + 1]
    for weights, live in zip(maps[-2::-1], patterns[::-1], strict=True):
        checkpoint()
        gradients = (gradients * live) @ weights
    return np.nan_to_num(np.linalg.norm(gradients, float(dual), axis=1))


def _chunks(search: Search) -> Iterator[bytes]:
    """Packed patterns, in groups that do not depend on timing."""
    held, length, total = b"", CHUNK * search.size, 0
    for batch in search.ordered():
        held += batch
        whole = len(held) - len(held) % length
        yield from (held[start : start + length] for start in range(0, whole, length))
        held = held[whole:]
        progress("regions", total := total + len(batch) // search.size)
    yield from filter(None, [held])


def enumerated_steep(block: Block, box: Box, where: Constraints, dual: Norm) -> Iterator[Steep]:
    """The cells that floats take for the steepest so far, among all the cells."""
    layers, _ = on_free_inputs(block, box)
    size = sum((layer.inputs + 32) * (layer.outputs + 32) for layer in layers)
    if len(layers) == 1 or size > MAX_FLOAT_WEIGHTS:
        return
    maps = [float_matrix(layer)[:-1].T for layer in layers]
    search, atlas, record = Search(block, box, where), Atlas(block, box, where), -1.0
    for chunk in _chunks(search):
        packed = np.frombuffer(chunk, np.uint8).reshape(-1, search.size)
        flags = np.unpackbits(packed, axis=1, bitorder="little")
        patterns = [flags[:, start:end] for start, end in pairwise(search.walk.starts)]
        with np.errstate(all="ignore"):
            each = [_float_sizes(maps, patterns, k, dual) for k in range(block.outputs)]
        sizes = np.max(each, axis=0)
        if sizes.max() > record:
            record = sizes.max()
            cell = atlas.cell_with(int.from_bytes(packed[sizes.argmax()].tobytes(), "little"))
            yield steepest((row[:-1] for row in cell.maps), cell.polytope.centre(), Length(dual))
