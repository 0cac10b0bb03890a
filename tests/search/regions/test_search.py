"""The walk in floats must give the kernel's patterns, in the kernel's order."""

import random
from fractions import Fraction
from math import isqrt, ulp

import pytest
from gmpy2 import prev_prime
from hypothesis import given
from small_networks import degenerate_problems, gaussian_network, integer_arrays

import exact_relu as xr
from exact_relu.kernel.linear.cells import Walk
from exact_relu.kernel.linear.subtrees import walk_on
from exact_relu.kernel.numbers import Rational
from exact_relu.network.constraints import constrained
from exact_relu.network.domain import as_domain
from exact_relu.search.regions import floats, search
from exact_relu.search.regions.search import Search


def agreed_count(network, domain=(-1, 1), where=None):
    given = constrained(as_domain(domain, network.inputs), where)
    job = Search(network.block, given.box, given.where)
    job.uses_floats = job.suits_floats
    cells = walk_on(network.block, given.box, given.where).cells()
    exact = [cell.pattern.to_bytes(job.size, "little") for cell in cells]
    assert b"".join(job.ordered()) == b"".join(exact)
    return len(exact)


def test_floats_walk_what_constraints_leave():
    network = gaussian_network((3, 8, 8, 1))
    assert (
        0
        < agreed_count(network, (-1, 2), ["x + y + z <= 1/3", "x >= y"])
        < agreed_count(network, (-1, 2))
    )


@pytest.fixture
def kernel_cuts(monkeypatch):
    """How many cuts the kernel makes while the search counts a network's regions."""

    def count(network):
        calls, children = [], Walk.children
        with monkeypatch.context() as patch:
            patch.setattr(Walk, "children", lambda *given: calls.append(1) or children(*given))
            xr.regions(network, (-1, 1))
        return len(calls)

    return count


@pytest.mark.parametrize(
    "shape",
    [(1, 30, 30, 1), (2, 70, 5, 1), (2, 9, 70, 3, 2), (3, 8, 8, 1), (4, 6, 6, 1), (6, 7, 1)],
)
def test_floats_alone_settle_a_generic_network(shape, kernel_cuts):
    network = gaussian_network(shape)
    assert agreed_count(network) > 20
    assert kernel_cuts(network) == 0


def test_floats_alone_settle_mirrored_and_carried_neurons(kernel_cuts):
    x, y = xr.inputs(2)
    first = [abs(a * x + b * y - c) for a, b, c in [(3, 1, "0.3"), (1, -4, "0.7"), (2, 7, "1.1")]]
    network = xr.Network.of([x, y], [abs(first[0] - first[1] * "0.9" - "0.17") + first[2]])
    assert agreed_count(network) > 7
    assert kernel_cuts(network) == 0


@given(degenerate_problems(most_inputs=5))
def test_ties_lose_no_region(problem):
    arrays, box = problem
    assert agreed_count(xr.Network.from_arrays(arrays), box) >= 1


@pytest.mark.parametrize("unit", [Fraction(1, 4), Fraction(1, 10), Fraction(3**20, 2**31)])
@pytest.mark.parametrize("shape", [(1, 9, 9, 1), (2, 12, 9, 6, 1), (3, 7, 6, 1), (4, 7, 3, 1)])
def test_floats_alone_settle_weights_on_a_grid(shape, unit, kernel_cuts):
    arrays = integer_arrays(shape, random.Random(0), 2)
    network = xr.Network.from_arrays(
        ([[w * unit for w in row] for row in rows], [b * unit**depth for b in bias])
        for depth, (rows, bias) in enumerate(arrays, 1)
    )
    assert agreed_count(network) == agreed_count(xr.Network.from_arrays(arrays)) > 3
    assert kernel_cuts(network) == 0


