import pytest
from matplotlib.figure import Figure

import exact_relu as xr

x, y = xr.inputs(2)
NETWORK = xr.Network.of([x, y], [abs(x) + xr.relu(y), 3 * y])


def test_a_plane_is_drawn_as_polygons_with_their_values():
    ax = xr.regions(NETWORK, "u=-1:1,v=-1:1").plot(Figure().subplots())
    [cells] = ax.collections
    assert sorted(cells.get_array()) == [0.5, 0.5, 1, 1]
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("u", "v", "4 regions")
    assert ax.get_xlim() == ax.get_ylim() == (-1, 1)


def test_a_line_is_drawn_through_its_knots():
    ax = xr.regions(NETWORK, "2:2,-1:1").plot(Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[-1, 2], [0, 2], [1, 3]]
    assert (ax.get_xlabel(), ax.get_title()) == ("y", "2 pieces")


@pytest.mark.parametrize(
    ("domain", "output", "message"),
    [("0:0", 0, "not pinned"), ("0:1", 2, "no output 2"), ("0:1e400", 0, "too large")],
)
def test_what_cannot_be_drawn_is_refused(domain, output, message):
    with pytest.raises(xr.InputError, match=message):
        xr.regions(NETWORK, domain).plot(Figure().subplots(), output)
