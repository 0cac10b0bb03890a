"""A printed condition means what the kernel's does."""

import math
from fractions import Fraction
from itertools import pairwise
from random import Random

import sympy

import exact_relu as xr
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.polynomial import as_polynomial, frac, relu, variable
from exact_relu.kernel.powers import parameter
from exact_relu.statements.conditions import readable_condition

N = parameter("n", 1)
WIRES = [variable("x", 0), variable("x", 1), variable("y", 0)]
NUMBERS = [1, -1, 2, "-1/3", "5/2", 2**70, Fraction(-3, 7**30), 1 - Fraction(1, 2**60)]
FUNCTIONS = {"relu": lambda p: max(p, 0), "frac": lambda p: p % 1, "floor": math.floor}


def random_condition(chance):
    def number():
        return xr.rational(chance.choice(NUMBERS))

    inner = chance.choice(WIRES) * chance.choice([1, 3, -2]) + chance.choice([0, N, 2**-N])
    parts = [*WIRES, 1, N, 2**N, xr.rational("2/3") ** N, relu(inner), inner - frac(inner)]
    value = as_polynomial(0)
    for _ in range(chance.randint(1, 4)):
        value += chance.choice(parts) * chance.choice([1, 1, *parts]) * number()
    lo = number()
    return Between(value, *chance.choice([(lo, None), (None, lo), (lo, lo), (lo, lo + 1)]))


def test_a_printed_condition_has_the_slacks_of_the_real_one():
    chance = Random(0)
    for _ in range(150):
        condition = random_condition(chance)
        point = {own.atoms[0]: Fraction(chance.randint(-99, 99), 7) for own in WIRES}
        point[N.atoms[0]] = chance.randint(1, 5)
        value = condition.value.substitute({a: as_polynomial(v) for a, v in point.items()})
        ends = (condition.lo, 1), (condition.hi, -1)
        slacks = {(value.constant_term - end) * sign for end, sign in ends if end is not None}
        if "~" in (text := readable_condition(condition)):
            continue
        names = FUNCTIONS | {str(atom): sympy.Rational(own) for atom, own in point.items()}
        relation = next(own for own in (" <= ", " >= ", " = ") if own in text)
        sides = [sympy.sympify(side, names, rational=True) for side in text.split(relation)]
        gaps = {b - a for a, b in pairwise(sides)}
        signs = {" <= ": [1], " >= ": [-1], " = ": [1, -1]}[relation]
        assert {xr.rational(str(gap * sign)) for gap in gaps for sign in signs} == slacks, text


def test_a_contract_is_stated_with_exact_numbers():
    result = xr.prove_contract(
        xr.identity(1),
        lambda x: [xr.between(0, x, 1 - xr.rational(2) ** -60), xr.integer(x * 3**50)],
        lambda x, y: [xr.equal(x / 7**40, y / 7**40), xr.between(-(2**70), y, None)],
    )
    assert result.statement == (
        "for all inputs x with 0 <= x0 <= 1 - 2^-60 and frac(3^50*x0) = 0, "
        "the outputs y satisfy 7^-40*y0 = 7^-40*x0 and -2^70 <= y0"
    )
