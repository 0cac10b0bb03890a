"""A checker written from the specification alone ends as the product does, on the same files.

SECOND_CHECKER_SCALE=100 in the environment tries 100 times as many. `pytest -s` shows the counts.
"""

import json
import os
import subprocess
import sys
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from random import Random
from unittest import mock

import pytest
import random_certificates
import second_checker
from gallery import FALSEHOODS, FORMAT1, FROZEN, GALLERY, with_value
from mutations import mutated, places, vocabulary
from support import ROOT, document_of, replay

import exact_relu as xr

SCALE = int(os.environ.get("SECOND_CHECKER_SCALE", "1"))
BEYOND = ('"runs"', '"where"', '"curved"', '"fold"', '"cone"')
"""The second checker knows boxes, real numbers and piecewise-linear networks, unfolded."""
OURS = {
    name: doc
    for name, doc in GALLERY.items()
    if doc["claim"]["kind"] in second_checker.KINDS
    if not any(word in json.dumps(doc) for word in BEYOND)
}
SLOW = {"property-long", "property-long_halved", "range-halved", "range-pinned"}
SLOW |= {"regions-many", "regions-seven_inputs"}
UPGRADED = [name for name, doc in FROZEN.items() if doc["claim"]["kind"] in second_checker.KINDS]
FORMAT_1 = "exact-relu-certificate/1"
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


def rounding_may_refuse(document):
    """Whether a leaf of cases has almost no room, although its step is not marked exact."""
    if any(path[-1] == "exact" and value for path, value in places(document)):
        return False
    with mock.patch("second_checker.split.is_closed", lambda top, _: top < -Fraction(1, 2**30)):
        return second(document) == "invalid"


def outcome(document):
    """What both checkers say, or else why the specification lets them differ."""
    if document.get("format") == FORMAT_1:
        return "format 1"
    try:
        ours = second(document)
    except second_checker.TooLarge:
        return "limit"
    theirs = product(document)
    if (ours, theirs) == ("accepted", "invalid") and rounding_may_refuse(document):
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
    """Most mutants get a verdict, so agreement is not for want of one."""
    counts = Counter(map(outcome, documents))
    print(dict(counts))
    assert counts["accepted"] + counts["malformed"] + counts["invalid"] > counts.total() * 0.8
    return counts


def test_the_second_checker_loads_nothing_but_the_standard_library():
    script = "import second_checker; second_checker.check(open(0, 'rb').read())"
    # -S leaves out site-packages and -E leaves out PYTHONPATH, so the product cannot be imported.
    command = [sys.executable, "-S", "-E", "-c", script]
    subprocess.run(
        command, cwd=ROOT / "tests", input=json.dumps(OURS["range"]).encode(), check=True
    )


@pytest.mark.parametrize("name", OURS)
def test_they_agree_on_the_gallery_and_its_mutants(name):
    assert outcome(OURS[name]) == "accepted"
    counts = compare(mutants(OURS[name], Random(name), 120 * SCALE))
    assert counts["malformed"] and counts["invalid"]


@pytest.mark.parametrize(("name", "path", "value"), [f for f in FALSEHOODS if f[0] in OURS])
def test_both_refuse_a_false_claim(name, path, value):
    assert outcome(with_value(OURS[name], f"claim.{path}", value)) == "invalid"


def test_a_kernel_that_trusts_every_proof_is_noticed():
    false = with_value(OURS["contract"], "claim.shows.0.hi", "1/257")
    with mock.patch("exact_relu.kernel.judgement.Proof.establish"), pytest.raises(AssertionError):
        outcome(false)


@pytest.mark.parametrize("name", [name for name in UPGRADED if SCALE > 1 or name not in SLOW])
def test_they_agree_on_an_upgraded_certificate_and_its_mutants(name):
    document = document_of(xr.check(FORMAT1 / f"{name}.json"))
    assert outcome(document) == "accepted"
    compare(mutants(document, Random(name), SCALE if name in SLOW else 12 * SCALE))


@pytest.mark.parametrize(
    ("maker", "count"),
    [
        (random_certificates.property_by_split, 25),
        (random_certificates.contract_by_split, 15),
        (random_certificates.contract_by_twins, 20),
        (random_certificates.contract_on_a_grid, 8),
        (random_certificates.contract_by_symbolic, 40),
        (random_certificates.contract_by_sweep, 3),
    ],
)
def test_arbitrary_hints_prove_the_same_least_bound_for_both(maker, count):
    step, changed = Fraction(1, 2**12), []
    for random in map(Random, range(count * SCALE)):
        certificate = maker(random)

        def at(steps, certificate=certificate):
            return certificate(steps * step - 64)

        if outcome(at(2**20)) != "accepted":
            continue
        least = bisect_left(range(2**20), True, key=lambda k: second(at(k)) == "accepted")
        if least:  # Otherwise the hints show that no input satisfies the conditions.
            assert outcome(at(least - 1)) == "invalid"
            assert outcome(at(least)) in ("accepted", "rounding")
            assert outcome(at(least + 1)) == "accepted"
            changed += mutants(at(least + 1), random, 10)
    assert len(changed) >= count * SCALE
    compare(changed)


def test_they_count_the_same_regions():
    for random in map(Random, range(10 * SCALE)):
        certificate = random_certificates.region_count(random)
        count = next(n for n in range(1000) if product(certificate(n)) == "accepted")
        assert [outcome(certificate(n)) for n in (count, count + 1)] == ["accepted", "invalid"]


def test_they_agree_on_the_answers_that_the_search_finds(tmp_path):
    """A step of format 1 has no answers, so to open one is to search for them."""
    path, changed = tmp_path / "old.json", []
    for random in map(Random, range(12 * SCALE)):
        certificate = random_certificates.contract_by_symbolic(random)
        for bound in 0, 2, 8, 64:
            old = {"format": FORMAT_1, "witness": {"proof": [{"rule": "symbolic"}]}}
            path.write_text(json.dumps(certificate(bound) | old))
            with suppress(xr.InvalidCertificate):
                document = document_of(xr.check(path))
                assert outcome(document) == "accepted"
                changed += mutants(document, random, 5)
                break
    compare(changed)


def test_they_agree_on_the_cases_that_the_search_finds():
    changed = []
    for random in map(Random, range(3 * SCALE)):
        network = xr.Network.from_arrays(random_certificates.arrays(random, [9, 4, 3, 1]))
        exact = xr.prove_range(network, (0, 1))
        loose = xr.prove_range(network, (0, 1), within=(exact.lower - 1, exact.upper + 1))
        for document in map(document_of, (exact, loose)):
            assert outcome(document) == "accepted"
            changed += mutants(document, random, 10)
    compare(changed)
