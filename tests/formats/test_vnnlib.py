import pytest

from exact_relu import InputError, affine
from exact_relu.formats.vnnlib import read_vnnlib
from exact_relu.kernel.numbers import Rational

NET = affine([[1], [1]])
HEAD = "(declare-const X_0 Real)\n(declare-const Y_0 Real)\n(declare-const Y_1 Real)\n"
BOUNDED = HEAD + "(assert (>= X_0 -0.1))\n(assert (<= X_0 1e-1))\n"


def ways(assertion):
    [part], _ = read_vnnlib(f"{BOUNDED}(assert {assertion})", NET)
    return [" and ".join(map(str, way)) for way in part.any_of]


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
def test_layout_and_letter_case_do_not_matter(retyped):
    text = BOUNDED + "(assert (<= Y_0 Y_1))\n"
    assert read_vnnlib(retyped(text), NET) == read_vnnlib(text, NET)


def test_version_two_indexes_tensors():
    text = """(vnnlib-version <2.0>)
    (declare-network net (declare-input X real [1]) (declare-output Y real [1, 2]))
    (assert (>= X[0] -0.1)) (assert (<= X[0] 0.1)) (assert (<= Y[0,0] Y[0, 1]))"""
    assert read_vnnlib(text, NET) == read_vnnlib(BOUNDED + "(assert (<= Y_0 Y_1))", NET)
    with pytest.raises(InputError, match="line 2: the network has 3 values"):
        read_vnnlib(text, affine([[1]] * 3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "X_0 has no lower bound"),
        (HEAD + "(assert (>= X_0 0))", "X_0 has no upper bound"),
        (HEAD + "(assert (or (<= 0 X_0 1) (> Y_0 0)))", "X_0 has no lower bound"),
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
