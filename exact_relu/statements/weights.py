"""What the claims about values, sizes and weights say."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from exact_relu.kernel.errors import require
from exact_relu.kernel.numbers import ZERO, Point, decimal_above, decimal_below, readable
from exact_relu.kernel.weights.bit_count import bit_count
from exact_relu.kernel.weights.quantization import Quantization
from exact_relu.kernel.weights.size import exceeded
from exact_relu.kernel.weights.values import outputs_around
from exact_relu.statements.phrases import readable_bounds, readable_outputs, readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.tables import FACTS, WORDS, answers, stated_facts

if TYPE_CHECKING:
    from exact_relu.kernel.weights.quantized import NotQuantized, Quantized, Rounded
    from exact_relu.kernel.weights.size import Size, SizeExceeded
    from exact_relu.kernel.weights.values import ValueMissed, Values


@WORDS.of("quantized")
def _quantized(claim: Quantized) -> str:
    grid = Quantization(claim.m, claim.eps)
    return (
        f"the network is ({claim.m}, {readable(claim.eps)})-quantized: every weight and bias is "
        f"a multiple of 2^-{grid.fraction_bits}, of magnitude at most "
        f"{decimal_above(grid.limit)}"
    )


@FACTS.of("quantized")
def _quantized_facts(claim: Quantized) -> dict[str, Any]:
    return {"bits": bit_count(claim.network, Quantization(claim.m, claim.eps).fraction_bits)}


@WORDS.of("not_quantized")
def _not_quantized(claim: NotQuantized) -> str:
    grid, [weight] = Quantization(claim.m, claim.eps), claim.counterexample
    fault = f"not a multiple of 2^-{grid.fraction_bits}"
    if abs(weight) > grid.limit:
        fault = f"above {readable(grid.limit)} in magnitude"
    return (
        f"the network is not ({claim.m}, {readable(claim.eps)})-quantized: layer {claim.layer} "
        f"has the weight or bias {readable(weight)}, which is {fault}"
    )


@WORDS.of("rounded")
def _rounded(claim: Rounded) -> str:
    return (
        f"every weight and bias of the network is a {claim.to} number, "
        f"within {decimal_above(claim.change)} of the original's"
    )


@FACTS.of("rounded")
def _rounded_facts(claim: Rounded) -> dict[str, Any]:
    return {"change": claim.change}


@WORDS.of("size")
def _size(claim: Size) -> str:
    limits = (f"{name} <= {limit:,}" for name, limit in claim.limits.stated().items())
    return "the network has " + ", ".join(limits)


@WORDS.of("size_exceeded")
def _size_exceeded(claim: SizeExceeded) -> str:
    return "the network has " + ", ".join(
        f"{name} {getattr(claim.network, name):,} > {getattr(claim.limits, name):,}"
        for name in exceeded(claim.network, claim.limits)
    )


def _rounded_to(network: Any, points: list[Point]) -> str:
    """Words for points that runs cannot take as they are listed."""
    if not network.is_runs:
        return ""
    from exact_relu.kernel.inexact.runs import is_of_type

    return "" if is_of_type(points, network.type) else f" rounded to {network.type}"


@WORDS.of("values")
def _values(claim: Values) -> str:
    where = "the listed point" if len(claim.points) == 1 else f"all {len(claim.points):,} points"
    where += _rounded_to(claim.network, claim.points)
    if not claim.upper:
        return f"the network takes exactly the listed values at {where}"
    bounds = readable_bounds(claim.lower, claim.upper)
    return f"the network's greatest distance from the listed values, at {where}, is {bounds}"


@FACTS.of("values")
def _values_facts(claim: Values) -> dict[str, Any]:
    return {**stated_facts(claim), "count": len(claim.points)}


@WORDS.of("value_missed")
def _value_missed(claim: ValueMissed) -> str:
    network, point = claim.network, claim.counterexample
    found = readable_outputs(outputs_around(network, point))
    miss = readable(claim.lower) if network.is_exact else f"at least {decimal_below(claim.lower)}"
    relation = f"more than {readable(claim.bound)} from" if claim.bound else "not"
    return (
        f"at {readable_point(point)}{_rounded_to(network, [point])} the network gives {found}, "
        f"which is {relation} {readable_point(claim.value)}: it misses by {miss}"
    )


@answers("size", "limits")
def _size_answer(claim: Size, query: Query) -> Size:
    asked, shown = replace(claim, **query.details), claim.limits.stated()
    for name, limit in asked.limits.stated().items():
        require(name in shown and shown[name] <= limit, f"the claim has no such limit on {name}")
    return asked


@answers("size_exceeded", "limits")
def _size_exceeded_answer(claim: SizeExceeded, query: Query) -> SizeExceeded:
    asked = replace(claim, **query.details)
    require(exceeded(asked.network, asked.limits), "every size is within the given limits")
    return asked


@answers("values", "rows", "norm", "bound")
def _values_answer(claim: Values, query: Query) -> Values:
    """The rows may come in any order, and some may be left out."""
    query.require_inf_norm()
    own = list(zip(claim.points, claim.values, strict=True))
    rows = query.details.get("rows", own)
    require(set(rows) <= set(own), "the claim is not about the given table")
    lower = claim.lower if set(rows) == set(own) else ZERO
    query.require_met(lower, claim.upper)
    points, values = map(list, zip(*rows, strict=True))
    return replace(claim, points=points, values=values, lower=lower)


@answers("value_missed", "rows", "norm", "bound")
def _value_missed_answer(claim: ValueMissed, query: Query) -> ValueMissed:
    query.require_inf_norm()
    row, bound = (claim.counterexample, claim.value), query.refuted_bound(claim.bound)
    require(row in query.details.get("rows", [row]), "the counterexample is not in the given table")
    require(claim.lower > bound, f"the claim does not refute the bound {readable(bound)}")
    return replace(claim, bound=bound)
