"""Softmax and argmax nodes, and the rule `logits`, against mpmath and plain NumPy."""

import itertools

import mpmath
import numpy as np
import pytest
from classifiers import BODY, loaded, logits, model_of, node, sklearn_model, weights
from graphs import tensor
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.inexact.heads import ArgMax, Softmax
from exact_relu.kernel.inexact.logits import on_logits
from exact_relu.kernel.linear.dual import rationals, relaxed
from exact_relu.kernel.linear.failures import Bounding, Inequality, failures
from exact_relu.kernel.linear.property import Unsafe
from exact_relu.kernel.polynomial import variables
from exact_relu.network.arithmetic import meant
from exact_relu.prove.property import decide

Q = xr.rational
Y = variables("y", 8)


def box_of(*sides):
    return tuple((Q(lo), Q(hi)) for lo, hi in sides)


def verdict(network, box, any_of, arithmetic="real"):
    return decide(network, meant(network, arithmetic), (Unsafe(box, any_of),))


def rules(result):
    return [step["rule"] for step in document_of(result)["witness"]["proofs"][0]]


@pytest.mark.parametrize("logarithm", [False, True])
@pytest.mark.parametrize("size", [1, 30, 1e4, 1e12])
def test_the_range_of_a_softmax_is_that_of_its_corners(logarithm, size):
    lo, hi = np.sort(np.random.default_rng(0).normal(size=(2, 1, 3)) * size, axis=0)
    _, [least], [most] = Softmax(sources=(0,), shape=(3,), logarithm=logarithm).enclosed(lo, hi)
    with mpmath.workprec(300):
        for i in range(3):
            corners = itertools.product(*zip(lo[0], hi[0], strict=True))
            sums = [sum(mpmath.exp(mpmath.mpf(z) - c[i]) for z in c) for c in corners]
            values = [-mpmath.log(total) if logarithm else 1 / total for total in sums]
            assert least[i] <= min(values) <= max(values) <= most[i] <= (not logarithm)
            assert [least[i], most[i]] == pytest.approx([min(values), max(values)], 1e-12, 1e-80)


def test_the_range_of_a_label_is_that_of_the_classes_that_can_win():
    labels, random = np.int64([5, -1, 9, 2]), np.random.default_rng(0)
    argmax = ArgMax(sources=(0,), shape=(), labels=tensor(labels))
    for lo, hi in np.sort(random.integers(0, 3, (200, 2, 4)), axis=1):
        won = labels[np.argmax(list(itertools.product(*zip(lo, hi, strict=True))), axis=1)]
        least, most = argmax.intervals(rationals(1.0 * lo[None]), rationals(1.0 * hi[None]))
        assert (least.item(), most.item()) == (won.min(), won.max())


@pytest.mark.parametrize("arithmetic", ["real", "float16"])
@pytest.mark.parametrize("seed", range(4))
def test_the_ranges_on_a_box_hold_the_outputs_in_it(seed, arithmetic, tmp_path):
    block = meant(loaded(sklearn_model(weights(seed, 3), [4, 1, 7]), tmp_path), arithmetic)
    random = np.random.default_rng(seed)
    for corner in random.integers(-64, 64, (6, 2)):
        points = (corner + random.integers(0, 17, (20, 2))) / 32
        box = box_of(*zip(corner / 32, corner / 32 + 0.5, strict=True))
        least, most = relaxed(block, Bounding(), [box]).ranges[0]
        lo, hi = block.enclosures(rationals(points))
        assert ((least <= hi) & (lo <= most)).all()


def test_huge_logits_give_probabilities_in_the_unit_interval(tmp_path):
    network = loaded(model_of([node("Softmax", "x", "y")], ["y"], {}), tmp_path)
    result = xr.prove_range(network, ("-1e30", "1e30"))
    assert (result.lower, result.upper) == (0, 1)
    overflows = xr.prove_range(network, ("-3e38", "3e38"), within=(-1, 2), arithmetic="float32")
    assert not overflows


HEADS = {
    "softmax": ([node("Softmax", "z", "p"), node("ArgMax", "p", "y", axis=1)], 3),
    "log": ([node("LogSoftmax", "z", "p"), node("ArgMax", "z", "y", axis=1)], 3),
    "pair": ([node("Softmax", "z", "p"), node("ArgMax", "p", "y", axis=1)], 2),
    "sigmoid": ([node("Sigmoid", "z", "p"), node("ArgMax", "p", "y", axis=1)], 2),
    "tanh": ([node("Tanh", "z", "p"), node("ArgMax", "p", "y", axis=1)], 3),
}


