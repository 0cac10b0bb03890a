"""A quick look for a run that breaks what holds for real numbers. Finding none shows nothing.

Every proof about a model's file pays for it, so the theory of runs is loaded only for a suspect.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Linear
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS, Array
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.difference import within
from exact_relu.kernel.linear.failures import failures
from exact_relu.kernel.numbers import Point
from exact_relu.search.linear.attack import attack
from exact_relu.search.linear.floats import FloatProblem
from exact_relu.statements.linear import leaving
from exact_relu.statements.query import Query

SAMPLE_COST, MOST_SAMPLES = 2**22, 512
STEPS, MOST_BOXES, MOST_RUNS = 10, 8, 48
MARGIN = 32
"""How many times the effect of random rounding errors a point may be from failing, to be tried."""


def _goals(query: Query, block: Block) -> Iterator[Judgement]:
    """What the query asks of the block, if it is a property or a bound other than zero."""
    box: Any = query.domain
    if "unsafe" in query.details:
        yield from (part.avoided_by(block) for part in query.details["unsafe"][:MOST_BOXES])
    elif box is not None and "within" in query.details:
        yield leaving(block, box, query.details["within"], query.where).avoided_by(block)
    elif box is not None and query.bound and query.norm in (None, "inf"):
        yield within(_error(query, block, box), box, query.bound, query.where)


def _error(query: Query, block: Block, box: Box) -> Block:
    """The block whose outputs the query's bound is on."""
    if query.target is None and query.against is None:
        return block
    from exact_relu.kernel.formulas.formula import targets
    from exact_relu.kernel.inexact.difference import Difference, graph_of_formulas

    if query.against is not None:
        return Difference(block, query.against, query.relative)
    formulas = targets(str(query.target), query.names, block.inputs, block.outputs)
    return Difference(block, graph_of_formulas(formulas, box), query.relative)


def _problem(block: Block, box: Box, ways: Any) -> FloatProblem:
    if block.is_exact:
        return FloatProblem(block, box, ways, flat=False)
    from exact_relu.search.inexact.floats import InexactProblem

    return InexactProblem(block, box, ways)


def _shaken_rows(problem: FloatProblem, inputs: Array, model: Any) -> Array:
    """The rows, when each sum of the model loses about one rounding of its terms."""
    exponent_bits, fraction_bits = FLOAT_FIELDS[model.type]
    random, values = np.random.default_rng(0), [inputs]
    for index, node in enumerate(problem.graph.nodes):
        x = joined(values, node)
        if not isinstance(node, Linear):
            values.append(problem.bend(node, x))
            continue
        size = node.apply(abs(x), True) + abs(bias := node.offsets(False))
        size[np.log2(size) >= 2 ** (exponent_bits - 1) - 1] = np.inf
        lost = random.choice([-1, 1], size.shape) * size / 2**fraction_bits
        values.append(node.apply(x) + bias + (lost if index < len(model.nodes) else 0))
    return problem.rows_at(values)


@np.errstate(all="ignore")
def _suspects(goal: Judgement, model: Block) -> Array:
    """Points of the unit cube, the likeliest first, at which rounding may cause a failure."""
    problem = _problem(goal.block, goal.domain.bounds(), failures(goal))
    count = min(MOST_SAMPLES, 2 + SAMPLE_COST // problem.cost)
    points = np.clip(np.random.default_rng(0).uniform(-0.1, 1.1, (count, len(problem.free))), 0, 1)
    scores = problem.scores(points := problem.projected(points))
    best = np.argsort(-scores.max(axis=1))[: 1 + count // 16]
    climbed, _ = attack(problem, points[best], scores[best].argmax(axis=1), STEPS, 1.0)
    inputs = problem.inputs_at(points := np.vstack([climbed, points]))
    rows = problem.rows_at(problem.values(inputs))
    reach = rows + MARGIN * np.nan_to_num(
        abs(_shaken_rows(problem, inputs, model) - rows), nan=np.inf
    )
    scores = problem.counted(reach).min(axis=2).max(axis=1)
    order = np.argsort(-scores, kind="stable")[:MOST_RUNS]
    return points[order[scores[order] >= 0]]


def failing_run(query: Query) -> Point | None:
    """An input at which the stated run in the file's own types fails the query, if one is seen."""
    model: Any = query.network
    with suppress(InputError, InvalidCertificate):  # Such as a domain with no number of the type.
        if "rows" in query.details and query.bound:
            from exact_relu.search.inexact.points import failing_row

            return failing_row(model, query.details["rows"], query.bound)
        for index, goal in enumerate(_goals(query, model)):
            if goal.shows and len(points := _suspects(goal, model)):
                from exact_relu.kernel.inexact.runs import Runs
                from exact_relu.search.inexact.question import Estimate

                run = list(_goals(query, Runs(model, "file")))[index]
                question = Estimate.of(run.block, run.domain.bounds(), failures(run), decided=True)
                question.run_at(points)
                if question.counterexample is not None:
                    return question.counterexample
    return None
