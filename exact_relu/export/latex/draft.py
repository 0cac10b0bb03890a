"""A theorem while it is written: its symbols, and the phrases that all kinds of claim share.

A user's names are italic. The theorem's own symbols are calligraphic or bold, or else come from
`letter`, so no name can be taken for one of them.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import groupby
from operator import mul
from typing import Any

from exact_relu.export.latex.names import spelt, symbol
from exact_relu.export.latex.numbers import between, interval, number, point
from exact_relu.export.latex.terms import (
    LINE,
    SHORT,
    Term,
    applied,
    call,
    commas,
    coordinates,
    display,
    elided,
    indexed,
    maths,
    raised,
    scaled,
    set_of,
    total,
    vector,
    width,
)
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import ONE, Point, Rational
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial, as_polynomial
from exact_relu.kernel.tables import Table
from exact_relu.kernel.unbounded.domains import spans
from exact_relu.statements.tables import ByKind

NETWORK, OTHER, DOMAIN = r"\mathcal{N}", r"\mathcal{M}", r"\mathcal{D}"
AT_LEAST = r"\ge", r"\le"
MOST_LISTED = 48
"""The most numbers in a point, a box or a table that is written out."""

THEOREMS: ByKind[Callable[[Any, "Draft"], str]] = ByKind()
"""For each kind, the sentences of its theorem that follow the definition of its networks."""


def run_of(name: str) -> str:
    return rf"\widetilde{{{name}}}"


class Draft:
    def __init__(self, claim: Any) -> None:
        self.claim = claim
        other = getattr(claim, "against", None) or getattr(claim, "original", None)
        family = getattr(claim, "family", None)
        self.block: Any = family.block if family else getattr(claim, "network", None)
        sides = {NETWORK: self.block, OTHER: other}
        self.networks: dict[str, Block] = {name: own for name, own in sides.items() if own}
        self.runs = [run_of(name) for name, own in self.networks.items() if own.is_runs]
        self.net, self.other = (run_of(s) if run_of(s) in self.runs else s for s in sides)
        """What is evaluated: each network, or a run of it."""
        self.definitions: dict[str, None] = {}
        """Sentences that come before the claim."""
        self.notes: dict[str, None] = {}
        """Clauses that follow it, after "Here"."""
        self.is_abridged = False
        """Whether something is left to the certificate."""
        self.is_about_layers = bool(self.runs)
        self._parameters: dict[Atom, Term] = {}
        self._taken: set[str] = set()
        self._numbered: dict[tuple[str, object], Term] = {}
        self._names = list(map(self.name, getattr(claim, "names", ())))
        self.parameters = {p: self.parameter(p) for p in getattr(claim, "parameters", ())}

    # Symbols

    def note(self, clause: str) -> None:
        self.notes[clause] = None

    def numbered(self, letter: str, thing: object) -> Term:
        """The letter with an index, which is the same whenever the thing is."""
        count = sum(own == letter for own, _ in self._numbered)
        return self._numbered.setdefault((letter, thing), indexed(letter, count))

    def name(self, name: str) -> Term:
        """A new symbol for a user's name. One that cannot be set, or is taken, gets a stand-in."""
        if (own := symbol(name)) is None or own in self._taken:
            own = self.numbered(r"\mathsf{v}", object()).text
            self.note(f"${own}$ stands for {spelt(name)}")
        self._taken.add(own)
        return Term(own)

    def parameter(self, atom: Atom) -> Term:
        if atom not in self._parameters:
            # These letters are those of the inputs, and of the affine maps' arguments.
            self._taken.update(re.findall(r"^[xz](?:_\{\d+\})?$", symbol(atom.detail) or ""))
            self._parameters[atom] = self.name(atom.detail)
        return self._parameters[atom]

    def letter(self, letter: str) -> str:
        """For a bound variable. Ask for it after the user's names."""
        return rf"\bar{{{letter}}}" if letter in self._taken else letter

    def let(self, name: object, value: str, room: int = SHORT) -> str:
        """The value if it fits the room, and otherwise a name that is defined to be it."""
        if width(value) <= room:
            return value
        equation = f"{name} = {value}"
        is_long = width(equation) > LINE / 2
        self.definitions[f"Let{display(equation)}" if is_long else f"Let ${equation}$."] = None
        return str(name)

    def left_out(self, noun: str) -> str:
        """A symbol for what is too long to write. `noun` says which part of the claim it is."""
        self.is_abridged, name = True, self.numbered(r"\mathcal{X}", noun)
        self.note(f"${name}$ is the certificate's {noun}")
        return name.text

    # Inputs and outputs

    @cached_property
    def inputs(self) -> list[Term]:
        count = len(getattr(self.claim, "domain", ())) or self.block.inputs
        return self._names or coordinates("x", count)

    @cached_property
    def arguments(self) -> list[str]:
        """The inputs, or one symbol for all of them."""
        if len(self.inputs) <= 3 and width(commas(self.inputs)) <= SHORT / 2:
            return list(map(str, self.inputs))
        listed = commas(self.inputs) if self._names else elided(self.inputs)
        self.definitions[rf"Write $\mathbf{{x}} = ({listed})$."] = None
        return [r"\mathbf{x}"]

    @property
    def x(self) -> str:
        return vector(self.arguments)

    def output(self, index: object, network: str | None = None) -> str:
        """One output, as a function."""
        network = network or self.net
        if self.block.outputs == 1:
            return network
        self.note("outputs are numbered from $0$")
        return indexed(network, index).text

    def listing(self, coordinates: Point, noun: str) -> str:
        is_long = len(coordinates) > MOST_LISTED
        return self.left_out(noun) if is_long else point(coordinates)

    def point(self, coordinates: Point, noun: str, name: str = r"\mathbf{p}") -> str:
        """As `listing`, but short enough to be an argument."""
        return self.let(name, self.listing(coordinates, noun), SHORT // 2)

    def at(self, function: str, point: object) -> Term:
        """A tuple brings its own brackets."""
        return Term(f"{function}{point}") if "," in str(point) else applied(function, point)

    # Sets of inputs

    def _box(self, box: Box, noun: str) -> str:
        sides = [(side, len(list(equal))) for side, equal in groupby(spans(box))]
        if 2 * len(sides) > MOST_LISTED:
            return self.left_out(noun)
        return r" \times ".join(raised(interval(*side), count) for side, count in sides)

    @property
    def types(self) -> str:
        """Of the inputs of the runs."""
        runs: list[Any] = [own for own in self.networks.values() if own.is_runs]
        return " and also ".join(sorted({own.type for own in runs}))

    def typed(self, inputs: str, dimension: int) -> str:
        """Runs take only numbers of their type."""
        if not self.runs:
            return inputs
        self.note(rf"$\mathbb{{F}}$ is the set of finite numbers of the type {self.types}")
        numbers = raised(r"\mathbb{F}", dimension)
        if inputs == raised(r"\mathbb{R}", dimension):
            return numbers
        return rf"({inputs}) \cap {numbers}" if r"\times" in inputs else rf"{inputs} \cap {numbers}"

    def region(
        self, box: Box | None, where: Sequence[Between] = (), index: int | None = None
    ) -> str:
        """The inputs in the box, or in all of space, that meet the constraints, as a short text.

        `index` tells several apart.
        """
        size, conditions = len(self.inputs), list(map(self.condition, where))
        if box and self._names[1:] and 2 * size <= MOST_LISTED:
            ranges = zip(self._names, spans(box), strict=True)
            conditions[:0], box = [between(lo, name, hi) for name, (lo, hi) in ranges], None
        noun = "box" if index is None else f"box number ${index}$"
        inputs = self.typed(self._box(box, noun) if box else raised(r"\mathbb{R}", size), size)
        if conditions:
            inputs = rf"\{{{self.x} \in {inputs} : {commas(conditions)}\}}"
        return self.let(DOMAIN if index is None else indexed(DOMAIN, index), inputs, SHORT // 2)

    @cached_property
    def domain(self) -> str:
        return self.region(self.claim.domain, self.claim.where)

    # Quantifiers, which for runs also range over those

    def every(self, inputs: str) -> str:
        """The start of a sentence such as "Then for every x in D, ..."."""
        return f"Then for {inputs}{self.every_run},{' nothing overflows and' * bool(self.runs)}"

    @property
    def every_run(self) -> str:
        return f" and every run {maths(self.runs)}" if self.runs else ""

    @property
    def some_run(self) -> str:
        return f", for some run {maths(self.runs)}," if self.runs else ""

    @property
    def then(self) -> str:
        """What precedes a bound on `greatest`."""
        return "Then no run overflows on these inputs, and" if self.runs else "Then"

    def greatest(self, member: str, operator: str = r"\sup") -> str:
        over_runs = rf"\sup_{{{commas(self.runs)}}} " if self.runs else ""
        return rf"{over_runs}{operator}_{{{member}}}"

    # Polynomials and conditions

    def listed(self, rows: Sequence[tuple[Point, Point]]) -> str | None:
        """The pairs of a table, if it is short."""
        if sum(len(x) + len(y) for x, y in rows) > MOST_LISTED:
            return None
        return set_of(rf"{point(x)} \mapsto {point(y)}" for x, y in rows)

    def table(self, table: Table) -> Term:
        name = self.numbered(r"\mathcal{T}", table)
        rows = [((index,), (entry,)) for index, entry in table.entries.items()]
        if (pairs := self.listed(rows)) is None:
            self.is_abridged, listed = True, f"the certificate's table of ${len(rows)}$ entries"
        else:
            listed = f"the table ${pairs}$"
        self.definitions[f"Let ${name}$ be {listed}, and $0$ elsewhere."] = None
        return name

    def _atom(self, atom: Atom) -> Term:
        match atom.kind:
            case "x":
                return self.inputs[atom.argument]
            case "y":
                return applied(self.output(atom.argument), *self.arguments)
            case "relu":
                return call("ReLU", self.polynomial(atom.argument))
            case "frac":
                return call("frac", self.polynomial(atom.argument))
            case "entry":
                return applied(self.table(atom.detail), self.polynomial(atom.argument))
            case "parameter":
                return self.parameter(atom)
            case "power":
                return self._power(atom.detail, atom.argument)
        raise NotImplementedError(f"a term of the kind {atom.kind} has no LaTeX")

    def _power(self, base: Rational, exponent: Polynomial) -> Term:
        base, exponent = (base, exponent) if base > 1 else (1 / base, -exponent)
        return number(base) ** self.polynomial(exponent)

    def _term(self, weight: Rational, monomial: Monomial) -> Term:
        monomial = tuple(sorted(monomial, key=lambda atom: -_rank((atom,))))
        powers = [(self._atom(atom), len(list(equal))) for atom, equal in groupby(monomial)]
        factors = [term**count for term, count in powers]
        for place, atom in enumerate(dict.fromkeys(monomial)):
            # So that 4^-n / 4 is 4^(-n - 1).
            for shift in range(-8, 9) if atom.kind == "power" else ():
                if abs(weight) == atom.detail**shift:
                    factors[place] = self._power(atom.detail, atom.argument + shift)
                    weight /= abs(weight)
                    break
        return scaled(number(weight), reduce(mul, factors)) if factors else number(weight)

    def polynomial(self, value: Polynomial | Rational | int) -> Term:
        """With outputs first, then inputs, and the constant last."""
        value = as_polynomial(value)
        monomials = sorted(value.monomials, key=lambda own: (_rank(own), value.terms[own] < 0))
        return total(self._term(value.terms[own], own) for own in monomials)

    def relation(self, value: Polynomial, relations: tuple[str, str]) -> str:
        """value > 0, say, with its first kind of term on the left. The second relation is <."""
        first = min(map(_rank, value.terms), default=0)
        left = Polynomial({own: c for own, c in value.terms.items() if _rank(own) == first})
        sign = -1 if left.terms and max(left.terms.values()) < 0 else 1
        sides = self.polynomial(left * sign), self.polynomial((left - value) * sign)
        return f" {relations[sign < 0]} ".join(map(str, sides))

    def condition(self, condition: Between) -> str:
        match condition.lo, list(condition.value.terms), condition.hi:
            case 0, [(Atom(kind="frac", argument=inner),)], 0:
                return rf"{self.polynomial(inner)} \in \mathbb{{Z}}"
            case None, _, Rational() as hi:
                return self.relation(condition.value - hi, AT_LEAST[::-1])
            case Rational() as lo, _, hi if hi in (None, lo):
                return self.relation(condition.value - lo, AT_LEAST if hi is None else ("=", "="))
        return between(condition.lo, self.polynomial(condition.value), condition.hi)


def _rank(monomial: Monomial) -> int:
    """0 if it has an output, and otherwise 1 for an input, 2 for a parameter, and 3 for none."""
    kinds = {atom.kind for atom in Polynomial({monomial: ONE}).all_atoms}
    return [*(kind in kinds for kind in ("y", "x", "parameter")), True].index(True)
