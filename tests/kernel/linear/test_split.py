import pytest

import exact_relu as xr
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.judgement import Between, Judgement, Proof, inside
from exact_relu.kernel.linear.failures import Bounding, Exactly, Inequality, Never
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import relu, variable, variables

(x0, x1), y = variables("x", 2), variable("y", 0)
RELU = xr.Network.from_arrays([([[1]], [0]), ([[1]], [0])]).block
SUM = xr.Network.from_arrays([([[1, 1]], [0]), ([[1]], [0])]).block
UNIT = ((-ONE, ONE),)
TINY = Rational(1, 10**400)
# With one row in the failure, the facts are 0: that row, 1: h >= 0 and 2: h - z >= 0.
ROW_ALONE = ((0, ONE),)
NOT_NEGATIVE = ((0, ONE), (1, ONE))


def prove(shows, *tree, block=RELU, given=None, twins=(), whole=(), exact=True):
    goal = Judgement.of(block, given or inside(UNIT * block.inputs), (shows,))
    Proof([Split(tree, Bounding(twins=twins, exact=exact), whole)]).establish(goal)


def refused(cause, *arguments, **options):
    with pytest.raises(InvalidCertificate, match=cause):
        prove(*arguments, **options)


def leaf(*cases):
    return (tuple(cases),)


@pytest.mark.parametrize(
    "tree", [["cells"], ["pieces"], [leaf(NOT_NEGATIVE)], [0, *[leaf(ROW_ALONE)] * 2]]
)
def test_an_attained_bound_is_proved_and_the_next_one_is_not(tree):
    prove(Between(y, lo=ZERO), *tree)
    prove(Never((Inequality(-y, strict=True),)), *tree)
    refused("fail", Between(y, lo=TINY), *tree)
    refused("fail", Never((Inequality(-y),)), *tree)


def test_floats_prove_a_bound_with_room_and_only_rationals_one_that_is_attained():
    prove(Between(y, lo=-ONE / 10**9), leaf(NOT_NEGATIVE), exact=False)
    refused("failure open", Between(y, lo=ZERO), leaf(NOT_NEGATIVE), exact=False)
    prove(Between(y, lo=ZERO), leaf(Exactly(NOT_NEGATIVE)), exact=False)
    refused("failure open", Between(y, lo=TINY), leaf(Exactly(NOT_NEGATIVE)), exact=False)


@pytest.mark.parametrize("size", [ONE / 10**400, ONE / 10**320, ONE * 10**305, ONE * 10**400])
def test_multipliers_beyond_floats_prove_nothing_false(size):
    for multipliers in ((0, size),), ((0, size), (1, size)), ((0, ONE), (2, size)):
        refused("failure open", Between(y, hi=ONE / 2), leaf(multipliers), exact=False)


def test_a_multiplier_may_be_negative_only_on_a_fact_that_its_case_makes_zero():
    below_one = Between(y, hi=ONE)
    inactive, active = ((0, ONE), (1, -ONE)), ((0, ONE), (2, -ONE))
    prove(below_one, leaf(0, inactive, active))
    refused("negative", Between(y, hi=ZERO), leaf(inactive))
    refused("negative", Between(y, hi=ZERO), leaf(0, inactive, inactive))
    refused("negative", below_one, leaf(0, active, inactive))
    refused("negative", Between(y, lo=ONE * 5), leaf(((0, -ONE),)))


@pytest.mark.parametrize("multipliers", [(), ((0, ZERO),), ((1, ZERO),)])
def test_a_sum_that_is_zero_for_no_reason_proves_nothing(multipliers):
    refused("failure open", Between(y, hi=ZERO), leaf(multipliers))


def test_a_strict_row_counts_only_if_it_is_used():
    touches = Never((Inequality(y - 1), Inequality(x0, strict=True)))
    refused("failure open", touches, leaf(((0, ONE), (1, ZERO))))
    refused("fails on a cell", touches, "cells")


def test_rows_that_meet_only_on_an_edge_are_told_apart_by_strictness():
    rows = Inequality(x0 - x1), Inequality(y - 1)
    prove(Never((*rows, Inequality(x1 - x0, strict=True))), "cells", block=SUM)
    refused("fails on a cell", Never((*rows, Inequality(x1 - x0))), "cells", block=SUM)


