"""The outputs of a recurrent network, for every sequence of inputs and at every time.

Theorem. Take a box of states and a number k, and let the inputs range over the domain. Suppose that
1. from the zero state, each of k steps gives outputs within the bounds and a state in the box;
2. from any state in the box, the last of k steps does so too.
Then every step from the zero state does.

Proof. By induction on time: a step after the first k is the last of k steps from a state in the
box. Both premises are linear judgements about k copies of the step. They hold for its runs as well
as for real numbers, if a run's state is a number that the next run can be given.
"""

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains, require_box, require_names
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError, require
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import Gather
from exact_relu.kernel.graph.tensor import Tensor
from exact_relu.kernel.inexact.block import Inexact
from exact_relu.kernel.judgement import Between, Constraints, Domain, Judgement, Proof
from exact_relu.kernel.limits import MAX_STEPS
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.kernel.linear.dual import graph_of
from exact_relu.kernel.numbers import ZERO, Index, Point, Rational
from exact_relu.kernel.polynomial import variable

Span = tuple[Rational | None, Rational | None]


def state_of(network: Any) -> int:
    """The size of a state that can be fed back."""
    require(network.state, "the network is not recurrent")
    if any(own.kind != network.type for own in getattr(network, "roundings", {}).values()):
        raise InputError("runs over time need a step that computes in the one type of its inputs")
    return network.state


def _gather(sources: tuple[int, ...], length: int, places: Sequence[int]) -> Gather:
    indices = Tensor("int64", (len(places),), np.array(places, "<i8").tobytes())
    return Gather(sources=sources, shape=indices.shape, length=length, indices=indices)


def unrolled(network: Block, steps: int, exact: bool = False) -> Graph:
    """It takes the inputs of each step and then the first state, and gives all that each gives.

    As an inexact graph it keeps its outputs' ranges. Only an `exact` one can attain a bound.
    """
    require(1 <= steps <= MAX_STEPS, f"the steps are not from 1 to {MAX_STEPS:,}")
    state, step = state_of(network), graph_of(network, False)
    fresh, nodes, roundings, ends = step.inputs - state, list[Any](), {}, list[int]()
    inputs = steps * fresh + state
    for time in range(steps):
        checkpoint()
        length = inputs + step.outputs * (time > 0)  # Either way, the state comes last.
        places = [*range(time * fresh, (time + 1) * fresh), *range(length - state, length)]
        nodes.append(_gather((0, *ends[-1:]), length, places))
        start = len(nodes)
        nodes += [replace(n, sources=tuple(start + s for s in n.sources)) for n in step.nodes]
        for value, own in getattr(step, "roundings", {}).items():
            roundings[start + value] = dataclasses.replace(own, node=nodes[start + value - 1])
        ends.append(len(nodes))
    nodes.append(_gather(tuple(ends), steps * step.outputs, range(steps * step.outputs)))
    if exact and step.is_exact:
        return Graph(inputs, nodes)
    return Inexact(inputs, nodes, step.type, roundings)


def premise(graph: Graph, domain: Domain, ranges: Sequence[Span], states: Box | None) -> Judgement:
    """Every step from the zero state stays in the `ranges`, or else the last one from `states`."""
    steps = graph.outputs // len(ranges)
    first = 0 if states is None else graph.outputs - len(ranges)
    shows = (
        Between(variable("y", i), *ranges[i % len(ranges)]) for i in range(first, graph.outputs)
    )
    fresh = len(inputs := domain.bounds())
    box = inputs * steps + (states or ((ZERO, ZERO),) * (graph.inputs - steps * fresh))
    where = (
        own.substitute({x: variable("x", start + x.argument) for x in own.value.atoms})
        for start in range(0, steps * fresh, fresh)
        for own in domain.constraints
    )
    return Judgement(graph, Domain(box, tuple(where)), tuple(shows))


