"""Order, type and generalized dimension: Pan, Hutter and Bölcskei, Definition 2.9.

A bound B(eps) on lg N has order k, type t and dimension d when B, after k more logarithms, over
lg(1/eps)^t, tends to d, which is finite and not zero. Nothing here is certified.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import factorial
from typing import Any

from exact_relu.kernel.errors import InputError

MAX_ORDER = 4
MAX_TYPE = 6


@dataclass(frozen=True)
class Growth:
    order: int
    type: int
    dimension: Any
    """A sympy expression if it is a limit, and an mpmath number if it is an estimate."""
    drift: Any = 0
    """How far the estimate moved when lg(1/eps) was last doubled."""


def _no_growth() -> InputError:
    return InputError(
        f"the bound has no order up to {MAX_ORDER} with a whole type up to {MAX_TYPE}"
    )


def growth_in(logged: Any, order: int, log_inverse: Any) -> Growth:
    """The growth of a bound whose `order`-fold binary logarithm is a function of ln(1/eps)."""
    import sympy

    for candidate in range(order, MAX_ORDER + 1):
        for degree in range(1, MAX_TYPE + 1):
            dimension = sympy.limit(logged / log_inverse**degree, log_inverse, sympy.oo)
            if dimension.has(sympy.oo):
                continue
            if dimension.is_positive is False or dimension.has(sympy.Limit, sympy.AccumBounds):
                raise _no_growth()
            return Growth(candidate, degree, dimension * sympy.log(2) ** degree)
        logged = sympy.expand_log(sympy.log(logged)) / sympy.log(2)
    raise _no_growth()


def growth_of(bound: Any, eps: Any) -> Growth:
    """The exact growth of a bound on lg N, a sympy expression in the symbol `eps`.

    >>> import sympy
    >>> eps, m = sympy.symbols("eps m", positive=True)
    >>> growth_of(eps ** (-3 / m) * sympy.log(1 / eps), eps)
    Growth(order=1, type=1, dimension=3/m, drift=0)
    """
    import sympy

    if not isinstance(bound, sympy.Expr) or not isinstance(eps, sympy.Symbol):
        raise InputError("the bound must be a sympy expression, and eps a sympy symbol")
    log_inverse = sympy.Dummy("L", positive=True)
    try:
        return growth_in(bound.subs(eps, sympy.exp(-log_inverse)), 0, log_inverse)
    except NotImplementedError as error:
        raise InputError(f"sympy cannot take the limit: {error}") from None


def _leading_coefficient(value: Callable[[int], Any], degree: int, last: int) -> Any:
    """A finite difference of this degree ending at `last`, which removes all lower powers."""
    step = last // (2 * degree)
    values = [value(last - step * i) for i in range(degree + 1)]
    for _ in range(degree):
        values = [a - b for a, b in pairwise(values)]
    return values[0] / (factorial(degree) * step**degree)


def estimate_growth(
    bound: Callable[[Any], Any], *, logs: int = 0, bits: int = 4096, digits: int = 30
) -> Growth:
    """Estimate the growth of a bound on lg N from its values down to eps = 2^-bits.

    `bound` takes and returns mpmath numbers. If it is too large for them, let it return the bound
    after `logs` binary logarithms.

    >>> found = estimate_growth(lambda eps: 5 * 2 ** (eps**-0.25))
    >>> found.order, found.type, round(float(found.dimension), 9)
    (2, 1, 0.25)
    """
    import mpmath

    if bits < 256:
        raise InputError(f"an estimate needs eps down to 2^-256 at least, not 2^-{bits}")

    def logged(k: int) -> Any:
        value = mpmath.mpf(bound(mpmath.ldexp(1, -k)))
        for _ in range(order - logs):
            value = mpmath.log(value, 2) if value > 0 else value
        if not 0 < value < mpmath.inf:
            raise InputError(f"at eps = 2^-{k} the bound is not a large finite number")
        return value

    with mpmath.workdps(digits):
        for order in range(logs, MAX_ORDER + 1):
            values = [logged(bits // part) for part in (4, 2, 1)]
            earlier, degree = (mpmath.log(b / a, 2) for a, b in pairwise(values))
            if degree > 1.1 * earlier + 0.1:
                continue
            whole = int(mpmath.nint(degree))
            if not 0 < whole <= MAX_TYPE or abs(degree - whole) > 0.1:
                break
            before, dimension = (_leading_coefficient(logged, whole, k) for k in (bits // 2, bits))
            return Growth(order, whole, dimension, abs(dimension - before))
    raise _no_growth()
