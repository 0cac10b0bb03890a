"""Forged proofs about families, each of a claim that is false, and the arithmetic of powers."""

import random
from fractions import Fraction

import pytest
from msgspec.structs import replace

import exact_relu as xr
from exact_relu.kernel.families.claims import FamilyContract, FamilyWitness
from exact_relu.kernel.families.induction import Counters, Induction
from exact_relu.kernel.judgement import Between, Proof, ProofWitness
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, ZERO
from exact_relu.kernel.polynomial import as_polynomial, frac, variable
from exact_relu.kernel.powers import parameter, raised, whole_part
from exact_relu.kernel.symbolic.contract import Contract
from exact_relu.kernel.symbolic.estimates import Estimate
from exact_relu.kernel.symbolic.execution import Symbolic
from exact_relu.kernel.symbolic.facts import Answers, Cut, Facts
from exact_relu.kernel.symbolic.invariant import Invariant, Scaled
from exact_relu.kernel.symbolic.ranges import termwise_range
from exact_relu.network.families import COUNTERS
from exact_relu.result import verified

n = xr.parameter("n")
N, K, R = parameter("n", 1), *(COUNTERS.before, COUNTERS.after)
X, Y = variable("x", 0), variable("y", 0)
[x] = xr.inputs(1)
DOUBLING = xr.repeat(xr.Network.of([x], [2 * x]), n)


def check(family, given, shows, *steps):
    claim = FamilyContract(family=family.stated, width=9, depth=9 * N, given=given, shows=shows)
    return verified(claim, FamilyWitness((Proof(steps),)))


def rejects(cause, *arguments):
    with pytest.raises(xr.InvalidCertificate, match=cause):
        check(*arguments)


def test_a_loop_is_never_taken_for_one_step():
    twice = (xr.equal(Y, 2 * X),)
    rejects("needs an invariant", DOUBLING, (), twice, Symbolic())
    rejects("not a repeat", DOUBLING, (), twice, Symbolic(), Invariant((Scaled(X, 2 * ONE),), 0))
    rejects("only the rules", DOUBLING, (xr.between(0, X, 1),), twice, Split(()))
    doubles = Induction((), (Scaled(X, 2 * ONE),), 0)
    rejects("does not give", DOUBLING, (), twice, Symbolic(), doubles)
    assert check(DOUBLING, (), (xr.equal(Y, 2**N * X),), Symbolic(), doubles)


def test_an_invariant_must_be_given_at_the_start():
    step = Induction((Between(X, ZERO),), (), 0)
    assert check(DOUBLING, (Between(X, ZERO),), (Between(Y, ZERO),), Symbolic(), step)
    rejects("not given at the start", DOUBLING, (), (Between(Y, ZERO),), Symbolic(), step)


def test_a_step_that_is_wrong_at_just_one_k_or_only_far_out_is_rejected():
    kept = Induction((), (Scaled(X, ONE),), 0, COUNTERS)
    for extra in (lambda k: xr.relu(0 * x + 1 - (k - 30) ** 2), lambda k: xr.relu(x - 10**9)):
        family = xr.repeat(lambda k, extra=extra: xr.Network.of([x], [x + extra(k)]), n)
        rejects("cannot show", family, (), (xr.equal(Y, X),), Symbolic(), kept)


@pytest.mark.parametrize(
    ("counters", "cause"),
    [
        (None, "needs counters"),
        (Counters(R, K), "not the loop's index"),
        (Counters(K, K), "already in use"),
        (Counters(K, parameter("m", 0)), "already in use"),
        (Counters(K, parameter("r", 1)), "does not start at 0"),
    ],
)
def test_counters_must_be_new_and_start_at_zero(counters, cause):
    m = xr.parameter("m", least=0)
    family = xr.repeat(lambda k: xr.Network.of([x], [x + (k - m)]), n)
    step = Induction((), (Scaled(X, ONE),), 0, counters)
    rejects(cause, family, (), (xr.equal(Y, X),), Symbolic(), step)


def test_a_counter_is_not_a_parameter_of_the_body():
    """Else x + m, repeated n times, would pass for the sum of 0 to n - 1."""
    m = xr.parameter("m", least=0)
    family, own = xr.repeat(xr.Network.of([x], [x + m]), n), parameter("m", 0)
    step = Induction((), (Scaled(X - own * (own - 1) / 2, ONE),), 0, Counters(own, R))
    rejects("already in use", family, (), (xr.equal(Y, X + N * (N - 1) / 2),), Symbolic(), step)


