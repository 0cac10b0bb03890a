"""Families as users write them: proved for every n, or refuted at the first n that fails."""

from fractions import Fraction

import pytest
from deep_constructions import multiplier, shrinking_square
from deep_constructions import squaring as stepwise_square

import exact_relu as xr

n, m = xr.parameter("n"), xr.parameter("m", least=0)
[x], (t, s), r = xr.inputs(1), xr.inputs(2), xr.relu
HALF = Fraction(1, 2)
TOOTH = 2 * r(t) - 4 * r(t - HALF)
TENT = xr.Network.of([x], [2 * r(x) - 4 * r(x - HALF)])


def unit(x):
    return [xr.between(0, x, 1)]


def squaring(count, scale):
    steps = xr.repeat(
        xr.Network.of([t, s], [TOOTH, 4 * s - TOOTH]),
        count,
        invariant=lambda t, s: [*unit(t), xr.conserved(s - t + t**2, factor=4)],
    )
    return xr.sequence(xr.Network.of([x], [x, x]), steps, xr.Network.of([t, s], [s * scale]))


def extractor(digit, base=2):
    def invariant(z, q):
        grid = [xr.between(0, z, 1 - base**-n), xr.integer(base**n * z)]
        return [*grid, xr.integer(q), xr.conserved(z + q, base)]

    step = xr.Network.of([t, s], [base * t - digit, base * s + digit])
    return xr.sequence(xr.Network.of([x], [x, 0]), xr.repeat(step, n, invariant=invariant))


def ramp(slope, edge=HALF):
    return r(slope * (t - edge) + 1) - r(slope * (t - edge))


SQUARING = squaring(n, 4**-n)


def test_an_instance_is_the_network_that_the_number_would_have_made():
    for k in 1, 2, 7:
        assert SQUARING.at(n=k) == squaring(k, Fraction(1, 4**k))
        assert xr.gadgets.bit_extractor(n, m).at(n=9, m=k) == xr.gadgets.bit_extractor(9, k)
    assert xr.repeat(TENT, m).at(m=0) == xr.identity(1)


def test_a_matrix_may_have_parameters():
    family = xr.Network.from_arrays([([[2**n], [-1]], [0, n]), ([[1, "1/2"]], None)])
    assert family.at(n=3) == xr.Network.from_arrays([([[8], [-1]], [0, 3]), ([[1, "1/2"]], None)])
    assert xr.prove_range(xr.affine([[2**-n]]), (0, 1), within=(0, 2**-n))


def test_a_step_is_given_the_number_of_steps_before_it():
    def step(k):
        return xr.Network.of([x], [2 * x + k * 3**k])

    assert xr.repeat(step, n + 1).at(n=2)([0]) == xr.repeat(step, 3)([0]) == [2 * 3 + 18]


@pytest.mark.parametrize("bound", [None, 4 ** -(n + 1), "4^-(n+1)", "1/(4*2^(2*n))"])
def test_the_error_of_squaring_is_exact_for_every_n(bound):
    result = xr.prove_error(SQUARING, "x^2", domain=(0, 1), bound=bound)
    assert "exactly 4^-(n + 1)" in result.statement
    assert result.facts == {"parameters": {"n": 1}, "width": 4, "depth": "n"}


def test_a_bound_that_is_not_attained_is_not_called_exact():
    assert "at most 4^-n" in xr.prove_error(SQUARING, "x^2", domain=(0, 1), bound=4**-n).statement


def test_a_loop_that_is_used_three_times_attains_its_bound():
    parts = xr.Network.of([t, s], [(t + s) / 2, t, s]), xr.parallel(*[SQUARING] * 3)
    product = xr.sequence(*parts, xr.affine([[2, "-1/2", "-1/2"]]))
    assert "exactly 0.5*4^-n" in xr.prove_error(product, "x*y", domain=(0, 1)).statement


@pytest.mark.parametrize(
    "digit",
    [
        ramp(2**n),
        ramp(4**n),
        1 - r(1 - r(2**n * (t - HALF) + 1)),
        ramp(2 ** (n + 1), HALF - 2**-n / 4),
    ],
)
def test_any_steep_enough_ramp_extracts_bits(digit):
    assert xr.prove_bits(extractor(digit), n)


def test_a_ramp_of_fixed_slope_first_fails_where_it_is_too_wide():
    digit = ramp(2**29)
    first = xr.sequence(xr.Network.of([x], [x, 0]), xr.Network.of([t, s], [2 * t - digit, digit]))
    result = xr.prove_bits(first, n, take=1)
    assert (result.verdict, result.facts["parameters"]) == ("refuted", {"n": 30})
    assert result.counterexample == (HALF - Fraction(1, 2**30),)


