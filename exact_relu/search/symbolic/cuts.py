"""Choosing where to cut a floor: at the kink of a relu, or in the range of an exponent."""

from collections import Counter
from collections.abc import Iterator

from exact_relu.kernel.numbers import ceil, rational
from exact_relu.kernel.polynomial import Atom, Polynomial, atom_order, constant
from exact_relu.kernel.powers import is_parametric, is_unit, parameters_in, quotient, whole_part
from exact_relu.kernel.symbolic.facts import Cut, Facts

MAX_EXPONENTS = 4096


def _at_kink(facts: Facts, fraction: Atom, r: Polynomial) -> list[Polynomial]:
    """The cuts that settle the sign of r, if the fraction's argument is a function of r."""
    q = fraction.argument
    moving = Polynomial({m: c for m, c in r.terms.items() if not all(map(is_parametric, m))})
    if not moving.terms or len((scale := quotient(q, moving)).terms) != 1:
        return []
    kink = q - scale * r
    if not is_unit(scale.monomials[0]) or not all(map(is_parametric, kink.atoms)):
        return []
    whole = whole_part(kink)
    if (rest := kink - whole).is_constant and rest.terms:
        return [whole + ceil(rest.constant_term)]
    # On a lattice, a kink at one of its points may go to either side.
    return [whole, whole + 1] if facts.range(fraction)[1] == 0 and not rest.terms else [whole]


def _candidates(facts: Facts, p: Polynomial) -> Iterator[Cut]:
    atoms = sorted(p.all_atoms, key=atom_order)
    for number, fraction in enumerate(facts.fractions()):
        q = fraction.argument
        # Cases on the relu itself already use a lattice whose spacing is a number.
        for atom in atoms:
            if atom.kind == "relu" and parameters_in(q):
                yield from (Cut(number, at) for at in _at_kink(facts, fraction, atom.argument))
            elif atom.kind == "power" and atom.argument == q:
                lo, hi = facts.floors(q) or (0, 0)
                if 0 < hi - lo < MAX_EXPONENTS:
                    yield Cut(number, constant(rational((lo + hi + 1) // 2)))


def cut_for(facts: Facts, p: Polynomial) -> Cut | None:
    """The cut that the most terms of p ask for, among those that have not been made."""
    fractions = facts.fractions()

    def is_new(cut: Cut) -> bool:
        fraction = fractions[cut.fraction]
        known = constant(rational(0)) if facts.range(fraction)[1] == 0 else fraction.polynomial
        excess = fraction.argument - known - cut.at
        return excess not in facts.relations and -excess - 1 not in facts.relations

    votes = Counter(filter(is_new, _candidates(facts, p)))
    return max(votes, key=votes.__getitem__, default=None)
