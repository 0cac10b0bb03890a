"""Whether a network is within stated limits of size."""

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.weights.size import Limits, Size, SizeExceeded, exceeded
from exact_relu.network.arguments import whole
from exact_relu.network.core import NetworkLike, as_network
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.dispatch import also_for_families
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query


@also_for_families
def prove_size(
    network: NetworkLike,
    *,
    depth: int | None = None,
    width: int | None = None,
    nonzeros: int | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove or refute that each size is at most its limit. With none given, certify all three.

    >>> xr.prove_size(xr.repeat(xr.identity(3, depth=1), 10**18), depth=10**18, width=6)
    proved: the network has depth <= 1,000,000,000,000,000,000, width <= 6
    >>> xr.prove_size(xr.identity(3, depth=1), width=5)
    refuted: the network has width 6 > 5
    """
    network = as_network(network)
    given = {"depth": depth, "width": width, "nonzeros": nonzeros}
    stated = {
        name: whole(limit, f"the limit on {name}", least=0)
        for name, limit in given.items()
        if limit is not None
    }
    try:
        with time_limit(timeout):
            limits = Limits(**(stated or {name: getattr(network, name) for name in given}))
            if certificate is not None:
                query = Query(
                    ("size", "size_exceeded"), network.flat.block, details={"limits": limits}
                )
                return answered(query, certificate, timeout)
            claim = SizeExceeded if exceeded(network.flat.block, limits) else Size
            return verified(claim(network.flat.block, limits), network=network)
    except OutOfBudget as error:
        return undecided("size", str(error), network)
