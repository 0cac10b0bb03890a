"""The `polynomial` method: a Chebyshev series, evaluated by squaring and product networks.

Squaring gives T_2, T_4, T_8, ... of each input. Dividing the series by the highest of them, again
and again, leaves products with ever smaller factors, and a small factor needs few sawteeth.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import inf

from exact_relu.build.approximants.chebyshev import Series, short_series
from exact_relu.build.approximants.job import Job, TooLarge, on_grid
from exact_relu.build.products import product, square, square_error
from exact_relu.build.wiring import Wiring
from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.constructions.circuit import Wire, as_wire, multiplied
from exact_relu.kernel.numbers import ONE, ZERO, Rational, ceil, round_up
from exact_relu.kernel.polynomial import Atom, Polynomial, constant, variable
from exact_relu.network.core import Network
from exact_relu.result import Result
from exact_relu.search.error.circuits import circuit_error

TRUNCATION = Rational(11, 20)
ALL_ERRORS = Rational(9, 10)
"""The shares of eps for the dropped terms, alone and with the gates. The rest eases the proof."""
ROUNDING = Rational(1, 32)
"""Of the gates' share, about what rounding the weights may take."""
GATE_REACH = Rational(5, 4)
"""No gate gives more."""


def _terms(form: Polynomial) -> list[tuple[int, Rational]]:
    return [(monomial[0].argument, c) for monomial, c in form.terms.items() if monomial]


def _size(form: Polynomial, sizes: list[Rational]) -> Rational:
    return abs(form.constant_term) + sum(abs(c) * sizes[k] for k, c in _terms(form))


