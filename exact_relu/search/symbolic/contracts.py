"""Proofs that follow a network's block structure and the hints attached to it."""

from collections.abc import Iterator

from exact_relu.kernel.blocks import Block, Repeat, numbered_blocks
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Between, Judgement, Proof, ProofWitness
from exact_relu.kernel.numbers import ONE, Point, floor
from exact_relu.kernel.polynomial import Atom
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.kernel.symbolic.contract import ContractBroken
from exact_relu.kernel.symbolic.execution import Lemma
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.invariant import Invariant, after_steps
from exact_relu.kernel.symbolic.ranges import is_finite
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract
from exact_relu.result import Result, undecided, verified
from exact_relu.search.samples import trial_points
from exact_relu.search.symbolic.answers import Search, answered


class Writer:
    """Appends to a proof the steps that a network's hints call for, each of them once."""

    def __init__(self, proof: Proof, network: Network) -> None:
        self._proof = proof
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
            step = answered(goal, self.lemmas(goal.block, inside=inside))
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


def _proof(network: Network, contract: Contract) -> Proof:
    proof = Proof()
    writer, own = Writer(proof, network), network.hints.get(network.block)
    if own is not None and (own.given, own.shows) == (contract.given, contract.shows):
        writer.premise(network.block, own)
    else:
        writer.symbolic(Judgement.of(network.block, contract.given, contract.shows))
    return proof


def _box_around(given: tuple[Between, ...], inputs: int) -> Box:
    facts = Facts(Search(), given)
    box = []
    for lo, hi in (facts.range(Atom("x", index)) for index in range(inputs)):
        if not is_finite(lo):
            lo = hi - 16 if is_finite(hi) else -8 * ONE
        box.append((lo, hi if is_finite(hi) else lo + 16))
    return tuple(box)


def admissible_points(network: Network, given: tuple[Between, ...]) -> Iterator[Point]:
    grids = {
        term.argument.atoms[0].argument: abs(term.argument.leading)
        for condition in given
        for term in condition.value.atoms
        if term.kind == "frac" and term.argument.atoms[0].kind == "x"
    }
    for point in trial_points(_box_around(given, network.inputs), network.depth):
        snapped = [floor(v * grids[i]) / grids[i] if i in grids else v for i, v in enumerate(point)]
        for candidate in dict.fromkeys([point, tuple(snapped)]):
            if not first_failing(given, candidate):
                yield candidate


def _refutation(network: Network, contract: Contract) -> Result | None:
    for point in admissible_points(network, contract.given):
        if failing := first_failing(contract.shows, point, network.block(point)):
            claim = ContractBroken(network.block, contract.given, failing, point)
            return verified(claim, network=network)
    return None


def prove_or_refute(claim: Claim, network: Network, contract: Contract, timeout: float) -> Result:
    """Settle a claim whose whole content is this contract of the network."""
    try:
        with time_limit(timeout):
            try:
                return verified(claim, ProofWitness(_proof(network, contract)), network)
            except InvalidCertificate as error:
                reason = f"no counterexample was found, and the proof fails at {error}"
            refuted = _refutation(network, contract)
    except OutOfBudget as error:
        reason, refuted = str(error), None
    return undecided(claim.kind, reason, network) if refuted is None else refuted
