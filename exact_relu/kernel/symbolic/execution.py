"""Run a block on polynomials, using contracts that premises prove for its inner blocks.

This one rule is sequence, parallel, cases and weakening. Its state is a polynomial for each wire,
with facts about their variables. For every admissible input, some values of the variables satisfy
the facts and give each wire its true value. So what the facts imply holds of the true outputs.
"""

from collections import abc
from itertools import count

from exact_relu.kernel.blocks import Block, Layers, Parallel, Repeat
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.limits import MAX_RUNS
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Atom, Polynomial, constant, relu, variable, variables
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.gates import blocks_numbered
from exact_relu.kernel.symbolic.wires import applied, rectified

Wires = abc.Sequence[Polynomial]


class Lemma(Record):
    """A judgement about the inner block with this number, and the step that proves it."""

    block: Index
    given: tuple[Between, ...]
    shows: tuple[Between, ...]
    premise: Index


def naming(kind: str, values: abc.Iterable[Polynomial]) -> dict[Atom, Polynomial]:
    """The substitution that gives x0, x1, ... or y0, y1, ... these values."""
    return {Atom(kind, index): value for index, value in enumerate(values)}


def require_scope(block: Block, given: abc.Iterable[Between], shows: abc.Iterable[Between]) -> None:
    """`given` may speak of the block's inputs, and `shows` of its outputs too."""
    inputs = {"x": block.inputs}
    for conditions, sizes in ((given, inputs), (shows, inputs | {"y": block.outputs})):
        for condition in conditions:
            for atom in condition.value.all_atoms:
                known = not atom.is_variable or 0 <= atom.argument < sizes.get(atom.kind, 0)
                require(known, f"a condition speaks of {atom}, which it cannot see")


def _solvable(p: Polynomial, unknown: Atom) -> bool:
    """Whether p is a multiple of `unknown` plus something, not constant, that is free of it."""
    rest = Polynomial({m: value for m, value in p.terms.items() if m != (unknown,)})
    return (unknown,) in p.terms and not rest.is_constant and unknown not in rest.all_atoms


class Execution:
    """The symbolic run of one block, from inputs that satisfy `given`."""

    def __init__(
        self, block: Block, given: abc.Sequence[Between], lemmas: abc.Mapping[Block, Lemma]
    ) -> None:
        self.facts = Facts()
        self._lemmas = lemmas
        self._names = count()
        self._runs = count()
        inputs = self._introduce(variables("x", block.inputs), given, exact_only=True)
        self.wires = naming("x", inputs) | naming("y", self._run(block, inputs))

    def _introduce(
        self, unknowns: Wires, conditions: abc.Sequence[Between], *, exact_only: bool = False
    ) -> Wires:
        """Assume conditions on new variables, solving for those that a condition determines.

        lo <= c*y + p <= hi makes y into (e - p)/c, for a new variable e in [lo, hi].
        """
        pending = sorted(conditions, key=lambda condition: condition.lo != condition.hi)
        boxed = {c.value for c in conditions if c.lo is not None and c.hi is not None}
        last_first = unknowns[::-1]
        free = [v.atoms[0] for v in sorted(last_first, key=boxed.__contains__)]
        for index in range(len(pending)):
            p, lo, hi = pending[index].value, pending[index].lo, pending[index].hi
            if lo is None or hi is None or (exact_only and lo != hi):
                continue
            if unknown := next((atom for atom in free if _solvable(p, atom)), None):
                value = constant(lo) if lo == hi else variable("v", next(self._names))
                solution = {unknown: unknown.polynomial + (value - p) / p.terms[unknown,]}
                pending = [condition.substitute(solution) for condition in pending]
                unknowns = [wire.substitute(solution) for wire in unknowns]
        for condition in pending:
            self.facts.assume(condition)
        return unknowns

    def _run(self, block: Block, wires: Wires) -> Wires:
        checkpoint()
        require(next(self._runs) < MAX_RUNS, f"more than {MAX_RUNS:,} blocks need running")
        if block in self._lemmas:
            return self._use(self._lemmas[block], block, wires)
        if isinstance(block, Layers):
            return self._run_layers(block, wires)
        if isinstance(block, Parallel):
            return [wire for part, own in block.share(wires) for wire in self._run(part, own)]
        times = block.times if isinstance(block, Repeat) else 1
        require(times < MAX_RUNS, "a repeat this long needs an invariant")
        for _ in range(times):
            for part in block.parts:
                wires = self._run(part, wires)
        return wires

    def _run_layers(self, block: Layers, wires: Wires) -> Wires:
        for index, layer in enumerate(block.layers[:-1]):
            outputs = applied(layer, wires)
            wires = rectified(layer, outputs, after_relu=index > 0, rectify=self._rectify)
        wires = applied(block.layers[-1], wires)
        return list(map(self.facts.simplify, wires)) if block.depth else wires

    def _rectify(self, wire: Polynomial) -> Polynomial:
        return relu(self.facts.simplify(wire))

    def _use(self, lemma: Lemma, block: Block, wires: Wires) -> Wires:
        inputs = naming("x", wires)
        for condition in lemma.given:
            if not self.facts.imply(condition.substitute(inputs)):
                require(False, f"cannot show {condition} at the inputs of block {lemma.block}")
        outputs = [variable("v", next(self._names)) for _ in range(block.outputs)]
        names = inputs | naming("y", outputs)
        return self._introduce(outputs, [condition.substitute(names) for condition in lemma.shows])


class Symbolic(Step, tag="symbolic"):
    lemmas: tuple[Lemma, ...] = ()

    def execute(self, block: Block, given: abc.Sequence[Between], premise: Premises) -> Execution:
        blocks = blocks_numbered(block, [lemma.block for lemma in self.lemmas])
        lemmas = {}
        for lemma, inner in zip(self.lemmas, blocks, strict=True):
            require_scope(inner, lemma.given, lemma.shows)
            premise(lemma.premise, Judgement.of(inner, lemma.given, lemma.shows))
            lemmas[inner] = lemma
        return Execution(block, given, lemmas)

    def prove(self, goal: Judgement, premise: Premises) -> None:
        shows = goal.conditions(Between)
        require_scope(goal.block, goal.domain.conditions, shows)
        execution = self.execute(goal.block, goal.domain.conditions, premise)
        for condition in shows:
            if not execution.facts.imply(condition.substitute(execution.wires)):
                require(False, f"cannot show {condition}")
