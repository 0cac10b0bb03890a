"""Formulas and networks in floats, to guide searches and builders. Nothing here is a proof."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.search.floats import as_float, float_matrix

_FUNCTIONS: dict[str, Any] = {
    "pi": lambda: np.pi,
    "mul": np.multiply,
    "inv": np.reciprocal,
    "min": np.minimum,
    "max": np.maximum,
    "sin_pi": lambda x: np.sin(np.pi * x),
    "cos_pi": lambda x: np.cos(np.pi * x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "step": lambda x: np.heaviside(x, 1),
    "erf": np.vectorize(math.erf, otypes=[float]),
}
_STEPS = 2**24
_CLIMBERS = 32
_SAMPLED_WEIGHTS = 10**6


def sample(formula: Formula, columns: Sequence[Any]) -> np.ndarray:
    """The formula at many points, given an array for each input. NaN where it is undefined."""
    arrays = [np.asarray(column, dtype=float) for column in columns]
    values: list[Any] = []
    with np.errstate(all="ignore"):
        for op, args, value in formula.program:
            if op in ("const", "var"):
                values.append(np.float64(as_float(value)) if op == "const" else arrays[value])
            elif op == "pow":
                values.append(values[args[0]] ** value)
            else:
                values.append((_FUNCTIONS.get(op) or getattr(np, op))(*(values[a] for a in args)))
    return values[-1] + np.zeros(np.broadcast_shapes(*(array.shape for array in arrays)))


def worst_sample(block: Block, formulas: Sequence[Formula], box: Box) -> Point:
    """A point of the box where the error looks large: random points, then closer ones. Seeded."""
    best = np.zeros(len(box))
    if sum(layer.inputs * layer.outputs for layer in block.layers) <= _SAMPLED_WEIGHTS:
        layers, chance = list(map(float_matrix, block.layers)), np.random.default_rng(0)
        lo, hi = (np.array(list(map(as_float, ends))) for ends in zip(*box, strict=True))

        def errors(shares: np.ndarray) -> np.ndarray:
            checkpoint()
            with np.errstate(all="ignore"):
                return _errors(layers, formulas, lo + shares * (hi - lo))

        shares = np.clip(chance.uniform(-0.1, 1.1, (4096, len(box))), 0, 1)
        shares[0] = best
        tops = shares[np.argsort(-errors(shares), kind="stable")[:_CLIMBERS]]
        for turn in range(2, 16):
            steps = chance.uniform(-1, 1, (_CLIMBERS, 32, len(box))) / 1.6**turn
            steps[:, 0] = 0
            near = np.clip(tops[:, None] + steps, 0, 1)
            heights = errors(near.reshape(-1, len(box))).reshape(_CLIMBERS, -1)
            tops = near[np.arange(_CLIMBERS), heights.argmax(axis=1)]
        best = tops[errors(tops).argmax()]
    pairs = zip(box, np.rint(best * _STEPS), strict=True)
    return tuple(lo + (hi - lo) * Rational(int(step), _STEPS) for (lo, hi), step in pairs)


def sampled_norm(block: Block, formula: Formula, box: Box, p: Rational) -> float:
    """About the L_p norm of the error, from random points. Seeded."""
    lo, hi = (np.array(list(map(as_float, ends))) for ends in zip(*box, strict=True))
    points = np.random.default_rng(0).uniform(lo, hi, (20_000, len(box)))
    with np.errstate(all="ignore"):
        errors = _errors(list(map(float_matrix, block.layers)), [formula], points)
        return float((np.mean(errors ** float(p)) * np.prod((hi - lo)[lo < hi])) ** float(1 / p))


def _errors(layers: list, formulas: Sequence[Formula], points: np.ndarray) -> np.ndarray:
    values = points
    for index, matrix in enumerate(layers):
        values = (np.maximum(values, 0) if index else values) @ matrix[:-1] + matrix[-1]
    wanted = np.stack([sample(formula, list(points.T)) for formula in formulas], axis=1)
    return np.nan_to_num(np.abs(values - wanted)).max(axis=1)
