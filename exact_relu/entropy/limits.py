"""The limits of Lemmas 4.3 and 4.6, as text. `asymptotics` derives them, but has to load sympy."""

from typing import NamedTuple

from exact_relu.kernel.formulas.balls import ball, precision
from exact_relu.kernel.numbers import ONE
from exact_relu.kernel.systems.decay import Form, PowerLaw


class Limit(NamedTuple):
    order: int
    type: int
    dimension: str
    decimal: str | None = None
    """The dimension to nine digits, unless it is written as a fraction."""


def limit_of(form: Form) -> Limit:
    """The dimension is 1/p for weights (1 + t)^-p, and ln(2)/(2b) for exp(-b t)."""
    if isinstance(form, PowerLaw):
        return Limit(2, 1, str(1 / form.power))
    base, factor = form.base, 1 / (2 * form.rate)
    if base is not None and base < 1:
        base, factor = ONE / base, -factor
    if base == 2:
        return Limit(1, 2, str(factor))
    above = "log(2)" if factor.numerator == 1 else f"{factor.numerator}*log(2)"
    below = [str(factor.denominator)] * (factor.denominator > 1)
    below += [] if base is None else [f"log({base})"]
    text = f"{above}/({'*'.join(below)})" if len(below) > 1 else "/".join([above, *below])
    with precision(64):
        log_base = 1 if base is None else ball(base - 1).log1p()
        value = ball(factor) * ball(2 * ONE).log() / log_base
        return Limit(1, 2, text, value.str(9, radius=False))
