"""Change one thing in a question: a stored certificate never passes a false answer.

Each network is a sum of ramps in one input each, with kinks at integers, and each box has integer
ends. So every quantity has a closed form on the grid, which is computed here in `Fraction`.
"""

from collections import Counter
from fractions import Fraction
from itertools import pairwise, product
from math import prod
from random import Random

import pytest
from support import fraction

import exact_relu as xr

KINKS = (1, 2)


def a_network(chance):
    """For each of two outputs, the slopes of the ramps at (input, kink)."""
    return [{ramp: chance.randint(-2, 2) for ramp in product((0, 1), KINKS)} for _ in range(2)]


def a_box(chance):
    return [tuple(sorted((chance.randint(0, 2), chance.randint(1, 3)))) for _ in range(2)]


def a_table(chance):
    return {(chance.randint(0, 3), 2): chance.randint(-1, 1) for _ in range(3)}


DRAWS = {
    "network": a_network,
    "other": a_network,
    "output": lambda chance: chance.randint(0, 1),
    "box": a_box,
    "names": lambda chance: chance.choice(["uv", "vu"]),
    "target": lambda chance: {"u": chance.randint(-1, 1), "v": chance.randint(1, 2)},
    "norm": lambda chance: chance.choice([2, "inf"]),
    "bound": lambda chance: chance.choice([None, *range(9)]),
    "within": lambda chance: chance.choice([None, (-chance.randint(0, 4), chance.randint(0, 4))]),
    "table": a_table,
}


def built(ramps, output):
    hidden = [[axis == 0, axis == 1] for axis, _ in ramps[0]], [-kink for _, kink in ramps[0]]
    first = [list(map(int, row)) for row in hidden[0]], hidden[1]
    last = [list(slopes.values()) for slopes in ramps], [0, 0]
    return xr.Network.from_arrays([first, last]).output(output)


def function(ramps, output):
    return lambda x: sum(c * max(x[axis] - kink, 0) for (axis, kink), c in ramps[output].items())


def grid(box):
    return list(product(*(range(lo, hi + 1) for lo, hi in box)))


def simpson(lo, hi):
    """Nodes and weights that are exact for a quadratic on each unit interval, or for a point."""
    rule = (0, Fraction(1, 6)), (Fraction(1, 2), Fraction(2, 3)), (1, Fraction(1, 6))
    return [(start + t, w) for start in range(lo, hi) for t, w in rule] or [(lo, 1)]


def squared_distance(q, wanted):
    own = function(q["network"], q["output"])
    if q["norm"] == "inf":
        return max((own(x) - wanted(x)) ** 2 for x in grid(q["box"]))
    nodes = product(*(simpson(*side) for side in q["box"]))
    return sum(a * b * (own((x, y)) - wanted((x, y))) ** 2 for (x, a), (y, b) in nodes)


def require_right(result, square, bound):
    """Of a quantity with this square."""
    assert bool(result) == (bound is None or square <= bound**2)
    assert fraction(result.lower) ** 2 <= square
    if result:
        assert square <= fraction(result.upper) ** 2
        assert result.upper <= (result.lower * 1.000001 if bound is None else bound)


def require_inside(point, box):
    assert point is None or all(lo <= x <= hi for x, (lo, hi) in zip(point, box, strict=True))


def error(q, **stored):
    domain = dict(zip(q["names"], q["box"], strict=True))
    text = " + ".join(f"({c})*{name}" for name, c in q["target"].items())
    network = built(q["network"], q["output"])
    result = xr.prove_error(
        network, text, domain=domain, norm=q["norm"], bound=q["bound"], **stored
    )

    def wanted(x):
        return sum(q["target"][name] * value for name, value in zip(q["names"], x, strict=True))

    return judged(result, squared_distance(q, wanted), q)


def against(q, **stored):
    network, other = (built(q[name], q["output"]) for name in ("network", "other"))
    asked = {"domain": q["box"], "norm": q["norm"], "bound": q["bound"]}
    result = xr.prove_error(network, against=other, **asked, **stored)
    return judged(result, squared_distance(q, function(q["other"], q["output"])), q)


def judged(result, square, q):
    if result.verdict != "undecided":
        require_right(result, square, q["bound"])
        require_inside(result.counterexample, q["box"])
    return result


def lipschitz(q, **stored):
    network, own = built(q["network"], q["output"]), function(q["network"], q["output"])
    result = xr.prove_lipschitz(network, q["box"], norm=q["norm"], bound=q["bound"], **stored)
    lines = lambda t: own((t, 0)), lambda t: own((0, t))
    slopes = [
        max((abs(line(b) - line(a)) for a, b in pairwise(range(lo, hi + 1))), default=0)
        for line, (lo, hi) in zip(lines, q["box"], strict=True)
    ]
    return judged(result, sum(slopes) ** 2 if q["norm"] == "inf" else sum(s * s for s in slopes), q)


def output_range(q, **stored):
    network, own = built(q["network"], q["output"]), function(q["network"], q["output"])
    result = xr.prove_range(network, q["box"], within=q["within"], **stored)
    values = list(map(own, grid(q["box"])))
    if q["within"] is None:
        assert (result.lower, result.upper) == (min(values), max(values))
        return result
    lo, hi = q["within"]
    assert bool(result) == (lo <= min(values) and max(values) <= hi)
    require_inside(result.counterexample, q["box"])
    assert result or not lo <= own(list(map(fraction, result.counterexample))) <= hi
    return result


def values(q, **stored):
    network, own = built(q["network"], q["output"]), function(q["network"], q["output"])
    rows, tol = [(*x, y) for x, y in q["table"].items()], q["bound"] or 0
    result = xr.prove_values(network, rows, tol, **stored)
    require_right(result, max((own(x) - y) ** 2 for x, y in q["table"].items()), tol)
    assert result or result.counterexample in q["table"]
    return result


def regions(q, **stored):
    result = xr.prove_regions(built(q["network"], q["output"]), q["box"], **stored)
    assert result.count == prod(1 + sum(lo < k < hi for k in KINKS) for lo, hi in q["box"])
    return result


PARTS = {
    error: "names target norm bound",
    against: "other norm bound",
    lipschitz: "norm bound",
    output_range: "within",
    values: "table bound",
    regions: "",
}


@pytest.mark.parametrize("ask", PARTS)
def test_a_certificate_passes_its_own_question_and_no_false_answer_to_another(ask):
    """Each `ask` compares whatever result it gets with the closed form."""
    chance, seen = Random(ask.__name__), Counter()
    parts = ["network", "output", "box", "box", *PARTS[ask].split()]
    for _ in range(20):
        question = {name: draw(chance) for name, draw in DRAWS.items()}
        if (stored := ask(question, timeout=1)).verdict == "undecided":
            continue
        assert ask(question, certificate=stored).verdict == stored.verdict
        for part in parts * 2:
            changed = question | {part: DRAWS[part](chance)}
            try:
                seen[ask(changed, certificate=stored).verdict] += changed != question
            except xr.InvalidCertificate:
                seen["refused"] += 1
    assert seen["refused"] > 50 and not seen["undecided"]
    assert ask is regions or (seen["proved"] and seen["refuted"])
