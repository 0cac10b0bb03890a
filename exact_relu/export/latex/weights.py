"""The theorems about values, sizes and weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import NETWORK, OTHER, THEOREMS, Draft
from exact_relu.export.latex.numbers import above, bounded, enclosed, exceeding, number
from exact_relu.export.latex.terms import Term, applied, display, norm, series
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.weights.quantization import Quantization
from exact_relu.kernel.weights.size import exceeded
from exact_relu.kernel.weights.values import outputs_around

if TYPE_CHECKING:
    from exact_relu.kernel.weights.quantized import NotQuantized, Quantized, Rounded
    from exact_relu.kernel.weights.size import Size, SizeExceeded
    from exact_relu.kernel.weights.values import ValueMissed, Values

_SIZES = {
    "depth": "the number of hidden layers",
    "width": "the size of the widest hidden layer",
    "nonzeros": "the number of non-zero weights and biases",
}


def _at(draft: Draft, point: str, points: list[Point]) -> Term:
    """The network's value at a listed point, which a run takes only once it is rounded."""
    if draft.runs:
        from exact_relu.kernel.inexact.runs import is_of_type

        if not is_of_type(points, kind := draft.block.type):
            draft.note(rf"$\operatorname{{fl}}$ rounds to the nearest float64, and then {kind}")
            return applied(draft.net, draft.at(r"\operatorname{fl}", point))
    return draft.at(draft.net, point)


@THEOREMS.of("values")
def _values(claim: Values, draft: Draft) -> str:
    rows, x, y = list(zip(claim.points, claim.values, strict=True)), r"\mathbf{x}", r"\mathbf{y}"
    table = draft.listed(rows) or draft.left_out(f"table of ${len(rows)}$ points and their values")
    table = draft.let(r"\mathcal{T}", table, 3)
    member, value = rf"({x} \mapsto {y}) \in {table}", _at(draft, x, claim.points)
    if not claim.upper:
        return f"{draft.every(f'every ${member}$')} ${value} = {y}$."
    greatest = draft.greatest(member, r"\max")
    miss = norm(f"{value} - {y}", claim.network.outputs)
    return draft.then + display(bounded(claim.lower or None, f"{greatest} {miss}", claim.upper))


@THEOREMS.of("value_missed")
def _value_missed(claim: ValueMissed, draft: Draft) -> str:
    network, x = claim.network, claim.counterexample
    value = _at(draft, draft.point(x, "counterexample"), [x])
    wanted = (
        Term(draft.listing(claim.value, "value")) if claim.value[1:] else number(claim.value[0])
    )
    miss = norm(value - wanted, network.outputs)
    return f"Then{draft.some_run}" + display(
        enclosed(value, outputs_around(network, x)),
        exceeding(miss, claim.lower, claim.bound, network.is_exact),
    )


@THEOREMS.of("size")
def _size(claim: Size, draft: Draft) -> str:
    draft.is_about_layers, limits = True, claim.limits.stated().items()
    sizes = series(f"{_SIZES[name]} is at most ${number(limit)}$" for name, limit in limits)
    return f"Then in ${NETWORK}$, {sizes}."


@THEOREMS.of("size_exceeded")
def _size_exceeded(claim: SizeExceeded, draft: Draft) -> str:
    draft.is_about_layers, limits = True, claim.limits.stated()
    names = exceeded(claim.network, claim.limits)
    sizes = series(f"{_SIZES[name]} is above ${number(limits[name])}$" for name in names)
    return f"Then in ${NETWORK}$, {sizes}."


def on_grid(grid: Quantization) -> str:
    """What it is for a weight to be quantized."""
    return (
        f"$({grid.m}, {number(grid.eps)})$-quantized, that is, an integer multiple of "
        f"$2^{{-{grid.fraction_bits}}}$ of magnitude at most ${number(grid.limit)}$"
    )


@THEOREMS.of("quantized")
def _quantized(claim: Quantized, draft: Draft) -> str:
    draft.is_about_layers, grid = True, Quantization(claim.m, claim.eps)
    return f"Then every weight and bias of ${NETWORK}$ is {on_grid(grid)}."


@THEOREMS.of("not_quantized")
def _not_quantized(claim: NotQuantized, draft: Draft) -> str:
    draft.is_about_layers, grid = True, Quantization(claim.m, claim.eps)
    return (
        f"Then layer ${claim.layer}$ of ${NETWORK}$, counted from $0$, has the weight or bias "
        f"${number(claim.counterexample[0])}$, which is not {on_grid(grid)}."
    )


@THEOREMS.of("rounded")
def _rounded(claim: Rounded, draft: Draft) -> str:
    draft.is_about_layers, (_, _, bits) = True, claim.to.partition(":")
    kind = f"an integer multiple of $2^{{-{int(bits)}}}$" if bits else f"a {claim.to} number"
    return (
        f"Then the layers of ${NETWORK}$ and ${OTHER}$ have the same shapes. Every weight and bias "
        f"of ${NETWORK}$ is {kind}, and is within ${above(claim.change)}$ of that of ${OTHER}$."
    )
