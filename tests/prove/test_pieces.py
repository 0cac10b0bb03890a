"""Functions of one input with far too many pieces to list, written in several ways."""

import json
import math
from fractions import Fraction

import pytest
from support import altered, document_of, replay

import exact_relu as xr
from exact_relu.cli.output import print_json
from exact_relu.formats.trace import Trace
from exact_relu.kernel.linear import folding
from exact_relu.kernel.numbers import Rational

relu, UNIT = xr.relu, (0, 1)


def of_one(function):
    [x] = xr.inputs(1)
    return xr.Network.of([x], function(x))


def tent(t):
    return 2 * relu(t) - 4 * relu(t - "1/2")


def composed(function, t, times):
    for _ in range(times):
        t = function(t)
    return t


def square(x, carried=lambda s: s, steps=40):
    t = s = x
    for step in range(1, steps + 1):
        s = carried(s) - (t := tent(t)) / 4**step
    return s


TENTS = xr.repeat(of_one(tent), 100)


def distance(network, target, norm, **options):
    return xr.prove_error(network, target, domain=UNIT, norm=norm, **options)


def ends(result):
    assert result
    return result.lower, result.upper


@pytest.mark.parametrize(
    "network",
    [
        TENTS,
        xr.sequence(*[of_one(lambda t: 1 - abs(2 * t - 1))] * 100),
        of_one(lambda x: composed(lambda t: 2 * t - 4 * relu(t - "1/2"), x, 100)),
    ],
)
def test_the_tent_composed_100_times(network):
    assert xr.prove_pieces(network, UNIT).count == 2**100
    assert ends(xr.prove_range(network, UNIT)) == (0, 1)
    assert ends(xr.prove_lipschitz(network, UNIT)) == (2**100, 2**100)
    assert ends(distance(network, "1/2", 1)) == (0.25, 0.25)
    lower, upper = ends(distance(network, "1/2", 2))
    assert lower**2 <= Rational(1, 12) <= upper**2


@pytest.mark.parametrize("carried", [lambda s: s, relu])
def test_the_square_of_40_steps(carried):
    network, width = of_one(lambda x: square(x, carried)), Rational(1, 2**40)
    assert xr.prove_pieces(network, UNIT).count == 2**40
    assert ends(xr.prove_range(network, UNIT)) == (0, 1)
    assert ends(xr.prove_lipschitz(network, UNIT)) == (2 - width, 2 - width)
    assert xr.prove_monotone(network, UNIT, increasing=0)
    result = distance(network, "x^2", 1)
    assert ends(result) == (width**2 / 6,) * 2 and "exactly 2^-81/3" in result.statement
    lower, upper = ends(distance(network, "x^2", 2))
    assert lower**2 <= width**4 / 30 <= upper**2