def test_floats_alone_settle_a_network_with_no_biases(kernel_cuts):
    layers = gaussian_network((3, 7, 7, 1)).layers
    network = xr.Network.from_arrays(([[w for _, w in r] for r in a.rows], None) for a in layers)
    assert agreed_count(network) > 50
    assert kernel_cuts(network) == 0


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_value_that_the_first_primes_divide_is_not_zero(count):
    # The third line misses (0, 0) by the product of those primes, over a far longer number.
    product, prime = 1, isqrt(2**52 // 3)
    for _ in range(count):
        product *= (prime := int(prev_prime(prime)))
    bias = [0, 0, Fraction(product, 2 ** (product.bit_length() + 70))]
    network = xr.Network.from_arrays([([[1, 0], [0, 1], [1, 1]], bias), ([[1] * 3], [0])])
    assert agreed_count(network) == 7


@pytest.mark.parametrize(
    ("seconds", "done", "compiles"), [(9, 0.001, False), (11, 0.9, False), (11, 0.1, True)]
)
def test_a_job_waits_for_the_compiler_no_longer_than_it_has_run(
    monkeypatch, seconds, done, compiles
):
    monkeypatch.setattr(search, "is_cached", lambda: False)
    monkeypatch.setattr(search, "_kernel_seconds", 0.0)
    assert search._worth_floats(seconds, done) == compiles


@pytest.mark.parametrize("bits", [20, 36, 44, 48, 52, 54, 60, 90])
@pytest.mark.parametrize("shape", [(1, 6, 6, 6, 1), (2, 6, 6, 1), (3, 5, 4, 1)])
def test_ties_that_are_broken_at_the_level_of_rounding_errors(shape, bits):
    generator = random.Random(bits)

    def nudged(values):
        return [Fraction(v, 3) + Fraction(generator.randint(-9, 9), 7 << bits) for v in values]

    for _ in range(3):
        arrays = integer_arrays(shape, generator, 2)
        agreed_count(xr.Network.from_arrays((map(nudged, w), nudged(b)) for w, b in arrays))


@pytest.mark.parametrize("bits", [10, 25, 35, 45, 50])
def test_nearly_parallel_lines_through_nearly_one_point(bits):
    generator, tiny = random.Random(bits), Fraction(1, 2**bits)
    for _ in range(10):
        tilts = [tiny * generator.randint(1, 999) / 999 for _ in range(3)]
        rows = [[Fraction(1, 3) + tilt, Fraction(2, 7)] for tilt in tilts] + [[1, 0]]
        nudges = [Fraction(generator.randint(-9, 9), 2**58) for _ in rows]
        bias = [nudge - a / 5 - b / 11 for (a, b), nudge in zip(rows, nudges, strict=True)]
        bias[-1] = Fraction(-1, 5) + Fraction(generator.randint(-9, 9), 2 ** (58 - bits))
        agreed_count(xr.Network.from_arrays([(rows, bias), ([[1] * 4], [0])]))


@pytest.mark.parametrize(
    "powers", [(-1100, 0, 0), (-530, -530, 0), (-290, -20, 290), (250, 250, 0), (1100, -1100, 0)]
)
def test_scaling_layers_to_the_ends_of_the_float_range_changes_nothing(powers):
    network, total, arrays = gaussian_network((2, 5, 5, 5, 1)), Rational(1), []
    for layer, power in zip(network.layers, [*powers, 0], strict=True):
        total *= (scale := Rational(2) ** power)
        arrays.append(
            ([[w * scale for _, w in row] for row in layer.rows], [b * total for b in layer.bias])
        )
    assert agreed_count(xr.Network.from_arrays(arrays)) == agreed_count(network)


def test_a_domain_narrower_than_a_float_far_from_zero():
    [x] = xr.inputs(1)
    network = xr.Network.of([x], [xr.relu(x - 10**30 - Fraction(1, 10**30))])
    assert agreed_count(network, (10**30, 10**30 + Fraction(2, 10**30))) == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EFFORT", 9000),
        ("MAX_DEPTH", 4),
        ("MAX_VERTICES", 64),
        ("PATTERN_WORDS", 5),
        ("MAX_FACETS", 5),
    ],
)
def test_a_full_buffer_loses_no_region(monkeypatch, name, value):
    monkeypatch.setattr(floats, name, value)
    assert agreed_count(gaussian_network((3, 7, 7, 1))) > 100


def test_a_polygon_with_more_sides_than_a_word_has_bits():
    ts = [Fraction(k, 23) + Fraction(1, 977) for k in range(-20, 21)]
    rows = [[s * (1 - t * t) / (1 + t * t), 2 * t / (1 + t * t)] for t in ts for s in (1, -1)]
    network = xr.Network.from_arrays([(rows, ["-0.97"] * 82), ([[1] * 82], [0])])
    assert len(xr.regions(network, (-1, 1)).locate([0, 0]).vertices) > 64
    agreed_count(network)


def test_a_rational_becomes_a_float_within_one_unit_in_the_last_place():
    generator = random.Random(0)
    for _ in range(300):
        top, bottom = (generator.getrandbits(generator.randint(1, 900)) + 1 for _ in range(2))
        value = float(Rational(top, bottom))
        assert abs(Fraction(value) - Fraction(top, bottom)) <= ulp(value)
