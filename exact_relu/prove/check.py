"""Replaying stored certificates."""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import msgspec

from exact_relu.formats.documents import write_certificate
from exact_relu.formats.files import PathLike, naming, read_bytes, read_text
from exact_relu.kernel.blocks import same_network
from exact_relu.kernel.box import includes
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, spread, time_limit
from exact_relu.kernel.certificate import Theorem, verify
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import parse_json
from exact_relu.kernel.errors import (
    InputError,
    InvalidCertificate,
    MalformedCertificate,
    OutOfBudget,
    quoted,
    require,
)
from exact_relu.kernel.numbers import Number, Rational, rational, readable
from exact_relu.network.core import Network, require_network
from exact_relu.network.domain import Domain, as_domain, bracket
from exact_relu.result import Result, result_of, undecided
from exact_relu.statements import facts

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
            from exact_relu.statements.error import has_target

            names = self.domain.names if self.domain else ()
            about: Any = hasattr(claim, "target") and has_target(claim, self.target, names)  # type: ignore
            require(about, f"the claim is not about the target {quoted(self.target)}")
        if self.domain is not None:
            names = getattr(claim, "names", ())
            alike = not (names and self.domain.names) or names == self.domain.names
            require(alike, "the claim names its inputs differently from the given domain")
            covered = any(includes(b, as_domain(self.domain, len(b)).box) for b in _boxes(claim))
            require(covered, "the claim does not cover the given domain")
        if self.spec is not None:
            require(_is_about(claim, self.spec), "the claim is not about the given property")
        if self.bound is not None and claim.verdict == "proved":
            upper = facts(claim).get("upper")
            require(upper is not None, "the claim has no upper bound")
            require(upper <= self.bound, f"the claim's bound is above {readable(self.bound)}")


def _boxes(claim: Any) -> list[Any]:
    if claim.kind == "system_error":
        return [tuple((signal.lo, signal.hi) for signal in claim.system.inputs)]
    if hasattr(claim, "unsafe"):
        return [part.box for part in claim.unsafe]
    return [part.domain for part in (claim, *getattr(claim, "also", ())) if hasattr(part, "domain")]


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


class _Heading(msgspec.Struct):
    """The little of a file that says how to open it."""

    class Kind(msgspec.Struct):
        kind: str = "unread"

    format: str = ""
    claim: Kind = msgspec.field(default_factory=Kind)


def _heading(data: bytes) -> _Heading:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=_Heading)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _Heading()  # The kernel will name the fault.


def theorem_in(data: bytes) -> Theorem:
    """The kernel's verdict on a certificate of any released format."""
    form = _heading(data).format
    if form.startswith("exact-relu-network/"):
        raise MalformedCertificate(
            "this is a network, and not a certificate, which commands write with -o"
        )
    if form == "exact-relu-certificate/1":
        from exact_relu.upgrade.witness import upgraded_witness

        witness = upgraded_witness(data)
        # The claim comes from the file, and not from the untrusted upgrade.
        data = write_certificate(parse_json(data)["claim"], witness)
    return verify(data)


def _replay(
    subject: _Subject, timeout: float, file: tuple[PathLike, bytes | InputError]
) -> Outcome:
    path, data = file
    if isinstance(data, InputError):
        return data
    try:
        with time_limit(timeout):
            theorem = theorem_in(data)
            subject.require_of(theorem.certificate.claim)
            return result_of(theorem)
    except OutOfBudget as error:
        return undecided(_heading(data).claim.kind, f"{path} was not checked to the end: {error}")
    except MalformedCertificate as error:
        return InputError(f"{path}: {error}")
    except (InputError, InvalidCertificate) as error:
        return InvalidCertificate(f"{path}: {error}")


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
        None if domain is None else bracket(domain)[1],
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
