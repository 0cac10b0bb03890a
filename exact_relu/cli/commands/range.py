import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.kernel.budget import time_left


@job(certificate=True, parallel=True)
def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    output: options.OutputIndex = None,
    units: options.Units = None,
) -> "xr.Result":
    """Prove the exact least and greatest output on a box."""
    network = options.open_network(net, output, units)
    return xr.prove_range(network, domain, timeout=time_left())
