"""Parameters as users write with them: numbers that depend on n, through n and c^n."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from exact_relu.kernel import powers
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import rational
from exact_relu.kernel.polynomial import Atom, Polynomial, as_polynomial
from exact_relu.network.arguments import whole

INDEX, REST = "step", "rest"
"""The names of the numbers of steps before and after one step of a repeat."""


def _closed(operation: Callable[[Any, Any], Polynomial]) -> Callable[[Any, Any], Any]:
    def method(self: "Varying", other: Any) -> Any:
        if hasattr(other, "node"):  # An `Expression` takes it as a weight.
            return NotImplemented
        result = operation(plain(self), plain(other) if isinstance(other, Varying) else other)
        return result if type(other) is Polynomial else coefficient(result)

    return method


class Varying(Polynomial):
    """A polynomial in parameters and their powers. One that comes out constant is a rational."""

    __add__ = __radd__ = _closed(operator.add)
    __mul__ = __rmul__ = _closed(operator.mul)
    __sub__, __rsub__ = _closed(operator.sub), _closed(lambda p, other: other - p)
    __truediv__, __rtruediv__ = _closed(operator.truediv), _closed(Polynomial.__rtruediv__)
    __rpow__ = _closed(Polynomial.__rpow__)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> "Varying":
        return self

    def __pow__(self, exponent: Any) -> Any:
        negative = isinstance(exponent, int) and exponent < 0
        return (1 / self) ** -exponent if negative else coefficient(plain(self) ** exponent)

    def _no_value(self, *others: object) -> NoReturn:
        raise InputError(f"{self} is not one number: it stands for every value of its parameters")

    __lt__ = __le__ = __gt__ = __ge__ = __index__ = __float__ = _no_value


def parameter(name: str, least: int = 1) -> Varying:
    """Every whole number from `least` up. A network that uses one is a family.

    >>> n = xr.parameter("n")
    >>> 4 ** -(n + 1)
    0.25*4^-n
    """
    if name in (INDEX, REST):
        raise InputError(f"the name {name} is kept for counting the steps of a repeat")
    least = whole(least, "a parameter's least value", least=0)
    return coefficient(powers.parameter(str(name), least))


def plain(value: Any) -> Polynomial:
    """As the kernel computes with it."""
    return Polynomial(value.terms) if isinstance(value, Varying) else as_polynomial(value)


def coefficient(value: Any) -> Any:
    """A weight or a count: a rational, or else a `Varying`."""
    if not isinstance(value, Polynomial):
        return rational(value)
    if not all(map(powers.is_parametric, value.atoms)):
        raise InputError(f"{value} is not a number, or a polynomial in n and c^n for parameters n")
    return value.constant_term if value.is_constant else Varying(value.terms)


def varies(*values: object) -> bool:
    """Whether one of them is a polynomial, or a list that holds one."""
    return any(
        varies(*value) if isinstance(value, list | tuple) else isinstance(value, Polynomial)
        for value in values
    )


def is_invertible(value: Any) -> bool:
    return len(value.terms) == 1 and powers.is_unit(value.monomials[0])


def sign_of(weight: Any) -> int:
    """1 or -1, or 0 if that is not evident. The weight is not 0."""
    if not isinstance(weight, Polynomial):
        return 1 if weight > 0 else -1
    signs = set(map(sign_of, weight.terms.values()))
    return signs.pop() if len(signs) == 1 else 0


_READ: dict[str, Callable[..., Any]] = {
    "const": lambda value: value,
    "add": lambda _, a, b: a + b,
    "mul": lambda _, a, b: a * b,
    "inv": lambda _, a: 1 / a,
    "pow": lambda exponent, a: a**exponent,
    "power": lambda _, base, exponent: base ** plain(exponent),
}
"""The operations of a formula, each as a function of its node's value and its operands."""


def as_parametric(value: Any, parameters: Iterable[Atom], name: str) -> Polynomial:
    """A number, a `Varying`, or a text such as "4^-(n+1)". An error starts with its `name`."""
    from exact_relu.kernel.formulas.formula import Formula

    known = list(parameters)
    try:
        if not isinstance(value, str):
            return plain(coefficient(value))
        values: list[Any] = []
        for op, args, own in Formula(value, list(map(str, known))).program:
            operands = [values[arg] for arg in args]
            if op not in _READ and op != "var":
                raise InputError(f"{quoted(value)} is not a polynomial in n and c^n")
            values.append(known[own].polynomial if op == "var" else _READ[op](own, *operands))
        return plain(coefficient(values[-1]))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
