import random

import pytest
from smt import seeded_network
from support import fraction, reference_outputs

import exact_relu as xr
from exact_relu.kernel.linear.difference import difference
from exact_relu.kernel.linear.failures import Failure, Inequality
from exact_relu.kernel.linear.neuron_graph import Circuit
from exact_relu.kernel.linear.star import Scaled, Star
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import variable


def run(circuit, point):
    """Every variable's value, every neuron's argument, and the outputs."""
    values, arguments = [ONE, *point], []
    for rows in circuit.layers:
        layer = [sum((w * values[v] for v, w in row), ZERO) for row in rows]
        values += [max(z, 0) for z in layer]
        arguments += layer
    return values, arguments, [sum((w * values[v] for v, w in r), ZERO) for r in circuit.outputs]


def point_in(box, generator):
    return [lo + (hi - lo) * Rational(generator.randint(0, 6), 6) for lo, hi in box]


@pytest.mark.parametrize("seed", range(40))
def test_a_circuit_computes_what_its_network_does(seed):
    network = seeded_network(seed, [2, 5, 3, 3, 2], reach=1 + seed % 2)
    circuit, generator = Circuit(network.layers), random.Random(seed)
    for _ in range(10):
        point = point_in([(-3, 3)] * 2, generator)
        assert list(map(fraction, run(circuit, point)[2])) == reference_outputs(network, point)


def test_a_network_minus_itself_has_no_neurons():
    circuit = Circuit(difference(*(seeded_network(1, [3, 9, 9, 2], 7).block for _ in "ab")).layers)
    assert (circuit.neurons, circuit.outputs) == (0, [(), ()])


def test_a_carried_value_needs_no_neurons():
    assert Circuit(xr.identity(2, depth=4).layers).neurons == 0


@pytest.mark.parametrize("seed", range(30))
def test_every_run_of_the_network_is_a_point_of_the_star(seed):
    generator = random.Random(seed)
    network = seeded_network(seed, [3, 4, 4, 1], denominator=7, reach=10 ** (seed % 4))
    nudged = [
        ([[w + Rational(generator.randint(-9, 9), 500) for w in row] for row in rows], layer.bias)
        for layer in network.layers
        for rows in [[[dict(r).get(c, 0) for c in range(layer.inputs)] for r in layer.rows]]
    ]
    block = difference(network.block, xr.Network.from_arrays(nudged).block)
    circuit, twins, start = Circuit(block.layers), {}, 0
    for rows in circuit.layers:
        half = len(rows) // 2
        twins |= {start + half + i: start + i for i in range(half)}
        start += len(rows)
    box = ((Rational(-7, 3), ONE), (ONE / 5, ONE / 5), (-ONE, Rational(10 ** (seed % 3))))
    star = Star(Scaled(circuit), box, twins)
    failure = Failure.of([Inequality(variable("y", 0))], block)

    def form(fact):
        coefficients, denominator = star.combination(failure, ((fact, ONE),))
        return [Rational(c, denominator) for c in coefficients]

    def value(coefficients, symbols):
        return sum(c * s for c, s in zip(coefficients, symbols, strict=False))

    for _ in range(10):
        point = point_in(box, generator)
        values, arguments, [output] = run(circuit, point)
        free = [(x, lo, hi) for x, (lo, hi) in zip(point, box, strict=True) if lo < hi]
        symbols = [ONE] + [(2 * x - lo - hi) / (hi - lo) for x, lo, hi in free]
        for neuron in star.unsettled:
            h = form(1 + 2 * neuron)
            symbols.append((values[4 + neuron] - value(h, symbols)) / h[len(symbols)])
        assert all(abs(symbol) <= 1 for symbol in symbols)
        assert value(form(0), symbols) == output
        for neuron, z in enumerate(arguments):
            assert value(form(1 + 2 * neuron), symbols) == max(z, 0)
            assert value(form(2 + 2 * neuron), symbols) == max(z, 0) - z
