"""The rows for the entropy results of Pan, Hutter and Bölcskei."""

from collections.abc import Iterator
from itertools import product
from math import factorial

from exact_relu.entropy.bounds import entropy_bounds
from exact_relu.entropy.classes import FAMILIES
from exact_relu.entropy.growth import growth_of
from exact_relu.entropy.nets import Net
from exact_relu.entropy.packings import Packing
from exact_relu.entropy.paths import is_regular_path, regular_path
from exact_relu.entropy.tables import growth_from_exponent
from exact_relu.kernel.entropy.growth import ClassGrowth, Decay
from exact_relu.kernel.numbers import ONE, Point, Rational
from exact_relu.kernel.systems.memory_weights import Weights
from exact_relu.papers import pan_printed as printed
from exact_relu.papers.rows import (
    Check,
    Row,
    Standing,
    at_most,
    computes,
    error,
    proves,
    refutes,
    remark,
)
from exact_relu.prove.error import prove_error
from exact_relu.result import Result, verified

_STATED = {"exponential": (1, 2, "1/(2*b*log2(e))"), "polynomial": (2, 1, "1/p")}
_GIVEN_BOUNDS = (
    "the kernel takes Theorem 3.11's bounds on lg N from the paper, and finds their limit"
)
_GIVEN_BITS = (
    "the kernel takes Theorem 3.11 and Corollary 6.1 from the paper, and shows that their bounds "
    "have one limit, which is optimality by Lemma 2.10"
)
_PACKINGS = ("2^-t", "3/4"), ("exp(-t)", "0.7"), ("(1+t)^-2", "1/2")
_PACKED = "w = 2^-t at eps = 3/4, e^-t at 0.7, and (1+t)^-2 at 1/2"


def _grows_as_stated(family: str) -> Check:
    order, type, dimension = _STATED[family]
    return proves(
        f"lg N and Corollary 6.1's bound have order {order}, type {type} and dimension "
        f"{dimension}, for w = {FAMILIES[family]} with any parameters and amplitude",
        lambda: verified(ClassGrowth(Decay(FAMILIES[family]), order, Rational(type), dimension)),
    )


def _exponential_product_grows_as_stated() -> bool:
    """(48), where T + 1 is ln(a d / eps)/b rounded up by any theta."""
    import sympy

    eps, a, b, c, d, theta = sympy.symbols("eps a b c d theta", positive=True)
    lag, lags = sympy.symbols("l n", integer=True)
    total = sympy.summation(sympy.log(c * a / eps) - b * lag, (lag, 0, lags - 1))
    found = growth_of(total.subs(lags, sympy.log(a * d / eps) / b + theta) / sympy.log(2), eps)
    return (found.order, found.type, found.dimension) == (0, 2, sympy.log(2) / (2 * b))


def _polynomial_product_has_the_limit() -> bool:
    """The logarithm in (53), over R = (d q / eps)^(1/p), with R lags."""
    import sympy

    r, c, d, p = sympy.symbols("R c d p", positive=True)
    total = r * sympy.log(c / d) + p * (r * sympy.log(r) - sympy.loggamma(r + 1))
    limit = sympy.limit(total / r, r, sympy.oo)
    return sympy.simplify(limit - sympy.log(c * sympy.exp(p) / d)) == 0


def _polynomial_product_is_positive() -> Result:
    lags = Weights("(1+t)^-2").horizon(Rational(1, 10) / 10) + 1
    return at_most(0, f"log(10^{lags}/{factorial(lags)}^2)")


def _conversion_holds() -> bool:
    import sympy

    eps, exponent = sympy.symbols("eps gamma", positive=True)
    return growth_of(eps ** (-1 / exponent), eps) == growth_from_exponent(exponent)


def _volterra(x: Point) -> Rational:
    x0, x1, x2, *_ = *x, 0, 0
    return x0 / 4 + x0 * x1 / 8 + x2**3 * ONE / 48


def _net_covers() -> Iterator[bool]:
    grid = [Rational(j, 3) for j in range(-3, 4)]
    for s in 1, 2:
        net = Net("2^-t", "1/4", s=s)
        element = net.decode(net.encode(_volterra))
        yield from (abs(element(x) - _volterra(x)) <= net.eps for x in product(grid, repeat=3))


