"""Whatever the facts imply must be true. The second opinion is evaluation in `Fraction`."""

import math
import random
from contextlib import suppress
from fractions import Fraction

import pytest
from support import fraction

from exact_relu import InvalidCertificate, between, equal, floor, frac, integer, rational, relu
from exact_relu.kernel.judgement import Between
from exact_relu.kernel.polynomial import variables
from exact_relu.kernel.symbolic.estimates import Estimate, Part
from exact_relu.kernel.symbolic.facts import Answers, Facts
from exact_relu.kernel.tables import Table
from exact_relu.search.symbolic.answers import Search

x, y = variables("x", 2)
TABLE = {0: 3, 1: -2, 2: 1}
GRID = [Fraction(n, 12) for n in range(-24, 25)]


def random_term(chance, depth):
    """A polynomial, and the same function written independently on fractions."""
    if not depth:
        a, b, c = (Fraction(chance.choice([-2, -1, 0, 0, 1, 2, 3, 6]), 2) for _ in range(3))
        return a * x + b * y + c, lambda u, v: a * u + b * v + c
    (p, f), (q, g) = random_term(chance, depth - 1), random_term(chance, chance.randrange(depth))
    k = chance.choice([-2, 1, 2, 3, Fraction(1, 2)])
    return chance.choice(
        [
            (p + q * k, lambda *at: f(*at) + g(*at) * k),
            (p * q, lambda *at: f(*at) * g(*at)),
            (relu(p), lambda *at: max(f(*at), 0)),
            (relu(p) * k - q, lambda *at: max(f(*at), 0) * k - g(*at)),
            (frac(p * k), lambda *at: f(*at) * k % 1),
            (floor(p), lambda *at: math.floor(f(*at))),
            (Table(TABLE).at(p), lambda *at: TABLE.get(f(*at), 0)),
        ]
    )


class Guesses(Answers):
    """A witness that says whatever comes to mind."""

    def __init__(self, chance):
        self.chance = chance

    def estimate(self, shows):
        pick = self.chance.choice
        multipliers = [(pick([0, 0, 1, 2]), rational(pick([-1, 1, 2, "1/2"])))]
        part = Part(pick([(0,), (0, 1), (0, 0), (1,)]), pick([(None,), (0, None, None)]))
        return Estimate(shows, tuple(multipliers) * pick([0, 1]), (part,) * pick([0, 0, 1, 2]))

    def sign(self, facts, p):
        return self.chance.choice([*[None] * 6, self.estimate("active"), self.estimate("inactive")])

    def bound(self, facts, p, enough):
        return self.chance.choice([None, 2, 3, self.estimate("bound"), self.estimate("empty")])


@pytest.mark.parametrize("seed", range(12))
def test_no_bound_cuts_off_an_admissible_point(seed):
    chance = random.Random(seed)
    for _ in range(25):
        point = chance.choice(GRID), chance.choice(GRID)

        def around(p, value):
            room = [0, 0, Fraction(1, 12), Fraction(1, 2), 1, None]
            below, above = chance.choice(room), chance.choice(room)
            lo = None if below is None else value - below
            return between(lo, p, None if above is None else value + above)

        k = chance.choice([2, 3, 4, 12])
        conditions = [around(x, point[0]), around(y, point[1])]
        conditions.append(between(None, frac(k * x), k * point[0] % 1))
        for p, f in (random_term(chance, chance.randrange(3)) for _ in range(chance.randrange(3))):
            conditions.append(around(p, f(*point)))
        goal, f = random_term(chance, chance.randrange(1, 4))
        facts, hair = Facts(Search(), conditions), Fraction(1, 10**9)
        assert not facts.imply(between(None, goal, f(*point) - hair))
        assert not facts.imply(between(f(*point) + hair, goal, None))
        for _ in range(8):
            with suppress(InvalidCertificate):
                guessed = Facts(Guesses(chance), conditions)
                assert not guessed.imply(between(None, goal, f(*point) - hair))


