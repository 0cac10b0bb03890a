"""Rule `circuit`: a network of approximate squares and products is near a formula on a box.

Theorem. Say that a wire follows a polynomial P if its value stays in an interval and within a
distance, its drift, of P(x). Affine maps of wires follow the same maps of their polynomials. If u
and v follow P and Q, then |uv - PQ| <= |u| |v - Q| + |Q| |u - P|, so a gate that multiplies them
with a bounded error follows PQ. If the output follows a polynomial that is within E of the formula,
it is within E plus its drift of the formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.document import Record
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.error.covers import Cover, require_within
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas import operations
from exact_relu.kernel.judgement import Between, Judgement, Premises, Step, inside
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational, within_size
from exact_relu.kernel.polynomial import as_polynomial, variable
from exact_relu.kernel.symbolic.gates import blocks_numbered, trace


@dataclass(frozen=True)
class Wire:
    """A value that lies in `span`, and within `drift` of the polynomial `ideal` of the inputs."""

    ideal: Any
    drift: Rational
    span: Interval

    @property
    def size(self) -> Rational:
        return max(-self.span[0], self.span[1])

    def __add__(self, other: "Wire | Rational") -> "Wire":
        other = as_wire(other)
        span = operations.add(self.span, other.span)
        return Wire(self.ideal + other.ideal, self.drift + other.drift, span)

    __radd__ = __add__

    def __mul__(self, factor: Rational) -> "Wire":
        span = operations.multiply(self.span, (factor, factor))
        return Wire(self.ideal * factor, within_size(self.drift * abs(factor)), span)


def as_wire(value: Wire | Rational) -> Wire:
    return value if isinstance(value, Wire) else Wire(value, ZERO, (value, value))


def multiplied(error: Interval, inputs: Sequence[Wire | Rational]) -> list[Wire]:
    """What a gate gives: the square of one input or the product of two, plus this error."""
    u, v = as_wire(inputs[0]), as_wire(inputs[-1])
    require(max(u.size, v.size) <= 1, "a gate's input may leave [-1, 1]")
    spans = [operations.absolute(u.span)] * 2 if len(inputs) == 1 else [u.span, v.span]
    lo, hi = operations.add(operations.multiply(*spans), error)
    drift = u.size * v.drift + (v.size + v.drift) * u.drift + (error[1] - error[0]) / 2
    ideal = u.ideal * v.ideal + (error[0] + error[1]) / 2
    return [Wire(ideal, within_size(drift), (within_size(lo), within_size(hi)))]


def _multiplies(inputs: int, error: Interval) -> tuple[tuple[Between, ...], tuple[Between, ...]]:
    """What is given to a gate, and what it shows."""
    exact = variable("x", 0) * variable("x", inputs - 1)
    return inside(((-ONE, ONE),) * inputs), (Between(variable("y", 0) - exact, *error),)


class Gate(Record):
    block: Index
    error: Interval
    premise: Index


def output_wire(network: Block, box: Box, gates: Sequence[Gate]) -> Wire:
    """The first output, if the gates do as they say."""
    blocks = blocks_numbered(network, [gate.block for gate in gates])
    actions = {b: partial(multiplied, gate.error) for b, gate in zip(blocks, gates, strict=True)}
    inputs = [Wire(variable("x", j), ZERO, side) for j, side in enumerate(box)]
    output = as_wire(trace(network, inputs, actions)[0])
    return replace(output, ideal=as_polynomial(output.ideal))


class GateCircuit(Step, tag="circuit"):
    gates: tuple[Gate, ...]
    cover: Cover

    def prove(self, goal: Judgement, premise: Premises) -> None:
        conditions, box = goal.conditions(Near), goal.domain.bounds()
        require([near.output for near in conditions] == [0], "the rule bounds the first output")
        blocks = blocks_numbered(goal.block, [gate.block for gate in self.gates])
        for gate, block in zip(self.gates, blocks, strict=True):
            require(block.inputs <= 2 and block.outputs == 1, "a gate maps 1 or 2 inputs to 1")
            require(gate.error[0] <= gate.error[1], "a gate's error is an empty range")
            premise(gate.premise, Judgement.of(block, *_multiplies(block.inputs, gate.error)))
        output, [near] = output_wire(goal.block, box, self.gates), conditions
        require(output.drift <= near.bound, "the gates' errors alone add up to more than the bound")
        require_within(output.ideal, near.target, box, near.bound - output.drift, self.cover)
