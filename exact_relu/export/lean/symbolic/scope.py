"""The parameters that a lemma is about, and its conditions as one of the checker's rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from exact_relu.export.lean.frame import bracketed
from exact_relu.export.lean.symbolic.terms import Comparison, Term, Unexportable, data, term
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ZERO
from exact_relu.kernel.polynomial import Atom, Polynomial
from exact_relu.kernel.powers import Parameter


@dataclass(frozen=True, eq=False)
class Scope:
    """Within a loop the kernel writes the count as k + 1 + r. In Lean the count stays as it is.

    So r is one of the `rests`, a polynomial in Lean's `parameters`, and `values` has the kernel's
    polynomial for each of those that it has written in another way.
    """

    parameters: tuple[Parameter, ...] = ()
    rests: Mapping[Atom, Polynomial] = field(default_factory=dict)
    values: Mapping[Atom, Polynomial] = field(default_factory=dict)

    def counting(self, k: Parameter) -> "Scope":
        self._require_new(k)
        return Scope((k, *self.parameters), self.rests, self.values)

    def resting(self, r: Atom, rest: Polynomial, values: Mapping[Atom, Polynomial]) -> "Scope":
        self._require_new(r)
        earlier = {n: p.substitute(values) for n, p in self.values.items()}
        return Scope(self.parameters, {**self.rests, r: rest}, {**values, **earlier})

    def _require_new(self, counter: Atom) -> None:
        if counter in (*self.parameters, *self.rests):
            raise Unexportable(f"a proof that has two parameters {counter}")

    @property
    def given(self) -> tuple[Between, ...]:
        return tuple(Between(r.polynomial, ZERO) for r in self.rests)

    def position(self, atom: Atom) -> int:
        if atom not in self.parameters:
            raise Unexportable(f"a lemma about a parameter, {atom}, that the claim does not have")
        return self.parameters.index(atom)

    def variables(self, atom: Atom, inputs: int = 0) -> Term | None:
        """The parameters come first, then the inputs, and then the outputs."""
        if atom in self.rests:
            return term(self.rests[atom], self.variables)
        if isinstance(atom, Parameter):
            return "var", self.position(atom)
        first = len(self.parameters) + inputs * (atom.kind == "y")
        return ("var", first + atom.argument) if atom.is_variable else None

    def arguments(self, values: Iterable[Polynomial]) -> str:
        return bracketed(data(term(p, self.variables)) for p in values)

    @property
    def polynomials(self) -> list[Polynomial]:
        return [p.polynomial for p in self.parameters]

    def name(self, parameter: Atom) -> str:
        """A parameter keeps its name in the scopes within."""
        return f"p{len(self.parameters) - 1 - self.position(parameter)}"

    @property
    def names(self) -> list[str]:
        return list(map(self.name, self.parameters))

    @property
    def binders(self) -> str:
        each = zip(self.names, self.parameters, strict=True)
        return "".join(f" ({n} : Nat) (h{n} : {p.least} ≤ {n})" for n, p in each)

    @property
    def applied(self) -> str:
        return "".join(f" {n} h{n}" for n in self.names)

    @property
    def numbers(self) -> str:
        return f"({bracketed(f'({n} : K)' for n in self.names)} : List K)"


@dataclass(frozen=True)
class Rule:
    """What a lemma says of a block with this many inputs."""

    scope: Scope
    inputs: int
    given: Sequence[Comparison]
    shows: Sequence[Comparison]

    @property
    def data(self) -> str:
        def listed(conditions: Iterable[Comparison]) -> str:
            return bracketed(c.data(self.variables) for c in conditions)

        return f"⟨{listed(self.given)},\n  {listed(self.shows)}⟩"

    def variables(self, atom: Atom) -> Term | None:
        return self.scope.variables(atom, self.inputs)
