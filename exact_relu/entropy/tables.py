"""Tables 1 and 2 of Pan, Hutter and Bölcskei: the order, type and dimension of known classes."""

from dataclasses import dataclass
from typing import Any

from exact_relu.entropy.classes import FAMILIES, squeeze
from exact_relu.entropy.growth import Growth
from exact_relu.entropy.weights import positive
from exact_relu.kernel.errors import InputError


@dataclass(frozen=True)
class Row:
    name: str
    growth: Growth
    doubt: str | None = None
    """Why the printed entry may be wrong. No doubt has been settled."""


def growth_from_exponent(exponent: Any) -> Growth:
    """Lemma B.1: a class whose best error with n bits is n^-exponent has dimension 1/exponent.

    >>> growth_from_exponent("3/2").dimension
    2/3
    """
    import sympy

    if not isinstance(exponent, sympy.Expr):
        exponent = sympy.Rational(str(positive("the optimal exponent", exponent)))
    if exponent.is_positive is False or exponent.is_infinite:
        raise InputError(f"the optimal exponent must be positive and finite, not {exponent}")
    return Growth(1, 1, 1 / exponent)


def function_classes() -> list[Row]:
    """Table 1: unit balls in L^2, converted from the optimal exponents that the paper cites."""
    import sympy

    m, alpha, beta, d, p, s = sympy.symbols("m alpha beta d p s", positive=True)
    exponents = {
        "L^2-Sobolev W_2^m on [0, 1]": (m, None),
        "Hölder C^alpha on [0, 1]": (alpha, None),
        "bump algebra on [0, 1]": (1, None),
        "bounded variation on [0, 1]": (1, None),
        "L^p-Sobolev W_p^m in d dimensions": (m / d, None),
        "Besov B^m_(p,q) in d dimensions": (m / d, None),
        "modulation M^s_(p,p) in d dimensions": (
            1 / (1 / p - sympy.S.Half + 2 * s / d),
            "it grows with the smoothness s, though a smoother class is smaller",
        ),
        "cartoon functions E^beta in d dimensions": (
            beta * (d - 1) / 2,
            "it shrinks as d grows; boundaries with beta derivatives suggest 2(d - 1)/beta",
        ),
    }
    return [Row(name, growth_from_exponent(e), doubt) for name, (e, doubt) in exponents.items()]


def system_classes() -> list[Row]:
    """Table 2, derived from the bounds: memory a e^(-b t), and memory q (1 + t)^-p."""
    return [Row(f"systems with {family} memory", squeeze(family)) for family in FAMILIES]
