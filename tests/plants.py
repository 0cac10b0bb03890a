"""Systems for the tests, each with a simulation in floats that shares nothing with the product."""

import math
import random

import numpy as np


def system(y, h=None, weights="2^-t", u="-1:1", **sections):
    found = {"input": {"u": u}, "output": {"y": y}, **sections}
    if h:
        found["state"] = h if isinstance(h, dict) else {"h": h}
    if weights:
        found["memory"] = {"weights": weights}
    return found


def by_state(step, read=lambda h: h, start=0.0):
    def run(signal):
        state, outputs = start, []
        for u in signal:
            state = step(state, u)
            outputs.append(read(state))
        return outputs

    return run


def by_lags(read, rest=0.0):
    return lambda signal: [
        read(lambda lag, t=t: signal[t - lag] if lag <= t else rest) for t in range(len(signal))
    ]


def by_filter(response, read=lambda v: v):
    def run(signal):
        taps = [response(lag) for lag in range(len(signal))]
        return [read(v) for v in np.convolve(signal, taps)[: len(signal)]]

    return run


EXAMPLES = {
    "volterra": (
        system("u[t]/4 + u[t]*u[t-1]/8 + u[t-2]^3/48"),
        by_lags(lambda u: u(0) / 4 + u(0) * u(1) / 8 + u(2) ** 3 / 48),
    ),
    "leaky neuron": (
        system("h", "tanh(h/4 + u/2)"),
        by_state(lambda h, u: math.tanh(h / 4 + u / 2)),
    ),
    "limiter": (
        system("max(-1/4, min(h, 1/4))", "(h + u)/3"),
        by_state(lambda h, u: (h + u) / 3, lambda h: max(-0.25, min(h, 0.25))),
    ),
    "variance": (system("h", "h/4 + u^2/4"), by_state(lambda h, u: h / 4 + u * u / 4)),
    "peak detector": (system("h", "max(abs(u), h/2)"), by_state(lambda h, u: max(abs(u), h / 2))),
    "power-law filter": (
        system("v", weights="(1+t)^-2", filter={"v": "(3/5)*(1+t)^-4"}),
        by_filter(lambda lag: 0.6 / (1 + lag) ** 4),
    ),
}
HEATER = system("20 + h", "0.9*h + 0.4*u", "0.95^t", "0:10")
CURVED_HEATER = system("20 + h", "0.9*h + 4*tanh(u/10)", "0.95^t", "0:10")


def simulator(network):
    """The recurrent network's first output over time, in floats."""
    layers = []
    for layer in network.layers:
        entries = [(r, c, float(w)) for r, row in enumerate(layer.rows) for c, w in row]
        rows, columns, weights = np.array(entries).reshape(-1, 3).T
        layers.append((rows.astype(int), columns.astype(int), weights, np.array(layer.bias, float)))

    def run(signal):
        state, outputs = np.zeros(network.state), []
        for u in signal:
            values = np.append(u, state)
            for index, (rows, columns, weights, bias) in enumerate(layers):
                values = np.maximum(values, 0) if index else values
                values = bias + np.bincount(rows, weights * values[columns], len(bias))
            state = values[len(values) - network.state :]
            outputs.append(values[0])
        return outputs

    return run


def worst_error(network, plant, lo=-1.0, hi=1.0, length=600, climbs=150):
    """Over a long random input, held and switching inputs, and a search for the worst short one."""
    draw, run = random.Random(0), simulator(network)

    def error(signal):
        return max(abs(a - b) for a, b in zip(run(signal), plant(signal), strict=True))

    signals = [
        [draw.uniform(lo, hi) for _ in range(length)],
        [draw.choice((lo, hi)) for _ in range(length // 3)],
        [lo, hi] * 30,
        *([level] * (length // 10) for level in np.linspace(lo, hi, 12)),
    ]
    short = [draw.uniform(lo, hi) for _ in range(6)]
    worst = error(short)
    for _ in range(climbs):
        moved = [min(hi, max(lo, u + draw.gauss(0, (hi - lo) / 8))) for u in short]
        worst, short = max((worst, short), (error(moved), moved))
    return max(worst, *map(error, signals))
