"""False claims and altered certificates about systems are rejected."""

import copy
import math
import random
from functools import cache

import pytest
from plants import CURVED_HEATER, EXAMPLES, HEATER, by_state, system, worst_error
from support import document_of, replay

import exact_relu as xr

TRACES = {
    "input": {"u": "-1:1"},
    "traces": {"files": [[(1, "0.5"), (0, "0.2"), (-1, "-0.4")]], "tolerance": "0.01", "rest": 0},
    "memory": {"weights": "2^-t", "gain": 1},
}
JOBS = {
    "compact": (EXAMPLES["leaky neuron"][0], "1/8", "compact"),
    "paper": (system("u/4 + u[t-1]/50", weights="4^-t/2"), "0.2", "paper"),
    "filter": (EXAMPLES["power-law filter"][0], "1/16", "compact"),
    "cut filter": (EXAMPLES["power-law filter"][0], "1/100", "state"),
    "state": (CURVED_HEATER, "0.01", "state"),
    "product": (system("pi*(u*u[t-1])", weights=None), "0.1", "state"),
    "gridded": (system("h", {"h": "sin(h)*cos(h)/2 + u"}, None), "0.1", "state"),
    "exact": (HEATER, "0.01", "state"),
    "spring": (
        system("tanh(a)", {"a": "0.8*a + 0.4*b + u", "b": "0.8*b - 0.4*a"}, None),
        "0.1",
        "state",
    ),
    "traces": (TRACES, "1/4", "compact"),
}


@cache
def _certificate(name):
    return document_of(xr.approximate_system(*JOBS[name]))


def changed(name, path, value):
    document = place = copy.deepcopy(_certificate(name))
    *keys, last = (int(key) if key.lstrip("-").isdigit() else key for key in path.split("."))
    for key in keys:
        place = place[key]
    if value is None:
        del place[last]
    else:
        place[last] = value
    return document


@pytest.mark.parametrize("name", JOBS)
def test_a_certificate_replays_and_is_written_the_same_each_time(name):
    assert replay(_certificate(name)).upper <= xr.rational(JOBS[name][1])
    assert document_of(xr.approximate_system(*JOBS[name])) == _certificate(name)


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("compact", "claim.upper", "1/32", "only shown to be at most"),
        ("paper", "claim.upper", "1/1000", "only shown to be at most"),
        ("state", "claim.upper", "1/1000", "only shown to be at most"),
        ("cut filter", "claim.upper", "1/1000", "only shown to be at most"),
        ("traces", "claim.upper", "1/100", "only shown to be at most"),
        ("exact", "claim.upper", "-1", "only shown to be at most"),
        ("compact", "claim.memory.gain", "999/1000", "gain is only shown"),
        ("filter", "claim.memory.gain", "0.98", "gain is only shown"),
        ("exact", "claim.memory.gain", "7.59", "gain is only shown"),
        ("exact", "claim.memory.weights", "0.9^t", "fade faster"),
        ("exact", "claim.memory.weights", "min(0.95^t, 1000*0.5^t)", "fade faster"),
        ("exact", "claim.memory.weights", "exp(-t^2/1000)", "not shown to fade no faster"),
        ("exact", "claim.memory.weights", "1, 1/100, 0.95^t/100", "among the listed"),
        ("filter", "claim.memory.weights", "(1+t)^-3", "more slowly than a filter"),
        ("filter", "claim.memory.weights", "0.99^t", "more slowly than a filter"),
        ("compact", "claim.memory", None, "needs fading memory"),
        ("compact", "claim.bits", 100, "the bitstring has"),
        ("compact", "claim.bits", None, "needs a quantization"),
        ("compact", "claim.quantized", "1/3", "not quantized"),
        ("compact", "claim.network.state", None, "not recurrent"),
        ("compact", "claim.network.state", 0, "a state for each lag"),
        ("compact", "claim.system.inputs.0.hi", "1.5", "shown"),
        ("compact", "claim.system.inputs.0.rest", "1/2", "at rest"),
        ("compact", "claim.system.states.0.initial", "1/2", "at rest"),
        ("compact", "claim.system.outputs.0.value", "h + 1/4", "only shown to be at most"),
        ("compact", "claim.system.outputs.0.value", "h + u[t-40]/2", "gain is only shown"),
        ("compact", "claim.system.outputs.0.value", "h + 0*log(u)", "logarithm"),
        ("compact", "witness.recurrence.offset", "1/2", "lattice|knots|input at lag"),
        ("compact", "witness.recurrence.offset", "2", "not an admissible input"),
        ("compact", "witness.recurrence.lattice.0.0", "-5", "between the knots|off the lattice"),
        ("compact", "witness.fading.radii.0", "0.99", "not shown to forget"),
        ("compact", "witness.fading.radii.0", "-1", "not shown to forget"),
        ("compact", "witness.fading.radii", [], "not shown to forget"),
        ("compact", "witness.fading.rate", "2", "a rate must lie"),
        ("compact", "witness.fading.rate", "3/4", "fade faster"),
        ("compact", "witness.settling.box.0", ["0", "0"], "stay in their box"),
        ("compact", "witness.settling.box", [], "0 ranges"),
        ("compact", "witness.settling.grids", [{"h": 0}], "pieces"),
        ("compact", "witness.settling.grids", [{"h": 65, "u": 64}], "pieces"),
        ("compact", "witness.settling.grids", [{"y": 2}], "not a variable"),
        ("gridded", "witness.settling.grids", None, "stay in their box|not shown to forget"),
        ("gridded", "witness.recurrence.grids", None, "stay near"),
        ("gridded", "witness.recurrence.grids.0", {"u": 16}, "stay near"),
        ("state", "witness.recurrence.splines.0.spans", None, "within its error"),
        ("state", "witness.recurrence.splines.0.spans.-1", None, "leaves a case out"),
        ("state", "witness.recurrence.splines.0.spans.0", 1, "no axis 1"),
        ("exact", "claim.system.states.0.next", "h + 0.4*u", "stay in their box"),
        ("exact", "claim.system.states.0.next", "0.9*h + 0.39*u", "not the formulas' surrogate"),
        ("exact", "claim.system.states.0.initial", "1", "not the formulas' surrogate"),
        ("exact", "claim.system.states.0.initial", "-1", "stay in their box"),
        ("state", "witness.recurrence.splines", [], "spline is missing"),
        ("state", "claim.system.states.0.next", "0.9*h + 3.9*tanh(u/10)", "within its error"),
        ("state", "witness.recurrence.splines.0.error", "1/100000", "within its error"),
        ("state", "witness.recurrence.splines.0.knots.-1", "9.99", "does not cover"),
        ("state", "witness.recurrence.splines.0.values.-1", None, "malformed"),
        ("state", "witness.recurrence.drifts.0", "1/1000", "stay near"),
        ("state", "witness.recurrence.drifts.0", "-1", "negative"),
        ("state", "witness.recurrence.margins.0", "0", "above its margin"),
        ("state", "witness.recurrence.margins", [], "a drift and a margin"),
        ("cut filter", "witness.recurrence.taps.0.0", "1/2", "surrogate"),
        ("cut filter", "witness.recurrence.numbers", [], "number is missing"),
        ("product", "witness.recurrence.numbers.0", "3", "surrogate|only shown"),
        ("product", "witness.recurrence.numbers.3", "0", "scale is zero"),
        ("cut filter", "witness.recurrence.taps", [], "needs its taps"),
        ("spring", "witness.settling.steps", 1, "stay in their box"),
        ("spring", "witness.settling.steps", 0, "steps"),
        ("spring", "witness.settling.linear", [["0", "0"], ["0", "0"]], "stay in their box"),
        ("spring", "witness.settling.linear.0", ["0"], "a row and a column"),
        ("traces", "claim.memory.gain", "1/4", "conflict"),
        ("traces", "claim.memory.gain", "0", "positive gain"),
        ("traces", "claim.system.runs.0.1.1", "0.6", "conflict"),
        ("traces", "claim.system.runs.0.1.1", "0.45", "only shown to be at most"),
    ],
)
def test_an_altered_certificate_is_invalid(name, path, value, message):
    with pytest.raises(xr.InvalidCertificate, match=message):
        replay(changed(name, path, value))


