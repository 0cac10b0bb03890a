"""The proof of one part of a claim, as a term for the prelude's rules `cut` and `sound`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from textwrap import indent
from typing import Any

import numpy as np

from exact_relu.export.lean.formula import Rows, numeral
from exact_relu.export.lean.frame import bracketed, number
from exact_relu.export.lean.parallel import Neurons, ParallelProblem, pair_number
from exact_relu.export.lean.parts import Part, Subject
from exact_relu.kernel.box import Box, free_inputs
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.tensor import over_one_denominator
from exact_relu.kernel.linear.dual import neurons_of, relaxed
from exact_relu.kernel.linear.failures import Bounding, Exactly, Failure, Multipliers
from exact_relu.kernel.linear.relaxation import SLOPE_STEPS, Relaxation
from exact_relu.kernel.linear.split import halves
from exact_relu.kernel.numbers import Rational
from exact_relu.search.linear.case_trees import find_cases
from exact_relu.search.linear.dual_ascent import by_neuron
from exact_relu.search.linear.exact_leaves import MAX_CELL_INPUTS, is_small
from exact_relu.search.linear.floats import FloatProblem
from exact_relu.search.linear.question import Question
from exact_relu.search.linear.tree import Tree

MOST_CASES = 20_000
"""In a file, and so also the most boxes that are tried."""
KERNEL_STEPS, KERNEL_STEPS_AT_ONCE = 2_000_000, 300_000
"""Lean's kernel takes about 0.2 ms for a step, and frees its memory only when a box is done."""

_TOO_LARGE = f"the proof is too large for Lean: it would have over {MOST_CASES:,} cases"


class _Settled(Question):
    """A question whose answer is known, so that no cell need be looked at."""

    def examine(self, cells: Iterable) -> None:
        pass


class _SmallTree(Tree):
    def _take_stock(self) -> None:
        if self.bounded > MOST_CASES:
            raise InputError(_TOO_LARGE)
        super()._take_stock()


