"""Rule `symbolic`: run a block on polynomials, using the contracts of its inner blocks.

Theorem. The run's state is a polynomial for each wire, with facts about their variables. For every
admissible input, some values of the variables satisfy the facts and give each wire its true value.
Layers keep this true, as they are identities. So does a lemma whose `given` the facts imply: its
new variables may take the values of the block's outputs. So what the facts imply at the end holds
of the true outputs. This one rule is sequence, parallel, cases and weakening.
"""

from collections import abc
from itertools import count

from exact_relu.kernel.blocks import Block, Repeat, run
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step
from exact_relu.kernel.limits import MAX_RUNS
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Atom, Polynomial, constant, relu, variable, variables
from exact_relu.kernel.powers import is_parametric, is_unit
from exact_relu.kernel.symbolic.conditions import given_in, naming, require_scope
from exact_relu.kernel.symbolic.facts import Answer, Answers, Facts
from exact_relu.kernel.symbolic.gates import blocks_numbered
from exact_relu.kernel.symbolic.wires import OnPolynomials, Wires


class Lemma(Record):
    """A judgement about the inner block with this number, and the step that proves it."""

    block: Index
    given: tuple[Between, ...]
    shows: tuple[Between, ...]
    premise: Index


def slope(p: Polynomial, unknown: Atom) -> Polynomial:
    """The sum of the terms that have `unknown` as a factor, divided by it."""
    own = ((m, m.index(unknown)) for m in p.terms if unknown in m)
    return Polynomial({m[:i] + m[i + 1 :]: p.terms[m] for m, i in own})


def _solvable(p: Polynomial, unknown: Atom) -> bool:
    """Whether p is c*unknown + r, with c a number or a multiple of b^n, and r free of it.

    If c and r are both numbers, a bound on p already is one on the unknown.
    """
    c = slope(p, unknown)
    if len(c.terms) != 1 or not is_unit(c.monomials[0]) or not all(map(is_parametric, c.atoms)):
        return False
    rest = p - c * unknown.polynomial
    return not (c.is_constant and rest.is_constant) and unknown not in rest.all_atoms


class Execution(OnPolynomials):
    """The symbolic run of a goal's block. `wires` holds what it finds for x0, ... and y0, ...."""

    def __init__(self, goal: Judgement, lemmas: abc.Sequence[Lemma], answers: Answers) -> None:
        block, self.facts = goal.block, Facts(answers)
        inner = blocks_numbered(block, [lemma.block for lemma in lemmas])
        self._lemmas = dict(zip(inner, lemmas, strict=True))
        self._names, self._runs = count(), count()
        inputs = self._introduce(variables("x", block.inputs), given_in(goal), exact_only=True)
        self.wires = naming("x", inputs) | naming("y", run(block, inputs, self))

    def show(self, conditions: abc.Iterable[Between]) -> None:
        for condition in conditions:
            if not self.facts.imply(condition.substitute(self.wires)):
                require(False, f"cannot show {condition}")

    def _introduce(
        self, unknowns: Wires, conditions: abc.Sequence[Between], *, exact_only: bool = False
    ) -> Wires:
        """Assume conditions on new variables, solving for those that a condition determines.

        lo <= c*y + p <= hi makes y into (e - p)/c, for a new variable e in [lo, hi].
        """
        pending = sorted(conditions, key=lambda c: c.lo is None or c.lo != c.hi)
        # Solving for a variable would turn its own bounds into relations, which are harder to use.
        boxed = {c.value for c in conditions if c.lo is not None and c.hi is not None}
        last_first = unknowns[::-1]
        free = [v.atoms[0] for v in sorted(last_first, key=boxed.__contains__)]
        for index in range(len(pending)):
            p, lo, hi = pending[index].value, pending[index].lo, pending[index].hi
            if lo is None or hi is None or (exact_only and lo != hi):
                continue
            if unknown := next((atom for atom in free if _solvable(p, atom)), None):
                value = constant(lo) if lo == hi else variable("v", next(self._names))
                solution = self._solution(p, value, unknown)
                pending = [condition.substitute(solution) for condition in pending]
                unknowns = [wire.substitute(solution) for wire in unknowns]
        for condition in pending:
            self.facts.assume(condition)
        return unknowns

    def _solution(self, p: Polynomial, value: Polynomial, unknown: Atom) -> dict[Atom, Polynomial]:
        """The substitution that gives p this value."""
        return {unknown: unknown.polynomial + (value - p) / slope(p, unknown)}

    def rectify(self, wire: Polynomial) -> Polynomial:
        return self.facts.simplify(relu(self.facts.simplify(wire)))

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        require(next(self._runs) < MAX_RUNS, f"more than {MAX_RUNS:,} blocks need running")
        if (lemma := self._lemmas.get(block)) is None:
            times = block.times if isinstance(block, Repeat) else 1  # A family's may be a formula.
            short = isinstance(times, int) and times < MAX_RUNS
            require(short, "a repeat this long needs an invariant")
            return None
        inputs = naming("x", wires)
        for condition in lemma.given:
            if not self.facts.imply(condition.substitute(inputs)):
                require(False, f"cannot show {condition} at the inputs of block {lemma.block}")
        outputs = [variable("v", next(self._names)) for _ in range(block.outputs)]
        names = inputs | naming("y", outputs)
        return self._introduce(outputs, [condition.substitute(names) for condition in lemma.shows])


class Symbolic(Step, tag="symbolic"):
    lemmas: tuple[Lemma, ...] = ()
    answers: tuple[Answer, ...] = ()

    def prove(self, goal: Judgement, premise: Premises) -> None:
        shows = goal.conditions(Between)
        require_scope(goal.block, given_in(goal), shows)
        blocks = blocks_numbered(goal.block, [lemma.block for lemma in self.lemmas])
        for lemma, inner in zip(self.lemmas, blocks, strict=True):
            require_scope(inner, lemma.given, lemma.shows)
            premise(lemma.premise, Judgement.of(inner, lemma.given, lemma.shows))
        answers = Answers(self.answers)
        Execution(goal, self.lemmas, answers).show(shows)
        require(not list(answers.left), "there are more answers than questions")
