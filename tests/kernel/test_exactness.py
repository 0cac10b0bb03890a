"""Runs that are proved exact are so in every order, and those that may round are never proved."""

from fractions import Fraction
from itertools import permutations

import numpy as np
import onnxruntime
import pytest
from support import document_of, reference_outputs, replay

import exact_relu as xr
from exact_relu.build.bits import bit_extractor
from exact_relu.formats.trace import Trace


def dot(weights, bias=0):
    return xr.Network.from_arrays([([weights], [bias])])


def is_exact(network, point, kind="float16"):
    row = [*point, *reference_outputs(network, list(map(xr.rational, point)))]
    return bool(xr.prove_values(network, [row], arithmetic=kind))


def test_a_sum_is_proved_exact_only_if_every_order_gives_it():
    random, proved = np.random.default_rng(0), 0
    for _ in range(300):
        weights, x = np.ldexp(random.integers(-40, 40, (2, 4)), random.integers(-2, 2, (2, 4)))
        if is_exact(dot(weights), x.tolist()):
            proved += 1
            terms = np.float16(weights) * np.float16(x)
            assert {float(sum(order)) for order in permutations(terms)} == {weights @ x}
    assert 20 < proved < 280


@pytest.mark.parametrize(
    ("weights", "point", "exact"),
    [
        ([1, 1, -1], [2046, 1, 2047], True),
        ([1, 1, -1], [2048, 1, 2048], False),  # The first two add up to 2049.
        ([-1, -1, 1], [2048, 1, 2048], False),
        ([1, 1, -1], [2**15, 2**15, 2**15], False),  # They overflow.
        (["2^-7"], ["2^-7"], True),
        (["2^-8"], ["2^-7"], False),  # The product is subnormal.
        (["2^-15"], [16], False),  # The weight is.
        ([16], ["2^-15"], False),  # The input is.
        ([1, -1], ["1025*2^-24", "2^-14"], False),  # The difference is.
        (["1/3"], [3], False),
        ([2049, -2049], [1, 1], False),
        ([0, 1], ["2^-14", 2047], True),
    ],
)
def test_the_edges_of_float16(weights, point, exact):
    assert is_exact(dot(weights), point) == exact


def test_a_long_sum_of_float64_is_not_lost_in_the_checker():
    assert is_exact(dot([1, 1, -1]), [2**53 - 2, 1, 2**53 - 1], "float64")
    assert not is_exact(dot([1, 1, -1]), [2**53, 1, 2**53], "float64")
    assert not is_exact(dot([1, 1, -1]), [1, "2^-200", 1], "float64")


def test_a_skip_connection_may_join_the_sum_before_it_and_so_is_not_exact():
    trace = Trace([(1, 2)], "float16")
    [x] = trace.inputs
    network = trace.network([trace.add(trace.matmul(x, np.float16([[0, 2048], [0, -2048]])), x)])
    assert np.float16(1) + np.float16(2048) - np.float16(2048) != 1
    assert is_exact(dot([2048, -2048]), [1, 1]) and not is_exact(network, [1, 1])


def in_onnxruntime(path, inputs, kind):
    column = np.array(inputs, kind)[:, None]
    return onnxruntime.InferenceSession(path).run(None, {"x": column})[0].tolist()