class Prover:
    """Proves the parts of one file, and counts what they will cost Lean."""

    def __init__(self, subject: Subject, native_decide: bool) -> None:
        self.subject, self.native_decide = subject, native_decide
        self.layers = [layer for network in subject.networks for layer in network.layers]
        self.cases = self.steps = 0

    @cached_property
    def neurons(self) -> Neurons:
        return Neurons(self.subject.networks)

    @cached_property
    def graph(self) -> Graph:
        return self.neurons.graph()

    def proof(self, part: Part) -> str:
        if not part.point:
            return self._on(part.box, part.formula.failures)
        # At a point every form is a constant, and each failure has one row.
        self._count(1, 1, 0)
        return self._checked({}, [".sum [(0, 1)]"] * len(part.formula.failures))

    def _on(self, box: Box, failures: Sequence[Rows]) -> str:
        ways = [Failure.of(rows, self.graph) for rows in failures]
        question, floats = _Settled(self.graph, ways), None
        entries: Iterator = iter([None])
        if not is_small(min(len(free_inputs(box)), MAX_CELL_INPUTS), len(self.neurons.numbers)):
            with suppress(OverflowError):
                tree = _SmallTree(question, box, ParallelProblem(question.block, box, ways, False))
                tree.grow()
                floats, entries = tree.floats, iter(tree.step(question.levels()).tree)
                floats.whole = None

        def below(box: Box) -> str:
            if not isinstance(entry := next(entries), int):
                return self._leaf(question, floats, box, entry)
            lower, upper = halves(box, entry)
            terms = "\n".join(f"({below(half)})" for half in (lower, upper))
            return f"cut {entry} {numeral(lower[entry][1]).data}\n{indent(terms, ' ')}"

        return below(box)

    def _leaf(self, question: Question, floats: FloatProblem | None, box: Box, entry: Any) -> str:
        """The search's own multipliers are tried first, where it has one sum for a failure."""
        guesses: dict[int, Multipliers] = dict.fromkeys(range(len(question.ways)), ())
        if isinstance(entry, tuple) and len(entry) == len(guesses):
            guesses |= {way: own[0] for way, own in enumerate(entry) if isinstance(own[0], tuple)}
        trees = find_cases(question, floats, box, guesses, 2 * (MOST_CASES - self.cases))
        if trees is None:
            raise InputError(_TOO_LARGE)
        bounding = floats.bounding if floats else Bounding(exact=True)
        hints = self._hints(relaxed(self.graph, bounding, [box]))
        sums = [_multipliers(own) for tree in trees for own in tree if not isinstance(own, int)]
        self._count(1 + len(free_inputs(box)) + len(hints), len(sums), sum(map(len, sums)))
        hints |= {neuron: _twin(*own) for neuron, own in self.neurons.repeats.items()}
        pairs = zip(trees, question.ways, strict=True)
        return self._checked(hints, [self._cases(iter(own), len(w.strict), ()) for own, w in pairs])

    def _hints(self, relaxation: Relaxation) -> dict[int, str]:
        """The lines of each neuron whose sign is open, by the checker's number for it."""
        numbers, neurons = self.neurons.numbers, neurons_of(relaxation.graph)
        [slopes], [heights] = (by_neuron(relaxation, name).tolist() for name in ("upper", "height"))
        hints = {
            neuron: f".slope {int(slope * SLOPE_STEPS)}"
            for neuron, slope, height in zip(numbers, slopes, heights, strict=True)
            if height
        }
        for value, twins in relaxation.twins.items():
            for *pair, paired in zip(*twins, relaxation.lines[value].paired[0], strict=True):
                later, earlier = (numbers[neurons[value][place]] for place in pair)
                if paired:
                    hints[later] = _twin(pair_number(later, earlier, 0), Rational(1))
        return hints

    def _cases(self, nodes: Iterator, rows: int, zeros: tuple[int, ...]) -> str:
        """The next tree of cases. `zeros` has the facts that its case makes 0, the newest first."""
        count, numbers = self.neurons.count, self.neurons.numbers
        if isinstance(node := next(nodes), int):
            both = [self._cases(nodes, rows, (rows + 2 * node + side, *zeros)) for side in (0, 1)]
            terms = indent("\n".join(f"({own})" for own in both), " ")
            return f".neuron {pair_number(count, numbers[node], 0)}\n{terms}"

        def place(fact: int, multiplier: int) -> int:
            if multiplier < 0:
                return zeros.index(fact)
            neuron, kind = divmod(fact - rows, 2)
            return len(zeros) + (
                fact if fact < rows else rows + pair_number(count, numbers[neuron], kind)
            )

        multipliers = _multipliers(node)
        whole, _ = over_one_denominator(np.array(list(multipliers.values()), object))
        pairs = zip(multipliers, whole, strict=True)
        return f".sum {bracketed(f'({place(fact, m)}, {number(abs(m))})' for fact, m in pairs)}"

    def _checked(self, hints: dict[int, str], cases: Sequence[str]) -> str:
        tactic = "native_decide" if self.native_decide else "decide +kernel"
        lines = bracketed(f"({neuron}, {own})" for neuron, own in sorted(hints.items()))
        return "sound " + indent(f"{lines}\n{bracketed(cases)}\n(by {tactic})", "  ").lstrip()

    def _count(self, symbols: int, cases: int, facts: int) -> None:
        """Take note of one run of the checker, on forms of this length."""
        checkpoint()
        sums = facts + sum(layer.nonzeros + 8 * layer.outputs for layer in self.layers)
        steps = 300 + sums * (2 + symbols // 2)
        self.cases, self.steps = self.cases + cases, self.steps + steps
        if self.cases > MOST_CASES:
            raise InputError(_TOO_LARGE)
        if not self.native_decide and (self.steps > KERNEL_STEPS or steps > KERNEL_STEPS_AT_ONCE):
            raise InputError(
                "the proof is too large for Lean's kernel: with --native-decide, "
                "Lean checks it by compiled code, and so trusts its compiler too"
            )


def _multipliers(leaf: Multipliers | Exactly) -> dict[int, Any]:
    return dict(leaf.exactly if isinstance(leaf, Exactly) else leaf)


def _twin(pair: int, ratio: Rational) -> str:
    return f".twin {pair} {number(ratio.numerator)} {number(ratio.denominator)}"
