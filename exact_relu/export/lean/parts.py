"""What a claim about ranges or values says, as parts that each hold on a box or at a point."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from exact_relu.export.lean.formula import Formula, Term, all_of, compare, given, linear, never
from exact_relu.export.lean.frame import identifiers
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.judgement import Between, Constraints, inside
from exact_relu.kernel.linear.failures import Failure, Inequality
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.kernel.polynomial import Polynomial, as_polynomial, variables
from exact_relu.kernel.weights.values import least_miss

NETWORKS, OUTPUTS = ("network", "other"), ("output", "otherOutput")
"""The file's names for a network and the one that it is compared with, and for their outputs."""


@dataclass(frozen=True)
class Part:
    """The formula holds at the point, if there is one, and otherwise on all of the box.

    A part with no box says nothing of its inputs.
    """

    formula: Formula
    box: Box = ()
    point: Point = ()


class Subject:
    """A claim's networks, and its variables: the inputs x, and as y the outputs of each in turn."""

    def __init__(self, claim: Any) -> None:
        against = getattr(claim, "against", None)
        self.networks: list[Block] = [claim.network, *([against] if against else [])]
        inputs, size = claim.network.inputs, claim.network.outputs
        names = getattr(claim, "names", ()) or [f"x{index}" for index in range(inputs)]
        self.names = identifiers(names, NETWORKS + OUTPUTS)
        self.y = variables("y", size * len(self.networks))
        terms = [
            Term(name, f"(.var 0 {index})", x)
            for index, (name, x) in enumerate(zip(self.names, variables("x", inputs), strict=True))
        ]
        for index, y in enumerate(self.y):
            which, k = divmod(index, size)
            terms.append(Term(f"{OUTPUTS[which]} {k}", f"(.var {which + 1} {k})", y))
        self._terms = {term.value.atoms[0]: term for term in terms}
        self.differences = [y - other for y, other in zip(self.y, self.y[size:], strict=False)]

    def outputs(self, point: Point) -> Point:
        return tuple(value for network in self.networks for value in network(point))

    def compare(self, left: Any, sign: str, right: Any) -> Formula:
        first, second = (linear(as_polynomial(side), self._terms) for side in (left, right))
        return compare(first, sign, second)

    def between(self, conditions: Sequence[Between]) -> list[Formula]:
        formulas = []
        for own in conditions:
            if own.lo is not None and own.lo == own.hi:
                formulas.append(self.compare(own.value, "=", own.lo))
                continue
            formulas += [] if own.lo is None else [self.compare(own.lo, "≤", own.value)]
            formulas += [] if own.hi is None else [self.compare(own.value, "≤", own.hi)]
        return formulas

    def inequality(self, inequality: Inequality) -> Formula:
        """With the variables that have negative weights on the left."""
        value = inequality.value
        left = Polynomial({m: -weight for m, weight in value.terms.items() if m and weight < 0})
        if left.is_constant:
            left = as_polynomial(-value.constant_term)
        return self.compare(left, "<" if inequality.strict else "≤", value + left)

    def bounded(self, box: Box, where: Constraints, shows: Sequence[Between]) -> Part:
        return Part(given(self.between(where), all_of(self.between(shows))), box)

    def met(self, point: Point, box: Box, where: Constraints, *shows: Formula) -> Part:
        """The point is in the domain, and these hold there."""
        return Part(all_of([*self.between((*inside(box), *where)), *shows]), box, point)

    def greatest(self, values: Sequence[Polynomial], point: Point) -> Polynomial:
        """Whichever of these functions of the outputs, or of their negatives, is greatest there."""
        outputs = dict(zip(self.y, self.outputs(point), strict=True))
        known = {y.atoms[0]: as_polynomial(output) for y, output in outputs.items()}
        signed = [*values, *(-value for value in values)]
        return max(signed, key=lambda value: value.substitute(known).constant_term)

    def misses(self, values: Point) -> list[Polynomial]:
        return [y - value for y, value in zip(self.y, values, strict=True)]

    def near(self, values: Point, bound: Rational) -> list[Formula]:
        if not bound:
            return self.between([Between(y, v, v) for y, v in zip(self.y, values, strict=True)])
        return self.between([Between(miss, -bound, bound) for miss in self.misses(values)])


def _values(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    rows = list(zip(claim.points, claim.values, strict=True))
    for point, values in rows:
        yield Part(all_of(subject.near(values, claim.upper)), point=point)
    if claim.lower:
        point, values = next(row for row in rows if least_miss(claim.network, *row) >= claim.lower)
        miss = subject.greatest(subject.misses(values), point)
        yield Part(subject.compare(claim.lower, "≤", miss), point=point)


def _value_missed(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    miss = subject.greatest(subject.misses(claim.value), claim.counterexample)
    shows = subject.compare(miss, "=", claim.lower), subject.compare(claim.bound, "<", claim.lower)
    yield Part(
        all_of([*subject.near(claim.value, claim.lower), *shows]), point=claim.counterexample
    )


def _range(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    domain = claim.domain, claim.where
    yield subject.bounded(*domain, [Between(y, claim.lower, claim.upper) for y in subject.y])
    least, greatest = claim.network(claim.least_at), claim.network(claim.greatest_at)
    low, high = subject.y[least.index(min(least))], subject.y[greatest.index(max(greatest))]
    ends = [(low, "=", claim.lower), (high, "=", claim.upper)]
    if claim.reached:
        ends = [(low, "≤", claim.reached[0]), (claim.reached[1], "≤", high)]
    for point, end in zip((claim.least_at, claim.greatest_at), ends, strict=True):
        yield subject.met(point, *domain, subject.compare(*end))


def _property(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    for part in claim.unsafe:
        if members := [never(list(map(subject.inequality, member))) for member in part.any_of]:
            yield Part(all_of(members), part.box)


def _property_violated(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    part, point = next(filter(claim.reaches, claim.unsafe)), claim.counterexample
    reached = (m for m in part.any_of if Failure.of(m, claim.network).happens(point, claim.outputs))
    yield subject.met(point, part.box, (), *map(subject.inequality, next(reached)))


def _apart(claim: Any, subject: Subject, point: Point, *more: Formula) -> Part:
    reached = subject.compare(claim.lower, "≤", subject.greatest(subject.differences, point))
    return subject.met(point, claim.domain, claim.where, reached, *more)


def _sup_error(claim: Any, witness: Any, subject: Subject) -> Iterator[Part]:
    shows = [Between(value, -claim.upper, claim.upper) for value in subject.differences]
    yield subject.bounded(claim.domain, claim.where, shows)
    if claim.lower:
        yield _apart(claim, subject, witness.point)


def _sup_error_exceeds(claim: Any, _: Any, subject: Subject) -> Iterator[Part]:
    yield _apart(
        claim, subject, claim.counterexample, subject.compare(claim.bound, "<", claim.lower)
    )


PARTS: dict[str, Callable[[Any, Any, Subject], Iterator[Part]]] = {
    "values": _values,
    "value_missed": _value_missed,
    "range": _range,
    "property": _property,
    "property_violated": _property_violated,
    "sup_error": _sup_error,
    "sup_error_exceeds": _sup_error_exceeds,
}
"""By kind: the parts of a claim, given its witness."""
