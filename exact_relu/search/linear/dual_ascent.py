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
from exact_relu.kernel.linear.relaxation import Relaxation
from exact_relu.search.linear.floats import HUGE, FloatProblem, bands_of, slack_of

MULTIPLIER_BITS = 16
SLOPE_RATE, CASE_RATE, WEIGHT_RATE = 0.5, 1.2, 0.25
MOMENTUM = 0.3
LEAST_AIM = 2.0**-10
"""The share of the weight that limits must leave to the other rows."""


def whole_numbers(values: Array, bits: int) -> Array:
    """Each row times a power of two, in integers that keep about `bits` bits of every entry."""
    sizes = abs(values := np.nan_to_num(values, posinf=0, neginf=0))
    _, top = np.frexp(sizes.max(axis=-1, keepdims=True))
    _, bottom = np.frexp(sizes.min(axis=-1, keepdims=True, where=sizes > 0, initial=HUGE))
    return np.rint(np.ldexp(values, np.minimum(bits - bottom, 52 - top)))


def by_neuron(relaxation: Relaxation, name: str) -> Array:
    """One field of the lines, for all the neurons in order."""
    fields = [getattr(lines, name) for lines in relaxation.lines.values()]
    return np.concatenate([relaxation.centre[:, :0], *fields], axis=1)


@dataclass
class Settings:
    """A row for each bound. All but `weights` have a column for each neuron."""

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
    """The coefficient of each neuron that its own lines take, and not its twin's."""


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
        on_rows = enumerate([*weights[: rows - 1], sum(weights[rows - 1 :])])
        on_neurons = zip((self.facts[own] + rows).tolist(), self.amounts[own].tolist(), strict=True)
        return (*(pair for pair in on_rows if pair[1]), *on_neurons)


