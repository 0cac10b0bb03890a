"""Carrying a proof for real numbers over to runs, where none of them rounds."""

from dataclasses import replace as marked
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.network.arithmetic import as_arithmetic
from exact_relu.network.core import arithmetic_of
from exact_relu.result import Result, undecided, verified


def unrounded(result: Result, runs: Block, bits: int, sweeps: bool = True) -> Result:
    """The result's claim, made of these runs. Its inputs are multiples of 2^-bits."""
    if runs.is_exact:
        return result
    from exact_relu.kernel.inexact.exactness import Exact

    words = result.statement
    if result.verdict == "refuted":
        words = f"this fails for real numbers, so runs were not tried: {words}"
    elif result:
        certificate: Any = result.certificate
        claim, steps = replace(certificate.claim, network=runs), certificate.witness.proof.steps
        while isinstance(steps[-1], Exact):
            steps = steps[: steps[-1].premise + 1]
        for swept in [False, True][: 1 + sweeps]:
            try:
                proof = Proof([*steps, Exact(bits, len(steps) - 1, swept)])
                return verified(claim, ProofWitness(proof))
            except InvalidCertificate as error:
                words = f"the values are exact for real numbers, but {str(error).split(': ')[-1]}"
    return marked(undecided(result.kind, words, result.network), arithmetic=arithmetic_of(runs))


def built_for(arithmetic: str | None, stored: Result) -> Result:
    """A builder's stored answer, which must be in the arithmetic that is asked for."""
    if arithmetic is not None and stored.certificate is not None:
        same = stored.arithmetic == as_arithmetic(arithmetic)
        require(same, f"the claim's arithmetic is {stored.arithmetic}, and not {arithmetic}")
    return stored
