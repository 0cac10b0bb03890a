"""Published constructions, proved or refuted with no hints, however they are written."""

from fractions import Fraction

import pytest
from deep_constructions import multiplier
from support import altered, document_of, reference_outputs, replay

import exact_relu as xr
from exact_relu import Network, between, equal, floor, integer, relu
from exact_relu.search.symbolic.guesses import doublings

[x] = xr.inputs(1)
t, s = xr.inputs(2)
HALF = Fraction(1, 2)
COSINE = "2*(1 - cos(x))"


def tent(value):
    return 2 * relu(value) - 4 * relu(value - HALF)


def squared(value, steps, wrong=None):
    """Yarotsky's sum. It errs by 4^-(steps + 1)."""
    total = value
    for k in range(1, steps + 1):
        value = tent(value)
        total -= value / 4 ** (k + (k == wrong))
    return total


def repeated_square(steps):
    step = Network.of([t, s], [tent(t), 4 * relu(s) - tent(t)])
    last = Network.of([t, s], [s / 4**steps])
    return xr.sequence(Network.of([x], [x, x]), xr.repeat(step, steps), last)


def digit(value, base, width):
    edges = (Fraction(j, base) for j in range(1, base))
    return sum((relu(value - edge + width) - relu(value - edge)) / width for edge in edges)


def reader(base, widths, repeat=False):
    """Bartlett, Harvey, Liaw and Mehrabian's extractor, with ramps of these widths."""
    digits = [digit(t, base, width) for width in widths]
    steps = [Network.of([t, s], [base * t - d, base * s + d]) for d in digits]
    body = [xr.repeat(steps[0], len(steps))] if repeat else steps
    return xr.sequence(Network.of([x], [x, 0]), *body)


@pytest.mark.parametrize(
    ("network", "steps"),
    [
        (repeated_square(200), 200),
        (Network.from_layers(repeated_square(13).layers), 13),
        (Network.of([x], [squared(x, 40)]), 40),
    ],
)
def test_the_square_has_its_exact_error(network, steps):
    result = xr.prove_error(network, "x^2", domain=(0, 1))
    assert result
    assert result.lower == result.upper == Fraction(1, 4 ** (steps + 1))


def test_a_product_of_three_squares_errs_twice_as_much():
    a, b, c = xr.inputs(3)
    squares = xr.parallel(*[repeated_square(40)] * 3)
    total = Network.of([a, b, c], [2 * a - b / 2 - c / 2])
    product = xr.sequence(Network.of([t, s], [(t + s) / 2, t, s]), squares, total)
    result = xr.prove_error(product, "x*y", domain=(0, 1))
    assert result
    assert result.lower == result.upper == Fraction(2, 4**41)


def test_one_wrong_weight_refutes_the_bound():
    network = Network.of([x], [squared(x, 20, wrong=18)])
    result = xr.prove_error(network, "x^2", domain=(0, 1), bound="4^-21")
    [point], [value] = result.counterexample, reference_outputs(network, result.counterexample)
    assert abs(value - point**2) > Fraction(1, 4**21)


def test_the_distance_from_an_analytic_target_is_enclosed():
    result = xr.prove_error(repeated_square(40), COSINE, domain=(0, 1))
    assert result
    assert 0.0806045 < result.lower <= 0.08060461174 <= result.upper < 0.0806047  # 2 cos 1 - 1


@pytest.mark.parametrize("repeat", [True, False])
def test_bits_are_extracted_only_by_narrow_ramps(repeat):
    narrow, wide = (reader(4, [Fraction(k, 2**20)] * 10, repeat) for k in (1, 3))
    assert xr.prove_bits(narrow, 20)
    assert xr.prove_bits(wide, 20).verdict == "refuted"


def test_a_ramp_that_is_wide_in_one_step_is_found():
    widths = [Fraction(3 * 2**k if k == 7 else 1, 2**40) for k in range(10)]
    assert xr.prove_bits(reader(2, widths), 40, take=10).verdict == "refuted"


def test_an_input_selects_a_bit():
    """Shen, Yang and Zhang's network, as flat layers."""
    rest, chosen = t, 0
    for j in range(1, 7):
        bit = digit(rest, 2, Fraction(1, 64))
        rest = 2 * rest - bit
        chosen += relu(bit + relu(s - j + 1) - 2 * relu(s - j) + relu(s - j - 1) - 1)
    result = xr.prove_contract(
        Network.of([t, s], [chosen]),
        lambda x, k: [between(0, x, "63/64"), integer(64 * x), between(1, k, 6), integer(k)],
        lambda x, k, y: [equal(y, floor(x * 2**k) - 2 * floor(x * 2 ** (k - 1)))],
    )
    assert result
    assert document_of(result)["witness"]["proof"][-1]["rule"] == "regroup"


