"""The kernel's closed forms, taken to the limit by sympy and evaluated by mpmath."""

from functools import cache
from typing import Any

from exact_relu.entropy.arguments import as_accuracy, as_weights
from exact_relu.entropy.growth import Growth, growth_in
from exact_relu.entropy.weights import positive
from exact_relu.kernel.entropy.closed_forms import (
    Arithmetic,
    ExponentialMemory,
    Memory,
    PolynomialMemory,
    level_series,
)
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Number, Rational
from exact_relu.kernel.systems.decay import Form, PowerLaw
from exact_relu.kernel.systems.memory_weights import Weights

FAMILIES: dict[str, tuple[type[Memory], str]] = {
    "exponential": (ExponentialMemory, "b"),
    "polynomial": (PolynomialMemory, "p"),
}


def _form(weights: Weights | str) -> Form:
    if (form := as_weights(weights).form) is None:
        raise InputError("only exponential, geometric and polynomial weights have closed forms")
    return form


def _family(form: Form) -> str:
    return "polynomial" if isinstance(form, PowerLaw) else "exponential"


def _speed(form: Form, number: Any, log: Any) -> Any:
    """b or p."""
    if isinstance(form, PowerLaw):
        return number(form.power)
    return number(form.rate) * (1 if form.base is None else log(number(form.base)))


def _logarithms(memory: Memory, log_x: Any) -> dict[str, tuple[Any, Any]]:
    """(shift, body) with the logarithm of each bound e^shift body, where X = D w[0]/eps."""
    log, exp, _ = memory.using
    shift, lo, _ = memory.ceilings(log_x, 1, 0)
    below = shift, lo - log(2) * exp(-shift)
    shift, _, hi = memory.ceilings(log_x + log(4), 2, 1)
    above = shift, hi + log(log(3) / log(2)) * exp(-shift)
    shift, _, hi = memory.connections(log_x + log(2))
    return {"below": below, "above": above, "connections": (shift, hi)}


@cache
def family_growth(family: str, bound: str) -> Growth:
    """The growth of "below", "above" (Theorem 3.11) or "bits" (Corollary 6.1), for all parameters.

    >>> family_growth("exponential", "above")
    Growth(order=1, type=2, dimension=log(2)/(2*b), drift=0)
    """
    import sympy

    if family not in FAMILIES or bound not in ("below", "above", "bits"):
        raise InputError(f"there is no bound {bound!r} for a family {family!r}")
    kind, name = FAMILIES[family]
    speed, series, constant, log_inverse = sympy.symbols(f"{name} K C L", positive=True)
    memory = kind(Arithmetic(sympy.log, sympy.exp, lambda *_: series), speed)
    logarithms = _logarithms(memory, log_inverse + sympy.Symbol("log_Dw0", real=True))
    shift, body = logarithms["connections" if bound == "bits" else bound]
    if bound == "bits":
        body += (shift + sympy.log(body) + sympy.log(constant * log_inverse)) * sympy.exp(-shift)
    if shift == 0:
        return growth_in(body / sympy.log(2), 1, log_inverse)
    return growth_in((shift + sympy.log(body / sympy.log(2))) / sympy.log(2), 2, log_inverse)


def squeeze(family: str) -> Growth:
    """The growth that the lower bound, the upper bound and the RNN's bit bound share.

    That they share it is Lemmas 4.3 and 4.6, and Theorems 6.2 and 6.3.
    """
    below, above, bits = (family_growth(family, bound) for bound in ("below", "above", "bits"))
    if not below == above == bits:
        raise ArithmeticError(f"the bounds grow differently: {below}, {above}, {bits}")
    return below


def class_growth(weights: Weights | str) -> Growth:
    """The order, type and generalized dimension of the systems with these weights.

    >>> class_growth("(1+t)^-2").dimension
    1/2
    """
    import sympy

    form = _form(weights)
    general = family_growth(_family(form), "below")
    speed = _speed(form, lambda value: sympy.Rational(str(value)), sympy.log)
    [symbol] = general.dimension.free_symbols
    return Growth(general.order, general.type, general.dimension.subs(symbol, speed))


def asymptotic_ratio(
    weights: Weights | str, eps: Number, amplitude: Number = 1, digits: int = 30
) -> tuple[Any, Any]:
    """The closed forms' bounds on the ratio that tends to the dimension, to any precision.

    They are mpmath numbers, and not certified: `entropy_bounds` gives enclosures.

    >>> print(*(float(end) for end in asymptotic_ratio("(1+t)^-2", "2^-100")))
    0.516444456... 0.531008197...
    """
    import mpmath

    def number(value: Rational) -> Any:
        return mpmath.mpf(int(value.numerator)) / int(value.denominator)

    def level_sum(s: Any, slope: int, offset: int) -> Any:
        return level_series(s, mpmath.mpf(offset) / slope, digits // 2, log, mpmath.zeta)[0]

    form, accuracy, log = _form(weights), as_accuracy(eps), mpmath.log
    kind, _ = FAMILIES[_family(form)]
    with mpmath.workdps(digits + 5):
        log_base = 1 if accuracy.base is None else log(number(accuracy.base))
        log_inverse = -log(number(accuracy.factor)) - number(accuracy.exponent) * log_base
        log_x = log_inverse + log(number(positive("the amplitude", amplitude) * form.scale))
        memory = kind(Arithmetic(log, mpmath.exp, level_sum), _speed(form, number, log))
        bounds = [_logarithms(memory, log_x)[name] for name in ("below", "above")]
        if min(log_x, log_inverse, bounds[0][1]) <= 0:
            raise InputError(f"eps = {accuracy} is too large for the asymptotic forms")
        k = log_inverse / log(2)
        if kind is ExponentialMemory:
            lower, upper = (body / log(2) / k**2 for _, body in bounds)
        else:
            lower, upper = ((shift + log(body / log(2))) / log_inverse for shift, body in bounds)
        return lower, upper
