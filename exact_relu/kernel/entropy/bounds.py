"""Bounds on the metric entropy of a class of fading-memory systems, at one eps.

The kernel evaluates the bounds. That they are bounds is Pan, Hutter and Bölcskei's Lemma 3.5,
Corollary 3.10 and Theorem 3.11, which docs/spec/entropy.md restates.
"""

from functools import cache, cached_property

from flint import arb

from exact_relu.kernel.box import Interval
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.entropy.accuracy import Accuracy
from exact_relu.kernel.entropy.covering import Shape, product
from exact_relu.kernel.entropy.magnitude import Magnitude
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import above, below, precision
from exact_relu.kernel.limits import MAX_LOGS, MAX_PRECISION, MAX_STATED_HORIZON, MAX_TYPE
from exact_relu.kernel.numbers import ONE, ZERO, Index, Rational, bit_size
from exact_relu.kernel.systems.decay import PowerLaw
from exact_relu.kernel.systems.memory_weights import Weights

_SHAPES = {
    "below": (1, 0),
    "above": (2, 1),
    "packing": (1, 0),
    "covering": (2, 1),
    "connections": None,
}
QUANTITIES = (*_SHAPES, "bit_scale")


class Bound(Record):
    """lower <= the quantity after `logs` applications of max(0, lg) <= upper."""

    logs: Index
    lower: Rational
    upper: Rational
    horizon: int | None = None
    """The last lag in the quantity's product, or -1 if none counts."""


class Quantities:
    """What the claim speaks of, as the kernel computes it."""

    def __init__(self, weights: Weights, amplitude: Rational, eps: Accuracy, s: Rational) -> None:
        self.weights, self.eps = weights, eps
        multiples: list[Rational | int] = [1, 4, 2, 2 * (s + 1) / s, 2, 2]
        self.reach = {name: k * amplitude for name, k in zip(QUANTITIES, multiples, strict=True)}
        extra = bit_size(weights.form.power) if isinstance(weights.form, PowerLaw) else 0
        self.bits = min(192 + extra, MAX_PRECISION)
        with precision(self.bits):
            self._log_eps = eps.log()
            self.log_inverse = (-self._log_eps / arb.const_log2()).max(arb(1))

    @cached_property
    def bracket(self) -> Interval | None:
        with precision(self.bits):
            return self.eps.bracket()

    @cached_property
    def magnitudes(self) -> dict[str, Magnitude]:
        @cache
        def at(reach: Rational, shape: Shape) -> Magnitude:
            return product(self.weights, reach, shape, self._log_eps, self.bracket)

        with precision(self.bits):
            found = {name: at(self.reach[name], shape) for name, shape in _SHAPES.items()}
            found |= {name: found[name].less_one() for name in ("below", "packing")}
            extra = self.log_inverse.log()
            logs = (end * arb.const_log2() + extra for end in found["connections"].iterated(2))
            return found | {"bit_scale": found["connections"].times(*logs)}

    def has_horizon(self, name: str, lag: int) -> bool:
        """Whether this lag counts and the next does not. Weights never rise, so it is the last."""
        lo, hi = self.bracket or (ZERO, ONE)
        if lo != hi or not -1 <= lag <= MAX_STATED_HORIZON:
            return False
        exceeds, threshold = self.weights.exceeds, hi / self.reach[name]
        return (lag < 0 or exceeds(lag, threshold)) and not exceeds(lag + 1, threshold)

    def enclose(self, name: str, logs: int) -> Interval:
        magnitude = self.magnitudes[name]
        if not logs and magnitude.exact is not None:
            return (Rational(magnitude.exact),) * 2
        with precision(self.bits):
            lo, hi = magnitude.iterated(logs)
            return below(lo), above(hi)

    def ratios(self, order: int, type: int) -> Interval:
        """Theorem 3.11's two bounds on lg N, after `order` logarithms, over lg(1/eps)^type."""
        with precision(self.bits):
            log_digit = (arb(3).log() / arb.const_log2()).log()
            lo = self.magnitudes["below"].iterated(order)[0]
            hi = self.magnitudes["above"].times(log_digit, log_digit).iterated(order)[1]
            return below(lo / self.log_inverse**type), above(hi / self.log_inverse**type)

    def bit_ratio(self, order: int, type: int) -> Rational:
        with precision(self.bits):
            return above(self.magnitudes["bit_scale"].iterated(order)[1] / self.log_inverse**type)


class Ratio(Record):
    """lower <= lg^(order + 1) N / lg(1/eps)^type <= upper, and the like for the bit bound."""

    order: Index
    type: Index
    lower: Rational
    upper: Rational
    bit_ratio: Rational


class Entropy(Claim, tag="entropy"):
    weights: Weights
    amplitude: Rational
    eps: Accuracy
    s: Rational
    below: Bound
    above: Bound
    packing: Bound
    covering: Bound
    connections: Bound
    bit_scale: Bound
    ratio: Ratio | None = None

    @property
    def setting(self) -> tuple[Weights, Rational, Accuracy, Rational]:
        return self.weights, self.amplitude, self.eps, self.s

    def verify(self, witness: NoWitness) -> None:
        require(self.amplitude > 0, "the amplitude is not positive")
        require(self.s >= 1, "s is below 1")
        known = Quantities(*self.setting)
        for name in QUANTITIES:
            bound = getattr(self, name)
            require(0 <= bound.logs <= MAX_LOGS, f"`{name}` takes more than {MAX_LOGS} logarithms")
            lo, hi = known.enclose(name, bound.logs)
            require(
                bound.lower <= lo and hi <= bound.upper, f"`{name}` is not shown to be in range"
            )
            right = bound.horizon is None or known.has_horizon(name, bound.horizon)
            require(right, f"`{name}` has another horizon")
        if (ratio := self.ratio) is not None:
            require(0 <= ratio.order <= MAX_LOGS and 0 < ratio.type <= MAX_TYPE, "no such ratio")
            lo, hi = known.ratios(ratio.order, ratio.type)
            require(
                ratio.lower <= lo and hi <= ratio.upper, "the ratio is not shown to be in range"
            )
            shown = known.bit_ratio(ratio.order, ratio.type)
            require(shown <= ratio.bit_ratio, "the bit bound's ratio is not shown to be that small")
