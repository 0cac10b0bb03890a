"""A mutant of a stored certificate is refused, or else an independent oracle finds it true."""

import json
import math
from collections import defaultdict
from itertools import cycle
from random import Random

import oracle
import pytest
from fuzz import SLOW, cpu_limit
from gallery import (
    BEYOND_THE_ORACLE,
    FALSEHOODS,
    FROZEN,
    FROZEN_FALSEHOODS,
    GALLERY,
    falsified,
    with_value,
)
from mutations import mutated, places, vocabulary
from support import replay

import exact_relu as xr
from exact_relu.kernel.judgement import Proof
from exact_relu.statements import facts, statement

MUTANTS = 10_000
SHARE = math.ceil(MUTANTS / len(GALLERY))
KNOWN = vocabulary(GALLERY.values())
FROZEN_SHARE, FROZEN_WITNESS_SHARE = 14, 7
FROZEN_KNOWN = vocabulary(FROZEN.values())


def fields(document):
    """The places, grouped so that like items of a list are one field."""
    groups = defaultdict(list)
    for path, value in places(document):
        groups[*(key if isinstance(key, str) else None for key in path), type(value)].append(path)
    return list(groups.values())


def mutants(document, random, count):
    """Distinct mutants with their paths. Each field has one, and the rest go to fields in turn."""
    seen, groups = {json.dumps(document)}, fields(document)
    for turn, paths in enumerate(cycle(groups)):
        if turn >= len(groups) and len(seen) > count:
            return
        for _ in range(20):
            path = random.choice(paths)
            if (text := json.dumps(mutant := mutated(document, path, random, KNOWN))) not in seen:
                seen.add(text)
                yield path, mutant
                break


def frozen_mutants(document, random, count):
    """Mutants with their paths, in fields drawn at random: there is no time for every field."""
    for paths in random.choices(fields(document), k=count):
        path = random.choice(paths)
        yield path, mutated(document, path, random, FROZEN_KNOWN)


def is_accepted(document):
    # Format 1 takes three passes: a search for hints, a replay for the premises, and the check.
    passes = 3 if document.get("format") == "exact-relu-certificate/1" else 1
    try:
        with cpu_limit(passes * SLOW):
            claim = replay(document)
            statement(claim), facts(claim)
    except (xr.InputError, xr.InvalidCertificate):
        return False
    return True


def judge(original, changed):
    assert oracle.is_true(original)
    for path, mutant in changed:
        try:
            if is_accepted(mutant):
                assert mutant["claim"] == original["claim"] or oracle.is_true(mutant), "false"
        except BaseException as error:
            error.add_note(f"changed at {path}: {json.dumps(mutant)}")
            raise


def judge_mutants(name):
    judge(GALLERY[name], mutants(GALLERY[name], Random(name), SHARE))


@pytest.mark.parametrize("name", GALLERY)
def test_a_mutant_is_refused_or_true(name):
    judge_mutants(name)


def test_a_kernel_that_trusts_every_proof_is_caught(monkeypatch):
    monkeypatch.setattr(Proof, "establish", lambda *_: None)
    for name in "bit_extraction", "lookup", "order", "property", "sup_error-simplex":
        with pytest.raises(AssertionError, match="false"):
            judge_mutants(name)


@pytest.mark.parametrize(
    ("name", "path", "value"), [case for case in FALSEHOODS if GALLERY[case[0]]["witness"]]
)
def test_no_change_to_the_witness_rescues_a_false_claim(name, path, value):
    false = with_value(GALLERY[name], f"claim.{path}", value)
    for _, witness in mutants(false["witness"], Random(name + path), 20):
        assert not is_accepted(false | {"witness": witness}), json.dumps(witness)


@pytest.mark.parametrize("name", [name for name in FROZEN if name not in BEYOND_THE_ORACLE])
def test_a_mutant_of_a_frozen_certificate_is_refused_or_true(name):
    judge(FROZEN[name], frozen_mutants(FROZEN[name], Random(name), FROZEN_SHARE))


@pytest.mark.parametrize(
    ("name", "changes"), [case for case in FROZEN_FALSEHOODS if FROZEN[case.values[0]]["witness"]]
)
def test_no_change_to_a_frozen_witness_rescues_a_false_claim(name, changes):
    false = falsified(name, changes)
    for _, witness in frozen_mutants(false["witness"], Random(name), FROZEN_WITNESS_SHARE):
        assert not is_accepted(false | {"witness": witness}), json.dumps(witness)
