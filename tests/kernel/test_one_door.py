"""Whatever a search does to what it holds in memory, a false claim is not proved."""

import dataclasses

import pytest
from smt import seeded_network

import exact_relu as xr
from exact_relu.kernel.affine import Affine
from exact_relu.kernel.budget import _caches
from exact_relu.kernel.certificate import Theorem, verify
from exact_relu.kernel.linear.dual import graph_of
from exact_relu.kernel.numbers import ZERO


def never_false(ask, truth):
    """The job fails, is undecided, or gives the true bounds."""
    try:
        result = ask()
    except xr.InvalidCertificate:
        return True
    return not result or (result.lower <= truth.lower and truth.upper <= result.upper)


def test_emptying_the_graph_that_a_search_bounds_proves_no_false_range():
    truth = xr.prove_range(seeded_network(1, [4, 10, 10, 1], denominator=10), (-1, 1))
    network = seeded_network(1, [4, 10, 10, 1], denominator=10)
    graph_of(network.block, False).nodes[-1].weights.floats[:] = 0
    with pytest.raises(xr.InvalidCertificate):
        xr.prove_range(network, (-1, 1))
    assert never_false(lambda: xr.prove_range(network, (-1, 1)), truth)


@pytest.mark.parametrize(
    "ask",
    [
        lambda net: xr.prove_range(net, (-1, 1)),
        lambda net: xr.prove_error(net, "x*y", domain=(-1, 1)),
        lambda net: xr.prove_error(net, "x*y", domain=(-1, 1), norm=2, rtol="1/100"),
        lambda net: xr.prove_lipschitz(net, (-1, 1)),
    ],
)
def test_a_flattening_that_a_search_has_spoilt_proves_nothing_false(ask):
    def fresh():
        return xr.sequence(seeded_network(2, [2, 4, 4, 1], denominator=10), xr.affine([[3]], [0]))

    truth, network = ask(fresh()), fresh()
    *hidden, last = network.block.layers
    network.block.layers = (*hidden, Affine(last.inputs, ((),), (ZERO,)))
    assert never_false(lambda: ask(network), truth)


def test_a_check_neither_reads_nor_fills_the_caches_of_searches(monkeypatch):
    data = xr.prove_error(
        seeded_network(3, [4, 6, 1], denominator=10), 0, domain=(0, 1)
    ).certificate.data

    def poisoned(*_):
        raise AssertionError("a search's cache was used")

    shared = _caches.get()
    assert shared
    for function in list(shared):
        monkeypatch.setitem(shared, function, poisoned)
    verify(data)
    assert set(shared.values()) == {poisoned}


def test_only_the_kernel_makes_a_theorem_and_only_a_theorem_a_verdict():
    result = xr.prove_range(xr.identity(1), (0, 1))
    with pytest.raises(TypeError):
        Theorem(result.certificate, object())
    with pytest.raises(ValueError, match="seal"):
        dataclasses.replace(result.theorem, certificate=result.certificate)
    with pytest.raises(TypeError):
        xr.Result("proved", "range", "anything")
    with pytest.raises(TypeError):
        dataclasses.replace(result, verdict="refuted")
