"""The search for steep places: in floats among samples or cells, and by cases on neurons."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from operator import mul
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gmpy2 import mpz

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.linear.gradients import (
    Gradients,
    Hint,
    Multipliers,
    Norm,
    Relaxed,
    squared_norm,
)
from exact_relu.kernel.linear.polytope import Form, integer_form
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, rational
from exact_relu.search.floats import float_matrix
from exact_relu.search.linear.exact_lp import Basis, maximize
from exact_relu.search.regions.region import Atlas
from exact_relu.search.regions.search import Search
from exact_relu.search.samples import generic_shares

FloatMaps: TypeAlias = list[tuple[Any, Any]]

ROUNDS, SAMPLES, SURVIVORS = 12, 512, 32
NUDGE = Rational(1, 2**40)
CHUNK = 2048
MAX_FLOAT_WEIGHTS = 2 * 10**6


class Steep(NamedTuple):
    """An output's gradient in the free inputs, with its squared norm and a point that has it."""

    square: Rational
    gradient: Point
    point: Point


def _steepest(gradients: Iterable[Point], point: Point, dual: Norm) -> Steep:
    return max(Steep(Rational(squared_norm(each, dual)), each, point) for each in gradients)


def steep_at(layers: Sequence[Affine], point: Point, output: int, dual: Norm) -> Steep:
    """An output's gradient for the pattern at a point, which need not be that of a cell."""
    values, patterns = list(point), []
    for layer in layers[:-1]:
        checkpoint()
        values = [max(value, ZERO) for value in layer(values)]
        patterns.append(list(map(bool, values)))
    gradient = {output: ONE}
    for layer, live in zip(layers[::-1], [*patterns[::-1], [True] * len(point)], strict=True):
        checkpoint()
        later, gradient = gradient, {}
        for row, factor in later.items():
            for column, weight in layer.rows[row]:
                if live[column]:
                    gradient[column] = gradient.get(column, ZERO) + factor * weight
    return _steepest([tuple(gradient.get(k, ZERO) for k in range(len(point)))], point, dual)


def _float_sizes(maps: FloatMaps, patterns: Sequence[Any], output: int, dual: Norm) -> Any:
    """An output's gradient norms, given for each layer a row of activations for each pattern."""
    gradients = maps[-1][0][output : output + 1]
    for (weights, _), live in zip(maps[-2::-1], patterns[::-1], strict=True):
        checkpoint()
        gradients = (gradients * live) @ weights
    return np.nan_to_num(np.linalg.norm(gradients, float(dual), axis=1))


def _float_patterns(maps: FloatMaps, points: Any) -> list[Any]:
    patterns = []
    for weights, bias in maps[:-1]:
        points = np.maximum(points @ weights.T + bias, 0)
        patterns.append(points > 0)
    return patterns


def _float_maps(layers: Sequence[Affine]) -> FloatMaps | None:
    """None unless there are inputs and neurons, and the dense matrices are small."""
    size = sum((layer.inputs + 32) * (layer.outputs + 32) for layer in layers)
    if layers[0].inputs and len(layers) > 1 and size <= MAX_FLOAT_WEIGHTS:
        return [(matrix[:-1].T, matrix[-1]) for matrix in map(float_matrix, layers)]
    return None


