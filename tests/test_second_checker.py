"""A checker written from the specification alone ends as the product does, on the same files.

SECOND_CHECKER_SCALE=100 in the environment tries 100 times as many. `pytest -s` shows the counts.
"""

import json
import os
from collections import Counter
from fractions import Fraction
from unittest import mock

import second_checker
from gallery import FROZEN, GALLERY
from mutations import mutated, places, vocabulary
from support import replay

import exact_relu as xr

SCALE = int(os.environ.get("SECOND_CHECKER_SCALE", "1"))
OURS = {name: doc for name, doc in GALLERY.items() if doc["claim"]["kind"] in second_checker.KINDS}
SLOW = {"property-long", "property-long_halved", "range-halved", "range-pinned"}
SLOW |= {"regions-many", "regions-seven_inputs"}
UPGRADED = [name for name, doc in FROZEN.items() if doc["claim"]["kind"] in second_checker.KINDS]
KNOWN = vocabulary(OURS.values())


def product(document):
    try:
        replay(document)
    except xr.InputError:
        return "malformed"
    except xr.InvalidCertificate:
        return "invalid"
    return "accepted"


def second(document):
    try:
        second_checker.check(json.dumps(document).encode())
    except second_checker.Malformed:
        return "malformed"
    except second_checker.Invalid:
        return "invalid"
    return "accepted"


def needs_no_rounding(document):
    """Whether a certificate is invalid once each leaf of cases must have a little room."""
    with mock.patch("second_checker.split.is_closed", lambda top, _: top < -Fraction(1, 2**30)):
        return second(document) == "invalid"


def outcome(document):
    """What both checkers say, or else why the specification lets them differ."""
    try:
        ours = second(document)
    except second_checker.TooLarge:
        return "limit"
    theirs = product(document)
    if (ours, theirs) == ("accepted", "invalid") and needs_no_rounding(document):
        return "rounding"
    assert ours == theirs, json.dumps(document)
    return ours


def mutants(document, random, count):
    """Each kind of place is as likely as any other, however long the lists that hold it."""
    fields = {}
    for path, _ in places(document):
        fields.setdefault(tuple(key for key in path if isinstance(key, str)), []).append(path)
    for paths in random.choices(list(fields.values()), k=count):
        yield mutated(document, random.choice(paths), random, KNOWN)


def compare(documents):
    counts = Counter(map(outcome, documents))
    print(dict(counts))
    assert counts["limit"] + counts["rounding"] <= 1 + counts.total() / 20
    return counts
