"""Approximating a formula with jumps or singularities in L_p, by splines on graded knots.

Each part of the formula that is a function of one earlier value becomes a spline of that value.
Sums, min and max are exact, and a product is a difference of squares.
"""

import heapq
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain, repeat
from typing import Any, NamedTuple, TypeAlias

from msgspec import structs

from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.build.approximants.knots import require_few_pieces
from exact_relu.build.approximants.spline import Corners, ramps, value_near
from exact_relu.kernel.box import Interval
from exact_relu.kernel.budget import checkpoint, progress
from exact_relu.kernel.error.lp_error import LpClaim, LpError, StandIn
from exact_relu.kernel.error.patches import Patch, affine_of
from exact_relu.kernel.error.quadrature import Integrand, Integrate, root
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.formulas.operations import OPERATIONS, add, multiply, real_power
from exact_relu.kernel.formulas.program import Builder
from exact_relu.kernel.numbers import ONE, ZERO, Rational, bit_size, round_up
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, apply_network, inputs, linear, relu
from exact_relu.result import Result, verified
from exact_relu.search.error.aims import Missed
from exact_relu.search.error.defined import obstacle
from exact_relu.search.error.demand import Demand
from exact_relu.search.error.error_results import fields_of, question_about
from exact_relu.search.error.lp_error import prove_lp_error
from exact_relu.search.error.quadrature import SINGULAR_HALVINGS
from exact_relu.search.error.sampling import sampled_norm
from exact_relu.search.error.singular import singular_leaf

ATTEMPTS = 100
ROOM = Rational(1, 32)
"""The share of eps that is left for the rounding in a run."""
SAMPLED_SHARE = 0.6
"""In several inputs, the share of eps to aim for. The proof is quicker for the room."""
_SQUARE = Formula("x^2")

Levels: TypeAlias = tuple[int, ...]
"""For each spline in turn, how often its tolerance has been halved."""


def _knot_value(formula: Formula, x: Rational, interval: Interval, accuracy: Rational) -> Rational:
    """Where the formula is undefined, the value that it seems to tend to, or else 0."""
    if not obstacle(formula, ((x, x),)):
        return value_near(formula, x, accuracy)
    step = (interval[x < interval[1]] - x) / 2**64
    if obstacle(formula, ((x + step,) * 2,)):
        raise TooLarge("a part of the formula is undefined on the range of its argument")
    near, nearer = (value_near(formula, x + share, accuracy) for share in (step, step / 2**64))
    return nearer if abs(near - nearer) <= accuracy else ZERO


def _piece_error(formula: Formula, p: Rational, corners: Corners, bits: int) -> Rational | None:
    """At least the integral of |chord - formula|^p, if a bound is found."""
    (a, u), (b, v) = corners
    line, patch = affine_of(((v - u) / (b - a), (u * b - v * a) / (b - a))), Patch(((a, b),))
    with suppress(Unenclosed):
        return Integrate(bits, 4).enclosure(Integrand.of(line, formula, p, patch, 4))[1]
    found = singular_leaf(line, formula, p, patch, bits)
    return found[1][1] if found else None


def _levelled(formula: Formula, corners: Corners) -> Corners:
    """A pole takes its smaller neighbour's value in place of 0, which raises no piece's bound."""
    heights = [y for _, y in (corners[1], *corners, corners[-2])]
    return [
        (
            x,
            min(heights[i], heights[i + 2], key=abs)
            if not y and obstacle(formula, ((x, x),))
            else y,
        )
        for i, (x, y) in enumerate(corners)
    ]


def graded_corners(formula: Formula, interval: Interval, p: Rational, eps: Rational) -> Corners:
    """An interpolant that is within eps in L_p. Its worst piece is halved until it is."""
    lo, hi = interval
    with precision(64):
        allowed = real_power((eps, eps), (p, p))[0]
        accuracy = eps / root((hi - lo or ONE,) * 2, p)[1]
    values = {x: _knot_value(formula, x, interval, accuracy) for x in interval}
    pieces: list[tuple[Rational, int, Rational, Rational]] = []
    total, new = ZERO, [(0, lo, hi)] * (lo < hi)
    while True:
        for depth, a, b in new:
            bits = 64 + depth + bit_size(round_up(accuracy, 1))
            error = _piece_error(formula, p, [(a, values[a]), (b, values[b])], bits)
            # Any piece above what is allowed must be halved, however far above it is.
            error = round_up(2 * allowed if error is None else min(error, 2 * allowed), 16)
            heapq.heappush(pieces, (-error, -depth, a, b))
            total += error
        if total <= allowed:
            return _levelled(formula, sorted(values.items()) * (1 if lo < hi else 2))
        progress("placing knots", len(pieces))
        require_few_pieces(len(pieces))
        gain, height, a, b = heapq.heappop(pieces)
        if -height > SINGULAR_HALVINGS:
            raise TooLarge("a part of the formula is too singular on the range of its argument")
        total, middle = total + gain, (a + b) / 2
        values[middle] = _knot_value(formula, middle, interval, accuracy)
        new = [(1 - height, a, middle), (1 - height, middle, b)]


class _Value(NamedTuple):
    wire: Expression
    bounds: Interval


def _sources(formula: Formula) -> list[int | None]:
    """For each node, the earliest node of which it is a function. None for a constant."""
    found: list[int | None] = []
    for index, (op, args, _) in enumerate(formula.program):
        own = {found[arg] for arg in args} - {None}
        found.append(index if op == "var" or len(own) > 1 else own.pop() if own else None)
    return found


