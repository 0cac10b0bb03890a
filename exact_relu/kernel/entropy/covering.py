"""The products over lags that bound the metric entropy of a class of fading-memory systems.

With x_l = reach * w[l] / eps, each runs over the lags 0..T at which x_l > 1. All are monotone in
eps. A short product is multiplied out. The logarithm of a long one is bounded by closed_forms.py,
or block by block, as docs/spec/entropy.md lays down. All work at Arb's current precision.
"""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import pairwise
from math import prod

from flint import arb, ctx

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.entropy.closed_forms import (
    Arithmetic,
    ExponentialMemory,
    Memory,
    PolynomialMemory,
    level_series,
)
from exact_relu.kernel.entropy.magnitude import Magnitude
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.formulas.balls import Ball, ball
from exact_relu.kernel.limits import MAX_FACTOR_BITS, MAX_PRODUCT_BITS, MAX_SINGLE_LAGS
from exact_relu.kernel.numbers import ONE, Rational, power
from exact_relu.kernel.systems.decay import Form, PowerLaw
from exact_relu.kernel.systems.memory_weights import Weights, log_power

_TOO_CLOSE = "eps is too close to the point where the first lag counts"

Shape = tuple[int, int] | None
"""(a, c) for the product of a ceil(x_l) + c, or None for (T + 1)^2 times the product of 6 x_l."""


def _zeta(s: Ball, start: int) -> Ball:
    """Hurwitz's. Arb is slow at a large s, where the first term exceeds all the others together."""
    return (2 * arb(start) ** -s).union(arb(0)) if s > 4 * start else s.zeta(start)


def _level_sum(s: Ball, slope: int, offset: int) -> Ball:
    total, error = level_series(s, arb(offset) / slope, 10, arb.log, _zeta)
    return total + error.union(arb(0))


_ARB = Arithmetic(lambda value: arb(value).log(), arb.exp, _level_sum)


@memoized(1)
def _memory(form: Form, _bits: int) -> Memory:
    if not isinstance(form, PowerLaw):
        return ExponentialMemory(_ARB, log_power(form.base, form.rate))
    # The sums are slow, and s is 1/p in all of them.
    sums = cache(partial(_level_sum, 1 / ball(form.power)))
    return PolynomialMemory(_ARB._replace(level_sum=lambda _, a, c: sums(a, c)), ball(form.power))


def _closed(form: Form, log_factor: Ball, shape: Shape) -> Magnitude:
    log_x = log_factor + ball(form.scale).log()
    if log_x < 0:
        return Magnitude.of(0 if shape is None else 1)
    if not log_x > 0:
        raise OutOfBudget(_TOO_CLOSE)
    memory = _memory(form, ctx.prec)
    shift, lo, hi = memory.connections(log_x) if shape is None else memory.ceilings(log_x, *shape)
    return Magnitude(arb(shift), lo, hi)


@memoized(16)
def counted_lags(weights: Weights, factor: Rational) -> int:
    return weights.horizon(1 / factor) + 1


def _block_ends(lags: int) -> Iterator[int]:
    """From `lags` down to 0: every lag if there are few, and otherwise steps of under 1%."""
    end = lags
    while end > lags >> 12:
        yield end
        end -= 1 if lags <= MAX_SINGLE_LAGS else max(1, end >> 7)
    yield 0


def _by_blocks(weights: Weights, factor: Rational, shape: Shape) -> Magnitude:
    """Within a block of lags, x_l lies between its values at the two ends."""
    lags = counted_lags(weights, factor)
    lo = hi = 2 * arb(lags).log() if shape is None else arb(0)
    for end, start in pairwise(_block_ends(lags)):
        checkpoint()
        last, first = weights.enclose(end - 1), weights.enclose(start)
        least, most = max(ONE, factor * last[0]), factor * first[1]
        if shape is None:
            least, most = 6 * least, 6 * most
        else:
            least, most = (shape[0] * x + shape[1] for x in (max(least, 2 * ONE), most + 1))
        lo, hi = lo + (end - start) * ball(least).log(), hi + (end - start) * ball(most).log()
    return Magnitude(arb(0), lo, hi)


def _runs(weights: Weights, factor: Rational) -> Iterator[tuple[int, int]]:
    """(ceil(x_l), how many lags in a row have it), skipping the lags between two that agree."""
    lags = counted_lags(weights, factor)
    ceiling = lru_cache(64)(lambda lag: weights.ceiling(lag, factor))
    pending = [(0, lags)] if lags else []
    while pending:
        start, end = pending.pop()
        if ceiling(start) == ceiling(end - 1):
            yield ceiling(start), end - start
        else:
            pending += [((start + end) // 2, end), (start, (start + end) // 2)]


@memoized(16)
def multiplied_out(weights: Weights, factor: Rational, slope: int, offset: int) -> int:
    runs = _runs(weights, factor)
    return int(prod(power(slope * value + offset, count).numerator for value, count in runs))


def _at_rational(weights: Weights, factor: Rational, shape: Shape) -> Magnitude:
    if not weights.exceeds(0, 1 / factor):
        return Magnitude.of(0 if shape is None else 1)
    few_lags = MAX_SINGLE_LAGS if shape is None else 1
    if weights.form is not None and weights.exceeds(few_lags, 1 / factor):
        found = _closed(weights.form, ball(factor).log(), shape)
    else:
        found = _by_blocks(weights, factor, shape)
    if shape is not None and found.iterated(1)[1] < MAX_PRODUCT_BITS:
        return Magnitude.of(multiplied_out(weights, factor, *shape))
    return found


def product(
    weights: Weights, reach: Rational, shape: Shape, log_eps: Ball, bracket: Interval | None
) -> Magnitude:
    """The product at eps, from its logarithm and any rationals around it."""
    log_factor = ball(reach).log() - log_eps
    if bracket is not None and log_factor < MAX_FACTOR_BITS * arb.const_log2():
        most = _at_rational(weights, reach / bracket[0], shape)
        if bracket[0] == bracket[1]:
            return most
        least = _at_rational(weights, reach / bracket[1], shape)
        if least.exact is not None and least.exact == most.exact:
            return most
        if not weights.exceeds(0, bracket[1] / reach):
            raise OutOfBudget(_TOO_CLOSE)
        return Magnitude(most.shift, least.lo * (least.shift - most.shift).exp(), most.hi)
    if weights.form is None:
        raise InputError(
            f"eps below 2^-{MAX_FACTOR_BITS} needs exponential, geometric or polynomial weights"
        )
    return _closed(weights.form, log_factor, shape)
