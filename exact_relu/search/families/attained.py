"""Showing that every network of a family attains its bound on the error.

The point is guessed from a few instances. So is its path through each loop: a value that each step
multiplies by c gives an invariant of that path, though not of all the others.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise, product
from typing import TypeAlias

from msgspec.structs import replace

from exact_relu.kernel.blocks import Block, Repeat, Semantics, numbered_blocks, run
from exact_relu.kernel.box import contains
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.families.blocks import Loop, Substitution
from exact_relu.kernel.families.claims import Attained, Conditions, FamilyError
from exact_relu.kernel.families.induction import Induction
from exact_relu.kernel.numbers import ZERO, Point, Rational
from exact_relu.kernel.polynomial import Polynomial, constant, variable
from exact_relu.kernel.powers import raised
from exact_relu.kernel.symbolic.conditions import naming
from exact_relu.kernel.symbolic.invariant import Scaled
from exact_relu.network.core import Network
from exact_relu.network.families import COUNTERS, loop_contract
from exact_relu.network.hints import between, equal, listed
from exact_relu.network.parameters import coefficient
from exact_relu.result import Result
from exact_relu.search.families.fitting import SAMPLES, fitted
from exact_relu.search.families.proofs import assignments, proved

Path: TypeAlias = list[Sequence[Rational]]
"""The states of one run of a loop, from the first to the last."""

MAX_POINTS = 5000
BASES = 2, 3, 4, 5
_NO_INVARIANT = Induction((), (), 0)


class _Instance(Semantics[Rational]):
    """One network of the family. A run of it adds its paths through the loops to `paths`."""

    def __init__(self, claim: FamilyError, substitution: Substitution) -> None:
        self.claim, self.values = claim, substitution.values
        self.paths: dict[Loop, list[Path]] = defaultdict(list)
        self.block = substitution(claim.family.block)
        self.loops = {new: old for old, new in substitution.images.items() if isinstance(old, Loop)}

    def point(self, formulas: Sequence[Polynomial]) -> Point:
        return tuple(p.substitute(self.values).constant_term for p in formulas)

    def attains(self, formulas: Sequence[Polynomial]) -> set[tuple[int, int]]:
        """The outputs that err by the bound there, each with the sign of its error."""
        if not contains(self.claim.domain, x := self.point(formulas)):
            return set()
        values = naming("x", map(constant, x)) | naming("y", map(constant, self.block(x)))
        errors = self.point([error.substitute(values) for error in self.claim.errors()])
        [bound] = self.point([self.claim.bound])
        return {(k, s) for k, error in enumerate(errors) for s in (1, -1) if error * s == bound}

    def summary(self, block: Block, values: Sequence[Rational]) -> Sequence[Rational] | None:
        if block not in self.loops:
            return None if block.parts else block(values)
        path = [values]
        for step in block.parts * (block.times if isinstance(block, Repeat) else 1):
            path.append(step(path[-1]))
        self.paths[self.loops[block]].append(path)
        return path[-1]


def _points(claim: FamilyError) -> Iterator[tuple[Polynomial, ...]]:
    """Each input is at 0 or an end of its range, or a multiple of base^-n from there."""
    [n] = claim.parameters
    for base in BASES:
        shares = dict.fromkeys(Rational(1, k) for k in (2, 1, 4, base, 2 * base))
        unit = raised(Rational(1, base), n.polynomial)
        offsets = [constant(ZERO), *(unit * share * sign for sign in (1, -1) for share in shares)]
        axes = [
            [offset + anchor for anchor in dict.fromkeys((ZERO, *ends)) for offset in offsets]
            for ends in claim.domain
        ]
        yield from islice(product(*axes), MAX_POINTS // len(BASES))


def _along(loop: Loop, instances: list[_Instance], wire: int) -> tuple[Conditions, Scaled] | None:
    """If each step multiplies the wire by one c: bounds on what the wire will end as, and that."""
    paths = [path for instance in instances for path in instance.paths[loop]]
    steps = [(old[wire], new[wire]) for path in paths for old, new in pairwise(path)]
    factor = next((new / old for old, new in steps if old), ZERO)
    if factor <= 0 or any(new != old * factor for old, new in steps):
        return None
    [n], x = instances[0].claim.parameters, variable("x", wire)
    ends = [[path[-1][wire] for path in instance.paths[loop]] for instance in instances]
    axis = n.polynomial - n.least - 1
    lo, hi = (fitted([pick(own, default=None) for own in ends], [axis]) for pick in (min, max))
    if lo is None or hi is None:
        return None
    last = x * raised(factor, loop.times - COUNTERS.before)
    bounds = equal(last, lo) if lo == hi else between(coefficient(lo), last, coefficient(hi))
    return listed([bounds]), Scaled(x, factor)


def _strengthened(family: Network, instances: list[_Instance]) -> Iterator[Network]:
    """The family with the paths of no wire, one or all, and as much of its invariants as suits."""
    loops = [block for block in numbered_blocks(family.block) if isinstance(block, Loop)]
    wires = range(max((loop.inputs for loop in loops), default=0))
    choices = [(), *([wire] for wire in wires)]
    for chosen, keeps in [*product(choices, ["all", "quantities"]), (wires, "nothing")]:
        hints: dict[Block, object] = {}
        for loop in loops:
            hinted = keeps != "nothing" and loop in family.hints
            known = family.hints[loop].step if hinted else _NO_INVARIANT
            found = (_along(loop, instances, wire) for wire in chosen if wire < loop.inputs)
            own = list(filter(None, found))
            holds = (
                *(known.holds if keeps == "all" else ()),
                *(c for bounds, _ in own for c in bounds),
            )
            hints[loop] = loop_contract(
                loop, holds, (*(scaled for _, scaled in own), *known.scaled)
            )
        yield Network(family.block, hints)


def exactly(claim: FamilyError, family: Network) -> Result | None:
    """The claim with a point at which its bound is attained, if one is found and proved."""
    if len(claim.parameters) > 1:
        return None
    first = islice(assignments(claim.parameters), 1, 1 + SAMPLES)
    instances = [_Instance(claim, Substitution(values)) for values in first]
    for point in _points(claim):
        checkpoint()
        if instances[0].attains(point) and (
            found := set.intersection(*(instance.attains(point) for instance in instances))
        ):
            break
    else:
        return None
    for instance in instances:
        run(instance.block, instance.point(point), instance)
    claim = replace(claim, attained=Attained(point, *max(found)))  # type: ignore[arg-type]
    for hinted in _strengthened(family, instances):
        with suppress(InvalidCertificate, InputError):
            return proved(claim, family, hinted)
    return None
