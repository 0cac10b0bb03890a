"""Seeded certificates with arbitrary hints, as plain JSON.

Each maker returns a function from a bound to a certificate. With a large bound the hints usually
suffice. The least bound at which they do depends on every detail of the rule that checks them.
"""

import struct
from base64 import b64encode
from fractions import Fraction
from itertools import pairwise
from math import prod

SMALL = ["1", "1", "-1", "-1", "2", "-2", "1/2", "-1/2", "3", "-1/3", "5/4"]


def _certificate(witness, **claim):
    return {"format": "exact-relu-certificate/2", "claim": claim, "witness": witness}


def _layer(random, inputs, outputs):
    """Some rows are multiples of the one before, or nearly that row, as twins are."""
    rows = []
    for _ in range(outputs):
        row = [Fraction(random.choice([*SMALL, 0, 0, 0])) for _ in range(inputs + 1)]
        if rows and random.random() < 0.2:
            factor = Fraction(random.choice(SMALL))
            row = [factor * weight for weight in rows[-1]]
        elif rows and random.random() < 0.4:
            row = [weight + nudge / 16 for weight, nudge in zip(rows[-1], row, strict=True)]
        rows.append(row)
    return {
        "weights": [[i, j, str(w)] for i, row in enumerate(rows) for j, w in enumerate(row[1:])],
        "bias": [str(row[0]) for row in rows],
    }


def _layers(random, inputs, outputs, widest):
    widths = [inputs, *(random.randint(2, widest) for _ in range(random.randint(0, 2))), outputs]
    layers = [_layer(random, *sizes) for sizes in pairwise(widths)]
    return {"block": "layers", "inputs": inputs, "layers": layers}


def _packed(kind, shape, entries):
    code = {"int8": "b", "int64": "q", "uint16": "H", "float16": "e", "float64": "d"}.get(kind, "f")
    words = [struct.pack(f"<{code}", entry) for entry in entries]
    data = b"".join(word[2:] if kind == "bfloat16" else word for word in words)
    return {"type": kind, "shape": shape, "data": b64encode(data).decode()}


def _tensor(random, shape):
    kind = random.choice(
        ["rational", "int8", "uint16", "float16", "bfloat16", "float32", "float64"]
    )
    if kind == "rational":
        return {"type": kind, "shape": shape, "data": random.choices(SMALL, k=prod(shape))}
    values = {"int8": [-2, -1, 0, 1], "uint16": [0, 1, 2]}.get(kind, [-1.3, -0.5, 1e-6, 1, 1.1])
    return _packed(kind, shape, random.choices(values, k=prod(shape)))


