"""Rule `subtract` of format 1, whose network had its relu terms in the order of their hashes.

That order numbered the neurons and chose their signs, and the premise's hints depend on both. So
the same network is built here, and handed to the kernel.
"""

from functools import cache
from hashlib import sha256

from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.subtract import Subtract, linear_targets, network_for
from exact_relu.kernel.judgement import Judgement, Step
from exact_relu.kernel.numbers import Index
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial
from exact_relu.upgrade.proofs import OldStep


class OldSubtract(OldStep, tag="subtract"):
    premise: Index

    def upgraded(self, goal: Judgement) -> Step:
        def monomials(p: Polynomial) -> list[Monomial]:
            return sorted(p.terms, key=lambda m: list(map(order, m)))

        @cache
        def order(atom: Atom) -> tuple:
            if atom.is_variable:
                return atom.order
            p = atom.argument
            text = str([(list(map(order, m)), p.terms[m].digits(16)) for m in monomials(p)])
            return atom.height, atom.kind, sha256(text.encode()).hexdigest()

        @cache
        def old_form(atom: Atom) -> Polynomial:
            if atom.is_variable:
                return atom.polynomial
            p = atom.argument.replace(old_form)
            leading = p.terms[monomials(p)[-1]]
            term = Atom("relu", p / leading).polynomial * abs(leading)
            return term if leading > 0 else term + p

        targets = linear_targets([near.target for near in goal.conditions(Near)])
        if not targets:
            return Subtract(self.premise)  # The kernel will name the fault.
        old_targets = [target.replace(old_form) for target in targets]
        return Subtract(self.premise, network_for(old_targets, goal.block.inputs, order))
