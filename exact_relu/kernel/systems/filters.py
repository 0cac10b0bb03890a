"""Linear filters with an endless impulse response, and sums over their lags.

The sums are geometric series or values of Hurwitz's zeta function. To divide them by weights needs
a bound on w[l + 1] / w[l]. That follows the formula: the ratio of a product or a power is the
product or the power of the ratios, and that of a sum, min or max of positive terms lies
between theirs.
"""

from exact_relu.kernel.box import Interval
from exact_relu.kernel.errors import InputError, InvalidCertificate, quoted, require
from exact_relu.kernel.formulas.balls import above, ball, ends, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.intervals import enclose, enclose_at, node_ranges
from exact_relu.kernel.formulas.program import Node
from exact_relu.kernel.numbers import ONE, Rational
from exact_relu.kernel.systems.decay import Exponential, PowerLaw, fades, form_of, lines_of
from exact_relu.kernel.systems.memory_weights import Weights

BITS = 128
_EXP, _POWER = Formula("exp(x)"), Formula("x^y")


def _line_ratios(offset: Rational, slope: Rational, start: int) -> Interval | None:
    """For a + b t with b >= 0, positive from `start` on: the ratios fall from the first to 1."""
    first = offset + slope * start
    return (ONE, 1 + slope / first) if slope >= 0 and first > 0 else None


def _node_ratios(
    node: Node, ratios: list[Interval | None], slopes: list[Rational | None], firsts: list[Interval]
) -> Interval | None:
    """From those of the node's arguments, their slopes if affine, and their values at the start."""
    match node.op, ratios, slopes:
        case "exp", _, [slope] if slope is not None:
            return enclose(_EXP, ((slope, slope),))
        case "power", [(1, 1), _], [_, slope] if slope is not None:
            return enclose(_POWER, (firsts[0], (slope, slope)))
        case "power", [(lo, hi), _], [_, 0]:
            return enclose(_POWER, ((lo, hi), firsts[1]))
        case "pow" | "inv" | "sqrt", [(lo, hi)], _:
            exponent = Rational({"pow": node.value, "inv": -1, "sqrt": ONE / 2}[node.op])
            return enclose(_POWER, ((lo, hi), (exponent, exponent)))
        case "mul", [(a, b), (c, d)], _:
            return a * c, b * d
        case "add" | "min" | "max", [(a, b), (c, d)], _:
            return min(a, c), max(b, d)
    return None


def slowest_ratio(weights: Weights, start: int) -> Rational:
    """A lower bound on w[l + 1] / w[l] for all l >= start.

    Each node that has bounds on its ratio is thereby positive from `start` on.
    """
    require(start >= len(weights.head), "the lead ends among the listed weights")
    formula = weights.formula
    with precision(BITS):
        firsts = node_ranges(formula, ((Rational(start),) * 2,))
    lines = lines_of(formula)
    slopes = [None if line is None else line[1] for line in lines]
    ratios: list[Interval | None] = []
    for node, line in zip(formula.program, lines, strict=True):
        if line is None:
            known = [ratios[arg] for arg in node.args], [slopes[arg] for arg in node.args]
            ratios.append(_node_ratios(node, *known, [firsts[arg] for arg in node.args]))
        else:
            ratios.append(_line_ratios(*line, start))
    if ratios[-1] is None or ratios[-1][0] <= 0:
        raise InvalidCertificate("the weights are not shown to fade no faster than some r^t")
    return ratios[-1][0]


class Response:
    """A positive, summable impulse response: a r^t, a e^(-b t) or a (1 + t)^-p."""

    def __init__(self, text: str) -> None:
        self.formula = Formula(text, ["t"])
        form = form_of(self.formula) if fades(self.formula, 0) else None
        if form is None or (isinstance(form, PowerLaw) and form.power <= 1):
            raise InputError(
                f"the response {quoted(text)} is not a*r^t, a*exp(-b*t) or a*(1+t)^-p with a > 0, "
                "r < 1 and p > 1: list its values, or write the filter with states"
            )
        self.form = form

    def at(self, lag: int) -> Interval:
        return enclose_at(self.formula, (Rational(lag),), BITS)

    def tail(self, start: int) -> Interval:
        """The sum of the response from this lag on."""
        if isinstance(self.form, PowerLaw):
            with precision(BITS):
                return ends(ball(self.form.power).zeta(start + 1) * ball(self.form.scale))
        pairs = zip(self.at(start), self._ratio(), strict=True)
        lo, hi = (first / (1 - ratio) for first, ratio in pairs)
        return lo, hi

    def _ratio(self) -> Interval:
        lo, hi = (end / self.form.scale for end in self.at(1))
        require(hi < 1, "a filter is not shown to fade")
        return lo, hi

    def weighted_tail(self, weights: Weights, start: int) -> Rational:
        """An upper bound on the sum of response(l) / w[l] from this lag on."""
        too_fast = "the weights are not shown to fade more slowly than a filter"
        if isinstance(self.form, Exponential):
            shrinks = self._ratio()[1] / slowest_ratio(weights, start)
            require(shrinks < 1, too_fast)
            least = weights.enclose(start)[0]
            require(least > 0, f"the weight at lag {start} is too small to divide by")
            return self.at(start)[1] / least / (1 - shrinks)
        form = form_of(weights.formula) if start >= len(weights.head) else None
        if not isinstance(form, PowerLaw) or self.form.power - form.power <= 1:
            raise InvalidCertificate(too_fast)
        with precision(BITS):
            series = ball(self.form.power - form.power).zeta(start + 1)
            return above(series * ball(self.form.scale / form.scale))
