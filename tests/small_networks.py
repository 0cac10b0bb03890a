"""Small networks for tests of regions, and their cells as z3 finds them."""

import random
from fractions import Fraction
from itertools import pairwise

import z3
from hypothesis import strategies as st

import exact_relu as xr


def gaussian_network(shape, seed=0):
    draw = random.Random(seed).gauss
    return xr.Network.from_arrays(
        (
            [[draw(0, (2 / n) ** 0.5) for _ in range(n)] for _ in range(m)],
            [draw(0, 0.3) for _ in range(m)],
        )
        for n, m in pairwise(shape)
    )


def integer_arrays(shape, generator, size=1):
    def numbers(count):
        return [generator.randint(-size, size) for _ in range(count)]

    return [([numbers(n) for _ in range(m)], numbers(m)) for n, m in pairwise(shape)]


@st.composite
def degenerate_problems(draw, most_inputs=4):
    """Arrays of tiny integers, which tie all the time, and a box that may pin inputs."""
    generator = random.Random(draw(st.integers(0, 10**6)))
    inputs = generator.randint(1, most_inputs)
    hidden = [generator.randint(2, 4) for _ in range(generator.randint(1, 2))]
    arrays = integer_arrays(
        [inputs, *hidden, generator.randint(1, 2)], generator, generator.randint(1, 2)
    )
    ranges = [(-1, 1)] * 4 + [(0, 1), (-2, 1), (0, 0), (Fraction(1, 2), Fraction(1, 2))]
    return arrays, [generator.choice(ranges) for _ in range(inputs)]


def z3_cells(arrays, box):
    """{pattern: each output's (a1, ..., an, b)} for the patterns that hold on an open set."""
    solver, size = z3.SolverFor("QF_LRA"), len(box)
    xs = [z3.Real(f"x{i}") for i in range(size)]
    start = []
    for i, (lo, hi) in enumerate(box):
        start.append([0] * size + [lo] if lo == hi else [int(i == j) for j in range(size + 1)])
        if lo != hi:
            solver.add(xs[i] > z3.RealVal(lo), xs[i] < z3.RealVal(hi))

    def visit(layer, inputs, values, pattern):
        weights, bias = arrays[layer]
        forms = [
            [
                sum(w * form[k] for w, form in zip(row, inputs, strict=True)) + b * (k == size)
                for k in range(size + 1)
            ]
            for row, b in zip(weights, bias, strict=True)
        ]
        if layer == len(arrays) - 1:
            yield pattern, forms
        elif len(values) == len(forms):
            yield from visit(layer + 1, values, [], pattern)
        elif not any(form := forms[len(values)]):
            yield from visit(layer, inputs, [*values, form], pattern + "0")
        else:
            value = z3.Sum([z3.RealVal(a) * x for a, x in zip(form, [*xs, 1], strict=True)])
            for flag, side, kept in (("0", value < 0, [0] * (size + 1)), ("1", value > 0, form)):
                solver.push()
                solver.add(side)
                if solver.check() == z3.sat:
                    yield from visit(layer, inputs, [*values, kept], pattern + flag)
                solver.pop()

    return dict(visit(0, start, [], ""))
