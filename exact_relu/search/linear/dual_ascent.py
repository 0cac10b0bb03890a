"""Multipliers that give good bounds, found by gradient steps on many boxes or cases at once.

Three things are tuned: the weights that mix a failure's rows, the slope a of the line a z below
each neuron, and for a decided neuron the multiple of its case, z >= 0 or -z >= 0. The bound is the
kernel's own. Its gradient is read off the point of the relaxed network at which it is reached.
"""

from dataclasses import dataclass, replace

import numpy as np

from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.linear.failures import Multipliers
from exact_relu.kernel.linear.relaxation import Lines, Relaxation
from exact_relu.kernel.numbers import Rational
from exact_relu.search.linear.floats import HUGE, FloatProblem

MULTIPLIER_BITS = 16
SLOPE_RATE, CASE_RATE, WEIGHT_RATE = 0.5, 0.5, 0.25


def _short(values: Array) -> Array:
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.rint(fractions * 2**MULTIPLIER_BITS), exponents - MULTIPLIER_BITS)


def by_neuron(relaxation: Relaxation, name: str) -> Array:
    """One field of the lines, for all the neurons in order."""
    fields = [getattr(lines, name) for lines in relaxation.lines.values()]
    return np.concatenate([relaxation.centre[:, :0], *fields], axis=1)


@dataclass
class Settings:
    """A row for each bound. All but `weights` have a column for each neuron that is tuned."""

    weights: Array
    slopes: Array
    sides: Array
    """1 if the neuron is decided to be active, -1 if inactive, and otherwise 0."""
    cases: Array

    def __getitem__(self, rows: Array | slice) -> "Settings":
        return Settings(*(array[rows] for array in vars(self).values()))

    def __setitem__(self, rows: Array, other: "Settings") -> None:
        for own, new in zip(vars(self).values(), vars(other).values(), strict=True):
            own[rows] = new


@dataclass
class Pass:
    """What one backward pass gives, by row."""

    bounds: Array
    vectors: dict[int, Array]
    relaxation: Relaxation
    on_neurons: Array
    """The coefficient of each tuned neuron that its own lines take, and not its twin's."""


@dataclass
class Sums:
    """Sums of facts, with their bounds. Sum i has the entries from starts[i] to starts[i + 1]."""

    bounds: Array
    weights: Array
    starts: Array
    facts: Array
    amounts: Array

    def multipliers(self, index: int, rows: int) -> Multipliers:
        """For a failure with so many rows."""
        own, weights = slice(*self.starts[index : index + 2]), self.weights[index].tolist()
        pairs = [*enumerate(weights[: rows - 1]), (rows - 1, sum(weights[rows - 1 :]))]
        pairs += zip((self.facts[own] + rows).tolist(), self.amounts[own].tolist(), strict=True)
        return tuple([(fact, Rational(amount)) for fact, amount in pairs if 0 < abs(amount) < HUGE])


