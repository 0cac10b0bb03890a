import random
from itertools import product

import pytest

import exact_relu as xr
from exact_relu.build.approximants.simplex import plan_simplex
from exact_relu.build.kuhn import kuhn_network, uniform_lattice
from exact_relu.build.spikes import lattice_spikes, spike
from exact_relu.kernel.affine import Affine, sparse_row
from exact_relu.kernel.constructions.interpolation import halves, whole_span
from exact_relu.kernel.constructions.lattice import Lattice
from exact_relu.kernel.constructions.reading import Reading
from exact_relu.kernel.constructions.simplex import Simplex
from exact_relu.kernel.constructions.spike import is_spike
from exact_relu.kernel.error.conditions import Near
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.judgement import Judgement, Proof, inside
from exact_relu.kernel.numbers import Rational
from exact_relu.network.domain import as_domain

SQUARE = as_domain("0:1,0:1").box


def establish(network, step, text, box, bound, output=0):
    near = Near(output, Formula(text), xr.rational(bound))
    Proof([step]).establish(Judgement.of(network.block, inside(box), (near,)))


def every_cell(span):
    axis = next((axis for axis, (first, last) in enumerate(span) if last - first > 1), None)
    return (axis, *(node for half in halves(axis, span) or [] for node in every_cell(half)))


def interpolant(function, cells, box=SQUARE):
    lattice = uniform_lattice(box, cells)
    table = [Rational(function(*node)) for node in lattice.nodes()]
    return kuhn_network(lattice, table), Simplex(lattice, 64, (every_cell(whole_span(lattice)),))


def altered(network, draw):
    layers = list(network.layers)
    index = draw.randrange(len(layers))
    rows, bias = list(layers[index].rows), list(layers[index].bias)
    row, change = (
        draw.randrange(len(rows)),
        Rational(draw.choice([-2, -1, 1, 2]), draw.choice([1, 2])),
    )
    if draw.random() < 0.3:
        bias[row] += change
    else:
        weights, column = dict(rows[row]), draw.randrange(layers[index].inputs)
        rows[row] = sparse_row(weights | {column: weights.get(column, 0) + change})
    layers[index] = Affine(layers[index].inputs, tuple(rows), tuple(bias))
    return xr.Network.from_layers(layers)


@pytest.mark.parametrize(
    ("text", "domain", "eps"),
    [
        ("x*y", "0:1,0:1", "1e-3"),
        ("abs(x - y) + z", "0:1,0:1,0:2", "0.05"),
        ("sqrt(x*y)", "0:1,0:1", "0.3"),
        ("sqrt(0.1 - x)", "0:0.1", "0.1"),
        ("x*y*z", "0:1,1:1,0:1", "0.01"),
        ("exp(-(x^2 + y^2 + z^2))", "-1:1,-1:1,-1:1", "0.1"),
        ("3", "0:1", "1e-9"),
    ],
)
def test_a_planned_interpolant_is_proved_and_no_larger_than_predicted(text, domain, eps):
    box = as_domain(domain).box
    plan = plan_simplex(Formula(text), box, xr.rational(eps))
    network, step = plan.build()
    establish(network, step, text, box, eps)
    assert network.nonzeros <= plan.nonzeros


def test_a_lattice_that_cannot_fit_is_estimated_without_being_built():
    plan = plan_simplex(Formula("x*y"), SQUARE, xr.rational("1e-30"))
    assert 10**29 < plan.nonzeros < 10**31


@pytest.mark.parametrize(
    ("function", "text", "cells", "true_error"),
    [
        (lambda x, y: x * y, "x*y", [4, 4], Rational(1, 64)),
        (lambda x, y: x * x + y * y, "x^2 + y^2", [2, 2], Rational(1, 8)),
        (lambda x, y: abs(x - 0.5), "abs(x - 1/2)", [1, 1], Rational(1, 2)),
    ],
)
def test_the_bound_is_sharp_for_products_squares_and_kinks(function, text, cells, true_error):
    network, step = interpolant(function, cells)
    establish(network, step, text, SQUARE, true_error * Rational(1001, 1000))
    with pytest.raises(xr.InvalidCertificate, match="cannot show"):
        establish(network, step, text, SQUARE, true_error * Rational(999, 1000))


@pytest.mark.parametrize(
    "text", ["sin(4*pi*x)", "0*log(x - 2)", "0/(x - 1/3)", "0*sqrt(abs(x - 1/8) - 1/100)"]
)
def test_agreeing_at_the_nodes_is_not_enough(text):
    network, step = interpolant(lambda x, y: 0, [4, 4])
    with pytest.raises(xr.InvalidCertificate):
        establish(network, step, text, SQUARE, "0.9")


