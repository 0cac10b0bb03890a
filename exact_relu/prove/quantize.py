"""Quantized weights: testing for them, rounding to them, and what the rounding costs."""

from dataclasses import replace
from typing import Any

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, checkpoint, time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import Number, readable
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.kernel.weights.quantization import Quantization, weight_set
from exact_relu.kernel.weights.quantized import NotQuantized, Quantized, Rounded, changes
from exact_relu.network.arguments import nonnegative, whole
from exact_relu.network.arithmetic import as_arithmetic, require_step
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query

_WEIGHTS_ONLY = "Only weights and biases are rounded: inputs, sums and activations stay exact."


def _grid(m: int | None, eps: Number | None, to: str | None) -> Quantization | NumberFormat:
    if to is not None and m is None and eps is None:
        return NumberFormat.named(str(to).strip().lower())
    if to is not None or m is None or eps is None:
        raise InputError("give either both m and eps, or a format to round to")
    return Quantization(whole(m, "m"), nonnegative(eps, "eps"))


def _name(grid: Quantization | NumberFormat) -> str:
    if isinstance(grid, NumberFormat):
        return grid.name
    return f"({grid.m}, {readable(grid.eps)})-quantized numbers"


def _rounded_layer(layer: Affine, index: int, grid: Quantization | NumberFormat) -> Affine:
    checkpoint()
    rows = [[(column, grid.round(weight)) for column, weight in row] for row in layer.rows]
    rounded = Affine(
        layer.inputs,
        tuple(tuple(pair for pair in row if pair[1]) for row in rows),
        tuple(map(grid.round, layer.bias)),
    )
    if grid.limit is not None and max(map(abs, weight_set([rounded])), default=0) > grid.limit:
        raise InputError(
            f"layer {index} has a weight or bias of magnitude "
            f"{readable(max(map(abs, weight_set([layer]))))}, which overflows {_name(grid)}: "
            f"the limit is {readable(grid.limit)}"
        )
    return rounded


def rounded_to(network: Network, grid: Quantization | NumberFormat) -> Network:
    done: dict[int, Affine] = {}
    for index, layer in enumerate(network.layers):
        if id(layer) not in done:
            done[id(layer)] = _rounded_layer(layer, index, grid)
    flat = Network.from_layers(done[id(layer)] for layer in network.layers)
    return flat if network.state is None else flat.recurrent(network.state)


def _test(network: Network, grid: Quantization) -> Result:
    for index, layer in enumerate(network.layers):
        for weight in weight_set([layer]):
            if weight not in grid:
                claim = NotQuantized(network.flat.block, grid.m, grid.eps, index, (weight,))
                return verified(claim, network=network)
    return verified(Quantized(network.flat.block, grid.m, grid.eps), network=network)


def quantize(
    network: NetworkLike,
    *,
    m: int | None = None,
    eps: Number | None = None,
    to: str | None = None,
    domain: Any = None,
    where: Any = None,
    bound: Number | None = None,
    rtol: Number | None = None,
    arithmetic: str | None = None,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Test whether the weights are (m, eps)-quantized, or round them: see `result.network`.

    With a `domain`, the result bounds the distance between the outputs of the rounded network and
    of the original. With `to` alone, it bounds only the change in each weight. In an
    `arithmetic` that rounds, the distance is that of every run from the exact original.

    >>> third = xr.Network.from_arrays([([["1/3"]], [0])])
    >>> print(xr.quantize(third, to="fixed:2", domain=(0, 6)).upper)
    1/2
    """
    network = as_network(network)
    require_step(network, step or domain is None)
    grid = _grid(m, eps, to)
    if domain is None and (bound is not None or rtol is not None):
        raise InputError("a bound on the outputs, or its tolerance, needs a domain")
    if domain is None and where:
        raise InputError("constraints cut down a domain: give --domain with --where")
    runs_in = "real" if arithmetic is None else as_arithmetic(arithmetic)
    if domain is None and runs_in != "real":
        raise InputError("a bound on runs needs a domain")
    asked: dict[str, Any] = {
        "bound": bound,
        "where": where,
        "arithmetic": runs_in,
        "step": step,
        "certificate": certificate,
    }
    if runs_in == _name(grid):  # A run rounds the weights to its type.
        from exact_relu.prove.rounding import prove_rounding

        result = prove_rounding(network, domain, **asked, timeout=timeout)
        return result.noting(f"The runs round every weight, input and value to {runs_in}.")
    try:
        with time_limit(timeout):
            if domain is None and isinstance(grid, Quantization):
                if certificate is None:
                    return _test(network, grid)
                details = {"m": grid.m, "eps": grid.eps}
                query = Query(("quantized", "not_quantized"), network.flat.block, details=details)
                return answered(query, certificate, timeout)
            rounded = rounded_to(network, grid)
            if domain is None:
                change = max(changes(rounded.block, network.flat.block))
                details = {"original": network.flat.block, "to": _name(grid), "change": change}
                if certificate is None:
                    result = verified(
                        Rounded(rounded.block, network.flat.block, _name(grid), change)
                    )
                else:
                    query = Query(("rounded",), rounded.block, details=details)
                    result = answered(query, certificate, timeout)
                return result.noting(_WEIGHTS_ONLY, "Give a domain to bound the outputs' change.")
            from exact_relu.prove.error import prove_error

            original = replace(network.flat, arithmetic="real")
            result = prove_error(
                rounded, against=original, domain=domain, rtol=rtol, **asked, timeout=time_left()
            )
    except OutOfBudget:
        return undecided("quantized", "the time ran out before every weight was read", network)
    notes = [f"The network is the other one rounded to {_name(grid)}."]
    if runs_in == "real":
        notes.append(_WEIGHTS_ONLY)
    if network.state:
        notes.append("Errors can add up in time.")
    return result.noting(*notes)
