"""Interpolation: does a network take given values at given points?"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from exact_relu.formats.tables import as_table
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.numbers import ZERO, Number, Point, Rational, round_down, round_up
from exact_relu.kernel.weights.evaluation import swept_outputs
from exact_relu.kernel.weights.values import ValueMissed, Values, ValuesWitness, misses
from exact_relu.network.arguments import nonnegative
from exact_relu.network.arithmetic import as_written, meant
from exact_relu.network.core import Network, NetworkLike, arithmetic_of, as_network
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.runs import settled
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.phrases import readable_bounds
from exact_relu.statements.query import Query

Place: TypeAlias = Callable[[int], str]
"""How a message names a row."""
BITS = 48
"""Of a bound that is not attained."""


def prove_values(
    network: NetworkLike,
    data: Any,
    tol: Number = 0,
    *,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that every output is within `tol` of its value, or refute it at the worst row.

    `data` is a file, an array or a list, with a row for each point: its inputs, then its outputs.
    In an `arithmetic` that rounds, the proof is of every run, and a refutation of the stated one.

    >>> double = xr.Network.from_arrays([([[2]], [0])])
    >>> xr.prove_values(double, [(1, 2), ("1/3", "2/3")])
    proved: the network takes exactly the listed values at all 2 points
    """
    network = as_network(network)
    bound = nonnegative(tol, "tol")
    block, inputs, outputs = (
        meant(network, arithmetic, no_saturation),
        network.inputs,
        network.outputs,
    )
    meaning = f"{inputs} for the inputs, then {outputs} for the outputs"
    try:
        with time_limit(timeout):
            table = as_table(data).require_columns(inputs + outputs, meaning)
            points = list(zip(*table.columns[:inputs], strict=True))
            values = list(zip(*table.columns[inputs:], strict=True))
            rows = {"rows": list(zip(points, values, strict=True))}
            query = Query(("values", "value_missed", "overflow"), block, bound=bound, details=rows)
            if certificate is not None:
                result = answered(query, certificate, timeout)
            elif block.is_exact:
                result = _exactly(network, points, values, bound, table.place)
            else:
                result = on_inexact(block, points, values, bound, table.place)
            return settled(result.noting(*table.notes), query, arithmetic)
    except OutOfBudget:
        result = undecided("values", "the time ran out before every point was checked", network)
        return replace(result, arithmetic=arithmetic_of(block))


def _exactly(
    network: Network, points: list[Point], values: list[Point], bound: Rational, place: Place
) -> Result:
    outputs: Any = swept_outputs(network.block, points) or network.evaluate(points, "real")
    errors = list(misses(outputs, values))
    if (greatest := max(errors)) <= bound:
        return verified(Values(network.block, points, values, greatest, greatest), network=network)
    row = errors.index(greatest)
    missed = ValueMissed(network.block, points[row], values[row], bound, greatest)
    return _noted(verified(missed, network=network), missed, errors, place(row))


def on_inexact(
    block: Block, points: list[Point], values: list[Point], bound: Rational | None, place: Place
) -> Result:
    """For runs or curves. With no bound, whatever the rounding model allows is proved."""
    from exact_relu.kernel.inexact.claims import Overflows
    from exact_relu.kernel.inexact.points import as_inputs, greatest_misses
    from exact_relu.search.inexact.points import least_misses

    errors = least_misses(block, points, values, bound)
    row = errors.index(lower := max(errors))
    if lower == math.inf:
        point = tuple(as_inputs(block, [points[row]])[0])
        box = tuple(zip(point, point, strict=True))
        overflow = Overflows(network=block, domain=box, counterexample=point)
        return verified(overflow).noting(f"{place(row)} overflows")
    # Curves are enclosed by long numbers, and the kernel's floats may differ a little from these.
    short = lower if arithmetic_of(block) != "real" else round_down(lower, BITS)
    if bound is not None and lower > bound:
        missed = ValueMissed(
            block, points[row], values[row], bound, short if short > bound else lower
        )
        return _noted(verified(missed), missed, errors, place(row))
    bounds = greatest_misses(block, points, values, bound or ZERO).tolist()
    upper, network = max(bounds), Network.stated_as(block)
    widest = f"{place(bounds.index(upper))} has the widest bound"
    if upper == math.inf:
        words = "an output may overflow or be undefined, but none was seen to"
        return undecided("values", words, network).noting(widest)
    if bound is not None and upper > bound:
        words = f"the greatest distance is {readable_bounds(lower, upper)}"
        words = f"the tolerance is neither proved nor refuted: {words}"
        return undecided("values", words, network, lower=lower, upper=upper).noting(widest)
    roomy = upper if upper == lower else round_up(upper + max(upper - lower, ZERO) / 256, BITS)
    claim = Values(block, points, values, short, roomy if bound is None else min(roomy, bound))
    return verified(claim, ValuesWitness(row))


def _noted(result: Result, missed: ValueMissed, errors: list[Rational], place: str) -> Result:
    count = sum(error > missed.bound for error in errors)
    result = result.noting(f"{place} is the worst row; {count:,} of {len(errors):,} miss")
    if missed.lower - missed.bound > max(map(abs, (*missed.counterexample, *missed.value))) / 2**20:
        return result
    return result.noting(
        "The miss is as small as rounding: text is read exactly, and a float is its binary "
        'value, so 0.1 and "0.1" differ. Give a tolerance for rounded data.'
    )


def for_runs(stored: Result, kind: str) -> Result:
    """Exact values stay exact. A distance that is attained becomes the bound for runs."""
    claim: Any = stored.certificate and stored.certificate.claim
    runs = as_written(Network.stated_as(claim.network), kind)
    bound = None if claim.upper else ZERO
    return on_inexact(runs, claim.points, claim.values, bound, lambda row: f"row {row + 1}")
