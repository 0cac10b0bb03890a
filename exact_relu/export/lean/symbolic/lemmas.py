"""Each judgement of a proof, as a lemma that the checker proves from the earlier ones."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from exact_relu.export.lean.symbolic.blocks import Blocks, nested
from exact_relu.export.lean.symbolic.claims import RULES, rule_of
from exact_relu.export.lean.symbolic.derivations import Lines
from exact_relu.export.lean.symbolic.induction import Loop, in_halves
from exact_relu.export.lean.symbolic.run import Derivation, ProvedExecution
from exact_relu.export.lean.symbolic.scope import Rule, Scope
from exact_relu.export.lean.symbolic.terms import Term, Unexportable, comparisons, term
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.budget import time_limit
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Between, Judgement, Proof
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, variables
from exact_relu.kernel.symbolic.conditions import given_in
from exact_relu.kernel.symbolic.execution import Symbolic
from exact_relu.kernel.symbolic.gates import blocks_numbered
from exact_relu.kernel.symbolic.invariant import Invariant, after_steps
from exact_relu.search.symbolic.answers import answered

MOST_LINES, MOST_IN_A_LEMMA = 20_000, 4_000
"""Lean's kernel holds all the memory that it has used until a lemma ends."""
_SECONDS_OF_SEARCH = 10


def _call(scope: Scope, arguments: Iterable[Polynomial], lemma: str) -> str:
    return f"(Traces.call {scope.numbers} {scope.arguments(arguments)} {lemma})"


def _counts(count: Term, scope: Scope) -> str:
    """The proof that a count is the same number in the naturals and in the field."""
    if count[0] == "var":
        return f"(Counts.var (K := K) {scope.names[count[1]]})"
    parts = (_counts(part, scope) if isinstance(part, tuple) else str(part) for part in count[1:])
    return f"(Counts.{count[0]} (K := K) {' '.join(parts)})"


def _found_again(goal: Judgement, rule: str) -> Symbolic:
    """A small network's judgement can often be proved by cases, whichever rule first proved it."""
    try:
        with time_limit(_SECONDS_OF_SEARCH):
            Proof([step := answered(goal, ())]).establish(goal)
    except (InvalidCertificate, OutOfBudget):
        raise Unexportable(f"this proof by the rule {rule}") from None
    return step


class Lemma(NamedTuple):
    name: str
    rule: Rule

    def call(self, scope: Scope) -> str:
        return _call(scope, self.rule.scope.polynomials, f"({self.name}{self.rule.scope.applied})")


