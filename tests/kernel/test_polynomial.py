"""A check may meet atoms that a search interned, so nothing a search does may change one."""

from copy import deepcopy
from operator import setitem

import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.kernel.polynomial import Atom, Polynomial, frac, relu, variables
from exact_relu.kernel.tables import Table

x, y = variables("x", 2)


@pytest.mark.parametrize(
    "slip",
    [
        lambda kink: setattr(kink, "argument", x),
        lambda kink: delattr(kink, "argument"),
        lambda kink: setattr(kink.argument, "terms", x.terms),
        lambda kink: setitem(kink.argument.terms, (), ZERO),
        lambda kink: kink.polynomial.terms.clear(),
        lambda kink: kink.argument.atoms.clear(),
        lambda kink: kink.argument.monomials.reverse(),
    ],
)
def test_a_slip_in_a_search_does_not_reach_a_check(slip):
    [kink], [t] = relu(x - 1).atoms, xr.inputs(1)
    network = xr.Network.of([t], [xr.relu(t - 1)])
    document = document_of(xr.prove_contract(network, [], lambda x, y: [xr.between(0, y, None)]))
    document["claim"]["shows"] = [{"value": [["1", ["y0"]], ["-1", ["x0"]]], "lo": "0"}]
    with pytest.raises((AttributeError, TypeError)):
        slip(kink)
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_a_table_cannot_be_changed_through_its_atom_or_its_source():
    source = {1: 5}
    [entry] = Table(source).at(x).atoms
    source[1] = 6
    with pytest.raises(TypeError):
        entry.detail.entries[1] = 7
    with pytest.raises(AttributeError):
        entry.detail.hull = ZERO, ZERO
    assert entry.detail.entries == {1: 5}


def test_a_float_that_equals_a_rational_is_not_interned_in_its_place():
    inexact = Atom("frac", Polynomial({x.atoms: 0.4375}))
    [atom] = frac(x * 7 / 16).atoms
    assert atom is inexact
    assert type(atom.argument.leading) is Rational


def test_atoms_are_in_the_order_that_the_specification_gives():
    terms = [x, y, Table({1: 2}).at(y), Table({1: 3}).at(y), frac(x), frac(2 * x), relu(x)]
    terms += [relu(x - 1), relu(x + 1), relu(y), relu(y - x), relu(x * x), frac(relu(x))]
    assert [atom.polynomial for atom in sum(reversed(terms)).atoms] == terms


def test_a_copy_such_as_a_worker_gets_is_equal():
    p = relu(Table({1: 2}).at(x) - y) * x
    assert deepcopy(p) == p
