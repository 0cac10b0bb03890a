import random

import pytest
import z3
from smt import real, satisfiable, seeded_network, smt_outputs

from exact_relu import InvalidCertificate, prove_range
from exact_relu.kernel.judgement import Between, Judgement, Proof, inside
from exact_relu.kernel.linear.failures import Inequality, Never
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.polynomial import variables
from exact_relu.search.linear.split import find_split

SHAPES = [[1, 4, 4, 2], [2, 6, 5, 2], [3, 5, 5, 2], [7, 5, 4, 2], [12, 4, 4, 2]]


@pytest.mark.parametrize("seed", range(100))
def test_verdicts_on_random_conditions_agree_with_z3(seed):
    generator, sizes = random.Random(seed), SHAPES[seed % 5]
    network = seeded_network(seed, sizes, denominator=generator.choice([1, 1, 3]), reach=1)
    box = tuple((-ONE, Rational(generator.choice([-1, 0, 1, 1, 1]))) for _ in range(sizes[0]))

    def row():
        weights = [generator.choice([-1, 0, 0, 1]) for _ in range(4)]
        return weights, generator.randint(-3, 0), generator.random() < 0.5

    def value(weights, constant, inputs, outputs):
        terms = zip(weights, [inputs[0], inputs[-1], *outputs], strict=True)
        return sum(term * weight for weight, term in terms) + constant

    ways = [[row() for _ in range(generator.randint(1, 3))] for _ in range(2)]
    x, y = variables("x", sizes[0]), variables("y", 2)
    shows = [Never(tuple(Inequality(value(w, c, x, y), s) for w, c, s in way)) for way in ways]
    given = (*inside(box), Between(x[0] * 2 + x[-1], hi=ONE))
    goal = Judgement.of(network.block, given, tuple(shows))

    def fails(inputs):
        outputs = smt_outputs(network, inputs)
        rows = [[(value(w, c, inputs, outputs), s) for w, c, s in way] for way in ways]
        unsafe = z3.Or([z3.And([v > 0 if s else v >= 0 for v, s in way]) for way in rows])
        return z3.And(unsafe, 2 * inputs[0] + inputs[-1] <= real(1))

    found = find_split(goal)
    if isinstance(found, Split):
        Proof([found]).establish(goal)
        assert not satisfiable(box, fails)
    else:
        assert all(lo <= v <= hi for v, (lo, hi) in zip(found, box, strict=True))
        assert satisfiable([(v, v) for v in found], fails)


@pytest.mark.parametrize("inputs", [1, 2, 3, 4, 9])
def test_the_step_for_an_attained_bound_does_not_prove_a_smaller_one(inputs):
    network = seeded_network(inputs, [inputs, 7, 7, 1], denominator=10)
    top, [y] = prove_range(network, (-1, 1)).upper, variables("y", 1)

    def at_most(bound):
        return Judgement.of(network.block, inside(((-ONE, ONE),) * inputs), (Between(y, hi=bound),))

    proof = Proof([find_split(at_most(top))])
    proof.establish(at_most(top))
    with pytest.raises(InvalidCertificate):
        proof.establish(at_most(top - Rational(1, 10**500)))
