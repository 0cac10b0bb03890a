"""What a search for an error is asked to achieve."""

from typing import NamedTuple

from exact_relu.kernel.numbers import ZERO, Rational, ceil, round_up

DEFAULT_RTOL = Rational(1, 2**20)


class Demand(NamedTuple):
    """To prove or refute `bound`, or without one to enclose the error within `rtol`."""

    bound: Rational | None = None
    rtol: Rational = DEFAULT_RTOL
    takes_any: bool = False
    """For runs, where no tolerance can be met: whether any upper bound that is found will do."""
    spare: Rational = ZERO
    """What a builder keeps back for rounding: its user asked only for `bound` plus this."""

    @property
    def eps(self) -> Rational | None:
        return None if self.bound is None else self.bound + self.spare

    def level(self, lower: Rational) -> Rational:
        """An upper bound that is good enough. It leaves room to round both bounds outward."""
        return lower * (1 + self.rtol * 3 / 4) if self.bound is None else self.bound

    def reached_by(self, lower: Rational, upper: Rational) -> bool:
        return upper <= (lower * (1 + self.rtol) if self.bound is None else self.bound)

    def room(self, lower: Rational, upper: Rational) -> Rational:
        """How narrow an enclosure like this one must be, for a verdict."""
        middle = (lower + upper) / 2
        return middle * self.rtol if self.bound is None else abs(self.bound - middle)

    def refuted_by(self, lower: Rational) -> bool:
        return self.bound is not None and lower > self.bound

    @property
    def bits(self) -> int:
        """How many bits of each bound are worth keeping."""
        return max(ceil(1 / (self.rtol or DEFAULT_RTOL)).bit_length(), 24) + 8

    def rounded(self, lower: Rational, upper: Rational) -> Rational:
        """A shorter upper bound, with slack for another machine's rounding."""
        if upper <= lower:
            return upper
        slack = round_up(upper + upper / 2**self.bits, self.bits)
        return slack if self.bound is None or upper > self.bound else min(slack, self.bound)
