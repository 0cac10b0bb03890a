"""Short Chebyshev series of a formula, in any dimension and to any precision."""

from math import prod
from typing import Any, TypeAlias

import gmpy2
import numpy as np

from exact_relu.build.approximants.job import TooLarge
from exact_relu.build.approximants.sampler import FLOAT_RANGE, Sampler
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import Rational, ceil

MAX_NODES = 256
MAX_SAMPLES = 2 * 10**6
MAX_EXACT_SAMPLES = 10**5
MAX_TERMS = 2000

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
        if max(degrees) > MAX_NODES or samples > (MAX_EXACT_SAMPLES if exact else MAX_SAMPLES):
            raise TooLarge("the formula's Chebyshev series converges too slowly")
        coefficients = _interpolate(sampler, degrees, exact)
        tails = [
            abs(np.moveaxis(coefficients, axis, 0)[n - n // 4 :]).sum() if n else 0
            for axis, n in enumerate(degrees)
        ]
        if max(tails) <= 0.02:
            return coefficients
        for axis in np.flatnonzero(np.array(tails) > 0.02):
            degrees[axis] += 1 << (degrees[axis].bit_length() - 2)


def short_series(sampler: Sampler, allowed: float, density: int) -> tuple[Series, float]:
    """A series within about `allowed` of the formula, and how far, both in the sampler's unit.

    A greater `density` takes more samples, so that narrow features are seen.
    """
    dimension = len(sampler.axes)
    least_degree = 32 if dimension <= 1 else 16 if dimension <= 3 else 8 if dimension <= 5 else 4
    with gmpy2.context(precision=64 + ceil(sampler.spread / sampler.unit).bit_length()):
        coefficients = _resolved(sampler, least_degree * density)
        sizes = abs(coefficients).ravel()
        order = np.argsort(sizes, kind="stable")
        dropped = np.cumsum(sizes[order])
        kept = np.sort(order[dropped > allowed])
        if len(kept) > MAX_TERMS:
            raise TooLarge(f"its series has {len(kept):,} terms, and the limit is {MAX_TERMS:,}")
        grain = 64 << len(kept).bit_length()
        series = {
            tuple(map(int, np.unravel_index(k, coefficients.shape))): sampler.unit
            * Rational(int(round(coefficients.flat[k] * grain)), grain)  # noqa: RUF046
            for k in kept
        }
    origin = (0,) * coefficients.ndim
    series[origin] = series.get(origin, 0) + sampler.offset
    return series, float(max(dropped[dropped <= allowed], default=0))
