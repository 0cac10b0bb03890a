"""A network's distance from a formula, or from another network."""

import os
from functools import partial
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.sup_error import Section
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import ZERO, Number, Rational
from exact_relu.network.arguments import nonnegative
from exact_relu.network.arithmetic import both_real, meant, require_real, require_step
from exact_relu.network.constraints import constrained
from exact_relu.network.core import Network, NetworkLike, as_network
from exact_relu.network.domain import as_domain, is_bounded
from exact_relu.network.norms import as_norm
from exact_relu.network.targets import names_for, target_text
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.dispatch import also_for_families
from exact_relu.prove.domains import require_exact_if_unbounded, require_some_input
from exact_relu.prove.float_bounds import noting_float
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.prove.runs import settled
from exact_relu.result import Result, consistent
from exact_relu.search.error.defined import require_defined
from exact_relu.search.error.demand import DEFAULT_RTOL, Demand
from exact_relu.search.error.error_results import (
    question_about,
    unsettled,
)
from exact_relu.search.error.singular import require_target
from exact_relu.search.error.sup_error import prove_sup_error
from exact_relu.search.linear.folding import foldable
from exact_relu.statements.query import Query

UNBOUNDED_KINDS = "unbounded_error", "infinite_error"
FINEST_RTOL = Rational(1, 2**1000)


