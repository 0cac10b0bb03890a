"""The picture that goes with a claim. Curves are sampled; bands are what the claim states."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.entropy.bounds import Quantities
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.numbers import ONE, Point, Rational, readable
from exact_relu.network.core import Network
from exact_relu.plots.canvas import axes

MAX_SAMPLES = 2000
MAX_WORK = 2 * 10**7
"""Weights times samples."""
BAND = {"color": "tab:green", "alpha": 0.18, "linewidth": 0}


def _sample_count(network: Block, most: int) -> int:
    return max(20, min(most, MAX_WORK // (1 + network.nonzeros)))


def _samples(network: Block, box: Box) -> tuple[list[Point], int]:
    """Seeded points, in order along one axis, and that axis. Even spacing would alias."""
    chance, count = random.Random(0), _sample_count(network, MAX_SAMPLES)
    axis = next((i for i, (lo, hi) in enumerate(box) if lo < hi), 0)
    # A deep network is exact on short dyadics, so the coordinates are as long as it is deep.
    bits = 30 + min(network.depth, 4096)
    points = [
        tuple(lo + (hi - lo) * Rational(chance.getrandbits(bits), 2**bits) for lo, hi in box)
        for _ in range(count)
    ]
    return sorted(points, key=lambda point: point[axis]), axis


def _unit(values: Sequence[Rational]) -> Rational:
    """1, unless the values would leave the range of floats."""
    largest = max(map(abs, values), default=ONE)
    return largest if largest and not 1e-280 < largest < 1e280 else ONE


def _labelled(name: str, unit: Rational) -> str:
    return name if unit == 1 else f"{name}, in units of {readable(unit)}"


def _in_band(
    ax: Any, claim: Any, values: Callable[[Point, list], list], name: str, band: Point, label: str
) -> None:
    points, axis = _samples(claim.network, claim.domain)
    rows = list(map(values, points, Network(claim.network).evaluate(points)))
    unit = _unit([*band, *(value for row in rows for value in row)])
    across = _unit(claim.domain[axis])
    if band:
        ax.axhspan(*(float(end / unit) for end in band), label=label, **BAND)
    one_input = sum(lo < hi for lo, hi in claim.domain) <= 1
    for k, column in enumerate(zip(*rows, strict=True)):
        ax.plot(
            [float(point[axis] / across) for point in points],
            [float(value / unit) for value in column],
            "-" if one_input else ".",
            linewidth=0.7,
            markersize=2,
            label=None if k else f"at {len(points):,} sample points",
        )
    if (point := getattr(claim, "counterexample", None)) is not None:
        ax.axvline(float(point[axis] / across), color="tab:red", label="counterexample")
    names = getattr(claim, "names", ())
    ax.set(xlabel=_labelled(names[axis] if names else f"x{axis}", across))
    ax.set(ylabel=_labelled(name, unit))


def _error(ax: Any, claim: Any) -> None:
    size = claim.upper if claim.verdict == "proved" else claim.bound
    bits = 64 + max(0, size.denominator.bit_length() - size.numerator.bit_length())
    formulas = claim.formulas()

    def errors(point: Point, outputs: list) -> list:
        if claim.against is not None:
            wanted = claim.against(point)
        else:
            wanted = [enclose_at(formula, point, bits)[0] for formula in formulas]
        return [got - want for got, want in zip(outputs, wanted, strict=True)]

    band = () if hasattr(claim, "norm") else (-size, size)
    label = "certified bound" if claim.verdict == "proved" else "refuted bound"
    _in_band(ax, claim, errors, "network minus target", band, label)


def _outputs(ax: Any, claim: Any) -> None:
    band = (claim.lower, claim.upper) if claim.kind == "range" else ()
    _in_band(ax, claim, lambda _, outputs: outputs, "output", band, "certified range")


def _trace(ax: Any, claim: Any) -> None:
    """The response to a step up, a step down, rest, and then noise."""
    chance, inputs = random.Random(0), claim.system.inputs
    phase = _sample_count(claim.network, 120) // 4
    levels = [[u.hi for u in inputs], [u.lo for u in inputs], [u.rest for u in inputs]]
    signal = [level for level in levels for _ in range(phase)]
    for _ in range(phase):
        signal.append([u.lo + (u.hi - u.lo) * chance.randint(0, 64) / 64 for u in inputs])
    outputs = [row[0] for row in Network(claim.network).simulate(signal)]
    unit, times = _unit([*outputs, claim.upper]), range(len(signal))
    lo, mid, hi = ([float((y + k * claim.upper) / unit) for y in outputs] for k in (-1, 0, 1))
    ax.fill_between(times, lo, hi, label="certified to hold the system's output", **BAND)
    ax.plot(times, mid, label="network")
    ax.set(xlabel="time", ylabel=_labelled("output", unit))
    beside, unit = ax.twinx(), _unit([inputs[0].lo, inputs[0].hi])
    beside.step(times, [float(u[0] / unit) for u in signal], ":", where="mid", color="gray")
    beside.set(ylabel=_labelled(f"input {inputs[0].name} (dotted)", unit))


def _convergence(ax: Any, claim: Any) -> None:
    """Theorem 3.11's two bounds, as ratios, as eps shrinks."""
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
    for column, name in zip(zip(*ratios, strict=True), ("lower", "upper"), strict=False):
        ax.semilogx(exponents, column, "o-", markersize=3, label=f"{name} bound")
    over = "lg(1/eps)" + f"^{type}" * (type > 1)
    ax.set(xlabel="lg(1/eps)", ylabel=f"{'lg ' * (order + 1)}N / {over}")


def drawing_for(claim: Claim) -> Callable[[Any, Any], None] | None:
    if hasattr(claim, "against"):
        return _error
    if hasattr(claim, "domain"):
        return _outputs
    if claim.kind == "system_error":
        return _trace
    return _convergence if getattr(claim, "ratio", None) is not None else None


def draw_claim(claim: Claim, ax: Any = None) -> Any:
    draw = drawing_for(claim)
    if draw is None:
        raise InputError(f"there is no picture for a claim of the kind {claim.kind}")
    ax = axes(ax)
    draw(ax, claim)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    return ax
