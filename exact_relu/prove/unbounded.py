"""Ranges, errors, orders and linear contracts on unbounded domains."""

from functools import partial
from typing import cast

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.subtract import Subtract
from exact_relu.kernel.error.sup_error import SupErrorWitness
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Between, Judgement, Proof, ProofWitness
from exact_relu.kernel.linear.failures import is_linear
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.symbolic.conditions import first_failing
from exact_relu.kernel.symbolic.contract import Contract, ContractBroken
from exact_relu.kernel.symbolic.order import Order, OrderBroken
from exact_relu.kernel.unbounded.counting import Counting, counted
from exact_relu.kernel.unbounded.domains import Ranges, domain_of
from exact_relu.kernel.unbounded.error import InfiniteError, UnboundedError, error_of
from exact_relu.kernel.unbounded.range import UnboundedRange
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain, box_around
from exact_relu.result import Result, verified
from exact_relu.search.error.error_results import Attained, fields_of, refuted
from exact_relu.search.linear.split import confidently
from exact_relu.search.unbounded.cone import find_steps
from exact_relu.search.unbounded.extremes import extremes
from exact_relu.statements.query import Query

DEEP = 20
"""If the hints of a deeper network fail, that is said at once: its cells would be too many."""


def unbounded_range(network: Network, given: Domain) -> Result:
    return confidently(partial(_range, network, given))


def _range(network: Network, given: Domain, careful: bool) -> Result:
    block, box = network.block, Ranges(given.box)
    records, rays, steps = extremes(block, box, given.where, (0, 1), careful)
    lower = None if 0 in rays else -records[0].value
    upper = None if 1 in rays else records[1].value
    least_at, greatest_at = (rays.get(end) or records[end].point for end in (0, 1))
    claim = UnboundedRange(
        block, box, lower, upper, least_at, greatest_at, given.where, given.names
    )
    return verified(claim, ProofWitness(Proof(steps)), network)


def unbounded_error(network: Network, question: ErrorClaim, query: Query) -> Result:
    try:
        error = error_of(question)
    except InvalidCertificate as cause:
        raise InputError(str(cause)) from None
    return confidently(partial(_error, network, question, error, query))


def _error(
    network: Network, question: ErrorClaim, error: Block, query: Query, careful: bool
) -> Result:
    box, upper, least = question.domain, query.bound, Attained()
    if upper is None:
        records, rays, steps = extremes(error, box, question.where, (0, 0), careful)
        if rays:
            return verified(InfiniteError(**fields_of(question), ray=rays[0]), None, network)
        least = Attained(upper := records[0].value, records[0].point)
    else:
        domain = domain_of(box, question.where)
        shows = tuple(Between(y, -upper, upper) for y in variables("y", error.outputs))
        if isinstance(found := find_steps(Judgement(error, domain, shows), careful), tuple):
            least = Attained(max(map(abs, error(found))), found)
            near = replace(question, domain=box_around(box, found))
            return refuted(network, near, upper, least).answering(query)
        steps = found
    proof = Proof(steps if question.against else [*steps, Subtract(len(steps) - 1)])
    claim = UnboundedError(**fields_of(question), lower=least.lower, upper=upper)
    return verified(claim, SupErrorWitness(proof, least.point), network)


def order_by_counting(network: Network, claim: Order) -> Result:
    def attempt(careful: bool) -> Result:
        if isinstance(found := find_steps(counted(claim.goal()), careful), tuple):
            return verified(OrderBroken(claim.network, claim.ranks, found), None, network)
        return verified(claim, ProofWitness(Proof([*found, Counting(len(found) - 1)])), network)

    return confidently(attempt)


def linear_contract(network: Network, claim: Contract, otherwise: Result) -> Result:
    """The verdict on a contract, if its conditions are linear."""
    block, given, shows = claim.network, claim.given, claim.shows
    linear = all(is_linear(own.value, "x", "y") for own in given + shows)
    if not linear or (network.hints and block.depth > DEEP):
        return otherwise

    def attempt(careful: bool) -> Result:
        if isinstance(found := find_steps(Judgement.of(block, given, shows), careful), list):
            return verified(claim, ProofWitness(Proof(found)), network)
        failing = cast(Between, first_failing(shows, found, block(found)))
        return verified(ContractBroken(block, given, failing, found), None, network)

    try:
        return confidently(attempt)
    except (InputError, InvalidCertificate, OutOfBudget):
        return otherwise
