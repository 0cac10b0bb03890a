"""The kernel's one door: `verify` takes a certificate's bytes, and gives a theorem or raises.

Everything that a check uses is made from those bytes, after the call begins. So no object that a
search has touched, and no cache that it has filled, can reach a rule.
"""

from dataclasses import InitVar, dataclass
from typing import Any, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import caching_in
from exact_relu.kernel.catalogue import read_claim
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Reader, Record, parse_json
from exact_relu.kernel.errors import InputError, MalformedCertificate
from exact_relu.kernel.network_json import read_network

FORMAT: Literal["exact-relu-certificate/2"] = "exact-relu-certificate/2"


class Source(Record):
    """A file that a certificate says it was made from. It is a label, which nothing checks."""

    name: str
    sha256: str


class CertificateForm(Record):
    format: Literal["exact-relu-certificate/2"]
    claim: Any
    witness: Any
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Certificate:
    """A claim and its witness, with the bytes that they were read from. It may be false."""

    claim: Claim
    witness: Record
    data: bytes
    sources: tuple[Source, ...] = ()

    @staticmethod
    def read(data: bytes) -> "Certificate":
        reader, place = Reader({Block: read_network}), ""
        try:
            form = reader.read(parse_json(data), CertificateForm)
            place = "in the claim: "
            claim = read_claim(form.claim, reader)
            place = "in the witness: "
            return Certificate(claim, reader.read(form.witness, claim.Witness), data, form.sources)
        except InputError as error:
            raise MalformedCertificate(f"{place}{error}") from None


_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """A certificate whose claim is true. Only `verify` makes one."""

    certificate: Certificate
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only the kernel's verify makes a Theorem")


def verify(data: bytes) -> Theorem:
    """Raise `MalformedCertificate`, `InvalidCertificate` or `OutOfBudget`, or give the theorem."""
    with caching_in({}):
        certificate = Certificate.read(bytes(data))
        certificate.claim.verify(certificate.witness)
    return Theorem(certificate, _SEAL)
