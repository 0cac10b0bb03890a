"""Weight sequences: how fast a system forgets. Pan, Hutter and Bölcskei, Definition 2.15.

`exceeds`, `ceiling` and `horizon` each have one right answer. They raise the precision until it is
certain, and past the limit they give none, so no verdict depends on how they reach it.
"""

from collections.abc import Iterator

from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, memoized
from exact_relu.kernel.document import Text
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted
from exact_relu.kernel.formulas.balls import Ball, Overflow, Unenclosed, ball, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.grammar import split_list
from exact_relu.kernel.formulas.intervals import node_ranges
from exact_relu.kernel.formulas.operations import exact_root
from exact_relu.kernel.limits import MAX_HORIZON_BITS, MAX_PRECISION
from exact_relu.kernel.numbers import ONE, ZERO, Rational, bit_size, ceil, rational
from exact_relu.kernel.systems.cancelling import rational_value
from exact_relu.kernel.systems.decay import Form, fades, form_of


def _precisions() -> Iterator[int]:
    bits = 64
    while bits <= MAX_PRECISION:
        checkpoint()
        yield bits
        bits *= 2
    raise OutOfBudget(f"{MAX_PRECISION:,} bits cannot tell a weight from a threshold")


def log_power(base: Rational | None, exponent: Rational) -> Ball:
    """ln(base^exponent), where a base of None is e."""
    return ball(exponent) if base is None else ball(exponent) * ball(base - 1).log1p()


@memoized(16)
def _log_ratio(top: Rational, bottom: Rational, bits: int) -> Ball:
    with precision(bits):
        return ball(top / bottom).log()


def _is_power(value: Rational, base: Rational | None, exponent: Rational) -> bool:
    """Whether value = base^exponent, for base >= 1 and exponent >= 0. None stands for e."""
    if base == 1 or not exponent:
        return value == 1
    if base is None or exponent.denominator > bit_size(base):
        return False
    root = exact_root(base, exponent.denominator) or ZERO
    fits = (root.numerator.bit_length() - 1) * exponent.numerator <= bit_size(value)
    return root > 0 and fits and root**exponent.numerator == value


class Weights(Text):
    """w[0] >= w[1] >= ... in (0, 1], tending to 0. Anything else is refused on construction.

    The text is a formula in t, after any number of first values.

    >>> Weights("1, 0.9, 2^-t").horizon(xr.rational("1/8"))
    2
    """

    most: Rational | float = ONE
    """The bound on w[0]."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        *head, tail = split_list(self.text)
        self.head = tuple(map(rational, head))
        self._exact = dict(enumerate(self.head))
        self.formula = Formula(tail, ["t"])
        try:
            self._require_fading()
        except Unenclosed as error:
            raise InputError(f"weights {quoted(text)}: at t = {len(head)}, {error}") from None
        self.form: Form | None = None if head else form_of(self.formula)

    def _require_fading(self) -> None:
        name, start = f"weights {quoted(self.text)}", len(self.head)
        if not fades(self.formula, start):
            raise InputError(
                f"{name}: the formula must visibly be positive, never increase and tend to 0, "
                "as 0.9^t, exp(-t/2) and 1/(1 + t^2) do"
            )
        # No enclosure can show that 1/log(0 + e) is at most 1, so look for the exact value.
        if (first := rational_value(self.formula, Rational(start))) is not None:
            self._exact[start] = first
        before = self.most
        for lag in range(start + 1):
            lo, hi = self.enclose(lag, 256)
            limit = f"w[{lag - 1}]" if lag else "1"
            if lo > before:
                raise InputError(f"{name}: w[{lag}] must be at most {limit}")
            if hi > before:
                raise InputError(
                    f"{name}: w[{lag}] cannot be told from {limit}. If they are equal, "
                    "list that value before the formula, as in '1, 2^-t'"
                )
            before = hi

    @memoized(2**13)
    def enclose(self, lag: int, bits: int = 64) -> Interval:
        """Bounds on w[lag]. They are equal where the formula stays rational."""
        if lag in self._exact:
            return self._exact[lag], self._exact[lag]
        with precision(bits):
            lo, hi = node_ranges(self.formula, ((Rational(lag),) * 2,))[-1]
        return max(lo, ZERO), hi

    def exceeds(self, lag: int, threshold: Rational) -> bool:
        """Whether w[lag] > threshold."""
        precisions = _precisions()
        while threshold > 0:
            try:
                answer = self._compare(lag, threshold, next(precisions))
            except Overflow:
                # Far out, a part of 1/cosh(t) is too large. Weights never rise, so look earlier.
                if not lag or self.exceeds(lag // 4, threshold):
                    raise
                return False
            if answer is not None:
                return answer
        return True

    def _compare(self, lag: int, threshold: Rational, bits: int) -> bool | None:
        if self.form is None:
            lo, hi = self.enclose(lag, bits)
            return True if lo > threshold else False if hi <= threshold else None
        scale, divisor = self.form.scale, self.form.divisor(lag)
        with precision(bits):
            margin = _log_ratio(scale, threshold, bits) - log_power(*divisor)
        if margin > 0:
            return True
        # No precision can show a tie, so look for one exactly.
        return False if margin < 0 or _is_power(scale / threshold, *divisor) else None

    def ceiling(self, lag: int, factor: Rational) -> int:
        """ceil(factor * w[lag]), for a positive factor."""
        precisions = _precisions()
        while True:
            least, most = self.enclose(lag, next(precisions))
            lo, hi = ceil(factor * least), ceil(factor * most)
            if hi - lo <= 1:
                return int(hi if hi > lo and self.exceeds(lag, lo / factor) else lo)

    def horizon(self, threshold: Rational) -> int:
        """The last lag whose weight exceeds the positive threshold, or -1 if there is none."""
        inside, outside = -1, 0
        while self.exceeds(outside, threshold):
            inside, outside = outside, 2 * outside + 1
            if inside.bit_length() > MAX_HORIZON_BITS:
                raise InputError(f"more than 2^{MAX_HORIZON_BITS} lags count, which is the limit")
        while outside - inside > 1:
            middle = (inside + outside) // 2
            inside, outside = (
                (middle, outside) if self.exceeds(middle, threshold) else (inside, middle)
            )
        return inside