class Ascent:
    """Bounds on failures. The relaxation has a row for each of them, or one for all."""

    def __init__(self, problem: FloatProblem, relaxation: Relaxation, members: Array) -> None:
        self.problem, self.relaxation, self.members = problem, relaxation, members
        self.lower, self.upper, self.height = (by_neuron(relaxation, n) for n in Lines._fields[:3])
        self.tuned = np.flatnonzero((self.height > 0).any(axis=0))
        """The neurons whose sign is open on some box."""
        self.layers = np.searchsorted(
            [n.stop for n in problem.neurons.values()], self.tuned, "right"
        )

    def start(self, weights: Array) -> Settings:
        slopes = np.broadcast_to(self.lower[:, self.tuned], (len(weights), len(self.tuned)))
        return Settings(weights, slopes.copy(), np.zeros(slopes.shape, np.int8), 0 * slopes)

    def _spread(self, base: Array | float, own: Array, where: Array | None = None) -> dict:
        """By ReLU node: `base` for all its neurons, with `own` for the tuned ones."""
        full = np.broadcast_to(base, (len(own), self.height.shape[1])).copy()
        full[:, self.tuned] = own if where is None else np.where(where, own, full[:, self.tuned])
        return {v: full[:, n.start : n.stop] for v, n in self.problem.neurons.items()}

    def _gathered(self, arrays: list[Array]) -> Array:
        if not arrays:
            return np.zeros((len(self.members), 0))
        return np.concatenate(arrays, axis=1)[:, self.tuned]

    def _mixed(self, weights: Array) -> Array:
        """By bound: a weight for every row of every failure."""
        rows = np.zeros((len(weights), len(self.problem.constants)))
        np.add.at(rows, (np.arange(len(rows))[:, None], self.members), weights)
        return rows

    def _argument(self, value: int) -> int:
        return self.problem.graph.nodes[value - 1].sources[0]

    def backward(self, settings: Settings) -> Pass:
        rows, decided = self._mixed(settings.weights), settings.sides != 0
        terms = self.problem.terms(rows[:, None])
        lower = self._spread(self.lower, np.where(decided, settings.sides > 0, settings.slopes))
        lines = {v: own._replace(lower=lower[v]) for v, own in self.relaxation.lines.items()}
        if decided.any():
            upper = self._spread(self.upper, settings.sides > 0, decided)
            height = self._spread(self.height, 0 * settings.slopes, decided)
            cases = self._spread(0.0, settings.cases * settings.sides)
            for v, own in lines.items():
                later = self.problem.twins[v][0] if v in self.problem.twins else slice(0)
                paired = own.paired & (height[v][:, later] > 0)
                lines[v] = own._replace(upper=upper[v], height=height[v], paired=paired)
                terms.append((self._argument(v), cases[v][:, None]))
        relaxation, kept = replace(self.relaxation, lines=lines), dict[int, Array]()
        bounds = relaxation.upper(terms, kept)[:, 0] + rows @ self.problem.constants
        vectors = {value: c[:, 0] for value, c in kept.items()}
        for value, neurons in self.problem.neurons.items():
            vectors.setdefault(value, np.zeros((len(rows), len(neurons))))
        taken = [own_share(relaxation, value, vectors[value]) for value in lines]
        return Pass(bounds, vectors, relaxation, self._gathered(taken))

    def forward(self, found: Pass) -> list[Array]:
        """The values of the relaxed network at which each bound is reached."""
        relaxation = found.relaxation
        values = [relaxation.centre + np.sign(found.vectors[0]) * relaxation.radius]
        for value, node in enumerate(self.problem.graph.nodes, 1):
            z = joined(values, node)
            if isinstance(node, Linear):
                values.append(node.apply(z) + node.offsets(False))
                continue
            lines, c = relaxation.lines[value], found.vectors[value]
            above = own_share(relaxation, value, c) > 0
            values.append(h := np.where(above, lines.upper * z + lines.height, lines.lower * z))
            if value in relaxation.twins:
                later, earlier = relaxation.twins[value]
                near = h[:, earlier] + (z[:, later] - z[:, earlier]) / 2
                near += np.sign(c[:, later]) * lines.gap
                h[:, later] = np.where(lines.paired, near, h[:, later])
        return values

    def arguments(self, values: list[Array]) -> Array:
        return self._gathered([values[self._argument(v)] for v in self.problem.neurons])

    def tune(self, settings: Settings, sizes: Array, steps: int, rate: float = 1) -> Settings:
        """The best settings that were met. `sizes` says how much each row of a failure varies."""
        everyone = np.arange(len(settings.weights))
        best, now, found = settings[everyone], settings[everyone], self.backward(settings)
        least, drift, scale = found.bounds, 0.0, self._scale(found.on_neurons)
        open_ones = np.broadcast_to(self.height[:, self.tuned] > 0, now.slopes.shape)
        for step in range(steps):
            values, pace = self.forward(found), rate / steps ** (step / steps)
            # A higher slope helps where z > 0, and a case's multiple where the point breaks it.
            used = (now.sides != 0) | (found.on_neurons < 0) & open_ones
            drift = 0.3 * drift + np.sign(self.arguments(values)) * used
            now.slopes = np.clip(now.slopes + SLOPE_RATE * pace * drift, 0, 1)
            now.cases = np.maximum(now.cases - CASE_RATE * pace * scale * drift * now.sides, 0)
            if self.members.shape[1] > 1:
                rows = np.take_along_axis(self.problem.rows_at(values), self.members, axis=1)
                now.weights = _remixed(now.weights, rows, sizes, WEIGHT_RATE * pace)
            found = self.backward(now)
            better = np.flatnonzero(found.bounds < least)
            best[better], least = now[better], np.minimum(least, found.bounds)
        return best

    def _scale(self, on_neurons: Array) -> Array:
        """A typical coefficient of each neuron's layer, which sets the pace of its case."""
        same = self.layers[:, None] == np.unique(self.layers)
        return abs(on_neurons) @ (same / same.sum(axis=0)) @ same.T

    def sums(self, settings: Settings, found: Pass) -> Sums:
        """The settings as short multipliers on h and h - z, with the kernel's bound for them."""
        c, usual = found.on_neurons, self.lower[:, self.tuned]
        # Where c < 0, a multiple of the other line's fact moves the slope away from the usual one.
        change = np.maximum(-c, 0) * (settings.slopes - usual) * (self.height[:, self.tuned] > 0)
        on_h, on_gap = np.maximum(-change, 0), np.maximum(change, 0)
        # A decided neuron's facts cancel c, and add the case: z = h - (h - z).
        case, active, inactive = settings.cases, settings.sides > 0, settings.sides < 0
        on_h = _short(np.where(active, case, np.where(inactive, -c - case, on_h)))
        on_gap = _short(np.where(inactive, case, np.where(active, -c - case, on_gap)))
        rows = self._mixed(weights := _short(settings.weights))
        terms = self.problem.terms(rows[:, None])
        h, z = self._spread(0.0, on_h + on_gap), self._spread(0.0, -on_gap)
        terms += [
            pair for v in h for pair in ((v, h[v][:, None]), (self._argument(v), z[v][:, None]))
        ]
        bounds = self.relaxation.upper(terms)[:, 0] + rows @ self.problem.constants
        amounts = np.stack([on_h, on_gap], axis=2)
        row, column, side = listed = np.nonzero(amounts)
        starts = np.searchsorted(row, np.arange(len(bounds) + 1))
        facts = (2 * self.tuned[column] + side).astype(np.int32)
        return Sums(
            np.where(abs(bounds) < HUGE, bounds, HUGE), weights, starts, facts, amounts[listed]
        )


