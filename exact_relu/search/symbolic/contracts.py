"""Proofs that follow a network's block structure and the hints attached to it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from math import inf

from exact_relu.kernel.blocks import Block, Repeat, numbered_blocks
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Judgement, Proof, ProofWitness
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.kernel.symbolic.contract import ContractBroken
from exact_relu.kernel.symbolic.execution import Lemma
from exact_relu.kernel.symbolic.invariant import Invariant, after_steps
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract
from exact_relu.result import Result, undecided, verified
from exact_relu.search.symbolic.answers import MAX_CASES, answered
from exact_relu.search.symbolic.guesses import GUESSED_CASES, doublings, guesses, regrouped
from exact_relu.search.symbolic.points import Inputs

REFUTING_SHARE = 1 / 8
FEW_DOUBLINGS = 5
"""With fewer, a run without lemmas has few cases."""


class Writer:
    """Appends to a proof the steps that a network's hints call for, each of them once."""

    def __init__(self, proof: Proof, network: Network, cases: int = MAX_CASES) -> None:
        self._proof, self._cases = proof, cases
        self._hints = network.hints
        self._written: dict[Block, int] = {}
        self._answered: dict[tuple[Judgement, bool], int] = {}

    def lemmas(self, block: Block, *, inside: bool = False) -> tuple[Lemma, ...]:
        """The outermost contracts of `block`, or those inside it, with their proofs appended."""
        numbers = numbered_blocks(block)
        lemmas = []
        pending = list(block.parts) if inside else [block]
        seen = set()
        while pending:
            inner = pending.pop()
            if inner in seen:
                continue
            seen.add(inner)
            if contract := self._hints.get(inner):
                premise = self.premise(inner, contract)
                lemmas.append(Lemma(numbers[inner], contract.given, contract.shows, premise))
            else:
                pending += inner.parts
        return tuple(reversed(lemmas))

    def symbolic(self, goal: Judgement, *, inside: bool = False) -> int:
        if (goal, inside) not in self._answered:
            step = answered(goal, self.lemmas(goal.block, inside=inside), self._cases)
            self._answered[goal, inside] = self._proof.add(step)
        return self._answered[goal, inside]

    def premise(self, block: Block, contract: Contract) -> int:
        """The index of a step for the goal that has the contract's conditions, in their order."""
        if block not in self._written:
            if contract.scaled is not None and isinstance(block, Repeat):
                once = self.symbolic(after_steps(block.body, contract.given, contract.scaled, 1))
                self._written[block] = self._proof.add(Invariant(contract.scaled, once))
            elif contract.step is not None:
                self._written[block] = self._proof.add(contract.step)
            else:
                goal = Judgement.of(block, contract.given, contract.shows)
                self._written[block] = self.symbolic(goal, inside=True)
        return self._written[block]


def _proof(network: Network, contract: Contract, cases: int) -> Proof:
    proof = Proof()
    writer, own = Writer(proof, network, cases), network.hints.get(network.block)
    if own is not None and (own.given, own.shows) == (contract.given, contract.shows):
        writer.premise(network.block, own)
    else:
        writer.symbolic(Judgement.of(network.block, contract.given, contract.shows))
    return proof


def _settled(claim: Claim, network: Network, contract: Contract) -> Result:
    """Raises `InvalidCertificate` if there is neither a proof nor a counterexample."""

    def proof_by(hinted: Network, cases: int) -> Result:
        proof = regrouped(_proof(hinted, contract, cases), hinted, network)
        return verified(claim, ProofWitness(proof), network)

    def refutation(points: Iterable[Point], seconds: float = inf) -> Result | None:
        deadline = time.monotonic() + seconds
        for point in points:
            if failing := first_failing(contract.shows, point, network.block(point)):
                broken = ContractBroken(network.block, contract.given, failing, point)
                return verified(broken, network=network)
            if time.monotonic() > deadline:
                break
        return None

    inputs = Inputs(network.block, contract.given)
    points = chain(inputs.trials(), inputs.at_kinks())
    if doublings(network) >= FEW_DOUBLINGS:
        # Following every piece may take all the time there is, so it comes last.
        start = time.monotonic()
        for guess in guesses(network, contract.given):
            # A false claim fails every guess, so the points get a share of the time between them.
            seconds = (time.monotonic() - start) * REFUTING_SHARE
            if (refuted := refutation(points, seconds)) is not None:
                return refuted
            with suppress(InvalidCertificate, InputError):
                return proof_by(guess, GUESSED_CASES)
        if (refuted := refutation(points)) is not None:
            return refuted
    try:
        return proof_by(network, MAX_CASES)
    except InvalidCertificate:
        if (refuted := refutation(points)) is None:
            raise
        return refuted


def prove_or_refute(claim: Claim, network: Network, contract: Contract, timeout: float) -> Result:
    """Settle a claim whose whole content is this contract of the network."""
    try:
        with time_limit(timeout):
            return _settled(claim, network, contract)
    except InvalidCertificate as error:
        reason = f"no counterexample was found, and the proof fails at {error}"
    except OutOfBudget as error:
        reason = str(error)
    return undecided(claim.kind, reason, network)