@pytest.mark.parametrize(
    ("conditions", "value", "greatest"),
    [
        ([between(0, x, 1)], x - x**2, "1/4"),
        ([between(-1, x, 1), between(-1, y, 2)], x * y - x, 2),
        ([], relu(x) - relu(x - 1), 1),
        ([between(None, x - y, 1), between(None, y, 2)], x + y, 5),
        ([between(0, x, "7/2")], floor(x), 3),
        ([integer(8 * x)], frac(2 * x), "3/4"),
        ([integer(x), between(0, x, 5)], relu(2 * x - 3) - 2 * relu(2 * x - 4), 1),
        ([between(1, x, 2)], Table(TABLE).at(x), 3),
    ],
)
def test_bounds_are_tight(conditions, value, greatest):
    facts, greatest = Facts(search := Search(), conditions), rational(greatest)
    assert facts.imply(between(None, value, greatest))
    assert Facts(Answers(search.record), conditions).imply(between(None, value, greatest))
    assert not facts.imply(between(None, value, fraction(greatest) - Fraction(1, 10**9)))


def test_an_integer_stays_one_when_doubled_but_not_when_halved():
    facts = Facts(Search(), [integer(x), between(0, x, 2)])
    assert facts.imply(integer(2 * x + 1))
    assert not facts.imply(integer(x / 2))


def test_a_fractional_part_is_not_continuous_at_an_integer():
    assert not Facts(Search(), [between(0, x, 1)]).imply(equal(frac(x), x))
    assert Facts(Search(), [between(0, x, "99/100")]).imply(equal(frac(x), x))


@pytest.mark.parametrize("end", [0, 0.0, Fraction(0)])
def test_an_end_of_any_numeric_type_is_finite(end):
    facts = Facts(Search(), [Between(2 * x + 5, lo=end)])
    assert facts.imply(between("-5/2", x, None))
    assert not facts.imply(between(0, x, None))


def using(shows, *multipliers):
    return Estimate(shows, tuple((number, rational(amount)) for number, amount in multipliers))


def cut(atoms, *cuts):
    return Estimate("bound", parts=(Part(atoms, cuts),))


UNIT = [between(0, x, 1), between(0, y, 1)]
ORDERED = [*UNIT, between(0, y - x, None)]
ARCH = between(None, x - x**2, "1/4")
KINK = between(None, relu(y - x) - y + x, 0)


@pytest.mark.parametrize(
    ("given", "condition", "answers"),
    [
        (UNIT, ARCH, [cut((0,), 0, None, None)]),
        (ORDERED, between(None, x - y, 0), [using("bound", (0, 1))]),
        (ORDERED, KINK, [using("active", (0, 1))]),
        (UNIT, between(None, relu(2 * x - 1) - x, 0), [None, 1]),
        ([between(0, x, "7/2")], between(None, floor(x), 3), [using("bound", (1, 1))]),
        ([*UNIT, between(3, x + y, None)], between(None, x, -1), [using("empty", (0, 1))]),
    ],
)
def test_answers_written_from_the_specification_are_needed_and_enough(given, condition, answers):
    assert Facts(Answers(answers), given).imply(condition)
    assert not Facts(Answers(), given).imply(condition)


@pytest.mark.parametrize(
    ("given", "condition", "answers", "fault"),
    [
        (UNIT, ARCH, [cut((0,), 0, None)], "leaves a case out"),
        (UNIT, ARCH, [cut((0,), None, None)], "left over"),
        (UNIT, ARCH, [cut((1,), None)], "no atom 1"),
        (UNIT, ARCH, [cut((), None)], "no terms"),
        ([], ARCH, [cut((0,), None)], "unbounded"),
        (UNIT, between(None, x * x + y, 0), [cut((0,), 1, None, None)], "outside its part"),
        (UNIT, ARCH, [0], "has no cases"),
        ([], between(None, frac(x), "1/2"), [1], "has no cases"),
        (ORDERED, between(None, y - x, 0), [using("bound", (0, -1))], "negative"),
        (ORDERED, between(None, y - x, 0), [using("bound", (1, 1))], "no inequality 1"),
        (ORDERED, KINK, [using("inactive", (0, 1))], "sign is not shown"),
        (UNIT, KINK, [using("active")], "sign is not shown"),
        (ORDERED, KINK, [using("bound", (0, 1))], "another's answer"),
        (ORDERED, between(None, x, -1), [using("empty")], "not shown to be empty"),
        ([*UNIT, between(2, x + y, None)], ARCH, [using("empty", (0, 1))], "not shown to be empty"),
    ],
)
def test_a_wrong_answer_is_rejected(given, condition, answers, fault):
    with pytest.raises(InvalidCertificate, match=fault):
        Facts(Answers(answers), given).imply(condition)
