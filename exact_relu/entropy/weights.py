"""Weight sequences from the parameters of the paper's families."""

from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Number, Rational, rational, readable
from exact_relu.kernel.systems import memory_weights


def positive(name: str, value: Number, at_most_one: bool = False) -> Rational:
    """A user's parameter, which is named in the error if it is out of range."""
    number = rational(value)
    if number <= 0 or (at_most_one and number > 1):
        allowed = "lie in (0, 1]" if at_most_one else "be positive"
        raise InputError(f"{name} must {allowed}, not {readable(number)}")
    return number


def _in_range(name: str, value: Number, at_most_one: bool = False) -> str:
    number = positive(name, value, at_most_one)
    return str(number) if number.denominator == 1 else f"({number})"


def _times(factor: str, text: str) -> str:
    return text if factor == "1" else f"{factor}*{text}"


class Weights(memory_weights.Weights):
    """w[0] >= w[1] >= ... in (0, 1], tending to 0: any first values, and then a formula in t.

    >>> Weights.geometric("1/2", "0.9")
    Weights('(1/2)*(9/10)^t')
    """

    @staticmethod
    def parse(text: str) -> "Weights":
        return Weights(text)

    @staticmethod
    def exponential(a: Number, b: Number) -> "Weights":
        """a e^(-b t): Definition 4.1."""
        return Weights(_times(_in_range("a", a, True), f"exp(-{_times(_in_range('b', b), 't')})"))

    @staticmethod
    def geometric(a: Number, ratio: Number) -> "Weights":
        """a ratio^t."""
        if not 0 < rational(ratio) < 1:
            raise InputError(f"the ratio must lie in (0, 1), not {readable(rational(ratio))}")
        return Weights(_times(_in_range("a", a, True), f"({rational(ratio)})^t"))

    @staticmethod
    def polynomial(q: Number, p: Number) -> "Weights":
        """q (1 + t)^-p: Definition 4.4."""
        return Weights(_times(_in_range("q", q, True), f"(1+t)^-{_in_range('p', p)}"))
