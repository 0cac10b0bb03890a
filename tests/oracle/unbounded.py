"""Claims on unbounded domains, which z3 decides as they stand."""

import operator
from fractions import Fraction
from functools import reduce

import z3

from oracle.exact import _admits
from oracle.formulas import value_of
from oracle.networks import Net, number, numbers, real, smt_ranges, smt_relu, somewhere

FAR = Fraction(10**100)
"""Past every kink of a gallery's network, or of its mutants."""
SMT = {"number": lambda text: real(Fraction(text)), "relu": smt_relu, "abs": z3.Abs}
SMT["power"] = operator.pow
SMT["max"] = lambda *values: reduce(lambda a, b: z3.If(a > b, a, b), values)


def _outputs(claim, xs):
    return Net(claim["network"]).smt(xs)


def _errors(claim, xs):
    found = _outputs(claim, xs)
    if claim.get("against"):
        wanted = Net(claim["against"]).smt(xs)
    else:
        variables = dict(zip(claim.get("names") or "xyz", xs, strict=False))
        wanted = [value_of(claim["target"], SMT, **variables)] * len(found)
    return [z3.Abs(a - b) for a, b in zip(found, wanted, strict=True)]


def _some(claim, values, holds, point=None):
    """Whether it holds of one of the values: somewhere in the domain, or at this point of it."""
    xs = z3.RealVector("x", len(claim["domain"])) if point is None else list(map(real, point))
    inside = smt_ranges(claim["domain"], xs), _admits(claim, xs)
    return somewhere(*inside, z3.Or(list(map(holds, values(claim, xs)))))


def _far_on(ray):
    pairs = zip(numbers(ray["start"]), numbers(ray["direction"]), strict=True)
    return [start + FAR**2 * way for start, way in pairs]


def _is_end(claim, sign, end, place):
    if end is None:
        far = isinstance(place, dict) and _far_on(place)
        return far and _some(claim, _outputs, lambda y: sign * y > real(FAR), far)
    end = real(number(end))
    taken = _some(claim, _outputs, lambda y: y == end, numbers(place))
    return taken and not _some(claim, _outputs, lambda y: sign * (y - end) > 0)


def output_range(claim, _):
    least = _is_end(claim, -1, claim["lower"], claim["least_at"])
    return least and _is_end(claim, 1, claim["upper"], claim["greatest_at"])


def error(claim, _):
    lower, upper = (real(number(claim[end])) for end in ("lower", "upper"))
    reached = not number(claim["lower"]) or _some(claim, _errors, lambda own: own >= lower)
    return reached and not _some(claim, _errors, lambda own: own > upper)


def infinite_error(claim, _):
    return _some(claim, _errors, lambda own: own > real(FAR), _far_on(claim["ray"]))


def on_a_vast_box(judge):
    """Every cell reaches into it, so it has every gradient."""

    def judged(claim, witness):
        box = [
            [-FAR if lo is None else lo, FAR if hi is None else hi] for lo, hi in claim["domain"]
        ]
        return judge(claim | {"domain": box}, witness)

    return judged
