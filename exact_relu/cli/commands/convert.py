from pathlib import Path
from typing import Annotated

from typer import Argument

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import print_json, readable_sizes
from exact_relu.formats.files import reserve


@job()
def command(
    path: options.NetworkFile,
    destination: Annotated[
        Path, Argument(metavar="OUT", help="A .json, .onnx, .npz or .bits file.")
    ],
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
) -> int:
    """Write a network in another format, without rounding."""
    reserve(destination, "network")
    network = options.open_network(path, output, units)
    xr.save(network, destination)
    if as_json:
        print_json({"network": network.sizes()})
        return 0
    print(f"wrote {destination}", readable_sizes(network.sizes()), sep="\n")
    if network.state:
        print(f"This is one step: feed its last {network.state} outputs back as its last inputs.")
    return 0
