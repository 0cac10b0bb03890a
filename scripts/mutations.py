"""Seeded changes to one place in a JSON document, for the fuzzer and the tests."""

import json
import re
from fractions import Fraction

_RATIONAL = re.compile(r"-?[0-9]{1,2000}(/[1-9][0-9]{0,2000})?")
_WORD = re.compile(r"[0-9]+(?:\.[0-9]+)?|[A-Za-z_]\w*|\S")
_STRANGERS = [None, True, 0, -1, 1.5, "", "0", "x0", [], [[]], ["1"], {}, 10**30, "1/0"]
_KINDRED = [
    ["+", "-", "*", "/", "^"],
    ["sin", "cos", "exp", "abs", "relu", "sqrt", "log", "tanh"],
    ["min", "max"],
    ["x", "y", "pi"],
    ["x0", "x1", "x7", "y0", "y1", "y7"],
    ["inf", "1", "2"],
    ["float16", "bfloat16", "float32"],
]


def places(value, path=()):
    """The path of every value inside a document, with that value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key), value[key]
            yield from places(value[key], (*path, key))


def vocabulary(documents):
    """For each key, the short values that it has in any of the documents."""
    known = {}
    for document in documents:
        for path, value in places(document):
            if isinstance(path[-1], str) and len(text := json.dumps(value, sort_keys=True)) < 200:
                known.setdefault(path[-1], {})[text] = value
    return {key: list(values.values()) for key, values in known.items()}


def _rational(text, random):
    value = Fraction(text)
    nudge = Fraction(random.choice([-1, 1]), 2 ** random.choice([0, 1, 3, 10, 30, 70]))
    factor = Fraction(random.choice(["-1", "0", "2", "1/2", "9/10", "11/10", "16"]))
    return str(random.choice([value + nudge, value * (1 + nudge), value * factor]))


def _text(text, random):
    """The text with one number, name or operator exchanged, or dropped."""
    if not (words := list(_WORD.finditer(text))):
        return "x"
    word = random.choice(words)
    options = [other for group in _KINDRED if word[0] in group for other in group]
    if word[0][0].isdigit():
        options = ["0", "1", "2", "3", "(-1)", word[0] + "1", f"({_rational(word[0], random)})"]
    return text[: word.start()] + random.choice([*options, ""]) + text[word.end() :]


def _list(items, random):
    items = list(items)
    i, j = random.randrange(len(items)), random.randrange(len(items))
    items[i], items[j] = items[j], items[i]
    return random.choice([items, items, items[:i]])


def _of_the_same_type(value, random):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return random.choice([value + 1, value + 1, value - 1, value - 1, value * 2, 0, 64])
    if isinstance(value, str):
        return (_rational if _RATIONAL.fullmatch(value) else _text)(value, random)
    if isinstance(value, list) and value:
        return _list(value, random)
    return random.choice(_STRANGERS)


def _changed(parent, key, random, known):
    parent, chance = parent.copy(), random.random()
    if chance < 0.08:
        del parent[key]
    elif chance < 0.14:
        parent[key] = random.choice(_STRANGERS)
    elif chance < 0.2 and isinstance(parent, list):
        parent.insert(key, parent[key])
    elif chance < 0.2:
        other = random.choice(list(known))
        parent[other] = random.choice(known[other])
    elif key in known and (chance < 0.35 or key in ("kind", "rule", "block", "term")):
        parent[key] = random.choice(known[key])
    else:
        parent[key] = _of_the_same_type(parent[key], random)
    return parent


def mutated(document, path, random, known):
    """A copy of the document that is changed at `path`. `known` is a `vocabulary`."""
    key, *rest = path
    if not rest:
        return _changed(document, key, random, known)
    document = document.copy()
    document[key] = mutated(document[key], rest, random, known)
    return document
