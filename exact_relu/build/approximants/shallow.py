"""The methods whose networks have few enough linear regions to be checked one by one."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import cast

from exact_relu.build.approximants import simplex
from exact_relu.build.approximants.job import Job, TooLarge
from exact_relu.build.approximants.knots import MAX_PIECES
from exact_relu.build.approximants.spline import certified_spline, predict_spline
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.error.sup_error import SupErrorWitness
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.limits import MAX_LATTICE_NODES
from exact_relu.kernel.numbers import ZERO, Rational, round_up
from exact_relu.network.core import Network
from exact_relu.network.expressions import Expression, inputs, linear, relu
from exact_relu.result import Result
from exact_relu.search.error.aims import Missed

MAX_HATS = 4000
"""Their matrix is then near the greatest that is written to a file."""
SIMPLEX_ROOM = Rational(1, 64)


def _in_norm(job: Job, result: Result) -> Result:
    """A proved sup bound, restated in the job's norm."""
    checkpoint()
    if result.certificate is None or result.network is None or not result:
        raise Missed(result.facts.get("counterexample"))
    if job.p is None:
        return result
    witness = cast(SupErrorWitness, result.certificate.witness)
    return job.conclude(result.network, witness.proof, result.facts["upper"])


@dataclass(frozen=True)
class ExactPlan:
    job: Job
    network: Network

    @property
    def nonzeros(self) -> int:
        return self.network.nonzeros

    def certify(self) -> Result:
        job = self.job
        bound = job.tolerance if job.numbers else ZERO
        return _in_norm(job, job.proof_of(job.held(self.network), bound))


def plan_exact(job: Job) -> ExactPlan:
    """A piecewise-linear formula, operation by operation."""
    xs, values = inputs(len(job.box)), list[Expression]()
    for op, args, value in job.formula.program:
        match op, [values[arg] for arg in args]:
            case "const", _:
                values.append(linear([], value))
            case "var", _:
                values.append(xs[value])
            case "add", [a, b]:
                values.append(a + b)
            case "mul", [a, b] if a.node is None or b.node is None:
                values.append(a * b)
            case "abs", [a]:
                values.append(abs(a))
            case "max", [a, b]:
                values.append(b + relu(a - b) if b.node is None else a + relu(b - a))
            case "min", [a, b]:
                values.append(b - relu(b - a) if b.node is None else a - relu(a - b))
            case _:
                raise TooLarge("the formula is not piecewise linear with rational coefficients")
    return ExactPlan(job, Network.of(xs, [values[-1]]))


@dataclass(frozen=True)
class SplinePlan:
    job: Job
    nonzeros: int

    def certify(self) -> Result:
        return _in_norm(self.job, certified_spline(self.job))


def plan_spline(job: Job) -> SplinePlan:
    if len(job.box) > 1:
        raise TooLarge("it is for one input")
    pieces = int(predict_spline(job.formula, job.box[0], job.tolerance))
    if pieces > MAX_PIECES:
        about = f"{pieces:,}" if pieces < 10**9 else f"{Decimal(pieces):.1e}"
        raise TooLarge(f"it needs about {about} pieces, and the limit is {MAX_PIECES:,}")
    if job.hats and pieces > MAX_HATS:
        raise TooLarge(f"it needs about {pieces:,} hats, and the limit is {MAX_HATS:,}")
    if job.numbers is None and job.eps:
        # About what a sum of so many ramps may lose. Room for float32 is left where it is cheap.
        loss = 4 * pieces * job.magnitude / job.level
        room = loss / 2**24 if loss < 2**20 else min(loss / 2**51, Rational(1, 4)) * (loss < 2**53)
        job = replace(job, room=max(job.room, round_up(room, 4)))
    return SplinePlan(job, 3 * pieces)


@dataclass(frozen=True)
class SimplexPlan:
    job: Job
    lattice: simplex.SimplexPlan

    @property
    def nonzeros(self) -> int:
        return self.lattice.nonzeros

    def certify(self) -> Result:
        network, step = self.lattice.build(self.job.numbers)
        return self.job.conclude(network, Proof([step]), self.job.tolerance)


def plan_simplex(job: Job) -> SimplexPlan:
    limit = min(MAX_LATTICE_NODES, job.rival // 3)
    job = replace(job, room=max(job.room, SIMPLEX_ROOM))
    box = simplex.binary_box(job.formula, job.box, (job.numbers and job.numbers.digits) or 53)
    lattice = simplex.plan_simplex(job.formula, box, job.tolerance, limit)
    if math.prod(lattice.shape) > limit:
        job.require_size(math.inf)
    return SimplexPlan(job, lattice)
