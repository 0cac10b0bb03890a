"""A claim with its witness."""

from dataclasses import dataclass
from typing import Any, Literal

from exact_relu.kernel.catalogue import read_claim
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Reader, Record, write_json
from exact_relu.kernel.errors import InputError

FORMAT: Literal["exact-relu-certificate/1"] = "exact-relu-certificate/1"


class CertificateForm(Record):
    format: Literal["exact-relu-certificate/1"]
    claim: Any
    witness: Any


@dataclass(frozen=True)
class Certificate:
    claim: Claim
    witness: Record

    @staticmethod
    def from_document(document: object) -> "Certificate":
        """The certificate in parsed JSON. It is well-formed, but has not been verified."""
        reader = Reader()
        form = reader.read(document, CertificateForm)
        part = "claim"
        try:
            claim: Claim = read_claim(form.claim, reader)
            part = "witness"
            return Certificate(claim, reader.read(form.witness, claim.Witness))
        except InputError as error:
            raise InputError(f"in the {part}: {error}") from None

    def to_bytes(self) -> bytes:
        return write_json(CertificateForm(FORMAT, self.claim, self.witness))

    def verify(self) -> None:
        """Raise `InvalidCertificate` unless the claim is true."""
        self.claim.verify(self.witness)
