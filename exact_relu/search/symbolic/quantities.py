"""Guessing the polynomials that steps conserve, by exact linear algebra on sampled states."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement, pairwise
from math import prod
from operator import sub
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq_mat, fmpq_poly

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Repeat, Semantics, run
from exact_relu.kernel.formulas.hull import as_fmpq, from_fmpq
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial, atom_order, constant, relu, variables
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.kernel.symbolic.wires import OnPolynomials

Vector: TypeAlias = Sequence[Rational]

MAX_COPIES = 2000
"""Of a repeat. The states after a longer one are wrong, which can only spoil a guess."""
MAX_MIXED = 4
"""In a larger state, products of two different variables are left out."""
SPARE_STATES = 24
"""Beyond the number of unknowns, so that the states fall on both sides of each kink."""


def _matrix(rows: Iterable[Vector]) -> fmpq_mat:
    return fmpq_mat([list(map(as_fmpq, row)) for row in rows])


def roots(p: fmpq_poly) -> list[tuple[Rational, int]]:
    """The rational ones in order, with their multiplicities."""
    return sorted((from_fmpq(root), times) for root, times in p.roots())


def dependencies(columns: Sequence[Vector]) -> dict[int, dict[int, Rational]]:
    """For each column that is a combination of earlier ones, the weights of independent ones."""
    if not columns:
        return {}
    reduced, rank = _matrix(columns).transpose().rref()
    rows = [list(map(from_fmpq, row)) for row in reduced.tolist()[:rank]]
    pivots = {next(j for j, value in enumerate(row) if value): row for row in rows}
    return {
        j: {pivot: row[j] for pivot, row in pivots.items() if row[j]}
        for j in range(len(columns))
        if j not in pivots
    }


def combination(weights: dict[int, Rational], parts: Sequence[Polynomial]) -> Polynomial:
    return Polynomial.total(parts[index] * weight for index, weight in weights.items())


def _values(p: Polynomial, states: Sequence[Vector]) -> list[Rational]:
    terms = [(c, [atom.argument for atom in m]) for m, c in p.terms.items()]
    return [sum([prod([x[i] for i in m], start=c) for c, m in terms], ZERO) for x in states]


class Survey(Semantics[Rational]):
    """What runs on some inputs meet: the states that enter each block, and the neurons' signs."""

    def __init__(self, block: Block, points: Iterable[Point]) -> None:
        self.states: dict[Block, list[Vector]] = defaultdict(list)
        self.positive: dict[int, set[int]] = defaultdict(set)
        self.negative: dict[int, set[int]] = defaultdict(set)
        for point in points:
            run(block, point, self)

    def summary(self, block: Block, values: Vector) -> Vector | None:
        self.states[block].append(values)
        if isinstance(block, Repeat) and block.times > MAX_COPIES:
            return run(Repeat(block.body, MAX_COPIES), values, self)
        return None

    def activate(self, layer: Affine, values: Vector, after_relu: bool) -> Vector:
        self.positive[id(layer)].update(i for i, value in enumerate(values) if value > 0)
        self.negative[id(layer)].update(i for i, value in enumerate(values) if value < 0)
        return [max(value, ZERO) for value in values]


class _AsSurveyed(Semantics[Any]):
    """A neuron that kept one sign is taken to keep it everywhere."""

    def __init__(self, survey: Survey, zero: Any, rectify: Any) -> None:
        self._survey, self._zero, self._rectify = survey, zero, rectify

    def affine(self, layer: Affine, values: Sequence[Any]) -> list[Any]:
        return [self._zero + value for value in layer(values)]

    def activate(self, layer: Affine, values: Sequence[Any], after_relu: bool) -> list[Any]:
        positive, negative = self._survey.positive[id(layer)], self._survey.negative[id(layer)]
        on, off = positive - negative, negative - positive
        return [
            value if i in on else self._zero if i in off else self._rectify(value)
            for i, value in enumerate(values)
        ]


def _kinks(outputs: Sequence[Polynomial]) -> list[Polynomial]:
    terms = sorted({a for y in outputs for a in y.all_atoms if a.height == 1}, key=atom_order)
    return list(dict.fromkeys(term.argument - term.argument.constant_term for term in terms))


class Step:
    """A surveyed block. Its `kinks` are the linear forms in the state along which it bends."""

    def __init__(self, block: Block, survey: Survey, states: list[Vector]) -> None:
        self.block, self.states, self._survey = block, states, survey
        state = variables("x", block.inputs)
        self.kinks = _kinks(run(block, state, _AsSurveyed(survey, constant(ZERO), relu)))
        self.sums = [x for x in state if all(x.atoms[0] not in k.atoms for k in self.kinks)]
        """The variables along which it does not bend, such as a running sum."""
        self.forms = list(dict.fromkeys([*state, *_kinks(run(block, state, OnPolynomials()))]))
        """What its box bounds, which must also keep the other neurons on their sides."""
        self.basis = [*state, *(form**2 for form in dict.fromkeys([*state, *self.kinks]))]
        """What a quantity is made of."""
        if len(state) <= MAX_MIXED:
            self.basis += [a * b for a, b in combinations(state, 2)]

    def moves(self, unknowns: int) -> tuple[list[Vector], list[Vector]]:
        """States, and what the step makes of them.

        Each coordinate comes from another run, as a step's contract holds on a whole box. One that
        never varied is made to, so that it is not mistaken for a constant.
        """
        chance = random.Random(0)
        seen = [
            values if len(set(values)) > 1 else [values[0] + k for k in range(len(values))]
            for values in zip(*self.states, strict=True)
        ]
        before: list[Vector] = [
            list(map(chance.choice, seen)) for _ in range(unknowns + SPARE_STATES)
        ]
        semantics = _AsSurveyed(self._survey, ZERO, lambda value: max(value, ZERO))
        return before, [run(self.block, state, semantics) for state in before]


