import math
import random

import pytest
from plants import (
    CURVED_HEATER,
    EXAMPLES,
    HEATER,
    by_filter,
    by_lags,
    by_state,
    simulator,
    system,
    worst_error,
)
from support import document_of, fraction, replay

import exact_relu as xr
from exact_relu.build.recurrent.printed import PrintedLattice
from exact_relu.formats.bitstring import encode, printed_bit_count
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.kernel.weights.quantization import Quantization

SLACK = 1e-9
GAINS = {
    "volterra": Rational(7, 8),
    "leaky neuron": 1,
    "limiter": 1,
    "variance": 1,
    "peak detector": 1,
}


def proved(source, eps, method="auto"):
    result = xr.approximate_system(source, eps, method)
    assert result
    assert result.upper <= xr.rational(eps)
    return result


def weights_of(network):
    return {
        fraction(value)
        for layer in network.layers
        for value in (*layer.bias, *(weight for row in layer.rows for _, weight in row))
    }


@pytest.mark.parametrize("method", ["compact", "state"])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_stays_within_its_bound(name, method):
    source, plant = EXAMPLES[name]
    result = proved(source, "1/16", method)
    assert worst_error(result.network, plant) <= result.upper + SLACK
    claim = replay(document_of(result))
    if name in GAINS:
        assert claim.memory.gain == GAINS[name]
    else:
        assert math.pi**2 / 10 < claim.memory.gain < math.pi**2 / 10 + 1e-6
    if method == "compact":
        assert claim.quantized == Rational(1, 16)
        assert all((w * 256).denominator == 1 and abs(w) <= 256 for w in weights_of(result.network))
        assert result.facts["bits"] == len(encode(result.network, 8))


def test_auto_gives_the_smallest():
    for source, _ in EXAMPLES.values():
        sizes = [proved(source, "1/16", m).network.nonzeros for m in ("auto", "compact", "state")]
        assert sizes[0] == min(sizes)


def test_the_printed_network_has_its_lattice_depth_and_size():
    plant = by_state(lambda h, u: math.tanh(h / 4 + u / 4))
    result = proved(system("h", "tanh(h/4 + u/4)", "exp(-t)"), "1/8", "paper")
    network, printed = (
        result.network,
        PrintedLattice.of(Weights("exp(-t)"), ONE, ONE / 8, Quantization(2, ONE / 8)),
    )
    assert network.state == 2 and printed.nodes == 3003
    assert network.depth + 1 == math.ceil(math.log2(2 + 2)) + 6
    assert 0.999 * printed.nonzeros < network.nonzeros <= printed.nonzeros <= 244 * 3 * 3003
    assert all((w * 64).denominator == 1 and abs(w) <= 64 for w in weights_of(network))
    signal = [random.Random(t).uniform(-1, 1) for t in range(40)] + [1] * 5 + [-1] * 5
    pairs = zip(simulator(network)(signal), plant(signal), strict=True)
    assert max(abs(a - b) for a, b in pairs) <= result.upper


def test_the_printed_network_samples_no_input_outside_the_range():
    source = system("u^10/80", weights="1/8, 1/100*2^-t")
    network = proved(source, "1/5", "paper").network
    assert abs(network.simulate([1])[0][0] - Rational(1, 80)) <= Rational(1, 5)


def test_where_no_lag_counts_the_printed_network_is_constant():
    network = proved(system("u/16", weights="2^-t/16"), "1/5", "paper").network
    assert network.nonzeros == 0 and network.state == 0


@pytest.mark.parametrize(
    ("weights", "response", "eps", "nodes"),
    [
        ("exp(-t)", "0.63*exp(-2*t)", "1/8", 3003),
        ("2^-t", "0.5*4^-t", "1/8", 25_245),
        ("(1+t)^-2", "0.6*(1+t)^-4", "1/16", 248_625),
    ],
)
def test_compact_is_far_smaller_than_printed(weights, response, eps, nodes):
    result = proved(system("tanh(v)", weights=weights, filter={"v": response}), eps, "compact")
    grid = Quantization(2, xr.rational(eps))
    printed = PrintedLattice.of(Weights(weights), ONE, grid.eps, grid)
    assert printed.nodes == nodes
    assert printed.nonzeros >= 90 * result.network.nonzeros
    assert printed_bit_count(printed.nonzeros, grid.fraction_bits) >= 150 * result.facts["bits"]


