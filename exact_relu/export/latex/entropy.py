"""The theorems about entropy, packings and counting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import MOST_LISTED, NETWORK, THEOREMS, Draft
from exact_relu.export.latex.formulas import EULER, formula
from exact_relu.export.latex.numbers import bounded, number, point
from exact_relu.export.latex.systems import weights
from exact_relu.export.latex.terms import (
    Term,
    commas,
    display,
    indexed,
    items,
    maths,
    set_of,
)
from exact_relu.kernel.numbers import Rational, ceil

if TYPE_CHECKING:
    from exact_relu.kernel.entropy.accuracy import Accuracy
    from exact_relu.kernel.entropy.bounds import Bound, Entropy
    from exact_relu.kernel.entropy.counting import HammingBall, LeastDepth
    from exact_relu.kernel.entropy.growth import ClassGrowth
    from exact_relu.kernel.entropy.packing import HistoryPacking, Packing, SystemPacking
    from exact_relu.kernel.entropy.signs import FarSigns, Shattering

LG = r"\lg^{+}"
MOST_NETWORKS = 4
CITED = r"Theorem~3.11 of Pan, Hutter and B\"olcskei"


def _distance(draft: Draft) -> str:
    w, x = map(draft.letter, "wx")
    return rf"\sup_{{t \ge 0}} {w}[t] \, \lvert {x}[t] - {x}'[t] \rvert"


def _histories(draft: Draft, amplitude: Term) -> str:
    x = draft.letter("x")
    return rf"A history is a sequence ${x}[0], {x}[1], \dots$ in $[{-amplitude}, {amplitude}]$. "


def _systems(draft: Draft, amplitude: Term) -> str:
    """The class of systems with fading memory."""
    g, x = map(draft.letter, "gx")
    bound = display(rf"\lvert {g}({x}) - {g}({x}') \rvert \le {_distance(draft)}", end=",")
    return _histories(draft, amplitude) + (
        rf"Let $\mathcal{{G}}$ be the class of real functions ${g}$ of a history with ${g}(0) = 0$ "
        f"and{bound}under the sup distance. "
    )


def _weights(claim: Entropy | Packing) -> str:
    return f"Let {weights(claim.weights, 'w', 't')}. "


def _accuracy(eps: Accuracy) -> Term:
    if eps.base == 1:
        return number(eps.factor)
    power = (EULER if eps.base is None else number(eps.base)) ** number(eps.exponent)
    return power if eps.factor == 1 else number(eps.factor) * power


def _logs(count: int, value: str) -> str:
    return f"{LG} " * count + value


@THEOREMS.of("entropy")
def _entropy(claim: Entropy, draft: Draft) -> str:
    ceiling, log = r"\lceil x_t \rceil", r"\max(1, \lg(1/\varepsilon))"
    fewer, more = rf"\prod {ceiling} - 1", rf"\prod (2 {ceiling} + 1)"
    connections = r"(T + 1)^2 \prod 6 x_t"
    quantities: list[tuple[str, str, Rational | int, Bound]] = [
        ("A", fewer, 1, claim.below),
        ("B", more, 4, claim.above),
        ("P", fewer, 2, claim.packing),
        ("Q", more, 2 * (claim.s + 1) / claim.s, claim.covering),
        ("M", connections, 2, claim.connections),
        ("S", rf"M \, {log} {LG} M", 2, claim.bit_scale),
    ]
    bounds = [
        f"With $r = {number(multiple * claim.amplitude)}$, "
        + ("" if own.horizon is None else f"we have $T = {number(own.horizon)}$, and ")
        + f"${name} = {value}$ satisfies ${bounded(own.lower, _logs(own.logs, name), own.upper)}$."
        for name, value, multiple, own in quantities
    ]
    digits = number(2 * ceil((claim.s + 1) / 2) + 1)
    text = (
        _weights(claim)
        + _systems(draft, number(claim.amplitude))
        + rf"Let $\varepsilon = {_accuracy(claim.eps)}$. For a number $r$, let "
        r"$x_t = r \, w[t] / \varepsilon$, let $T$ be the last $t$ with $x_t > 1$, or else $-1$, "
        r"and take products over $0 \le t \le T$."
        + items(bounds)
        + f"By Lemma~3.5, Corollary~3.10 and {CITED}, the "
        r"$\varepsilon$-packing number of $\mathcal{G}$ is at least $2^P$, its "
        rf"$\varepsilon$-covering number is at most ${digits ** Term('Q')}$, and the size $N$ of a "
        r"smallest $\varepsilon$-net satisfies $A \le \lg N \le B \lg 3$. "
    )
    if (ratio := claim.ratio) is not None:
        scale = Term(log) ** ratio.type
        entropy, bits = (
            rf"\frac{{{_logs(ratio.order, own)}}}{{{scale}}}" for own in (r"\lg N", "S")
        )
        text += "So" + display(
            bounded(ratio.lower, entropy, ratio.upper), bounded(None, bits, ratio.bit_ratio)
        )
    draft.note(rf"$\lg$ is the binary logarithm, and ${LG} z = \lg \max(1, z)$")
    return text


@THEOREMS.of("class_growth")
def _class_growth(claim: ClassGrowth, draft: Draft) -> str:
    names = claim.weights.parameters
    symbols = [draft.name(name) for name in names]
    w, eps, n, *capitals = map(draft.letter, ["w", r"\varepsilon", "n", *"DNABMS"])
    amplitude, size, fewer, more, connections, bits = capitals
    x, log = f"{amplitude} {w}[t]", rf"\lg(1/{eps})"
    dimension = formula(claim.dimension, names, symbols)
    ratio = Term(r"\lg " * (claim.order + 1) + size) / Term(log) ** number(claim.type)
    condition = " Suppose that these weights are positive and never increase." * bool(names)
    draft.note(rf"${n}$ counts the factors of ${connections}$, and $\lg$ is the binary logarithm")
    return (
        f"Take any {maths(f'{own} > 0' for own in [*symbols, amplitude])}, and let "
        f"{weights(claim.weights, w, 't', symbols)}.{condition} {_systems(draft, Term(amplitude))}"
        f"Let ${size}$ be the size of its smallest ${eps}$-net. By {CITED}, the class has order "
        f"${claim.order}$ and type ${number(claim.type)}$, with the generalized dimension"
        + display(rf"\lim_{{{eps} \to 0}} {ratio} = {dimension}")
        + rf"The limit is the same with ${fewer}$, ${more}$ or ${bits} = {connections} \lg "
        rf"{connections} {log}$ in place of $\lg {size}$, where"
        + display(
            rf"{fewer} = \prod_{{{x} > {eps}}} \lceil {x} / {eps} \rceil - 1",
            rf"{more} = \prod_{{4 {x} > {eps}}} (2 \lceil 4 {x} / {eps} \rceil + 1)",
            rf"{connections} = {n}^2 \prod_{{2 {x} > {eps}}} 12 {x} / {eps}",
        )
    )


@THEOREMS.of("history_packing")
def _history_packing(claim: HistoryPacking, draft: Draft) -> str:
    return (
        f"{_weights(claim)}{_histories(draft, number(claim.amplitude))}Then there are "
        f"${number(claim.count)}$ histories, of which any two different ones satisfy"
    ) + display(f"{_distance(draft)} > {number(claim.eps)}")


@THEOREMS.of("system_packing")
def _system_packing(claim: SystemPacking, draft: Draft) -> str:
    return (
        rf"{_weights(claim)}{_systems(draft, number(claim.amplitude))}Then $\mathcal{{G}}$ has "
        f"${number(claim.count)}$ members, of which any two different ones are more than "
        f"${number(claim.eps)}$ apart."
    )


@THEOREMS.of("hamming_ball")
def _hamming_ball(claim: HammingBall, draft: Draft) -> str:
    size, estimate = r"\sum_{i=0}^{n} \binom{N}{i}", r"\frac{N^N}{n^n (N - n)^{N - n}}"
    return f"Let $N = {claim.length}$ and $n = {claim.radius}$. Then" + display(
        bounded(claim.lower, size, claim.lower),
        bounded(None, rf"{size} \le {estimate}", claim.upper),
    )


@THEOREMS.of("least_depth")
def _least_depth(claim: LeastDepth, draft: Draft) -> str:
    return (
        f"Let $N = {number(claim.length)}$. By Warren's bound on patterns of signs, for every "
        rf"$L < {number(claim.lower)}$ there is a vector $a \in \mathbb{{Z}}^N$ with "
        rf"$\lVert a \rVert_1 \le {number(claim.norm)}$ such that no ReLU network ${NETWORK}$ with "
        f"real weights, width ${number(claim.width)}$ and $L$ hidden layers has "
        rf"${NETWORK}(n) = a_n$ for all $n \in \{{1, \dots, N\}}$."
    )


def _points(claim: Shattering | FarSigns, draft: Draft) -> str:
    if sum(map(len, claim.points)) > MOST_LISTED:
        listed = draft.left_out("list of points")
    else:
        listed = commas(map(point, claim.points)) or r"\emptyset"
    count = len(claim.points)
    return rf"Let $\mathbf{{p}}_i$, for $1 \le i \le {count}$, be the points ${listed}$. "


@THEOREMS.of("shattering")
def _shattering(claim: Shattering, draft: Draft) -> str:
    return _points(claim, draft) + (
        f"Then for every set $I$ of indices, some ReLU network ${NETWORK}$ of width at most "
        f"${number(claim.width)}$, with at most ${number(claim.depth)}$ hidden layers, has "
        rf"${NETWORK}(\mathbf{{p}}_i) > 0$ exactly for $i \in I$."
    )


@THEOREMS.of("far_signs")
def _far_signs(claim: FarSigns, draft: Draft) -> str:
    if len(claim.networks) > MOST_NETWORKS or not all(own.is_exact for own in claim.networks):
        networks = draft.left_out(f"list of ${len(claim.networks)}$ networks")
    else:
        draft.networks = {indexed(NETWORK, j).text: own for j, own in enumerate(claim.networks)}
        networks = set_of(draft.networks)
    ones = set_of(place for place, sign in enumerate(claim.signs, 1) if sign)
    return _points(claim, draft) + (
        rf"Let $I = {ones}$. Then for each ${NETWORK} \in {networks}$, there are at least "
        f"${number(claim.count)}$ indices $i$ for which just one of "
        rf"${NETWORK}(\mathbf{{p}}_i) > 0$ and $i \in I$ holds."
    )
