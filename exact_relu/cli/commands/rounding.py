import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    bound: options.Bound = None,
    where: options.Where = None,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    stored: options.StoredProof = None,
) -> "xr.Result":
    """Bound how far any run is from the exact network.

    The runs are in the file's own types, unless --arithmetic names one. None may overflow.
    """
    return xr.prove_rounding(
        options.open_step(net, output, units, step),
        domain,
        bound=bound,
        where=where,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        step=step,
        certificate=stored,
        timeout=time_left(),
    )
