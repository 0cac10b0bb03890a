"""What claims say, and which questions they answer.

This is trusted, as the kernel is: a true claim misleads if it is put into the wrong words, or is
taken for the answer to another question.
"""

from typing import Any

from exact_relu.kernel.blocks import Block, numbered_blocks
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.statements.conditions import provided
from exact_relu.statements.query import Query, Reply
from exact_relu.statements.tables import ANSWERS, FACTS, WEIGHED, WORDS

_NOT_OF_A_STEP = {
    *("size", "size_exceeded", "quantized", "not_quantized", "rounded"),
    *("system_error", "range_over_time", "range_over_time_broken"),
}
"""The kinds of claim that are about a recurrent network's weights, or about all time."""


def statement(claim: Claim) -> str:
    """The claim in words, with decimals rounded outward."""
    among = provided(getattr(claim, "where", ()), getattr(claim, "names", ()))
    return _scoped(claim, WORDS[claim.kind](claim) + among)


def facts(claim: Claim) -> dict[str, Any]:
    """The claim's numbers by name, such as `lower`, `upper`, `count` and `counterexample`."""
    return FACTS[claim.kind](claim)


_NOUNS = {
    "against": "other network",
    "original": "network",
    "to": "format",
    "rows": "table",
    "within": "interval",
    "norm": "norm, which is inf unless another is asked for",
}


def reply(claim: Any, query: Query) -> Reply:
    """What a true claim says of the question. Raises `InvalidCertificate` unless it answers it."""
    require(claim.kind in (query.kinds or [claim.kind]), f"the claim is of the kind {claim.kind}")
    answer = ANSWERS[claim.kind]
    if query.network is not None and hasattr(claim, "network"):
        runs = [claim.network.is_runs, query.network.is_runs]
        require(runs != [False, True], "the claim is about real numbers, and not about runs")
        require(runs != [True, False], "the claim is about runs, and not about real numbers")
    for name, asked in query.parts().items():
        same = name in WEIGHED.get(claim.kind, ()) or _same(getattr(claim, name, None), asked)
        require(same, f"the claim is not about the given {_NOUNS.get(name, name)}")
    if "where" not in WEIGHED.get(claim.kind, ()):
        unasked = query.domain is None and not query.where
        same = unasked or _halfspaces(getattr(claim, "where", ())) == _halfspaces(query.where)
        require(same, "the claim has other constraints between its inputs than the given domain")
        if query.relative or query.bound is not None or query.rtol is not None:
            kind = "relative" if query.relative else "absolute"
            require(
                getattr(claim, "relative", False) == query.relative,
                f"the claim's error is not {kind}",
            )
    own_names = getattr(claim, "names", ())
    alike = not (own_names and query.names) or own_names == query.names
    require(alike, "the claim names its inputs differently from the given domain")
    for name, limit in query.at_most.items():
        size = getattr(claim.network, name)
        require(size <= limit, f"the claim's network has {name} {size:,}, and not {limit:,}")
    found = answer(claim, query)
    if isinstance(found, Reply):
        return found._replace(statement=_scoped(claim, found.statement))
    return Reply(statement(found), facts(found))


def _halfspaces(where: Constraints) -> set[Polynomial]:
    """What the constraints say is at least 0, at a scale that does not depend on the writing."""
    sides = [own.value - own.lo for own in where if own.lo is not None]
    sides += [own.hi - own.value for own in where if own.hi is not None]
    return {side * (1 / sum(map(abs, side.terms.values()))) for side in sides if side.terms}


def is_about_one_step(claim: Claim) -> bool:
    sides = (getattr(claim, name, None) for name in ("network", "against"))
    return claim.kind not in _NOT_OF_A_STEP and any(side and side.state for side in sides)


def _scoped(claim: Claim, words: str) -> str:
    """Every claim about runs, or about one step of a recurrent network, says so first."""
    sides = [getattr(claim, name, None) for name in ("network", "against")]
    if is_about_one_step(claim):
        words = f"for one step, with the state among the inputs, {words}"
    if not any(side and side.is_runs for side in sides):
        return words
    from exact_relu.statements.inexact import scope

    return f"{scope(claim.verdict, *sides)}, {words}"


def _same(own: object, asked: object) -> bool:
    if isinstance(own, Block) and isinstance(asked, Block):
        if own.is_runs or asked.is_runs:
            from exact_relu.statements.inexact import same_runs

            return same_runs(own, asked)
        if not (own.is_exact and asked.is_exact):
            return same_blocks(own, asked)
        # Networks of one outline need not be flattened, and may be too deep for that.
        return same_blocks(own, asked) or same_network(own, asked)
    return own == asked


def same_network(first: Block, second: Block) -> bool:
    """Whether the canonical flattenings, and the sizes of the state, are equal."""
    return first is second or (
        (first.state or 0) == (second.state or 0)
        and first.depth == second.depth
        and first.layers == second.layers
    )


def same_blocks(first: Block, second: Block) -> bool:
    """Whether two networks are written alike, block by block."""
    return first is second or _outline(first) == _outline(second)


def _outline(network: Block) -> list[object]:
    """All that defines the network's blocks."""
    numbers = numbered_blocks(network)

    def outline(block: Block) -> object:
        if hasattr(block, "nodes"):  # A graph, whose class would load NumPy.
            names = ("inputs", "type", "nodes", "arithmetic", "saturation", "state")
            return [getattr(block, name, None) for name in names]
        if not block.parts:
            return block.layers
        counts = getattr(block, "times", 1), getattr(block, "index", None), block.state
        return type(block), [numbers[part] for part in block.parts], counts

    return list(map(outline, numbers))