def own_share(relaxation: Relaxation, value: int, c: Array) -> Array:
    """A ReLU node's coefficients, once those of paired neurons have moved to their twins."""
    if value not in relaxation.twins:
        return c
    (later, earlier), c = relaxation.twins[value], c.copy()
    moved = c[:, later] * relaxation.lines[value].paired
    c[:, later] -= moved
    c[:, earlier] += moved
    return c


def _remixed(weights: Array, rows: Array, sizes: Array, rate: float) -> Array:
    """Move weight to the rows that are least, for their size."""
    shares = weights * sizes
    shares /= shares.sum(axis=1, keepdims=True)
    values = rows / sizes
    values -= (values * shares).sum(axis=1, keepdims=True)
    values /= abs(values).max(axis=1, keepdims=True) + 1e-300
    weights = np.maximum(shares - rate * values, 0) / sizes
    return weights / weights.sum(axis=1, keepdims=True)


def plain_bounds(problem: FloatProblem, relaxation: Relaxation) -> tuple[Array, Array]:
    """By box, failure and row, with nothing tuned: an upper bound, and how much the row varies."""
    rows, kept = np.eye(len(problem.constants)), dict[int, Array]()
    boxes = len(relaxation.centre)
    terms = [(v, np.broadcast_to(c, (boxes, *c.shape))) for v, c in problem.terms(rows)]
    bounds = relaxation.upper(terms, kept) + problem.constants
    sizes = (abs(kept[0]) @ relaxation.radius[:, :, None])[..., 0] + abs(bounds) / 4 + 1e-300
    return np.where(abs(bounds) < HUGE, bounds, HUGE)[:, problem.members], sizes[:, problem.members]
