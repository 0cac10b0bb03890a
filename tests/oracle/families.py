"""Claims about families, tried at the first values of their parameters on a grid of points."""

import math
from fractions import Fraction
from itertools import product

from oracle.networks import Net, box_of, number, numbers, within

VALUES, GRID = 4, 64


def _factor(form, values):
    if isinstance(form, str):
        return values[form[0]][int(form[1:])]
    if form["term"] == "parameter":
        return values[form["name"], form["least"]]
    inner = _at(form["of"], values)
    if form["term"] == "power":
        return number(form["base"]) ** inner
    return max(inner, 0) if form["term"] == "relu" else inner % 1


def _at(terms, values):
    parts = (number(c) * math.prod(_factor(f, values) for f in factors) for c, factors in terms)
    return sum(parts, Fraction(0))


def _holds(conditions, values):
    def holds(condition):
        value, lo, hi = _at(condition["value"], values), condition.get("lo"), condition.get("hi")
        return (lo is None or number(lo) <= value) and (hi is None or value <= number(hi))

    return all(map(holds, conditions))


def _parameters(form):
    if isinstance(form, dict) and form.get("term") == "parameter":
        return {(form["name"], form["least"])}
    parts = form.values() if isinstance(form, dict) else form if isinstance(form, list) else ()
    return set().union(*map(_parameters, parts))


def _network(family, values):
    """The JSON of one network. Each use of a block is written out afresh."""
    blocks = []

    def add(form, values):
        if form["block"] == "layers":
            layers = [
                {
                    "weights": [(r, c, _at(w, values)) for r, c, w in layer["weights"]],
                    "bias": [_at(bias, values) for bias in layer["bias"]],
                }
                for layer in form["layers"]
            ]
            form = form | {"layers": layers}
        elif "parts" in form:
            form = form | {"parts": [add(family[part], values) for part in form["parts"]]}
        else:
            times = form["times"] if form["block"] == "repeat" else _at(form["times"], values)
            index = _parameters(form.get("index"))
            steps = (values | dict.fromkeys(index, k) for k in range(int(times)))
            parts = [add(family[form["body"]], own) for own in steps]
            form = {"block": "sequence", "parts": parts} if parts else _identity(family, form)
        blocks.append(form)
        return len(blocks) - 1

    add(family[-1], values)
    return Net({"inputs": _inputs(family, family[-1]), "blocks": blocks})


def _inputs(family, form):
    if form["block"] == "layers":
        return form["inputs"]
    sizes = [_inputs(family, family[part]) for part in form.get("parts") or [form["body"]]]
    return sum(sizes) if form["block"] == "parallel" else sizes[0]


def _identity(family, form):
    size = _inputs(family, form)
    layer = {"weights": [(i, i, 1) for i in range(size)], "bias": [0] * size}
    return {"block": "layers", "inputs": size, "layers": [layer]}


def _every(judge):
    def judged(claim, _):
        names = sorted(_parameters(claim))
        for steps in product(range(VALUES), repeat=len(names)):
            values = {name: name[1] + step for name, step in zip(names, steps, strict=True)}
            net = _network(claim["family"], values)
            widths = [len(layer) for layer in net.layers[:-1]]
            if len(widths) > _at(claim["depth"], values) or max([0, *widths]) > claim["width"]:
                return False
            if not judge(claim, net, values):
                return False
        return True

    return judged


def _grid(box):
    return product(*([lo + (hi - lo) * i / GRID for i in range(GRID + 1)] for lo, hi in box))


def _breaks(net, given, shows, values, x):
    values = values | {"x": x, "y": net(list(x))}
    return _holds(given, values) and not _holds(shows, values)


@_every
def size(claim, net, values):
    return True


@_every
def contract(claim, net, values):
    points = _grid([(Fraction(-1, 2), Fraction(3, 2))] * net.inputs)
    return not any(_breaks(net, claim["given"], claim["shows"], values, x) for x in points)


@_every
def bits(claim, net, values):
    count, shift = (2 ** int(_at(claim[name], values)) for name in ("length", "take"))
    points = (Fraction(i, count) for i in range(0, count, 1 + count // GRID))
    return all(net([x]) == list(divmod(x * shift, 1))[::-1] for x in points)


@_every
def error(claim, net, values):
    def errors(x):
        wanted = (_at(target, values | {"x": x}) for target in claim["targets"])
        return [y - f for y, f in zip(net(list(x)), wanted, strict=True)]

    box, bound = box_of(claim["domain"]), _at(claim["bound"], values)
    if at := claim.get("attained"):
        x = [_at(p, values) for p in at["point"]]
        if not within(box, x) or errors(x)[at["output"]] * at["sign"] != bound:
            return False
    return all(max(map(abs, errors(x))) <= bound for x in _grid(box))


def broken(claim, _):
    values = {name: claim["values"].get(name[0], 0) for name in _parameters(claim)}
    net, x = _network(claim["family"], values), numbers(claim["counterexample"])
    allowed = all(value >= least for (_, least), value in values.items())
    return allowed and _breaks(net, claim["given"], [claim["condition"]], values, x)