def test_the_invariants_of_a_family_are_found():
    def bare(family):
        return type(family)(family.block)

    assert "exactly 4^-(n + 1)" in xr.prove_error(bare(SQUARING), "x^2", domain=(0, 1)).statement
    assert xr.prove_bits(bare(extractor(ramp(2**n))), n)
    assert xr.prove_range(xr.repeat(TENT, n), (0, 1), within=(0, 1))
    assert xr.prove_range(xr.sequence(xr.repeat(TENT, n), TENT), "R", within=(None, 1))


@pytest.mark.parametrize("family", [stepwise_square(n, hinted=False), shrinking_square(n)])
def test_steps_that_take_k_need_no_invariant(family):
    assert "exactly 4^-(n + 1)" in xr.prove_error(family, "x^2", domain=(0, 1)).statement


def test_a_found_invariant_may_grow_with_the_steps():
    def ones(most):
        bit = ramp(2**n)
        step = xr.Network.of([t, s], [2 * t - bit, s + bit])
        return xr.prove_contract(
            xr.sequence(xr.Network.of([x], [x, 0]), xr.repeat(step, n)),
            lambda x: [xr.between(0, x, 1 - 2**-n), xr.integer(2**n * x)],
            lambda x, rest, count: [xr.equal(rest, 0), xr.between(0, count, most)],
        )

    assert ones(n)
    assert ones(11).facts["parameters"] == {"n": 12}


def test_a_found_quantity_may_multiply_two_wires():
    assert multiplier(n).statement.endswith(
        "with 0 <= x0 and x0 <= 1 - 2^-n and frac(2^n*x0) = 0 and 0 <= x1 <= 1, "
        "the outputs y satisfy y0 = x0*x1"
    )


def test_invariants_are_found_in_two_parameters():
    step = xr.Network.of([t, s], [2 * t - ramp(2 ** (n + m)), 2 * s + ramp(2 ** (n + m))])
    assert xr.prove_bits(xr.sequence(xr.Network.of([x], [x, 0]), xr.repeat(step, n)), n + m, n)


def test_a_guess_that_fits_the_first_networks_proves_nothing_of_a_later_one():
    def step(k):
        return xr.Network.of([x], [x + 1 + xr.relu(0 * x + 1 - (k - 19) ** 2)])

    result = xr.prove_contract(xr.repeat(step, n), unit, lambda x, y: [xr.equal(y, x + n)])
    assert (result.verdict, result.facts["parameters"]) == ("refuted", {"n": 20})


def test_a_domain_may_have_parameters_or_be_unbounded():
    wide = xr.sequence(xr.affine([[2**-m]]), SQUARING, xr.affine([[4**m]]))
    assert xr.prove_error(wide, "x^2", domain=(0, 2**m), bound=4 ** (m - n - 1))
    assert xr.prove_error(wide, "x^2", domain=[(0, 2**m)], bound=4**-n).verdict == "refuted"
    assert xr.prove_range(xr.affine([[2**-n]]), (-(2**n), 0), within=(-1, 0))
    clipped = xr.Network.of([x], [x - r(x - 10**9 * n)])
    assert xr.prove_error(clipped, "x", domain=(None, 10**9), bound=0)
    assert (
        xr.prove_error(clipped, "min(x, 2e9)", domain=(0, 3 * 10**9 * n), bound=0).verdict
        == "refuted"
    )


def test_a_bound_that_is_false_at_just_one_n_is_refuted_there():
    bound = 4**-n * ((n - 12) ** 2 + Fraction(1, 5))
    result = xr.prove_error(SQUARING, "x^2", domain=(0, 1), bound=bound)
    assert (result.verdict, result.facts["parameters"]) == ("refuted", {"n": 12})
    [point] = result.counterexample
    assert SQUARING.at(n=12)([point])[0] - point**2 > Fraction(1, 5 * 4**12)


def test_a_family_that_is_wrong_only_far_out_is_not_proved():
    step = xr.Network.of([x], [x + r(x - 10**9) * 2**-n])
    family = xr.repeat(step, n, invariant=lambda x: [xr.conserved(x)])
    result = xr.prove_contract(
        family, lambda x: [xr.between(0, x, 10**9 + 1)], lambda x, y: [xr.equal(x, y)]
    )
    assert result.verdict == "refuted"


def test_an_invariant_may_count_the_steps():
    adding = xr.repeat(
        lambda k: xr.Network.of([x], [x + k + 1]),
        n,
        invariant=lambda k, x: [xr.conserved(x - k * (k + 1) / 2)],
    )
    assert xr.prove_contract(adding, shows=lambda x, y: [xr.equal(y - x, n * (n + 1) / 2)])
    assert xr.prove_range(adding, (0, 0), within=(0, 55)).facts["parameters"] == {"n": 11}
    assert xr.prove_contract(adding.at(n=4), shows=lambda x, y: [xr.equal(y - x, 10)])


