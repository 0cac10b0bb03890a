"""Multipliers that give good bounds, found by gradient steps on many boxes at once.

Where a bound wants a neuron h small, it may use h >= a z for any a in [0, 1]. Those slopes, and
the weights with which a failure's rows are mixed, are what is tuned.
"""

from dataclasses import dataclass

import numpy as np

from exact_relu.kernel.budget import checkpoint
from exact_relu.search.linear.floats import HUGE, Array, FloatCircuit, Unsettled

MULTIPLIER_BITS = 14
FIRST_STEP = 0.5
DIRECT_SHARE = 0.5
"""How much an input's own coefficient counts towards halving it, beside the heights it causes."""


def _short(values: Array) -> Array:
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.rint(fractions * 2**MULTIPLIER_BITS), exponents - MULTIPLIER_BITS)


def _greatest(forms: Array) -> Array:
    return forms[..., 0] + abs(forms[..., 1:]).sum(axis=-1)


class Tuning:
    """One bound for each of some pairs of a box and a failure."""

    def __init__(self, layers: list[Unsettled], rows: Array) -> None:
        self.layers, self.rows = layers, rows
        self.places = [
            slice(start := layer.arguments.shape[2], start + layer.arguments.shape[1])
            for layer in layers
        ]
        self.reciprocals = [np.where(a.heights > 0, 2 / a.heights, 0) for a in layers]
        ends = np.cumsum([0] + [layer.slopes.shape[1] for layer in layers])
        self.spans = list(map(slice, ends, ends[1:]))
        self.own = self._joined([layer.slopes for layer in layers])

    def _joined(self, arrays: list[Array]) -> Array:
        return np.concatenate([np.zeros((len(self.rows), 0), dtype=int), *arrays], axis=1)

    def _backward(self, weights: Array, slopes: Array) -> tuple[Array, Array]:
        """The form that is left, and the multiple of h - a z that was added for each neuron."""
        form = (weights[:, None] @ self.rows)[:, 0]
        amounts, changes = np.empty(slopes.shape), self.own - slopes
        for index in reversed(range(len(self.layers))):
            layer, place, span = self.layers[index], self.places[index], self.spans[index]
            amounts[:, span] = amount = np.maximum(-form[:, place], 0) * self.reciprocals[index]
            self._add(form, layer, place, amount, amount * changes[:, span])
        return form, amounts

    @staticmethod
    def _add(form: Array, layer: Unsettled, place: slice, on_gap: Array, on_z: Array) -> None:
        """Add multiples of h - slope * z, and of z."""
        form[:, : place.start] += (on_z[:, None] @ layer.arguments)[:, 0]
        form[:, place] += (half := on_gap * layer.heights / 2)
        form[:, 0] += half.sum(axis=1)

    def _forward(self, form: Array, amounts: Array, slopes: Array) -> tuple[Array, Array]:
        """The symbols, and the neurons' arguments, at which the bound is reached."""
        symbols, arguments = np.sign(form), np.empty(slopes.shape)
        symbols[:, 0] = 1
        changes, used = slopes - self.own, amounts > 0
        for index, layer in enumerate(self.layers):
            place, span = self.places[index], self.spans[index]
            arguments[:, span] = z = (layer.arguments @ symbols[:, : place.start, None])[..., 0]
            lowest = changes[:, span] * z * self.reciprocals[index] - 1
            np.copyto(symbols[:, place], lowest, where=used[:, span])
        return symbols, arguments

    def tune(self, steps: int) -> tuple[Array, Array]:
        """The best weights and slopes that were met."""
        count = self.rows.shape[1]
        weights = np.eye(count)[_greatest(self.rows).argmin(axis=1)]
        sizes = abs(self.rows[..., 1:]).sum(axis=2) + abs(self.rows[..., 0]) / 64 + 1e-300
        best = _greatest(self.rows).min(axis=1)
        best_weights, best_slopes, slopes = weights.copy(), self.own.copy(), self.own
        drift = np.zeros(slopes.shape)
        form, amounts = self._backward(weights, slopes)
        for rate in (FIRST_STEP / steps ** (step / steps) for step in range(steps)):
            checkpoint()
            symbols, arguments = self._forward(form, amounts, slopes)
            drift = drift * 0.3 + np.sign(arguments) * (amounts > 0)
            slopes = np.minimum(np.maximum(slopes + rate * drift, 0), 1)
            if count > 1:
                weights = _remixed(weights, self.rows, symbols, sizes, rate)
            form, amounts = self._backward(weights, slopes)
            better = (bounds := _greatest(form)) < best
            best[better] = bounds[better]
            best_weights[better], best_slopes[better] = weights[better], slopes[better]
        return best_weights, best_slopes

    def multipliers(self, weights: Array, slopes: Array) -> tuple[Array, Array, Array]:
        """The neurons' facts with short multipliers for these slopes, and the form they leave.

        The symbol's own range gives h >= slope * z, so one of h >= 0 and h >= z is enough.
        """
        _, amounts = self._backward(weights, slopes)
        active = slopes > self.own
        shares = np.where(slopes == self.own, 0, (slopes - self.own) / (active - self.own))
        multipliers = _short(amounts * shares)
        on_z = multipliers * (self.own - active)
        form = (weights[:, None] @ self.rows)[:, 0]
        for layer, place, span in zip(self.layers, self.places, self.spans, strict=True):
            self._add(form, layer, place, multipliers[:, span], on_z[:, span])
        return 2 * self._joined([a.neurons for a in self.layers]) + active, multipliers, form

    def blame(self, weights: Array, slopes: Array, inputs: int) -> Array:
        """How much of each bound's looseness is owed to each input's range."""
        form, amounts = self._backward(weights, slopes)
        blame = DIRECT_SHARE * abs(form[:, 1 : 1 + inputs])
        for layer, place, span in zip(self.layers, self.places, self.spans, strict=True):
            reach = abs(layer.arguments[..., 1 : 1 + inputs])
            losses = 2 * abs(form[:, place]) + amounts[:, span] * layer.heights
            shares = losses / (reach.sum(axis=2) + 1e-300)
            blame += (shares[:, None] @ reach)[:, 0]
        return blame


