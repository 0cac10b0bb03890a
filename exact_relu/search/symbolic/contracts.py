"""Proofs that follow a network's block structure and the hints attached to it."""

from collections.abc import Iterator

from exact_relu.kernel.blocks import Block, Repeat, numbered_blocks
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Between, Proof, ProofWitness
from exact_relu.kernel.numbers import ONE, Point, floor
from exact_relu.kernel.polynomial import Atom
from exact_relu.kernel.symbolic import contract as claims
from exact_relu.kernel.symbolic.execution import Lemma, Symbolic
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.invariant import Invariant
from exact_relu.kernel.symbolic.ranges import is_finite
from exact_relu.network.core import Network
from exact_relu.network.hints import Contract
from exact_relu.result import Result, undecided, verified
from exact_relu.search.samples import trial_points


class Writer:
    """Appends to a proof the steps that a network's hints call for, each of them once."""

    def __init__(self, proof: Proof, network: Network) -> None:
        self._proof = proof
        self._hints = network.hints
        self._written: dict[Block, int] = {}

    def symbolic(self, block: Block, *, inside: bool = False) -> Symbolic:
        """The step that runs `block` with the outermost contracts, or with those inside it."""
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
        return Symbolic(tuple(reversed(lemmas)))

    def premise(self, block: Block, contract: Contract) -> int:
        if block not in self._written:
            if contract.scaled is not None and isinstance(block, Repeat):
                step = Invariant(contract.scaled, self._proof.add(self.symbolic(block.body)))
                self._written[block] = self._proof.add(step)
            else:
                leaf = contract.step or self.symbolic(block, inside=True)
                self._written[block] = self._proof.add(leaf)
        return self._written[block]


def add_proof(
    proof: Proof, network: Network, given: tuple[Between, ...], shows: tuple[Between, ...]
) -> int:
    """Append the steps for the judgement (network, given, shows), and return the last index."""
    writer, own = Writer(proof, network), network.hints.get(network.block)
    if own is not None and (own.given, own.shows) == (tuple(given), tuple(shows)):
        return writer.premise(network.block, own)
    return proof.add(writer.symbolic(network.block))


def _box_around(given: tuple[Between, ...], inputs: int) -> Box:
    facts = Facts(given)
    box = []
    for lo, hi in (facts.range(Atom("x", index)) for index in range(inputs)):
        if not is_finite(lo):
            lo = hi - 16 if is_finite(hi) else -8 * ONE
        box.append((lo, hi if is_finite(hi) else lo + 16))
    return tuple(box)


def _admissible_points(network: Network, given: tuple[Between, ...]) -> Iterator[Point]:
    grids = {
        term.argument.atoms[0].argument: abs(term.argument.leading)
        for condition in given
        for term in condition.value.atoms
        if term.kind == "frac" and term.argument.atoms[0].kind == "x"
    }
    for point in trial_points(_box_around(given, network.inputs), network.depth):
        snapped = [floor(v * grids[i]) / grids[i] if i in grids else v for i, v in enumerate(point)]
        for candidate in dict.fromkeys([point, tuple(snapped)]):
            if not claims.first_failing(given, candidate):
                yield candidate


def _refutation(network: Network, contract: Contract) -> Result | None:
    for point in _admissible_points(network, contract.given):
        if failing := claims.first_failing(contract.shows, point, network.block(point)):
            claim = claims.ContractBroken(network.block, contract.given, failing, point)
            return verified(claim, network=network)
    return None


def prove_or_refute(claim: Claim, network: Network, contract: Contract, timeout: float) -> Result:
    """Settle a claim whose whole content is this contract of the network."""
    proof = Proof()
    add_proof(proof, network, contract.given, contract.shows)
    try:
        with time_limit(timeout):
            try:
                return verified(claim, ProofWitness(proof), network)
            except InvalidCertificate as error:
                reason = f"no counterexample was found, and the proof fails at {error}"
            refuted = _refutation(network, contract)
    except OutOfBudget as error:
        reason, refuted = str(error), None
    return undecided(claim.kind, reason, network) if refuted is None else refuted