@pytest.mark.parametrize(
    ("length", "take", "kind"),
    [(12, 12, "float32"), (23, 23, "float32"), (20, 7, "float32"), (52, 52, "float64")],
)
def test_a_written_extractor_is_exact_in_onnxruntime(length, take, kind, tmp_path):
    assert xr.save(xr.extract_bits(length, take), path := tmp_path / "n.onnx").arithmetic == kind
    top, cut = 2**length, 2 ** (length - take)
    codes = [
        0,
        1,
        top // 2 - 1,
        top // 2,
        top - 1,
        *np.random.default_rng(0).integers(top, size=99),
    ]
    expected = [[code % cut / cut, code // cut] for code in codes]
    assert in_onnxruntime(path, [code / top for code in codes], kind) == expected


@pytest.mark.parametrize(
    ("size", "top", "asked", "kind"),
    [(100, 5, None, "float32"), (1000, 5, None, "float64"), (1000, 5, "float32", "float32")],
)
def test_a_written_lookup_is_exact_in_onnxruntime(size, top, asked, kind, tmp_path):
    table = np.random.default_rng(0).integers(-1, top, size).tolist()
    proved = xr.save(xr.lookup(table, arithmetic=asked), path := tmp_path / "n.onnx")
    assert (proved.kind, proved.arithmetic) == ("lookup", kind)
    assert in_onnxruntime(path, range(1, size + 1), kind) == [[entry] for entry in table]


def test_exact_values_are_written_in_the_first_type_that_gives_them(tmp_path):
    path = tmp_path / "n.onnx"
    for x, kind in (5, "float32"), (2**24 - 1, "float64"):
        assert xr.save(xr.prove_values(dot([3], 2), [(x, 3 * x + 2)]), path).arithmetic == kind
        assert in_onnxruntime(path, [x], kind) == [[3 * x + 2]]


def test_a_distance_that_is_attained_is_written_with_its_bound_for_runs(tmp_path):
    stored = xr.prove_values(dot([3]), [("1/10", "1/3")], tol=1)
    proved = xr.save(stored, path := tmp_path / "n.onnx")
    [[output]] = in_onnxruntime(path, [0.1], "float32")
    assert abs(Fraction(output) - Fraction(1, 3)) <= proved.upper < stored.upper + 1e-6


@pytest.mark.parametrize(
    "prove",
    [
        lambda: xr.extract_bits(53),
        lambda: xr.extract_bits(30, arithmetic="real"),
        lambda: xr.lookup({2**60 + 1: 1}, 2**61),
        lambda: xr.prove_values(dot([3]), [("1/10", "3/10")]),
    ],
)
def test_nothing_is_written_where_no_type_is_exact(prove, tmp_path):
    with pytest.raises(xr.InputError, match="which is exact"):
        xr.save(prove(), tmp_path / "n.onnx")
    assert not list(tmp_path.iterdir())


def test_the_shallow_extractor_is_not_proved_where_its_runs_fail():
    shallow, x = bit_extractor(14), xr.rational("16383/16384")
    assert shallow.evaluate([[x]], "float32") != [shallow([x])]
    assert xr.prove_bits(shallow, 14, arithmetic="float32").verdict == "undecided"
    assert xr.prove_bits(shallow, 14, arithmetic="float64")


def test_a_lookup_that_is_wrong_for_real_numbers_is_not_proved_for_runs():
    result = xr.prove_lookup(dot([1]), [1, 2, 4], arithmetic="float32")
    assert result.verdict == "undecided" and "at n = 3" in result.statement


@pytest.mark.parametrize(
    ("hints", "kind", "fault"),
    [
        ({}, "float16", "not a number of the type"),
        ({"bits": 11}, "float32", "not given to be a multiple"),
        ({"bits": 10**6}, "float32", "too many bits"),
        ({"premise": 0}, "float32", "step 0"),
        ({}, None, "not float runs"),
    ],
)
def test_an_altered_proof_of_exactness_is_rejected(hints, kind, fault):
    document = document_of(xr.extract_bits(14, arithmetic="float32"))
    document["witness"]["proof"][-1] |= hints
    document["claim"]["network"].pop("runs")
    document["claim"]["network"] |= {"runs": {"arithmetic": kind}} if kind else {}
    with pytest.raises(xr.InvalidCertificate, match=fault):
        replay(document)


def test_a_proof_for_one_type_serves_no_narrower_one_and_no_other_table():
    result = xr.lookup([700, -900, 800, 0, 1000], arithmetic="float32")
    narrow, other, bare = (document_of(result) for _ in range(3))
    narrow["claim"]["network"]["runs"]["arithmetic"] = "float16"
    narrow["claim"]["network"]["blocks"][0]["layers"][-1]["bias"] = ["2049"]
    other["claim"]["table"][0][1] = "701"
    bare["witness"]["proof"].pop()
    for document, fault in (narrow, "rounding"), (other, "condition fails"), (bare, "rounded runs"):
        with pytest.raises((xr.InvalidCertificate, xr.InputError), match=fault):
            replay(document)


def test_a_builder_takes_a_stored_proof_only_in_the_arithmetic_asked_for():
    real, runs = xr.extract_bits(4), xr.extract_bits(4, arithmetic="float16")
    assert xr.extract_bits(4, arithmetic="float16", certificate=runs)
    for stored, kind in (real, "float16"), (runs, "bfloat16"):
        with pytest.raises(xr.InvalidCertificate, match="arithmetic"):
            xr.extract_bits(4, arithmetic=kind, certificate=stored)
    with pytest.raises(xr.InvalidCertificate, match="arithmetic"):
        xr.lookup([1, 5], arithmetic="float32", certificate=xr.lookup([1, 5]))
