"""The rows for Section 4 of Siegel (2023), and Theorem 1."""

from collections.abc import Iterator

from exact_relu.build import gadgets
from exact_relu.build.approximate import approximate
from exact_relu.kernel.numbers import Rational
from exact_relu.network.core import Network
from exact_relu.network.parameters import parameter
from exact_relu.papers import siegel_printed as printed
from exact_relu.papers.rows import (
    Row,
    Standing,
    at_most,
    error,
    gives,
    proves,
    refutes,
    remark,
    scan,
    typo,
)
from exact_relu.prove.error import prove_error
from exact_relu.prove.size import prove_size
from exact_relu.result import Result

_GAP = Rational(1, 100)
_HALF = Rational(1, 2)


def _on_good_cells(network: Network, formulas: list[str], bound: Rational | int) -> Result:
    """The error on the cells of [0, 1], each but the last without its gap."""
    side = len(formulas)
    ends = [Rational(j, side) - _GAP for j in range(1, side)] + [1]
    cells = [(Rational(j, side), end) for j, end in enumerate(ends)]
    return prove_error(network, list(zip(cells, formulas, strict=True)), bound=bound)


def _repaired_indices() -> Iterator[Result]:
    for base, levels in (2, 2), (3, 2):
        network = printed.cell_index(base, levels, _GAP)
        yield _on_good_cells(network, list(map(str, range(base**levels))), 0)
        yield prove_size(network, width=9, depth=2 * (base - 1) * levels)


def _our_index() -> Iterator[Result]:
    """Every gap below b^-l is at least one of these, and a narrower gap only adds inputs."""
    levels, j = parameter("l"), parameter("j")
    for base, d in (2, 1), (2, 2), (3, 1):
        family = gadgets.cell_index(base, levels, base ** -(levels + j), dimension=d)
        yield gadgets.prove(family)
        yield prove_size(family, width=9 * d, depth=2 * (base - 1) * levels)


def _polynomial(terms: dict, level: int, *slips: str) -> Network:
    return printed.piecewise_polynomial(
        terms, base=2, level=level, gap=_GAP, delta=_HALF, steps=3, slips=slips
    )


def _repaired_polynomial() -> Iterator[Result]:
    network = _polynomial({(0,): {1: 1, 2: 2}, (1,): {1: 1, 2: -1}, (2,): {2: 1}}, 1)
    formulas = ["1/2 + x", "1 - (2*x - 1)/2 + (2*x - 1)^2/2"]
    yield _on_good_cells(network, formulas, Rational(3 * 6, 4**3))
    yield prove_size(network, width=22 + 18)


def _within_stated_width(formula: str, d: int, n: int, bound: str) -> Iterator[Result]:
    result = approximate(formula, [(0, 1)] * d, method="paper", smoothness=2, n=n)
    yield result
    if result.network is not None:
        yield at_most(result.upper, bound)
        yield prove_size(result.network, width=25 * d + 31)


