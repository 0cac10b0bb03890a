"""What the claims about runs say, and when two blocks have the same runs."""

from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import contains, readable_box
from exact_relu.kernel.errors import require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Dense, Relu
from exact_relu.kernel.graph.sparse import Sparse
from exact_relu.kernel.inexact.claims import Overflows, RoundingError, RoundingExceeds
from exact_relu.kernel.inexact.points import as_inputs
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.numbers import ZERO, decimal_below, readable
from exact_relu.statements import same_network
from exact_relu.statements.phrases import readable_bounds, readable_point
from exact_relu.statements.query import Query
from exact_relu.statements.tables import WORDS, answers


def arithmetic_of_runs(runs: Runs) -> str:
    kinds = {rounding.kind for rounding in runs.roundings.values()} or {runs.type}
    names = " and ".join(sorted({kind if "float" in kind else "integers" for kind in kinds}))
    layers = "" if isinstance(getattr(runs.model, "step", runs.model), Graph) else "of its layers "
    return f"{layers}in {names}{'' if runs.saturation else ' that does not saturate'}"


def scope(verdict: str, network: Block | None, against: Block | None) -> str:
    """Such as "for every run in float32"."""
    sides = zip(("", "of the other network "), (network, against), strict=True)
    runs = [
        f"run {whose}{arithmetic_of_runs(side)}" for whose, side in sides if isinstance(side, Runs)
    ]
    return (
        "for every " + " and every ".join(runs)
        if verdict == "proved"
        else "in a " + " and a ".join(runs)
    )


def same_runs(first: Block, second: Block) -> bool:
    """Equal functions may round differently, so the nodes must be equal too."""
    if not (isinstance(first, Runs) and isinstance(second, Runs)):
        return False
    if _types(first) != _types(second):
        return False
    if _is_plain(first) and _is_plain(second):
        return same_network(first.model, second.model)
    return first.nodes == second.nodes


def _types(runs: Runs) -> tuple:
    kinds = {value: rounding.kind for value, rounding in runs.roundings.items()}
    return runs.inputs, runs.state or 0, runs.type, runs.saturation, kinds


def _is_plain(runs: Runs) -> bool:
    """Whether its nodes are just its layers: whole matrices, with a ReLU between each two."""
    return len(runs.nodes) % 2 == 1 and all(
        node.sources == (index,)
        and isinstance(node, Relu if index % 2 else Dense | Sparse)
        and (index % 2 or (node.size == node.shape[-1] and not getattr(node, "saturation", None)))
        for index, node in enumerate(runs.nodes)
    )


def _drift(claim: RoundingError | RoundingExceeds) -> str:
    return f"the greatest distance from the exact network on {readable_box(claim.domain)}"


@WORDS.of("rounding")
def _rounding(claim: RoundingError) -> str:
    return f"nothing overflows, and {_drift(claim)} is {readable_bounds(claim.lower, claim.upper)}"


@WORDS.of("rounding_exceeds")
def _rounding_exceeds(claim: RoundingExceeds) -> str:
    return (
        f"{_drift(claim)} is above {readable(claim.bound)}: "
        f"it is at least {decimal_below(claim.lower)} at {readable_point(claim.counterexample)}"
    )


@WORDS.of("overflow")
def _overflow(claim: Overflows) -> str:
    return f"a value overflows at {readable_point(claim.counterexample)}, so no bound holds"


@answers("rounding", "domain", "norm", "bound", "rtol")
def _rounding_answer(claim: RoundingError, query: Query) -> RoundingError:
    query.require_inf_norm()
    box = query.inner_box(claim.domain)
    query.require_met(claim.lower, claim.upper)
    return replace(claim, domain=box, lower=claim.lower if box == claim.domain else ZERO)


@answers("rounding_exceeds", "domain", "norm", "bound", "rtol")
def _rounding_exceeds_answer(claim: RoundingExceeds, query: Query) -> RoundingExceeds:
    query.require_inf_norm()
    bound = query.refuted_bound(claim.bound)
    require(claim.lower > bound, f"the claim does not refute the bound {readable(bound)}")
    return replace(claim, domain=query.box_around(claim.domain, claim.counterexample), bound=bound)


@answers(
    "overflow",
    "domain",
    "where",
    "unsafe",
    "within",
    "rows",
    "target",
    "against",
    "norm",
    "bound",
    "rtol",
)
def _overflow_answer(claim: Overflows, query: Query) -> Overflows:
    """It refutes whatever is asked of the runs on a box that holds its point."""
    unsafe: Any = query.details.get("unsafe")
    inside = unsafe is None or any(contains(part.box, claim.counterexample) for part in unsafe)
    require(inside, "the counterexample is not in the given property's boxes")
    if "rows" in query.details:
        inputs = as_inputs(claim.network, [point for point, _ in query.details["rows"]]).tolist()
        listed = list(claim.counterexample) in inputs
        require(listed, "the counterexample is not in the given table")
    box = query.box_around(claim.domain, claim.counterexample)
    inside = is_inside(claim.network, box, query.where, claim.counterexample)
    require(inside, "the counterexample does not meet the given constraints")
    return replace(claim, domain=box, where=query.where)