@pytest.mark.parametrize(
    ("function", "domain", "count"),
    [
        (lambda x: composed(tent, x, 60), ("1/3", "0.9"), -(-9 * 2**60 // 10) - 2**60 // 3),
        # Each peak has a flat top, and each valley a flat floor, from two pieces of the tent.
        (lambda x: relu(tent(x) - "1/4") - relu(tent(x) - "3/4"), UNIT, 5),
        (lambda x: relu(composed(tent, x, 60) - "1/2"), UNIT, 3 * 2**59 + 1),
        (lambda x: [composed(tent, x, 60), composed(tent, x, 50), abs(x - "1/3")], UNIT, 2**60 + 1),
        (lambda x: composed(tent, x, 60) - composed(lambda t: 1 - abs(2 * t - 1), x, 60), UNIT, 1),
        (lambda x: relu(square(x) - Fraction(9, 16)), UNIT, 2**38 + 1),
        (lambda x: relu(square(x, relu)), UNIT, 2**40),
    ],
)
def test_pieces_are_maximal(function, domain, count):
    assert xr.prove_pieces(of_one(function), domain).count == count


def test_a_tent_of_another_slope_has_as_many_pieces_as_its_cells():
    network = xr.repeat(of_one(lambda t: tent(t) * "0.95"), 11)
    result = xr.prove_pieces(network, UNIT)
    assert result.certificate.witness.stretches
    assert result.count == xr.regions(network, UNIT).count


def test_states_that_pass_the_limit_leave_it_undecided(monkeypatch):
    monkeypatch.setattr(folding, "MAX_FOLDING_BITS", 4 * 10**6)
    network = xr.repeat(of_one(lambda t: tent(t) * "0.95"), 100)
    for result in xr.prove_pieces(network, UNIT), xr.prove_range(network, UNIT):
        assert result.verdict == "undecided" and "too few pieces fold" in result.statement


def test_a_fault_on_one_piece_in_2_to_the_100_is_found():
    width = Fraction(1, 2**100)
    spike = of_one(lambda x: relu(width / 4 - abs(x - 12345 * width)) * 2**90)
    faulty = xr.sequence(xr.fan_out(TENTS, spike), xr.affine([[1, 2**5]]))
    peak = 1 + Rational(1, 2**7)
    assert ends(xr.prove_range(faulty, UNIT)) == (0, peak)
    assert xr.prove_range(faulty, UNIT, within=UNIT).counterexample == (12345 * width,)
    assert ends(xr.prove_error(faulty, against=TENTS, domain=UNIT)) == (peak - 1, peak - 1)
    faulty = xr.sequence(xr.fan_out(TENTS, spike), xr.affine([[1, 2**20]]))
    network = document_of(xr.prove_pieces(faulty, UNIT))["claim"]["network"]
    for result in (
        xr.prove_pieces(TENTS, UNIT),
        xr.prove_range(TENTS, UNIT, within=UNIT),
        xr.prove_lipschitz(TENTS, UNIT),
        distance(TENTS, "1/2", 1),
    ):
        with pytest.raises(xr.InvalidCertificate):
            replay(altered(document_of(result), {"claim.network": network}))


def test_the_tents_are_far_from_a_shallow_network():
    """Their L_1 distance from the line x is 1/3, to within 2^-100."""
    line, tents = of_one(relu), xr.repeat(of_one(tent), 24)
    assert distance(tents, line, 1, bound="1/4").verdict == "refuted"
    result = distance(tents, "x", 1)
    assert result.verdict == "undecided" and result.lower < Rational(1, 3) < result.upper


def test_constraints_and_pinned_inputs_cut_out_a_line():
    assert xr.prove_pieces(TENTS, UNIT, where="4*x <= 1").count == 2**98
    mean = xr.sequence(xr.affine([["1/2", "1/2"]]), TENTS)
    assert xr.prove_pieces(mean, "1:1,0:1").count == 2**99
    with pytest.raises(xr.InputError, match="in one input, but 2 vary"):
        xr.prove_pieces(mean, UNIT)


@pytest.mark.parametrize(
    ("network", "domain", "count"),
    [
        (TENTS, "R", 2**100 + 2),
        (TENTS, "1/2:inf", 2**99 + 1),
        (of_one(lambda x: relu(5 - relu(x - 10**30))), "0:inf", 3),
        (of_one(lambda x: relu(5 - relu(x - 10**30))), "-inf:1", 1),
    ],
)
def test_pieces_on_unbounded_domains(network, domain, count):
    assert xr.prove_pieces(network, domain).count == count


def test_the_steepest_piece_may_be_far_out():
    far = xr.sequence(
        xr.fan_out(TENTS, of_one(lambda x: relu(x - 10**30))), xr.affine([[1, 2**101]])
    )
    result = xr.prove_lipschitz(far, "R")
    assert ends(result) == (2**101, 2**101)
    with pytest.raises(xr.InvalidCertificate, match="too steep"):
        replay(altered(document_of(result), {"claim.lower": "2^100", "claim.upper": "2^100"}))


def test_a_graph_with_skip_connections_is_folded():
    trace = Trace([(1,)], "float64")
    [t] = trace.inputs
    for _ in range(40):
        t = trace.multiply(trace.minimum(t, trace.subtract(1, t)), 2)
    network = trace.network([t])
    assert xr.prove_pieces(network, UNIT, certificate=xr.prove_pieces(network, UNIT)).count == 2**40
    assert ends(xr.prove_range(network, UNIT)) == (0, 1)
    assert ends(xr.prove_lipschitz(network, UNIT)) == (2**40, 2**40)
    assert ends(distance(network, "1/2", 1)) == (0.25, 0.25)


def test_targets_that_are_no_polynomials():
    """To within 2^-40, the square is x^2, and the tents are uniform on [0, 1] everywhere."""
    lower, upper = ends(distance(of_one(square), "exp(x)", 1))
    assert lower < Rational(math.e - 4 / 3) < upper
    lower, upper = ends(distance(TENTS, "abs(x - 1/2)", 2))
    assert lower**2 < Rational(1, 3) - Rational(1, 4) + Rational(1, 12) < upper**2


def test_the_command_saves_and_replays_its_count(certify):
    xr.save(TENTS, "tents.json")
    ask = "pieces", "tents.json", "--json", "--domain"
    assert json.loads(certify(*ask, "0:1", "-o", "count.json").out)["count"] == 2**100
    assert json.loads(certify(*ask, "0:1", "--from", "count.json").out)["count"] == 2**100
    assert certify(*ask, "0:1/2", "--from", "count.json").status == 4


def test_a_count_may_be_longer_than_python_prints_an_integer(capsys):
    print_json({"count": 10**5000})
    assert capsys.readouterr().out == '{"count":1' + "0" * 5000 + "}\n"


def test_the_sup_error_from_a_linear_formula_is_folded():
    """The tents are 0 at the even multiples of 2^-100, and the last before 0.9 is the worst."""
    worst = Fraction(math.floor(Fraction(9, 10) * 2**99), 2**99)
    assert xr.prove_error(TENTS, "x", domain=("1/3", "0.9"), timeout=20).upper == worst


@pytest.mark.parametrize(
    ("target", "mean", "mean_square"),
    [("sqrt(x)", "2/3", "1/2"), ("x^(-1/8)", "8/7", "4/3"), ("floor(3*x)", 1, "5/3")],
)
def test_a_folded_network_is_compared_with_a_singular_target(target, mean, mean_square):
    """The tents are as good as a uniform variable that is independent of x."""
    tents, square = xr.repeat(of_one(tent), 25), 1 / 3 - Fraction(mean) + Fraction(mean_square)
    result = distance(tents, target, 2, rtol="1/8")
    assert result.lower - 1e-3 <= math.sqrt(square) <= result.upper + 1e-3
    document = document_of(result)
    if leaves := document["witness"]["folded"].get("singular"):
        # A leaf bounds the formula on its own stretch, and no other's.
        moved = {"witness.folded.singular": [[index + 1, leaf] for index, leaf in leaves]}
        with pytest.raises(xr.InvalidCertificate):
            replay(altered(document, moved | {"claim.target": "x^(-1/4)"}))
        for path, value in [
            ("claim.upper", str(result.lower)),
            ("claim.target", "x^(-1/2)"),
            ("claim.lower", str(result.upper)),
        ]:
            with pytest.raises(xr.InvalidCertificate):
                replay(altered(document, {path: value}))
    assert bool(leaves) == ("floor" not in target)
