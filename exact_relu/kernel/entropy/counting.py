"""Counting bounds from Section 5 of Siegel (2023), with every constant explicit."""

from flint import arb
from gmpy2 import mpz

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.balls import Ball, precision
from exact_relu.kernel.limits import MAX_SIZE_BITS, MAX_WORD_LENGTH
from exact_relu.kernel.numbers import Index, Rational


def ball_size(length: int, radius: int) -> int:
    """How many strings of `length` bits have at most `radius` ones."""
    total = term = mpz(1)
    for ones in range(min(radius, length)):
        checkpoint()
        term = term * (length - ones) // (ones + 1)
        total += term
    return int(total)


def entropy_estimate(length: int, radius: int) -> Rational:
    """2^(N H(n/N)), which is rational."""
    rest = length - radius
    return Rational(mpz(length) ** length, mpz(radius) ** radius * mpz(rest) ** rest)


class HammingBall(Claim, tag="hamming_ball"):
    """lower = the size of the Hamming ball <= 2^(N H(n/N)) <= upper."""

    length: Index
    radius: Index
    lower: Rational
    upper: Rational

    def verify(self, witness: NoWitness) -> None:
        within = 0 <= self.radius <= self.length <= MAX_WORD_LENGTH
        require(within, f"0 <= radius <= length <= {MAX_WORD_LENGTH:,} does not hold")
        require(self.lower == ball_size(self.length, self.radius), "the ball has another size")
        estimate = entropy_estimate(self.length, self.radius)
        require(self.lower <= estimate <= self.upper, "the entropy estimate is not in between")


def _log_binomial(total: int, chosen: int) -> Ball:
    return arb(total + 1).lgamma() - arb(chosen + 1).lgamma() - arb(total - chosen + 1).lgamma()


def too_shallow(width: int, depth: int, length: int, norm: int, support: int) -> bool:
    """Whether Warren's bound allows fewer tables than there are with `support` non-zero entries."""
    parameters = (depth - 1) * (width + 1) * width + 3 * width + 1 if depth else 2
    with precision(128 + max(length, norm).bit_length()):
        tables = support * arb.const_log2()
        tables += _log_binomial(length, support) + _log_binomial(norm, support)
        polynomials = arb(length * (width * depth + 2 * norm)).log()
        excess = polynomials + width * depth * arb.const_log2() - arb(parameters).log()
        return bool(tables > parameters * (arb(4 * (depth + 1)).log() + 1 + excess.max(arb(0))))


class Support(Record):
    support: Rational


class LeastDepth(Claim, tag="least_depth"):
    """At this width and a depth below `lower`, some table of this length and l1 norm is missed."""

    width: Index
    length: Rational
    norm: Rational
    lower: Rational

    Witness = Support

    def verify(self, witness: Support) -> None:
        sizes = Rational(self.width), self.length, self.norm, self.lower + 1
        whole = all(size.denominator == 1 and 1 <= size <= 2**MAX_SIZE_BITS for size in sizes)
        require(whole, f"a size is not a whole number up to 2^{MAX_SIZE_BITS}")
        width, length, norm, depth = map(int, (*sizes[:3], self.lower))
        support = int(witness.support)
        require(0 <= support <= min(length, norm), "no table has that many entries")
        shown = not depth or too_shallow(width, depth - 1, length, norm, support)
        require(shown, "the count does not rule out the depth below")
