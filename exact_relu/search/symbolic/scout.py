"""A symbolic run that goes ahead of a proof, to find the bounds that its hints can state."""

from collections.abc import Iterable, Mapping
from functools import reduce
from math import gcd, lcm

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers, run
from exact_relu.kernel.judgement import Between, Judgement
from exact_relu.kernel.numbers import ONE, ZERO, Rational, rational
from exact_relu.kernel.polynomial import Atom, Polynomial
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.execution import Execution, Lemma
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.kernel.symbolic.ranges import INFINITY, is_finite
from exact_relu.kernel.symbolic.wires import Wires
from exact_relu.network.hints import Contract
from exact_relu.search.symbolic.answers import Search

MAX_CASES = 256


class Scout(Execution):
    """It takes every hint on trust. `state` is its wires, which start as the inputs."""

    def __init__(
        self,
        inputs: int,
        given: Iterable[Between],
        hints: Mapping[Block, Contract],
        cases: int = MAX_CASES,
    ) -> None:
        self.hints = dict(hints)
        start = Judgement.of(Layers([Affine.identity(inputs)]), tuple(given), ())
        super().__init__(start, (), Search(cases))
        self.inputs = self.state = [self.wires[Atom("x", index)] for index in range(inputs)]

    def summary(self, block: Block, wires: Wires) -> Wires | None:
        if contract := self.hints.get(block):
            self._lemmas[block] = Lemma(0, (), contract.shows, 0)
        return super().summary(block, wires)

    def through(self, block: Block) -> "Scout":
        self.state = list(run(block, self.state, self))
        return self

    def value(self, p: Polynomial) -> Polynomial:
        """p, with the inputs for x0, x1, ... and the state for y0, y1, ...."""
        return p.substitute(naming("x", self.inputs) | naming("y", self.state))


def greatest(facts: Facts, p: Polynomial) -> Rational | None:
    """The best upper bound that the search finds."""
    bound = max(facts.upper_bounds(p, -INFINITY), default=ZERO)
    return bound if is_finite(bound) else None


def bounded(name: Polynomial, facts: Facts, value: Polynomial) -> Between:
    """The condition that `name` is within the bounds of `value`."""
    below = greatest(facts, -value)
    return Between(name, None if below is None else -below, greatest(facts, value))


def stated(conditions: Iterable[Between]) -> tuple[Between, ...]:
    """Those that say something."""
    return tuple(c for c in conditions if (c.lo, c.hi) != (None, None) and not c.value.is_constant)


def common_spacing(a: Rational | None, b: Rational | None) -> Rational | None:
    if a is None or b is None:
        return None
    return Rational(gcd(a.numerator, b.numerator), lcm(a.denominator, b.denominator))


def play(facts: Facts, p: Polynomial) -> Rational:
    """The least h < 1 of a fact frac(k x) <= h about a variable of p, or else 0."""
    own = (term for term in facts.fractions() if term.argument.atoms[0] in p.all_atoms)
    return min((rational(h) for term in own if (h := facts.range(term)[1]) < 1), default=ZERO)


def spacing(facts: Facts, p: Polynomial, top: Rational = ZERO) -> Rational | None:
    """A number of which p is always a whole multiple, if the facts put it on a lattice.

    With a `top`, frac(k x) <= top is taken for frac(k x) = 0.
    """
    grids = {
        term.argument.atoms[0]: 1 / abs(term.argument.leading)
        for term in facts.fractions()
        if facts.range(term)[1] <= top and len(term.argument.terms) == term.argument.degree == 1
    }

    def of_atom(atom: Atom) -> Rational | None:
        if atom not in grids and atom.kind in ("relu", "frac"):
            return common_spacing(of(atom.argument), ONE if atom.kind == "frac" else ZERO)
        return grids.get(atom)

    def of(p: Polynomial) -> Rational | None:
        steps = {m: of_atom(m[0]) if len(m) == 1 else None for m in p.terms if m}
        multiples = (step and step * p.terms[m] for m, step in steps.items())
        return reduce(common_spacing, [abs(p.constant_term), *multiples])

    return of(p)