def test_the_size_is_a_formula_that_every_instance_meets():
    inner = xr.parallel(xr.repeat(TENT, 2 * n), xr.repeat(TENT, m), TENT)
    family = xr.repeat(inner, n)
    for values in {"n": 1, "m": 0}, {"n": 2, "m": 7}:
        depth = values["n"] * max(2 * values["n"], values["m"])
        assert (family.at(**values).depth, family.at(**values).width) == (depth, 6)
    assert family.stated.size[0] == 6
    assert xr.prove_size(SQUARING, depth="2*n", width=4)
    refuted = xr.prove_size(SQUARING, depth=29)
    assert refuted.verdict == "refuted"
    assert "n = 30" in repr(refuted)


def test_a_certificate_answers_only_its_own_question():
    def ask(family=SQUARING, target="x^2", domain=(0, 1), bound=4**-n, certificate=None):
        return xr.prove_error(family, target, domain=domain, bound=bound, certificate=certificate)

    proved, refuted = ask(), ask(bound=4**-n / 5)
    assert ask(certificate=proved, domain=(0, "1/2"), bound=2 * 4**-n)
    assert ask(certificate=refuted, bound=4**-n / 6).verdict == "refuted"
    later = xr.parameter("n", least=0)
    for change in [
        {"target": "x^3"},
        {"domain": (0, 2)},
        {"bound": 4**-n / 2},
        {"family": squaring(n + 1, 4**-n)},
        {"family": squaring(later, 4**-later), "bound": 4**-later},
    ]:
        with pytest.raises(xr.InvalidCertificate):
            ask(certificate=proved, **change)
    with pytest.raises(xr.InvalidCertificate, match="hold at the counterexample"):
        ask(certificate=refuted)
    with pytest.raises(xr.InvalidCertificate):
        xr.extract_bits(n, m, certificate=xr.extract_bits(n))
    with pytest.raises(xr.InvalidCertificate):
        xr.extract_bits(n, certificate=xr.extract_bits(40))


def test_a_base_may_be_any_positive_rational():
    assert Fraction(1, 3) ** n == 3**-n == xr.rational("1/3") ** n
    assert 2**n * 4**-n * 2**n == 1


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: x / n, "cannot divide by n"),
        (lambda: range(n), "not one number"),
        (lambda: (-2) ** n, "must be positive"),
        (lambda: 2 ** (n / 2), "not whole"),
        (lambda: (2**0.5) ** n, "not a short fraction"),
        (lambda: xr.repeat(TENT, n - 2), "no count"),
        (lambda: xr.repeat(TENT, 2**n), "no count"),
        (lambda: xr.repeat(lambda k: xr.repeat(lambda j: TENT, n), n), "inside another"),
        (lambda: xr.parameter("x0"), "cannot name a parameter"),
        (lambda: SQUARING([1]), r"choose one by \.at\(n=\.\.\.\)"),
        (lambda: SQUARING.at(n=0), "from 1"),
        (lambda: xr.prove_lipschitz(SQUARING, (0, 1)), "not a family"),
        (lambda: xr.prove_error(SQUARING, "x", domain=(0, 1), norm=2), "takes no `norm`"),
        (lambda: xr.prove_error(SQUARING, SQUARING, domain=(0, 1)), "is a formula: choose"),
        (lambda: xr.prove_error(SQUARING, "x", domain="R"), "needs a bound"),
        (lambda: xr.prove_error(SQUARING, "n", domain="R", bound=0), "parameter's name"),
        (lambda: xr.prove_error(TENT, "m", domain=(0, 2**m), bound=0), "parameter's name"),
        (lambda: xr.prove_range(TENT, (2**n, 0), within=(5, 6)), "always empty"),
        (lambda: xr.prove_range(SQUARING, (0, 1, n), within=(0, 1)), "one pair of ends"),
        (lambda: xr.prove_error(SQUARING, "sin(x)", domain=(0, 1)), "is a polynomial"),
        (lambda: xr.prove_error(SQUARING, "n^2", domain="n=0:1", bound=1), "parameter's name"),
        (lambda: xr.prove_size(SQUARING, depth=xr.parameter("n", 2)), "one name"),
    ],
)
def test_what_a_family_cannot_do_is_refused_with_its_cause(write, cause):
    with pytest.raises(xr.InputError, match=cause):
        write()


def test_the_command_proves_every_length_and_replays_it(certify):
    assert certify("bits", "n", "-o", "bits.json").status == 0
    assert '"arithmetic":"real"' in certify("bits", "n", "--from", "bits.json", "--json").out
    assert certify("bits", "n", "--take", "3", "--from", "bits.json").status == 4
