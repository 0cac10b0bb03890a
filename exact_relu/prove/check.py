"""Replaying stored certificates."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, cast

import msgspec

from exact_relu.formats.documents import write_certificate
from exact_relu.formats.files import PathLike, naming, read_bytes, read_text
from exact_relu.formats.whole_claim import fingerprint
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, spread, time_limit
from exact_relu.kernel.certificate import Theorem, verify
from exact_relu.kernel.document import parse_json
from exact_relu.kernel.errors import (
    InputError,
    InvalidCertificate,
    MalformedCertificate,
    OutOfBudget,
    quoted,
    require,
)
from exact_relu.kernel.numbers import Number, rational
from exact_relu.network.arithmetic import as_arithmetic, both_real, meant
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, arithmetic_of, as_network
from exact_relu.network.domain import Domain, as_domain, bracket, is_bounded
from exact_relu.network.norms import as_norm
from exact_relu.prove.admissible import noting_admissible
from exact_relu.prove.arguments import as_span, bracket_span
from exact_relu.prove.runs import require_no_failing_run
from exact_relu.result import Result, reply_to, result_of, undecided
from exact_relu.statements import is_about_one_step
from exact_relu.statements.linear import asked_span
from exact_relu.statements.query import Query, Span

Outcome: TypeAlias = Result | InputError | InvalidCertificate


_BOUNDS = ("sup_error", "range", "property")
_BOUNDS_ANYWHERE = ("unbounded_error", "unbounded_range", "unbounded_property")
_WEIGH_INFINITE_ENDS = (
    *(*_BOUNDS_ANYWHERE, "unbounded_lipschitz", "unbounded_monotone", "infinite_error"),
    *("sup_error_exceeds", "property_violated", "lipschitz_exceeded", "monotone_broken"),
    "unbounded_pieces",
)

Stored: TypeAlias = PathLike | Result
"""A certificate: its file, or the result that holds it."""


@dataclass(frozen=True)
class _Pins:
    """The options of `check`. Some can be read only beside a claim, as a box needs a dimension."""

    query: Query
    network: Network | None
    domains: tuple[Domain, Domain] | None
    """Just inside the given one and just around it, which are equal if its ends are rational."""
    spec: str | None
    arithmetic: str | None
    no_saturation: bool
    where: Any
    step: bool
    fingerprint: str | None
    around: Span | None
    """The interval that a refutation must leave. The query has that which a proof must show."""

    @property
    def is_gate(self) -> bool:
        return bool(self.query.bound is not None or self.query.details or self.spec is not None)

    def _network(self, claim: Any) -> Block | None:
        """The block that the claim must be about.

        With no arithmetic, a gate means what the network's file does. But what is proved of runs
        holds for real numbers too, and options that ask for no bound take any arithmetic.
        """
        own = getattr(claim, "network", None)
        network = self.network or (own and Network(getattr(own, "model", own)))
        if self.arithmetic is not None:
            require(network is not None, "the claim is not about a network")
            return meant(cast(Network, network), self.arithmetic, self.no_saturation)
        if network is None or (self.network is None and not self.is_gate):
            return None
        covers_ideal = claim.verdict == "proved" and claim.kind != "values"  # It rounds its points.
        if self.is_gate and (network.arithmetic != "real" or not covers_ideal):
            return meant(network, None, self.no_saturation)
        try:
            return meant(network, arithmetic_of(own), not getattr(own, "saturation", True))
        except InputError:
            raise InvalidCertificate("the claim is not about the given network") from None

    def about(self, claim: Any) -> Query:
        same = self.fingerprint is None or self.fingerprint == fingerprint(claim)
        require(same, "the claim does not have the given fingerprint")
        if is_about_one_step(claim):
            require(self.step or not self.is_gate, "the claim is about one step: give --step")
        elif self.step:
            network = getattr(claim, "network", None)
            require(not (network and network.state), "the claim is not about one step")
        query = replace(self.query, network=self._network(claim))
        if self.around is not None and claim.verdict == "refuted":
            query = replace(query, details={"within": self.around})
        pins_a_gate = self.network is not None and query.bound is not None
        if pins_a_gate and query.against is None and getattr(claim, "against", None):
            raise InvalidCertificate("the bound is on the distance from a network: give --against")
        domain = self.domains and self.domains[claim.verdict == "proved"]
        if domain is not None:
            given = constrained(replace(domain, box=_box_for(claim, domain)), self.where)
            query = replace(query, domain=given.box, names=given.names, where=given.where)
        if query.target is not None and query.names and domain is not None:
            from exact_relu.network.targets import names_for

            query = replace(query, names=names_for(query.target, domain))
        if self.spec is not None:
            from exact_relu.formats.vnnlib import read_vnnlib

            about = hasattr(claim, "unsafe") or claim.kind == "overflow"
            require(about, "the claim is not about the given property")
            unsafe, _ = read_vnnlib(self.spec, self.network or Network.stated_as(claim.network))
            query = replace(query, details={**query.details, "unsafe": unsafe})
        return query


def _box_for(claim: Any, domain: Domain) -> Box:
    """A single range serves every input."""
    covered = claim.kind in _WEIGH_INFINITE_ENDS or is_bounded(domain.box)
    require(covered, "the claim does not cover an unbounded domain")
    if hasattr(claim, "system"):
        return as_domain(domain, len(claim.system.inputs)).box
    if claim.kind in ("range_over_time", "range_over_time_broken"):
        return as_domain(domain, len(claim.domain)).box
    inputs = claim.network.inputs if hasattr(claim, "network") else None
    return as_domain(domain, inputs, unbounded=True).box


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


def kind_in(data: bytes) -> str:
    """The kind of claim that a certificate says it makes."""
    return _heading(data).claim.kind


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


@contextmanager
def _blaming(path: object) -> Iterator[None]:
    """Name the certificate in an error, and tell an unreadable one from an invalid one."""
    try:
        yield
    except MalformedCertificate as error:
        raise InputError(f"{path}: {error}") from None
    except (InputError, InvalidCertificate) as error:
        raise InvalidCertificate(f"{path}: {error}") from None


def _filled(query: Query, claim: Any) -> Query:
    """The question, with the claim's own domain and target where the options give none."""
    names = [name for name in ("domain", "target") if getattr(query, name) is None]
    query = query if query.domain else replace(query, where=getattr(claim, "where", ()))
    own: dict[str, Any] = {name: getattr(claim, name, None) for name in names}
    if not query.names or "target" in own:
        own["names"] = getattr(claim, "names", ())
    if claim.kind == "values":
        return replace(query, details={"rows": list(zip(claim.points, claim.values, strict=True))})
    return replace(query, **own) if claim.kind in _BOUNDS + _BOUNDS_ANYWHERE else Query()


