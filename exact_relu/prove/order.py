"""Whether a network sorts, or picks an order statistic, on all of R^n."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import comb
from random import Random

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Proof, ProofWitness
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.kernel.symbolic.order import Order, OrderBroken, first_misplaced, require_ranks
from exact_relu.kernel.symbolic.order_statistic import OrderStatistic
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.points import as_point
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query

RANDOM_TRIALS = 200
EXHAUSTIVE_INPUTS = 12
MOST_SETS = 1024
"""Of inputs: the rule `counting` has a failure for each."""


def _trial_points(count: int) -> Iterator[Point]:
    yield (-ONE,) * count
    chance = Random(0)
    for trial in range(RANDOM_TRIALS):
        scale = Rational(2) ** (trial // 2 * (-1) ** trial)
        yield tuple(value * scale for value in chance.sample(range(-count, count + 1), count))
    if count <= EXHAUSTIVE_INPUTS:
        yield from product((ZERO, ONE), repeat=count)


def _apparent_ranks(network: Network) -> tuple[int, ...]:
    outputs = network([-rank for rank in range(1, network.inputs + 1)])
    if not all(y.denominator == 1 and 1 <= -y <= network.inputs for y in outputs):
        raise InputError("an output is not one of the inputs: say which `ranks` are claimed")
    return tuple(int(-y) for y in outputs)


def prove_order(
    network: NetworkLike,
    ranks: int | Iterable[int] | None = None,
    *,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove that output i is always the input of rank `ranks[i]`, where 1 is the largest.

    By default the ranks are those that the network shows at one point.

    >>> x, y = xr.inputs(2)
    >>> prove_order(xr.Network.of([x, y], [x + xr.relu(y - x)]))
    proved: on all of R^2, the output is the largest input
    >>> prove_order(xr.Network.of([x, y], [xr.relu(x) + xr.relu(y - x)]), 1)
    refuted: at (-1, -1), output 0 is 0, not the input of rank 1
    """
    network = as_network(network)
    given = _apparent_ranks(network) if ranks is None else as_point(ranks)
    claimed = tuple(whole(rank, "a rank") for rank in given)
    try:
        require_ranks(network.block, claimed)
    except InvalidCertificate as error:
        raise InputError(str(error)) from None
    if certificate is not None:
        query = Query(("order", "order_broken"), network.block, details={"ranks": claimed})
        return answered(query, certificate, timeout)
    try:
        with time_limit(timeout):
            return _decide(network, Order(network.block, claimed))
    except OutOfBudget as error:
        return undecided("order", str(error), network)


def _decide(network: Network, claim: Order) -> Result:
    try:
        return verified(claim, ProofWitness(Proof([OrderStatistic()])), network)
    except (InputError, InvalidCertificate, OutOfBudget) as error:
        reason = f"no counterexample was found, and there is no proof: {error}"
    for point in _trial_points(network.inputs):
        if first_misplaced(claim.network, claim.ranks, point) is not None:
            return verified(OrderBroken(claim.network, claim.ranks, point), network=network)
    sets = sum(comb(network.inputs + 1, rank) for rank in claim.ranks)
    if sets > MOST_SETS or not claim.network.is_exact:
        return undecided("order", reason, network)
    from exact_relu.prove.unbounded import order_by_counting

    return order_by_counting(network, claim)
