"""Rule `logits`: what a classifier's label and probabilities satisfy follows from its logits.

Theorem. Let a graph end in a head on the logits z. Every failure of the goal implies one of the
failures of z that are made below, and a row that says nothing simple about z is left out. So the
goal holds if none of those happens.

In real numbers a softmax, its logarithm, tanh and the sigmoid all keep the order of z, and a label
is that of the first greatest z. Where a probability is a rising function of one logit, or of the
difference of two, a bound on it is one on that.

In a run, rounding can make two probabilities equal. But let z_j be a greatest logit, so that
p_j >= 1 / K. If z_i is more than the *margin* below it, then p_j - p_i is more than both can err,
so a run keeps them in order too.

For runs, the premise is about 4 z, rounded once more. That is any copy of z that the head may read,
and as it does not overflow, no difference of two logits does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from exact_relu.kernel.affine import Row
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.graph.block import joined
from exact_relu.kernel.graph.nodes import Gather, Scale
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.inexact.block import Inexact, graph_with
from exact_relu.kernel.inexact.heads import ArgMax, Softmax
from exact_relu.kernel.inexact.nodes import Function
from exact_relu.kernel.inexact.rounding import Rounding
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.judgement import Judgement, Premises, Step
from exact_relu.kernel.linear.failures import Failure, Inequality, Never, failures
from exact_relu.kernel.numbers import ONE, Index, Rational
from exact_relu.kernel.polynomial import Polynomial, constant, variable

LABEL, OTHER = -1, 0
"""What an input or an output is. The probability of class k is k + 1."""
SCALE = 4
_LOG_ODDS, _INVERSE_TANH = Formula("log(x/(1 - x))"), Formula("log((1 + x)/(1 - x))/2")
_NOWHERE = Never((Inequality(constant(-ONE)),))
"""It stands in for no failures at all, as the premise must still show that z is finite."""


@dataclass(frozen=True)
class Classifier:
    logits: Block
    label: ArgMax | None
    scores: Softmax | None
    """The node that gives the probabilities, in real numbers. Runs have none here."""
    roles: list[int]
    """Of the inputs, and then of the outputs."""
    margin: Rational | None
    """On the premise's outputs. None if nothing is rounded between them and the graph's."""

    def _beats(self, i: int, j: int, strict: bool) -> Inequality:
        lead = variable("y", i) - variable("y", j)
        return Inequality(lead, strict) if self.margin is None else Inequality(lead + self.margin)

    def _wins(self, i: int, first: bool) -> list[Inequality]:
        return [self._beats(i, j, first and j < i) for j in range(self.logits.outputs) if j != i]

    def _compared(self, row: Row, bias: Rational) -> tuple[int, int] | None:
        """i and j, if the row says that p_i is at least p_j."""
        match sorted((weight, self.roles[column] - 1) for column, weight in row):
            case [(down, j), (up, i)] if up == -down and bias <= 0 and min(i, j) >= 0:
                return i, j
        return None

    def _passed(self, row: Row, bias: Rational, strict: bool) -> list[Inequality]:
        """What follows if the row is a bound on one probability."""
        [(column, weight), *others] = row
        if others or not self.scores or (i := self.roles[column] - 1) < 0:
            return []
        lead, inverse = variable("y", i), _LOG_ODDS
        if isinstance(self.scores, Function):
            inverse = _INVERSE_TANH if self.scores.stretch == (1, 0) else inverse
        elif self.scores.classes == 2 and not self.scores.logarithm:
            lead -= variable("y", 1 - i)
        else:
            return []
        try:
            level = enclose_at(inverse, (-bias / weight,))[weight < 0]
        except Unenclosed:
            return []
        return [Inequality((lead - level) * weight, strict)]

    def ways(self, failure: Failure) -> Iterator[list[Inequality]]:
        """Wherever the failure happens, all the inequalities of one of these hold."""
        known, pairs, on_label = [], {}, []
        for row, bias, strict in zip(
            failure.rows.rows, failure.rows.bias, failure.strict, strict=True
        ):
            if all(column < self.logits.inputs for column, _ in row):
                terms = (variable("x", column) * weight for column, weight in row)
                known.append(Inequality(Polynomial.total(terms) + bias, strict))
            elif all(self.roles[column] == LABEL for column, _ in row):
                on_label.append((sum(weight for _, weight in row), bias, strict))
            elif pair := self._compared(row, bias):
                pairs[pair] = self._beats(*pair, strict or bias < 0)
            else:
                known += self._passed(row, bias, strict)
        count = self.logits.outputs
        if self.label and on_label:
            known += pairs.values() if self.margin is None else ()
            for i, label in enumerate(self.label.labels.stored.tolist()):
                if all(w * label + b > 0 if s else w * label + b >= 0 for w, b, s in on_label):
                    yield known + self._wins(i, first=True)
            return
        yield known + list(pairs.values())
        # In a run, two probabilities may be out of order where a third class wins.
        leaders = {i for i, j in pairs if i != j}
        wins = len(leaders) == 1 and sum(i != j for i, j in pairs) == count - 1
        if self.margin is not None and not wins:
            for j in sorted({j for _, j in pairs}):
                yield from ([*known, self._beats(k, j, False)] for k in range(count) if k != j)


def _margin(scores: Softmax, rounding: Rounding | None) -> Rational | None:
    if rounding is None:
        return None
    absolute, relative = map(
        Rational, scores.tolerance(rounding.floats.unit, rounding.floats.normal)
    )
    if scores.logarithm:
        return 4 * (absolute + relative * scores.classes.bit_length())
    return 4 * (absolute * scores.classes + relative)


def head_of(graph: Any) -> dict[int, Any]:
    """By value, the nodes of the head: its probabilities, or its label, or both in that order."""
    nodes = enumerate(graph.nodes, 1)
    rest = [(v, node) for v, node in nodes if not isinstance(node, Gather) or node.bias is not None]
    head = dict([rest.pop()] if rest and isinstance(rest[-1][1], ArgMax) else [])
    if rest:
        value, node = rest[-1]
        one_row = isinstance(node, Softmax) and node.size == node.classes
        rising = isinstance(node, Function) and node.is_s_shaped and not graph.roundings
        fits = (
            a.sources in ((value,), node.sources) and a.type == node.type for a in head.values()
        )
        if (one_row or rising) and all(fits):
            head = dict([rest.pop()]) | head
    if not head or any(isinstance(node, ArgMax) and node.size > 1 for node in head.values()):
        return {}
    return head if not rest or rest[-1][0] <= head[min(head)].sources[0] else {}


@memoized(1)
def classifier_of(graph: Block) -> Classifier | None:
    if not isinstance(graph, Inexact) or not (head := head_of(graph)):
        return None
    first, last, margin = head[min(head)], head[max(head)], None
    [z], roles = first.sources, [np.full((1, graph.inputs), OTHER)]
    for value, node in enumerate(graph.nodes, 1):
        checkpoint()
        if value in head:
            roles.append(
                np.array([[LABEL] if isinstance(node, ArgMax) else range(1, node.size + 1)])
            )
        elif value > z:
            roles.append(node.with_weights(joined(roles, node), None))
        else:
            roles.append(np.full((1, node.size), OTHER))
    logits: Block = graph_with(graph.inputs, graph.nodes[:z], graph.type)
    if isinstance(graph, Runs):
        factor = Tensor("int8", (), bytes([SCALE]))
        copy = Scale(sources=(z,), shape=(first.inputs,), type=first.type, weights=factor)
        model = graph_with(graph.inputs, [*graph.nodes[:z], copy], graph.type)
        logits = Runs(model, graph.arithmetic, graph.saturation)
        margin = (
            _margin(first, graph.roundings.get(min(head))) if isinstance(first, Softmax) else None
        )
        if margin is not None and (margin := SCALE * margin) > SCALE:
            return None
    elif graph.roundings:
        return None
    scores = None if isinstance(graph, Runs) or isinstance(first, ArgMax) else first
    label = last if isinstance(last, ArgMax) else None
    return Classifier(
        logits, label, scores, [*roles[0][0].tolist(), *roles[-1][0].tolist()], margin
    )


def on_logits(goal: Judgement) -> Judgement | None:
    """The premise, if the block ends in a head."""
    if (classifier := classifier_of(goal.block)) is None:
        return None
    shows = dict[Never, None]()
    for failure in failures(goal):
        for way in classifier.ways(failure):
            checkpoint()
            shows[Never(tuple(way))] = None
    return Judgement(classifier.logits, goal.domain, tuple(shows) or (_NOWHERE,))


class Logits(Step, tag="logits"):
    premise: Index

    def prove(self, goal: Judgement, premise: Premises) -> None:
        if (needed := on_logits(goal)) is None:
            raise InvalidCertificate("the network does not end in a classifier's head")
        premise(self.premise, needed)