def _net_meets_the_count() -> Iterator[bool]:
    for weights, s in product(("2^-t", "exp(-t)", "(1+t)^-2"), (1, 3)):
        net, stated = (
            Net(weights, "1/16", s=s),
            entropy_bounds(weights, "1/8", s=s).facts["covering"],
        )
        yield net.base <= 2 * ((s + 2) // 2) + 1 and net.code_length < stated.lower


def _bounds_are_ordered() -> Iterator[bool]:
    for weights, eps in product(("exp(-t)", "(1+t)^-2"), ("1/8", "2^-100", "10^-(10^100)")):
        facts = entropy_bounds(weights, eps).facts
        yield bool(facts["lower"] <= facts["upper"])


def _error_outside(clipped: bool) -> Result:
    weights, eps = Weights("1/8, 1/100, 10^-(t + 1)"), Rational(1, 5)
    network = printed.interpolant(lambda x: x[0] ** 10 / 80, weights, ONE, eps, clipped=clipped)
    return prove_error(network, "x^10/80", domain=(-1, 1), bound=eps)


def _limit_row(name: str, title: str, reason: str, *families: str) -> Row:
    checks = tuple(map(_grows_as_stated, families))
    return Row(name, title, "`entropy.prove_growth`", Standing.DERIVED, checks, reason)


ROWS = (
    Row(
        "Lemma 2.10",
        "no decoder beats the entropy",
        "",
        Standing.OPEN,
        reason="it is about every decoder for every compact set in a metric space, and a claim can "
        "name neither",
    ),
    Row(
        "Lemma 2.18",
        "inputs may start at time 0",
        "",
        Standing.OPEN,
        reason="it equates two suprema over infinite inputs for any two systems of the class, "
        "while a certificate is about one given system",
    ),
    Row(
        "Lemma 3.2",
        "packing and covering numbers",
        "",
        Standing.OPEN,
        reason="it is Kolmogorov and Tikhomirov's result for every compact set in a metric space, "
        "and no claim is about abstract spaces",
    ),
    Row(
        "Lemma 3.3",
        "isometries keep those numbers",
        "",
        Standing.OPEN,
        reason="it is about every isometry between two metric spaces, and no claim is about an "
        "unknown map",
    ),
    Row(
        "Lemma 3.4",
        "systems as functions of the past",
        "",
        Standing.OPEN,
        reason="it is a bijection between two infinite classes of maps, which the kernel's claims "
        "about classes assume",
    ),
    Row(
        "Lemma 3.5",
        "a packing of systems",
        "`entropy.Packing`",
        Standing.INSTANCES,
        (proves(_PACKED, lambda: (Packing(*case).prove_systems() for case in _PACKINGS)),),
        "a certificate lists the systems, whose number grows without bound as eps shrinks, and the "
        "lemma is for every weight sequence",
    ),
    Row(
        "Lemma 3.8",
        "regular paths",
        "`entropy.regular_path`",
        Standing.COMPUTED,
        (
            computes(
                "every lattice with three axes and radii up to 3",
                lambda: (is_regular_path(regular_path(r), r) for r in product(range(4), repeat=3)),
            ),
        ),
        "it is an induction over the axes of a lattice, and the kernel has no claim about graphs, "
        "so networkx checks these paths",
    ),
    Row(
        "Lemma 3.9",
        "an eps-net",
        "`entropy.Net`",
        Standing.COMPUTED,
        (
            refutes(
                "with the nodes (29) and (62), g = x^10/80 is met within eps = 1/5, for w[0] = 1/8",
                lambda: _error_outside(clipped=False),
            ),
            proves("with the nodes clipped, it is", lambda: _error_outside(clipped=True)),
            computes(
                "the net is within eps = 1/4 of a Volterra series at 343 inputs, for s = 1, 2",
                _net_covers,
            ),
        ),
        "it needs a near element for every system of the class, on a lattice that gains axes as "
        "eps shrinks, while a certificate is about one system and one eps",
        (
            error(
                "The outer nodes of (29) and (62) lie beyond [-D, D], where a system is not "
                "defined and its formula need not be Lipschitz. Sample at the nearest admissible "
                "input."
            ),
            remark("ceil(s + 1) increments are enough: one bit for each node at s = 1."),
        ),
    ),
    Row(
        "Corollary 3.10",
        "the covering number",
        "`entropy_bounds`",
        Standing.COMPUTED,
        (computes("our nets are within the count, in six cases", _net_meets_the_count),),
        "it counts the nets of Lemma 3.9, and the kernel's entropy claims rely on it, so they are "
        "no proof of it",
    ),
    Row(
        "Theorem 3.11",
        "bounds on the entropy",
        "`entropy_bounds`, `certify entropy`",
        Standing.COMPUTED,
        (
            computes("the lower bound is below the upper, in six cases", _bounds_are_ordered),
            computes(
                "no lag counts for w[0] = 1/16, D = 1, eps = 1/5",
                lambda: Weights("2^-t/16").horizon(Rational(1, 5) / 2) == -1,
            ),
        ),
        "it joins Lemma 3.5 and Corollary 3.10 for every weight sequence, and the kernel's entropy "
        "claims rely on it, so they are no proof of it",
        (
            remark(
                "Here and throughout, T is a maximum over a set that can be empty. Take T = -1: "
                "products are then 1, and the zero network serves. T = 0 needs an empty state."
            ),
        ),
    ),
    Row(
        "Lemma 4.2",
        "products for exponential memory",
        "`entropy.growth_of`",
        Standing.COMPUTED,
        (computes("the limit in (48), for all parameters", _exponential_product_grows_as_stated),),
        "the kernel's claim of a limit is about Theorem 3.11's products, and not this one with any "
        "c and d, so sympy takes the limit",
    ),
    _limit_row("Lemma 4.3", "the dimension for exponential memory", _GIVEN_BOUNDS, "exponential"),
    Row(
        "Lemma 4.5",
        "products for polynomial memory",
        "`entropy.growth_of`",
        Standing.COMPUTED,
        (
            refutes(
                "the logarithm in (53) is positive, for q = c = 1, p = 2, d = 10, eps = 1/10",
                _polynomial_product_is_positive,
            ),
            computes(
                "over (d q/eps)^(1/p) it tends to ln(c e^p/d), which for those is negative",
                _polynomial_product_has_the_limit,
            ),
        ),
        "it is about the product's own logarithm, while the kernel finds a limit only after one "
        "more logarithm, so sympy takes this one",
        (error("The lemma needs c e^p > d. Every use of it in the paper has that."),),
        "an instance",
    ),
    _limit_row("Lemma 4.6", "the dimension for polynomial memory", _GIVEN_BOUNDS, "polynomial"),
    _limit_row("Theorem 6.2", "optimality for exponential memory", _GIVEN_BITS, "exponential"),
    _limit_row("Theorem 6.3", "optimality for polynomial memory", _GIVEN_BITS, "polynomial"),
    Row(
        "Lemma B.1",
        "dimension and optimal exponent",
        "`entropy.growth_from_exponent`",
        Standing.OPEN,
        (computes("for lg N = eps^(-1/gamma), with any gamma", _conversion_holds),),
        "it is about every compact set in L^2 and rests on a cited remark, and the kernel finds "
        "limits only for classes of systems",
    ),
    Row(
        "Lemma B.2",
        "optimal networks give an optimal decoder",
        "",
        Standing.OPEN,
        reason="it is about every compact set in L^2 that networks represent optimally, and "
        "follows the proof of another paper's theorem",
    ),
    Row(
        "Lemma C.1",
        "a packing of inputs",
        "`entropy.Packing`",
        Standing.INSTANCES,
        (
            proves(_PACKED, lambda: (Packing(*case).prove_histories() for case in _PACKINGS)),
            proves("w = e^-t at eps = 1/8", lambda: Packing("exp(-t)", "1/8").prove_histories()),
        ),
        "a certificate lists the histories, whose number and length grow as eps shrinks, and the "
        "lemma is for every weight sequence",
    ),
    Row(
        "Table 1",
        "dimensions of function classes",
        "`entropy.function_classes`",
        Standing.OPEN,
        reason="it converts another paper's exponents for classes of functions, whose entropy no "
        "rule of the kernel bounds",
        notes=(
            remark(
                "Two rows are doubtful, and we have settled neither. The modulation row grows "
                "with the smoothness. The cartoon row looks as if it should be 2(d - 1)/beta."
            ),
        ),
    ),
    _limit_row("Table 2", "dimensions of system classes", _GIVEN_BOUNDS, *FAMILIES),
)
