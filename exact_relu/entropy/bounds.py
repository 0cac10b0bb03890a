"""Certified bounds on the metric entropy of a class of fading-memory systems."""

from dataclasses import replace

from exact_relu.entropy.arguments import as_accuracy, as_trade_off, as_weights, bounded
from exact_relu.entropy.limits import Limit, limit_of
from exact_relu.entropy.weights import positive
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.entropy.bounds import (
    QUANTITIES,
    Bound,
    Entropy,
    Quantities,
    Ratio,
)
from exact_relu.kernel.entropy.covering import counted_lags, multiplied_out
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.limits import MAX_LOGS, MAX_PRODUCT_BITS, MAX_STATED_HORIZON, MAX_TYPE
from exact_relu.kernel.numbers import ONE, ZERO, Number, Rational, ceil, round_down, round_up
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query

_DIGITS = 64
_READABLE = 10**15
"""Logarithms are taken of an enclosure until it is below this."""


def _outward(interval: Interval) -> Interval:
    """Short ends with room to spare, so that a checker need not round exactly as this one does."""
    lo, hi = interval
    margin = Rational(1, 2 ** (_DIGITS + 8))
    return max(ZERO, round_down(lo * (1 - margin), _DIGITS)), round_up(hi * (1 + margin), _DIGITS)


def packing_bound(weights: Weights, amplitude: Rational, eps: Rational) -> int:
    """Lemma 3.5: the binary logarithm of the class's eps-packing number is at least this."""
    factor = 2 * amplitude / eps
    if weights.exceeds(4 * MAX_PRODUCT_BITS // ceil(factor).bit_length(), 1 / factor):
        raise InputError("the bound is too long to write out: `entropy_bounds` encloses it")
    return multiplied_out(weights, factor, 1, 0) - 1


def _horizon(known: Quantities, name: str) -> int | None:
    """The last lag that counts, where eps is rational and that lag is not enormous."""
    lo, hi = known.bracket or (ZERO, ONE)
    if lo != hi or known.weights.exceeds(MAX_STATED_HORIZON, hi / known.reach[name]):
        return None
    return counted_lags(known.weights, known.reach[name] / hi) - 1


def _bound(known: Quantities, name: str) -> Bound:
    if (magnitude := known.magnitudes[name]).exact is not None:
        return Bound(0, *known.enclose(name, 0), _horizon(known, name))
    with precision(known.bits):
        logs = next((n for n in range(MAX_LOGS) if magnitude.iterated(n)[1] < _READABLE), MAX_LOGS)
    return Bound(logs, *_outward(known.enclose(name, logs)), _horizon(known, name))


def _ratio(known: Quantities, order: int, type: int) -> Ratio:
    _, bit_ratio = _outward((ZERO, known.bit_ratio(order, type)))
    return Ratio(order, type, *_outward(known.ratios(order, type)), bit_ratio)


def _query(own: Entropy) -> Query:
    """The bounds take no search, so a stored certificate must be about as tight as our own."""
    details = {name: getattr(own, name) for name in ("weights", "amplitude", "eps", "s", "ratio")}
    details["enclosures"] = {name: getattr(own, name) for name in QUANTITIES}
    return Query(("entropy",), rtol=Rational(1, 2**20), details=details)


def _with_growth(result: Result, growth: Limit) -> Result:
    value = "" if growth.decimal is None else f" = ~{growth.decimal}"
    return replace(result, facts={**result.facts, "dimension": growth.dimension}).noting(
        f"computed: as eps -> 0, order {growth.order}, type {growth.type}, "
        f"generalized dimension {growth.dimension}{value}",
        "All three ratios tend to it, which is the RNNs' optimality (Theorems 6.2 and 6.3).",
    )


def entropy_bounds(
    weights: Weights | str,
    eps: Number,
    *,
    amplitude: Number = 1,
    s: Number = 1,
    order: int | None = None,
    type: int | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Pan, Hutter and Bölcskei's bounds for the systems with these weights, at this eps.

    `lower` and `upper` bound lg^(order + 1) N / lg(1/eps)^type. For exponential, geometric and
    polynomial weights, the default order and type make that tend to the generalized dimension.

    >>> result = xr.entropy_bounds("exp(-t)", "1/8")
    >>> print(result.facts["below"].lower, result.facts["dimension"])
    47 log(2)/2
    """
    weights, reach = as_weights(weights), positive("the amplitude", amplitude)
    accuracy, trade_off = as_accuracy(eps), as_trade_off(s)
    growth = None if weights.form is None else limit_of(weights.form)
    if (order is None) != (type is None):
        raise InputError("give both the order and the type, or neither")
    scale: tuple[int, int] | None
    if order is not None:
        scale = bounded(order, "the order", 0, MAX_LOGS), bounded(type, "the type", 1, MAX_TYPE)
    else:
        scale = None if growth is None else (growth.order, growth.type)
    try:
        with time_limit(timeout):
            known = Quantities(weights, reach, accuracy, trade_off)
            bounds = {name: _bound(known, name) for name in QUANTITIES}
            ratio = None if scale is None else _ratio(known, *scale)
            claim = Entropy(weights, reach, accuracy, trade_off, **bounds, ratio=ratio)
            if certificate is None:
                result = verified(claim)
            else:
                result = answered(_query(claim), certificate, timeout)
    except (OutOfBudget, Unenclosed) as error:
        return undecided("entropy", f"the bounds could not be enclosed: {error}")
    if claim.below.upper == 0:
        result = result.noting("No lag counts in A, so its bound is the trivial one: lg N >= 0.")
    if growth is None:
        return result
    return _with_growth(result, growth)
