"""The kernel's closed forms, evaluated by mpmath."""

from typing import Any

from exact_relu.entropy.arguments import as_accuracy, as_weights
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
from exact_relu.kernel.systems.decay import PowerLaw
from exact_relu.kernel.systems.memory_weights import Weights


def _logarithms(memory: Memory, log_x: Any) -> list[tuple[Any, Any]]:
    """(shift, body) with the logarithm of each bound e^shift body, where X = D w[0]/eps."""
    log, exp, _ = memory.using
    shift, lo, _ = memory.ceilings(log_x, 1, 0)
    below = shift, lo - log(2) * exp(-shift)
    shift, _, hi = memory.ceilings(log_x + log(4), 2, 1)
    return [below, (shift, hi + log(log(3) / log(2)) * exp(-shift))]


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

    form, accuracy, log = as_weights(weights).form, as_accuracy(eps), mpmath.log
    if form is None:
        raise InputError("only exponential, geometric and polynomial weights have closed forms")
    using = Arithmetic(log, mpmath.exp, level_sum)
    with mpmath.workdps(digits + 5):
        log_base = 1 if accuracy.base is None else log(number(accuracy.base))
        log_inverse = -log(number(accuracy.factor)) - number(accuracy.exponent) * log_base
        log_x = log_inverse + log(number(positive("the amplitude", amplitude) * form.scale))
        if isinstance(form, PowerLaw):
            bounds = _logarithms(PolynomialMemory(using, number(form.power)), log_x)
        else:
            rate = number(form.rate) * (1 if form.base is None else log(number(form.base)))
            bounds = _logarithms(ExponentialMemory(using, rate), log_x)
        if min(log_x, log_inverse, bounds[0][1]) <= 0:
            raise InputError(f"eps = {accuracy} is too large for the asymptotic forms")
        k = log_inverse / log(2)
        if not isinstance(form, PowerLaw):
            lower, upper = (body / log(2) / k**2 for _, body in bounds)
        else:
            lower, upper = ((shift + log(body / log(2))) / log_inverse for shift, body in bounds)
        return lower, upper
