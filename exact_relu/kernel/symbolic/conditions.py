"""Conditions on the inputs x0, x1, ... and the outputs y0, y1, ... of a block."""

from collections.abc import Iterable

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.errors import require
from exact_relu.kernel.judgement import Between, Domain, Judgement
from exact_relu.kernel.numbers import Point
from exact_relu.kernel.polynomial import Atom, Polynomial, constant
from exact_relu.kernel.powers import parameters_in


def naming(kind: str, values: Iterable[Polynomial]) -> dict[Atom, Polynomial]:
    """The substitution that gives x0, x1, ... or y0, y1, ... these values."""
    return {Atom(kind, index): value for index, value in enumerate(values)}


def require_scope(block: Block, given: Iterable[Between], shows: Iterable[Between]) -> None:
    """`given` may speak of the block's inputs, and `shows` of its outputs too.

    Both may speak of parameters. A claim that has none says so with `require_fixed`.
    """
    inputs = {"x": block.inputs}
    for conditions, sizes in ((given, inputs), (shows, inputs | {"y": block.outputs})):
        for condition in conditions:
            for atom in condition.value.all_atoms:
                wire = atom.is_variable and atom.kind != "parameter"
                if wire and not 0 <= atom.argument < sizes.get(atom.kind, 0):
                    require(False, f"a condition speaks of {atom}, which it cannot see")


def require_fixed(conditions: Iterable[Between]) -> None:
    found = parameters_in(*(condition.value for condition in conditions))
    require(not found, "a condition has a parameter, but the claim is not about a family")


def given_in(goal: Judgement) -> tuple[Between, ...]:
    """The domain as a list of conditions: as it was written, if it came from one."""
    domain = goal.domain
    written = Domain.of(domain.constraints, goal.block.inputs) == domain
    return domain.constraints if written else domain.conditions


def first_failing(conditions: Iterable[Between], x: Point, y: Point = ()) -> Between | None:
    """The first condition that is false at these inputs and outputs, which must be all it names."""
    values = naming("x", map(constant, x)) | naming("y", map(constant, y))
    # c^p is rational only for a whole p, which the other conditions may be there to say.
    for c in sorted(conditions, key=lambda c: any(a.kind == "power" for a in c.value.all_atoms)):
        known = c.value.substitute(values)
        require(known.is_constant, "a condition speaks of a variable that has no value")
        value = known.constant_term
        if (c.lo is not None and value < c.lo) or (c.hi is not None and value > c.hi):
            return c
    return None
