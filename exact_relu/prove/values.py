"""Interpolation: does a network take given values at given points?"""

from typing import Any

from exact_relu.formats.tables import as_table
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.numbers import Number, Point
from exact_relu.kernel.weights.evaluation import swept_outputs
from exact_relu.kernel.weights.values import ValueMissed, Values, misses
from exact_relu.network.arguments import nonnegative
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query


def _outputs(network: Network, points: list[Point]) -> list[Any]:
    return swept_outputs(network.block, points) or network.evaluate(points)


def prove_values(
    network: NetworkLike,
    data: Any,
    tol: Number = 0,
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that every output is within `tol` of its value, or refute it at the worst row.

    `data` is a file, an array or a list, with a row for each point: its inputs, then its outputs.

    >>> double = xr.Network.from_arrays([([[2]], [0])])
    >>> xr.prove_values(double, [(1, 2), ("1/3", "2/3")])
    proved: the network takes exactly the listed values at all 2 points
    """
    network = as_network(network)
    bound = nonnegative(tol, "tol")
    inputs, outputs = network.inputs, network.outputs
    meaning = f"{inputs} for the inputs, then {outputs} for the outputs"
    try:
        with time_limit(timeout):
            table = as_table(data).require_columns(inputs + outputs, meaning)
            points = list(zip(*table.columns[:inputs], strict=True))
            values = list(zip(*table.columns[inputs:], strict=True))
            if certificate is not None:
                rows = {"rows": list(zip(points, values, strict=True))}
                query = Query(("values", "value_missed"), network.block, bound=bound, details=rows)
                return answered(query, certificate, timeout).noting(*table.notes)
            errors = list(misses(_outputs(network, points), values))
            if (greatest := max(errors)) <= bound:
                claim = Values(network.block, points, values, greatest, greatest)
                return verified(claim, network=network).noting(*table.notes)
            row = errors.index(greatest)
            missed = ValueMissed(network.block, points[row], values[row], bound, greatest)
            result = verified(missed, network=network)
    except OutOfBudget:
        return undecided("values", "the time ran out before every point was checked", network)
    count = sum(error > bound for error in errors)
    notes = [f"{table.place(row)} is the worst row; {count:,} of {len(table):,} miss", *table.notes]
    if greatest - bound <= max(map(abs, (*points[row], *values[row]))) / 2**20:
        notes.append(
            "The miss is as small as rounding: text is read exactly, and a float is its binary "
            'value, so 0.1 and "0.1" differ. Give a tolerance for rounded data.'
        )
    return result.noting(*notes)
