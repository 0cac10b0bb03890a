"""Finding the answers of a `symbolic` step. The kernel's own run asks the questions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.judgement import Between, Judgement
from exact_relu.kernel.numbers import ONE, ZERO
from exact_relu.kernel.polynomial import Monomial, Polynomial, atom_order
from exact_relu.kernel.powers import is_parametric, parameters_in
from exact_relu.kernel.symbolic.estimates import Estimate, Part, Shows
from exact_relu.kernel.symbolic.execution import Execution, Lemma, Symbolic
from exact_relu.kernel.symbolic.facts import NOTHING, Answer, Answers, Facts
from exact_relu.kernel.symbolic.ranges import INFINITY, Bound, at_most, is_finite, termwise_range
from exact_relu.search.symbolic.bounds import Multipliers, by_elimination, by_parts
from exact_relu.search.symbolic.cuts import cut_for
from exact_relu.search.symbolic.products import Products, by_products

MAX_CASES = 10**5
MAX_FLOORS = 256


class _Attempt(NamedTuple):
    bound: Bound
    multipliers: Multipliers
    parts: tuple[Part, ...] = ()
    products: Products = ()
    divisor: Polynomial | None = None

    def estimate(self, shows: Shows) -> Estimate:
        multipliers = tuple(sorted(self.multipliers.items()))
        return Estimate(shows, multipliers, self.parts, self.products, self.divisor)


def _powers_in(monomial: Monomial) -> Monomial:
    return tuple(atom for atom in monomial if atom.height and is_parametric(atom))


def _attempts(facts: Facts, p: Polynomial, enough: Bound) -> Iterator[_Attempt]:
    """Bounds on p that improve on intervals, if any does. The cheap ones come first."""
    rows = facts.inequalities(p)
    # Cancel every frac term against an end of its floor, or one term against one relation.
    floors = {
        number: amount
        for number, q in list(enumerate(rows))[len(facts.relations) :]
        if (amount := -p.terms.get(q.atoms[-1:], ZERO) / q.terms[q.atoms[-1:]]) > 0
    }
    choices = [floors] if floors else []
    for number, q in reversed(list(enumerate(facts.relations))):
        amounts = {-p.terms[m] / q.terms[m] for m in q.terms if m and m in p.terms}
        choices += [{number: amount} for amount in sorted(amounts) if amount > 0]
    raised: list[tuple[Multipliers, Polynomial]] = [({}, p)]
    for multipliers in choices:
        q = Polynomial.total([p, *(rows[i] * amount for i, amount in multipliers.items())])
        raised.append((multipliers, q))
        yield _Attempt(termwise_range(q, facts.range)[1], multipliers)
    for multipliers, q in raised:
        if q.degree > 1:
            bound, parts = by_parts(q, facts.range, enough)
            yield _Attempt(bound, multipliers, parts)
    if enough == 0 and p.degree > 1:
        # Without its largest power, a sum may have only bounded atoms.
        for powers in filter(None, dict.fromkeys(map(_powers_in, p.monomials))):
            bound, parts = by_parts(p / (divisor := Polynomial({powers: ONE})), facts.range, ZERO)
            yield _Attempt(ZERO if bound <= 0 else INFINITY, {}, parts, (), divisor)
    if is_finite(enough) and parameters_in(p, *facts.relations):
        bound, products = by_products(facts, p, enough)
        yield _Attempt(bound, {}, (), products)


def _best(facts: Facts, p: Polynomial, enough: Bound, best: _Attempt) -> _Attempt:
    for attempt in _attempts(facts, p, enough):
        if attempt.bound < best.bound:
            best = attempt
        if best.bound <= enough:
            break
    return best


def _split(facts: Facts, p: Polynomial) -> int | None:
    """The number of the innermost relu, or else of the innermost frac that has few floors."""
    atoms = list(enumerate(sorted(p.all_atoms, key=atom_order)))
    if relus := [(n, a.argument - a.argument.constant_term) for n, a in atoms if a.kind == "relu"]:
        # Of many parallel kinks, the middle one halves the terms that each case has to simplify.
        parallel = [number for number, form in relus if form == relus[0][1]]
        return parallel[(len(parallel) - 1) // 2]
    for number, atom in atoms:
        floors = facts.floors(atom.argument) if atom.kind == "frac" else None
        if floors and floors[1] - floors[0] < MAX_FLOORS:
            return number
    return None


class Search(Answers):
    """Answers each question as well as it can, and keeps a record of what it said."""

    def __init__(self, cases: int = MAX_CASES) -> None:
        super().__init__()
        self._allowance = cases
        self.record: list[Answer] = []
        self._outermost: Facts | None = None
        self._cases = 0

    def sign(self, facts: Facts, p: Polynomial) -> Answer:
        answer, unbounded = None, _Attempt(INFINITY, {})
        if (best := _best(facts, -p, ZERO, unbounded)).bound <= 0:
            answer = best.estimate("active")
        elif (best := _best(facts, p, ZERO, unbounded)).bound <= 0:
            answer = best.estimate("inactive")
        self.record.append(answer)
        return answer

    def bound(self, facts: Facts, p: Polynomial, enough: Bound) -> Answer:
        # Each condition has its own allowance of cases, and starts from the outermost facts.
        self._outermost = self._outermost or facts
        self._cases = 0 if facts is self._outermost else self._cases + 1
        self.record.append(self._bound(facts, p, enough))
        return self.record[-1]

    def _bound(self, facts: Facts, p: Polynomial, enough: Bound) -> Answer:
        plain = _Attempt(termwise_range(p, facts.range)[1], {})
        if at_most(plain.bound, enough):
            return None
        best = _best(facts, p, enough, plain)
        if best.bound > enough and facts.relations:
            linear = _Attempt(*by_elimination(p, facts.relations, facts.range))
            best = linear if linear.bound < best.bound else best
        if best.bound > enough and parameters_in(*facts.relations):
            bound, products = by_products(facts, NOTHING, -ONE)
            best = _Attempt(-INFINITY, {}, (), products) if bound < 0 else best
        may_split = best.bound > enough and self._cases < min(self._allowance, MAX_CASES)
        if may_split and (cut := cut_for(facts, p)) is not None:
            return cut
        if may_split and (atom := _split(facts, p)) is not None:
            return atom
        if best is plain:
            return None
        return best.estimate("empty" if best.bound == -INFINITY else "bound")


def answered(goal: Judgement, lemmas: tuple[Lemma, ...], cases: int = MAX_CASES) -> Symbolic:
    """The step for this goal. If the search fails, the kernel will fail there too, and say why."""
    search = Search(cases)
    with suppress(InvalidCertificate):
        Execution(goal, lemmas, search).show(goal.conditions(Between))
    while search.record and search.record[-1] is None:
        search.record.pop()
    return Symbolic(lemmas, tuple(search.record))
