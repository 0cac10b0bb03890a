from dataclasses import replace
from math import ceil, log2, sqrt
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference_outputs

import exact_relu as xr
from exact_relu import InputError
from exact_relu.build.lookup import lookup_depth, lookup_network
from exact_relu.build.lookups.paper_lookup import Parameters, assemble, split
from exact_relu.build.lookups.sparse_codes import LargeNorm, SmallNorm

METHODS = ["compact", "paper"]
sparse = st.dictionaries(st.integers(1, 40), st.integers(-30, 30).filter(bool))


def scattered(length, norm, seed=0):
    chance, sizes = Random(seed), {}
    for _ in range(norm):
        index = chance.randint(1, length)
        sizes[index] = sizes.get(index, 0) + 1
    return {index: size * chance.choice((1, -1)) for index, size in sizes.items()}


def plain_depth(entries, length):
    """One neuron for each non-zero second difference, 15 to a layer."""
    near = {n for index in entries for n in (index - 1, index, index + 1) if 1 < n < length}
    bends = [entries.get(n - 1, 0) + entries.get(n + 1, 0) != 2 * entries.get(n, 0) for n in near]
    return ceil(sum(bends) / 15)


def assert_stores(result, entries, indices):
    assert result
    assert result.network.width <= 17
    for index in indices:
        assert reference_outputs(result.network, [index]) == [entries.get(index, 0)]