def _as_function(formula: Formula, index: int, source: int | None) -> Formula:
    build, copies = Builder(), list[int]()
    for place, (op, args, value) in enumerate(formula.program[: index + 1]):
        own = (copies[arg] for arg in args)
        copies.append(
            build.node("var", value=0) if place == source else build.node(op, *own, value=value)
        )
    return formula.running(build.program(copies[-1]))


def _combined(op: str, a: _Value, b: _Value, spline: Callable[[Formula, _Value], _Value]) -> _Value:
    if op == "power":
        raise TooLarge("a power's base and exponent depend on different inputs")
    if op == "mul":
        plus = _Value(a.wire + b.wire, add(a.bounds, b.bounds))
        minus = _Value(a.wire - b.wire, add(a.bounds, multiply(b.bounds, (-ONE, -ONE))))
        wire = (spline(_SQUARE, plus).wire - spline(_SQUARE, minus).wire) / 4
    elif op == "add":
        wire = a.wire + b.wire
    else:
        wire = a.wire + relu(b.wire - a.wire) if op == "max" else a.wire - relu(a.wire - b.wire)
    return _Value(wire, OPERATIONS[op].enclose(a.bounds, b.bounds))


def _network(job: Job, fit: Callable[[Formula, Interval], Corners]) -> tuple[Network, int]:
    """The network, and the number of its splines. Each is fitted on the range of its argument."""
    fitted: list[Corners] = []
    xs, formula, sources = inputs(len(job.box)), job.formula, _sources(job.formula)

    def spline(function: Formula, argument: _Value) -> _Value:
        fitted.append(corners := fit(function, argument.bounds))
        heights = [height for _, height in corners]
        [wire] = apply_network(ramps(corners), [argument.wire])
        return _Value(wire, (min(heights), max(heights)))

    @cache
    def built(index: int) -> _Value:
        (op, args, value), source = formula.program[index], sources[index]
        if source != index:
            argument = _Value(linear([]), (ZERO, ZERO)) if source is None else built(source)
            return spline(_as_function(formula, index, source), argument)
        if op == "var":
            return _Value(xs[value], job.box[value])
        return _combined(op, built(args[0]), built(args[1]), spline)

    for index, source in enumerate(sources):  # In order, so that a long sum does not recurse.
        if source == index:
            built(index)
    return Network.of(xs, [built(len(sources) - 1).wire]), len(fitted)


def certified_graded(job: Job, p: Rational, eps: Rational) -> Result:
    """The splines are made finer until the whole network is proved to be within eps."""
    fit = cache(partial(graded_corners, p=p))

    @cache
    def built(levels: Levels) -> tuple[Network, int]:
        tolerances = (eps * (1 - 2 * ROOM) / 2**level for level in chain(levels, repeat(0)))
        return _network(job, lambda function, bounds: fit(function, bounds, eps=next(tolerances)))

    @cache
    def guess(levels: Levels) -> float:
        return sampled_norm(built(levels)[0].block, job.formula, job.box, p) / float(eps)

    levels = (0,) * built(())[1]
    for _ in range(ATTEMPTS):
        checkpoint()
        finer = tuple(level + 1 for level in levels)
        if len(levels) > 1 and guess(levels) > SAMPLED_SHARE:
            # Often one spline causes most of the error, and the others may stay small.
            others = [(*levels[:i], level + 3, *levels[i + 1 :]) for i, level in enumerate(levels)]
            best = min(others, key=guess)
            finer = best if guess(best) < 0.9 * guess(levels) else finer
        else:
            network = built(levels)[0]
            question = question_about(network, job.formula, job.domain)
            demand = Demand(eps * (1 - ROOM), spare=eps * ROOM)
            if (result := prove_lp_error(network, [question], p, demand)).verdict != "refuted":
                return result.noting("method: spline, on graded knots")
        levels = finer
    raise Missed


def _stand_in(job: Job, p: Rational, eps: Rational) -> Formula:
    """A graded spline in one input, as a formula."""
    *hidden, output = ramps(graded_corners(job.formula, job.box[0], p, eps)).layers
    values = [job.formula.names[0] if job.formula.names else "x"]
    for layer in *hidden, output:
        sums = [
            " + ".join([*(f"({weight})*{values[i]}" for i, weight in row), f"({bias})"])
            for row, bias in zip(layer.rows, layer.bias, strict=True)
        ]
        values = [f"relu({text})" for text in sums]
    return Formula(sums[0], job.formula.names)


def through_spline(job: Job, p: Rational, eps: Rational, build: Callable[[Job], Result]) -> Result:
    """Half of eps goes to a spline, and half to a method that needs a continuous formula."""
    stand_in = _stand_in(job, p, eps / 2 * (1 - ROOM))
    near = build(replace(job, formula=stand_in, eps=eps / 2))
    if not near or near.network is None or near.certificate is None:
        raise Missed
    fields = {**fields_of(question_about(near.network, job.formula, job.domain)), "norm": p}
    claim = LpClaim(**fields).gap_to(stand_in.text)
    gap = prove_lp_error(Network(claim.network), [claim], p, Demand(eps / 2))
    if not gap or gap.certificate is None:
        raise Missed
    proofs: Any = near.certificate.witness, gap.certificate.witness
    witness = structs.replace(proofs[0], via=StandIn(stand_in.text, proofs[1].quadrature))
    upper = near.facts["upper"] + gap.facts["upper"]
    result = verified(LpError(**fields, lower=ZERO, upper=upper, eps=eps), witness, near.network)
    return result.noting(*near.notes)
