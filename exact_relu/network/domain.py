"""Domains as users give them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Any, cast

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.errors import InputError, InvalidCertificate, quoted
from exact_relu.kernel.numbers import ONE, Point, Rational, ceil, floor, rational, readable
from exact_relu.network.arguments import sympy_text
from exact_relu.network.points import in_order

if TYPE_CHECKING:
    from exact_relu.kernel.judgement import Between

_SLIVER_BITS = 64
"""An irrational end is rounded by about 2^-64 of its range's length."""
_REALS = "R\N{DOUBLE-STRUCK CAPITAL R}"
_INFINITE = re.compile(r"([-+\N{MINUS SIGN}]?)\s*(inf|infinity|oo|\N{INFINITY})", re.IGNORECASE)
_NAMES_FIRST = re.compile(rf"\s*\(?([\w\s,]+?)\)?\s+in\s+([\[({_REALS}].*)", re.DOTALL)
_TIMES = re.compile(rf"(?<=[])0-9{_REALS}])\s*[x\N{{MULTIPLICATION SIGN}}]\s*(?=[\[({_REALS}])")
_PRINTED = re.compile(
    rf"\s*(?:[{_REALS}]|([\[(])(.*)([])]))\s*(?:\^\s*([1-9][0-9]{{0,5}})\s*)?", re.DOTALL
)


@dataclass(frozen=True)
class Domain:
    """A closed box, with the names that the user gave its inputs, if any."""

    box: Box
    """For the jobs that take an unbounded domain, an end may be the float -inf or inf."""
    names: tuple[str, ...] = ()
    where: tuple["Between", ...] = ()
    """Linear constraints that cut the box down."""


def is_finite(end: Rational) -> bool:
    return not isinstance(end, float)


def is_bounded(box: Box) -> bool:
    return all(map(is_finite, chain(*box)))


def box_around(box: Box, point: Point, least: Rational = ONE) -> Box:
    """The box with finite ends for its infinite ones. It holds the point if the given one does."""
    if is_bounded(box):
        return box
    reach, needed = 10 * ONE, max(least, *map(abs, point), *(max(lo, -hi) for lo, hi in box))
    while reach < needed:
        reach **= 2
    return tuple((-reach if lo == -inf else lo, reach if hi == inf else hi) for lo, hi in box)


def _infinity(value: Any) -> float | None:
    """The infinity that the value spells, if any."""
    if hasattr(value, "denominator") or not (found := _INFINITE.fullmatch(str(value).strip())):
        return None
    return inf if found[1] in "+" else -inf


def _end(value: Any, missing: float) -> Interval:
    """None is the infinity `missing`."""
    infinity = missing if value is None else _infinity(value)
    return cast(Interval, (infinity, infinity)) if infinity else enclosed(value)


def enclosed(value: Any) -> Interval:
    """Bounds on a number, or on a formula without inputs."""
    try:
        return (rational(value),) * 2
    except InputError:
        if not isinstance(value, str) and not hasattr(value, "free_symbols"):
            raise
        from exact_relu.kernel.formulas.formula import Formula
        from exact_relu.kernel.formulas.intervals import enclose_at

        text = value if isinstance(value, str) else sympy_text(value)
        with suppress(InputError, InvalidCertificate):
            return enclose_at(Formula(text, ()), (), 4 * _SLIVER_BITS)
        raise


def _items(values: Any) -> list[Any]:
    return list(in_order(values, "a list or a tuple in the domain"))


def _printed(text: str) -> tuple[list[Any], int]:
    """The ends in "0:1", "[0, inf)" or "R", and the power to which the range is raised."""
    if ":" in text or not (side := _PRINTED.fullmatch(text)):
        return text.split(":"), 1
    ends = ["-inf", "inf"] if side[2] is None else _listed(side[2])
    for bracket, end in zip(side.group(1, 3), ends, strict=False):
        if bracket in ("(", ")") and len(ends) == 2 and not _infinity(end):
            raise InputError(
                f"domain: {quoted(text.strip())} must hold its finite ends, as [0, inf) does"
            )
    return ends, int(side[4] or 1)