ROWS = (
    Row(
        "Lemma 7",
        "the index of a cell",
        "`gadgets.cell_index`",
        Standing.SIZES,
        (
            refutes(
                "(4.9) puts x = 3/4 in cell 3, for b = 2, l = 2",
                lambda: gives(printed.cell_index(2, 2, _GAP, ("4.9",)), "3/4", 3),
            ),
            refutes(
                "(4.13) puts x = 1/3 in cell 3, for b = 3, l = 2",
                lambda: gives(printed.cell_index(3, 2, _GAP, ("4.13",)), "1/3", 3),
            ),
            proves(
                "the repaired network, at depth 2(b - 1) l, for d = 1, b = 2 or 3, l = 2",
                _repaired_indices,
            ),
            proves(
                "our network, for every l >= 1 and every gap, for (b, d) = (2, 1), (2, 2), (3, 1)",
                _our_index,
            ),
        ),
        "a step has a ramp for each digit and each input, and a family has a fixed width",
        (
            typo("(4.9) multiplies the digit by b as well. It must be b x - g(x)."),
            typo("(4.13) has that slip too, and uses base 2 whatever b is."),
            scan(
                "Our copy often has the depth as 2(b - 1)^l. It is 2(b - 1) l, as after (4.14) "
                "and in (4.22)."
            ),
            typo("(4.8) leaves (1 - eps, 1] undefined. The value is b - 1 from (b - 1)/b on."),
        ),
    ),
    Row(
        "Proposition 6",
        "piecewise polynomials",
        "`approximate`",
        Standing.OPEN,
        (
            refutes(
                "(4.32) gives the first of two constant cells its value, 1/2",
                lambda: gives(_polynomial({(0,): {1: 1, 2: 2}}, 1, "4.32"), "1/4", "1/2"),
            ),
            refutes(
                "(4.43) gives f(x) = x/2 the value 0 at 0",
                lambda: gives(_polynomial({(1,): {1: 1}}, 0, "4.43"), 0, 0),
            ),
            refutes(
                "the proof's count of the width is at most 22d + 18, for d = 1",
                lambda: at_most("(20 + 17) + 2 + 2", "22 + 18"),
            ),
            proves(
                "the repaired network for one piecewise quadratic, with the error (4.45) for each "
                "term and the stated width",
                _repaired_polynomial,
            ),
        ),
        "it is about arbitrary coefficients on b^(ld) cells, which it stores by Theorem 3, and its "
        "error and depth have unspecified constants",
        (
            typo(
                "(4.32) counts cells from 0, and Theorem 3 from 1. The lookup needs the index "
                "plus 1."
            ),
            typo(
                "The clamp of (4.43), max(min(z, -1), 1), is the constant 1. Exchange max and min."
            ),
            error(
                "The proof's widths add up to 22d + 19. Built, the network is within the "
                "statement's."
            ),
            scan("The case before (4.37) has lost a minus sign. It is delta^-q > N, as in (4.38)."),
            typo("(4.47) and (4.48) need b^-ld for 2^-ld."),
            error("(4.47) adds the p-th powers of two norms. Adding the norms gives (4.48)."),
        ),
    ),
    Row(
        "Proposition 7",
        "a Sobolev function outside the gaps",
        "`approximate`",
        Standing.OPEN,
        (
            refutes(
                "the first radicand of (4.67) is not negative, for b = 2, s = l = 1, l0 = 2",
                lambda: at_most(0, "1 + (1 + 1)*(1 - 2)"),
            ),
        ),
        "it is about every function in a Sobolev ball and has unspecified constants, while a "
        "certificate has one formula for its target",
        (
            scan(
                "For l < l0, our copy has < in the inequality after (4.65). It is >, which is the "
                "case that (4.67) uses."
            ),
            typo(
                "The first radicand of (4.67) can be negative. By our reading it should have (d/q "
                "+ s + 1)(l0 - l)."
            ),
            remark("The degree k is left open. It must be at least ceil(s) - 1."),
            typo("(4.57) prints the inverse of the scaling that it describes."),
        ),
    ),
    Row(
        "Theorem 1",
        "the rate L^(-2s/d) at a fixed width",
        "`approximate`, `certify approx --method paper`",
        Standing.OPEN,
        (
            refutes(
                "the proof's width 30d + 24 is at most the stated 25d + 31, for d = 2",
                lambda: at_most("30*2 + 24", "25*2 + 31"),
            ),
            refutes(
                "stage 15 of (4.78), built as printed for d = 4, has width at most 25d + 31",
                lambda: prove_size(printed.widest_stage(4, copies=16, base=47), width=25 * 4 + 31),
            ),
            proves(
                "the stated width and an error of at most 0.0065, for sin(pi x)/4 with s = 2, "
                "n = 49, where the best constant errs by 0.125",
                lambda: _within_stated_width("sin(pi*x)/4", 1, 49, "0.0065"),
            ),
            proves(
                "the stated width and an error of at most 0.057, for x y/4 with s = 2, n = 19, "
                "where the best constant errs by 0.125",
                lambda: _within_stated_width("x*y/4", 2, 19, "0.057"),
            ),
        ),
        "it needs a network for every function in a Sobolev space, and its constant is "
        "unspecified, so that no instances can confirm or refute the rate",
        (
            error(
                "The statement has width 25d + 31 and the proof 30d + 24. Finding each "
                "coordinate's index once, and summing all levels and monomials in one pass, meets "
                "the statement."
            ),
            remark("The proof takes q <= p. The case p < q follows from p = q."),
        ),
    ),
)
