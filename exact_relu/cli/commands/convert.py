from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import fields_of, print_json, readable_sizes
from exact_relu.formats.files import reserve


@job()
def command(
    path: options.NetworkFile,
    destination: Annotated[
        Path, Argument(metavar="OUT", help="A .json, .onnx, .npz or .bits file.")
    ],
    output: options.OutputIndex = None,
    units: options.Units = None,
    out: Annotated[
        Path | None,
        Option("-o", metavar="FILE", help="Write the certificate about the file's runs here."),
    ] = None,
    as_json: options.AsJson = False,
) -> int:
    """Write a network in another format, without rounding.

    From a certificate, ONNX and .npz get a float type whose runs are proved to meet its claim.
    """
    from exact_relu.prove.shipping import ship

    reserve(destination, "network")
    network, proved = ship(path, destination, output, units)
    if out and proved:
        proved.save(out)
    sizes = network.sizes() if network.block.is_exact else network.known_sizes()
    if as_json:
        print_json({**(fields_of(proved) if proved else {}), "network": sizes})
        return 0
    print(f"wrote {destination}" + (f" in {proved.arithmetic}\n{proved}" if proved else ""))
    print(readable_sizes(sizes))
    if out:
        print(f"certificate: {out if proved else 'none, as nothing was proved'}")
    if network.state:
        print(f"This is one step: feed its last {network.state} outputs back as its last inputs.")
    return 0
