"""What the claims about entropy, packings and counting say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from exact_relu.kernel.entropy.bounds import QUANTITIES, quantities
from exact_relu.kernel.numbers import ceil, decimal_above, decimal_below, readable
from exact_relu.statements.tables import FACTS, WORDS

if TYPE_CHECKING:
    from exact_relu.kernel.entropy.bounds import Bound, Entropy
    from exact_relu.kernel.entropy.counting import HammingBall, LeastDepth
    from exact_relu.kernel.entropy.packing import HistoryPacking, Packing, SystemPacking
    from exact_relu.kernel.entropy.signs import FarSigns, Shattering


def _bound(bound: Bound, name: str) -> str:
    name, lags = (
        "lg " * bound.logs + name,
        "" if bound.horizon is None else f" (T = {bound.horizon})",
    )
    if bound.lower == bound.upper and bound.lower < 10**40:
        return f"{name} = {bound.lower}{lags}"
    return f"{name} in [{decimal_below(bound.lower, 9)}, {decimal_above(bound.upper, 9)}]{lags}"


@WORDS.of("entropy")
def _entropy(claim: Entropy) -> str:
    digits = 2 * ceil((claim.s + 1) / 2) + 1
    lines = [
        f"for the systems with memory w[t] = {claim.weights} and inputs up to "
        f"{readable(claim.amplitude)}, at eps = {claim.eps}:",
        "Theorem 3.11, the smallest eps-net has N systems: A <= lg N <= B lg 3",
        f"  {_bound(claim.below, 'A')}; {_bound(claim.above, 'B')}",
        f"Lemma 3.5, lg(packing number) >= P: {_bound(claim.packing, 'P')}",
        f"Corollary 3.10 (s = {claim.s}), lg(covering number) <= Q lg {digits}: "
        + _bound(claim.covering, "Q"),
        "Corollary 6.1 bounds an RNN's bits by an unspecified multiple of S = M lg M lg(1/eps)",
        f"  {_bound(claim.connections, 'M')}; {_bound(claim.bit_scale, 'S')}",
    ]
    if (ratio := claim.ratio) is not None:
        logs, over = "lg " * ratio.order, "/ lg(1/eps)" + f"^{ratio.type}" * (ratio.type > 1)
        lines.append(
            f"{decimal_below(ratio.lower, 9)} <= {logs}lg N {over} <= "
            f"{decimal_above(ratio.upper, 9)}, and {logs}S {over} <= "
            + decimal_above(ratio.bit_ratio, 9)
        )
    if _may_be_cut_off(claim):
        lines.append("(here lg is cut off below at 0, and lg(1/eps) at 1)")
    return "\n  ".join(lines)


def _may_be_cut_off(claim: Entropy) -> bool:
    logarithms = [bound for name in QUANTITIES if (bound := getattr(claim, name)).logs]
    at_zero = any(bound is not None and bound.lower <= 0 for bound in (*logarithms, claim.ratio))
    return at_zero or not quantities(*claim.setting).is_small


@FACTS.of("entropy")
def _entropy_facts(claim: Entropy) -> dict[str, Any]:
    ratio = {} if claim.ratio is None else asdict(claim.ratio)
    return ratio | {name: getattr(claim, name) for name in QUANTITIES}


@WORDS.of("hamming_ball")
def _hamming_ball(claim: HammingBall) -> str:
    return (
        f"{readable(claim.lower)} strings of {claim.length:,} bits have at most {claim.radius:,} "
        f"ones, which is at most 2^(N H(n/N)) <= {decimal_above(claim.upper)}"
    )


@WORDS.of("least_depth")
def _least_depth(claim: LeastDepth) -> str:
    return (
        f"networks of width {claim.width:,}, with any real weights, need depth at least "
        f"{claim.lower} to store every integer table of length {readable(claim.length)} "
        f"and l1 norm at most {readable(claim.norm)}"
    )


def _described(claim: Packing, things: str) -> str:
    return (
        f"with memory w[t] = {claim.weights} and inputs up to {readable(claim.amplitude)}, "
        f"there are {claim.count:,} {things} that are more than {readable(claim.eps)} apart"
    )


@WORDS.of("history_packing")
def _history_packing(claim: HistoryPacking) -> str:
    return _described(claim, "input histories")


@WORDS.of("system_packing")
def _system_packing(claim: SystemPacking) -> str:
    return _described(claim, "systems")


@WORDS.of("shattering")
def _shattering(claim: Shattering) -> str:
    return (
        f"networks of width <= {claim.width:,} and depth <= {claim.depth:,} shatter the "
        f"{len(claim.points)} points, so their VC dimension is at least {len(claim.points)}"
    )


@FACTS.of("shattering")
def _shattering_facts(claim: Shattering) -> dict[str, int]:
    return {"count": len(claim.points)}


@WORDS.of("far_signs")
def _far_signs(claim: FarSigns) -> str:
    return (
        f"each of the {len(claim.networks):,} networks misses the signs "
        f"{''.join('-+'[sign] for sign in claim.signs)} at {claim.count} or more "
        f"of the {len(claim.points)} points"
    )
