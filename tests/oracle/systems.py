"""Claims about systems with one input and one output, by simulating many signals in floats."""

import numpy as np

from oracle.exact import are_quantized, precision_of
from oracle.formulas import FLOATS, value_of
from oracle.networks import Net, number, weights_of

STEPS, SIGNALS, LAGS = 14, 240, 200
ROUNDING = 1e-9


def _float(value):
    return float(number(value))


def _by_lag(text):
    return value_of(text, FLOATS, t=np.arange(float(LAGS))) * np.ones(LAGS)


def _pasts(signal, inputs):
    """For each time, the inputs at the lags 0, 1, ..., which before time 0 are at rest."""
    rest = np.full((LAGS, inputs.shape[1]), _float(signal["rest"]))
    backwards = np.vstack([inputs[::-1], rest])
    return [backwards[start : start + LAGS] for start in range(len(inputs))][::-1]


def _by_equations(system, signal, inputs):
    states = {h["name"]: _float(h["initial"]) for h in system.get("states", ())}
    responses = {v["name"]: _by_lag(v["response"]) for v in system.get("filters", ())}
    [output] = system["outputs"]
    for past in _pasts(signal, inputs):
        known = {f"{signal['name']}__{lag}": past[lag] for lag in range(20)}
        known |= {signal["name"]: past[0]} | {v: taps @ past for v, taps in responses.items()}
        updates = system.get("states", ())
        states = {h["name"]: value_of(h["next"], FLOATS, **known, **states) for h in updates}
        yield value_of(output["value"], FLOATS, **known, **states) + 0 * past[0]


def _distance(memory, past, other):
    """Both are at rest beyond the lags that are simulated."""
    weighted = _by_lag(memory["weights"])[:STEPS, None] * abs(past - other)[:STEPS]
    return _float(memory["gain"]) * weighted.max(axis=0)


def _samples(traces):
    signal, samples = traces["input"], []
    for run in filter(None, traces["runs"]):
        pasts = _pasts(signal, np.array([[_float(u)] for u, _ in run]))
        samples += zip(pasts, (_float(y) for _, y in run), strict=True)
    if traces.get("resting") is not None:
        samples.append((np.full((LAGS, 1), _float(signal["rest"])), _float(traces["resting"])))
    return samples


def _extension(claim, past):
    """The mean of McShane's two extensions."""
    cones = [(y, _distance(claim["memory"], past, x)) for x, y in _samples(claim["system"])]
    above, below = [y + d for y, d in cones], [y - d for y, d in cones]
    return (np.min(above, axis=0) + np.max(below, axis=0)) / 2


def _outputs(claim, signal, inputs):
    if claim["system"]["given_by"] == "equations":
        return np.array(list(_by_equations(claim["system"], signal, inputs)))
    return np.array([_extension(claim, past) for past in _pasts(signal, inputs)])


def _simulated(net, inputs):
    state = np.zeros((net.state, inputs.shape[1]))
    for values in inputs:
        outputs = net.in_floats(np.vstack([values, state]))
        state = outputs[1:]
        yield outputs[0]


def _fades(claim, signal, inputs, outputs):
    """Move every input of the past by as much as its weight allows, for the same distance."""
    steps = 1e-4 / _by_lag(claim["memory"]["weights"])[STEPS - 1 :: -1, None]
    moved = (inputs - steps).clip(_float(signal["lo"]), _float(signal["hi"]))
    allowed = _distance(claim["memory"], inputs[::-1], moved[::-1])
    return (abs(_outputs(claim, signal, moved) - outputs)[-1] <= allowed + ROUNDING).all()


def _bits(net, eps):
    """The length of the layout in docs/bitstring.md."""
    k, count, maps = precision_of(2, eps), net.nonzeros, len(net.layers)
    c = max(count, maps, net.inputs, *map(len, net.layers)).bit_length()
    return c + 1 + (maps + 3) * c + 3 * c * count + k + 1 + (2 * k + 1) * count


def system_error(claim, _):
    net, system = Net(claim["network"]), claim["system"]
    [signal] = system.get("inputs") or [system["input"]]
    lo, hi = _float(signal["lo"]), _float(signal["hi"])
    shares = np.random.default_rng(0).uniform(-0.2, 1.2, (STEPS, SIGNALS)).clip(0, 1)
    shares[:, : SIGNALS // 2] = np.linspace(0, 1, SIGNALS // 2)
    inputs = lo + (hi - lo) * shares
    outputs = _outputs(claim, signal, inputs)
    error = abs(np.array(list(_simulated(net, inputs))) - outputs).max()
    holds = [error <= _float(claim["upper"]) + ROUNDING]
    if claim.get("memory"):
        holds.append(_fades(claim, signal, inputs, outputs))
    if system["given_by"] == "traces":
        allowed = _float(system["tolerance"]) + ROUNDING
        holds += [abs(_extension(claim, past)[0] - y) <= allowed for past, y in _samples(system)]
    if claim.get("quantized") is not None:
        eps = number(claim["quantized"])
        holds += [are_quantized(weights_of(net.layers), 2, eps), _bits(net, eps) == claim["bits"]]
    return all(holds)


def _is_within(claim, value, room=0):
    lo, hi = (claim[end] and number(claim[end]) for end in ("lower", "upper"))
    return (lo is None or value >= lo - room) and (hi is None or value <= hi + room)


def range_over_time(claim, _):
    [(lo, hi)] = [map(_float, side) for side in claim["domain"]]
    shares = np.random.default_rng(0).uniform(-0.5, 1.5, (STEPS, SIGNALS)).clip(0, 1)
    outputs = np.array(list(_simulated(Net(claim["network"]), lo + (hi - lo) * shares)))
    return all(_is_within(claim, value, ROUNDING) for value in (outputs.min(), outputs.max()))


def range_over_time_broken(claim, _):
    net, [(lo, hi)] = Net(claim["network"]), [map(number, side) for side in claim["domain"]]
    inputs, state = [number(u) for [u] in claim["sequence"]], [0] * net.state
    for u in inputs:
        values = list(net([u, *state]))
        outputs, state = values[: -net.state], values[-net.state :]
    return all(lo <= u <= hi for u in inputs) and not all(_is_within(claim, y) for y in outputs)
