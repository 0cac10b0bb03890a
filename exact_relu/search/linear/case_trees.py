"""A tree of cases for each failure on one box, by the cheapest means that closes it."""

from collections.abc import Mapping

import numpy as np

from exact_relu.kernel.box import Box
from exact_relu.kernel.linear.dual import Leaf, closed, graph_of, relaxed
from exact_relu.kernel.linear.failures import Bounding, Cases, Multipliers
from exact_relu.search.linear.dual_ascent import by_neuron
from exact_relu.search.linear.facts import Facts
from exact_relu.search.linear.floats import FloatProblem
from exact_relu.search.linear.neuron_tree import CaseTree, NeuronTree
from exact_relu.search.linear.question import Question

MANY_OPEN = 48
"""With more open neurons, gradient steps on many cases beat a linear program for each."""


def find_cases(
    question: Question,
    problem: FloatProblem | None,
    box: Box,
    guesses: Mapping[int, Multipliers],
    limit: float = np.inf,
) -> tuple[Cases, ...] | None:
    """None if one of the failures happens, or if its tree would have over `limit` nodes."""
    if not guesses:
        return ()
    if problem is None:
        relaxation = relaxed(graph_of(question.block, False), Bounding(exact=True), [box])
    elif problem.whole is not None and box == problem.box:
        relaxation = problem.whole
    else:
        relaxation = relaxed(problem.graph, problem.bounding, [box])
    trees, facts = [], Facts(relaxation, box)
    for way, guess in guesses.items():
        failure = question.failures()[way]
        sums = [guess, *(((row, 1),) for row in range(len(failure.strict)))]
        verdicts = closed(relaxation, [Leaf(0, failure, own) for own in sums])
        if any(verdicts):
            tree: CaseTree | None = {0: sums[verdicts.index(True)]}
        else:
            tree = _branched(question, way, problem, facts, limit)
        if tree is None:
            return None
        trees.append(_preorder(tree, len(failure.strict)))
    return tuple(trees)


def _branched(
    question: Question, way: int, problem: FloatProblem | None, facts: Facts, limit: float
) -> CaseTree | None:
    tree, hard, relaxation = CaseTree(), [0], facts.relaxation
    if problem is not None and np.count_nonzero(by_neuron(relaxation, "height")) > MANY_OPEN:
        search = NeuronTree(question, way, problem, facts.box, relaxation)
        if not search.grow(limit):
            return None
        tree, hard = search.tree, search.hard
    if hard:
        from exact_relu.search.linear.cases import Program, close_cases

        program = Program(facts, question.failures()[way])
        return tree if close_cases(question, way, program, tree, hard, limit) else None
    return tree


def _preorder(tree: CaseTree, rows: int) -> Cases:
    ordered, pending = [], [0]
    while pending:
        ordered.append(node := tree[vanishing := pending.pop()])
        if isinstance(node, int):
            pending += [vanishing | side << rows + 2 * node for side in (2, 1)]
    return tuple(ordered)
