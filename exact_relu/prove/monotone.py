"""Whether the outputs never fall, or never rise, as some inputs rise."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from msgspec.structs import asdict, replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted
from exact_relu.kernel.linear.monotone import (
    Monotone,
    MonotoneBroken,
    MonotoneWitness,
    drops,
    ordered_alike,
    trends,
)
from exact_relu.kernel.linear.steepness import Fall
from exact_relu.kernel.numbers import ZERO
from exact_relu.network.arithmetic import require_real, require_step
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, as_domain, is_bounded
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.domains import require_exact_if_unbounded
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.gradient_search import GradientSearch
from exact_relu.search.linear.split import confidently
from exact_relu.search.linear.steep import Falling
from exact_relu.statements.linear import input_name
from exact_relu.statements.query import Query

KINDS = "monotone", "unbounded_monotone", "monotone_broken"


def _axes(inputs: Any, domain: Domain) -> tuple[int, ...]:
    """The indices of one input or several, each given by its name or its index."""
    if inputs is None:
        return ()
    several = isinstance(inputs, Iterable) and not isinstance(inputs, str)
    count, found = len(domain.box), set()
    known = {str(axis): axis for axis in range(count)}
    known |= {name: axis for axis, name in enumerate(domain.names)}
    for name in (n for own in (inputs if several else [inputs]) for n in str(own).split(",")):
        if (axis := known.get(name.strip())) is None:
            names = ", ".join(domain.names) or "a name from the domain"
            raise InputError(
                f"there is no input {quoted(name)}: give {names}, or an index from 0 to {count - 1}"
            )
        if axis not in free_inputs(domain.box):
            raise InputError(f"the domain pins {input_name(axis, domain.names)}, so it cannot rise")
        found.add(axis)
    return tuple(sorted(found))


@irrational_ends
def prove_monotone(
    network: NetworkLike,
    domain: Any,
    *,
    increasing: Any = None,
    decreasing: Any = None,
    where: Any = None,
    arithmetic: str | None = None,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that no output falls as an `increasing` input rises, or rises with a `decreasing` one.

    Each is a name from the domain, an index from 0, or a list of them. A refutation has two points
    that differ in one input: `counterexample` and `facts["second_point"]`.

    >>> x, y = xr.inputs(2)
    >>> net = xr.Network.of([x, y], [xr.relu(x - y)])
    >>> prove_monotone(net, "x=0:1,y=0:1", increasing="x", decreasing="y")
    proved: on [0, 1]^2, the output never falls as x rises, and never rises as y rises
    """
    network = as_network(network)
    require_step(network, step)
    require_real(network, arithmetic, "monotonicity")
    block = ordered_alike(network.block)
    if any(hasattr(node, "classes") for node in getattr(block, "nodes", ())):
        raise InputError(
            "monotonicity is not proved through ArgMax, or a Softmax of over two classes: "
            "export the logits"
        )
    given = constrained(as_domain(domain, network.inputs, unbounded=True), where)
    require_exact_if_unbounded(given.box, block)
    up, down = _axes(increasing, given), _axes(decreasing, given)
    if not up + down:
        raise InputError("name an input: give --increasing INPUT or --decreasing INPUT")
    if certificate is not None:
        about = KINDS, network.block, given.box, given.names
        details = {"increasing": up, "decreasing": down}
        return answered(Query(*about, details=details, where=given.where), certificate, timeout)
    claim = Monotone(network.block, given.box, up, down, given.where, given.names)
    try:
        with time_limit(timeout):
            if not is_bounded(given.box):
                return _unbounded(network, block, given, claim)
            return confidently(lambda careful: _decide(network, block, given, claim, careful))
    except OutOfBudget as reason:
        return undecided("monotone", f"{reason}, with no proof and no counterexample", network)


def _decide(
    network: Network, block: Block, given: Domain, claim: Monotone, careful: bool
) -> Result:
    records = [Falling(block, given, *own) for own in trends(claim.increasing, claim.decreasing)]
    searches = list(map(GradientSearch, records))
    # The searches take turns, so that a hard proof does not hide another input's counterexample.
    for _ in zip_longest(*(search.steps(careful) for search in searches)):
        for record in records:
            if record.refutes:
                return verified(_broken(claim, record), None, network)
    return verified(claim, MonotoneWitness(tuple(search.proof for search in searches)), network)


def _unbounded(network: Network, block: Block, given: Domain, claim: Monotone) -> Result:
    from exact_relu.kernel.unbounded import slopes
    from exact_relu.search.unbounded.slopes import steep_place

    claimed = trends(claim.increasing, claim.decreasing)
    for axis, sign in claimed:
        fall = Fall(free_inputs(given.box).index(axis), sign)
        near, steep = steep_place(block, given, fall, ZERO)
        (record := Falling(block, near, axis, sign)).learn(steep)
        if record.refutes:
            broken = verified(_broken(replace(claim, domain=near.box), record), None, network)
            return broken.answering(Query(domain=given.box, where=given.where))
    witness = slopes.UnboundedMonotoneWitness((slopes.ByCells(),) * len(claimed))
    return verified(slopes.UnboundedMonotone(**asdict(claim)), witness, network)


def _broken(claim: Monotone, record: Falling) -> MonotoneBroken:
    found = drops(record.block, record.sign, *record.points)
    return MonotoneBroken(
        claim.network,
        claim.domain,
        record.axis,
        "increasing" if record.sign > 0 else "decreasing",
        found.index(max(found)),
        *record.points,
        claim.where,
        claim.names,
    )
