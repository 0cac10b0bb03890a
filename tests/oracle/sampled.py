"""Claims about the runs of flat layers or a classifier's head, with constraints, or relative.

An example is evaluated exactly. A bound is attacked at sampled inputs, in two orders of summation,
so a false one could be missed.
"""

from fractions import Fraction
from math import prod

import ml_dtypes
import numpy as np

from oracle import exact
from oracle.errors import Error
from oracle.graphs import classifier_outputs
from oracle.networks import Net, box_of, number, numbers, real, within

SAMPLES, ENDS = 48, ("lo", "hi")
ONLY_OF_RUNS = ("rounding", "rounding_exceeds", "overflow")


class Overflow(ArithmeticError):
    pass


def applies(claim):
    if claim["kind"] == "property":
        return claim["network"].get("blocks", [{}])[-1].get("block") == "curved"
    extras = "runs" in claim.get("network", ()) or any(
        map(claim.get, ("where", "relative", "reached"))
    )
    return claim["kind"] in JUDGES and (extras or claim["kind"] in ONLY_OF_RUNS)


def _samples(box):
    shares = np.random.default_rng(0).uniform(-0.3, 1.3, (SAMPLES, len(box))).clip(0, 1)
    ends = np.array(box, object).T
    return (list(ends[0] + (ends[1] - ends[0]) * list(map(Fraction, own))) for own in shares)


def _meets(constraint, point):
    terms = (number(c) * prod(point[int(x[1:])] for x in xs) for c, xs in constraint["value"])
    value = sum(terms)
    lo, hi = (value if constraint.get(end) is None else number(constraint[end]) for end in ENDS)
    return lo <= value <= hi


class Model:
    def __init__(self, claim):
        self.claim, self.net, self.box = (
            claim,
            Net(claim["network"]),
            box_of(claim.get("domain", ())),
        )
        name = claim["network"].get("runs", {}).get("arithmetic")
        self.type = name and (ml_dtypes.bfloat16 if name == "bfloat16" else np.dtype(name).type)

    def admits(self, point):
        typed = not self.type or point == self._rounded(point)
        meets = (_meets(own, point) for own in self.claim.get("where", ()))
        return within(self.box, point) and typed and all(meets)

    @np.errstate(all="ignore")
    def _rounded(self, point):
        floats = [float(self.type(float(x))) for x in point] if self.type else point
        return [Fraction(x) if abs(x) < np.inf else Fraction(10**400) for x in floats]

    def points(self):
        return filter(self.admits, map(self._rounded, _samples(self.box)))

    @np.errstate(all="ignore")
    def run(self, point, order=1):
        if not self.type:
            return self.net(point)
        values, kind = [self.type(float(x)) for x in point], self.type
        for index, layer in enumerate(self.net.layers):
            read = [*(max(v, kind(0)) if index else v for v in values), kind(1)]
            terms = ([kind(float(w)) * x for w, x in zip(row, read, strict=True)] for row in layer)
            values = [sum(own[::order], kind(0)) for own in terms]
            if not np.isfinite(np.array(values, float)).all():
                raise Overflow
        return [Fraction(float(value)) for value in values]

    def worst(self, measure):
        runs = ((point, self.run(point, order)) for point in self.points() for order in (1, -1))
        return max((measure(*run) for run in runs), default=-(10**400))

    def shown(self, measure, point):
        point = numbers(point)
        return measure(point, self.run(point)) if self.admits(point) else -(10**400)

    def drift(self, point, outputs):
        return max(abs(a - b) for a, b in zip(outputs, self.net(point), strict=True))


def output_range(claim, _):
    model, ends = Model(claim), numbers([claim["lower"], claim["upper"]])
    low, high = numbers(claim.get("reached") or ends)
    least, greatest = (lambda _, ys: -min(ys)), (lambda _, ys: max(ys))
    reached = model.shown(least, claim["least_at"]) >= -low
    reached = reached and model.shown(greatest, claim["greatest_at"]) >= high
    return reached and model.worst(least) <= -ends[0] and model.worst(greatest) <= ends[1]


def sup_error(claim, witness):
    model, error = Model(claim), Error(claim, Net(claim["network"]), claim)

    def measure(point, outputs):
        pairs = zip(outputs, error.wanted(point), strict=True)
        return max(abs(a - b) / (abs(b) if claim.get("relative") else 1) for a, b in pairs)

    lower = number(claim["lower"]) - Fraction(1, 10**60)
    reached = lower <= 0 or model.shown(measure, witness["point"]) >= lower
    return reached and model.worst(measure) <= number(claim["upper"])


def rounding(claim, witness):
    model = Model(claim)
    reached = model.shown(model.drift, witness["point"]) >= number(claim["lower"])
    return reached and model.worst(model.drift) <= number(claim["upper"])


def rounding_exceeds(claim, _):
    model, lower = Model(claim), number(claim["lower"])
    return number(claim["bound"]) < lower <= model.shown(model.drift, claim["counterexample"])


def overflow(claim, _):
    model = Model(claim)
    try:
        model.shown(model.drift, claim["counterexample"])
    except Overflow:
        return True
    return False


def _miss(model, point, value, order=1):
    outputs = model.run(model._rounded(numbers(point)), order)
    return max(abs(a - b) for a, b in zip(outputs, numbers(value), strict=True))


def values(claim, _):
    model, rows = Model(claim), list(zip(claim["points"], claim["values"], strict=True))
    stated, backwards = (max(_miss(model, *row, order) for row in rows) for order in (1, -1))
    return number(claim["lower"]) <= stated and max(stated, backwards) <= number(claim["upper"])


def value_missed(claim, _):
    miss = _miss(Model(claim), claim["counterexample"], claim["value"])
    return number(claim["bound"]) < number(claim["lower"]) <= miss


def _is_unrounded(claim, inputs):
    model = Model(claim)
    return all(model.run([x], order) == model.net([x]) for x in inputs for order in (1, -1))


def lookup(claim, witness):
    indices = range(1, 1 + int(number(claim["length"])))
    return exact.lookup(claim, witness) and _is_unrounded(claim, indices)


def bit_extraction(claim, witness):
    inputs = (Fraction(k, 2 ** claim["length"]) for k in range(2 ** claim["length"]))
    return exact.bit_extraction(claim, witness) and _is_unrounded(claim, inputs)


def safe(claim, _):
    block = claim["network"]["blocks"][-1]
    points = (point for part in claim["unsafe"] for point in _samples(box_of(part["box"])))
    values = ({"x": point, "y": classifier_outputs(block, point)} for point in points)
    return not any(
        exact.is_unsafe(claim, {name: list(map(real, own)) for name, own in each.items()})
        for each in values
    )


JUDGES = {
    "property": safe,
    "values": values,
    "value_missed": value_missed,
    "lookup": lookup,
    "bit_extraction": bit_extraction,
    "range": output_range,
    "sup_error": sup_error,
    "rounding": rounding,
    "rounding_exceeds": rounding_exceeds,
    "overflow": overflow,
}
