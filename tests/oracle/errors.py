"""Claims about errors.

Against a network, z3 decides the greatest error. Against a formula, floats search for the worst
point and the error there is judged to 60 digits, so a narrow peak could be missed. L_p norms come
from the midpoint rule, and are trusted only to `QUADRATURE_RTOL`.
"""

from fractions import Fraction

import numpy as np
import z3

from oracle.formulas import FLOATS, PRECISE, SLACK, value_of
from oracle.networks import Net, box_of, number, numbers, real, smt_box, somewhere, within

QUADRATURE_STEPS = {0: 1, 1: 20_000, 2: 120}
QUADRATURE_RTOL = {0: 1e-9, 1: 1e-6, 2: 1e-3}
"""Steps per unit of length, and their accuracy, by the number of inputs that are not pinned."""


class Error:
    def __init__(self, claim, net, section):
        self.net, self.box, self.target = net, box_of(section["domain"]), section.get("target")
        self.other = Net(claim["against"]) if claim.get("against") else None
        self.names = claim.get("names")

    def _wanted(self, point, arithmetic):
        usual = [*zip("xyz", point, strict=False), *((f"x{i}", v) for i, v in enumerate(point))]
        variables = dict(zip(self.names, point, strict=True) if self.names else usual)
        return value_of(self.target, arithmetic, **variables)

    def wanted(self, point):
        if self.other:
            return self.other(point)
        return [self._wanted(point, PRECISE)] * len(self.net.layers[-1])

    def at(self, point):
        return max(abs(a - b) for a, b in zip(self.net(point), self.wanted(point), strict=True))

    def in_floats(self, points):
        wanted = self.other.in_floats(points) if self.other else self._wanted(points, FLOATS)
        return abs(self.net.in_floats(points) - wanted)

    def worst_point(self):
        """Sample the box, a little beyond it to reach its faces, and close in on the best."""
        random, (lows, highs) = np.random.default_rng(0), np.array(self.box, float).T[:, :, None]
        best, reach = (lows + highs) / 2, (highs - lows) * 0.6
        for count in [1000] + [100] * 24:
            around = best + reach * random.uniform(-1, 1, (len(self.box), count))
            points = np.hstack([best, around]).clip(lows, highs)
            best, reach = points[:, [self.in_floats(points).max(axis=0).argmax()]], reach / 2
        ends = zip(best[:, 0], self.box, strict=True)
        return [min(max(Fraction(value), lo), hi) for value, (lo, hi) in ends]

    def exceeds(self, bound):
        if not self.other:
            return self.at(self.worst_point()) > bound + SLACK
        xs, inside = smt_box(self.box)
        pairs = zip(self.net.smt(xs), self.other.smt(xs), strict=True)
        return somewhere(inside, z3.Or([z3.Abs(a - b) > real(bound) for a, b in pairs]))

    def reaches(self, level, point):
        return within(self.box, point) and self.at(point) >= level - SLACK

    def norm_between(self, p):
        free = sum(lo < hi for lo, hi in self.box)
        steps, axes, volume = QUADRATURE_STEPS[free], [], 1.0
        for lo, hi in self.box:
            count = int(steps * min(max(hi - lo, 1), 40)) if lo < hi else 1
            volume *= float(hi - lo or 1)
            axes.append(float(lo) + float(hi - lo) * (np.arange(count) + 0.5) / count)
        errors = self.in_floats(np.array([axis.ravel() for axis in np.meshgrid(*axes)]))
        norm = float(((errors**p).mean(axis=1).max() * volume) ** (1 / p))
        return norm * (1 - QUADRATURE_RTOL[free]), norm * (1 + QUADRATURE_RTOL[free])


def sup_error(claim, witness):
    net, lower, upper = Net(claim["network"]), number(claim["lower"]), number(claim["upper"])
    errors = [Error(claim, net, section) for section in (claim, *claim.get("also", ()))]
    point = numbers(witness.get("point") or ())
    reached = lower <= 0 or any(error.reaches(lower, point) for error in errors)
    return reached and not any(error.exceeds(upper) for error in errors)


def sup_error_exceeds(claim, _):
    error, lower = Error(claim, Net(claim["network"]), claim), number(claim["lower"])
    return lower > number(claim["bound"]) and error.reaches(lower, numbers(claim["counterexample"]))


def _norm_between(claim):
    return Error(claim, Net(claim["network"]), claim).norm_between(float(number(claim["norm"])))


def lp_error(claim, _):
    lo, hi = _norm_between(claim)
    return number(claim["lower"]) <= hi and lo <= number(claim["upper"])


def lp_error_exceeds(claim, _):
    return number(claim["bound"]) < number(claim["lower"]) <= _norm_between(claim)[1]
