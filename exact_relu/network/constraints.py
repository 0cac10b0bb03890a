"""Constraints between inputs, as users give them: "x + y <= 1"."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.judgement import Between
from exact_relu.network.domain import Domain

_SIGN = re.compile("(<=|>=|==|[<>=\N{LESS-THAN OR EQUAL TO}\N{GREATER-THAN OR EQUAL TO}])")
_OPEN = "<\N{LESS-THAN OR EQUAL TO}", ">\N{GREATER-THAN OR EQUAL TO}"
"""The signs that leave the lower end open, and those that leave the upper end open."""


def _comparisons(text: str, domain: Domain) -> Iterator[Between]:
    """Each comparison of a chain, such as 0 <= x - y <= 1."""
    from exact_relu.network.targets import as_formula

    parts = _SIGN.split(text)
    if len(parts) < 3:
        raise InputError(f'where: {quoted(text)} is not a comparison such as "x + y <= 1"')
    for (left, right), sign in zip(pairwise(parts[::2]), parts[1::2], strict=True):
        value = as_formula(f"({left}) - ({right})", domain).polynomial
        if value is None or value.degree > 1 or any(not atom.is_variable for atom in value.atoms):
            raise InputError(f"where: {quoted(text)} is not linear, with rational weights")
        if value.is_constant:
            raise InputError(f"where: {quoted(text)} does not depend on an input")
        flip = -1 if max((value - value.constant_term).terms.values()) < 0 else 1
        level = -value.constant_term * flip
        ends = [None if sign[0] in side else level for side in _OPEN]
        yield Between(value * flip + level, *ends[::flip])


def constrained(domain: Domain, where: Any) -> Domain:
    """The domain with these constraints. One that speaks of a single input narrows its range.

    Domains are closed, so < is read as <=.
    """
    if where is None:
        return domain
    texts = where if isinstance(where, list | tuple) else [where]
    box, found = list(domain.box), []
    for own in (own for text in texts for own in _comparisons(str(text), domain)):
        [((atom,), weight), *others] = own.value.terms.items()
        if others:
            found.append(own)
            continue
        ends = [None if end is None else end / weight for end in (own.lo, own.hi)]
        (lo, hi), (least, most) = ends if weight > 0 else ends[::-1], box[atom.argument]
        box[atom.argument] = (
            least if lo is None else max(lo, least),
            most if hi is None else min(hi, most),
        )
    if any(lo > hi for lo, hi in box):
        raise InputError("where: no input of the domain meets these constraints")
    return replace(domain, box=tuple(box), where=tuple(found))
