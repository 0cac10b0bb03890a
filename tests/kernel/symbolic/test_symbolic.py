import random
from fractions import Fraction

import pytest
from support import document_of, reference_outputs, replay

import exact_relu as xr
from exact_relu import InvalidCertificate, between, conserved, equal, integer, relu
from exact_relu.build.products import product, square
from exact_relu.kernel.judgement import Judgement, Proof
from exact_relu.kernel.polynomial import variable
from exact_relu.kernel.symbolic.execution import Lemma, Symbolic

x, y = xr.inputs(2)


def is_max(x, y, top):
    return [equal(top, x + relu(y - x))]


def test_max_is_proved_on_the_whole_plane():
    biggest = xr.Network.of([x, y], [(x + y + relu(x - y) + relu(y - x)) / 2])
    assert xr.prove_contract(biggest, shows=is_max)


def test_a_relu_passed_off_as_a_carry_is_refuted():
    result = xr.prove_contract(xr.Network.of([x, y], [relu(x) + relu(y - x)]), shows=is_max)
    assert result.verdict == "refuted"
    assert result.counterexample[0] < 0


def test_a_false_hint_proves_nothing():
    lie = xr.with_contract(xr.Network.of([x], [relu(x)]), [], lambda x, y: [equal(y, x)])
    assert xr.prove_contract(xr.sequence(lie, lie), shows=lambda x, y: [equal(y, x)]).verdict == (
        "refuted"
    )


def test_a_contract_is_not_used_outside_its_domain():
    result = xr.prove_contract(
        square(3),
        given=lambda x: [between(-2, x, 2)],
        shows=lambda x, y: [between(-1, y - x**2, 1)],
    )
    assert result.verdict == "refuted"


def test_halving_does_not_keep_an_integer_though_both_ends_do():
    halve = xr.repeat(
        xr.Network.of([x], [x / 2]), 3, invariant=lambda x: [between(0, x, 2), integer(x)]
    )
    assert xr.prove_contract(halve).verdict == "refuted"


def test_an_invariant_covers_a_repeat_too_long_to_run():
    turn = xr.repeat(
        xr.Network.of([x, y], [relu(y), relu(x)]),
        10**18,
        invariant=lambda a, b: [between(0, a, 1), between(0, b, 1), conserved(a * b)],
    )
    claim = replay(document_of(xr.prove_contract(turn)))
    assert claim.network.depth == 10**18


def test_a_premise_cannot_refer_to_itself():
    block = xr.Network.of([x], [x]).block
    false = (equal(variable("y", 0), 1),)
    with pytest.raises(InvalidCertificate, match="not an earlier step"):
        Proof([Symbolic((Lemma(0, (), false, 0),))]).establish(Judgement.of(block, (), false))


def test_a_condition_on_the_inputs_cannot_mention_an_output():
    document = document_of(xr.prove_contract(square(2)))
    document["claim"]["given"].append({"value": [["1", ["y0"]]], "hi": "0"})
    with pytest.raises(InvalidCertificate, match="cannot see"):
        replay(document)


def rules(document, name):
    return [step for step in document["witness"]["proof"] if step["rule"] == name]


def blocks(document, name):
    return [block for block in document["claim"]["network"]["blocks"] if block["block"] == name]


@pytest.mark.parametrize(
    "alter",
    [
        lambda d: d["claim"]["shows"][0].update(hi="1/1025"),
        lambda d: d["claim"]["given"][0].update(lo="-2"),
        lambda d: blocks(d, "repeat")[0].update(times=3),
        lambda d: blocks(d, "layers")[2]["layers"][0]["bias"].__setitem__(1, "-1/3"),
        lambda d: rules(d, "invariant")[0]["scaled"][0].update(factor="2"),
        lambda d: rules(d, "invariant")[0].update(scaled=[]),
        lambda d: rules(d, "symbolic")[1]["lemmas"][0].update(block=0),
        lambda d: rules(d, "symbolic")[1]["lemmas"][0].update(block=99),
        lambda d: rules(d, "symbolic")[1]["lemmas"][0]["given"].pop(0),
        lambda d: d["witness"]["proof"].clear(),
        lambda d: rules(d, "symbolic")[0].pop("answers"),
        lambda d: rules(d, "symbolic")[0]["answers"].pop(0),
        lambda d: rules(d, "symbolic")[0]["answers"].extend([None] * 100),
    ],
)
def test_an_altered_certificate_is_invalid(alter):
    document = document_of(xr.prove_contract(product(4)))
    replay(document)
    alter(document)
    with pytest.raises(InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("counterexample", [["1"], ["-3"], ["0", "0"]])
def test_a_refutation_needs_an_admissible_point_that_fails(counterexample):
    refuted = xr.prove_contract(
        xr.Network.of([x], [relu(x)]), lambda x: [between(-2, x, 2)], lambda x, y: [equal(y, x)]
    )
    document = document_of(refuted)
    assert replay(document).verdict == "refuted"
    document["claim"]["counterexample"] = counterexample
    with pytest.raises(InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("seed", range(20))
def test_a_bound_below_a_true_value_is_never_proved(seed):
    chance = random.Random(seed)

    def numbers(count):
        return [chance.randint(-2, 2) for _ in range(count)]

    def step():
        return xr.Network.from_arrays(([numbers(2), numbers(2)], numbers(2)) for _ in range(3))

    network = xr.sequence(step(), xr.parallel(square(1), xr.Network.of([x], [relu(x)])))
    point = [Fraction(chance.randint(-4, 4), 4) for _ in range(2)]
    bound = sum(reference_outputs(network, point)) - Fraction(1, 1000)
    assert not xr.prove_contract(
        network,
        given=lambda a, b: [between(-1, a, 1), between(-1, b, 1)],
        shows=lambda a, b, c, d: [between(None, c + d, bound)],
    )


def test_a_certificate_does_not_depend_on_the_search_that_found_it(monkeypatch):
    document = document_of(xr.prove_contract(product(4)))
    monkeypatch.setattr("exact_relu.search.symbolic.answers.MAX_CASES", 0)
    assert xr.prove_contract(product(4)).verdict == "undecided"
    assert replay(document).verdict == "proved"


def test_answers_still_serve_a_weaker_claim():
    document = document_of(xr.prove_contract(square(2)))
    document["claim"]["shows"][0].update(lo="-1000", hi="1000")
    assert replay(document).verdict == "proved"


def test_the_example_of_the_specification():
    ramp = xr.Network.of([x], [relu(2 * x - 1)])
    proved = xr.prove_contract(
        ramp, lambda x: [between(0, x, 1)], lambda x, y: [between(None, y - x, 0)]
    )
    document = document_of(proved)
    document["witness"]["proof"] = [{"rule": "symbolic", "answers": [None, 1]}]
    assert replay(document).verdict == "proved"
