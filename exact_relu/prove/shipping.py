"""Writing a certificate's network in a floating-point type whose runs are proved to meet it."""

import os
from pkgutil import resolve_name
from typing import Any

from exact_relu.formats import networks
from exact_relu.formats.files import PathLike, extension, naming, read_bytes
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, checkpoint, time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import readable
from exact_relu.network.arithmetic import unheld
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.prove.check import answered, kind_in
from exact_relu.result import Result
from exact_relu.statements.query import Query

PROVERS = {
    "system_error": "system_runs:system_error",
    "range_over_time": "over_time:for_runs",
    "values": "values:for_runs",
    "lookup": "lookup:for_runs",
    "bit_extraction": "bits:for_runs",
    "sup_error": "carried:sup_error",
    "lp_error": "carried:lp_error",
    "range": "carried:output_range",
    "property": "carried:safety",
}
"""By kind of claim, a function of this package, as "module:name".

It takes the stored result and a float type that holds every weight. It returns the kernel's result
about the runs of the network's flat layers in that type. One that is not proved says why, and so
may an `InputError` or an `OutOfBudget`.
"""
FLOAT_FILES = (".onnx", ".npz")
FIRST_SHARE = 0.4
"""Of the time left, for a type that is not the last to be tried."""


def save(
    source: NetworkLike | Result, path: PathLike, *, timeout: float = DEFAULT_TIMEOUT
) -> Result | None:
    """Write the flat layers as .json, .onnx, .npz or .bits. A weight is never rounded.

    Given a result or a certificate's path, ONNX and .npz get a type whose runs are proved to meet
    its bound or values: float32, or else float64. That proof is returned. With neither, nothing is
    written, and `InputError` says why.
    """
    with time_limit(timeout):
        return ship(source, path)[1]


def ship(
    source: Any, path: PathLike, output: int | None = None, units: str | None = None
) -> tuple[Network, Result | None]:
    """`save`, with the network that was written. The runs of one output are among those of all."""
    stored = _promise(source) if extension(path) in FLOAT_FILES else None
    if isinstance(source, str | os.PathLike) and stored is None:
        whole = networks.load(source, units)
    else:
        whole = as_network(getattr(stored or source, "network", None) or source)
    network = whole if output is None else whole.output(output)
    with naming(path):
        proved = None if stored is None else _for_runs(stored, whole)
    # A network that was built for float64 is not narrowed, even if float32 holds its weights.
    usual = "float64" if whole.arithmetic == "float64" else None
    networks.save(network, path, proved.arithmetic if proved else usual)
    return network, proved


def _promise(source: NetworkLike | Result) -> Result | None:
    """The checked result, if the source proves a bound or values that runs could miss."""
    if isinstance(source, str | os.PathLike) and extension(source) == ".json":
        with naming(source):
            kind = kind_in(read_bytes(source))
        if kind in PROVERS:
            source = answered(Query((kind,)), source, time_left())
            if not source:
                raise OutOfBudget(source.statement)
    return source if isinstance(source, Result) and source and source.kind in PROVERS else None


def _for_runs(stored: Result, network: Network) -> Result:
    from exact_relu.formats.arrays import require_writable

    require_writable(network.layers)
    prover, reasons = resolve_name(f"exact_relu.prove.{PROVERS[stored.kind]}"), []
    own = stored.arithmetic if "float" in stored.arithmetic else "float32"
    for kind in dict.fromkeys([own, "float64"]):
        if (weight := unheld(network.layers, kind)) is not None:
            reasons.append(f"{kind} does not hold the weight {readable(weight)}")
            continue
        try:
            with time_limit(time_left() * (1 if kind == "float64" else FIRST_SHARE)):
                result: Result = prover(stored, kind)
            if result:
                return result
            reasons.append(f"in {kind}, {result.statement}")
        except (InputError, OutOfBudget) as error:
            reasons.append(f"in {kind}, {error}")
    checkpoint()
    raise InputError(
        f"no type's runs are proved to meet the claim ({reasons[-1]}): build with --arithmetic "
        "float64, or write .json, which is exact and holds no claim"
    )
