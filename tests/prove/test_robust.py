"""The radii of classifiers, against z3, against onnxruntime and against radii worked by hand."""

from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import onnx
import onnxruntime
import oracle
import pytest
from smt import seeded_network
from support import document_of, replay, shared

import exact_relu as xr
from exact_relu.formats.trace import Trace
from exact_relu.kernel.budget import checkpoint, watching
from exact_relu.search.robustness import enclosing
from exact_relu.search.robustness.nearest import Balls

x, y = xr.inputs(2)
GREATER = xr.Network.of([x, y], [x, y])
"""The radius of (a, b) is |a - b| / 2, and a tie has the class 0."""


def encloses(ends, radius, rtol="1/100"):
    lower, upper = ends
    return lower <= xr.rational(radius) <= upper <= lower * (1 + xr.rational(rtol))


def linear(weights, shape=None):
    """A float32 model with these rows of weights."""
    weights = np.float32(weights)
    trace = Trace([shape or (1, weights.shape[1])], "float32")
    return trace.network([trace.matmul(trace.inputs[0].reshape(1, -1), weights.T)])


@pytest.mark.parametrize("seed", range(24))
def test_z3_agrees_with_the_radii_of_networks_full_of_ties(seed):
    random, inputs = Random(seed), 1 + seed % 5
    network = seeded_network(seed, [inputs, 4, 3, 1 + seed % 3])
    points = [[Fraction(random.randint(-2, 2), 2) for _ in range(inputs)] for _ in range(3)]
    result = xr.prove_robust(network, points, clip=(-1, 1), timeout=60)
    assert result
    assert oracle.is_true(document_of(result))
    for lower, upper in result.radii:
        assert lower >= 1 if upper is None else upper <= max(lower * xr.rational("1.01"), 2**-40)
    decided = xr.prove_robust(network, points, clip=(-1, 1), radius="1/4", timeout=60)
    assert oracle.is_true(document_of(decided))
    assert bool(decided) == all(lower >= 0.25 for lower, _ in decided.radii)


@pytest.mark.parametrize("rtol", ["1/100", "3", "1e-30"])
@pytest.mark.slow
def test_a_radius_is_enclosed_to_the_tolerance(rtol):
    first, second = xr.prove_robust(GREATER, [(3, 1), (0, "1/3")], rtol=rtol).radii
    assert encloses(first, 1, rtol)
    assert encloses(second, "1/6", rtol)


@pytest.mark.parametrize("unit", [Fraction(1, 10**20), Fraction(10**20)])
def test_the_units_do_not_matter(unit):
    assert encloses(*xr.prove_robust(GREATER, [(3 * unit, unit)]).radii, unit)


def test_proofs_find_the_nearest_input_where_attacks_fail(monkeypatch):
    monkeypatch.setattr(Balls, "attacked", lambda *_: None)
    assert encloses(*xr.prove_robust(GREATER, [(3, 1)]).radii, 1)


def test_a_tie_goes_to_the_first_class():
    assert xr.prove_robust(GREATER, [(3, 1)], radius=1)
    refuted = xr.prove_robust(GREATER, [(3, 1), (1, 3)], radius=1)
    assert (refuted.verdict, refuted.counterexample) == ("refuted", (2, 2))
    assert refuted.radii == [(1, None), (0, 1)]


def test_a_point_that_is_a_tie():
    result = xr.prove_robust(GREATER, [(1, 1)])
    [(lower, upper)] = result.radii
    assert result
    assert (lower, result.facts["classes"]) == (0, [0])
    assert 0 < upper <= 2**-40
    assert xr.prove_robust(GREATER, [(1, 1)], radius=0)
    plateau = xr.Network.of([x, y], [0 * x, xr.relu(x - 1)])
    assert encloses(*xr.prove_robust(plateau, [(0, 0)]).radii, 1)


def test_one_output_is_compared_with_the_threshold():
    network = xr.Network.of([x, y], [x + y])
    result = xr.prove_robust(network, [(1, 1), (-1, 0)])
    assert result.facts["classes"] == [1, 0]
    assert all(map(encloses, result.radii, [1, "1/2"]))
    assert encloses(*xr.prove_robust(network, [(1, 1)], threshold=5).radii, "3/2")


