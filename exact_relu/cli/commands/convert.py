from pathlib import Path
from typing import Annotated

from typer import Argument

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import print_json, protect, readable_sizes
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit


def command(
    path: options.NetworkFile,
    out: Annotated[Path, Argument(metavar="OUT", help="A .json, .onnx, .npz or .bits file.")],
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
) -> int:
    """Write a network in another format, without rounding."""
    protect(out, path)
    with time_limit(timeout):
        network = options.open_network(path, output, units)
        xr.save(network, out)
    if as_json:
        print_json({"network": network.sizes()})
        return 0
    print(f"wrote {out}", readable_sizes(network.sizes()), sep="\n")
    if network.state:
        print(f"This is one step: feed its last {network.state} outputs back as its last inputs.")
    return 0
