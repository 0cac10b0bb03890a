"""Claims about networks that are decided exactly, by brute force or by z3."""

import math
from fractions import Fraction
from itertools import combinations

import networkx
import z3

from oracle.networks import (
    Net,
    box_of,
    number,
    numbers,
    real,
    smt_box,
    smt_ranges,
    smt_relu,
    somewhere,
    weights_of,
    within,
)

FLOAT_FORMATS = {"float16": (11, 15), "bfloat16": (8, 127), "float32": (24, 127)}


def _factor(form, values):
    if isinstance(form, str):
        return values[form[0]][int(form[1:])]
    inner = _polynomial(form["of"], values)
    if form["term"] == "entry":
        return _entry(form["table"], inner)
    return smt_relu(inner) if form["term"] == "relu" else inner - z3.ToReal(z3.ToInt(inner))


def _entry(table, index):
    terms = (z3.If(index == real(number(i)), real(number(v)), real(0)) for i, v in table)
    return sum(terms, real(0))


def _polynomial(terms, values):
    products = (
        math.prod((_factor(factor, values) for factor in factors), start=real(number(coefficient)))
        for coefficient, factors in terms
        if number(coefficient)
    )
    return sum(products, real(0))


def _between(conditions, values):
    holds = []
    for condition in conditions:
        value = _polynomial(condition["value"], values)
        for end, sign in ("lo", 1), ("hi", -1):
            if condition.get(end) is not None:
                holds.append(sign * (value - real(number(condition[end]))) >= 0)
    return z3.And(holds)


def _at(claim, point=None):
    """Inputs and outputs in z3: variables, or else the numbers at a point."""
    net = Net(claim["network"])
    xs = z3.RealVector("x", net.inputs) if point is None else list(map(real, numbers(point)))
    return {"x": xs, "y": net.smt(xs)}


def _breaks(values, given, shows):
    return somewhere(_between(given, values), z3.Not(_between(shows, values)))


def contract(claim, _):
    return not _breaks(_at(claim), claim["given"], claim["shows"])


def contract_broken(claim, _):
    return _breaks(_at(claim, claim["counterexample"]), claim["given"], [claim["condition"]])


def bit_extraction(claim, _):
    net, size = Net(claim["network"]), 2 ** claim["length"]
    points = (Fraction(n, size) for n in range(size))
    return all(net([x]) == list(divmod(x * 2 ** claim["take"], 1))[::-1] for x in points)


def _misses_table(claim, values):
    [x], [y] = values.values()
    index = z3.And(z3.IsInt(x), x >= 1, x <= real(number(claim["length"])))
    return somewhere(index, y != _entry(claim["table"], x))


def lookup(claim, _):
    return not _misses_table(claim, _at(claim))


def lookup_broken(claim, _):
    return _misses_table(claim, _at(claim, claim["counterexample"]))


def _misplaces(claim, values):
    xs, ys = values.values()
    wrong = [
        z3.Or(z3.AtLeast(*[x > y for x in xs], rank), z3.AtMost(*[x >= y for x in xs], rank - 1))
        for y, rank in zip(ys, claim["ranks"], strict=True)
    ]
    return somewhere(z3.Or(wrong))


def order(claim, _):
    return not _misplaces(claim, _at(claim))


def order_broken(claim, _):
    return _misplaces(claim, _at(claim, claim["counterexample"]))


def is_unsafe(claim, values):
    def holds(inequality):
        value = _polynomial(inequality["value"], values)
        return value > 0 if inequality.get("strict") else value >= 0

    parts = []
    for part in claim["unsafe"]:
        ways = [z3.And(list(map(holds, way))) for way in part["any_of"]]
        parts.append(z3.And(smt_ranges(part["box"], values["x"]), z3.Or(ways)))
    return somewhere(z3.Or(parts))


def safe(claim, _):
    return not is_unsafe(claim, _at(claim))


def property_violated(claim, _):
    return is_unsafe(claim, _at(claim, claim["counterexample"]))


def output_range(claim, _):
    net, box = Net(claim["network"]), box_of(claim["domain"])
    lower, upper = number(claim["lower"]), number(claim["upper"])
    ends = (numbers(claim["least_at"]), lower), (numbers(claim["greatest_at"]), upper)
    if not all(within(box, point) and end in net(point) for point, end in ends):
        return False
    xs, inside = smt_box(box)
    outside = [z3.Or(y < real(lower), y > real(upper)) for y in net.smt(xs)]
    return not somewhere(inside, z3.Or(outside))


def _admits(claim, xs):
    return _between(claim.get("where", []), {"x": xs})


def _in_domain(claim, point):
    inside = within(box_of(claim["domain"]), point)
    return inside and somewhere(_admits(claim, list(map(real, point))))


def _gradients(claim):
    return Net(claim["network"]).gradients(box_of(claim["domain"]), lambda xs: _admits(claim, xs))


def regions(claim, _):
    return len(_gradients(claim)) == claim["count"]


def _share_a_facet(inside, first, second):
    """Whether all their sides hold at some point of one's boundary, but those that are that one."""
    sides = [(side, side.arg(0) == side.arg(1)) for side in (*first, *second)]
    return any(
        somewhere(*inside, on, *(side for side, own in sides if somewhere(on, z3.Not(own))))
        for _, on in sides[: len(first)]
    )


def maximal_regions(claim, _):
    net = Net(claim["network"])
    inside, cells = net.regions(box_of(claim["domain"]), lambda xs: _admits(claim, xs))
    joined = networkx.empty_graph(len(cells))
    for (i, (first, own)), (j, (second, other)) in combinations(enumerate(cells), 2):
        if (own == other).all() and _share_a_facet(inside, first, second):
            joined.add_edge(i, j)
    return networkx.number_connected_components(joined) == claim["count"]