def _replay(pins: _Pins, timeout: float, file: tuple[PathLike, bytes | InputError]) -> Outcome:
    path, data = file
    if isinstance(data, InputError):
        return data
    try:
        with time_limit(timeout), _blaming(path):
            theorem = theorem_in(data)
            reply_to(claim := theorem.certificate.claim, query := pins.about(claim))
        if claim.verdict == "proved" and pins.network is not None and pins.arithmetic is None:
            require_no_failing_run(_filled(query, claim))
            if claim.kind == "range_over_time" and (span := asked_span(query)):
                from exact_relu.prove.over_time import require_no_run_leaves

                asked = {
                    "domain": query.domain or cast(Any, claim).domain,
                    "lower": span[0],
                    "upper": span[1],
                }
                require_no_run_leaves(
                    msgspec.structs.replace(cast(Any, claim), network=query.network, **asked)
                )
        with time_limit(timeout):
            return noting_admissible(result_of(theorem))
    except OutOfBudget as error:
        return undecided(kind_in(data), f"{path} was not checked to the end: {error}")
    except (InputError, InvalidCertificate) as error:
        return error


def answered(
    query: Query, certificate: Stored, timeout: float = DEFAULT_TIMEOUT, or_runs: bool = False
) -> Result:
    """The certificate's answer to the question, found with no search.

    Raises `InvalidCertificate` if it does not hold up, or answers another question. With
    `or_runs`, a bound that is proved of the network's runs answers for real numbers, as in `check`.
    """
    if isinstance(certificate, Result):
        if certificate.certificate is None:
            raise InputError("certificate: an undecided result has none")
        name, data = "the certificate", certificate.certificate.data
    elif isinstance(certificate, str | os.PathLike):
        with naming(certificate):
            name, data = str(certificate), read_bytes(certificate)
    else:
        raise InputError(f"certificate: give a path or a result, not {quoted(certificate)}")
    try:
        with time_limit(timeout), _blaming(name):
            claim: Any = (theorem := theorem_in(data)).certificate.claim
            if or_runs and claim.kind == "sup_error" and query.network and not query.is_about_runs:
                runs = meant(Network(query.network), arithmetic_of(claim.network))
                query = replace(query, network=runs)
            return noting_admissible(result_of(theorem, query=query), query)
    except OutOfBudget as error:
        return undecided(query.kinds[0], f"{name} was not checked to the end: {error}")