def test_the_heater_is_exact():
    result = xr.approximate_system(HEATER, "0.01", arithmetic="real")
    assert result.upper == 0
    assert result.network.simulate([10, 0, 5]) == [[24], [Rational(118, 5)], [Rational(631, 25)]]


def test_the_curved_heater_is_small_and_its_bound_is_nearly_reached():
    result = proved(CURVED_HEATER, "0.01")
    plant = by_state(lambda h, u: 0.9 * h + 4 * math.tanh(u / 10), lambda h: 20 + h)
    assert result.network.nonzeros < 1000
    assert result.upper / 2 < worst_error(result.network, plant, 0, 10) <= result.upper


def spring(state, u):
    a, b = state
    return 0.9 * a + 0.3 * b + 0.1 * u - 0.01 * math.tanh(a), 0.9 * b - 0.3 * a


def gated(h, u):
    gate = 1 / (1 + math.exp(-u))
    return (1 - gate) * h + gate * math.tanh(u + h / 4)


SPRING = {"a": "0.9*a + 0.3*b + 0.1*u - 0.01*tanh(a)", "b": "0.9*b - 0.3*a"}
BY_STATE = {
    "oscillator": (
        system("tanh(a)", SPRING, None),
        by_state(spring, lambda s: math.tanh(s[0]), (0, 0)),
    ),
    "gate": (
        system("h", "(1 - 1/(1+exp(-u)))*h + tanh(u + h/4)/(1+exp(-u))", None),
        by_state(gated),
    ),
    "alternating": (
        system("h", "tanh(u) - 0.9*h", None),
        by_state(lambda h, u: math.tanh(u) - 0.9 * h),
    ),
    "cancelling": (
        system("h", "h + (u^2 - h)/10", None),
        by_state(lambda h, u: h + (u * u - h) / 10),
    ),
    "irrational": (
        system("h", "exp(-1)*h + pi*u", None),
        by_state(lambda h, u: h / math.e + math.pi * u),
    ),
    "not at rest": (
        system("h^2", {"h": {"next": "h/2 + u", "initial": 5}}, None),
        by_state(lambda h, u: h / 2 + u, lambda h: h * h, 5),
    ),
    "not Lipschitz": (
        system("h", "h/2 + sqrt(1 + u)", None),
        by_state(lambda h, u: h / 2 + math.sqrt(1 + u)),
    ),
    "nested kinks": (
        system("tanh(abs(h) + abs(u))", "h/2 - u^2", None),
        by_state(
            lambda s, u: (s[0] / 2 - u * u, u), lambda s: math.tanh(abs(s[0]) + abs(s[1])), (0, 0)
        ),
    ),
    "constant arguments": (
        system("max(pi/8, min(u, 1/2), u[t-1]) + (sqrt(2) + u)", None, None),
        by_lags(lambda u: max(math.pi / 8, min(u(0), 0.5), u(1)) + 2**0.5 + u(0)),
    ),
    "a carried kink": (
        system("max(u, 0*u)", "sin(min(u, h/4))/2", None),
        by_lags(lambda u: max(u(0), 0)),
    ),
    "product far from zero": (
        system("(300 + tanh(u))*(2 + sin(u[t-1]))", None, None),
        by_lags(lambda u: (300 + math.tanh(u(0))) * (2 + math.sin(u(1)))),
    ),
    "power": (
        system("(2 + u)^(u[t-1]/2)", None, None),
        by_lags(lambda u: (2 + u(0)) ** (u(1) / 2)),
    ),
    "fed-back output": (
        system("1.2*y[t-1] - 0.5*y[t-2] + sin(u[t-1])", None, None),
        by_state(
            lambda s, u: (1.2 * s[0] - 0.5 * s[1] + math.sin(s[2]), s[0], u),
            lambda s: s[0],
            (0, 0, 0),
        ),
    ),
    "slow filter": (
        system("tanh(v)", None, None, filter={"v": "(1+t)^-2"}),
        by_filter(lambda lag: (1 + lag) ** -2, math.tanh),
    ),
}