def pieces(claim, witness):
    one_input = sum(lo < hi for lo, hi in box_of(claim["domain"])) == 1
    return one_input and maximal_regions(claim | {"count": number(claim["count"])}, witness)


def _squared_norm(vector, norm):
    sizes = list(map(abs, vector))
    squares = {"1": sum(sizes) ** 2, "inf": max(sizes, default=0) ** 2}
    return squares.get(norm, sum(size**2 for size in sizes))


def lipschitz(claim, _):
    dual = {"1": "inf", "2": "2", "inf": "1"}[claim["norm"]]
    square = max(_squared_norm(row, dual) for rows in _gradients(claim) for row in rows)
    lower, upper = number(claim["lower"]), number(claim["upper"])
    return lower * abs(lower) <= square <= upper * abs(upper)


def _differences(first, second):
    return [a - b for a, b in zip(first, second, strict=True)]


def lipschitz_exceeded(claim, _):
    net, bound = Net(claim["network"]), number(claim["bound"])
    points = numbers(claim["counterexample"]), numbers(claim["second_point"])
    change = _squared_norm(_differences(*map(net, points)), "inf")
    steep = change > bound * abs(bound) * _squared_norm(_differences(*points), claim["norm"])
    return steep and all(_in_domain(claim, point) for point in points)


def monotone(claim, _):
    """By the definition: no two points, one above the other, have outputs in the wrong order."""
    net, (xs, inside) = Net(claim["network"]), smt_box(box_of(claim["domain"]))
    for sign, way in (1, "increasing"), (-1, "decreasing"):
        for axis in claim[way]:
            moved = [*xs[:axis], top := z3.Real("top"), *xs[axis + 1 :]]
            above = z3.And(xs[axis] < top, top <= real(number(claim["domain"][axis][1])))
            pairs = zip(net.smt(xs), net.smt(moved), strict=True)
            wrong = z3.Or([sign * (a - b) > 0 for a, b in pairs])
            if somewhere(inside, above, _admits(claim, xs), _admits(claim, moved), wrong):
                return False
    return True


def monotone_broken(claim, _):
    net, sign = Net(claim["network"]), {"increasing": 1, "decreasing": -1}[claim["expected"]]
    points = numbers(claim["counterexample"]), numbers(claim["second_point"])
    moves = {axis: move < 0 for axis, move in enumerate(_differences(*points)) if move}
    wrong = sign * _differences(*map(net, points))[claim["output"]] > 0
    return wrong and moves == {claim["input"]: True} and all(_in_domain(claim, x) for x in points)


def _miss(net, point, value):
    return max(map(abs, _differences(net(numbers(point)), numbers(value))))


def values(claim, _):
    net, rows = Net(claim["network"]), zip(claim["points"], claim["values"], strict=True)
    greatest = max(_miss(net, *row) for row in rows)
    return number(claim["lower"]) <= greatest <= number(claim["upper"])


def value_missed(claim, _):
    miss = _miss(Net(claim["network"]), claim["counterexample"], claim["value"])
    return miss == number(claim["lower"]) > number(claim["bound"])


def size_exceeded(claim, _):
    net, limits = Net(claim["network"]), sorted(claim["limits"].items())
    return any(getattr(net, name) > limit for name, limit in limits if limit is not None)


def size(claim, _):
    return not size_exceeded(claim, _)


def precision_of(m, eps):
    return m * (math.ceil(1 / eps) - 1).bit_length()


def are_quantized(weights, m, eps):
    scale = 2 ** precision_of(m, eps)
    return all((w * scale).denominator == 1 and abs(w) * eps**m <= 1 for w in weights)


def quantized(claim, _):
    return are_quantized(weights_of(Net(claim["network"]).layers), claim["m"], number(claim["eps"]))


def not_quantized(claim, _):
    [weight], layer = numbers(claim["counterexample"]), Net(claim["network"]).layers[claim["layer"]]
    fits = are_quantized([weight], claim["m"], number(claim["eps"]))
    return weight in weights_of([layer]) and not fits


def _is_in_format(weight, name):
    if name.startswith("fixed:"):
        return (weight * 2 ** int(name.removeprefix("fixed:"))).denominator == 1
    digits, top = FLOAT_FORMATS[name]
    units = (Fraction(2) ** (exponent - digits + 1) for exponent in range(1 - top, top + 1))
    return any(weight % unit == 0 and abs(weight / unit) < 2**digits for unit in units)


def rounded(claim, _):
    nets = Net(claim["network"]), Net(claim["original"])
    shapes = [(net.state, [layer.shape for layer in net.layers]) for net in nets]
    if shapes[0] != shapes[1]:
        return False
    changes = map(abs, weights_of(_differences(nets[0].layers, nets[1].layers)))
    in_format = all(_is_in_format(w, claim["to"]) for w in set(weights_of(nets[0].layers)))
    return in_format and max(changes, default=0) <= number(claim["change"])


def _signs(net, points):
    return tuple(int(net(numbers(point))[0] > 0) for point in points)


def shattering(claim, witness):
    nets = map(Net, witness["networks"])
    small = (net for net in nets if net.width <= claim["width"] and net.depth <= claim["depth"])
    return len({_signs(net, claim["points"]) for net in small}) == 2 ** len(claim["points"])


def far_signs(claim, _):
    patterns = (_signs(Net(form), claim["points"]) for form in claim["networks"])
    distances = (sum(map(bool, _differences(signs, claim["signs"]))) for signs in patterns)
    return all(distance >= claim["count"] for distance in distances)