def test_the_clip_cuts_the_balls():
    assert encloses(*xr.prove_robust(GREATER, [(3, 1)], clip="0:4,0:1.5").radii, "3/2")
    result = xr.prove_robust(GREATER, [(3, 1)], clip="2:5,0:1")
    assert result.radii == [(2, None)]
    assert "stays in the whole clip" in result.statement
    assert xr.prove_robust(GREATER, [(3, 1)], clip="2:5,0:1", radius=9, certificate=result)


def test_a_class_that_never_changes_needs_a_clip():
    result = xr.prove_robust(xr.Network.of([x, y], [1 + abs(x), -abs(y)]), [(0, 0)])
    assert (result.verdict, result.radii) == ("undecided", [(2**20, None)])
    assert "give a clip" in result.statement


def test_a_misclassified_point_has_the_radius_zero():
    result = xr.prove_robust(GREATER, [(3, 1), (3, 1)], labels=[0, 1])
    assert encloses(result.radii[0], 1)
    assert result.radii[1] == (0, 0)
    assert xr.prove_robust(GREATER, [(3, 1)], labels=[1], radius=0).counterexample == (3, 1)


def test_a_column_of_labels_is_named_and_never_guessed(tmp_path):
    (path := tmp_path / "points.csv").write_text("kind,a,b\n1,0,4\n0,1,0\n")
    with pytest.raises(xr.InputError, match=r"found 3|--labels"):
        xr.prove_robust(GREATER, path)
    for column in "first", "kind", "Kind":
        assert all(map(encloses, xr.prove_robust(GREATER, path, labels=column).radii, [2, "1/2"]))
    with pytest.raises(xr.InputError, match="line 2: the label 4 is not a class"):
        xr.prove_robust(GREATER, path, labels="last")


