"""The exact least and greatest output on a box."""

from dataclasses import replace
from typing import Any, cast

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.judgement import Proof, ProofWitness, Step
from exact_relu.kernel.linear.range import Range
from exact_relu.kernel.numbers import (
    ZERO,
    Rational,
    decimal_above,
    decimal_below,
    round_down,
    round_up,
)
from exact_relu.network.arithmetic import meant
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import Domain, as_domain, is_bounded
from exact_relu.prove.arguments import as_span
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.dispatch import also_for_families
from exact_relu.prove.domains import require_exact_if_unbounded, require_some_input
from exact_relu.prove.irrational_ends import irrational_ends, irrational_interval
from exact_relu.prove.property import KINDS, decide
from exact_relu.prove.runs import overflow_at, settled
from exact_relu.result import Result, undecided, verified
from exact_relu.search.linear.folding import fold_step, foldable
from exact_relu.search.linear.question import Climb
from exact_relu.search.linear.split import climb
from exact_relu.search.symbolic.guesses import MANY_DOUBLINGS, doublings
from exact_relu.statements.linear import leaving
from exact_relu.statements.query import Query

LEAST, GREATEST = 0, 1
RTOL = 2.0**-20
"""Of the outputs' span: how tightly the ends are enclosed where they cannot be exact."""


def _about(value: Rational) -> str:
    """Always rounded down, so that a low is never shown above its high."""
    text = decimal_below(value)
    return text if text == decimal_above(value) else f"~{text}"


@also_for_families
@irrational_interval
@irrational_ends
def prove_range(
    network: NetworkLike,
    domain: Any,
    *,
    within: Any = None,
    where: Any = None,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """The least and the greatest value of any output, as `lower` and `upper`.

    The points that attain them are `facts["least_at"]` and `facts["greatest_at"]`.
    `where` is a linear constraint such as "x + y <= 1", or a list of them.
    With `within=(lo, hi)`, it is only proved or refuted that every output stays there, which is
    often far quicker. An end of None is left open. For a network with curves, or for its runs in an
    `arithmetic`, the ends are only enclosed, and `facts["reached"]` has the values that were met.

    A recurrent network is bounded for all time, and `domain` is that of its inputs alone. With
    `step`, its state is among the inputs, and the range is that of one step.

    >>> x, y = xr.inputs(2)
    >>> result = xr.prove_range(xr.Network.of([x, y], [xr.relu(x + y) - x / 3]), (-1, 1))
    >>> print(result.lower, result.upper, *result.facts["greatest_at"])
    -1/3 5/3 1 1
    """
    network = as_network(network)
    block = meant(network, arithmetic, no_saturation)
    if network.state and not step:
        from exact_relu.prove.over_time import range_over_time

        with time_limit(timeout):
            return range_over_time(network, block, domain, where, within, arithmetic, certificate)
    given = constrained(as_domain(domain, network.inputs, unbounded=True), where)
    require_exact_if_unbounded(given.box, block)
    kinds = "range", "unbounded_range", "overflow"
    query = Query(kinds, block, given.box, given.names, rtol=ZERO, where=given.where)
    if within is not None:
        query = replace(
            query, kinds=(*KINDS, *kinds), rtol=None, details={"within": as_span(within)}
        )
    try:
        with time_limit(timeout):
            if certificate is not None:
                result = answered(query, certificate, timeout)
            elif block is network.block and (deep := _by_invariants(network, given, query)):
                result = deep
            elif within is not None:
                result = _stays_within(network, block, given, query)
            elif not is_bounded(given.box):
                from exact_relu.prove.unbounded import unbounded_range

                result = unbounded_range(network, given)
            else:
                result = (
                    _exact(network, given)
                    if block.is_exact
                    else enclosed_range(network, block, given)
                )
    except OutOfBudget as error:
        cause = str(error) if within is None else f"{error}, with no proof and no counterexample"
        result = undecided(query.kinds[0], cause, network)
    return settled(result, query, arithmetic)


def _by_invariants(network: Network, given: Domain, query: Query) -> Result | None:
    """For a deep network in several inputs, if its invariants give a range that is good enough."""
    plain = network.block.is_exact and is_bounded(given.box) and not given.where
    if not plain or network.inputs == 1 or doublings(network) < MANY_DOUBLINGS:
        return None
    from exact_relu.search.symbolic.extremes import guessed_ranges

    for found in guessed_ranges(network, given.box, given.names):
        if "within" in query.details:
            lo, hi = query.details["within"]
            if (lo is None or lo <= found.lower) and (hi is None or found.upper <= hi):
                return found.answering(query)
        elif found.facts.get("reached") is None:
            return found
    return None


def _stays_within(network: Network, block: Block, given: Domain, query: Query) -> Result:
    require_some_input(block, given)
    unsafe = leaving(block, given.box, query.details["within"], given.where)
    block = foldable(network).block if block.is_exact else block
    return decide(network, block, (unsafe,), given.names).answering(query)


def enclosed_range(network: Network, block: Block, given: Domain) -> Result:
    from exact_relu.search.inexact.question import Estimate
    from exact_relu.search.inexact.tree import estimate

    box, groups = given.box, [LEAST, GREATEST] * block.outputs
    question = Estimate.of_outputs(block, box, given.where, groups=groups, rtol=RTOL, span=True)
    if (found := estimate(question)) is None:
        return cast(Result, overflow_at(block, box, question.findings()[0]))
    (least, greatest), bounds = (found.met[end] for end in (LEAST, GREATEST)), found.bounds
    reached = round_up(-least.value, 53), round_down(greatest.value, 53)
    ends = -bounds[LEAST], bounds[GREATEST], least.point, greatest.point
    claim = Range(block, box, *ends, reached, given.where, given.names)
    return verified(claim, ProofWitness(Proof([found.step])), network)


def _exact(network: Network, given: Domain) -> Result:
    block, box = foldable(network).block, given.box
    question = Climb.of(block, given.where, groups=[LEAST, GREATEST] * block.outputs)

    def conclude(step: Step | None) -> Result:
        least, greatest = question.records[LEAST], question.records[GREATEST]
        ends = -least.value, greatest.value, least.point, greatest.point
        claim = Range(block, box, *ends, where=given.where, names=given.names)
        return verified(claim, ProofWitness(Proof([step] if step else [])), network)

    def give_up(ceilings: dict[int, Rational]) -> Result:
        words, facts = ["the budget ran out"], {}
        if met := question.records:
            least, greatest = map(_about, (-met[LEAST].value, met[GREATEST].value))
            words.append(f"outputs as low as {least} and as high as {greatest} were met")
        if ceilings:
            facts = {"lower": -ceilings[LEAST], "upper": ceilings[GREATEST]}
            ends = decimal_below(facts["lower"]), decimal_above(facts["upper"])
            words.append("every output stays in [{}, {}]".format(*ends))
        return undecided("range", "; ".join(words), network, **facts)

    if folded := fold_step(question, box):
        return conclude(folded)
    return climb(question, box, conclude, give_up)