def _chunks(search: Search) -> Iterator[Any]:
    """Packed patterns, in groups that do not depend on timing."""
    held, length, total = b"", CHUNK * search.size, 0
    for batch in search.ordered():
        held += batch
        whole = len(held) - len(held) % length
        yield from (held[start : start + length] for start in range(0, whole, length))
        held = held[whole:]
        progress("regions", total := total + len(batch) // search.size)
    yield from filter(None, [held])


def enumerated_steep(layers: Sequence[Affine], box: Box, dual: Norm) -> Iterator[Steep]:
    """The cells that floats take for the steepest so far, among all the cells."""
    if (maps := _float_maps(layers)) is None:
        return
    block, record = Layers(layers), -1.0
    search, atlas = Search(block, box), Atlas(block, box)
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
            yield _steepest((row[:-1] for row in cell.maps), cell.polytope.centre(), dual)


def sampled_steep(layers: Sequence[Affine], box: Box, dual: Norm) -> Iterator[Steep]:
    """Guesses at the steepest place of each output, from samples that close in on the best."""
    generic = [2 * share - 1 for share in generic_shares(len(box))]
    if (maps := _float_maps(layers)) is None or any(max(-lo, hi) > 2**1000 for lo, hi in box):
        yield steep_at(layers, _in_box(generic, box), 0, dual)
        return
    centres = np.array([float((lo + hi) / 2) for lo, hi in box])
    radii = np.array([float((hi - lo) / 2) for lo, hi in box])
    generator = np.random.default_rng(0)
    for output in range(layers[-1].outputs):
        best = np.zeros((SURVIVORS, len(box)))
        for level in range(ROUNDS):
            steps = generator.uniform(-1, 1, (SAMPLES, len(box))) * 0.7**level
            moved = np.repeat(best, SAMPLES // SURVIVORS, axis=0) + steps
            places = np.concatenate([best, moved.clip(-1 + 2**-20, 1 - 2**-20)])
            with np.errstate(all="ignore"):
                patterns = _float_patterns(maps, centres + places * radii)
                sizes = _float_sizes(maps, patterns, output, dual)
            # One survivor for each size keeps them from all crowding into one cell.
            distinct = len(sizes) - 1 - np.unique(sizes[::-1], return_index=True)[1][::-1]
            best = places[np.resize(distinct, SURVIVORS)]
        # The nudge takes the point off the kinks, where the pattern may be that of no cell.
        place = [rational(t) + NUDGE * g for t, g in zip(best[0].tolist(), generic, strict=True)]
        yield steep_at(layers, _in_box(place, box), output, dual)


def _in_box(place: Sequence[Rational], box: Box) -> Point:
    """The point of the box that corresponds to a point of the cube [-1, 1]^d."""
    return tuple((lo + hi + t * (hi - lo)) / 2 for t, (lo, hi) in zip(place, box, strict=True))


def _margin_row(side: Form, box: Box) -> tuple[list[mpz], Rational]:
    """factor * side >= margin * size, as a row on the cube and the margin; and that factor."""
    middle = sum(map(mul, side, (*_in_box([ZERO] * len(box), box), ONE)))
    slopes = [a * (hi - lo) / 2 for a, (lo, hi) in zip(side, box, strict=False)]
    *row, factor = map(mpz, integer_form([middle, *slopes], ONE))
    return [*row, -sum(map(abs, row))], Rational(factor)


def _inner_point(
    rows: Sequence[tuple[list[mpz], Rational]], basis: Basis, box: Box
) -> tuple[Point | None, Multipliers]:
    """A point at which every side is positive, or else multipliers that show there is none."""
    duals, solution = maximize([row for row, _ in rows], basis)
    if solution is not None and solution[-1] > 0:
        return _in_box(solution[:-1], box), ()
    return None, tuple((i, dual * rows[i][1]) for i, dual in sorted(duals.items()) if dual)


def _most_influential(relaxed: Relaxed, inputs: int) -> int:
    """The undecided neuron with the greatest share in the bound, or else the last."""
    terms = zip(relaxed.steepest[inputs + 1 :], relaxed.gradients, strict=True)
    shares = [abs(weight) * sum(gradient) for weight, gradient in terms]
    return max(zip(shares, relaxed.undecided, strict=False), default=(0, relaxed.undecided[-1]))[1]


def search_cases(slopes: Gradients, square: Rational, tree: list[Hint]) -> Iterator[Steep]:
    """Ever steeper cells, beyond `square`. At the end `tree` shows that there is no steeper one."""
    box = slopes.box
    centre = _in_box([ZERO] * len(box), box)
    pending = [(slopes.whole, list[Any](), Basis([], [], [1] * (len(box) + 1)), centre)]
    while pending:
        progress("cases", len(tree))
        case, rows, basis, point = pending.pop()
        relaxed = slopes.relaxed(case)
        if relaxed.square is not None and relaxed.square <= square:
            tree.append("bound")
            continue
        if case.sides:
            rows = [*rows, _margin_row(case.sides[-1], box)]
            if sum(map(mul, case.sides[-1], (*point, ONE))) <= 0:
                inner, multipliers = _inner_point(rows, basis := deepcopy(basis), box)
                if inner is None:
                    tree.append(multipliers)
                    continue
                point = inner
        if relaxed.undecided:
            tree.append(neuron := _most_influential(relaxed, len(box)))
            pending += [(half, rows, basis, point) for half in relaxed.case.halves(neuron)[::-1]]
        else:
            outputs = zip(relaxed.case.rows, slopes.layers[-1].scales, strict=True)
            gradients = (tuple(int(a) / scale for a in row[:-1]) for row, scale in outputs)
            steep = _steepest(gradients, point, slopes.dual)
            square = steep.square
            tree.append("bound")
            yield steep