def test_images_have_the_shape_that_the_network_takes(tmp_path):
    network = linear(np.eye(12)[[0, 5]], (1, 3, 2, 2))
    images = np.arange(24.0).reshape(2, 3, 2, 2)
    np.save(path := tmp_path / "images.npy", images)
    for points, count in (path, 2), (images, 2), (images[0], 1), (images.reshape(2, 12), 2):
        radii = xr.prove_robust(network, points).radii
        assert [encloses(ends, "5/2") for ends in radii] == [True] * count
    with pytest.raises(xr.InputError, match=r"shape \(3, 2, 2\)"):
        xr.prove_robust(network, images.transpose(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"clip": "0:2"}, "row 1: the point is outside the clip"),
        ({"clip": "1"}, "clip: '1' is not a range"),
        ({"radius": -1}, "radius: -1 is negative"),
        ({"rtol": 0}, "rtol must be above 0"),
        ({"rtol": 1, "radius": 1}, "give a radius to decide, or an rtol"),
        ({"threshold": 1}, "a threshold is for a network whose one output"),
        ({"labels": [0, 1]}, "2 labels for 1 points"),
        ({"labels": "kind"}, "no column of numbers named 'kind'"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_robust(GREATER, [(3, 1)], **options)


@pytest.mark.parametrize(
    "change",
    [
        {"points": [(3, 0)]},
        {"points": [(3, 1), (3, 1)]},
        {"labels": [1]},
        {"clip": None},
        {"clip": "0:5"},
        {"rtol": "1e-6"},
        {"radius": "1.001"},
        {"arithmetic": "float32"},
        {"network": xr.Network.of([x, y], [x, 2 * y])},
    ],
    ids=str,
)
def test_a_certificate_answers_only_its_own_question(change):
    question = {"network": GREATER, "points": [(3, 1)], "clip": "0:4"}
    stored = xr.prove_robust(**question)
    assert xr.prove_robust(**question, certificate=stored).radii == stored.radii
    assert xr.prove_robust(**question, radius="0.9", certificate=stored)
    with pytest.raises(xr.InvalidCertificate):
        xr.prove_robust(**question | change, certificate=stored)


def test_a_refutation_answers_only_a_radius_that_it_reaches():
    stored = xr.prove_robust(GREATER, [(3, 1)], radius=2)
    assert xr.prove_robust(GREATER, [(3, 1)], radius=3, certificate=stored).verdict == "refuted"
    for options in {"radius": 1}, {}:
        with pytest.raises(xr.InvalidCertificate):
            xr.prove_robust(GREATER, [(3, 1)], certificate=stored, **options)


def test_a_certificate_is_about_its_own_threshold():
    network = xr.Network.of([x, y], [x + y])
    with pytest.raises(xr.InvalidCertificate, match="threshold"):
        stored = xr.prove_robust(network, [(3, 1)], threshold=1)
        xr.prove_robust(network, [(3, 1)], certificate=stored)


def test_runs_have_the_smaller_radius_that_rounding_leaves():
    network = linear([[1, 1], [0, 2]])
    result = xr.prove_robust(network, [("3.1", 1)], arithmetic="bfloat16")
    [(lower, upper)] = result.radii
    assert (result.verdict, result.arithmetic) == ("proved", "bfloat16")
    assert 0.9 < lower < 1.04 < upper < 1.2
    assert "rounded to bfloat16" in result.notes[0]
    assert xr.prove_robust(network, [("3.1", 1)], arithmetic="bfloat16", certificate=result)


def test_a_tie_has_no_radius_in_runs():
    result = xr.prove_robust(linear([[1, 1], [0, 2]]), [(1, 1)], arithmetic="file", timeout=20)
    [(lower, upper)] = result.radii
    assert result
    assert lower == 0 < upper < 1e-5


def test_a_radius_is_withheld_where_a_run_is_seen_to_fail():
    network, question = linear([[1, 0], [1, 2**-30]]), {"points": [(1, 1)], "radius": "1/2"}
    with pytest.raises(xr.InputError, match="fails in a float32 run"):
        xr.prove_robust(network, **question)
    assert xr.prove_robust(network, **question, arithmetic="real")
    assert not xr.prove_robust(network, **question, arithmetic="file")


def test_a_timeout_gives_the_radii_so_far_and_shows_progress(monkeypatch):
    find_split, seen = enclosing.find_split, []

    def slow_on_large_balls(goal, careful):
        while any(hi - lo > 3 for lo, hi in goal.domain.box):
            checkpoint()
        return find_split(goal, careful)

    monkeypatch.setattr(enclosing, "find_split", slow_on_large_balls)
    with watching(lambda *event: seen.append(event)):
        result = xr.prove_robust(GREATER, [(5, 1), (3, 1)], timeout=3)
    (lower, upper), easy = result.radii
    assert (result.verdict, result.certificate) == ("undecided", None)
    assert 0.5 < lower <= 1.5 < 2 < upper < 2.02
    assert encloses(easy, 1)
    assert ("enclosing radii", 1, 2) in seen


def test_the_command_writes_checks_and_shares_its_work(certify):
    xr.save(GREATER, "net.json")
    Path("points.csv").write_text("3,1\n0,1\n")
    question = "robust", "net.json", "--points", "points.csv", "--clip", "-5:5"
    alone = certify(*question, "--json", "-o", "radii.json")
    assert alone.status == 0
    assert encloses(map(xr.rational, alone.json["radii"][1]), "1/2")
    assert certify(*question, "--json", "--workers", 2).json == alone.json
    assert certify("check", "radii.json", "--network", "net.json").status == 0
    assert certify(*question, "--from", "radii.json", "--radius", "0.4").status == 0
    assert certify(*question, "--from", "radii.json", "--radius", "0.6").status == 4
    assert certify(*question, "--radius", "0.6").status == 1
    assert certify(*question, "--timeout", 0).status == 3


def exported(folder, outputs, head):
    """An ONNX model with the logits z = (x0, x1), and their difference d."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        model (float[1, 2] x) => ({outputs})
        <float[2, 2] w = {{1, 0, 0, 1}}, float[2, 1] v = {{1, -1}}, float hundred = {{100}},
         int64[2] labels = {{7, 3}}, int64[2] same = {{7, 7}}>
        {{ z = MatMul(x, w)  d = MatMul(x, v)  {head} }}""")
    onnx.save(model, path := folder / "model.onnx")
    return path


