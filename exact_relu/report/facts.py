"""The rows of a report's tables, as plain text."""

from collections.abc import Iterator
from typing import Any

from exact_relu.kernel.box import Box
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below, readable
from exact_relu.network.core import arithmetic_of
from exact_relu.network.domain import is_finite
from exact_relu.result import Result
from exact_relu.statements.phrases import readable_domain

MOST_ROWS = 24
POINTS = {
    "counterexample": "Counterexample",
    "second_point": "Second point",
    "least_at": "Least at",
    "greatest_at": "Greatest at",
}


def _arithmetic(block: Any) -> str:
    if (name := arithmetic_of(block)) == "real":
        return "Exact real numbers. The rounding of a floating-point run is not covered."
    types = "the types of the model's file" if name == "file" else name
    return (
        f"Runs in {types}. Arithmetic rounds to nearest, in its type or a wider one, and library "
        "functions err within a stated limit. Sums may be taken in any order, fused or not, and "
        "subnormals may be flushed to zero. A lower bound or a counterexample is one such run."
        + ("" if block.saturation else " Integer kernels that saturate are not covered.")
    )


def summary(result: Result, claim: Any) -> Iterator[tuple[str, str]]:
    if hasattr(claim, "network"):
        yield "Arithmetic", _arithmetic(claim.network)
    if getattr(claim, "against", None) is not None:
        yield "Other network's arithmetic", _arithmetic(claim.against)
    for name, rounded in (("lower", decimal_below), ("upper", decimal_above)):
        if (value := result.facts.get(name)) is not None:
            yield f"{name.title()} bound", rounded(value, 12) if is_finite(value) else str(value)
    for name in ("count", "bits"):
        if result.facts.get(name) is not None:
            yield name.title(), decimal_below(Rational(result.facts[name]), 15)
    if result.network is not None:
        sizes = result.network.known_sizes()
        yield "Network", ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def _domain(claim: Any) -> tuple[Box, tuple[str, ...]]:
    """Its one box, if it has just one, and the inputs' names."""
    if hasattr(claim, "system"):
        signals = claim.system.inputs
        return tuple((u.lo, u.hi) for u in signals), tuple(u.name for u in signals)
    boxes = [part.box for part in getattr(claim, "unsafe", ())] or [getattr(claim, "domain", ())]
    several = len(boxes) > 1 or bool(getattr(claim, "also", ()))
    return () if several else boxes[0], getattr(claim, "names", ())


def inputs(claim: Any) -> list[list[str]]:
    """A heading, and a row for each input. Many are listed only if they have names."""
    box, names = _domain(claim)
    if not box or (len(box) > MOST_ROWS and not names):
        return []
    columns = {"Input": [f"x{index}" for index in range(len(box))]}
    columns |= {"Name": list(names)} if names else {}
    columns["Range"] = [readable_domain((side,)) for side in box]
    for field, title in POINTS.items():
        if isinstance(point := getattr(claim, field, ()), tuple) and len(point) == len(box):
            columns[title] = list(map(readable, point))
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]
