"""Networks written as mathematics: sums, multiples and `relu` of variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NoReturn

from exact_relu.kernel import polynomial
from exact_relu.kernel.affine import Affine, within_width
from exact_relu.kernel.blocks import Layers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import ONE, ZERO, Rational, power, rational, within_size
from exact_relu.network.arguments import whole
from exact_relu.network.core import Network, made
from exact_relu.network.layering import Form, Neuron, Node, Sum, layers_of
from exact_relu.network.parameters import Varying, coefficient, plain, varies
from exact_relu.network.points import in_order


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Expression:
    """scale * node + constant: a continuous piecewise-linear function of some variables."""

    node: Node | None
    scale: Rational = ONE
    constant: Rational = ZERO

    @property
    def depth(self) -> int:
        """How many layers of neurons it takes."""
        return 0 if self.node is None else self.node.depth

    @property
    def form(self) -> Form:
        return Form({} if self.node is None else {self.node: self.scale}, self.constant)

    def __add__(self, other: Any) -> "Expression":
        return linear([(self, ONE), (other, ONE)])

    def __sub__(self, other: Any) -> "Expression":
        return linear([(self, ONE), (other, -ONE)])

    def __rsub__(self, other: Any) -> "Expression":
        return linear([(other, ONE), (self, -ONE)])

    def __neg__(self) -> "Expression":
        return self * -1

    def __pos__(self) -> "Expression":
        return self

    def __abs__(self) -> "Expression":
        return relu(self) + relu(-self)

    def __mul__(self, other: Any) -> "Expression":
        if self.node is None:
            return linear([(other, self.constant)])
        return linear([(self, _number(other, "multiply two variables"))])

    def __truediv__(self, other: Any) -> "Expression":
        divisor = _number(other, "divide by a variable")
        return self * (1 / divisor if varies(divisor) else power(divisor, -1))

    def __rtruediv__(self, other: Any) -> "Expression":
        return _expression(other) / self

    def __pow__(self, other: Any) -> NoReturn:
        raise InputError("a ReLU network cannot raise a variable to a power: see gadgets.square")

    def __lt__(self, other: Any) -> NoReturn:
        raise InputError("an expression has no value to compare: max(x, y) is x + relu(y - x)")

    __radd__, __rmul__ = __add__, __mul__
    __le__ = __gt__ = __ge__ = __lt__

    def __repr__(self) -> str:
        if self.node is None:
            return f"<Expression: the constant {self.constant}>"
        return f"<Expression of depth {self.depth}>"


def _expression(value: Any) -> Expression:
    return value if isinstance(value, Expression) else Expression(None, ZERO, coefficient(value))


def _number(value: Any, otherwise: str) -> Rational:
    value = _expression(value)
    if value.node is not None:
        raise InputError(f"a ReLU network is piecewise linear, so it cannot {otherwise}")
    return value.constant


def _within_size(value: Rational) -> Rational:
    return within_size(value) if type(value) is Rational else coefficient(value)


def linear(terms: Iterable[tuple[Any, Rational]], constant: Rational = ZERO) -> Expression:
    """constant + the sum of value * weight over the (value, weight) pairs, in one step."""
    weights: dict[Node, Rational] = {}
    for value, weight in terms:
        value = _expression(value)
        if value.constant:
            constant += value.constant * weight
        if (node := value.node) is not None:
            if value.scale is not ONE:
                weight = _within_size(weight * value.scale)
            weights[node] = weights[node] + weight if node in weights else weight
    weights = {node: weight for node, weight in weights.items() if weight}
    if len(weights) > 1:
        return Expression(Sum(weights), ONE, _within_size(constant))
    only, scale = weights.popitem() if weights else (None, ZERO)
    return Expression(only, scale, _within_size(constant))


def inputs(count: int) -> list[Expression]:
    """New variables, to write a network with.

    >>> x, y = xr.inputs(2)
    >>> biggest = xr.Network.of([x, y], [x + xr.relu(y - x)])
    >>> print(*biggest([-3, "1/2"]))
    1/2
    """
    return [Expression(Node()) for _ in range(within_width(whole(count, "the number of inputs")))]


def relu(value: Any) -> Any:
    """max(value, 0), of an expression, a number or a polynomial of a contract."""
    if isinstance(value, polynomial.Polynomial):
        return polynomial.relu(plain(value))
    if not isinstance(value, Expression):
        return max(rational(value), ZERO)
    if value.node is None and not varies(value.constant):
        return _expression(max(value.constant, ZERO))
    return neuron(value)


def neuron(value: Any, depth: int = 1) -> Expression:
    """relu(value) as a new neuron, even of a constant, in the layer `depth` or a later one."""
    return Expression(Neuron(_expression(value).form, depth))


def apply_affine(layer: Affine, values: Sequence[Any]) -> list[Expression]:
    checkpoint()
    return [
        linear([(values[column], _within_size(w)) for column, w in row], _within_size(bias))
        for row, bias in zip(layer.rows, layer.bias, strict=True)
    ]


def apply_network(network: Network, values: Sequence[Any]) -> list[Expression]:
    """The network's outputs as expressions. Its layers are copied in, without its hints."""
    if len(values) != network.inputs:
        raise InputError(f"the network has {network.inputs} inputs, but got {len(values)} values")
    for layer in network.layers[:-1]:
        values = list(map(relu, apply_affine(layer, values)))
    return apply_affine(network.layers[-1], values)


def _listed(values: Any) -> list[Expression]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(
        map(_expression, in_order(values, "a list of expressions") if several else [values])
    )


def network_of(variables: Any, outputs: Any, keep: Iterable[Expression] = ()) -> Network:
    """The layers that compute `outputs` from `variables`, each neuron as early as it can be.

    Unused neurons are dropped and equal ones merged, except for those in `keep`.
    """
    nodes = []
    for index, variable in enumerate(_listed(variables)):
        if type(variable.node) is not Node or variable.scale != 1 or variable.constant:
            raise InputError(f"input {index} is not a bare variable, as `inputs` returns them")
        nodes.append(variable.node)
    if len(set(nodes)) != len(nodes):
        raise InputError("a variable is listed twice among the inputs")
    forms = [output.form for output in _listed(outputs)]
    neurons = (value.node for value in keep if isinstance(value.node, Neuron))
    layers = layers_of(nodes, forms, neurons)
    entries = chain.from_iterable(
        chain(m.bias, *(dict(row).values() for row in m.rows)) for m in layers
    )
    return made(Layers(layers), {}, family=Varying in set(map(type, entries)))
