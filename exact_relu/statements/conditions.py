"""Polynomials and conditions, written as a person would write them."""

from collections.abc import Iterable, Sequence

from exact_relu.kernel.judgement import Between
from exact_relu.kernel.numbers import Rational, readable
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial, atom_order
from exact_relu.statements.phrases import readable_power


def _is_parametric(atom: Atom) -> bool:
    inner = atom.argument.all_atoms if atom.height else {atom}
    return all(own.height or own.kind == "parameter" for own in inner)


def _number(value: Rational) -> str:
    """Exact if it is short, or a power away from a whole number, as 1 - 2^-60 is."""
    if "~" not in (text := "-" * (value < 0) + readable_power(abs(value))):
        return text
    whole = round(value)
    near = f"{readable(Rational(whole))} {'+-'[value < whole]} {readable_power(abs(value - whole))}"
    return readable(value) if "~" in near else near


def _atom(atom: Atom, names: Sequence[str]) -> str:
    if 0 < atom.height <= 3:
        return atom.written(readable_polynomial(atom.argument, names))
    return names[atom.argument] if atom.kind == "x" and names else repr(atom)


def _term(monomial: Monomial, size: Rational, names: Sequence[str]) -> str:
    atoms = sorted(dict.fromkeys(monomial), key=lambda atom: not _is_parametric(atom))
    powers = ((_atom(atom, names), monomial.count(atom)) for atom in atoms)
    factors = [text if n == 1 else f"{text}^{n}" for text, n in powers]
    if size != 1 or not factors:
        factors.insert(0, f"({text})" if " " in (text := _number(size)) else text)
    return "*".join(factors)


def _with_floors(p: Polynomial) -> Polynomial:
    """frac(r) is written as r - floor(r) wherever that leaves fewer terms."""
    for atom in reversed(p.atoms):
        if atom.kind == "frac" and (value := p.terms.get((atom,))):
            other = atom.argument - Atom("floor", atom.argument).polynomial
            p = min(p, p + (other - atom.polynomial) * value, key=lambda own: len(own.terms))
    return p


def readable_polynomial(p: Polynomial, names: Sequence[str] = ()) -> str:
    """The highest degree first, with x0 before x1. It starts with a positive term if it has one."""
    p = _with_floors(p)
    monomials = sorted(p.terms, key=lambda m: (-len(m), tuple(map(atom_order, m))))
    first = [m for m in monomials if p.terms[m] > 0][:1]
    text = " ".join(
        f"{'+-'[p.terms[m] < 0]} {_term(m, abs(p.terms[m]), names)}"
        for m in dict.fromkeys([*first, *monomials])
    )
    return "-" + text[2:] if text.startswith("-") else text[2:] or "0"


def _subject(p: Polynomial) -> Polynomial:
    """The terms with outputs, or else those with inputs."""
    for kind in "yx":
        terms = (Polynomial({m: value}) for m, value in p.terms.items())
        if own := [term for term in terms if any(a.kind == kind for a in term.all_atoms)]:
            return Polynomial.total(own)
    return p


def readable_condition(condition: Between, names: Sequence[str] = ()) -> str:
    """An equality or a single inequality has its subject on the left, and the rest on the right."""
    p, lo, hi = condition.value, condition.lo, condition.hi
    left, end = _subject(p), hi if lo is None else lo
    if end is None or (lo != hi and (left == p or None not in (lo, hi))):
        below, above = ([] if own is None else [_number(own)] for own in (lo, hi))
        return " <= ".join([*below, readable_polynomial(p, names), *above])
    right, sign = left - p + end, 0 if lo == hi else 1 if hi is None else -1
    if all(value < 0 for value in left.terms.values()):
        left, right, sign = -left, -right, -sign
    sides = (readable_polynomial(side, names) for side in (left, right))
    return f" {('=', '>=', '<=')[sign]} ".join(sides)


def provided(where: Iterable[Between], names: Sequence[str] = ()) -> str:
    """The clause for a domain's constraints, if it has any."""
    text = " and ".join(readable_condition(own, names) for own in where)
    return text and f", among the inputs with {text}"


def readable_contract(given: Iterable[Between], shows: Iterable[Between]) -> str:
    assumed, shown = (" and ".join(map(readable_condition, side)) for side in (given, shows))
    return f"for all inputs x{assumed and f' with {assumed}'}, the outputs y satisfy {shown}"