@pytest.mark.parametrize("arithmetic", ["real", "file"])
@pytest.mark.parametrize(
    ("outputs", "head", "classes"),
    [
        ("float[1, 2] y", "y = Softmax(z)", [0, 1]),
        ("float[1, 2] y", "y = LogSoftmax(z)", [0, 1]),
        ("float[1, 2] y", "y = Sigmoid(z)", [0, 1]),
        ("float[1, 1] y", "y = Sigmoid(d)", [1, 0]),
        ("float[1, 1] y", "y = Tanh(d)", [1, 0]),
        ("int64[1, 1] y", "y = ArgMax<axis = 1, select_last_index = 1>(z)", [0, 1]),
        (
            "int64[1, 1] y, float[1, 2] p",
            "p = Softmax(z)  k = ArgMax<axis = 1>(p)  y = Gather(labels, k)",
            [7, 3],
        ),
    ],
)
def test_a_head_leaves_the_radii_of_its_logits(tmp_path, outputs, head, classes, arithmetic):
    path, points = exported(tmp_path, outputs, head), [(3, 1), (0, 1)]
    result = xr.prove_robust(path, points, arithmetic=arithmetic, timeout=30)
    assert result
    assert result.facts["classes"] == classes
    assert all(map(encloses, result.radii, [1, "1/2"]))
    assert xr.prove_robust(path, points, labels=classes, arithmetic=arithmetic, certificate=result)
    result.save(stored := tmp_path / "radii.json")
    assert xr.check(stored, network=path)


def test_a_run_may_tie_probabilities_whose_logits_differ(tmp_path):
    path, point = exported(tmp_path, "float[1, 2] y", "y = Softmax(z)"), (0, 2.0**-30)
    [[probabilities]] = onnxruntime.InferenceSession(path).run(None, {"x": np.float32([point])})
    assert probabilities.argmax() == 0
    assert xr.prove_robust(path, [point], radius=0, arithmetic="real").facts["classes"] == [1]
    assert xr.prove_robust(path, [point], radius=0, arithmetic="file").verdict == "undecided"


def test_a_sigmoid_with_another_threshold_has_another_radius(tmp_path):
    path = exported(tmp_path, "float[1, 1] y", "y = Sigmoid(d)")
    result = xr.prove_robust(path, [(3, 1)], threshold="3/4", timeout=30)
    assert encloses(*result.radii, 1 - np.log(3) / 2)
    document = document_of(xr.prove_robust(path, [(3, 1)]))
    document["claim"]["threshold"] = "3/4"
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize(
    ("outputs", "head", "cause"),
    [
        ("float[1, 1] y", "p = Sigmoid(d)  y = Mul(p, hundred)", "give a threshold"),
        ("int64[1, 1] y", "k = ArgMax<axis = 1>(z)  y = Gather(same, k)", "the same label"),
        ("int64[1, 2] y", "y = ArgMax<axis = 0>(z)", "cannot be traced"),
    ],
)
def test_a_head_with_no_plain_class_is_refused(tmp_path, outputs, head, cause):
    with pytest.raises(xr.InputError, match=cause):
        xr.prove_robust(exported(tmp_path, outputs, head), [(3, 1)])


@pytest.mark.parametrize("name", ["digits_mlp", "digits_sklearn"])
def test_onnxruntime_changes_the_class_of_a_digit_at_its_nearest_input(name):
    path, points = shared(f"models/{name}.onnx"), np.load(shared("models/digits_points.npy"))[:4]
    result, session = xr.prove_robust(path, points, clip=(0, 1)), onnxruntime.InferenceSession(path)

    def class_at(point):
        [[output], *_] = session.run(None, {session.get_inputs()[0].name: np.float32([point])})
        return output.argmax() if output.ndim else output

    assert result
    assert list(map(class_at, points)) == result.facts["classes"]
    for point, nearest in zip(points, result.facts["nearest"], strict=True):
        assert class_at(nearest) != class_at(point)
