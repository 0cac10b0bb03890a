"""Contracts for stages that read digits: on a lattice, their steep ramps are floors."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.error.subtract import network_for
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.linear.pieces import Pieces, exact_pieces
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, floor, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant, frac, variable, variables
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.facts import Facts
from exact_relu.network.hints import Contract, equal
from exact_relu.search.symbolic.quantities import combination, dependencies
from exact_relu.search.symbolic.scout import Scout, bounded, play, spacing, stated

MAX_HEIGHT, MAX_TERMS = 4, 2000
"""Wires whose terms are nested deeper, or are longer in all, have too many cases."""


def _interpolated(pieces: Pieces, at: Rational) -> Rational:
    index = max(bisect_left(pieces.knots, at), 1)
    (a, b), (left, right) = (part[index - 1 : index + 1] for part in pieces)
    return left + (right - left) * (at - a) / (b - a)


class _Numeral(NamedTuple):
    """An input of a stage, scaled to `value`, which is from `lo` to `hi`.

    It is a multiple of `step`, or at most `play` steps above one.
    """

    value: Polynomial
    step: Rational
    lo: Rational
    hi: Rational
    play: Rational

    @property
    def lattice(self) -> Between:
        """Written to rise with the input, as the cases of a relu need."""
        sign = 1 if self.value.leading > 0 or self.play else -1
        return Between(frac(self.value / self.step * sign), ZERO, self.play)

    def _floor(self, unit: Rational) -> Polynomial:
        return self.value / unit - frac(self.value / unit)

    def _digits(self, units: list[Rational]) -> Iterator[Between]:
        """Bounds on what each floor adds to the next coarser one, and on the coarsest."""
        for fine, coarse in zip_longest(units, units[1:]):
            if coarse and (base := coarse / fine).denominator == 1:
                yield Between(self._floor(fine) - self._floor(coarse) * base, ZERO, base - 1)
            else:
                ends = (rational(floor(end / fine)) for end in (self.lo, self.hi))
                yield Between(self._floor(fine), *ends)

    def as_digits(self, p: Polynomial) -> tuple[Polynomial, list[Between]] | None:
        """p, a function of this input alone, as a line plus floors; and bounds on its digits."""
        [own], step = self.value.atoms, self.step
        at_value = (variable("x", 0) - self.value.constant_term) / self.value.leading
        function = network_for([p.substitute({own: at_value})], 1)
        [pieces] = exact_pieces(function, (self.lo, self.hi))
        jumps = {ceil(knot / step) * step for knot in pieces.knots[1:-1]}
        jumps.add(floor(self.hi / step) * step)
        units = [unit for unit in sorted(jumps) if unit > 0 and self._has_multiples(unit, jumps)]
        # Two lines that agree at two points of the lattice agree between them.
        near = {jump + k * step for jump in {self.lo, *jumps} for k in (-1, 0, 1)}
        near |= {min(u + self.play * step, self.hi) for u in near}
        points = [u for u in sorted(near) if self.lo <= u <= self.hi]
        columns: list[list] = [[ONE] * len(points), points]
        columns += ([u // unit for u in points] for unit in units)
        columns.append([_interpolated(pieces, u) for u in points])
        if (weights := dependencies(columns).get(len(columns) - 1)) is None:
            return None
        used = [unit for index, unit in enumerate(units, 2) if index in weights]
        if 2 * len(used) > sum(a.height > 0 for a in p.all_atoms):
            return None  # A ramp has two terms and gives one floor. This is something else.
        parts = [constant(ONE), self.value, *map(self._floor, units)]
        return combination(weights, parts), list(self._digits(used))

    def _has_multiples(self, unit: Rational, jumps: set[Rational]) -> bool:
        multiples = range(floor(self.lo / unit) + 1, floor(self.hi / unit) + 1)
        return all(k * unit in jumps for k in multiples)


def _numeral(facts: Facts, bounds: Between, wire: Polynomial) -> _Numeral | None:
    """Scaled to the wire's one atom, so that the floors of floors collapse in normal form."""
    if len(wire.atoms) != 1 or wire.degree != 1 or bounds.lo is None or bounds.hi is None:
        return None
    if not (step := spacing(facts, wire.atoms[0].polynomial, top := play(facts, wire))):
        return None
    lo, hi = sorted((end - wire.constant_term) / wire.leading for end in (bounds.lo, bounds.hi))
    value = (bounds.value - wire.constant_term) / wire.leading
    return _Numeral(
        value, step, ceil(lo / step) * step, min(hi, (floor(hi / step) + top) * step), top
    )


def _with_floors(p: Polynomial, numerals: list[_Numeral], digits: list[Between]) -> Polynomial:
    """p, which equals the result on the lattices. Bounds on its digits are added to `digits`."""
    terms = [atom for atom in p.atoms if atom.height]
    for numeral in numerals:
        own = [
            t
            for t in terms
            if {a for a in t.argument.all_atoms if a.is_variable} == {*numeral.value.atoms}
        ]
        part = Polynomial({(term,): p.terms[term,] for term in own})
        if own and numeral.lo < numeral.hi and (found := numeral.as_digits(part)):
            p, terms = p - part + found[0], [term for term in terms if term not in own]
            digits += found[1]

    def image(atom: Atom) -> Polynomial:
        inside = atom in terms and atom.height > 1
        return atom.of(_with_floors(atom.argument, numerals, digits)) if inside else atom.polynomial

    return p.replace(image)


def _contract(scout: Scout, stage: Block) -> Contract:
    wires = list(zip(variables("x", stage.inputs), scout.state, strict=True))
    box = [bounded(name, scout.facts, wire) for name, wire in wires]
    found = (_numeral(scout.facts, *pair) for pair in zip(box, scout.state, strict=True))
    numerals = list(filter(None, found))
    given = stated([*box, *(own.lattice for own in numerals)])
    digits: list[Between] = []
    step = Scout(stage.inputs, given, {}).through(stage)
    values = [_with_floors(output, numerals, digits) for output in step.state]
    outputs = variables("y", stage.outputs)
    # Normal form hides the sign of a sum of relu terms, and the next stage may need it.
    sums = [
        y for y, p in zip(outputs, values, strict=True) if any(a.kind == "relu" for a in p.atoms)
    ]
    signs = [sign for y in sums for sign in (Between(y, lo=ZERO), Between(y, hi=ZERO))]
    state = naming("y", step.state)
    shown = (c for c in dict.fromkeys(signs + digits) if step.facts.imply(c.substitute(state)))
    return Contract(given, (*map(equal, outputs, values), *shown))


def in_digits(scout: Scout, stages: Sequence[Block]) -> bool:
    """Put a contract for each stage into the scout's hints. False if the wires grow too tangled."""
    for stage in stages:
        if stage.depth:
            scout.hints[stage] = _contract(scout, stage)
        scout.through(stage)
        terms = {atom for wire in scout.state for atom in wire.all_atoms if atom.height}
        size = sum(len(term.argument.terms) - 2 for term in terms)
        if size > MAX_TERMS or any(term.height > MAX_HEIGHT for term in terms):
            return False
    return True
