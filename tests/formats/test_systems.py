import pytest

import exact_relu as xr
from exact_relu.formats.systems import read_system
from exact_relu.kernel.numbers import Rational

HEATER = """\
[input]
u = { range = "0:10", rest = "0" }
[state]                                        # none, one or several
h = { next = "0.9*h + 0.4*u", initial = "0" }
[output]
y = "20 + h"
[memory]
weights = "0.95^t"
"""
TRACED = '[input]\nu = "-1:1"\n[memory]\nweights = "2^-t"\n{}\n[traces]\nfile = "run.csv"\n{}'


@pytest.fixture
def read(tmp_path):
    def call(text, run=None):
        if run is not None:
            (tmp_path / "run.csv").write_text(run)
        (tmp_path / "s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_system(tmp_path / "s.toml")

    return call


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        (" = ", "\u00a0=\u00a0"),
        ("[input]", '\ufefftitle = "Heater"\n\n[Inputs]'),
        ('{ range = "0:10", rest = "0" }', '"0 : 10"'),
        ('{ range = "0:10", rest = "0" }', '{ Range = [0, 1_0.0], REST = 0, unit = "V" }'),
        ('h = { next = "0.9*h + 0.4*u", initial = "0" }', 'h = "0.9*h[t-1] + 0.4*u[t]"'),
        (
            'h = { next = "0.9*h + 0.4*u", initial = "0" }',
            '[state.h]\nnext = "0.9*h + 0.4*u"\ninit = 0',
        ),
        ("0.4*u", "0.4*u[ n ]"),
        ('"20 + h"', '{ value = "20 + h[k]" }'),
        ("weights", "Weight"),
    ],
)
def test_other_ways_to_type_a_system_read_the_same(read, old, new):
    assert read(HEATER.replace(old, new)) == read(HEATER)


def test_a_bare_decimal_is_exact(read):
    [signal] = read(HEATER.replace('rest = "0"', "rest = 0.1")).system.inputs
    assert signal.rest == Rational(1, 10)


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ({"filter": {"v": ["1/2", 0, "-1/4"]}, "output": {"y": "v + v[t-1]"}}, [2, 2, -1, -1, 0]),
        ({"state": {"h": "h/2 + u"}, "output": {"y": "h - h[t-2]"}}, [4, 2, -3, -1.5, -0.75]),
        ({"state": {"h": "h[t-2]/2 + u[t-1]"}, "output": {"y": "h"}}, [0, 4, 0, 2, 0]),
        ({"output": {"y": {"value": "y[t-1]/2 + u", "initial": 8}}}, [8, 4, 2, 1, 0.5]),
        ({"state": {"h": "u - y[t-1]/4"}, "output": {"y": "2*h"}}, [8, -4, 2, -1, 0.5]),
        ({"state": {"e": "u"}, "output": {"y": "1e1*e + z", "z": "u[t-1]"}}, [40, 4, 0, 0, 0]),
    ],
)
def test_lags_of_every_kind_of_signal(sections, expected):
    result = xr.approximate_system({"input": {"u": "-4:4"}, **sections}, "1e-9", "state")
    assert [row[0] for row in result.network.simulate([4, 0, 0, 0, 0])] == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"0:10"', "0:10", r"not valid TOML.*line 2"),
        ('"0:10"', '"10:0"', r"\[input\] u: the range 10:0 is empty"),
        ('"0:10"', "[0, inf]", r"\[input\] u: this job needs a bounded domain"),
        ('"0:10", rest = "0"', '"1:10"', r"\[input\] u: 0 is outside the range.*`rest`"),
        ('rest = "0"', 'rest = "11"', r"\[input\] u: the rest value 11 is outside"),
        ('rest = "0"', "rest = true", r"\[input\] u: expected a number"),
        ("range =", "rang =", r"\[input\] u: 'rang' is not one of range, rest"),
        ("next =", "Initial =", r"\[state\] h: 'initial' is given twice"),
        ("[state]", "[stat]", "'stat' is not one of input, state"),
        ("[state]", "[[state]]", r"\[state\] must be a section"),
        ("0.4*u", "0.4*w", r"\[state\] h: 'w' is not one of the signals u, h"),
        ("0.4*u", "0.4 u", r"\[state\] h: formula .* expected an operator"),
        ("0.4*u", "u[t+1]", r"\[state\] h: 'u\[t\+1\]' is not a present or past value"),
        ("0.4*u", "u[t-99999]", "above 10,000"),
        ("0.9*h", "0.9*h[t]", r"\[state\] h: h\[t\] is ambiguous"),
        ("h = {", "u = {", "names two signals"),
        ("20 + h", "20 + y", r"\[output\] y: y depends on itself"),
        ("20 + h", "h[t-500]", "lagged by more than 64"),
        ("20 + h", "__import__('os')", r"\[output\] y: formula"),
        ('y = "20 + h"', "", r"no \[output\] section"),
        ("0.95^t", "1.05^t", r"\[memory\]: weights"),
        ('weights = "0.95^t"', "gain = 2", r"\[memory\]: `weights` is missing"),
        ("[memory]", '[filter]\nv = "1/(1+t)"\n[memory]', r"\[filter\] v: the response"),
        ('"20 + h"', "[" * 5000 + "]" * 5000, "nested too deeply"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(read, old, new, message):
    with pytest.raises(xr.InputError, match=rf"s\.toml: .*{message}"):
        read(HEATER.replace(old, new))


@pytest.mark.parametrize(
    "run",
    [
        "1,0.5\n0,0.25\n",
        "U;Y\n1;0,5\n0;0,25\n",
        "y,u\n0.5,1\n0.25,0\n",
        "when,u,y,note\n2024-01-01 10:00,1,.5,ok\n2024-01-01 10:01,0,.25,\n",
        "time,u,y\n0,1,.5\n1,0,.25\n",
    ],
)
def test_a_trace_is_read_by_its_header_or_in_order(read, run):
    assert read(TRACED.format("", ""), run).system.runs == (((1, 0.5), (0, 0.25)),)


@pytest.mark.parametrize(
    ("memory", "extra", "run", "message"),
    [
        ("", "", "u,y\n0,0\n2,1\n", r"run.csv: line 3: the input 2 is not in \[-1, 1\]"),
        ("", "", "a,b,c\n0,0,0\n", "a header that names 'u' and 'y'"),
        (
            "",
            "tolerance = 0.1",
            "u,y\n0,0\n0,0.1\n0,0.3\n",
            "line 2 and .*line 4 conflict: after the same",
        ),
        ("", "", "u,y,Y\n0,0,1\n", "names the input or the output twice"),
        ("", "rest = 1", "0,0\n", "the output at rest and .*line 1 conflict"),
        ("gain = 1", "", "0,0\n0.5,1\n", "line 1 and .*line 2 conflict: .* a gain of 2, not 1"),
    ],
)
def test_faulty_and_conflicting_rows_are_named(tmp_path, memory, extra, run, message):
    (tmp_path / "run.csv").write_text(run)
    (tmp_path / "s.toml").write_text(TRACED.format(memory, extra))
    with pytest.raises(xr.InputError, match=message):
        xr.approximate_system(tmp_path / "s.toml", "1/4")
