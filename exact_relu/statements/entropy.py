"""What the claims about entropy, packings and counting say."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from exact_relu.kernel.entropy.bounds import QUANTITIES, Quantities
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.inequality import value_of
from exact_relu.kernel.numbers import (
    ZERO,
    Rational,
    ceil,
    decimal_above,
    decimal_below,
    readable,
)
from exact_relu.statements.query import Query
from exact_relu.statements.systems import same_weights
from exact_relu.statements.tables import FACTS, WORDS, answers

if TYPE_CHECKING:
    from exact_relu.kernel.entropy.accuracy import Accuracy
    from exact_relu.kernel.entropy.bounds import Bound, Entropy, Ratio
    from exact_relu.kernel.entropy.counting import HammingBall, LeastDepth
    from exact_relu.kernel.entropy.growth import ClassGrowth
    from exact_relu.kernel.entropy.packing import HistoryPacking, Packing, SystemPacking
    from exact_relu.kernel.entropy.signs import FarSigns, Shattering
    from exact_relu.kernel.formulas.formula import Formula


def _bound(bound: Bound, name: str) -> str:
    name, lags = (
        "lg " * bound.logs + name,
        "" if bound.horizon is None else f" (T = {bound.horizon})",
    )
    if bound.lower == bound.upper and bound.lower < 10**40:
        return f"{name} = {bound.lower}{lags}"
    return f"{name} in [{decimal_below(bound.lower, 9)}, {decimal_above(bound.upper, 9)}]{lags}"


def _readable_eps(eps: Accuracy) -> str:
    return eps.text if eps.base != 1 or len(eps.text) <= 40 else readable(eps.factor)


@WORDS.of("entropy")
def _entropy(claim: Entropy) -> str:
    digits = 2 * ceil((claim.s + 1) / 2) + 1
    lines = [
        f"for the systems with memory w[t] = {claim.weights} and inputs up to "
        f"{readable(claim.amplitude)}, at eps = {_readable_eps(claim.eps)}:",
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
    return at_zero or not Quantities(*claim.setting).log_inverse > 1


@FACTS.of("entropy")
def _entropy_facts(claim: Entropy) -> dict[str, Any]:
    ratio = {} if claim.ratio is None else asdict(claim.ratio)
    return ratio | {name: getattr(claim, name) for name in QUANTITIES}


def _with_decimal(dimension: Formula) -> str:
    """An irrational constant is followed by its first digits."""
    if not dimension.variables and dimension.polynomial is None:
        with suppress(Unenclosed):
            if (value := value_of(dimension)[0]) > 0:
                return f"{dimension} = ~{decimal_below(value, 9)}"
    return str(dimension)


@WORDS.of("class_growth")
def _class_growth(claim: ClassGrowth) -> str:
    names, type = ", ".join(claim.weights.parameters), claim.type
    whole = type.denominator == 1
    over = "/ lg(1/eps)" + ("" if type == 1 else f"^{type}" if whole else f"^({type})")
    logs = "lg " * claim.order
    lines = [
        f"for all {names} > 0 that make the weights positive and non-increasing, "
        * bool(names)
        + f"the systems with memory w[t] = {claim.weights} have order {claim.order}, type {type}, "
        f"generalized dimension {_with_decimal(claim.dimension_formula())}",
        f"for every amplitude, as eps -> 0, {logs}lg N {over} tends to that dimension, where the "
        "smallest eps-net has N systems (from Theorem 3.11)",
        f"so does {logs}S {over}, where Corollary 6.1 bounds an RNN's bits by a multiple of S "
        "if w[0] <= 1",
    ]
    return "\n  ".join(lines + ["(Definition 2.9 itself has only whole types)"] * (not whole))


@FACTS.of("class_growth")
def _class_growth_facts(claim: ClassGrowth) -> dict[str, Any]:
    is_json_integer = claim.type.denominator == 1 and claim.type < 2**53
    type = int(claim.type) if is_json_integer else claim.type
    return {"order": claim.order, "type": type, "dimension": claim.dimension}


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


def _as_tight(own: Bound | Ratio, asked: Bound | Ratio, rtol: Rational) -> bool:
    return asked.lower <= own.lower * (1 + rtol) and own.upper <= asked.upper * (1 + rtol)


@answers("entropy", "weights", "eps", "enclosures", "ratio", "norm", "bound", "rtol")
def _entropy_answer(claim: Entropy, query: Query) -> Entropy:
    """The question lists enclosures, and the claim's may be wider only by rtol."""
    query.require_inf_norm()
    ratio, rtol = claim.ratio, query.rtol or ZERO
    if query.bound is not None:
        require(ratio is not None and ratio.upper <= query.bound, "the claim has no such bound")
    weights, eps = query.details.get("weights", claim.weights), query.details.get("eps", claim.eps)
    require(same_weights(claim.weights, weights), "the claim is not about the given weights")
    parts = [(each.factor, each.base, each.exponent) for each in (claim.eps, eps)]
    require(parts[0] == parts[1], "the claim is not about the given eps")
    for name, asked in query.details.get("enclosures", {}).items():
        own = getattr(claim, name)
        require(own.logs == asked.logs and _as_tight(own, asked, rtol), f"`{name}` is too wide")
    if (asked := query.details.get("ratio")) is not None:
        if ratio is None or (ratio.order, ratio.type) != (asked.order, asked.type):
            raise InvalidCertificate("the claim is not about the given order and type")
        tight = _as_tight(ratio, asked, rtol) and ratio.bit_ratio <= asked.bit_ratio * (1 + rtol)
        require(tight, "the claim's ratio is too wide")
    return replace(claim, weights=weights, eps=eps)


@answers("class_growth", "weights")
def _class_growth_answer(claim: ClassGrowth, query: Query) -> ClassGrowth:
    own, asked = claim.weights, query.details.get("weights", claim.weights)
    same = own.parameters == asked.parameters and same_weights(own, asked)
    require(same, "the claim is not about the given weights")
    return replace(claim, weights=asked)


@answers("hamming_ball", "norm", "bound")
def _hamming_ball_answer(claim: HammingBall, query: Query) -> HammingBall:
    query.require_inf_norm()
    query.require_met(claim.lower, claim.upper)
    return claim


@answers("shattering", "width", "depth")
def _shattering_answer(claim: Shattering, query: Query) -> Shattering:
    asked = replace(claim, **query.details)
    small = claim.width <= asked.width and claim.depth <= asked.depth
    require(small, "the claim's networks are wider or deeper than those given")
    return claim