def check_each(
    paths: Sequence[PathLike],
    *,
    network: NetworkLike | None = None,
    target: Any = None,
    against: NetworkLike | None = None,
    domain: Any = None,
    norm: Number | None = None,
    bound: Number | None = None,
    within: Any = None,
    spec: PathLike | None = None,
    kind: str | None = None,
    claim: str | None = None,
    where: Any = None,
    relative: bool = False,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
) -> Iterator[Outcome]:
    """What `check` returns or raises for each file, in order, using the job's workers."""
    network, other = (None if net is None else as_network(net) for net in (network, against))
    if target is not None:
        from exact_relu.network.targets import well_formed

        target = well_formed(target)
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if bound is not None and norm is None:
        norm = "inf"  # A bound on an average must not pass for a bound everywhere.
    query = Query(
        () if kind is None else (kind,),
        target=target,
        against=None if other is None else meant(other, both_real(arithmetic), no_saturation),
        norm=None if norm is None else as_norm(norm) or "inf",
        bound=None if bound is None else rational(bound),
        details={} if within is None else {"within": as_span(within)},
        relative=bool(relative),
    )
    if claim is not None and not re.fullmatch("[0-9a-f]{64}", claim := str(claim).lower()):
        raise InputError(f"a claim's fingerprint is 64 hexadecimal digits, not {quoted(claim)}")
    if where and domain is None:
        raise InputError("constraints cut down a domain: give --domain with --where")
    boxes = None if domain is None else bracket(domain, unbounded=True)
    pins = _Pins(
        query,
        network,
        boxes,
        None if spec is None else _text_of(spec),
        arithmetic and as_arithmetic(arithmetic),
        no_saturation,
        where,
        step,
        claim,
        None if within is None else bracket_span(within)[1],
    )
    # One file keeps the workers for its own tasks.
    each: Any = spread if len(paths) > 1 else map
    return each(partial(_replay, pins, timeout), map(_read, paths))


def check(path: PathLike, **options: Any) -> Result:
    """The certificate's own verdict. Raises `InvalidCertificate` if it does not hold up.

    The options require the claim to be about that `network`, and that `target` or the network
    `against`; to cover that `domain`; to prove or refute that `bound`, in that `norm` (by default
    inf), or that the outputs stay `within` an interval, or the property in the VNN-LIB file `spec`;
    and to be of that `kind`, in that `arithmetic`. A bound on one step of a recurrent network
    passes only with `step`. `claim` is a report's fingerprint of it. `timeout` is in seconds.
    """
    [outcome] = check_each([path], **options)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