@pytest.mark.parametrize("name", BY_STATE)
def test_the_state_method_stays_within_its_bound(name):
    source, plant = BY_STATE[name]
    result = proved(source, "0.02", "state")
    assert worst_error(result.network, plant, climbs=40) <= result.upper + SLACK
    assert (result.certificate.claim.memory is None) == (name == "not Lipschitz")


def test_a_state_that_hardly_shows_in_the_output_is_still_followed():
    result = proved(system("h/1e6", "u/(2 + cos(h^2/4))", None), "0.1", "state")
    assert result.network.nonzeros < 1000


def test_a_state_may_be_defined_only_near_its_own_range():
    tank = {"h": {"next": "h - sqrt(h)/5 + u/5", "initial": 1}}
    result = proved(system("h", tank, None, {"range": "1:2", "rest": 1}), "0.01")
    plant = by_state(lambda h, u: h - math.sqrt(h) / 5 + u / 5, start=1)
    assert worst_error(result.network, plant, 1, 2) <= result.upper


def test_several_inputs_and_outputs():
    source = {
        "input": {"u": "0:1", "w": "-1:1"},
        "state": {"a": "a/2 + u*w", "b": "b/2 + sin(a)"},
        "output": {"y": "a + b", "z": "b - b[t-1] + w[t-2]"},
    }
    result, draw = proved(source, "0.01"), random.Random(0)
    signal = [(draw.randint(0, 8) / 8, draw.randint(-8, 8) / 8) for _ in range(25)]
    a = b = 0
    for t, outputs in enumerate(result.network.simulate(signal)):
        a, b, before = a / 2 + signal[t][0] * signal[t][1], b / 2 + math.sin(a), b
        expected = a + b, b - before + (signal[t - 2][1] if t >= 2 else 0)
        assert max(abs(x - y) for x, y in zip(outputs, expected, strict=True)) <= result.upper
    with pytest.raises(xr.InputError, match="one input and one output"):
        xr.approximate_system(source, "0.1", "compact")


@pytest.mark.parametrize(("method", "eps"), [("compact", "2"), ("state", "0.1"), ("paper", "15")])
def test_a_system_in_its_own_units(method, eps):
    oven = system("100 + u/10 + u[t-1]*u/4000", None, None, {"range": "250:400", "rest": "293.15"})
    result = proved(oven, eps, method)
    plant = by_lags(lambda u: 100 + u(0) / 10 + u(1) * u(0) / 4000, rest=293.15)
    assert worst_error(result.network, plant, 250, 400, 60, 10) <= result.upper
    if method != "state":
        grid = result.certificate.claim.quantized
        assert max(map(abs, weights_of(result.network))) <= 1 / fraction(grid) ** 2


@pytest.mark.parametrize("method", ["compact", "state"])
def test_an_endless_filter_sees_the_rest_value_before_time_zero(method):
    source = system("v", None, None, {"range": "1:2", "rest": "1.5"}, filter={"v": "(1+t)^-3"})
    result, total = proved(source, "0.1", method), 1.2020569031595942
    plant = by_filter(lambda lag: (1 + lag) ** -3, lambda v: v + 1.5 * total)
    error = worst_error(result.network, lambda us: plant([u - 1.5 for u in us]), 1, 2)
    assert error <= result.upper


def test_compact_follows_a_short_oscillation():
    source = system("tanh(a)", {"a": "0.3*a + 0.3*b + 0.3*u", "b": "0.3*b - 0.3*a"}, None)
    plant = by_state(
        lambda s, u: (0.3 * (s[0] + s[1] + u), 0.3 * (s[1] - s[0])),
        lambda s: math.tanh(s[0]),
        (0, 0),
    )
    result = proved(source, "0.1", "compact")
    assert worst_error(result.network, plant) <= result.upper


@pytest.mark.parametrize(
    ("weights", "at"),
    [
        ("0.95^t", lambda lag: 0.95**lag),
        ("exp(-t/20)", lambda lag: math.exp(-lag / 20)),
        ("1, 0.99, 0.95^t", lambda lag: (1, 0.99)[lag] if lag < 2 else 0.95**lag),
        ("1/sqrt(1+t)", lambda lag: (1 + lag) ** -0.5),
        ("0.95^t/(1+t)", lambda lag: 0.95**lag / (1 + lag)),
    ],
)
def test_the_gain_is_the_sum_of_the_response_over_the_weights(weights, at):
    gain = proved(
        {**HEATER, "memory": {"weights": weights}}, 1, "state"
    ).certificate.claim.memory.gain
    true = sum(0.4 * 0.9**lag / at(lag) for lag in range(2000))
    assert true - SLACK <= gain <= 1.03 * true


