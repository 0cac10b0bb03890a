"""Upper bounds on a polynomial whose atoms vary independently, and under linear relations.

A bound is a rational or an infinity. Infinities are only compared, or added to bounds of the same
side, so no finite value is ever rounded.
"""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count, product
from typing import Any, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.numbers import ONE, ZERO, Rational, power
from exact_relu.kernel.polynomial import Atom, Monomial, Polynomial

Bound: TypeAlias = Any
Range: TypeAlias = tuple[Bound, Bound]
Ranges: TypeAlias = Callable[[Atom], Range]
Tensor: TypeAlias = dict[tuple[int, ...], Rational]

INFINITY = math.inf
MAX_COEFFICIENTS = 1024
MAX_BISECTIONS = 48
MAX_UNKNOWNS = 16
MAX_INEQUALITIES = 500


def is_finite(bound: Bound) -> bool:
    return type(bound) is Rational


def _times(a: Bound, b: Bound) -> Bound:
    if is_finite(a) and is_finite(b):
        return a * b
    if not a or not b:
        return ZERO
    return INFINITY if (a > 0) == (b > 0) else -INFINITY


def monomial_range(monomial: Monomial, ranges: Ranges) -> Range:
    total: Range = ONE, ONE
    for atom, exponent in Counter(monomial).items():
        lo, hi = ranges(atom)
        ends = [power(end, exponent) if is_finite(end) else end**exponent for end in (lo, hi)]
        if exponent % 2 == 0 and lo < 0 < hi:
            ends.append(ZERO)
        corners = [_times(a, b) for a in total for b in ends]
        total = min(corners), max(corners)
    return total


def _sum(bounds: Iterable[Bound]) -> Bound:
    total = ZERO
    for bound in bounds:
        if not is_finite(bound):
            return INFINITY
        total += bound
    return total


def termwise_upper(p: Polynomial, ranges: Ranges) -> Bound:
    """The sum of the greatest values of the terms."""
    return _sum(
        _times(value, (ranges(m[0]) if len(m) == 1 else monomial_range(m, ranges))[value > 0])
        for m, value in p.terms.items()
    )


def _along(tensor: Tensor, axis: int, degree: int, change: Callable[[list], list]) -> Tensor:
    """Apply `change` to each line of coefficients that runs along one axis."""
    result: Tensor = {}
    for start in (key for key in tensor if not key[axis]):
        keys = [(*start[:axis], i, *start[axis + 1 :]) for i in range(degree + 1)]
        result.update(zip(keys, change([tensor[key] for key in keys]), strict=True))
    return result


def _to_bernstein(lo: Rational, hi: Rational) -> Callable[[list], list]:
    def change(powers: list) -> list:
        # Horner's rule: x = lo*(1 - t) + hi*t multiplies Bernstein forms into Bernstein forms.
        form = [powers[-1]]
        for degree, coefficient in enumerate(reversed(powers[:-1]), 1):
            form = [
                ((degree - i) * lo * own + i * hi * before) / degree + coefficient
                for i, (own, before) in enumerate(zip([*form, ZERO], [ZERO, *form], strict=True))
            ]
        return form

    return change


def _left_half(line: list) -> list:
    """De Casteljau's algorithm."""
    half = []
    while line:
        half.append(line[0])
        line = [(a + b) / 2 for a, b in zip(line, line[1:], strict=False)]  # noqa: RUF007
    return half


def _right_half(line: list) -> list:
    return _left_half(line[::-1])[::-1]


def _bernstein_upper(p: Polynomial, ranges: Ranges) -> Bound:
    """A polynomial is at most its greatest Bernstein coefficient, and equals those at corners."""
    degrees = [max(m.count(atom) for m in p.terms) for atom in p.atoms]
    box = [ranges(atom) for atom in p.atoms]
    if math.prod(d + 1 for d in degrees) > MAX_COEFFICIENTS or p.degree < 2:
        return INFINITY
    if not all(is_finite(end) for ends in box for end in ends):
        return INFINITY
    tensor = dict.fromkeys(product(*(range(d + 1) for d in degrees)), ZERO)
    tensor.update({tuple(map(m.count, p.atoms)): value for m, value in p.terms.items()})
    for axis, degree in enumerate(degrees):
        tensor = _along(tensor, axis, degree, _to_bernstein(*box[axis]))
    corners = list(product(*((0, d) for d in degrees)))
    curved = [axis for axis, degree in enumerate(degrees) if degree > 1]
    ticket = count()
    cells = [(-max(tensor.values()), next(ticket), 0, tensor)]
    for _ in range(MAX_BISECTIONS):
        checkpoint()
        top, _, cuts, tensor = cells[0]
        if any(tensor[corner] == -top for corner in corners):
            break
        heapq.heappop(cells)
        axis = curved[cuts % len(curved)]
        for side in (_left_half, _right_half):
            half = _along(tensor, axis, degrees[axis], side)
            heapq.heappush(cells, (-max(half.values()), next(ticket), cuts + 1, half))
    return -cells[0][0]


def _independent_parts(p: Polynomial) -> list[Polynomial]:
    """Summands of p that share no atom."""
    parts: list[tuple[set[Atom], dict[Monomial, Rational]]] = []
    for monomial, value in p.terms.items():
        atoms, terms, apart = set(monomial), {monomial: value}, []
        for part in parts:
            if atoms.isdisjoint(part[0]):
                apart.append(part)
            else:
                atoms, terms = atoms | part[0], terms | part[1]
        parts = [*apart, (atoms, terms)]
    return [Polynomial(terms) for _, terms in parts]


def box_upper(p: Polynomial, ranges: Ranges) -> Bound:
    """A tighter and dearer bound than `termwise_upper`."""
    return _sum(
        min(termwise_upper(part, ranges), _bernstein_upper(part, ranges))
        for part in _independent_parts(p)
    )


def linear_upper(p: Polynomial, nonnegative: list[Polynomial], ranges: Ranges) -> Bound:
    """The greatest p when each monomial is an unknown of its own, by Fourier-Motzkin."""
    unknowns = list(dict.fromkeys(m for q in (p, *nonnegative) for m in q.monomials if m))
    if len(unknowns) > MAX_UNKNOWNS:
        return INFINITY
    # A row (q, t) says q >= t * (the value of p), with t >= 0.
    rows = {(p, ONE), *((q, ZERO) for q in nonnegative)}
    for monomial in unknowns:
        term = Polynomial({monomial: ONE})
        lo, hi = monomial_range(monomial, ranges)
        if is_finite(lo):
            rows.add((term - lo, ZERO))
        if is_finite(hi):
            rows.add((-term + hi, ZERO))
    for monomial in unknowns:
        checkpoint()
        signed: tuple[list, list] = [], []
        for q, t in [row for row in rows if monomial in row[0].terms]:
            rows.remove((q, t))
            scale = q.terms[monomial]
            signed[scale > 0].append((q / abs(scale), t / abs(scale)))
        if len(rows) + len(signed[0]) * len(signed[1]) > MAX_INEQUALITIES:
            return INFINITY
        rows.update((q + r, s + t) for (q, s), (r, t) in product(*signed))
    if any(not t and q.constant_term < 0 for q, t in rows):
        return -INFINITY
    return min((q.constant_term / t for q, t in rows if t), default=INFINITY)
