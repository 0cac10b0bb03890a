"""Replaying a stored certificate."""

from typing import Any

from exact_relu.formats.files import PathLike, naming, read_bytes
from exact_relu.kernel.blocks import same_network
from exact_relu.kernel.box import covers
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import parse_json
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget, quoted, require
from exact_relu.kernel.numbers import Number, Rational, rational, readable
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain, as_domain
from exact_relu.result import Result, undecided, verified


def _require_about(
    claim: Claim,
    network: Network | None,
    target: str | None,
    domain: Domain | None,
    bound: Rational | None,
) -> None:
    if network is not None:
        same = hasattr(claim, "network") and same_network(claim.network, network.block)
        require(same, "the claim is not about the given network")
    if target is not None:
        require(claim.has_target(target), f"the claim is not about the target {quoted(target)}")
    if domain is not None:
        covered = any(covers(box, as_domain(domain, len(box)).box) for box in claim.boxes())
        require(covered, "the claim does not cover the given domain")
    if bound is not None and claim.verdict == "proved":
        upper = claim.facts().get("upper")
        require(upper is not None, "the claim has no upper bound")
        require(upper <= bound, f"the claim's bound is above {readable(bound)}")


def check(
    path: PathLike,
    *,
    network: Network | None = None,
    target: Any = None,
    domain: Any = None,
    bound: Number | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The certificate's own verdict. Raises `InvalidCertificate` if it does not hold up.

    The options require the claim to be about that network and target, on at least that domain,
    with at most that bound.
    """
    options = (
        network,
        None if target is None else str(target),
        None if domain is None else as_domain(domain),
        None if bound is None else rational(bound),
    )
    kind = "unread"
    try:
        with time_limit(timeout):
            with naming(path):
                certificate = Certificate.from_document(parse_json(read_bytes(path)))
            kind = certificate.claim.kind
            try:
                result = verified(certificate.claim, certificate.witness)
                _require_about(certificate.claim, *options)
            except (InvalidCertificate, InputError) as error:
                raise InvalidCertificate(f"{path}: {error}") from None
    except OutOfBudget:
        return undecided(kind, f"the time ran out before {path} was checked")
    return result