def _node(random, sizes):
    """A node that reads some values of these sizes, which are even."""
    sources = [len(sizes) - 1, random.randrange(len(sizes))][: random.randint(1, 2)]
    length = sum(sizes[source] for source in sources)
    kind = random.choice(["scale", "sum", "dense", "gather", "convolution"])
    if kind == "convolution":
        batch, channels = random.choice([(1, 1), (1, 2), (2, 1)])
        image = [channels, length // (batch * channels)] + [1] * random.randint(0, 1)
        random.shuffle(sides := image[1:])
        shape = [batch, 2, *random.choices([1, 2], k=len(sides))]
        kernel = [2, random.choice([1, channels]), *random.choices([1, 2], k=len(sides))]
        fields = {"weights": _tensor(random, kernel), "image": [channels, *sides]}
        for name, options in ("strides", [1, 2]), ("dilations", [1, 2]), ("pads", [0, 1]):
            fields[name] = random.choices(options, k=len(sides))
    elif kind == "gather":
        indices = _packed("int64", [4], random.choices(range(-1, length), k=4))
        shape, fields = [2, 2], {"length": length, "indices": indices}
    else:
        shape, weights = {
            "scale": ([length // 2, 2], [length // 2, 1]),
            "sum": ([2], [length // 2]),
            "dense": ([2, 2], [2, length // 2]),
        }[kind]
        fields = {"weights": _tensor(random, weights)}
    bias = _tensor(random, shape[random.randint(0, len(shape)) :])
    return {"node": kind, "sources": sources, "shape": shape, "bias": bias, **fields}


def _graph(random, count):
    sizes, nodes = [2], []
    for _ in range(count):
        source = random.choice([len(sizes) - 1] * 3 + [random.randrange(len(sizes))])
        relu = {"node": "relu", "sources": [source], "shape": [sizes[source]]}
        nodes.append(relu if random.random() < 0.4 else _node(random, sizes))
        sizes.append(prod(nodes[-1]["shape"]))
    weights = _tensor(random, [2, sizes[-1]])
    nodes.append({"node": "dense", "sources": [count], "shape": [2], "weights": weights})
    return {"block": "graph", "inputs": 2, "type": "float32", "nodes": nodes}


def network(random, widest):
    """A network with two inputs and two outputs."""
    blocks = [_layers(random, 2, 2, widest)]
    match random.choice(["layers", "layers", "parallel", "repeat", "graph", "graph", "both"]):
        case "graph":
            blocks = [_graph(random, widest + 1)]
        case "both":
            blocks += [_graph(random, widest), {"block": "sequence", "parts": [1, 0]}]
        case "parallel":
            blocks += [_layers(random, 1, 1, 2), _layers(random, 1, 1, 2)]
            blocks += [
                {"block": "parallel", "parts": [1, 2]},
                {"block": "sequence", "parts": [3, 0]},
            ]
        case "repeat":
            blocks = [_layers(random, 2, 2, 2), {"block": "repeat", "body": 0, "times": 2}]
    return {"format": "exact-relu-network/2", "inputs": 2, "blocks": blocks}


def arrays(random, widths):
    """The weights and the bias of each layer."""
    return [
        (
            [random.choices(SMALL, k=inputs) for _ in range(outputs)],
            random.choices(SMALL, k=outputs),
        )
        for inputs, outputs in pairwise(widths)
    ]


def _box(random):
    return [random.choice([["-1", "1"], ["0", "1"], ["-1/3", "2"], ["1", "1"]]) for _ in range(2)]


def _linear(random, names):
    return [[random.choice(SMALL), factors] for factors in [[], *([name] for name in names)]]


def _cases(random, rows):
    """A tree of cases for a failure. It may name neurons that do not exist."""

    def leaf(extra):
        pairs = [[0, 8], *([row, random.randint(0, 1)] for row in range(1, rows)), *extra]
        return {"exactly": pairs} if random.random() < 0.3 else pairs

    if random.random() < 0.4:
        return [leaf([])]
    neuron = random.randrange(3)
    return [neuron, *(leaf([[rows + 2 * neuron + k, random.randint(-8, 8)]]) for k in (0, 1))]


def _split(random, rows):
    """A step for one failure."""
    bounding = {"exact": random.random() < 0.5, "flat": random.random() < 0.3}
    bounding["loose"] = random.sample(range(7), random.randint(0, 3))
    if random.random() < 0.5:
        bounding["twins"] = [random.sample(range(random.choice([2, 2, 4])), 2)]
    halves = [random.randrange(2), [_cases(random, rows)], [_cases(random, rows)]]
    return {"rule": "split", "bounding": bounding} | random.choice(
        [
            {"tree": ["cells"]},
            {"tree": [[_cases(random, rows)]]},
            {"tree": halves},
            {"tree": [[]], "whole": [[0, _cases(random, rows)]]},
        ]
    )


def property_by_split(random):
    net, box, strict = network(random, 4), _box(random), random.random() < 0.5
    others = [{"value": _linear(random, ["x0", "y1"])} for _ in range(random.randint(0, 1))]
    witness = {"proofs": [[_split(random, 1 + len(others))]]}

    def certificate(bound):
        above = {"value": [["1", ["y0"]], [str(-bound), []]], "strict": strict}
        unsafe = [{"box": box, "any_of": [[above, *others]]}]
        return _certificate(witness, kind="property", network=net, unsafe=unsafe)

    return certificate


def _polynomial(random, names):
    def factor():
        kind = random.choice(["relu", "frac", "entry", None, None, None, None])
        term = {"term": kind, "of": _linear(random, random.sample(names, 1))}
        if kind == "entry":
            term["table"] = [["0", "2"], ["1", "-1"]]
        return term if kind else random.choice(names)

    return [
        [random.choice(SMALL), [factor() for _ in range(random.choice([1, 1, 2]))]]
        for _ in range(random.randint(1, 3))
    ]


def _given(random):
    """A box, and perhaps a grid, an equality or any other condition."""
    box = [
        {"value": [["1", [f"x{i}"]]], "lo": lo, "hi": hi} for i, (lo, hi) in enumerate(_box(random))
    ]
    grid = [["1", [{"term": "frac", "of": [[random.choice("1246"), ["x0"]]]}]]]
    others = [
        {"value": grid, "hi": random.choice(["0", "1/2"])},
        {"value": _linear(random, ["x0", "x1"]), "lo": "0", "hi": random.choice("01")},
        {"value": _linear(random, ["x1"]), "lo": "0"},
        {"value": _polynomial(random, ["x0", "x1"]), "hi": "1"},
    ]
    return random.sample(others, random.randint(0, 2)) + box


def _contract(net, given, value, proof):
    return lambda bound: _certificate(
        {"proof": proof},
        kind="contract",
        network=net,
        given=given,
        shows=[{"value": value, "hi": str(bound)}],
    )


def contract_by_split(random):
    value = _linear(random, ["x0", "y0", "y1"])
    return _contract(network(random, 4), _given(random), value, [_split(random, 1)])


def contract_by_twins(random):
    """In each ReLU node of a graph, the second neuron is nearly the first."""
    nodes = []
    for source, inputs in (0, 2), (2, 3):
        first, third = (random.choices(SMALL, k=inputs) for _ in range(2))
        second = [str(Fraction(w) + Fraction(random.choice(SMALL)) / 8) for w in first]
        weights = {"type": "rational", "shape": [3, inputs], "data": first + second + third}
        nodes.append({"node": "dense", "sources": [source], "shape": [3], "weights": weights})
        nodes.append({"node": "relu", "sources": [source + 1], "shape": [3]})
    graph = {"block": "graph", "inputs": 2, "type": "rational", "nodes": nodes}
    net = {"format": "exact-relu-network/2", "inputs": 2, "blocks": [graph]}
    given = [{"value": [["1", [x]]], "lo": "-1", "hi": "1"} for x in ("x0", "x1")]
    bounding = {
        "twins": [[0, 1], [4, 3]][: random.randint(1, 2)],
        "loose": random.choice([[], [4]]),
        "flat": random.random() < 0.3,
    }
    step = {"rule": "split", "tree": [[_cases(random, 1)]], "bounding": bounding}
    return _contract(net, given, _linear(random, ["y0", "y1", "y2"]), [step])


def contract_on_a_grid(random):
    """A neuron has its kink between two points of a grid, where its cases leave a gap."""
    layers = [
        {"weights": [[0, 0, random.choice(SMALL)]], "bias": ["1/10"]},
        {"weights": [[0, 0, "1"]], "bias": ["0"]},
        {"weights": [[0, 0, "-4"]], "bias": ["0"]},
    ]
    net = {"format": "exact-relu-network/1", "inputs": 1, "layers": layers}
    grid = [["1", [{"term": "frac", "of": [[random.choice("23"), ["x0"]]]}]]]
    given = [{"value": [["1", ["x0"]]], "lo": "-1", "hi": "1"}, {"value": grid, "hi": "1/50"}]
    value = [["1", ["y0"]], [layers[0]["weights"][0][2], ["x0"]]]
    return _contract(net, given, value, [{"rule": "symbolic", "answers": [None, 1]}])


def contract_by_symbolic(random):
    def answer():
        part = {"atoms": [0, 1], "cuts": random.choice([[None], [0, None, 1, None, None]])}
        multipliers = [[random.randrange(2), "1/2"]]
        return random.choice(
            [
                random.randrange(6),
                {"shows": "bound", "parts": [part]},
                {"shows": "bound", "multipliers": multipliers},
            ]
        )

    net = network(random, 2)
    answers = [answer() if random.random() < 0.4 else None for _ in range(random.randint(0, 5))]
    proof = [{"rule": "symbolic", "answers": answers}]
    if random.random() < 0.3:
        loose = {"lo": "-99", "hi": "99"}
        shows = [{"value": _linear(random, names), **loose} for names in (["y0", "x1"], ["y1"])]
        given = [{"value": [["1", [x]]], "lo": "-4", "hi": "4"} for x in ("x0", "x1")]
        lemma = {"block": random.randrange(3), "given": given, "shows": shows, "premise": 0}
        proof = [{"rule": "split", "tree": ["cells"]}, proof[0] | {"lemmas": [lemma]}]
    return _contract(net, _given(random), _polynomial(random, ["x0", "y0", "y1"]), proof)


def contract_by_sweep(random):
    net = {"format": "exact-relu-network/1", "inputs": 1, "blocks": [_layers(random, 1, 1, 3)]}
    x = [["1", ["x0"]]]
    given = [
        {"value": [["1", [{"term": "frac", "of": x}]]], "lo": "0", "hi": "0"},
        {"value": x, "lo": "-5/2", "hi": "4"},
    ]
    entry = {"term": "entry", "of": x, "table": [[random.choice(SMALL), "7"]]}
    return _contract(net, given, _linear(random, ["x0", "y0", entry]), [{"rule": "sweep"}])


def region_count(random):
    """Only the true count is valid, so this one is a function of the count."""
    net, box = network(random, 4), _box(random)
    return lambda count: _certificate({}, kind="regions", network=net, domain=box, count=count)
