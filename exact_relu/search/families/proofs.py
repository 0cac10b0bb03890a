"""Proving a family's claim by its hints, or refuting it at the first values that fail."""

import time
from collections.abc import Iterator, Sequence
from itertools import count, islice, product
from typing import Any, cast

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import progress, time_left
from exact_relu.kernel.families.blocks import Loop
from exact_relu.kernel.families.claims import Conditions, FamilyBroken, FamilySize, FamilyWitness
from exact_relu.kernel.families.induction import Induction
from exact_relu.kernel.judgement import Judgement, Proof
from exact_relu.kernel.polynomial import Atom, Polynomial, as_polynomial
from exact_relu.kernel.powers import Parameter
from exact_relu.kernel.symbolic.contract import Contract as ContractClaim
from exact_relu.network.core import Network
from exact_relu.network.families import NetworkFamily, carried, substituted
from exact_relu.network.hints import Contract
from exact_relu.result import Result, verified
from exact_relu.search.symbolic.contracts import Writer, prove_or_refute

MAX_INSTANCES = 300
PATIENCE = 30
"""The seconds for which instances are tried."""


class _Writer(Writer):
    def premise(self, block: Block, contract: Contract) -> int:
        if block not in self._written and isinstance(step := contract.step, Induction):
            within = step.within(loop := cast(Loop, block))
            goal = step.one_step(loop, within)
            once = _Writer(self._proof, Network(goal.block, carried(self._hints, within)))
            self._written[block] = self._proof.add(replace(step, premise=once.symbolic(goal)))
        return super().premise(block, contract)


def proof_of(family: Network, given: Conditions, shows: Conditions) -> Proof:
    """If the hints fall short, the kernel will say where."""
    proof = Proof()
    _Writer(proof, family).symbolic(Judgement.of(family.block, given, shows))
    return proof


def proved(claim: FamilySize, *hinted: Network) -> Result:
    """Each contract has its own copy of the family, with the hints for it."""
    pairs = zip(hinted, claim.contracts(), strict=False)
    return verified(claim, FamilyWitness(tuple(proof_of(own, *pair) for own, pair in pairs)))


def assignments(parameters: Sequence[Parameter]) -> Iterator[dict[Atom, Polynomial]]:
    """Every choice of values, by how far the greatest is above its least."""
    for reach in count():
        for steps in product(range(reach + 1), repeat=len(parameters)):
            if reach in steps:
                pairs = zip(parameters, steps, strict=True)
                yield {p: as_polynomial(p.least + k) for p, k in pairs}


def first_refutation(claim: FamilySize, family: NetworkFamily) -> Result | None:
    """Each instance is proved or refuted in turn, as far as the first contract goes."""
    contract, all_proved = Contract(*claim.contracts()[0]), True
    deadline = time.monotonic() + PATIENCE
    for tried, values in enumerate(islice(assignments(claim.parameters), MAX_INSTANCES)):
        progress("trying values of the parameters", tried)
        if (seconds := min(time_left(), deadline - time.monotonic())) <= 0:
            break
        network, own = family.instance(values), substituted(contract, values)
        fixed = ContractClaim(network.block, own.given, own.shows)
        result = prove_or_refute(fixed, network, own, seconds)
        if result.verdict == "refuted":
            broken: Any = result.certificate and result.certificate.claim
            condition = contract.shows[own.shows.index(broken.condition)]
            found = FamilyBroken(claim.family, contract.given, condition, {}, broken.counterexample)
            named = {str(p): int(values[p].constant_term) for p in found.parameters}
            result = verified(replace(found, values=named))
            is_first = tried and all_proved and len(values) == 1
            return (
                result.noting("computed: it holds for every smaller value") if is_first else result
            )
        all_proved &= bool(result)
    return None
