from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import print_json, readable_sizes
from exact_relu.cli.progress import clear_progress
from exact_relu.formats.files import reserve
from exact_relu.kernel.budget import time_left
from exact_relu.kernel.errors import InputError

if TYPE_CHECKING:
    from exact_relu.search.regions.regions import Regions


def _print_computed(found: "Regions", as_json: bool) -> int:
    sizes = found.network.known_sizes()
    pieces = [max(1, len(p.knots) - 1) for p in found.pieces()] if found.dimension == 1 else []
    clear_progress()
    if as_json:
        facts = {"count": found.count} | ({"pieces": pieces} if pieces else {})
        print_json({"verdict": found.verdict, "kind": "regions", **facts, "network": sizes})
        return 0
    print(found)
    if pieces:
        print("affine pieces of each output:", ", ".join(f"{count:,}" for count in pieces))
    print(readable_sizes(sizes))
    print("The count is exact. For a certificate that the kernel has checked, add -o FILE.")
    return 0


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    through: Annotated[
        list[str] | None,
        Option(metavar="POINT", help="Give it 2 or 3 times to slice along a line or a plane."),
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write every region to this JSON file.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the regions in this PNG, SVG or PDF file.")
    ] = None,
    maximal: Annotated[
        bool, Option("--maximal", help="Count the maximal connected regions where it is affine.")
    ] = False,
    where: options.Where = None,
    output: options.OutputIndex = None,
    units: options.Units = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    stored: options.StoredProof = None,
) -> "xr.Result | int":
    """Count the activation regions on a box, exactly."""
    from exact_relu.network.constraints import constrained
    from exact_relu.network.domain import bracket
    from exact_relu.prove.regions import certified_count
    from exact_relu.search.regions.views import picture_format

    reserve(export, "regions export")
    reserve(plot, "picture")
    network = options.open_network(net, output, units)
    if through:
        network = xr.slice_through(network, *map(options.coordinates, through))
    if maximal or stored is not None:
        if export or plot:
            option = "--maximal" if maximal else "--from"
            raise InputError(f"{option} lists no regions, so it takes no --export or --plot")
        return xr.prove_regions(
            network, domain, maximal=maximal, where=where, certificate=stored, timeout=time_left()
        )
    if plot is not None:
        picture_format(plot, constrained(bracket(domain, network.inputs)[1], where).box)
    found = xr.regions(network, domain, where=where, timeout=time_left())
    if found and export is not None:
        found.save(export)
    if found and plot is not None:
        found.save_plot(plot)
    return _print_computed(found, as_json) if found and out is None else certified_count(found)
