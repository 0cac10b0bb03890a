"""Proofs for networks made of squaring and product gadgets."""

from math import prod

from exact_relu.kernel.blocks import numbered_blocks
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.circuit import Gate, GateCircuit, output_wire
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.numbers import ONE, ZERO, Rational, round_up
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.aims import Aim, Missed
from exact_relu.search.error.covers import DEFAULT_RTOL, search_covers
from exact_relu.search.symbolic.contracts import Writer


def _gates(proof: Proof, network: Network) -> tuple[Gate, ...]:
    """The outermost blocks that have contracts."""
    numbers, writer = numbered_blocks(network.block), Writer(proof, network)
    gates, pending = {}, [network.block]
    while pending:
        block = pending.pop()
        if contract := network.hints.get(block):
            [error] = contract.shows
            gates[block] = Gate(
                numbers[block], (error.lo, error.hi), writer.premise(block, contract)
            )
        else:
            pending += block.parts
    return tuple(gates.values())


def _sum_of_sizes(polynomial: Polynomial, box: Box) -> Rational:
    reach = [max(map(abs, side)) for side in box]
    terms = polynomial.terms.items()
    return sum((abs(c) * prod(reach[x.argument] for x in atoms) for atoms, c in terms), ZERO)


def circuit_error(network: Network, aim: Aim, bound: Rational) -> Result:
    """Prove that the network is within `bound` of the formula, or raise `Missed`."""
    proof = Proof()
    gates = _gates(proof, network)
    output = output_wire(network.block, aim.box, gates)
    # The tolerance sets the working precision, which must outlast the terms that cancel.
    rtol = DEFAULT_RTOL / max(ONE, _sum_of_sizes(output.ideal, aim.box))
    found = search_covers([(output.ideal, aim.formula, aim.box)], bound - output.drift, rtol)
    checkpoint()
    if found.upper is None or not found.settled:
        raise Missed(found.point)
    proof.add(GateCircuit(gates, found.covers[0]))
    points = [found.point] if found.point else []
    upper = min(bound, round_up(found.upper + output.drift, 24))
    return aim.conclude(network, proof, upper, points)
