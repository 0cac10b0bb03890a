"""What is typeset is read back, as a mathematician would read it, and must have the right value."""

import re
from fractions import Fraction
from random import Random

import pytest

import exact_relu as xr
from exact_relu.export.latex.formulas import formula
from exact_relu.export.latex.names import symbol
from exact_relu.export.latex.numbers import above, below, bounded, exceeding, number
from exact_relu.export.latex.terms import Term

SPACING = re.compile(r"\\left|\\right|\\allowbreak ?|\\nobreak|\\;")
TOKEN = re.compile(r"[0-9.]+|\\operatorname\{pow\}|\\[a-zA-Z]+|z_\{\d+\}|\S")
CALLS = {r"\max": max, r"\min": min, r"\operatorname{pow}": pow}


def value_of(text, **variables):
    """Juxtaposition binds more tightly than a slash, so `a / b c` is a / (b c)."""
    tokens = [*TOKEN.findall(SPACING.sub("", str(text))), "end"]

    def take(*wanted):
        return tokens.pop(0) if tokens[0] in wanted else None

    def until(closing):
        values = [total()]
        while take(","):
            values.append(total())
        assert take(closing), tokens
        return values if values[1:] else values[0]

    def total():
        value = -quotient() if take("-") else quotient()
        while sign := take("+", "-"):
            value += quotient() * (1 if sign == "+" else -1)
        return value

    def quotient():
        value = product()
        return value / product() if take("/") else value

    def product():
        value = power()
        while tokens[0] not in ("+", "-", "/", ",", ")", "}", r"\rvert", "end"):
            assert take(r"\cdot") or not re.match(r"[0-9]|\\t?frac", tokens[0]), "a mixed number"
            value *= power()
        return value

    def power():
        base = atom()
        return base ** atom() if take("^") else base

    def atom():
        match token := tokens.pop(0):
            case "(" | "{":
                return until(")" if token == "(" else "}")
            case r"\lvert":
                return abs(until(r"\rvert"))
            case r"\frac" | r"\tfrac":
                return atom() / atom()
        if token in CALLS:
            return CALLS[token](*atom())
        return Fraction(token) if token[0].isdigit() else variables[re.sub(r"\W|_", "", token)]

    return until("end")


def exact(value):
    return Fraction(int(value.numerator), int(value.denominator))


NUMBERS = [
    *("0", "7", "-1/3", "0.45", "-1e-9", "1.5e-30", "2^-100", "3*2^80", "-5/3^40", "10^30"),
    *("123456789/2^70", "7^90/11^80", "1000000", "0.1234567890123456789012345"),
]


@pytest.mark.parametrize("text", NUMBERS)
def test_a_number_is_exact_and_its_bounds_are_outward(text):
    for value in (own := xr.rational(text), own + 1, 1 - own):
        assert value_of(number(value)) == exact(value)
        assert value_of(Term("x") - number(value) * Term("x"), x=1) == 1 - exact(value)
        assert value_of(below(value)) <= exact(value) <= value_of(above(value))


def test_a_power_is_written_as_one():
    written = [number(xr.rational(text)).text for text in ("2^-100", "3*2^80", "1e-9")]
    assert written == ["2^{-100}", r"3 \cdot 2^{80}", "10^{-9}"]
    assert number(1 - xr.rational("2^-60")).text == r"\frac{2^{60} - 1}{2^{60}}"


def test_rounding_never_crosses_the_bound_that_was_asked_for():
    third, tiny = xr.rational("1/3"), xr.rational("1/7^30")
    _, lower, bound = re.split(r"\\ge|>", exceeding("e", third + tiny, third))
    assert exact(third + tiny) >= value_of(lower) > value_of(bound) == Fraction(1, 3)
    _, upper, eps = re.split(r"\\le\b", bounded(None, "e", third - tiny, third))
    assert exact(third - tiny) <= value_of(upper) <= value_of(eps) == Fraction(1, 3)


def random_formula(random, depth):
    if not depth:
        return random.choice(["x", "y", "2", "3", "7"])
    a, b = (random_formula(random, random.randrange(depth)) for _ in "ab")
    shapes = ["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({})*({})", "({})/({})", "{}-({})", "-({})*-{}"]
    return random.choice([*shapes, "({})^2-{}", "({})^-3/{}", "abs({})*max({},1)"]).format(a, b)


def test_a_formula_has_the_value_that_python_gives_its_text():
    random, at, compared = Random(0), {"x": Fraction(5, 11), "y": Fraction(-13, 17)}, 0
    for _ in range(300):
        text = random_formula(random, 7)
        source = re.sub(r"\d+", r"F(\g<0>)", text).replace("^", "**")
        try:
            wanted = eval(source, {"F": Fraction, **at})  # noqa: S307
        except ZeroDivisionError:
            continue
        assert value_of(formula(text, None, [Term("x"), Term("y")]), **at) == wanted, text
        compared += 1
    assert compared > 250


def test_a_formula_keeps_the_notation_of_its_text():
    names = ["rho", "v", "Cd"]
    symbols = [Term(symbol(name)) for name in names]
    written = formula("0.5*rho*v^2 + sqrt(Cd)/(1 - e^-v) - log(pi*v)^(1/3)", names, symbols)
    assert written.text == (
        r"0.5 \rho v^{2} + \frac{\sqrt{\mathit{Cd}}}{1 - \mathrm{e}^{-v}} - \ln(\pi v)^{1/3}"
    )


def test_the_equations_of_a_network_give_its_outputs():
    x, y = xr.inputs(2)
    step = xr.Network.of([x, y], [xr.relu(x - y / 3) - 2 * xr.relu(y - 1), x + xr.relu(-y) / 7])
    side = xr.Network.of([x], [xr.relu(2 - x) * 5])
    inner = xr.sequence(xr.repeat(step, 3), xr.parallel(side, xr.sequence(side, side)))
    network = xr.sequence(step, xr.repeat(inner, 2))
    lines = re.findall(
        r"\\mathcal\{([NAB])\}(?:_\{(\d+)\})?(\(.*?\))? = (.*?)[,.](?: ?\\\\|\$|\s*\\end)",
        " ".join(xr.prove_size(network).latex().split()),
    )
    defined = {letter + index: (arguments, value) for letter, index, arguments, value in lines}

    def size(name):
        arguments, value = defined[name]
        if arguments:
            return 1 + int((re.findall(r"\d+", arguments) or [0])[-1])
        parts = names_in(value)
        return sum(map(size, parts)) if "oplus" in value else size(parts[-1])

    def names_in(value):
        return list(map("".join, re.findall(r"\{(A|B|ReLU)\}(?:_\{(\d+)\})?", value)))

    def run(name, point):
        if name == "ReLU":
            return [max(z, 0) for z in point]
        arguments, value = defined[name]
        if arguments:
            found = value_of(value, z=point[0], **{f"z{i}": z for i, z in enumerate(point)})
            return found if isinstance(found, list) else [found]
        if "oplus" in value:
            rest = iter(point)
            own = [(part, [next(rest) for _ in range(size(part))]) for part in names_in(value)]
            return [z for pair in own for z in run(*pair)]
        for factor in reversed(value.split(r" \circ ")):
            for _ in range(int((re.findall(r"\\circ (\d+)", factor) or [1])[0])):
                point = run(*names_in(factor), point)
        return point

    for point in ([1, 2], [-3, 5], [4, -1], [0, 0]):
        assert run("N", list(map(Fraction, point))) == list(map(exact, network(point)))