class Induction(Record):
    """The theorem's hints, with the bounds that it is to show."""

    bounds: Span
    states: Box
    steps: Index
    start: Proof
    onward: Proof
    exact: bool = False

    def verify(self, network: Block, domain: Domain) -> None:
        require_box(self.states, state := state_of(network))
        ranges = (self.bounds,) * (network.outputs - state) + self.states
        graph = unrolled(network, self.steps, self.exact)
        self.start.establish(premise(graph, domain, ranges, None))
        self.onward.establish(premise(graph, domain, ranges, self.states))


class Inductions(Record):
    """Each end may have its own."""

    inductions: tuple[Induction, ...]


class OverTime(Claim):
    """A missing end is unbounded. The domain is that of the inputs alone."""

    network: Block
    domain: Box
    lower: Rational | None
    upper: Rational | None
    where: Constraints = ()
    names: tuple[str, ...] = ()

    def inputs(self) -> Domain:
        """Of the inputs at each time."""
        require_box(self.domain, fresh := self.network.inputs - state_of(self.network))
        require_names(self.names, fresh)
        atoms = (atom for own in self.where for atom in own.value.atoms)
        require(
            all(x.kind == "x" and x.argument < fresh for x in atoms),
            "a constraint is not on the inputs",
        )
        return Domain(self.domain, self.where)


def implies(bounds: Span, lower: Rational | None, upper: Rational | None) -> tuple[bool, bool]:
    """For each end, whether what is within the bounds is within it."""
    lo, hi = bounds
    return (
        lower is None or (lo is not None and lo >= lower),
        upper is None or (hi is not None and hi <= upper),
    )


class RangeOverTime(OverTime, tag="range_over_time"):
    """For every sequence in the domain, every output is in [lower, upper] at every time."""

    Witness: ClassVar = Inductions

    def verify(self, witness: Inductions) -> None:
        domain = self.inputs()
        shown = [implies(own.bounds, self.lower, self.upper) for own in witness.inductions]
        require(shown and all(map(any, zip(*shown, strict=True))), "an end has no induction")
        for own in witness.inductions:
            own.verify(self.network, domain)


def outputs_over_time(network: Any, sequence: Sequence[Point]) -> Iterator[Box]:
    """Enclosures of the outputs at each time: of the stated run, if anything is rounded."""
    states: Box = ((ZERO, ZERO),) * (state := state_of(network))
    for time, inputs in enumerate(sequence):
        progress("running a sequence", time, len(sequence))
        lows, highs = ((*inputs, *ends) for ends in zip(*states, strict=True))
        if network.is_exact:
            values = network.enclosure(lows)
        else:
            [lo], [hi] = network.enclosures(np.array([lows], object), np.array([highs], object))
            values = tuple(zip(lo.tolist(), hi.tolist(), strict=True))
        states = values[-state:]
        yield values[:-state]


def leaves(outputs: Box, lower: Rational | None, upper: Rational | None) -> bool:
    """Whether one of the enclosed outputs is surely outside the bounds."""
    return any(
        (lower is not None and hi < lower) or (upper is not None and lo > upper)
        for lo, hi in outputs
    )


class RangeBroken(OverTime, tag="range_over_time_broken", dict=True, kw_only=True):
    """After the last inputs of the sequence, an output is outside [lower, upper]."""

    verdict: ClassVar = "refuted"
    sequence: tuple[Point, ...]

    @cached_property
    def outputs(self) -> Box:
        return deque(outputs_over_time(self.network, self.sequence), 1).pop()

    def verify(self, witness: NoWitness) -> None:
        box, limits = self.inputs().bounds(), limits_of(self.where, self.network)
        inside = self.sequence and all(
            contains(box, u) and limits.happens(u, ()) for u in self.sequence
        )
        require(inside, "the sequence is empty, or leaves the domain")
        require(leaves(self.outputs, self.lower, self.upper), "the last outputs are within bounds")
