import pytest
from support import document_of, replay

import exact_relu as xr
from exact_relu import InputError, InvalidCertificate, Network

ABSOLUTE = Network.from_arrays([([[1], [-1]], [0, 0]), ([[1, 1]], [3])])
SIZES = {"depth": 1, "width": 2, "nonzeros": 5}


def test_without_limits_the_sizes_themselves_are_certified():
    result = xr.prove_size(ABSOLUTE)
    assert result and document_of(result)["claim"]["limits"] == SIZES


@pytest.mark.parametrize("name", SIZES)
def test_one_below_the_size_is_refuted_and_cannot_be_passed_off(name):
    tight = xr.prove_size(ABSOLUTE, **{name: SIZES[name]})
    short = xr.prove_size(ABSOLUTE, **{name: SIZES[name] - 1})
    assert (tight.verdict, short.verdict) == ("proved", "refuted")
    for result, other in (tight, short), (short, tight):
        document = document_of(result)
        assert replay(document).verdict == result.verdict
        document["claim"]["limits"] = document_of(other)["claim"]["limits"]
        with pytest.raises(InvalidCertificate):
            replay(document)


def test_carried_outputs_count_towards_the_width():
    network = xr.parallel(xr.repeat(ABSOLUTE, 2), xr.affine([[1], [2]]))
    assert xr.prove_size(network, width=6)
    assert xr.prove_size(network, width=5).verdict == "refuted"


def test_parts_that_are_widest_in_different_layers_are_measured_exactly():
    wide = xr.widen(ABSOLUTE, 9)
    network = xr.parallel(xr.sequence(wide, ABSOLUTE), xr.sequence(ABSOLUTE, wide))
    assert xr.prove_size(network, width=11)


def test_a_repeat_too_long_to_unroll_has_a_depth_and_a_width():
    network = xr.repeat(ABSOLUTE, 10**30)
    assert replay(document_of(xr.prove_size(network, depth=10**30, width=2))).verdict == "proved"
    with pytest.raises(InputError, match="the limit"):
        xr.prove_size(network, nonzeros=1)


def test_a_claim_of_no_limit_is_invalid():
    document = document_of(xr.prove_size(ABSOLUTE))
    document["claim"]["limits"] = {}
    with pytest.raises(InvalidCertificate, match="no limit"):
        replay(document)
