import json
from random import Random

import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu import InputError, InvalidCertificate, Network, between, inputs, rational, relu
from exact_relu.kernel.certificate import Certificate
from exact_relu.kernel.judgement import Judgement, Proof
from exact_relu.kernel.linear.sweep import Sweep, integers, looked_up
from exact_relu.kernel.polynomial import variable
from exact_relu.kernel.tables import Table

X, Y = variable("x", 0), variable("y", 0)


def sweep(network, given, *shows):
    Proof([Sweep()]).establish(Judgement.of(network.block, tuple(given), shows))


def bump():
    """Zero at every integer, and 1 at 1/2."""
    [x] = inputs(1)
    return Network.of([x], [relu(1 - abs(2 * x - 1))])


@pytest.fixture(scope="module")
def stored():
    chance = Random(0)
    return xr.lookup([chance.randint(-2, 2) for _ in range(200)])


def test_a_sweep_is_not_a_bound_on_the_real_interval():
    sweep(bump(), integers(0, 5), between(0, Y, 0))
    with pytest.raises(InvalidCertificate, match="given to be an integer"):
        sweep(bump(), [between(0, X, 5)], between(0, Y, 0))
    with pytest.raises(InvalidCertificate, match="given to be an integer"):
        sweep(bump(), [between(0, X, 5), xr.integer(2 * X)], between(0, Y, 0))


def test_linear_conditions_are_decided_up_to_both_ends():
    [x] = inputs(1)
    network = Network.of([x], [relu(x / 2 - "3/4")])
    given = [between("-1/2", X, "9/2"), xr.integer(X)]
    sweep(network, given, between(0, Y, "5/4"), between(None, Y - X, 0))
    with pytest.raises(InvalidCertificate, match="x0 = 4"):
        sweep(network, given, between(0, Y, "6/5"))
    with pytest.raises(InvalidCertificate, match="x0 = 0"):
        sweep(network, given, between("1/9", X - Y, None))


@pytest.mark.parametrize(
    ("network", "given", "shows"),
    [
        (bump(), integers(0, 5), between(0, Y * X, 0)),
        (bump(), integers(0, 5), between(0, variable("y", 1), 0)),
        (bump(), integers(0, 5), between(0, variable("x", 1), 9)),
        (bump(), integers(0, 5), xr.equal(Y, Table({9: 1}).at(X + 4))),
        (bump(), integers(0, 5), "anything"),
        (bump(), [between(0, X, None), xr.integer(X)], between(0, Y, 0)),
        (bump(), [between("1/4", X, "3/4"), xr.integer(X)], between(0, Y, 0)),
        (xr.identity(2), integers(0, 5), between(0, Y, 5)),
    ],
)
def test_other_goals_are_refused(network, given, shows):
    with pytest.raises(InvalidCertificate):
        sweep(network, given, shows)


def test_entries_outside_the_range_or_between_integers_are_never_read():
    sweep(bump(), integers(0, 5), *looked_up([Table({-1: 3, "1/2": 7, 6: 1})]))


def test_equal_second_differences_are_not_enough():
    [n] = inputs(1)
    for wrong, index in (n + 1, 1), (2 * n - 1, 5), (n + relu(n - "9/2"), 5):
        result = xr.prove_lookup(Network.of([n], [wrong]), [1, 2, 3, 4, 5])
        assert (result.verdict, result.counterexample) == ("refuted", (index,))
        assert replay(document_of(result)).verdict == "refuted"


@pytest.mark.parametrize("place", [0, 70, -1])
def test_one_changed_or_missing_entry_is_caught(stored, place):
    changed, missing = document_of(stored), document_of(stored)
    entry = changed["claim"]["table"][place]
    entry[1] = str(int(entry[1]) + 1)
    del missing["claim"]["table"][place]
    for document in changed, missing:
        with pytest.raises(InvalidCertificate, match=f"x0 = {entry[0]}$"):
            replay(document)


def test_a_changed_weight_is_caught_exactly_when_it_changes_an_output(stored):
    chance, caught = Random(1), 0
    for _ in range(15):
        document = document_of(stored)
        layers = document["claim"]["network"]["blocks"][0]["layers"]
        weight = chance.choice(chance.choice(layers)["weights"])
        weight[2] = str(rational(weight[2]) + rational("1/7"))
        altered = Network(Certificate.read(json.dumps(document).encode()).claim.network)
        if all(altered([n]) == stored.network([n]) for n in range(1, 201)):
            replay(document)
        else:
            caught += 1
            with pytest.raises(InvalidCertificate):
                replay(document)
    assert caught >= 10


@pytest.mark.parametrize("length", ["0", "-3", "3/2", "100", "2^5000", "1000"])
def test_a_changed_length_is_caught(length):
    document = document_of(xr.lookup([0] * 150 + [1, 2]))
    document["claim"]["length"] = length
    with pytest.raises(InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("point", [["2"], ["0"], ["5/2"], ["9"], [], ["3", "3"]])
def test_a_false_counterexample_is_invalid(point):
    document = document_of(xr.prove_lookup(xr.affine([[1]], [1]), [2, 3, 0]))
    document["claim"]["counterexample"] = point
    with pytest.raises(InvalidCertificate):
        replay(document)


def test_a_lookup_has_one_input_and_one_output():
    with pytest.raises(InputError, match="1 input and 1 output"):
        xr.prove_lookup(xr.identity(2), [1])
