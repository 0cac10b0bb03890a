"""The witness of format 2 for a certificate of format 1."""

from importlib import import_module
from typing import Any, Literal

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.catalogue import read_claim
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Reader, Record, parse_json
from exact_relu.kernel.errors import InputError, MalformedCertificate
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.network_json import read_network
from exact_relu.upgrade.proofs import OldProof, read_old_proof

OLD_WITNESSES: dict[str, str] = {
    "system_error": "systems",
    "lipschitz": "lipschitz",
    "lp_error": "lp_error",
    "lp_error_exceeds": "lp_error",
}
"""For each kind whose witness has changed, the module of this package with its `OldWitness`.

That record reads the old witness, and its `upgraded(claim)` gives the new one.
"""


class OldCertificate(Record):
    format: Literal["exact-relu-certificate/1"]
    claim: Any
    witness: Any


def upgraded_witness(data: bytes) -> Record:
    """Raises as the kernel does if the certificate is malformed, or is seen to be invalid."""
    proofs: list[OldProof] = []

    def read_proof(value: object, reader: Reader) -> Proof:
        proofs.append(read_old_proof(value, reader))
        return proofs[-1]

    reader, place = Reader({Block: read_network, Proof: read_proof}), ""
    try:
        form = reader.read(parse_json(data), OldCertificate)
        place = "in the claim: "
        claim: Claim = read_claim(form.claim, reader)
        place, changed = "in the witness: ", OLD_WITNESSES.get(claim.kind)
        kind = changed and import_module(f"exact_relu.upgrade.{changed}").OldWitness
        witness: Any = reader.read(form.witness, kind or claim.Witness)
    except InputError as error:
        raise MalformedCertificate(f"{place}{error}") from None
    if changed:
        witness = witness.upgraded(claim)
    if any(proof.has_old_steps for proof in proofs):
        # Only the claim knows the goals of its proofs. Each rewrites itself when it is given one.
        claim.verify(witness)
    return witness
