"""Claims about every network of a family. Each is some contracts, and bounds on the size.

A claim holds for all whole values of its parameters, each from its least value up.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from exact_relu.kernel.box import Box, require_box, require_names
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InvalidCertificate, require
from exact_relu.kernel.families.blocks import Substitution, parametric_range, require_count
from exact_relu.kernel.families.family import Family
from exact_relu.kernel.families.induction import Induction
from exact_relu.kernel.judgement import Between, Judgement, Proof, inside, is_zero
from exact_relu.kernel.numbers import ZERO, Index, Point
from exact_relu.kernel.polynomial import Atom, Polynomial, as_polynomial, atom_order, variables
from exact_relu.kernel.powers import Parameter, parameters_in
from exact_relu.kernel.symbolic.bits import extraction
from exact_relu.kernel.symbolic.conditions import require_scope
from exact_relu.kernel.symbolic.contract import ContractBroken
from exact_relu.kernel.symbolic.execution import Symbolic
from exact_relu.kernel.symbolic.invariant import Invariant

Conditions: TypeAlias = tuple[Between, ...]
Contracts: TypeAlias = list[tuple[Conditions, Conditions]]
"""Pairs of what is given and what is shown."""


def parameters_of(family: Family, contracts: Contracts, *others: Polynomial) -> list[Parameter]:
    stated = (condition.value for pair in contracts for side in pair for condition in side)
    found = sorted(family.parameters | parameters_in(*stated, *others), key=atom_order)
    require(len(set(map(str, found))) == len(found), "two parameters have one name")
    return found


def _require_parametric(*polynomials: Polynomial) -> None:
    atoms = (atom for p in polynomials for atom in p.all_atoms)
    require(all(a.height or isinstance(a, Parameter) for a in atoms), "a size or bound has a wire")


class FamilyWitness(Record):
    proofs: tuple[Proof, ...] = ()
    """One for each contract."""


class FamilySize(Claim, tag="family_size", kw_only=True):
    """Every network has at most this width and depth. The other claims add their contracts."""

    family: Family
    width: Index
    depth: Polynomial

    Witness = FamilyWitness

    def contracts(self) -> Contracts:
        return []

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.family, self.contracts(), self.depth)

    def verify(self, witness: FamilyWitness) -> None:
        block, contracts = self.family.block, self.contracts()
        require(self.parameters, "the claim has no parameter")
        _require_parametric(self.depth)
        width, depth = self.family.size
        require(width <= self.width, f"the width is not shown to be at most {self.width}")
        fits = parametric_range(self.depth - depth)[0] >= 0
        require(fits, f"the depth, {depth}, is not shown to be at most {self.depth}")
        require(len(witness.proofs) == len(contracts), "each contract needs one proof")
        for (given, shows), proof in zip(contracts, witness.proofs, strict=True):
            require_scope(block, given, shows)
            require(shows, "a contract shows nothing")
            # The other rules know nothing of weights that are not numbers.
            known = all(isinstance(step, Symbolic | Invariant | Induction) for step in proof.steps)
            require(known, "a family takes only the rules symbolic, invariant and induction")
            proof.establish(Judgement.of(block, given, shows))


class FamilyContract(FamilySize, tag="family_contract", kw_only=True):
    given: Conditions
    shows: Conditions

    def contracts(self) -> Contracts:
        return [(self.given, self.shows)]


class FamilyBits(FamilySize, tag="family_bits", kw_only=True):
    """It extracts the first `take` bits of every binary fraction of `length` bits."""

    length: Polynomial
    take: Polynomial

    def contracts(self) -> Contracts:
        shape = self.family.block.inputs, self.family.block.outputs
        require(shape == (1, 2), "a bit extractor has one input and two outputs")
        require_count(self.length)
        require_count(self.take)
        return [extraction(self.length, self.take)]


class Attained(Record):
    """At this point, this output is above its target by the bound, or is below it by that."""

    point: tuple[Polynomial, ...]
    output: Index
    sign: Literal[1, -1]


class FamilyError(FamilySize, tag="family_error", kw_only=True):
    """On the box, each output is within `bound` of its target, which has `names` for x0, x1, ..."""

    targets: tuple[Polynomial, ...]
    domain: Box
    names: tuple[str, ...] = ()
    bound: Polynomial
    attained: Attained | None = None

    def errors(self) -> Sequence[Polynomial]:
        block = self.family.block
        require(len(self.targets) == block.outputs, "each output needs one target")
        require_scope(block, map(Between, self.targets), ())
        return [y - f for y, f in zip(variables("y", block.outputs), self.targets, strict=True)]

    def contracts(self) -> Contracts:
        inputs, errors = self.family.block.inputs, self.errors()
        require_box(self.domain, inputs)
        require_names(self.names, inputs)
        _require_parametric(self.bound)
        taken = set(map(str, self.family.parameters | parameters_in(self.bound, *self.targets)))
        require(taken.isdisjoint(self.names or "xyz"[:inputs]), "an input has a parameter's name")
        near = [Between(self.bound - error * sign, ZERO) for error in errors for sign in (1, -1)]
        contracts = [(inside(self.domain), tuple(near))]
        if (at := self.attained) is not None:
            if len(at.point) != inputs or at.output >= len(errors):
                raise InvalidCertificate("the bound is attained at no input, or by no output")
            _require_parametric(*at.point)
            there = (is_zero(x - p) for x, p in zip(variables("x", inputs), at.point, strict=True))
            reached = is_zero(errors[at.output] * at.sign - self.bound)
            contracts.append((tuple(there), (*inside(self.domain), reached)))
        return contracts


class FamilyBroken(Claim, tag="family_broken"):
    """With these values of the parameters, the point satisfies `given`, and not `condition`."""

    family: Family
    given: Conditions
    condition: Between
    values: dict[str, Index]
    counterexample: Point

    verdict = "refuted"

    @property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.family, [(self.given, (self.condition,))])

    def substitution(self) -> dict[Atom, Polynomial]:
        return {p: as_polynomial(self.values[str(p)]) for p in self.parameters}

    def instance(self) -> ContractBroken:
        require(set(self.values) == set(map(str, self.parameters)), "each parameter needs a value")
        require(all(self.values[str(p)] >= p.least for p in self.parameters), "a value is too low")
        values = self.substitution()
        return ContractBroken(
            Substitution(values)(self.family.block),
            tuple(condition.substitute(values) for condition in self.given),
            self.condition.substitute(values),
            self.counterexample,
        )

    def verify(self, witness: NoWitness) -> None:
        self.instance().verify(witness)