def test_a_condition_is_solved_through_a_power_and_through_nothing_else():
    same = xr.sequence(xr.identity(1), xr.affine([[n]]))
    given = (xr.equal(X * 2**N, 3),)
    assert check(same, given, (xr.equal(Y, 3 * N * 2**-N),), Symbolic())
    rejects("cannot show", same, given, (xr.equal(Y, 3 * N * 2**N),), Symbolic())
    # Each factor is 0 for some n, where x is free.
    for factor in N - 30, 2**N - 2**30, parameter("m", 0):
        rejects("cannot show", same, (xr.equal(X * factor, 0),), (xr.equal(Y, 0),), Symbolic())


def test_a_divisor_is_positive_and_shows_only_a_sign():
    same, unit = xr.sequence(xr.identity(1), xr.affine([[2**n]])), (Between(X, ZERO, ONE),)

    def at_most(p, end, divisor):
        estimate = Estimate("bound", divisor=as_polynomial(divisor))
        return same, unit, (Between(p, hi=end * ONE),), Symbolic(answers=(estimate,))

    assert check(*at_most(Y - 2**N, 0, 2**N))
    rejects("cannot show", *at_most(Y, 1, 2**N))
    rejects("cannot show", *at_most(Y - 2**N - 2**-N, -1, 2**-N))
    for divisor in -(2**N), N - 30, X, 0:
        rejects("divisor is not", *at_most(Y, 0, divisor))


def test_a_cut_is_whole_and_a_product_is_not_negative():
    family, grid = xr.Network.of([x], [x + 0 * n + 2**-n]), (xr.integer(2**N * X),)
    shows = (Between(Y, ZERO),)
    for at in 2**N / 4, 2**-N, as_polynomial("1/2"), X:
        rejects("not at a whole number", family, grid, shows, Symbolic(answers=(Cut(0, at),)))
    rejects("no frac term 1", family, grid, shows, Symbolic(answers=(Cut(1, N),)))
    for amount in -(2**N), 3 - N, X:
        estimate = Estimate("bound", products=((0, amount),))
        rejects("negative", family, grid, shows, Symbolic(answers=(estimate,)))


def test_a_claim_about_one_network_has_no_parameter():
    claim = Contract(xr.identity(1).block, (), (xr.equal(N * X, N * Y),))
    with pytest.raises(xr.InvalidCertificate, match="not about a family"):
        verified(claim, ProofWitness(Proof([Symbolic()])))
    assert verified(replace(claim, shows=(xr.equal(X, Y),)), ProofWitness(Proof([Symbolic()])))


def test_whole_parts_ranges_and_products_of_powers_agree_with_their_values():
    chance, M = random.Random(0), parameter("m", 2)
    bases = [Fraction(1, 2), Fraction(2, 3), 2, 3, 4, 6]
    for _ in range(150):
        parts = [
            (
                Fraction(chance.randint(-9, 9), chance.choice([1, 2, 4, 9])),
                *chance.choices(bases, k=3),
            )
            for _ in range(3)
        ]
        p = sum(
            c * raised(xr.rational(a), N) * raised(xr.rational(b), M) * raised(xr.rational(d), N)
            for c, a, b, d in parts
        )
        lo, hi = termwise_range(p, Facts(Answers()).range)
        for i, j in (1, 2), (2, 2), (5, 3):
            values = {N.atoms[0]: as_polynomial(i), M.atoms[0]: as_polynomial(j)}
            value = sum(c * Fraction(a * d) ** i * Fraction(b) ** j for c, a, b, d in parts)
            assert lo <= p.substitute(values).constant_term == value <= hi
            assert not frac(whole_part(p).substitute(values)).terms


def test_a_power_of_a_whole_input_is_proved_by_cases():
    network = xr.Network.of([x], [1 + x + xr.relu(x - 1) + 2 * xr.relu(x - 2)])

    def up_to(top):
        given = [xr.between(0, 2**X, 99), xr.integer(X), xr.between(0, X, top)]
        return xr.prove_contract(network, given, [xr.equal(Y, 2**X)])

    assert up_to(3)
    assert up_to(4).counterexample == (4,)
