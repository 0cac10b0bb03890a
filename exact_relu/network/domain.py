"""Domains as users give them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import rational, readable


@dataclass(frozen=True)
class Domain:
    """A closed box, with the names that the user gave its inputs, if any."""

    box: Box
    names: tuple[str, ...] = ()


def _interval(ends: Any) -> Interval:
    pair = ends.split(":") if isinstance(ends, str) else ends
    pair = list(pair) if isinstance(pair, Iterable) else []
    if any(map(_is_range, pair)):
        raise InputError(
            "domain: this is not one box. Only prove_error takes a union of boxes, "
            "as a target that is a list of (box, formula) pairs"
        )
    if len(pair) != 2:
        raise InputError(f"domain: {quoted(ends)} is not a range such as 0:1")
    try:
        lo, hi = map(rational, pair)
    except InputError as error:
        raise InputError(f"domain: {error}") from None
    if lo > hi:
        raise InputError(f"domain: the range {readable(lo)}:{readable(hi)} is empty")
    return lo, hi


def _is_range(value: Any) -> bool:
    return ":" in value if isinstance(value, str) else isinstance(value, Iterable)


def as_domain(domain: Any, inputs: int | None = None) -> Domain:
    """Read "0:1,2:3", "v=0:50,T=250:400", (0, 1), [(0, 1), (2, 3)] or {"v": (0, 50)}.

    One unnamed range serves all `inputs`.
    """
    if isinstance(domain, Domain):
        names, ranges = list(domain.names), list[Any](domain.box)
    elif isinstance(domain, Mapping):
        names, ranges = list(map(str, domain)), list(domain.values())
    elif isinstance(domain, str):
        parts = [part.rpartition("=") for part in domain.split(",")]
        names, ranges = [name.strip() for name, sign, _ in parts if sign], [p[2] for p in parts]
    elif isinstance(domain, Iterable):
        names, ranges = [], list(domain)
        if not any(map(_is_range, ranges)):
            ranges = [ranges]
    else:
        raise InputError(f"domain: {quoted(domain)} is not a range such as 0:1")
    box = tuple(map(_interval, ranges))
    if names and (len(set(names)) != len(box) or not all(map(str.isidentifier, names))):
        raise InputError("domain: give every input its own name, as in v=0:50,T=250:400, or none")
    if inputs is not None and len(box) == 1 and not names:
        box *= inputs
    if not box or inputs not in (None, len(box)):
        raise InputError(f"domain: there are {len(box)} ranges for {inputs} inputs")
    return Domain(box, tuple(names))
