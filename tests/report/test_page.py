import hashlib
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import exact_relu as xr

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


def test_the_page_is_self_contained_and_keeps_a_file_name_as_text(certify):
    name = "<b>&it.json"
    xr.prove_regions(xr.Network.of([x, y], [xr.relu(x) + xr.relu(y)]), domain=(-1, 1)).save(name)
    assert certify("report", name, "-o", "page.html").status == 0
    page = Path("page.html").read_text()
    assert "4 linear regions" in page and "<b>" not in page
    assert hashlib.sha256(Path(name).read_bytes()).hexdigest() in page
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"]


def test_an_invalid_certificate_gets_no_page_and_is_not_overwritten(certify):
    xr.extract_bits(4).save("bits.json")
    assert certify("report", "bits.json", "-o", "bits.json").status == 2
    Path("false.json").write_text(Path("bits.json").read_text().replace('"take":4', '"take":3'))
    assert certify("report", "false.json", "-o", "page.html").status == 4
    assert not Path("page.html").exists()
