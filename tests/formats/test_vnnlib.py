import gzip
import random
from dataclasses import replace
from itertools import product

import pytest

from exact_relu import InputError, affine, prove_property
from exact_relu.formats.vnnlib import read_vnnlib
from exact_relu.kernel.numbers import Rational, rational

NET = affine([[1], [1]])
HEAD = "(declare-const X_0 Real)\n(declare-const Y_0 Real)\n(declare-const Y_1 Real)\n"
BOUNDED = HEAD + "(assert (>= X_0 -0.1))\n(assert (<= X_0 1e-1))\n"
OUTPUT = "(declare-output Y real [1])"


def tensors(declarations, assertions=""):
    return f"(vnnlib-version <2.0>) (declare-network f {declarations}) {assertions}"


def numbered(inputs, *assertions):
    names = [f"X_{index}" for index in range(inputs)] + ["Y_0"]
    declared = "".join(f"(declare-const {name} Real)" for name in names)
    return declared + "".join(f"(assert {assertion})" for assertion in assertions)


def ways(assertion):
    [part], _ = read_vnnlib(f"{BOUNDED}(assert {assertion})", NET)
    return [" and ".join(map(str, way)) for way in part.any_of]


@pytest.mark.parametrize(
    "number", ["-0.05", "-0", "010", "-00.500", "0." + "3" * 80, "1e-3", "1/3"]
)
@pytest.mark.parametrize("shape", ["(<= X_0 {})", "(>= X_0 {})", "(not (> X_0 {}))", "(< X_0 {})"])
def test_a_bound_means_the_same_however_it_is_written(number, shape):
    def read(bound):
        return read_vnnlib(
            numbered(1, "(<= -20 X_0 20)", "(or (> Y_0 1) (< Y_0 0))", bound), affine([[1]])
        )

    plain = read(shape.format(number))
    assert plain == read(shape.format(f"(+ {number})")) == read(shape.format(f" {number} "))
    assert rational(number) in plain[0][0].box[0]


def test_decimals_are_exact():
    [part], _ = read_vnnlib(BOUNDED, NET)
    assert part.box == ((Rational(-1, 10), Rational(1, 10)),)


@pytest.mark.parametrize(
    ("assertion", "expected"),
    [
        ("(< Y_0 (- 2))", ["y0 < -2"]),
        ("(>= (+ (* 2 Y_1) (/ Y_0 4) 1) (- X_0 1 2))", ["2*y1 + 0.25*y0 - x0 >= -4"]),
        ("(<= 0 Y_0 1)", ["y0 >= 0 and y0 <= 1"]),
        ("(not (<= 0 Y_0 1))", ["y0 < 0", "y0 > 1"]),
        ("(not (= Y_0 1))", ["y0 > 1", "y0 < 1"]),
        ("(not (or (> Y_0 1) (< Y_1 1)))", ["y0 <= 1 and y1 >= 1"]),
        ("(=> (> Y_0 1) (> Y_1 2))", ["y0 <= 1", "y1 > 2"]),
        ("(not (=> (> Y_0 1) (> Y_1 2)))", ["y0 > 1 and y1 <= 2"]),
        (
            "(and (> Y_0 0) (or (> Y_1 1) false (< Y_1 0)))",
            ["y0 > 0 and y1 > 1", "y0 > 0 and y1 < 0"],
        ),
        ("(> X_0 0)", ["x0 > 0"]),
        ("(>= (* -2 X_0) 0)", [""]),
    ],
)
def test_assertions_are_multiplied_out(assertion, expected):
    assert ways(assertion) == expected


def test_bounds_inside_a_disjunction_give_their_own_boxes():
    text = "(assert (or (<= 0 X_0 1) (<= 2 X_0 3) (<= 5 X_0 4))) (assert (or (> Y_0 0) (> Y_1 0)))"
    parts, empty = read_vnnlib(HEAD + text, NET)
    assert [(part.box, len(part.any_of)) for part in parts] == [(((0, 1),), 2), (((2, 3),), 2)]
    assert empty == 2


