"""Linear statements, each written twice: for a person, and as the prelude's `Term` or `Formula`.

Lean checks that the two are the same by unfolding, so the text must parse to exactly the data.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from exact_relu.export.lean.frame import joined, number
from exact_relu.kernel.linear.failures import Inequality
from exact_relu.kernel.numbers import Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, constant


@dataclass(frozen=True)
class Term:
    text: str
    data: str
    value: Polynomial


def _divided(text: str, data: str, denominator: int) -> tuple[str, str]:
    if denominator == 1:
        return text, data
    return f"{text}/{number(denominator)}", f"(.div {data} {number(denominator)})"


def numeral(value: Rational) -> Term:
    data = f"(.num {number(abs(value.numerator))})"
    signed = f"(.neg {data})" if value < 0 else data
    return Term(*_divided(number(value.numerator), signed, value.denominator), constant(value))


def _multiple(size: Rational, variable: Term) -> Term:
    text, data, times = variable.text, variable.data, number(size.numerator)
    if size.numerator != 1:
        text, data = f"{times} * {text}", f"(.mul {times} {data})"
    return Term(*_divided(text, data, size.denominator), variable.value * size)


def linear(value: Polynomial, variables: Mapping[Atom, Term]) -> Term:
    """A sum that starts with its positive terms."""
    if value.is_constant:
        return numeral(value.constant_term)
    weights = [(value.terms[atom,], variables[atom]) for atom in value.atoms]
    terms = [(weight < 0, _multiple(abs(weight), variable)) for weight, variable in weights]
    if rest := value.constant_term:
        terms.append((rest < 0, numeral(abs(rest))))
    (negative, first), *others = sorted(terms, key=lambda term: term[0])
    text, data = (
        (f"-({first.text})", f"(.neg {first.data})") if negative else (first.text, first.data)
    )
    for negative, term in others:
        text += f" {'-' if negative else '+'} {term.text}"
        data = f"(.{'sub' if negative else 'add'} {data} {term.data})"
    return Term(text, data, value)


Rows = tuple[Inequality, ...]


@dataclass(frozen=True)
class Formula:
    """`failures` and `rows` are the prelude's `ways` to be false, and its one way to be true."""

    text: str
    data: str
    failures: tuple[Rows, ...]
    rows: Rows = ()


def compare(left: Term, sign: str, right: Term) -> Formula:
    gap = right.value - left.value
    over, under = Inequality(-gap, strict=True), Inequality(gap, strict=True)
    name, failures, rows = {
        "≤": ("le", ((over,),), (Inequality(gap),)),
        "<": ("lt", ((Inequality(-gap),),), (under,)),
        "=": ("eq", ((over,), (under,)), (Inequality(-gap), Inequality(gap))),
    }[sign]
    # With no variable in sight, Lean would take numerals for integers.
    first = (
        f"({left.text} : K)" if left.value.is_constant and right.value.is_constant else left.text
    )
    return Formula(
        f"{first} {sign} {right.text}", f"(.{name} {left.data} {right.data})", failures, rows
    )


def all_of(formulas: Iterable[Formula]) -> Formula:
    """The conjunction of one formula or more."""
    listed = list(formulas)
    return Formula(
        joined((formula.text for formula in listed), " ∧"),
        reduce(lambda rest, data: f"(.and {data} {rest})", [own.data for own in listed[::-1]]),
        tuple(failure for formula in listed for failure in formula.failures),
        tuple(row for formula in listed for row in formula.rows),
    )


def never(comparisons: Sequence[Formula]) -> Formula:
    whole = all_of(comparisons)
    return Formula(f"¬({whole.text})".replace("\n", "\n  "), f"(.not {whole.data})", (whole.rows,))


def given(comparisons: Sequence[Formula], conclusion: Formula) -> Formula:
    if not comparisons:
        return conclusion
    premise = all_of(comparisons)
    return Formula(
        f"{premise.text} →\n{conclusion.text}",
        f"(.imp {premise.data} {conclusion.data})",
        tuple(premise.rows + failure for failure in conclusion.failures),
    )