def test_the_range_of_sawteeth_in_two_inputs():
    teeth = xr.repeat(Network.of([x], [tent(x)]), 30)
    network = xr.sequence(xr.parallel(teeth, teeth), Network.of([t, s], [t - 2 * s]))
    result = xr.prove_range(network, (0, 1))
    assert (result.verdict, result.lower, result.upper) == ("proved", -2, 1)


def test_a_network_with_no_parallel_neurons_is_left_alone():
    layer = [[1, 2, 3], [2, -1, 1], [3, 1, -2]], [0, 1, -1]
    assert doublings(Network.from_arrays([layer] * 30)) == 0


def test_regrouping_needs_the_very_same_layers():
    network = Network.of([x], [squared(x, 12)])
    document = document_of(xr.prove_error(network, "x^2", domain=(0, 1)))
    assert document["witness"]["proof"][-1]["rule"] == "regroup"
    # This one is right up to 10^9, and the claim's domain goes beyond.
    far = Network.of([x], [relu(x) + relu(x - 10**9)])
    true = xr.prove_contract(
        Network.of([x], [relu(x)]), lambda x: [between(0, x, None)], lambda x, y: [equal(y, x)]
    )
    false = document_of(true)
    step = {"rule": "regroup", "network": false["claim"]["network"], "premise": 0}
    false["witness"]["proof"].append(step)
    assert replay(false).verdict == "proved"
    false["claim"]["network"] = document_of(xr.prove_size(far, depth=1))["claim"]["network"]
    for forged in (false, altered(document, {"claim.network.layers.5.bias.1": "-1/3"})):
        forged["claim"] |= {"lower": "0"} if "lower" in forged["claim"] else {}
        with pytest.raises(xr.InvalidCertificate, match="other layers"):
            replay(forged)


@pytest.mark.parametrize(
    "changes",
    [
        {"claim.upper": "0.0806"},
        {"claim.target": "2*(1 - cos(x)) - x/1000"},
        {"witness.proof.-1.stand_ins.0.distance": "0.08"},
        {"witness.proof.-1.stand_ins.0.distance": "1"},
        {"witness.proof.-1.stand_ins.0.polynomial": [["0.95", ["x0", "x0"]]]},
        {"witness.proof.-1.stand_ins.0.polynomial": [["1", ["y0"]]]},
        {"witness.proof.-1.stand_ins": []},
    ],
)
def test_a_false_comparison_is_rejected(changes):
    document = document_of(xr.prove_error(xr.gadgets.square(20), COSINE, domain=(0, 1)))
    last = str(len(document["witness"]["proof"]) - 1)
    changes = {path.replace("-1", last): value for path, value in changes.items()}
    with pytest.raises(xr.InvalidCertificate, match=r"compare|symbolic"):
        replay(altered(document, {"claim.lower": "0", **changes}))


@pytest.mark.parametrize("repeat", [False, True])
def test_a_cell_is_found_for_every_real_input_outside_the_gaps(repeat):
    def asked(width):
        gap = Fraction(1, 10**9)
        return xr.prove_contract(
            reader(3, [width * gap] * 12, repeat),
            lambda x: [between(0, x, 1 - gap), between(0, xr.frac(3**12 * x), 1 - gap * 3**12)],
            lambda x, rest, cell: [equal(cell, floor(3**12 * x))],
            timeout=20,
        )

    assert asked(1).statement.endswith("the outputs y satisfy y1 = floor(531441*x0)")
    assert asked(2).verdict == "refuted"


def test_a_lattice_is_followed_through_values_that_are_no_digits():
    rest, parity = x, 0 * x
    for _ in range(30):
        bit = digit(rest, 2, HALF**30)
        rest, parity = 2 * rest - bit, abs(parity - bit)
    assert xr.prove_contract(
        Network.of([x], [parity]),
        lambda x: [between(0, x, 1 - HALF**30), integer(x * 2**30)],
        lambda x, parity: [between(0, parity, 1), integer(parity)],
        timeout=20,
    )


def test_a_quantity_may_be_kept_only_by_a_whole_step():
    assert multiplier(14)