def random_row(random, classes):
    i, j = 1 + random.permutation(classes)[:2]
    sign, level = int(random.choice([-1, 1])), Q(int(random.integers(-1, 9))) / 8
    value = [
        Y[i] - Y[j],
        Y[i] - Y[j],
        3 * (Y[i] - Y[j]) + sign * level,
        Y[i] - 2 * Y[j],
        sign * (Y[i] - level),
        sign * (Y[0] - int(random.integers(classes))),
        sign * (variables("x", 1)[0] - level),
    ][random.integers(7)]
    return Inequality(value, bool(random.integers(2)))


@pytest.mark.parametrize(
    ("head", "arithmetic"),
    [
        *((head, "real") for head in HEADS),
        *itertools.product(["softmax", "log"], ["float16", "file"]),
    ],
)
def test_wherever_a_failure_happens_one_of_the_premise_does(head, arithmetic, tmp_path):
    """The logits are the inputs. Many are tied, nearly tied, or so far apart as to underflow."""
    tail, classes = HEADS[head]
    model = model_of([node("Identity", "x", "z"), *tail], ["y", "p"], {}, (1, classes))
    block, random = meant(loaded(model, tmp_path), arithmetic), np.random.default_rng(0)
    near = [0, 2**-24, 2**-13, 0.25, 1, -1, 3] + [-200, -201] * (arithmetic != "real")
    points = rationals(random.choice(near, (80, classes)))
    outputs = [block.enclosure(tuple(point)) for point in points]
    box, logit_outputs, happened = box_of(*[(-201, 3)] * classes), [], 0
    for _ in range(120):
        rows = tuple(random_row(random, classes) for _ in range(random.integers(1, 4)))
        premise = on_logits(goal := Unsafe(box, (rows,)).avoided_by(block))
        logit_outputs = logit_outputs or [premise.block.enclosure(tuple(point)) for point in points]
        [way], ways = failures(goal), failures(premise)
        for point, own, before in zip(map(tuple, points), outputs, logit_outputs, strict=True):
            if way.happens(point, own):
                happened += 1
                assert any(other.happens(point, before) for other in ways), (rows, point)
    assert happened > 1000


@pytest.mark.parametrize("arithmetic", ["real", "float32"])
@pytest.mark.parametrize("seed", range(3))
def test_robustness_is_decided_as_on_the_logits(seed, arithmetic, tmp_path):
    stored, classes = weights(seed, 3, inputs=12), [4, 1, 7]
    bare = loaded(model_of(BODY, ["z"], stored, (1, 12)), tmp_path)
    network = loaded(sklearn_model(stored, classes), tmp_path)
    best, verdicts = logits(stored, np.zeros(12)).argmax(), set()
    others = [j for j in range(3) if j != best]
    for radius in (2**-10, 2**-5, 2**-3, 2):
        box = box_of(*[(-radius, radius)] * 12)
        expected = verdict(bare, box, tuple((Inequality(Y[j] - Y[best]),) for j in others)).verdict
        by_shares = tuple((Inequality(Y[1 + j] - Y[1 + best]),) for j in others)
        by_label = tuple((Inequality(s * (Y[0] - classes[best]), True),) for s in (1, -1))
        for any_of in (by_shares, by_label):
            result = verdict(network, box, any_of, arithmetic)
            assert result.verdict == expected
            assert not result or rules(result) == ["split", "logits"]
        verdicts.add(expected)
    assert verdicts == {"proved", "refuted"}


def test_a_threshold_on_a_sigmoid_is_decided_to_the_last_digits(tmp_path):
    stored, box = weights(1, 1, inputs=12), box_of(*[("-1/4", "1/4")] * 12)
    top = xr.prove_range(loaded(model_of(BODY, ["z"], stored, (1, 12)), tmp_path), box).upper
    network = loaded(model_of([*BODY, node("Sigmoid", "z", "y")], ["y"], stored, (1, 12)), tmp_path)
    share = 1 / (1 + np.exp(-float(top)))
    for step, expected in ((1e-9, "proved"), (-1e-9, "refuted")):
        result = xr.prove_range(network, box, within=(None, share + step), arithmetic="real")
        assert result.verdict == expected


def as_runs(document):
    document["claim"]["network"]["runs"] = {"arithmetic": "float32"}
    return document