class Ascent:
    """Bounds on failures, with these `sides`. The relaxation has a row for each, or one for all."""

    def __init__(
        self, problem: FloatProblem, relaxation: Relaxation, members: Array, sides: Array | int = 0
    ) -> None:
        self.problem, self.relaxation, self.members = problem, relaxation, members
        self.aims = ~np.isin(members, problem.members[problem.limits])
        """The rows that are no limits. Their weights add up to 1, so that a bound is on them."""
        undecided = np.equal(sides, 0)
        self.height = by_neuron(relaxation, "height") * undecided
        self.upper = np.where(undecided, by_neuron(relaxation, "upper"), np.greater(sides, 0))
        self.open, self.has_cases = self.height > 0, not undecided.all()

    def start(self, weights: Array) -> Settings:
        slopes = by_neuron(self.relaxation, "lower") + np.zeros((len(weights), 1))
        return Settings(weights, slopes, np.zeros(slopes.shape, np.int8), 0 * slopes)

    def _by_node(self, array: Array) -> dict[int, Array]:
        return {value: array[:, n.start : n.stop] for value, n in self.problem.neurons.items()}

    def _joined(self, arrays: list[Array]) -> Array:
        return np.concatenate([self.members[:, :0], *arrays], axis=1, dtype=float)

    def _mixed(self, weights: Array) -> Array:
        """By bound: a weight for every row of every failure."""
        rows = np.zeros((len(weights), len(self.problem.constants)))
        np.add.at(rows, (np.arange(len(rows))[:, None], self.members), weights)
        return rows

    def _argument(self, value: int) -> int:
        return self.problem.graph.nodes[value - 1].sources[0]

    def backward(self, settings: Settings) -> Pass:
        rows, lines = self._mixed(settings.weights), {}
        terms = self.problem.terms(rows[:, None])
        lower, upper, height = map(self._by_node, (settings.slopes, self.upper, self.height))
        for v, own in self.relaxation.lines.items():
            later = self.problem.twins[v][0] if v in self.problem.twins else slice(0)
            paired = own.paired & (height[v][:, later] > 0)
            lines[v] = own._replace(lower=lower[v], upper=upper[v], height=height[v], paired=paired)
        if self.has_cases:
            cases = self._by_node(settings.cases * settings.sides)
            terms += [(self._argument(v), own[:, None]) for v, own in cases.items()]
        relaxation, kept = replace(self.relaxation, lines=lines), dict[int, Array]()
        bounds = relaxation.upper(terms, kept)[:, 0] + rows @ self.problem.constants
        # A node that no output depends on was not visited.
        sizes = self.problem.graph.sizes
        vectors = {
            v: kept[v][:, 0] if v in kept else np.zeros((len(rows), sizes[v]))
            for v in (0, *lines, *bands_of(relaxation), *slack_of(relaxation))
        }
        taken = [own_share(relaxation, value, vectors[value]) for value in lines]
        return Pass(bounds, vectors, relaxation, self._joined(taken))

    def forward(self, found: Pass) -> list[Array]:
        """The values of the relaxed network at which each bound is reached."""
        relaxation, above = found.relaxation, self._by_node(found.on_neurons > 0)
        values = [relaxation.centre + np.sign(found.vectors[0]) * relaxation.radius]
        for value, node in enumerate(self.problem.graph.nodes, 1):
            z = joined(values, node)
            if isinstance(node, Linear):
                values.append(node.apply(z) + node.offsets(False))
                if value in (slack := slack_of(relaxation)):
                    values[-1] += np.sign(found.vectors[value]) * slack[value]
                continue
            if band := bands_of(relaxation).get(value):
                below, over = band.summed(band.lower * z), band.summed(band.upper * z)
                rising = found.vectors[value] > 0
                values.append(np.where(rising, over + band.ceiling, below + band.floor))
                continue
            lines = relaxation.lines[value]
            h = lines.lower * z
            h += (lines.upper * z + lines.height - h) * above[value]
            if value in relaxation.twins:
                later, earlier = relaxation.twins[value]
                near = h[:, earlier] + (z[:, later] - z[:, earlier]) / 2
                near += np.sign(found.vectors[value][:, later]) * lines.gap
                h[:, later] = np.where(lines.paired, near, h[:, later])
            values.append(h)
        return values

    def arguments(self, values: list[Array]) -> Array:
        return self._joined([values[self._argument(v)] for v in self.problem.neurons])

    def tune(
        self, settings: Settings, sizes: Array, levels: Array | float, steps: int, rate: float = 1
    ) -> Settings:
        """The best settings met, until all are below their levels. `sizes` is `plain_bounds`'s."""
        everyone = np.arange(len(settings.weights))
        best, now, found = settings[everyone], settings[everyone], self.backward(settings)
        least, drift = found.bounds, np.zeros(now.slopes.shape)
        pushes = CASE_RATE * self._scale(found.on_neurons) * now.sides if self.has_cases else 0
        for step in range(steps):
            if (least < levels).all():
                break
            values, pace = self.forward(found), rate / steps ** (step / steps)
            # A higher slope helps where z > 0, and a case's multiple where the point breaks it.
            used = (now.sides != 0) | (found.on_neurons < 0)
            drift = MOMENTUM * drift + np.sign(self.arguments(values)) * used
            now.slopes = np.clip(now.slopes + SLOPE_RATE * pace * drift * self.open, 0, 1)
            if self.has_cases:
                now.cases = np.maximum(now.cases - pace * pushes * drift, 0)
            if self.members.shape[1] > 1:
                rows = np.take_along_axis(self.problem.rows_at(values), self.members, axis=1)
                rows = rows - self.aims * np.clip(np.reshape(levels, (-1, 1)), -HUGE, HUGE)
                now.weights = _remixed(now.weights, rows, sizes, WEIGHT_RATE * pace, self.aims)
            found = self.backward(now)
            better = np.flatnonzero(found.bounds < least)
            best[better], least = now[better], np.minimum(least, found.bounds)
        return best

    def _scale(self, on_neurons: Array) -> Array:
        """A typical coefficient of each neuron's layer, which sets the pace of its case."""
        layers = self._by_node(abs(on_neurons)).values()
        return self._joined([0 * c + c.mean(axis=1, keepdims=True) for c in layers])

    def sums(self, settings: Settings, found: Pass) -> Sums:
        """The settings as whole multipliers on h and h - z, with the kernel's bound for them."""
        c, case, sides = found.on_neurons, settings.cases, settings.sides
        # Where c < 0, a multiple of the other line's fact moves the slope away from the usual one.
        change = np.maximum(-c, 0) * (settings.slopes - by_neuron(self.relaxation, "lower"))
        # A decided neuron's facts cancel c, and add the case: z = h - (h - z).
        on_h = np.select([sides > 0, sides < 0], [case, -c - case], np.maximum(-change, 0))
        on_gap = np.select([sides < 0, sides > 0], [case, -c - case], np.maximum(change, 0))
        count, facts = settings.weights.shape[1], np.stack([on_h, on_gap], 2).reshape(len(c), -1)
        whole = whole_numbers(np.hstack([settings.weights, facts]), MULTIPLIER_BITS)
        weights, facts = whole[:, :count], whole[:, count:]
        rows = self._mixed(weights)
        terms = self.problem.terms(rows[:, None])
        h, z = self._by_node(facts[:, ::2] + facts[:, 1::2]), self._by_node(-facts[:, 1::2])
        for value in h:
            terms += [(value, h[value][:, None]), (self._argument(value), z[value][:, None])]
        total = self.relaxation.upper(terms)[:, 0] + rows @ self.problem.constants
        bounds = total / (weights * self.aims).sum(axis=1)
        row, fact = listed = np.nonzero(facts)
        return Sums(
            np.where(abs(bounds) < HUGE, bounds, HUGE),
            weights.astype(np.int64),
            np.searchsorted(row, np.arange(len(bounds) + 1)),
            fact.astype(np.int32),
            facts[listed].astype(np.int64),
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


def _remixed(weights: Array, rows: Array, sizes: Array, rate: float, aims: Array) -> Array:
    """Move weight to the rows that are least, for their size."""
    shares = weights * sizes
    shares /= shares.sum(axis=1, keepdims=True)
    values = rows / sizes
    values -= (values * shares).sum(axis=1, keepdims=True)
    values /= abs(values).max(axis=1, keepdims=True) + 1e-300
    least = aims * ~aims.all(axis=1, keepdims=True) * LEAST_AIM
    weights = np.maximum(shares - rate * values, least) / sizes
    return weights / (weights * aims).sum(axis=1, keepdims=True)


def plain_bounds(problem: FloatProblem, relaxation: Relaxation) -> tuple[Array, Array]:
    """By box, failure and row, with nothing tuned: an upper bound, and how much the row varies."""
    rows, kept = np.eye(len(problem.constants)), dict[int, Array]()
    boxes = len(relaxation.centre)
    terms = [(v, np.broadcast_to(c, (boxes, *c.shape))) for v, c in problem.terms(rows)]
    bounds = relaxation.upper(terms, kept) + problem.constants
    sizes = (abs(kept[0]) @ relaxation.radius[:, :, None])[..., 0] + abs(bounds) / 4 + 1e-300
    return problem.counted(np.where(abs(bounds) < HUGE, bounds, HUGE), 0), sizes[:, problem.members]