def test_linear_conditions_on_the_inputs_are_facts():
    given = (*inside(UNIT * 2), Between(x0 + x1, hi=ONE / 3))
    inactive, active = ((0, ONE), (2, -ONE)), ((0, ONE), (1, ONE), (3, -ONE))
    for tree in ("cells", leaf(0, inactive, active)):
        prove(Between(y, hi=ONE / 3), tree, block=SUM, given=given)
        refused("fail", Between(y, hi=ONE / 3 - TINY), tree, block=SUM, given=given)


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ([], "leaves a case out"),
        ([0, "cells"], "leaves a case out"),
        (["cells", "cells"], "left over"),
        ([1, "cells", "cells"], "no input 1"),
        ([-1, "cells", "cells"], "no input -1"),
        ([0] * 5000, "halved over"),
        ([()], "cases for each failure"),
        ([leaf()], "leaves a case out"),
        ([leaf(0, NOT_NEGATIVE)], "leaves a case out"),
        ([leaf(NOT_NEGATIVE, NOT_NEGATIVE)], "left over"),
        ([leaf(1, NOT_NEGATIVE, NOT_NEGATIVE)], "no neuron 1"),
        ([leaf(0, 0, *[NOT_NEGATIVE] * 3)], "decided twice"),
        ([leaf(((3, ONE),))], "no such fact"),
        ([leaf(((-1, ONE),))], "no such fact"),
        ([leaf(((0, ONE), (1, ONE), (1, ONE)))], "two multipliers"),
    ],
)
def test_a_malformed_tree_is_invalid_though_the_goal_is_true(tree, cause):
    refused(cause, Between(y, lo=ZERO), *tree)


@pytest.mark.parametrize(
    ("shows", "cause"),
    [
        (Between(y * y, hi=ONE), "not linear"),
        (Between(relu(x0), hi=ONE), "not linear"),
        (Between(variable("y", 1), hi=ONE), "no y1"),
        (Between(x1, hi=ONE), "no x1"),
        ("anything", "cannot show"),
        (Never(()), "fails on a cell"),
    ],
)
def test_other_conditions_are_refused(shows, cause):
    refused(cause, shows, "cells")


def test_only_failures_excluded_on_the_whole_box_are_left_out_of_the_tree():
    true, too_tight = Between(y, ZERO, ONE), Between(y, ZERO, ONE - TINY)
    below = (0, (NOT_NEGATIVE,))
    prove(true, leaf(ROW_ALONE), whole=(below,))
    refused("failure open", too_tight, leaf(ROW_ALONE), whole=(below,))
    refused("failure open", too_tight, leaf(NOT_NEGATIVE), whole=((1, (ROW_ALONE,)),))
    refused("excluded twice", true, leaf(ROW_ALONE), whole=(below, below))
    for index in (-1, 2):
        refused("no such failure", true, "cells", whole=((index, (ROW_ALONE,)),))


def test_pieces_are_for_one_input_and_one_inequality():
    refused("one input", Between(y, lo=ZERO), "pieces", block=SUM)
    refused("one inequality", Never((Inequality(y - 5), Inequality(y))), "pieces")
    refused("one inequality", Never(()), "pieces")


def test_twins_bound_a_difference_and_not_its_two_sides():
    shifted = xr.Network.from_arrays([([[1], [1]], [0, "1/1000"]), ([[-1, 1]], [0])]).block
    close, twins = Between(y, hi=ONE / 1000), ((1, 0),)
    prove(close, leaf(ROW_ALONE), block=shifted, twins=twins)
    refused("failure open", close, leaf(ROW_ALONE), block=shifted)
    closer = Between(y, hi=ONE / 1000 - TINY)
    refused("failure open", closer, leaf(ROW_ALONE), block=shifted, twins=twins)
    for wrong in (((1, 2),), ((1, 1),), ((1, 0), (0, 0)), ((1, -1),), ((1, 0), (1, 0))):
        refused("twin", close, leaf(ROW_ALONE), block=shifted, twins=wrong)


def test_a_twin_in_another_layer_is_invalid():
    deep = xr.Network.from_arrays([([[1]], [0]), ([[1]], ["-1/2"]), ([[1]], [0])]).block
    refused("twin", Between(y, hi=ONE), leaf(ROW_ALONE), block=deep, twins=((1, 0),))