@pytest.mark.parametrize(
    "retyped",
    [
        lambda text: text.replace("\n", " ; a comment (\r\n"),
        lambda text: text.replace("\n", "; a comment\r"),
        lambda text: text.replace("(", "\t( ").replace(")", "\n)"),
        lambda text: f"(set-logic QF_LRA)\n\n{text}(check-sat)(get-model)",
        str.upper,
        str.lower,
    ],
)
def test_layout_and_the_case_of_a_whole_file_do_not_matter(retyped):
    text = BOUNDED + "(assert (<= Y_0 Y_1))\n"
    assert read_vnnlib(retyped(text), NET) == read_vnnlib(text, NET)


def test_version_two_indexes_tensors():
    text = """(vnnlib-version <2.0>)
    (declare-network net (declare-input X real [1]) (declare-output Y real [1, 2]))
    (assert (>= X[0] -0.1)) (assert (<= X[0] 0.1)) (assert (<= Y[0,0] Y[0, 1]))"""
    assert read_vnnlib(text, NET) == read_vnnlib(BOUNDED + "(assert (<= Y_0 Y_1))", NET)
    with pytest.raises(InputError, match="line 2: the network has 3 outputs"):
        read_vnnlib(text, affine([[1]] * 3))


@pytest.mark.parametrize(
    ("declarations", "assertions"),
    [
        ("(declare-input V real [1]) (declare-output v real [2])", "(<= 0 V[0] 1) (> v[1] 2)"),
        ("(declare-input X real[1]) (declare-output Y real [2])", "(<= 0 X [0] 1) (> Y [ 1 ] 2)"),
        (
            "(declare-input X float32 []) (declare-output A real [1])" + OUTPUT,
            "(<= 0 X 1) (> Y[0] 2)",
        ),
    ],
)
def test_version_two_tells_names_apart_and_joins_tensors_in_order(declarations, assertions):
    clean = HEAD + "(assert (<= 0 X_0 1)) (assert (> Y_1 2))"
    text = tensors(declarations, f"(assert (and {assertions}))")
    assert read_vnnlib(text, NET) == read_vnnlib(clean, NET)


def test_shapes_are_compared_and_not_their_products():
    def read(shape):
        places = (",".join(map(str, place)) for place in product(*map(range, shape)))
        bounds = "".join(f"(assert (<= 0 X[{place}] 1))" for place in places)
        return read_vnnlib(tensors(f"(declare-input X real {shape}) {OUTPUT}", bounds), network)

    network = replace(affine([[1] * 6] * 2), shapes=(((1, 1, 3, 2),), ((1, 2),))).output(0)
    assert read([1, 1, 3, 2]) == read([3, 2])
    for shape in [1, 2, 1, 3], [1, 3, 1, 2], [6]:
        with pytest.raises(InputError, match=r"inputs are \[1, 1, 3, 2\], not"):
            read(shape)


def test_a_packed_file_with_no_spaces_between_brackets(tmp_path):
    text = numbered(2, "(<= 0 X_0 1)", "(<= 0 X_1 1)") + "(assert(or(and(>= Y_0 1e0))(< Y_0 -2)))"
    (path := tmp_path / "p.vnnlib.gz").write_bytes(gzip.compress(text.encode()))
    assert prove_property(affine([[1, -1]]), path).counterexample == (1, 0)


SIMPLEX = ["(>= X_0 0)", "(>= X_1 0)", "(<= (+ X_0 X_1) 1)"]
DIAMOND = ["(<= -1 (+ X_0 X_1) 1)", "(<= -1 (- X_0 X_1) 1)"]


@pytest.mark.parametrize("region", [SIMPLEX, DIAMOND, ["(<= 0 X_1 X_0 1)"]])
def test_bounds_may_be_implied_by_constraints(region, tmp_path):
    (path := tmp_path / "p.vnnlib").write_text(numbered(2, *region, "(> Y_0 1)"))
    assert prove_property(affine([[1, -1]]), path)
    path.write_text(numbered(2, *region, "(>= Y_0 1)"))
    assert prove_property(affine([[1, -1]]), path).counterexample == (1, 0)


