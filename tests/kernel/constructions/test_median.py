"""The rules `median` and `piecewise`. Each false claim has a witness that is otherwise sound."""

from dataclasses import replace
from functools import cache

import msgspec
import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu.build.approximants.compact import plan_compact
from exact_relu.build.approximants.copies import median_of
from exact_relu.build.approximants.job import Job
from exact_relu.build.gadgets import order_statistic
from exact_relu.kernel.error.conditions import Integral, Near
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Between, Domain, Judgement, Proof, inside
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.polynomial import variable
from exact_relu.kernel.tables import Table
from exact_relu.network.domain import as_domain
from exact_relu.search.error.medians import covered_pieces, median_proof

EPS = Rational(1, 50)
CURVE, SURFACE = Formula("sin(3*x)"), Formula("x*y/8")
changed = msgspec.structs.replace


@cache
def copies_for(formula=CURVE):
    domain = as_domain("0:1", len(formula.variables))
    return tuple(plan_compact(Job(formula, domain, EPS, smoothness=Rational(2))).copies)


def proof_for(network, parts, formula=CURVE, enough=EPS / 2, shares=()):
    box = as_domain("0:1", network.inputs).box
    pieces = [covered_pieces(part.function, formula, box, enough, 64) for part in parts]
    return median_proof(network, parts, pieces, shares)


def establish(network, parts, condition=None, box=None, **options):
    condition = condition or Near(0, CURVE, EPS)
    box = box or as_domain("0:1", network.inputs).box
    goal = Judgement.of(network.block, inside(box), (condition,))
    proof_for(network, parts, condition.target, **options).establish(goal)


def invalid(reason):
    return pytest.raises(xr.InvalidCertificate, match=reason)


def with_entries(copy, change):
    """The copy, built again after a change to its table of constants."""
    [level] = copy.function.levels
    first, *others = level.terms
    first = changed(first, table=Table(change(first.table.entries)))
    function = changed(copy.function, levels=(changed(level, terms=(first, *others)),))
    return replace(copy, function=function, steps={**copy.steps, first: 1})


def test_the_true_bound_is_accepted_and_a_false_one_is_not():
    network, parts = median_of(copies_for())
    establish(network, parts)
    with invalid("cannot show that y0 is within"):
        establish(network, parts, Near(0, CURVE, EPS / 10))
    with invalid("cannot show that y0 is within"):
        establish(network, parts, Near(0, Formula("sin(3*x) + exp(-1e12*(x - 1/3)^2)"), EPS))


def test_overlapping_gaps_are_refused():
    first, second, _ = copies_for()
    with invalid("gaps of copies 0 and 2 overlap"):
        establish(*median_of([first, second, replace(first)]))


def test_gaps_that_are_a_little_too_wide_are_refused():
    *others, last = copies_for()[::-1]
    grid = changed(last.function.grid, gap=last.function.grid.gap + Rational(1, 10**9))
    with invalid("overlap"):
        establish(*median_of([*others, replace(last, function=changed(last.function, grid=grid))]))


def test_one_copy_counted_twice_is_refused():
    first, second, _ = copies_for()
    with invalid("not fed the copies' outputs"):
        establish(*median_of([first, second, first]))


def test_a_median_of_three_does_not_hide_the_gaps_in_two_dimensions():
    establish(*median_of(copies_for(SURFACE)), Near(0, SURFACE, EPS))
    with invalid("does not hide the gaps of 2 inputs"):
        establish(*median_of(copies_for(SURFACE)[:3]), Near(0, SURFACE, EPS))


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (order_statistic(3, 1), "does not hide"),
        (order_statistic(3, 3), "does not hide"),
        (xr.Network.from_arrays([([["1/3"] * 3], [0])]), "not an order statistic"),
    ],
)
def test_only_the_middle_value_will_do(last, reason):
    network, parts = median_of(copies_for())
    with invalid(reason):
        establish(xr.sequence(xr.Network(network.block.parts[0], network.hints), last), parts)


def test_copies_must_see_the_inputs_themselves():
    network, parts = median_of(copies_for())
    front, last = (xr.Network(part, network.hints) for part in network.block.parts)
    with invalid("not fed the inputs"):
        establish(xr.sequence(xr.Network.from_arrays([([[1]], ["1/9"])]), front, last), parts)


@pytest.mark.parametrize("box", ["0:2", "-1/1000:1"])
def test_the_cells_must_cover_the_domain(box):
    with invalid("do not cover"):
        establish(*median_of(copies_for()), box=as_domain(box).box)


@pytest.mark.parametrize(
    "change",
    [
        lambda entries: {index: entry for index, entry in entries.items() if index != 3},
        lambda entries: {**entries, 2: entries.get(2, 0) + 20},
        lambda entries: {**entries, max(entries): entries[max(entries)] + 20},
    ],
    ids=["a missing cell", "a wrong entry", "a wrong last entry"],
)
def test_a_network_that_is_wrong_on_one_cell_is_refused(change):
    *others, last = copies_for()
    with invalid(r"\(piecewise\): cannot show"):
        establish(*median_of([*others, with_entries(last, change)]))