class Scheme:
    """A series as an affine form in values: the inputs on [-1, 1], then squares and products.

    The factors of each value are affine forms in earlier ones.
    """

    def __init__(self, series: Series, dimension: int) -> None:
        self.dimension = dimension
        self.factors: list[tuple[Polynomial, ...]] = [()] * dimension
        self._doubled = {(axis, 1): variable("v", axis) for axis in range(dimension)}
        self.output = self._form(series)

    def _multiply(self, *factors: Polynomial) -> Polynomial:
        self.factors.append(factors)
        return variable("v", len(self.factors) - 1)

    def _chebyshev(self, axis: int, degree: int) -> Polynomial:
        """T_degree, for a power of two."""
        if (axis, degree) not in self._doubled:
            half = self._chebyshev(axis, degree // 2)
            self._doubled[axis, degree] = 2 * self._multiply(half) - 1
        return self._doubled[axis, degree]

    def _form(self, series: Series) -> Polynomial:
        parts, rest = [], series
        while compound := [n for n, c in rest.items() if c and sum(map(int.bit_count, n)) > 1]:
            checkpoint()
            axis = min(j for degrees in compound for j, n in enumerate(degrees) if n)
            top = 1 << (max(degrees[axis] for degrees in compound).bit_length() - 1)
            quotient, rest = _divide(rest, [n for n in compound if n[axis] >= top], axis, top)
            parts.append(self._multiply(self._chebyshev(axis, top), self._form(quotient)))
        for degrees, c in rest.items():
            if c and any(degrees):
                parts.append(self._chebyshev(degrees.index(max(degrees)), max(degrees)) * c)
        return Polynomial.total([*parts, constant(rest.get((0,) * self.dimension, ZERO))])

    def rounds(self) -> list[list[int]]:
        """Each square as early as it can be, and each product as late, so that few are carried."""
        used = [[k for form in factors for k, _ in _terms(form)] for factors in self.factors]
        earliest: list[int] = []
        for own in used:
            earliest.append(1 + max((earliest[k] for k in own), default=-1))
        latest = [max(earliest)] * len(used)
        rounds: list[list[int]] = [[] for _ in range(max(earliest))]
        for value in reversed(range(self.dimension, len(used))):
            time = earliest[value] if len(self.factors[value]) == 1 else latest[value]
            rounds[time - 1].append(value)
            for k in used[value]:
                latest[k] = min(latest[k], time - 1)
        return rounds

    def sensitivities(self) -> dict[int, Rational]:
        """About how far the output moves if a value's gate errs by 1."""
        sizes: list[Rational] = []
        for factors in self.factors:
            sizes.append(
                _size(factors[0], sizes) * _size(factors[1], sizes) if factors[1:] else ONE
            )
        pull = defaultdict(lambda: ZERO, {k: abs(c) for k, c in _terms(self.output)})
        for value in reversed(range(self.dimension, len(sizes))):
            first, last = self.factors[value][0], self.factors[value][-1]
            for form, other in (first, last), (last, first):
                weight = pull[value] * (_size(other, sizes) if form is not other else 1)
                for k, c in _terms(form):
                    pull[k] += weight * abs(c)
        return {value: pull[value] * sizes[value] for value in range(self.dimension, len(sizes))}


def _divide(series: Series, high: list[tuple[int, ...]], axis: int, top: int) -> tuple[Series, ...]:
    """q and r such that the series is T_top q + r, by T_(top+k) = 2 T_top T_k - T_(top-k)."""
    quotient, rest = {}, dict(series)
    for degrees in high:
        c, k = rest.pop(degrees), degrees[axis] - top
        quotient[*degrees[:axis], k, *degrees[axis + 1 :]] = 2 * c if k else c
        if k:
            mirrored = (*degrees[:axis], top - k, *degrees[axis + 1 :])
            rest[mirrored] = rest.get(mirrored, ZERO) - c
    return quotient, rest


def _gate_error(factors: int, steps: int) -> Interval:
    return (ZERO if factors == 1 else -square_error(steps)), square_error(steps)


def _cheapest_steps(scheme: Scheme, allowed: Rational) -> dict[int, int]:
    """Add steps, each where it removes the most error for its weights."""
    steps, total = {}, ZERO
    queue: list[tuple[Rational, int, Rational]] = []
    for value, sensitivity in scheme.sensitivities().items():
        factors = len(scheme.factors[value])
        error = sensitivity * square_error(1) * factors / 2
        steps[value], total = 1, total + error
        heapq.heappush(queue, (-error / factors, value, error))
    while total > allowed:
        checkpoint()
        gain, value, error = queue[0]
        steps[value], total = steps[value] + 1, total - error * 3 / 4
        heapq.heapreplace(queue, (gain / 4, value, error / 4))
    return steps


def _binary(wire: Wire, reaches: dict[Atom, Rational], step: Rational) -> Wire:
    """The wire with binary weights, each so short that its term moves by up to `step`."""
    terms, moved = {}, ZERO
    for monomial, weight in wire.ideal.terms.items():
        reach = reaches.get(monomial[0], GATE_REACH) if monomial else ONE
        terms[monomial] = short = on_grid(weight, step / reach)
        moved += abs(short - weight) * reach
    span = wire.span[0] - moved, wire.span[1] + moved
    return Wire(Polynomial(terms), wire.drift + moved, span)


def _assemble(
    scheme: Scheme, steps: dict[int, int], box: Box, bits: int, grain: Rational, folded: bool
) -> tuple[Network, Rational]:
    """The network, and how far it is from the series.

    The checker's own bounds scale each factor into [-1, 1]. Here a wire's `ideal` is its form.
    Weights get about `bits` digits, and a series that is constant is rounded to the `grain`.
    """
    wiring = Wiring(len(box))
    reaches = {
        atom: max(map(abs, side))
        for x, side in zip(wiring.inputs, box, strict=True)
        for atom in x.atoms
    }
    values = {
        j: (Wire(x, ZERO, (lo, hi)) + -(lo + hi) / 2) * (2 / (hi - lo))
        for j, (x, (lo, hi)) in enumerate(zip(wiring.inputs, box, strict=True))
        if lo < hi
    }

    def wire(form: Polynomial) -> Wire:
        start = as_wire(form.constant_term)
        total = sum((values[k] * c for k, c in _terms(form)), start)
        return Wire(constant(ZERO) + total.ideal, total.drift, total.span)

    def scaled(factor: Wire) -> tuple[Wire, Rational]:
        scale = round_up(factor.size, 10)
        while (short := _binary(factor * (1 / scale), reaches, ONE / 2**bits)).size > 1:
            scale = round_up(scale * short.size, bits)
        return short, scale

    for batch in scheme.rounds():
        calls, outcomes = [], []
        for value in batch:
            factors, scales = zip(*map(scaled, map(wire, scheme.factors[value])), strict=True)
            error = _gate_error(len(factors), steps[value])
            gate = (square if len(factors) == 1 else product)(steps[value], folded=folded)
            calls.append((gate, [factor.ideal for factor in factors]))
            [bounds] = multiplied(error, [Wire(ZERO, f.drift, f.span) for f in factors])
            outcomes.append((value, bounds, scales[0] * scales[-1]))
        for result, (value, bounds, scale) in zip(wiring.run(calls), outcomes, strict=True):
            values[value] = (Wire(result, bounds.drift, bounds.span) + -bounds.ideal) * scale
    output = wire(scheme.output)
    spread = output.span[1] - output.span[0]
    output = _binary(output, reaches, min(spread, output.size) / 2**bits if spread else grain)
    return wiring.network([output.ideal]), output.drift


@dataclass(frozen=True)
class PolynomialPlan:
    job: Job
    network: Network

    @cached_property
    def nonzeros(self) -> int:
        return self.network.nonzeros

    def certify(self) -> Result:
        return circuit_error(self.network, self.job, self.job.tolerance)


def plan_polynomial(job: Job) -> PolynomialPlan:
    density = 2 ** len(job.misses)
    series, dropped = short_series(job.formula, job.box, job.tolerance * TRUNCATION, density)
    scheme = Scheme(series, len(job.box))
    allowed = aim = job.tolerance * ALL_ERRORS - dropped
    # Rounding a factor's weights costs about as much as that error in its gate would.
    pull = sum(scheme.sensitivities().values()) + sum(abs(c) for n, c in series.items() if any(n))
    bits = ceil(1 + pull / (allowed * ROUNDING)).bit_length() + 2
    # Layers that meet are composed, which adds weights up and so takes a few more digits.
    most = job.numbers.digits - 4 if job.numbers and job.numbers.digits else inf
    # The bound on a run's rounding grows about tenfold in each round, unless the teeth are folded.
    unit = job.resolution or job.magnitude / 2**53
    folded = unit < job.level < 2**8 * unit * 10 ** len(scheme.rounds())
    while aim > allowed / 8 or bits < most:
        steps = _cheapest_steps(scheme, aim)
        network, drift = _assemble(
            scheme, steps, job.box, int(min(bits, most)), allowed * ROUNDING, folded
        )
        if drift <= allowed:
            job.require_size(network.nonzeros)
            return PolynomialPlan(job, network)
        aim, bits = aim * Rational(7, 8), bits + (aim < allowed / 2)
    raise TooLarge("its weights need more digits than the type has")
