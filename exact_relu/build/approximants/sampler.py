"""A formula's values for fitting, scaled so that floats serve on any box and at any magnitude."""

import random
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from exact_relu.build.approximants.job import TooLarge
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import KINKS, Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.limits import MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, floor
from exact_relu.search.error.sampling import sample

FLOAT_RANGE = 2**40
"""A fit in floats can resolve one unit in this many."""


class Sampler:
    """(formula - offset)/unit, at places given as fractions of the box's sides."""

    def __init__(self, formula: Formula, box: Box, unit: Rational) -> None:
        self.formula, self.box, self.unit = formula, box, unit
        self.axes = [axis for axis in formula.variables if box[axis][0] < box[axis][1]]
        self.has_kinks = any(node.op in KINKS for node in formula.program)
        self._bits, self.exact_samples = 64, 0
        draw = random.Random(0).random
        self._probes = [[place] * len(box) for place in (0.0, 1.0)]
        self._probes += [[draw() for _ in box] for _ in range(30)]
        self._values = [self._value(self.point(place)) for place in self._probes]
        self.spread = max(self._values) - min(self._values)
        self.offset = floor((max(self._values) + min(self._values)) / (2 * unit) + ONE / 2) * unit

    def point(self, place: Any) -> Point:
        shares = (min(max(Rational(share), ZERO), ONE) for share in place)
        return tuple(lo + (hi - lo) * u for (lo, hi), u in zip(self.box, shares, strict=True))

    def _value(self, point: Point) -> Rational:
        while self._bits < MAX_PRECISION:
            checkpoint()
            with suppress(Unenclosed):
                lo, hi = enclose_at(self.formula, point, self._bits)
                if (hi - lo) * 2**20 <= self.unit:
                    return (lo + hi) / 2
            self._bits *= 2
        return sum(enclose_at(self.formula, point, self._bits), ZERO) / 2

    def at(self, point: Point) -> Rational:
        return (self._value(point) - self.offset) / self.unit

    def exactly(self, places: Any) -> Any:
        """An array of rationals. The last axis of `places` runs over the inputs."""
        rows = places.reshape(-1, len(self.box)).tolist()
        self.exact_samples += len(rows)
        values = [self.at(self.point(place)) for place in rows]
        return np.array(values, dtype=object).reshape(places.shape[:-1])

    def _in_floats(self, places: Any) -> Any:
        ends = [(float(lo), float(hi)) for lo, hi in self.box]
        columns = [lo + (hi - lo) * places[..., j].ravel() for j, (lo, hi) in enumerate(ends)]
        with np.errstate(all="ignore"):
            values = (sample(self.formula, columns) - float(self.offset)) / float(self.unit)
        return np.broadcast_to(values, columns[0].shape).reshape(places.shape[:-1]).copy()

    @cached_property
    def floats_suffice(self) -> bool:
        try:
            exact = [float((value - self.offset) / self.unit) for value in self._values]
            rounded = self._in_floats(np.array(self._probes))
        except OverflowError:
            return False
        return bool(np.isfinite(rounded[2:]).all() and np.nanmax(abs(rounded - exact)) < 1e-3)

    def __call__(self, places: Any) -> Any:
        """An array of floats."""
        self._require_in_range(self.spread / self.unit)
        values = np.full(places.shape[:-1], np.nan)
        if self.floats_suffice:
            values = self._in_floats(np.clip(places, 0, 1))
        if (lost := ~(abs(values) <= FLOAT_RANGE)).any():
            exact = self.exactly(places[lost])
            self._require_in_range(abs(exact).max())
            values[lost] = exact
        return values

    @staticmethod
    def _require_in_range(size: Rational) -> None:
        if size > FLOAT_RANGE:
            raise TooLarge("eps is too small a part of the formula's range for its floats")
