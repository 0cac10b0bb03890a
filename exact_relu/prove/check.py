"""Replaying stored certificates."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from exact_relu.formats.files import PathLike, naming, read_bytes, read_text
from exact_relu.kernel.blocks import same_network
from exact_relu.kernel.box import includes
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, spread, time_limit
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import parse_json
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget, quoted, require
from exact_relu.kernel.numbers import Number, Rational, rational, readable
from exact_relu.network.core import Network, require_network
from exact_relu.network.domain import Domain, as_domain
from exact_relu.result import Result, undecided, verified

Outcome: TypeAlias = Result | InputError | InvalidCertificate


@dataclass(frozen=True)
class _Subject:
    """What the claim must be about."""

    network: Network | None
    target: str | None
    domain: Domain | None
    bound: Rational | None
    spec: str | None
    kind: str | None

    def require_of(self, claim: Claim) -> None:
        require(self.kind in (None, claim.kind), f"the claim is of the kind {claim.kind}")
        if self.network is not None:
            same = hasattr(claim, "network") and same_network(claim.network, self.network.block)
            require(same, "the claim is not about the given network")
        if self.target is not None:
            about = claim.has_target(self.target, self.domain.names if self.domain else ())
            require(about, f"the claim is not about the target {quoted(self.target)}")
        if self.domain is not None:
            names = getattr(claim, "names", ())
            alike = not (names and self.domain.names) or names == self.domain.names
            require(alike, "the claim names its inputs differently from the given domain")
            covered = any(includes(b, as_domain(self.domain, len(b)).box) for b in claim.boxes())
            require(covered, "the claim does not cover the given domain")
        if self.spec is not None:
            require(_is_about(claim, self.spec), "the claim is not about the given property")
        if self.bound is not None and claim.verdict == "proved":
            upper = claim.facts().get("upper")
            require(upper is not None, "the claim has no upper bound")
            require(upper <= self.bound, f"the claim's bound is above {readable(self.bound)}")


def _is_about(claim: Any, spec: str) -> bool:
    from exact_relu.formats.vnnlib import read_vnnlib

    if not hasattr(claim, "unsafe"):
        return False
    return claim.unsafe == read_vnnlib(spec, Network(claim.network))[0]


def _text_of(path: PathLike) -> str:
    with naming(path):
        return read_text(path)


def _read(path: PathLike) -> tuple[PathLike, bytes | InputError]:
    try:
        with naming(path):
            return path, read_bytes(path)
    except InputError as error:
        return path, error


def _parsed(data: bytes) -> Certificate:
    document = parse_json(data)
    if isinstance(document, dict) and "layers" in document and "claim" not in document:
        raise InputError("this is a network, and not a certificate, which commands write with -o")
    return Certificate.from_document(document)


def _replay(
    subject: _Subject, timeout: float, file: tuple[PathLike, bytes | InputError]
) -> Outcome:
    path, data = file
    if isinstance(data, InputError):
        return data
    certificate = None
    try:
        with time_limit(timeout):
            certificate = _parsed(data)
            result = verified(certificate.claim, certificate.witness)
            subject.require_of(certificate.claim)
            return result
    except OutOfBudget as error:
        kind = "unread" if certificate is None else certificate.claim.kind
        return undecided(kind, f"{path} was not checked to the end: {error}")
    except (InputError, InvalidCertificate) as error:
        return (InputError if certificate is None else InvalidCertificate)(f"{path}: {error}")


def check_each(
    paths: Sequence[PathLike],
    *,
    network: Network | None = None,
    target: Any = None,
    domain: Any = None,
    bound: Number | None = None,
    spec: PathLike | None = None,
    kind: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Iterator[Outcome]:
    """What `check` returns or raises for each file, in order, using the job's workers."""
    if network is not None:
        require_network(network)
    if target is not None:
        from exact_relu.network.targets import well_formed

        target = well_formed(target)
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    subject = _Subject(
        network,
        target,
        None if domain is None else as_domain(domain),
        None if bound is None else rational(bound),
        None if spec is None else _text_of(spec),
        kind,
    )
    # One file keeps the workers for its own tasks.
    each: Any = spread if len(paths) > 1 else map
    return each(partial(_replay, subject, timeout), map(_read, paths))


def check(path: PathLike, **options: Any) -> Result:
    """The certificate's own verdict. Raises `InvalidCertificate` if it does not hold up.

    The options require the claim to be about that `network` and `target`, on at least that
    `domain`, with at most that `bound`, about the property in the VNN-LIB file `spec`, and of that
    `kind`. `timeout` is in seconds.
    """
    [outcome] = check_each([path], **options)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
