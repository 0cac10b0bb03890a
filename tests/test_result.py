from copy import deepcopy
from fractions import Fraction

import numpy as np
import pytest
import sympy

import exact_relu as xr
from exact_relu.prove import range as ranges
from exact_relu.result import consistent, undecided


@pytest.fixture
def third():
    return xr.prove_range(xr.affine([["1/3"]]), (0, 1)).upper


@pytest.mark.parametrize("spec", [".3f", "f", ">9.2f", "+.1%", ",.0f", ".3e", "e", ".4g", ".4"])
def test_a_bound_formats_as_a_float_would(third, spec):
    for scale in 1, -7, 10**6, Fraction(1, 10**7):
        assert format(third * scale, spec) == format(float(scale) / 3, spec)


def test_a_bound_stays_exact(third):
    assert f"{third} {third:>5} {third:.25f}" == "1/3   1/3 0." + "3" * 25
    assert third == Fraction(1, 3) == xr.rational(third) == third != 1 / 3
    assert xr.rational("1/3") == third and {Fraction(1, 3): True}[third]
    assert 1 - third == Fraction(1, 3) + third == xr.rational(2) * third > 0.6
    assert sympy.sympify(third) == sympy.Rational(1, 3) and deepcopy(third) == third
    assert np.array([third], dtype=float)[0] == float(third) == pytest.approx(third)
    assert xr.prove_error(xr.affine([["1/3"]]), "0", domain=(0, 3 * third), bound=third)


@pytest.mark.parametrize(("lower", "upper", "bound"), [(1, None, 0), (2, 1, None), (0, 1, 1)])
def test_an_undecided_result_gives_no_figures_that_would_settle_it(lower, upper, bound):
    found = undecided("sup_error", "time ran out; it is at least 1", lower=lower, upper=upper)
    result = consistent(found, bound)
    assert result.lower is None and "at least" not in result.statement


def test_an_undecided_result_keeps_figures_around_its_bound():
    found = undecided("sup_error", "time ran out", lower=1, upper=3)
    assert consistent(found, 2) is found


def test_an_undecided_range_has_no_low_above_its_high(monkeypatch):
    def climb(question, box, conclude, give_up):
        question.begin(box)
        return give_up({})

    monkeypatch.setattr(ranges, "climb", climb)
    result = xr.prove_range(xr.affine([["2/3"]]), (0, 1))
    assert "as low as ~0.33333333 and as high as ~0.33333333" in result.statement


def test_a_path_stands_for_its_network(tmp_path):
    network, path = xr.identity(1, depth=1), tmp_path / "net.json"
    xr.save(network, path)
    for use in (
        xr.describe,
        xr.prove_size,
        lambda net: xr.prove_range(net, (0, 1)),
        lambda net: xr.prove_error(net, against=net, domain=(0, 1)),
        lambda net: xr.regions(net, (-1, 1)).count,
        lambda net: xr.sum_of(xr.sequence(net, xr.repeat(net, 2)), xr.widen(net, 3))([2]),
        lambda net: xr.fan_out(net, net).outputs + xr.passing(xr.parallel(net, net), 1).inputs,
    ):
        assert repr(use(path)) == repr(use(str(path))) == repr(use(network))
