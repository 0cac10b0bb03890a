"""The fuzzer reads its own seeds, and notices a parser that crashes or hangs."""

from contextlib import suppress

import fuzz
import pytest


@pytest.mark.parametrize("name", fuzz.PARSERS)
def test_the_seeds_are_well_formed(name, tmp_path):
    assert fuzz.fuzz(name, 0, 0, tmp_path).total() == 1


def test_a_foreign_exception_is_a_failure():
    assert fuzz.attempt(lambda _: [][0], None).startswith("FAILED with IndexError")


def test_a_hang_is_a_failure_even_if_the_parser_catches_exceptions(monkeypatch):
    def spin(_):
        while True:
            with suppress(Exception):
                sum(range(1000))

    monkeypatch.setattr(fuzz, "SLOW", 0.05)
    assert fuzz.attempt(spin, None).startswith("FAILED with Hang")
