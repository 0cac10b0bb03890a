"""Formulas as users give them."""

from typing import Any

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.formulas.formula import Formula, names_in
from exact_relu.kernel.formulas.grammar import split_list
from exact_relu.kernel.numbers import rational
from exact_relu.network.domain import Domain


def target_text(target: Any) -> str:
    """The text of a formula, a sympy expression or a number, or of a list of them."""
    if isinstance(target, str | Formula):
        return str(target)
    if isinstance(target, list | tuple):
        return "; ".join(map(target_text, target))
    if not hasattr(target, "free_symbols"):
        if callable(target):
            raise InputError('a target is a formula such as "sin(x)", and not a Python function')
        return str(rational(target))
    import sympy

    # A float is its exact binary value, and not the decimal that sympy prints.
    return str(target.xreplace({n: sympy.Rational(n) for n in target.atoms(sympy.Float)}))


def well_formed(target: Any) -> str:
    """The target's text, if it parses, whatever its inputs are called."""
    text = target_text(target)
    for part in split_list(text):
        Formula(part, names_in(part))
    return text


def names_for(text: str, domain: Domain) -> tuple[str, ...]:
    """The domain's names, unless the text uses none of them and speaks of x, y, z or x0, x1."""
    used = set(names_in(text))
    standard = all(name in ("x", "y", "z") or name.rstrip("0123456789") == "x" for name in used)
    clash = not {"x", "y", "z", "e", "E", "pi"}.isdisjoint(domain.names)
    return () if used and standard and used.isdisjoint(domain.names) and not clash else domain.names


def as_formula(target: Any, domain: Domain) -> Formula:
    """A formula in the domain's inputs."""
    text = target_text(target)
    return Formula(text, names_for(text, domain) or None).require_inputs(len(domain.box))
