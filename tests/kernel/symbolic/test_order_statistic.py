from itertools import permutations
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, replay

import exact_relu as xr
from exact_relu import InputError, InvalidCertificate, Network, gadgets, inputs, relu
from exact_relu.kernel.judgement import Judgement, Proof, ProofWitness
from exact_relu.kernel.symbolic.comparators import ranks
from exact_relu.kernel.symbolic.order import Order
from exact_relu.kernel.symbolic.order_statistic import OrderStatistic, Ranked

pairs = st.lists(st.permutations(range(4)).map(lambda p: p[:2]), min_size=3, max_size=12)


def run(comparators, values, rectify=relu):
    values = list(values)
    for i, j in comparators:
        rise = rectify(values[j] - values[i])
        values[i], values[j] = values[i] + rise, values[j] - rise
    return values


def circuit(comparators, count):
    values = inputs(count)
    return Network.of(values, run(comparators, values))


def claim(network, *claimed):
    Order(network.block, claimed).verify(ProofWitness(Proof([OrderStatistic()])))


@given(pairs, st.booleans())
def test_the_ranks_of_a_circuit_are_those_that_every_permutation_shows(comparators, sorts):
    comparators += [(0, 1), (2, 3), (0, 2), (1, 3)] * sorts
    runs = [run(comparators, order, lambda v: max(v, 0)) for order in permutations(range(4))]
    expected = [4 - seen[0] if len(set(seen)) == 1 else None for seen in zip(*runs, strict=True)]
    assert list(ranks(circuit(comparators, 4).block)) == expected


def test_a_bubble_sort_and_a_flattened_parallel_are_recognised():
    bubble = [(i, i + 1) for end in range(9, 0, -1) for i in range(end)]
    assert ranks(circuit(bubble, 10).block) == tuple(range(1, 11))
    nested = xr.sequence(xr.parallel(gadgets.maximum(8), xr.identity()), gadgets.maximum())
    assert ranks(Network.from_layers(nested.layers).block) == (1,)


def test_a_maximum_that_is_right_only_for_positive_inputs_is_refuted():
    x, y = inputs(2)
    network = Network.of([x, y], [relu(x) + relu(y - x)])
    with pytest.raises(InvalidCertificate, match="cannot show"):
        claim(network, 1)
    result = xr.prove_order(network, 1)
    assert (result.verdict, result.counterexample) == ("refuted", (-1, -1))
    assert replay(document_of(result)).verdict == "refuted"


def test_agreeing_on_zeros_and_ones_is_not_enough():
    x, y = inputs(2)
    for wrong in x + relu(y - x) + relu(x - 1), x + relu(2 * y - 2 * x - 1), 1 - relu(1 - x - y):
        network = Network.of([x, y], [wrong])
        assert [network([a, b]) for a in (0, 1) for b in (0, 1)] == [[0], [1], [1], [1]]
        assert ranks(network.block) == (None,)
        assert xr.prove_order(network, 1).verdict == "refuted"


def test_an_ignored_input_a_scale_or_a_missing_comparator_is_caught():
    x, y, z = inputs(3)
    assert ranks(Network.of([x, y, z], [x + relu(y - x), z]).block) == (None, None)
    assert ranks(Network.of([x, y], [2 * x + relu(2 * y - 2 * x)]).block) == (None,)
    nearly = circuit([(0, 1), (2, 3), (0, 2), (1, 3)], 4)
    assert ranks(nearly.block) == (1, None, None, 4)
    assert xr.prove_order(nearly, [1, 2, 3, 4]).verdict == "refuted"


def test_a_true_claim_that_is_not_made_of_comparators_is_proved_by_its_cells():
    x, y = inputs(2)
    network = Network.of([x, y], [x + relu(y - x) + relu(-abs(x) - 1)])
    assert xr.prove_order(network, 1)


@pytest.mark.parametrize("claimed", [[2], [4], [0], [6], [], [3, 3]])
def test_an_altered_rank_is_invalid(claimed):
    document = document_of(gadgets.prove(gadgets.median(5)))
    document["claim"]["ranks"] = claimed
    with pytest.raises(InvalidCertificate):
        replay(document)


def test_any_altered_weight_of_a_sorter_is_invalid():
    result, chance = gadgets.prove(gadgets.sorter(5)), Random(0)
    for _ in range(25):
        document = document_of(result)
        weight = chance.choice(chance.choice(document["claim"]["network"]["layers"])["weights"])
        weight[2] = str(2 * int(weight[2]))
        with pytest.raises(InvalidCertificate):
            replay(document)


@pytest.mark.parametrize("point", [["1", "2"], ["1"]])
def test_a_false_counterexample_is_invalid(point):
    x, y = inputs(2)
    document = document_of(xr.prove_order(Network.of([x, y], [relu(x) + relu(y - x)]), 1))
    document["claim"]["counterexample"] = point
    with pytest.raises(InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("condition", [Ranked(-1, 1), Ranked(1, 1), xr.between(0, 0, 0)])
def test_other_goals_are_refused(condition):
    with pytest.raises(InvalidCertificate):
        Proof([OrderStatistic()]).establish(Judgement.of(gadgets.maximum().block, (), (condition,)))


def test_too_many_vectors_are_refused_and_never_proved(monkeypatch):
    monkeypatch.setattr("exact_relu.kernel.symbolic.comparators.MAX_VECTORS", 10)
    assert gadgets.prove(gadgets.sorter(12)).verdict == "undecided"


def test_too_many_inputs_are_refused_before_any_work():
    with pytest.raises(xr.OutOfBudget, match="65,536 inputs"):
        ranks(xr.select(10**7, [0]).block)


def test_ranks_that_make_no_sense_are_input_errors():
    with pytest.raises(InputError, match="rank is not from 1"):
        xr.prove_order(gadgets.maximum(), 3)
    with pytest.raises(InputError, match="say which `ranks`"):
        xr.prove_order(xr.affine([[1, 1]]))