def _intervals(ends: Any) -> tuple[Interval, Interval]:
    """A rational range inside the given one, and one around it. An end may be infinite."""
    pair, power = _printed(ends) if isinstance(ends, str) else (ends, 1)
    pair = _items(pair) if isinstance(pair, Iterable) else []
    if any(map(_is_range, pair)):
        raise InputError(
            "domain: this is not one box. Only prove_error takes a union of boxes, "
            "as a target that is a list of (box, formula) pairs"
        )
    if len(pair) != 2 or power != 1:
        raise InputError(f"domain: {quoted(ends)} is not a range such as 0:1")
    try:
        lo, hi = map(_end, pair, (-inf, inf))
    except InputError as error:
        raise InputError(f"domain: {error}") from None
    if lo[0] == inf or hi[0] == -inf:
        raise InputError("domain: a range cannot start at inf, or end at -inf")
    if lo[0] > hi[1]:
        raise InputError(f"domain: the range {readable(lo[0])}:{readable(hi[1])} is empty")
    if lo[0] == lo[1] and hi[0] == hi[1]:
        return (lo[0], hi[0]), (lo[0], hi[0])
    if lo[1] >= hi[0]:
        raise InputError(f"domain: the range {quoted(ends)} is too narrow for an irrational end")
    length = hi[0] - lo[1] if is_finite(lo[1]) and is_finite(hi[0]) else ONE
    scale = length.numerator.bit_length() - length.denominator.bit_length()
    step = (2 * ONE) ** (scale - _SLIVER_BITS)

    def rounded(a: Rational, b: Rational) -> Interval:
        return (a, b) if a == b else (floor(a / step) * step, ceil(b / step) * step)

    lo, hi = rounded(*lo), rounded(*hi)
    return (lo[1], hi[0]), (lo[0], hi[1])


def _is_range(value: Any) -> bool:
    if isinstance(value, str):
        return ":" in value or len(_printed(value)[0]) == 2
    return isinstance(value, Iterable)


def _listed(text: str) -> list[str]:
    """The text, split at the commas that are outside all brackets."""
    parts: list[list[str]] = []
    depth = 0
    for piece in text.split(","):
        if depth <= 0:
            parts.append([])
        parts[-1].append(piece)
        depth += sum(map(piece.count, "([")) - sum(map(piece.count, ")]"))
    return list(map(",".join, parts))


def _parsed(text: str) -> tuple[list[str], list[Any]]:
    """The names and ranges in "v=0:50,T=1:2", or in a box as printed: "(v, T) in [0, 1]^2"."""
    names, ranges = list[str](), list[Any]()
    if named := _NAMES_FIRST.fullmatch(text):
        names, text = named[1].split(","), named[2]
    for part in _listed(_TIMES.sub(",", text)):
        name, sign, ends = part.rpartition("=")
        names += [name] if sign else []
        pair, power = _printed(ends)
        ranges += [":".join(pair)] * power
    return [name.strip() for name in names], ranges


def _ranges(domain: Iterable[Any]) -> list[Any]:
    ranges = _items(domain)
    if len(ranges) == 2 and any(getattr(part, "ndim", 0) for part in ranges):
        raise InputError(
            "domain: two arrays could be a box's corners or two ranges. For corners, give "
            "list(zip(lo, hi)), and for ranges, give tuples"
        )
    return ranges if any(map(_is_range, ranges)) else [ranges]


def bracket(
    domain: Any, inputs: int | None = None, *, unbounded: bool = False
) -> tuple[Domain, Domain]:
    """A rational box inside the domain, and one around it. They differ only at ends such as pi.

    It reads "0:1,2:3", "v=0:50,T=250:400", "[0, 1]^2", (0, 1), [(0, 1), (2, 3)] or {"v": (0, 50)}.
    One unnamed range serves all `inputs`. For a job that takes an `unbounded` domain, it also reads
    "R", "R^2", "[0, inf)", "0:inf", (0, math.inf) or (0, None).
    """
    if isinstance(domain, Domain):
        names, ranges = list(domain.names), list[Any](domain.box)
    elif isinstance(domain, Mapping):
        names, ranges = list(map(str, domain)), list(domain.values())
    elif isinstance(domain, str):
        names, ranges = _parsed(domain)
    elif isinstance(domain, Iterable):
        names, ranges = [], _ranges(domain)
    else:
        raise InputError(f"domain: {quoted(domain)} is not a range such as 0:1")
    sides = list(map(_intervals, ranges))
    if odd := [name for name in names if name and not name.isidentifier()]:
        raise InputError(f"domain: the name {quoted(odd[0])} is not one word, such as v or T_in")
    if names and not (len(set(names)) == len(names) == len(sides) and all(names)):
        raise InputError("domain: give every input its own name, as in v=0:50,T=250:400, or none")
    if inputs is not None and len(sides) == 1 and not names:
        sides *= inputs
    if not sides or inputs not in (None, len(sides)):
        raise InputError(f"domain: there are {len(sides)} ranges for {inputs} inputs")
    inner, outer = zip(*sides, strict=True)
    if not (unbounded or is_bounded(outer)):
        raise InputError("domain: this job needs a bounded domain, with no infinite end")
    return Domain(inner, tuple(names)), Domain(outer, tuple(names))


def as_domain(domain: Any, inputs: int | None = None, *, unbounded: bool = False) -> Domain:
    """What `bracket` reads, if its ends are rational."""
    inner, outer = bracket(domain, inputs, unbounded=unbounded)
    if inner != outer:
        raise InputError("domain: here the ends must be rational, such as 3.1416 for pi")
    return outer