def kink_within(bound, *spans):
    """|x - 3/8| is 1/8 from its interpolant. So is the bound on every span that holds the kink."""
    network, step = interpolant(lambda x, y: abs(x - Rational(3, 8)), [4, 1])
    establish(network, Simplex(step.lattice, 64, spans), "abs(x - 3/8)", SQUARE, bound)


@pytest.mark.parametrize("tree", [(), (None,), (0, None, None), (0, 0, None, None, None)])
def test_any_tree_proves_a_true_bound_and_none_a_false_one(tree):
    kink_within("1/8", tree)
    with pytest.raises(xr.InvalidCertificate, match="cannot show"):
        kink_within("0.124", tree)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, None)], "leaves a case out"),
        ([(0, 0, None, None)], "leaves a case out"),
        ([(None, None)], "left over"),
        ([(1, None, None)], "inside a cell"),
        ([(2, None, None)], "no axis 2"),
        ([(), ()], "each condition"),
    ],
)
def test_a_tree_must_cover_the_lattice_with_whole_cells(spans, message):
    with pytest.raises(xr.InvalidCertificate, match=message):
        kink_within("1", *spans)


def test_the_checker_cuts_nothing_that_the_witness_does_not():
    box = as_domain("0:4").box
    network, step = plan_simplex(Formula("sqrt(x)"), box, xr.rational("0.3")).build()
    establish(network, step, "sqrt(x)", box, "0.3")
    with pytest.raises(xr.InvalidCertificate, match="cannot show"):
        establish(network, Simplex(step.lattice, step.bits), "sqrt(x)", box, "0.3")


def test_the_lattice_must_cover_the_inputs_and_the_output_must_exist():
    network, step = interpolant(lambda x, y: x, [1, 1])
    with pytest.raises(xr.InvalidCertificate, match="does not cover"):
        establish(network, step, "x", as_domain("0:2,0:1").box, "0.1")
    with pytest.raises(xr.InvalidCertificate, match="no output 1"):
        establish(network, step, "x", SQUARE, "0.1", output=1)
    with pytest.raises(xr.InputError, match="must increase"):
        Lattice([[Rational(1), Rational(0)]])


def test_a_spike_between_the_knots_is_not_overlooked():
    x, y = xr.inputs(2)
    t = 1000 * x - 300
    network = xr.Network.of([x, y], [xr.relu(t) - 2 * xr.relu(t - 1) + xr.relu(t - 2)])
    with pytest.raises(xr.InvalidCertificate, match="bends between the knots"):
        establish(network, Simplex(uniform_lattice(SQUARE, [4, 4]), 64), "0", SQUARE, "0.5")


def test_whatever_table_is_read_off_an_altered_network_is_its_function():
    draw, accepted = random.Random(0), 0
    lattice = Lattice([list(map(Rational, range(count))) for count in (3, 2, 3)])
    original = kuhn_network(lattice, [Rational(draw.randint(-9, 9)) for _ in range(lattice.size)])
    box = as_domain("-1:3,0:1,0:2").box
    for _ in range(400):
        network = altered(original, draw)
        try:
            table = Reading(network.block, lattice, box).table(0)
        except xr.InvalidCertificate:
            continue
        accepted += 1
        expected = kuhn_network(lattice, table)
        for _ in range(8):
            point = [lo + (hi - lo) * draw.randint(0, 37) / 37 for lo, hi in box]
            assert network(point) == expected(point)
    assert 20 < accepted < 380


def test_no_altered_spike_passes_unless_it_is_still_the_spike():
    draw, original = random.Random(0), spike(2)
    points = list(product([Rational(k, 5) for k in range(-7, 8, 2)], repeat=2))
    verdicts = [(is_spike(net.block), net) for net in (altered(original, draw) for _ in range(300))]
    assert sum(passed for passed, _ in verdicts) < 150
    for network in (net for passed, net in verdicts if passed):
        assert all(network(point) == original(point) for point in points)


def test_spikes_are_hats_only_on_a_lattice_that_covers_the_box_at_their_own_spacing():
    lattice = uniform_lattice(SQUARE, [2, 2])
    spikes = lattice_spikes(lattice).block
    assert Reading(spikes, lattice, SQUARE).table(4) == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    for other, box in (
        (lattice, as_domain("0:2,0:1").box),
        (uniform_lattice(SQUARE, [4, 2]), SQUARE),
    ):
        with pytest.raises(xr.InvalidCertificate):
            Reading(spikes, other, box).table(4)