def test_a_simplex_of_many_inputs():
    names = [f"X_{index}" for index in range(784)]
    text = numbered(784, *(f"(>= {name} 0)" for name in names), f"(<= (+ {' '.join(names)}) 1)")
    assert read_vnnlib(text, affine([[1] * 784]))[0][0].box == ((0, 1),) * 784


@pytest.mark.parametrize("seed", range(20))
def test_the_box_of_a_triangle_holds_its_corners(seed):
    choose = random.Random(seed)
    corners = [(0, 0), (choose.randint(4, 9), choose.randint(0, 3)), (choose.randint(-3, 3), 9)]
    corners = [(x - 2, y - 5) for x, y in corners]
    sides = [
        f"(>= (+ (* {b - d} (- X_0 {a})) (* {c - a} (- X_1 {b}))) 0)"
        for (a, b), (c, d) in zip(corners, corners[1:] + corners[:1], strict=True)
    ]
    [part], _ = read_vnnlib(numbered(2, *sides), affine([[1, 1]]))
    assert all(lo <= x <= hi for c in corners for x, (lo, hi) in zip(c, part.box, strict=True))
    [wedge], _ = read_vnnlib(numbered(2, *sides[1:]), affine([[1, 1]]))
    far = [1000 * a - 999 * b for a, b in zip(corners[0], corners[2], strict=True)]
    assert all(lo <= x <= hi for x, (lo, hi) in zip(far, wedge.box, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "declares 0 of the network's 1 inputs"),
        (BOUNDED.replace("(declare-const Y_1 Real)", ""), "1 of the network's 2 outputs.*--output"),
        (HEAD + "(declare-const x_0 Real)", "line 4: X_0 and x_0 would both be input 0"),
        (HEAD + "(assert (<= x_0 1))", "'x_0' is not declared"),
        (BOUNDED + "(check-sat) (assert (> Y_0 0))", "not part of the question"),
        (tensors("(declare-input X int32 [1]) (declare-output Y real [2])"), "write real"),
        (tensors("(declare-input X real [1]) (declare-output X real [2])"), "declared twice"),
        (tensors("(declare-input X real [1]) (declare-hidden H real [1])"), "'declare-hidden'"),
        (
            tensors('(declare-input X real [1]) (declare-output A real [1] "b")' + OUTPUT),
            "matched by position",
        ),
        ("(declare-const X_1 Real)", "line 1: there is no X_1"),
        ("(declare-const X_0 Int)", "must be Real"),
        ("(declare-const speed Real)", "not a name such as X_0"),
        (HEAD + "(assert (<= X_0 1)", "line 4: this bracket is never closed"),
        (HEAD + "(assert (<= X_0 1)))", "line 4: '.' is outside any bracket"),
        (HEAD + "(assert ())", "must start with an operator"),
        (HEAD + "(assert (<= X_0))", "wrong number of operands"),
        (HEAD + "(assert (<= X_0 1) (>= X_0 0))", "wrong number of operands"),
        (HEAD + "(assert (<= X_0 0,5))", "'0,5' is not a number"),
        (HEAD + "(assert (<= X_0 inf))", "'inf' is not declared"),
        (HEAD + "(assert (<= (* X_0 Y_0) 1))", "not linear"),
        (HEAD + "(assert (<= (/ 1 X_0) 1))", "not linear"),
        (HEAD + "(assert (<= (/ X_0 0) 1))", "divides by zero"),
        (HEAD + "(assert (<= (abs X_0) 1))", "'abs' is not one of"),
        (HEAD + "(assert X_0)", "not a comparison"),
        (HEAD + "(asert (<= X_0 1))", "not a command"),
        (HEAD + "(assert (<= X_0 1e99999999999))", "the limit"),
        (HEAD + "(assert " + "(not " * 100_000, "nest over 100 deep"),
        (BOUNDED + "(assert (or (> Y_0 0) (> Y_1 0)))" * 200, "the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_files_are_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_vnnlib(text, NET)
