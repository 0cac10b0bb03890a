import random
from fractions import Fraction

import pytest
from support import document_of, fraction, reference_outputs, replay

import exact_relu as xr
from exact_relu.build.bits import bit_extractor


@pytest.mark.parametrize(("length", "take"), [(0, 0), (1, 1), (5, 0), (5, 2), (6, 6)])
def test_every_short_input_is_split_as_divmod_does(length, take):
    network = xr.extract_bits(length, take).network
    assert network.width <= 9 and network.depth <= 4 * take
    for n in range(2**length):
        leading, rest = divmod(n, 2 ** (length - take))
        expected = [Fraction(rest, 2 ** (length - take)), leading]
        assert reference_outputs(network, [Fraction(n, 2**length)]) == expected


def test_ten_thousand_bits_are_proved_and_evaluate_exactly(certify):
    assert certify("bits", 10_000, "-o", "bits.json").status == 0
    network = xr.check("bits.json").network
    n = random.Random(0).getrandbits(10_000)
    assert list(map(fraction, network([Fraction(n, 2**10_000)]))) == [0, n]


@pytest.mark.parametrize("change", [{"length": 9}, {"take": 4}, {"take": 6}, {"length": 3}])
def test_a_claim_about_other_lengths_is_invalid(change):
    document = document_of(xr.extract_bits(8, 5))
    document["claim"].update(change)
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


def test_an_extractor_for_fewer_bits_is_refuted_on_longer_inputs():
    result = xr.prove_bits(bit_extractor(4), 12, 4)
    assert result.verdict == "refuted"
    assert (result.counterexample[0] * 2**12).denominator == 1


@pytest.mark.parametrize("arguments", [["-1"], [3, "--take", 4], [10**12], ["many"]])
def test_impossible_sizes_are_one_line_errors(certify, arguments):
    outcome = certify("bits", *arguments)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
