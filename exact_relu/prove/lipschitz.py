"""The exact Lipschitz constant of a network on a box."""

from typing import Any, Literal, cast

from msgspec.structs import asdict

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_left, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted
from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzExceeded, LipschitzWitness
from exact_relu.kernel.linear.steepness import DUAL, Length, Norm
from exact_relu.kernel.numbers import (
    Number,
    Rational,
    bit_size,
    decimal_above,
    decimal_below,
)
from exact_relu.network.arguments import nonnegative
from exact_relu.network.arithmetic import require_real, require_step
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, as_domain, is_bounded
from exact_relu.network.norms import as_norm
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.domains import require_exact_if_unbounded
from exact_relu.prove.float_bounds import noting_float
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, consistent, undecided, verified
from exact_relu.search.error.demand import DEFAULT_RTOL
from exact_relu.search.linear.folding import foldable
from exact_relu.search.linear.gradient_search import GradientSearch
from exact_relu.search.linear.split import SEARCH_SHARE, confidently
from exact_relu.search.linear.steep import Steepest
from exact_relu.statements.linear import root_between
from exact_relu.statements.query import Query


def _as_norm(norm: Any) -> Norm:
    names: dict[Any, Norm] = {1: "1", 2: "2", None: "inf"}
    if (p := as_norm(norm)) not in names:
        raise InputError(f"the norm of a Lipschitz constant is 1, 2 or inf, not {quoted(norm)}")
    return names[p]


@irrational_ends
def prove_lipschitz(
    network: NetworkLike,
    domain: Any,
    *,
    norm: Any = "inf",
    bound: Number | None = None,
    rtol: Number | None = None,
    where: Any = None,
    arithmetic: str | None = None,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The least L with |f(x) - f(y)| <= L |x - y| on the box, for each output f.

    `norm` measures the inputs. L is exact, or enclosed within `rtol` where it is irrational.
    With a `bound`, L <= bound is proved, or refuted by two points. `where` is a linear constraint
    such as "x + y <= 1", or a list of them.

    >>> x, y = xr.inputs(2)
    >>> prove_lipschitz(xr.Network.of([x, y], [xr.relu(3 * x - 4 * y)]), (-1, 1), norm=2)
    proved: the Lipschitz constant on [-1, 1]^2, in the 2-norm, is 5
    """
    network = as_network(network)
    require_step(network, step)
    require_real(network, arithmetic, "a Lipschitz constant")
    limit = None if bound is None else nonnegative(bound, "bound")
    tolerance = DEFAULT_RTOL if rtol is None else nonnegative(rtol, "rtol")
    if not tolerance:
        raise InputError("rtol must be above 0")
    given = constrained(as_domain(domain, network.inputs, unbounded=True), where)
    require_exact_if_unbounded(given.box, network.block)
    measure, bits = _as_norm(norm), max(40, bit_size(tolerance))
    block = foldable(network).block if certificate is None else network.block
    about, among = (block, given.box, measure), (given.where, given.names)
    kinds = ("lipschitz", "unbounded_lipschitz", "lipschitz_exceeded")
    p: Rational | Literal["inf"] = as_norm(norm) or "inf"
    query = Query(
        kinds, *about[:2], given.names, norm=p, bound=limit, rtol=tolerance, where=given.where
    )
    if certificate is not None:
        return answered(query, certificate, timeout)
    if not is_bounded(given.box):
        with time_limit(timeout):
            return noting_float(_unbounded(network, given, query, bits), bound)
    if not network.block.is_exact:
        network.block(tuple(lo for lo, _ in given.box))  # It has no exact values, and says why.
    record = Steepest(block, given, measure, limit)
    search = GradientSearch(record)

    def attempt(careful: bool) -> Result:
        if (proof := search.run(careful)) is None:
            refutation = LipschitzExceeded(*about, cast(Rational, limit), *record.points, *among)
            return verified(refutation, None, network)
        lower, upper = root_between(record.size, bits)
        claim = Lipschitz(*about, lower, upper if limit is None else limit, *among)
        return verified(claim, LipschitzWitness(record.points, **asdict(proof)), network)

    with time_limit(timeout):
        try:
            with time_limit(time_left() * SEARCH_SHARE):
                return noting_float(confidently(attempt), bound)
        except OutOfBudget as reason:
            bounds = {"lower": root_between(record.size, bits)[0]}
            words = f"{reason}; the Lipschitz constant is at least {decimal_below(bounds['lower'])}"
            if (ceiling := search.ceiling()) is not None:
                bounds["upper"] = root_between(ceiling, bits)[1]
                words += f" and at most {decimal_above(bounds['upper'])}"
            return consistent(undecided("lipschitz", words, network, **bounds), limit)


def _unbounded(network: Network, given: Domain, query: Query, bits: int) -> Result:
    from exact_relu.kernel.unbounded.domains import Ranges
    from exact_relu.kernel.unbounded.slopes import UnboundedLipschitz, UnboundedLipschitzWitness
    from exact_relu.search.unbounded.slopes import folded_place, steep_place

    block, norm, bound = foldable(network).block, _as_norm(query.norm), query.bound
    try:
        if near := folded_place(block, given):
            (search := GradientSearch(record := Steepest(block, near, norm, bound))).run(False)
            stretches = search.proof.stretches
        else:
            near, steep = steep_place(block, given, Length(DUAL[norm]), bound and bound**2)
            (record := Steepest(block, near, norm, bound)).learn(steep)
            stretches = ()
        among = given.where, given.names
        if bound is not None and record.refutes:
            refutation = LipschitzExceeded(block, near.box, norm, bound, *record.points, *among)
            return verified(refutation, None, network).answering(query)
        lower, upper = root_between(record.size, bits)
        ends = lower, upper if bound is None else bound
        claim = UnboundedLipschitz(block, Ranges(given.box), norm, *ends, *among)
        return verified(
            claim, UnboundedLipschitzWitness(record.points, stretches=stretches), network
        )
    except OutOfBudget as reason:
        return undecided("lipschitz", str(reason), network)