def _remixed(weights: Array, rows: Array, symbols: Array, sizes: Array, rate: float) -> Array:
    """Move weight to the rows that are least, for their size, at these symbols."""
    shares = weights * sizes
    shares /= shares.sum(axis=1, keepdims=True)
    values = (rows @ symbols[..., None])[..., 0] / sizes
    values -= (values * shares).sum(axis=1, keepdims=True)
    values /= abs(values).max(axis=1, keepdims=True) + 1e-300
    weights = np.maximum(shares - rate / 2 * values, 0) / sizes
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass
class Bounded:
    """What floats say about a batch of boxes. The first index is the box, the second a failure."""

    bounds: Array
    """With room for rounding."""
    weights: Array
    tuned: Array
    """An index into `facts` and `multipliers`, or -1 if there are none."""
    facts: Array
    multipliers: Array
    unsettled: Array
    blame: Array
    points: Array
    scores: Array
    """For each failure, the most promising point met and its least row."""


@np.errstate(all="ignore")
def bound(circuit: FloatCircuit, levels: Array, steps: int, boxes: Array) -> Bounded:
    lows, highs = boxes[:, 0], boxes[:, 1]
    stars, inputs = circuit.stars(lows, highs), lows.shape[1]
    plain, errors = _greatest(stars.rows)[:, circuit.members], stars.errors[:, circuit.members]
    weights = np.eye(plain.shape[2])[(plain + errors).argmin(axis=2)]
    bounds = (plain + errors).min(axis=2)
    box, way = pairs = np.nonzero(~(bounds < levels))
    layers = [layer.take(box) for layer in stars.layers if layer.slopes.size]
    tuning = Tuning(layers, stars.rows[box[:, None], circuit.members[way]])
    mixed, slopes = tuning.tune(steps)
    weights[pairs] = _short(mixed)
    facts, multipliers, form = tuning.multipliers(weights[pairs], slopes)
    error = (errors[pairs] * weights[pairs]).sum(axis=1)
    bounds[pairs] = _greatest(form) + error
    bounds[~(abs(bounds) < HUGE)] = HUGE
    still_open = ~(bounds[pairs] < levels[way])
    blame = np.zeros(lows.shape)
    shares = tuning.blame(weights[pairs], slopes, inputs)
    np.add.at(blame, box, shares * np.where(still_open, 1, 2.0**-20)[:, None])

    corners = np.where(form[:, 1 : 1 + inputs] > 0, highs[box], lows[box])
    points = np.concatenate([corners, (lows + highs) / 2])
    scores = np.nan_to_num(circuit.scores(points), nan=-np.inf)
    tuned = np.full(bounds.shape, -1)
    tuned[pairs] = np.arange(len(box))
    best = points[scores.argmax(axis=0)], scores.max(axis=0)
    hints = weights, tuned, facts.astype(np.int32), multipliers
    return Bounded(bounds, *hints, stars.unsettled, np.nan_to_num(blame), *best)
