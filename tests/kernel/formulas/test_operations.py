from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from threading import Event, Thread

import mpmath
import pytest
from flint import ctx
from formulas import encloses, grid, precise
from support import document_of, replay

import exact_relu as xr
from exact_relu.kernel.formulas.balls import Unenclosed, ball, ends, precision
from exact_relu.kernel.formulas.derivatives import slopes
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose
from exact_relu.kernel.formulas.operations import FUNCTIONS
from exact_relu.kernel.formulas.series import apply, expansion
from exact_relu.kernel.formulas.taylor import Frame, derivative_bounds, taylor_model
from exact_relu.network.domain import as_domain
from exact_relu.search.error.sampling import sample

ORACLES = {
    "abs": abs,
    "step": lambda x: mpmath.mpf(x >= 0),
    "log2": lambda x: mpmath.log(x, 2),
    "softplus": lambda x: mpmath.log(1 + mpmath.exp(x)),
}
NEW = {
    "log2": "1/8:9",
    "log10": "1/8:9",
    "sinh": "-3:2",
    "cosh": "-3:2",
    "asin": "-1:1",
    "acos": "-1:1",
    "sigmoid": "-1000:1000",
    "softplus": "-1000:1000",
}
[X] = xr.inputs(1)
ZERO = xr.Network.of([X], [0 * X])


def box(text):
    return as_domain(text).box


def coefficients(name, x, order):
    with mpmath.workdps(80):
        function = ORACLES.get(name) or getattr(mpmath, name)
        found = mpmath.taylor(function, precise(x), order)
        return [xr.rational(int(value * 10**70)) / 10**70 for value in found]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_row_holds_the_values_and_derivatives_that_mpmath_gives(name):
    formula, domain = Formula(f"{name}(x)"), box("0.3:0.301")
    derivatives = derivative_bounds(formula, domain, 4)
    with precision(64):
        model = taylor_model(formula, Frame(domain, 3)).bounds()
    for [x] in grid(domain, 2):
        true = coefficients(name, x, 4)
        found = [(enclose(formula, domain), true[0]), (model, true[0])]
        found += [(slopes(formula, domain)[0], true[1])]
        found += [(derivatives[k,], value) for k, value in enumerate(true)]
        assert all(encloses(bounds, value) for bounds, value in found)
        assert all(hi - lo < (1 + abs(value)) / 10 for (lo, hi), value in found)
        assert sample(formula, [float(x)]) == pytest.approx(float(true[0]))
        with precision(64):
            [value] = expansion(lambda s: apply(name, s), ball(x), 1)
            assert encloses(ends(value), true[0])


@pytest.mark.parametrize(("name", "domain"), NEW.items())
def test_a_function_is_enclosed_on_its_whole_domain(name, domain):
    formula = Formula(f"{name}(x)")
    for point in grid(box(domain), 10):
        [value] = coefficients(name, point[0], 0)
        lo, hi = enclose(formula, (point * 2,))
        assert encloses((lo, hi), value) and hi - lo < 1e-15
        assert encloses(enclose(formula, box(domain)), value)


@pytest.mark.parametrize(("name", "domain"), NEW.items())
def test_a_function_serves_errors_and_approximations(name, domain):
    greatest = max(abs(coefficients(name, end, 0)[0]) for end in box(domain)[0])
    ask = {"target": f"{name}(x_0)", "domain": domain}
    result = xr.prove_error(ZERO, **ask, bound=greatest * 1001 / 1000)
    assert result and xr.prove_error(ZERO, **ask, bound=greatest * 999 / 1000).verdict == "refuted"
    document = document_of(result)
    document["claim"]["target"] = f"1.01*{name}(x_0)"
    with pytest.raises(xr.InvalidCertificate):
        replay(document)
    assert xr.prove_error(ZERO, **ask, norm=2, rtol="1/100")
    assert xr.approximate(ask["target"], domain, "1/100")


def test_the_functions_serve_a_system():
    step = "sigmoid(h + u)/2 + asin(u/4)/4 + pow(u, 2)/8"
    state = {"h": {"next": step, "initial": "0"}}
    system = {"input": {"u": "-1:1"}, "state": state, "output": {"y": "log2(4 + h)"}}
    assert xr.approximate_system(system, "1/20")


@pytest.mark.parametrize(
    ("text", "domain"),
    [("asin(x)", "0:1.0000001"), ("0*acos(x)", "-2:-1"), ("log2(x)", "0:1"), ("log10(x)", "-2:-1")],
)
def test_a_function_is_not_enclosed_outside_its_domain(text, domain):
    with pytest.raises(Unenclosed):
        enclose(Formula(text), box(domain))
    with pytest.raises(Unenclosed), precision(64):
        taylor_model(Formula(text), Frame(box(domain), 3))


def test_the_inverse_sine_has_no_derivatives_at_one_even_behind_a_flat_argument():
    with pytest.raises(Unenclosed), precision(64):
        expansion(lambda s: apply("asin", 1 - s * s * s * s), ball(xr.rational(0)), 3)


def test_threads_get_the_same_bytes_and_leave_the_precision_alone(monkeypatch):
    jobs = [
        lambda: xr.approximate("sin(3*x)", "0:1", "1e-3"),
        lambda: xr.prove_error(ZERO, "exp(x)*cos(5*x)", domain="0:2", rtol="1e-30"),
        lambda: xr.prove_error(ZERO, "exp(x)*cos(5*x)", domain="0:2", norm=3),
        lambda: xr.entropy_bounds("1/(1 + t^2)", "1/100"),
    ] * 2
    alone = [document_of(job()) for job in jobs[:4]] * 2
    monkeypatch.setattr(ctx, "prec", 5)
    monkeypatch.setattr(ctx, "cap", 2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: document_of(job()), jobs)) == alone
    assert (ctx.prec, ctx.cap) == (5, 2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_computes_does_not_hang():
    inside, never = Event(), Event()

    def compute():
        with precision(64):
            inside.set()
            never.wait(0.2)

    Thread(target=compute).start()
    inside.wait()
    child = get_context("fork").Process(target=enclose, args=(Formula("pi"), ()), daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0
