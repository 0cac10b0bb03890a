"""Order, type and generalized dimension: Pan, Hutter and Bölcskei, Definition 2.9.

A bound B(eps) on lg N has order k, type t and dimension d when B, after k more logarithms, over
lg(1/eps)^t, tends to d, which is finite and not zero. Nothing here is certified.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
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
    type: Any
    """An int, or for a class of systems it may be a sympy fraction."""
    dimension: Any
    """A sympy expression if it is a limit, and an mpmath number if it is an estimate."""
    drift: Any = 0
    """How far the estimate moved when lg(1/eps) was last doubled."""


def _no_growth() -> InputError:
    return InputError(
        f"the bound has no order up to {MAX_ORDER} with a whole type up to {MAX_TYPE}"
    )


def _largest_terms(function: Any, log_inverse: Any) -> Any:
    """The function with log(a + b) replaced by max(log a, log b), which is within log 2 of it.

    Where parameters decide which term of a sum is the largest, sympy's limit just picks one.
    Terms that are subtracted are taken to be small, which `growth_of` checks afterwards.
    """
    import sympy

    def logarithm(total: Any) -> Any:
        terms = [term for term in total.args if not term.could_extract_minus_sign()]
        moving = [term for term in terms if term.has(log_inverse)]
        contested = total.is_Add and len(moving) > 1 and total.free_symbols != {log_inverse}
        if not (contested or total.func is sympy.Max):
            return sympy.log(total)
        logs = (_largest_terms(sympy.log(term), log_inverse) for term in terms)
        return sympy.Max(*logs, evaluate=False)

    return sympy.expand_log(function, force=True).replace(sympy.log, logarithm)


def _limit(function: Any, degree: int, log_inverse: Any) -> Any:
    """The limit of the function over ln(1/eps)^degree. sympy takes none through a maximum."""
    import sympy

    factor, rest = function.as_independent(log_inverse, as_Add=False)
    if rest.has(sympy.Max) and rest.func in (sympy.Add, sympy.Max):
        limit = factor * rest.func(*(_limit(part, degree, log_inverse) for part in rest.args))
    else:
        limit = sympy.limit(function / log_inverse**degree, log_inverse, sympy.oo)
    if limit.has(sympy.Limit, sympy.nan):
        raise NotImplementedError("it finds no value")
    return limit


def _growth_in(logged: Any, log_inverse: Any) -> Growth:
    """The growth of a bound that is a function of ln(1/eps)."""
    import sympy

    for order in range(MAX_ORDER + 1):
        for degree in range(1, MAX_TYPE + 1):
            dimension = _limit(logged, degree, log_inverse)
            if dimension.has(sympy.oo):
                continue
            if dimension.is_positive is False or dimension.has(sympy.AccumBounds):
                raise _no_growth()
            return Growth(order, degree, dimension * sympy.log(2) ** degree)
        logged = _largest_terms(sympy.log(logged), log_inverse) / sympy.log(2)
    raise _no_growth()


def _growth(bound: Any, eps: Any) -> Growth:
    import sympy

    log_inverse = sympy.Dummy("L", positive=True)

    def stirling(z: Any) -> Any:
        """sympy finds no limit of gamma itself. The ratio of this to gamma(z) tends to 1."""
        if sympy.limit(z, log_inverse, sympy.oo) != sympy.oo:
            return sympy.gamma(z)
        return sympy.sqrt(2 * sympy.pi) * sympy.exp((z - sympy.S.Half) * sympy.log(z) - z)

    bound = bound.subs(eps, sympy.exp(-log_inverse))
    bound = bound.rewrite([sympy.factorial, sympy.binomial], sympy.gamma)
    bound = _largest_terms(bound.replace(sympy.gamma, stirling), log_inverse)
    return _growth_in(bound, log_inverse)


def _trials(parameters: set[Any]) -> Iterator[dict[Any, Any]]:
    """Values at which each parameter in turn is far above the others, and then all are small."""
    import sympy

    small = {name: 1 if name.is_integer else sympy.Rational(1, 101) for name in parameters}
    for values in (*({**small, name: 101} for name in parameters), small):
        yield {name: -value if name.is_negative else value for name, value in values.items()}


def _agrees(general: Growth, values: dict[Any, Any], special: Growth) -> bool:
    same_scale = (general.order, general.type) == (special.order, special.type)
    return same_scale and special.dimension.equals(general.dimension.subs(values))


def growth_of(bound: Any, eps: Any) -> Growth:
    """The exact growth of a bound on lg N, a sympy expression in the symbol `eps`.

    >>> import sympy
    >>> eps, m = sympy.symbols("eps m", positive=True)
    >>> growth_of(eps ** (-3 / m) * sympy.log(1 / eps) + 1 / eps, eps)
    Growth(order=1, type=1, dimension=Max(1, 3/m), drift=0)
    """
    import sympy

    if not isinstance(bound, sympy.Expr) or not isinstance(eps, sympy.Symbol):
        raise InputError("the bound must be a sympy expression, and eps a sympy symbol")
    parameters = bound.free_symbols - {eps}
    try:
        if not parameters:
            return _growth(bound, eps)
        # sympy's limits are reliable for numbers, and not for parameters, so compare the two.
        with suppress(InputError):
            found = _growth(bound, eps)
            if all(_agrees(found, at, _growth(bound.subs(at), eps)) for at in _trials(parameters)):
                return found
    except NotImplementedError as error:
        raise InputError(f"sympy cannot take the limit: {error}") from None
    raise InputError("no one order and type were found for all the parameters: give them values")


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
