from pathlib import Path
from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    points: Annotated[
        Path, Option(metavar="DATA", help="CSV or .npy: a row, or an image, for each point.")
    ],
    radius: Annotated[
        str | None, Option(metavar="R", help="Prove or refute that every class stays within this.")
    ] = None,
    clip: Annotated[
        str | None, Option(metavar="LO:HI", help="Count only the inputs in this box.")
    ] = None,
    rtol: options.Tolerance = None,
    labels: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The column of true classes: first, last, or its name."),
    ] = None,
    threshold: Annotated[
        str | None,
        Option(metavar="T", help="One output gives class 1 above this: 0, or 1/2 for a sigmoid."),
    ] = None,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Find the radius within which each point's class stays.

    Each radius is in the sup norm, and is enclosed to 1% unless --rtol says otherwise. The class is
    the index of the greatest output, and the first of several that tie.
    """
    return xr.prove_robust(
        options.open_network(net, units=units),
        points,
        radius=radius,
        clip=clip,
        rtol=rtol,
        labels=labels,
        threshold=threshold,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        certificate=stored,
        timeout=time_left(),
    )
