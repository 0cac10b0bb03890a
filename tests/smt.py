"""Seeded small networks, and z3's opinion of them."""

import random
from itertools import pairwise

import z3

import exact_relu as xr
from exact_relu.kernel.numbers import Rational


def seeded_network(seed, sizes, denominator=1, reach=2):
    """With small integers for weights, many neurons coincide, vanish or meet in a point."""
    generator = random.Random(seed)

    def numbers(count):
        ends = -reach * denominator, reach * denominator
        return [Rational(generator.randint(*ends), denominator) for _ in range(count)]

    pairs = pairwise(sizes)
    return xr.Network.from_arrays([([numbers(i) for _ in range(o)], numbers(o)) for i, o in pairs])


def real(value):
    return z3.RealVal(str(value))


def smt_outputs(network, inputs):
    values = inputs
    for index, layer in enumerate(network.layers):
        values = [z3.If(value > 0, value, 0) for value in values] if index else values
        values = [
            z3.Sum([real(bias)] + [real(weight) * values[column] for column, weight in row])
            for row, bias in zip(layer.rows, layer.bias, strict=True)
        ]
    return values


def satisfiable(box, condition):
    """Whether `condition(inputs)` holds somewhere in the box."""
    inputs, solver = z3.RealVector("x", len(box)), z3.Solver()
    for value, (lo, hi) in zip(inputs, box, strict=True):
        solver.add(real(lo) <= value, value <= real(hi))
    verdict = solver.check(condition(inputs))
    assert verdict != z3.unknown
    return verdict == z3.sat
