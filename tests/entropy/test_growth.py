import mpmath
import pytest
import sympy

from exact_relu import InputError, entropy, rational

EPS, D, S = sympy.symbols("eps d s", positive=True)
K = sympy.log(1 / EPS, 2)


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        (7 * K + 100, (0, 1, 7)),
        (K**2 / 3 + 5 * K, (0, 2, 1 / 3)),
        (40 * EPS**-3, (1, 1, 3)),
        (2 ** (K**2 / 5 + K), (1, 2, 1 / 5)),
        (2 ** (9 / sympy.sqrt(EPS)), (2, 1, 1 / 2)),
    ],
)
def test_the_limit_and_the_estimate_find_the_same_growth(bound, expected):
    numeric = sympy.lambdify(EPS, bound, "mpmath")
    for found in entropy.growth_of(bound, EPS), entropy.estimate_growth(numeric):
        assert (found.order, found.type, float(found.dimension)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        (EPS**-S + EPS**-2, (1, 1, sympy.Max(S, 2))),
        (EPS ** (-D / S) + 1 / EPS, (1, 1, sympy.Max(D / S, 1))),
        (2 ** (K * EPS**-S + EPS**-200), (2, 1, sympy.Max(S, 200))),
        (sympy.gamma(1 / EPS), (2, 1, 1)),
        (sympy.binomial(2 / EPS, 1 / EPS), (2, 1, 1)),
    ],
    ids=str,
)
@pytest.mark.slow
def test_the_largest_term_counts_whatever_the_parameters_are(bound, expected):
    found = entropy.growth_of(bound, EPS)
    assert (found.order, found.type, found.dimension) == expected


@pytest.mark.parametrize("bound", [EPS**-S - EPS**-2, K**S + K**2, (EPS**-S + EPS**-2) * EPS**3])
@pytest.mark.slow
def test_a_growth_that_holds_only_for_some_parameters_is_refused(bound):
    with pytest.raises(InputError, match="give them values"):
        entropy.growth_of(bound, EPS)


def test_an_estimate_shows_its_drift_and_takes_logarithms_already_applied():
    found = entropy.estimate_growth(lambda eps: mpmath.log(1 / eps) / eps**2, logs=2)
    assert (found.order, found.type) == (3, 1)
    assert 0 < abs(found.dimension - 2) <= 1.5 * found.drift < 1e-3


@pytest.mark.parametrize("bound", [K ** sympy.Rational(3, 2), 5 + EPS, -K])
def test_a_bound_without_a_whole_type_is_refused(bound):
    with pytest.raises(InputError):
        entropy.growth_of(bound, EPS)
    with pytest.raises(InputError):
        entropy.estimate_growth(sympy.lambdify(EPS, bound, "mpmath"))


def test_converting_an_exponent_agrees_with_the_limit():
    assert entropy.growth_from_exponent(2 / D) == entropy.growth_of(EPS ** (-D / 2), EPS)
    with pytest.raises(InputError, match="positive"):
        entropy.growth_from_exponent(0)


def test_table_one_marks_its_two_doubtful_rows():
    rows = entropy.function_classes()
    assert [str(row.growth.dimension) for row in rows[:6]] == [
        "1/m",
        "1/alpha",
        "1",
        "1",
        "d/m",
        "d/m",
    ]
    assert [row.name.split()[0] for row in rows if row.doubt] == ["modulation", "cartoon"]


def test_depth_doubles_the_entropy_rate_while_the_embedding_is_compact():
    rates = entropy.sobolev_rates("3/2", 4, norm=4, integrability=2)
    assert (rates.upper, rates.entropy, rates.width) == (rational("3/4"), rational("3/8"), 131)
    with pytest.raises(InputError, match="below s/d"):
        entropy.sobolev_rates(1, 2, integrability=2)
