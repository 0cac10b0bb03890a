"""The certificate of a network's number of regions."""

from typing import Any

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.linear.maximal_regions import MaximalRegions, maximal_count
from exact_relu.kernel.linear.regions import RegionCount
from exact_relu.kernel.linear.subtrees import walk_on
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, bracket
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.limits import interior_point
from exact_relu.search.regions.regions import NEAR_AN_END, Regions, regions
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


def _count_maximal(network: Network, domain: Domain) -> int:
    return maximal_count(walk_on(network.flat.block, domain.box, domain.where))


def prove_regions(
    network: NetworkLike,
    domain: Any,
    *,
    maximal: bool = False,
    where: Any = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove how many activation regions the network has on a box, `where` some constraints hold.

    With `maximal`, those that share a facet and an affine map count as one.

    >>> [x] = xr.inputs(1)
    >>> identity = xr.Network.of([x], [xr.relu(x) - xr.relu(-x)])
    >>> prove_regions(identity, domain=(-1, 1))
    proved: the network has 2 activation regions on [-1, 1]
    >>> prove_regions(identity, domain=(-1, 1), maximal=True)
    proved: the network has 1 maximal affine region on [-1, 1]
    """
    network, kind = as_network(network), "maximal_regions" if maximal else "regions"
    inner, outer = (constrained(own, where) for own in bracket(domain, network.inputs))
    try:
        with time_limit(timeout):
            if certificate is not None:
                query = Query((kind,), network.block, outer.box, outer.names, where=outer.where)
                result = answered(query, certificate, timeout)
            elif maximal:
                interior_point(network.block, outer.box, outer.where)
                about = network.flat.block, outer.box, _count_maximal(network, outer)
                result = verified(MaximalRegions(*about, outer.where, outer.names), None, network)
            else:
                return certified_count(regions(network, domain, where=where, timeout=timeout))
            # A certificate counts the box around irrational ends. `regions` refuses unless the box
            # inside has the same cells. Between the two, facets are then only gained.
            if result and inner != outer:
                if not (found := regions(network, domain, where=where, timeout=timeout)):
                    return undecided(kind, found.statement, network)
                if maximal and _count_maximal(network, inner) != result.count:
                    raise InputError(NEAR_AN_END)
            return result
    except OutOfBudget as error:
        return undecided(kind, str(error), network)