def test_the_table_must_be_the_one_that_the_network_holds():
    *others, last = copies_for()
    network, parts = median_of([*others, with_entries(last, lambda old: {**old, 2: 10**3})])
    with invalid(r"\(symbolic\)"):
        establish(network, [*parts[:2], parts[2]._replace(function=last.function)])


def test_the_products_error_cannot_be_left_out():
    network, parts = median_of(copies_for())
    with invalid(r"\(symbolic\)"):
        establish(network, [part._replace(error=0 * ONE) for part in parts])


def test_one_copy_says_nothing_about_its_gaps():
    network, parts = median_of(copies_for())
    steps = proof_for(network, parts).steps[:-1]
    goal = Judgement.of(
        parts[-1].network.block, inside(as_domain("0:1").box), (Near(0, CURVE, EPS),)
    )
    with invalid("may lie in the grid's gaps"):
        Proof(steps).establish(goal)


def test_an_integral_is_the_sum_of_the_copies_shares():
    network, parts = median_of(copies_for())

    def integral(share, bound):
        condition = Integral(CURVE, Rational(2), bound)
        establish(network, parts, condition, shares=[share] * 3, enough=EPS / 100)

    integral(EPS**2, 3 * EPS**2)
    with invalid("shares add up to more"):
        integral(EPS**2, 2 * EPS**2)
    with invalid("cannot show that the integral"):
        integral(EPS**2 / 1000, EPS**2)
    with invalid("needs a share"):
        establish(network, parts, Integral(CURVE, Rational(2), ONE))


def test_the_domains_constraints_reach_the_copies():
    network, parts = median_of(copies_for())
    constraint = Between(3 * variable("x", 0), hi=ONE)
    goal = Judgement(network.block, Domain(as_domain("0:1").box, (constraint,)), ())
    for condition, shares in (
        (Near(0, CURVE, EPS), ()),
        (Integral(CURVE, ONE, 3 * ONE), [ONE] * 3),
    ):
        steps, asked = proof_for(network, parts, shares=shares).steps, {}
        steps[-1].prove(replace(goal, shows=(condition,)), asked.__setitem__)
        for index, needed in list(asked.items()):
            steps[index].prove(needed, asked.__setitem__)
        assert len(asked) == 6
        assert all(constraint in needed.domain.constraints for needed in asked.values())


@cache
def result():
    return xr.approximate("sin(3*x)", (0, 1), EPS, method="compact", smoothness=2)


def step_of(document, rule):
    return next(step for step in document["witness"]["proof"] if step["rule"] == rule)


def test_a_wrong_weight_in_a_stored_lookup_is_found():
    document = document_of(result())
    assert replay(document).eps == EPS
    tables = [block for block in document["claim"]["network"]["blocks"] if "layers" in block]
    lookup = next(b for b in tables if b["inputs"] == 1 and len(b["layers"]) > 1)
    lookup["layers"][-1]["weights"][0][2] = "12345"
    with invalid(r"\(sweep\)"):
        replay(document)


@pytest.mark.parametrize(
    ("rule", "path", "value"),
    [
        ("median", ["copies"], []),
        ("median", ["copies", 0, "block"], 10**6),
        ("median", ["copies", 0, "block"], 0),
        ("median", ["copies", 0, "premise"], 10**6),
        ("median", ["copies", 0, "share"], "1"),
        ("median", ["copies", 1, "grid", "gap"], "1/1000"),
        ("median", ["copies", 0, "grid", "gap"], "0"),
        ("median", ["copies", 0, "grid", "cells"], 0),
        ("median", ["copies", 0, "grid", "frame"], []),
        ("median", ["copies", 0, "grid", "frame"], [["0", "0"]]),
        ("piecewise", ["usual"], []),
        ("piecewise", ["usual"], [["chord", 0]]),
        ("piecewise", ["usual"], [["ranges", 64]]),
        ("piecewise", ["usual"], [["halve", 0], ["chord", 64]]),
        ("piecewise", ["special"], {"1": []}),
        ("piecewise", ["error"], "-1"),
        ("piecewise", ["error"], "1"),
        ("piecewise", ["function", "offset"], "7"),
        ("piecewise", ["function", "levels"], []),
        ("piecewise", ["function", "levels", 0, "base"], 0),
        ("piecewise", ["function", "levels", 0, "base"], 10**30),
        ("piecewise", ["function", "levels", 0, "terms"], []),
        ("piecewise", ["function", "levels", 0, "terms", 0, "powers"], [0, 0]),
        ("piecewise", ["function", "levels", 0, "terms", 0, "powers"], [10**9]),
    ],
)
def test_an_altered_step_is_invalid(rule, path, value):
    document = document_of(result())
    holder = step_of(document, rule)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
