from fractions import Fraction

import pytest

import exact_relu as xr
from exact_relu.build.piecewise import piecewise_linear

SUM = xr.affine([[1, 1]])
RUNNING_SUM = xr.affine([[1, 1], [1, 1]]).recurrent(1)


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


@pytest.mark.parametrize(
    "wrong", [{0: 5, 1: 7}, {5, 7}, frozenset((5, 7)), b"57", bytearray(b"57")]
)
@pytest.mark.parametrize(
    "use",
    [
        SUM,
        lambda point: SUM.evaluate([point]),
        lambda point: xr.prove_values(xr.identity(), [point]),
        lambda row: xr.affine([row]),
        lambda bias: xr.affine([[1], [1]], bias),
        xr.identity().evaluate,
        RUNNING_SUM.simulate,
    ],
)
def test_keys_bytes_and_sets_are_not_coordinates_or_rows(use, wrong):
    with pytest.raises(xr.InputError, match=f"got the type {type(wrong).__name__}"):
        use(wrong)


def test_a_string_is_not_a_row_of_digits():
    with pytest.raises(xr.InputError, match="a row of weights"):
        xr.affine(["12"])


def test_a_set_of_points_serves_where_their_order_has_no_meaning():
    assert piecewise_linear({(0, 0), (2, 6)})([1]) == [3]
    assert SUM({"a": 5, "b": 7}.values()) == [12]


def test_a_data_frame_gives_its_rows(pandas):
    frame = pandas.DataFrame([[2**60 + 1, 0.5], [3, 4.0]])
    assert SUM.evaluate(frame) == [[2**60 + Fraction(3, 2)], [7]]
    assert RUNNING_SUM.simulate(frame[[1]]) == [[0.5], [4.5]]
    assert xr.affine(frame)([0, 2]) == [1, 8]
    assert piecewise_linear(frame)([3]) == [4]
    assert SUM(frame.iloc[1]) == [7]
    with pytest.raises(xr.InputError, match="got the type DataFrame"):
        SUM(frame)


def test_the_labels_of_a_data_frame_are_not_ignored(pandas):
    with pytest.raises(xr.InputError, match="suggests another order"):
        xr.prove_values(xr.identity(), pandas.DataFrame({"y": [1], "x": [1]}))
    with pytest.raises(xr.InputError, match="may be the indices"):
        xr.lookup(pandas.Series({3: 5, 9: 7}))