class Lemmas:
    """`texts` has the lemmas that have been asked for, each after those that it uses."""

    def __init__(self, blocks: Blocks) -> None:
        self.texts: list[str] = []
        self._blocks = blocks
        self._written: dict[Block, Block] = {}
        """The block in Lean for each that the kernel has made by substitution."""
        self._proved: dict[tuple[Proof, int, Judgement, Scope], Lemma] = {}
        self._lines = 0

    def prove(self, proof: Proof, index: int, goal: Judgement, scope: Scope) -> Lemma:
        if (key := (proof, index, goal, scope)) not in self._proved:
            step: Any = proof.steps[index]
            step = step if rule_of(step) in RULES else _found_again(goal, rule_of(step))
            given, block = comparisons([*scope.given, *given_in(goal)]), self._in_lean(goal.block)
            rule = Rule(scope, block.inputs, given, comparisons(goal.conditions(Between)))
            write = self._symbolic if isinstance(step, Symbolic) else self._loop
            body = write(proof, step, goal, rule)
            network = self._blocks.applied(block, scope.name)
            self._proved[key] = self.stated(network, block.outputs, rule, body)
        return self._proved[key]

    def _in_lean(self, block: Block) -> Any:
        return self._written.get(block, block)

    def _define(self, kind: str, value: str, opened: str = "") -> str:
        name = f"{kind.lower()}{len(self.texts)}"
        self.texts.append(f"{opened}noncomputable def {name} : {kind} := {value}\n")
        return name

    def stated(self, network: str, outputs: int, rule: Rule, body: str) -> Lemma:
        own, name = self._define("Rule", rule.data), f"step{len(self.texts)}"
        meets = f"Meets {rule.scope.numbers} {network} {rule.inputs} {outputs} {own}"
        self.texts.append(f"theorem {name}{rule.scope.binders} :\n    {meets} :=\n  {body}\n")
        return Lemma(name, rule)

    def checked(self, scope: Scope, values: Iterable[Polynomial], lines: Lines, trace: str) -> str:
        """The term that runs the checker on these lines, for a rule at these values."""
        self._lines += len(lines.lines)
        if self._lines > MOST_LINES:
            raise Unexportable(f"a proof of more than {MOST_LINES:,} lines")
        if len(lines.lines) > MOST_IN_A_LEMMA:
            raise Unexportable(f"a lemma of more than {MOST_IN_A_LEMMA:,} lines")
        name = self._define("Lines", lines.tree(), "open Raw Checker.Sum Reason in\n")
        leasts = [p.least for p in scope.parameters]
        whole = "".join(f"⟨⟨{n}, h{n}, rfl⟩, " for n in scope.names) + "trivial" + "⟩" * len(leasts)
        return (
            f"(Meets.of_check {scope.numbers} {leasts} {scope.arguments(values)} {name} "
            f"{lines.last} {whole}\n    {trace}\n    (by decide +kernel))"
        )

    def _symbolic(self, proof: Proof, step: Symbolic, goal: Judgement, rule: Rule) -> str:
        scope, rules, calls = rule.scope, {}, {}
        inner = blocks_numbered(goal.block, [lemma.block for lemma in step.lemmas])
        for block, own in zip(inner, step.lemmas, strict=True):
            lemma = self.prove(proof, own.premise, Judgement.of(block, own.given, own.shows), scope)
            rules[block], calls[self._in_lean(block)] = lemma.rule, lemma.call(scope)
        lines = ProvedExecution(goal, step, Derivation(scope, rule), rules, self._written).lines
        trace = self._blocks.trace(self._in_lean(goal.block), scope, calls)
        return self.checked(scope, scope.polynomials, lines, trace)

    def _loop(self, proof: Proof, step: Any, goal: Judgement, rule: Rule) -> str:
        if any(scaled.factor <= 0 for scaled in step.scaled):
            return self._halved(proof, step, goal, rule)
        outer, block = rule.scope, self._in_lean(goal.block)
        count, others = as_polynomial(block.times), outer.polynomials
        loop = Loop(step, goal, outer, count)
        self._written |= {image: self._in_lean(own) for own, image in loop.images.items()}
        premise = self.prove(proof, step.premise, loop.once, loop.premise_scope)
        inner, k = loop.inner, loop.inner.name(loop.k)
        calls = _call(inner, inner.polynomials, "earlier"), premise.call(inner)
        lines = loop.following(premise.rule)
        arguments = [
            f"{outer.numbers} (fun {k} => {self._blocks.applied(block.body, inner.name)})",
            f"{block.inputs} {self._define('Rule', loop.rule.data)}",
            self.checked(outer, [as_polynomial(0), *others], loop.start(), "Traces.skip"),
            f"(fun {k} h{k} earlier =>",
            self.checked(inner, [loop.k.polynomial + 1, *others], lines, nested("Traces", calls)),
            f") {_counts(term(count, outer.variables), outer)}",
        ]
        end = self.checked(outer, others, loop.end(rule), _call(outer, [count, *others], "whole"))
        return "have whole := Meets.induction " + "\n    ".join(arguments) + f"\n  {end}"

    def _halved(self, proof: Proof, step: Invariant, goal: Judgement, rule: Rule) -> str:
        scope, holds, [body] = rule.scope, given_in(goal), goal.block.parts
        network = self._blocks.applied(self._in_lean(body), scope.name)

        @cache
        def lemma(steps: int) -> Lemma:
            shown = after_steps(body, holds, step.scaled, steps)
            if steps == 1:
                return self.prove(proof, step.premise, shown, scope)
            own = replace(rule, shows=comparisons(shown.conditions(Between)))
            return self.stated(
                f"(iterate {steps} fun _ => {network})", own.inputs, own, joined(own, steps)
            )

        def joined(own: Rule, steps: int) -> str:
            counts = steps // 2, steps - steps // 2
            halves = list(map(lemma, counts))
            lines = in_halves(own, step, [half.rule for half in halves], counts)
            calls = nested("Traces", [half.call(scope) for half in halves])
            trace = f"(Traces.of_eq (iterate_add {counts[0]} {counts[1]} {network}) {calls})"
            return self.checked(scope, scope.polynomials, lines, trace)

        if (steps := self._in_lean(goal.block).times) > 1:
            return joined(rule, steps)
        once = Derivation(scope, rule)
        after = once.call(lemma(1).rule, once.inputs, variables("v", rule.inputs))
        return self.checked(
            scope, scope.polynomials, once.lines(once.inputs, after), lemma(1).call(scope)
        )
