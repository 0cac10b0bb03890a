"""What the claim about a recurrent network and a system says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from exact_relu.kernel.numbers import decimal_above, readable
from exact_relu.statements.tables import FACTS, WORDS, stated_facts

if TYPE_CHECKING:
    from exact_relu.kernel.systems.system_error import SystemErrorBound


@WORDS.of("system_error")
def _system_error(claim: SystemErrorBound) -> str:
    inputs = " and ".join(f"{u} (at rest {readable(u.rest)})" for u in claim.system.inputs)
    sentences = [
        f"for every sequence of {inputs} and at every time, the recurrent network is within "
        f"{decimal_above(claim.upper)} of {claim.system}"
    ]
    if claim.memory is not None:
        sentences.append(f"That system has Lipschitz fading memory with {claim.memory}")
    if claim.quantized is not None:
        sentences.append(
            f"The network's weights are (2, {readable(claim.quantized)})-quantized, and its "
            f"canonical bitstring has {claim.bits:,} bits"
        )
    return ".\n".join(sentences) + "."


@FACTS.of("system_error")
def _system_error_facts(claim: SystemErrorBound) -> dict[str, Any]:
    return {name: value for name, value in stated_facts(claim).items() if value is not None}