def test_a_finer_grid_than_the_search_chose_serves_as_well():
    assert replay(changed("gridded", "witness.recurrence.grids.0", {"h": 64, "u": 3})).upper < 1


def test_a_bounded_state_that_does_not_forget_cannot_absorb_errors():
    document = changed("state", "claim.system.states.0.next", "min(h + 4*tanh(u/10), 30)")
    del document["claim"]["memory"]
    with pytest.raises(xr.InvalidCertificate, match="stay near"):
        replay(document)


@pytest.mark.parametrize(
    ("name", "plant", "lo", "hi"),
    [
        ("compact", EXAMPLES["leaky neuron"][1], -1, 1),
        ("state", by_state(lambda h, u: 0.9 * h + 4 * math.tanh(u / 10), lambda h: 20 + h), 0, 10),
    ],
)
def test_an_altered_weight_is_rejected_or_harmless(name, plant, lo, hi):
    draw, rejected = random.Random(0), 0
    for _ in range(40):
        document = copy.deepcopy(_certificate(name))
        for key in ("quantized", "bits"):
            document["claim"].pop(key, None)
        entry = draw.choice(draw.choice(document["claim"]["network"]["layers"])["weights"])
        entry[2] = str(xr.rational(entry[2]) + xr.rational(draw.choice(["1/2", "-1/8", "1/4096"])))
        try:
            claim = replay(document)
        except xr.InvalidCertificate:
            rejected += 1
        else:
            assert worst_error(xr.Network(claim.network), plant, lo, hi, 100, 20) <= claim.upper
    assert rejected >= 30


def test_an_altered_spike_or_sum_in_the_printed_network_is_rejected():
    blocks = _certificate("paper")["claim"]["network"]["blocks"]
    for index, block in enumerate(blocks):
        for layer in range(len(block.get("layers", ()))):
            path = f"claim.network.blocks.{index}.layers.{layer}.weights.0.2"
            with pytest.raises(xr.InvalidCertificate, match=r"bends|state|output|only shown"):
                replay(changed("paper", path, "7"))
