"""Pictures over time, over the rows of a table, and over accuracies."""

import random
from collections.abc import Sequence
from typing import Any

from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.entropy.bounds import Quantities
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.batch import evaluate_batch
from exact_relu.network.core import Network
from exact_relu.plots.canvas import BAND, MARK, Band, Picture, Unit, input_name
from exact_relu.plots.slices import MOST_SAMPLES, sample_count

TRIAL = "The response to a step up, a step down, rest, and then noise."


def _trial(network: Any, lows: Point, highs: Point, rests: Point) -> list[Point]:
    chance, phase = random.Random(0), sample_count(network, 120) // 4
    signal = [level for level in (highs, lows, rests) for _ in range(phase)]
    for _ in range(phase):
        ranges = zip(lows, highs, strict=True)
        signal.append(tuple(lo + (hi - lo) * chance.randint(0, 64) / 64 for lo, hi in ranges))
    return signal


def _beside(ax: Any, signal: Sequence[Point], name: str) -> None:
    beside, unit = ax.twinx(), Unit.of([u[0] for u in signal])
    beside.step(range(len(signal)), [unit(u[0]) for u in signal], ":", where="mid", color="gray")
    beside.set_ylabel(unit.label(f"input {name} (dotted)"), parse_math=False)


def system(claim: Any, witness: Any) -> Picture:
    inputs = claim.system.inputs
    signal = _trial(claim.network, *zip(*((u.lo, u.hi, u.rest) for u in inputs), strict=True))
    outputs = [row[0] for row in Network(claim.network).simulate(signal)]
    unit, times = Unit.of([*outputs, claim.upper]), range(len(signal))
    lo, mid, hi = ([unit(y + k * claim.upper) for y in outputs] for k in (-1, 0, 1))

    def panel(ax: Any) -> None:
        ax.fill_between(times, lo, hi, label="certified to hold the system's output", **BAND)
        ax.plot(times, mid, label="network")
        ax.set(xlabel="time", ylabel=unit.label("output"))
        _beside(ax, signal, inputs[0].name)

    return Picture([panel], TRIAL)


def over_time(claim: Any, witness: Any) -> Picture:
    (lows, highs), refuted = zip(*claim.domain, strict=True), claim.verdict == "refuted"
    centre = tuple((lo + hi) / 2 for lo, hi in claim.domain)
    signal = claim.sequence if refuted else _trial(claim.network, lows, highs, centre)
    rows, ends = Network(claim.network).simulate(signal), (claim.lower, claim.upper)
    unit = Unit.of([*ends, *(y for row in rows for y in row)])

    def panel(ax: Any) -> None:
        ax.plot([list(map(unit, row)) for row in rows])
        if refuted:
            last = list(map(unit, rows[-1]))
            ax.scatter([len(rows) - 1] * len(last), last, label="counterexample", **MARK)
        Band.of(claim, ends, "range").shade(ax, unit)
        ax.set(xlabel="time", ylabel=unit.label("output"))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        _beside(ax, signal, input_name(claim.names, 0))

    return Picture([panel], "The response to the sequence that refutes it." if refuted else TRIAL)


def table(claim: Any, witness: Any) -> Picture:
    rows = range(
        0, len(claim.points), -(-len(claim.points) // sample_count(claim.network, MOST_SAMPLES))
    )
    outputs = evaluate_batch(claim.network, [claim.points[row] for row in rows])
    misses: list[Rational] = [
        max((a - b for a, b in zip(found, claim.values[row], strict=True)), key=abs)
        for row, found in zip(rows, outputs, strict=True)
    ]
    unit = Unit.of([*misses, claim.upper])

    def panel(ax: Any) -> None:
        ax.plot(
            [row + 1 for row in rows],
            list(map(unit, misses)),
            ".",
            markersize=4 if rows[200:] else 9,
        )
        Band((-claim.upper, claim.upper), "certified bound").shade(ax, unit)
        ax.set(xlabel="row", ylabel=unit.label("output minus value"))
        ax.locator_params(axis="x", integer=True)

    return Picture([panel], f"The worst output's miss at {len(rows):,} rows of the table.")


def radii(claim: Any, witness: Any) -> Picture:
    asked = getattr(claim, "radius", None)
    unit = Unit.of([asked, *(end for own in claim.radii for end in (own.lower, own.upper))])
    safe = {row: unit(own.lower) for row, own in enumerate(claim.radii) if own.lower is not None}
    changed = {row: unit(own.upper) for row, own in enumerate(claim.radii) if own.nearest}

    def panel(ax: Any) -> None:
        if safe:
            style = BAND | {"alpha": 0.4}
            ax.bar(list(safe), list(safe.values()), label="certified to keep its class", **style)
        if changed:
            ax.scatter(list(changed), list(changed.values()), label="another class", **MARK)
        if asked is not None:
            ax.axhline(unit(asked), color="tab:orange", label="refuted radius")
        ax.set(xlabel="point", ylabel=unit.label("distance"), ylim=(0, None))
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)

    return Picture([panel], "Each point's radius is above its bar, and at most its dot, if any.")


def entropy(claim: Any, witness: Any) -> Picture | None:
    """Theorem 3.11's two bounds, as ratios, as eps shrinks."""
    if claim.ratio is None:
        return None
    order, type = claim.ratio.order, claim.ratio.type
    last = 5 if claim.weights.form is None else 14  # Without a closed form, every lag is visited.
    exponents, ratios = [], []
    for k in (2**j for j in range(2, last + 1)):
        try:
            known = Quantities(claim.weights, claim.amplitude, Accuracy(f"2^-{k}"), claim.s)
            ratios.append([float(end) for end in known.ratios(order, type)])
        except (InputError, Unenclosed):
            break
        exponents.append(k)

    def panel(ax: Any) -> None:
        for column, name in zip(zip(*ratios, strict=True), ("lower", "upper"), strict=False):
            ax.semilogx(exponents, column, "o-", markersize=3, label=f"{name} bound")
        over = "lg(1/eps)" + f"^{type}" * (type > 1)
        ax.set(xlabel="lg(1/eps)", ylabel=f"{'lg ' * (order + 1)}N / {over}")

    return Picture([panel], "The two bounds on the entropy, as eps shrinks.")
