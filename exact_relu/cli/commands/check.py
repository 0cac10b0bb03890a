from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import fail, show
from exact_relu.kernel.budget import time_left
from exact_relu.kernel.errors import InputError


@job(parallel=True)
def command(
    certificates: Annotated[list[Path], Argument(metavar="CERT...", help="Certificates.")],
    network: Annotated[
        Path | None, Option(metavar="NET", help="The claim must be about this network.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="FORMULA", help="The claim must be about this target.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="NET", help="The claim must compare it with this network.")
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="BOX", help="The claim must cover this domain.")
    ] = None,
    norm: Annotated[
        str | None, Option(metavar="P", help="The claim must be in this norm: inf, for --bound.")
    ] = None,
    bound: Annotated[
        str | None, Option(metavar="B", help="The claim must prove or refute this bound.")
    ] = None,
    within: Annotated[
        str | None, Option(metavar="LO:HI", help="The claim must settle whether outputs stay here.")
    ] = None,
    spec: Annotated[
        Path | None,
        Option("--property", metavar="SPEC", help="The claim must be about this VNN-LIB file."),
    ] = None,
    kind: Annotated[
        str | None,
        Option(metavar="NAME", help="The claim must be of this kind, such as sup_error."),
    ] = None,
    claim: Annotated[
        str | None,
        Option(metavar="SHA256", help="The claim must have this fingerprint, from a report."),
    ] = None,
    full: Annotated[bool, Option("--full", help="Also print the whole claim, exactly.")] = False,
    where: options.Where = None,
    relative: options.Relative = False,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
) -> int:
    """Replay certificates, and say what they claim.

    The exit status is the certificate's own verdict, or 4 if it is invalid or is not about what the
    options require. With several, it is the greatest, and --json prints a line for each.
    """
    if network is None and (output is not None or units is not None):
        raise InputError("--output and --units say how to read --network, which was not given")
    pinned = None if network is None else options.open_over_time(network, output, units, step)
    statuses = []
    outcomes = xr.check_each(
        certificates,
        network=pinned,
        target=target,
        against=None if against is None else options.open_other(against, output, units),
        domain=domain,
        norm=norm,
        bound=bound,
        within=within,
        spec=spec,
        kind=kind,
        claim=claim,
        where=where,
        relative=relative,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        step=step,
        timeout=time_left(),
    )
    for path, outcome in zip(certificates, outcomes, strict=True):
        if isinstance(outcome, Exception):
            statuses.append(fail(outcome))
            continue
        if len(certificates) > 1 and not as_json:
            print(f"{path}:")
        statuses.append(show(outcome, as_json))
        if full and not as_json and outcome.certificate is not None:
            print("\nThe claim in full:", outcome.in_full(), sep="\n")
    return max(statuses)