@pytest.mark.parametrize("method", METHODS)
@given(st.lists(st.integers(-6, 6) | st.just(0), min_size=1, max_size=40))
@settings(max_examples=15)
def test_signed_entries_are_stored(method, values):
    entries = dict(enumerate(values, 1))
    assert_stores(xr.lookup(values, method=method), entries, [1, len(values) // 2 + 1, len(values)])


@given(st.randoms(use_true_random=True), st.sampled_from([1, 2, 30, 10**6]), st.integers(0, 2))
def test_compact_is_narrow_integral_predicted_and_no_deeper_than_plain(chance, gap, kind):
    draw = [
        lambda: chance.randint(-2, 2),
        lambda: chance.randint(0, 200),
        lambda: int(chance.paretovariate(0.5)) * chance.choice((1, -1)),
    ][kind]
    entries, length = {}, 0
    for _ in range(chance.randint(1, 300)):
        length += chance.randint(1, gap)
        entries[length] = draw()
    result = xr.lookup(entries, length, arithmetic="real")
    assert_stores(result, entries, [1, length, chance.choice(list(entries))])
    network = result.network
    assert network.depth <= lookup_depth(entries, length) <= plain_depth(entries, length)
    assert all(w.denominator == 1 for layer in network.layers for row in layer.rows for _, w in row)


@pytest.mark.parametrize("method", METHODS)
@given(st.lists(st.integers(-(10**100), 10**100), min_size=1, max_size=12))
@settings(max_examples=5)
def test_entries_of_a_hundred_digits(method, values):
    values = [*values, 10**100 - 1]
    assert_stores(xr.lookup(values, method=method), dict(enumerate(values, 1)), [1, len(values)])


def test_huge_entries_among_many_small_ones_do_not_deepen_the_rest():
    entries = scattered(3000, 2000) | {5: 10**100, 2999: -(10**100)}
    result = xr.lookup(entries, 3000)
    assert_stores(result, entries, [4, 5, 6, 2999])
    assert result.network.depth <= lookup_depth(scattered(3000, 2000), 3000) + 3


@pytest.mark.parametrize("method", METHODS)
@given(st.dictionaries(st.integers(1, 2**100) | st.just(2**100), st.integers(-3, 3), max_size=20))
@settings(max_examples=8)
def test_a_length_of_two_to_the_hundred(method, entries):
    result = xr.lookup(entries, "2^100", method)
    assert_stores(result, entries, [1, 2**100, *list(entries)[:3]])
    assert result.count == 2**100


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("values", [[0], [-1], [7], [0] * 50])
def test_one_entry_or_none_needs_no_layer(method, values):
    result = xr.lookup(values, method=method)
    assert_stores(result, {1: values[0]}, [1, len(values)])
    assert result.network.depth == 0


@pytest.mark.parametrize(("length", "norm"), [(400, 200), (60, 500)])
@given(st.randoms(use_true_random=True))
@settings(max_examples=4)
def test_entries_at_the_threshold_in_both_regimes(length, norm, chance):
    parameters = Parameters.of(length, norm)
    edge = [sign * (parameters.threshold + d) for d in (-1, 0, 1) for sign in (1, -1)]
    edge += [1] * (norm - sum(map(abs, edge)) > 0)
    entries = dict(zip(chance.sample(range(1, length + 1), len(edge)), edge, strict=True))
    big, small = split(entries, parameters.threshold)
    assert len(big) == 4 and parameters.spacing > 1
    result = xr.prove_lookup(assemble(big, small, parameters), entries, length)
    assert_stores(result, entries, list(entries)[:2])


@pytest.mark.parametrize(("length", "norm"), [(1000, 100), (100, 100), (80, 900), (2**100, 1)])
def test_the_paper_s_network_is_within_its_printed_depth(length, norm):
    entries = scattered(length, norm)
    result = xr.lookup(entries, length, "paper")
    assert_stores(result, entries, list(entries)[:2])
    few, ratio = min(length, norm), abs(log2(length / norm))
    root, spacing = sqrt(few * (4 + ratio)), ceil(sqrt(few / (4 + ratio)))
    decoder = 4 * spacing * (4 * (1 + ceil(ratio)) + 16)
    assert result.network.depth <= 3 * root + 8 * root + 2 + decoder * (spacing > 1)


def test_the_printed_spacing_of_one_loses_part_of_an_entry():
    printed = replace(Parameters.of(10, 30), spacing=1)
    assert assemble({}, {2: 4}, printed)([2]) == [3]
    assert assemble({}, {2: 4}, Parameters.of(10, 30))([2]) == [4]


@pytest.mark.parametrize(
    ("length", "norm", "printed"), [(10**3, 10**2, 732), (10**4, 10**4, 5092), (10**6, 10**4, 7984)]
)
def test_compact_is_thirty_times_shallower_than_the_printed_construction(length, norm, printed):
    assert 30 * lookup_network(scattered(length, norm), length).depth <= printed


def test_compact_is_thirty_times_shallower_for_a_large_norm_too():
    chance = Random(0)
    entries = {index: chance.randint(-2000, 2000) for index in range(1, 1001)}
    assert 30 * lookup_network(entries, 1000).depth <= 2856


@given(sparse, st.integers(0, 1200))
def test_the_codes_decode_and_have_the_printed_number_of_blocks(vector, slack):
    norm = max(1, sum(map(abs, vector.values()))) + slack % 3 * slack
    for code, most in (SmallNorm(ceil(40 / norm)), 2 * norm), (LargeNorm(ceil(norm / 40)), 80):
        tokens = list(code.encode(vector))
        assert code.decode(tokens) == vector
        assert len(tokens) <= min(most, code.most_tokens(vector))
        assert all(code.bits(token) < 2**code.token_bits for token in tokens)


def test_the_codes_of_one_vector_worked_by_hand():
    assert list(SmallNorm(2).encode({1: -1, 4: 2})) == [(0, -1), (2, 0), (1, 1), (0, 1)]
    assert list(LargeNorm(2).encode({1: -5, 3: 2})) == [(0, -2), (0, -2), (1, -1), (1, 0), (1, 2)]


@given(st.randoms(use_true_random=True), st.integers(1, 4), st.integers(1, 30), st.integers(-5, 1))
def test_tables_share_an_index_at_any_width(chance, count, spare, first):
    indices = range(first, first + 150)
    tables = [
        {i: chance.randint(-size, size) for i in indices if chance.random() < 0.8}
        for size in chance.choices([0, 1, 40], k=count)
    ]
    network = lookup_network(tables, 150, first=first, width=count + spare)
    assert network.width <= count + spare
    assert network.depth <= lookup_depth(tables, 150, first=first, width=count + spare)
    assert xr.gadgets.prove(network)
    for index in first, chance.choice(indices), indices[-1]:
        assert reference_outputs(network, [index]) == [table.get(index, 0) for table in tables]


def test_the_paper_s_method_also_counts_from_zero():
    network = lookup_network([{0: 1, 3: -1}, scattered(59, 40)], 60, "paper", first=0)
    assert xr.gadgets.prove(network) and network([0]) == [1, 0]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: xr.lookup([1, 2.5]), "row 2: the entry 2.5 is not an integer"),
        (lambda: xr.lookup({1: 1}), "length"),
        (lambda: xr.lookup({0: 1}, 4), "index 0 is not from 1 to 4"),
        (lambda: xr.lookup([(2, 1), (2, 0)], 4), "row 2: the index 2 is given twice"),
        (lambda: xr.lookup([1, 2], 3), "2 entries, but the length is 3"),
        (lambda: xr.lookup([1], method="fast"), "`compact` or `paper`"),
        (lambda: xr.lookup([1], width=1), "width is a whole number from 2"),
        (lambda: xr.lookup({1: 1}, "2^5000"), "the limit"),
        (lambda: xr.lookup({1: 1, 9: 10**20}, 2**100, "paper"), "`compact` needs far fewer"),
        (lambda: xr.lookup({2**99: 1, 9: 10**40}, 2**100, "paper"), "`compact` needs far fewer"),
        (lambda: lookup_network({1: 0.5}, 4), "not an integer"),
        (lambda: lookup_network({5: 1}, 4), "not from 1 to 4"),
        (lambda: lookup_network([], 4), "at least one table"),
    ],
)
def test_a_bad_request_is_a_clear_error(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_running_out_of_time_is_undecided():
    assert xr.lookup(scattered(500, 300), 500, timeout=0).verdict == "undecided"
