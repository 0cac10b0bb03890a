"""The order, type and generalized dimension of a class of fading-memory systems.

Write ln_j for j natural logarithms, and k for lg(1/eps). Let N, A, B and S be as in bounds.py.

Theorem. Let -ln w[t] / (b (ln_j t)^a) tend to 1, with a, b > 0, and put c = (ln 2 / b)^(1/a). For
every amplitude, each of lg N, A, B and S, after j + 1 binary logarithms and over k^type, tends to
the dimension as eps -> 0:

    j = 0: type 1 + 1/a, dimension c a/(a + 1)        j > 0: type 1/a, dimension c / ln 2

Proof. We rely on Pan, Hutter and Bölcskei's Theorem 3.11, that A <= lg N <= B lg 3. It holds for
w[0] > 1 too, as dividing w by a number and multiplying the amplitude by it changes nothing.
Let n(y) lags have -ln w < y, so that ln_j n(y) ~ (y/b)^(1/a). Each of the three products has n(y)
factors for some y = k ln 2 + O(1), and the one for lag l is between max(2, x) and 6x, where
ln x = y + ln w[l]. So its logarithm F is between max(I, n ln 2) and I + n ln 6, where I, the sum of
the ln x, is the integral of n up to y. What else is in A, B lg 3 and S changes F by O(ln F).
If j = 0, then I ~ y n a/(a + 1) dwarfs n, so F / ln 2 ~ k^(1 + 1/a) c a/(a + 1).
If j > 0, then I = O(y n) and ln y = o(ln n), so ln F ~ ln n, and ln_j F ~ c k^(1/a).
"""

import re
from math import inf

from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Text
from exact_relu.kernel.entropy.constants import Constant
from exact_relu.kernel.entropy.leading import (
    Leading,
    Term,
    iterated_log,
    leading,
    log_size,
    negative,
)
from exact_relu.kernel.errors import InputError, InvalidCertificate, require
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.grammar import names_in, split_list
from exact_relu.kernel.numbers import ONE, Index, Rational
from exact_relu.kernel.systems.memory_weights import Weights


class _AnyScale(Weights):
    most = inf


class Decay(Text):
    """Weights that may start above 1, and in whose formula every name but t is a parameter.

    They are checked with the parameters at 1. A claim is about all the positive values at which the
    weights are positive and never increase.
    """

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        tail = split_list(self.text)[-1]
        # A formula without t has misnamed the lag, and the grammar says so.
        names = names_in(tail) if "t" in names_in(tail) else []
        self.parameters = sorted(name for name in names if name != "t" and name.isidentifier())
        if taken := {"eps", "N", "S"}.intersection(self.parameters):
            raise InputError(f"the claim needs the name {min(taken)}: give the parameter another")
        self.formula = Formula(tail, ["t", *self.parameters])
        at_one = re.sub(r"\w+", lambda w: "1" if w[0] in self.parameters else w[0], self.text)
        try:
            self.head = _AnyScale(at_one).head
        except InputError as error:
            setting = f"at {' = '.join(self.parameters)} = 1, " if self.parameters else ""
            raise InputError(f"{setting}{error}") from None

    def describe(self, formula: Formula) -> Leading:
        """The leading behaviour of a formula in t and the parameters."""
        parameters = (Term(Constant.named(name)) for name in self.parameters)
        return leading(formula, iterated_log(0), *parameters)

    def exponent(self) -> Leading:
        """The leading behaviour of -ln w[t]."""
        weight = self.describe(self.formula)
        require(weight.sign > 0 > weight.trend, "the weights are not shown to fade")
        return negative(log_size(weight))

    def growth(self) -> tuple[int, Rational, Constant]:
        """The order, the type and the dimension."""
        found = self.exponent()
        if not isinstance(found, Term) or sum(map(bool, found.powers)) != 1:
            raise InvalidCertificate(
                "-log w[t] is not seen to grow like a rational power of t, of log t, or of an "
                "iterated logarithm"
            )
        [(j, a)] = ((j, a) for j, a in enumerate(found.powers) if a)
        log_two = Constant(2 * ONE).after("log")
        c = (log_two * found.constant**-ONE) ** (1 / a)
        if j:
            return j + 1, 1 / a, c * log_two**-ONE
        return 1, 1 + 1 / a, c * Constant(a / (a + 1))


class ClassGrowth(Claim, tag="class_growth"):
    weights: Decay
    order: Index
    type: Rational
    dimension: str
    """A formula in the parameters."""

    def dimension_formula(self) -> Formula:
        require("t" not in names_in(self.dimension), "the dimension is not a constant")
        return Formula(self.dimension, self.weights.formula.names)

    def verify(self, witness: NoWitness) -> None:
        order, type, dimension = self.weights.growth()
        require((self.order, self.type) == (order, type), "the class has another order or type")
        stated = self.weights.describe(self.dimension_formula())
        require(stated == Term(dimension), f"the dimension is not seen to equal {dimension}")
