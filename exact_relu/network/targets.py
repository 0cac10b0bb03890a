"""Formulas as users give them."""

import re
from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.formulas.formula import Formula, names_in
from exact_relu.kernel.formulas.grammar import CALLABLE, split_list
from exact_relu.kernel.numbers import rational
from exact_relu.network.arguments import sympy_text
from exact_relu.network.domain import Domain

_STANDARD = re.compile(r"[xyz]|x_?[0-9]+")
_NO_NAMES = {*CALLABLE, "ln", "nan", "inf", "infinity", "oo", "zoo", "none", "true", "false"}
_NO_NAMES -= {"step"}  # A likely name for an input, too.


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
    return sympy_text(target)


def well_formed(target: Any) -> str:
    """The target's text, if it parses, whatever its inputs are called."""
    text = target_text(target)
    for part in split_list(text):
        Formula(part, names_in(part))
    return text


def names_for(text: str, domain: Domain) -> tuple[str, ...]:
    """What the text calls the inputs, or () for x, y, z and x0, x1, ...

    Those serve a named domain too, unless one of its names could be taken for one of them.
    """
    used = names_in(text)
    free = [name for name in used if not _STANDARD.fullmatch(name)]
    if domain.names:
        clash = not {"x", "y", "z", "e", "E", "pi", *used}.isdisjoint(domain.names)
        return domain.names if clash or free or not used else ()
    # A name such as `nan` or `sin` is a mistake, which the parser will report.
    if not free or not all(n.isidentifier() and n.lower() not in _NO_NAMES for n in free):
        return ()
    if len(used) == len(domain.box) == 1:
        return (used[0],)
    raise InputError(
        f"formula {quoted(text)}: unknown name {quoted(free[0])}. Use x, y, z or x0, x1, ..., "
        f"or name every input in the domain, as in {free[0]}=0:1,..."
    )


def as_formula(target: Any, domain: Domain) -> Formula:
    """A formula in the domain's inputs."""
    text = target_text(target)
    return Formula(text, names_for(text, domain) or None).require_inputs(len(domain.box))
