"""Claims about entropy and counting, from the formulas of docs/spec/entropy.md."""

import math
import re
from fractions import Fraction
from itertools import combinations, count, takewhile

import mpmath

from oracle.formulas import DIGITS, SLACK, through_mpmath, value_of
from oracle.networks import number, numbers

lg = through_mpmath(lambda value: mpmath.log(value, 2))

_UNBOUNDED = {name: getattr(mpmath, name) for name in ("exp", "log", "sqrt", "power", "e", "pi")}
_UNBOUNDED["number"] = mpmath.mpf
"""An arithmetic whose exponents have no limit."""


def _logs(value, times):
    for _ in range(times):
        value = lg(value) if value > 1 else 0
    return value


def _weight(claim, lag):
    return value_of(claim["weights"], t=Fraction(lag))


def _ratios(claim, reach):
    """reach * D * w[l] / eps, for as long as it is above 1."""
    scale = reach * number(claim["amplitude"]) / number(claim["eps"])
    return list(takewhile(lambda x: x > 1, (scale * _weight(claim, lag) for lag in count())))


def _encloses(bound, lo, hi):
    return number(bound["lower"]) - SLACK <= lo and hi <= number(bound["upper"]) + SLACK


def entropy(claim, _):
    s, k = number(claim["s"]), max(1, lg(1 / number(claim["eps"])))
    reaches = {"below": 1, "packing": 2, "above": 4, "covering": 2 * (s + 1) / s}
    reaches |= {"connections": 2, "bit_scale": 2}
    xs = {name: _ratios(claim, reach) for name, reach in reaches.items()}
    values = {name: math.prod(map(math.ceil, xs[name])) - 1 for name in ("below", "packing")}
    for name in "above", "covering":
        values[name] = math.prod(2 * math.ceil(x) + 1 for x in xs[name])
    m = len(xs["connections"]) ** 2 * math.prod(6 * x for x in xs["connections"])
    values |= {"connections": m, "bit_scale": m * k * _logs(m, 1)}
    holds = []
    for name, value in values.items():
        logs = _logs(value, claim[name]["logs"])
        horizon = claim[name].get("horizon")
        holds += [_encloses(claim[name], logs, logs), horizon in (None, len(xs[name]) - 1)]
    if ratio := claim.get("ratio"):
        ends = values["below"], values["above"] * lg(3), values["bit_scale"]
        lo, hi, bits = (_logs(end, ratio["order"]) / k ** ratio["type"] for end in ends)
        holds += [_encloses(ratio, lo, hi), bits <= number(ratio["bit_ratio"]) + SLACK]
    return all(holds)


def _ratio_far_out(claim, values):
    """The lower bound's ratio at eps = 2^-(10^9), with its sum over the lags by midpoints."""
    k, formula = mpmath.mpf(10**9), claim["weights"].split(",")[-1]

    def log_x(t):
        return k + mpmath.log(value_of(formula, _UNBOUNDED, t=t, **values), 2)

    lo, hi = 0, next(2**i for i in count() if log_x(mpmath.exp(2**i)) < 0)
    for _ in range(50):
        middle = mpmath.mpf(lo + hi) / 2
        lo, hi = (middle, hi) if log_x(mpmath.exp(middle)) > 0 else (lo, middle)
    lags = mpmath.exp(lo)
    logged = lags * sum(max(1, log_x(lags * (i + 0.5) / 100)) for i in range(100)) / 100
    for _ in range(claim["order"] - 1):
        logged = mpmath.log(logged, 2)
    return logged / k ** float(number(claim["type"]))


def class_growth(claim, _):
    names = sorted(set(re.findall("[a-z]+", claim["weights"])) - {"t", *_UNBOUNDED})
    values = {name: mpmath.mpf(2 + i) / 7 for i, name in enumerate(names)}
    stated = value_of(claim["dimension"], _UNBOUNDED, **values)
    return claim["order"] > 0 and abs(_ratio_far_out(claim, values) / stated - 1) < 0.002


def history_packing(claim, _):
    """A lag has room for ceil(2 D w / eps) values, and in the sup distance these multiply."""
    return claim["count"] <= math.prod(map(math.ceil, _ratios(claim, 2)))


def system_packing(claim, witness):
    histories, tables = (
        list(map(numbers, witness.get(key, ()))) for key in ("histories", "tables")
    )
    holds = [len(tables) >= claim["count"]]
    holds += [abs(value) <= number(claim["amplitude"]) for x in histories for value in x]
    for table in tables:
        graph = [*zip(histories, table, strict=True), ([0] * len(histories[0]), 0)]
        for (x, gx), (y, gy) in combinations(graph, 2):
            lags = enumerate(zip(x, y, strict=True))
            holds.append(abs(gx - gy) <= max(_weight(claim, t) * abs(a - b) for t, (a, b) in lags))
    for first, second in combinations(tables, 2):
        gaps = (abs(a - b) for a, b in zip(first, second, strict=True))
        holds.append(max(gaps) > number(claim["eps"]))
    return all(holds)


def hamming_ball(claim, _):
    n, r = claim["length"], claim["radius"]
    size = sum(math.comb(n, ones) for ones in range(r + 1))
    estimate = Fraction(n**n, r**r * (n - r) ** (n - r))
    return number(claim["lower"]) == size <= estimate <= number(claim["upper"])


def least_depth(claim, witness):
    """Warren's bound, which is taken on trust, counts too few tables at each smaller depth."""
    w, n, m = claim["width"], int(number(claim["length"])), int(number(claim["norm"]))
    k = int(number(witness["support"]))

    def stored(depth):
        parameters = (depth - 1) * (w + 1) * w + 3 * w + 1 if depth else 2
        polynomials = max(parameters, n * (w * depth + 2 * m) * 2 ** (w * depth))
        return (4 * mpmath.e * (depth + 1) * polynomials / parameters) ** parameters

    tables = 2**k * math.comb(n, k) * math.comb(m, k)
    with mpmath.workdps(DIGITS):
        return all(stored(depth) < tables for depth in range(math.ceil(number(claim["lower"]))))


def inequality(claim, _):
    return value_of(claim["left"]) <= value_of(claim["right"]) + SLACK


def inequality_broken(claim, _):
    return value_of(claim["left"]) > value_of(claim["right"])
