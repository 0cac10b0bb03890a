"""The number of affine pieces of a function of one input."""

from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.box import free_inputs
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.linear.folded_slopes import folded_count
from exact_relu.kernel.linear.folding import line_of
from exact_relu.kernel.linear.piece_count import PieceCount, PieceWitness, listed_count
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.unbounded.domains import Ranges
from exact_relu.kernel.unbounded.pieces import UnboundedPieces
from exact_relu.network.arithmetic import require_real, require_step
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, as_domain, is_bounded
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.folding import fold, foldable
from exact_relu.statements.query import Query


def _counted(network: Network, given: Domain) -> Result:
    block = foldable(network).block
    claim = PieceCount(block, given.box, ZERO, given.names)
    if not is_bounded(given.box):
        claim = UnboundedPieces(block, Ranges(given.box), ZERO, given.names)
    if folded := fold(block, box := claim.box()):
        count, witness = folded_count(folded.foldings), PieceWitness(folded.stretches)
    else:
        try:
            count, witness = listed_count(*line_of(block, box)), PieceWitness()
        except OutOfBudget as error:
            raise OutOfBudget(f"no way to fold the pieces was found, and {error}") from None
    return verified(replace(claim, count=Rational(count)), witness, network)


@irrational_ends
def prove_pieces(
    network: NetworkLike,
    domain: Any,
    *,
    where: Any = None,
    arithmetic: str | None = None,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The number of maximal intervals on which every output is affine, as `count`.

    The network has one input, or the domain pins all its others. The domain may be unbounded.
    Pieces that fold onto each other, as those of a composed tent do, are not listed.

    >>> [t] = xr.inputs(1)
    >>> tent = xr.Network.of([t], [2 * xr.relu(t) - 4 * xr.relu(t - "1/2")])
    >>> xr.prove_pieces(xr.repeat(tent, 100), (0, 1)).count == 2**100
    True
    """
    network = as_network(network)
    require_step(network, step)
    require_real(network, arithmetic, "a number of pieces")
    given = constrained(as_domain(domain, network.inputs, unbounded=True), where)
    if given.where:
        raise InputError(
            "where: pieces are counted in one input, so a constraint may name no other"
        )
    if (free := len(free_inputs(given.box))) != 1:
        advice = ": pin the others, or count maximal regions" if free else ""
        raise InputError(f"pieces are counted in one input, but {free} vary in this domain{advice}")
    if not network.block.is_exact:
        network.block((ZERO,) * network.inputs)  # It has no exact values, and says why.
    try:
        with time_limit(timeout):
            if certificate is None:
                return _counted(network, given)
            query = Query(("pieces", "unbounded_pieces"), network.block, given.box, given.names)
            return answered(query, certificate, timeout)
    except OutOfBudget as error:
        return undecided("pieces", str(error), network)
