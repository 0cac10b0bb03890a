"""Certified bounds on the metric entropy of a class of fading-memory systems."""

from dataclasses import replace

from exact_relu.entropy.arguments import as_accuracy, as_trade_off, as_weights, bounded
from exact_relu.entropy.classes import prove_growth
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


def _scale(growth: Result) -> tuple[int, int] | None:
    """The class's own order and type, if a ratio can have them."""
    order, type = growth.facts.get("order", 0), growth.facts.get("type")
    return (order, type) if isinstance(type, int) and type <= MAX_TYPE else None


def _with_growth(result: Result, growth: Result) -> Result:
    """The limit is another claim, so it is a note beside the bounds."""
    lead = "also proved, with its own certificate if eps is left out: " if growth else ""
    facts = {**growth.facts, **result.facts}
    return replace(result, facts=facts).noting(lead + growth.statement, *growth.notes)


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

    `lower` and `upper` bound lg^(order + 1) N / lg(1/eps)^type. The default order and type are
    the class's own, if that type is whole, and make the ratio tend to the generalized dimension.

    >>> result = xr.entropy_bounds("exp(-t)", "1/8")
    >>> print(result.facts["below"].lower, result.facts["dimension"])
    47 log(2)/2
    """
    weights, reach = as_weights(weights), positive("the amplitude", amplitude)
    accuracy, trade_off = as_accuracy(eps), as_trade_off(s)
    if (order is None) != (type is None):
        raise InputError("give both the order and the type, or neither")
    scale = None
    if order is not None:
        scale = bounded(order, "the order", 0, MAX_LOGS), bounded(type, "the type", 1, MAX_TYPE)
    try:
        with time_limit(timeout):
            growth = prove_growth(weights, timeout=timeout)
            scale = scale or _scale(growth)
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
    return _with_growth(result, growth)
