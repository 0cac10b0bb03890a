"""Short Chebyshev series of a formula, in any dimension and to any precision."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import Any, TypeAlias

import gmpy2
import numpy as np

from exact_relu.build.approximants.job import TooLarge
from exact_relu.build.approximants.sampler import FLOAT_RANGE, Sampler
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.program import Builder
from exact_relu.kernel.numbers import ZERO, Rational, ceil, round_down

MAX_NODES = 256
MAX_SAMPLES = 2 * 10**6
MAX_EXACT_SAMPLES = 10**5
MAX_TERMS = 2000
GRAIN = 2**14
"""Coefficients are rounded to one part in this many of the sampler's unit."""

Series: TypeAlias = dict[tuple[int, ...], Rational]
"""The coefficient of each product of T_n(x_j), with the box mapped onto [-1, 1]^d."""


def _cosines(degree: int, exact: bool) -> Any:
    """cos(pi*k/degree) for 0 <= k < 2*degree."""
    if not exact:
        return np.cos(np.pi * np.arange(2 * degree) / degree)
    return np.array([gmpy2.cos(gmpy2.const_pi() * k / degree) for k in range(2 * degree)])


def _interpolate(sampler: Sampler, degrees: list[int], exact: bool) -> Any:
    """The coefficients of the interpolant at the extrema of T_degree, in the sampler's unit."""
    cosines = [_cosines(max(n, 1), exact) for n in degrees]
    nodes = [(own[: n + 1] + 1) / 2 for own, n in zip(cosines, degrees, strict=True)]
    places = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1)
    values = sampler.exactly(places) if exact else sampler(places)
    for axis, n in enumerate(degrees):
        checkpoint()
        if n:
            k = np.arange(n + 1)
            ends = np.where(k % n, 1, 2)
            transform = cosines[axis][np.outer(k, k) % (2 * n)] * 2 / (np.outer(ends, ends) * n)
            values = np.moveaxis(np.tensordot(transform, values, (1, axis)), 0, axis)
    return values


def _resolved(sampler: Sampler, least_degree: int) -> Any:
    """Coefficients whose last quarter along every axis is negligible."""
    exact = sampler.spread > FLOAT_RANGE * sampler.unit
    degrees = [least_degree * (axis in sampler.axes) for axis in range(len(sampler.box))]
    while True:
        samples = prod(n + 1 for n in degrees)
        if max(degrees) > MAX_NODES:
            raise TooLarge("the formula's Chebyshev series converges too slowly")
        if samples > (
            most := MAX_SAMPLES if sampler.floats_suffice and not exact else MAX_EXACT_SAMPLES
        ):
            raise TooLarge(f"finding the formula's Chebyshev series takes over {most:,} samples")
        coefficients = _interpolate(sampler, degrees, exact)
        tails = [
            abs(np.moveaxis(coefficients, axis, 0)[n - n // 4 :]).sum() if n else 0
            for axis, n in enumerate(degrees)
        ]
        if max(tails) <= 0.02:
            return coefficients
        for axis in np.flatnonzero(np.array(tails) > 0.02):
            degrees[axis] += 1 << (degrees[axis].bit_length() - 2)


def _summands(formula: Formula) -> list[Formula]:
    """The formula as a sum of parts, one for each set of inputs that a summand uses."""
    builder, parts = Builder(), dict[tuple[int, ...], int]()

    def part_at(index: int) -> Formula:
        return formula.running(builder.program(index))

    pending = [builder.include(formula.program)]
    while pending:
        checkpoint()
        if builder.nodes[index := pending.pop()].op == "add":
            pending += builder.nodes[index].args
        else:
            used = part_at(index).variables
            parts[used] = builder.apply("add", parts[used], index) if used in parts else index
    return list(map(part_at, parts.values()))


def _coefficients(sampler: Sampler, density: int) -> Iterator[tuple[tuple[int, ...], Rational]]:
    """The degrees and the size of each term that is not far too small to matter."""
    dimension = len(sampler.axes)
    least_degree = 32 if dimension <= 1 else 16 if dimension <= 3 else 8 if dimension <= 5 else 4
    with gmpy2.context(precision=64 + ceil(sampler.spread / sampler.unit).bit_length()):
        coefficients = _resolved(sampler, least_degree * density)
        places = np.argwhere(abs(coefficients) > 1 / GRAIN).tolist()
        wholes = [round(coefficients[*degrees] * GRAIN) for degrees in places]
    yield (0,) * coefficients.ndim, sampler.offset
    for degrees, whole in zip(places, wholes, strict=True):
        yield tuple(degrees), sampler.unit * int(whole) / GRAIN


def short_series(
    formula: Formula, box: Box, allowed: Rational, density: int
) -> tuple[Series, Rational]:
    """A series within about `allowed` of the formula, and the total size of the terms left out.

    A greater `density` takes more samples, so that narrow features are seen.
    """
    parts = _summands(formula) if len(formula.variables) > 3 else [formula]
    unit = round_down(2 * allowed / len(parts), 1)
    series: Series = defaultdict(Rational)
    for part in parts:
        for degrees, coefficient in _coefficients(Sampler(part, box, unit), density):
            series[degrees] += coefficient
    dropped = ZERO
    for degrees in sorted(series, key=lambda degrees: abs(series[degrees])):
        if dropped + abs(series[degrees]) <= allowed:
            dropped += abs(series.pop(degrees))
    if len(series) > MAX_TERMS:
        raise TooLarge(f"its series has {len(series):,} terms, and the limit is {MAX_TERMS:,}")
    return dict(series), dropped
