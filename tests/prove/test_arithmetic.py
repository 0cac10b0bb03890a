"""Which arithmetic a question means, and that no claim answers for another."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from support import document_of, replay

import exact_relu as xr


@pytest.fixture
def model(tmp_path):
    def write(layers, kind=np.float32):
        nodes, stored, value = [], [], "x"
        for index, arrays in enumerate(layers):
            if index:
                nodes.append(helper.make_node("Relu", [value], [value := f"h{index}"]))
            names = [f"w{index}", f"b{index}"]
            stored += [
                numpy_helper.from_array(np.array(a, kind), n)
                for a, n in zip(arrays, names, strict=True)
            ]
            nodes.append(
                helper.make_node("Gemm", [value, *names], [value := f"z{index}"], transB=1)
            )
        code, sizes = stored[0].data_type, (len(layers[0][0][0]), len(layers[-1][1]))
        x, y = (
            [helper.make_tensor_value_info(n, code, [1, s])]
            for n, s in zip(("x", value), sizes, strict=True)
        )
        graph = helper.make_graph(nodes, "model", x, y, stored)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.onnx"
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
            path,
        )
        return path

    return write


def run(path, *point, kind=np.float32):
    return onnxruntime.InferenceSession(path).run(None, {"x": np.array([point], kind)})[0].item()


GROWS = [([[300]], [0]), ([[300]], [0])]
CANCELS = [([[1]], [2**24]), ([[1]], [-(2**24)])]
"""The identity on [0, 1] for real numbers. In float32 it gives 0."""
MILD = [([[0.3, -1.1], [0.7, 0.2]], [0.1, -0.3]), ([[1.3, -0.9]], [0.2])]


def test_a_float16_model_means_its_runs_and_one_overflows(model):
    path = model(GROWS, np.float16)
    result = xr.prove_range(path, (0, 1), within=(0, 100_000))
    assert (result.verdict, result.kind, result.arithmetic) == ("refuted", "overflow", "file")
    assert run(path, float(result.counterexample[0]), kind=np.float16) == np.inf
    assert xr.prove_range(path, (0, 1), within=(0, 100_000), certificate=result).kind == "overflow"
    with pytest.raises(xr.InvalidCertificate):
        xr.prove_range(path, (0, "1/2"), within=(0, 100_000), certificate=result)
    assert xr.prove_range(path, (0, "1/2"), within=(-1, 100_000))
    assert xr.prove_range(path, (0, 1), arithmetic="real").upper == 90_000


def test_a_bound_that_a_run_is_seen_to_break_asks_which_is_meant(model, tmp_path):
    path = model(CANCELS)
    assert run(path, 0.75) == 0
    (spec := tmp_path / "low.vnnlib").write_text(
        "(declare-const X_0 Real) (declare-const Y_0 Real)"
        "(assert (<= 0.5 X_0 1)) (assert (<= Y_0 0.25))"
    )
    jobs = [
        lambda **own: xr.prove_error(path, "x", domain=(0, 1), bound="1e-3", **own),
        lambda **own: xr.prove_error(
            path, against=xr.identity(1), domain=(0, 1), bound="1e-3", **own
        ),
        lambda **own: xr.prove_range(path, ("1/2", 1), within=("1/4", 2), **own),
        lambda **own: xr.prove_property(path, spec, **own),
    ]
    for job in jobs:
        stored = job(arithmetic="real")
        assert stored
        assert job(arithmetic="file").verdict == "refuted"
        for options in ({}, {"certificate": stored}):
            with pytest.raises(xr.InputError, match="--arithmetic"):
                job(**options)
    jobs[0](arithmetic="real").save(saved := tmp_path / "real.json")
    with pytest.raises(xr.InputError, match="--arithmetic"):
        xr.check(saved, network=path, bound="1e-3")
    assert xr.check(saved, network=path, bound="1e-3", arithmetic="real")
    assert xr.prove_error(path, "x", domain=(0, 1), bound=0), "an identity is about real numbers"


JOBS = {
    "range": lambda path, **own: xr.prove_range(path, (-1, 1), **own),
    "within": lambda path, **own: xr.prove_range(path, (-1, 1), within=(-9, 9), **own),
    "refuted": lambda path, **own: xr.prove_range(path, (-1, 1), within=(0, 1), **own),
    "error": lambda path, **own: xr.prove_error(path, "x*y", domain=(-1, 1), bound=9, **own),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_claim_answers_only_for_its_own_arithmetic(model, job):
    path, kinds = model(MILD), ("real", "float32", "float64", "float16")
    for kind in kinds:
        stored = JOBS[job](path, arithmetic=kind)
        assert stored.arithmetic == kind
        assert ("run in " + kind in stored.statement) == (kind != "real")
        for other in kinds:
            if other == kind:
                again = JOBS[job](path, arithmetic=other, certificate=stored)
                assert (again.verdict, again.arithmetic) == (stored.verdict, kind)
            else:
                with pytest.raises(xr.InvalidCertificate):
                    JOBS[job](path, arithmetic=other, certificate=stored)
    assert JOBS[job](
        path, arithmetic="file", certificate=JOBS[job](path, arithmetic="float32")
    ).kind


def test_equal_functions_that_round_differently_are_not_the_same_runs(model):
    plain, shifted = model([([[1]], [0])]), model(CANCELS)
    stored = xr.prove_rounding(plain, (0, 1), bound="1e-6")
    assert stored
    assert xr.prove_rounding(shifted, (0, 1), bound="1e-6").verdict == "refuted"
    with pytest.raises(xr.InvalidCertificate):
        xr.prove_rounding(shifted, (0, 1), bound="1e-6", certificate=stored)


def test_check_holds_a_half_model_to_its_runs(model, tmp_path):
    path = model(MILD, np.float16)
    xr.prove_range(path, (-1, 1), arithmetic="real").save(saved := tmp_path / "real.json")
    assert xr.check(saved, network=path)
    with pytest.raises(xr.InvalidCertificate, match="real numbers"):
        xr.check(saved, network=path, within=(-9, 9))


def test_between_a_run_and_the_model_there_is_no_verdict(model):
    path = model(MILD, np.float16)
    found = xr.prove_rounding(path, (-1, 1))
    assert 0 < found.lower < found.upper < 0.02
    between = xr.prove_rounding(path, (-1, 1), bound=found.upper * 3 / 4)
    assert (between.verdict, between.arithmetic) == ("undecided", "file")
    ends = xr.prove_range(path, (-1, 1))
    near = (ends.upper + ends.facts["reached"][1]) / 2
    assert "rounding model allows" in xr.prove_range(path, (-1, 1), within=(None, near)).statement


def test_the_ideals_bound_is_not_that_of_its_runs(model):
    path = model(MILD)
    false = document_of(xr.prove_range(path, (-1, 1)))
    false["claim"]["network"]["runs"] = {"arithmetic": "file"}
    with pytest.raises((xr.InvalidCertificate, xr.InputError)):
        replay(false)


def test_a_drift_that_is_too_small_or_left_out_is_rejected():
    [t] = xr.inputs(1)
    network = xr.Network.of([t], [xr.relu(t / 3)])
    honest = document_of(xr.prove_error(network, "x/3", domain=(0, 1), arithmetic="float16"))
    *steps, perturb = honest["witness"]["proof"]
    assert perturb["rule"] == "perturb"
    for proof in (steps, [*steps, perturb | {"bound": "0"}], [*steps, perturb | {"bound": "-1"}]):
        claim = honest["claim"] | {"lower": "0", "upper": "1/1000000"}
        with pytest.raises((xr.InvalidCertificate, xr.InputError)):
            replay(honest | {"claim": claim, "witness": {"proof": proof}})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"domain": ("0.1", "0.1"), "arithmetic": "float32"}, "none lies in"),
        ({"domain": (10**5, 10**6), "arithmetic": "float16"}, "none lies in"),
        ({"domain": (0, 1), "arithmetic": "double"}, "the arithmetic is real, file"),
        ({"domain": (0, 1), "arithmetic": "file"}, "names no type"),
    ],
)
def test_a_question_with_no_runs_is_refused(options, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_range(xr.identity(1), **options)


def test_the_error_from_a_root_is_bounded_up_to_its_edge(model):
    result = xr.prove_error(model(MILD), "sqrt(x) + asin(y)", domain=(0, 1), arithmetic="float32")
    assert result.lower <= result.upper < result.lower * 1.001


def test_values_at_rounded_points_pass_no_gate_for_real_numbers(tmp_path):
    """At the point itself the network misses by 0.9."""
    network = xr.Network.from_arrays([([[1]], [-(2**24)])])
    result = xr.prove_values(network, [["16777216.9", 0]], tol="0.1", arithmetic="float32")
    result.save(path := tmp_path / "values.json")
    assert xr.check(path, network=network, bound="0.1", arithmetic="float32")
    with pytest.raises(xr.InvalidCertificate):
        xr.check(path, network=network, bound="0.1")
