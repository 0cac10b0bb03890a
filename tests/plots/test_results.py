import numpy as np
import pytest
from matplotlib.figure import Figure

import exact_relu as xr
from exact_relu.plots.canvas import Picture
from exact_relu.plots.results import picture_of

x, y = xr.inputs(2)
ABSOLUTE = xr.Network.of([x], [xr.relu(x) + xr.relu(-x)])


def drawn(result):
    return result.plot(Figure().subplots())


def test_the_error_curve_is_drawn_inside_the_certified_band():
    ax = drawn(xr.prove_error(ABSOLUTE, "x^2", domain=(-1, 1)))
    [curve], [band] = ax.lines, ax.patches
    assert (band.get_y(), band.get_height()) == (-0.25, 0.5)
    xs, errors = curve.get_data()
    assert list(errors) == pytest.approx([abs(t) - t * t for t in xs])


def test_an_error_too_small_for_floats_is_drawn_in_its_own_units():
    ax = drawn(xr.prove_error(xr.gadgets.square(600), "x^2", domain=(0, 1)))
    assert "2^-1202" in ax.get_ylabel()
    assert 0.9 < max(ax.lines[0].get_ydata()) <= 1


def test_an_rnn_is_drawn_following_its_system(tmp_path):
    system = tmp_path / "leak.toml"
    system.write_text(
        '[input]\nu = { range = "0:1" }\n[state]\nh = { next = "h/2 + u" }\n[output]\ny = "h"\n'
    )
    trace = drawn(xr.approximate_system(system, eps="1/100")).lines[0].get_ydata()
    assert list(trace[:3]) == pytest.approx([1, 1.5, 1.75], abs=0.01)


def test_the_entropy_bounds_are_drawn_closing_on_the_dimension():
    lower, upper = drawn(xr.entropy_bounds("(1+t)^-2", "1/8")).lines
    assert 0.499 < lower.get_ydata()[-1] < upper.get_ydata()[-1] < 0.501


def test_a_claim_without_a_picture_says_so():
    with pytest.raises(xr.InputError, match="no picture"):
        xr.extract_bits(3).plot()


def panels(result):
    grid = []
    for panel in picture_of(result.certificate).panels:
        panel(ax := Figure().subplots())
        grid.append(ax)
    return grid


def marked(ax, label):
    [dots] = (own for own in ax.collections if own.get_label() == label)
    return dots.get_offsets().tolist()


def band_of(ax):
    [band] = ax.patches
    return band.get_y(), band.get_y() + band.get_height()


SUM = xr.Network.of([x, y], [xr.relu(x + y)])


def test_each_input_gets_a_cut_through_the_worst_point():
    result = xr.prove_error(SUM, "u*v + 1", domain="u=1:2,v=1:4", relative=True, bound="1/2")
    first, second = panels(result)
    assert (first.get_xlabel(), second.get_xlabel()) == ("u", "v")
    assert marked(first, "near-worst point") == [[2, pytest.approx(-1 / 3)]]
    vs, errors = second.lines[0].get_data()
    assert list(errors) == pytest.approx([(2 + v) / (2 * v + 1) - 1 for v in vs])
    assert band_of(second) == (-0.5, 0.5)


@pytest.mark.parametrize("within", [None, (0, 1)])
def test_nothing_is_drawn_outside_the_constraints(within):
    for ax in panels(xr.prove_range(SUM, (0, 1), where="x + y <= 1", within=within)):
        heights = [*ax.collections[0].get_offsets()[:, 1], *ax.lines[0].get_ydata()]
        assert 0.9 < np.nanmax(heights) <= 1 and band_of(ax) == (0, 1)


def test_a_counterexample_is_drawn_outside_the_refuted_interval():
    result = xr.prove_range(SUM, (0, 1), within=(None, "3/2"))
    for ax, value in zip(panels(result), result.counterexample, strict=True):
        assert marked(ax, "counterexample") == [[float(value), float(sum(result.counterexample))]]
        bottom, top = band_of(ax)
        assert bottom < ax.get_ylim()[0] and top == pytest.approx(1.5)


def test_a_property_is_drawn_by_its_margin(samples):
    ax = drawn(xr.prove_property("abs.json", "far.vnnlib"))
    xs, margins = ax.lines[0].get_data()
    assert list(margins) == pytest.approx([2 - abs(t) for t in xs])


def test_a_run_is_drawn_at_inputs_of_its_type():
    triple = xr.affine([[3]])
    xs, drifts = drawn(xr.prove_rounding(triple, (1, 2), arithmetic="float16")).lines[0].get_data()
    halves = np.float16(xs)
    assert list(halves) == list(xs) and max(drifts) > 0
    assert list(drifts) == list(abs(np.float64(3 * halves) - 3 * np.float64(xs)))


def test_many_inputs_are_drawn_from_the_centre_to_each_end():
    [ax] = panels(xr.prove_range(xr.affine([[1] * 10]), (0, 1)))
    for curve, slope in zip(ax.lines, (5, -5), strict=True):
        assert list(curve.get_ydata()) == pytest.approx(5 + slope * curve.get_xdata())


def test_a_trend_is_drawn_along_the_named_input_only():
    [ax] = panels(xr.prove_monotone(SUM, "u=-1:1,v=-1:1", increasing="v"))
    assert ax.get_xlabel() == "v" and len(ax.lines) > 1
    assert all(min(np.diff(curve.get_ydata())) >= 0 for curve in ax.lines)


def test_a_small_fall_is_drawn_from_close_by():
    dip = xr.Network.of([x], [x - 2 * xr.relu(x) + 2 * xr.relu(x - xr.rational("0.001"))])
    whole, close = panels(xr.prove_monotone(dip, (-1, 1), increasing=0))
    assert marked(close, "counterexample")[0][1] > marked(close, "second point")[0][1]
    assert np.ptp(close.lines[0].get_xdata()) < 0.01 < np.ptp(whole.lines[0].get_xdata())


def test_regions_are_drawn_within_their_constraints(certify, monkeypatch):
    ax = Figure().subplots()
    monkeypatch.setattr(Picture, "png", lambda picture: picture.draw(ax) and b"")
    xr.write_report(xr.prove_regions(SUM, (-1, 1), where="x + y >= 1"), "page.html")
    assert ax.get_title() == "1 region"


def test_a_range_for_all_time_is_drawn_with_a_response():
    leak = xr.Network.of([x, y], [x + y / 2, x + y / 2]).recurrent(1)
    ax = drawn(xr.prove_range(leak, "u=0:1", within=(-1, 3)))
    assert list(ax.lines[0].get_ydata()[:3]) == [1, 1.5, 1.75] and band_of(ax) == (-1, 3)
    assert "input u" in ax.figure.axes[1].get_ylabel()
    [[_, last]] = marked(drawn(xr.prove_range(leak, "0:1", within=(-1, 1.8))), "counterexample")
    assert last > 1.8


def test_a_name_that_the_font_lacks_gives_way_to_the_index():
    assert [ax.get_xlabel() for ax in panels(xr.prove_range(SUM, "θ=0:1,温=0:1"))] == ["θ", "x1"]


def test_radii_are_drawn_as_bars():
    ax = drawn(xr.prove_robust(xr.identity(2), [[3, 1], [0, 8]]))
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([1, 4], rel=0.02)
