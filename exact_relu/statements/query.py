"""A question, as a command or the options of `check` state it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, NamedTuple, TypeAlias, cast

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval, contains, includes
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.numbers import Point, Rational, readable

Span: TypeAlias = tuple[Rational | None, Rational | None]
"""An interval. A missing end is unbounded."""


def extended(span: Span) -> Interval:
    """The same interval as a box has it, with the floats -inf and inf for missing ends."""
    lo, hi = span
    return cast(Interval, (-inf if lo is None else lo, inf if hi is None else hi))


@dataclass(frozen=True)
class Query:
    """What is asked. A part that is left out may be anything, as a builder's network may."""

    kinds: tuple[str, ...] = ()
    """The kinds of claim that can answer it."""
    network: Block | None = None
    domain: Box | None = None
    names: tuple[str, ...] = ()
    """The asker's names for the inputs."""
    target: str | None = None
    against: Block | None = None
    norm: Rational | Literal["inf"] | None = None
    bound: Rational | None = None
    rtol: Rational | None = None
    """With no `bound`, the value itself is asked for, to within this."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The parts that few kinds have, such as a table, under the names of those claims' fields."""
    at_most: Mapping[str, int] = field(default_factory=dict)
    """For a builder, limits on the sizes of the network."""
    where: Constraints = ()
    relative: bool = False

    def parts(self) -> dict[str, object]:
        """What a claim must have exactly, unless its kind's answer weighs it."""
        names = ("network", "domain", "target", "against", "norm", "bound", "rtol")
        parts = {name: getattr(self, name) for name in names} | dict(self.details)
        return {name: value for name, value in parts.items() if value is not None}

    @property
    def is_about_runs(self) -> bool:
        """Then no tolerance can be met, as no run need reach what the rounding model allows."""
        return any(side and side.is_runs for side in (self.network, self.against))

    def inner_box(self, box: Box) -> Box:
        """The box that is asked about, which this box of a proof must cover."""
        asked = self.domain or box
        require(includes(box, asked), "the claim does not cover the given domain")
        return asked

    def box_around(self, box: Box, *points: Point) -> Box:
        """The box that is asked about, in which the points of a refutation on `box` must lie."""
        asked = self.domain or box
        inside = all(contains(asked, point) for point in points)
        require(inside, "the counterexample is not in the given domain")
        return asked

    def require_met(self, lower: Rational, upper: Rational) -> None:
        """That a value known to lie between these is within the bound, or else known well."""
        if self.bound is not None:
            require(upper <= self.bound, f"the claim's bound is above {readable(self.bound)}")
        elif self.rtol is not None and not self.is_about_runs:
            tight = upper <= lower * (1 + self.rtol)
            require(tight, "the claim does not give the value to within rtol: ask for a bound")

    def refuted_bound(self, own: Rational) -> Rational:
        """The bound that a refutation of its `own` bound must exceed to answer this."""
        if self.bound is None:
            require(self.rtol is None, "the claim refutes a bound, and does not give the value")
        return own if self.bound is None else self.bound

    def require_inf_norm(self) -> None:
        require(self.norm in (None, "inf"), "the claim is about the inf norm")


class Reply(NamedTuple):
    """What a claim says of a question."""

    statement: str
    facts: dict[str, Any]