def scaled_by(step: Step) -> list[Scaled]:
    """Its eigenvectors, but for products of linear ones, which say nothing new."""
    found = list(_eigenvectors(step))
    lines = [constant(ONE), *(own.quantity for own in found if own.quantity.degree == 1)]
    products = [a * b for a, b in combinations_with_replacement(lines, 2)]
    listed = [*products, *(own.quantity for own in found)]
    monomials = dict.fromkeys(m for p in listed for m in p.terms)
    implied = dependencies([[p.terms.get(m, ZERO) for m in monomials] for p in listed])
    numbered = enumerate(found, len(products))
    return [own for index, own in numbered if own.quantity.degree == 1 or index not in implied]


def _eigenvectors(step: Step) -> Iterator[Scaled]:
    """The quantities that the step multiplies by a number: eigenvectors of its action."""
    basis = [constant(ONE), *step.basis]
    before, after = step.moves(len(basis))
    redundant = dependencies([_values(p, before) for p in basis])
    basis = [p for index, p in enumerate(basis) if index not in redundant]
    old, new = ([_values(p, states) for p in basis] for states in (before, after))
    # If new v = c old v, then c is an eigenvalue of the least-squares map from old to new.
    left = _matrix(old)
    action = (left * left.transpose()).solve(left * _matrix(new).transpose())
    for factor, _ in roots(action.charpoly()):
        scaled = (_values(p * factor, before) for p in basis)
        change = [list(map(sub, *pair)) for pair in zip(new, scaled, strict=True)]
        for index, weights in dependencies(change).items():
            if index:
                yield Scaled(basis[index] - combination(weights, basis), factor)


class _Link(NamedTuple):
    """A quantity after a step, and the weights that make it of the quantities before."""

    quantity: Polynomial
    weights: dict[int, Rational]


def _links(step: Step, known: list[Polynomial], basis: list[Polynomial]) -> list[_Link]:
    basis = [constant(ONE), *basis]
    before, after = step.moves(len(known) + len(basis))
    columns = [*(_values(p, before) for p in known), *(_values(q, after) for q in basis)]
    links = []
    for index, weights in dependencies(columns).items():
        if index > len(known):
            later = {i - len(known): w for i, w in weights.items() if i >= len(known)}
            quantity = basis[index - len(known)] - combination(later, basis)
            links.append(_Link(quantity, {i: w for i, w in weights.items() if i < len(known)}))
    return links


def _determine(quantities: list[Polynomial], sums: list[Polynomial]) -> bool:
    columns = [[ZERO, *(q.terms.get(s.monomials[0], ZERO) for q in quantities)] for s in sums]
    return not dependencies(columns)


def conserved_along(steps: Sequence[Step]) -> list[list[Polynomial]]:
    """Quantities before each of the first few steps, which each step turns into the next ones.

    They go on for as long as they determine the running sums, which a box would lose.
    """
    families, links = [steps[0].basis], list[list[_Link]]()
    for step, following in pairwise(steps):
        found = _links(step, families[-1], following.basis)
        kept = [combination(link.weights, families[-1]) for link in found]
        family = [link.quantity for link in found]
        if not (_determine(kept, step.sums) and _determine(family, following.sums)):
            break
        families.append(family)
        links.append(found)
    # Only those that last to the end are kept, so they are traced back from there.
    weights = [{index: ONE} for index, q in enumerate(families[-1]) if _is_solvable(q)]
    families[-1] = list(filter(_is_solvable, families[-1]))
    for cut, found in reversed(list(enumerate(links))):
        weights = [_through(own, found) for own in weights]
        families[cut] = [combination(own, families[cut]) for own in weights]
    members = zip(*families, strict=True)
    usable = [own for own in members if own[0].terms and all(map(_is_solvable, own[1:]))]
    if families[-1] and not usable:
        return families[:1]
    return [[own[cut] for own in usable] for cut in range(len(families))]


def _is_solvable(quantity: Polynomial) -> bool:
    """Whether its value determines a variable, which is how a run puts it to use."""
    return any([m for m in quantity.terms if a in m] == [(a,)] for a in quantity.atoms)


def _through(weights: dict[int, Rational], links: list[_Link]) -> dict[int, Rational]:
    earlier: dict[int, Rational] = defaultdict(Rational)
    for index, weight in weights.items():
        for source, share in links[index].weights.items():
            earlier[source] += weight * share
    return earlier