@pytest.mark.parametrize("method", ["auto", "state", "compact", "paper"])
@pytest.mark.parametrize("step", ["h + u", "max(h, u)", "tanh(2*h + u)", "u - h"])
def test_a_system_that_does_not_forget_is_undecided(step, method):
    result = xr.approximate_system(system("h", step, None), "0.1", method)
    assert result.verdict == "undecided" and result.certificate is None
    assert "not shown to forget" in result.statement and "state h" in result.statement


def test_weights_or_a_gain_that_the_system_does_not_have_are_not_assumed():
    result = xr.approximate_system({**HEATER, "memory": {"weights": "0.9^t"}}, "0.1")
    assert result.verdict == "undecided" and "it has weights 0.93^t" in result.statement
    result = xr.approximate_system({**HEATER, "memory": {"weights": "0.95^t", "gain": 7}}, "0.1")
    assert result.verdict == "undecided" and "at most 7.6" in result.statement


@pytest.mark.parametrize(
    ("source", "eps", "method", "message"),
    [
        (HEATER, "0.01", "paper", "non-zero weights.*the method state or eps = .* would fit"),
        (HEATER, "0.01", "compact", "1,000,000 nodes; the method state or eps"),
        (CURVED_HEATER, "1e-30", "state", "100,000 knots; eps = .* would fit"),
        (HEATER, "0", "auto", "eps must be positive"),
        (HEATER, "1", "spline", "not one of auto"),
        (system("log(u)"), "1", "auto", "at u = -1: the logarithm"),
        (system("h", {"h": {"next": "h/4 + u", "initial": 1}}), "1", "compact", "stay put"),
    ],
)
def test_what_cannot_be_built_is_refused_with_its_cause(source, eps, method, message):
    with pytest.raises(xr.InputError, match=message):
        xr.approximate_system(source, eps, method)


def test_running_out_of_time_is_undecided():
    assert xr.approximate_system(CURVED_HEATER, "0.01", timeout=0).verdict == "undecided"


def recorded(count):
    draw = random.Random(1)
    signal = [draw.randint(-100, 100) / 100 for _ in range(count)]
    outputs = EXAMPLES["leaky neuron"][1](signal)
    return [
        (f"{u}", f"{y + draw.uniform(-0.005, 0.005):.4f}")
        for u, y in zip(signal, outputs, strict=True)
    ]


def mcshane(rows, gain):
    """The mean of the two extensions, with weights 2^-t and the output 0 at rest."""

    def pasts(signal):
        padded = [0.0] * 30 + list(signal)
        return [[padded[t + 30 - lag] / 2**lag for lag in range(30)] for t in range(len(signal))]

    known = [([0.0] * 30, 0.0)]
    known += zip(pasts([float(u) for u, _ in rows]), (float(y) for _, y in rows), strict=True)

    def value(past):
        cones = [
            (y, gain * max(abs(a - b) for a, b in zip(past, x, strict=True))) for x, y in known
        ]
        return (min(y + d for y, d in cones) + max(y - d for y, d in cones)) / 2

    return lambda signal: list(map(value, pasts(signal)))


@pytest.mark.parametrize(("method", "eps"), [("auto", "1/8"), ("paper", "0.45")])
def test_traces_are_met_and_the_claim_is_about_their_extension(method, eps):
    rows = recorded(40)
    source = {
        "input": {"u": "-1:1"},
        "traces": {"files": [rows], "tolerance": "0.01", "rest": 0},
        "memory": {"weights": "2^-t"},
    }
    result = proved(source, eps, method)
    gain = float(replay(document_of(result)).memory.gain)
    assert gain <= 1 and "not about the plant" in result.statement
    assert worst_error(result.network, mcshane(rows, gain), length=90, climbs=20) <= result.upper
    outputs = simulator(result.network)([float(u) for u, _ in rows])
    assert all(
        abs(a - float(y)) <= result.upper + 0.01 for a, (_, y) in zip(outputs, rows, strict=True)
    )
