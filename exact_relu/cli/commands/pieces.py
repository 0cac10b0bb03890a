import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True)
def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    where: options.Where = None,
    arithmetic: options.Arithmetic = None,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Count the maximal affine pieces in one input."""
    return xr.prove_pieces(
        options.open_step(net, output, units, step),
        domain,
        where=where,
        arithmetic=arithmetic,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
