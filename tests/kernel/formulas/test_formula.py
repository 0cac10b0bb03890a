import copy

import pytest
import sympy

import exact_relu as xr
from exact_relu.kernel.formulas.formula import Formula, names_in, targets
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.polynomial import relu, variables
from exact_relu.network.domain import as_domain
from exact_relu.network.targets import as_formula
from exact_relu.statements.formulas import same_formula


def exact_value(formula, *point):
    lo, hi = enclose_at(formula, tuple(map(xr.rational, point)))
    assert lo == hi
    return str(lo)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2*x^2+1", "19"),
        ("-x^2", "-9"),
        ("2^x^2", "512"),
        ("2**-x", "1/8"),
        ("12/x/2", "2"),
        ("1 - x - 1", "-3"),
        ("0.1 + .2 + 1e-1 + 2.E1", "102/5"),
        ("x0 + --x", "6"),
        ("(x + 1)^(3/2) + (9*x)^(-1/3)", "25/3"),
        ("min(x, 2, 5) + max(x, 4) + relu(-x) + abs(1 - x)", "8"),
        ("sin(pi*x/2) + cos(x*pi + pi) + exp(0) + ln(1)", "1"),
        ("SIN(\N{GREEK SMALL LETTER PI}*x) \N{MINUS SIGN} 2\N{MULTIPLICATION SIGN}x", "-6"),
        ("(x - 3)^0", "1"),
        ("pow(x_0, 2) + pow(-x, 3) + pow(x + 1, 1/2)", "-16"),
        ("log2(x + 5) + log10(1000) + log2(1/4)", "4"),
        ("sinh(0) + cosh(x - 3) + asin(0) + arccos(1) + sigmoid(0)", "3/2"),
        ("(-x)^-3", "-1/27"),
    ],
)
def test_text_is_read_as_mathematics_and_exactly(text, value):
    assert exact_value(Formula(text), 3) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected a number, a name or a bracket at the end"),
        ("2x", "expected an operator such as \\* at 'x', character 2"),
        ("1 0", "expected an operator"),
        ("sin(x", "closing bracket at the end"),
        ("sin x", "needs brackets"),
        ("sin(x, y)", "expected one argument at 'sin'"),
        ("max(x)", "expected several arguments"),
        ("pow(x)", "expected two arguments"),
        ("pow(x, 2, 3)", "expected two arguments"),
        ("t + 1", "unknown name"),
        ("nan", "unknown name"),
        ("gamma(x)", "unknown function"),
        ("__import__('os').getcwd()", "unknown function"),
        ("x.real", "expected an operator"),
        ("1/0", "division by zero"),
        ("2^99999999999", "limit"),
        ("x^99999999999", "limit"),
        ("1e99999999999", "limit"),
        ("+".join(f"x*3^{10**7 - k}" for k in range(50)), "limit"),
        ("(" * 200 + "x" + ")" * 200, "nesting"),
        ("-" * 5000 + "x", "nesting"),
        ("x+" * 60_000 + "x", "characters"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_in_one_line(text, cause):
    with pytest.raises(xr.InputError, match=cause) as refusal:
        Formula(text)
    assert "\n" not in str(refusal.value)


def test_a_long_sum_is_not_nested():
    assert exact_value(Formula("+".join(f"{k}*x" for k in range(3000))), 2) == str(2999 * 3000)


def test_given_names_replace_the_usual_ones_and_hide_constants():
    assert exact_value(Formula("u[t - 1] - 10*e", ["e", "u[t-1]"]), 1, 2) == "-8"
    assert names_in("u[t - 1]*sin(pi*h) + h") == ["u[t-1]", "h"]
    with pytest.raises(xr.InputError, match="the variables are h"):
        Formula("x", ["h"])


def test_given_names_hide_functions_and_numbered_inputs():
    formula = Formula("sinh + 10*pow + 100*x_0 + pow(x_1, 2)", ["x_1", "sinh", "pow", "x_0"])
    assert exact_value(formula, 2, 3, 4, 5) == "547"


def test_piecewise_polynomials_become_polynomials():
    x, y = variables("x", 2)
    assert Formula("(x + y)^2/2").polynomial == (x * x + y * y) / 2 + x * y
    assert Formula("max(x, y) + min(x, y)").polynomial == x + y
    assert Formula("x*abs(y)").polynomial == x * (relu(y) + relu(-y))


@pytest.mark.parametrize("text", ["0*log(x)", "x/x", "pi*x", "log(x)^0", "(x+y+z+x3+1)^150"])
def test_what_may_be_undefined_or_irrational_or_huge_is_no_polynomial(text):
    assert Formula(text).polynomial is None


def test_formulas_are_compared_as_parsed():
    assert same_formula(Formula("sin(pi*x)/4"), Formula("0.25 * sin(x0*pi)"))
    assert same_formula(Formula("(x+1)^2"), Formula("x**2 + 2*x + 1"))
    assert not same_formula(Formula("sin(x)"), Formula("sin(y)"))
    assert not same_formula(Formula("x^y"), Formula("y^x"))
    assert not same_formula(Formula("0*log(x)"), Formula("0"))


def test_a_copied_formula_is_equal():
    formula = Formula("abs(v)*exp(v)", ["v"])
    assert copy.deepcopy(formula) == formula != Formula("abs(v)*exp(v)", ["w", "v"])


def test_a_list_has_one_formula_or_one_for_each_output():
    assert list(map(str, targets("max(x, y), y; 1", (), 2, 3))) == ["max(x, y)", "y", "1"]
    assert len(targets("x", (), 2, 3)) == 3
    with pytest.raises(xr.InputError, match="2 formulas for 3 outputs"):
        targets("x; y", (), 2, 3)
    with pytest.raises(xr.InputError, match="uses input 2"):
        targets("z", (), 2, 1)


def test_sympy_expressions_and_numbers_keep_their_exact_values():
    x, domain = sympy.Symbol("x"), as_domain("0:9")
    expression = sympy.Max(x, 1) ** sympy.Rational(3, 2) + sympy.Abs(x - 5) * sympy.E ** (x - 4)
    assert exact_value(as_formula(expression, domain), 4) == "9"
    assert exact_value(as_formula(0.1 * x, domain), 1) == str(xr.rational(0.1))
    assert exact_value(as_formula(-0.1, domain), 1) == str(xr.rational(-0.1))


def test_the_usual_names_serve_a_named_domain_unless_they_could_be_misread():
    assert as_formula("y", as_domain("v=0:1,T=0:1")).variables == (1,)
    assert as_formula("y", as_domain("y=0:1,x=0:1")).variables == (0,)
    with pytest.raises(xr.InputError, match="unknown name"):
        as_formula("x", as_domain("y=0:1,t=0:1"))
