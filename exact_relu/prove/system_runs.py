"""Carrying a recurrent network's distance from a system over to its runs in a float type."""

from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.numbers import decimal_above, readable
from exact_relu.network.core import Network
from exact_relu.result import Result, undecided, verified
from exact_relu.search.systems.invariant_box import NotShown
from exact_relu.search.systems.memory import short_above
from exact_relu.search.systems.runs import RunSearch


def system_error(stored: Result, kind: str) -> Result:
    """The runs must meet the claim's eps. With none they must meet its bound, unless that is 0."""
    certificate: Any = stored.certificate
    claim, witness = certificate.claim, certificate.witness
    network = Network.stated_as(claim.network)
    about_runs = replace(claim, network=Runs(network.block, kind))
    if witness.rounded and witness.rounded.arithmetic == kind:
        return verified(about_runs, witness, network)
    eps, ideal = claim.eps or claim.upper or None, witness.rounded and witness.rounded.ideal
    if ideal:
        return undecided(claim.kind, f"the weights were rounded for {witness.rounded.arithmetic}")
    try:
        block: Any = network.block
        witness, error = RunSearch(block, claim.system, witness, claim.upper).in_runs(kind, eps)
        # The search adds to `upper`, which was rounded up, so the kernel decides a near miss.
        if eps is not None and error > eps + eps / 2**24:
            words = f"the error may reach {decimal_above(error, 3)}, which is above {readable(eps)}"
            return undecided(claim.kind, words)
        upper = min(short_above(error), eps or 2 * error)
        return verified(replace(about_runs, upper=upper), witness, network)
    except (NotShown, InvalidCertificate) as cause:  # A spline may not reach the wider margins.
        return undecided(claim.kind, str(cause))