@also_for_families
@irrational_ends
def prove_error(
    network: NetworkLike,
    target: Any = None,
    *,
    against: NetworkLike | None = None,
    domain: Any = None,
    bound: Number | None = None,
    norm: Number = "inf",
    rtol: Number | None = None,
    where: Any = None,
    relative: bool = False,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    step: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Prove or refute a bound on the error, or without one enclose it within `rtol`.

    `target` is a formula, as text or from sympy, or a list with one for each output. For a union of
    boxes, give no `domain`, and a list or dict that pairs each box with its target. `rtol` is 2^-20
    by default, and the greatest distance from a network is exact. `arithmetic` is that of the first
    network. The other means what its file does, unless both are to be "real".

    >>> absolute = xr.Network.from_arrays([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
    >>> xr.prove_error(absolute, "x^2", domain=(-1, 1))
    proved: the network's greatest distance from x^2 on [-1, 1] is exactly 0.25
    """
    if isinstance(target, Network | os.PathLike) and against is None:
        target, against = None, target
    if (target is None) == (against is None):
        raise InputError("give either a target formula or a network to compare against")
    network, against = as_network(network), None if against is None else as_network(against)
    require_step(network, step)
    require_step(against, step)
    p, goal = as_norm(norm), _goal(bound, rtol)
    kind = "sup_error" if p is None else "lp_error"
    block = meant(network, arithmetic, no_saturation)
    other = None if against is None else meant(against, both_real(arithmetic), no_saturation)
    if p is not None:
        if where or relative:
            raise InputError(
                "an L_p error is absolute and over a whole box: it takes no where and no relative"
            )
        for side in filter(None, (network, against)):
            require_real(side, arithmetic, "an integral of the error")
    query = Query(network=block)
    try:
        with time_limit(timeout):
            questions = _questions(network, target, against, domain, where, relative, p)
            questions = [replace(own, network=block, against=other) for own in questions]
            if unbounded := not is_bounded(questions[0].domain):
                require_exact_if_unbounded(questions[0].domain, block, other)
                if p is not None:
                    raise InputError("an L_p error needs a bounded domain, with no infinite end")
            exact = against is not None and p is None and rtol is None and not relative
            exact = exact and block.is_exact and (other or block).is_exact
            query = _query(questions, kind, p, goal._replace(rtol=ZERO) if exact else goal)
            if certificate is not None:
                or_runs = arithmetic is None and bound is not None
                stored = answered(query, certificate, timeout, or_runs)
                return settled(stored, query, arithmetic)
            if block.is_exact and (other or block).is_exact:
                network, against = foldable(network), against and foldable(against)
                sides = {"network": network.block, "against": against and against.block}
                questions = [replace(own, **sides) for own in questions]
            if unbounded:
                from exact_relu.prove.unbounded import unbounded_error

                result = unbounded_error(network, questions[0], query)
            elif p is not None:
                from exact_relu.search.error.lp_error import prove_lp_error

                result = prove_lp_error(network, questions, p, goal)
            elif block.is_exact and (other or block).is_exact:
                result = prove_sup_error(network, questions, goal, exact=rtol is None)
            else:
                from exact_relu.search.error.inexact import prove_inexact_error

                result = prove_inexact_error(network, questions, goal)
    except OutOfBudget as error:
        result = unsettled(kind, network, str(error), ZERO, None)
    result = settled(consistent(result, goal.bound), query, arithmetic)
    return noting_float(result, bound)


def _query(questions: list[ErrorClaim], kind: str, p: Rational | None, goal: Demand) -> Query:
    first, *others = questions
    also = tuple(Section(str(other.target), other.domain) for other in others)
    return Query(
        (kind, f"{kind}_exceeds", "overflow", *(() if p else UNBOUNDED_KINDS)),
        first.network,
        first.domain,
        first.names,
        first.target,
        first.against,
        norm=p or "inf",
        bound=goal.bound,
        rtol=goal.rtol,
        details={"also": also} if also else {},
        where=first.where,
        relative=first.relative,
    )


def _goal(bound: Number | None, rtol: Number | None) -> Demand:
    tolerance = DEFAULT_RTOL if rtol is None else nonnegative(rtol, "rtol")
    if 0 < tolerance < FINEST_RTOL:
        raise InputError("rtol: it is below 2^-1000, which is the limit")
    return Demand(None if bound is None else nonnegative(bound, "bound"), tolerance)


def _questions(
    network: Network,
    target: Any,
    against: Network | None,
    domain: Any,
    where: Any,
    relative: bool,
    p: Rational | None,
) -> list[ErrorClaim]:
    pairs = _union(target) if domain is None else [(domain, target)]
    if where and pairs[1:]:
        raise InputError("where: a union of boxes takes no constraints")
    read = partial(as_domain, inputs=network.inputs, unbounded=not pairs[1:])
    sections = [(constrained(read(box), where), own) for box, own in pairs]
    shared: dict[str, Any] = {"where": sections[0][0].where, "relative": bool(relative)}
    require_some_input(network.block, sections[0][0])
    if against is not None:
        if (against.inputs, against.outputs) != (network.inputs, network.outputs):
            raise InputError(
                f"the sizes differ: {network.inputs} inputs and {network.outputs} outputs, "
                f"against {against.inputs} and {against.outputs}"
            )
        return [replace(question_about(network, against, sections[0][0]), **shared)]
    if len({box.names for box, _ in sections}) > 1:
        raise InputError("domain: the boxes of a union must name their inputs alike")
    texts = [target_text(wanted) for _, wanted in sections]
    names = names_for(";".join(texts), sections[0][0])
    questions = [
        ErrorClaim(network=network.block, target=text, domain=box.box, names=names, **shared)
        for text, (box, _) in zip(texts, sections, strict=True)
    ]
    for question in questions if is_bounded(questions[0].domain) else ():
        for formula in dict.fromkeys(question.formulas()):
            require_target(formula, question.domain, p)
            if relative:
                _require_nonzero(formula, question.domain)
    return questions


def _require_nonzero(formula: Formula, box: Box) -> None:
    try:
        require_defined(Formula(f"1/({formula})", formula.names), box)
    except InputError as error:
        raise InputError(
            f"a relative error needs a target that is never 0, but the {error}"
        ) from None


def _union(target: Any) -> list[tuple[Any, Any]]:
    pairs = list(target.items()) if isinstance(target, dict) else target
    if not (pairs and isinstance(pairs, list | tuple)) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        raise InputError("give a domain, or a target that is a list of (box, formula) pairs")
    return [(box, formula) for box, formula in pairs]
