"""Numbers that are known only through their iterated logarithms."""

from dataclasses import dataclass

from flint import arb

from exact_relu.kernel.formulas.balls import Ball


def lg_plus(value: Ball) -> Ball:
    """max(0, lg value), which can be iterated whatever the value."""
    return value.max(arb(1)).log() / arb.const_log2()


@dataclass(frozen=True)
class Magnitude:
    """A number Q, either 0 or at least 1, with ln max(Q, 1) between e^shift lo and e^shift hi.

    `exact` is Q where that is a known integer, and it always is when Q = 0. The methods work at
    Arb's current precision.
    """

    shift: Ball
    lo: Ball
    hi: Ball
    exact: int | None = None

    @staticmethod
    def of(value: int) -> "Magnitude":
        log = arb(max(value, 1)).log()
        return Magnitude(arb(0), log, log, value)

    def times(self, log_lo: Ball, log_hi: Ball) -> "Magnitude":
        """Q times a factor with its logarithm between these. That must be 0 or at least 1."""
        if self.exact == 0:
            return self
        scale = (-self.shift).exp()
        return Magnitude(self.shift, self.lo + log_lo * scale, self.hi + log_hi * scale)

    def less_one(self) -> "Magnitude":
        """Q - 1. A Q that is not known exactly is at least 2, so it is at most halved."""
        if self.exact is not None:
            return Magnitude.of(self.exact - 1)
        return self.times(-arb.const_log2(), arb(0))

    def iterated(self, logs: int) -> tuple[Ball, Ball]:
        """Balls around a lower and an upper bound on Q after `logs` applications of `lg_plus`."""
        return self._iterated(self.lo, logs), self._iterated(self.hi, logs)

    def _iterated(self, end: Ball, logs: int) -> Ball:
        if logs < 2:
            log = self.shift.exp() * end.max(arb(0))
            return log / arb.const_log2() if logs else arb(0) if self.exact == 0 else log.exp()
        # e^shift may be out of reach, so the second logarithm is taken term by term.
        floor = (-self.shift).exp() * arb.const_log2()
        if end > 0:
            value = ((self.shift + (end / arb.const_log2()).log()) / arb.const_log2()).max(arb(0))
        else:
            value = arb(0) if end <= floor else lg_plus(end / floor)
        for _ in range(logs - 2):
            value = lg_plus(value)
        return value
