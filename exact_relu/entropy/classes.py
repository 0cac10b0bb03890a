"""The order, type and generalized dimension of a class of fading-memory systems, certified."""

from typing import Any

from exact_relu.entropy.growth import Growth
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.entropy.growth import ClassGrowth, Decay
from exact_relu.kernel.entropy.leading import Exp, Term, iterated_log
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.prove.check import Stored, answered
from exact_relu.result import Result, undecided, verified
from exact_relu.statements.query import Query

FAMILIES = {"exponential": "a*exp(-b*t)", "polynomial": "q*(1 + t)^-p"}
"""Definitions 4.1 and 4.4."""


def _lies_between_types(decay: Decay) -> bool:
    """Whether -ln w has further logarithmic factors, or outgrows every power of t.

    Then the ratio of Definition 2.9 tends to 0 or to infinity, whatever the order and the type.
    """
    match decay.exponent():
        case Term(_, powers):
            return sum(map(bool, powers)) > 1
        case Exp(_, Term(_, powers)):
            return powers > iterated_log(1).powers
    return False


def prove_growth(
    weights: Weights | str, *, certificate: Stored | None = None, timeout: float = DEFAULT_TIMEOUT
) -> Result:
    """Prove the order, type and generalized dimension of the systems with these weights.

    Every name in the formula but t is a positive parameter.

    >>> prove_growth("exp(-b*sqrt(t))").facts
    {'order': 1, 'type': 3, 'dimension': 'log(2)^2/(3*b^2)'}
    """
    decay, notes = Decay(str(weights)), []
    if certificate is not None:
        return answered(Query(("class_growth",), details={"weights": decay}), certificate, timeout)
    try:
        with time_limit(timeout):
            if _lies_between_types(decay):
                notes.append("computed: no order and type give a finite dimension other than 0")
            order, type, dimension = decay.growth()
            return verified(ClassGrowth(decay, order, type, str(dimension)))
    except (InputError, InvalidCertificate, OutOfBudget) as error:
        statement = f"no order and type were found for w[t] = {decay}: {error}"
        return undecided("class_growth", statement).noting(*notes)


def _in_sympy(formula: Formula) -> Any:
    """The formula's text is a user's, so sympy must not parse it."""
    import sympy

    special = {"add": sympy.Add, "mul": sympy.Mul, "power": sympy.Pow, "inv": lambda x: 1 / x}
    values: list[Any] = []
    for op, args, value in formula.program:
        own = [values[arg] for arg in args]
        match op:
            case "var":
                values.append(sympy.Symbol((formula.names or ())[value], positive=True))
            case "const":
                values.append(sympy.Rational(*map(int, value.as_integer_ratio())))
            case "pi":
                values.append(sympy.pi)
            case "pow":
                values.append(own[0] ** value)
            case _:
                values.append((special.get(op) or getattr(sympy, op))(*own))
    return values[-1]


def class_growth(weights: Weights | str) -> Growth:
    """What `prove_growth` proves, with the dimension in sympy.

    >>> class_growth("1/(1 + t^2)")
    Growth(order=2, type=1, dimension=1/2, drift=0)
    """
    import sympy

    if (result := prove_growth(weights)).certificate is None:
        raise InputError("; ".join([result.statement, *result.notes]))
    claim: Any = result.certificate.claim
    type = sympy.Rational(*map(int, claim.type.as_integer_ratio()))
    return Growth(
        claim.order, int(type) if type.is_integer else type, _in_sympy(claim.dimension_formula())
    )


def family_growth(family: str, bound: str) -> Growth:
    """The growth of "below", "above" (Theorem 3.11) or "bits" (Corollary 6.1), for all parameters.

    >>> family_growth("exponential", "above")
    Growth(order=1, type=2, dimension=log(2)/(2*b), drift=0)
    """
    if family not in FAMILIES or bound not in ("below", "above", "bits"):
        raise InputError(f"there is no bound {bound!r} for a family {family!r}")
    return class_growth(FAMILIES[family])


def squeeze(family: str) -> Growth:
    """The growth that all three bounds share: Lemmas 4.3 and 4.6, and Theorems 6.2 and 6.3."""
    return family_growth(family, "below")
