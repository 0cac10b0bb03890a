"""The certificate of a network's number of regions."""

from typing import Any

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.linear.regions import RegionCount
from exact_relu.network.constraints import constrained
from exact_relu.network.core import NetworkLike, as_network
from exact_relu.network.domain import bracket
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.search.regions.regions import Regions, regions
from exact_relu.statements.query import Query


def certified_count(found: Regions) -> Result:
    """Have the kernel walk the regions again, exactly."""
    reason = found.statement
    if found:
        try:
            block, given = found.network.flat.block, found.domain
            claim = RegionCount(block, given.box, found.count, given.where, given.names)
            return verified(claim, network=found.network)
        except OutOfBudget as error:
            reason = f"{error} before the computed count of {found.count:,} regions was proved"
    return undecided("regions", reason, found.network, count=found.count)


def prove_regions(
    network: NetworkLike,
    domain: Any,
    *,
    where: Any = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove how many linear regions the network has on a box, `where` some constraints hold.

    >>> [x] = xr.inputs(1)
    >>> prove_regions(xr.Network.of([x], [abs(x)]), domain=(-1, 1))
    proved: the network has 2 linear regions on [-1, 1]
    """
    network = as_network(network)
    with time_limit(timeout):
        if certificate is None:
            return certified_count(regions(network, domain, where=where, timeout=timeout))
        inner, outer = (constrained(own, where) for own in bracket(domain, network.inputs))
        query = Query(("regions",), network.block, outer.box, outer.names, where=outer.where)
        result = answered(query, certificate, timeout)
        # A certificate counts the box around irrational ends, which may have a region too many.
        if (
            result
            and inner != outer
            and not (found := regions(network, domain, where=where, timeout=timeout))
        ):
            return certified_count(found)
        return result
