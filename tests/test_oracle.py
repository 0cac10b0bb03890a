"""The oracle that judges mutants can fail: it rejects false claims of every kind."""

import oracle
import pytest
from gallery import FALSEHOODS, GALLERY, with_value
from support import ROOT, replay

import exact_relu as xr


@pytest.mark.parametrize(("name", "path", "value"), FALSEHOODS)
def test_the_oracle_and_the_kernel_reject_a_false_claim(name, path, value):
    false = with_value(GALLERY[name], f"claim.{path}", value)
    assert not oracle.is_true(false)
    with pytest.raises((xr.InvalidCertificate, xr.InputError)):
        replay(false)


def test_every_judge_has_a_false_claim_to_reject():
    assert {GALLERY[name]["claim"]["kind"] for name, _, _ in FALSEHOODS} == set(oracle.JUDGES)


def test_the_oracle_shares_no_code_with_the_product():
    sources = [path.read_text() for path in (ROOT / "tests" / "oracle").glob("*.py")]
    assert sources
    assert not any("exact_relu" in source or "import support" in source for source in sources)
