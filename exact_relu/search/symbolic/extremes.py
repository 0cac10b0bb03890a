"""The range of a deep network in several inputs, from guessed hints."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain

from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.judgement import Proof, ProofWitness, inside
from exact_relu.kernel.linear.difference import outputs_between
from exact_relu.kernel.linear.range import Range
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.core import Network
from exact_relu.result import Result, verified
from exact_relu.search.kinks import climbs
from exact_relu.search.samples import trial_points
from exact_relu.search.symbolic.contracts import Writer
from exact_relu.search.symbolic.guesses import GUESSED_CASES, guesses, regrouped
from exact_relu.search.symbolic.scout import Scout, greatest


def _end(guess: Network, box: Box, sign: int) -> tuple[Rational, Rational, Point]:
    """A bound on sign * output for every output, the greatest value met, and its point."""
    scout = Scout(guess.inputs, inside(box), guess.hints).through(guess.block)
    bounds = [greatest(scout.facts, wire * sign) for wire in scout.state]
    if len(finite := [bound for bound in bounds if bound is not None]) < len(bounds):
        raise InvalidCertificate("the hints give no bound")

    @cache
    def height(point: Point) -> Rational:
        return max(sign * value for value in guess.block(point))

    points = chain(trial_points(box, guess.block.depth), climbs(guess.block, box, height))
    best = next(points)
    while height(best) < max(finite) and (point := next(points, None)):
        best = max(best, point, key=height)
    return max(finite), height(best), best


def guessed_ranges(network: Network, box: Box, names: tuple[str, ...]) -> Iterator[Result]:
    """Proved enclosures of the range. One whose ends were not met has `reached` instead."""
    for guess in guesses(network, inside(box)):
        with suppress(InputError, InvalidCertificate):
            (below, low, least_at), (upper, high, most_at) = (_end(guess, box, s) for s in (-1, 1))
            proof, goal = Proof(), outputs_between(guess.block, box, -below, upper)
            Writer(proof, guess, GUESSED_CASES).symbolic(goal)
            reached = None if (low, high) == (below, upper) else (-low, high)
            claim = Range(network.block, box, -below, upper, least_at, most_at, reached, (), names)
            yield verified(claim, ProofWitness(regrouped(proof, guess, network)), network)
