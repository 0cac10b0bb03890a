import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document_of, replay

import exact_relu as xr
from exact_relu.build.products import product, square
from exact_relu.kernel.constructions.circuit import Wire, multiplied
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import Rational
from exact_relu.network.domain import as_domain
from exact_relu.search.error.aims import Aim, Missed
from exact_relu.search.error.circuits import circuit_error


def bounded(network, text, domain, bound):
    aim = Aim(Formula(text), as_domain(domain, network.inputs), xr.rational(bound))
    return circuit_error(network, aim, aim.eps)


def test_the_errors_of_nested_squares_add_up():
    fourth = xr.sequence(square(3), xr.Network.from_arrays([([["1/2"]], [0])]), square(3))
    attained = max(abs(fourth([x])[0] - x**4 / 4) for x in (Rational(k, 64) for k in range(65)))
    assert attained <= bounded(fourth, "x^4/4", "-1:1", "1/100").upper < 2 * attained
    with pytest.raises(Missed):
        bounded(fourth, "x^4/4", "-1:1", attained * 99 / 100)


def test_a_gate_is_not_trusted_outside_its_range():
    assert bounded(product(4), "x*y", "-1:1", "1/1000")
    with pytest.raises(xr.InvalidCertificate, match=r"may leave \[-1, 1\]"):
        bounded(product(4), "x*y", "-1:1.001", 1)


def test_a_relu_outside_the_gates_is_refused():
    [x] = xr.inputs(1)
    with pytest.raises(xr.InvalidCertificate, match="neither affine nor listed"):
        bounded(xr.sequence(xr.Network.of([x], [xr.relu(x)]), square(3)), "x^2", "-1:1", "1/10")


tenths = st.integers(-10, 10).map(lambda k: Rational(k, 10))


@given(st.lists(st.tuples(tenths, tenths), min_size=1, max_size=2), st.integers(-1, 2))
def test_a_gates_output_stays_in_its_span_and_drift(pairs, slip):
    wires = [Wire(ideal, abs(value - ideal), (value, value)) for value, ideal in pairs]
    [output] = multiplied((Rational(-1, 9), Rational(2, 9)), wires)
    value = pairs[0][0] * pairs[-1][0] + Rational(slip, 9)
    assert output.span[0] <= value <= output.span[1]
    assert abs(value - output.ideal) <= output.drift


def alter_gate(**fields):
    return lambda claim, step: step["gates"][0].update(fields)


def alter_output(claim, step):
    last = [block for block in claim["network"]["blocks"] if "layers" in block][-1]
    last["layers"][-1]["bias"][0] = str(xr.rational(last["layers"][-1]["bias"][0]) + 2 * EPS)


EPS = Rational(1, 1000)


@pytest.mark.parametrize(
    "alter",
    [
        alter_gate(error=["0", "0"]),
        alter_gate(error=["1", "-1"]),
        alter_gate(block=10**6),
        alter_gate(block=0),
        alter_gate(premise=10**6),
        alter_output,
        lambda claim, step: step.update(gates=step["gates"][1:]),
        lambda claim, step: step.update(cover=[]),
        lambda claim, step: claim.update(lower="0", upper="1e-5"),
        lambda claim, step: claim.update(lower="0", target="exp(x) + x^30/400"),
        lambda claim, step: claim.update(domain=[["0", "1.1"]]),
    ],
)
def test_an_altered_certificate_is_invalid(alter):
    document = document_of(xr.approximate("exp(x)", (0, 1), EPS, method="polynomial"))
    assert replay(document).upper <= EPS
    alter(document["claim"], document["witness"]["proof"][-1])
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
