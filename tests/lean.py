"""Running Lean on the text of an exported file."""

import re
import shutil
import subprocess

import pytest

STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}


def run_lean(text):
    """Lean's exit status and messages."""
    if shutil.which("lean") is None:
        pytest.skip("`lean` is not on PATH: it is conda-forge's package lean4")
    done = subprocess.run(
        ["lean", "--stdin"], input=text, capture_output=True, encoding="utf-8", timeout=900
    )
    return done.returncode, done.stdout + done.stderr


def axioms_of(text):
    """The axioms that the file's theorem rests on. Lean must accept it, with no warning."""
    status, messages = run_lean(text)
    assert status == 0 and "warning" not in messages, messages[:4000]
    [listed] = re.findall(r"depends on axioms: \[(.*?)\]", messages, re.DOTALL)
    return set(listed.replace(",", " ").split())


def assert_accepted(text):
    assert axioms_of(text) <= STANDARD_AXIOMS
