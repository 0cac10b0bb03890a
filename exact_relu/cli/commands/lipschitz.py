from typing import Annotated

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.output import finish, protect
from exact_relu.kernel.budget import DEFAULT_TIMEOUT


def command(
    net: options.NetworkFile,
    domain: options.DomainText,
    norm: Annotated[str, Option(metavar="1|2|inf", help="The norm on the inputs.")] = "inf",
    bound: options.Bound = None,
    rtol: options.Tolerance = None,
    output: options.OutputIndex = None,
    units: options.Units = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    workers: options.Workers = 1,
    scheduler: options.Scheduler = None,
) -> int:
    """Prove the exact Lipschitz constant on a box.

    An irrational constant is enclosed within --rtol, which is 2^-20 by default.
    """
    protect(out, net)
    network = options.open_network(net, output, units)
    with options.working(workers, scheduler):
        result = xr.prove_lipschitz(
            network, domain, norm=norm, bound=bound, rtol=rtol, timeout=timeout
        )
    return finish(result, out, as_json)