@pytest.mark.parametrize(
    ("sides", "pair"),
    [
        ([(2**-40, 2**-39), (0, 0), (-1, -1)], (1, 0)),  # Rounding makes a tie.
        ([(0, 0), (-200, -200), (-300, -300)], (2, 1)),  # Both underflow.
    ],
)
def test_an_order_that_rounding_loses_holds_only_for_real_numbers(sides, pair, tmp_path):
    network = loaded(model_of([node("Softmax", "x", "y")], ["y"], {}, (1, 3)), tmp_path)
    any_of = ((Inequality(Y[pair[0]] - Y[pair[1]]),),)
    real = verdict(network, box_of(*sides), any_of)
    assert rules(real) == ["split", "logits"]
    assert verdict(network, box_of(*sides), any_of, "float32").verdict == "refuted"
    with pytest.raises(xr.InvalidCertificate):
        replay(as_runs(document_of(real)))


def test_an_altered_classifier_is_rejected(tmp_path):
    stored = weights(0, 3)
    network, best = (
        loaded(sklearn_model(stored, [0, 1, 2]), tmp_path),
        logits(stored, [0, 0]).argmax(),
    )
    result = xr.prove_range(network.output(0), ("-1/100", "1/100"), within=(best, best))
    assert rules(result) == ["split", "logits"]

    def altered(change):
        document = document_of(result)
        change(document["claim"]["network"]["blocks"][0]["nodes"], document["witness"]["proofs"][0])
        with pytest.raises((xr.InvalidCertificate, xr.InputError), match=r"step|needs a rational"):
            replay(document)

    [softmax] = (i for i, own in enumerate(network.block.nodes) if isinstance(own, Softmax))
    labels = {"type": "int64", "shape": [3], "data": "AQAAAAAAAAACAAAAAAAAAAAAAAAAAAAA"}
    undefined = {"node": "function", "sources": [0], "shape": [2], "formula": "log(x)"}
    one = {"type": "rational", "shape": [], "data": ["1"]}
    altered(lambda nodes, _: nodes[softmax + 1].update(labels=labels))
    falling = {"node": "function", "sources": [softmax], "shape": [3], "formula": "-x"}
    altered(lambda nodes, _: nodes.__setitem__(softmax, falling | {"type": "float32"}))
    altered(lambda nodes, _: nodes[-1].update(bias=one))
    altered(lambda nodes, _: nodes.extend([undefined, nodes[-1]]))
    altered(lambda _, steps: steps[1].update(premise=1))


def test_with_no_failure_left_the_logits_must_still_be_defined(tmp_path):
    nodes = [node("Log", "x", "z"), node("ArgMax", "z", "y", axis=1)]
    network = loaded(model_of(nodes, ["y"], {}), tmp_path)
    document = document_of(xr.prove_range(network, (1, 2), within=(0, 1)))
    replay(document)
    document["claim"]["unsafe"][0]["box"][0][0] = "-1"
    with pytest.raises(xr.InvalidCertificate):
        replay(document)


@pytest.mark.parametrize("head", ["Softmax", "LogSoftmax"])
def test_the_drift_of_a_head_holds_that_of_sampled_runs(head, tmp_path):
    network = loaded(model_of([*BODY, node(head, "z", "y")], ["y"], weights(0, 3)), tmp_path)
    result = xr.prove_rounding(network, (0, "1/4"), arithmetic="float16")
    points = np.random.default_rng(0).uniform(0, 0.25, (200, 2)).astype("float16")
    run, ideal = (np.array(network.evaluate(points, kind), float) for kind in ("float16", "real"))
    assert 0 < abs(run - ideal).max() <= result.upper < 0.2


@pytest.mark.parametrize("sign", [1, -1])
def test_the_logit_of_a_threshold_is_rounded_outward(sign, tmp_path):
    network = loaded(model_of([node("Sigmoid", "x", "y")], ["y"], {}, (1,)), tmp_path)
    unsafe = Unsafe(box_of((0, 2)), ((Inequality(sign * (4 * Y[0] - 3)),),))
    [way] = failures(on_logits(unsafe.avoided_by(network.block)))
    with mpmath.workprec(200):
        logit = Q(mpmath.nstr(mpmath.log(3), 55))
    assert 0 < next(way.least((logit,), ((logit, logit),))) < 2**-55


def test_a_head_does_not_hide_an_undefined_value_after_the_logits(tmp_path):
    nodes = [node("Log", "x", "w"), node("ArgMax", "x", "y", axis=1)]
    block = loaded(model_of(nodes, ["w", "y"], {}), tmp_path).block
    unsafe = Unsafe(box_of((-1, 1), (-1, 1)), ((Inequality(Y[2] - 2),),))
    assert on_logits(unsafe.avoided_by(block)) is None
